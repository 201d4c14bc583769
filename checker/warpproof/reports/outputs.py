"""The files that a run writes: checked before it starts, and each written whole or not at all."""

import importlib
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from warpproof.core.catalogue import catalogue_coverage
from warpproof.core.errors import UsageError
from warpproof.core.results_file import Run

# Each has `render(run) -> str`. JSON comes first, since the others can be made again from it.
_RENDERERS = {
    "json": "warpproof.core.results_file",
    "junit": "warpproof.reports.junit",
    "sarif": "warpproof.reports.sarif",
    "markdown": "warpproof.reports.markdown",
    "html": "warpproof.reports.page",
}
# Opened again by name, a redirected stream would get a position of its own, and lines would overwrite each other.
_DESCRIPTORS = {
    "/dev/stdout": 1, "/dev/fd/1": 1, "/proc/self/fd/1": 1,
    "/dev/stderr": 2, "/dev/fd/2": 2, "/proc/self/fd/2": 2,
}  # fmt: skip
_SOURCE_SUFFIXES = {".py", ".cu", ".cuh", ".ptx", ".h", ".hpp", ".cpp"}


def _descriptor(path: Path) -> int | None:
    return _DESCRIPTORS.get(os.path.abspath(path))


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout or a named pipe, which must be written to and never replaced."""
    return _descriptor(path) is not None or path.is_char_device() or path.is_fifo()


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".warpproof-{secrets.token_hex(6)}.tmp")
    draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str, stdout: int = 1) -> None:
    """A reader sees the old file or the new one. A link is followed, and an existing file keeps its permissions."""
    if is_stream(path):
        descriptor = stdout if _descriptor(path) == 1 else _descriptor(path)
        with open(descriptor or path, "wb", closefd=descriptor is None) as stream:
            stream.write(text.encode())
        return
    target = Path(os.path.realpath(path))
    with _draft_beside(target) as draft:
        with draft.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _obstacle(path: Path) -> str | None:
    if is_stream(path):
        return None
    target = Path(os.path.realpath(path))
    if target.is_dir():
        return "it is a folder; name a file"
    if target.suffix in _SOURCE_SUFFIXES:
        return "that is a source file's name; name the report's own file"
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    if target.exists() and not os.access(target, os.W_OK):
        return "the file is read-only"
    with _draft_beside(target):
        return None


@dataclass(frozen=True, kw_only=True)
class Outputs:
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    sarif: Path | None = None
    markdown: Path | None = None
    stdout: int = 1  # the descriptor that stands for /dev/stdout

    def uses_stdout(self) -> bool:
        return any(_descriptor(path) == 1 for path in self.files().values())

    def files(self) -> dict[str, Path]:
        """The file of each format that was asked for."""
        return {name: Path(path) for name in _RENDERERS if (path := getattr(self, name)) is not None}

    def check_writable(self, inputs: Sequence[Path] = ()) -> None:
        """Raise `UsageError` now for what `write` would fail on, or destroy, later. Changes no file."""
        read = {os.path.realpath(path) for path in inputs}
        taken: dict[str, str] = {}
        for name, path in self.files().items():
            real = os.path.realpath(path)
            if (other := taken.setdefault(real, name)) != name and not path.is_char_device():
                raise UsageError(f"--{other} and --{name} both name {path}; give each its own file")
            try:
                obstacle = "it is also an input" if real in read and name != "json" else _obstacle(path)
            except OSError as error:
                obstacle = error.strerror
            if obstacle:
                raise UsageError(f"cannot write --{name} {path}: {obstacle}")

    def write(self, run: Run, results_path: Path | None = None) -> None:
        """Write every file that can be written, then raise `UsageError` for any that could not.

        Replay commands name the JSON output if it is a file, or else `results_path`.
        """
        is_new = not run.paths  # a run that was read from a file keeps the coverage that it was saved with
        if is_new and any(result.origin == "catalogue" and result.kind == "proof" for result in run.results):
            run = replace(run, coverage=run.coverage or catalogue_coverage())
        if kept := results_path if self.json is None or is_stream(self.json) else self.json:
            run = run.saved_in(kept)
        failures = []
        for name, path in self.files().items():
            text = importlib.import_module(_RENDERERS[name]).render(run)
            try:
                write_atomically(path, text, self.stdout)
            except OSError as error:
                failures.append(f"cannot write --{name} {path}: {error.strerror}")
        if failures:
            raise UsageError("; ".join(failures))
