"""From paths to tasks. A file that cannot be loaded costs only its own claims; none is passed over in silence."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from warpproof.core.errors import UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Location, Result, Verdict
from warpproof.run.architectures import tasks_for_each_arch
from warpproof.run.python_files import ImportedTask, catalogue_claims, python_tasks
from warpproof.run.survey import Survey, files_under
from warpproof.run.unmade import dropped_task, unmade_python_tasks

# The options of a file, or with None of the catalogue, for each of its architectures.
OptionsFor = Callable[[Path | None], Sequence[CompileOptions]]


class FrontEnd(NamedTuple):
    load: Callable[[Path, Sequence[CompileOptions]], list[Task]]  # options for each architecture; raises `UsageError`
    may_hold_claims: Callable[[Survey, Path], bool]  # for a file that is found in a folder
    for_each_arch: bool = False  # it is loaded for one architecture at a time, and may be broken for just one


def _compiled_tasks(path: Path, each_arch: Sequence[CompileOptions]) -> list[Task]:
    from warpproof.compiled.tasks import load_tasks  # a run of Python claims need not load the parser

    return load_tasks(path, each_arch[0])


FRONT_ENDS = {
    ".py": FrontEnd(python_tasks, Survey.python_may_hold_claims),
    **dict.fromkeys((".cu", ".hip", ".cpp"), FrontEnd(_compiled_tasks, Survey.cpp_may_hold_claims, for_each_arch=True)),
    ".ptx": FrontEnd(_compiled_tasks, Survey.ptx_may_hold_claims),
}
# Files in which a `WP_CLAIM` may be written.
_CPP_SUFFIXES = {".cu", ".cuh", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".c", ".cc", ".cpp", ".cxx", ".hip"}
_WHERE_CLAIMS_LIVE = "claims live in {} and {} files; include a header from a .cu file".format(
    ", ".join([*FRONT_ENDS][:-1]), [*FRONT_ENDS][-1]
)


class NoClaimsError(UsageError):
    pass


@dataclass
class Found:
    tasks: list[Task] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # that were loaded, or could not be
    broken: list[Result] = field(default_factory=list)  # one for each file whose claims cannot run

    def add_broken(self, path: Path, message: str, arch: str | None = None) -> None:
        if all(message != known.message for known in self.broken):
            place = Location(str(path), 1)
            self.broken.append(
                Result(
                    name=str(path), verdict=Verdict.ERROR, bad_input=True, message=message, location=place, arch=arch
                )
            )

    def add_unreadable(self, path: Path, error: OSError) -> None:
        self.add_broken(path, f"{error.filename or path}: {error.strerror}")

    def refusal(self) -> UsageError:
        return UsageError("\n".join(result.message for result in self.broken))


def _files(paths: Sequence[Path], found: Found) -> list[Path]:
    """Each once, under the first name that reaches it."""
    files: dict[str, Path] = {}
    visited: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        if not path.is_dir() and path.suffix not in FRONT_ENDS:
            raise UsageError(f"{path}: {_WHERE_CLAIMS_LIVE}")
        for file in files_under(path, visited, found.add_unreadable) if path.is_dir() else [path]:
            if file.suffix in FRONT_ENDS or file.suffix.lower() in _CPP_SUFFIXES:
                files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _load(file: Path, each_arch: Sequence[CompileOptions], found: Found) -> list[Task] | None:
    """None if it is broken for every architecture."""
    front_end, loaded = FRONT_ENDS[file.suffix], []
    for group in [[options] for options in each_arch] if front_end.for_each_arch else [each_arch]:
        try:
            loaded.append(front_end.load(file, group))
        except UsageError as error:
            found.add_broken(file, str(error), group[0].arch if front_end.for_each_arch else None)
        except (RecursionError, MemoryError) as error:
            found.add_broken(file, f"{file}: too large or too deeply nested to load ({type(error).__name__})")
    return [task for tasks in loaded for task in tasks] if loaded else None


def _left_out(file: Path, tasks: Sequence[Task], survey: Survey) -> dict[str, int]:
    """The name and line of each claim that a C++ file spells out, and that is not among the tasks."""
    written = survey.written_claims(file) if file.suffix not in (".py", ".ptx") else []
    drafts = [task.draft for task in tasks] if written else []
    own = [
        (d.name, d.location.line)
        for d in drafts
        if d.location and os.path.realpath(d.location.file) == str(file.resolve())
    ]
    # A macro may give a claim another name than is written, and the two sides of an #if may have one each.
    lines = {line for _, line in own}
    names = {name.partition("[")[0] for name, _ in own} | {name for name, line in written if line in lines}
    return {name: line for name, line in written if name not in names}


def _without_repeats(tasks: Sequence[Task], loaded: Sequence[Path]) -> list[Task]:
    """An imported claim runs with its own file, where that is in the run."""
    homes = {file.resolve() for file in loaded}
    return [task for task in tasks if not (isinstance(task, ImportedTask) and task.home in homes)]


def _search(paths: Sequence[Path], options_for: OptionsFor, found: Found) -> None:
    files = _files(paths, found)
    named = {os.path.realpath(path) for path in paths}
    surveys, not_loaded, included = cache(partial(Survey, files)), [], set[Path]()
    loaded: list[Path] = []
    unread: set[Path] = set()  # the headers of files that do not compile
    for file in files:
        is_named = os.path.realpath(file) in named
        if file.suffix not in FRONT_ENDS:
            not_loaded.append(file)
            continue
        survey = surveys(options_for(file)[0])
        try:
            if not (is_named or FRONT_ENDS[file.suffix].may_hold_claims(survey, file)):
                not_loaded.append(file)
                continue
            headers = survey.included_by(file) if file.suffix in _CPP_SUFFIXES else []
            included.update(headers)
            found.files.append(file)
            if (tasks := _load(file, options_for(file), found)) is None:
                unread.update(headers)
                continue
            found.tasks += tasks
            left_out = "" if tasks else ", ".join(_left_out(file, tasks, survey))
            if not tasks and (is_named or left_out):
                found.add_broken(
                    file, f"no claims in {file}" + (f": the preprocessor drops {left_out}" if left_out else "")
                )
            else:
                loaded.append(file)
        except OSError as error:
            found.add_unreadable(file, error)
    found.tasks = _without_repeats(found.tasks, loaded)
    _add_unmade_claims(loaded, not_loaded, included, unread, surveys(CompileOptions()), found)


def _add_unmade_claims(
    loaded: Sequence[Path],
    not_loaded: Sequence[Path],
    included: set[Path],
    unread: set[Path],
    survey: Survey,
    found: Found,
) -> None:
    unmade = unmade_python_tasks([file for file in loaded if file.suffix == ".py"], found.tasks)
    compiled = {file.resolve(): file for file in [*sorted(included), *loaded] if file.resolve() not in unread}
    for file in [*compiled.values(), *(file for file in not_loaded if file.resolve() not in included)]:
        try:
            left_out = _left_out(file, found.tasks, survey)
        except OSError:
            continue  # a header that a claim needs is reported by the compiler
        if file.resolve() in compiled:
            unmade += [dropped_task(name, Location(str(file), line)) for name, line in left_out.items()]
        elif left_out:
            found.add_broken(file, f"{file}: nothing runs {', '.join(left_out)}: {_WHERE_CLAIMS_LIVE}")
    found.tasks += unmade


def discover(paths: Sequence[Path], options: CompileOptions, *, archs: Sequence[str] = (), keyword: str = "") -> Found:
    """As `discover_with`, with the same options for every file."""
    each_arch = [replace(options, arch=arch) for arch in dict.fromkeys(archs)] or [options]
    return discover_with(paths, lambda _: each_arch, keyword=keyword)


def discover_with(paths: Sequence[Path], options_for: OptionsFor, *, keyword: str = "") -> Found:
    """The claims in these files and folders, or the catalogue's if there are none. Raises `UsageError` for no task."""
    found = Found()
    if paths:
        _search(paths, options_for, found)
    else:
        each_arch = options_for(None)
        found.tasks = [
            task for each in catalogue_claims() for task in tasks_for_each_arch(each, each_arch, "catalogue")
        ]
    chosen = [task for task in found.tasks if keyword.lower() in task.draft.name.lower()]
    if chosen:
        return replace(found, tasks=chosen)
    if found.broken:
        raise found.refusal()
    if not found.tasks:
        raise NoClaimsError(f"no claims in {', '.join(map(str, paths))}")
    raise UsageError(f"no claim's name contains {keyword!r}; `warpproof list` shows all {len(found.tasks)}")


def find_tasks(
    paths: Sequence[Path], options: CompileOptions, *, archs: Sequence[str] = (), keyword: str = ""
) -> list[Task]:
    """As `discover`, for a caller that needs every file: a broken one raises `UsageError`. Never empty."""
    found = discover(paths, options, archs=archs, keyword=keyword)
    if found.broken:
        raise found.refusal()
    return found.tasks
