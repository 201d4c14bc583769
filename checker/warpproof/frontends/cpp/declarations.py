"""The functions that a header defines, as libclang reads them. The user's compiler checks each type again."""

import importlib.util
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from warpproof.core.compiler_flags import family_of
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR, clang, cuda_toolkit
from warpproof.frontends.cpp.headers import search_path
from warpproof.frontends.cpp.processes import run_compilers
from warpproof.frontends.cpp.sources import SourceFile, read_text

_SCRIPT = Path(__file__).with_name("libclang_process.py")
_SHARED_FLAGS = re.compile(r"-[DU].*|--?std=.*")
_FUNCTION_BODY = re.compile(r"\)[\s\w]*(->[^;{]*)?\{")


@dataclass(frozen=True, kw_only=True)
class Field:
    """One number of a value."""

    path: str  # such as ".corner[1].x"; empty where the value is the number
    type: str
    offset: int
    size: int
    is_hidden: bool  # private or protected
    form: Literal["number", "enum", "word"] = "number"  # a word has no name of its own, as in a union
    padding: int = 0  # the bits of a word that belong to no member
    classes: str = ""  # of the members that it lies in, without their namespaces


@dataclass(frozen=True, kw_only=True)
class Value:
    """A parameter, the object of a member function, or a result."""

    name: str
    type: str  # without qualifiers, and without the pointer or reference
    size: int
    passing: Literal["value", "reference", "pointer"]
    is_const: bool
    fields: tuple[Field, ...]
    is_volatile: bool = False
    is_rvalue: bool = False  # a reference with &&
    has_default: bool = False


@dataclass(frozen=True, kw_only=True)
class Call:
    kind: Literal["free", "member", "constructor"]  # a static member is free; a member's first parameter is "this"
    callee: str  # qualified
    type: str  # of the function
    parameters: tuple[Value, ...]
    result: Value | None
    is_friend: bool = False  # defined in its class, so that only its arguments' types lead to it


@dataclass(frozen=True, kw_only=True)
class Function:
    name: str  # a member's has its class before it
    scope: str  # such as "cutlass::FastDivmod::"
    parameter_types: str
    is_const: bool
    instance: str  # as it was asked for; else empty
    is_template: bool
    file: str
    line: int
    last_line: int
    call: Call | None = None
    reason: str = ""  # why it has no call


@dataclass(frozen=True, kw_only=True)
class Declarations:
    functions: tuple[Function, ...]
    inclusions: tuple[tuple[str, str], ...]  # each header that is read: as a directive names it, and its real path
    dropped: tuple[tuple[int, int], ...]  # the first and last lines of what the preprocessor leaves out
    errors: tuple[tuple[str, int, str], ...]  # file, line and message; the file is empty for `source_for`

    def why_no_instance(self, place: int) -> str:
        """For the instance at this place in the list that was asked for."""
        said = [message for file, line, message in self.errors if (file, line) == ("", 2 * place + 2)]
        if said and "overloaded function type" in said[0]:
            return "no one template takes these arguments; if several do, call the one that you mean from a function"
        return said[0] if said else "it names no function"

    def gaps(self, header: Path) -> Iterator[tuple[int, int, str]]:
        """The first and last lines of each stretch whose functions the list may lack, and why."""
        code = SourceFile(read_text(header)).code
        for first, last in self.dropped:
            is_in_a_function = any(each.line <= first <= each.last_line for each in self.functions if not each.instance)
            if _FUNCTION_BODY.search("\n".join(code[first:last])) and not is_in_a_function:
                yield first, last, "the preprocessor drops the functions there"
        for file, line, message in self.errors:
            is_in_a_function = any(each.line < line <= each.last_line for each in self.functions if not each.instance)
            if file == str(header.resolve()) and not is_in_a_function:
                yield line, line, f"a function may be missing from the list, since libclang says: {message}"
            elif "file not found" in message:
                yield 1, len(code), f"functions may be missing from the list, since libclang says: {message}"


def _libclang_folder() -> Path:
    found = importlib.util.find_spec("clang")
    folder = Path(found.origin).with_name("native") if found and found.origin else None
    if folder is None or not (folder / "resource").is_dir():
        raise UsageError("listing a header's functions needs libclang: pip install 'warpproof[headers]'")
    return folder


