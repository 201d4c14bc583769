"""A claim's own checks, with each element that it reads after a launch traced back to where it came from."""

from collections.abc import Iterator
from dataclasses import replace

from gpuspec.terms import FALSE, Term, substitute, variables
from gpuspec.terms import build as T
from warpproof.core.obligation import Check
from warpproof.kernels.safety.analysis import Oracle
from warpproof.kernels.safety.contents import Contents
from warpproof.kernels.safety.facts import Facts

_MAX_EXPANSIONS = 600


class _Tracing:
    def __init__(self, check: Check, contents: Contents, facts: Facts, oracle: Oracle) -> None:
        self._check, self._contents, self._facts, self._oracle = check, contents, facts, oracle
        self._expansions = 0

    def _case(self, fails: Term) -> Check:
        return replace(self._check, reached=fails, holds=FALSE, got=None, wanted=None)

    def cases(self, premise: Term, failure: Term, opaque: frozenset[Term] = frozenset()) -> Iterator[Check]:
        """One for each way to choose the sources. Those that the premise rules out are checks too."""
        while self._expansions < _MAX_EXPANSIONS:
            variable = next(
                (v for v in variables([failure]) if self._contents.has_sources(v) and v not in opaque), None
            )
            if variable is None:
                break
            self._expansions += 1
            sources = self._contents.sources(variable)
            if sources is None:
                opaque |= {variable}
                continue
            possible = []
            for when, value in sources:
                whole = self._facts.closed(T.and_(premise, when), [variable])
                if whole is FALSE or self._oracle.excludes(whole):
                    yield self._case(whole)
                else:
                    possible.append(substitute([T.and_(premise, when), failure], {variable: value}))
            if len(possible) != 1:
                for each in possible:
                    yield from self.cases(each[0], each[1], opaque)
                return
            premise, failure = possible[0]
        yield self._case(self._facts.closed(T.and_(premise, failure)))


def traced(check: Check, contents: Contents, facts: Facts, oracle: Oracle) -> list[Check]:
    if check.fails is FALSE:
        return []
    return list(_Tracing(check, contents, facts, oracle).cases(check.reached, T.not_(check.holds)))
