"""The pipeline: find an input that makes one of some terms true, or show that there is none."""

import contextlib
from collections.abc import Sequence
from functools import reduce

import numpy as np

from gpuspec.evaluator import Program
from gpuspec.terms import FALSE, TRUE, Op, Term, const, evaluate, postorder, substitute, variables
from gpuspec.terms import build as T
from warpproof.analysis.ranges import conjuncts, narrow
from warpproof.core.errors import LimitReached
from warpproof.core.options import Options
from warpproof.prover import sampling
from warpproof.prover.bounded import as_bit_vectors
from warpproof.prover.choices import without_choices
from warpproof.prover.enumeration import Domain
from warpproof.prover.lifting import LinearProver, exclude_by_lifting, has_control, is_arithmetic
from warpproof.prover.memory import flatten
from warpproof.prover.normal import Normaliser
from warpproof.prover.ordering import Ordering, comparison_count
from warpproof.prover.outcome import Found
from warpproof.prover.relevance import connected
from warpproof.prover.steering import steering_input
from warpproof.solvers.protocol import Query
from warpproof.solvers.session import OutOfTime, Session

STEPS = frozenset(
    {"sampling", "normalisation", "enumeration", "splitting", "abstraction", "ordering", "lifting", "bit-blasting"}
)
_FLOAT_ARITHMETIC = frozenset({Op.FADD, Op.FMUL, Op.FDIV, Op.FFMA, Op.FSQRT})
_FEW_GOALS = 6
_MANY_OPERATIONS = 12
_DRAW_COST = 300  # nanoseconds a value
_BATCH = 32
_DEEPEST_SPLIT = 2
_PROBES = 256
_GLANCE = 0.15  # seconds for a solver, before a step that may do better


