"""Markdown for a CI job summary: what needs attention in full, and the rest in tables."""

import html
import re
from collections.abc import Iterator, Sequence

from warpproof.core.results import Result
from warpproof.core.results_file import Run
from warpproof.reports import text
from warpproof.reports.explain import brief, checked_facts, explain, facts_text, warning_facts

# GitHub drops a job summary of more than 1 MiB.
_MAX_EXPLAINED = 50
_MAX_ROWS = 500
_MAX_BLOCK_LENGTH = 6000
_MAX_CELL_LENGTH = 300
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
    cells = [(text.title(r), text.outcome(r), brief(r) or text.effort(r)) for r in results[:_MAX_ROWS]]
    rows = [[escaped(_clipped(cell, _MAX_CELL_LENGTH)) for cell in row] for row in cells]
    yield table(("Claim", "Verdict", "Detail"), rows)
    if len(results) > _MAX_ROWS:
        yield f"And {len(results) - _MAX_ROWS:,} more, which the JSON and HTML reports list."


def _remarks(heading: str, remarks: Sequence[tuple[Result, str]]) -> Iterator[str]:
    """Each remark once, with the claims that it is about."""
    claims: dict[str, list[str]] = {}
    for result, remark in remarks:
        claims.setdefault(remark, []).append(text.title(result))
    if not claims:
        return
    shown = list(claims.items())[:_MAX_EXPLAINED]
    rows = [[escaped(_clipped(cell, _MAX_CELL_LENGTH)) for cell in (said, text.some(names))] for said, names in shown]
    yield f"### {heading}"
    yield table(("Says", "About"), rows)
    if len(claims) > len(shown):
        yield f"And {len(claims) - len(shown):,} more, which the JSON and HTML reports list."


def _blocks(run: Run) -> Iterator[str]:
    yield f"## warpproof: {text.headline(run.results, run.complete)}"
    if not run.complete:
        yield f"**{text.INCOMPLETE}**"
    yield f"{text.totals(run.results)}."
    troubled = sorted((pair for pair in run.with_paths() if text.needs_attention(pair[0])), key=lambda p: p[0].status)
    troubled += [(result, path) for result, path in run.with_paths() if result.exploration and result.status == "ok"]
    for result, path in troubled[:_MAX_EXPLAINED]:
        yield f"### {escaped(text.title(result))}: {text.outcome(result)}"
        if details := facts_text(explain(result, path) + warning_facts(result)):
            yield fenced(_clipped(details, _MAX_BLOCK_LENGTH))
    settled = [result for result in run.results if not (text.needs_attention(result) or result.exploration)]
    yield from _remarks("Checked", [(result, fact.text) for result in settled for fact in checked_facts(result)])
    yield from _remarks("Caveats", [(result, caveat) for result in settled for caveat in result.caveats])
    yield from _remarks("Compiler warnings", [(result, warning) for result in settled for warning in result.warnings])
    settled.sort(key=lambda result: result.counterexample is None)
    if rest := [result for result, _ in troubled[_MAX_EXPLAINED:]] + settled:
        yield f"<details><summary>{text.counted(len(rest), 'other result' if troubled else 'result')}</summary>"
        yield from _listing(rest)
        yield "</details>"
    if run.tools:
        yield escaped("Made with " + ", ".join(f"{tool} {version}" for tool, version in run.tools.items()) + ".")


def render(run: Run) -> str:
    return "\n\n".join(_blocks(run)) + "\n"
