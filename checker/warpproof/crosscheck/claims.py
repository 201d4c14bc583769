"""Claims on concrete inputs that meet their assumptions."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gpuspec import Value, bf16, boolean, f16, f32, f64, uint
from gpuspec.evaluator import Program, storage
from gpuspec.terms import Term, variables
from gpuspec.terms import build as T
from gpuspec.values.integers import integer
from warpproof.analysis.ranges import conjuncts
from warpproof.core.errors import LimitReached, Skipped, Stopped, Unsupported
from warpproof.core.obligation import Problem
from warpproof.core.results import Counterexample, Result, Verdict
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.crosscheck.trial import Judgement, Settings, Trial
from warpproof.prover import Failures, counterexamples, is_real, sampling

_FLOATS = {kind.__name__: kind for kind in (f16, bf16, f32, f64)}
_REPAIR_ROUNDS = 3
_MAX_REPAIRED_FACTS = 256


def _value_type(name: str, variable: Term) -> type[Value]:
    sort = variable.sort
    return {"bool": boolean, "int": integer}.get(sort.kind) or _FLOATS.get(name) or uint(sort.width)


class ClaimTrial(Trial):
    """One build of a claim, in the NumPy evaluator. A search goes on to the builds after it."""

    def __init__(self, problem: Problem, build: int = 0) -> None:
        if problem.obligations[build].abstraction is not None:  # its checks may fail where the claim does not
            raise Skipped("a claim with buffers is not sampled; `warpproof prove` runs the inputs that may fail")
        self.problem, self._build = problem, build
        self.failures = Failures(problem.obligations[build])
        self.obligation = self.failures.obligation
        pairs = zip(self.obligation.checks, self.failures.each, strict=True)
        # The run hits a limit or something without a model, so it neither holds nor fails.
        self.undecided = T.any_of(fails for check, fails in pairs if not is_real(check))
        self.fails = T.any_of(self.failures.real)
        self.tried = T.or_(self.fails, T.and_(self.failures.witness, T.not_(self.undecided)))
        self._program = Program([self.tried, self.fails])

    def _typed_groups(self) -> list[tuple[type[Value], list[Term]]]:
        groups = []
        for given in self.obligation.inputs:
            cells = [cell for cell, array in self.failures.memory.array_of.items() if array == given.array]
            if members := [*given.variables, *cells]:
                groups.append((_value_type(given.type, members[0]), members))
        return groups

    def draw(self, draws: Draws, count: int) -> Batch:
        """Half from the testing strategies, which know the types; half from the prover, which knows the terms."""
        typed = draws.columns(self._typed_groups(), count)
        seed = int(draws.random.integers(1 << 32))
        guided = sampling.draw([self.fails], count, facts=[self.failures.witness], seed=seed)
        half = np.arange(count) % 2 == 0
        columns = typed | {v: np.where(half, typed.get(v, 0), x).astype(storage(v.sort)) for v, x in guided.items()}
        exact = {v: column for v, column in columns.items() if v.param.kind != "overapproximation"}
        return self._repaired(Batch(exact, count), draws)

    @cached_property
    def _facts(self) -> list[Program]:
        return [Program([fact]) for fact in conjuncts([self.failures.witness])[:_MAX_REPAIRED_FACTS]]

    def _repaired(self, batch: Batch, draws: Draws) -> Batch:
        """Where an assumption fails, borrow its variables from a row where it holds. Chance alone would never meet
        an assumption on each of 32 lanes."""
        for _ in range(_REPAIR_ROUNDS):
            for fact in self._facts:
                (holds,) = batch.run(fact)
                # Every eighth row stays as drawn, since a claim may fail before its assumptions are made.
                broken = np.flatnonzero(~holds & (np.arange(batch.count) % 8 != 7))
                if holds.any() and len(broken):
                    donors = draws.random.choice(np.flatnonzero(holds), len(broken))
                    for column in (batch.columns[v] for v in fact.variables if v in batch.columns):
                        column[broken] = column[donors]
        return batch

    def judge(self, batch: Batch) -> Judgement:
        return Judgement(*batch.run(self._program))

    def explain(self, batch: Batch) -> Counterexample:
        assignment = batch.first()
        arrays = self.failures.memory.arrays(assignment)
        example = counterexamples.explain(self.obligation, assignment, arrays)
        if example is None:
            raise Stopped("an input failed in the array evaluator and not in the exact one; please report this claim")
        check = self.failures.first_at(assignment)
        if loose := [v.param.name for v in variables([check.fails]) if v.param.kind == "overapproximation"]:
            message = f"a failure may rest on an over-approximation, {loose[0]}; `warpproof prove` can tell"
            raise LimitReached(message, limit="over-approximation")
        return example

    def saved(self, example: Counterexample) -> Batch:
        assignment, arrays = counterexamples.restore(self.obligation, example)
        # An index may itself be read from an array, so the cells settle one after another.
        for _ in self.failures.memory.array_of:
            cells = self.failures.memory.cells(assignment)
            held = {cell: arrays.get(array, {}).get(i, 0) for array in cells for i, cell in cells[array].items()}
            if held.items() <= assignment.items():
                break
            assignment |= held
        return Batch.single(assignment)

    def search(self, draft: Result, settings: Settings) -> Result:
        result = super().search(draft, settings)
        if result.verdict is Verdict.SAMPLED and self._build + 1 < len(self.problem.obligations):
            unoptimised = ClaimTrial(self.problem, self._build + 1).search(draft, settings)
            return result if unoptimised.verdict is Verdict.SAMPLED else unoptimised
        return result

    def replay(self, draft: Result, example: Counterexample) -> Result:
        batch = self.saved(example)
        if not self.judge(batch).tried[0] and batch.run(Program([self.undecided]))[0][0]:
            check = self.failures.first_at(batch.first())
            raise (Unsupported if check.kind == "unsupported" else LimitReached)(check.message, check.location)
        return super().replay(draft, example)

    def no_refutation(self, draft: Result, samples: int) -> Result:
        checks = self.obligation.checks
        if not samples and (stop := next((check for check in checks if check.kind == "unsupported"), None)):
            raise Unsupported(stop.message, stop.location)
        return super().no_refutation(draft, samples)

    def annotate(self, result: Result) -> Result:
        problem = self.problem
        return replace(
            result,
            method=result.method or "in the evaluator",
            assumptions=list(problem.assumptions),
            trusts=list(problem.trusts),
            models=list(problem.models),
            tools={**problem.tools, **result.tools},
        )
