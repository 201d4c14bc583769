"""Whether a loaded value is used. An optimiser widens loads and hoists them, and those race with nothing that matters.

A load may turn out to race only much later. So the executor just notes what each value was computed from, and at the
end this computes those values again, with a placeholder for each racing load, to see when one reaches a use: a
branch, an address, a check, another thread, or memory that threads share.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gpuspec.terms import FALSE, Symbol, Term, variables
from gpuspec.terms import build as T
from warpproof.analysis.influence import influence
from warpproof.simt.groups import Group, PerThread, at

Input = tuple["Origin | None", PerThread | None]  # a value, and its origin if a load is among its sources


class Origin:
    """How a group of threads came by a value: a function of its inputs, or with no function a load."""

    __slots__ = ("function", "inputs", "mask")

    def __init__(self, mask: int, function: Callable[..., Term | None] | None, inputs: Sequence[Input]) -> None:
        self.mask, self.function, self.inputs = mask, function, inputs


class Clobbered(NamedTuple):
    """When some bits of a load race."""

    when: Term
    low: int
    width: int


def _placeholder(serial: int, like: Term) -> Term:
    return T.var(Symbol("", "unspecified", serial), like.sort)


def _is_placeholder(term: Term) -> bool:
    return isinstance(term.param, Symbol) and not term.param.name


def picked(condition: Term, a: Term | None, b: Term | None) -> Term | None:
    """Where paths join, a thread may have a value on only one of them."""
    if a is None or b is None:
        return b if a is None else a
    return T.ite(condition, a, b)


def _with_placeholders(value: Term, races: list[Clobbered], serial: int) -> Term:
    step = min(race.width for race in races)
    pieces = []
    for low in range(0, value.sort.width, step):
        when = T.any_of(race.when for race in races if race.low <= low < race.low + race.width)
        pieces.append(T.ite(when, T.extract(_placeholder(serial, value), low, step), T.extract(value, low, step)))
    return T.concat(*reversed(pieces))


def _of_thread(values: PerThread | None, thread: int) -> Term | None:
    return values.get(thread) if isinstance(values, dict) else values


def _ancestors_first(roots: list[Origin]) -> list[Origin]:
    order: list[Origin] = []
    seen: set[Origin] = set()
    pending = [(root, False) for root in roots]
    while pending:
        origin, is_ready = pending.pop()
        if is_ready:
            order.append(origin)
        elif origin not in seen:
            seen.add(origin)
            pending += [(origin, True), *[(each, False) for each, _ in origin.inputs if each is not None]]
    return order


class Uses:
    def __init__(self) -> None:
        self._uses: dict[tuple[Origin, Group], None] = {}

    def note(self, origin: Origin | None, group: Group) -> None:
        if origin is not None:
            self._uses[origin, group] = None

    def _descendants(self, loads: Mapping[Origin, object]) -> list[Origin]:
        """What the loads lead to on the way to a use, each after its inputs."""
        found: dict[Origin, None] = {}
        for origin in _ancestors_first([origin for origin, _ in self._uses]):
            if origin in loads or any(each in found for each, _ in origin.inputs):
                found[origin] = None
        return list(found)

    def when_used(self, races: Mapping[Origin, Mapping[int, list[Clobbered]]]) -> dict[tuple[Origin, int], Term]:
        """For a load and a thread: when the thread uses a value that raced. Left out if the load has no use."""
        origins = self._descendants(races) if races else []
        groups: dict[Origin, list[Group]] = defaultdict(list)
        for origin, group in self._uses if origins else ():
            groups[origin].append(group)
        used: dict[tuple[Origin, int], Term] = {}
        for thread in sorted({thread for by_thread in races.values() for thread in by_thread}):
            values: dict[Origin | None, Term] = {}
            for serial, origin in enumerate(origins):
                if not origin.mask >> thread & 1:
                    continue
                if origin.function is None and thread in races[origin]:
                    (_, loaded), *_ = origin.inputs
                    assert loaded is not None
                    values[origin] = _with_placeholders(at(loaded, thread), races[origin][thread], serial)
                elif origin.function is not None and any(each in values for each, _ in origin.inputs):
                    inputs = [values[each] if each in values else _of_thread(v, thread) for each, v in origin.inputs]
                    if (value := origin.function(*inputs)) is not None:
                        values[origin] = value
            sinks = [(values[o], g.presence(thread)) for o in values if o in groups for g in groups[o]]
            sinks = [(value, presence) for value, presence in sinks if presence is not FALSE]
            terms = [value for value, _ in sinks]
            affected = [when for _, when in influence(terms, _is_placeholder)]
            when = T.any_of(T.and_(presence, each) for (_, presence), each in zip(sinks, affected, strict=True))
            used |= {(origins[v.param.serial], thread): when for v in variables(terms) if _is_placeholder(v)}
        return used


def blurred(value: Term, source: Term) -> Term:
    """The value, all of which counts as racing when any of the source does."""
    placeholders = [each for each in variables([source]) if _is_placeholder(each)]
    if not placeholders:
        return value
    ((_, affected),) = influence([source], _is_placeholder)
    for each in placeholders:
        value = T.ite(affected, T.xor(value, _placeholder(each.param.serial, value)), value)
    return value
