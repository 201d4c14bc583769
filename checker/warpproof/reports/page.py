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
from warpproof.reports.headers import Headers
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
_FINDINGS = {"bug": "bug", "precondition": "finding"}  # each kind, with its tone
_ORIGINS = {
    "catalogue": "The catalogue",
    "python": "Python claims",
    "cuda": "CUDA claims",
    "ptx": "PTX claims",
    "llvm": "HIP, SYCL and host claims",
}


class Tally(NamedTuple):
    label: str  # as on the badges of the rows that it counts
    tone: str
    total: int
    words: str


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


def _label(result: Result) -> str:
    """What its badge says."""
    key = _section_key(result)
    return key if key in _FINDINGS else text.outcome(result)


def _tone(result: Result) -> str:
    if result.verdict is Verdict.SAMPLED:
        return "sampled"  # never in a proof's colour
    if result.status == "ok" and result.verdict is Verdict.REFUTED:
        return "bug" if _label(result) == "bug" else "finding"
    return result.status


def _finding(result: Result) -> str:
    """A family of claims is one finding, on however many architectures. Empty for any other result."""
    file = result.location.file if result.location else ""
    return f"{text.family(result.name)} {file}" if _label(result) in _FINDINGS else ""


def _count(results: list[Result]) -> str:
    findings = len({_finding(result) for result in results} - {""})
    return f"{findings}, in {len(results)} claims" if 0 < findings < len(results) else str(len(results))


def _tallies(run: Run) -> list[Tally]:
    others = [result for result in run.results if not _finding(result)]
    tones = {text.outcome(result): _tone(result) for result in others}
    tallies = [Tally(name, tones[name], count, name) for name, count in text.tally(others).items()]
    for kind, tone in _FINDINGS.items():
        refuted = len({_finding(result) for result in run.results if _label(result) == kind})
        read = sum(found.kind == kind for found in run.coverage.found_by_reading) if run.coverage else 0
        if refuted or read:
            words = kind + "s" * (refuted != 1) + f" + {read} by reading" * bool(read)
            tallies.append(Tally(kind, tone, refuted, words))
    return tallies


def _headline(run: Run, tallies: list[Tally]) -> tuple[str, str]:
    """With its tone. A bug that was expected is still no reason for green."""
    status, headline = exit_status(run.results), text.headline(run.results, run.complete)
    if status != 0 or not run.complete:
        return headline, "failed" if status == 1 else "undecided"
    found = [tally for tally in tallies if tally.label in _FINDINGS and tally.total]
    if not found:
        return headline, "ok"
    counts = " and ".join(text.counted(tally.total, f"known {tally.label}") for tally in found)
    return f"{counts}; nothing unexpected", found[0].tone


def _worst(entries: list[Entry]) -> Entry:
    order = ("failed", "undecided", "skipped", "bug", "finding", "sampled", "ok")
    return min(entries, key=lambda entry: order.index(_tone(entry.result)))


def _gist(result: Result) -> str:
    """What a closed row says under its name."""
    if result.finding is not None and _finding(result):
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
    links, results, tallies = Links(run), list(run.results), _tallies(run)
    headline, run_tone = _headline(run, tallies)
    environment.globals.update(
        warning_facts=warning_facts,
        text=text,
        links=links,
        explain=explain,
        pictures=pictures,
        headers=Headers(run.coverage, links.entries),
        label=_label,
        finding=_finding,
        count=_count,
        finding_tones=_FINDINGS,
        tone=_tone,
        worst=_worst,
        gist=_gist,
    )
    return environment.get_template("report.html").render(
        run=run,
        headline=headline,
        run_tone=run_tone,
        sections=_sections(links.entries),
        max_open=_MAX_OPEN,
        tallies=tallies,
        origins={key: label for key, label in _ORIGINS.items() if any(result.origin == key for result in results)},
        files=_file_labels(results),
        tools=_all_tools(run),
        style=_asset("report.css"),
        script=_asset("report.js"),
    )
