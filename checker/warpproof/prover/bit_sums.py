"""Words as weighted sums of bits, for code that keeps several small numbers in one register (SWAR).

A mask or a shift takes a sum apart exactly where the part below the cut cannot carry into the part above. Where it
may, each bit of the result is a new unknown. Sums are `Poly`s of degree one, whose atoms are 0 or 1.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

from gpuspec.terms import BOOL, Op, Term
from warpproof.analysis.intervals import runs_of_ones
from warpproof.analysis.polynomials import Poly

_ZERO, _ONE = Poly.of(0), Poly.of(1)


def _bounds(total: Poly) -> tuple[int, int]:
    weights = [weight for atom, weight in total.terms.items() if atom]
    return total.constant + sum(w for w in weights if w < 0), total.constant + sum(w for w in weights if w > 0)


def _reduced(total: Poly, modulus: int, least: int = 0) -> Poly:
    """Congruent to it, with weights from `least` up, and a constant from 0 up."""
    terms = {atom: (weight - least) % modulus + least for atom, weight in total.terms.items()}
    return Poly(terms | {(): total.constant % modulus})


def _residue(total: Poly, modulus: int) -> Poly | None:
    """`total % modulus`, if that is such a sum too."""
    for least in (0, -(modulus // 2), 1 - modulus):
        low, high = _bounds(residue := _reduced(total, modulus, least))
        if low >= 0 and high < modulus:
            return residue
    return None


def _shifted_down(total: Poly, count: int) -> Poly | None:
    below = _residue(total, 1 << count)
    return None if below is None else Poly({atom: weight >> count for atom, weight in (total - below).terms.items()})


def _weighted(flags: Iterable[Poly]) -> Poly:
    return sum((flag * (1 << place) for place, flag in enumerate(flags)), _ZERO)


class BitSums:
    """A bit-vector's sum equals it modulo 2^width. A Boolean's sum, like any flag here, is exactly 0 or 1."""

    def __init__(self) -> None:
        self.work = 0  # summands handled
        self.sources: dict[Poly, tuple[Term, int]] = {}  # the atoms that are simply a bit of some term
        self._sums: dict[Term, Poly] = {}
        self._atoms: dict[tuple[Hashable, ...], Poly] = {}  # by what defines them, so equal definitions share one
        self._parities: dict[int, frozenset[int]] = {}  # the atoms that are the exclusive or of others

    def _atom(self, *definition: Hashable) -> Poly:
        if definition not in self._atoms:
            self._atoms[definition] = Poly.atom(len(self._atoms))
        return self._atoms[definition]

    def _parity(self, total: Poly) -> Poly:
        odd = frozenset[int]()
        for monomial, weight in total.terms.items():
            if monomial and weight & 1:
                odd ^= self._parities.get(monomial[0], frozenset(monomial))
        if len(odd) > 1:
            flag = self._atom("parity", odd)
            self._parities[min(flag.atoms())] = odd
        else:
            flag = Poly.atom(min(odd)) if odd else _ZERO
        return _ONE - flag if total.constant & 1 else flag

    def _both(self, a: Poly, b: Poly) -> Poly:
        if a.is_constant or b.is_constant:
            return a * b
        return a if a == b else self._atom("and", frozenset((a, b)))

    def _combined(self, op: Op, a: Poly, b: Poly) -> Poly:
        if op is Op.XOR:
            return self._parity(a + b)
        return self._both(a, b) if op is Op.AND else _ONE - self._both(_ONE - a, _ONE - b)

    def _bit(self, total: Poly, place: int) -> Poly:
        self.work += len(total.terms)
        above = _shifted_down(total, place)
        return self._atom("bit", place, _reduced(total, 2 << place)) if above is None else self._parity(above)

    def bits(self, term: Term) -> list[Poly]:
        return [self._bit(self._sums[term], place) for place in range(term.sort.width)]

    def _field(self, term: Term, low: int, high: int) -> Poly:
        """The very value of its bits from `low` to below `high`."""
        total = self._sums[term]
        self.work += len(total.terms)
        above = _shifted_down(total, low)
        field = None if above is None else _residue(above, 1 << (high - low))
        return _weighted(self._bit(total, place) for place in range(low, high)) if field is None else field

    def _unsigned(self, term: Term, low: int = 0) -> Poly:
        return self._field(term, low, term.sort.width)

    def _signed(self, term: Term, low: int = 0) -> Poly:
        width = term.sort.width
        return self._unsigned(term, low) - self._bit(self._sums[term], width - 1) * (1 << (width - low))

    def _with_constant(self, op: Op, a: Term, number: int) -> Poly | None:
        width = a.sort.width
        match op:
            case Op.MUL:
                return self._sums[a] * number
            case Op.SHL:
                return self._sums[a] * (1 << min(number, width))
            case Op.LSHR:
                return self._unsigned(a, min(number, width))
            case Op.ASHR:
                return self._signed(a, min(number, width - 1))
            case Op.AND:
                return sum((self._field(a, low, high) * (1 << low) for low, high in runs_of_ones(number)), _ZERO)
            case Op.UREM if number:
                return _residue(self._unsigned(a), number)
        return None

    def _word(self, term: Term) -> Poly | None:
        op, (a, *_), b = term.op, term.args, term.args[-1]
        if b.value is not None and (total := self._with_constant(op, a, b.value)) is not None:
            return total
        match op:
            case Op.ADD:
                return self._sums[a] + self._sums[b]
            case Op.SUB:
                return self._sums[a] - self._sums[b]
            case Op.NOT:
                return -self._sums[a] - 1
            case Op.AND | Op.OR | Op.XOR:
                return _weighted(self._combined(op, x, y) for x, y in zip(self.bits(a), self.bits(b), strict=True))
            case Op.EXTRACT:
                return self._field(a, term.param, term.param + term.sort.width) if term.param else self._sums[a]
            case Op.ZEXT:
                return self._unsigned(a)
            case Op.SEXT:
                return self._signed(a)
            case Op.CONCAT:
                return self._sums[a] * (1 << b.sort.width) + self._unsigned(b)
            case Op.POPC:
                return sum(self.bits(a), _ZERO)
            case Op.BREV:
                return _weighted(reversed(self.bits(a)))
            case Op.ITE:
                step = _reduced(self._sums[term.args[1]] - self._sums[b], 1 << term.sort.width)
                return self._sums[b] + self._sums[a] * step.constant if step.is_constant else None
        return None

    def _is_zero(self, difference: Poly, width: int) -> Poly | None:
        difference = _reduced(difference, 1 << width, -(1 << (width - 1)))
        if difference.is_constant:
            return _ZERO if difference.constant else _ONE
        # Where it is -1, 0 or 1 times a power of two, its parity tells.
        place = min((weight & -weight).bit_length() - 1 for weight in difference.terms.values())
        units = Poly({atom: weight >> place for atom, weight in difference.terms.items()})
        low, high = _bounds(units)
        lowest = (low + 1) % (1 << (width - place)) - 1
        return _ONE - self._parity(units) if lowest + high - low <= 1 else None

    def _truth(self, term: Term) -> Poly | None:
        op, (a, *_), b = term.op, term.args, term.args[-1]
        if op is Op.NOT:
            return _ONE - self._sums[a]
        if op in (Op.AND, Op.OR, Op.XOR):
            return self._combined(op, self._sums[a], self._sums[b])
        if op is Op.EQ:
            return self._is_zero(self._sums[a] - self._sums[b], a.sort.width)
        if op is Op.SLT and b.value == 0:
            return self._bit(self._sums[a], a.sort.width - 1)
        if op in (Op.ULT, Op.SLT):
            value = self._unsigned if op is Op.ULT else self._signed
            low, high = _bounds(value(a) - value(b))
            return _ONE if high < 0 else _ZERO if low >= 0 else None
        return None

    def _unread(self, term: Term, zeros: int) -> Poly:
        flags = [_ZERO if zeros >> place & 1 else self._atom(term, place) for place in range(term.sort.width)]
        self.sources |= {flag: (term, place) for place, flag in enumerate(flags) if flag.terms}
        return _weighted(flags)

    def read(self, terms: Sequence[Term], zeros: dict[Term, int], each_term: Callable[[], None]) -> dict[Term, Poly]:
        """The sums of terms that come operands first. `zeros` marks bits of unread terms that are known to be 0."""
        for term in terms:
            each_term()
            if term.sort.kind not in ("bits", "bool"):
                continue
            total = None if term.value is None else Poly.of(int(term.value))
            if term.args and all(arg in self._sums for arg in term.args):
                total = self._truth(term) if term.sort is BOOL else self._word(term)
            if total is None:
                total = self._unread(term, zeros.get(term, 0))
            self._sums[term] = total
        return self._sums
