"""Small questions from other layers, such as whether a path can be taken or two accesses can meet."""

from gpuspec.terms import TRUE, Term, evaluate
from warpproof.core.errors import LimitReached
from warpproof.core.options import Options
from warpproof.prover.driver import Driver
from warpproof.prover.indices import IndexSearch
from warpproof.prover.memory import flatten
from warpproof.solvers.session import Point, Session

_SECONDS_FOR_INDICES = 3.0


class Questions:
    """A series of questions about related terms. They share normal forms, what is proved, and `options.timeout`."""

    def __init__(self, options: Options) -> None:
        self._driver = Driver(Session(options))

    @property
    def trusts(self) -> list[str]:
        """What the answers of False so far rest on. A result that relies on one lists these."""
        return self._driver.trusts

    @property
    def tools(self) -> dict[str, str]:
        return self._driver.session.tools

    def feasible(self, term: Term, seconds: float, *, assumed: Term = TRUE) -> bool | None:
        """Whether the term can be true; None if that stays open. Only False is a proof.

        `assumed` is a hint, and adds no fact: it says which conjuncts of the term are its assumptions.
        """
        try:
            flat, flat_assumed = flatten([term, assumed]).terms
            with self._driver.session.at_most(seconds):
                return self._driver.find([flat], flat_assumed) is not None
        except LimitReached:
            return None

    def excludes(self, term: Term) -> bool:
        """Whether index arithmetic shows that the term is never true. To prove it in an obligation is then free."""
        try:
            return IndexSearch(self._driver).excludes(term, _SECONDS_FOR_INDICES)
        except LimitReached:
            return False

    def admits(self, term: Term) -> bool:
        """Whether index arithmetic finds an input at which the term is true."""
        try:
            found = IndexSearch(self._driver).sketch(term)
        except LimitReached:
            return False
        return found is not None and bool(evaluate([term], *found)[0])

    def model(self, term: Term, seconds: float) -> Point | None:
        """Values of its variables that make a term without array reads true, if some are found in time."""
        found = self._driver.glance([term], seconds)
        return found.point if found is not None and evaluate([term], found.point)[0] else None


def feasible(term: Term, seconds: float) -> bool | None:
    """`Questions.feasible`, for one question. The seconds are work, as in every budget."""
    return Questions(Options(timeout=max(seconds, Options().timeout))).feasible(term, seconds)
