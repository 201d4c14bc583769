"""The two versions that `diff` compares. Each must read its own includes, or a change in one would go unseen."""

import filecmp
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from warpproof.compiled.headers.listing import Listing
from warpproof.compiled.headers.requests import Request
from warpproof.compiled.headers.revisions import checked_out, tracked_files
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.clang import is_the_users

_NAMES_A_PATH = re.compile(r"(-I|-isystem=|-include=)(.+)")
_MAX_NAMED = 3


class Version(NamedTuple):
    header: Path
    root: Path  # the folder in which it differs from the other, resolved
    options: CompileOptions
    label: str


def _roots(old: Path, new: Path) -> tuple[Path, Path]:
    """What is left of the headers' folders without the names in which both end."""
    first, second = old.resolve().parent, new.resolve().parent
    while first != second and first.name == second.name:
        first, second = first.parent, second.parent
    return first, second


def _owner(path: Path, roots: Sequence[Path]) -> Path | None:
    """One root may lie within the other."""
    return max((root for root in roots if path.is_relative_to(root)), key=lambda root: len(root.parts), default=None)


def _with_paths_moved(options: CompileOptions, move: Callable[[Path], Path]) -> CompileOptions:
    def flag(word: str) -> str:
        found = _NAMES_A_PATH.fullmatch(word)
        return f"{found[1]}{move(Path(found[2]))}" if found and os.path.exists(found[2]) else word

    folders = tuple(dict.fromkeys(map(move, options.include_dirs)))
    return replace(options, include_dirs=folders, flags=tuple(map(flag, options.flags)))


def _version(header: Path, own: Path, other: Path, options: CompileOptions, label: str) -> Version:
    """An include folder of the other version gives way to its namesake in this one."""

    def moved(path: Path) -> Path:
        if own == other or _owner(real := path.resolve(), [own, other]) != other:
            return path
        namesake = own / real.relative_to(other)
        return namesake if namesake.exists() else path

    return Version(header, own, _with_paths_moved(options, moved), label)


def _falling_back(version: Version, given: CompileOptions) -> Version:
    """A version may be one saved file, whose includes only the other has."""
    folders = tuple(dict.fromkeys([*version.options.include_dirs, *given.include_dirs]))
    return version._replace(options=replace(version.options, include_dirs=folders))


def versions_of(request: Request, options: CompileOptions) -> tuple[Version, Version]:
    """The old and the new. Raises `UsageError`."""
    new = request.headers[-1]
    if request.other_arch:
        other, folder = replace(options, arch=request.other_arch), new.resolve().parent
        return Version(new, folder, options, f"for {options.arch}"), Version(new, folder, other, f"for {other.arch}")
    if request.revision:
        new_root, old_root = checked_out(new, request.revision)
        old, label = old_root / new.resolve().relative_to(new_root), f"at {request.revision[:12]}"
        if not old.is_file():
            raise UsageError(f"{new} is not in the revision {request.revision[:12]}")
    else:
        old, label = request.headers[0], str(request.headers[0])
        old_root, new_root = _roots(old, new)
    before, after = (
        _version(old, old_root, new_root, options, label),
        _version(new, new_root, old_root, options, str(new)),
    )
    return (before, after) if request.revision else (_falling_back(before, options), _falling_back(after, options))


def _own_copy(version: Version, other: Version, name: str, file: Path) -> Path | None:
    """This version's own file for a directive that led elsewhere."""
    owner = _owner(file, [version.root, other.root])
    if version.root == other.root:
        return version.header.resolve() if file == other.header.resolve() != version.header.resolve() else None
    if owner == version.root:
        return None
    places = [version.root / file.relative_to(other.root)] if owner == other.root else []
    if "/" in name:  # a plain name, such as math.h, may well mean the system's
        places += [up / name for up in version.header.resolve().parents if up.is_relative_to(version.root)]
    return next((place for place in places if place.is_file()), None)


def refuse_the_working_tree(old: Version, new: Version, listing: Listing) -> None:
    """A revision reads a file of today's if an include folder was made since, or if the path to it is absolute."""
    for file in sorted({Path(file) for _, file in listing.inclusions} & tracked_files(new.root)):
        own = old.root / file.relative_to(new.root)
        if not (own.is_file() and filecmp.cmp(own, file, shallow=False)):
            raise UsageError(
                f"the version {old.label} would read {file} from the working tree; pass -I with the folder that had it"
                f" then, within {old.root}"
            )


def shared_headers(versions: Sequence[Version], listings: Sequence[Listing]) -> str:
    """A note on the user's headers that both read. Raises `UsageError` if a version has its own of one."""
    both = {file for _, file in listings[0].inclusions} & {file for _, file in listings[1].inclusions}
    for version, other, listing in zip(versions, reversed(versions), listings, strict=True):
        for name, file in (each for each in listing.inclusions if each[1] in both):
            own = _own_copy(version, other, name, Path(file))
            if own is not None and not filecmp.cmp(own, file, shallow=False):
                folder = str(own).removesuffix(f"/{name}") if str(own).endswith(f"/{name}") else own.parent
                raise UsageError(
                    f"both versions would read {file}, though {version.header} has its own, {own}; pass -I {folder}"
                )
    headers = {str(each.header.resolve()) for each in versions}
    shared = sorted(os.path.relpath(file) for file in both - headers if is_the_users(file) and not _is_ours(file))
    more = f" and {len(shared) - _MAX_NAMED} more" * (len(shared) > _MAX_NAMED)
    return f"both versions read the same {', '.join(shared[:_MAX_NAMED])}{more}" if shared else ""


def _is_ours(file: str) -> bool:
    """libclang's own headers, and the scratch files that it is given."""
    return "/clang/native/" in file or not os.path.exists(file)
