"""Which products of two inequalities are worth adding to a system. Any choice is sound."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from warpproof.analysis.polynomials import Monomial, Poly

Factors = tuple[int, ...]  # one row, or the product of two, by index
_MAX_PRODUCTS = 3000


def _times(left: Monomial, right: Monomial) -> Monomial:
    return tuple(sorted(left + right))


def _multipliers(rows: Sequence[Poly]) -> list[int]:
    """The linear rows that mention an atom of some product; multiplying by any other helps nothing."""
    multiplied = {atom for row in rows for monomial in row.terms if len(monomial) > 1 for atom in monomial}
    return [index for index, row in enumerate(rows) if row.degree == 1 and not multiplied.isdisjoint(row.atoms())]


def all_products(rows: Sequence[Poly]) -> list[Factors]:
    multipliers = _multipliers(rows)
    pairs = ((i, j) for j in reversed(multipliers) for i in range(len(rows)) if i <= j or i not in multipliers)
    return list(itertools.islice(pairs, _MAX_PRODUCTS))


def _cubic_products(rows: Sequence[Poly], multipliers: list[int]) -> list[Factors]:
    """A row with d*q times a bound on m, and a row with d*m times a bound on q: their highest terms can cancel."""
    bounds = {j: tuple(rows[j].atoms()) for j in multipliers if len(rows[j].atoms()) == 1}
    ways: dict[Monomial, dict[Monomial, list[Factors]]] = defaultdict(lambda: defaultdict(list))
    for i, row in enumerate(rows):
        quadratic = [monomial for monomial in row.terms if len(monomial) == 2]
        if len(quadratic) == 1 and row.degree == 2:
            for j, atom in bounds.items():
                ways[_times(quadratic[0], atom)][atom].append((i, j))
    return [pair for by_atom in ways.values() if len(by_atom) > 1 for pairs in by_atom.values() for pair in pairs]


def likely_products(rows: Sequence[Poly]) -> list[Factors]:
    """Few, and enough for most refutations: those whose nonlinear terms have something to cancel against."""
    multipliers = _multipliers(rows)
    cubic = _cubic_products(rows, multipliers)
    present = {monomial for row in rows for monomial in row.terms}
    present |= {_times(left, right) for i, j in cubic for left in rows[i].terms for right in rows[j].terms}
    quadratic = [
        (i, j)
        for i, j in itertools.combinations_with_replacement(multipliers, 2)
        if all(_times((a,), (b,)) in present for a in rows[i].atoms() for b in rows[j].atoms())
    ]
    return [*quadratic, *cubic]
