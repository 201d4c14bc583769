"""Bounds on rounding errors, in the standard model: a result is its exact value times 1 + e, plus d if it underflows.

Each finite float gets a form. One whose operation has no rule, or whose operands have no form, is a new unknown.
"""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

from gpuspec.terms import Op, Rounding, Sort, Term, postorder, softfloat
from gpuspec.terms import build as T
from warpproof.analysis.floats.algebra import (
    ONE,
    ZERO,
    Polynomial,
    Unknown,
    constant,
    exponent_of,
    power_of_two,
    scaled,
    shortened,
)
from warpproof.analysis.floats.forms import Form, Forms
from warpproof.analysis.floats.inverses import widens
from warpproof.analysis.floats.scopes import Scope
from warpproof.analysis.floats.sets import Floats, number
from warpproof.analysis.floats.tags import Near, Within, tag_of

_MAX_MONOMIALS = 4000
_SMALL_GAP = Fraction(1, 256)
_NEGLIGIBLE = power_of_two(-100)
_WITHOUT_ERROR = (Op.FMAX, Op.FABS, Op.FROM_BITS, Op.VAR, Op.CONST)
_MAX_CONNECTIVES = 8  # deep


class Strategy(NamedTuple):
    relative: bool  # errors grow with the inputs' sizes; else each is one number, from the ranges
    opaque_functions: bool = False  # an exponential or the like is an unknown, so its own error does not count


def _unit(sort: Sort, rounding: Rounding) -> Fraction:
    return power_of_two((rounding not in ("rn", "rna")) - sort.precision)


def _least_normal(sort: Sort) -> Fraction:
    return power_of_two(sort.min_exponent)


def _least_nonzero(values: Floats) -> Fraction | float:
    ranks = [low if low >= 0 else ~high for low, high in values.spans]
    return min((Fraction(number(values.sort, place)) for place in ranks if place), default=math.inf)


def _is_tiny(a: Floats, b: Floats, bound: Fraction) -> bool:
    """Whether a product may lie strictly between zero and the bound."""
    least = _least_nonzero(a), _least_nonzero(b)
    return math.inf not in least and least[0] * least[1] < bound


def _is_power_of_two(values: Floats) -> bool:
    return values.low == values.high and abs(math.frexp(values.low)[0]) == 0.5


def is_transcendental(term: Term) -> bool:
    return term.op is Op.ELEMENTARY and term.param != "rsqrt"


