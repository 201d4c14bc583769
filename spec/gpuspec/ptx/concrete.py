"""Instructions as functions of raw bits."""

import itertools
from collections.abc import Sequence
from functools import cache
from types import GenericAlias
from typing import Any

import numpy as np

from gpuspec import tracing
from gpuspec.evaluator import Array, Program, storage
from gpuspec.oracle import Model
from gpuspec.ptx import warp
from gpuspec.ptx.opcodes import TYPES, Opcode
from gpuspec.ptx.registry import Instruction, UnknownInstruction, instruction
from gpuspec.terms import BOOL, Sort, Symbol, Term, const, substitute, variables
from gpuspec.terms import build as T
from gpuspec.values.base import Value, boolean
from gpuspec.values.integers import u32, uint
from gpuspec.values.lanes import Lanes

_MAX_BITS_TRIED = 3  # a nondeterministic value no wider than this is tried whole


def _raw_type(sort: Sort) -> type[Value]:
    return boolean if sort is BOOL else uint(sort.width)


def _as_raw(operand: Any, sort: Sort) -> Any:
    """A typed value of the right width stands for its bits, and 0 or 1 for a predicate."""
    if isinstance(operand, Value) and operand.sort is sort:
        return _raw_type(sort).of(operand.term, operand)
    return bool(operand) if sort is BOOL and type(operand) is int and operand in (0, 1) else operand


def _named(opcode: str, function: Any) -> Model[..., Any]:
    wrapped: Model[..., Any] = Model(function)
    wrapped.name = f"ptx.{opcode}"
    return wrapped


@cache
def _scalar_model(form: Instruction) -> Model[..., Any]:
    def run(sources: tuple[Value, ...]) -> Any:
        terms = form.apply(*[source.term for source in sources])
        if form.result_types in (("u8",), ("s8",)):
            terms = (T.resize(terms[0], 32, signed=form.signed_result),)
        results = tuple(_raw_type(term.sort).of(term, *sources) for term in terms)
        return results[0] if len(results) == 1 else results

    run.__annotations__["sources"] = GenericAlias(tuple, tuple(map(_raw_type, form.sources)))
    return _named(form.opcode, run)


@cache
def _shuffle_model(opcode: str) -> Model[..., Any]:
    op = Opcode.parse(opcode)
    mode = op.which(("up", "down", "bfly", "idx"))
    if mode is None or op != Opcode.parse(f"shfl.sync.{mode}.b32"):
        raise UnknownInstruction(f"{opcode}: there is no model of shfl with these modifiers and types")

    def run(a: Lanes[u32], b: Lanes[u32], c: Lanes[u32], membermask: u32 = 0xFFFFFFFF) -> Any:  # type: ignore[assignment]
        values = warp.by_lane(a)
        results = []
        for lane in values:
            d, p = warp.shfl(mode, lane, values, b[lane].term, c[lane].term, membermask.term)
            outside = ~membermask.bit(lane), "a lane outside the member mask"
            results.append(
                (u32.of(d, *a, b[lane], c[lane]).undefined_if(*outside), boolean.of(p).undefined_if(*outside))
            )
        return tuple(map(Lanes, zip(*results, strict=True)))

    return _named(opcode, run)


def evaluate(opcode: str, *sources: Any, masked: bool = False) -> Any:
    """An instruction's result, or a tuple of several, from raw bits in ints or arrays of unsigned integers.

    Operands are in PTX's order, with the carry flag last. An 8-bit integer result is given as a 32-bit register holds
    it. `shfl.sync` takes a, b, c and optionally the member mask, with the lane as the last axis, and gives d and p.
    """
    if opcode.partition(".")[0] == "shfl":
        return _shuffle_model(opcode)(*sources, masked=masked)
    form = instruction(opcode, len(sources))
    if len(sources) != len(form.sources):
        raise TypeError(f"{opcode} takes the carry flag as one more source")
    return _scalar_model(form)(tuple(map(_as_raw, sources, form.sources)), masked=masked)


def _can_equal(outcome: Term, observed: Term) -> Term:
    """Whether some choices make one element of a result equal the observed one.

    Every wide one is the result itself or its distance from the ordinary one, so few values need trying.
    """
    choices = [variable for variable in variables([outcome]) if variable.param.kind != "input"]
    (ordinary,) = substitute([outcome], {variable: const(variable.sort, 0) for variable in choices})

    def trials(variable: Term) -> list[Term]:
        if variable.sort.width <= _MAX_BITS_TRIED:
            return [const(variable.sort, value) for value in range(1 << variable.sort.width)]
        wishes = [observed] if variable.param.kind != "approximation" else [T.sub(observed, ordinary)]
        return [const(variable.sort, 0), *[wish for wish in wishes if wish.sort is variable.sort]]

    assignments = (dict(zip(choices, values, strict=True)) for values in itertools.product(*map(trials, choices)))
    return T.any_of(T.eq(substitute([outcome], assignment)[0], observed) for assignment in assignments)


@cache
def _membership(form: Instruction) -> tuple[list[Term], Program]:
    operands = [T.var(Symbol("operand", serial=i), sort) for i, sort in enumerate(form.sources + form.results)]
    sources, observed = operands[: len(form.sources)], operands[len(form.sources) :]
    with tracing.tracing():
        outcomes = form.apply(*sources)
    checks: list[Term] = []
    for name, outcome, register in zip(form.result_types, outcomes, observed, strict=True):
        kind = TYPES[name]
        parts = zip(kind.split(outcome), kind.split(register), strict=True) if kind.count > 1 else [(outcome, register)]
        checks += itertools.starmap(_can_equal, parts)
    return operands, Program([T.all_of(checks)])


def allows(opcode: str, sources: Sequence[Any], results: Sequence[Any]) -> Array:
    """For each row of raw bits, whether the results are among the model's outcomes for the sources.

    This is how to compare a chip with the model. Each operand is cut to its width, as a wider register would be.
    """
    form = instruction(opcode, len(sources))
    operands, program = _membership(form)
    if (len(sources), len(results)) != (len(form.sources), len(form.results)):
        raise TypeError(f"{opcode} has {len(form.sources)} sources and {len(form.results)} results")
    columns = np.broadcast_arrays(*[_unsigned(column) for column in (*sources, *results)])
    inputs = {
        operand: (column.reshape(-1) & np.uint64(operand.sort.mask)).astype(storage(operand.sort))
        for operand, column in zip(operands, columns, strict=True)
    }
    return program.run(inputs, columns[0].size)[0].reshape(columns[0].shape)


def _unsigned(column: Any) -> Array:
    if hasattr(column, "__array__") and np.asarray(column).dtype.kind not in "ub":
        raise TypeError(f"raw bits are unsigned integers, not {np.asarray(column).dtype}; pass a view")
    return np.asarray(column, np.uint64)
