"""Taking goals through the schedule. The driver alone keeps the time, the log, and the steps that a proof rests on."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gpuspec.terms import FALSE, TRUE, Term, variables
from gpuspec.terms import build as T
from warpproof.analysis.ranges import conjuncts
from warpproof.core.errors import LimitReached
from warpproof.core.results import Location
from warpproof.prover import schedule
from warpproof.prover.goal import Case, Goal
from warpproof.prover.log import Log
from warpproof.prover.outcome import OUT_OF_TIME, Found, GaveUp, Model, Outcome, Proved, Simplified, Subgoals
from warpproof.prover.relevance import common_and_rest, connected, unmet_part
from warpproof.prover.schedule import Row, Situation
from warpproof.prover.steps.normalisation import REWRITING
from warpproof.prover.steps.sampling import SAMPLING
from warpproof.prover.steps.step import Budget, State, Step
from warpproof.solvers.session import OutOfTime, Session

# A case that resists must leave time for the others, which may hold a counterexample.
_SHARE_OF_A_CASE = 0.7
_NO_STEP = GaveUp("no step that is switched on decides this")


def _described(outcome: Outcome) -> str:
    if isinstance(outcome, GaveUp):
        return f"gave up: {outcome.reason}"
    return {Proved: "proved", Model: "found an input", Simplified: "simplified"}[type(outcome)]


class Driver:
    """For one claim. `steps` names those that may run; tests leave some out to isolate the others."""

    def __init__(self, session: Session, steps: frozenset[str] = schedule.STEPS) -> None:
        self.session, self.steps = session, steps
        self.log = Log()
        # Each step that the proofs so far rest on, with what it trusts. Terms are rewritten even as they are built.
        self.used: dict[str, str | None] = {REWRITING.name: REWRITING.trusts}
        self._excluded = {FALSE}  # terms shown to have no model; two builds often normalise to the same ones
        self.stalled: Goal | None = None  # the first case that the last search left open
        self._kept: dict[Callable[..., Any], Any] = {}

    @property
    def trusts(self) -> list[str]:
        return [note for note in self.used.values() if note is not None]

    def find(
        self, targets: Sequence[Term], assumed: Term = TRUE, locations: Sequence[Location | None] = ()
    ) -> Model | None:
        """A model of one of the targets. None proves that they have none; LimitReached says why that stays open."""
        cases, self.stalled = map(Case, targets, locations or [None] * len(targets)), None
        return self._solve(Goal(cases=tuple(cases), assumed=assumed))

    def glance(self, targets: Sequence[Term], seconds: float) -> Model | None:
        """A model, if one is found in time. None proves nothing."""
        if self.session.options.recheck:
            # Nothing here needs a second opinion, so nothing here may be remembered as proved.
            brief = replace(self.session.options, recheck=False, timeout=self.session.seconds_left)
            return Driver(Session(brief), self.steps).glance(targets, min(seconds, self.session.remaining))
        with self.session.at_most(seconds), contextlib.suppress(LimitReached):
            return self.find(targets)
        return None

    def sample(self, targets: Sequence[Term], seconds: float = 0.003) -> Model | None:
        """A model among edge and random inputs. None proves nothing."""
        cases = tuple(Case(target) for target in targets if target is not FALSE)
        outcome = self.run(SAMPLING, Goal(cases=cases), seconds) if cases else None
        return outcome if isinstance(outcome, Model) else None

    def kept(self, make: Callable[[Session], State]) -> State:
        if make not in self._kept:
            self._kept[make] = make(self.session)
        state: State = self._kept[make]
        return state

    def run(self, step: Step, goal: Goal, seconds: float) -> Outcome:
        """Every run of a step comes through here. Its subgoals are settled before this returns."""
        if step.name not in self.steps:
            return _NO_STEP
        deadline = contextlib.nullcontext() if step.keeps_to_budget else self.session.at_most(seconds)
        with self.log.timing(step.name, goal) as entry, deadline:
            try:
                outcome = step.run(goal, Budget(seconds, self.session, self))
            except OutOfTime:
                outcome = OUT_OF_TIME
            if isinstance(outcome, Subgoals):
                outcome = self._settle(outcome, goal.depth + 1)
            if isinstance(outcome, Simplified):
                left = self._without_excluded(outcome.goal)
                outcome = Simplified(left) if left.cases else Proved()
            entry.outcome = _described(outcome)
        if isinstance(outcome, Proved | Simplified):
            self.used[step.name] = step.trusts
        if isinstance(outcome, Model) and not outcome.method:
            return replace(outcome, method=step.name)
        return outcome

    def _settle(self, subgoals: Subgoals, depth: int) -> Proved | Model | GaveUp:
        try:
            for part in subgoals.parts:
                self.session.check_time()
                facts = T.all_of(part.goal.facts)
                failures = [T.and_(facts, failure) for failure in part.goal.failures]
                model = self._solve(part.goal.with_failures(failures, facts=(), assumed=facts, depth=depth))
                if model is not None:
                    return Model(model.point | dict(part.fixed), model.method)
        except LimitReached as stop:
            return OUT_OF_TIME if stop.limit == "time" else GaveUp(f"a subgoal stays open: {stop}", stop.limit)
        return Proved()

    def _without_excluded(self, goal: Goal) -> Goal:
        distinct: dict[Term, Case] = {}
        for case in goal.cases:
            if case.term not in self._excluded:
                distinct.setdefault(case.term, case)
        return goal if len(distinct) == len(goal.cases) else replace(goal, cases=tuple(distinct.values()))

    def _follow(self, rows: Sequence[Row], goal: Goal, share: float = 1.0) -> Proved | Model | tuple[Goal, GaveUp]:
        """Runs the rows until one decides. Else gives what is left of the goal, and why the last row gave up."""
        attempts: dict[Step, tuple[float, GaveUp]] = {}
        for step, allowance, when in rows:
            earlier_seconds, earlier = attempts.get(step, (0.0, None))
            if step.name not in self.steps or (earlier is not None and earlier.limit is None):
                continue
            now = Situation(goal, self.session.remaining, share, self.used)
            if not (goal.analysed(step.applies) and when(now)):
                continue
            seconds = allowance(now) if callable(allowance) else allowance
            if earlier is not None and seconds <= earlier_seconds:
                continue
            outcome = self.run(step, goal, seconds)
            if isinstance(outcome, Proved | Model):
                return outcome
            if isinstance(outcome, Simplified):
                goal, attempts = outcome.goal, {}
            elif isinstance(outcome, GaveUp):
                attempts[step] = seconds, outcome
        return goal, attempts.get(rows[-1].step, (0.0, _NO_STEP))[1]

    def _solve(self, goal: Goal) -> Model | None:
        """For a goal without facts, so that what is shown of a case holds in any other goal."""
        goal = self._without_excluded(goal)
        state = self._follow(schedule.AS_GIVEN, goal) if goal.cases else Proved()
        if not isinstance(state, tuple):
            return state if isinstance(state, Model) else None
        goal, _ = state
        model = self._solve_together(goal)
        if model is None:
            self._excluded.update(goal.failures)
        return model

    def _solve_together(self, goal: Goal) -> Model | None:
        # A lone case has nothing to be compared with but its assumptions.
        facts, rest = common_and_rest(goal.failures if len(goal.cases) > 1 else [*goal.failures, goal.assumed])
        state = self._follow(schedule.TOGETHER, goal.with_failures(rest[: len(goal.cases)], facts=tuple(facts)))
        if not isinstance(state, tuple):
            return state if isinstance(state, Model) else None
        goal, _ = state
        undecided = None
        for index, case in enumerate(goal.cases):
            try:
                model = self._solve_case(goal, case, 1.0 if index == len(goal.cases) - 1 else _SHARE_OF_A_CASE)
            except LimitReached as stop:
                if undecided is None:
                    undecided = LimitReached(str(stop), stop.location or case.location, limit=stop.limit)
                    self.stalled = Goal(facts=goal.facts, cases=(case,)) if goal.depth == 0 else self.stalled
                continue
            if model is not None:
                return model
        if undecided is not None:
            raise undecided
        return None

    def _solve_case(self, goal: Goal, case: Case, share: float) -> Model | None:
        """Facts about other variables only get in the way, until a model has to meet them as well."""
        self.session.check_time()
        parts = conjuncts([*goal.facts, case.term]) or [TRUE]
        try:
            failure = unmet_part(parts, conjuncts([case.term])) if SAMPLING.name in self.steps else parts[-1]
        except Found as found:
            return found.model
        (_, *related), *unrelated = connected([failure, *[part for part in parts if part is not failure]])
        sliced = Goal(facts=tuple(related), cases=(Case(failure, case.location),), depth=goal.depth)
        state = self._follow(schedule.ONE_BY_ONE, sliced, share)
        if isinstance(state, tuple):
            raise self._limit_reached(state[1])
        if isinstance(state, Proved):
            return None
        point = {variable: state.point.get(variable, 0) for variable in variables([*related, failure])}
        for group in unrelated:
            other = self._solve(Goal(cases=(Case(T.all_of(group), case.location),), depth=goal.depth))
            if other is None:
                return None
            point |= other.point
        return Model(point, state.method)

    def _limit_reached(self, why: GaveUp) -> LimitReached:
        if why.limit == "time":
            return self.session.out_of_time()
        if why.limit == "memory":
            return LimitReached(f"ran out of memory ({self.session.options.memory_mb} MB)", limit="memory")
        return LimitReached(why.reason, limit=why.limit)
