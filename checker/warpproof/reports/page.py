"""The HTML report: one file that needs no network, and no script to be read."""

from collections import Counter
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from warpproof.core.results import Result, Verdict, exit_status
from warpproof.core.results_file import Run
from warpproof.reports import text
from warpproof.reports.explain import brief, explain, warning_facts
from warpproof.reports.links import Entry, Links
from warpproof.reports.pictures import pictures

_MAX_OPEN = 5
_SECTIONS = {
    "attention": ("Needs attention", ""),
    "bug": ("Findings: bugs", "The code gives a wrong result for an input that it should take."),
    "precondition": ("Findings: preconditions", "A limit that the code does not state, and its known callers meet."),
    "refuted": ("Refuted as expected", ""),
    "proved": ("Proved", "Each holds for every input that meets its assumptions."),
    "crosscheck": ("Cross-checks", "Concrete inputs on which nothing was found. These are tests, and prove nothing."),
    "skipped": ("Skipped", ""),
}  # fmt: skip
_ORIGINS = {
    "catalogue": "The catalogue",
    "python": "Python claims",
    "cuda": "CUDA claims",
    "ptx": "PTX claims",
    "llvm": "HIP, SYCL and host claims",
}


class Section(NamedTuple):
    key: str
    title: str
    note: str
    entries: list[Entry]


def _section_key(result: Result) -> str:
    if result.status != "ok":
        return "skipped" if result.status == "skipped" else "attention"
    if result.verdict is Verdict.REFUTED:
        return result.finding.kind if result.finding and result.kind == "proof" else "refuted"
    return "proved" if result.verdict is Verdict.PROVED else "crosscheck"


def _sections(entries: list[Entry]) -> list[Section]:
    sections = {key: Section(key, *words, []) for key, words in _SECTIONS.items()}
    for entry in sorted(entries, key=lambda entry: entry.result.status):  # failed before undecided
        sections[_section_key(entry.result)].entries.append(entry)
    return [section for section in sections.values() if section.entries]


def _tone(result: Result) -> str:
    if result.verdict is Verdict.SAMPLED:
        return "sampled"  # never in a proof's colour
    return "finding" if result.status == "ok" and result.verdict is Verdict.REFUTED else result.status


def _run_tone(run: Run) -> str:
    status = exit_status(run.results)
    return "failed" if status == 1 else "ok" if status == 0 and run.complete else "undecided"


def _worst(entries: list[Entry]) -> Entry:
    order = ("failed", "undecided", "skipped", "finding", "sampled", "ok")
    return min(entries, key=lambda entry: order.index(_tone(entry.result)))


def _gist(result: Result) -> str:
    """What a closed row says under its name."""
    if result.finding is not None and _tone(result) == "finding":
        return result.finding.consequence
    return brief(result) or " ".join(result.caveats) or text.first_paragraph(result.description)


def _file_labels(results: list[Result]) -> dict[str, str]:
    """Each file by its name, or by its path where two share a name."""
    names = {r.location.file: r.location.file.replace("\\", "/").rpartition("/")[2] for r in results if r.location}
    uses = Counter(names.values())
    return {file: name if uses[name] == 1 else text.short_path(file) for file, name in sorted(names.items())}


def _all_tools(run: Run) -> list[tuple[str, str]]:
    of_results = [pair for result in run.results for pair in result.tools.items()]
    unlisted = [(tool, version) for tool, version in of_results if version not in run.tools.get(tool, "")]
    return list(dict.fromkeys([*run.tools.items(), *unlisted]))


def _as_text(value: Any) -> Any:
    return text.printable_block(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _asset(name: str) -> Markup:
    return Markup((files("warpproof.reports") / "templates" / name).read_text(encoding="utf-8"))


def render(run: Run) -> str:
    environment = Environment(
        loader=PackageLoader("warpproof.reports"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    links, results = Links(run), list(run.results)
    environment.globals.update(
        warning_facts=warning_facts,
        text=text,
        links=links,
        explain=explain,
        pictures=pictures,
        tone=_tone,
        worst=_worst,
        gist=_gist,
    )
    return environment.get_template("report.html").render(
        run=run,
        run_tone=_run_tone(run),
        sections=_sections(links.entries),
        max_open=_MAX_OPEN,
        tones={text.outcome(result): _tone(result) for result in results},
        origins={key: label for key, label in _ORIGINS.items() if any(result.origin == key for result in results)},
        files=_file_labels(results),
        tools=_all_tools(run),
        style=_asset("report.css"),
        script=_asset("report.js"),
    )
