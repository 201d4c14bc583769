"""Sparse integer polynomials over numbered atoms.

SymPy's rings need their generators in advance, while lifting makes atoms as it goes, and importing SymPy takes
longer than most proofs. So the ring operations are here, and SymPy divides by what is not a monomial.
"""

import math
from functools import cache

Monomial = tuple[int, ...]  # atoms in order, repeated for powers
Shape = frozenset[tuple[Monomial, bool]]  # a polynomial without its constant, and with only the signs of its factors


class Poly:
    """Immutable. It may keep the dictionary that it is given."""

    __slots__ = ("_atoms", "_hash", "_primitive", "_shape", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = {m: factor for m, factor in terms.items() if factor} if 0 in terms.values() else terms
        self._hash: int | None = None
        self._atoms: frozenset[int] | None = None
        self._primitive: tuple[Poly, int] | None = None
        self._shape: Shape | None = None

    @staticmethod
    def of(value: "Poly | int") -> "Poly":
        return value if isinstance(value, Poly) else Poly({(): value} if value else {})

    @staticmethod
    @cache
    def atom(index: int) -> "Poly":
        return Poly({(index,): 1})

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __repr__(self) -> str:
        return " + ".join("*".join([str(c), *[f"a{i}" for i in m]]) for m, c in self.terms.items()) or "0"

    def _plus(self, other: "Poly | int", sign: int) -> "Poly":
        total = self.terms.copy()
        for monomial, factor in other.terms.items() if isinstance(other, Poly) else [((), other)]:
            if updated := total.get(monomial, 0) + sign * factor:
                total[monomial] = updated
            else:
                total.pop(monomial, None)
        result = Poly(total)
        if not isinstance(other, Poly):
            result._atoms, result._primitive, result._shape = self._atoms, self._primitive, self._shape
        return result

    def __add__(self, other: "Poly | int") -> "Poly":
        return self._plus(other, 1)

    def __neg__(self) -> "Poly":
        return self * -1

    def __sub__(self, other: "Poly | int") -> "Poly":
        return self._plus(other, -1)

    def __mul__(self, other: "Poly | int") -> "Poly":
        if not isinstance(other, Poly):
            if other == 1:
                return self
            return Poly({monomial: factor * other for monomial, factor in self.terms.items()})
        product: dict[Monomial, int] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                monomial = tuple(sorted(left + right)) if left and right else left or right
                product[monomial] = product.get(monomial, 0) + a * b
        return Poly(product)

    @property
    def constant(self) -> int:
        return self.terms.get((), 0)

    @property
    def is_constant(self) -> bool:
        return not any(self.terms)  # the monomial of a constant is the empty tuple

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    def atoms(self) -> frozenset[int]:
        if self._atoms is None:
            self._atoms = frozenset().union(*self.terms)
        return self._atoms

    def shape(self) -> Shape:
        if self._shape is None:
            self._shape = frozenset([(monomial, factor > 0) for monomial, factor in self.terms.items() if monomial])
        return self._shape

    def primitive(self) -> tuple["Poly", int]:
        """(p, k) with self = k * p + self.constant; all multiples of a polynomial share one p."""
        if self._primitive is None:
            terms = self.terms.copy()
            terms.pop((), None)
            scale = math.gcd(*terms.values()) * (1 if terms[max(terms)] > 0 else -1)
            if scale != 1:
                terms = {monomial: factor // scale for monomial, factor in terms.items()}
            self._primitive = Poly(terms), scale
        return self._primitive

    def substituted(self, atom: int, value: "Poly") -> "Poly":
        if atom not in self.atoms():
            return self
        total = Poly({monomial: factor for monomial, factor in self.terms.items() if atom not in monomial})
        for monomial, factor in self.terms.items():
            if atom in monomial:
                part = Poly({tuple(other for other in monomial if other != atom): factor})
                for _ in range(monomial.count(atom)):
                    part = part * value
                total = total + part
        return total

    def divided(self, divisor: "Poly") -> tuple["Poly", "Poly"]:
        """(q, r) with self = q * divisor + r, where q takes the parts that are plain multiples."""
        if len(divisor.terms) > 1:
            return _divided_by_sympy(self, divisor)
        ((atoms, scale),) = divisor.terms.items()
        quotient, remainder = {}, {}
        for monomial, factor in self.terms.items():
            rest = list(monomial)
            if factor % scale == 0 and all(monomial.count(atom) >= atoms.count(atom) for atom in atoms):
                for atom in atoms:
                    rest.remove(atom)
                quotient[tuple(rest)] = factor // scale
            else:
                remainder[monomial] = factor
        return Poly(quotient), Poly(remainder)


def _divided_by_sympy(dividend: Poly, divisor: Poly) -> tuple[Poly, Poly]:
    if dividend.atoms().isdisjoint(divisor.atoms()):
        return Poly({}), dividend
    from sympy import ZZ, grlex, ring

    atoms = sorted(dividend.atoms() | divisor.atoms(), reverse=True)
    domain = ring([f"a{atom}" for atom in atoms], ZZ, grlex)[0]
    a, b = (domain({tuple(map(m.count, atoms)): c for m, c in p.terms.items()}) for p in (dividend, divisor))
    terms = {}
    for powers, factor in a.div(b)[0].terms():
        terms[tuple(sorted(atom for atom, power in zip(atoms, powers, strict=True) for _ in range(power)))] = int(
            factor
        )
    remainder = dividend - Poly(terms) * divisor
    return (Poly(terms), remainder) if len(remainder.terms) <= len(dividend.terms) else (Poly({}), dividend)
