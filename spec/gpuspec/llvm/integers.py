"""Integers of any width."""

from collections.abc import Callable
from typing import TypeAlias

from gpuspec.llvm.registry import Operation, poison, syntax, undefined
from gpuspec.terms import Term, const
from gpuspec.terms import build as T

_Binary: TypeAlias = Callable[[Term, Term], Term]
ARITHMETIC: dict[str, _Binary] = {"add": T.add, "sub": T.sub, "mul": T.mul}
LOGIC: dict[str, _Binary] = {"and": T.and_, "or": T.or_, "xor": T.xor}
EXTREMES: dict[str, _Binary] = {"umin": T.umin, "umax": T.umax, "smin": T.smin, "smax": T.smax}
_DIVISIONS: dict[str, _Binary] = {"udiv": T.udiv, "sdiv": T.sdiv, "urem": T.urem, "srem": T.srem}
_SHIFTS: dict[str, _Binary] = {"shl": T.shl, "lshr": T.lshr, "ashr": T.ashr}
COMPARISONS: dict[str, _Binary] = {
    "eq": T.eq,
    "ne": T.ne,
    "ult": T.ult,
    "ule": T.ule,
    "slt": T.slt,
    "sle": T.sle,
    "ugt": lambda a, b: T.ult(b, a),
    "uge": lambda a, b: T.ule(b, a),
    "sgt": lambda a, b: T.slt(b, a),
    "sge": lambda a, b: T.sle(b, a),
}
_ICMP = " ".join(f"icmp.{predicate}" for predicate in COMPARISONS)


def is_zero(a: Term) -> Term:
    return T.eq(a, const(a.sort, 0))


def is_negative(a: Term) -> Term:
    return T.slt(a, const(a.sort, 0))


def _least(a: Term) -> Term:
    return const(a.sort, 1 << a.sort.width - 1)


def _overflows(name: str, a: Term, b: Term, *, signed: bool) -> Term:
    width = a.sort.width
    wide = 2 * width if name == "mul" else width + 1
    exact = ARITHMETIC[name](T.resize(a, wide, signed=signed), T.resize(b, wide, signed=signed))
    if signed:
        return T.or_(
            T.slt(exact, const(exact.sort, -(1 << width - 1))), T.slt(const(exact.sort, a.sort.mask >> 1), exact)
        )
    return T.ult(a, b) if name == "sub" else T.ult(const(exact.sort, a.sort.mask), exact)


@syntax("add sub mul", "I I -> I", flags="nsw nuw")
def arithmetic(op: Operation, a: Term, b: Term) -> Term:
    return ARITHMETIC[op.name](a, b)


@poison("add sub mul", "signed arithmetic overflows", "nsw")
def _wraps_signed(op: Operation, a: Term, b: Term) -> Term:
    return _overflows(op.name, a, b, signed=True)


@poison("add sub mul", "arithmetic that must not wrap does", "nuw")
def _wraps_unsigned(op: Operation, a: Term, b: Term) -> Term:
    return _overflows(op.name, a, b, signed=False)


@syntax("overflow.sadd overflow.uadd overflow.ssub overflow.usub overflow.smul overflow.umul", "I I -> B")
def overflow(op: Operation, a: Term, b: Term) -> Term:
    """The second result of llvm.sadd.with.overflow and its kin."""
    return _overflows(op.name[-3:], a, b, signed=op.name[-4] == "s")


@syntax("llvm.sadd.sat llvm.uadd.sat llvm.ssub.sat llvm.usub.sat", "I I -> I")
def saturating(op: Operation, a: Term, b: Term) -> Term:
    word = op.name.split(".")[1]
    signed, name = word[0] == "s", word[1:]
    unsigned_limit = const(a.sort, -1 if name == "add" else 0)
    limit = T.ite(is_negative(a), _least(a), T.not_(_least(a))) if signed else unsigned_limit
    return T.ite(_overflows(name, a, b, signed=signed), limit, ARITHMETIC[name](a, b))


@syntax("udiv sdiv", "I I -> I", flags="exact")
@syntax("urem srem", "I I -> I")
def divide(op: Operation, a: Term, b: Term) -> Term:
    return _DIVISIONS[op.name](a, b)


@undefined("udiv sdiv urem srem", "a division by zero")
def _by_zero(op: Operation, a: Term, b: Term) -> Term:
    return is_zero(b)


@undefined("sdiv srem", "a signed division overflows")
def _quotient_overflows(op: Operation, a: Term, b: Term) -> Term:
    return T.and_(T.eq(a, _least(a)), T.eq(b, const(b.sort, -1)))


@poison("udiv sdiv", "a division that must be exact leaves a remainder", "exact")
def _leaves_remainder(op: Operation, a: Term, b: Term) -> Term:
    return T.not_(is_zero((T.srem if op.name == "sdiv" else T.urem)(a, b)))


