"""Groups of options. A command that has a parameter of such a class takes each of its fields as an option."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from warpproof.cli import parameters as P
from warpproof.core.compiler_flags import ARCHITECTURE, ARCHITECTURE_EXAMPLES, split_flags
from warpproof.core.errors import UsageError

if TYPE_CHECKING:
    from warpproof.run.settings.lookup import Settings


@dataclass(frozen=True, kw_only=True)
class Compiling:
    includes: P.Includes = None
    defines: P.Defines = None
    archs: P.Archs = None
    compiler: P.CompilerChoice = None
    standard: P.Standard = None
    fast_math: P.FastMath = False
    flags: P.Flags = None
    no_debug_build: P.NoDebugBuild = False
    max_turns: P.MaxTurns = None
    compile_commands: P.CompileCommands = None
    no_settings: Annotated[bool, Option("--no-settings", help="Read no project's settings.")] = False
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write cached compiles and results.")] = False

    def _refuse_mistakes(self) -> None:
        for arch in self.archs or []:
            if not ARCHITECTURE.fullmatch(arch):
                raise ValueError(f"--arch {arch}: write it as in {ARCHITECTURE_EXAMPLES}")
        in_flags, _ = split_flags(self.flags or ())
        if in_flags and self.archs and set(in_flags) != set(self.archs):
            raise ValueError(f"--compiler-flag names {in_flags[0]}, and --arch does not agree; use --arch alone")
        if len(in_flags) > 1 and not self.archs:
            raise ValueError(f"the flags name {' and '.join(in_flags)}; give each its own --arch or arch=")
        for folder in self.includes or ():
            if not folder.is_dir():
                raise ValueError(f"-I {folder}: no such folder")

    def settings(self, *, timeout: float | None = None, check_ub: bool | None = None) -> "Settings":
        from warpproof.run.settings.layers import Layer, compile_options
        from warpproof.run.settings.lookup import Settings

        try:
            self._refuse_mistakes()
            given = Layer(
                includes=tuple(map(str, self.includes or ())),
                defines=tuple(self.defines or ()),
                flags=tuple(self.flags or ()),
                architectures=tuple(self.archs or ()),
                compiler=self.compiler.value if self.compiler else None,
                std=self.standard,
                fast_math=self.fast_math or None,
                debug_build=False if self.no_debug_build else None,
                check_ub=check_ub,
                max_turns=self.max_turns,
                timeout=timeout,
                compile_commands=str(self.compile_commands) if self.compile_commands else None,
            ).normalised()
            compile_options(given)
        except ValueError as error:
            raise UsageError(str(error)) from None
        return Settings(given, reads_files=not self.no_settings, cached=not self.no_cache)


@dataclass(frozen=True, kw_only=True)
class Proving:
    keyword: P.Keyword = ""
    timeout: P.Timeout = None
    jobs: P.Jobs = None
    memory: Annotated[int | None, Option(min=64, metavar="MB", help="For each process. Default: 2048.")] = None
    solver: Annotated[P.Solver | None, Option(help="auto puts Bitwuzla first where it is installed.")] = None
    recheck: Annotated[bool, Option("--recheck", help="Check each proof with a second solver, and as stated.")] = False
    explore: Annotated[
        bool, Option("--explore", help="For a refuted claim, find other kinds of failure and the failing ranges.")
    ] = False
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Prove on a Dask cluster.")] = None
    fail_on_skip: Annotated[bool, Option("--fail-on-skip", help="Fail if anything is skipped.")] = False
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Also explain expected results; show the prover's steps.")
    ] = False
    json: P.JsonFile = None
    junit: P.JunitFile = None
    html: P.HtmlFile = None
    sarif: P.SarifFile = None
    markdown: P.MarkdownFile = None
    check_ub: P.CheckUb = False


def with_groups_expanded(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}

    @wraps(command)
    def expanded(**given: Any) -> None:
        made = {
            name: kind(**{each.name: given.pop(each.name) for each in fields(kind)}) for name, kind in groups.items()
        }
        command(**made, **given)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [each])
    ]
    vars(expanded)["__signature__"] = inspect.Signature(parameters)
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded
