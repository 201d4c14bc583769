"""From terms to polynomials and formulas. Wrap-around is kept exactly, and dropped only where bounds rule it out.

What has no translation becomes an unknown of its own, so a formula holds wherever its term does, and perhaps elsewhere.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from gpuspec.terms import BOOL, Op, Term, const, postorder
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from warpproof.analysis.integers.system import FALSITY, TRUTH, Formula, Leaf, System, content
from warpproof.analysis.intervals import runs_of_ones
from warpproof.analysis.polynomials import Poly

_READS_AS_SIGNED = frozenset({Op.SLT, Op.SIGNED_VALUE, Op.SEXT, Op.SMIN, Op.SMAX, Op.SDIV, Op.SREM, Op.ASHR})
_BITWISE = (Op.AND, Op.OR, Op.XOR)
_MAX_DEPTH = 120
_MAX_BITS_ONE_BY_ONE = 10
_MAX_PRODUCT_TERMS = 200
_MAX_SIZE_OF_A_BOUND = 12
_sizes: WeakKeyDictionary[Term, tuple[bool, int]] = WeakKeyDictionary()


def ordered_conjuncts(term: Term) -> list[Term]:
    found, pending, seen = [], [term], set()
    while pending:
        part = pending.pop()
        if part in seen:
            continue
        seen.add(part)
        if part.op is Op.AND:
            pending += reversed(part.args)
        elif part.op is Op.NOT and part.args[0].op is Op.OR:
            pending += [T.not_(arg) for arg in reversed(part.args[0].args)]
        else:
            found.append(part)
    return found


def _size(term: Term) -> tuple[bool, int]:
    """Whether it has several variables, and how many parts."""
    if term not in _sizes:
        parts = postorder([term])
        _sizes[term] = sum(part.op is Op.VAR for part in parts) > 1, len(parts)
    return _sizes[term]


def _divisor_of_remainder(difference: Term) -> Term | None:
    """The d of a - (a // d) * d, which is how unbounded integers spell a remainder."""
    dividend, product = difference.args
    for quotient, divisor in (product.args, product.args[::-1]) if product.op is Op.MUL else ():
        if quotient.op is Op.FLOORDIV and quotient.args == (dividend, divisor):
            return divisor
    return None


class Translation:
    def __init__(self, roots: Sequence[Term], *, ignores_wraps: bool = False) -> None:
        """`roots` only hint at which variables are signed. With `ignores_wraps` the outcome is a mere guess."""
        self.system = System()
        self._ignores_wraps = ignores_wraps
        self._signed = {arg for term in postorder(roots) if term.op in _READS_AS_SIGNED for arg in term.args}
        self._leaves: dict[Term, Poly] = {}
        self._residues: dict[Term, Poly] = {}
        self._formulas: dict[Term, Formula] = {}
        self._possible_bits: dict[Term, int] = {}
        self._hopes: dict[Formula, set[int]] = {}  # each with the atoms that it would do away with
        self._depth = 0

    def assume(self, facts: Sequence[Term]) -> None:
        """Small facts go first, since their bounds simplify the others."""
        parts = dict.fromkeys(part for fact in facts for part in ordered_conjuncts(fact))
        for part in sorted(parts, key=_size):
            fact = self.formula(part)
            self.system.add_fact(fact)
            if fact.kind == "zero" and fact.poly is not None:
                self._eliminate(self.system.expanded(fact.poly))
            if _size(part)[1] <= _MAX_SIZE_OF_A_BOUND:  # what was translated before it may be simpler now
                self._residues, self._formulas, self._possible_bits, self._hopes = {}, {}, {}, {}

    def innermost_hopes(self) -> list[Formula]:
        """Bounds that would spare a wrap-around or a case of a division, and rest on no other that is open."""
        open_atoms = set().union(*self._hopes.values())
        return [
            hope
            for hope in self._hopes
            if not any(open_atoms & self.system.atoms_under(part.poly) for part in hope.parts or [hope] if part.poly)
        ]

    def start_over(self, implied: Sequence[Formula]) -> None:
        """Forgets the facts, but not the atoms and their ranges."""
        self._residues, self._formulas, self._possible_bits, self._hopes = {}, {}, {}, {}
        self.system.forget_facts()
        for bound in implied:
            self.system.add_fact(bound)

    def _eliminate(self, zero: Poly) -> None:
        """After x == 4 * q, or x == y * z, a product with x shows that."""
        terms = {monomial: factor for monomial, factor in zero.terms.items() if monomial}
        for monomial, factor in terms.items() if len(terms) <= 2 else ():
            leaf = self.system.definitions[monomial[0]]
            value = Poly({monomial: 1}) - zero * factor
            is_plain = len(monomial) == abs(factor) == 1 and isinstance(leaf, Leaf) and monomial[0] not in value.atoms()
            if is_plain and isinstance(leaf, Leaf) and self._leaves.get(leaf.term) == Poly({monomial: 1}):
                self.system.bound(value, *self.system.ranges[monomial[0]])
                self._leaves[leaf.term] = value
                return

    # ---- Conditions

    def formula(self, term: Term) -> Formula:
        if term not in self._formulas:
            self._depth += 1
            self._formulas[term] = self._formula(term) if self._depth < _MAX_DEPTH else self.system.opaque(term)
            self._depth -= 1
        return self._formulas[term]

    def _either(self, condition: Formula, yes: Formula, no: Formula) -> Formula:
        system = self.system
        return system.any_of([system.all_of([condition, yes]), system.all_of([system.not_(condition), no])])

    def _formula(self, term: Term) -> Formula:
        system, args = self.system, term.args
        match term.op:
            case Op.CONST:
                return TRUTH if term.value else FALSITY
            case Op.NOT:
                return system.not_(self.formula(args[0]))
            case Op.AND:
                return system.all_of([self.formula(part) for part in ordered_conjuncts(term)])
            case Op.OR:
                return system.not_(system.all_of([self.formula(part) for part in ordered_conjuncts(T.not_(term))]))
            case Op.TAGGED:
                return self.formula(args[0])
            case Op.ITE:
                return self._either(*map(self.formula, args))
            case Op.XOR | Op.EQ if args[0].sort is BOOL:
                a, b = map(self.formula, args)
                same = self._either(a, b, system.not_(b))
                return same if term.op is Op.EQ else system.not_(same)
            case Op.EQ if args[0].sort.kind != "float":
                return self._equal(*args)
            case Op.ULT | Op.SLT:
                low, high = (self.value(arg, signed=term.op is Op.SLT) for arg in args)
                return system.nonnegative(self._rejoined(high - low) - 1)
        return system.opaque(term)

    def _equal(self, a: Term, b: Term) -> Formula:
        difference = self.residue(a) - self.residue(b)
        low, high = self.system.range(difference)
        if a.sort.kind == "int" or max(-low, high) <= a.sort.mask:
            return self.system.zero(difference)
        return self.system.zero(self.value(a, signed=False) - self.value(b, signed=False))

    # ---- Numbers

    def value(self, term: Term, *, signed: bool) -> Poly:
        if term.op is Op.VAR and term not in self._leaves:  # its first use decides, which a bound on it should be
            self._leaves[term] = self.system.atom(Leaf(term, signed))
        residue = self.residue(term)
        if term.sort.kind == "int" or (self._ignores_wraps and not residue.is_constant):
            return residue
        modulus = term.sort.mask + 1
        shifted = residue + modulus // 2 if signed else residue
        wraps = self.system.quotient(shifted, Poly.of(modulus))
        if not wraps.is_constant:
            self._hope([shifted, -shifted + modulus - 1], wraps.atoms() - residue.atoms())
        return residue - wraps * modulus

    def _hope(self, nonnegative: list[Poly], spared: frozenset[int]) -> None:
        hope = self.system.all_of(map(self.system.nonnegative, nonnegative))
        if hope is not TRUTH and hope is not FALSITY:
            self._hopes.setdefault(hope, set()).update(spared)

    def residue(self, term: Term) -> Poly:
        """A number that a bit-vector is congruent to; an unbounded integer's value."""
        if term not in self._residues:
            self._depth += 1
            found = self._residue(term) if self._depth < _MAX_DEPTH else None
            self._residues[term] = self._leaf(term) if found is None else found
            self._depth -= 1
        return self._residues[term]

    def _leaf(self, term: Term) -> Poly:
        if term not in self._leaves:
            self._leaves[term] = self.system.atom(Leaf(term, term in self._signed))
        return self._leaves[term]

    def _rejoined(self, total: Poly) -> Poly:
        """A quotient and its remainder may be put together again."""
        return min(total, self.system.expanded(total), key=lambda poly: len(poly.terms))

    def _shifted_right(self, poly: Poly, count: int) -> Poly:
        return self.system.quotient(poly, Poly.of(1 << count))

    def _residue(self, term: Term) -> Poly | None:
        system, args, width = self.system, term.args, term.sort.width
        match term.op:
            case Op.CONST:
                return Poly.of(term.value if term.sort.kind == "int" else to_signed(term.value, width))
            case Op.ADD:
                return self._rejoined(self.residue(args[0]) + self.residue(args[1]))
            case Op.SUB if (divisor := _divisor_of_remainder(term)) is not None:
                value = self.residue(divisor)
                if system.range(value)[0] >= 1:
                    return system.remainder(self.residue(args[0]), value)
                return self.residue(args[0]) - self.residue(args[1])
            case Op.SUB:
                return self.residue(args[0]) - self.residue(args[1])
            case Op.MUL:
                a, b = map(self.residue, args)
                return a * b if len(a.terms) * len(b.terms) <= _MAX_PRODUCT_TERMS else None
            case Op.NOT:
                return -self.residue(args[0]) - 1
            case Op.WRAP | Op.TAGGED:
                return self.residue(args[0])
            case Op.ZEXT | Op.UNSIGNED_VALUE:
                return self.value(args[0], signed=False)
            case Op.SEXT | Op.SIGNED_VALUE:
                return self.value(args[0], signed=True)
            case Op.EXTRACT:
                return self._shifted_right(self.residue(args[0]), term.param)
            case Op.CONCAT:
                return self.residue(args[0]) * (1 << args[1].sort.width) + self.value(args[1], signed=False)
            case Op.SHL if args[1].value is not None:
                return self.residue(args[0]) * (1 << min(args[1].value, width))
            case Op.LSHR | Op.ASHR if args[1].value is not None:
                return self._shifted_right(self.value(args[0], signed=term.op is Op.ASHR), min(args[1].value, width))
            case Op.ITE:
                condition = self.formula(args[0])
                if condition is TRUTH or condition is FALSITY:
                    return self.residue(args[1] if condition is TRUTH else args[2])
                return system.select(condition, self.residue(args[1]), self.residue(args[2]))
            case Op.UMIN | Op.SMIN | Op.UMAX | Op.SMAX:
                a, b = (self.value(arg, signed=term.op in (Op.SMIN, Op.SMAX)) for arg in args)
                return system.minimum(a, b) if term.op in (Op.UMIN, Op.SMIN) else system.maximum(a, b)
            case Op.UREM if args[1].value is not None and args[1].value.bit_count() == 1:
                return self._masked(args[0], args[1].value - 1)
            case Op.UDIV | Op.UREM | Op.SDIV | Op.SREM | Op.FLOORDIV:
                return self._divided(term)
            case Op.AND if args[1].value is not None:
                return self._masked(args[0], args[1].value)
            case Op.AND:
                return self._both(*args)
            case Op.OR:
                return self.residue(args[0]) + self.residue(args[1]) - self._both(*args)
            case Op.XOR:
                return self.residue(args[0]) + self.residue(args[1]) - self._both(*args) * 2
        return None

    def _divided(self, term: Term) -> Poly:
        """Exact for a positive divisor."""
        system = self.system
        dividend, divisor = (self.value(arg, signed=term.op in (Op.SDIV, Op.SREM)) for arg in term.args)
        divide = system.remainder if term.op in (Op.UREM, Op.SREM) else system.quotient
        exact = divide(dividend, divisor)
        if term.op in (Op.SDIV, Op.SREM) and not self._ignores_wraps:
            exact = system.select(system.nonnegative(dividend), exact, -divide(-dividend, divisor))
            self._hope([dividend], exact.atoms() - dividend.atoms() - divisor.atoms())
        positive = system.nonnegative(divisor - 1)
        return exact if positive is TRUTH or self._ignores_wraps else system.select(positive, exact, self._leaf(term))

    # ---- Bits

    def _masked(self, term: Term, mask: int) -> Poly:
        """The unsigned value of term & mask."""
        if term.op in (Op.OR, Op.XOR) and term.args[1].value is None and mask != term.sort.mask:
            parts = [T.and_(arg, const(term.sort, mask)) for arg in term.args]
            return self.value((T.or_ if term.op is Op.OR else T.xor)(*parts), signed=False)
        whole, total = self.residue(term), Poly.of(0)
        for low, high in runs_of_ones(mask):
            upper = self._shifted_right(whole, low)
            if high < term.sort.width:
                upper = self.system.remainder(upper, Poly.of(1 << high - low))
            elif not self._ignores_wraps:
                upper -= self._shifted_right(whole, high) * (1 << high - low)
            total += upper * (1 << low)
        return total

    def _possible(self, term: Term) -> int:
        """The bits that may be set."""
        if term in self._possible_bits:
            return self._possible_bits[term]
        residue, args, possible = self.residue(term), term.args, term.sort.mask
        low, high = self.system.range(residue)
        if low >= 0 and high < possible:
            possible = (1 << int(high).bit_length()) - 1
        divisor = content(residue)
        possible &= -(divisor & -divisor)
        if term.op is Op.CONST:
            possible = term.value
        elif term.op in _BITWISE:
            a, b = map(self._possible, args)
            possible &= a & b if term.op is Op.AND else a | b
        elif term.op in (Op.SHL, Op.LSHR) and args[1].value is not None:
            count = min(args[1].value, term.sort.width)
            possible &= self._possible(args[0]) << count if term.op is Op.SHL else self._possible(args[0]) >> count
        elif term.op is Op.ZEXT:
            possible &= self._possible(args[0])
        elif term.op is Op.EXTRACT:
            possible &= self._possible(args[0]) >> term.param
        elif term.op is Op.ITE:
            possible &= self._possible(args[1]) | self._possible(args[2])
        self._possible_bits[term] = possible
        return possible

    def _both(self, a: Term, b: Term) -> Poly:
        """The unsigned value of a & b."""
        system, shared = self.system, self._possible(a) & self._possible(b)
        if b.value is not None:
            return self._masked(a, shared)
        if shared.bit_count() <= _MAX_BITS_ONE_BY_ONE:
            total = Poly.of(0)
            for bit in (1 << place for place in range(shared.bit_length()) if shared >> place & 1):
                is_set = system.all_of(system.nonnegative(self._masked(x, bit) - 1) for x in (a, b))
                total += system.select(is_set, Poly.of(bit), Poly.of(0))
            return total
        both = system.atom(Leaf(T.and_(a, b), signed=False))
        at_most = [system.nonnegative(self.value(x, signed=False) - both) for x in (a, b)]
        system.axioms.setdefault(min(both.atoms()), at_most)
        return both
