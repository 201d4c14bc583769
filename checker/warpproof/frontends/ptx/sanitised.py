"""The build that `--check-ub` adds to CUDA. NVIDIA's compilers have no such checks, so clang makes this PTX."""

import os
import re
from dataclasses import replace
from pathlib import Path

from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import all_on_the_device, clang, cuda_toolkit
from warpproof.frontends.cpp.errors import CompileError
from warpproof.frontends.cpp.headers import Headers
from warpproof.frontends.cpp.processes import Command, run_compilers
from warpproof.frontends.cpp.sanitizer import sanitizer_flags, without_elements_past_the_end

_SHARED_WITH_NVCC = re.compile(r"-[DUI].*|-(isystem|include)=.*|--?std=.*")
_FLUSHES = ("--use_fast_math", "-use_fast_math", "--ftz=true")
# clang 19's newest. A later architecture gets this code generator, with its own __CUDA_ARCH__.
_NEWEST_ARCH, _PTX_VERSION = 90, "--cuda-feature=+ptx80"
_HINT = "--check-ub has clang compile the source too, and clang refuses it."
WITHOUT_LIBDEVICE = "--check-ub has no model of CUDA's intrinsics without libdevice: pip install nvidia-nvvm"


def lacks_libdevice(ptx: str) -> bool:
    return re.search(r"^\.extern \.func.*\b__nv_", ptx, re.M) is not None


def _architecture_flags(arch: str) -> list[str]:
    number = int(arch.removeprefix("sm_").rstrip("af"))
    if number <= _NEWEST_ARCH:
        return [f"--cuda-gpu-arch={arch}"]
    macros = [f"__CUDA_ARCH__={number}0"]
    macros += [f"__CUDA_ARCH_FAMILY_SPECIFIC__={number}0"] * arch.endswith(("a", "f"))
    macros += [f"__CUDA_ARCH_SPECIFIC__={number}0", f"__CUDA_ARCH_FEAT_SM{number}_ALL"] * arch.endswith("a")
    return [f"--cuda-gpu-arch=sm_{_NEWEST_ARCH}", "-U__CUDA_ARCH__", *(f"-D{macro}" for macro in macros)]


def _generating(program: str, ir: str, arch: str) -> Command:
    """From LLVM IR to PTX."""
    cpu = _architecture_flags(arch)[0].partition("=")[2]

    def prepare(folder: Path, output: Path) -> list[str]:
        (folder / "unit.ll").write_bytes(os.fsencode(ir))
        target = ["--target=nvptx64-nvidia-cuda", f"-march={cpu}", _PTX_VERSION, "-nocudalib", "-w"]
        return [program, *target, "-S", "-O0", str(folder / "unit.ll"), "-o", str(output)]

    return prepare


def compile_sanitised(
    source: str, name: str, options: CompileOptions, headers: Headers, *, has_host_code: bool
) -> tuple[str, str]:
    """The PTX, and clang's version. `has_host_code` says that device code calls functions without __device__."""
    program, library = clang.find_clang("--check-ub"), cuda_toolkit.libdevice()
    shared = replace(options, flags=tuple(filter(_SHARED_WITH_NVCC.fullmatch, options.flags)))
    line = [
        *(program, *clang.cuda_flags(program), "--cuda-device-only", _PTX_VERSION, *_architecture_flags(options.arch)),
        *("-S", "-emit-llvm", "-O0", "-gline-tables-only", "-w", "-ferror-limit=0", *sanitizer_flags(options)),
        *(["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)] if library else []),
        *(["-fgpu-flush-denormals-to-zero"] if any(flag in _FLUSHES for flag in options.flags) else []),
        *clang.common_flags(shared),
    ]
    # Host code that clang cannot take for the device may be code that no claim calls.
    commands = [all_on_the_device.command(line, source, name, options, headers)] * has_host_code
    for command in [*commands, clang.command(line, source, name)]:
        (done,) = run_compilers([command], name, options.memory_mb, cached=options.cached)
        if not done.status:
            break
    if done.status or done.output is None:
        raise CompileError(name, done.log, _HINT)
    generating = _generating(program, without_elements_past_the_end(done.output), options.arch)
    (done,) = run_compilers([generating], name, options.memory_mb, cached=options.cached, reads_headers=False)
    if done.status or done.output is None:
        raise CompileError(name, done.log, _HINT)
    return re.sub(r"(?m)^\.target sm_\w+", f".target {options.arch}", done.output), clang.version(program)
