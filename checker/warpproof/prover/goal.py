"""What a step is asked to show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from gpuspec.terms import TRUE, Term, postorder
from gpuspec.terms import build as T
from warpproof.core.results import Location

Analysis = TypeVar("Analysis")


class Case(NamedTuple):
    """One way to fail, and the assertion that it comes from."""

    term: Term
    location: Location | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Goal:
    """No input meets all the facts and one of the cases."""

    facts: tuple[Term, ...] = ()
    cases: tuple[Case, ...]
    assumed: Term = TRUE  # a hint, on which no proof rests: the parts of a lone case that are its assumptions
    depth: int = 0  # the number of case splits that led here
    narrowed: tuple[Term, ...] | None = None  # a simpler equivalent of `stated`, once one is known
    _analyses: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def failures(self) -> list[Term]:
        return [case.term for case in self.cases]

    @cached_property
    def stated(self) -> list[Term]:
        """The goal as terms that cannot all be true."""
        return [*self.facts, T.any_of(self.failures)]

    @cached_property
    def conjuncts(self) -> list[Term]:
        """The simplest known equivalent of `stated`."""
        return self.stated if self.narrowed is None else list(self.narrowed)

    @cached_property
    def terms(self) -> list[Term]:
        """Every term under the conjuncts, operands first."""
        return postorder(self.conjuncts)

    def with_failures(self, terms: Iterable[Term], **changes: Any) -> "Goal":
        """The same assertions, each with a new term."""
        cases = tuple(Case(term, case.location) for term, case in zip(terms, self.cases, strict=True))
        return replace(self, cases=cases, narrowed=None, **changes)

    def analysed(self, analysis: Callable[["Goal"], Analysis]) -> Analysis:
        """`analysis(self)`, computed once for both a step's test and its run."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        result: Analysis = self._analyses[analysis]
        return result
