"""Claims as tests: all those in a file, or one at one input."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from warpproof.core.results import Choice, Counterexample, Result
from warpproof.frontends.python.registry import register
from warpproof.reports.explain import explain, fact_lines
from warpproof.run.api import PathName, compile_options, several
from warpproof.run.settings.layers import Layer


@dataclass(frozen=True)
class ClaimFiles:
    paths: tuple[Path, ...]
    given: Layer  # over the project's settings


def _callers_folder() -> Path:
    """So that a test finds its files whatever folder pytest is run from."""
    return Path(sys._getframe(2).f_globals.get("__file__", "./-")).absolute().parent


def claims_in(
    path: PathName,
    *more: PathName,
    include_dirs: Sequence[PathName] = (),
    defines: Sequence[str] = (),
    archs: Sequence[str] = (),
    compiler: Literal["auto", "nvrtc", "nvcc"] | None = None,
    flags: Sequence[str] = (),
    check_ub: bool = False,
) -> ClaimFiles:
    """Call this at the top level of a test file, and pytest proves each claim in these files and folders.

    Paths are relative to the test file. The options are those of `warpproof prove`, and add to the project's settings.
    """
    here = _callers_folder()
    for arch in several(archs) or [None]:
        compile_options(here, include_dirs, defines, compiler or "auto", flags, arch)  # a mistake is reported here
    given = Layer(
        includes=tuple(str(here / name) for name in several(include_dirs)),
        defines=several(defines),
        flags=several(flags),
        architectures=several(archs),
        compiler=compiler,
        check_ub=check_ub or None,
    )
    files = ClaimFiles(tuple(here / name for name in (path, *more)), given.normalised())
    register(files)
    return files


def failure_text(result: Result) -> str:
    """A test has no results file, so the command that would replay it is left out."""
    facts = [fact for fact in explain(result, None) if fact.label != "replay"]
    return "\n".join([f"{result.name}: {result.verdict}", *(label + line for label, line in fact_lines(facts))])


def assert_holds(
    path: PathName | None,
    name: str,
    inputs: Mapping[str, int | Sequence[int]],
    *,
    choices: Sequence[tuple[str, int, int | None, int]] = (),
    arguments: Sequence[str] = (),
) -> None:
    """Assert that one claim of a file, or with None of the catalogue, does not fail at these raw bits.

    It needs no GPU. `warpproof replay --output` writes such calls: `choices` are the outcomes that the
    vendor leaves open, each as (kind, serial, index, bits), and `arguments` are compile options of `warpproof prove`.
    """
    __tracebackhide__ = True
    from warpproof.replay.evaluation import named, parse_arguments, replay_in_evaluator, tasks_in

    here = _callers_folder()
    example = Counterexample(
        inputs={key: list(map(hex, bits)) if isinstance(bits, Sequence) else hex(bits) for key, bits in inputs.items()},
        choices=[Choice("", kind, serial, hex(bits), index) for kind, serial, index, bits in choices],
    )
    task = named(tasks_in(None if path is None else here / path, parse_arguments(arguments, here)), name)
    result = replay_in_evaluator(task, example)
    if result.verdict != "sampled":
        raise AssertionError(failure_text(result))
