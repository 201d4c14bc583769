"""One value in each lane of a warp."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NoReturn, TypeVar, overload

from gpuspec.values.base import Value, boolean
from gpuspec.values.integers import Whole, u32
from gpuspec.values.selection import select

V = TypeVar("V", bound=Value, covariant=True)
U = TypeVar("U", bound=Value)
WARP_SIZE = 32


def _lanewise(function: Callable[[Any, Any], Any]) -> Callable[["Lanes[V]", Any], "Lanes[V]"]:
    return lambda lanes, other: each_lane(function, lanes, other)


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[["Lanes[V]", Any], "Lanes[V]"]:
    return lambda lanes, other: each_lane(function, other, lanes)


def _comparing(function: Callable[[Any, Any], Any]) -> Callable[["Lanes[Value]", Any], "Lanes[boolean]"]:
    return lambda lanes, other: each_lane(function, lanes, other)


class Lanes(Generic[V]):
    """Operators work lane by lane, and a single value stands for itself in every lane.

    As a claim's parameter `Lanes[u32]` has 32 lanes; `Annotated[Lanes[u32], 64]` has 64.
    """

    __slots__ = ("_values",)
    __array_ufunc__ = None
    is_lanewise = True  # see `base.defers`

    def __init__(self, values: Iterable[V]) -> None:
        self._values = tuple(values)
        kinds = {type(value) for value in self._values}
        if len(kinds) != 1 or not isinstance(self._values[0], Value):
            raise TypeError("lanes hold typed values of one type; write Lanes(u32(i) for i in ...)")

    @property
    def type(self) -> "type[V]":
        return self._values[0].__class__

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[V]:
        return iter(self._values)

    @overload
    def __getitem__(self, lane: int | Whole) -> V: ...
    @overload
    def __getitem__(self, lane: slice) -> "Lanes[V]": ...
    def __getitem__(self, lane: int | Whole | slice) -> "V | Lanes[V]":
        if isinstance(lane, slice):
            return Lanes(self._values[lane])
        return select(lane, self._values) if isinstance(lane, Whole) else self._values[lane]

    def map(self, function: Callable[[V], U]) -> "Lanes[U]":
        return Lanes(function(value) for value in self._values)

    __add__, __radd__ = _lanewise(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _lanewise(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _lanewise(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _lanewise(operator.truediv), _reflected(operator.truediv)
    __floordiv__, __rfloordiv__ = _lanewise(operator.floordiv), _reflected(operator.floordiv)
    __mod__, __rmod__ = _lanewise(operator.mod), _reflected(operator.mod)
    __and__, __rand__ = _lanewise(operator.and_), _reflected(operator.and_)
    __or__, __ror__ = _lanewise(operator.or_), _reflected(operator.or_)
    __xor__, __rxor__ = _lanewise(operator.xor), _reflected(operator.xor)
    __lshift__, __rlshift__ = _lanewise(operator.lshift), _reflected(operator.lshift)
    __rshift__, __rrshift__ = _lanewise(operator.rshift), _reflected(operator.rshift)
    __lt__, __le__ = _comparing(operator.lt), _comparing(operator.le)
    __gt__, __ge__ = _comparing(operator.gt), _comparing(operator.ge)

    def __eq__(self, other: object) -> "Lanes[boolean]":  # type: ignore[override]
        return each_lane(operator.eq, self, other)

    def __ne__(self, other: object) -> "Lanes[boolean]":  # type: ignore[override]
        return each_lane(operator.ne, self, other)

    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> "Lanes[V]":
        return each_lane(operator.neg, self)

    def __invert__(self) -> "Lanes[V]":
        return each_lane(operator.invert, self)

    def __bool__(self) -> NoReturn:
        raise TypeError("lanes have no truth in Python; write all_of(lanes), any_of(lanes) or where(lanes, a, b)")

    def __repr__(self) -> str:
        return f"Lanes[{self.type.__name__}] of {len(self)}"


def each_lane(function: Callable[..., U], *operands: Any) -> Lanes[U]:
    """Apply a function of single values in each lane. Operands that are not lanes are the same in all."""
    counts = {len(operand) for operand in operands if isinstance(operand, Lanes)}
    if len(counts) != 1:
        raise TypeError(f"each_lane needs lanes of one count, not {sorted(counts)}")
    count = counts.pop()
    columns = [operand if isinstance(operand, Lanes) else [operand] * count for operand in operands]
    return Lanes(map(function, *columns))


def lane_ids(count: int = WARP_SIZE) -> Lanes[u32]:
    return Lanes(u32(lane) for lane in range(count))
