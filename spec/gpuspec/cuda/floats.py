"""Float intrinsics. `hadd` and its kin serve f16 and bf16, as CUDA's overloads do."""

from typing import TypeVar

from gpuspec.cuda.lowering import execute
from gpuspec.oracle import model
from gpuspec.terms import Rounding
from gpuspec.values.floats import bf16, f16, f32
from gpuspec.values.integers import s32, u32

Half = TypeVar("Half", f16, bf16)


def _on_halves(opcode: str, *sources: Half) -> Half:
    kind = type(sources[0])
    return execute(f"{opcode}.{kind.__name__}", kind, *sources)


def _mode(rounding: Rounding) -> str:
    if rounding not in ("rn", "rz", "rm", "rp"):
        raise ValueError(f"rounding is one of 'rn', 'rz', 'rm' and 'rp', not {rounding!r}")
    return rounding


@model
def hadd(a: Half, b: Half) -> Half:
    """May fuse with an `hmul` that made an operand."""
    return _on_halves("add", a, b)


@model
def hsub(a: Half, b: Half) -> Half:
    """May fuse with an `hmul` that made an operand."""
    return _on_halves("sub", a, b)


@model
def hmul(a: Half, b: Half) -> Half:
    """May fuse with a later `hadd` or `hsub`. The operator `*` is `__hmul_rn`, which never does."""
    return _on_halves("mul", a, b)


@model
def hfma(a: Half, b: Half, c: Half) -> Half:
    return _on_halves("fma.rn", a, b, c)


@model
def hmin(a: Half, b: Half) -> Half:
    return _on_halves("min", a, b)


@model
def hmax(a: Half, b: Half) -> Half:
    return _on_halves("max", a, b)


@model
def fminf(a: f32, b: f32) -> f32:
    """Skips a NaN, and takes -0 to be less than +0."""
    return execute("min.f32", f32, a, b)


@model
def fmaxf(a: f32, b: f32) -> f32:
    """Skips a NaN, and takes -0 to be less than +0."""
    return execute("max.f32", f32, a, b)


@model
def fadd(a: f32, b: f32, rounding: Rounding = "rn") -> f32:
    return execute(f"add.{_mode(rounding)}.f32", f32, a, b)


@model
def fmul(a: f32, b: f32, rounding: Rounding = "rn") -> f32:
    return execute(f"mul.{_mode(rounding)}.f32", f32, a, b)


@model
def fmaf(a: f32, b: f32, c: f32, rounding: Rounding = "rn") -> f32:
    return execute(f"fma.{_mode(rounding)}.f32", f32, a, b, c)


@model
def saturatef(x: f32) -> f32:
    """Clamps to [0, 1]; a NaN gives +0."""
    return execute("cvt.sat.f32.f32", f32, x)


@model
def rcp_approx(x: f32, ftz: bool = False) -> f32:
    """1 / x within one ulp. The oracle gives the correctly rounded value."""
    return execute("rcp.approx.ftz.f32" if ftz else "rcp.approx.f32", f32, x)


@model
def fdividef(x: f32, y: f32) -> f32:
    """x / y within two ulp, but zero where the magnitude of y exceeds 2^126."""
    return execute("div.approx.f32", f32, x, y)


@model
def float2half(x: f32, rounding: Rounding = "rn") -> f16:
    return execute(f"cvt.{_mode(rounding)}.f16.f32", f16, x)


@model
def float2bfloat16(x: f32, rounding: Rounding = "rn") -> bf16:
    return execute(f"cvt.{_mode(rounding)}.bf16.f32", bf16, x)


@model
def half2float(x: f16) -> f32:
    return execute("cvt.f32.f16", f32, x)


@model
def bfloat162float(x: bf16) -> f32:
    return execute("cvt.f32.bf16", f32, x)


@model
def floats2half2_rn(low: f32, high: f32) -> u32:
    """The bits of a `__half2`."""
    return execute("cvt.rn.f16x2.f32", u32, high, low)


@model
def floats2bfloat162_rn(low: f32, high: f32) -> u32:
    """The bits of a `__nv_bfloat162`."""
    return execute("cvt.rn.bf16x2.f32", u32, high, low)


@model
def float2int(x: f32, rounding: Rounding) -> s32:
    """Saturates; a NaN gives 0."""
    return execute(f"cvt.{_mode(rounding)}i.s32.f32", s32, x)


@model
def float2uint(x: f32, rounding: Rounding) -> u32:
    """Saturates; a NaN gives 0."""
    return execute(f"cvt.{_mode(rounding)}i.u32.f32", u32, x)
