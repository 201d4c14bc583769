"""Counting and adding inside a register, decided by algebra. The method is in `warpproof.prover.bit_sums`."""

from collections import defaultdict

from gpuspec.terms import Op, Term, postorder
from warpproof.analysis.intervals import between, meet, runs_of_ones
from warpproof.analysis.ranges import conjuncts, seeds
from warpproof.prover.bit_sums import BitSums
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome, Proved
from warpproof.prover.steps.step import Budget, Step

_MAX_TERMS, _MAX_VARIABLES = 2000, 8
_MIN_FIELDS, _MIN_SUMS = 2, 16
_WORK_OF_A_SUMMAND = 1e-6


def _has_fields(term: Term) -> bool:
    mask = term.args[1].value if term.op is Op.AND and term.sort.kind == "bits" else None
    return mask is not None and len(runs_of_ones(mask)) >= _MIN_FIELDS


def _applies(goal: Goal) -> bool:
    ops = [term.op for term in goal.terms]
    if len(ops) > _MAX_TERMS or ops.count(Op.VAR) > _MAX_VARIABLES:
        return False
    adds = ops.count(Op.ADD) + ops.count(Op.SUB)
    counts = adds >= _MIN_SUMS or Op.POPC in ops
    if any(map(_has_fields, goal.terms)):
        return adds > 0 or counts
    return counts and Op.XOR in ops


def _known_zeros(facts: list[Term], budget: Budget) -> dict[Term, int]:
    """The bits that bounds clear, such as the upper four of a byte that holds a decimal digit."""
    bounded = {term: known for term, known in seeds(facts).items() if term.sort.kind == "bits"}
    sums, zeros = BitSums(), defaultdict[Term, int](int)
    sums.read(postorder(bounded), {}, lambda: budget.session.check_time(0))
    for term, known in bounded.items():
        flags, width = sums.bits(term), term.sort.width
        if not flags[-1].terms:
            known = meet(width, known, between(width, 0, term.sort.mask >> 1))
        for place, flag in enumerate(flags):
            if not known.maybe >> place & 1 and flag in sums.sources:
                source, index = sums.sources[flag]
                zeros[source] |= 1 << index
    return zeros


def _add_up(goal: Goal, budget: Budget) -> Outcome:
    facts, sums = conjuncts(goal.conjuncts), BitSums()

    def charge() -> None:
        work, sums.work = sums.work, 0
        budget.session.check_time(work * _WORK_OF_A_SUMMAND)

    truths = sums.read(postorder(facts), _known_zeros(facts, budget), charge)
    if any(not truths[fact].terms for fact in facts):
        return Proved()
    return GaveUp("the two sides are not the same sum of bits")


BIT_SUMS = Step(
    name="bit sums", trusts="warpproof's reading of words as weighted sums of bits", applies=_applies, run=_add_up
)
