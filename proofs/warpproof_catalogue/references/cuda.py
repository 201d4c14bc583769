"""CUDA's intrinsics, from the words of its programming guide."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np

from gpuspec import cuda, f16, f32, s32, u32, u64
from warpproof.crosscheck import Pair
from warpproof.testing import member_masks
from warpproof_catalogue.references.c_numbers import S32, U32, CInt, fused, nearest

_MASKS: dict[str, Any] = {"mask": member_masks()}
_SHUFFLE_VALUES = {"width": [0, 1, 2, 3, 4, 8, 16, 32, 64], **_MASKS}
# For each value of the selector's low two bits, the sources of bytes 3, 2, 1 and 0.
_PERMUTE_MODES = {
    "f4e": ("3210", "4321", "5432", "6543"),
    "b4e": ("5670", "6701", "7012", "0123"),
    "rc8": ("0000", "1111", "2222", "3333"),
    "ecl": ("3210", "3211", "3222", "3333"),
    "ecr": ("0000", "1110", "2210", "3210"),
    "rc16": ("1010", "3232", "1010", "3232"),
}


def _permute(x: int, y: int, s: int, mode: str | None) -> int:
    pool = x.to_bytes(4, "little") + y.to_bytes(4, "little")
    pool += bytes(255 * (byte > 127) for byte in pool)
    digits = f"{s % 2**16:04x}" if mode is None else _PERMUTE_MODES[mode][s % 4]
    return int.from_bytes(bytes(pool[int(digit, 16)] for digit in digits))


def _lookup(a: int, b: int, c: int, table: int) -> int:
    columns = zip(*(f"{word:032b}" for word in (a, b, c)), strict=True)
    return int("".join(str(table >> int("".join(column), 2) & 1) for column in columns), 2)


def _dot(kind: CInt, a: int, b: int, c: int) -> int:
    x, y = (np.frombuffer(U32.wrap(word).to_bytes(4), "i1" if kind.signed else "u1").tolist() for word in (a, b))
    return kind.wrap(c + sum(map(operator.mul, x, y)))


def _word_pairs() -> list[Pair]:
    pairs = [Pair(cuda.byte_perm, lambda x, y, s: _permute(x, y, s & 0x7777, None))]
    pairs += [Pair(cuda.prmt, _permute, fixed={"mode": mode}) for mode in (None, *_PERMUTE_MODES)]
    pairs += [Pair(cuda.lop3, _lookup, fixed={"table": table}) for table in (0x1B, 0x96, 0xEA)]
    pairs += [Pair(model, lambda a, b: a * b // 2**32) for model in (cuda.umulhi, cuda.mulhi)]
    pairs += [Pair(model, lambda a, b: a * b // 2**64) for model in (cuda.umul64hi, cuda.mul64hi)]
    pairs += [Pair(model, lambda x: bin(x).count("1")) for model in (cuda.popc, cuda.popcll)]
    pairs += [Pair(model, lambda x: f"{x:b}"[::-1].find("1") + 1) for model in (cuda.ffs, cuda.ffsll)]
    return [
        *pairs,
        Pair(cuda.clz, lambda x: 32 - x.bit_length()),
        Pair(cuda.clzll, lambda x: 64 - x.bit_length()),
        Pair(cuda.brev, lambda x: int(f"{x:032b}"[::-1], 2)),
        Pair(cuda.brevll, lambda x: int(f"{x:064b}"[::-1], 2)),
        Pair(cuda.funnelshift_l, lambda low, high, n: (high * 2**32 + low) * 2 ** (n % 32) // 2**32 % 2**32),
        Pair(cuda.funnelshift_lc, lambda low, high, n: (high * 2**32 + low) * 2 ** min(n, 32) // 2**32 % 2**32),
        Pair(cuda.funnelshift_r, lambda low, high, n: (high * 2**32 + low) // 2 ** (n % 32) % 2**32),
        Pair(cuda.funnelshift_rc, lambda low, high, n: (high * 2**32 + low) // 2 ** min(n, 32) % 2**32),
        Pair(cuda.dp4a, partial(_dot, U32), dtype=u32),
        Pair(cuda.dp4a, partial(_dot, S32), dtype=s32),
    ]


def _extreme(pick: Callable[..., float], a: float, b: float) -> float:
    return pick((x for x in (a, b) if not math.isnan(x)), key=lambda x: (x, math.copysign(1, x)), default=math.nan)


def _to_integer(kind: CInt, x: float, rounding: str) -> int:
    whole: dict[str, Callable[[float], int]] = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
    return 0 if math.isnan(x) else whole[rounding](min(max(x, kind.low), kind.high))


def _reciprocal(x: float, ftz: bool) -> float:
    return math.copysign(math.inf, x) if x == 0 else nearest(1 / Fraction(x), 32) if math.isfinite(x) else 1 / x


def _float_pairs() -> list[Pair]:
    nearest_even = {"rounding": "rn"}
    return [
        Pair(cuda.hadd, lambda a, b: fused(a, 1.0, b, 16), dtype=f16),
        Pair(cuda.hsub, lambda a, b: fused(a, 1.0, -b, 16), dtype=f16),
        Pair(cuda.hmul, lambda a, b: fused(a, b, -0.0, 16), dtype=f16),
        Pair(cuda.hfma, partial(fused, width=16), dtype=f16),
        Pair(cuda.fadd, lambda a, b, rounding: fused(a, 1.0, b, 32), fixed=nearest_even),
        Pair(cuda.fmul, lambda a, b, rounding: fused(a, b, -0.0, 32), fixed=nearest_even),
        Pair(cuda.fmaf, lambda a, b, c, rounding: fused(a, b, c, 32), fixed=nearest_even),
        Pair(cuda.float2half, lambda x, rounding: fused(x, 1.0, -0.0, 16), fixed=nearest_even),
        *[Pair(model, float) for model in (cuda.half2float, cuda.bfloat162float)],
        *[Pair(model, partial(_extreme, min), dtype=dtype) for model, dtype in ((cuda.hmin, f16), (cuda.fminf, f32))],
        *[Pair(model, partial(_extreme, max), dtype=dtype) for model, dtype in ((cuda.hmax, f16), (cuda.fmaxf, f32))],
        Pair(cuda.saturatef, lambda x: min(x, 1.0) if x > 0 else 0.0),
        Pair(cuda.rcp_approx, _reciprocal, fixed={"ftz": False}),
        *[
            Pair(model, partial(_to_integer, kind), fixed={"rounding": rounding})
            for model, kind in ((cuda.float2int, S32), (cuda.float2uint, U32))
            for rounding in ("rn", "rz", "rm", "rp")
        ],
    ]


def _members(mask: int) -> list[int]:
    return [lane for lane in range(32) if mask >> lane & 1]


def _shuffle(name: str, values: list[int], operands: list[int], width: int, mask: int) -> list[int | None] | None:
    def read(lane: int, n: int) -> int | None:
        start = lane - lane % width
        source = {"shfl": start + n % width, "shfl_up": lane - n, "shfl_down": lane + n, "shfl_xor": lane ^ n}[name]
        if source >= start + width or (source < start and name == "shfl_up"):
            source = lane
        return values[source] if mask >> lane & mask >> source & 1 else None

    return [read(lane, n % 32) for lane, n in enumerate(operands)] if width in (1, 2, 4, 8, 16, 32) else None


def _matches(values: list[int], mask: int, *, every: bool = False) -> list[int | None]:
    alike = {
        lane: sum(2**other for other in _members(mask) if values[other] == values[lane]) for lane in _members(mask)
    }
    return [alike.get(lane) and (0 if every and alike[lane] != mask else alike[lane]) for lane in range(32)]


def _fold(combine: Callable[[Any, Any], Any], values: list[Any], mask: int) -> Any:
    return reduce(combine, [values[lane] for lane in _members(mask)])


def _warp_pairs() -> list[Pair]:
    folds: list[tuple[Any, Any, Callable[[Any, Any], Any]]] = [
        (cuda.vote_any, None, operator.or_),
        (cuda.vote_all, None, operator.and_),
        (cuda.reduce_add, s32, lambda a, b: S32.wrap(a + b)),
        *[(cuda.reduce_min, dtype, min) for dtype in (u32, s32)],
        *[(cuda.reduce_max, dtype, max) for dtype in (u32, s32)],
        (cuda.reduce_and, u32, operator.and_),
        (cuda.reduce_or, u32, operator.or_),
        (cuda.reduce_xor, u32, operator.xor),
    ]
    shuffles = (cuda.shfl, cuda.shfl_up, cuda.shfl_down, cuda.shfl_xor)
    return [
        *[Pair(model, partial(_shuffle, model.__name__), dtype=u32, values=_SHUFFLE_VALUES) for model in shuffles],
        *[Pair(model, partial(_fold, combine), dtype=dtype, values=_MASKS) for model, dtype, combine in folds],
        Pair(cuda.ballot, lambda votes, mask: sum(2**lane for lane in _members(mask) if votes[lane]), values=_MASKS),
        Pair(cuda.match_any, _matches, dtype=u64, values=_MASKS),
        Pair(cuda.match_all, partial(_matches, every=True), dtype=u32, values=_MASKS),
    ]


PAIRS = [*_word_pairs(), *_float_pairs(), *_warp_pairs()]
