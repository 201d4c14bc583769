"""How the results of one run refer to each other: anchors, lemmas and repairs, models, cross-checks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from warpproof.core.results import Result
from warpproof.core.results_file import Run
from warpproof.reports.text import family, title


@dataclass(frozen=True, eq=False)
class Entry:
    result: Result
    anchor: str  # unique in the page, and the same in the next run's
    results_path: Path | None


@dataclass(frozen=True)
class CrossChecks:
    of_claim: list[Entry]
    of_models: dict[str, list[Entry]]
    unchecked_models: list[str]


def _same_file(a: Result, b: Result) -> bool:
    """By name alone, since a cross-check may have run on another machine."""
    return a.location is None or b.location is None or PurePath(a.location.file).name == PurePath(b.location.file).name


class Links:
    def __init__(self, run: Run) -> None:
        self.entries: list[Entry] = []
        uses: Counter[str] = Counter()
        for result, path in run.with_paths():
            slug = "claim-" + re.sub(r"[^A-Za-z0-9_]+", "-", title(result)).strip("-")
            uses[slug] += 1
            self.entries.append(Entry(result, slug if uses[slug] == 1 else f"{slug}.{uses[slug]}", path))
        self._proofs: defaultdict[str, list[Entry]] = defaultdict(list)
        self._proofs_of_model: defaultdict[str, list[Entry]] = defaultdict(list)
        self._checks: defaultdict[str, list[Entry]] = defaultdict(list)
        self._checks_of_model: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            if entry.result.kind == "proof":
                for name in {entry.result.name, family(entry.result.name)}:
                    self._proofs[name].append(entry)
                for model in entry.result.models:
                    self._proofs_of_model[model].append(entry)
        for entry in self.entries:
            if entry.result.kind == "crosscheck":
                self._checks[entry.result.name].append(entry)
                # Sampling a claim runs its models but compares them with nothing, so it vouches for none.
                if not entry.result.statement and entry.result.name not in self._proofs:
                    for model in entry.result.models:
                        self._checks_of_model[model].append(entry)

    def proof_named(self, name: str, near: Result) -> Entry | None:
        """A claim, or the first of a family; the one in the same file if there is a choice."""
        found = self._proofs.get(name, [])
        return next((entry for entry in found if _same_file(entry.result, near)), found[0] if found else None)

    def families_about(self, models: Iterable[str]) -> dict[str, list[Entry]]:
        families: dict[str, list[Entry]] = {}
        for entry in dict.fromkeys(entry for model in models for entry in self._proofs_of_model.get(model, [])):
            families.setdefault(family(entry.result.name), []).append(entry)
        return families

    def crosschecks(self, proof: Result) -> CrossChecks:
        of_models = {model: self._checks_of_model[model] for model in proof.models if model in self._checks_of_model}
        return CrossChecks(
            of_claim=[entry for entry in self._checks.get(proof.name, []) if _same_file(entry.result, proof)],
            of_models=of_models,
            unchecked_models=[model for model in proof.models if model not in of_models],
        )
