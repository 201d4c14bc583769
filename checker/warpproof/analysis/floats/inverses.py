"""What a result says of its operands: the backward half of the range analysis."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gpuspec.terms import Op, Term, softfloat
from warpproof.analysis.floats.sets import ZEROS, Floats, covering, every_float, negated, rank
from warpproof.analysis.floats.transfers import Values, patterns
from warpproof.analysis.intervals import Known, anything, between, exactly

# How two floats compare, as bits of a mask.
LESS, EQUAL, GREATER, UNORDERED = 1, 2, 4, 8
ANY_ORDER = LESS | EQUAL | GREATER | UNORDERED
HOLDS_WHEN = {Op.FLT: LESS, Op.FLE: LESS | EQUAL, Op.FEQ: EQUAL}
Demands = list[tuple[Term, Values]]


def mirrored(orders: int) -> int:
    return orders & (EQUAL | UNORDERED) | bool(orders & LESS) * GREATER | bool(orders & GREATER) * LESS


def _tied(span: tuple[int, int]) -> tuple[int, int]:
    """With both zeros, if it has either."""
    return -1 if span[0] == 0 else span[0], 0 if span[1] == -1 else span[1]


def _compared_with(other: Floats, orders: int) -> Floats:
    """The floats that stand in one of the orders to some member of `other`."""
    sort, unordered = other.sort, bool(orders & UNORDERED)
    if unordered and other.nan:
        return every_float(sort)
    spans = [_tied(span) for span in other.spans] if orders & EQUAL else []
    if orders & LESS and other.spans:
        spans.append((~sort.infinity_bits, _tied((other.spans[-1][1],) * 2)[0] - 1))
    if orders & GREATER and other.spans:
        spans.append((_tied((other.spans[0][0],) * 2)[1] + 1, sort.infinity_bits))
    return covering(sort, spans, nan=unordered)


def orders_of(comparison: Term, holds: bool) -> int:
    return HOLDS_WHEN[comparison.op] if holds else ANY_ORDER & ~HOLDS_WHEN[comparison.op]


def _comparison(term: Term, wanted: Known, a: Floats, b: Floats) -> Demands:
    orders = orders_of(term, bool(wanted.low))
    return [(term.args[0], _compared_with(b, orders)), (term.args[1], _compared_with(a, mirrored(orders)))]


def _identity(term: Term, wanted: Known, a: Any, b: Any) -> Demands:
    sort = term.args[0].sort
    if wanted.low:
        return [] if sort.kind == "int" else [(term.args[0], b), (term.args[1], a)]
    if sort.kind == "float" and not b.halves() and not b.nan:
        place = b.spans[0][0]
        others = [(~sort.infinity_bits, place - 1), (place + 1, sort.infinity_bits)]
        return [(term.args[0], covering(sort, others, nan=True))]
    if sort.kind == "bits" and b.low == b.high:
        unsigned = {"low": a.low + (a.low == b.low), "high": a.high - (a.high == b.low)}
        return [(term.args[0], anything(sort.width)._replace(**unsigned))]
    return []


def _is_nan(term: Term, wanted: Known, x: Floats) -> Demands:
    return [(term.args[0], Floats(x.sort, (), True) if wanted.low else x._replace(nan=False))]


def _less(term: Term, wanted: Known, a: Known, b: Known) -> Demands:
    if term.args[0].sort.kind != "bits":
        return []
    full, gap = anything(term.args[0].sort.width), wanted.low
    (small, x), (large, y) = list(zip(term.args, (a, b), strict=True))[:: 1 if gap else -1]
    if term.op is Op.ULT:
        return [(small, full._replace(high=y.high - gap)), (large, full._replace(low=x.low + gap))]
    below, above = full._replace(signed_high=y.signed_high - gap), full._replace(signed_low=x.signed_low + gap)
    return [(small, below), (large, above)]


def _less_a_constant(term: Term, wanted: Known, a: Known, b: Known) -> Demands:
    if term.sort.kind != "bits" or b.low != b.high:
        return []
    return [(term.args[0], between(term.sort.width, wanted.low - b.low, wanted.high - b.low))]


def _magnitude(term: Term, wanted: Floats, x: Floats) -> Demands:
    positive = [span for span in wanted.spans if span[0] >= 0]
    return [(term.args[0], covering(x.sort, [*positive, *map(negated, positive)], nan=wanted.nan))]


def _negation(term: Term, wanted: Floats, x: Floats) -> Demands:
    return [(term.args[0], covering(x.sort, map(negated, wanted.spans), nan=wanted.nan))]


def widens(term: Term) -> bool:
    source = term.args[0].sort
    return term.sort.precision >= source.precision and term.sort.exponent_bits >= source.exponent_bits


def _conversion(term: Term, wanted: Floats, x: Floats) -> Demands:
    if not widens(term):
        return []
    spans = [
        (rank(x.sort, softfloat.convert(x.sort, "rp", p.low)), rank(x.sort, softfloat.convert(x.sort, "rm", p.high)))
        for p in wanted._replace(nan=False).parts()
    ]
    return [(term.args[0], covering(x.sort, spans, nan=wanted.nan))]


def _extreme(term: Term, wanted: Floats, a: Floats, b: Floats) -> Demands:
    """No operand lies beyond the result, unless it is NaN."""
    orders = EQUAL | (LESS if term.op is Op.FMAX else GREATER)
    return [(arg, _compared_with(wanted, orders)._replace(nan=True)) for arg in term.args]


INVERSES: dict[Op, Callable[..., Demands]] = {
    **dict.fromkeys(HOLDS_WHEN, _comparison),
    **dict.fromkeys((Op.ULT, Op.SLT), _less),
    **dict.fromkeys((Op.FMIN, Op.FMAX), _extreme),
    Op.EQ: _identity,
    Op.IS_NAN: _is_nan,
    Op.ADD: _less_a_constant,
    Op.FABS: _magnitude,
    Op.FNEG: _negation,
    Op.FCONVERT: _conversion,
    Op.FROM_BITS: lambda t, wanted, a: [(t.args[0], patterns(wanted))],
}


def demands(term: Term, wanted: Values, operands: Sequence[Values]) -> Demands:
    """Values that operands must have for the term to have a wanted one. A wanted truth value is a single one."""
    return INVERSES[term.op](term, wanted, *operands) if term.op in INVERSES else []


def sum_in_order(term: Term, orders: int) -> Floats:
    """The values of `a + -b`, given how a and b compare. Only equal floats cancel, as a subnormal sum is exact."""
    positive = (1, term.sort.infinity_bits)
    spans = [negated(positive)] * bool(orders & LESS) + [ZEROS] * bool(orders & EQUAL)
    return covering(term.sort, spans + [positive] * bool(orders & GREATER), nan=True)


def quotient_in_order(term: Term, orders: int, a: Floats, b: Floats) -> Floats:
    """The values of `a / b`, given how a and b compare."""
    sort = term.sort
    if orders & GREATER or not (a.spans and b.spans and a.low >= 0):
        return every_float(sort)
    return covering(sort, [(rank(sort, -math.inf), rank(sort, 1.0))], nan=True)


TRUE_VALUE, FALSE_VALUE = exactly(1, 1), exactly(1, 0)
