"""The pipeline: find an input that makes one of some terms true, or show that there is none."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

from gpuspec.evaluator import Program
from gpuspec.terms import FALSE, Op, Term, postorder
from gpuspec.terms import build as T
from warpproof.errors import LimitReached
from warpproof.options import Options
from warpproof.prover import sampling
from warpproof.prover.bounded import as_bit_vectors
from warpproof.prover.enumeration import Domain
from warpproof.prover.lifting import exclude_by_lifting, is_arithmetic
from warpproof.prover.memory import flatten
from warpproof.prover.normal import Normaliser
from warpproof.prover.outcome import Found
from warpproof.prover.ranges import conjuncts, narrow
from warpproof.solvers.session import OutOfTime, Session

STEPS = frozenset({"sampling", "normalisation", "enumeration", "abstraction", "lifting", "bit-blasting"})
_FLOAT_ARITHMETIC = frozenset({Op.FADD, Op.FMUL, Op.FDIV, Op.FFMA, Op.FSQRT})
_FEW_GOALS = 6
_GLANCE = 0.15  # seconds for a solver, before a step that may do better


def _common_and_rest(targets: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    parts = [conjuncts([target]) for target in targets]
    shared = reduce(set.intersection, map(set, parts))
    rest = [T.all_of(part for part in own if part not in shared) for own in parts]
    return [part for part in parts[0] if part in shared], rest


@dataclass
class Search:
    session: Session
    steps: frozenset[str] = STEPS
    used: dict[str, None] = field(default_factory=dict)  # the steps that the proofs so far rest on
    _normaliser: Normaliser = field(default_factory=Normaliser)

    def find(self, targets: Sequence[Term]) -> Found | None:
        """None proves that no target can be true. Raises LimitReached if that stays open."""
        try:
            self._exclude([target for target in dict.fromkeys(targets) if target is not FALSE])
        except Found as found:
            return found
        return None

    def sample(self, targets: Sequence[Term], budget: float = 0.003, seed: int = 0) -> Found | None:
        """Edge and random inputs, for about `budget` seconds of evaluation."""
        targets = [target for target in targets if target is not FALSE]
        if "sampling" not in self.steps or not targets:
            return None
        program = Program([T.any_of(targets)])
        cost = sampling.evaluation_cost(targets) + 100 * len(program.variables)
        count = min(max(int(budget * 1e9 / cost), 32), 1 << 20)
        samples = sampling.draw(targets, count, facts=_common_and_rest([targets[0], targets[-1]])[0], seed=seed)
        (hits,) = program.run(samples, count)
        return Found(sampling.point_at(samples, int(hits.argmax())), "sampling") if hits.any() else None

    def _try_samples(self, targets: Sequence[Term], budget: float, seed: int) -> None:
        if (found := self.sample(targets, budget, seed)) is not None:
            raise found

    def _exclude(self, targets: list[Term]) -> None:
        if "normalisation" in self.steps and targets:
            self.used["normalisation"] = None
            targets = [target for target in dict.fromkeys(self._normaliser.all(targets)) if target is not FALSE]
        if not targets:
            return
        self._try_samples(targets, 0.003, seed=0)
        facts, cases = self._simplified(*_common_and_rest(targets))
        if not cases or self._quickly(facts, cases):
            return
        undecided = None
        for index, case in enumerate(cases):
            try:
                # A case that resists must leave time for the others, which may hold a counterexample.
                self._thoroughly(facts, case, share=1.0 if index == len(cases) - 1 else 0.7, alone=len(cases) == 1)
            except LimitReached as limit:
                undecided = undecided or limit
        if undecided is not None:
            raise undecided

    def _simplified(self, facts: list[Term], cases: list[Term]) -> tuple[list[Term], list[Term]]:
        if "normalisation" in self.steps:
            facts, cases = narrow(facts, cases)
            facts, cases = conjuncts(self._normaliser.all(facts)), self._normaliser.all(cases)
        return facts, [] if FALSE in facts else [case for case in dict.fromkeys(cases) if case is not FALSE]

    def _quickly(self, facts: list[Term], cases: list[Term]) -> bool:
        """All cases at once, with the steps that are cheap when they work."""
        whole = [*facts, T.any_of(cases)]
        if self._enumerate(whole, 0.02):
            return True
        terms = postorder(whole)
        costly = sum(term.op in _FLOAT_ARITHMETIC for term in terms)
        if costly > 4 and self._abstract(whole):
            return True
        if "lifting" in self.steps and any(map(is_arithmetic, terms)):
            return self._blast(whole, _GLANCE) or self._lift(facts, cases)
        return len(cases) > _FEW_GOALS and self._blast(whole, 2.0)

    def _thoroughly(self, facts: list[Term], case: Term, *, share: float, alone: bool) -> None:
        whole, left = self._simplified([*facts, case], [T.not_(FALSE)])
        if not left or self._enumerate(whole, 0.02):
            return
        if not alone and (self._blast(whole, _GLANCE) or self._lift(facts, [case])):
            return
        exhaustive = Domain(whole).estimated_seconds()
        affordable = "enumeration" in self.steps and exhaustive < self.session.remaining / 4
        if affordable and (self._blast(whole, exhaustive / 2) or self._enumerate(whole, exhaustive)):
            return
        self._try_samples([T.all_of(whole)], 0.03, seed=1)
        if not self._blast(whole, self.session.remaining * share, last=True):
            raise LimitReached("no step that is switched on decides this")

    def _enumerate(self, facts: list[Term], seconds: float) -> bool:
        if "enumeration" not in self.steps or (domain := Domain(facts)).estimated_seconds() > seconds:
            return False
        if any(term.op is Op.ELEMENTARY for term in postorder(facts)):
            return False  # the evaluator's transcendental functions are not exact
        if (point := domain.first_solution(self.session.check_time)) is not None:
            raise Found(point, "enumeration")
        self.used["enumeration"] = None
        return True

    def _abstract(self, facts: list[Term]) -> bool:
        """Many claims about float code hold whatever its arithmetic computes."""
        if "abstraction" not in self.steps:
            return False
        proved = self.session.solve(as_bit_vectors(facts), 1.0, opaque=_FLOAT_ARITHMETIC).status == "unsat"
        if proved:
            self.used["abstraction"] = None
        return proved

    def _lift(self, facts: list[Term], cases: list[Term]) -> bool:
        if "lifting" not in self.steps or not any(map(is_arithmetic, postorder([*facts, *cases]))):
            return False
        with self.session.at_most(self.session.remaining * 0.7), contextlib.suppress(OutOfTime):
            if exclude_by_lifting(self.session, facts, T.any_of(cases), self._blast):
                self.used["lifting"] = None
                return True
        return False

    def _blast(self, facts: list[Term], seconds: float, *, last: bool = False) -> bool:
        if "bit-blasting" not in self.steps:
            return False
        answer = self.session.solve(as_bit_vectors(facts), seconds)
        if answer.status == "sat":
            raise Found(answer.point, "bit-blasting")
        if answer.status == "unsat":
            self.used["bit-blasting"] = None
        elif last:
            options = self.session.options
            limits = {"time": f"time ({options.timeout:g} s)", "memory": f"memory ({options.memory_mb} MB)"}
            raise LimitReached(f"ran out of {limits[answer.reason]}" if answer.reason in limits else answer.reason)
        return answer.status == "unsat"


def feasible(term: Term, seconds: float) -> bool | None:
    """Whether some input makes the term true; None if that stays open."""
    try:
        return Search(Session(Options(timeout=seconds))).find(flatten([term]).terms) is not None
    except LimitReached:
        return None
