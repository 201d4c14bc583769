"""HIP, SYCL or host C++ to LLVM IR, in each build."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import clang
from warpproof.frontends.cpp.errors import CompileError
from warpproof.frontends.cpp.headers import Headers
from warpproof.frontends.cpp.processes import Command, Finished, run_compilers
from warpproof.frontends.cpp.remembered import Remembered
from warpproof.frontends.cpp.sanitizer import SANITISED, sanitizer_flags, without_elements_past_the_end
from warpproof.frontends.llvm.parsing.module import Module
from warpproof.frontends.llvm.parsing.syntax import Pointer
from warpproof.frontends.llvm.platforms import platform_of
from warpproof.frontends.llvm.toolchains import Toolchain, fallback, toolchain_for

_READER = Path(__file__).with_name("reader.py")
_MAX_REASON_LINES = 4
# Vectorised and unrolled loops compute the same, and are much harder to reason about.
_OPTIMISED = ("-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-DWP_DETAIL_LLVM")
_AS_WRITTEN = ("-Xclang", "-disable-llvm-passes")
_FAST = ("-ffast-math", "-funsafe-math-optimizations", "-Ofast", "-ffp-model=fast", "-ffp-model=aggressive")
_PLATFORM_NOTES = {
    "amdgcn": [
        "AMD's intrinsics and device libraries are modelled from documents, unchecked on hardware",
        "a wave runs in lock step, and its lanes rejoin as early as the control flow allows",
    ],
    "spir64": [
        "SPIR-V's built-ins are modelled from documents, unchecked on a GPU",
        "sub-groups are consecutive work-items, of the size that the architecture names",
    ],
    "x86_64": ["the default rounding mode, and a C library whose sqrt, fma and roundings are IEEE 754's"],
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Compiled:
    modules: dict[str, Module]  # by build, the optimised one first
    warnings: tuple[str, ...]
    tools: dict[str, str]
    notes: tuple[str, ...]
    everywhere: frozenset[str]  # fast-math flags that the IR does not show
    headers: Headers = field(repr=False)


def read_modules(contents: Sequence[bytes], name: str, memory_mb: int | None = None) -> list[Module]:
    """From bitcode or text. Raises `UsageError` unless LLVM finds each well formed."""

    def reading(data: bytes) -> Command:
        def prepare(folder: Path, output: Path) -> list[str]:
            (folder / "given").write_bytes(data)
            return [sys.executable, "-P", str(_READER), str(folder / "given"), str(output)]

        return prepare

    modules = []
    for done in run_compilers([*map(reading, contents)], name, memory_mb):
        if done.status or done.output is None:
            reason = "\n".join(line[:200] for line in done.log.strip().splitlines()[:_MAX_REASON_LINES])
            raise UsageError(f"{name} is damaged, or from a later LLVM than llvmlite's: {reason or 'LLVM aborted'}")
        modules.append(Module(without_elements_past_the_end(done.output), name, clang.is_the_users))
    return modules


def _attempt(toolchain: Toolchain, source: str, name: str, options: CompileOptions) -> dict[str, Finished]:
    builds: dict[str, Sequence[str]] = {"optimised": ()}
    if options.debug_build:
        builds["debug"] = _AS_WRITTEN
    if options.check_ub:
        builds[SANITISED] = (*_AS_WRITTEN, *sanitizer_flags(options))
    line = [toolchain.program, *toolchain.flags, *_OPTIMISED, *clang.common_flags(options)]
    commands = [clang.command([*line, *flags], source, name) for flags in builds.values()]
    return dict(zip(builds, run_compilers(commands, name, options.memory_mb, cached=options.cached), strict=True))


def _failure(outputs: dict[str, Finished]) -> str | None:
    return next((done.log for done in outputs.values() if done.status or done.output is None), None)


def _check_target(module: Module, arch: str) -> None:
    """A flag that we do not know, or the compiler's environment, may have changed it."""
    platform = platform_of(arch)
    if not module.triple.startswith(f"{platform.triple}-") or module.layout.width(Pointer()) != 64:
        raise UsageError(f"{module.name} is for {module.triple or 'no target'}, and not for {arch}")
    for settings in module.every_settings() if platform.triple == "amdgcn" else ():
        lanes = re.findall(r"\+wavefrontsize(\d+)", settings.get("target-features", ""))
        if settings.get("target-cpu", arch) != arch or set(lanes) - {str(platform.target.lanes)}:
            raise UsageError(f"{module.name} is not for {arch} with {platform.target.lanes} lanes; choose with --arch")
    for size in module.required_sub_group_sizes() - {platform.target.lanes}:
        raise UsageError(f"{module.name} requires sub-groups of {size}, and is not for {arch}; choose with --arch")


def _left_to_the_code_generator(options: CompileOptions) -> frozenset[str]:
    """What it may do to floats whatever a pragma says, as fast-math flags."""
    flags, triple = set(clang.common_flags(options)), platform_of(options.arch).triple
    is_fast = not flags.isdisjoint(_FAST)
    allowed = {
        "contract": is_fast or "-ffp-contract=fast" in flags,
        "flush": triple == "x86_64" and (is_fast or "-mdaz-ftz" in flags),  # the program sets the processor's mode
        "arcp": triple == "spir64" and flags.isdisjoint(("-fp-model=precise", "-ffp-model=precise")),
    }
    return frozenset(flag for flag, is_allowed in allowed.items() if is_allowed)


def _notes(toolchain: Toolchain, options: CompileOptions) -> Iterator[str]:
    flags = " ".join([options.arch, *(f"-D{define}" for define in options.defines), *options.flags])
    compiler = f"{toolchain.name} {clang.version(toolchain.program)}"
    yield f"the LLVM IR from {compiler}, as {toolchain.language} for {flags}: not the code generator"
    yield "that aliasing rules, restrict and pointer arithmetic are respected, beyond what the optimised build shows"
    if not options.debug_build:
        yield "the optimised build alone: undefined behaviour that the optimiser folded away is not seen"
    yield from _PLATFORM_NOTES[platform_of(options.arch).triple]


def _compile_unit(source: str, name: str, options: CompileOptions, headers: Headers) -> Compiled:
    toolchain = toolchain_for(source, name, options)
    outputs = _attempt(toolchain, source, name, options)
    if (log := _failure(outputs)) is not None and (other := fallback(toolchain, log, options)) is not None:
        toolchain, outputs = other, _attempt(other, source, name, options)
    if (log := _failure(outputs)) is not None:
        raise CompileError(name, log)
    contents = [os.fsencode(done.output or "") for done in outputs.values()]
    modules = read_modules(contents, f"the LLVM IR of {name}", options.memory_mb)
    for module in modules:
        _check_target(module, options.arch)
        headers.add(module.lines.files())
    return Compiled(
        modules=dict(zip(outputs, modules, strict=True)),
        warnings=clang.warnings(outputs["optimised"].log),
        tools={toolchain.name: clang.version(toolchain.program)},
        notes=tuple(_notes(toolchain, options)),
        everywhere=_left_to_the_code_generator(options),
        headers=headers,
    )


_remembered = Remembered[Compiled]()


def compile_unit(source: str, name: str, options: CompileOptions) -> Compiled:
    """`source`, as if it were the file `name`. Raises `UsageError`."""
    return _remembered.get(source, name, options, lambda headers: _compile_unit(source, name, options, headers))