class Errors:
    def __init__(self, scope: Scope, strategy: Strategy) -> None:
        self._scope, self._strategy = scope, strategy
        self._forms = Forms(scope.graph.work)
        self._known: dict[Term, Form | None] = {}
        self._unknowns: dict[Term, Form] = {}
        self._plain: set[Term] = set()
        self._signs: dict[Term, Polynomial] = {}
        self._function: dict[Term, Term | None] = {}  # the one transcendental that a float is made from

    def excludes(self, term: Term, holds: bool = True, depth: int = 0) -> bool:
        """Whether the condition can be shown never to have this truth value in the scope."""
        known = self._scope.values(term)
        if known is None or known.low == known.high != holds:
            return True
        if term.op is Op.NOT:
            return self.excludes(term.args[0], not holds, depth)
        if term.op in (Op.AND, Op.OR) and depth < _MAX_CONNECTIVES:
            enough = any if (term.op is Op.AND) == holds else all
            return enough(self.excludes(arg, holds, depth + 1) for arg in term.args)
        if term.op not in (Op.FLT, Op.FLE):
            return False
        small, large = term.args[:: -1 if holds else 1]
        return self._is_below(small, large, or_equal=(term.op is Op.FLE) != holds)

    def _is_below(self, small: Term, large: Term, *, or_equal: bool) -> bool:
        forms, inner = self._forms, small.args[0] if small.op is Op.FABS else small
        x, y = self.form(inner), self.form(large)
        if x is None or y is None:
            return False
        sides = [forms.negated(x)] + [x] * (inner is not small)
        return all(forms.is_positive(forms.add(y, side), or_zero=or_equal) for side in sides)

    def form(self, root: Term) -> Form | None:
        """None unless the float is always finite."""
        if self._strategy.opaque_functions:
            self._find_functions(root)
        pending = [root]
        while pending:
            term = pending[-1]
            values = self._scope.values(term)
            usable = values is not None and values.finite
            operands = self._operands(term) if usable and values.low != values.high and term not in self._known else []
            if missing := [operand for operand in operands if operand not in self._known]:
                pending += missing
            elif pending.pop() not in self._known:
                self._known[term] = self._finite(term, values, operands) if usable else None
        return self._known[root]

    def _find_functions(self, root: Term) -> None:
        for term in postorder([root], self._function):
            floats = [arg for arg in term.args if arg.sort.kind == "float" and arg.value is None]
            sources = {self._function[arg] for arg in floats}
            self._function[term] = term if is_transcendental(term) else sources.pop() if len(sources) == 1 else None

    def _operands(self, term: Term) -> list[Term]:
        """The floats from whose forms this one's is made."""
        if self._function.get(term) is not None:
            return []
        if term.op is Op.ITE:
            known = self._scope.values(term.args[0])
            return [term.args[2 - known.low]] if known.low == known.high else list(term.args[1:])
        if term.op is Op.FMAX and self._is_of_inputs(term):
            return []
        if term.op is Op.SINT_TO_FLOAT and (conversion := self._conversion_to_integer(term.args[0])) is not None:
            return [conversion.args[0]]
        operands = [arg for arg in term.args if arg.sort.kind == "float"]
        if term.op is Op.FFMA and not all((v := self._scope.values(arg)) and v.finite for arg in operands[:2]):
            # Ranges may bound a product and not its factors.
            return [T.fmul(operands[0], operands[1]), operands[2]]
        return operands

    def _is_of_inputs(self, maximum: Term) -> bool:
        """Such a maximum has no error to keep, and one unknown is enough for all of it."""
        inside = postorder([maximum], self._plain)
        if any(term.op not in _WITHOUT_ERROR for term in inside):
            return False
        self._plain.update(inside)
        return True

    def _conversion_to_integer(self, whole: Term) -> Term | None:
        """The conversion that gave this integer, if nothing has saturated or changed it since."""
        while whole.op in (Op.SEXT, Op.EXTRACT, Op.SMIN, Op.SMAX) and not whole.param:
            inner, limit = self._scope.values(whole.args[0]), self._scope.values(whole.args[-1])
            half = 1 << (whole.sort.width - 1)
            low = limit.signed_high if whole.op is Op.SMAX else -half
            high = limit.signed_low if whole.op is Op.SMIN else half - 1
            if not low <= inner.signed_low <= inner.signed_high <= high:
                return None
            whole = whole.args[0]
        source = self._scope.values(whole.args[0]) if whole.op is Op.FLOAT_TO_SINT else None
        return whole if source and source.finite and source.greatest_magnitude <= whole.sort.mask >> 1 else None

    def _finite(self, term: Term, values: Floats, operands: list[Term]) -> Form:
        if values.low == values.high:
            return Form(constant(values.low))
        given = [form for operand in operands if (form := self._known[operand]) is not None]
        form = self._operation(term, values, operands, given) if given and len(given) == len(operands) else None
        if form is None or len(form.value) + len(form.error) > _MAX_MONOMIALS:
            return self._opaque(term, values)
        if self._strategy.relative:
            return form
        return Form(form.value, constant(shortened(self._forms.upper(form.error))))

    def _opaque(self, term: Term, values: Floats) -> Form:
        """A new unknown. If it is a maximum of magnitudes, as a quantiser's scale is, the forms are told of them."""
        form = self._forms.opaque(values)
        for other, known in self._unknowns.items():
            for (small, x), (large, y) in itertools.permutations([(term, form), (other, known)]):
                if large.op in (Op.FMAX, Op.ITE) and small.op is not Op.FMAX and self._bounds(large, small):
                    self._forms.note_smaller(x, y)
        self._unknowns[term] = form
        return form

    def _bounds(self, large: Term, small: Term) -> bool:
        self._forms.work.spend()
        magnitude = small if self._scope.values(small).low >= 0 else T.fabs(small)
        return large.sort is small.sort and self._scope.is_at_least(large, magnitude)

    def _operation(self, term: Term, values: Floats, operands: list[Term], given: list[Form]) -> Form | None:
        forms, x, y = self._forms, given[0], given[-1]
        ranges: list[Floats] = [self._scope.values(operand) for operand in operands]
        a, b = ranges[0], ranges[-1]
        normal = _least_normal(term.sort)
        match term.op:
            case Op.FNEG:
                return forms.negated(x)
            case Op.FABS:
                return forms.absolute(x, a)
            case Op.ITE:
                return x if len(given) == 1 else self._selection(term, x, y)
            case Op.FMIN | Op.FMAX:
                return self._extreme(term, x, y, a, b)
            case Op.FCONVERT:
                return x if widens(term) else self._rounded(x, term, values, underflows=_least_nonzero(a) < normal)
            case Op.FROUND | Op.SINT_TO_FLOAT:
                conversion = term if term.op is Op.FROUND else self._conversion_to_integer(term.args[0])
                nearest = conversion is not None and conversion.param in ("rn", "rna")
                whole = forms.widened(x, absolute=ONE / 2 if nearest else ONE)
                return self._rounded(whole, term, values, underflows=False)
            case Op.FADD:
                bound = Fraction(a.greatest_magnitude) + Fraction(b.greatest_magnitude)
                exact = (not x.value and not x.error) or (not y.value and not y.error)
                return self._rounded(forms.add(x, y), term, values, exact, False, bound)
            case Op.FMUL:
                product, exact = forms.multiply(*forms.factors(x, y, a, b)), _is_power_of_two(a) or _is_power_of_two(b)
                return self._rounded(product, term, values, exact=exact, underflows=_is_tiny(a, b, normal))
            case Op.FFMA if len(given) == 2:
                unit = _unit(term.sort, "rn")
                product = forms.widened(x, relative=unit, absolute=unit * normal)
                return self._rounded(forms.add(product, y), term, values)
            case Op.FFMA:
                # A product this large is a multiple of the least subnormal, so a subnormal sum is exact.
                underflows = _is_tiny(a, ranges[1], normal * power_of_two(term.sort.precision + 1))
                product = forms.multiply(*forms.factors(x, given[1], a, ranges[1]))
                return self._rounded(forms.add(product, y), term, values, underflows=underflows)
            case Op.FDIV:
                inverse = forms.reciprocal(y, b)
                underflows = _least_nonzero(a) < normal * Fraction(b.greatest_magnitude)
                quotient = inverse and forms.multiply(x, inverse)
                return quotient and self._rounded(quotient, term, values, _is_power_of_two(b), underflows)
            case Op.FSQRT | Op.ELEMENTARY if not is_transcendental(term):
                underflows = term.op is Op.ELEMENTARY or _least_nonzero(a) < normal**2
                exact_root = forms.square_root(x, a, inverted=term.op is Op.ELEMENTARY) if a.low >= 0 else None
                return exact_root and self._rounded(exact_root, term, values, underflows=underflows)
            case Op.ELEMENTARY if term.param == "exp2":
                power = forms.exp2(x)
                return power and self._rounded(power, term, values)
            case Op.TAGGED:
                return self._tagged(term, values, x, a)
        return None

    def _rounded(
        self,
        x: Form,
        term: Term,
        values: Floats,
        exact: bool = False,
        underflows: bool = True,
        bound: Fraction | None = None,
    ) -> Form | None:
        """`exact` says that only an underflow can make the operation inexact. `bound` is one on the exact result."""
        sort = term.sort
        rounding: Rounding = "rn" if term.op is Op.ELEMENTARY else term.param
        if rounding not in ("rn", "rna") and values.greatest_magnitude == softfloat.largest(sort):
            return None  # it may have overflowed and stayed finite
        unit, normal = _unit(sort, rounding), _least_normal(sort)
        lost = unit * normal if underflows and values.least_magnitude <= normal else ZERO
        if exact or self._strategy.relative:
            return self._forms.widened(x, relative=ZERO if exact else unit, absolute=lost)
        most = min(Fraction(values.greatest_magnitude), self._forms.upper(self._forms.reach(x)))
        binade = power_of_two(exponent_of(max(most, normal)))
        # A power of two is exact, and below it the floats lie closer.
        stays_below = bound is not None and normal < bound <= binade
        return self._forms.widened(x, absolute=unit * binade / (2 if stays_below else 1))

    def _tagged(self, term: Term, values: Floats, x: Form, given: Floats) -> Form | None:
        tag, forms, normal = tag_of(term), self._forms, _least_normal(term.sort)
        unit = _unit(term.sort, "rn")
        if isinstance(tag, Near):
            step = 2 * unit * tag.steps
            return self._noisy(x, step * (1 + step), 2 * step * normal * (given.least_magnitude < normal))
        if not isinstance(tag, Within):
            return forms.widened(x, absolute=normal * (_least_nonzero(given) <= normal))
        relative, absolute = Fraction(tag.relative), Fraction(tag.absolute)
        # The tolerance must also cover the nearest float, which is always among the results.
        if relative >= unit:
            floor = max(absolute, unit * normal)
            return self._noisy(x, relative, floor * (Fraction(given.least_magnitude) * relative < floor))
        most = max(Fraction(given.greatest_magnitude), normal)
        return forms.widened(x, absolute=max(absolute, relative * most, unit * power_of_two(exponent_of(most))))

    def _noisy(self, x: Form, relative: Fraction, absolute: Fraction) -> Form:
        """An approximation's error is an unknown of its own, so that it cancels in a Newton step."""
        noise = scaled(self._forms.fresh(Unknown("noise")), relative)
        factor = Form(self._forms.sum(constant(1), noise))
        return self._forms.widened(self._forms.multiply(x, factor), absolute=absolute)

    def _extreme(self, term: Term, x: Form, y: Form, a: Floats, b: Floats) -> Form | None:
        forms, greatest = self._forms, term.op is Op.FMAX
        if a.high <= b.low or b.high <= a.low:
            return y if (a.high <= b.low) == greatest else x
        if not x.error and not y.error:
            return None  # nothing is lost by an unknown, which both sides of a comparison will share
        distance = forms.absolute(Form(forms.difference(x.value, y.value)), None)
        twice = forms.sum(x.value, y.value, scaled(distance.value, 1 if greatest else -1))
        error = forms.sum(forms.select({}, x, y).error, distance.error)
        return Form(scaled(twice, ONE / 2), error)

    def _selection(self, term: Term, x: Form, y: Form) -> Form | None:
        condition, forms = term.args[0], self._forms
        if forms.quiet(x).value != forms.quiet(y).value:
            if not x.error and not y.error:
                return None
            for where, kept, (arm, other) in ((condition, y, term.args[1:]), (T.not_(condition), x, term.args[:0:-1])):
                if (merged := self._merged(where, arm, other, kept)) is not None:
                    return merged
        if condition not in self._signs:
            self._signs[condition] = forms.fresh(Unknown("sign", ONE))
        return forms.select(self._signs[condition], x, y)

    def _merged(self, where: Term, arm: Term, other: Term, kept: Form) -> Form | None:
        """The other arm's form, if this arm is close to that wherever it is chosen, as with exp2(0) and 1."""
        scope = self._scope.assuming([where])
        a, b = (None, None) if scope is None else (scope.values(arm), scope.values(other))
        if a is None or b is None:
            return kept
        if not (a.finite and b.finite):
            return None
        gap = max(Fraction(a.high) - Fraction(b.low), Fraction(b.high) - Fraction(a.low))
        if gap <= _NEGLIGIBLE:
            return self._forms.widened(kept, absolute=gap)
        if gap <= _SMALL_GAP * Fraction(b.least_magnitude):
            return self._forms.widened(kept, relative=gap / Fraction(b.least_magnitude))
        return self._forms.widened(kept, absolute=gap) if gap <= _SMALL_GAP**2 else None
