"""Terms as straight-line CUDA. The helpers that it calls are in `terms.cuh`."""

from collections.abc import Callable
from functools import cache
from importlib import resources

from gpuspec.terms import F32, F64, Op, Sort, Term, postorder, softfloat
from warpproof.core.errors import Unsupported

_SUFFIXES = {"rn": "rn", "rz": "rz", "rm": "rd", "rp": "ru"}

# In these, {0}, {1} and {2} are the operands, {T} and {W} the result's C type and width, {V} the first operand's
# width, and {p} the term's parameter.
_EXPRESSIONS = {
    Op.TAGGED: "{0}",
    Op.ITE: "{0} ? {T}({1}) : {T}({2})",
    Op.EQ: "{0} == {1}",
    Op.NOT: "cut<{W}>(~{0})",
    Op.AND: "{0} & {1}",
    Op.OR: "{0} | {1}",
    Op.XOR: "{0} ^ {1}",
    Op.ADD: "cut<{W}>({0} + {1})",
    Op.SUB: "cut<{W}>({0} - {1})",
    Op.MUL: "cut<{W}>({0} * {1})",
    Op.SLT: "as_signed<{V}>({0}) < as_signed<{V}>({1})",
    Op.ULT: "{0} < {1}",
    Op.UDIV: "udiv<{W}>({0}, {1})",
    Op.UREM: "{1} ? {0} % {1} : {0}",
    Op.SDIV: "sdiv<{W}>({0}, {1})",
    Op.SREM: "cut<{W}>({0} - sdiv<{W}>({0}, {1}) * {1})",
    Op.SHL: "{1} < {W} ? cut<{W}>({0} << int({1})) : 0",
    Op.LSHR: "{1} < {W} ? {0} >> int({1}) : 0",
    Op.ASHR: "cut<{W}>({T}(as_signed<{W}>({0}) >> ({1} < {W} ? int({1}) : {W} - 1)))",
    Op.UMIN: "{0} < {1} ? {0} : {1}",
    Op.UMAX: "{0} < {1} ? {1} : {0}",
    Op.SMIN: "as_signed<{W}>({0}) < as_signed<{W}>({1}) ? {0} : {1}",
    Op.SMAX: "as_signed<{W}>({0}) < as_signed<{W}>({1}) ? {1} : {0}",
    Op.CLZ: "clz({0}) - (8 * sizeof({T}) - {W})",
    Op.POPC: "popc({0})",
    Op.BREV: "brev({0}) >> (8 * sizeof({T}) - {W})",
    Op.EXTRACT: "cut<{W}>({T}({0} >> {p}))",
    Op.ZEXT: "{0}",
    Op.SEXT: "cut<{W}>({T}(as_signed<{V}>({0})))",
    Op.CONCAT: "{T}({0}) << ({W} - {V}) | {1}",
    Op.UNSIGNED_VALUE: "{0}",
    Op.SIGNED_VALUE: "as_signed<{V}>({0})",
    Op.WRAP: "cut<{W}>({T}({0}))",
    Op.FNEG: "-{0}",
    Op.FABS: "sign({0}) ? -{0} : {0}",
    Op.FMIN: "least({0}, {1})",
    Op.FMAX: "greatest({0}, {1})",
    Op.FLT: "{0} < {1}",
    Op.FLE: "{0} <= {1}",
    Op.FEQ: "{0} == {1}",
    Op.IS_NAN: "{0} != {0}",
    Op.FLOAT_TO_UINT: "saturate_unsigned<{W}, {T}>(integral<{p}>({0}))",
    Op.FLOAT_TO_SINT: "saturate_signed<{W}, {T}>(integral<{p}>({0}))",
}
_BY_OPERAND_KIND = {
    ("bool", Op.NOT): "!{0}",
    ("float", Op.EQ): "identical({0}, {1})",
    ("int", Op.ADD): "{T}({0}) + {1}",
    ("int", Op.SUB): "{T}({0}) - {1}",
    ("int", Op.MUL): "{T}({0}) * {1}",
    ("int", Op.SLT): "{0} < {1}",
    ("int", Op.FLOORDIV): "floor_div<decltype({0} + {1})>({0}, {1})",
}
# Each as CUDA's intrinsic without its type and rounding, and as a double that rounds as the exact result would.
_ARITHMETIC = {
    Op.FADD: ("add", "sum_to_odd<{p}>({0}, {1})"),
    Op.FMUL: ("mul", "__dmul_rn({0}, {1})"),
    Op.FDIV: ("div", "__ddiv_rn({0}, {1})"),
    Op.FSQRT: ("sqrt", "__dsqrt_rn({0})"),
    Op.FFMA: ("fma", "sum_to_odd<{p}>(__dmul_rn({0}, {1}), {2})"),
}


@cache
def prelude() -> str:
    return resources.files(__package__).joinpath("terms.cuh").read_text()


def c_type(sort: Sort) -> str:
    if sort.kind == "bool":
        return "bool"
    if sort.kind == "float" and (sort is F64 or (sort.precision <= 24 and sort.exponent_bits <= 9)):
        return "float" if sort is F32 else "double"
    if sort.kind == "bits" and sort.width <= 128:
        return "u32" if sort.width <= 32 else "u64" if sort.width <= 64 else "u128"
    raise Unsupported(f"a GPU has no type for {'an unbounded integer' if sort.kind == 'int' else sort}")


def _format(sort: Sort) -> str:
    return f"{sort.exponent_bits}, {sort.precision}"


