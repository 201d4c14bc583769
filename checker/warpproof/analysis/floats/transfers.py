"""How operations carry sets of floats. Arithmetic is the evaluator's own, taken at the corners of each class."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from gpuspec.terms import Op, Sort, Term, softfloat
from gpuspec.terms.scalar import SEMANTICS, to_signed
from warpproof.analysis import intervals
from warpproof.analysis.floats.sets import (
    ZEROS,
    Floats,
    Span,
    covering,
    every_float,
    least_normal_rank,
    negated,
    number,
    pattern,
    rank,
)
from warpproof.analysis.floats.tags import Flushed, Near, Within, tag_of
from warpproof.analysis.intervals import Known, anything, between

Values = Floats | Known  # of an unbounded integer nothing is known, and `UNBOUNDED` stands in
UNBOUNDED = anything(1)
_QUARTER_TURN = math.pi / 2
_MAX_ANGLE = 2.0**30  # so that a number of quarter turns is right to a millionth


def unconstrained(sort: Sort) -> Values:
    return every_float(sort) if sort.kind == "float" else anything(sort.width or 1)


def meet(sort: Sort, a: Any, b: Any) -> Values:
    result: Values = a.meet(b) if sort.kind == "float" else intervals.meet(sort.width or 1, a, b)
    return result


def join(sort: Sort, a: Any, b: Any) -> Values:
    result: Values = a.join(b) if sort.kind == "float" else intervals.join(a, b)
    return result


def truth(may_fail: bool, may_hold: bool) -> Known:
    return intervals.exactly(1, may_hold) if may_fail != may_hold else anything(1)


def _ends(x: Floats) -> list[tuple[float, ...]]:
    """The one or two ends of each class."""
    return [tuple(number(x.sort, place) for place in {*span}) for span in x.spans] + [(math.nan,)] * x.nan


def _at_corners(term: Term, operands: Sequence[Floats]) -> Iterator[list[Any]]:
    """The results at the corners of each choice of classes. One term as two operands is in one class."""
    compute, twice = SEMANTICS[term.op], len(term.args) > 1 and term.args[0] is term.args[1]
    for box in itertools.product(*map(_ends, operands[twice:])):
        yield [compute(term, *corner) for corner in itertools.product(*box[:twice], *box)]


def _hull(sort: Sort, results: list[float]) -> Span:
    low, high = (pick(results, key=lambda x: (x, math.copysign(1, x))) for pick in (min, max))
    return rank(sort, low), rank(sort, high)


def _monotonic(term: Term, *operands: Floats) -> Floats:
    boxes = list(_at_corners(term, operands))
    spans = [_hull(term.sort, results) for results in boxes if not math.isnan(results[0])]
    return covering(term.sort, spans, nan=len(spans) < len(boxes))


def _periodic(term: Term, x: Floats) -> Floats:
    """Between its ends a sine reaches 1 at one quarter turn past each whole one, and -1 at three."""
    result = _monotonic(term, x)
    spans = list(result.spans)
    for low, high in [(min(ends), max(ends)) for ends in _ends(x) if len(ends) == 2]:
        values = [SEMANTICS[term.op](term, end) for end in (low, high)]
        quarters = range(4)
        if max(-low, high) < _MAX_ANGLE:
            first, last = math.ceil(low / _QUARTER_TURN - 1e-6), math.floor(high / _QUARTER_TURN + 1e-6)
            quarters = range(first, min(last + 1, first + 4))
        phases = {(quarter + (term.param == "cos")) % 4 for quarter in quarters}
        spans.append(_hull(term.sort, values + [1.0] * (1 in phases) + [-1.0] * (3 in phases)))
    return covering(term.sort, spans, nan=result.nan)


def _compared(term: Term, *operands: Floats) -> Known:
    results = {result for box in _at_corners(term, operands) for result in box}
    return truth(0 in results, 1 in results)


def _equal(term: Term, a: Floats, b: Floats) -> Known:
    common = a.meet(b)
    if term.op is Op.EQ:
        return truth(a != b or bool(a.halves()), not common.empty)
    differ = a.nan or b.nan or not a.low == a.high == b.low == b.high
    return truth(differ, bool(common.spans) or (a.reaches(ZEROS) and b.reaches(ZEROS)))


def _from_bits(term: Term, a: Known) -> Floats:
    sign, infinity = 1 << (term.sort.width - 1), term.sort.infinity_bits
    positive = max(a.low, a.signed_low), min(a.high, a.signed_high)
    negative = max(a.low - sign, a.signed_low + sign), min(a.high - sign, a.signed_high + sign, sign - 1)
    nan = any(low <= high and high > infinity for low, high in (positive, negative))
    return covering(term.sort, [positive, negated((max(negative[0], 0), negative[1]))], nan=nan)


def patterns(x: Floats) -> Known:
    """The bits that a member may have. A NaN has any sign and payload."""
    sort, sign = x.sort, 1 << (x.sort.width - 1)
    ranges = [sorted(pattern(sort, place) for place in span) for span in x.spans]
    ranges += [[sort.infinity_bits + 1, sign - 1], [sign + sort.infinity_bits + 1, sort.mask]] * x.nan
    return _joined(sort.width, ranges)


def _joined(width: int, ranges: Sequence[Sequence[int]]) -> Known:
    first, *others = [intervals.meet(width, between(width, low, high), anything(width)) for low, high in ranges]
    for other in others:
        first = intervals.join(first, other)
    return first


def _from_integer(term: Term, a: Known) -> Floats:
    low, high = (a.signed_low, a.signed_high) if term.op is Op.SINT_TO_FLOAT else (a.low, a.high)
    ranges = [(low, min(high, -1)), (max(low, 0), min(high, 0)), (max(low, 1), high)]
    ends = [[softfloat.round_exact(term.sort, Fraction(n), term.param) for n in r] for r in ranges if r[0] <= r[1]]
    return covering(term.sort, [_hull(term.sort, pair) for pair in ends])


def _to_integer(term: Term, x: Floats) -> Known:
    width, boxes = term.sort.width, list(_at_corners(term, [x]))
    if term.op is Op.FLOAT_TO_SINT:
        boxes = [[to_signed(result, width) for result in box] for box in boxes]
    return _joined(width, [(min(box), max(box)) for box in boxes])


def _near(tag: Near, x: Floats) -> Floats:
    if x.nan:
        return every_float(x.sort)
    negative = [(low - tag.steps, min(high + tag.steps, -1)) for low, high in x.spans if low < 0]
    positive = [(max(low - tag.steps, 0), high + tag.steps) for low, high in x.spans if low >= 0]
    return covering(x.sort, negative + positive)


def _within(tag: Within, sort: Sort, exact: Floats) -> Floats:
    def tolerance(x: Fraction) -> Fraction:
        return max(abs(x) * Fraction(tag.relative), Fraction(tag.absolute))

    spans = []
    for part in exact._replace(nan=False).parts():
        if not part.finite:
            return every_float(sort)
        low, high = Fraction(part.low), Fraction(part.high)
        least = softfloat.round_exact(sort, low - tolerance(low), "rp")
        most = softfloat.round_exact(sort, high + tolerance(high), "rm")
        nearest = [softfloat.convert(sort, "rn", end) for end in (part.low, part.high)]
        spans.append(_hull(sort, [least or -0.0, most or 0.0, *nearest]))
    return covering(sort, spans, nan=exact.nan)


def _flushed(tag: Flushed, x: Floats) -> Floats:
    normal = least_normal_rank(x.sort)
    kept, lost = (normal, x.sort.infinity_bits), (0, normal - (not tag.at_the_edge))
    zeros = [(0, 0)] * x.reaches(lost) + [(-1, -1)] * x.reaches(negated(lost))
    return x.meet(covering(x.sort, [kept, negated(kept)], nan=True)).join(covering(x.sort, zeros))


def _tagged(term: Term, x: Floats) -> Floats:
    tag = tag_of(term)
    if isinstance(tag, Within):
        return _within(tag, term.sort, x)
    return _near(tag, x) if isinstance(tag, Near) else _flushed(tag, x)


_MONOTONIC = (Op.FADD, Op.FMUL, Op.FDIV, Op.FFMA, Op.FSQRT, Op.FROUND, Op.FCONVERT, Op.FNEG, Op.FABS, Op.FMIN, Op.FMAX)
TRANSFERS: dict[Op, Callable[..., Values]] = {
    **dict.fromkeys(_MONOTONIC, _monotonic),
    **dict.fromkeys((Op.FLT, Op.FLE, Op.IS_NAN), _compared),
    **dict.fromkeys((Op.FEQ, Op.EQ), _equal),
    **dict.fromkeys((Op.UINT_TO_FLOAT, Op.SINT_TO_FLOAT), _from_integer),
    **dict.fromkeys((Op.FLOAT_TO_UINT, Op.FLOAT_TO_SINT), _to_integer),
    Op.ELEMENTARY: lambda t, x: (_periodic if t.param in ("sin", "cos") else _monotonic)(t, x),
    Op.FROM_BITS: _from_bits,
    Op.TO_BITS: lambda t, x, payload: patterns(x),
    Op.TAGGED: _tagged,
}


def transfer(term: Term, operands: Sequence[Any]) -> Values:
    """The values of an operation other than a selection, given its operands'. None of those is empty."""
    kinds = {term.sort.kind, *[arg.sort.kind for arg in term.args]}
    if "int" in kinds:
        return unconstrained(term.sort)
    if "float" in kinds:
        return TRANSFERS[term.op](term, *operands)
    if all(operand.low == operand.high for operand in operands):
        return intervals.exactly(term.sort.width, SEMANTICS[term.op](term, *[operand.low for operand in operands]))
    return intervals.transfer(term, list(operands)) or UNBOUNDED


def cost(term: Term, operands: Sequence[Values]) -> int:
    """In units of work."""
    corners = math.prod(sum(map(len, _ends(x))) for x in operands if isinstance(x, Floats))
    return 3 + corners * (10 if term.op is Op.ELEMENTARY else 1)
