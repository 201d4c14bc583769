"""One source of settings, such as the command line or a table in a file, and how several combine."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, structs

from warpproof.core.compiler_flags import split_flags
from warpproof.core.options import CompileOptions

_NAMES_A_PATH = re.compile(r"(-I|-isystem=|-include=)(.+)")
_FAST_MATH = re.compile(r"--?use_fast_math|-ffast-math")
# Of flags with one of these names, only the last layer's are kept.
_SETTING = re.compile(r"--?(std|ftz|fmad|prec-div|prec-sqrt)=.*|-[DU](\w+).*", re.S)


class Layer(Struct, frozen=True, kw_only=True, rename="kebab"):
    """What may differ from file to file. The fields' names are the keys of a settings file."""

    includes: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    architectures: tuple[str, ...] = ()
    compiler: Literal["auto", "nvrtc", "nvcc"] | None = None
    std: str | None = None
    fast_math: bool | None = None
    debug_build: bool | None = None
    check_ub: bool | None = None
    max_turns: Annotated[int, Meta(ge=1)] | None = None
    timeout: Annotated[float, Meta(gt=0, lt=1e9)] | None = None
    compile_commands: str | None = None

    def normalised(self) -> Self:
        """With each flag as one word, and those that have keys of their own moved there. Raises `ValueError`."""
        archs, flags = split_flags(self.flags)
        if archs and self.architectures and set(archs) != set(self.architectures):
            raise ValueError(f"the flags name {archs[0]}, and the architectures do not agree; name those alone")
        standard = [f"-std={self.std}"] if self.std is not None else []
        architectures = tuple(dict.fromkeys(self.architectures or archs))
        return structs.replace(self, architectures=architectures, std=None, flags=(*standard, *flags))

    def relative_to(self, folder: Path) -> Self:
        """Of a normalised layer. A file to be included first may also lie on the include path."""

        def placed(flag: str) -> str:
            found = _NAMES_A_PATH.fullmatch(flag)
            is_here = found and (found[1] != "-include=" or (folder / found[2]).is_file())
            return f"{found[1]}{folder / found[2]}" if found and is_here else flag

        return structs.replace(
            self,
            includes=tuple(str(folder / each) for each in self.includes),
            flags=tuple(map(placed, self.flags)),
            compile_commands=self.compile_commands and str(folder / self.compile_commands),
        )


def _setting(flag: str) -> str | None:
    found = _SETTING.fullmatch(flag)
    return found and (found[1] or f"-D{found[2]}")


def _over(lower: Layer, upper: Layer) -> Layer:
    replaced = set(map(_setting, [*upper.flags, *(f"-D{define}" for define in upper.defines)])) - {None}
    if upper.fast_math is False:
        lower = structs.replace(lower, flags=tuple(each for each in lower.flags if not _FAST_MATH.fullmatch(each)))
    names = Layer.__struct_fields__
    latest = {name: getattr(lower if getattr(upper, name) in (None, ()) else upper, name) for name in names}
    return structs.replace(
        Layer(**latest),
        includes=(*upper.includes, *(each for each in lower.includes if each not in upper.includes)),
        defines=(*(each for each in lower.defines if _setting(f"-D{each}") not in replaced), *upper.defines),
        flags=(*(each for each in lower.flags if _setting(each) not in replaced), *upper.flags),
    )


def combined(layers: Iterable[Layer]) -> Layer:
    """Of normalised layers. A later one wins: its folders come first, and its macros replace their namesakes."""
    return reduce(_over, layers, Layer())


def compile_options(layer: Layer, *, memory_mb: int | None = None, cached: bool = True) -> Sequence[CompileOptions]:
    """For each architecture of a normalised layer. Raises `ValueError`."""
    return [
        CompileOptions(
            include_dirs=tuple(map(Path, layer.includes)),
            defines=layer.defines,
            arch=arch,
            compiler=layer.compiler or CompileOptions.compiler,
            flags=(*["--use_fast_math"] * bool(layer.fast_math), *layer.flags),
            debug_build=layer.debug_build is not False,
            check_ub=bool(layer.check_ub),
            max_turns=layer.max_turns or CompileOptions.max_turns,
            memory_mb=memory_mb,
            cached=cached,
        )
        for arch in layer.architectures or [CompileOptions.arch]
    ]
