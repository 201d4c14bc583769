"""Running many cross-checks, and folding a group's like results into one."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from warpproof.core.results import Result, Verdict
from warpproof.crosscheck.trial import Crosscheck, Settings


def _results(checks: Iterable[Crosscheck], settings: Settings, ahead: int) -> Iterator[Result]:
    """Preparing a check starts its compiler, which then works while the checks before it run."""
    prepared: deque[Crosscheck] = deque()
    for check in checks:
        prepared.append(check.prepared())
        if len(prepared) > ahead:
            yield prepared.popleft().run(settings)
    yield from (check.run(settings) for check in prepared)


def grouped(checks: Sequence[Crosscheck]) -> list[list[Crosscheck]]:
    return [list(group) for _, group in itertools.groupby(checks, lambda check: check.group or id(check))]


def group_name(group: Sequence[Crosscheck]) -> str:
    return group[0].group if group[0].group and len(group) > 1 else group[0].draft.name


def _folded(name: str, results: Sequence[Result]) -> list[Result]:
    """One result for those that found nothing, and one for each reason to skip. The others stay as they are."""
    alike: dict[object, list[Result]] = {}
    for result in results:
        quiet = result.verdict in (Verdict.SAMPLED, Verdict.SKIPPED)
        alike.setdefault((result.verdict, result.message) if quiet else id(result), []).append(result)
    return [
        first
        if not rest
        else replace(
            first,
            name=name,
            method=f"{1 + len(rest):,} forms {first.method}",
            models=[model for result in (first, *rest) for model in result.models],
            samples=first.samples and sum(result.samples or 0 for result in (first, *rest)),
            seconds=sum(result.seconds for result in (first, *rest)),
        )
        for first, *rest in alike.values()
    ]


def run_groups(
    groups: Sequence[Sequence[Crosscheck]],
    settings: Settings,
    ahead: int,
    started: Callable[[int], None],
    finished: Callable[[int, Result], None],
) -> None:
    results = _results(itertools.chain(*groups), settings, ahead)
    for index, group in enumerate(groups):
        started(index)
        for result in _folded(group_name(group), list(itertools.islice(results, len(group)))):
            finished(index, result)
