"""Real numbers as a polynomial and a bound on their distance from it, and exact arithmetic on those."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from warpproof.analysis.floats.algebra import (
    ONE,
    ROOT_ERROR,
    ZERO,
    Algebra,
    Monomial,
    Polynomial,
    Unknown,
    constant,
    power_of_two,
    root,
    scaled,
    shortened,
)
from warpproof.analysis.floats.sets import Floats
from warpproof.analysis.work import Work

_ALIKE = Fraction(1, 1 << 20)  # coefficients this close are one constant, written in two precisions
_MAX_RELATIVE_ERROR = Fraction(1, 4)
_MAX_EXPANDED = 16  # monomials of a product of two sums
_MAX_MONOMIALS = 6000
_MAX_EXPONENT = 1100


class Form(NamedTuple):
    """A real that lies within `error` of `value`. The error is over sizes alone, with positive coefficients."""

    value: Polynomial
    error: Polynomial = {}  # noqa: RUF012 - never changed in place


class _Name(NamedTuple):
    """A monomial that equals a longer polynomial, so that the latter can be inverted or squared."""

    meaning: Polynomial
    monomial: Polynomial
    size: int  # the unknown that is its magnitude
    sign: int | None  # the unknown that is its sign, unless that is known


def _sign(values: Floats) -> int:
    return 1 if values.low >= 0 else -1 if values.high <= 0 else 0


class Forms(Algebra):
    """Methods that take `values` need them finite: they are those of the float that the form stands for."""

    def __init__(self, work: Work) -> None:
        super().__init__(work)
        self._names: list[_Name] = []
        self._by_monomials: dict[frozenset[Monomial], list[_Name]] = {}
        # For a size, other sizes, each with a factor and twice an exponent of the former, that bound it.
        self._ceilings: dict[int, dict[int, tuple[Fraction, int]]] = {}
        self._exponentials: dict[tuple[Monomial, Fraction], int] = {}

    def unknown(self, low: Fraction, high: Fraction, sign: int) -> Polynomial:
        """A real with a magnitude in this range. A sign of zero means either."""
        size = self.fresh(Unknown("size", low, high))
        return scaled(size, sign) if sign else self.product(size, self.fresh(Unknown("sign", ONE)))

    def opaque(self, values: Floats) -> Form:
        return Form(self.unknown(Fraction(values.least_magnitude), Fraction(values.greatest_magnitude), _sign(values)))

    def note_smaller(self, small: Form, large: Form) -> None:
        """Of two results of `opaque`, the first has no greater magnitude."""
        (((smaller, _),),), (((larger, _),),) = (self.magnitude(x.value) for x in (small, large))
        self._ceilings.setdefault(larger, {})[smaller] = ONE, 2

    def reach(self, x: Form) -> Polynomial:
        """At least |x|."""
        return self.sum(self.magnitude(x.value), x.error)

    def widened(self, x: Form, *, relative: Fraction = ZERO, absolute: Fraction = ZERO) -> Form:
        error = self.sum(x.error, scaled(self.reach(x), relative) if relative else {}, constant(absolute))
        return Form(x.value, {size: shortened(weight) for size, weight in error.items()})

    def negated(self, x: Form) -> Form:
        return Form(scaled(x.value, -1), x.error)

    def add(self, x: Form, y: Form) -> Form:
        return Form(self.sum(x.value, y.value), self.sum(x.error, y.error))

    def multiply(self, x: Form, y: Form) -> Form:
        error = self.sum(self.product(self.magnitude(x.value), y.error), self.product(x.error, self.reach(y)))
        return Form(self.product(x.value, y.value), error)

    def factors(self, x: Form, y: Form, x_values: Floats, y_values: Floats) -> tuple[Form, Form]:
        """The same reals. Two sums get names if their product would be long, or would hide that it is a square."""
        lengths = [len(self.quiet(each).value) for each in (x, y)]
        if min(lengths) > 1 and (x is y or math.prod(lengths) > _MAX_EXPANDED):
            return self.named(x, x_values), self.named(y, y_values)
        return x, y

    def select(self, sign: Polynomial, x: Form, y: Form) -> Form:
        """x where the sign is positive, and y elsewhere."""
        indicator = scaled(self.sum(constant(1), sign), Fraction(1, 2))
        error = {size: max(x.error.get(size, ZERO), y.error.get(size, ZERO)) for size in x.error | y.error}
        return Form(self.sum(y.value, self.product(indicator, self.difference(x.value, y.value))), error)

    def quiet(self, x: Form) -> Form:
        """With the noise moved into the error."""
        noise = {monomial: c for monomial, c in x.value.items() if self.is_noisy(monomial)}
        return Form(self.difference(x.value, noise), self.sum(x.error, self.magnitude(noise))) if noise else x

    def _definite_sign(self, p: Polynomial) -> int:
        signs = {(1 if c > 0 else -1) * (self.size_of(monomial) == monomial) for monomial, c in p.items()}
        return signs.pop() if len(signs) == 1 else 0

    def _name(self, x: Form, values: Floats | None) -> tuple[_Name, Fraction, Polynomial]:
        """A name, the multiple of it that x is near, and the error of that. The form is quiet."""
        lead, candidates = max(x.value), self._by_monomials.setdefault(frozenset(x.value), [])
        for name in candidates:
            factor = x.value[lead] / name.meaning[lead]
            rest = self.difference(x.value, scaled(name.meaning, factor))
            if all(abs(c) <= _ALIKE * abs(x.value[monomial]) for monomial, c in rest.items()):
                return name, factor, self.sum(x.error, self.magnitude(rest))
        low, high, sign = ZERO, self.upper(self.magnitude(x.value)), self._definite_sign(x.value)
        if values is not None:
            error = self.upper(x.error)
            low = max(low, Fraction(values.least_magnitude) - error)
            high, sign = min(high, Fraction(values.greatest_magnitude) + error), sign or _sign(values) * (low > 0)
        size = len(self.unknowns)
        name = _Name(x.value, self.unknown(low, high, sign), size, None if sign else size + 1)
        for monomial, coefficient in x.value.items() if self._definite_sign(x.value) else ():
            # No term of such a sum exceeds it.
            if len(monomial) == 1 and monomial[0][1] in (2, 4):
                ((index, halves),), factor = monomial, 1 / abs(coefficient)
                ceiling = (factor, 2) if halves == 2 else (root(factor) * (1 + ROOT_ERROR), 1)
                self._ceilings.setdefault(size, {})[index] = ceiling
        candidates.append(name)
        self._names.append(name)
        return name, ONE, x.error

    def named(self, x: Form, values: Floats | None) -> Form:
        """As a single monomial."""
        x = self.quiet(x)
        if len(x.value) < 2:
            return x
        name, factor, error = self._name(x, values)
        return Form(scaled(name.monomial, factor), error)

    def absolute(self, x: Form, values: Floats | None) -> Form:
        if sign := self._definite_sign(x.value) or (values is not None and _sign(values)):
            return x if sign > 0 else self.negated(x)
        x = self.named(x, values)
        return Form(self.magnitude(x.value), x.error)

    def _split_error(self, x: Form, error: Polynomial) -> tuple[Fraction, Fraction]:
        """r and a, for which the error is at most r * |x.value| + a."""
        sizes = self.magnitude(x.value) if len(x.value) == 1 or self._definite_sign(x.value) else {}
        ratios = {size: weight / sizes[size] for size, weight in error.items() if size in sizes}
        ratios = {size: ratio for size, ratio in ratios.items() if ratio < _MAX_RELATIVE_ERROR / 4}
        rest = {size: weight for size, weight in error.items() if size not in ratios}
        return max(ratios.values(), default=ZERO), self.upper(rest)

    def _as_monomial(self, x: Form, values: Floats) -> tuple[Monomial, Fraction, Fraction, Fraction] | None:
        """m, c, r and a, for which x is within r * |c m| + a of c m. Where x stays clear of zero, a is 0."""
        x = self.quiet(x)
        if not x.value:
            return None
        name, single, error = None, x.value, x.error
        lead = self.size_of(max(single))
        hides_a_bound = values.least_magnitude and not all(self.unknowns[index].low for index, _ in lead)
        if len(single) > 1 or hides_a_bound or any(halves % 2 for _, halves in lead):
            name, factor, error = self._name(x, values)
            single = scaled(name.monomial, factor)
        relative, absolute = self._split_error(x, error)
        relative /= 1 - _ALIKE  # a name's multiple may be that much smaller than x.value
        ((monomial, coefficient),) = single.items()
        least = Fraction(values.least_magnitude)
        if least > 2 * absolute:
            # |c m| is at least (least - a) / (1 + r).
            floor = (least - absolute) / (1 + relative)
            relative, absolute = relative + absolute / floor, ZERO
            if name is not None:
                self.confine(name.size, floor / abs(coefficient), self.unknowns[name.size].high)
        return (monomial, coefficient, shortened(relative), absolute) if relative < _MAX_RELATIVE_ERROR else None

    def _inverted(self, monomial: Monomial, coefficient: Fraction, relative: Fraction) -> Form | None:
        if not all(self.unknowns[index].low for index, _ in monomial):
            return None
        inverse = tuple((i, halves if self.unknowns[i].kind == "sign" else -halves) for i, halves in monomial)
        return self.widened(Form({inverse: 1 / coefficient}), relative=relative / (1 - relative))

    def reciprocal(self, x: Form, values: Floats) -> Form | None:
        found = self._as_monomial(x, values)
        return None if found is None or found[3] else self._inverted(*found[:3])

    def square_root(self, x: Form, values: Floats, *, inverted: bool = False) -> Form | None:
        """Of a float that is not negative, so that it is as near to |c m| as to c m."""
        found = self._as_monomial(x, values)
        if found is None or (inverted and found[3]):
            return None
        monomial, coefficient, relative, absolute = found
        halved = tuple((index, halves // 2) for index, halves in self.size_of(monomial))
        relative = relative / (2 - relative) + 2 * ROOT_ERROR
        if inverted:
            return self._inverted(halved, root(abs(coefficient)), relative)
        absolute = root(absolute) * (1 + ROOT_ERROR)
        return self.widened(Form({halved: root(abs(coefficient))}), relative=relative, absolute=absolute)

    def exp2(self, x: Form) -> Form | None:
        """As a product with a factor for each monomial, so that exp2(a - b) * exp2(b - c) is exp2(a - c)."""
        x = self.quiet(x)
        error, factors = self.upper(x.error), []
        for monomial, coefficient in x.value.items():
            reach = math.ceil(abs(coefficient) * self.range_of(self.size_of(monomial))[1])
            if reach > _MAX_EXPONENT:
                return None
            if (monomial, abs(coefficient)) not in self._exponentials:
                self._exponentials[monomial, abs(coefficient)] = len(self.unknowns)
                self.fresh(Unknown("size", power_of_two(-reach), power_of_two(reach)))
            factors.append((self._exponentials[monomial, abs(coefficient)], 2 if coefficient > 0 else -2))
        if error > _MAX_RELATIVE_ERROR:
            return None
        # 2^e - 1 is below 0.7 e + e^2 for such an e.
        return self.widened(Form({tuple(sorted(factors)): ONE}), relative=error * Fraction(7, 10) + error**2)

    def is_positive(self, x: Form, *, or_zero: bool) -> bool:
        """Whether that can be shown: as the form stands, or once names are spelt out, the latest first."""
        p: Polynomial | None = self.difference(x.value, x.error)
        for name in [None, *reversed(self._names)]:
            if name is not None and p is not None:
                if not any(index == name.size for monomial in p for index, _ in monomial):
                    continue
                p = self._spelt_out(p, name)
            if p is None:
                return False
            for weaker in itertools.chain([p], self._with_ceilings(p) if name is None else ()):
                least = self.lower(weaker)
                if least > 0 or (least == 0 and or_zero):
                    return True
        return False

    def _with_ceilings(self, p: Polynomial) -> Iterator[Polynomial]:
        """Polynomials that are at most p: where it may be negative, sizes give way to a size that bounds them."""
        present = {index for monomial in p for index, _ in monomial}
        for larger in present & self._ceilings.keys():
            parts, ceilings = [], self._ceilings[larger]
            for size, weight in self.weights(p).items():
                raised = [(i, halves) for i, halves in size if weight < 0 and i in ceilings and halves in (2, 4)]
                part = {tuple(item for item in size if item not in raised): weight}
                for index, halves in raised:
                    factor, exponent = ceilings[index]
                    part = self.product(part, {((larger, exponent * halves // 2),): factor ** (halves // 2)})
                parts.append(part)
            yield self.sum({}, *parts)

    def _spelt_out(self, p: Polynomial, name: _Name) -> Polynomial | None:
        """A polynomial with the sign of p, in which the name is left only where it stands for a root or a magnitude."""
        lowest = min(dict(monomial).get(name.size, 0) for monomial in p)
        if lowest < 0:
            p = self.product(p, {((name.size, -lowest),): ONE})
        grouped: dict[int, Polynomial] = {}
        for monomial, coefficient in p.items():
            halves = dict(monomial)
            count = halves.get(name.size, 0) // 2
            if name.sign is not None and count:
                # size^count is sign^count * meaning^count. An odd power is replaced only if that removes the sign.
                count -= count % 2 != (name.sign in halves)
                if count % 2:
                    del halves[name.sign]
            elif count % 2:
                coefficient *= next(iter(name.monomial.values()))
            halves[name.size] = halves.get(name.size, 0) - 2 * count
            grouped.setdefault(count, {})[tuple(sorted(item for item in halves.items() if item[1]))] = coefficient
        total: Polynomial = {}
        for count in range(max(grouped), -1, -1):
            if len(total) * len(name.meaning) > _MAX_MONOMIALS:
                return None
            total = self.sum(self.product(total, name.meaning), grouped.get(count, {}))
        return total
