"""A repository's headers as they were at a commit, in a folder of the cache. The repository is only read."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.core.folders import cache_dir
from warpproof.frontends.cpp.headers import mentioned_headers

MAX_REVISIONS_KEPT = 8
_SUFFIXES = ("", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".def")
_LINK, _SUBMODULE = "120000", "160000"


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", "-C", str(folder), *arguments], input=given, capture_output=True)
    except OSError as error:
        raise UsageError(f"--rev needs git: {error.strerror}") from None
    if done.returncode:
        said = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"--rev: {said or f'git {arguments[0]} failed'}")
    return done.stdout


def commit_of(header: Path, revision: str) -> str:
    """Its hash, which stays when a branch moves. Raises `UsageError`."""
    if not header.is_file():
        raise UsageError(f"{header}: no such file")
    folder = header.resolve().parent
    _git(folder, "rev-parse", "--show-toplevel")
    try:
        return _git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except UsageError:
        raise UsageError(f"--rev {revision}: the repository of {header} has no such commit") from None


def _blobs(repository: Path, hashes: list[str]) -> Iterator[bytes]:
    data, start = _git(repository, "cat-file", "--batch", given="\n".join([*hashes, ""]).encode()), 0
    for name in hashes:
        body = data.index(b"\n", start) + 1
        if not (size := data[start:body].split()[-1]).isdigit():
            raise UsageError(f"--rev: {repository} lacks the object {name}; fetch it")
        yield data[body : body + int(size)]
        start = body + int(size) + 1


def _write(repository: Path, commit: str, folder: Path, wanted: set[str]) -> None:
    """The files that look like headers, those whose names are wanted, and those that any of these names."""
    entries, links = {}, {}
    for line in filter(None, os.fsdecode(_git(repository, "ls-tree", "-r", "-z", commit)).split("\0")):
        (mode, _, name), path = line.partition("\t")[0].split(), Path(line.partition("\t")[2])
        if ".." in path.parts or path.is_absolute():
            continue
        if mode == _SUBMODULE and (repository / path / ".git").exists():
            with contextlib.suppress(UsageError):  # it may be of no concern; if it is, a header will be missing
                (folder / path).mkdir(parents=True, exist_ok=True)
                _write(repository / path, name, folder / path, wanted)
        elif mode == _LINK:
            links[path] = name
        elif mode != _SUBMODULE:
            entries[path] = name
    targets = dict(zip(links, map(os.fsdecode, _blobs(repository, list(links.values()))), strict=True))
    wanted |= {Path(target).name for target in targets.values()}
    while batch := [path for path in entries if path.suffix in _SUFFIXES or path.name in wanted]:
        for path, text in zip(batch, _blobs(repository, [entries.pop(path) for path in batch]), strict=True):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text)
            wanted |= {Path(name).name for name in mentioned_headers(text)}
    for path, target in targets.items():
        _link(folder, path, Path(target))


def _link(folder: Path, path: Path, target: Path) -> None:
    """Never through another link, which may lead out of the folder."""
    place = folder / path
    if place.parent.resolve().is_relative_to(folder.resolve()) and not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(target)


def _ignored(repository: Path) -> list[Path]:
    """Generated headers and build folders, of which a commit has no version."""
    listed = _git(repository, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = map(Path, filter(None, os.fsdecode(listed).split("\0")))
    return [path for path in paths if path.suffix in _SUFFIXES and not path.name.startswith((".", "__pycache__"))]


def tracked_files(repository: Path) -> set[Path]:
    listed = _git(repository, "ls-files", "-z", "--recurse-submodules")
    return {repository / name for name in os.fsdecode(listed).split("\0") if name}


def checked_out(header: Path, revision: str) -> tuple[Path, Path]:
    """The header's repository, and its copy. Raises `UsageError`."""
    commit = commit_of(header, revision)
    top = _git(header.resolve().parent, "rev-parse", "--show-toplevel")
    repository = Path(os.fsdecode(top).removesuffix("\n")).resolve()
    ignored, kept = _ignored(repository), cache_dir().resolve() / "revisions"
    state = repr((repository, header.name, ignored, _git(repository, "submodule", "status")))
    folder = kept / f"{commit[:12]}-{hashlib.sha256(os.fsencode(state)).hexdigest()[:12]}"
    try:
        if not folder.is_dir():
            kept.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=kept, prefix=".") as scratch:
                (made := Path(scratch, "tree")).mkdir()
                _write(repository, commit, made, {header.name})
                for path in ignored:
                    _link(made, path, repository / path)
                with contextlib.suppress(OSError):  # another run was quicker
                    made.rename(folder)
        os.utime(folder)
        for old in sorted(kept.glob("[!.]*"), key=os.path.getmtime)[:-MAX_REVISIONS_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise UsageError(f"--rev: cannot write the old version to {kept}: {error.strerror}") from None
    return repository, folder
