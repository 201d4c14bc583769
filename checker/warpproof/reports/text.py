"""Small pieces of wording that every format shares."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from warpproof.core.results import Location, Result, Verdict

INCOMPLETE = "The run is incomplete: it stopped early, and only the claims that had finished are here."


def printable(text: str) -> str:
    """Control, bidirectional and other invisible characters become escapes such as \\x1b, so they stay text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def printable_lines(text: str) -> list[str]:
    return [printable(line.removesuffix("\r").expandtabs(4)) for line in text.split("\n")]


def printable_block(text: str) -> str:
    return "\n".join(printable_lines(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_a_diff(result: Result) -> bool:
    return result.command[:1] == ["diff"]


def side_labels(result: Result) -> tuple[str, str]:
    """Of a counterexample's `got` and `wanted`."""
    return ("new", "old") if is_a_diff(result) else ("got", "wanted")


def some(names: Sequence[str], shown: int = 3) -> str:
    more = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {more:,} more" if more > 0 else "")


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"


def first_paragraph(description: str) -> str:
    return " ".join(description.partition("\n\n")[0].split())


def effort(result: Result) -> str:
    samples = "" if result.samples is None else counted(result.samples, "input")
    parts = (result.method, samples, "cached" if result.cached else duration(result.seconds))
    return ", ".join(part for part in parts if part)


def spans(numbers: Iterable[int], max_runs: int = 32) -> str:
    """0, 1, 2, 5 as "0..2, 5"."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    listed = ", ".join(str(first) if first == last else f"{first}..{last}" for first, last in runs[:max_runs])
    more = sum(last - first + 1 for first, last in runs[max_runs:])
    return f"{listed} and {more:,} more" if more else listed


def short_path(file: str) -> str:
    """Relative to the current folder, if it lies inside."""
    return file.removeprefix(os.path.join(os.getcwd(), ""))


def place(location: Location) -> str:
    return f"{short_path(location.file)}:{location.line}"


def title(result: Result) -> str:
    """The name, and what tells it from other results of the same claim."""
    marks = [mark for mark in (result.arch, result.kind == "crosscheck" and "cross-check") if mark]
    return f"{result.name} ({', '.join(marks)})" if marks else result.name


def family(name: str) -> str:
    """A claim's name without the [...] that picks a member of its family."""
    return name.partition("[")[0]


def outcome(result: Result) -> str:
    """The verdict, with the expectation where that changes what it means."""
    if result.bad_input:
        return "bad input"
    if result.expected is Verdict.REFUTED and result.verdict is Verdict.REFUTED:
        return "refuted as expected"
    if result.status == "failed" and result.verdict is Verdict.PROVED:
        return "unexpectedly proved"
    return result.verdict.value


_OUTCOMES = (
    "bad input", "refuted", "unexpectedly proved", "error", "unknown", "unsupported", "vacuous",
    "proved", "refuted as expected", "sampled", "skipped",
)  # fmt: skip


def tally(results: Sequence[Result]) -> dict[str, int]:
    """How many results have each outcome, the worst first."""
    counts = Counter(map(outcome, results))
    return {name: counts[name] for name in _OUTCOMES if counts[name]}


def needs_attention(result: Result) -> bool:
    return result.status in ("failed", "undecided")


def headline(results: Sequence[Result], complete: bool) -> str:
    statuses = Counter(result.status for result in results)
    problems = [f"{statuses[status]:,} {status}" for status in ("failed", "undecided") if statuses[status]]
    if not complete:
        return ", ".join(["Incomplete run", *problems])
    if problems:
        return ", ".join(problems)
    return "Every result is as expected" if statuses["ok"] else "No claim was run"


def totals(results: Sequence[Result]) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in tally(results).items())
    noun = "claim" if all(result.kind == "proof" and not result.bad_input for result in results) else "result"
    noun = "function" if all(result.command for result in results) else noun
    return f"{counted(len(results), noun)}: {counts}" if results else "0 claims"
