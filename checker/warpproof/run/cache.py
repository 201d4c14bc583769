"""Results kept between runs, keyed on content."""

import contextlib
import hashlib
import json
import os
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import gpuspec
import warpproof
from gpuspec.terms import Term
from warpproof.core.obligation import Check, Problem
from warpproof.core.options import Options
from warpproof.core.results import Result, Verdict
from warpproof.reports.results_file import result_from_dict, result_to_dict
from warpproof.solvers.process import solver_versions
from warpproof.solvers.smtlib import Script

_FINAL = (Verdict.PROVED, Verdict.REFUTED, Verdict.VACUOUS, Verdict.SKIPPED)


def _digest(text: str | bytes) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace") if isinstance(text, str) else text).hexdigest()


def source_digest(folder: Path) -> str:
    """Of a package's files, so that an edited checkout is a new version."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.parent.name != "__pycache__")
    return _digest(repr([(str(path.relative_to(folder)), _digest(path.read_bytes())) for path in files]))


@cache
def code_digest() -> str:
    return _digest("".join(source_digest(Path(package.__file__ or "").parent) for package in (gpuspec, warpproof)))


def _check_terms(check: Check) -> list[Term]:
    return [check.reached, check.holds, *[side.term for side in (check.got, check.wanted) if side]]


def _check_text(check: Check) -> tuple[object, ...]:
    sides = [side and side.type for side in (check.got, check.wanted)]
    return check.kind, check.message, check.location, check.thread, sides


def _problem_text(problem: Problem) -> str:
    parts: list[object] = [problem.assumptions, problem.trusts, problem.models, problem.tools]
    for obligation in problem.obligations:
        checks = [*obligation.checks, *(obligation.aided_checks or ())]
        terms = [obligation.witness, *[term for check in checks for term in _check_terms(check)]]
        script = Script(terms + [source for route in obligation.routes for source in route.sources])
        parts += [script.text, [variable.param for variable in script.variables.values()], list(script.functions)]
        parts += [obligation.inputs, obligation.build, len(obligation.checks), obligation.aided_checks is None]
        parts += [list(map(_check_text, checks)), [(r.kind, r.label, len(r.sources)) for r in obligation.routes]]
    return repr([parts, {name: _digest(_problem_text(lemma)) for name, lemma in problem.lemmas.items()}])


class Cache:
    """An entry that cannot be read, or whose checksum is off, is a miss. Entries appear whole or not at all."""

    def __init__(self, options: Options) -> None:
        assert options.cache_dir is not None
        self._folder = options.cache_dir
        self._settings = repr((code_digest(), solver_versions(), options.solver, options.recheck))

    def key(self, draft: Result, content: Problem | str) -> str:
        return _digest(
            repr((self._settings, draft)) + (content if isinstance(content, str) else _problem_text(content))
        )

    def load(self, key: str) -> Result | None:
        with contextlib.suppress(Exception):
            checksum, text = (self._folder / key).read_text(encoding="utf-8").split("\n", 1)
            if checksum == _digest(key + text):
                return replace(result_from_dict(json.loads(text)), cached=True)
        return None

    def store(self, key: str, result: Result) -> None:
        if result.verdict not in _FINAL:
            return
        text = json.dumps(result_to_dict(result))
        # A cache that cannot be written costs time, not results.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self._folder, delete=False) as file:
                file.write(f"{_digest(key + text)}\n{text}")
            os.replace(file.name, self._folder / key)
