"""A saved counterexample of a launch, on the GPU."""

import time
from dataclasses import replace

from warpproof.core.errors import Stopped, UsageError
from warpproof.core.launch_plan import Plan
from warpproof.core.obligation import Attempt, Problem, Task
from warpproof.core.results import Counterexample, Result, Verdict
from warpproof.gpu import sanitizer
from warpproof.prover import counterexamples
from warpproof.replay.evaluation import outcome_in_evaluator


def plan_at(problem: Problem, example: Counterexample) -> Plan:
    obligation = min(problem.obligations, key=lambda each: each.build != example.build)
    if obligation.abstraction is None:
        raise UsageError("the claim launches nothing any more")
    return obligation.abstraction.plan(Attempt(*counterexamples.restore(replace(obligation, checks=()), example), []))


def _outcome(draft: Result, problem: Problem, example: Counterexample) -> Result:
    plan, tool = plan_at(problem, example), sanitizer.tool_for(example)
    report, values = sanitizer.observe(plan.launches, tool)
    how = f"under compute-sanitizer's {tool}" if sanitizer.find_sanitizer() else "without compute-sanitizer"
    if report or (values is not None and plan.fails(values)):
        seen = replace(example, message=f"{example.message or 'the claim fails'}; on the GPU: {report or 'likewise'}")
        return replace(draft, verdict=Verdict.REFUTED, counterexample=seen, method=f"replayed on the GPU, {how}")
    # A chip need not show a fault, and no tool sees a race in global memory.
    method = f"replayed in the evaluator; nothing shows on the GPU, {how}"
    return replace(outcome_in_evaluator(draft, problem, example), method=method)


def replay_launches_on_gpu(task: Task, example: Counterexample) -> Result:
    start, draft = time.perf_counter(), replace(task.draft, kind="crosscheck", method="replayed on the GPU")
    try:
        result = _outcome(draft, task.build(), example)
    except Stopped as stop:
        result = replace(draft, verdict=stop.verdict, message=str(stop), message_location=stop.location)
    return replace(result, seconds=time.perf_counter() - start)
