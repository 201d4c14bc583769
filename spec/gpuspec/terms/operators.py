"""One table of facts about the operators. Each has a row, and no column has a default.

What an operator computes is not here. That is written five times, in readings that check each other: `scalar`, the
NumPy evaluator, SMT-LIB, the interval analysis and CUDA.
"""

from enum import Flag, auto
from typing import Literal, NamedTuple

from gpuspec.terms.node import Op
from gpuspec.terms.sorts import Kind

Family = Literal[
    "leaf", "selection", "comparison", "bitwise", "sum", "product", "division", "shift", "extreme", "bit counting",
    "wiring", "conversion", "float arithmetic", "float sign", "elementary", "macro",
]  # fmt: skip


class Trait(Flag):
    COMMUTATIVE = auto()
    ASSOCIATIVE = auto()
    IDEMPOTENT = auto()  # f(a, a) is a
    SIGNED = auto()  # it reads or writes a bit-vector as two's complement
    ROUNDED = auto()  # its parameter is a rounding mode


class Operator(NamedTuple):
    family: Family
    takes: tuple[Kind, ...]  # of its first operand; for ITE, of its arms
    traits: Trait


_ANY: tuple[Kind, ...] = ("bool", "bits", "int", "float")
_LOGICAL: tuple[Kind, ...] = ("bool", "bits")
_WHOLE: tuple[Kind, ...] = ("bits", "int")
_BITS: tuple[Kind, ...] = ("bits",)
_INT: tuple[Kind, ...] = ("int",)
_FLOAT: tuple[Kind, ...] = ("float",)
_NONE = Trait(0)
_ANY_ORDER = Trait.COMMUTATIVE | Trait.ASSOCIATIVE
_LATTICE = _ANY_ORDER | Trait.IDEMPOTENT

OPERATORS: dict[Op, Operator] = {
    Op.CONST: Operator("leaf", (), _NONE),
    Op.VAR: Operator("leaf", (), _NONE),
    Op.ELEMENT: Operator("leaf", _BITS, _NONE),
    Op.TAGGED: Operator("selection", _ANY, _NONE),
    Op.ITE: Operator("selection", _ANY, _NONE),
    Op.EQ: Operator("comparison", _ANY, Trait.COMMUTATIVE),
    Op.NOT: Operator("bitwise", _LOGICAL, _NONE),
    Op.AND: Operator("bitwise", _LOGICAL, _LATTICE),
    Op.OR: Operator("bitwise", _LOGICAL, _LATTICE),
    Op.XOR: Operator("bitwise", _LOGICAL, _ANY_ORDER),
    Op.ADD: Operator("sum", _WHOLE, _ANY_ORDER),
    Op.SUB: Operator("sum", _WHOLE, _NONE),
    Op.MUL: Operator("product", _WHOLE, _ANY_ORDER),
    Op.SLT: Operator("comparison", _WHOLE, Trait.SIGNED),
    Op.ULT: Operator("comparison", _BITS, _NONE),
    Op.UDIV: Operator("division", _BITS, _NONE),
    Op.UREM: Operator("division", _BITS, _NONE),
    Op.SDIV: Operator("division", _BITS, Trait.SIGNED),
    Op.SREM: Operator("division", _BITS, Trait.SIGNED),
    Op.SHL: Operator("shift", _BITS, _NONE),
    Op.LSHR: Operator("shift", _BITS, _NONE),
    Op.ASHR: Operator("shift", _BITS, Trait.SIGNED),
    Op.UMIN: Operator("extreme", _BITS, _LATTICE),
    Op.UMAX: Operator("extreme", _BITS, _LATTICE),
    Op.SMIN: Operator("extreme", _BITS, _LATTICE | Trait.SIGNED),
    Op.SMAX: Operator("extreme", _BITS, _LATTICE | Trait.SIGNED),
    Op.CLZ: Operator("bit counting", _BITS, _NONE),
    Op.POPC: Operator("bit counting", _BITS, _NONE),
    Op.BREV: Operator("wiring", _BITS, _NONE),
    Op.EXTRACT: Operator("wiring", _BITS, _NONE),
    Op.ZEXT: Operator("wiring", _BITS, _NONE),
    Op.SEXT: Operator("wiring", _BITS, Trait.SIGNED),
    Op.CONCAT: Operator("wiring", _BITS, _NONE),
    Op.FLOORDIV: Operator("division", _INT, _NONE),
    Op.UNSIGNED_VALUE: Operator("conversion", _BITS, _NONE),
    Op.SIGNED_VALUE: Operator("conversion", _BITS, Trait.SIGNED),
    Op.WRAP: Operator("conversion", _INT, _NONE),
    Op.FROM_BITS: Operator("conversion", _BITS, _NONE),
    Op.TO_BITS: Operator("conversion", _FLOAT, _NONE),
    Op.FADD: Operator("float arithmetic", _FLOAT, Trait.COMMUTATIVE | Trait.ROUNDED),
    Op.FMUL: Operator("float arithmetic", _FLOAT, Trait.COMMUTATIVE | Trait.ROUNDED),
    Op.FDIV: Operator("float arithmetic", _FLOAT, Trait.ROUNDED),
    Op.FFMA: Operator("float arithmetic", _FLOAT, Trait.ROUNDED),
    Op.FSQRT: Operator("float arithmetic", _FLOAT, Trait.ROUNDED),
    Op.FROUND: Operator("conversion", _FLOAT, Trait.ROUNDED),
    Op.FCONVERT: Operator("conversion", _FLOAT, Trait.ROUNDED),
    Op.FNEG: Operator("float sign", _FLOAT, _NONE),
    Op.FABS: Operator("float sign", _FLOAT, _NONE),
    Op.FMIN: Operator("extreme", _FLOAT, _LATTICE),
    Op.FMAX: Operator("extreme", _FLOAT, _LATTICE),
    Op.FLT: Operator("comparison", _FLOAT, _NONE),
    Op.FLE: Operator("comparison", _FLOAT, _NONE),
    Op.FEQ: Operator("comparison", _FLOAT, Trait.COMMUTATIVE),
    Op.IS_NAN: Operator("comparison", _FLOAT, _NONE),
    Op.UINT_TO_FLOAT: Operator("conversion", _BITS, Trait.ROUNDED),
    Op.SINT_TO_FLOAT: Operator("conversion", _BITS, Trait.ROUNDED | Trait.SIGNED),
    Op.FLOAT_TO_UINT: Operator("conversion", _FLOAT, Trait.ROUNDED),
    Op.FLOAT_TO_SINT: Operator("conversion", _FLOAT, Trait.ROUNDED | Trait.SIGNED),
    Op.ELEMENTARY: Operator("elementary", _FLOAT, _NONE),
    Op.MACRO: Operator("macro", _BITS, _NONE),
}


def in_family(*families: Family) -> frozenset[Op]:
    return frozenset(op for op in Op if OPERATORS[op].family in families)


def with_traits(traits: Trait) -> frozenset[Op]:
    """The operators that have all of these."""
    return frozenset(op for op in Op if traits in OPERATORS[op].traits)
