"""The results file: one run as JSON. `results.schema.json` is its published schema."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from warpproof import __version__
from warpproof.core.coverage import Coverage
from warpproof.core.errors import UsageError
from warpproof.core.results import Counterexample, Result
from warpproof.reports.records import MalformedError, decode, encode
from warpproof.reports.text import printable

__all__ = ["SCHEMA", "Run", "merge", "read_run", "result_from_dict", "result_to_dict"]

SCHEMA = 1
_HEX = re.compile(r"-?0[xX][0-9a-fA-F]+")


@dataclass(frozen=True)
class Run:
    results: Sequence[Result]
    complete: bool = True  # False: it was interrupted, and these are the results that had finished
    tools: dict[str, str] = field(default_factory=dict)
    coverage: Coverage | None = field(default=None, kw_only=True)  # for a run of the catalogue
    # The results file that holds each result, for replay commands. Not itself saved.
    paths: Sequence[Path | None] = field(default=(), compare=False, kw_only=True)

    def saved_in(self, path: Path) -> "Run":
        return replace(self, paths=[path] * len(self.results))

    def with_paths(self) -> Iterator[tuple[Result, Path | None]]:
        return zip(self.results, self.paths or [None] * len(self.results), strict=True)


def merge(runs: Sequence[Run]) -> Run:
    """Several runs as one, such as proofs and their cross-checks. A tool keeps each of its versions."""
    versions: dict[str, dict[str, None]] = {}
    for run in runs:
        for tool, version in run.tools.items():
            versions.setdefault(tool, {})[version] = None
    return Run(
        [result for run in runs for result in run.results],
        complete=all(run.complete for run in runs),
        tools={tool: "; ".join(seen) for tool, seen in versions.items()},
        coverage=next((run.coverage for run in runs if run.coverage), None),
        paths=[path for run in runs for _, path in run.with_paths()],
    )


def result_to_dict(result: Result) -> dict[str, Any]:
    data: dict[str, Any] = encode(result)
    return data


def _bit_patterns(example: Counterexample) -> Iterator[str]:
    for bits in example.inputs.values():
        yield from [bits] if isinstance(bits, str) else bits
    sides = [example.got, example.wanted, *(side for lane in example.lanes for side in (lane.got, lane.wanted))]
    yield from (side.bits for side in sides if side)
    yield from (choice.bits for choice in example.choices)


def result_from_dict(data: Any, place: str = "result") -> Result:
    """Raises `ValueError`, naming the field, unless `data` is a result."""
    result = decode(Result, data, place)
    for bits in _bit_patterns(result.counterexample) if result.counterexample else ():
        if not _HEX.fullmatch(bits):
            raise MalformedError(f'{place}.counterexample should hold bits in hex, such as "0x7", not {bits[:40]!r}')
    return result


def render(run: Run) -> str:
    """One result a line, so that two files can be compared with diff."""
    head = {"schema": SCHEMA, "complete": run.complete, "tools": {"warpproof": __version__, **run.tools}}
    if run.coverage is not None:
        head["coverage"] = encode(run.coverage)
    lines = ",\n".join(json.dumps(result_to_dict(result)) for result in run.results)
    return f'{json.dumps(head)[:-1]}, "results": [\n{lines}\n]}}\n'


def _run_from(document: dict[str, Any]) -> Run:
    if not isinstance(document.get("results"), list):
        raise MalformedError('it has no list of "results"')
    return Run(
        [result_from_dict(data, f"results[{i}]") for i, data in enumerate(document["results"])],
        complete=decode(bool, document.get("complete", True), "complete"),
        tools=decode(dict[str, str], document.get("tools", {}), "tools"),
        coverage=None if document.get("coverage") is None else decode(Coverage, document["coverage"], "coverage"),
    )


def _load_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}:{error.colno}: not JSON, or cut short: {error.msg}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not JSON in UTF-8, UTF-16 or UTF-32") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{path}: not a results file: a number is too long or the nesting too deep") from None


def read_run(path: Path | str) -> Run:
    """Raises `UsageError` for anything but a results file of a known schema."""
    path = Path(path)
    document = _load_json(path)
    schema = document.get("schema") if isinstance(document, dict) else None
    if type(schema) is not int or schema < 1:
        raise UsageError(f'{path}: not a results file, which starts {{"schema": {SCHEMA}; make one with --json')
    if schema > SCHEMA:
        raise UsageError(
            f"{path} has schema {schema}, which is newer than warpproof {__version__} reads (schema {SCHEMA}); "
            "upgrade warpproof"
        )
    try:
        return _run_from(document).saved_in(path)
    except MalformedError as error:
        raise UsageError(f"{path}: not a valid results file: {printable(str(error))}") from None