def _common_and_rest(targets: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    parts = [conjuncts([target]) for target in targets]
    shared = reduce(set.intersection, map(set, parts))
    rest = [T.all_of(part for part in own if part not in shared) for own in parts]
    return [part for part in parts[0] if part in shared], rest


def _crux(parts: list[Term], suspects: list[Term]) -> Term:
    """The part of a conjunction that samples never meet with the others; most likely the negated assertion."""
    samples = sampling.draw(parts, _PROBES, facts=parts)
    columns = dict(zip(parts, Program(parts).run(samples, _PROBES), strict=True))
    # An equation is rarely met by chance, yet it is usually an assumption.
    order = sorted(parts, key=lambda part: (part in suspects, part.op is not Op.EQ, -int(columns[part].sum())))
    alive, unmet = np.ones(_PROBES, bool), []
    for part in order:
        if (alive & columns[part]).any():
            alive &= columns[part]
        else:
            unmet.append(part)
    if not unmet:
        raise Found(sampling.point_at(samples, int(alive.argmax())), "sampling")
    return min([part for part in unmet if part in suspects] or suspects or unmet, key=lambda part: part.op is Op.EQ)


def _smallest_domain(facts: list[Term]) -> Domain:
    """Over the choices too where they are few; else a solution is only a candidate."""
    whole, inputs = Domain(facts), [variable for variable in variables(facts) if variable.param.kind == "input"]
    hopeless = sum(variable.sort.width > 1 for variable in inputs) > 8
    return (
        whole if hopeless or whole.size <= 1 << 16 else min(whole, Domain(without_choices(facts)), key=lambda d: d.size)
    )


class Search:
    def __init__(self, session: Session, steps: frozenset[str] = STEPS) -> None:
        self.session, self.steps = session, steps
        self.used: dict[str, None] = {}  # the steps that the proofs so far rest on
        self._splits = 0
        self._excluded = {FALSE}  # two builds of one claim often normalise to the same terms
        self._normaliser, self._linear = Normaliser(), LinearProver(session)

    def find(self, targets: Sequence[Term], assumed: Term = TRUE) -> Found | None:
        """None proves that no target can be true. Raises LimitReached if that stays open.

        `assumed` is only a hint: it says which parts of a lone target are its assumptions.
        """
        try:
            self._exclude([target for target in dict.fromkeys(targets) if target is not FALSE], assumed)
        except Found as found:
            return found
        return None

    def sample(self, targets: Sequence[Term], budget: float = 0.003, seed: int = 0) -> Found | None:
        """Edge and random inputs, for about `budget` seconds of evaluation."""
        targets = [target for target in targets if target is not FALSE]
        if "sampling" not in self.steps or not targets:
            return None
        program = Program([T.any_of(targets)])
        cost = sampling.evaluation_cost(targets) + _DRAW_COST * len(program.variables)
        count = min(max(int(budget * 1e9 / cost), 32), 1 << 20)
        samples = sampling.draw(targets, count, facts=_common_and_rest([targets[0], targets[-1]])[0], seed=seed)
        (hits,) = program.run(samples, count)
        return Found(sampling.point_at(samples, int(hits.argmax())), "sampling") if hits.any() else None

    def _try_samples(self, targets: Sequence[Term], budget: float, seed: int) -> None:
        if (found := self.sample(targets, budget, seed)) is not None:
            raise found

    def _exclude(self, targets: list[Term], assumed: Term) -> None:
        if "normalisation" in self.steps and targets:
            self.used["normalisation"] = None
            assumed, *targets = self._normaliser.all([assumed, *targets])
        targets = [target for target in dict.fromkeys(targets) if target not in self._excluded]
        if targets:
            self._exclude_anew(targets, assumed)
            self._excluded.update(targets)

    def _exclude_anew(self, targets: list[Term], assumed: Term) -> None:
        self._try_samples(targets, 0.003, seed=0)
        facts, cases = _common_and_rest(targets if len(targets) > 1 else [*targets, assumed])
        facts, cases = self._simplified(facts, cases[: len(targets)])
        if not cases or self._quickly(facts, cases):
            return
        if len(cases) > 2 * _BATCH:
            batches = [cases[start : start + _BATCH] for start in range(0, len(cases), _BATCH)]
            cases = [case for batch in batches if not self._blast([*facts, T.any_of(batch)], 1.0) for case in batch]
        undecided = None
        for index, case in enumerate(cases):
            try:
                # A case that resists must leave time for the others, which may hold a counterexample.
                self._apart(facts, case, share=1.0 if index == len(cases) - 1 else 0.7)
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
        if comparison_count(terms) >= _MANY_OPERATIONS and len(cases) > 1 and self._order(whole, 1.0):
            return True
        if self._steer(facts, cases):
            return True
        if any(map(is_arithmetic, terms)):
            return len(cases) > 1 and has_control(whole) and self._arithmetic(facts, cases)
        # Taken one by one, even easy cases cost this much.
        return len(cases) > _FEW_GOALS and self._blast(whole, 0.3 + len(terms) / 10_000 + min(len(cases) / 30, 8))

    def _steer(self, facts: list[Term], cases: list[Term]) -> bool:
        """With a steering input fixed, the lanes are wired in one way, which normalisation can see through."""
        whole = [*facts, T.any_of(cases)]
        if "splitting" not in self.steps or self._splits >= _DEEPEST_SPLIT or not (found := steering_input(whole)):
            return False
        if not self._splits and self._blast(whole, _GLANCE):
            return True
        (variable, values), assumed = found, T.all_of(facts)
        self._splits += 1
        try:
            with self.session.at_most(self.session.remaining * 0.6), contextlib.suppress(LimitReached):
                for value in values:
                    self.session.check_time()
                    premise, *fixed = substitute([assumed, *cases], {variable: const(variable.sort, value)})
                    if (hit := self.find([T.and_(premise, case) for case in fixed], premise)) is not None:
                        raise Found(hit.point | {variable: value}, hit.method)
                self.used["splitting"] = None
                return True
        finally:
            self._splits -= 1
        return False

    def _apart(self, facts: list[Term], case: Term, share: float) -> None:
        """Facts about other variables only get in the way, until a solution has to meet them as well."""
        self.session.check_time()
        parts = conjuncts([*facts, case]) or [TRUE]
        crux = _crux(parts, conjuncts([case])) if "sampling" in self.steps else parts[-1]
        (_, *related), *unrelated = connected([crux, *[part for part in parts if part is not crux]])
        try:
            self._thoroughly(related, crux, share)
        except Found as found:
            point = {variable: found.point.get(variable, 0) for variable in variables([*related, crux])}
            for group in unrelated:
                if (other := self.find([T.all_of(group)])) is None:
                    return
                point |= other.point
            raise Found(point, found.method) from None

    def _thoroughly(self, facts: list[Term], case: Term, share: float) -> None:
        whole, left = self._simplified([*facts, case], [TRUE])
        if not left or self._enumerate(whole, 0.02):
            return
        terms = postorder(whole)
        if comparison_count(terms) >= _MANY_OPERATIONS and self._order(whole, self.session.remaining * share / 2):
            return
        sums = sum(term.op in (Op.ADD, Op.SUB) and term.args[1].value is None for term in terms)
        if (sums >= _MANY_OPERATIONS or any(map(is_arithmetic, terms))) and self._arithmetic(facts, [case]):
            return
        exhaustive = _smallest_domain(whole).estimated_seconds()
        affordable = "enumeration" in self.steps and exhaustive < self.session.remaining / 4
        if affordable and (self._blast(whole, exhaustive / 2) or self._enumerate(whole, exhaustive)):
            return
        # Where the solver is weak, samples are the better hope of a counterexample.
        costly = any(is_arithmetic(term) or term.op in _FLOAT_ARITHMETIC for term in terms)
        self._try_samples([T.all_of(whole)], 0.03 if costly else 0.002, seed=1)
        if not self._blast(whole, self.session.remaining * share, last=True):
            raise LimitReached("no step that is switched on decides this")

    def _enumerate(self, facts: list[Term], seconds: float) -> bool:
        if "enumeration" not in self.steps or (domain := _smallest_domain(facts)).estimated_seconds() > seconds:
            return False
        if any(term.op is Op.ELEMENTARY for term in postorder(facts)):
            return False  # the evaluator's transcendental functions are not exact
        if (point := domain.first_solution(self.session.check_time)) is not None:
            if all(evaluate(facts, point)):
                raise Found(point, "enumeration")
            return False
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

    def _order(self, facts: list[Term], seconds: float) -> bool:
        if "ordering" not in self.steps:
            return False
        if "ordering" not in self.used and self._blast(facts, _GLANCE):
            return True
        proved = self.session.ask(Query(Ordering(facts).text, seconds, "QF_LRA")).status == "unsat"
        if proved:
            self.used["ordering"] = None
        return proved

    def _arithmetic(self, facts: list[Term], cases: list[Term]) -> bool:
        """Each of two methods is often instant where the other is hopeless, so each gets a moment first."""
        whole = [*facts, T.any_of(cases)]
        lifted = None if has_control(whole) else self._lift(facts, cases, 2 * _GLANCE)
        if lifted or self._blast(whole, _GLANCE):
            return True
        return lifted is None and bool(self._lift(facts, cases, self.session.remaining * 0.7))

    def _lift(self, facts: list[Term], cases: list[Term], seconds: float) -> bool | None:
        """None if it ran out of time."""
        if "lifting" not in self.steps:
            return False
        with self.session.at_most(seconds), contextlib.suppress(OutOfTime):
            if exclude_by_lifting(self._linear, facts, cases, self._blast):
                self.used["lifting"] = None
                return True
            self.session.check_time()
            return False
        return None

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
