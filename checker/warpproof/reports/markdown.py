"""Markdown for a CI job summary: what needs attention in full, and the rest in tables."""

import html
import re
from collections.abc import Iterator, Sequence

from warpproof.core.results import Result
from warpproof.reports import text
from warpproof.reports.explain import brief, explain, facts_text
from warpproof.reports.results_file import Run

# GitHub drops a job summary of more than 1 MiB.
_MOST_EXPLAINED = 50
_MOST_ROWS = 500
_LONGEST_BLOCK = 6000
_LONGEST_CELL = 300
# An underscore inside a word is no emphasis, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


def escaped(words: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", text.printable(words)), quote=False)


def fenced(block: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", block))])
    return f"{fence}text\n{block}\n{fence}"


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Of cells that are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _clipped(words: str, length: int) -> str:
    return words if len(words) <= length else f"{words[:length]}..."


def _listing(results: Sequence[Result]) -> Iterator[str]:
    cells = [(text.title(r), text.outcome(r), brief(r) or text.effort(r)) for r in results[:_MOST_ROWS]]
    rows = [[escaped(_clipped(cell, _LONGEST_CELL)) for cell in row] for row in cells]
    yield table(("Claim", "Verdict", "Detail"), rows)
    if len(results) > _MOST_ROWS:
        yield f"And {len(results) - _MOST_ROWS:,} more, which the JSON and HTML reports list."


def _blocks(run: Run) -> Iterator[str]:
    yield f"## warpproof: {text.headline(run.results, run.complete)}"
    if not run.complete:
        yield f"**{text.INCOMPLETE}**"
    yield f"{text.totals(run.results)}."
    troubled = sorted((pair for pair in run.with_paths() if text.needs_attention(pair[0])), key=lambda p: p[0].status)
    for result, path in troubled[:_MOST_EXPLAINED]:
        yield f"### {escaped(text.title(result))}: {text.outcome(result)}"
        if details := facts_text(explain(result, path)):
            yield fenced(_clipped(details, _LONGEST_BLOCK))
    settled = [result for result in run.results if not text.needs_attention(result)]
    settled.sort(key=lambda result: result.counterexample is None)
    if rest := [result for result, _ in troubled[_MOST_EXPLAINED:]] + settled:
        yield f"<details><summary>{text.counted(len(rest), 'other result' if troubled else 'result')}</summary>"
        yield from _listing(rest)
        yield "</details>"
    if run.tools:
        yield escaped("Made with " + ", ".join(f"{tool} {version}" for tool, version in run.tools.items()) + ".")


def render(run: Run) -> str:
    return "\n\n".join(_blocks(run)) + "\n"
