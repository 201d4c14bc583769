"""The results file: one run as JSON. Its codec and its schema both follow from the dataclasses."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from warpproof import __version__
from warpproof.core.coverage import Coverage
from warpproof.core.errors import UsageError
from warpproof.core.results import Result

SCHEMA = 1


@dataclass(frozen=True, kw_only=True)
class ResultsFile:
    """One run. Later releases may add fields within a schema, so ignore those that you do not know."""

    schema: Literal[1]
    complete: Annotated[bool, msgspec.Meta(description="False if the run stopped early.")] = True
    tools: dict[str, str] = field(default_factory=dict)
    coverage: Coverage | None = None
    results: list[Result]


@dataclass(frozen=True)
class Run:
    results: Sequence[Result]
    complete: bool = True  # False: it stopped early, and these are the results that had finished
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


# msgspec checks and converts, and `json` reads and writes: it also takes UTF-16, and file names that are not Unicode.
def result_to_dict(result: Result) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(result)
    return data


def result_from_dict(data: Any) -> Result:
    """Raises `msgspec.ValidationError`, naming the field, unless `data` is a result."""
    return msgspec.convert(data, Result)


def render(run: Run) -> str:
    """One result a line, so that two files can be compared with diff."""
    head = {"schema": SCHEMA, "complete": run.complete, "tools": {"warpproof": __version__, **run.tools}}
    if run.coverage is not None:
        head["coverage"] = msgspec.to_builtins(run.coverage)
    lines = ",\n".join(json.dumps(result_to_dict(result)) for result in run.results)
    return f'{json.dumps(head)[:-1]}, "results": [\n{lines}\n]}}\n'


def json_schema() -> dict[str, Any]:
    """What `python -m warpproof.core.results_file` prints, and `reports/results.schema.json` holds."""
    _, definitions = msgspec.json.schema_components([ResultsFile])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definitions.pop("ResultsFile"),
        "title": f"warpproof results, schema {SCHEMA}",
        "$defs": definitions,
    }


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
        saved = msgspec.convert(document, ResultsFile)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise UsageError(f"{path}: not a valid results file: {str(error)[:200]}") from None
    return Run(saved.results, saved.complete, saved.tools, coverage=saved.coverage).saved_in(path)


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