@syntax("shl", "I I -> I", flags="nsw nuw")
@syntax("lshr ashr", "I I -> I", flags="exact")
def shift(op: Operation, a: Term, count: Term) -> Term:
    return _SHIFTS[op.name](a, count)


@poison("shl lshr ashr", "a shift's count is negative or not below the width")
def _too_wide(op: Operation, a: Term, count: Term) -> Term:
    return T.ult(const(count.sort, a.sort.width - 1), count)


@poison("shl", "a signed shift overflows", "nsw")
def _shifts_out_sign(op: Operation, a: Term, count: Term) -> Term:
    return T.ne(T.ashr(T.shl(a, count), count), a)


@poison("shl", "a shift that must not drop bits does", "nuw")
def _shifts_out_high(op: Operation, a: Term, count: Term) -> Term:
    return T.ne(T.lshr(T.shl(a, count), count), a)


@poison("lshr ashr", "a shift that must not drop bits does", "exact")
def _shifts_out_low(op: Operation, a: Term, count: Term) -> Term:
    return T.ne(T.shl(T.lshr(a, count), count), a)


@syntax("and xor", "I I -> I", booleans=True)
@syntax("or", "I I -> I", flags="disjoint", booleans=True)
def logic(op: Operation, a: Term, b: Term) -> Term:
    return LOGIC[op.name](a, b)


@poison("or", "operands that must share no bit do", "disjoint")
def _share_a_bit(op: Operation, a: Term, b: Term) -> Term:
    return T.not_(is_zero(T.and_(a, b)))


@syntax(_ICMP, "I I -> B", flags="samesign")
def compare(op: Operation, a: Term, b: Term) -> Term:
    return COMPARISONS[op.name.removeprefix("icmp.")](a, b)


@poison(_ICMP, "operands that must have one sign do not", "samesign")
def _signs_differ(op: Operation, a: Term, b: Term) -> Term:
    return T.xor(is_negative(a), is_negative(b))


@syntax("llvm.scmp llvm.ucmp", "I I -> J")
def three_way(op: Operation, a: Term, b: Term) -> Term:
    below = T.slt if op.name == "llvm.scmp" else T.ult
    return T.ite(below(a, b), const(op.result, -1), T.from_bool(below(b, a), op.result))


@syntax("llvm.umin llvm.umax llvm.smin llvm.smax", "I I -> I")
def extreme(op: Operation, a: Term, b: Term) -> Term:
    return EXTREMES[op.name.removeprefix("llvm.")](a, b)


# The constant second argument of these three intrinsics is the flag `strict` here.
@syntax("llvm.abs", "I -> I", flags="strict")
def absolute(op: Operation, a: Term) -> Term:
    return T.ite(is_negative(a), T.neg(a), a)


@poison("llvm.abs", "the least signed number has no absolute value", "strict")
def _is_least(op: Operation, a: Term) -> Term:
    return T.eq(a, _least(a))


@syntax("llvm.ctlz llvm.cttz", "I -> I", flags="strict")
def count_zeros(op: Operation, a: Term) -> Term:
    return T.clz(a if op.name == "llvm.ctlz" else T.brev(a))


@poison("llvm.ctlz llvm.cttz", "the leading or trailing zeros of zero are counted", "strict")
def _counts_zero(op: Operation, a: Term) -> Term:
    return is_zero(a)


@syntax("llvm.ctpop", "I -> I")
def count_ones(op: Operation, a: Term) -> Term:
    return T.popc(a)


@syntax("llvm.bitreverse", "I -> I")
def reverse_bits(op: Operation, a: Term) -> Term:
    return T.brev(a)


@syntax("llvm.bswap", "I -> I")
def reverse_bytes(op: Operation, a: Term) -> Term:
    return T.concat(*[T.extract(a, low, 8) for low in range(0, a.sort.width, 8)])


@syntax("llvm.fshl llvm.fshr", "I I I -> I")
def funnel_shift(op: Operation, high: Term, low: Term, count: Term) -> Term:
    width = high.sort.width
    both, amount = T.concat(high, low), T.resize(T.urem(count, const(count.sort, width)), 2 * width)
    if op.name == "llvm.fshl":
        return T.extract(T.shl(both, amount), width, width)
    return T.extract(T.lshr(both, amount), 0, width)


@syntax("mul_hi.s mul_hi.u", "I I -> I")
def high_product(op: Operation, a: Term, b: Term) -> Term:
    """No instruction, but a function of every device library."""
    width, signed = a.sort.width, op.name.endswith("s")
    return T.extract(T.mul(T.resize(a, 2 * width, signed=signed), T.resize(b, 2 * width, signed=signed)), width, width)
