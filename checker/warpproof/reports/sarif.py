"""SARIF 2.1.0, which puts a refutation on its line in a pull request."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from warpproof import __version__
from warpproof.core.results import Location, Result
from warpproof.core.results_file import Run
from warpproof.reports.explain import explain, facts_text, failure_location, verdict_line
from warpproof.reports.launches import launch_places
from warpproof.reports.text import INCOMPLETE, outcome, printable, title

_SCHEMA_URI = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "%SRCROOT%"
_NO_SOURCE = Location(".", 1)  # for a result that has no line, such as a cross-check of a model


class _Rule(NamedTuple):
    level: str
    meaning: str
    help: str


# The outcomes that are reported.
_RULES = {
    "refuted": _Rule(
        "error",
        "The claim fails on some input.",
        "The message gives the input and the cause. Repair the code, or assume the precondition that it needs.",
    ),
    "unexpectedly proved": _Rule(
        "error", "A claim that was expected to fail now holds.", "If the defect is fixed, drop the expectation."
    ),
    "refuted as expected": _Rule(
        "note", "A known defect or precondition.", "The message gives an input that fails, as the claim says one does."
    ),
    "unknown": _Rule("warning", "The claim was not decided.", "The message names the limit, and what to try."),
    "unsupported": _Rule(
        "warning", "The claim uses something that has no model.", "The message names it. Keep it out of the claim."
    ),
    "vacuous": _Rule(
        "warning",
        "No input meets the assumptions and reaches an assertion.",
        "Look for assumptions that contradict each other, or an assertion that is never reached.",
    ),
    "error": _Rule("warning", "The claim or the checker failed.", "The message says what went wrong."),
    "bad input": _Rule("error", "A file's claims could not be run.", "Repair the file. Other files' claims were run."),
    "skipped": _Rule("warning", "The claim was skipped under --fail-on-skip.", "Pass the header's folder with -I."),
}


def _rule_id(name: str) -> str:
    return name.replace(" ", "-")


def _checkout() -> Path:
    """Code hosts resolve paths against the repository's root, wherever in it the command ran."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _artifact(file: str, root: Path) -> dict[str, str]:
    path = Path(os.path.realpath(file) if os.path.exists(file) else os.path.abspath(file))  # GitHub follows no link
    inside = path.is_relative_to(root) and "site-packages" not in path.parts
    uri = quote((path.relative_to(root) if inside else path).as_posix(), errors="backslashreplace")
    return {"uri": uri, "uriBaseId": _ROOT} if inside else {"uri": f"file:///{uri.lstrip('/')}"}


def _location(location: Location, root: Path) -> dict[str, Any]:
    line = max(location.line, 1)
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": len(location.text) + 1}
    return {"physicalLocation": {"artifactLocation": _artifact(location.file, root), "region": region}}


def _message(text: str) -> dict[str, str]:
    """In a SARIF message {0} is a placeholder and [a](b) a link."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", text)
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}


def _related(result: Result, places: list[Location], root: Path) -> list[dict[str, Any]]:
    launch = result.counterexample.launch if result.counterexample is not None else None
    notes = [] if launch is None else launch_places(launch)
    return [
        *(_location(place, root) for place in places),
        *(_location(place, root) | {"message": _message(printable(note))} for place, note in notes),
    ]


def _result(result: Result, results_path: Path | None, root: Path) -> dict[str, Any]:
    name = outcome(result)
    places = [place for place in dict.fromkeys((failure_location(result), result.location)) if place is not None]
    places = places or [_NO_SOURCE]
    identity = [title(result), *(_artifact(place.file, root)["uri"] for place in places[-1:])]
    # A line of a header from elsewhere cannot be annotated, so the claim's own line then comes first.
    places.sort(key=lambda place: "uriBaseId" not in _artifact(place.file, root))
    details = facts_text(explain(result, results_path))
    return {
        "ruleId": _rule_id(name),
        "level": _RULES[name].level,
        "message": _message(f"{printable(title(result))}: {verdict_line(result)}\n{details}".rstrip()),
        "locations": [_location(place, root) for place in places[:1]],
        "relatedLocations": _related(result, places[1:], root),
        "partialFingerprints": {"claim/v1": hashlib.sha256(json.dumps(identity).encode()).hexdigest()},
        "properties": {"cause": result.counterexample.cause} if result.counterexample is not None else {},
    }


def _is_reported(result: Result) -> bool:
    return outcome(result) in _RULES and result.status != "skipped"


def render(run: Run) -> str:
    root = _checkout()
    rules = [
        {
            "id": _rule_id(name),
            "shortDescription": {"text": rule.meaning},
            "fullDescription": {"text": f"{rule.meaning} {rule.help}"},
            "help": {"text": rule.help},
            "defaultConfiguration": {"level": rule.level},
        }
        for name, rule in _RULES.items()
    ]
    notifications = [] if run.complete else [{"level": "error", "message": {"text": INCOMPLETE}}]
    successful = run.complete and not any(result.bad_input for result in run.results)
    log = {
        "tool": {"driver": {"name": "warpproof", "version": run.tools.get("warpproof", __version__), "rules": rules}},
        "invocations": [{"executionSuccessful": successful, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_ROOT: {"uri": f"{root.as_uri().removesuffix('/')}/"}},
        "results": [_result(result, path, root) for result, path in run.with_paths() if _is_reported(result)],
    }
    return json.dumps({"$schema": _SCHEMA_URI, "version": "2.1.0", "runs": [log]}, indent=1) + "\n"
