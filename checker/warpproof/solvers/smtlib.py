"""The one SMT-LIB printer: it feeds the solvers, the export and the cache key."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction

from gpuspec.terms import Op, Sort, Term, bits, postorder, softfloat, without_macros

_ROUNDING = {"rn": "RNE", "rna": "RNA", "rz": "RTZ", "rm": "RTN", "rp": "RTP"}
CONNECTIVES = {Op.NOT: "not", Op.AND: "and", Op.OR: "or", Op.XOR: "xor", Op.EQ: "=", Op.ITE: "ite"}
_INTEGER = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.SLT: "<", Op.EQ: "="}
_DIRECT = {
    Op.EQ: "=", Op.NOT: "bvnot", Op.AND: "bvand", Op.OR: "bvor", Op.XOR: "bvxor",
    Op.ADD: "bvadd", Op.SUB: "bvsub", Op.MUL: "bvmul", Op.SLT: "bvslt", Op.ULT: "bvult",
    Op.UDIV: "bvudiv", Op.UREM: "bvurem", Op.SDIV: "bvsdiv", Op.SREM: "bvsrem",
    Op.SHL: "bvshl", Op.LSHR: "bvlshr", Op.ASHR: "bvashr", Op.CONCAT: "concat", Op.UNSIGNED_VALUE: "bv2nat",
    Op.FNEG: "fp.neg", Op.FABS: "fp.abs", Op.FLT: "fp.lt", Op.FLE: "fp.leq", Op.FEQ: "fp.eq", Op.IS_NAN: "fp.isNaN",
}  # fmt: skip
_BY_OPERAND_KIND = {"bool": CONNECTIVES, "int": _INTEGER, "bits": _DIRECT, "float": _DIRECT}
_ROUNDED = {
    Op.FADD: "fp.add", Op.FMUL: "fp.mul", Op.FDIV: "fp.div", Op.FFMA: "fp.fma",
    Op.FSQRT: "fp.sqrt", Op.FROUND: "fp.roundToIntegral",
}  # fmt: skip


def sort_text(sort: Sort) -> str:
    if sort.kind == "float":
        return f"(_ FloatingPoint {sort.exponent_bits} {sort.precision})"
    return f"(_ BitVec {sort.width})" if sort.kind == "bits" else sort.kind.title()


def number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _to_float(sort: Sort, operator: str = "to_fp") -> str:
    return f"(_ {operator} {sort.exponent_bits} {sort.precision})"


def literal(sort: Sort, value: int | float) -> str:
    if sort.kind == "float":
        return f"({_to_float(sort)} {literal(bits(sort.width), softfloat.encode(sort, value))})"
    if sort.kind == "bits":
        return f"(_ bv{int(value) & sort.mask} {sort.width})"
    return number(int(value)) if sort.kind == "int" else "true" if value else "false"


def _bit(name: str, index: int) -> str:
    return f"((_ extract {index} {index}) {name})"


def _leading_zeros(t: Term, a: str) -> str:
    width = t.sort.width
    tests = [f"(ite (= {_bit(a, width - 1 - count)} #b1) {literal(t.sort, count)} " for count in range(width)]
    return "".join(tests) + literal(t.sort, width) + ")" * width


def _population(t: Term, a: str) -> str:
    level, width = [_bit(a, i) for i in range(t.sort.width)], 1
    while len(level) > 1:
        level, width = [f"((_ zero_extend 1) {part})" for part in level], width + 1
        unpaired = level[-1:] if len(level) % 2 else []
        level = [f"(bvadd {x} {y})" for x, y in zip(level[::2], level[1::2], strict=False)] + unpaired
    return f"((_ zero_extend {t.sort.width - width}) {level[0]})"


def _reversed(t: Term, a: str) -> str:
    width = t.sort.width
    return "".join(f"(concat {_bit(a, i)} " for i in range(width - 1)) + _bit(a, width - 1) + ")" * (width - 1)


def _extreme_float(t: Term, a: str, b: str) -> str:
    low, high = (a, b) if t.op is Op.FMIN else (b, a)
    ordered = f"(fp.lt {low} {high}) (and (fp.eq {a} {b}) (fp.isNegative {low}))"
    return f"(ite (or (fp.isNaN {b}) {ordered}) {a} {b})"


def _float_to_integer(t: Term, x: str) -> str:
    """SMT-LIB leaves a conversion that does not fit unspecified, so every such case is decided before it."""
    source, signed = t.args[0].sort, t.op is Op.FLOAT_TO_SINT
    high = t.sort.mask >> 1 if signed else t.sort.mask
    above = softfloat.round_exact(source, Fraction(high + 1), "rn")
    convert = f"((_ fp.to_{'s' if signed else 'u'}bv {t.sort.width}) RTZ whole)"
    return (
        f"(let ((whole (fp.roundToIntegral {_ROUNDING[t.param]} {x}))) (ite (fp.isNaN {x}) {literal(t.sort, 0)} "
        f"(ite (fp.geq whole {literal(source, above)}) {literal(t.sort, high)} "
        f"(ite (fp.leq whole {literal(source, -above if signed else 0.0)}) {literal(t.sort, high + 1)} {convert}))))"
    )


def _signed_value(t: Term, a: str) -> str:
    source = t.args[0].sort
    return f"(- (bv2nat {a}) (ite (bvslt {a} {literal(source, 0)}) {source.mask + 1} 0))"


def _extension(t: Term) -> int:
    return t.sort.width - t.args[0].sort.width


_SPELLED: dict[Op, Callable[..., str]] = {
    Op.TAGGED: lambda t, value, *_: value,
    Op.UMIN: lambda t, a, b: f"(ite (bvult {a} {b}) {a} {b})",
    Op.UMAX: lambda t, a, b: f"(ite (bvult {a} {b}) {b} {a})",
    Op.SMIN: lambda t, a, b: f"(ite (bvslt {a} {b}) {a} {b})",
    Op.SMAX: lambda t, a, b: f"(ite (bvslt {a} {b}) {b} {a})",
    Op.CLZ: _leading_zeros,
    Op.POPC: _population,
    Op.BREV: _reversed,
    Op.EXTRACT: lambda t, a: f"((_ extract {t.param + t.sort.width - 1} {t.param}) {a})",
    Op.ZEXT: lambda t, a: f"((_ zero_extend {_extension(t)}) {a})",
    Op.SEXT: lambda t, a: f"((_ sign_extend {_extension(t)}) {a})",
    Op.FLOORDIV: lambda t, a, b: f"(ite (= {b} 0) 0 (ite (> {b} 0) (div {a} {b}) (div (- {a}) (- {b}))))",
    Op.SIGNED_VALUE: _signed_value,
    Op.WRAP: lambda t, a: f"((_ int2bv {t.sort.width}) {a})",
    Op.FROM_BITS: lambda t, a: f"({_to_float(t.sort)} {a})",
    Op.FCONVERT: lambda t, a: f"({_to_float(t.sort)} {_ROUNDING[t.param]} {a})",
    Op.SINT_TO_FLOAT: lambda t, a: f"({_to_float(t.sort)} {_ROUNDING[t.param]} ((_ sign_extend 1) {a}))",
    Op.UINT_TO_FLOAT: lambda t, a: f"({_to_float(t.sort)} {_ROUNDING[t.param]} ((_ zero_extend 1) {a}))",
    Op.FMIN: _extreme_float,
    Op.FMAX: _extreme_float,
    Op.FLOAT_TO_UINT: _float_to_integer,
    Op.FLOAT_TO_SINT: _float_to_integer,
}


class Script:
    """The roots as one SMT-LIB assertion. Operations in `opaque` become uninterpreted functions."""

    def __init__(self, roots: Sequence[Term], opaque: Collection[Op] = ()) -> None:
        self.variables: dict[str, Term] = {}
        self.sorts: set[Sort] = set()
        self.functions: dict[tuple[object, ...], str] = {}
        self._declarations: list[str] = []
        self._definitions: list[str] = []
        self._names: dict[Term, str] = {}
        bindings: list[str] = []
        terms = postorder(roots)
        if Op.MACRO not in opaque and any(term.op is Op.MACRO for term in terms):
            roots = without_macros(roots)
            terms = postorder(roots)
        for term in terms:
            self.sorts.add(term.sort)
            if term.op is Op.CONST:
                self._names[term] = literal(term.sort, term.value)
            elif term.op is Op.VAR:
                self._names[term] = self._declare(f"v{len(self.variables)}", term.sort)
                self.variables[self._names[term]] = term
            else:
                self._names[term] = f"t{len(bindings)}"
                bindings.append(f"(let (({self._names[term]} {self._expression(term, opaque)}))\n")
        body = " ".join([*self._definitions, *[self._names[root] for root in roots]])
        assertion = f"(assert\n{''.join(bindings)}(and true true {body}){')' * len(bindings)})\n"
        self.text = "".join(self._declarations) + assertion

    def _declare(self, name: str, sort: Sort, operands: Sequence[Term] = ()) -> str:
        domain = " ".join(sort_text(operand.sort) for operand in operands)
        self._declarations.append(f"(declare-fun {name} ({domain}) {sort_text(sort)})\n")
        return name

    def _expression(self, term: Term, opaque: Collection[Op]) -> str:
        op, args = term.op, [self._names[arg] for arg in term.args]
        if op in (Op.ELEMENT, Op.ELEMENTARY) or op in opaque:
            key = (op, term.param, term.sort, *[arg.sort for arg in term.args])
            if key not in self.functions:
                self.functions[key] = self._declare(f"f{len(self.functions)}", term.sort, term.args)
            head = self.functions[key]
        elif op is Op.TO_BITS:
            return self._bits_of_float(term, *args)
        elif op in _SPELLED:
            return _SPELLED[op](term, *args)
        elif op in _ROUNDED:
            head = f"{_ROUNDED[op]} {_ROUNDING[term.param]}"
        else:
            head = _BY_OPERAND_KIND[term.args[0].sort.kind][op]
        return f"({head} {' '.join(args)})"

    def _bits_of_float(self, term: Term, value: str, nan_bits: str) -> str:
        """SMT-LIB has no such function; a fresh bit-vector that reads back as the float always exists."""
        source = term.args[0].sort
        pattern, read = self._declare(f"b{len(self._definitions)}", term.sort), _to_float(source)
        self._definitions.append(f"(= ({read} {pattern}) {value})")
        nan = f"(ite (fp.isNaN ({read} {nan_bits})) {nan_bits} {literal(term.sort, source.canonical_nan_bits)})"
        return f"(ite (fp.isNaN {value}) {nan} {pattern})"
