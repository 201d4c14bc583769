"""Where code that Python loads is looked for, and how it is compiled."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from warpproof.core.compiler_flags import family_of, split_flags
from warpproof.core.errors import Skipped, Stopped, UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.errors import CompileError, MissingCompiler
from warpproof.frontends.cpp.headers import find_header

Folder = str | os.PathLike[str]


def several(given: Any) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str | os.PathLike) else tuple(given)


class Settings(NamedTuple):
    """Added to those of the run."""

    arch: str | None
    include_dirs: tuple[Path, ...]
    defines: tuple[str, ...]
    flags: tuple[str, ...]

    @staticmethod
    def of(
        caller: str, arch: str | None, include_dirs: Iterable[Folder], defines: Iterable[str], flags: Iterable[str]
    ) -> "Settings":
        """From the user's arguments. The folder of the file `caller` is searched last. Raises `ValueError`."""
        folders = tuple(folder.resolve() for folder in (*map(Path, several(include_dirs)), Path(caller).parent))
        settings = Settings(arch, folders, several(defines), several(flags))
        if arch is not None and split_flags(settings.flags)[0] not in ([], [arch]):
            raise ValueError(f"the flags name another architecture than arch={arch!r}")
        settings.over(CompileOptions())  # refuses bad ones now, and not at the first call
        return settings

    def over(self, options: CompileOptions) -> CompileOptions:
        return replace(
            options,
            arch=self.arch or options.arch,
            include_dirs=(*options.include_dirs, *self.include_dirs),
            defines=(*options.defines, *self.defines),
            flags=(*options.flags, *self.flags),
        )


def stop_for(error: UsageError, headers: Sequence[str], options: CompileOptions) -> Stopped:
    """What becomes of a claim whose code did not compile.

    It is skipped only if a header that it names is missing, or the compiler for another target than CUDA.
    """
    missing = [header for header in headers if find_header(header, options) is None]
    if isinstance(error, CompileError):
        missing = [header for header in missing if header == error.missing_header]
    if missing:
        return Skipped(f"needs {' and '.join(missing)}; pass its include folder with -I")
    is_optional = isinstance(error, MissingCompiler) and family_of(options.arch) != "cuda"
    return Skipped(str(error)) if is_optional else Stopped(str(error))
