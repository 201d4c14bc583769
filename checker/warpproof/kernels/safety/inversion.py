"""Guesses which thread, in which iteration, writes a given byte, by reading its offset as digits in a mixed radix.

A wrong guess only fails to show that the byte is written.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from math import gcd
from typing import NamedTuple

from gpuspec.terms import INT, Term, const, substitute, variables
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.analysis.integers.system import Leaf, Quotient, Remainder, System, content
from warpproof.analysis.integers.terms import ZERO, poly_term
from warpproof.analysis.integers.translation import Translation
from warpproof.analysis.polynomials import Monomial, Poly
from warpproof.kernels.linear import as_sum

_MAX_SPLITS = 16


def _as_sort_of(variable: Term, value: Term) -> Term:
    return value if variable.sort is INT else T.wrap(value, variable.sort.width)


def _remainder(value: Term, divisor: Term) -> Term:
    """Accesses that lie a multiple of the divisor apart get one term, which spares a solver most of its work."""
    if divisor.value:
        whole = as_sum(value)
        value = whole._replace(constant=whole.constant % divisor.value).term
    return T.sub(value, T.mul(T.floordiv(value, divisor), divisor))


def _at_least_zero(value: Term) -> Term:
    """A negative digit is wrong anyway, and would have to be followed through every wrap-around."""
    return T.ite(T.slt(value, ZERO), ZERO, value)


def _in_radices(system: System, value: Term, divisors: list[Poly]) -> list[Term]:
    """How often each divisor goes in, from the greatest down, and then what is left."""
    if not divisors:
        return [value]
    *greater, least = divisors
    radices = [each.divided(least) for each in greater]
    if any(rest.terms for _, rest in radices):
        greatest = poly_term(system, divisors[0])
        return [T.floordiv(value, greatest), *_in_radices(system, _remainder(value, greatest), divisors[1:])]
    # To start with the least leaves no product of three.
    divisor = poly_term(system, least)
    return [*_in_radices(system, T.floordiv(value, divisor), [each for each, _ in radices]), _remainder(value, divisor)]


class _Digit(NamedTuple):
    weight: int
    variable: Term | None  # None for a part that follows from the others
    span: int | None  # its greatest value, if it has a small one


class Inversion:
    def __init__(self, unknowns: Mapping[Term, Term], bounds: list[Term], varies: Callable[[Term], bool]) -> None:
        """Each unknown has a default. `varies` tells the other variables that are not known beforehand."""
        self._defaults, self._bounds, self._varies = dict(unknowns), list(bounds), varies
        self._solved: dict[Term, Term] = {}

    def _translated(self, term: Term) -> tuple[System, Poly]:
        translation = Translation([term, *self._bounds], ignores_wraps=True)
        translation.assume(self._bounds)
        return translation.system, translation.residue(term)

    def _is_variable(self, system: System, poly: Poly) -> bool:
        return any(v in self._defaults or self._varies(v) for v in variables([poly_term(system, poly)]))

    def _unknown(self, system: System, atom: int) -> Term | None:
        leaf = system.definitions[atom]
        return leaf.term if isinstance(leaf, Leaf) and leaf.term in self._defaults else None

    def _split(self, system: System, poly: Poly) -> tuple[dict[Term, Term], tuple[Term, Term]] | None:
        """Makes a quotient and its remainder unknowns of their own. Gives that change, and the equation it leaves."""
        for atom in sorted(poly.atoms()):
            quotient = system.definitions[atom]
            if not isinstance(quotient, Quotient | Remainder) or self._is_variable(system, quotient.divisor):
                continue
            plain = [m[0] for m, factor in quotient.dividend.terms.items() if len(m) == 1 and factor == 1]
            found = [(each, unknown) for each in plain if (unknown := self._unknown(system, each)) is not None]
            if not found:
                continue
            dividend, divisor = (poly_term(system, part) for part in quotient[:2])
            high, low = (nondeterministic("overapproximation", "a digit", INT) for _ in range(2))
            usual = substitute([dividend], self._defaults)[0]
            self._defaults |= {high: T.floordiv(usual, divisor), low: _remainder(usual, divisor)}
            self._bounds += [T.sle(ZERO, high), T.sle(ZERO, low), T.slt(low, divisor)]
            if isinstance(greatest := system.range(system.quotient(*quotient[:2]))[1], int):
                self._bounds.append(T.sle(high, const(INT, greatest)))
            whole, (own, unknown) = T.add(T.mul(high, divisor), low), found[0]
            value = T.sub(whole, poly_term(system, quotient.dividend - Poly.atom(own)))
            return {unknown: _as_sort_of(unknown, value)}, (dividend, whole)
        return None

    def _solve_digits(self, digits: list[_Digit], value: Term, slack: int) -> None:
        """For a sum of the digits that lies at most `slack` below the value."""
        if all(digit.weight < 0 for digit in digits):
            digits, value = [d._replace(weight=-d.weight) for d in digits], T.sub(const(INT, slack), value)
        counts_up = all(digit.weight > 0 for digit in digits)
        for weight, _, span in digits:
            if weight < 0:  # it counts down from its greatest value
                value = T.sub(value, const(INT, weight * (span or 0)))
        # Of two with one weight, a loop's iteration comes last.
        ordered = sorted(digits, key=lambda d: (-abs(d.weight), d.variable is None, d.span is None))
        rest, common = value, 0
        for weight, variable, span in ordered:
            digit = T.floordiv(rest, const(INT, abs(weight)))
            digit = _at_least_zero(digit) if counts_up and not common else digit
            rest, common = _remainder(rest if common % weight else value, const(INT, abs(weight))), gcd(common, weight)
            if variable is not None and variable not in self._solved:
                digit = digit if weight > 0 else T.sub(const(INT, span or 0), digit)
                self._solved[variable] = _as_sort_of(variable, digit)

    def _solve(self, term: Term, target: Term, slack: int) -> None:
        system, poly = self._translated(substitute([term], self._solved)[0])
        varying = {atom for atom in poly.atoms() if self._is_variable(system, Poly.atom(atom))}
        rest = Poly({m: factor for m, factor in poly.terms.items() if varying.isdisjoint(m)})
        by_stride: dict[Poly, list[_Digit]] = defaultdict(list)
        factors: dict[Monomial, Poly] = defaultdict(lambda: Poly.of(0))
        for monomial, number in (poly - rest).terms.items():
            fixed = tuple(atom for atom in monomial if atom not in varying)
            factors[tuple(atom for atom in monomial if atom in varying)] += Poly({fixed: number})
        for part, factor in sorted(factors.items()):
            weight = content(factor) * (1 if factor.terms[max(factor.terms)] > 0 else -1)
            span = high if isinstance(high := system.monomial_range(part)[1], int) else None
            unknown = self._unknown(system, part[0]) if len(part) == 1 else None
            by_stride[factor.divided(Poly.of(weight))[0]].append(_Digit(weight, unknown, span))
        # Known multiples of a stride are taken off its digit, so that all accesses share one division by it.
        strides = sorted((s for s in by_stride if not s.is_constant), key=lambda stride: -stride.degree)
        known = {}
        for stride in strides:
            multiple = rest.divided(stride)[0].constant if len(stride.terms) == 1 else 0
            known[stride], rest = multiple, rest - stride * multiple
        lowest = by_stride.get(Poly.of(1), [])
        target = T.sub(target, poly_term(system, rest - rest.constant if lowest else rest))
        units = [gcd(known[stride], *[digit.weight for digit in by_stride[stride]]) for stride in strides]
        *counts, target = _in_radices(system, target, [s * unit for s, unit in zip(strides, units, strict=True)])
        for stride, unit, count in zip(strides, units, counts, strict=True):
            above = T.sub(count, const(INT, known[stride] // unit))
            self._solve_digits([d._replace(weight=d.weight // unit) for d in by_stride[stride]], above, 0)
        if lowest:
            self._solve_digits(lowest, T.sub(target, const(INT, rest.constant)), slack)

    def guess(self, offset: Term, size: int, target: Term, zeros: Sequence[Term]) -> dict[Term, Term]:
        """Values of the unknowns, in terms of the target and of what is known beforehand.

        Those that the offset leaves open are chosen so that the other terms are zero, as for `if (i == n - 1)`.
        """
        wanted, equations = list(self._defaults), []
        for _ in range(_MAX_SPLITS):
            if (split := self._split(*self._translated(offset))) is None:
                break
            offset = substitute([offset], split[0])[0]
            equations.append(split[1])
        self._solve(offset, target, size - 1)
        for dividend, whole in reversed(equations):
            for digit in variables([whole]):
                if digit in self._defaults:
                    self._solved.setdefault(digit, self._defaults[digit])
            self._solve(dividend, substitute([whole], self._solved)[0], 0)
        for zero in zeros:
            if any(v in self._defaults and v not in self._solved for v in variables([zero])):
                self._solve(zero, ZERO, 0)
        return {unknown: self._solved.get(unknown, self._defaults[unknown]) for unknown in wanted}
