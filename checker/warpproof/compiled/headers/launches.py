"""Running the caller of one function: in one thread, or in a warp if the function needs one."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import partial
from typing import NamedTuple

from gpuspec.terms import Symbol, Term
from gpuspec.terms import build as T
from warpproof.compiled.loops import provably_never
from warpproof.core.obligation import Input
from warpproof.frontends.cpp.c_types import CType
from warpproof.simt import program as ir
from warpproof.simt.launch import Launch
from warpproof.simt.memory import initial
from warpproof.simt.memory.regions import AddressSpace


class Needs(NamedTuple):
    """What the code that a kernel may call needs around it."""

    warp: bool
    block: bool  # it has a barrier or shared memory, so what other warps do matters
    ordering: bool  # it has an atomic, a fence or a volatile access, whose point is what other threads see


def _parts(instruction: ir.Instruction) -> Iterator[object]:
    pending: list[object] = [instruction, *(getattr(instruction, each.name) for each in fields(instruction))]
    while pending:
        yield (part := pending.pop())
        match part:
            case ir.Apply(_, operands):
                pending += operands
            case ir.Address(inner) | ir.SpaceCast(inner) | ir.AddressOf(inner):
                pending.append(inner)
            case tuple():
                pending += part


def _reachable_parts(program: ir.Program, kernel: str) -> Iterator[object]:
    names = [kernel]
    for name in names:  # it grows meanwhile
        routine = program.routine(name)
        for part in (part for each in (routine.code if routine else ()) for part in _parts(each)):
            yield part
            callee = part.callee if isinstance(part, ir.Call) else None
            named = part.symbol if isinstance(part, ir.Variable) and part.space == "function" else callee
            if isinstance(named, str) and named not in names:
                names.append(named)


def needs(program: ir.Program, kernel: str) -> Needs:
    """Of the caller that runs in one thread."""
    parts = list(_reachable_parts(program, kernel))
    return Needs(
        warp=any(isinstance(each, ir.WarpOperation | ir.ActiveMask) or each == ir.Special("lane") for each in parts),
        block=any(
            isinstance(each, ir.Barrier) or (isinstance(each, ir.Variable) and each.space == "shared") for each in parts
        ),
        ordering=any(
            isinstance(each, ir.Atomic | ir.Fence) or (isinstance(each, ir.Load | ir.Store) and each.order != "weak")
            for each in parts
        ),
    )


def make_input(name: str, kind: CType, threads: int) -> Input:
    """`kind` is that of the parameter in the caller for one thread. A pointer is the same in every lane."""
    if kind.is_pointer:
        return Input(name=name, type=kind.name, array=Symbol(name))
    names = [name] if threads == 1 else [f"{name}[{lane}]" for lane in range(threads)]
    variables = tuple(T.var(Symbol(each), kind.sort) for each in names)
    return Input(name=name, type=kind.name, variables=variables, lanes=threads > 1)


def _arguments(given: Sequence[Input], kinds: Sequence[CType], memory: AddressSpace) -> list[Term]:
    def argument(each: Input, kind: CType) -> Term:
        if each.array is not None:
            elements = initial.array(each.array, kind.size, boolean=kind.name == "boolean")
            return memory.input_array(each.name, kind.alignment, elements)
        values = [kind.to_memory(variable) for variable in each.variables]
        return memory.input_array(each.name, kind.alignment, initial.listed(values)) if each.lanes else values[0]

    return [argument(each, kind) for each, kind in zip(given, kinds, strict=True)]


def launch(entry: str, given: Sequence[Input], kinds: Sequence[CType], threads: int, max_iterations: int) -> Launch:
    return Launch(
        kernel=entry,
        shape=(threads, 1, 1),
        arguments=partial(_arguments, given, kinds),
        max_iterations=max_iterations,
        rules_out=provably_never,
        is_part_of_a_block=True,
    )
