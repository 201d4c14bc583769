"""Instructions that a warp or a block executes together. What they compute is defined in `gpuspec.ptx.warp`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from gpuspec import tracing
from gpuspec.ptx import warp as definitions
from gpuspec.terms import BOOL, Sort, Term, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.decoding.operands import U32, Names, destination, expect, sort_of
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.syntax import Operand, parts
from warpproof.simt import program as ir

_Results: TypeAlias = Mapping[int, tuple[Term, ...]]
_Rule: TypeAlias = Callable[[ir.Lanes, list[ir.Lanes]], _Results]


def _destinations(target: Operand, sorts: list[Sort]) -> tuple[ir.Destination, ...]:
    return tuple(map(destination, expect(parts(target, "|"), 1, len(sorts)), sorts))


def _in_warps(
    operation: Operation, names: Names, sources: list[Sort], results: list[Sort], rule: _Rule
) -> ir.WarpOperation:
    """The result comes first if there is one, and the member mask last."""
    operands = expect(operation.operands, len(sources) + (2 if results else 1))

    def function(members: ir.Lanes, values: list[ir.Lanes]) -> _Results:
        if (trace := tracing.current()) is not None:
            trace.models[f"ptx.{operation.opcode}"] = None
        return rule(members, values)

    return ir.WarpOperation(
        name=operation.opcode,
        label=operation.opcode.partition(".")[0],
        destinations=_destinations(operands[0], results) if results else (),
        sources=tuple(map(names.source, operands[1:-1], sources)),
        mask=names.source(operands[-1], U32),
        function=function,
    )


def _mode(operation: Operation, *modes: str) -> str:
    words = [word for word in operation.opcode.split(".")[1:-1] if word != "sync"]
    if ".sync" not in operation.opcode or len(words) != 1 or words[0] not in modes:
        raise Unsupported(f"there is no model of {operation.opcode}")
    return words[0]


def _alike(members: ir.Lanes, compute: Callable[[Term], Term]) -> _Results:
    """For a result that depends only on who takes part."""
    results = {mask: compute(mask) for mask in dict.fromkeys(members.values())}
    return {lane: (results[mask],) for lane, mask in members.items()}


def shuffle(operation: Operation, names: Names) -> list[ir.Instruction]:
    mode = _mode(operation, "up", "down", "bfly", "idx")

    def rule(members: ir.Lanes, operands: list[ir.Lanes]) -> _Results:
        values, b, c = operands
        return {lane: definitions.shfl(mode, lane, values, b[lane], c[lane], mask) for lane, mask in members.items()}

    instruction = _in_warps(operation, names, [U32, U32, U32], [U32, BOOL], rule)
    return [replace(instruction, route=partial(definitions.shfl_source, mode))]


def vote(operation: Operation, names: Names) -> list[ir.Instruction]:
    mode = _mode(operation, "all", "any", "uni", "ballot")

    def rule(members: ir.Lanes, operands: list[ir.Lanes]) -> _Results:
        return _alike(members, partial(definitions.vote, mode, operands[0]))

    instruction = _in_warps(operation, names, [BOOL], [U32 if mode == "ballot" else BOOL], rule)
    return [replace(instruction, same_in_all_lanes=True)]


def match(operation: Operation, names: Names) -> list[ir.Instruction]:
    mode = _mode(operation, "any", "all")

    def rule(members: ir.Lanes, operands: list[ir.Lanes]) -> _Results:
        if mode == "all":
            return {lane: definitions.match_all(lane, operands[0], mask) for lane, mask in members.items()}
        return {lane: (definitions.match_any(lane, operands[0], mask),) for lane, mask in members.items()}

    return [_in_warps(operation, names, [sort_of(operation.opcode)], [U32, BOOL] if mode == "all" else [U32], rule)]


def reduce(operation: Operation, names: Names) -> list[ir.Instruction]:
    definitions.redux(operation.opcode, {0: const(U32, 0)}, const(U32, 1))  # refuses a form that has no model

    def rule(members: ir.Lanes, operands: list[ir.Lanes]) -> _Results:
        compute = partial(definitions.redux, operation.opcode, operands[0])
        if operation.opcode.endswith("f32"):  # each lane may get its own NaN
            return {lane: (compute(mask),) for lane, mask in members.items()}
        return _alike(members, compute)

    instruction = _in_warps(operation, names, [U32], [U32], rule)
    return [replace(instruction, same_in_all_lanes=not operation.opcode.endswith("f32"))]


def elect(operation: Operation, names: Names) -> list[ir.Instruction]:
    def rule(members: ir.Lanes, operands: list[ir.Lanes]) -> _Results:
        leaders = _alike(members, definitions.elect)
        return {lane: (leader, T.eq(leader, const(U32, lane))) for lane, (leader,) in leaders.items()}

    return [_in_warps(operation, names, [], [U32, BOOL], rule)]


def active_mask(operation: Operation, names: Names) -> list[ir.Instruction]:
    return [ir.ActiveMask(destination=destination(expect(operation.operands, 1)[0], U32))]


def _count(predicates: list[Term]) -> Term:
    return T.balanced(T.add, [T.from_bool(each, U32) for each in predicates], const(U32, 0))


_REDUCTIONS: dict[str, tuple[Callable[[list[Term]], Term], Sort]] = {
    "popc": (_count, U32),
    "and": (T.all_of, BOOL),
    "or": (T.any_of, BOOL),
}


def barrier(operation: Operation, names: Names) -> list[ir.Instruction]:
    opcode = operation.opcode
    words = [word for word in opcode.split(".")[1:] if word not in ("cta", "aligned")]
    if words == ["warp", "sync"]:
        return [replace(_in_warps(operation, names, [], [], lambda *_: {}), label="__syncwarp", orders_memory=True)]

    def plain(numbers: tuple[Operand, ...], kind: type[ir.Barrier] = ir.Barrier) -> ir.Barrier:
        number, *count = [names.source(each, U32) for each in numbers]
        aligned = opcode.startswith("bar.") or ".aligned" in opcode
        return kind(name=opcode, number=number, count=count[0] if count else None, aligned=aligned)

    if words == ["sync"]:
        return [plain(expect(operation.operands, 1, 2))]
    if words == ["arrive"]:
        return [plain(expect(operation.operands, 2), ir.BarrierArrival)]
    if len(words) != 3 or words[0] != "red" or words[1] not in _REDUCTIONS:
        raise Unsupported(f"there is no model of {opcode}")
    combine, sort = _REDUCTIONS[words[1]]
    target, *numbers, predicate = expect(operation.operands, 3, 4)
    voted, results = names.source(predicate, BOOL), _destinations(target, [sort])
    return [replace(plain(tuple(numbers)), predicate=voted, reduce=combine, destinations=results)]
