"""Terms as polynomials. A bit-vector's polynomial equals it modulo 2^width; wraps are resolved only on demand."""

from collections.abc import Callable, Sequence

import numpy as np

from gpuspec.evaluator import Program
from gpuspec.terms import BOOL, INT, Op, Term, Trait, in_family, postorder, with_traits
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from warpproof.analysis.intervals import anything, runs_of_ones
from warpproof.analysis.polynomials import Poly
from warpproof.analysis.ranges import seeds
from warpproof.prover.lifting.branch import FEW_VALUES, Branch, Impossible
from warpproof.prover.sampling import Samples

_MAX_MONOMIALS = 200
_MAX_MASK_RUNS = 4
_SIGNED_ARITHMETIC = with_traits(Trait.SIGNED) & in_family("division", "shift", "wiring") | {Op.SIGNED_VALUE}


class TooLarge(Exception):
    pass


class Lifter:
    """Any method may raise Split; all that was lifted before is kept in the branch, so starting again is cheap."""

    branch: Branch

    def __init__(self, facts: Sequence[Term], failures: Sequence[Term], samples: Samples, count: int) -> None:
        self._samples, self._count = samples, count
        self._known = {term: bound for term, bound in seeds(facts).items() if not term.args}
        self._read_as_signed = {
            arg for term in postorder([*facts, *failures]) if term.op in _SIGNED_ARITHMETIC for arg in term.args
        }

    def lift(self, term: Term) -> Poly:
        if term.value is not None:
            return Poly.of(term.value if term.sort is INT else to_signed(term.value, term.sort.width))
        if term not in self.branch.lifted:
            poly = _LIFTS[term.op](self, term)
            if len(poly.terms) > _MAX_MONOMIALS:
                raise TooLarge
            self.branch.lifted[term] = poly
        return self.branch.current(self.branch.lifted[term])

    def exact(self, term: Term, *, signed: bool = False) -> Poly:
        """The term's very value, read as unsigned or signed."""
        poly = self.lift(term)
        if term.sort is INT:
            return poly
        modulus = 1 << term.sort.width
        wraps = self.branch.quotient(poly + (modulus >> 1 if signed else 0), Poly.of(modulus), wraps=True)
        value = self.branch.current(poly - wraps * modulus)
        low = -(modulus >> 1) if signed else 0
        if not wraps.is_constant or None in self.branch.range(value):
            self.branch.confine(value, low, low + modulus - 1)
        return value

    def _settled(self, poly: Poly) -> Poly:
        """Splits on the flags in a factor: a product with a flag in it says little to a linear solver."""
        for flag in self.branch.flags(poly.atoms()):
            self.branch.pin(flag)
        return self.branch.current(poly)

    def _opaque(self, term: Term) -> Poly:
        """An atom of which only the range is known."""
        sampled = Program([term]).run(self._samples, self._count)[0] if term.args else self._samples[term]
        values = sampled.astype(np.uint8 if term.sort is BOOL else object).astype(object)
        if term.sort is INT:
            return self.branch.new_atom(values, (None, None))
        known = self._known.get(term) or anything(term.sort.width)
        straddles = known.signed_high - known.signed_low < known.high - known.low
        if straddles or term in self._read_as_signed:
            signed = values - ((values >> (term.sort.width - 1)) << term.sort.width)
            return self.branch.new_atom(signed, (known.signed_low, known.signed_high))
        return self.branch.new_atom(values, (known.low, known.high))

    def _variable(self, term: Term) -> Poly:
        atom = self.branch.variables[term] = self._opaque(term)
        return atom

    def _product(self, term: Term) -> Poly:
        a, b = map(self.lift, term.args)
        if a.is_constant or b.is_constant:
            return self.branch.current(a * b)
        a, b = self._settled(a), self._settled(b)
        return self.branch.current(a * b)

    def _magnitude(self, term: Term, signed: bool) -> tuple[Poly, int]:
        value = self._settled(self.exact(term, signed=signed))
        return (value, 1) if self.branch.decide(value) else (-value, -1)

    def _division(self, term: Term) -> Poly:
        signed = term.op in (Op.SDIV, Op.SREM)
        divisor, divisor_sign = self._magnitude(term.args[1], signed)
        dividend, sign = (self.lift(term.args[0]), 1) if term.sort is INT else self._magnitude(term.args[0], signed)
        if not self.branch.decide(divisor - 1):
            return dividend * sign if term.op in (Op.UREM, Op.SREM) else Poly.of(0 if term.sort is INT else -sign)
        if term.op is Op.FLOORDIV:
            return self.branch.quotient(dividend * divisor_sign, divisor)
        quotient = self.branch.quotient(dividend, divisor)
        if term.op in (Op.UDIV, Op.SDIV):
            return quotient * (sign * divisor_sign)
        return (dividend - quotient * divisor) * sign

    def _shift(self, term: Term) -> Poly:
        count, width = self._settled(self.exact(term.args[1])), term.sort.width
        scale = 1 << (width if self.branch.decide(count - width) else self.branch.pin(count))
        if term.op is Op.SHL:
            return self.lift(term.args[0]) * scale
        return self.branch.quotient(self.exact(term.args[0], signed=term.op is Op.ASHR), Poly.of(scale))

    def _extract(self, term: Term) -> Poly:
        # No wrap of the operand reaches the bits that are kept.
        poly = self.lift(term.args[0])
        return self.branch.quotient(poly, Poly.of(1 << term.param)) if term.param else poly

    def _leading_zeros(self, term: Term) -> Poly:
        value, low, high = self.exact(term.args[0]), 0, term.sort.width
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.branch.decide(value - (1 << middle)) else (low, middle)
        return Poly.of(term.sort.width - low)

    def _masked(self, poly: Poly, mask: int, width: int) -> Poly:
        def cleared_below(bit: int) -> Poly:
            return self.branch.quotient(poly, Poly.of(1 << bit), wraps=True) * (1 << bit) if bit else poly

        total = Poly({})
        for low, high in runs_of_ones(mask):
            total = total + cleared_below(low) - (cleared_below(high) if high < width else 0)
        return self.branch.current(total)

    def _both_set(self, term: Term) -> Poly:
        """a & b, from which the other two follow."""
        (a, b), sort = term.args, term.sort
        for operand in (a, b):
            poly = self.lift(operand)
            bottom, top = self.branch.range(poly)
            if len(poly.atoms()) == len(list(self.branch.flags(poly.atoms()))):
                self._settled(poly)
            elif None not in (bottom, top) and top - bottom < FEW_VALUES:
                self.branch.pin(poly)
        for low, high in ((a, b), (b, a)):
            bottom, top = self.branch.range(self.lift(high))
            if bottom is not None and bottom == top and len(runs_of_ones(bottom & sort.mask)) <= _MAX_MASK_RUNS:
                return self._masked(self.lift(low), bottom & sort.mask, sort.width)
        for low, high in ((a, b), (b, a)):
            step = min(factor & -factor for factor in [sort.mask + 1, *self.lift(high).terms.values()])
            if step > 1 and self.branch.range(self.exact(low))[1] < step:
                return Poly({})
        x, y = self.exact(a), self.exact(b)
        if (pair := frozenset((a, b))) in self.branch.conjunctions:
            return self.branch.current(self.branch.conjunctions[pair])
        atom = self.branch.new_atom(self.branch.values(x) & self.branch.values(y), (0, sort.mask), (x, y))
        self.branch.conjunctions[pair] = atom
        for row in (x - atom, y - atom, atom - x - y + sort.mask):
            self.branch.confine(row, 0, None)
        return atom

    def _bitwise(self, term: Term) -> Poly:
        both = self._both_set(term)
        if term.op is Op.AND:
            return both
        return self.lift(term.args[0]) + self.lift(term.args[1]) - both * (1 if term.op is Op.OR else 2)

    def _extreme(self, term: Term) -> Poly:
        a, b = (self.exact(arg, signed=term.op in (Op.SMIN, Op.SMAX)) for arg in term.args)
        return a if self.branch.decide(a - b) == (term.op in (Op.UMAX, Op.SMAX)) else b

    def difference(self, comparison: Term) -> Poly:
        a, b = (self.exact(arg, signed=comparison.op is Op.SLT) for arg in comparison.args)
        return self.branch.current(a - b)

    def _selection(self, term: Term) -> Poly:
        condition, a, b = term.args
        is_flag = a.value is not None and b.value is not None and condition not in self.branch.truths
        if is_flag and condition.op in (Op.ULT, Op.SLT) and condition.args[0].sort is not INT:
            # x < y is floor((x - y) / 2^width) = -1, so carries need no split and cancel against wraps.
            modulus = Poly.of(1 << condition.args[0].sort.width)
            below = -self.branch.quotient(self.difference(condition), modulus, wraps=True)
            self.branch.confine(below, 0, 1)
            return self.lift(b) + self.branch.current(below) * (self.lift(a) - self.lift(b))
        return self.lift(a if self.truth(condition) else b)

    def _gap(self, equality: Term) -> Poly:
        """A polynomial that is zero exactly where both sides are equal."""
        a, b = equality.args
        if a.sort is INT:
            return self.lift(a) - self.lift(b)
        difference, modulus = self.lift(a) - self.lift(b), 1 << a.sort.width
        difference = self.branch.current(difference)
        if not (rest := difference.divided(Poly.of(modulus))[1]).terms or rest.is_constant:
            return rest
        seen = self.branch.seen(difference)
        if len(seen) == 1 and seen[0] % modulus == 0 and self._is_zero(difference - seen[0]):
            return Poly({})
        return self.difference(equality)

    def _is_zero(self, poly: Poly) -> bool:
        self._identify_quotients(poly)
        return self.branch.proves(poly) and self.branch.proves(-poly)

    def _identify_quotients(self, poly: Poly) -> None:
        """To show n - q*d = n % d, first show q = n / d: look for each multiplied quotient among the other values."""
        branch = self.branch
        for atom in sorted({atom for monomial in poly.terms if len(monomial) > 1 for atom in monomial}):
            quotient = Poly.atom(atom)
            if branch.atoms[atom].divisor is None:
                continue
            candidates = [Poly({}), *reversed(branch.lifted.values()), *branch.quotients.values()]
            for other in dict.fromkeys(map(branch.current, candidates)):
                if other.degree > 1 or atom in other.atoms() or branch.current(quotient) != quotient:
                    continue
                for gap in (quotient - other, quotient + other):
                    if len(seen := branch.seen(gap)) == 1 and branch.proves(gap - seen[0]):
                        branch.proves(-gap + seen[0])

    def truth(self, term: Term) -> bool:
        if term.value is not None:
            return bool(term.value)
        if term not in self.branch.truths:
            self.branch.truths[term] = self._truth(term)
        return self.branch.truths[term]

    def _truth(self, term: Term) -> bool:
        op, args = term.op, term.args
        if op is Op.NOT:
            return not self.truth(args[0])
        if op in (Op.AND, Op.OR):
            return (all if op is Op.AND else any)(map(self.truth, args))
        if op is Op.ITE:
            return self.truth(args[1] if self.truth(args[0]) else args[2])
        if op in (Op.XOR, Op.EQ) and args[0].sort is BOOL:
            return (self.truth(args[0]) == self.truth(args[1])) == (op is Op.EQ)
        if op in (Op.ULT, Op.SLT):
            return not self.branch.decide(self.difference(term))
        if op is Op.EQ and args[1].value == 0 and args[0].op is Op.OR and args[0].sort is not BOOL:
            # Compilers compare two-word numbers as ((a ^ x) | (b ^ y)) == 0.
            return all(self.truth(T.eq(part, args[1])) for part in args[0].args)
        if op is Op.EQ and args[1].value == 0 and args[0].op is Op.XOR and args[0].sort is not BOOL:
            return self.truth(T.eq(*args[0].args))
        if op is Op.EQ and args[0].sort.kind != "float":
            gap = self._gap(term)
            return self.branch.decide(gap) and self.branch.decide(-gap)
        if term not in self.branch.lifted:
            self.branch.lifted[term] = self._variable(term) if op is Op.VAR else self._opaque(term)
        return self.branch.decide(self.branch.lifted[term] - 1)

    def require(self, fact: Term) -> None:
        """Restricts the branch to where the fact holds."""
        atom, wanted = (fact.args[0], False) if fact.op is Op.NOT else (fact, True)
        if atom not in self.branch.truths and atom.args and atom.args[0].sort.kind in ("bits", "int"):
            if atom.op in (Op.ULT, Op.SLT):
                difference = self.difference(atom)
                self.branch.suppose(-difference - 1 if wanted else difference)
                self.branch.truths[atom] = wanted
            elif atom.op is Op.EQ and wanted:
                difference = self.difference(atom)
                self.branch.suppose(difference)
                self.branch.suppose(-difference)
                self.branch.truths[atom] = True
        if self.truth(atom) != wanted:
            raise Impossible


