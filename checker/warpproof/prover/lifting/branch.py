"""One branch of a lifted proof: integer atoms, bounds on polynomials over them, and samples to guess from."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpuspec.evaluator import Array
from gpuspec.terms import Term
from warpproof.analysis.polynomials import Poly
from warpproof.prover.lifting.linear import LinearProver

FEW_VALUES = 3
Bounds = tuple[Any, Any]  # ints, or None where there is no bound
_UNBOUNDED: Bounds = None, None


class Impossible(Exception):
    """The facts contradict each other, so the branch is closed."""


class Split(Exception):
    """The branch must be divided into `row >= 0` and `row < 0`."""

    def __init__(self, row: Poly) -> None:
        self.row = row


class Atom(NamedTuple):
    samples: Array
    defined_by: tuple[Poly, ...]
    divisor: Poly | None  # of a quotient


def _tightest(a: Bounds, b: Bounds) -> Bounds:
    low = a[0] if b[0] is None else b[0] if a[0] is None else max(a[0], b[0])
    return low, a[1] if b[1] is None else b[1] if a[1] is None else min(a[1], b[1])


def _scaled(bounds: Bounds, factor: int, offset: int = 0) -> Bounds:
    low, high = bounds if factor > 0 else bounds[::-1]
    return None if low is None else low * factor + offset, None if high is None else high * factor + offset


def _times(a: Bounds, b: Bounds) -> Bounds:
    if None not in a and None not in b:
        corners = [x * y for x in a for y in b]
        return min(corners), max(corners)
    return a[0] * b[0] if a[0] is not None and b[0] is not None and min(a[0], b[0]) >= 0 else None, None


@lru_cache(maxsize=1024)
def _as_rows(poly: Poly, low: int | None, high: int | None) -> list[Poly]:
    return ([] if low is None else [poly - low]) + ([] if high is None else [-poly + high])


def _never_divides(divisors: Bounds, dividend: Poly) -> bool:
    """Only powers of two divide a power of two."""
    low, high = divisors
    holds_no_power = None not in divisors and low > 1 and (low - 1).bit_length() == high.bit_length()
    return holds_no_power and dividend.is_constant and abs(dividend.constant).bit_count() == 1


class Branch:
    """Every atom stands for one integer function of the inputs, and every bound is true of all inputs here."""

    def __init__(self, prover: LinearProver, sample_count: int) -> None:
        self.prover = prover
        self.atoms: list[Atom] = []
        self.bounds: dict[Poly, Bounds] = {}  # keyed by primitive polynomials
        self.lifted: dict[Term, Poly] = {}  # each equal to its term modulo 2^width
        self.variables: dict[Term, Poly] = {}
        self.truths: dict[Term, bool] = {}
        self.quotients: dict[tuple[Poly, Poly], Poly] = {}
        self.conjunctions: dict[frozenset[Term], Poly] = {}  # the atom for each bitwise and
        self._conditions: list[Poly] = []
        self.live: Array = np.arange(sample_count)
        self.rare = False  # no sample lies in this branch; `live` then holds its parent's
        self.unprovable: set[Poly] = set()
        self._solved: list[tuple[int, Poly]] = []
        self._count = sample_count

    def fork(self) -> "Branch":
        """Shares no list, set or dictionary with this one. They are found by type, so that none can be forgotten."""
        fork = copy.copy(self)
        for name, held in vars(self).items():
            if isinstance(held, list | dict | set):
                setattr(fork, name, held.copy())
        return fork

    def current(self, poly: Poly) -> Poly:
        """Without the atoms that equalities have removed."""
        for atom, value in self._solved:
            poly = poly.substituted(atom, value)
        return poly

    def values(self, poly: Poly) -> Array:
        """At every sample, live or not."""
        total = np.zeros(self._count, object)
        for monomial, factor in poly.terms.items():
            part: Any = factor
            for atom in monomial:
                part = part * self.atoms[atom].samples
            total = total + part
        return total

    def seen(self, poly: Poly) -> list[int]:
        return sorted(set(self.values(poly)[self.live]))

    def range(self, poly: Poly) -> Bounds:
        low: Any = poly.constant
        high: Any = low
        if poly.is_constant:
            return low, high
        for monomial, factor in poly.terms.items():
            if monomial:
                part = self.bounds.get(Poly.atom(monomial[0]), _UNBOUNDED)
                for atom in monomial[1:]:
                    part = _times(part, self.bounds.get(Poly.atom(atom), _UNBOUNDED))
                least, most = part if factor > 0 else part[::-1]
                low = None if low is None or least is None else low + least * factor
                high = None if high is None or most is None else high + most * factor
        primitive, scale = poly.primitive()
        recorded = self.bounds.get(primitive)
        return (low, high) if recorded is None else _tightest((low, high), _scaled(recorded, scale, poly.constant))

    def new_atom(
        self, samples: Array, bounds: Bounds, defined_by: tuple[Poly, ...] = (), divisor: Poly | None = None
    ) -> Poly:
        atom = Poly.atom(len(self.atoms))
        self.atoms.append(Atom(samples, defined_by, divisor))
        self.bounds[atom] = bounds
        return atom

    def confine(self, poly: Poly, low: int | None, high: int | None) -> None:
        """Records a fact. Dividing by the content rounds the bounds inward, which is where integrality enters."""
        poly = self.current(poly)
        if poly.is_constant:
            if (low is not None and poly.constant < low) or (high is not None and poly.constant > high):
                raise Impossible
            return
        primitive, scale = poly.primitive()
        ends = _scaled((low, high), 1, -poly.constant)
        lower, upper = ends if scale > 0 else ends[::-1]
        fresh = None if lower is None else -(-lower // scale), None if upper is None else upper // scale
        implied = self.range(primitive)
        lower, upper = _tightest(implied, fresh)
        if lower is not None and upper is not None and lower > upper:
            raise Impossible
        self.bounds[primitive] = _tightest(self.bounds.get(primitive, (None, None)), fresh)
        if lower is not None and lower == upper:
            self._solve(primitive - lower)

    def _solve(self, zero: Poly) -> None:
        """Uses an equation to remove its newest atom that stands alone in it."""
        multiplied = {atom for monomial in zero.terms if len(monomial) > 1 for atom in monomial}
        alone = [
            m[0] for m, factor in zero.terms.items() if len(m) == 1 and abs(factor) == 1 and m[0] not in multiplied
        ]
        if not alone:
            return
        atom = max(alone)
        value = Poly.atom(atom) - zero * zero.terms[atom,]
        self._solved.append((atom, value))
        stale = {poly: self.bounds.pop(poly) for poly in list(self.bounds) if atom in poly.atoms()}
        for poly, (low, high) in stale.items():
            self.confine(poly, low, high)
        quotients, self.quotients = self.quotients, {}
        for (dividend, divisor), quotient in quotients.items():
            same = self.quotients.setdefault((self.current(dividend), self.current(divisor)), quotient)
            if same is not quotient:
                self.confine(same - quotient, 0, 0)

    def suppose(self, row: Poly) -> None:
        """Restricts the branch to `row >= 0`."""
        inside = self.live[(self.values(row)[self.live] >= 0).astype(bool)]
        self.live, self.rare = (inside, self.rare) if len(inside) else (self.live, True)
        self.confine(row, 0, None)
        self._conditions.append(row)
        self.unprovable.clear()

    def _cone(self, atoms: Iterable[int]) -> set[int]:
        cone, pending = set(), list(atoms)
        while pending:
            if (atom := pending.pop()) not in cone:
                cone.add(atom)
                pending += [other for poly in self.atoms[atom].defined_by for other in self.current(poly).atoms()]
        return cone

    def rows(self, atoms: set[int] | None = None) -> list[Poly]:
        """The facts, each meaning `>= 0`; all, or those about these atoms alone."""
        rows = []
        for poly, (low, high) in self.bounds.items():
            if atoms is None or poly.atoms() <= atoms:
                rows += _as_rows(poly, low, high)
        return rows

    def proves(self, row: Poly) -> bool:
        """Whether `row >= 0` is shown for the whole branch; if so it is recorded."""
        row = self._without_common_factor(self.current(row))
        low, high = self.range(row)
        if low is not None and low >= 0:
            return True
        if row.is_constant or (high is not None and high < 0) or row in self.unprovable:
            return False
        primitive, scale = row.primitive()
        # The opposite, rounded as `confine` would.
        opposite = (primitive * (-1 if scale > 0 else 1)) + (-row.constant - 1) // abs(scale)
        cone = self._cone(row.atoms())
        wider = self._cone(cone.union(*[self.current(condition).atoms() for condition in self._conditions]))
        if any(
            self.prover.refutes(self.rows(atoms), opposite) for atoms in ([cone] if wider == cone else [cone, wider])
        ):
            self.confine(row, 0, None)
            return True
        self.unprovable.add(row)
        return False

    def decide(self, row: Poly) -> bool:
        """Whether `row >= 0` holds; raises Split if that is not the same throughout the branch."""
        row = self._without_common_factor(self.current(row))
        low, high = self.range(row)
        if (low is not None and low >= 0) or (high is not None and high < 0):
            return low is not None and low >= 0
        seen = self.seen(row)
        guesses = [seen[0] >= 0] if seen and (seen[0] >= 0) == (seen[-1] >= 0) else []
        for truth in [*guesses, *[not guess for guess in guesses if self.rare]]:
            if self.proves(row if truth else -row - 1):
                return truth
        if guesses:
            self.sharpen(self._cone(row.atoms()))
        self._split_flags(row.atoms())  # first, since a linear solver learns little from a row with a flag in it
        raise Split(row)

    def flags(self, atoms: Iterable[int]) -> Iterator[Poly]:
        """The quotients among these atoms that take only a few values, such as carries."""
        for atom in sorted(atoms):
            low, high = self.bounds.get(Poly.atom(atom), (None, None))
            if self.atoms[atom].defined_by and None not in (low, high) and 0 < high - low < FEW_VALUES:
                yield Poly.atom(atom)

    def _split_flags(self, atoms: Iterable[int]) -> None:
        for flag in self.flags(atoms):
            raise Split(flag - self.range(flag)[0] - 1)

    def sharpen(self, atoms: Iterable[int]) -> None:
        """When stuck, splits on an integer with few values: a flag, or how two quotients by one divisor relate."""
        atoms = sorted(atoms)
        self._split_flags(atoms)
        divisors = {Poly.atom(atom): self.atoms[atom].divisor for atom in atoms}
        divided = [(self.current(k), self.current(divisor)) for k, divisor in divisors.items() if divisor is not None]
        for index, (quotient, divisor) in enumerate(divided):
            others = [other for other, same in divided[:index] if same in (divisor, -divisor)]
            gaps = [quotient, *[quotient + other * sign for other in others for sign in (-1, 1)]]
            for gap in [] if divisor.is_constant else gaps:
                seen, (low, high) = self.seen(gap), self.range(gap)
                if (low is not None and low == high) or seen[-1] - seen[0] >= FEW_VALUES:
                    continue
                if self.proves(gap - seen[0]) and self.proves(-gap + seen[-1]):
                    raise Split(gap - seen[0] - 1)

    def split_on_a_multiple(self) -> None:
        """If A is near k * B, then A / d is above k * (B / d) or not. That tells whether d can divide B."""
        divisions = [
            (self.current(Poly.atom(index)), *map(self.current, atom.defined_by))
            for index, atom in enumerate(self.atoms)
            if atom.divisor is not None and not self.current(atom.divisor).is_constant
        ]
        for (larger, a, divisor), (smaller, b, same) in itertools.permutations(divisions, 2):
            if divisor == same and a.is_constant and b.is_constant and a.constant > b.constant > 0:
                row = larger - smaller * ((2 * a.constant + b.constant) // (2 * b.constant)) - 1
                low, high = self.range(row)
                if (low is None or low < 0) and (high is None or high >= 0):
                    raise Split(row)

    def _without_common_factor(self, row: Poly) -> Poly:
        """d*k - d >= 0 is k - 1 >= 0 for a positive d, and only the second can be rounded."""
        for atom in min(row.terms, key=len, default=()):
            low, high = self.range(Poly.atom(atom))
            sign = 1 if low is not None and low > 0 else -1 if high is not None and high < 0 else 0
            if sign and all(atom in monomial for monomial in row.terms):
                row = row.divided(Poly.atom(atom) * sign)[0]
        return row

    def pin(self, poly: Poly) -> int:
        """The one value of a polynomial with few; raises Split until there is one."""
        while True:
            low, high = self.range(poly := self.current(poly))
            if low == high:
                return int(low)
            seen = [value for value in self.seen(poly) if low <= value <= high]
            middle = seen[len(seen) // 2] if seen and not self.rare else (low + high + 1) // 2
            row = poly - max(middle, low + 1)
            # Deciding may record only a factor of the row, which would leave the range as it is for ever.
            self.confine(row if self.decide(row) else -row - 1, 0, None)

    def _quotient_range(self, dividend: Poly, divisor: Poly) -> Bounds:
        (low, high), (least, most) = self.range(dividend), self.range(divisor)
        least = max(least or 1, 1)
        return (
            None if low is None else low // least if low < 0 else 0 if most is None else low // most,
            None if high is None else high // least if high >= 0 else -1 if most is None else high // most,
        )

    def quotient(self, dividend: Poly, divisor: Poly, *, wraps: bool = False) -> Poly:
        """floor(dividend / divisor), for a divisor that is known to be positive.

        `wraps` marks a count of wrap-arounds, which is usually one number and worth showing to be so.
        """
        dividend, divisor = self.current(dividend), self.current(divisor)
        least, most = self._quotient_range(dividend, divisor)
        if least is not None and least == most:
            return Poly.of(least)
        whole, rest = dividend.divided(divisor)
        if divisor.is_constant:
            carried, spare = divmod(rest.constant, divisor.constant)
            common = math.gcd(divisor.constant, *(rest - rest.constant).terms.values())
            whole, divisor = whole + carried, Poly.of(divisor.constant // common)
            rest = (rest - rest.constant).divided(Poly.of(common))[0] + spare // common
        low, high = self._quotient_range(rest, divisor)
        if low is not None and low == high:
            return whole + int(low)
        if (rest, divisor) in self.quotients:
            return self.current(whole + self.quotients[rest, divisor])
        divisors = self.values(divisor)
        samples = self.values(rest) // np.where(divisors > 0, divisors, 1)
        if wraps:
            for offset in [Poly({})] if whole.is_constant else [Poly({}), whole]:
                seen = set((samples + self.values(offset))[self.live])
                guess = Poly.of(seen.pop()) - offset if len(seen) == 1 else None
                remainder = rest if guess is None else rest - guess * divisor
                if guess is not None and self.proves(remainder) and self.proves(divisor - 1 - remainder):
                    self.quotients[rest, divisor] = guess
                    return self.current(whole + guess)
        atom = self.quotients[rest, divisor] = self.new_atom(samples, (low, high), (rest, divisor), divisor)
        remainder = rest - atom * divisor
        least_remainder = 1 if _never_divides(self.range(divisor), rest) else 0
        self.confine(remainder, least_remainder, self.range(divisor - 1)[1])
        self.confine(divisor - 1 - remainder, 0, None)
        self.confine(whole + atom, least, most)
        return self.current(whole + atom)
