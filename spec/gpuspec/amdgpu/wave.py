"""Intrinsics that a wave executes together.

`values` maps each lane that may be active to its operand. `active` has a bit for each lane of the wave, set where
that lane is active; its width is the wave's size.
"""

from collections.abc import Callable, Mapping

from gpuspec.ptx import without_fusion
from gpuspec.ptx.bitwise import choose
from gpuspec.terms import FALSE, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic

Values = Mapping[int, Term]


def _lane_number(lanes: int, number: Term, low: int = 0) -> Term:
    return T.extract(number, low, lanes.bit_length() - 1)


def _offered(values: Values, active: Term, source: Term, idle: Callable[[], Term]) -> Term:
    otherwise = idle()

    def of(lane: int) -> Term:
        return T.ite(T.bit(active, lane), without_fusion(values[lane]), otherwise) if lane in values else otherwise

    return of(source.value) if source.value is not None else choose(source, [*map(of, range(active.sort.width))])


def permute_source(lanes: int, address: Term) -> Term:
    """The lane that ds.bpermute reads. The address counts bytes, and wraps around the wave."""
    return _lane_number(lanes, address, 2)


def backward_permute(values: Values, active: Term, address: Term) -> Term:
    """ds.bpermute, for one lane. An inactive lane gives 0."""
    return _offered(values, active, permute_source(active.sort.width, address), lambda: const(bits(32), 0))


def read_lane(values: Values, active: Term, number: Term) -> Term:
    """readlane, for a number that all lanes agree on."""
    sort, source = next(iter(values.values())).sort, _lane_number(active.sort.width, number)
    return _offered(
        values, active, source, lambda: nondeterministic("unspecified", "a value read from an inactive lane", sort)
    )


def first_lane(values: Values, active: Term) -> Term:
    """readfirstlane: the value of the lowest active lane."""
    *lower, last = sorted(values)
    result = without_fusion(values[last])
    for lane in reversed(lower):
        result = T.ite(T.bit(active, lane), without_fusion(values[lane]), result)
    return result


def ballot(predicates: Values, active: Term) -> Term:
    """A bit for each lane, set where it is active and its predicate holds."""
    votes = [T.and_(T.bit(active, lane), predicates.get(lane, FALSE)) for lane in range(active.sort.width)]
    return T.concat(*[T.from_bool(vote, bits(1)) for vote in reversed(votes)])
