"""Choosing among single values. `functions.where` extends it to lanes and tuples."""

from collections.abc import Sequence
from typing import Any, TypeVar

from gpuspec.terms import build as T
from gpuspec.values.base import Value, boolean, guard_faults, merge_faults
from gpuspec.values.integers import Int, Whole, uint

V = TypeVar("V", bound=Value)


def alike(a: Any, b: Any) -> tuple[Any, Any]:
    if isinstance(a, Value):
        return a, a.coerce(b)
    if isinstance(b, Value):
        return b.coerce(a), b
    if isinstance(a, bool) and isinstance(b, bool):
        return boolean(a), boolean(b)
    raise TypeError(f"neither {a!r} nor {b!r} has a type; give one of them a type, as in u32({a!r})")


def choose(condition: Any, a: Any, b: Any) -> Any:
    condition = boolean.coerce(condition)
    a, b = alike(a, b)
    result = a.of(T.ite(condition.term, a.term, b.term), condition)
    if a.faults or b.faults:
        arms = guard_faults(a.faults, condition.term), guard_faults(b.faults, T.not_(condition.term))
        result = result.with_faults(a.faults if a.faults is b.faults else merge_faults(*arms))
    return result


def select(index: Whole, options: Sequence[V]) -> V:
    """options[index]; an index outside them is undefined."""
    known = index.term.value
    if known is not None and 0 <= int(index.of(index.term)) < len(options):
        return options[known].with_faults(index.faults) if index.faults else options[known]  # type: ignore[no-any-return]
    position = index if isinstance(index, Int) else uint(64)(index)
    level = list(options)
    plain = all(isinstance(x, Int) and type(x) is type(level[0]) and not x.faults for x in level)
    if plain and T.counts_up(x.term for x in level):
        level = [level[0].of(T.resize(position.term, level[0].sort.width), position)]
    for bit in range(min(position.width, (len(level) - 1).bit_length())):
        upper = position.bit(bit)
        level = [
            choose(upper, level[i + 1], level[i]) if i + 1 < len(level) else level[i] for i in range(0, len(level), 2)
        ]
    fits = isinstance(index, Int) and index.max < len(options)
    outside = index < 0 if fits else (index < 0) | (index >= len(options))
    return level[0].undefined_if(outside, "an index out of range")
