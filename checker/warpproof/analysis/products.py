"""A float as the products that were added to make it, whatever the order and the roundings."""

from collections import Counter
from typing import NamedTuple

from gpuspec.terms import BF16, F32, F64, Op, Sort, Term, bits, const, postorder
from gpuspec.terms import build as T
from gpuspec.terms.products import DotProduct, Pair, ordered, same_products
from warpproof.core.errors import Unsupported

_ZERO, _ONE = const(F64, 0.0), const(F64, 1.0)
_SUMS = (Op.FADD, Op.FMUL, Op.FFMA)


class _Value(NamedTuple):
    """A float, or the bits of one."""

    term: Term
    sort: Sort


def _unwrapped(value: _Value) -> _Value:
    """Without the steps that only move it."""
    term, sort = value
    while True:
        if term.op is Op.TAGGED or (term.op is Op.TO_BITS and term.args[0].sort is sort):
            term = term.args[0]
        elif term.op is Op.FROM_BITS:
            term, sort = term.args[0], term.sort
        elif term.op is Op.FCONVERT and _widens(term):
            term, sort = term.args[0], term.args[0].sort
        elif term.sort.kind == "bits" and (found := _as_packed(term, sort)) is not None:
            term, sort = found
        else:
            return _Value(term, sort)


def _widens(conversion: Term) -> bool:
    source, target = conversion.args[0].sort, conversion.sort
    return target.precision >= source.precision and target.exponent_bits >= source.exponent_bits


def _as_packed(term: Term, sort: Sort) -> _Value | None:
    """A half that was shifted down out of a pair."""
    if term.op is Op.EXTRACT and term.args[0].op is Op.LSHR and (count := term.args[0].args[1].value) is not None:
        whole = term.args[0].args[0]
        if count + term.param + sort.width <= whole.sort.width:
            return _Value(T.extract(whole, count + term.param, sort.width), sort)
    return None


def _ends_in_zeros(term: Term, count: int) -> bool:
    if term.op is Op.ITE:
        return all(_ends_in_zeros(arm, count) for arm in term.args[1:])
    mask = term.args[1].value if term.op is Op.AND else T.extract(term, 0, count).value
    return mask is not None and not mask % (1 << count)


def _factor(value: _Value) -> Term:
    """As a double. The formats that are the top of an f32 have one spelling, whichever way they were widened."""
    term, sort = _unwrapped(value)
    if term.sort.kind == "bits" and sort is not F32 and sort.exponent_bits == F32.exponent_bits:
        spare = F32.width - sort.width
        is_whole = term.op is Op.EXTRACT and term.param == spare and term.args[0].sort.width == F32.width
        if is_whole and _ends_in_zeros(term.args[0], spare):
            term, sort = term.args[0], F32
        else:
            term, sort = T.concat(term, const(bits(spare), 0)), F32
    elif sort is F32 and term.op is Op.CONCAT and term.args[1] is const(bits(BF16.width), 0):
        half = _unwrapped(_Value(term.args[0], BF16)).term
        term = half if half.sort.kind == "float" else term
    return T.fconvert(F64, term if term.sort.kind == "float" else T.from_bits(sort, term))


def _is_a_dot_product(term: Term) -> bool:
    return term.op is Op.MACRO and isinstance(term.param, DotProduct)


def _is_read_as_a_dot_product(value: _Value) -> bool:
    """Its bits mean something else in another format of that width."""
    return _is_a_dot_product(value.term) and value.term.param.addend is value.sort


def _pair(a: Term, b: Term) -> Counter[Pair]:
    """Zero times what may not be finite is kept."""
    is_nothing = a.value is not None and b.value is not None and a.value * b.value == 0
    return Counter([] if is_nothing else ordered([(a, b)]))


class Products:
    def __init__(self) -> None:
        self._found: dict[_Value, Counter[Pair]] = {}
        self._opaque: set[Term] = set()  # factors that are no operands of a dot product

    @staticmethod
    def _summands(value: _Value) -> list[_Value]:
        term, sort = value
        if _is_read_as_a_dot_product(value):
            parts = term.args[:1]
        elif term.op is Op.FCONVERT:  # which narrows. That is a rounding of a sum, but makes another value of a factor.
            inner = _unwrapped(_Value(term.args[0], term.args[0].sort))
            return [inner] if inner.term.op in (*_SUMS, Op.ITE) or _is_read_as_a_dot_product(inner) else []
        else:
            parts = {Op.FADD: term.args, Op.FFMA: term.args[2:], Op.FNEG: term.args, Op.ITE: term.args[1:]}.get(
                term.op, ()
            )
        return [_unwrapped(_Value(part, sort)) for part in parts]

    def _plain_factor(self, value: _Value) -> Term:
        self._opaque.add(factor := _factor(value))
        return factor

    def _combined(self, value: _Value, parts: list[Counter[Pair]]) -> Counter[Pair]:
        term, sort = value
        if term.op is Op.ITE:
            shared, total = parts[0] & parts[1], parts[0] & parts[1]
            for when, part in zip((term.args[0], T.not_(term.args[0])), parts, strict=True):
                for pair in (part - shared).elements():
                    gated = [T.ite(when, factor, _ZERO) for factor in pair]
                    self._opaque.update(gated)
                    total += _pair(*gated)
            return total
        if term.op is Op.FNEG:
            return Counter(ordered([(T.fneg(a), b) for a, b in parts[0].elements()]))
        total = sum(parts[1:], parts[0].copy()) if parts else Counter()
        if _is_read_as_a_dot_product(value):
            for pair in term.param.parts(term.args)[1]:
                total.update(_pair(*[_factor(_Value(each, term.param.factors)) for each in pair]))
        elif term.op in (Op.FMUL, Op.FFMA):
            total.update(_pair(*[self._plain_factor(_Value(each, sort)) for each in term.args[:2]]))
        elif not parts:
            total.update(_pair(self._plain_factor(value), _ONE))
        return total

    def _of(self, term: Term, sort: Sort) -> list[Pair]:
        pending = [root := _unwrapped(_Value(term, sort))]
        while pending:
            summands = self._summands(pending[-1])
            if missing := [each for each in summands if each not in self._found]:
                pending += missing
            elif (value := pending.pop()) not in self._found:
                self._found[value] = self._combined(value, [self._found[each] for each in summands])
        return list(self._found[root].elements())

    def same(self, got: Term, got_sort: Sort, wanted: Term, wanted_sort: Sort) -> Term:
        """Given their bits: whether two floats are equal, or add the same products."""
        left, right = self._of(got, got_sort), self._of(wanted, wanted_sort)
        differing = {factor for pair in set(left) ^ set(right) for factor in pair}
        on_one_side = {factor for pair in left for factor in pair} ^ {factor for pair in right for factor in pair}
        if any(map(_is_a_dot_product, postorder(differing & on_one_side & self._opaque))):
            raise Unsupported("a side of WP_ASSERT_SAME_PRODUCTS is no plain sum; assert it before scaling or clamping")
        nan = const(bits(F64.width), 0)
        left, right = ([(T.to_bits(a, nan), T.to_bits(b, nan)) for a, b in side] for side in (left, right))
        values = (T.fconvert(F64, T.from_bits(sort, x)) for x, sort in ((got, got_sort), (wanted, wanted_sort)))
        x, y = values
        are_equal = T.or_(T.feq(x, y), T.and_(T.is_nan(x), T.is_nan(y)))
        return T.or_(T.bit(same_products(left, right), 0), are_equal)
