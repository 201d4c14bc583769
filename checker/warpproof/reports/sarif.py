"""SARIF 2.1.0, which puts a refutation on its line in a pull request."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from warpproof import __version__
from warpproof.core.results import Location, Result
from warpproof.reports.explain import explain, facts_text, failure_location, verdict_line
from warpproof.reports.results_file import Run
from warpproof.reports.text import INCOMPLETE, outcome, printable, title

_SCHEMA_URI = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "%SRCROOT%"
# The outcomes that are reported, each with its level and its meaning.
_RULES = {
    "refuted": ("error", "The claim fails on some input."),
    "unexpectedly proved": ("error", "A claim that was expected to fail now holds."),
    "refuted as expected": ("note", "A known defect or precondition."),
    "unknown": ("warning", "The claim was not decided."),
    "unsupported": ("warning", "The claim uses something that has no model."),
    "vacuous": ("warning", "No input meets the assumptions and reaches an assertion."),
    "error": ("warning", "The claim or the checker failed."),
}


def _rule_id(name: str) -> str:
    return name.replace(" ", "-")


def _checkout() -> Path:
    """Code hosts resolve paths against the repository's root, wherever in it the command ran."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _artifact(file: str, root: Path) -> dict[str, str]:
    path = Path(os.path.abspath(file))
    inside = path.is_relative_to(root) and "site-packages" not in path.parts
    uri = quote((path.relative_to(root) if inside else path).as_posix(), errors="backslashreplace")
    return {"uri": uri, "uriBaseId": _ROOT} if inside else {"uri": f"file:///{uri.lstrip('/')}"}


def _location(location: Location, root: Path) -> dict[str, Any]:
    region = {"startLine": max(location.line, 1)}
    return {"physicalLocation": {"artifactLocation": _artifact(location.file, root), "region": region}}


def _message(text: str) -> dict[str, str]:
    """In a SARIF message {0} is a placeholder and [a](b) a link."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", text)
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}


def _result(result: Result, results_path: Path | None, root: Path) -> dict[str, Any]:
    name = outcome(result)
    places = [place for place in dict.fromkeys((failure_location(result), result.location)) if place is not None]
    identity = [title(result), *(_artifact(place.file, root)["uri"] for place in places[-1:])]
    # A line of a header from elsewhere cannot be annotated, so the claim's own line then comes first.
    places.sort(key=lambda place: "uriBaseId" not in _artifact(place.file, root))
    details = facts_text(explain(result, results_path))
    return {
        "ruleId": _rule_id(name),
        "level": _RULES[name][0],
        "message": _message(f"{printable(title(result))}: {verdict_line(result)}\n{details}".rstrip()),
        "locations": [_location(place, root) for place in places[:1]],
        "relatedLocations": [_location(place, root) for place in places[1:]],
        "partialFingerprints": {"claim/v1": hashlib.sha256(json.dumps(identity).encode()).hexdigest()},
    }


def render(run: Run) -> str:
    root = _checkout()
    rules = [
        {"id": _rule_id(name), "shortDescription": {"text": meaning}, "defaultConfiguration": {"level": level}}
        for name, (level, meaning) in _RULES.items()
    ]
    notifications = [] if run.complete else [{"level": "error", "message": {"text": INCOMPLETE}}]
    log = {
        "tool": {"driver": {"name": "warpproof", "version": run.tools.get("warpproof", __version__), "rules": rules}},
        "invocations": [{"executionSuccessful": run.complete, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_ROOT: {"uri": f"{root.as_uri().removesuffix('/')}/"}},
        "results": [_result(result, path, root) for result, path in run.with_paths() if outcome(result) in _RULES],
    }
    return json.dumps({"$schema": _SCHEMA_URI, "version": "2.1.0", "runs": [log]}, indent=1) + "\n"
