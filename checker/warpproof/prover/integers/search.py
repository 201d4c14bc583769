"""Asks the solver, with more lemmas about products for as long as its models break them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from math import prod
from typing import Literal

from gpuspec.terms import Term
from warpproof.analysis.integers.system import FALSITY, Formula, System
from warpproof.analysis.integers.translation import Translation
from warpproof.analysis.polynomials import Monomial, Poly
from warpproof.prover.integers import products
from warpproof.prover.integers.products import Lemma
from warpproof.prover.integers.script import Script
from warpproof.prover.integers.wraps import without_wraps
from warpproof.solvers.protocol import Query, Reply
from warpproof.solvers.session import Answer, Session

_FIRST_ROUNDS, _REFINEMENTS = 2, 6
_SHARE_OF_A_GUESS = 0.25
# Branch and bound is quick or all but endless, by luck. So a query gets several tries, each with a share of the work.
_TRIES = ((True, 0.25), (False, 0.4), (True, 0.2), (False, 0.15))
_MAX_NEW_LEMMAS = 150


class _Lemmas:
    def __init__(self, system: System, script: Script) -> None:
        self._range_of, self._script = cache(system.range), script
        self._added: set[Lemma] = set()
        self._cofactors: dict[Monomial, dict[Poly, None]] = defaultdict(dict)
        self._reduced: dict[tuple[Monomial, Poly], None] = {}
        self._signs = cache(lambda *pair: list(products.sign_lemmas(self._range_of, *pair)))
        self._split = cache(self._split)  # type: ignore[method-assign]
        self._bounds = cache(lambda *pair: list(products.bound_lemmas(self._range_of, *pair)))
        for poly in list(script.comparisons):
            self._follow(poly)
        for equation in list(script.equations):
            self._split(equation)
        for pair in self._reduced:
            for lemma in self._signs(*pair):
                self._add(lemma)

    def _split(self, equation: Poly) -> None:
        """An index that equals another does so digit by digit, which branch and bound may never find out."""
        for lemma in products.digit_lemmas(self._range_of, equation):
            self._add(lemma)
        for factor, cofactor in products.cofactors(equation):
            if len(cofactor.terms) > 1:
                self._split(cofactor)
                self._split(equation - cofactor * Poly({factor: 1}))

    def _follow(self, poly: Poly) -> None:
        for factor, cofactor in products.cofactors(products.scaled_down(poly)):
            if cofactor not in self._cofactors[factor]:
                self._cofactors[factor][cofactor] = None
                self._reduced[factor, products.reduced(cofactor)] = None
                self._follow(cofactor)

    def _add(self, lemma: Lemma) -> None:
        if lemma not in self._added:
            self._added.add(lemma)
            self._script.add(lemma)

    def _candidates(self, broken: set[int]) -> Iterator[Lemma]:
        for pair in self._reduced:
            yield from self._bounds(*pair)
        for monomial in self._script.products:
            for pair in products.cofactors(Poly({monomial: 1})):
                yield from self._bounds(*pair)
                yield from self._signs(*pair)
        for factor in sorted(each for each in self._cofactors if broken.issuperset(each)):
            for cofactor in dict.fromkeys(products.combined(self._cofactors[factor])):
                yield from self._signs(factor, cofactor)

    def refine(self, values: dict[Monomial, int], broken: list[Monomial]) -> bool:
        """Adds lemmas that these values break. False if there are none."""

        def value(poly: Poly) -> int:
            return sum(f * (values[m] if m in values else prod(values[(a,)] for a in m)) for m, f in poly.terms.items())

        before = len(self._added)
        for lemma in self._candidates({atom for monomial in broken for atom in monomial}):
            if not lemma.holds(value):
                self._add(lemma)
                if len(self._added) - before == _MAX_NEW_LEMMAS:
                    break
        return len(self._added) > before


class _Question:
    def __init__(self, system: System, session: Session, seconds: float, denied: Formula | None = None) -> None:
        self._session, self._seconds = session, seconds
        self._script = Script(system, denied)
        self._lemmas = _Lemmas(system, self._script)
        self._rounds, self._has_lemmas_left = 0, True

    def _ask(self, text: str, logic: Literal["QF_LIA", "QF_NIA"], share: float = 1, *, final: bool = True) -> Reply:
        for seed, (simplifies, part) in enumerate(_TRIES if final else _TRIES[:1]):
            seconds = self._seconds * share * part
            query = Query(text, seconds, logic, self._script.unknowns, seed=seed // 2, simplifies=simplifies)
            if (reply := self._session.ask(query, final=final)).status != "unknown":
                break
        return reply

    def _answer(self, reply: Reply) -> Answer:
        return Answer(reply.status, self._script.point(reply.values) if reply.status == "sat" else {}, reply.reason)

    def linear(self, rounds: int) -> Answer | None:
        """None while the models break products."""
        script = self._script
        while self._rounds < rounds and self._has_lemmas_left:
            reply, self._rounds = self._ask(script.linear, "QF_LIA"), self._rounds + 1
            values = dict(zip(script.monomials, reply.values, strict=False))
            if reply.status != "sat":
                return self._answer(reply)
            if not (broken := [m for m in script.products if values[m] != prod(values[(atom,)] for atom in m)]):
                return self._answer(reply)
            self._has_lemmas_left = self._lemmas.refine(values, broken)
            if self._rounds > 1 or not self._has_lemmas_left:  # most proofs need one round of lemmas, and no more
                reply = self._ask(script.with_fixed_factors(values), "QF_LIA", _SHARE_OF_A_GUESS, final=False)
                if reply.status == "sat":
                    return self._answer(reply)
        return None

    def nonlinear(self) -> Answer:
        return self._answer(self._ask(self._script.nonlinear, "QF_NIA"))


def _is_unsatisfiable(system: System, session: Session, seconds: float, rounds: int, denied: Formula | None) -> bool:
    answer = _Question(system, session, seconds, denied).linear(rounds)
    return answer is not None and answer.status == "unsat"


def solve(facts: Sequence[Term], session: Session, seconds: float) -> Answer:
    """ "unsat" is a proof. A model knows nothing of what has no translation, so the terms may be false at it."""
    translation = Translation(facts)
    translation.assume(facts)
    if FALSITY in translation.system.facts:
        return Answer("unsat", {})
    question = _Question(translation.system, session, seconds)
    if (answer := question.linear(_FIRST_ROUNDS)) is not None:
        return answer

    def is_implied(current: Translation, bound: Formula) -> bool:
        return _is_unsatisfiable(current.system, session, seconds * _SHARE_OF_A_GUESS, _FIRST_ROUNDS, bound)

    simpler = without_wraps(facts, is_implied)
    if simpler is not None and _is_unsatisfiable(simpler.system, session, seconds, _REFINEMENTS, None):
        return Answer("unsat", {})
    return question.linear(_REFINEMENTS) or question.nonlinear()
