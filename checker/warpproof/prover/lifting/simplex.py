"""An exact simplex for a few dozen inequalities, which a solver's process would take longer to read than to solve.

Nothing rests on the search: it gives Farkas multipliers, and `contradiction` adds the rows up again.
"""

import math
from collections.abc import Sequence

from warpproof.analysis.polynomials import Monomial, Poly

_MAX_SPARSE_PIVOTS, _MAX_PIVOTS = 150, 400

# An equation whose terms sum to zero. Column i >= 0 is the value of row i; each monomial has a column below _ONE.
_Equation = dict[int, int]
_ONE = -1


def _equations(rows: Sequence[Poly]) -> dict[int, _Equation]:
    """The tableau: by basic column, whose coefficient is negative."""
    columns: dict[Monomial, int] = {(): _ONE}
    tableau = {}
    for index, row in enumerate(rows):
        equation = {columns.setdefault(monomial, -len(columns) - 1): c for monomial, c in row.terms.items()}
        equation[index] = -1
        tableau[index] = equation
    return tableau


def _eliminate(equation: _Equation, column: int, pivot: _Equation) -> _Equation:
    """The pivot's coefficient in the column is negative, so the basic column keeps its sign."""
    common = math.gcd(pivot[column], equation[column])
    scale, factor = -pivot[column] // common, equation[column] // common
    total = equation if scale == 1 else {other: c * scale for other, c in equation.items()}
    for other, c in pivot.items():
        if updated := total.get(other, 0) + c * factor:
            total[other] = updated
        else:
            del total[other]
    if scale > 1 and (common := math.gcd(*total.values())) > 1:
        return {other: c // common for other, c in total.items()}
    return total


def _multipliers(rows: Sequence[Poly]) -> tuple[dict[int, int], int]:
    """The multiplier of each row that is needed, or none; and the number of eliminations."""
    tableau, work = _equations(rows), len(rows)

    def spread(column: int) -> tuple[bool, int]:
        return column >= 0, sum([column in equation for equation in tableau.values()])

    for pivots in range(_MAX_PIVOTS):
        violated = [basic for basic, equation in tableau.items() if equation.get(_ONE, 0) < 0]
        if not violated:
            break
        # Short equations and rare columns keep the tableau sparse. Bland's rule is slower, but cannot cycle.
        by_bland = pivots >= _MAX_SPARSE_PIVOTS
        pivot = tableau.pop(min(violated) if by_bland else min(violated, key=lambda basic: len(tableau[basic])))
        helpful = [column for column, c in pivot.items() if column < _ONE or c > 0]
        if not helpful:
            return {column: -c for column, c in pivot.items() if column != _ONE}, work
        entering = min(helpful) if by_bland or len(helpful) == 1 else min(helpful, key=spread)
        if pivot[entering] > 0:
            pivot = {column: -c for column, c in pivot.items()}
        for basic, equation in tableau.items():
            if entering in equation:
                tableau[basic] = _eliminate(equation, entering, pivot)
                work += 1
        if entering >= 0:  # a monomial may take any value, so its equation restricts nothing
            tableau[entering] = pivot
    return {}, work


def contradiction(rows: Sequence[Poly]) -> tuple[list[int], int]:
    """The indices of rows that cannot all be `>= 0`, or none if it finds none; and the work that this took."""
    multipliers, work = _multipliers(rows)
    total = Poly({})
    for index, multiplier in multipliers.items():
        total = total + rows[index] * multiplier
    is_certificate = total.is_constant and total.constant < 0 and min(multipliers.values()) > 0
    return sorted(multipliers) if is_certificate else [], work
