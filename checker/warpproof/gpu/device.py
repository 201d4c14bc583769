"""The GPU, through CuPy. Code is compiled here and not by CuPy, whose own compiler flushes subnormals."""

import ctypes
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from gpuspec.evaluator import Array
from warpproof.core.errors import Stopped, UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.ptx.compiler import CompileError, compile_ptx, compiler_version

_INSTALL = "pip install 'warpproof[cupy]'"
_OLDEST_DRIVER = 13000
_PTX_BEHIND_CUDA = 4  # CUDA 13.n reads PTX 9.n
_LOG_BYTES = 1 << 14


class DeviceFault(Stopped):
    """A kernel trapped or made a bad access. The process cannot use the GPU again."""


class Module:
    """Compiled in the background, while Python prepares other checks. The first use waits for that."""

    def __init__(self, cupy: Any, cubin: Future[bytes]) -> None:
        self._cupy, self._cubin = cupy, cubin

    def wait(self) -> None:
        """Raises `CompileError` if the source does not compile."""
        self._cubin.result()

    @cached_property
    def _module(self) -> Any:
        self._cupy.cuda.runtime.free(0)  # gives this thread the context
        module = self._cupy.cuda.function.Module()
        module.load(self._cubin.result())
        return module

    @contextmanager
    def _faults_named(self, kernel: str) -> Iterator[None]:
        try:
            yield
        except (self._cupy.cuda.runtime.CUDARuntimeError, self._cupy.cuda.driver.CUDADriverError) as error:
            raise DeviceFault(f"the GPU stopped in {kernel}: {error}") from None

    def _passed(self, argument: Array | np.generic) -> Any:
        if isinstance(argument, np.ndarray):
            return self._cupy.asarray(argument)
        return np.array([argument])  # CuPy passes a NumPy array of one element by value, whatever its size

    def launch(self, kernel: str, blocks: int, threads: Sequence[int], *arguments: Array | np.generic) -> list[Array]:
        """An array is passed by its address and a scalar by value. Returns the arrays as the kernel left them."""
        with self._faults_named(kernel):
            passed = [self._passed(item) for item in arguments]
            self._module.get_function(kernel)((blocks, 1, 1), (*threads, 1, 1)[:3], tuple(passed))
            self._cupy.cuda.get_current_stream().synchronize()
            return [item.get() for item in passed if isinstance(item, self._cupy.ndarray)]

    def take_words(self, variable: str, count: int) -> Array:
        """Read a `__device__` array of 32-bit words, and clear it."""
        memory = self._cupy.cuda.UnownedMemory(self._module.get_global_var(variable), 4 * count, self._module)
        array = self._cupy.ndarray((count,), np.uint32, self._cupy.cuda.MemoryPointer(memory, 0))
        words: Array = array.get()
        array.data.memset(0, 4 * count)
        return words


class Device:
    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._compilers = ThreadPoolExecutor(os.cpu_count())
        self._ordinal = cupy.cuda.runtime.getDevice()
        properties = cupy.cuda.runtime.getDeviceProperties(self._ordinal)
        self.sm: int = 10 * properties["major"] + properties["minor"]
        major, minor = divmod(cupy.cuda.runtime.driverGetVersion() // 10, 100)
        self._newest_ptx = (major - _PTX_BEHIND_CUDA, minor)
        self.tools = {
            "gpu": f"{properties['name'].decode()} (sm_{self.sm})",
            "driver": f"CUDA {major}.{minor}",
            "nvrtc": compiler_version("nvrtc"),
        }

    def load(self, source: str, name: str, options: CompileOptions, *, debug: bool = False) -> Module:
        """Compile for this chip, whatever architecture the options name; its suffix, as in sm_90a, is kept."""
        suffix = options.arch[-1] if options.arch[-1] in "af" and self.sm >= 90 else ""
        chosen = replace(options, arch=f"sm_{self.sm}{suffix}")
        cubin = self._compilers.submit(lambda: self._assemble(compile_ptx(source, name, chosen, debug=debug), name))
        return Module(self._cupy, cubin)

    def _assemble(self, ptx: str, name: str) -> bytes:
        from cuda.bindings import driver

        # NVRTC from PyPI may be newer than the driver, which would refuse the version line before reading any code.
        def readable(line: re.Match[str]) -> str:
            return ".version {}.{}".format(*min((int(line[1]), int(line[2])), self._newest_ptx))

        text = re.sub(r"(?m)^\.version (\d+)\.(\d+)", readable, ptx).encode() + b"\0"
        self._cupy.cuda.runtime.setDevice(self._ordinal)  # gives this thread the context
        log = bytearray(_LOG_BYTES)
        keys = [driver.CUjit_option.CU_JIT_ERROR_LOG_BUFFER, driver.CUjit_option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
        status, link = driver.cuLinkCreate(len(keys), keys, [log, _LOG_BYTES])
        if status:
            raise UsageError(f"the driver cannot assemble PTX: {status.name}")
        try:
            (status,) = driver.cuLinkAddData(
                link, driver.CUjitInputType.CU_JIT_INPUT_PTX, text, len(text), b"ptx", 0, [], []
            )
            if not status:
                status, address, size = driver.cuLinkComplete(link)
            if status:
                raise CompileError(name, log.rstrip(b"\0").decode(errors="replace") or f"error: {status.name}")
            return ctypes.string_at(int(address), size)
        finally:
            driver.cuLinkDestroy(link)


@cache
def open_device() -> Device:
    """The current GPU. Raises `UsageError` with what is missing: nothing ever runs on the CPU in its place."""
    try:
        import cupy
    except ImportError as error:
        detail = "" if error.name == "cupy" else f" ({str(error).strip().splitlines()[-1]})"
        raise UsageError(f"running on a GPU needs CuPy{detail}: {_INSTALL}") from None
    try:
        usable = cupy.cuda.runtime.getDeviceCount() > 0 and cupy.cuda.runtime.driverGetVersion() >= _OLDEST_DRIVER
        detail = ""
    except RuntimeError as error:
        usable, detail = False, f" ({error})"
    if not usable:
        raise UsageError(f"CuPy finds no usable GPU{detail}; install an NVIDIA GPU and a driver for CUDA 13 or later")
    return Device(cupy)