def _rounded(term: Term, exact: str, rounding: str = "{p}") -> str:
    return exact if term.sort is F64 else f"round_to<{_format(term.sort)}, {rounding}>({exact})"


def _suffix(term: Term) -> str:
    if term.param not in _SUFFIXES:
        raise Unsupported("a GPU cannot round an f64 with ties away from zero")
    return _SUFFIXES[term.param]


def _arithmetic(term: Term) -> str:
    name, exact = _ARITHMETIC[term.op]
    if term.sort is not F64 and (term.sort is not F32 or term.param == "rna"):
        return _rounded(term, exact)
    single = term.sort is F32
    intrinsic = ("fmaf" if single else "fma") if term.op is Op.FFMA else f"{'f' if single else 'd'}{name}"
    return f"__{intrinsic}_{_suffix(term)}({', '.join(f'{{{i}}}' for i in range(len(term.args)))})"


def _from_integer(term: Term) -> str:
    if term.args[0].sort.width > 64:
        raise Unsupported("a GPU cannot round an integer of more than 64 bits to a float")
    source, whole = ("ll", "s64(as_signed<{V}>({0}))") if term.op is Op.SINT_TO_FLOAT else ("ull", "u64({0})")
    return (
        f"__{source}2double_{_suffix(term)}({whole})" if term.sort is F64 else _rounded(term, f"whole_to_odd({whole})")
    )


def _from_bits(sort: Sort, pattern: str) -> str:
    native = {F32: "__uint_as_float", F64: "__longlong_as_double"}
    return f"{native.get(sort) or f'decode<{_format(sort)}>'}({pattern})"


def _to_bits(term: Term) -> str:
    sort = term.args[0].sort
    number = "raw({0})" if sort in (F32, F64) else f"encode<{_format(sort)}>({{0}})"
    return f"{{0}} != {{0}} ? nan_from<{_format(sort)}>({{1}}) : {{T}}({number})"


_BUILT: dict[Op, Callable[[Term], str]] = {
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    Op.FROM_BITS: lambda term: _from_bits(term.sort, "{0}"),
    Op.TO_BITS: _to_bits,
    Op.FROUND: lambda term: _rounded(term, "integral<{p}>({0})", "rn"),
    Op.FCONVERT: lambda term: _rounded(term, "{0}"),
    Op.UINT_TO_FLOAT: _from_integer,
    Op.SINT_TO_FLOAT: _from_integer,
    Op.ELEMENTARY: lambda term: _rounded(term, "{p}(double({0}))", "rn"),
}


def _literal(term: Term) -> str:
    if term.sort.kind == "float":
        return _from_bits(term.sort, f"{softfloat.encode(term.sort, term.value):#x}ull")
    high, low = divmod(term.value % (1 << 128), 1 << 64)
    return f"u128({high:#x}ull) << 64 | {low:#x}ull" if high else f"{low:#x}ull"


class Emitter:
    """Writes each term once, as a constant. An unbound nondeterministic value takes its ordinary outcome, zero."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._names: dict[Term, str] = {}
        self._magnitudes: dict[Term, int] = {}  # a bound on each unbounded integer, which picks its C type

    def bind(self, term: Term, expression: str) -> None:
        kind = self._type(term)
        self._names[term] = f"wp_{len(self._names)}"
        self._lines.append(f"const {kind} {self._names[term]} = {expression};")

    def name(self, root: Term) -> str:
        for term in postorder([root], self._names):
            self.bind(term, self._expression(term))
        return self._names[root]

    def write(self, line: str) -> None:
        self._lines.append(line)

    def text(self) -> str:
        return "\n".join(self._lines)

    def _expression(self, term: Term) -> str:
        if term.op is Op.CONST:
            return _literal(term)
        if term.op is Op.VAR and term.param.kind != "input":
            return "0"
        if term.op in (Op.VAR, Op.ELEMENT):
            raise Unsupported(f"{term.param.name} has no value on the GPU")
        if term.op is Op.MACRO:
            return self.name(term.param.expand(*term.args))
        operand = term.args[0].sort
        template = _BY_OPERAND_KIND.get((operand.kind, term.op)) or _EXPRESSIONS.get(term.op) or _BUILT[term.op](term)
        names = [self._names[arg] for arg in term.args]
        return template.format(*names, T=self._type(term), W=term.sort.width, V=operand.width, p=term.param)

    def _type(self, term: Term) -> str:
        if term.sort.kind != "int" or term.op is Op.VAR:
            return c_type(term.sort)
        magnitude = self._magnitudes[term] = self._magnitude(term)
        if magnitude >> 127:
            raise Unsupported("a GPU has no type for an integer that may need more than 127 bits")
        return "s128" if magnitude >> 63 else "s64"

    def _magnitude(self, term: Term) -> int:
        if term.op is Op.CONST:
            return abs(int(term.value))
        if term.op in (Op.UNSIGNED_VALUE, Op.SIGNED_VALUE):
            mask = term.args[0].sort.mask
            return mask if term.op is Op.UNSIGNED_VALUE else mask // 2 + 1
        bounds = [self._magnitudes[arg] for arg in term.args if arg.sort.kind == "int"]
        if term.op is Op.MUL:
            return max(bounds[0] * bounds[1], *bounds)
        if term.op in (Op.ADD, Op.SUB):
            return sum(bounds)
        return {Op.FLOORDIV: bounds[0], Op.TAGGED: bounds[0], Op.ITE: max(bounds)}[term.op]
