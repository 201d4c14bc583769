"""Integer arithmetic."""

from functools import reduce

from gpuspec.ptx.opcodes import Opcode, Type
from gpuspec.ptx.registry import syntax
from gpuspec.terms import BOOL, FALSE, Op, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic

INTEGERS = "u16|u32|u64|s16|s32|s64"
_WORDS = "u32|s32|u64|s64"


def less(a: Term, b: Term, *, signed: bool) -> Term:
    return T.slt(a, b) if signed else T.ult(a, b)


def extreme(name: str, a: Term, b: Term, *, signed: bool) -> Term:
    least, greatest = (T.smin, T.smax) if signed else (T.umin, T.umax)
    return least(a, b) if name == "min" else greatest(a, b)


def saturate(a: Term, target: Type, *, signed: bool) -> Term:
    """The value of `a`, read as signed or not, clamped to the target's range."""
    high = (1 << (target.width - target.signed)) - 1
    if high < a.sort.mask >> signed:
        a = extreme("min", a, const(a.sort, high), signed=signed)
    if signed and not (target.signed and target.width >= a.sort.width):
        a = T.smax(a, const(a.sort, -high - 1 if target.signed else 0))
    return T.resize(a, target.width, signed=signed)


def _widened(op: Opcode, a: Term) -> Term:
    return T.resize(a, 2 * a.sort.width, signed=op.type.signed)


@syntax(f"add|sub.{INTEGERS}", "T T -> T")
@syntax("add|sub.sat.s32", "T T -> T")
def add_or_subtract(op: Opcode, a: Term, b: Term) -> Term:
    combine = T.sub if op.name == "sub" else T.add
    if op.has("sat"):
        return saturate(combine(_widened(op, a), _widened(op, b)), op.type, signed=True)
    return combine(a, b)


@syntax("add.u16x2|s16x2", "T T -> T", sm=90)
def add_halves(op: Opcode, a: Term, b: Term) -> Term:
    return op.type.each(T.add, a, b)


@syntax(f"mul.lo|hi.{INTEGERS}", "T T -> T")
@syntax("mul.wide.u16|u32|s16|s32", "T T -> W")
def multiply(op: Opcode, a: Term, b: Term) -> Term:
    if op.has("lo"):
        return T.mul(a, b)
    product = T.mul(_widened(op, a), _widened(op, b))
    return product if op.has("wide") else T.extract(product, op.type.width, op.type.width)


@syntax("mul24.lo|hi.u32|s32", "T T -> T")
def multiply_24(op: Opcode, a: Term, b: Term) -> Term:
    a, b = (T.resize(T.extract(x, 0, 24), 48 if op.has("hi") else 32, signed=op.type.signed) for x in (a, b))
    return T.extract(T.mul(a, b), 16 if op.has("hi") else 0, 32)