def _concatenated(lifter: Lifter, term: Term) -> Poly:
    high, low = term.args
    return lifter.lift(high) * (1 << low.sort.width) + lifter.exact(low)


_LIFTS: dict[Op, Callable[[Lifter, Term], Poly]] = {
    Op.VAR: Lifter._variable,
    Op.ADD: lambda lifter, t: lifter.lift(t.args[0]) + lifter.lift(t.args[1]),
    Op.SUB: lambda lifter, t: lifter.lift(t.args[0]) - lifter.lift(t.args[1]),
    Op.NOT: lambda lifter, t: -lifter.lift(t.args[0]) - 1,
    Op.MUL: Lifter._product,
    Op.ITE: Lifter._selection,
    Op.CLZ: Lifter._leading_zeros,
    Op.EXTRACT: Lifter._extract,
    Op.CONCAT: _concatenated,
    **dict.fromkeys((Op.WRAP, Op.TAGGED), lambda lifter, t: lifter.lift(t.args[0])),
    **dict.fromkeys((Op.ZEXT, Op.UNSIGNED_VALUE), lambda lifter, t: lifter.exact(t.args[0])),
    **dict.fromkeys((Op.SEXT, Op.SIGNED_VALUE), lambda lifter, t: lifter.exact(t.args[0], signed=True)),
    **dict.fromkeys((Op.UDIV, Op.UREM, Op.SDIV, Op.SREM, Op.FLOORDIV), Lifter._division),
    **dict.fromkeys((Op.SHL, Op.LSHR, Op.ASHR), Lifter._shift),
    **dict.fromkeys((Op.AND, Op.OR, Op.XOR), Lifter._bitwise),
    **dict.fromkeys((Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX), Lifter._extreme),
    **dict.fromkeys((Op.POPC, Op.BREV, Op.MACRO, Op.TO_BITS, Op.FLOAT_TO_UINT, Op.FLOAT_TO_SINT), Lifter._opaque),
}
