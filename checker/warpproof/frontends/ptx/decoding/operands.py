"""PTX's operands and results, in the forms of `simt.program`."""

import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from gpuspec.terms import BOOL, F32, F64, Sort, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.listing import Guard
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Compound, Declaration, Name, Operand, Real, Register, type_width
from warpproof.simt import program as ir

U32, U64 = bits(32), bits(64)
_AXES = {"x": 0, "y": 1, "z": 2}
_COORDINATES = {
    "%tid": partial(ir.Special, "thread_index"),
    "%ntid": partial(ir.Special, "block_size"),
    "%ctaid": partial(ir.Special, "block_index"),
    "%nctaid": partial(ir.Special, "grid_size"),
}
_LANE = ir.Special("lane")


def _from_lane(first: int, *, inverted: bool) -> ir.Operand:
    """The mask of the lanes from a thread's own, plus `first`, upwards."""

    def mask(lane: Term) -> Term:
        upwards = T.shl(const(U32, -1 << first), lane)
        return T.not_(upwards) if inverted else upwards

    return ir.Apply(mask, (_LANE,))


_RESERVED = ir.AddressOf(ir.Variable("reserved", "the shared variable reserved", "shared", 1024, 16))
_SPECIAL: dict[str, ir.Operand] = {
    **{f"{name}.{letter}": special(axis) for name, special in _COORDINATES.items() for letter, axis in _AXES.items()},
    "%laneid": _LANE,
    "%lanemask_eq": ir.Apply(T.shl, (const(U32, 1), _LANE)),
    "%lanemask_ge": _from_lane(0, inverted=False),
    "%lanemask_gt": _from_lane(1, inverted=False),
    "%lanemask_lt": _from_lane(0, inverted=True),
    "%lanemask_le": _from_lane(1, inverted=True),
    "WARP_SZ": const(U32, 32),
    "%dynamic_smem_size": ir.Special("dynamic_shared_bytes"),
    # Cooperative groups' scratch space.
    **dict.fromkeys(("%reserved_smem_offset_0", "%reserved_smem_offset_1"), _RESERVED),
    **{
        name: ir.Unpredictable(f"the value of {name}", sort)
        for sort, names in (
            (U32, ("%clock", "%clock_hi", "%globaltimer_lo", "%globaltimer_hi")),
            (U32, ("%smid", "%nsmid", "%warpid", "%nwarpid", "%total_smem_size")),
            (U64, ("%clock64", "%globaltimer", "%gridid")),
        )
        for name in names
    },
}


def sort_of(opcode: str) -> Sort:
    """The sort of the type that ends an opcode."""
    width = next(filter(None, map(type_width, reversed(opcode.split(".")))), None)
    if width is None:
        raise Unsupported(f"there is no model of {opcode}")
    return BOOL if width == 1 else bits(width)


