"""Integer and bit intrinsics."""

from typing import TypeVar

from gpuspec.cuda.lowering import execute
from gpuspec.oracle import model
from gpuspec.ptx.bitwise import PERMUTE_MODES, select_bytes
from gpuspec.ptx.opcodes import pack
from gpuspec.values.integers import s32, s64, u8, u32, u64

Int32 = TypeVar("Int32", u32, s32)


@model
def byte_perm(x: u32, y: u32, s: u32) -> u32:
    """Byte i of the result is the byte of y:x that bits 4i to 4i+2 of s name."""
    return u32.of(pack(select_bytes("byte_perm", x.term, y.term, s.term)), x, y, s)


@model
def prmt(x: u32, y: u32, s: u32, mode: str | None = None) -> u32:
    """PTX's `prmt`. With no mode, the top bit of a selector's nibble replaces the byte by copies of its sign."""
    if mode is not None and mode not in PERMUTE_MODES:
        raise ValueError(f"mode is None or one of {', '.join(PERMUTE_MODES)}, not {mode!r}")
    return execute("prmt.b32" if mode is None else f"prmt.b32.{mode}", u32, x, y, s)


@model
def lop3(a: u32, b: u32, c: u32, table: int) -> u32:
    """The bitwise function F for which `table` is F(0xF0, 0xCC, 0xAA)."""
    return execute("lop3.b32", u32, a, b, c, u8(table))


@model
def umulhi(a: u32, b: u32) -> u32:
    return execute("mul.hi.u32", u32, a, b)


@model
def mulhi(a: s32, b: s32) -> s32:
    return execute("mul.hi.s32", s32, a, b)


@model
def umul64hi(a: u64, b: u64) -> u64:
    return execute("mul.hi.u64", u64, a, b)


@model
def mul64hi(a: s64, b: s64) -> s64:
    return execute("mul.hi.s64", s64, a, b)


@model
def clz(x: u32) -> s32:
    return execute("clz.b32", s32, x)


@model
def clzll(x: u64) -> s32:
    return execute("clz.b64", s32, x)


@model
def popc(x: u32) -> s32:
    return execute("popc.b32", s32, x)


@model
def popcll(x: u64) -> s32:
    return execute("popc.b64", s32, x)


@model
def brev(x: u32) -> u32:
    return execute("brev.b32", u32, x)


@model
def brevll(x: u64) -> u64:
    return execute("brev.b64", u64, x)


@model
def ffs(x: u32) -> s32:
    """The position of the lowest set bit, counted from 1, or 0 if there is none."""
    return execute("bfind.shiftamt.u32", s32, brev(x)) + 1


@model
def ffsll(x: u64) -> s32:
    return execute("bfind.shiftamt.u64", s32, brevll(x)) + 1


@model
def funnelshift_l(low: u32, high: u32, shift: u32) -> u32:
    """The upper word of high:low shifted left by shift modulo 32."""
    return execute("shf.l.wrap.b32", u32, low, high, shift)


@model
def funnelshift_lc(low: u32, high: u32, shift: u32) -> u32:
    """The upper word of high:low shifted left by at most 32."""
    return execute("shf.l.clamp.b32", u32, low, high, shift)


@model
def funnelshift_r(low: u32, high: u32, shift: u32) -> u32:
    """The lower word of high:low shifted right by shift modulo 32."""
    return execute("shf.r.wrap.b32", u32, low, high, shift)


@model
def funnelshift_rc(low: u32, high: u32, shift: u32) -> u32:
    """The lower word of high:low shifted right by at most 32."""
    return execute("shf.r.clamp.b32", u32, low, high, shift)


@model
def dp4a(a: Int32, b: Int32, c: Int32) -> Int32:
    """c plus the dot product of the bytes of a and b, which are signed if the type is."""
    name = type(a).__name__
    return execute(f"dp4a.{name}.{name}", type(a), a, b, c)
