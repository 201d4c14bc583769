"""Where an access starts, as a polynomial with no wrap-around in it. Each such form is proved before it is used."""

from collections.abc import Callable

from gpuspec.terms import Term
from gpuspec.terms import build as T
from warpproof.analysis.integers.terms import poly_term
from warpproof.analysis.integers.translation import Translation
from warpproof.kernels.summary import Access


class Starts:
    def __init__(self, known: list[Term], establishes: Callable[[Term, Access], bool]) -> None:
        """`known` bounds the inputs. `establishes` says whether a condition never holds, and makes that a check."""
        self._known, self._establishes = known, establishes
        self._found: dict[tuple[Term, Term], Term] = {}

    def _unwrapped(self, access: Access) -> Term:
        exact = T.signed_value(access.offset)
        if access.region.space == "shared":
            return exact
        translation = Translation([access.offset, *self._known], ignores_wraps=True)
        translation.assume(self._known)
        poly = translation.residue(access.offset)
        if poly.degree < 2:  # a solver has no trouble with these
            return exact
        guess = poly_term(translation.system, poly)
        return guess if self._establishes(T.and_(access.guard, T.ne(exact, guess)), access) else exact

    def of(self, access: Access) -> Term:
        """It means nothing where the access's guard is false."""
        key = access.guard, access.offset
        if key not in self._found:
            self._found[key] = self._unwrapped(access)
        return self._found[key]
