"""Formulas over integer polynomials, the atoms that they are made of, and the bounds that asserted facts give."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import gcd, inf, prod
from typing import Literal, NamedTuple

from gpuspec.terms import Term
from warpproof.analysis.polynomials import Monomial, Poly

Bound = int | float  # a float only for an infinity
Range = tuple[Bound, Bound]
_PROPAGATION_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Formula:
    """Interned by a `System`."""

    kind: Literal["true", "nonnegative", "zero", "not", "and", "opaque"]
    poly: Poly | None = None
    parts: tuple["Formula", ...] = ()
    term: Term | None = None  # of an opaque one


TRUTH = Formula("true")
FALSITY = Formula("not", parts=(TRUTH,))


class Leaf(NamedTuple):
    """The value of a variable, or of a term that is not looked into."""

    term: Term
    signed: bool


class Quotient(NamedTuple):
    """Rounded down; zero unless the divisor is positive."""

    dividend: Poly
    divisor: Poly


class Remainder(NamedTuple):
    """A name for dividend - quotient * divisor, whose bounds are much closer than those of its terms."""

    dividend: Poly
    divisor: Poly
    value: Poly


class Selection(NamedTuple):
    condition: Formula
    yes: Poly
    no: Poly


Definition = Leaf | Quotient | Remainder | Selection


def _times(a: Bound, b: Bound) -> Bound:
    return 0 if a == 0 or b == 0 else a * b


def _product(a: Range, b: Range) -> Range:
    corners = [_times(x, y) for x in a for y in b]
    return min(corners), max(corners)


def _floor(a: Bound, b: Bound) -> Bound:
    """For a positive b."""
    if isinstance(a, float):
        return a
    return (0 if a >= 0 else -1) if isinstance(b, float) else a // b


def _negated(formula: Formula) -> Formula:
    return Formula("not", parts=(formula,))


def content(poly: Poly) -> int:
    """The greatest common divisor of the coefficients, the constant among them."""
    return gcd(*poly.terms.values())


class System:
    def __init__(self) -> None:
        self.definitions: list[Definition] = []
        self.ranges: list[Range] = []
        self.facts: list[Formula] = []
        self.bounded: set[int] = set()  # atoms of which a fact is kept as their range
        self.axioms: dict[int, list[Formula]] = {}  # true of an atom, beyond its definition
        self._atoms: dict[tuple[type, Definition], int] = {}
        self._formulas: dict[object, Formula] = {}
        self._decided: dict[Formula, Formula] = {}
        self._known: dict[Poly, Range] = {}  # of primitive polynomials

    # ---- Bounds

    def monomial_range(self, monomial: Monomial) -> Range:
        if len(monomial) == 1:
            return self.ranges[monomial[0]]
        whole: Range = (1, 1)
        for atom in monomial:
            whole = _product(whole, self.ranges[atom])
        low, high = self._known.get(Poly({monomial: 1}), whole)
        return max(low, whole[0]), min(high, whole[1])

    def range(self, poly: Poly) -> Range:
        low: Bound = 0
        high: Bound = 0
        for monomial, factor in poly.terms.items():
            a, b = self.monomial_range(monomial)
            low, high = (low + factor * a, high + factor * b) if factor > 0 else (low + factor * b, high + factor * a)
        if low != high and self._known:
            primitive, scale = poly.primitive()
            if primitive in self._known:
                a, b = _product(self._known[primitive], (scale, scale))
                low, high = max(low, a + poly.constant), min(high, b + poly.constant)
        return low, high

    def _narrow(self, primitive: Poly, low: Bound, high: Bound) -> bool:
        """Whether that is news."""
        monomial = next(iter(primitive.terms))
        is_atom = len(primitive.terms) == 1 and len(monomial) == 1
        old = self.ranges[monomial[0]] if is_atom else self._known.get(primitive, (-inf, inf))
        new = max(low, old[0]), min(high, old[1])
        if new[0] > new[1]:
            self.facts.append(FALSITY)
            return False
        if is_atom:
            self.ranges[monomial[0]] = new
        else:
            self._known[primitive] = new
            if len(primitive.terms) == 1 and isinstance(new[1], int):
                self._narrow_factors(monomial, new[1])
        return new != old

    def _narrow_factors(self, monomial: Monomial, high: int) -> None:
        for place, atom in enumerate(monomial):
            others = [self.ranges[other][0] for other in monomial[:place] + monomial[place + 1 :]]
            if min(others) >= 1 and high >= 0:
                self._narrow(Poly.atom(atom), -inf, high // int(prod(others)))

    def _note_nonnegative(self, poly: Poly) -> bool:
        primitive, scale = poly.primitive()
        if scale > 0:
            return self._narrow(primitive, -(poly.constant // scale), inf)
        return self._narrow(primitive, -inf, poly.constant // -scale)

    def _narrow_terms(self, poly: Poly) -> bool:
        """From poly >= 0: each of its terms is at least minus the most that the others can be."""
        greatest = {m: max(_times(f, end) for end in self.monomial_range(m)) for m, f in poly.terms.items()}
        unbounded = [monomial for monomial, high in greatest.items() if high == inf]
        total = sum(high for high in greatest.values() if isinstance(high, int))
        changed = False
        for monomial in unbounded or greatest:
            if monomial and len(unbounded) <= 1:
                others = total if unbounded else total - int(greatest[monomial])
                changed |= self._note_nonnegative(Poly({monomial: poly.terms[monomial], (): others}))
        return changed

    def _propagate(self, polys: list[Poly]) -> None:
        for _ in range(_PROPAGATION_ROUNDS):
            if True not in list(map(self._narrow_terms, polys)):
                return
            polys = []
            for primitive, (low, high) in self._known.items():
                polys += [primitive - low] if isinstance(low, int) else []
                polys += [-primitive + high] if isinstance(high, int) else []
            for atom, definition in enumerate(self.definitions):
                if not isinstance(definition, Leaf):
                    self._narrow(Poly.atom(atom), *self._defined_range(definition))

    def add_fact(self, fact: Formula) -> None:
        """From here on, formulas are simplified with the help of this one."""
        if fact.kind == "and":
            for part in fact.parts:
                self.add_fact(part)
            return
        if fact is TRUTH:
            return
        if fact.kind == "nonnegative" and fact.poly is not None and fact.poly.degree == len(fact.poly.atoms()) == 1:
            self.bounded |= fact.poly.atoms()
        else:
            self.facts.append(fact)
        opposite = self.not_(fact)
        self._decided |= {fact: TRUTH, opposite: FALSITY}
        implied = []
        if fact.poly is not None:
            implied = [fact.poly] if fact.kind == "nonnegative" else [fact.poly, -fact.poly]
        elif opposite.kind == "zero" and opposite.poly is not None:
            implied = [side - 1 for side in (opposite.poly, -opposite.poly) if self.range(side)[0] >= 0]
        for poly in implied:
            self._note_nonnegative(poly)
        self._propagate(implied)

    def forget_facts(self) -> None:
        self.facts, self._decided, self._known = [], {}, {}

    def bound(self, poly: Poly, low: Bound, high: Bound) -> None:
        """For bounds that the facts imply."""
        for gap in (isinstance(low, int) and poly - low, isinstance(high, int) and -poly + high):
            if gap:
                self.add_fact(self.nonnegative(gap))

    # ---- Formulas

    def _interned(self, key: object, formula: Formula) -> Formula:
        formula = self._formulas.setdefault(key, formula)
        return self._decided.get(formula, formula)

    def opaque(self, term: Term) -> Formula:
        return self._interned(term, Formula("opaque", term=term))

    def nonnegative(self, poly: Poly) -> Formula:
        low, high = self.range(poly)
        if low >= 0 or high < 0:
            return TRUTH if low >= 0 else FALSITY
        primitive, scale = poly.primitive()
        reduced = primitive * (1 if scale > 0 else -1) + poly.constant // abs(scale)
        return self._interned(("nonnegative", reduced), Formula("nonnegative", reduced))

    def zero(self, poly: Poly) -> Formula:
        low, high = self.range(poly)
        if low == high or not low <= 0 <= high:
            return TRUTH if low == high == 0 else FALSITY
        primitive, scale = poly.primitive()
        if poly.constant % scale:
            return FALSITY
        reduced = primitive + poly.constant // scale
        return self._interned(("zero", reduced), Formula("zero", reduced))

    def not_(self, formula: Formula) -> Formula:
        if formula is TRUTH:
            return FALSITY
        if formula.kind == "not":
            return formula.parts[0]
        if formula.kind == "nonnegative" and formula.poly is not None:
            opposite = -formula.poly - 1
            return self._interned(("nonnegative", opposite), Formula("nonnegative", opposite))
        return self._interned(("not", formula), Formula("not", parts=(formula,)))

    def all_of(self, formulas: Iterable[Formula]) -> Formula:
        parts = tuple(
            dict.fromkeys(p for f in formulas for p in (f.parts if f.kind == "and" else [f]) if p is not TRUTH)
        )
        if FALSITY in parts or len(parts) < 2:
            return FALSITY if FALSITY in parts else parts[0] if parts else TRUTH
        return self._interned(parts, Formula("and", parts=parts))

    def any_of(self, formulas: Iterable[Formula]) -> Formula:
        return self.not_(self.all_of(map(self.not_, formulas)))

    def implies(self, premise: Formula, conclusion: Formula) -> Formula:
        return self.any_of([self.not_(premise), conclusion])

    # ---- Atoms

    def _defined_range(self, definition: Definition) -> Range:
        if isinstance(definition, Selection):
            (a, b), (c, d) = self.range(definition.yes), self.range(definition.no)
            return min(a, c), max(b, d)
        if isinstance(definition, Remainder):
            least, greatest = self.range(definition.dividend)
            return 0, min(self.range(definition.divisor)[1] - 1, greatest if least >= 0 else inf)
        if isinstance(definition, Quotient):
            least, greatest = self.range(definition.divisor)
            divisors = (max(least, 1), max(greatest, 1))
            corners = [_floor(end, divisor) for end in self.range(definition.dividend) for divisor in divisors]
            corners += [0] if least < 1 else []
            return min(corners), max(corners)
        if definition.term.sort.kind == "int":
            return -inf, inf
        mask = definition.term.sort.mask
        return (-(mask >> 1) - 1, mask >> 1) if definition.signed else (0, mask)

    def atom(self, definition: Definition) -> Poly:
        key = type(definition), definition
        if key not in self._atoms:
            self._atoms[key] = len(self.definitions)
            self.ranges.append(self._defined_range(definition))
            self.definitions.append(definition)
        low, high = self.ranges[self._atoms[key]]
        return Poly.of(int(low)) if low == high and not isinstance(definition, Leaf) else Poly.atom(self._atoms[key])

    def select(self, condition: Formula, yes: Poly, no: Poly) -> Poly:
        """What both sides share stays outside the selection, so that products and multiples still line up."""
        if condition is TRUTH or condition is FALSITY or yes == no:
            return no if condition is FALSITY else yes
        if condition.kind == "not":
            return self.select(condition.parts[0], no, yes)
        if condition.kind == "nonnegative" and condition.poly is not None:
            if condition in (self.nonnegative(no - yes), self.nonnegative(no - yes - 1)):
                return self.minimum(yes, no)
            if condition in (self.nonnegative(yes - no), self.nonnegative(yes - no - 1)):
                return self.maximum(yes, no)
        zero = condition.poly if condition.kind == "zero" else None
        if zero is not None and len(zero.terms) == 1 and not (yes - no).divided(zero)[1].terms:
            return no  # the sides are equal where the condition holds
        common = Poly({monomial: factor for monomial, factor in yes.terms.items() if no.terms.get(monomial) == factor})
        common += min(yes.constant, no.constant) - common.constant
        yes, no = yes - common, no - common
        shared = set.intersection(*map(set, [*yes.terms, *no.terms]))
        factor = Poly({tuple(sorted(shared)): gcd(content(yes), content(no))})
        return common + factor * self.atom(Selection(condition, yes.divided(factor)[0], no.divided(factor)[0]))

    def _extreme(self, takes_a: Formula, a: Poly, b: Poly, pick: Callable[[Bound, Bound], Bound]) -> Poly:
        if takes_a is TRUTH or takes_a is FALSITY:
            return a if takes_a is TRUTH else b
        chosen = self.atom(Selection(takes_a, a, b))
        if not chosen.is_constant:
            self._narrow(chosen, *map(pick, self.range(a), self.range(b)))
        return chosen

    def minimum(self, a: Poly, b: Poly) -> Poly:
        return self._extreme(self.nonnegative(b - a), a, b, min)

    def maximum(self, a: Poly, b: Poly) -> Poly:
        return self._extreme(self.nonnegative(a - b), a, b, max)

    def _whole_part(self, poly: Poly, divisor: int) -> int | None:
        """poly // divisor, if that is a constant."""
        low, high = (_floor(end, divisor) for end in self.range(poly))
        return int(low) if low == high else None

    def _by_constant(self, dividend: Poly, divisor: int) -> Poly:
        """The quotient keeps what is known of the dividend, however it is taken apart."""
        quotient = self._taken_apart(dividend, divisor)
        low, high = (_floor(end, divisor) for end in self.range(dividend))
        if not quotient.is_constant and isinstance(low, int) and isinstance(high, int):
            self._note_nonnegative(quotient - low)
            self._note_nonnegative(-quotient + high)
        return quotient

    def _taken_apart(self, dividend: Poly, divisor: int) -> Poly:
        if divisor == 1:
            return dividend
        if (whole := self._whole_part(dividend, divisor)) is not None:
            return Poly.of(whole)
        multiples = Poly({m: f // divisor for m, f in dividend.terms.items() if f % divisor == 0 or not m})
        rest = dividend - multiples * divisor
        if (whole := self._whole_part(rest, divisor)) is not None:
            return multiples + whole
        # (g * a + b) // (g * d) is (a + b // g) // d, which is simpler if b // g is a constant.
        for common in sorted({gcd(f, divisor) for m, f in rest.terms.items() if m} - {1}, reverse=True):
            upper = Poly({m: f // common for m, f in rest.terms.items() if f % common == 0 and m})
            if (carry := self._whole_part(rest - upper * common, common)) is not None:
                return multiples + self._by_constant(upper + carry, divisor // common)
        # (a // b + c) // d is (a + c * b) // (b * d).
        (monomial, factor), *others = [term for term in rest.terms.items() if term[0]]
        inner = self.definitions[monomial[0]]
        if not others and factor == len(monomial) == 1 and isinstance(inner, Quotient) and inner.divisor.is_constant:
            first = inner.divisor.constant
            return multiples + self._by_constant(inner.dividend + rest.constant * first, first * divisor)
        return multiples + self.atom(Quotient(rest, Poly.of(divisor)))

    def quotient(self, dividend: Poly, divisor: Poly) -> Poly:
        """Rounded down; zero unless the divisor is positive."""
        if divisor.is_constant:
            return self._by_constant(dividend, divisor.constant) if divisor.constant > 0 else Poly.of(0)
        common = content(divisor)
        if common > 1:
            return self.quotient(self._by_constant(dividend, common), divisor.divided(Poly.of(common))[0])
        if len(divisor.terms) == 1:
            whole, rest = dividend.divided(divisor)
            if self.range(rest)[0] >= 0 and self.range(divisor - rest)[0] > 0:
                return whole
        is_new = (Quotient, Quotient(dividend, divisor)) not in self._atoms
        quotient = self.atom(Quotient(dividend, divisor))
        if is_new and not quotient.is_constant and self.range(divisor)[0] >= 1:
            self._bound_digit(quotient, dividend, divisor)
        return quotient

    def _bound_digit(self, quotient: Poly, dividend: Poly, divisor: Poly) -> None:
        """From x < rows * cols follows x // cols < rows, which keeps each digit of an index linear."""
        atom = min(dividend.atoms(), default=None)
        known = [*self.facts, *self.axioms.get(atom or 0, ())]
        limits = [fact.poly + dividend + 1 for fact in known if fact.kind == "nonnegative" and fact.poly is not None]
        if atom is not None and dividend == Poly.atom(atom) and isinstance(inner := self.definitions[atom], Remainder):
            limits.append(inner.divisor)
        for limit in limits:
            if limit.degree > divisor.degree and limit.atoms().isdisjoint(dividend.atoms()):
                radix, rest = limit.divided(divisor)
                if not rest.terms:
                    self.axioms.setdefault(min(quotient.atoms()), []).append(
                        Formula("nonnegative", radix - quotient - 1)
                    )
                    self._narrow(quotient, -inf, self.range(radix)[1] - 1)

    def remainder(self, dividend: Poly, divisor: Poly) -> Poly:
        """What `quotient` leaves."""
        value = dividend - self.quotient(dividend, divisor) * divisor
        is_plain = self.range(value)[0] >= 0 and self.range(divisor - value)[0] > 0
        if is_plain or self.range(divisor)[0] < 1:
            return value
        common = Poly.of(gcd(content(dividend), content(divisor)))
        if divisor.is_constant:  # so that equal remainders have one name
            dividend = Poly({m: factor for m, factor in dividend.terms.items() if factor % divisor.constant})
            common = Poly.of(gcd(content(dividend), divisor.constant))
        return common * self.atom(Remainder(*(part.divided(common)[0] for part in (dividend, divisor, value))))

    def atoms_under(self, poly: Poly) -> set[int]:
        """Its own, and those that they are made of."""
        found, pending = set[int](), list(poly.atoms())
        while pending:
            if (atom := pending.pop()) not in found:
                found.add(atom)
                pending += [each for part in self.definitions[atom] if isinstance(part, Poly) for each in part.atoms()]
        return found

    def expanded(self, poly: Poly) -> Poly:
        """Without the names of remainders."""
        while named := [atom for atom in poly.atoms() if isinstance(self.definitions[atom], Remainder)]:
            definition = self.definitions[max(named)]
            assert isinstance(definition, Remainder)
            poly = poly.substituted(max(named), definition.value)
        return poly

    def defining(self, atom: int) -> list[Formula]:
        """What must be said of an atom, beside its range. Nothing here is simplified, as that might rest on itself."""
        definition, value = self.definitions[atom], Poly.atom(atom)
        said = list(self.axioms.get(atom, ()))

        def implied(condition: Formula, *conclusions: Formula) -> Formula:
            return Formula(
                "not", parts=(Formula("and", parts=(condition, _negated(Formula("and", parts=conclusions)))),)
            )

        if isinstance(definition, Selection):
            said.append(implied(definition.condition, Formula("zero", value - definition.yes)))
            said.append(implied(_negated(definition.condition), Formula("zero", value - definition.no)))
        elif isinstance(definition, Remainder):
            said.append(Formula("zero", value - definition.value))
        elif isinstance(definition, Quotient):
            dividend, divisor = definition
            remainder, is_positive = dividend - value * divisor, Formula("nonnegative", divisor - 1)
            within = [Formula("nonnegative", remainder), Formula("nonnegative", divisor - remainder - 1)]
            if self.range(divisor)[0] >= 1:
                return said + within
            said += [implied(is_positive, *within), implied(_negated(is_positive), Formula("zero", value))]
        return said
