"""Asks the solver, with more lemmas about products for as long as its models break them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod

from gpuspec.terms import Term
from warpproof.analysis.integers.system import FALSITY, System
from warpproof.analysis.integers.translation import Translation
from warpproof.analysis.polynomials import Monomial, Poly
from warpproof.prover.integers import products
from warpproof.prover.integers.products import Lemma
from warpproof.prover.integers.script import Script
from warpproof.solvers.protocol import Query
from warpproof.solvers.session import Answer, Session

_REFINEMENTS = 6
_MAX_NEW_LEMMAS = 150


class _Lemmas:
    def __init__(self, system: System, script: Script) -> None:
        self._system, self._script = system, script
        self._added: set[Lemma] = set()
        self._cofactors: dict[int, dict[Poly, None]] = defaultdict(dict)
        self._reduced: dict[tuple[int, Poly], None] = {}
        for poly in list(script.comparisons):
            self._follow(poly)
        for atom, cofactor in self._reduced:
            for lemma in products.sign_lemmas(system, atom, cofactor):
                self._add(lemma)

    def _follow(self, poly: Poly) -> None:
        for atom, cofactor in products.cofactors(products.scaled_down(poly)):
            if cofactor not in self._cofactors[atom]:
                self._cofactors[atom][cofactor] = None
                self._reduced[atom, products.reduced(cofactor)] = None
                self._follow(cofactor)

    def _add(self, lemma: Lemma) -> None:
        if lemma not in self._added:
            self._added.add(lemma)
            self._script.add(lemma)

    def _candidates(self, broken: set[int]) -> Iterator[Lemma]:
        system = self._system
        for monomial in self._script.products:
            for atom, cofactor in products.cofactors(Poly({monomial: 1})):
                yield from products.bound_lemmas(system, atom, cofactor)
                yield from products.sign_lemmas(system, atom, cofactor)
        for atom, cofactor in self._reduced:
            yield from products.bound_lemmas(system, atom, cofactor)
        for atom in sorted(broken):
            for cofactor in dict.fromkeys(products.combined(self._cofactors[atom])):
                yield from products.sign_lemmas(system, atom, cofactor)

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


def solve(facts: Sequence[Term], session: Session, seconds: float) -> Answer:
    """ "unsat" is a proof. A model knows nothing of what has no translation, so the terms may be false at it."""
    translation = Translation(facts)
    translation.assume(facts)
    if FALSITY in translation.system.facts:
        return Answer("unsat", {})
    script = Script(translation.system)
    lemmas = _Lemmas(translation.system, script)
    for round_ in range(_REFINEMENTS):
        reply = session.ask(Query(script.linear, seconds, "QF_LIA", script.unknowns, simplifies=True))
        if reply.status != "sat":
            return Answer(reply.status, {}, reply.reason)
        values = dict(zip(script.monomials, reply.values, strict=False))
        broken = [m for m in script.products if values[m] != prod(values[(atom,)] for atom in m)]
        if not broken:
            return Answer("sat", script.point(reply.values))
        is_refined = lemmas.refine(values, broken)
        if round_ or not is_refined:  # most proofs need one round of lemmas, and no more
            nearby = Query(script.with_fixed_factors(values), seconds / 8, "QF_LIA", script.unknowns, simplifies=True)
            if (reply := session.ask(nearby, final=False)).status == "sat":
                return Answer("sat", script.point(reply.values))
        if not is_refined:
            break
    reply = session.ask(Query(script.nonlinear, seconds, "QF_NIA", script.unknowns, simplifies=True))
    return Answer(reply.status, script.point(reply.values) if reply.status == "sat" else {}, reply.reason)
