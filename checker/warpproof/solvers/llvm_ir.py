"""Terms of one variable as LLVM IR, for trying every value of it.

A float is held as a `float` if it is an f32, and as a `double` otherwise. What the processor cannot round by itself is
rounded as the NumPy evaluator does it. No instruction here can give poison in a value that is used, or trap.
"""

import struct
from collections.abc import Sequence

from gpuspec.terms import BOOL, F32, F64, Op, Rounding, Sort, Term, postorder, softfloat

DIGEST_FACTOR = 0x9E3779B97F4A7C15
_INSTRUCTIONS = {Op.AND: "and", Op.OR: "or", Op.XOR: "xor", Op.ADD: "add", Op.SUB: "sub", Op.MUL: "mul"}
_INTRINSICS = {Op.UMIN: "umin", Op.UMAX: "umax", Op.SMIN: "smin", Op.SMAX: "smax", Op.POPC: "ctpop", Op.FABS: "fabs"}
_TESTS = {Op.ULT: "icmp ult", Op.SLT: "icmp slt", Op.FLT: "fcmp olt", Op.FLE: "fcmp ole", Op.FEQ: "fcmp oeq"}
_ARITHMETIC = {Op.FADD: "fadd", Op.FMUL: "fmul", Op.FDIV: "fdiv", Op.FFMA: "fma", Op.FSQRT: "sqrt"}
_TO_INTEGRAL = {"rn": "roundeven", "rna": "round", "rz": "trunc", "rm": "floor", "rp": "ceil"}
_DIVISIONS = (Op.UDIV, Op.UREM, Op.SDIV, Op.SREM)
_FROM_INTEGERS = (Op.UINT_TO_FLOAT, Op.SINT_TO_FLOAT)
_MAX_WIDTH = 256
_MAX_DIVIDED = 64  # a wider division calls a library that may not be there


def _is_native(term: Term) -> bool:
    return term.sort in (F32, F64) and term.param == "rn"


def _is_narrow(sort: Sort) -> bool:
    """Whether doubles hold products exactly, and round quotients and roots harmlessly."""
    return sort.precision <= 24 and sort.exponent_bits <= 9


def is_supported(term: Term) -> bool:
    sort, op = term.sort, term.op
    if sort.kind == "int" or sort.width > _MAX_WIDTH or op in (Op.ELEMENTARY, Op.ELEMENT, Op.TAGGED, Op.MACRO):
        return False
    if sort.kind == "float" and sort is not F64 and not _is_narrow(sort):
        return False
    if op in _FROM_INTEGERS:
        return term.args[0].sort.width <= (64 if _is_native(term) else 53)
    if op in (*_DIVISIONS, Op.FLOAT_TO_UINT, Op.FLOAT_TO_SINT):
        return sort.width <= _MAX_DIVIDED
    return op not in _ARITHMETIC or sort is not F64 or term.param == "rn"


def nanoseconds(term: Term) -> float:
    """Roughly, for one input on one core with vectors of 256 bits."""
    if not term.args:
        return 0.0
    width = max(part.sort.width for part in (term, *term.args))
    if term.op in _DIVISIONS:
        return 4.0 if term.args[1].value is None else 0.3
    if term.sort.kind == "float" and term.param is not None and not _is_native(term):
        return 2.5
    slow = term.op in (Op.FDIV, Op.FSQRT, Op.CLZ, Op.POPC, Op.BREV, Op.FLOAT_TO_SINT, Op.FLOAT_TO_UINT)
    return (0.05 if width <= 32 else 0.12 if width <= 64 else 1.0) * (8 if slow else 1)


def _type(sort: Sort) -> str:
    return f"i{sort.width}" if sort.kind != "float" else "float" if sort is F32 else "double"


def _double(x: float) -> str:
    return f"0x{struct.unpack('<Q', struct.pack('<d', x))[0]:016X}"


