"""Which header each result is about, and which ties between a model and its header a run has proved."""

from collections import defaultdict
from pathlib import PurePath
from typing import NamedTuple

from warpproof.core.coverage import Coverage, CoveredFunction
from warpproof.core.results import Result, Verdict
from warpproof.reports.explain import failure_location
from warpproof.reports.links import Entry
from warpproof.reports.text import family, short_path

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".cuh", ".inl")
_COMPILERS = {"nvrtc", "nvcc"}


class Tie(NamedTuple):
    state: str
    tone: str
    entry: Entry | None  # a claim that shows it


def _is_tie(result: Result) -> bool:
    """A claim of the catalogue that compiles a header, or that stopped before it could."""
    compiles = not _COMPILERS.isdisjoint(result.tools) or (result.status != "ok" and not result.models)
    return result.origin == "catalogue" and result.kind == "proof" and result.expected is Verdict.PROVED and compiles


def _file(entry: Entry) -> str:
    return entry.result.location.file if entry.result.location else ""


class Headers:
    def __init__(self, coverage: Coverage | None, entries: list[Entry]) -> None:
        coverage = coverage or Coverage()
        self._of_model = {model: row.header for row in coverage.functions for model in row.models}
        self._covered = sorted(
            {row.header for row in coverage.functions} | {r.header for r in coverage.found_by_reading}
        )
        self._ties_in_file: defaultdict[str, list[Entry]] = defaultdict(list)
        self._tie_files: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for entry in entries:
            if _is_tie(entry.result):
                self._ties_in_file[_file(entry)].append(entry)
                for header in self.of(entry.result):
                    self._tie_files[header][_file(entry)] = None
        named = {header for entry in entries for header in self.of(entry.result)}
        self.names = sorted(named.union(self._covered), key=str.lower)

    def of(self, result: Result) -> list[str]:
        """Those whose models it calls; or else those that it was skipped for, or the one that it fails in."""
        headers = [self._of_model[model] for model in result.models if model in self._of_model]
        if not headers and result.verdict is Verdict.SKIPPED:
            headers = [header for header in self._covered if header in result.message]
        location = failure_location(result)
        if not headers and location is not None and PurePath(location.file).suffix in _HEADER_SUFFIXES:
            known = (header for header in self._covered if location.file.endswith(f"/{header}"))
            headers = [next(known, short_path(location.file))]
        return list(dict.fromkeys(headers))

    def libraries(self, header: str) -> list[str]:
        """What its models go by, such as pytorch for a header under ATen/."""
        return sorted({model.partition(".")[0] for model, home in self._of_model.items() if home == header})

    def tie(self, row: CoveredFunction) -> Tie:
        """A claim that stopped early lists no model, so it counts against every function of its header."""
        ties = [entry for file in self._tie_files[row.header] for entry in self._ties_in_file[file]]
        callers = [entry for entry in ties if set(row.models).intersection(entry.result.models)]
        without_model = [entry for entry in ties if self._of_model.keys().isdisjoint(entry.result.models)]
        for status in ("failed", "undecided", "skipped"):
            for entry in callers + without_model:
                if entry.result.status == status:
                    return Tie(f"tie {status}", status, entry)
        if set(row.models) <= {model for entry in callers for model in entry.result.models}:
            return Tie("tied", "ok", callers[0])
        # An approximation is tied by its bound, in a claim that is named for it and calls no model.
        for entry in without_model:
            if family(entry.result.name).endswith(f"_{row.function}"):
                return Tie("tied", "ok", entry)
        return Tie("tie not run", "skipped", None)
