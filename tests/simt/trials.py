"""Runs a random program through the executor and the prover, and holds the answers against the interpreter's."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Symbol, bits, const, substitute
from gpuspec.terms import build as T
from simt.interpreter import TooManyStates, explore
from simt.language import INPUTS, listing
from simt.lowering import Lowered
from simt.pipeline_interpreter import PipelineWorld
from simt.pipeline_lowering import LoweredPipeline
from warpproof.compiled.loops import provably_never
from warpproof.core.errors import LimitReached
from warpproof.core.obligation import Input, Obligation, Problem
from warpproof.core.options import Options
from warpproof.core.results import Result, Verdict
from warpproof.prover import decide
from warpproof.run.deadline import within
from warpproof.simt.launch import Launch
from warpproof.simt.machine import execute
from warpproof.simt.memory import initial
from warpproof.solvers.session import Session

INPUT = T.var(Symbol("input"), bits((INPUTS - 1).bit_length()))
MAX_STATES, MAX_PIPELINE_STATES = 200, 400
_TIMEOUT = 60


class Outcome(NamedTuple):
    truth: str  # "holds", "fails", "doubtful" or, where the interpreter gave up, "too large"
    verdict: str
    inputs_judged: int  # those on which both sides gave a definite answer
    wrong: str  # empty, or what is wrong


def _arguments(program, memory):
    arrays = [array for array in program.arrays if array.space == "global"]
    # Each is listed twice, since the executor goes on after an overrun.
    contents = [initial.listed([const(bits(32), value) for value in array.initial * 2]) for array in arrays]
    return [T.resize(INPUT, 32), *[memory.input_array(a.name, 16, c) for a, c in zip(arrays, contents, strict=True)]]


def obligation_of(program, lower=None):
    lowered = (lower or (LoweredPipeline if program.is_pipeline else Lowered))(program)
    launch = Launch(
        rules_out=provably_never if program.is_pipeline else Launch.rules_out,
        kernel="kernel",
        shape=(lowered.threads, 1, 1),
        arguments=partial(_arguments, program),
        max_iterations=8,
    )
    with tracing.tracing():
        execution = execute(lowered, launch)
    inputs = (Input(name="input", type="u8", variables=(INPUT,)),)
    return Obligation(inputs=inputs, checks=execution.checks, witness=TRUE)


def _decided(obligation):
    draft = Result(name="random", verdict=Verdict.UNKNOWN)
    return decide(draft, Problem(obligations=(obligation,)), Session(Options(timeout=_TIMEOUT)))


def _verdict_at(obligation, given):
    """The verdict if the input were fixed. The first check that fails decides it."""
    value = const(INPUT.sort, given)
    failures = substitute([check.fails for check in obligation.checks], {INPUT: value})
    first = next((place for place, fails in enumerate(failures) if fails is not FALSE), None)
    if first is None:
        return "proved"
    if failures[first] is TRUE:
        return "refuted" if obligation.checks[first].kind in ("assertion", "undefined") else "unknown"
    checks = [replace(c, reached=fails, holds=FALSE) for c, fails in zip(obligation.checks, failures, strict=True)]
    return _decided(replace(obligation, checks=tuple(checks))).verdict


def _truth(findings):
    return "fails" if any(f.faults for f in findings) else "doubtful" if any(f.doubts for f in findings) else "holds"


def _findings(program):
    if not program.is_pipeline:
        return [explore(program, given, max_states=MAX_STATES) for given in range(INPUTS)]
    # A pipeline only compares its input with a number up to 4.
    tried = range(5 if "(input <" in listing(program) else 1)
    found = [explore(program, given, max_states=MAX_PIPELINE_STATES, kind=PipelineWorld) for given in tried]
    return found + found[-1:] * (INPUTS - len(found))


def judge(program, lower=None):
    try:
        findings = _findings(program)
    except TooManyStates:
        return Outcome("too large", "not tried", 0, "")
    try:
        obligation = within(_TIMEOUT, partial(obligation_of, program, lower))
    except LimitReached:
        return Outcome(_truth(findings), "unknown", 0, "")
    result = _decided(obligation)
    wrong = [result.message] if result.verdict == "error" else []
    answers = [(given, _verdict_at(obligation, given)) for given in range(INPUTS)]
    judged = sum(verdict in ("proved", "refuted") and _truth([findings[n]]) != "doubtful" for n, verdict in answers)
    if result.verdict == "proved":
        answers += [(given, "proved") for given in range(INPUTS)]
    elif result.verdict == "refuted":
        answers.append((int(result.counterexample.inputs["input"], 16), "refuted"))
    for given, verdict in answers:
        if (verdict, _truth([findings[given]])) in (("proved", "fails"), ("refuted", "holds")):
            wrong.append(
                f"{verdict} at input {given}, where the interpreter finds {findings[given].faults or 'no fault'}"
            )
    return Outcome(_truth(findings), str(result.verdict), judged, wrong[0] if wrong else "")
