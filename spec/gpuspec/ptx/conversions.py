"""`cvt` in all its forms."""

import itertools
import math
from collections.abc import Callable

from gpuspec import tracing
from gpuspec.formats import encodings
from gpuspec.formats.encodings import ENCODINGS
from gpuspec.ptx import numbers
from gpuspec.ptx.floats import ROUNDINGS
from gpuspec.ptx.integers import saturate
from gpuspec.ptx.opcodes import TYPES, Opcode, Type, pack
from gpuspec.ptx.registry import D, syntax
from gpuspec.terms import BF16, F16, F32, F64, FALSE, Term, bits, const
from gpuspec.terms import build as T

_INTEGERS = [TYPES[f"{sign}{width}"] for sign in "us" for width in (8, 16, 32, 64)]
_FLOATS = [TYPES[name] for name in ("f16", "bf16", "f32", "f64")]
_TO_INTEGRAL = "rni|rzi|rmi|rpi"
_TF32_BITS = const(bits(32), -1 << 13)


def _between(targets: list[Type], sources: list[Type], rounding: Callable[[Type, Type], str]) -> Callable[[D], D]:
    """The syntax of the plain conversion for each pair of types."""

    def register(definition: D) -> D:
        for target, source in itertools.product(targets, sources):
            names = {target.name, source.name}
            ftz = "{.ftz}" * ("f32" in names)
            sat = "{.sat}" * ("bf16" not in names and _may_saturate(target, source))
            sm = 90 if "bf16" in names and (target.name, source.name) != ("bf16", "f32") else 75
            syntax(f"cvt{rounding(target, source)}{ftz}{sat}.{target.name}.{source.name}", "T -> D", sm=sm)(definition)
        return definition

    return register


def _may_saturate(target: Type, source: Type) -> bool:
    if target.is_float or source.is_float:
        return True
    return source.signed > target.signed or source.width - source.signed > target.width - target.signed


def _float_rounding(target: Type, source: Type) -> str:
    if target == source:
        return f"{{.{_TO_INTEGRAL}}}"
    if target.width == source.width or source.name == "bf16":
        return f"{{.{ROUNDINGS}}}"
    return f".{ROUNDINGS}" * (target.width < source.width)


def _read(op: Opcode, a: Term) -> Term:
    """In a conversion, .ftz touches only what is f32."""
    return numbers.read(op, a) if op.type.format is F32 else T.from_bits(op.type.format, a)


@_between(_INTEGERS, _INTEGERS, lambda target, source: "")
def integer_to_integer(op: Opcode, a: Term) -> Term:
    if op.has("sat"):
        return saturate(a, op.target, signed=op.type.signed)
    return T.resize(a, op.target.width, signed=op.type.signed)


@_between(_FLOATS, _INTEGERS, lambda target, source: f".{ROUNDINGS}")
def integer_to_float(op: Opcode, a: Term) -> Term:
    x = T.int_to_float(op.target.format, a, op.rounding or "rn", signed=op.type.signed)
    return numbers.write(op, x) if op.has("sat") else T.to_bits(x, const(op.target.sort, 0))


@_between(_INTEGERS, _FLOATS, lambda target, source: f".{_TO_INTEGRAL}")
def float_to_integer(op: Opcode, a: Term) -> Term:
    x, width = _read(op, a), op.target.width
    d = T.float_to_int(width, x, op.integer_rounding or "rz", signed=op.target.signed)
    nan_sets_top_bit = x.sort is F64 or width == 64
    return T.ite(T.is_nan(x) if nan_sets_top_bit else FALSE, const(d.sort, 1 << (width - 1)), d)


@_between(_FLOATS, _FLOATS, _float_rounding)
@syntax(f"cvt{{.{ROUNDINGS}}}.f32.bf16", "T -> D")
@syntax("cvt.rn|rz{.relu}{.satfinite}.f16|bf16.f32", "T -> D")
def float_to_float(op: Opcode, a: Term) -> Term:
    x, target, rounding = _read(op, a), op.target.format, op.rounding or "rn"
    if op.integer_rounding is not None:
        return numbers.write(op, T.fround(x, op.integer_rounding))
    d = T.fconvert(target, x, rounding)
    if op.has("ftz") and target is F32 and x.sort is F64:
        d = numbers.flush_rounded(lambda scale: T.fconvert(F32, scale(x), rounding))
    elif op.has("ftz") and target is F32 and x.sort is BF16:
        d = numbers.flush(d)
    elif op.has("ftz") and target is F16 and rounding in ("rm", "rp"):
        # The manual flushes the source and the chip does not, which only a rounding away from zero shows.
        flushes = T.bit(
            tracing.nondeterministic("approximation", "whether cvt.ftz to f16 flushes its source", bits(1)), 0
        )
        d = T.ite(flushes, d, T.fconvert(target, T.from_bits(F32, a), rounding))
    return numbers.write(op, encodings.saturate_to_finite(d) if op.has("satfinite") else d)