@syntax(f"mad.lo|hi.{INTEGERS}", "T T T -> T")
@syntax("mad.wide.u16|u32|s16|s32", "T T W -> W")
@syntax("mad24.lo|hi.u32|s32", "T T T -> T")
@syntax("mad|mad24.hi.sat.s32", "T T T -> T")
def multiply_add(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    return add_or_subtract(op, (multiply_24 if op.name == "mad24" else multiply)(op, a, b), c)


@syntax(f"sad.{INTEGERS}", "T T T -> T")
def sum_of_absolute_difference(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    return T.add(c, T.ite(less(a, b, signed=op.type.signed), T.sub(b, a), T.sub(a, b)))


@syntax(f"div|rem.{INTEGERS}", "T T -> T")
def divide(op: Opcode, a: Term, b: Term) -> Term:
    quotient, remainder = (T.sdiv, T.srem) if op.type.signed else (T.udiv, T.urem)
    by_zero = nondeterministic("unspecified", "the result of a division by zero", a.sort)
    return T.ite(T.eq(b, const(b.sort, 0)), by_zero, (quotient if op.name == "div" else remainder)(a, b))


@syntax("neg.s16|s32|s64", "T -> T")
def negate(op: Opcode, a: Term) -> Term:
    return T.neg(a)


@syntax("abs.s16|s32|s64", "T -> T")
def absolute(op: Opcode, a: Term) -> Term:
    return T.ite(T.slt(a, const(a.sort, 0)), T.neg(a), a)


@syntax(f"min|max.{INTEGERS}", "T T -> T")
@syntax("min|max.u16x2|s16x2", "T T -> T", sm=90)
@syntax("min|max.relu.s16x2|s32", "T T -> T", sm=90)
def least_or_greatest(op: Opcode, a: Term, b: Term) -> Term:
    def element(x: Term, y: Term) -> Term:
        d = extreme(op.name, x, y, signed=op.type.signed)
        return T.smax(d, const(d.sort, 0)) if op.has("relu") else d

    return op.type.each(element, a, b)


@syntax("dp4a.u32|s32.u32|s32", "D T b32 -> b32")
@syntax("dp2a.lo|hi.u32|s32.u32|s32", "D T b32 -> b32")
def dot_product(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    count = 4 if op.name == "dp4a" else 2
    width, first_byte = 32 // count, 2 * op.has("hi")
    left = [T.resize(T.extract(a, width * i, width), 32, signed=op.target.signed) for i in range(count)]
    right = [T.resize(T.extract(b, 8 * (first_byte + i), 8), 32, signed=op.type.signed) for i in range(count)]
    return reduce(T.add, map(T.mul, left, right), c)


def _flag_as(meaning: str, flag: Term, depth: int = 0) -> Term:
    """The flag, read as a carry or a borrow.

    The manual says that both are the same bit, but a chip that subtracts by adding the complement keeps a borrow
    inverted. The compiler's own 128-bit division counts on that when it adds a borrow. Nothing vouches for
    subtracting a carry, so that reads an open value.
    """
    if flag.op is Op.ITE and depth < 8:
        return T.ite(flag.args[0], *[_flag_as(meaning, arm, depth + 1) for arm in flag.args[1:]])
    if flag.op is Op.TAGGED and flag.param == meaning:
        return flag.args[0]
    if flag.op is Op.TAGGED and flag.param == "borrow":
        return T.not_(flag.args[0])
    if flag.op in (Op.TAGGED, Op.ITE):
        return nondeterministic("overapproximation", "the flag in a chain that mixes carries and borrows", BOOL)
    return flag


@syntax(f"add|sub.cc.{_WORDS}", "T T -> T carry")
@syntax(f"addc|subc.cc.{_WORDS}", "T T carry -> T carry")
@syntax(f"addc|subc.{_WORDS}", "T T carry -> T")
def with_carry(op: Opcode, a: Term, b: Term, flag: Term = FALSE) -> Term | tuple[Term, Term]:
    meaning = "borrow" if op.name.startswith("sub") else "carry"
    one = T.from_bool(_flag_as(meaning, flag), a.sort)
    if meaning == "borrow":
        partial = T.sub(a, b)
        d, out = T.sub(partial, one), T.or_(T.ult(a, b), T.ult(partial, one))
    else:
        partial = T.add(a, b)
        d = T.add(partial, one)
        out = T.or_(T.ult(partial, a), T.ult(d, partial))
    return (d, T.tagged(meaning, out)) if op.has("cc") else d


@syntax(f"mad.lo|hi.cc.{_WORDS}", "T T T -> T carry")
@syntax(f"madc.lo|hi.cc.{_WORDS}", "T T T carry -> T carry")
@syntax(f"madc.lo|hi.{_WORDS}", "T T T carry -> T")
def multiply_add_with_carry(op: Opcode, a: Term, b: Term, c: Term, flag: Term = FALSE) -> Term | tuple[Term, Term]:
    return with_carry(op, multiply(op, a, b), c, flag)
