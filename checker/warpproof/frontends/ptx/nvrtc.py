"""How to run NVRTC, with shims for the standard headers that it lacks."""

import contextlib
import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import cuda_toolkit
from warpproof.frontends.cpp.headers import Headers, find_header
from warpproof.frontends.cpp.processes import Command, python_script, run_compilers

_MISSING = "compiling CUDA needs NVRTC: pip install 'warpproof[nvrtc]', or pass --compiler nvcc"
_SCRIPT = Path(__file__).with_name("nvrtc_process.py")
SHIMS = Path(__file__).parent / "shims"
# Each of these is libcu++'s header of the same name, seen from namespace std.
_FORWARDED_C = ("cassert", "cfloat", "climits", "cstddef", "cstdint", "cstdlib", "cstring")
_FORWARDED = (
    "algorithm", "array", "atomic", "bit", "bitset", "complex", "concepts", "functional", "initializer_list",
    "iterator", "numbers", "numeric", "optional", "ratio", "span", "tuple", "type_traits", "utility", "variant",
)  # fmt: skip
_C_HEADERS = ("assert", "float", "inttypes", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string")
_IMPLIED = {
    "cmath": r"INFINITY|NAN|M_(E|LOG(2|10)E|LN(2|10)|PI(_[24])?|[12]_PI|2_SQRTPI|SQRT(1_)?2)",
    "climits": r"CHAR_BIT|[SU]?(CHAR|SHRT|INT|LL?ONG)_M(IN|AX)",
    "cstdint": r"int(8|16|32|64)_t",
}
_FLAGS = (
    "--device-int128",
    "-DCUTLASS_UINT128_NATIVE",  # the branch that nvcc takes; the other one is a breakpoint
)
# After `using namespace std`, our numeric_limits and libcu++'s are both in sight. These leave only libcu++'s, and make
# it as ignorant of __half and its kin as the standard library's is.
ONE_NUMERIC_LIMITS = ("-DWP_ONE_NUMERIC_LIMITS", "-DCCCL_DISABLE_FP16_SUPPORT")
ALL_ERRORS = "--fmax-errors=100000"
# Flags that only nvcc knows. Its -O is for host code, and the others are always on.
_ALWAYS_ON = re.compile(r"-O\d|--?(expt-relaxed-constexpr|(expt-)?extended-lambda)")
_NOT_THE_COMPILERS = re.compile(r'open source file.*\n\s*#\s*include\s*"|^\S*/(warpproof|wp_function|wp_kernel)\.cuh\(')
_SHIM_USED = re.compile(r'#pragma message: "warpproof shim (\S+)"')


class _Installation(NamedTuple):
    library: Path
    includes: list[Path]


@cache
def _installation() -> _Installation:
    """A library and headers from one place."""
    for home in cuda_toolkit.homes():
        libraries, includes = sorted(home.glob("lib*/libnvrtc.so.[0-9]*")), cuda_toolkit.include_dirs(home)
        if libraries and includes:
            return _Installation(libraries[0], includes)
    raise UsageError(_MISSING)


def is_installed() -> bool:
    with contextlib.suppress(UsageError):
        return bool(_installation())
    return False


def include_dirs() -> list[Path]:
    """Of CUDA's headers."""
    return _installation().includes


@cache
def version() -> str:
    line = [*python_script(_SCRIPT), str(_installation().library)]
    (done,) = run_compilers([lambda folder, output: line], "NVRTC")
    if done.status:
        raise UsageError(_MISSING)
    return done.log.strip()


def _forwarding_shims() -> dict[str, str]:
    shims = {name: f"#include <cuda/std/{name}>\n#include <wp_std.h>\n" for name in _FORWARDED_C}
    shims |= {name: f"#include <cuda/std/{name}>\n#include <wp_std_templates.h>\n" for name in _FORWARDED}
    shims |= {"stdbool.h": ""} | {f"{name}.h": f"#include <c{name}>\n" for name in _C_HEADERS}
    return {name: f"#define {_macro(name)}\n{text}" for name, text in shims.items()}


def _macro(shim: str) -> str:
    """What a shim defines to show that it was read."""
    return "WP_SHIM_" + re.sub(r"\W", "_", shim)


@cache
def _report_of_shims() -> str:
    """C++ for the end of a source, which names in the log each shim that was read."""
    files = [path.relative_to(folder) for folder in SHIMS.iterdir() for path in folder.rglob("*") if path.is_file()]
    names = sorted([*_forwarding_shims(), *map(str, files)])
    return "".join(f'#ifdef {_macro(name)}\n#pragma message "warpproof shim {name}"\n#endif\n' for name in names)


def shims_used(log: str) -> list[str]:
    return _SHIM_USED.findall(log)


def wants_one_numeric_limits(log: str, headers: Headers) -> bool:
    """Not for code that uses libcu++ itself, which the flags would change."""
    return '"numeric_limits" is ambiguous' in log and not headers.mention(rb"\bcuda::|<(cuda|cub|thrust)/")


def implied_headers(log: str) -> set[str]:
    """Those that nvcc reads before any source, and whose names this one is seen to count on."""
    return {header for header, names in _IMPLIED.items() if re.search(f'identifier "({names})" is undefined', log)}


def may_be_at_fault(log: str) -> bool:
    """Whether a failure looks like NVRTC's, and not the source's."""
    in_a_header = re.search(r"\.(h|hpp|cuh)\(\d+\): .*error(?!: static assertion)", log)
    return bool(
        in_a_header or re.search(r'open source file|JIT mode|is ambiguous|"(cuda::)?std\b|unrecognized option', log)
    )


def nvcc_may_do_better(log: str) -> bool:
    """It would not find a header that the source itself names in quotes, nor take what our own headers refuse."""
    first = re.search(r"(?m)^.*\berror\b.*\n?.*", log)
    return may_be_at_fault(log) and not (first and _NOT_THE_COMPILERS.search(first[0]))


def command(source: str, name: str, flags: list[str], options: CompileOptions, headers: Headers) -> Command:
    library, includes = _installation()
    has_cutlass = any(find_header(header, options) for header in ("cutlass/cutlass.h", "cute/config.hpp"))
    # Wrappers come before the headers that they wrap. Standard headers come after the user's, as the real ones do.
    wrappers = [SHIMS / "libcudacxx", *([SHIMS / "cutlass"] if has_cutlass else [])]

    has_int128 = headers.mention(rb"__u?int128|\bwp\s*::\s*u?wide\b|\bnamespace\s+wp\b")

    def prepare(folder: Path, output: Path) -> list[str]:
        for shim, text in _forwarding_shims().items():
            (folder / shim).write_text(text)
        unit = output.with_suffix(".cu")
        unit.write_bytes(os.fsencode(source + _report_of_shims()))
        return [
            *python_script(_SCRIPT),
            *map(str, (library, unit, name, output)),
            *(f"-I{each}" for each in wrappers),
            *_FLAGS,
            *(["-DWP_MENTIONS_INT128"] if has_int128 else []),
            *(flag for flag in flags if not _ALWAYS_ON.fullmatch(flag)),
            *(f"-I{each}" for each in (folder, SHIMS / "std", *includes)),
        ]

    return prepare
