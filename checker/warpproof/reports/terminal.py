"""A run on the terminal: live progress, a line a claim, and a summary. In a pipe the lines are plain."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Self

from warpproof.core.results import Result, Verdict
from warpproof.core.results_file import Run
from warpproof.reports import text
from warpproof.reports.explain import brief, caveat_facts, checked_facts, explain, fact_lines, warning_facts
from warpproof.reports.steps import step_facts

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

__all__ = ["Printer"]

Span = tuple[str, str]  # text, and its Rich style

_MARKS = {
    "ok": ("ok", "green"),
    "failed": ("FAIL", "bold red"),
    "undecided": ("?", "bold yellow"),
    "skipped": ("-", "dim"),
}
_INDENT = " " * 6
_MAX_NAMES = 3
_MAX_RECALLED = 20


def _verdict_spans(result: Result) -> list[Span]:
    mark, style = _MARKS[result.status]
    if result.status == "ok" and result.verdict is Verdict.REFUTED:
        style = "magenta"
    return [(f"{mark:6}{result.verdict:12}", style), (text.title(result), "bold" * text.needs_attention(result))]


class Printer:
    """`results_path` is the file that replay commands name. `verbose` explains expected results too."""

    def __init__(self, total: int, results_path: Path | None = None, *, verbose: bool = False) -> None:
        self.results_path = results_path
        self._total = total
        self._verbose = verbose
        self._running: list[str] = []
        self._progress: Progress | None = None
        self._console: Console | None = None
        if sys.stdout.isatty():
            from rich import console

            self._console = console.Console(highlight=False)

    def __enter__(self) -> Self:
        if self._console is not None:
            from rich import progress, table

            running = table.Column(no_wrap=True, overflow="ellipsis", ratio=1)
            self._progress = progress.Progress(
                progress.SpinnerColumn("line"),
                progress.BarColumn(20),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", style="dim", markup=False, table_column=running),
                console=self._console,
                transient=True,
                expand=True,
                refresh_per_second=4,
            )
            self._progress.add_task("", total=self._total)
            self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_progress()

    def started(self, name: str) -> None:
        self._running.append(name)
        self._show_progress(advance=0)

    def finished(self, result: Result) -> None:
        if result.name in self._running:
            self._running.remove(result.name)
        self._show_progress(advance=1)
        if result.status == "skipped" and not self._verbose:
            return
        line = _verdict_spans(result)
        in_full = self._verbose or text.needs_attention(result) or result.exploration is not None
        facts = explain(result, self.results_path) if in_full else checked_facts(result) + caveat_facts(result)
        if self._verbose:
            facts += warning_facts(result) + step_facts(result)
        if result.status == "ok" and result.verdict is Verdict.REFUTED:
            line += [("  as expected", "dim"), (f": {brief(result)}" if brief(result) and not in_full else "", "")]
        elif not result.bad_input:
            line.append((f"  {text.effort(result)}", "dim"))
        details = [[(_INDENT + label, "cyan"), (detail, "")] for label, detail in fact_lines(facts)]
        self._print(line, *details, *[[]] * bool(details))

    def summary(self, run: Run, seconds: float | None = None) -> None:
        self._stop_progress()
        if not self._verbose:
            self._print_skipped([result for result in run.results if result.status == "skipped"])
        self._print([])
        troubled = sorted(filter(text.needs_attention, run.results), key=lambda result: result.status)
        if troubled and len(run.results) > _MAX_NAMES:
            more = len(troubled) - _MAX_RECALLED
            self._print(
                *map(_verdict_spans, troubled[:_MAX_RECALLED]), [(f"{_INDENT}and {more:,} more" * (more > 0), "")]
            )
        cached = sum(result.cached for result in run.results)
        notes = [text.duration(seconds)] if seconds is not None else []
        notes += [f"{cached:,} cached"] * bool(cached)
        self._print([(text.totals(run.results), ""), (f" ({', '.join(notes)})" if notes else "", "dim")])
        statuses = {result.status for result in run.results}
        good = run.complete and not troubled and "ok" in statuses
        colour = "red" if "failed" in statuses else "green" if good else "yellow"
        self._print([(text.headline(run.results, run.complete), f"bold {colour}")])
        if not run.complete:
            self._print([(text.INCOMPLETE, "yellow")])

    def _print_skipped(self, skipped: list[Result]) -> None:
        names: dict[tuple[str, str], list[str]] = {}
        for result in skipped:
            names.setdefault((result.message, result.hint), []).append(result.name)
        for reasons, group in names.items():
            # What a command passes over in a header is named in full, since the user wrote no list of it.
            listed = ", ".join(group) if skipped[0].command else text.some(group)
            self._print([(f"{'-':6}{Verdict.SKIPPED:12}", "dim"), (listed, "")])
            lines = [line for reason in reasons if reason for line in text.printable_lines(reason)]
            self._print(*([(_INDENT + line, "dim")] for line in lines))

    def _show_progress(self, advance: int) -> None:
        if self._progress is not None:
            running = text.printable(", ".join(self._running))
            self._progress.update(self._progress.task_ids[0], advance=advance, description=running)

    def _stop_progress(self) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._progress = None

    def _print(self, *lines: list[Span]) -> None:
        encoding = sys.stdout.encoding or "utf-8"
        spans = [
            span
            for line in lines
            for span in (
                *((text.printable(part).encode(encoding, "backslashreplace").decode(encoding), s) for part, s in line),
                ("\n", ""),
            )
        ]
        if self._console is not None:
            from rich.text import Text

            self._console.print(Text.assemble(*spans), end="", soft_wrap=True)
            return
        try:
            print("".join(part for part, _ in spans), end="", flush=True)
        except BrokenPipeError:
            # The reader has gone, as `head` does. The run goes on, so that its files are still written.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
