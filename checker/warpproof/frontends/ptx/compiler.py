"""CUDA source to PTX, by NVRTC or by the user's nvcc. Neither needs a GPU."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR
from warpproof.frontends.ptx import nvrtc

_COMPILE_SECONDS = 300
_MOST_LOG_LINES = 40
_Runner = Callable[[str, str, list[str]], tuple[str | None, str]]
# Without the first, nvcc drops a host call from a __host__ __device__ template with only a warning.
_NVCC_FLAGS = ("-Werror", "cross-execution-space-call", "--expt-relaxed-constexpr", "--extended-lambda")
# CUDA's own headers define the macro again, so they must come first.
_HOST_CODE_ON_THE_DEVICE = """\
#include <cuda_runtime.h>
#undef __host__
#define __host__ __location__(host) __location__(device)
"""
# What the source promises the optimiser leaves no trace in PTX, so the unoptimised build checks it.
_PROMISES_CHECKED = """\
#ifndef WP_RUN
#line 1 "warpproof.cuh"
__host__ __device__ __forceinline__ void wp_break_promise [[noreturn]] () {
  asm volatile("// warpproof.unreachable 0;");
  __builtin_unreachable();
}
__host__ __device__ __forceinline__ constexpr void wp_check_promise(bool holds) {
  if (!holds) wp_break_promise();
}
#define __builtin_unreachable() wp_break_promise()
#define __builtin_assume(...) wp_check_promise(__VA_ARGS__)
#endif
"""
_SUGGEST_NVCC = (
    "NVRTC has no host compiler and only part of the standard library; if nvcc takes this, pass --compiler nvcc"
)


class CompileError(UsageError):
    """The compiler refused the source. `log` is all that it said."""

    def __init__(self, name: str, log: str, hint: str = "") -> None:
        lines = [line for line in log.splitlines() if line.strip()]
        first_error = next((i for i, line in enumerate(lines) if re.search(r"\b(error|fatal)\b", line)), 0)
        shown = [line[:400] for line in lines[first_error : first_error + _MOST_LOG_LINES]]
        text = re.sub(r"(?m)^(\S.*?)\((\d+)\): ", r"\1:\2: ", "\n".join(shown))  # as editors expect a place
        super().__init__("\n".join(filter(None, [f"{name} does not compile:", text, hint])))
        self.name, self.log, self.hint = name, log, hint

    def __reduce__(self) -> tuple[type, tuple[str, str, str]]:
        return CompileError, (self.name, self.log, self.hint)

    @property
    def missing_header(self) -> str | None:
        found = re.search(r'(?:cannot|could not) open source file "([^"]+)"|error: (.+): No such file', self.log)
        return found and (found[1] or found[2])


def _nvcc() -> str:
    homes = [Path(os.environ[name], "bin") for name in ("CUDA_HOME", "CUDA_PATH") if name in os.environ]
    path = shutil.which("nvcc") or shutil.which("nvcc", path=os.pathsep.join(map(str, homes)))
    if path is None:
        raise UsageError("nvcc is not on PATH; install the CUDA toolkit, or leave out --compiler nvcc")
    return path


@cache
def compiler_version(compiler: str) -> str:
    if compiler == "nvrtc":
        return nvrtc.version()
    said = subprocess.run([_nvcc(), "--version"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"\bV(\d[\d.]*)", said)
    return found[1] if found else "of unknown version"


def _flags(options: CompileOptions, *, debug: bool) -> list[str]:
    has_standard = any(re.match(r"--?std\b", flag) for flag in options.flags)
    return [
        f"-arch={options.arch.replace('sm_', 'compute_')}",
        *([] if has_standard else ["-std=c++20"]),
        "-G" if debug else "-lineinfo",
        *(f"-I{folder}" for folder in (*options.include_dirs, INCLUDE_DIR)),
        *(f"-D{define}" for define in options.defines),
        *options.flags,
    ]


def _run_process(command: list[str], name: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=_COMPILE_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise UsageError(f"{name}: the compiler did not finish in {_COMPILE_SECONDS} s") from None


def _run_nvrtc_apart(source: str, name: str, flags: list[str]) -> tuple[str | None, str]:
    """In a process of its own, as deeply nested code overflows its stack, and it runs one compile at a time."""
    command = [sys.executable, "-P", "-m", nvrtc.__name__, str(os.getpid())]
    done = _run_process(command, name, json.dumps([source, name, flags]).encode())
    if done.returncode:
        said = done.stderr.decode("utf-8", "replace").strip().splitlines()[-1:]
        raise UsageError(f"{name}: NVRTC crashed; {said[0] if said else 'is the code nested thousands deep?'}")
    ptx, log = json.loads(done.stdout.splitlines()[-1])
    return ptx, log


def _run_nvcc(source: str, name: str, flags: list[str]) -> tuple[str | None, str]:
    with tempfile.TemporaryDirectory(prefix="warpproof-") as folder:
        unit, output = Path(folder, "unit.cu"), Path(folder, "unit.ptx")
        unit.write_bytes(os.fsencode(source))
        command = [_nvcc(), "-ptx", *_NVCC_FLAGS, f"-I{Path(name).parent}", *flags, str(unit), "-o", str(output)]
        done = _run_process(command, name)
        succeeded = done.returncode == 0 and output.exists()
        ptx = output.read_text("utf-8", "replace") if succeeded else None
        return ptx, (done.stdout + done.stderr).decode("utf-8", "replace")


def _compile(source: str, name: str, options: CompileOptions, debug: bool, run_nvrtc: _Runner) -> str:
    run = run_nvrtc if options.compiler == "nvrtc" else _run_nvcc
    flags = _flags(options, debug=debug)
    quoted = name.replace("\\", "\\\\").replace('"', '\\"')
    text = f'#line 1 "{quoted}"\n' + source.removeprefix("\ufeff") + "\n"
    text = _PROMISES_CHECKED * debug + text
    ptx, log = run(text, name, flags)
    if ptx is None and "__host__" in log:  # such as a divider's constructor, which a claim needs to call
        ptx, _ = run(_HOST_CODE_ON_THE_DEVICE + text, name, flags)
    if ptx is not None:
        return ptx
    raise CompileError(name, log, _SUGGEST_NVCC if options.compiler == "nvrtc" and nvrtc.may_be_at_fault(log) else "")


def compile_ptx(source: str, name: str, options: CompileOptions, *, debug: bool = False) -> str:
    """The PTX of `source`, as if it were the file `name`; with `debug`, unoptimised. Raises `UsageError`."""
    return _compile(source, name, options, debug, nvrtc.run)


def compile_builds(source: str, name: str, options: CompileOptions) -> dict[str, str]:
    """The PTX of each build that a claim must hold on, the optimised one first."""
    builds = ("optimised", "debug") if options.debug_build else ("optimised",)
    compiler_version(options.compiler)  # says so if there is no compiler
    with ThreadPoolExecutor(len(builds)) as pool:
        texts = pool.map(lambda build: _compile(source, name, options, build == "debug", _run_nvrtc_apart), builds)
        return dict(zip(builds, texts, strict=True))


def trust_notes(options: CompileOptions) -> list[str]:
    """What a proof of code compiled with these options rests on."""
    flags = " ".join([options.arch, *(f"-D{define}" for define in options.defines), *options.flags])
    compiler = f"{options.compiler} {compiler_version(options.compiler)}"
    covered = f"the PTX from {compiler} for {flags}: not the assembler, and not all of C++'s undefined behaviour"
    skipped = "the optimised build alone: undefined behaviour that the optimiser folded away is not seen"
    return [covered] if options.debug_build else [covered, skipped]
