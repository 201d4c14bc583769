"""JUnit XML: a suite a source file, a test case a result. An undecided claim is an error, never a pass."""

from pathlib import Path, PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from warpproof.core.results import Result
from warpproof.core.results_file import Run
from warpproof.reports.explain import explain, facts_text, verdict_line
from warpproof.reports.text import INCOMPLETE, printable, short_path, title

_TAGS = {"failed": "failure", "undecided": "error", "skipped": "skipped"}
_COUNTERS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _case(result: Result, results_path: Path | None) -> Element:
    case = Element("testcase", name=printable(title(result)), classname="warpproof", time=f"{result.seconds:.3f}")
    if result.location is not None:
        file = printable(short_path(result.location.file))
        case.attrib.update(classname=PurePath(file).stem, file=file, line=str(result.location.line))
    details = facts_text(explain(result, results_path))
    if result.status in _TAGS:
        SubElement(case, _TAGS[result.status], type=result.verdict.value, message=verdict_line(result)).text = details
    elif details:
        SubElement(case, "system-out").text = f"{verdict_line(result)}\n{details}"
    return case


def _interruption() -> Element:
    case = Element("testcase", name="the run is complete", classname="warpproof", time="0")
    SubElement(case, "error", type="incomplete", message=INCOMPLETE)
    return case


def render(run: Run) -> str:
    cases = [_case(result, path) for result, path in run.with_paths()]
    root = Element("testsuites", name="warpproof")
    suites: dict[str, Element] = {}
    for case in cases if run.complete else [*cases, _interruption()]:
        name = case.get("file", "warpproof")
        if name not in suites:
            suites[name] = SubElement(root, "testsuite", name=name)
        suites[name].append(case)
    for group in (root, *suites.values()):
        group.attrib.update({name: str(len(list(group.iter(tag)))) for name, tag in _COUNTERS.items()})
        group.set("time", f"{sum(float(case.attrib['time']) for case in group.iter('testcase')):.3f}")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
