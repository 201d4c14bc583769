"""Has clang compile the user's host functions for the device too, and leave the system's as they are.

A pragma does that for all that follows it, and system headers would then clash with clang's own overloads for the
device. So each that the user's code names is wrapped in a header that suspends the pragma.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR, clang, cuda_toolkit
from warpproof.frontends.cpp.headers import Headers, find_header
from warpproof.frontends.cpp.processes import Command

# After the pragma, clang refuses a second declaration of a __global__ function, which each claim has.
_PRELUDE = """\
#undef WP_DETAIL_IN_THE_SYSTEM
#define WP_DETAIL_KERNEL __attribute__((nvptx_kernel))
#pragma clang force_cuda_host_device begin
"""
_WRAPPER = """\
#ifdef WP_DETAIL_IN_THE_SYSTEM
#include_next <{0}>
#else
#define WP_DETAIL_IN_THE_SYSTEM
#pragma clang force_cuda_host_device end
#include_next <{0}>
#pragma clang force_cuda_host_device begin
#undef WP_DETAIL_IN_THE_SYSTEM
#endif
"""


def _system_headers(headers: Headers, options: CompileOptions) -> list[str]:
    """Not those that the code asks about, since a wrapper would answer for them."""
    included = {os.fsdecode(name) for (name,) in headers.matches(rb"#\s*include\s*<(\w[\w/+-]*(?:\.\w+)?)>")}
    included |= {
        os.fsdecode(name) for (name,) in headers.matches(rb'#\s*include\s*"((?:cuda\w*|std\w+|assert|math)\.h)"')
    }
    if headers.mention(rb"cuda/std"):  # libraries name these with a macro
        toolkit = [folder for home in cuda_toolkit.homes() for folder in cuda_toolkit.include_dirs(home)]
        included |= {f"cuda/std/{each.name}" for up in toolkit for each in up.glob("cuda/std/[!_]*") if each.is_file()}
    asked = {os.fsdecode(name) for (name,) in headers.matches(rb'(?i)has_include\s*\(\s*[<"]([^>"\n]+)')}
    folders = {str(parent) for name in included for parent in Path(name).parents}
    names = included - asked - folders
    return sorted(name for name in names if find_header(name, options) is None and not (INCLUDE_DIR / name).exists())


def command(line: Sequence[str], source: str, name: str, options: CompileOptions, headers: Headers) -> Command:
    def prepare(folder: Path, output: Path) -> list[str]:
        for header in _system_headers(headers, options):
            (wrapper := folder / "wrappers" / header).parent.mkdir(parents=True, exist_ok=True)
            wrapper.write_text(_WRAPPER.format(header))
        wrapped = [*line, f"-I{folder / 'wrappers'}", "-DWP_DETAIL_IN_THE_SYSTEM"]
        return clang.command(wrapped, source, name, _PRELUDE)(folder, output)

    return prepare
