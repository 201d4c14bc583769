"""Trying every input in machine code, for domains that are too large for NumPy."""

import random
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Program, storage
from gpuspec.terms import Op, Symbol, Term, bits, const, evaluate, postorder, substitute, variables
from gpuspec.terms import build as T
from warpproof.analysis.floats.transfers import patterns
from warpproof.analysis.intervals import anything
from warpproof.analysis.ranges import bounds_as_facts
from warpproof.analysis.work import OutOfWork, Work
from warpproof.core.errors import Stopped
from warpproof.prover.bounded import as_bit_vectors
from warpproof.prover.domains import Domain
from warpproof.prover.goal import Goal
from warpproof.prover.nondeterminism import for_some_values
from warpproof.prover.outcome import GaveUp, Model, Outcome, Proved
from warpproof.prover.steps.float_bounds import read
from warpproof.prover.steps.step import Budget, Step, unanswered
from warpproof.solvers import llvm_ir, native
from warpproof.solvers.process import installed, race, version
from warpproof.solvers.protocol import Query

_COMPILER = "llvmlite"
_MAX_TERMS = 6000
_MAX_INPUTS = 40
_START_UP, _SECONDS_A_TERM = 0.3, 0.0005  # of the compiler
_PROBES = 64


class _Plan(NamedTuple):
    counter: Term
    size: int
    inputs: dict[Term, Term]  # each variable, from the counter
    condition: Term  # of the counter
    seconds: float


def _bounds_on_floats(goal: Goal) -> list[Term]:
    """What the facts say of float inputs, as bounds on their bits."""
    floats = [term for term in goal.terms if term.op is Op.FROM_BITS and term.args[0].op is Op.VAR]
    try:
        scope = read(goal, Work(_MAX_TERMS * 10)).scope if floats else None
        found = [(term.args[0], scope.values(term)) for term in floats] if scope else []
    except OutOfWork:
        return []
    return [f for word, x in found if x for f in bounds_as_facts(word, patterns(x), anything(word.sort.width))]


def _plan(goal: Goal) -> _Plan | None:
    """Over the nondeterministic values too where that costs little; else a solution is only a candidate."""
    inputs = [term for term in goal.terms if term.op is Op.VAR and term.param.kind == "input"]
    if len(goal.terms) > _MAX_TERMS or len(inputs) > _MAX_INPUTS or not installed(_COMPILER):
        return None
    if sum(variable.sort.width >= 32 for variable in inputs) > 4:
        return None
    facts = as_bit_vectors(goal.conjuncts)
    if not all(map(llvm_ir.is_supported, postorder(facts))):
        return None
    facts = [*facts, *_bounds_on_floats(goal)]
    domain = Domain(facts)
    if domain.size > 2**28 and len(variables(facts)) > len(inputs):
        facts = for_some_values(facts)
        domain = Domain(facts)
    if domain.size > 2**40:
        return None
    index, size, places = domain.indexed(lambda width: T.var(Symbol("index"), bits(width)))
    zeros = {variable: const(variable.sort, 0) for variable in variables(facts)}
    (condition,) = substitute([T.all_of(facts)], zeros | places)
    terms = postorder([condition])
    running = size * (0.1 + sum(map(llvm_ir.nanoseconds, terms))) * 1e-9 / native.cores()
    return _Plan(index, size, places, condition, _START_UP + _SECONDS_A_TERM * len(terms) + running)


def compiled_seconds(goal: Goal) -> float:
    plan = goal.analysed(_plan)
    return float("inf") if plan is None else plan.seconds


def digests(condition: Term, index: Term, probes: list[int]) -> list[int]:
    """What the compiled `digest` must give, by the NumPy evaluator."""
    terms, total = postorder([condition]), np.zeros(len(probes), np.uint64)
    columns = Program(terms).run({index: np.array(probes, storage(index.sort))}, len(probes))
    for term, values in zip(terms, columns, strict=True):
        if term.sort.kind == "float":
            values = np.where(np.isnan(values), ~np.uint64(0), values.view(np.uint64))
        words = (values & (1 << 64) - 1 if values.dtype == object else values).astype(np.uint64)
        total = (total ^ words) * np.uint64(llvm_ir.DIGEST_FACTOR)
    return [int(word) for word in total]


def _enumerate(goal: Goal, budget: Budget) -> Outcome:
    plan, session = goal.analysed(_plan), budget.session
    if plan is None or plan.seconds > budget.seconds:
        return GaveUp("too many inputs", "time")
    if not plan.size:
        return Proved()
    draws = random.Random(0)
    probes = [0, plan.size - 1, *[draws.randrange(plan.size) for _ in range(_PROBES)]]
    session.check_time()
    # Once begun it may take the rest of the claim's time, so a loaded machine only makes it slower.
    query = Query(llvm_ir.module(plan.condition, plan.counter.sort, plan.size), session.seconds_left)
    _, reply = race([_COMPILER], query._replace(values=tuple(map(str, probes))), session.options.memory_mb)
    if reply.status == "unknown":
        return unanswered(reply.reason)
    session.tools[_COMPILER] = version(_COMPILER)
    if list(reply.values[: len(probes)]) != digests(plan.condition, plan.counter, probes):
        raise Stopped("compiled code and the evaluator disagree; please report this claim")
    if reply.status == "unsat":
        return Proved()
    point = dict(zip(plan.inputs, evaluate(list(plan.inputs.values()), {plan.counter: reply.values[-1]}), strict=True))
    if all(evaluate(goal.conjuncts, point)):
        return Model(point)
    return GaveUp("it depends on too many nondeterministic values")


COMPILED_ENUMERATION = Step(
    name="compiled enumeration",
    trusts="warpproof's translation to LLVM IR, LLVM and this processor, which tried every input",
    run=_enumerate,
    keeps_to_budget=True,
)
