"""NVRTC from PyPI, and stand-ins for the standard headers that it lacks."""

import importlib.util
import json
import os
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

from warpproof.core.errors import UsageError
from warpproof.core.lifetime import die_with_parent

_MISSING = "compiling CUDA needs NVRTC: pip install 'warpproof[nvrtc]', or pass --compiler nvcc"
_STAND_INS = Path(__file__).parent / "shims"
# Each of these is libcu++'s header of the same name, seen from namespace std.
_FORWARDED = (
    "algorithm", "array", "atomic", "bit", "bitset", "cassert", "cfloat", "climits", "complex", "concepts", "cstddef",
    "cstdint", "cstdlib", "cstring", "functional", "initializer_list", "iterator", "numbers", "numeric", "optional",
    "ratio", "span", "tuple", "type_traits", "utility", "variant",
)  # fmt: skip
_C_HEADERS = ("assert", "float", "inttypes", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string")
_FLAGS = (
    f"-I{_STAND_INS / 'first'}",  # wrappers around headers of the user's
    "-default-device",  # brings unannotated code, such as a divider's constructor, into the PTX
    "--device-int128",
    "-DCUTLASS_UINT128_NATIVE",  # the branch that nvcc takes; the other one is a breakpoint
)
_ALWAYS_ON = re.compile(r"-O\d|--?(expt-relaxed-constexpr|(expt-)?extended-lambda)")  # flags that only nvcc knows


@cache
def _bindings() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, OSError, RuntimeError):
        raise UsageError(_MISSING) from None
    return nvrtc


def version() -> str:
    _, major, minor = _bindings().nvrtcVersion()
    return f"{major}.{minor}"


@cache
def _toolkit_includes() -> list[Path]:
    wheels = importlib.util.find_spec("nvidia")
    folder = f"cu{version().partition('.')[0]}"
    homes = [Path(place, folder) for place in (wheels and wheels.submodule_search_locations) or ()]
    homes += [Path(os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda")]
    for home in homes:
        if (home / "include/cuda_runtime.h").exists():
            return [home / "include", home / "include/cccl"]
    raise UsageError(_MISSING)


def _forwarding_headers() -> dict[str, str]:
    headers = {name: f"#include <cuda/std/{name}>\n#include <wp_std.h>\n" for name in _FORWARDED}
    return headers | {"stdbool.h": ""} | {f"{name}.h": f"#include <c{name}>\n" for name in _C_HEADERS}


def may_be_at_fault(log: str) -> bool:
    """Whether a failure looks like NVRTC's, and not the source's."""
    in_a_header = re.search(r"\.(h|hpp|cuh)\(\d+\): .*error(?!: static assertion)", log)
    return bool(in_a_header or re.search(r'open source file|JIT mode|"(cuda::)?std\b|unrecognized option', log))


def run(source: str, name: str, flags: list[str]) -> tuple[str | None, str]:
    """The PTX, or None if the source does not compile; and the compiler's log."""
    api = _bindings()
    includes = [f"-I{folder}" for folder in (_STAND_INS, *_toolkit_includes())]
    words = [os.fsencode(flag) for flag in (*_FLAGS, *flags, *includes) if not _ALWAYS_ON.fullmatch(flag)]
    headers = _forwarding_headers()
    texts, names = [text.encode() for text in headers.values()], [header.encode() for header in headers]
    status, program = api.nvrtcCreateProgram(os.fsencode(source), os.fsencode(name), len(headers), texts, names)
    if status:
        return None, f"error: {status.name}"

    def fetch(size_of: Any, read: Any) -> str:
        buffer = bytearray(size_of(program)[1])
        read(program, buffer)
        return buffer.rstrip(b"\0").decode("utf-8", "replace")

    try:
        (status,) = api.nvrtcCompileProgram(program, len(words), words)
        log = fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)
        return (None, log or f"error: {status.name}") if status else (fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX), log)
    finally:
        api.nvrtcDestroyProgram(program)


if __name__ == "__main__":
    die_with_parent(int(sys.argv[1]))
    print(json.dumps(run(*json.load(sys.stdin))))