class _Body:
    """The instructions that compute some terms."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self.names: dict[Term, str] = {}
        for term in terms:
            self.names[term] = self._term(term, *[self.names[arg] for arg in term.args])

    def emit(self, instruction: str) -> str:
        self.lines.append(f"  %v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def _call(self, name: str, kind: str, *args: str, flag: bool = False) -> str:
        full = f"@llvm.{name}.{ {'float': 'f32', 'double': 'f64'}.get(kind, kind) }"
        self.declarations.add(f"declare {kind} {full}({', '.join([kind] * len(args) + ['i1'] * flag)})")
        return self.emit(f"call {kind} {full}({', '.join([f'{kind} {arg}' for arg in args] + ['i1 0'] * flag)})")

    def _select(self, kind: str, condition: str, a: object, b: object) -> str:
        return self.emit(f"select i1 {condition}, {kind} {a}, {kind} {b}")

    def resized(self, a: str, old: int, new: int, extension: str = "zext") -> str:
        return a if old == new else self.emit(f"{'trunc' if new < old else extension} i{old} {a} to i{new}")

    def _term(self, term: Term, *args: str) -> str:
        if term.op is Op.VAR:
            return "%index"
        if term.op is Op.CONST:
            return _double(term.value) if term.sort.kind == "float" else str(term.value)
        kind, given = _type(term.sort), _type(term.args[0].sort)
        if term.op is Op.ITE:
            return self._select(kind, *args)
        if term.op in _TESTS:
            return self.emit(f"{_TESTS[term.op]} {given} {args[0]}, {args[1]}")
        if term.op in _INTRINSICS:
            return self._call(_INTRINSICS[term.op], kind, *args)
        if term.args[0].sort.kind == "float":
            return self._of_floats(term, kind, given, *args)
        return self._to_float(term, args[0]) if term.sort.kind == "float" else self._of_bits(term, kind, *args)

    def _of_bits(self, term: Term, kind: str, a: str, b: str = "") -> str:
        op, width, source = term.op, term.sort.width, term.args[0].sort.width
        if op in _INSTRUCTIONS:
            return self.emit(f"{_INSTRUCTIONS[op]} {kind} {a}, {b}")
        if op in _DIVISIONS:
            return self._divided(term, kind, a, b)
        match op:
            case Op.EQ:
                return self.emit(f"icmp eq i{source} {a}, {b}")
            case Op.NOT:
                return self.emit(f"xor {kind} {a}, -1")
            case Op.SHL | Op.LSHR | Op.ASHR:
                count = self._call("umin", kind, b, str(width - 1))
                shifted = self.emit(f"{op.name.lower()} {kind} {a}, {count}")
                fits = self.emit(f"icmp eq {kind} {b}, {count}")
                return shifted if op is Op.ASHR else self._select(kind, fits, shifted, 0)
            case Op.CLZ:
                return self._call("ctlz", kind, a, flag=True)
            case Op.BREV:
                return self._call("bitreverse", kind, a)
            case Op.EXTRACT:
                return self.resized(self.emit(f"lshr i{source} {a}, {term.param}"), source, width)
            case Op.ZEXT | Op.SEXT:
                return self.resized(a, source, width, op.name.lower())
            case Op.CONCAT:
                high = self.emit(f"shl {kind} {self.resized(a, source, width)}, {width - source}")
                return self.emit(f"or {kind} {high}, {self.resized(b, width - source, width)}")
        raise ValueError(f"{op.name} cannot be compiled")

    def _divided(self, term: Term, kind: str, a: str, b: str) -> str:
        """On magnitudes, since a signed division may trap."""
        x, y, signed = a, b, term.op in (Op.SDIV, Op.SREM)
        if signed:
            x, y = self._call("abs", kind, a, flag=True), self._call("abs", kind, b, flag=True)
        quotient = self.emit(f"udiv {kind} {x}, {self._call('umax', kind, y, '1')}")
        quotient = self._select(kind, self.emit(f"icmp eq {kind} {y}, 0"), -1, quotient)
        if signed:
            differ = self.emit(f"icmp slt {kind} {self.emit(f'xor {kind} {a}, {b}')}, 0")
            quotient = self._select(kind, differ, self.emit(f"sub {kind} 0, {quotient}"), quotient)
        if term.op in (Op.UDIV, Op.SDIV):
            return quotient
        return self.emit(f"sub {kind} {a}, {self.emit(f'mul {kind} {quotient}, {b}')}")

    def widened(self, sort: Sort, a: str) -> str:
        return self.emit(f"fpext float {a} to double") if sort is F32 else a

    def _rounded(self, sort: Sort, rounding: Rounding, x: str) -> str:
        """From a double."""
        if sort is F64:
            return x
        if sort is not F32 or rounding != "rn":
            field = self.emit(f"and i64 {self.emit(f'bitcast double {x} to i64')}, {F64.infinity_bits}")
            field = self._call("umax", "i64", field, str(sort.min_exponent + 1023 << 52))
            field = self._call("umin", "i64", field, str(sort.max_exponent + 1024 << 52))
            field = self.emit(f"sub i64 {field}, {sort.precision - 1 << 52}")
            quantum = self.emit(f"bitcast i64 {field} to double")
            inverse = self.emit(f"bitcast i64 {self.emit(f'sub i64 {2046 << 52}, {field}')} to double")
            steps = self._call(_TO_INTEGRAL[rounding], "double", self.emit(f"fmul double {x}, {inverse}"))
            rounded, largest = self.emit(f"fmul double {steps}, {quantum}"), softfloat.largest(sort)
            for test, limit in (("ogt", largest), ("olt", -largest)):
                beyond = _double(softfloat.convert(sort, rounding, limit * 4))
                overflows = self.emit(f"fcmp {test} double {rounded}, {_double(limit)}")
                rounded = self._select("double", overflows, beyond, rounded)
            x = self._select("double", self._is_finite(x), rounded, x)
        return self.emit(f"fptrunc double {x} to float") if sort is F32 else x

    def _is_finite(self, x: str) -> str:
        return self.emit(f"fcmp olt double {self._call('fabs', 'double', x)}, 0x7FF0000000000000")

    def _sum_rounded_to_odd(self, a: str, b: str, rounding: Rounding) -> str:
        """An inexact sum gets an odd last bit, so that rounding it to fewer bits rounds as the exact sum would."""

        def minus(x: str, y: str) -> str:
            return self.emit(f"fsub double {x}, {y}")

        total = self.emit(f"fadd double {a}, {b}")
        if rounding == "rm":  # the same but for the sign of an exact zero
            total = self.emit(f"fneg double {minus(self.emit(f'fneg double {a}'), b)}")
        part = minus(total, a)
        error = self.emit(f"fadd double {minus(a, minus(total, part))}, {minus(b, part)}")
        word, error_word = (self.emit(f"bitcast double {x} to i64") for x in (total, error))
        inward = self.emit(f"ashr i64 {self.emit(f'xor i64 {word}, {error_word}')}, 63")
        odd = self.emit(f"or i64 {self.emit(f'add i64 {word}, {inward}')}, 1")
        inexact = self.emit(f"fcmp one double {error}, 0.0")
        return self._select("double", inexact, self.emit(f"bitcast i64 {odd} to double"), total)

    def _arithmetic(self, term: Term, kind: str, args: Sequence[str]) -> str:
        name = _ARITHMETIC[term.op]
        if not _is_native(term):
            kind, args = "double", [self.widened(term.sort, arg) for arg in args]
        if not _is_native(term) and term.op in (Op.FADD, Op.FFMA):
            first = args[0] if term.op is Op.FADD else self.emit(f"fmul double {args[0]}, {args[1]}")
            result = self._sum_rounded_to_odd(first, args[-1], term.param)
        elif term.op in (Op.FFMA, Op.FSQRT):
            result = self._call(name, kind, *args)
        else:
            result = self.emit(f"{name} {kind} {args[0]}, {args[1]}")
        return result if _is_native(term) else self._rounded(term.sort, term.param, result)

    def is_nan(self, kind: str, a: str) -> str:
        return self.emit(f"fcmp uno {kind} {a}, {a}")

    def _of_floats(self, term: Term, kind: str, given: str, *args: str) -> str:
        op, source, a, b = term.op, term.args[0].sort, args[0], args[-1]
        if op in _ARITHMETIC:
            return self._arithmetic(term, kind, args)
        word = "i32" if source is F32 else "i64"
        match op:
            case Op.FNEG:
                return self.emit(f"fneg {kind} {a}")
            case Op.IS_NAN:
                return self.is_nan(given, a)
            case Op.EQ:
                x, y = (self.emit(f"bitcast {given} {side} to {word}") for side in args)
                both = self.emit(f"and i1 {self.is_nan(given, a)}, {self.is_nan(given, b)}")
                return self.emit(f"or i1 {both}, {self.emit(f'icmp eq {word} {x}, {y}')}")
            case Op.FMIN | Op.FMAX:
                first, second = (a, b) if op is Op.FMIN else (b, a)
                negative = self.emit(f"icmp slt {word} {self.emit(f'bitcast {kind} {first} to {word}')}, 0")
                tests = [self.emit(f"fcmp {test} {kind} {first}, {second}") for test in ("ole", "olt")]
                return self._select(
                    kind, self.emit(f"or i1 {self._select('i1', negative, *tests)}, {self.is_nan(kind, b)}"), a, b
                )
            case Op.FCONVERT:
                return self._rounded(term.sort, term.param, self.widened(source, a))
            case Op.FROUND:
                whole = self._call(_TO_INTEGRAL[term.param], kind, a)
                return whole if source in (F32, F64) else self._rounded(source, "rn", whole)
            case Op.FLOAT_TO_UINT | Op.FLOAT_TO_SINT:
                name = f"@llvm.fpto{'u' if op is Op.FLOAT_TO_UINT else 's'}i.sat.{kind}.f{word[1:]}"
                self.declarations.add(f"declare {kind} {name}({given})")
                return self.emit(f"call {kind} {name}({given} {self._call(_TO_INTEGRAL[term.param], given, a)})")
            case Op.TO_BITS:
                size = self.emit(f"and {kind} {b}, {source.mask >> 1}")
                usable = self.emit(f"icmp ugt {kind} {size}, {source.infinity_bits}")
                payload = self._select(kind, usable, b, source.canonical_nan_bits)
                return self._select(kind, self.is_nan(given, a), payload, self._encoded(source, a))
        raise ValueError(f"{op.name} cannot be compiled")

    def _encoded(self, sort: Sort, a: str) -> str:
        """The bits of a float that is no NaN."""
        if sort in (F32, F64):
            return self.emit(f"bitcast {_type(sort)} {a} to i{sort.width}")
        # Scaled so that the subnormals of the two formats line up.
        scaled = self.emit(
            f"fmul double {self._call('fabs', 'double', a)}, {_double(2.0 ** (sort.max_exponent - 1023))}"
        )
        size = self.emit(f"lshr i64 {self.emit(f'bitcast double {scaled} to i64')}, {53 - sort.precision}")
        size = self._call("umin", "i64", size, str(sort.infinity_bits))
        sign = self.emit(f"lshr i64 {self.emit(f'bitcast double {a} to i64')}, 63")
        return self.resized(
            self.emit(f"or i64 {size}, {self.emit(f'shl i64 {sign}, {sort.width - 1}')}"), 64, sort.width
        )

    def _to_float(self, term: Term, a: str) -> str:
        sort, width = term.sort, term.args[0].sort.width
        if term.op in _FROM_INTEGERS:
            name = "uitofp" if term.op is Op.UINT_TO_FLOAT else "sitofp"
            if _is_native(term):
                return self.emit(f"{name} i{width} {a} to {_type(sort)}")
            return self._rounded(sort, term.param, self.emit(f"{name} i{width} {a} to double"))
        if sort in (F32, F64):
            return self.emit(f"bitcast i{width} {a} to {_type(sort)}")
        word = self.resized(a, width, 64)
        size = self.emit(f"and i64 {word}, {sort.mask >> 1}")
        moved = self.emit(f"shl i64 {size}, {53 - sort.precision}")
        special = self.emit(f"icmp uge i64 {size}, {sort.infinity_bits}")
        moved = self._select("i64", special, self.emit(f"or i64 {moved}, {F64.infinity_bits}"), moved)
        sign = self.emit(f"shl i64 {self.emit(f'lshr i64 {word}, {width - 1}')}, 63")
        scaled = self.emit(f"bitcast i64 {self.emit(f'or i64 {moved}, {sign}')} to double")
        return self.emit(f"fmul double {scaled}, {_double(2.0 ** (1023 - sort.max_exponent))}")


def _digest(body: _Body, terms: Sequence[Term]) -> str:
    """A hash of the low 64 bits of every term, with a float as a double and NaN as all ones."""
    total = "0"
    for term in terms:
        word = body.names[term]
        if term.sort.kind == "float":
            x = body.widened(term.sort, word)
            word = body.emit(f"bitcast double {x} to i64")
            word = body.emit(f"select i1 {body.is_nan('double', x)}, i64 -1, i64 {word}")
        else:
            word = body.resized(word, term.sort.width, 64)
        total = body.emit(f"mul i64 {body.emit(f'xor i64 {total}, {word}')}, {DIGEST_FACTOR}")
    return total


def module(condition: Term, index: Sort, size: int) -> str:
    """`size()`; `holds_in(first, last)`, whether the condition does at any such index; and `digest(index)`."""
    assert condition.sort is BOOL
    terms, kind = postorder([condition]), _type(index)
    body = _Body(terms)
    searching = "\n".join(body.lines)
    digest = _digest(body, terms)
    declarations, digesting = "\n".join(sorted(body.declarations)), "\n".join(body.lines)
    narrowed = "bitcast" if index.width == 64 else "trunc"
    return f"""{declarations}
define i64 @size() {{
  ret i64 {size}
}}
define i64 @digest(i64 %wide) noinline optnone {{
  %index = {narrowed} i64 %wide to {kind}
{digesting}
  ret i64 {digest}
}}
define i64 @holds_in(i64 %wide_first, i64 %wide_last) {{
entry:
  %first = {narrowed} i64 %wide_first to {kind}
  %last = {narrowed} i64 %wide_last to {kind}
  br label %loop
loop:
  %index = phi {kind} [%first, %entry], [%next, %loop]
  %before = phi i32 [0, %entry], [%after, %loop]
{searching}
  %here = zext i1 {body.names[condition]} to i32
  %after = or i32 %before, %here
  %next = add {kind} %index, 1
  %done = icmp eq {kind} %index, %last
  br i1 %done, label %exit, label %loop
exit:
  %result = zext i32 %after to i64
  ret i64 %result
}}
"""