def literal(operand: Operand, sort: Sort) -> Term:
    if isinstance(operand, int):
        return const(sort, operand != 0 if sort is BOOL else operand)
    if isinstance(operand, Real) and operand.width == sort.width:
        return const(sort, operand.bits)
    if isinstance(operand, Real) and sort.width in (32, 64):
        (value,) = struct.unpack(">f" if operand.width == 32 else ">d", operand.bits.to_bytes(operand.width // 8))
        return T.to_bits(T.fconvert(F32 if sort.width == 32 else F64, const(F64, value)), const(sort, 0))
    raise MalformedError("an operand has the wrong form")


def expect(operands: tuple[Operand, ...], *counts: int) -> tuple[Operand, ...]:
    if len(operands) not in counts:
        raise MalformedError(f"{len(operands)} operands are given, not {' or '.join(map(str, counts))}")
    return operands


def _is_packed(operand: Operand, sort: Sort) -> bool:
    if not (isinstance(operand, Compound) and operand.form == "{" and operand.parts):
        return False
    return sort.width % (8 * len(operand.parts)) == 0


def _check_fit(register: Register, sort: Sort) -> None:
    if register.sort is not sort and (BOOL in (sort, register.sort) or register.sort.width < sort.width):
        raise MalformedError(f"{register.name} has the wrong type")


def _unpacked(low: int, width: int, then: Callable[[Term], Term] | None, value: Term) -> Term:
    part = T.extract(value, low, width)
    return part if then is None else then(part)


def destination(operand: Operand, sort: Sort, *, signed: bool = False) -> ir.Destination:
    """A register wider than `sort` is filled by extension."""
    if operand == Name("_"):
        return ()
    if isinstance(operand, Compound) and _is_packed(operand, sort):
        width = sort.width // len(operand.parts)
        return tuple(
            ir.Into(into.register, partial(_unpacked, place * width, width, into.convert))
            for place, part in enumerate(operand.parts)
            for into in destination(part, bits(width))
        )
    if isinstance(operand, Name):
        raise Unsupported(f"{operand.text} is not a scalar register that has been declared")
    if not isinstance(operand, Register):
        raise MalformedError("a result does not go to a register")
    _check_fit(operand, sort)
    widen = None if operand.sort is sort else partial(T.resize, width=operand.sort.width, signed=signed)
    return (ir.Into(operand, widen),)


class Names:
    """Reads the operands that may name one of a module's variables."""

    def __init__(
        self, variable: Callable[[Name | Declaration], ir.Variable], guards: Sequence[Guard] = (), arch: str = ""
    ) -> None:
        self.variable, self.guards = variable, guards
        self.sm = int("".join(filter(str.isdigit, arch)) or 0)

    def _named(self, name: Name | Declaration) -> ir.Operand:
        if isinstance(name, Name) and name.text in _SPECIAL:
            return _SPECIAL[name.text]
        if isinstance(name, Name) and (name.text.startswith("%") or "." in name.text):
            raise Unsupported(f"there is no model of the register {name.text}")
        return ir.AddressOf(self.variable(name))

    def source(self, operand: Operand, sort: Sort) -> ir.Operand:
        """A register wider than `sort` is truncated."""
        match operand:
            case Register():
                _check_fit(operand, sort)
                return operand if operand.sort is sort else ir.Apply(partial(T.resize, width=sort.width), (operand,))
            case Name() | Declaration():
                named = self._named(operand)
                if isinstance(named, ir.Special) and sort is U32:
                    return named
                return ir.Apply(partial(T.resize, width=sort.width), (named,))
            case Compound("(", (inner,)):
                return self.source(inner, sort)
            case Compound("!", (inner,)) if sort is BOOL:
                return ir.Apply(T.not_, (self.source(inner, sort),))
            case Compound("+", (a, b)) if sort is not BOOL:
                return ir.Apply(T.add, (self.source(a, sort), self.source(b, sort)))
            case Compound("{", elements) if _is_packed(operand, sort):
                each = bits(sort.width // len(elements))
                return ir.Apply(T.concat, tuple(self.source(part, each) for part in reversed(elements)))
        return literal(operand, sort)

    def address(self, operand: Operand, space: ir.Space | None) -> ir.Address:
        if not (isinstance(operand, Compound) and operand.form == "[" and len(operand.parts) == 1):
            raise MalformedError("it needs an address in brackets")
        base, displacement = operand.parts[0], 0
        while isinstance(base, Compound) and base.form == "+" and isinstance(added := base.parts[-1], int):
            base, displacement = base.parts[0], displacement + added
        if isinstance(base, Declaration):
            return ir.Address(self.variable(base), displacement, space)
        if space is None and not isinstance(base, Register | int):
            raise Unsupported("a generic access to a variable by its name has no model")
        return ir.Address(self.source(base, base.sort if isinstance(base, Register) else U64), displacement, space)


Decoder: TypeAlias = Callable[[Operation, Names], list[ir.Instruction]]
