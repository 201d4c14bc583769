"""The compiler for each target, and the flags that have it write LLVM IR."""

import os
import re
from typing import NamedTuple

from warpproof.core.compiler_flags import family_of
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import clang, cuda_toolkit
from warpproof.frontends.cpp.errors import MissingCompiler

_EMIT = ("-c", "-emit-llvm", "-gline-tables-only")
_INCLUDES_A_CUH = re.compile(r'#\s*include\s*["<](?!warpproof\.cuh|wp_function\.cuh)[^">]*\.cuh[">]')
_WANTS_CUDA = re.compile(r"error: .*('__(host|device|global|forceinline)__'|'cu(da|blas)[\w/.]*' file not found)")
_WANTS_HIP = re.compile(r"/hip/.*error: ")


class Toolchain(NamedTuple):
    program: str
    flags: list[str]
    language: str  # as a result names it

    @property
    def name(self) -> str:
        return re.sub(r"\+\+(-\d+)?$", "", os.path.basename(self.program))


def _hip(options: CompileOptions, *, host_side: bool = False) -> Toolchain:
    """The device libraries are left out, so that their functions keep the names that have models."""
    program = next(clang.programs(["hipcc"], clang.rocm_homes()), None)
    flags = ["-x", "hip"]
    if program is None:
        program = clang.find_clang("compiling HIP")
        flags = clang.hip_flags(program, options)
    flags = [*flags, "-D__HIP_PLATFORM_AMD__"]  # as a build does, for code that tests it before any include
    if host_side:
        return Toolchain(program, [*flags, "--cuda-host-only", "-nogpulib", *_EMIT], "the host side of HIP")
    return Toolchain(
        program, [*flags, f"--offload-arch={options.arch}", "--cuda-device-only", "-nogpulib", *_EMIT], "HIP"
    )


def find_icpx() -> str:
    roots = [f"{root}/compiler/latest" for root in (*clang.in_environment("ONEAPI_ROOT"), "/opt/intel/oneapi")]
    program = next(clang.programs(["icpx"], [*clang.in_environment("CMPLR_ROOT"), *roots, "/opt/*"]), None)
    if program is None:
        raise MissingCompiler(
            "compiling SYCL needs icpx on PATH: install oneAPI's DPC++, or conda install dpcpp_linux-64"
        )
    return program


def _sycl() -> Toolchain:
    flags = ["-x", "c++", "-fsycl", "-fsycl-device-only", "-fsycl-device-obj=llvmir"]
    return Toolchain(find_icpx(), [*flags, "-Xclang", "-debug-info-kind=line-tables-only"], "SYCL")


def _cuda_host() -> Toolchain:
    program = clang.find_clang("compiling host code")
    return Toolchain(program, [*clang.cuda_flags(program), "--cuda-host-only", *_EMIT], "the host side of CUDA")


def toolchain_for(source: str, name: str, options: CompileOptions) -> Toolchain:
    """Raises `UsageError`, which says what to install."""
    if (family := family_of(options.arch)) != "host":
        return _hip(options) if family == "hip" else _sycl()
    if name.endswith(".hip"):
        return _hip(options, host_side=True)
    has_cuda = any(map(cuda_toolkit.include_dirs, cuda_toolkit.homes()))
    if has_cuda and (name.endswith((".cu", ".cuh")) or _INCLUDES_A_CUH.search(source)):
        return _cuda_host()
    return Toolchain(clang.find_clang("compiling host code"), ["-x", "c++", *_EMIT], "C++")


def fallback(first: Toolchain, log: str, options: CompileOptions) -> Toolchain | None:
    """For host code in a header that turns out to be written for a GPU's compiler."""
    if options.arch != "host" or first.language == "the host side of HIP":
        return None
    if _WANTS_HIP.search(log):
        return _hip(options, host_side=True)
    return _cuda_host() if first.language == "C++" and _WANTS_CUDA.search(log) else None
