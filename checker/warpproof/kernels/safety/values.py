"""A claim's own checks, with each element that it reads after a launch traced back to where it came from."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from gpuspec.terms import FALSE, INT, TRUE, Op, Term, const, rebuild, substitute, transform, variables
from gpuspec.terms import build as T
from warpproof.analysis.integers.simplifier import Simplifier
from warpproof.core.obligation import Check
from warpproof.kernels.coordinates import BLOCK, U32
from warpproof.kernels.linear import difference
from warpproof.kernels.safety.analysis import Oracle
from warpproof.kernels.safety.contents import Contents, Source, Writer
from warpproof.kernels.safety.facts import Facts

_MAX_EXPANSIONS = 600  # besides one for each element that the claim reads


class _Case(NamedTuple):
    premise: Term
    failure: Term
    indices: Term  # some of the premise, from which to simplify
    opaque: frozenset[Term] = frozenset()
    gathered: Mapping[Term, Writer] = {}  # values that wait until it is known which thread has stored them

    def replaced(self, values: Mapping[Term, Term]) -> "_Case":
        premise, failure, indices = substitute([self.premise, self.failure, self.indices], values)
        return self._replace(premise=premise, failure=failure, indices=indices)


def _without_equal_sums(term: Term, args: tuple[Term, ...]) -> Term:
    if term.op is Op.EQ and args[0].sort.kind == "bits" and difference(*args).is_zero:
        return TRUE
    return rebuild(term, args)


def _is_thread(writer: Writer, number: int) -> Term:
    """With what follows for the index, which is often the very input that the claim picks."""
    analysis, thread = writer.analysis, const(U32, number)
    place = analysis.coordinates.numbered(thread) | dict(zip(BLOCK, writer.block, strict=True))
    (start,) = substitute([analysis.starts.of(writer.write)], place)
    return T.and_(T.eq(writer.thread, thread), T.eq(T.add(start, const(INT, writer.place)), writer.start))


class _Tracing:
    def __init__(self, check: Check, contents: Contents, facts: Facts, oracle: Oracle) -> None:
        self._check, self._contents, self._facts, self._oracle = check, contents, facts, oracle
        self._expansions_left = _MAX_EXPANSIONS + len(variables([check.holds]))
        self.checks: list[Check] = []

    @cached_property
    def _in_every_case(self) -> Simplifier:
        return Simplifier([self._check.reached])

    def _forbid(self, fails: Term) -> None:
        self.checks.append(replace(self._check, reached=fails, holds=FALSE, got=None, wanted=None))

    def _excludes(self, condition: Term, variable: Term) -> bool:
        """What is ruled out becomes a check too."""
        whole = self._facts.closed(condition, [variable])
        if is_excluded := whole is FALSE or self._oracle.excludes(whole):
            self._forbid(whole)
        return is_excluded

    def _named(self, writer: Writer, premise: Term, variable: Term) -> Writer | None:
        """The writer in terms of the index, if it can be no other."""
        coordinates = writer.analysis.coordinates
        likely = writer.analysis.writers.likely_writer(writer.write, writer.start)
        thread, *block = substitute([coordinates.number, *coordinates.block], likely)
        is_likely = T.all_of(map(T.eq, (writer.thread, *writer.block), (thread, *block)))
        if self._excludes(T.and_(premise, T.not_(is_likely)), variable):
            return writer._replace(thread=thread, block=tuple(block))
        return None

    def _from(self, case: _Case, variable: Term, source: Source, *, is_only: bool) -> _Case:
        premise = T.and_(case.premise, source.when)
        if source.writer is None:
            return case._replace(premise=premise).replaced({variable: source.value})
        named = self._named(source.writer, premise, variable)
        return case._replace(
            premise=case.premise if is_only and named else premise,
            opaque=case.opaque | {variable},
            gathered={**case.gathered, variable: named or source.writer},
        )

    def _by_source(self, case: _Case, variable: Term) -> list[_Case]:
        sources = self._contents.sources(variable)
        if sources is None:
            return [case._replace(opaque=case.opaque | {variable})]
        possible = [each for each in sources if not self._excludes(T.and_(case.premise, each.when), variable)]
        return [self._from(case, variable, each, is_only=len(possible) == 1) for each in possible]

    def _by_thread(self, case: _Case) -> list[_Case]:
        simplifier = Simplifier([case.indices])
        if simplifier.is_contradictory:
            return []
        values, waiting = {}, {}
        for variable, writer in case.gathered.items():
            if (number := simplifier.number(writer.thread).value) is None:
                waiting[variable] = writer
            elif number >= writer.analysis.coordinates.threads:
                return []
            else:
                run = self._contents.in_lock_step(writer.analysis, tuple(map(simplifier.number, writer.block)))
                stored = run.stored(number, writer.write, writer.place, variable.sort.width // 8)
                values[variable] = self._in_every_case.of(stored)
        if values:
            case = case.replaced(values)._replace(gathered=waiting)
            return [case._replace(failure=transform([simplifier.of(case.failure)], _without_equal_sums)[0])]
        variable, writer = next(iter(waiting.items()))
        cases = []
        for number in range(writer.analysis.coordinates.threads):
            known, fixed = _is_thread(writer, number), writer._replace(thread=const(U32, number))
            premise, indices = T.and_(case.premise, known), T.and_(case.indices, known)
            cases.append(case._replace(premise=premise, indices=indices, gathered=waiting | {variable: fixed}))
        return cases

    def run(self) -> None:
        check = self._check
        pending = [_Case(check.reached, T.not_(check.holds), check.reached)]
        while pending:
            case = pending.pop()
            traceable = (v for v in variables([case.failure]) if self._contents.has_sources(v))
            variable = next((v for v in traceable if v not in case.opaque), None)
            if case.failure is FALSE:
                continue
            if variable is not None and self._expansions_left > 0:
                self._expansions_left -= 1
                pending += reversed(self._by_source(case, variable))
            elif case.gathered:
                pending += reversed(self._by_thread(case))
            else:
                self._forbid(self._facts.closed(T.and_(case.premise, case.failure)))


def traced(check: Check, contents: Contents, facts: Facts, oracle: Oracle) -> list[Check]:
    """One check for each way to choose the sources."""
    tracing = _Tracing(check, contents, facts, oracle)
    if check.fails is not FALSE:
        tracing.run()
    return tracing.checks