@syntax("cvt.rn|rz{.relu}{.satfinite}.f16x2|bf16x2.f32", "T T -> D", sm=80)
def floats_to_halves(op: Opcode, a: Term, b: Term) -> Term:
    return pack([float_to_float(op, b), float_to_float(op, a)])


def _encoded(op: Opcode, a: Term) -> Term:
    """One element in a narrow target format."""
    source, rounding, finite = op.type.format, op.rounding or "rn", op.has("satfinite")
    if op.target.element == "ue8m0":
        return encodings.encode_exponent(source, a, rounding, saturate=finite)
    code = encodings.encode(ENCODINGS[op.target.element], source, a, rounding, saturate=finite)
    if op.has("relu"):
        code = T.ite(T.fle(T.from_bits(source, a), const(source, 0.0)), const(code.sort, 0), code)
    return code


@syntax("cvt.rna{.satfinite}.tf32.f32", "T -> D", sm=80)
@syntax("cvt.rn|rz{.relu}.tf32.f32", "T -> D", sm=90)
@syntax("cvt.rn|rz.satfinite{.relu}.tf32.f32", "T -> D", sm=100)
def float_to_tf32(op: Opcode, a: Term) -> Term:
    wish = T.and_(tracing.nondeterministic("nan", "the bits of a computed NaN", a.sort), _TF32_BITS)
    nan = T.to_bits(const(F32, math.nan), wish)
    if op.rounding == "rna":
        # The chip only clears the low bits, so a NaN whose payload lies in those becomes an infinity.
        # With .satfinite it then steps down by one code, as it does from a true infinity.
        cleared = T.sub(T.and_(a, _TF32_BITS), const(a.sort, op.has("satfinite") << 13))
        nan = T.ite(T.or_(T.is_nan(T.from_bits(F32, cleared)), T.is_nan(T.from_bits(F32, wish))), nan, cleared)
    return T.ite(T.is_nan(T.from_bits(F32, a)), T.and_(nan, _TF32_BITS), T.concat(_encoded(op, a), const(bits(13), 0)))


@syntax("cvt.rn.satfinite{.relu}.e4m3x2|e5m2x2.f32", "T T -> D", sm=89)
@syntax("cvt.rn.satfinite{.relu}.e4m3x2|e5m2x2.f16x2", "T -> D", sm=89)
@syntax("cvt.rn.satfinite{.relu}.e2m1x2|e2m3x2|e3m2x2.f32", "T T -> D", sm=100, specific=True)
@syntax("cvt.rn.satfinite{.relu}.e4m3x2|e5m2x2.bf16x2", "T -> D", sm=100, specific=True)
@syntax("cvt.rn.satfinite{.relu}.e2m1x2|e2m3x2|e3m2x2.f16x2|bf16x2", "T -> D", sm=100, specific=True)
@syntax("cvt.rz|rp{.satfinite}.ue8m0x2.f32", "T T -> D", sm=100, specific=True)
@syntax("cvt.rz|rp{.satfinite}.ue8m0x2.bf16x2", "T -> D", sm=100, specific=True)
def floats_to_narrow(op: Opcode, *sources: Term) -> Term:
    if op.target.element in ("e4m3", "e5m2"):
        tracing.trust("a conversion to fp8 gives 0x7f for a NaN, as measured on hardware")
    elements = [element for source in reversed(sources) for element in op.type.split(source)]
    return pack([T.resize(_encoded(op, element), op.target.width) for element in elements])


@syntax("cvt.rn{.relu}.f16x2.e4m3x2|e5m2x2", "T -> D", sm=89)
@syntax("cvt.rn{.relu}.f16x2.e2m1x2|e2m3x2|e3m2x2", "T -> D", sm=100, specific=True)
@syntax("cvt.rn{.relu}.bf16x2.e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2", "T -> D", sm=100, specific=True)
def narrow_to_halves(op: Opcode, a: Term) -> Term:
    encoding, target = ENCODINGS[op.type.element], op.target.format

    def element(padded: Term) -> Term:
        code = T.extract(padded, 0, encoding.width)
        d = encodings.decode(encoding, target, code)
        if op.has("relu"):
            d = numbers.write(op, T.from_bits(target, d))
        stray = tracing.nondeterministic("unspecified", "a six-bit code whose padding is not zero", d.sort)
        return T.ite(T.eq(padded, T.resize(code, op.type.width)), d, stray)

    return op.type.each(element, a)


@syntax("cvt.rn.bf16x2.ue8m0x2", "T -> D", sm=100, specific=True)
def exponents_to_halves(op: Opcode, a: Term) -> Term:
    return op.type.each(lambda code: encodings.decode_exponent(BF16, code), a)


@syntax("cvt.pack.sat.u16|s16.s32", "s32 s32 -> b32")
@syntax("cvt.pack.sat.u8|s8|u4|s4|u2|s2.s32.b32", "s32 s32 b32 -> b32")
def saturate_and_pack(op: Opcode, a: Term, b: Term, *c: Term) -> Term:
    return T.extract(T.concat(*c, saturate(a, op.target, signed=True), saturate(b, op.target, signed=True)), 0, 32)
