"""Proves a random launch for all its inputs at once, and holds the verdict against the interpreter's."""

import random
from dataclasses import replace
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import INT, TRUE, Symbol, bits, const
from gpuspec.terms import build as T
from kernels.random_kernels import FILL, random_kernel
from simt import language as source
from simt.interpreter import TooManyStates, explore, observe
from simt.lowering import OPERATORS, U32, Lowered
from warpproof.core.obligation import Check, Input, Obligation, Problem
from warpproof.core.options import Options
from warpproof.core.results import Result, Verdict
from warpproof.kernels.launch import Buffer, Field, Launch, Read, Variant
from warpproof.kernels.sequence import launches_are_safe
from warpproof.prover import Questions, decide
from warpproof.simt import program as ir
from warpproof.solvers.session import Session

INPUT = T.var(Symbol("input"), bits(32))
INPUTS = range(source.INPUTS)
MAX_STATES = 300
_ARBITRARY = "an arbitrary value is used"


class Outcome(NamedTuple):
    truth: str  # "holds", "fails", "doubtful" or, where the interpreter gave up, "too large"
    verdict: str
    wrong: str  # empty, or what is wrong


class Statement(NamedTuple):
    """What the claim says of one element after the launch, at each input that writes it."""

    index: int
    values: dict


class LoweredKernel(Lowered):
    def __init__(self, program, *, rotates_loops):
        self._rotates_loops = rotates_loops
        super().__init__(program)

    def _emit(self, kind, **fields):
        if fields.get("name") == "shuffle":
            fields["route"] = lambda lane, chosen: (chosen,)
        if fields.get("name") == "ballot":
            fields["same_in_all_lanes"] = True
        if kind is not ir.Require:  # a buffer has a length of its own
            super()._emit(ir.Return if kind is ir.Exit else kind, **fields)

    def _value(self, expression):
        return ir.Special("block_index") if expression == "block" else super()._value(expression)

    def _statement(self, statement):
        if not (isinstance(statement, source.While) and self._rotates_loops):
            return super()._statement(statement)
        self._block, after = self._fork(statement.condition)
        self._continue_in(start := ir.BasicBlock())
        self._body(statement.body)
        self._emit(ir.Branch, condition=self._condition(statement.condition))
        self._block.successors, self._block = [start, after], after
        return None


def _term(expression):
    if isinstance(expression, source.Binary):
        return OPERATORS[expression.operator](_term(expression.left), _term(expression.right))
    return INPUT if expression == "input" else const(U32, expression)


def _final_memory(program, given):
    """Of one interleaving, by buffer and index."""
    worlds = []
    watched = replace(program, body=[source.Assert(1), *program.body])
    observe(watched, given, random.Random(0), lambda world, *_: worlds.append(world))
    return {(array.name, index): value for (block, array, index), value in worlds[0].memory.items() if block is None}


def _truth_at(kernel, given):
    """With the output, if it holds."""
    program = kernel.program
    if not program.blocks:
        return "fails", {}
    findings = explore(program, given, max_states=MAX_STATES)
    # A shuffle may read a lane that is absent, or pass on an unset value that nothing then uses.
    has_shuffle = any(isinstance(each, source.Shuffle) for each in source.statements(program.body))
    if findings.faults or (_ARBITRARY in findings.doubts and not has_shuffle):
        return "fails", {}
    if findings.doubts:
        return "doubtful", {}
    memory = _final_memory(program, given)
    outputs = [array for array in program.arrays if kernel.roles.get(array.name) == "out"]
    if any((array.name, index) not in memory for array in outputs for index in range(array.length)):
        return "fails", {}
    return "holds", {index: value for (name, index), value in memory.items() if name == "y"}


def _statement(rng, truths, outputs):
    """Half of them are wrong at one input, which then fails."""
    index = rng.randrange(6)
    values = {given: output[index] for given, output in enumerate(outputs) if index in output}
    if not values or rng.random() < 0.5:
        return None
    if rng.random() < 0.5:
        given = rng.choice(sorted(values))
        values[given] += rng.choice([1, -1, FILL])
        truths[given] = "fails"
    return Statement(index, values)


def _buffers(kernel):
    return [
        Buffer(
            number=number,
            name=name,
            type="u32",
            sort=U32,
            count=T.unsigned_value(_term(kernel.lengths[name])),
            role=role,
            alignment=4,
            fill=None if role in ("out", "scratch") else const(U32, FILL),
        )
        for number, (name, role) in enumerate(kernel.roles.items())
    ]


def _obligation(kernel, statement, rotates_loops):
    buffers, allowed = _buffers(kernel), T.ult(INPUT, const(U32, len(INPUTS)))
    variant = Variant(
        when=TRUE,
        program=LoweredKernel(kernel.program, rotates_loops=rotates_loops),
        entry="kernel",
        block=(kernel.program.threads, 1, 1),
        shared_bytes=const(INT, 0),
        arguments=tuple((Field(0, value),) for value in [INPUT, *[each.base for each in buffers]]),
    )
    grid = (T.unsigned_value(_term(kernel.grid)), const(INT, 1), const(INT, 1))
    common = {"checks_before": 0, "location": None}
    steps = [
        Launch(
            name="kernel",
            variants=(variant,),
            grid=grid,
            buffers=tuple(buffers),
            reached=allowed,
            max_iterations=8,
            **common,
        )
    ]
    checks = ()
    if statement is not None:
        element = tracing.nondeterministic("overapproximation", "an element", U32)
        cases = [(T.eq(INPUT, const(U32, given)), const(U32, value)) for given, value in statement.values.items()]
        reached = T.and_(allowed, T.any_of(when for when, _ in cases))
        steps.append(
            Read(buffer=buffers[0], index=const(INT, statement.index), variable=element, reached=reached, **common)
        )
        checks = (Check(reached=reached, holds=T.any_of(T.and_(when, T.eq(element, value)) for when, value in cases)),)
    own = Obligation(inputs=(Input(name="input", type="u32", variables=(INPUT,)),), checks=checks, witness=allowed)
    return launches_are_safe(own, buffers, steps, Questions(Options(timeout=600))).obligation


def decided(seed):
    """The interpreter's finding at each input, and the result."""
    kernels, rng = [random_kernel(seed, given) for given in INPUTS], random.Random(-seed)
    truths, outputs = map(list, zip(*map(_truth_at, kernels, INPUTS), strict=True))
    statement = _statement(rng, truths, outputs)
    with tracing.tracing():
        obligation = _obligation(kernels[-1], statement, rotates_loops=rng.random() < 0.5)
    draft = Result(name="random", verdict=Verdict.UNKNOWN)
    return truths, decide(draft, Problem(obligations=(obligation,)), Session(Options(timeout=120)))


def judge(seed):
    try:
        truths, result = decided(seed)
    except TooManyStates:
        return Outcome("too large", "not tried", "")
    truth = next((each for each in ("fails", "doubtful") if each in truths), "holds")
    wrong = result.message if result.verdict == "error" else ""
    if result.verdict == "proved" and truth == "fails":
        wrong = f"proved, and the interpreter finds a fault at input {truths.index('fails')}"
    if result.verdict == "refuted" and truths[given := int(result.counterexample.inputs["input"], 16)] == "holds":
        wrong = f"refuted at input {given}, where the interpreter finds no fault: {result.counterexample.message}"
    return Outcome(truth, str(result.verdict), wrong)
