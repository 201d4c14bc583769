"""Edge and random inputs. They can only refute."""

from gpuspec.evaluator import Program
from gpuspec.terms import Term
from gpuspec.terms import build as T
from warpproof.prover import sampling
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Model, Outcome
from warpproof.prover.relevance import common_and_rest
from warpproof.prover.steps.step import Budget, Step

_DRAW_COST = 300  # nanoseconds a value
_MIN_SAMPLES, _MAX_SAMPLES = 32, 1 << 20


def _search(targets: list[Term], seconds: float, seed: int) -> Outcome:
    """The budget sets the number of samples through a cost model, so a busy machine draws the same ones."""
    program = Program([T.any_of(targets)])
    cost = sampling.evaluation_cost(targets) + _DRAW_COST * len(program.variables)
    count = min(max(int(seconds * 1e9 / cost), _MIN_SAMPLES), _MAX_SAMPLES)
    facts, _ = common_and_rest([targets[0], targets[-1]])
    samples = sampling.draw(targets, count, facts=facts, seed=seed)
    (hits,) = program.run(samples, count)
    return Model(sampling.point_at(samples, int(hits.argmax()))) if hits.any() else GaveUp("no sample meets it")


def _sample_the_cases(goal: Goal, budget: Budget) -> Outcome:
    facts = T.all_of(goal.facts)
    return _search([T.and_(facts, failure) for failure in goal.failures], budget.seconds, seed=0)


def _sample_the_conjuncts(goal: Goal, budget: Budget) -> Outcome:
    return _search([T.all_of(goal.conjuncts)], budget.seconds, seed=1)


SAMPLING = Step(name="sampling", trusts=None, run=_sample_the_cases, keeps_to_budget=True)
RESAMPLING = Step(name="sampling", trusts=None, run=_sample_the_conjuncts, keeps_to_budget=True)
