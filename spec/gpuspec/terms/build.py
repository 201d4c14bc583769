"""Sort-checked constructors, one for each operation. Import as `from gpuspec.terms import build as T`."""

from collections.abc import Callable, Iterable

from gpuspec.terms.factory import FALSE, TRUE, const, make
from gpuspec.terms.node import Macro, Op, Rounding, Symbol, Term, intern
from gpuspec.terms.operators import OPERATORS
from gpuspec.terms.sorts import BOOL, INT, Sort, bits


def _require(op: Op, first: Term, *rest: Term) -> Sort:
    sort = first.sort
    for other in rest:
        if other.sort is not sort:
            raise TypeError(f"{op.name.lower()} needs operands of one sort, not {sort} and {other.sort}")
    if sort.kind not in OPERATORS[op].takes:
        raise TypeError(f"{op.name.lower()} does not take {sort}")
    return sort


def _unary(op: Op, *, result: Sort | None = None) -> Callable[[Term], Term]:
    def build(a: Term) -> Term:
        sort = _require(op, a)
        return make(op, result or sort, (a,))

    return build


def _binary(op: Op, *, result: Sort | None = None) -> Callable[[Term, Term], Term]:
    kinds = OPERATORS[op].takes

    def build(a: Term, b: Term) -> Term:
        if a.sort is not b.sort or a.sort.kind not in kinds:
            _require(op, a, b)
        return make(op, result or a.sort, (a, b))

    return build


eq = _binary(Op.EQ, result=BOOL)
not_ = _unary(Op.NOT)
and_, or_, xor = (_binary(op) for op in (Op.AND, Op.OR, Op.XOR))
add, sub, mul = (_binary(op) for op in (Op.ADD, Op.SUB, Op.MUL))
slt = _binary(Op.SLT, result=BOOL)
ult = _binary(Op.ULT, result=BOOL)
udiv, urem, sdiv, srem = (_binary(op) for op in (Op.UDIV, Op.UREM, Op.SDIV, Op.SREM))
shl, lshr, ashr = (_binary(op) for op in (Op.SHL, Op.LSHR, Op.ASHR))
umin, umax, smin, smax = (_binary(op) for op in (Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX))
clz, popc, brev = (_unary(op) for op in (Op.CLZ, Op.POPC, Op.BREV))
floordiv = _binary(Op.FLOORDIV)
unsigned_value, signed_value = (_unary(op, result=INT) for op in (Op.UNSIGNED_VALUE, Op.SIGNED_VALUE))
fneg, fabs = (_unary(op) for op in (Op.FNEG, Op.FABS))
fmin, fmax = (_binary(op) for op in (Op.FMIN, Op.FMAX))
flt, fle, feq = (_binary(op, result=BOOL) for op in (Op.FLT, Op.FLE, Op.FEQ))
is_nan = _unary(Op.IS_NAN, result=BOOL)


def var(symbol: Symbol, sort: Sort) -> Term:
    if sort.kind == "float":
        raise TypeError("a float variable is a bit-vector variable under from_bits")
    return intern(Op.VAR, sort, (), symbol)


def element(array: Symbol, sort: Sort, index: Term) -> Term:
    """An element of an array of arbitrary values. All reads of one array use one sort and a 64-bit index."""
    if index.sort is not bits(64) or sort.kind != "bits":
        raise TypeError("an array holds bit-vectors and takes a 64-bit index")
    return intern(Op.ELEMENT, sort, (index,), array)


def tagged(label: str, value: Term, *details: Term) -> Term:
    return intern(Op.TAGGED, value.sort, (value, *details), label)


def ite(condition: Term, a: Term, b: Term) -> Term:
    if condition.sort is not BOOL or a.sort is not b.sort:
        raise TypeError(f"ite needs a Boolean and two terms of one sort, not {condition.sort}, {a.sort}, {b.sort}")
    return make(Op.ITE, a.sort, (condition, a, b))


def ne(a: Term, b: Term) -> Term:
    return not_(eq(a, b))


def ule(a: Term, b: Term) -> Term:
    return not_(ult(b, a))


def sle(a: Term, b: Term) -> Term:
    return not_(slt(b, a))


def neg(a: Term) -> Term:
    return sub(const(a.sort, 0), a)


def implies(a: Term, b: Term) -> Term:
    return or_(not_(a), b)


def balanced(combine: Callable[[Term, Term], Term], terms: Iterable[Term], empty: Term) -> Term:
    level = list(terms) or [empty]
    while len(level) > 1:
        level = [combine(*level[i : i + 2]) if i + 1 < len(level) else level[i] for i in range(0, len(level), 2)]
    return level[0]


def counts_up(options: Iterable[Term]) -> bool:
    """Whether a table holds 0, 1, 2 and so on, as lane numbers do; choosing from it then gives the index."""
    return all(option.sort.kind == "bits" and option.value == i for i, option in enumerate(options))


