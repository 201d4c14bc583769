"""A launch's arguments, as the bytes of the kernel's parameters."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from gpuspec import Value, bf16, boolean, f16, f32, f64, sint, uint
from gpuspec.terms import INT, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from gpuspec.values.integers import Whole
from warpproof.compiled.buffers import Launches, Pointer, describe, stored
from warpproof.core.results import Location
from warpproof.kernels.launch import Field

_FLOATS: dict[str, type[Value]] = {kind.__name__: kind for kind in (f16, bf16, f32, f64)}


class Parameter(NamedTuple):
    """Or a field of one."""

    kind: str  # "pointer", "struct", "bits" where PTX says no more, or a value type's name, such as "s32"
    size: int
    offset: int = 0


Shape = tuple["Shape", ...] | None  # of nested tuples
# The leaves of a struct that is passed in this place, as the compiler lays them out; None if it cannot tell.
Fields = Callable[[int, Shape], list[Parameter] | None]


def shape_of(argument: Any) -> Shape:
    return tuple(map(shape_of, argument)) if isinstance(argument, tuple) else None


def leaves(argument: Any) -> Iterator[Any]:
    if isinstance(argument, tuple):
        for part in argument:
            yield from leaves(part)
    else:
        yield argument


def _laid_out(argument: Any, what: str) -> tuple[list[Parameter], int, int]:
    """As C would, from the values' own types: the leaves, the size and the alignment."""
    if not isinstance(argument, tuple):
        if not (isinstance(argument, Pointer | None) or (isinstance(argument, Value) and argument.sort is not INT)):
            raise TypeError(f"the fields of {what} are not known, so each needs a type, as in s32(4) or f32(0.5)")
        size = stored(argument).sort.width // 8 if isinstance(argument, Value) else 8
        return [Parameter("bits", size)], size, size
    found, end, alignment = [], 0, 1
    for part in argument:
        inner, size, own = _laid_out(part, what)
        start = -(-end // own) * own
        found += [leaf._replace(offset=start + leaf.offset) for leaf in inner]
        end, alignment = start + size, max(alignment, own)
    return found, -(-end // alignment) * alignment, alignment


class Arguments:
    def __init__(self, launches: Launches, kernel: str, location: Location) -> None:
        self._launches, self._kernel, self._location = launches, kernel, location

    def _integer(self, value: Any, parameter: Parameter, what: str) -> Term:
        """Of any integer type, provided that its value fits."""
        width, number = 8 * parameter.size, self._launches.whole_number(value, what, self._location)
        low = -(1 << width - 1) if parameter.kind[0] in "sb" else 0
        high = (1 << width - 1) - 1 if parameter.kind[0] == "s" else (1 << width) - 1
        fits = T.and_(T.sle(const(INT, low), number), T.sle(number, const(INT, high)))
        name = f"{width} bits" if parameter.kind == "bits" else f"its {parameter.kind}"
        if fits.value == 0:
            raise ValueError(f"{what} is {number.value}, which does not fit {name}")
        if not isinstance(value, sint(width) if parameter.kind[0] == "s" else uint(width)):
            self._launches.require(fits, "launch", f"{what} does not fit {name}", self._location)
        return T.wrap(number, width)

    def scalar(self, value: Any, parameter: Parameter, what: str) -> Term:
        kind, size = parameter.kind, parameter.size
        if isinstance(value, Pointer | None) and (kind == "pointer" or (kind, size) == ("bits", 8)):
            return const(bits(64), 0) if value is None else value.address
        if isinstance(value, Value):
            self._launches.tracer.require_defined(value, self._location)
            is_raw = kind in ("bits", "struct") and value.sort is not INT and stored(value).sort.width == 8 * size
            if is_raw or type(value).__name__ == kind:
                return stored(value)
        elif isinstance(value, bool) and (kind == "boolean" or (kind, size) == ("bits", 1)):
            return stored(boolean(value))
        elif isinstance(value, int | float) and kind in _FLOATS:
            return _FLOATS[kind](value).term
        is_integer = isinstance(value, Whole) or (
            not isinstance(value, Value | bool) and hasattr(type(value), "__index__")
        )
        if is_integer and ((kind[0] in "us" and kind != "struct") or (kind == "bits" and not isinstance(value, Value))):
            return self._integer(value, parameter, what)
        wanted = {
            "pointer": "a pointer: pass a buffer(...), or None for null",
            "struct": f"a struct of {size} bytes: pass a tuple of its fields",
            "bits": f"{8 * size} bits: pass a value of that size, such as u{8 * size}(x)",
        }
        raise TypeError(
            f"{what} is {describe(value)}, but the kernel takes {wanted.get(kind, f'{kind}: write {kind}(x)')}"
        )

    def _struct(
        self, value: tuple[Any, ...], parameter: Parameter, known: list[Parameter] | None, what: str
    ) -> list[Field]:
        if known is None:
            known, size, _ = _laid_out(value, what)
            if size != parameter.size:
                raise TypeError(
                    f"{what} has {parameter.size} bytes, and the fields given make {size}; pass one for each"
                )
        fields = [
            Field(leaf.offset, self.scalar(each, leaf, f"field {number} of {what}"))
            for number, (each, leaf) in enumerate(zip(leaves(value), known, strict=True), 1)
        ]
        # The host passes the padding too, so a kernel may copy it.
        padding = set(range(parameter.size)).difference(*[range(f.offset, f.offset + f.size) for f in known])
        return fields + [Field(at, nondeterministic("unspecified", "padding", bits(8))) for at in sorted(padding)]

    def bound(
        self, given: Sequence[Any], parameters: Sequence[Parameter], fields: Fields
    ) -> tuple[tuple[Field, ...], ...]:
        if len(given) != len(parameters):
            kinds = ", ".join(f"{p.size} bytes" if p.kind == "bits" else p.kind for p in parameters)
            raise TypeError(f"{self._kernel} takes {len(parameters)} arguments ({kinds}), and {len(given)} are given")
        bound = []
        for place, (value, parameter) in enumerate(zip(given, parameters, strict=True)):
            what = f"argument {place + 1} of {self._kernel}"
            if isinstance(value, tuple) and parameter.kind in ("struct", "bits"):
                bound.append(tuple(self._struct(value, parameter, fields(place, shape_of(value)), what)))
            else:
                bound.append((Field(0, self.scalar(value, parameter, what)),))
        return tuple(bound)
