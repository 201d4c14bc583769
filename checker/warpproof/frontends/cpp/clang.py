"""Finding clang and the compilers that are built on it, and what all their command lines share."""

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR, cuda_toolkit
from warpproof.frontends.cpp.errors import MissingCompiler
from warpproof.frontends.cpp.headers import search_path
from warpproof.frontends.cpp.processes import Command, run_compilers
from warpproof.frontends.cpp.sources import read_text

OLDEST_CLANG = 16
_VERSIONED = [f"clang++-{major}" for major in range(30, OLDEST_CLANG - 1, -1)]
_CONDA_ENVIRONMENTS = (
    "~/.conda/envs/*",
    "~/*conda*/envs/*",
    "~/*mamba*/envs/*",
    "~/miniforge*/envs/*",
    "/opt/conda/envs/*",
)
_SYSTEM_FILE = re.compile(r"^/usr/(include|lib)/|/include/(c\+\+|hip|sycl|syclcompat|CL)\b|/lib/clang/|/sysroot/")
_CUDA_FILE = re.compile(r"/(nvidia/cu\d+|cuda[-\d.]*|targets/[^/]+)/include/")
# clang's wrapper for CUDA includes these, though CUDA 13 has dropped the first and only cuRAND has the second.
EMPTY_HEADERS = ("texture_fetch_functions.h", "curand_mtgp32_kernel.h")


def in_environment(*names: str) -> list[str]:
    return [os.environ[name] for name in names if os.environ.get(name)]


def programs(names: Sequence[str], homes: Sequence[str]) -> Iterator[str]:
    """Each that is on PATH, and then each in the bin folder of a home or of a conda environment. Homes are patterns."""
    environments = [f"{root}/envs/*" for root in in_environment("MAMBA_ROOT_PREFIX")]
    patterns = [*homes, *in_environment("CONDA_PREFIX"), *environments, *_CONDA_ENVIRONMENTS]
    folders = [folder for each in patterns for folder in sorted(glob.glob(os.path.expanduser(f"{each}/bin")))]
    for path in (None, *folders):
        yield from filter(None, (shutil.which(name, path=path) for name in names))


@cache
def _says(program: str, flag: str) -> str:
    return run_compilers([lambda folder, output: [program, flag]], program)[0].log


def version(program: str) -> str:
    found = re.search(r"(?:clang version|Compiler) (\d[\d.]*)", _says(program, "--version"))
    return found[1] if found else "0"


def rocm_homes() -> list[str]:
    return [*in_environment("HIP_PATH", "ROCM_PATH"), "/opt/rocm"]


def find_clang(purpose: str) -> str:
    """Raises `UsageError`, which says what to install."""
    for program in programs(["clang++", *_VERSIONED], [f"{home}/llvm" for home in rocm_homes()]):
        if int(version(program).split(".")[0]) >= OLDEST_CLANG:
            return program
    raise MissingCompiler(
        f"{purpose} needs clang {OLDEST_CLANG} or later: apt install clang-19, or conda install clangxx"
    )


def _wrapped(program: str, wrapper: str) -> list[str]:
    """What clang's driver would add, had it found a whole toolkit."""
    resources = _says(program, "-print-resource-dir").strip()
    return ["-isystem", f"{resources}/include/cuda_wrappers", "-include", wrapper]


def hip_flags(program: str, options: CompileOptions) -> list[str]:
    homes = [*rocm_homes(), *in_environment("CONDA_PREFIX"), "/usr"]
    folders = [*search_path(options), *(Path(home, "include") for home in homes)]
    folder = next((each for each in folders if (each / "hip/hip_runtime.h").exists()), None)
    if folder is None:
        raise MissingCompiler("compiling HIP needs its headers: apt install libamdhip64-dev, or set ROCM_PATH")
    is_searched = folder in (*search_path(options), Path("/usr/include"))
    found = [] if is_searched else ["-isystem", str(folder)]
    return ["-x", "hip", "-nogpuinc", *found, *_wrapped(program, "__clang_hip_runtime_wrapper.h")]


def cuda_flags(program: str) -> list[str]:
    folders = next(filter(None, map(cuda_toolkit.include_dirs, cuda_toolkit.homes())), None)
    if folders is None:
        raise MissingCompiler("compiling CUDA with clang needs CUDA's headers: pip install 'warpproof[nvrtc]'")
    return [
        *("-x", "cuda", "-nocudainc", "-nocudalib", "-Wno-unknown-cuda-version", "-D_NV_RSQRT_SPECIFIER="),
        *("-Xclang", "-target-sdk-version=12.1"),  # so that a launch in host code is the call that CUDA has now
        *(word for folder in folders for word in ("-isystem", str(folder))),
        *_wrapped(program, "__clang_cuda_runtime_wrapper.h"),
    ]


def _respelt(flag: str) -> list[str]:
    """The options keep some flags in nvcc's spelling."""
    name, _, value = flag.partition("=")
    if name in ("-isystem", "-include"):
        return [name, value]
    return value.split(",") if name == "-Xcompiler" else ["-ffast-math" if flag == "--use_fast_math" else flag]


def common_flags(options: CompileOptions) -> list[str]:
    """A later flag overrides an earlier one, so the user's come last."""
    return [
        *("-std=c++20", "-fdebug-compilation-dir=.", "-fno-color-diagnostics", "-Wno-unused-command-line-argument"),
        *(f"-I{folder}" for folder in (*options.include_dirs, INCLUDE_DIR)),
        *(f"-D{define}" for define in options.defines),
        *(word for flag in options.flags for word in _respelt(flag)),
    ]


def command(line: Sequence[str], source: str, name: str, prelude: str = "") -> Command:
    """A file is compiled where it lies, so that it finds its own headers. `prelude` is read before it."""
    is_the_file = os.path.isfile(name) and read_text(Path(name)) == source

    def prepare(folder: Path, output: Path) -> list[str]:
        for header in EMPTY_HEADERS:
            (folder / header).touch()
        (folder / "wp_prelude.h").write_text(prelude)
        unit, quoted = folder / "unit.cpp", name.replace("\\", "\\\\").replace('"', '\\"')
        unit.write_bytes(os.fsencode(f'#line 1 "{quoted}"\n{source}\n'))
        given = [os.path.join(".", name) if name.startswith(("-", "@")) else name]
        given = given if is_the_file else ["-iquote", str(Path(name).parent), str(unit)]
        return [*line, "-idirafter", str(folder), "-include", str(folder / "wp_prelude.h"), *given, "-o", str(output)]

    return prepare


def is_the_users(file: str) -> bool:
    """Whether a file is neither a compiler's nor warpproof's."""
    is_ours = file.startswith(str(INCLUDE_DIR)) or file.endswith(("/wp_prelude.h", "/unit.cpp"))
    return not (is_ours or _SYSTEM_FILE.search(file) or _CUDA_FILE.search(file))


def warnings(log: str) -> tuple[str, ...]:
    found = re.findall(r"^(\S.*?):(\d+):\d+: warning: (.*)$", log, re.M)
    return tuple({f"{file}:{line}: {message}": None for file, line, message in found if is_the_users(file)})