def all_of(terms: Iterable[Term]) -> Term:
    return balanced(and_, dict.fromkeys(terms), TRUE)


def any_of(terms: Iterable[Term]) -> Term:
    return balanced(or_, dict.fromkeys(terms), FALSE)


def extract(a: Term, low: int, width: int) -> Term:
    if low < 0 or low + width > _require(Op.EXTRACT, a).width:
        raise TypeError(f"bits {low}..{low + width - 1} lie outside {a.sort}")
    return make(Op.EXTRACT, bits(width), (a,), low)


def bit(a: Term, index: int) -> Term:
    """One bit, as a Boolean."""
    return eq(extract(a, index, 1), const(bits(1), 1))


def resize(a: Term, width: int, *, signed: bool = False) -> Term:
    """Truncate or extend."""
    if width <= _require(Op.ZEXT, a).width:
        return a if width == a.sort.width else extract(a, 0, width)
    return make(Op.SEXT if signed else Op.ZEXT, bits(width), (a,))


def concat(high: Term, *lower: Term) -> Term:
    """The first operand fills the highest bits."""
    for low in lower:
        width = _require(Op.CONCAT, high).width + _require(Op.CONCAT, low).width
        high = make(Op.CONCAT, bits(width), (high, low))
    return high


def from_bool(condition: Term, sort: Sort) -> Term:
    return ite(condition, const(sort, 1), const(sort, 0))


def wrap(a: Term, width: int) -> Term:
    _require(Op.WRAP, a)
    return make(Op.WRAP, bits(width), (a,))


def from_bits(sort: Sort, a: Term) -> Term:
    if sort.kind != "float" or a.sort is not bits(sort.width):
        raise TypeError(f"{a.sort} cannot be read as {sort}")
    return make(Op.FROM_BITS, sort, (a,))


def to_bits(a: Term, nan_bits: Term) -> Term:
    if nan_bits.sort is not bits(_require(Op.TO_BITS, a).width):
        raise TypeError(f"{nan_bits.sort} cannot hold {a.sort}")
    return make(Op.TO_BITS, nan_bits.sort, (a, nan_bits))


def _checked(rounding: Rounding) -> Rounding:
    if rounding not in ("rn", "rna", "rz", "rm", "rp"):
        raise ValueError(f"rounding is one of 'rn', 'rna', 'rz', 'rm' and 'rp', not {rounding!r}")
    return rounding


def _rounded(op: Op, rounding: Rounding, *args: Term) -> Term:
    return make(op, _require(op, *args), args, _checked(rounding))


def fadd(a: Term, b: Term, rounding: Rounding = "rn") -> Term:
    return _rounded(Op.FADD, rounding, a, b)


def fmul(a: Term, b: Term, rounding: Rounding = "rn") -> Term:
    return _rounded(Op.FMUL, rounding, a, b)


def fdiv(a: Term, b: Term, rounding: Rounding = "rn") -> Term:
    return _rounded(Op.FDIV, rounding, a, b)


def ffma(a: Term, b: Term, c: Term, rounding: Rounding = "rn") -> Term:
    if b.value is None and (a.value is not None or a.order > b.order):
        a, b = b, a
    return _rounded(Op.FFMA, rounding, a, b, c)


def fsqrt(a: Term, rounding: Rounding = "rn") -> Term:
    return _rounded(Op.FSQRT, rounding, a)


def fround(a: Term, rounding: Rounding) -> Term:
    return _rounded(Op.FROUND, rounding, a)


def fconvert(sort: Sort, a: Term, rounding: Rounding = "rn") -> Term:
    _require(Op.FCONVERT, a)
    return make(Op.FCONVERT, sort, (a,), _checked(rounding))


def int_to_float(sort: Sort, a: Term, rounding: Rounding = "rn", *, signed: bool) -> Term:
    _require(Op.UINT_TO_FLOAT, a)
    return make(Op.SINT_TO_FLOAT if signed else Op.UINT_TO_FLOAT, sort, (a,), _checked(rounding))


def float_to_int(width: int, a: Term, rounding: Rounding, *, signed: bool) -> Term:
    _require(Op.FLOAT_TO_UINT, a)
    return make(Op.FLOAT_TO_SINT if signed else Op.FLOAT_TO_UINT, bits(width), (a,), _checked(rounding))


def elementary(name: str, a: Term) -> Term:
    return make(Op.ELEMENTARY, _require(Op.ELEMENTARY, a), (a,), name)


def macro(definition: Macro, *operands: Term) -> Term:
    if any(operand.sort.kind != "bits" or operand.sort.width > 64 for operand in operands):
        raise TypeError("a macro does not take anything but bit-vectors of up to 64 bits")
    return make(Op.MACRO, definition.sort, operands, definition)
