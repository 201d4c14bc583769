"""Float helpers: packed arithmetic, exponent tricks and the e4m3 scale factor."""

from typing import NamedTuple

from gpuspec import cuda
from gpuspec._overflow import c_add
from gpuspec.cuda.lowering import execute
from gpuspec.oracle import model
from gpuspec.values.floats import f32
from gpuspec.values.functions import join_bits
from gpuspec.values.integers import s32, u64


class Float2(NamedTuple):
    x: f32
    y: f32


def _packed(opcode: str, *operands: Float2) -> Float2:
    result = execute(opcode, u64, *[join_bits(y.bits, x.bits) for x, y in operands])
    return Float2(f32.from_bits(result.field(0, 32)), f32.from_bits(result.field(32, 32)))


@model
def fma2(a: Float2, b: Float2, c: Float2, *, arch: int = 90) -> Float2:
    """`arch` is the NN of sm_NN."""
    if arch >= 100:
        return _packed("fma.rn.f32x2", a, b, c)
    return Float2(a.x.fma(b.x, c.x), a.y.fma(b.y, c.y))


@model
def fast_rcp(x: f32) -> f32:
    return cuda.rcp_approx(x, ftz=True)


@model
def cast_into_bf16_and_pack(x: f32, y: f32) -> s32:
    return s32(cuda.floats2bfloat162_rn(x, y))


@model
def fast_pow2(x: s32) -> f32:
    """The shift is C++20's, which is defined for a negative value."""
    return f32.from_bits(c_add(x, 127) << 23)


@model
def fast_log2_ceil(x: f32) -> s32:
    exponent = x.bits >> 23
    mantissa = x.bits & ((1 << 23) - 1)
    return s32(exponent - 127 + (mantissa != 0))


@model
def get_e4m3_sf_and_sf_inv(amax: Float2) -> tuple[Float2, Float2]:
    """(sf, sf_inv). It compiles from sm_100 up."""
    factor = f32(1 / 448)
    exponents = [fast_log2_ceil(scaled) for scaled in _packed("mul.rn.f32x2", amax, Float2(factor, factor))]
    return Float2(*[fast_pow2(e) for e in exponents]), Float2(*[fast_pow2(-e) for e in exponents])
