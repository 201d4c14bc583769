"""Matrices that are spread over a warp. Their layouts and products are defined in `gpuspec.ptx`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from gpuspec.ptx import fragments, matrices
from gpuspec.ptx.fragments import Fragment
from gpuspec.terms import Term, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.decoding.operands import U32, Names, destination, expect
from warpproof.frontends.ptx.parsing.blocks import SCRATCH, Operation
from warpproof.frontends.ptx.parsing.syntax import Operand, parts
from warpproof.simt import program as ir

_Results = Mapping[int, tuple[Term, ...]]
_ROWS, _ROW_BYTES = 8, 16
_WHOLE_WARP = const(U32, -1)
_TRANSFER_WORDS = {"sync", "aligned", "m8n8", "b16"}
_LANE = ir.Special("lane")
_SHARED = {"shared", "shared::cta"}


def _from_rows(opcode: str, count: int, _: ir.Lanes, sources: list[ir.Lanes]) -> _Results:
    matrices.note_use(opcode)
    return fragments.from_rows([sources[0][lane] for lane in range(count)], transposed=".trans" in opcode)


def _to_rows(opcode: str, _: ir.Lanes, sources: list[ir.Lanes]) -> _Results:
    matrices.note_use(opcode)
    return {lane: (row,) for lane, row in enumerate(fragments.to_rows(sources, transposed=".trans" in opcode))}


def transfer(operation: Operation, names: Names) -> list[ir.Instruction]:
    label, *modifiers = operation.opcode.split(".")
    words = set(modifiers)
    count = next((n for n in (1, 2, 4) if words - _SHARED - {"trans"} == {*_TRANSFER_WORDS, f"x{n}"}), None)
    if count is None:
        raise Unsupported(f"there is no model of {operation.opcode}")
    is_store, plain = (
        label == "stmatrix",
        f"{label}.sync.aligned.m8n8.x{count}{'.trans' * ('trans' in words)}.shared.b16",
    )
    place, data = expect(operation.operands, 2)[:: 1 if is_store else -1]
    registers = expect(parts(data, "{"), count)
    instruction = ir.MatrixTransfer(
        name=operation.opcode,
        label=label,
        mask=_WHOLE_WARP,
        address=names.address(place, "shared" if words & _SHARED else None),
        rows=_ROWS * count,
        row_size=_ROW_BYTES,
        sources=tuple(names.source(each, U32) for each in registers) if is_store else (),
        destinations=() if is_store else tuple(destination(each, U32) for each in registers),
        function=partial(_to_rows, plain) if is_store else partial(_from_rows, plain, _ROWS * count),
    )
    return [instruction]


def _transposed(_: ir.Lanes, sources: list[ir.Lanes]) -> _Results:
    matrices.note_use(matrices.MOVMATRIX)
    return fragments.transpose(sources[0])


def transpose(operation: Operation, names: Names) -> list[ir.Instruction]:
    if set(operation.opcode.split(".")) != set(matrices.MOVMATRIX.split(".")):
        raise Unsupported(f"there is no model of {operation.opcode}")
    target, source = expect(operation.operands, 2)
    instruction = ir.MatrixProduct(
        name=operation.opcode,
        label="movmatrix",
        mask=_WHOLE_WARP,
        sources=(names.source(source, U32),),
        destinations=(destination(target, U32),),
        function=_transposed,
        sort=U32,
    )
    return [instruction]


def _registers(operand: Operand, fragment: Fragment) -> tuple[Operand, ...]:
    return expect(parts(operand, "{"), fragment.registers)


def multiply(operation: Operation, names: Names) -> list[ir.Instruction]:
    form = matrices.product(operation.opcode)
    (results, *operands), (*given, made) = expect(operation.operands, 4), form.fragments
    registers = [(each, part.sort) for x, part in zip(operands, given, strict=True) for each in _registers(x, part)]
    instruction = ir.MatrixProduct(
        name=operation.opcode,
        label="wmma.mma" if form.is_wmma else "mma",
        mask=_WHOLE_WARP,
        sources=tuple(names.source(each, sort) for each, sort in registers),
        destinations=tuple(destination(each, made.sort) for each in _registers(results, made)),
        function=lambda _, sources: form.apply(sources, names.sm),
        sort=made.sort,
    )
    return [instruction]


def _same_in_all_lanes(label: str, what: str, value: ir.Operand) -> list[ir.Instruction]:
    """For a value of 32 bits."""
    first = ir.FromFirstLane(
        name=f"{label} {what}",
        label=label,
        mask=_WHOLE_WARP,
        sources=(value,),
        destinations=(destination(SCRATCH[32], U32),),
        function=lambda members, sources: dict.fromkeys(members, (sources[0][min(sources[0])],)),
        route=lambda lane: (const(U32, 0),),
    )
    message = f"the lanes of a warp give a {label} more than one {what}"
    return [first, ir.Require(condition=ir.Apply(T.eq, (SCRATCH[32], value)), message=message)]


def _is_multiple(size: int, value: Term) -> Term:
    return T.eq(T.and_(value, const(value.sort, size - 1)), const(value.sort, 0))


def _element_address(form: matrices.Transfer, slot: int, base: Term, stride: Term, lane: Term) -> Term:
    """Each bit of a lane's number moves its elements by a fixed distance."""
    steps = [form.place(1 << bit, 0) for bit in (0, 2)]  # for the lane within four, and for the four
    counts = T.urem(lane, const(U32, 4)), T.udiv(lane, const(U32, 4))
    line, element = (
        T.add(
            T.add(*[T.mul(count, const(U32, step[axis])) for count, step in zip(counts, steps, strict=True)]),
            const(U32, start),
        )
        for axis, start in enumerate(form.place(0, slot))
    )
    width = base.sort.width
    index = T.add(T.mul(T.resize(line, width), T.resize(stride, width)), T.resize(element, width))
    size = form.fragment.width
    return T.add(
        base, T.mul(index, const(base.sort, size // 8)) if size >= 8 else T.udiv(index, const(base.sort, 8 // size))
    )


def _with_element(kept: int, register: Term, element: Term) -> Term:
    return T.resize(T.concat(element, T.extract(register, 0, kept)), register.sort.width)


def _accesses(
    form: matrices.Transfer, registers: tuple[Operand, ...], start: ir.Address, stride: ir.Operand, names: Names
) -> Iterator[ir.Instruction]:
    """One for each register whose elements lie together in memory, and else one for each element."""
    fragment, sort = form.fragment, form.fragment.sort
    assert not isinstance(start.base, ir.Variable)
    width = sort.width if fragment.transposed != form.by_rows else fragment.width
    for number, register in enumerate(registers):
        for low in range(0, sort.width, width):
            slot = number * fragment.packed + low // fragment.width
            place = replace(start, base=ir.Apply(partial(_element_address, form, slot), (start.base, stride, _LANE)))
            if form.is_store:
                value = ir.Apply(partial(T.extract, low=low, width=width), (names.source(register, sort),))
                yield ir.Store(address=place, values=(value,), element_size=width // 8)
                continue
            loaded = SCRATCH[width]
            yield ir.Load(destinations=(destination(loaded, loaded.sort),), address=place, element_size=width // 8)
            whole = ir.Apply(partial(T.resize, width=sort.width), (loaded,))
            if low:
                whole = ir.Apply(partial(_with_element, low), (names.source(register, sort), loaded))
            yield ir.Move(destination=destination(register, sort), source=whole)


def _move_fragment(operation: Operation, names: Names) -> list[ir.Instruction]:
    """Each element counts as accessed by the lane that holds it."""
    opcode, form = operation.opcode, matrices.transfer(operation.opcode)
    first, second, *strides = expect(operation.operands, 2, 3)
    place, data = (first, second) if form.is_store else (second, first)
    label, registers = "wmma.store" if form.is_store else "wmma.load", _registers(data, form.fragment)
    start = names.address(place, "shared" if ".shared" in opcode else "global" if ".global" in opcode else None)
    if isinstance(start.base, ir.Variable):
        start = replace(start, base=ir.AddressOf(start.base))
    (base,), stride = start.operands, names.source(strides[0], U32) if strides else const(U32, form.line_length)
    if not form.is_store and any(each in (base, stride) for each in registers):
        raise Unsupported(f"there is no model of a {label} into the register of its address or stride")
    moved = ir.Apply(lambda x: T.add(x, const(x.sort, start.displacement)), (base,))
    alignment = min(_ROW_BYTES * 8 // form.fragment.width, form.line_length)
    meeting = ir.MatrixProduct(
        name=opcode, label=label, mask=_WHOLE_WARP, function=partial(_noted, form.opcode), sort=U32
    )
    return [
        meeting,
        *_same_in_all_lanes(label, "address", ir.Apply(partial(T.resize, width=32), (base,))),
        *([] if isinstance(stride, Term) else _same_in_all_lanes(label, "stride", stride)),
        ir.Require(
            condition=ir.Apply(partial(_is_multiple, _ROW_BYTES), (moved,)),
            message=f"the address of a {label} is no multiple of {_ROW_BYTES}",
            otherwise="alignment",
        ),
        ir.Require(
            condition=ir.Apply(partial(_is_multiple, alignment), (stride,)),
            message=f"the stride of a {label} is no multiple of {alignment} elements",
            otherwise="alignment",
        ),
        *_accesses(form, registers, start, stride, names),
    ]


def _noted(opcode: str, *_: object) -> _Results:
    matrices.note_use(opcode)
    return {}


def wmma(operation: Operation, names: Names) -> list[ir.Instruction]:
    return (multiply if operation.opcode.startswith("wmma.mma") else _move_fragment)(operation, names)
