"""Results kept between runs, keyed on content."""

import contextlib
import hashlib
import json
import os
import tempfile
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path

import gpuspec
import warpproof
from gpuspec.terms import Term, postorder
from warpproof.core.obligation import Problem
from warpproof.core.options import CompileOptions, Options
from warpproof.core.results import Result, Verdict
from warpproof.core.results_file import result_from_dict, result_to_dict
from warpproof.solvers.process import solver_versions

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


def _content_text(content: object) -> str:
    """Every field of nested dataclasses and containers, so that a new field is in the key without being named here."""
    numbers: dict[Term, int] = {}

    def plain(value: object) -> object:
        if isinstance(value, Term):
            for term in postorder([value], numbers):
                numbers[term] = len(numbers)
            return "term", numbers[value]
        if isinstance(value, int):
            return hex(value)  # Python refuses to write a very long number in decimal
        if isinstance(value, str | float | Path | None):
            return repr(value)
        if isinstance(value, tuple | list):
            return [plain(item) for item in value]
        if isinstance(value, dict):
            return [(plain(key), plain(item)) for key, item in value.items()]
        if is_dataclass(value):
            return {each.name: plain(getattr(value, each.name)) for each in fields(value) if each.compare}
        raise TypeError(f"a {type(value).__name__} cannot be part of a cache key")

    outline = plain(content)
    terms = [(t.op.name, t.sort, [numbers[arg] for arg in t.args], t.param, plain(t.value)) for t in numbers]
    return repr((outline, terms))


class Cache:
    """An entry that cannot be read, or whose checksum is off, is a miss. Entries appear whole or not at all."""

    def __init__(self, options: Options) -> None:
        assert options.cache_dir is not None
        self._folder = options.cache_dir
        # A final verdict does not depend on the limits, and the compile options show in the obligation.
        deciding = replace(options, timeout=0, memory_mb=0, cache_dir=None, compile=CompileOptions())
        self._settings = code_digest(), solver_versions(), repr(deciding)

    def key(self, draft: Result, content: Problem | str) -> str:
        return _digest(_content_text((self._settings, draft, content)))

    def load(self, key: str) -> Result | None:
        with contextlib.suppress(Exception):
            checksum, text = (self._folder / key).read_text(encoding="utf-8").split("\n", 1)
            if checksum == _digest(key + text):
                return replace(result_from_dict(json.loads(text)), cached=True)
        return None

    def store(self, key: str, result: Result) -> None:
        # A launch is refuted by a run of its code, of which the key holds only what the proof would need.
        if result.verdict not in _FINAL or (result.counterexample and result.counterexample.launch):
            return
        if result.exploration is not None and result.exploration.out_of_time:
            return
        text = json.dumps(result_to_dict(result))
        # A cache that cannot be written costs time, not results.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self._folder, delete=False) as file:
                file.write(f"{_digest(key + text)}\n{text}")
            os.replace(file.name, self._folder / key)
