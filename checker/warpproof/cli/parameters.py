"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from warpproof.core.compiler_flags import ARCHITECTURE, ARCHITECTURE_EXAMPLES, split_flags
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions


class Compiler(StrEnum):
    NVRTC = "nvrtc"
    NVCC = "nvcc"


def _positive(seconds: float) -> float:
    if not 0 < seconds < float("inf"):
        raise BadParameter("must be a positive number")
    return seconds


Paths = Annotated[
    list[Path] | None,
    Argument(metavar="[PATH]...", help=".py, .cu, .hip, .cpp and .ptx files, or folders. Default: the catalogue."),
]
Keyword = Annotated[str, Option("-k", metavar="TEXT", help="Only claims whose name contains TEXT.", show_default=False)]
Timeout = Annotated[float, Option("--timeout", metavar="SECONDS", callback=_positive, help="The limit for each claim.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Default: one a core.")]
Includes = Annotated[list[Path] | None, Option("-I", metavar="DIR", help="An include folder.")]
Defines = Annotated[list[str] | None, Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")]
Archs = Annotated[
    list[str] | None,
    Option("--arch", metavar="ARCH", help="sm_NN[a|f], gfxNNN, sycl16, sycl32 or host. Repeatable. Default: sm_90."),
]
CompilerChoice = Annotated[
    Compiler, Option("--compiler", help="nvcc takes headers that need the real standard library.")
]
Standard = Annotated[str | None, Option("--std", "-std", metavar="c++NN", help="Default: c++20.")]
FastMath = Annotated[bool, Option("--use_fast_math", "--use-fast-math", help="As the compiler's flag.")]
Flags = Annotated[list[str] | None, Option("--compiler-flag", "-X", metavar="FLAG", help="Any other compiler flag.")]
NoDebugBuild = Annotated[bool, Option("--no-debug-build", help="Skip the -G build, which shows undefined behaviour.")]
CheckUb = Annotated[bool, Option("--check-ub", help="Also fail on C++'s undefined behaviour. Needs clang.")]
MaxTurns = Annotated[int, Option("--max-turns", min=1, metavar="N", help="The most iterations of one CUDA loop.")]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the results as JSON.")]
JunitFile = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write JUnit XML.")]
HtmlFile = Annotated[Path | None, Option("--html", metavar="FILE", help="Write a self-contained HTML report.")]
SarifFile = Annotated[Path | None, Option("--sarif", metavar="FILE", help="Write SARIF.")]
MarkdownFile = Annotated[Path | None, Option("--markdown", metavar="FILE", help="Write a Markdown summary.")]


def compile_options(
    includes: list[Path] | None,
    defines: list[str] | None,
    archs: list[str] | None,
    compiler: Compiler,
    standard: str | None = None,
    fast_math: bool = False,
    flags: list[str] | None = None,
    no_debug_build: bool = False,
    max_turns: int = CompileOptions.max_turns,
    memory_mb: int | None = None,
    *,
    check_ub: bool = False,
) -> CompileOptions:
    for arch in archs or []:
        if not ARCHITECTURE.fullmatch(arch):
            raise UsageError(f"--arch {arch}: write it as in {ARCHITECTURE_EXAMPLES}")
    named = [f"-std={standard}"] * (standard is not None) + ["--use_fast_math"] * fast_math
    try:
        in_flags, others = split_flags([*named, *(flags or ())])
        if in_flags and archs and set(in_flags) != set(archs):
            raise ValueError(f"--compiler-flag names {in_flags[0]}, and --arch does not agree; use --arch alone")
        options = CompileOptions(
            include_dirs=tuple(includes or ()),
            defines=tuple(defines or ()),
            arch=archs[0] if archs else CompileOptions.arch,
            compiler="nvcc" if compiler is Compiler.NVCC else "nvrtc",
            flags=others if archs else (*named, *(flags or ())),
            debug_build=not no_debug_build,
            check_ub=check_ub,
            max_turns=max_turns,
            memory_mb=memory_mb,
        )
    except ValueError as error:
        raise UsageError(str(error)) from None
    for folder in options.include_dirs:
        if not folder.is_dir():
            raise UsageError(f"-I {folder}: no such folder")
    return options
