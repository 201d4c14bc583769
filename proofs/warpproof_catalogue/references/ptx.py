"""A sample of instructions, with some that came after Hopper and so have no recorded rows."""

import inspect
import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuspec import Value, f32, formats, model, ptx, s32, s64, u8, u16, u32, u64
from gpuspec.oracle import numpy_dtype
from warpproof.crosscheck import Pair
from warpproof_catalogue.references.c_numbers import S32, U32, fused, truncated
from warpproof_catalogue.references.formats import saturating


def _pair(opcode: str, types: list[type[Value]], implementation: Callable[..., Any], **options: Any) -> Pair:
    """`types` are those of the sources, and then of the result."""
    *sources, result = types

    def run(*values: Value) -> Value:
        return result.of(ptx.instruction(opcode, len(values)).apply(*[value.term for value in values])[0])

    run.__annotations__ = dict(zip("abcd", sources, strict=False))
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in run.__annotations__]
    wrapped = model(run)
    wrapped.name, wrapped.signature = f"ptx.{opcode}", inspect.Signature(parameters)
    return Pair(wrapped, implementation, **options)


def _signed_field(a: int, position: int, length: int) -> int:
    position, length = position % 256, length % 256
    field = a >> position & (2**length - 1)
    return field - (field >> (length - 1) << length) if length else 0


def _insert(a: int, b: int, position: int, length: int) -> int:
    mask = (2 ** (length % 256) - 1) << position % 256
    return U32.wrap(b & ~mask | a << position % 256 & mask)


def _packed_fma(*words: int) -> int | None:
    halves = [struct.unpack("<2f", word.to_bytes(8, "little")) for word in words]
    results = [fused(a, b, c, 32) for a, b, c in zip(*halves, strict=True)]
    return None if any(map(math.isnan, results)) else int.from_bytes(struct.pack("<2f", *results), "little")


def _two_codes(format: Any, slot: int) -> Callable[[float, float], int]:
    def code(x: float) -> int:
        return int(np.array(saturating(x, format, "rn")).astype(numpy_dtype(format)).view(np.uint8))

    return lambda high, low: code(high) << slot | code(low)


def _numbers(*values: float) -> bool:
    return not any(map(math.isnan, values))


PAIRS = [
    _pair("add.sat.s32", [s32] * 3, lambda a, b: min(max(a + b, S32.low), S32.high)),
    _pair("mad.wide.s32", [s32, s32, u64, u64], lambda a, b, c: (a * b + c) % 2**64),
    _pair("mul24.hi.u32", [u32] * 3, lambda a, b: (a % 2**24) * (b % 2**24) // 2**16),
    _pair("div.s32", [s32] * 3, lambda a, b: S32.wrap(truncated(a, b)) if b else None),
    _pair("rem.u64", [u64] * 3, lambda a, b: a % b if b else None),
    _pair("sad.u32", [u32] * 4, lambda a, b, c: U32.wrap(abs(a - b) + c)),
    _pair("shr.s64", [s64, u32, s64], lambda a, n: a // 2 ** min(n, 64)),
    _pair("bfe.s32", [s32, u32, u32, s32], _signed_field),
    _pair("bfi.b32", [u32] * 5, _insert),
    _pair("bfind.s32", [s32, s32], lambda a: max(a, ~a).bit_length() - 1),
    _pair("cvt.sat.u8.s32", [s32, u8], lambda a: min(max(a, 0), 255)),
    _pair("fma.rn.f32x2", [u64] * 4, _packed_fma, undefined="ignore"),
    _pair("max.f32", [f32] * 4, lambda *three: max(three, key=lambda x: (x, math.copysign(1, x))), domain=_numbers),
    _pair("cvt.rn.satfinite.e2m1x2.f32", [f32, f32, u8], _two_codes(formats.e2m1, 4), domain=_numbers),
    *[
        _pair(f"cvt.rn.satfinite.{format.__name__}x2.f32", [f32, f32, u16], _two_codes(format, 8), domain=_numbers)
        for format in (formats.e4m3, formats.e5m2, formats.e2m3, formats.e3m2)
    ],
]
