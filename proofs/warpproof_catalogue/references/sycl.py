"""SYCL's group functions and syclcompat's wrappers in plain Python."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from gpuspec import f32, s32, sycl, u8, u16, u32
from warpproof.crosscheck import Pair
from warpproof_catalogue.references.hip import UNSIGNED_OPERANDS, widths

Shuffled = list[int | None] | None
_WORD = 2**32


def operand_lists(operands: list[int], lanes: int) -> list[list[int]]:
    """Mostly one operand for all lanes, as the shifts need."""
    return [[operand] * lanes for operand in operands] + [operands[i : i + lanes] for i in range(40, 90, 5)]


def select_from_group(values: list[int], sources: Iterable[int]) -> Shuffled:
    by_lane = dict(enumerate(values))
    return [by_lane.get(source) for source in sources]


def _permute_group_by_xor(values: list[int], masks: list[int]) -> Shuffled:
    return select_from_group(values, (i ^ mask for i, mask in enumerate(masks))) if len(set(masks)) == 1 else None


def shift_left(values: list[int], deltas: list[int], width: int) -> Shuffled:
    sources = (i + d if (i + d) % _WORD // width <= i // width else i for i, d in enumerate(deltas))
    return select_from_group(values, sources) if len(set(deltas)) == 1 else None


def shift_right(values: list[int], deltas: list[int], width: int) -> Shuffled:
    sources = (i - d if (i - d) // width == i // width else i for i, d in enumerate(deltas))
    return select_from_group(values, sources) if len(set(deltas)) == 1 else None


def permute_by_xor(values: list[int], masks: list[int], width: int) -> Shuffled:
    if width == 32:
        return _permute_group_by_xor(values, masks)
    return select_from_group(values, (i ^ mask if mask < width else i for i, mask in enumerate(masks)))


def byte_level_permute(x: int, y: int, selector: int) -> int:
    pool = x.to_bytes(4, "little") + y.to_bytes(4, "little")
    return int.from_bytes(bytes(pool[int(digit, 16) % 8] for digit in f"{selector:08x}"[4:]), "big")


def fill(size: int, old: int, offset: int, pattern: int, count: int) -> int:
    return pattern.to_bytes(size, "little")[offset % size] if offset < count * size else old


def fetch_add(old: int, operand: int) -> tuple[int, int]:
    return old, (old + operand) % _WORD


def _float_fetch_add(old: float, operand: float) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        return old, float(np.float32(old) + np.float32(operand))


def compare_exchange(old: int, expected: int, desired: int) -> tuple[int, int]:
    return old, {expected: desired}.get(old, old)


def _linear_id(index: tuple[int, int, int], extent: tuple[int, int, int]) -> int:
    strides = (extent[1] * extent[2], extent[2], 1)
    return sum(i * stride for i, stride in zip(index, strides, strict=True)) % 2**64


NEAR_THE_END = {"offset": [*range(24), 2**64 - 1], "count": [*range(7), 2**62, 2**63]}
VOTES = [[1] * 32, [-3, 2] * 16, [0] * 32, *([int(lane != odd_one) for lane in range(32)] for odd_one in (0, 17, 31))]

PAIRS = [
    Pair(sycl.select_from_group, select_from_group, dtype=u32, lanes=16, values={"source": range(20)}),
    Pair(
        sycl.permute_group_by_xor,
        _permute_group_by_xor,
        dtype=u32,
        lanes=16,
        values={"lane_mask": operand_lists(UNSIGNED_OPERANDS, 16)},
    ),
    *(
        Pair(
            model,
            implementation,
            dtype=u32,
            lanes=lanes,
            values={operand: operand_lists(UNSIGNED_OPERANDS, lanes), "width": widths(32)},
        )
        for model, implementation, operand in (
            (sycl.shift_sub_group_left, shift_left, "delta"),
            (sycl.shift_sub_group_right, shift_right, "delta"),
            (sycl.permute_sub_group_by_xor, permute_by_xor, "lane_mask"),
        )
        for lanes in (16, 32)
    ),
    Pair(sycl.all_of_group, all, values={"predicate": [list(map(bool, votes)) for votes in VOTES]}),
    Pair(sycl.byte_level_permute, byte_level_permute),
    Pair(sycl.atomic_fetch_add, fetch_add, dtype=u32),
    Pair(sycl.atomic_fetch_add, _float_fetch_add, dtype=f32),
    Pair(
        sycl.atomic_compare_exchange_strong,
        compare_exchange,
        dtype=s32,
        values={"old": range(-1, 2), "expected": range(-1, 2)},
    ),
    *(
        Pair(sycl.fill_async, partial(fill, kind.width // 8), dtype=kind, values=NEAR_THE_END)
        for kind in (u8, u16, u32)
    ),
    Pair(sycl.from_dim3, lambda *dim3: dim3[::-1]),
    Pair(sycl.xyz, lambda index: index[::-1]),
    Pair(sycl.linear_id, _linear_id),
]
