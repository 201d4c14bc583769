"""CUTLASS's gpu_generics.h in plain Python."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from gpuspec import cutlass, u32
from warpproof.crosscheck import Pair
from warpproof_catalogue.references import sycl
from warpproof_catalogue.references.hip import SIGNED_OPERANDS, widths

MASKS = [0xFFFFFFFF] * 5 + [0xFFFF, 0xF0F0_FF7F]
_TARGETS = ("cuda", "sycl", "host")


def cuda_shuffle(mode: str, values: list[int], operands: list[int], width: int, mask: int) -> list[int | None]:
    def read(lane: int, operand: int) -> int | None:
        segment = range(lane // width * width, lane // width * width + width)
        wish = {"idx": segment[operand % width], "up": lane - operand, "down": lane + operand, "xor": lane ^ operand}
        source = wish[mode] if wish[mode] in segment or (mode == "xor" and wish[mode] < lane) else lane
        return values[source] if mask >> lane & mask >> source & 1 else None

    return [read(lane, operand % 32) for lane, operand in enumerate(operands)]


def _sycl_shuffle(mode: str, values: list[int], operands: list[int], width: int) -> sycl.Shuffled:
    unsigned = [operand % 2**32 for operand in operands]
    if mode == "idx":
        sources = (i - i % width + int(math.fmod(operand, width)) for i, operand in enumerate(operands))
        return sycl.select_from_group(values, sources)
    if mode == "xor":
        return sycl.permute_by_xor(values, unsigned, 32)
    return (sycl.shift_right if mode == "up" else sycl.shift_left)(values, unsigned, width)


def _shuffle(mode: str, values: list[int], operands: list[int], width: int, mask: int, *, target: str) -> sycl.Shuffled:
    if target == "cuda":
        return cuda_shuffle(mode, values, operands, width, mask)
    if target == "host":
        return [0] * len(values)
    return None if ~mask % 2 ** len(values) else _sycl_shuffle(mode, values, operands, width)


def _coordinates(native: tuple[int, int, int], *, target: str) -> tuple[int, ...]:
    ordered = {"cuda": native, "sycl": native[::-1], "host": (0, 0, 0)}[target]
    return tuple(value % 2**32 for value in ordered)


def _on_devices(function: Callable[..., int], *inputs: Any, target: str) -> int:
    return 0 if target == "host" else int(function(*inputs))


def _atomic(step: Callable[..., tuple[int, int]], old: int, *operands: int, target: str) -> tuple[int, int]:
    return (0, old) if target == "host" else step(old, *operands)


PAIRS = [
    *(
        Pair(model, _coordinates, fixed={"target": target})
        for model in (cutlass.thread_idx, cutlass.block_idx, cutlass.block_dim, cutlass.grid_dim)
        for target in _TARGETS
    ),
    *(
        Pair(cutlass.syncthreads_and, partial(_on_devices, all), fixed={"target": target}, values={"cond": sycl.VOTES})
        for target in _TARGETS
    ),
    *(
        Pair(cutlass.byte_perm, partial(_on_devices, sycl.byte_level_permute), fixed={"target": target})
        for target in _TARGETS
    ),
    *(
        Pair(
            model,
            partial(_shuffle, mode),
            fixed={"target": target},
            dtype=u32,
            lanes=lanes,
            values={operand: sycl.operand_lists(SIGNED_OPERANDS, lanes), "width": widths(32), "mask": MASKS},
        )
        for model, mode, operand in (
            (cutlass.shfl_sync, "idx", "delta"),
            (cutlass.shfl_up_sync, "up", "delta"),
            (cutlass.shfl_down_sync, "down", "delta"),
            (cutlass.shfl_xor_sync, "xor", "lane_mask"),
        )
        for target, lanes in (("cuda", 32), ("sycl", 32), ("sycl", 16), ("host", 32))
    ),
    *(
        Pair(cutlass.atomic_add, partial(_atomic, sycl.fetch_add), fixed={"target": target}, dtype=u32)
        for target in _TARGETS[1:]
    ),
    *(
        Pair(
            cutlass.atomic_cas,
            partial(_atomic, sycl.compare_exchange),
            fixed={"target": target},
            values={"old": range(-1, 2), "compare": range(-1, 2)},
        )
        for target in _TARGETS[1:]
    ),
    *(
        Pair(model, partial(sycl.fill, size), values=sycl.NEAR_THE_END)
        for model, size in (
            (cutlass.cuda_memset_async, 4),
            (cutlass.cu_memset_d32_async, 4),
            (cutlass.cu_memset_d16_async, 2),
            (cutlass.cu_memset_d8_async, 1),
        )
    ),
]
