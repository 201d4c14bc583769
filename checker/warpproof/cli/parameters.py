"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


class Compiler(StrEnum):
    AUTO = "auto"
    NVRTC = "nvrtc"
    NVCC = "nvcc"


class Solver(StrEnum):
    AUTO = "auto"
    Z3 = "z3"


def _positive(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < float("inf"):
        raise BadParameter("must be a positive number")
    return seconds


Paths = Annotated[
    list[Path] | None,
    Argument(
        metavar="[PATH]...",
        help=".py, .cu, .hip, .cpp and .ptx files, or folders. Default: the project's, or the catalogue.",
    ),
]
Keyword = Annotated[str, Option("-k", metavar="TEXT", help="Only claims whose name contains TEXT.", show_default=False)]
Timeout = Annotated[
    float | None, Option("--timeout", metavar="SECONDS", callback=_positive, help="For each claim. Default: 60.")
]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Default: one a core.")]
Includes = Annotated[list[Path] | None, Option("-I", metavar="DIR", help="An include folder.")]
Defines = Annotated[list[str] | None, Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")]
Archs = Annotated[
    list[str] | None,
    Option("--arch", metavar="ARCH", help="sm_NN[a|f], gfxNNN, sycl16, sycl32 or host. Repeatable. Default: sm_90."),
]
CompilerChoice = Annotated[
    Compiler | None, Option("--compiler", help="auto, the default, is NVRTC, and nvcc for what that cannot take.")
]
Standard = Annotated[str | None, Option("--std", "-std", metavar="c++NN", help="Default: c++20.")]
FastMath = Annotated[bool, Option("--use_fast_math", "--use-fast-math", help="As the compiler's flag.")]
Flags = Annotated[list[str] | None, Option("--compiler-flag", "-X", metavar="FLAG", help="Any other compiler flag.")]
NoDebugBuild = Annotated[bool, Option("--no-debug-build", help="Skip the -G build, which shows undefined behaviour.")]
CheckUb = Annotated[bool, Option("--check-ub", help="Also fail on C++'s undefined behaviour. Needs clang.")]
MaxTurns = Annotated[
    int | None, Option("--max-turns", min=1, metavar="N", help="The most iterations of one loop. Default: 4096.")
]
CompileCommands = Annotated[
    Path | None, Option("-p", metavar="BUILD", help="Take flags from compile_commands.json, or its folder.")
]
Instances = Annotated[
    list[str] | None,
    Option("--instantiate", metavar="NAME<...>", help="An instance of a function or class template. Repeatable."),
]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the results as JSON.")]
JunitFile = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write JUnit XML.")]
HtmlFile = Annotated[Path | None, Option("--html", metavar="FILE", help="Write a self-contained HTML report.")]
SarifFile = Annotated[Path | None, Option("--sarif", metavar="FILE", help="Write SARIF.")]
MarkdownFile = Annotated[Path | None, Option("--markdown", metavar="FILE", help="Write a Markdown summary.")]