def _resources() -> Path:
    return _libclang_folder() / "resource"


def _cuda_flags(arch: str) -> list[str]:
    """With a toolkit, host code is read as CUDA's host side, which takes plain C++ too."""
    toolkit = next(filter(None, map(cuda_toolkit.include_dirs, cuda_toolkit.homes())), None)
    if toolkit is None and arch == "host":
        return ["-x", "c++"]
    if toolkit is None:
        raise UsageError("listing a header's functions needs CUDA's headers: pip install 'warpproof[headers]'")
    side, number, macros = ["--cuda-host-only"], arch.removeprefix("sm_").rstrip("af"), ["_NV_RSQRT_SPECIFIER="]
    if arch != "host":
        side = ["--cuda-device-only", "--cuda-gpu-arch=sm_90", "-U__CUDA_ARCH__"]
        macros += [f"__CUDA_ARCH__={number}0", "__CUDACC_VER_MAJOR__=(CUDART_VERSION / 1000)"]
        macros += ["__CUDACC_VER_MINOR__=(CUDART_VERSION % 1000 / 10)"]
        macros += [f"__CUDA_ARCH_FAMILY_SPECIFIC__={number}0"] * arch.endswith(("a", "f"))
        macros += [f"__CUDA_ARCH_SPECIFIC__={number}0", f"__CUDA_ARCH_FEAT_SM{number}_ALL"] * arch.endswith("a")
    folders = [_resources() / "include/cuda_wrappers", *toolkit]
    return [
        *("-x", "cuda", "-nocudainc", "-nocudalib", *side),
        *(f"-D{macro}" for macro in macros),
        *(word for folder in folders for word in ("-isystem", str(folder))),
        *("-include", "__clang_cuda_runtime_wrapper.h"),
    ]


def _language_flags(options: CompileOptions) -> list[str]:
    match family_of(options.arch):
        case "hip":
            side = [f"--offload-arch={options.arch}", "--cuda-device-only", "-nogpulib"]
            return [*clang.hip_flags(clang.find_clang("listing HIP's functions"), options), *side]
        case "sycl":
            raise UsageError("the functions of a SYCL header cannot be listed; write claims about them")
    return _cuda_flags(options.arch)


def _flags(options: CompileOptions) -> list[str]:
    forced = [flag.removeprefix("-include=") for flag in options.flags if flag.startswith("-include=")]
    return [
        *("-w", "-ferror-limit=0", "-std=c++20"),
        *(f"-I{folder}" for folder in (*search_path(options), INCLUDE_DIR)),
        *_language_flags(options),
        *(f"-D{define}" for define in options.defines),
        *filter(_SHARED_FLAGS.fullmatch, options.flags),
        *(word for file in forced for word in ("-include", file)),
    ]


def source_for(header: Path, instances: Sequence[str]) -> str:
    """What libclang reads."""
    lines = [f'#include "{header.resolve()}"']
    for number, instance in enumerate(" ".join(each.split()) for each in instances):
        note = f"__attribute__((annotate({json.dumps(instance)})))"
        lines.append(f"{note} auto wp_instance_{number} = &{instance};")
        lines.append(f"{note} extern {instance} wp_instance_{number}_class[sizeof({instance})];")
    return "\n".join(lines) + "\n"


def read_declarations(header: Path, instances: Sequence[str], options: CompileOptions) -> Declarations:
    """Raises `UsageError`."""
    flags = _flags(options)

    def prepare(folder: Path, output: Path) -> list[str]:
        for name in clang.EMPTY_HEADERS:
            (folder / name).touch()
        (folder / "unit.cu").write_bytes(os.fsencode(source_for(header, instances)))
        files = map(str, (_SCRIPT, _libclang_folder() / "libclang.so", header.resolve(), folder / "unit.cu", output))
        return [sys.executable, "-P", *files, *flags, f"-idirafter{folder}"]

    (done,) = run_compilers([prepare], str(header), options.memory_mb, cached=options.cached)
    if done.status or done.output is None:
        said = done.log.strip().splitlines()[-1:] or ["it crashed"]
        raise UsageError(f"{header}: libclang cannot list its functions: {said[0]}")
    return msgspec.convert(json.loads(done.output), Declarations)
