"""HIP's wavefront intrinsics in plain Python, for widths that are powers of two."""

from ctypes import c_int32
from functools import partial

from gpuspec import hip, u32
from warpproof.crosscheck import Pair

# Small operands of either sign, and those at which a lane number plus the operand overflows an int.
SIGNED_OPERANDS = [*range(-70, 71), *range(2**31 - 70, 2**31, 3), *range(-(2**31), -(2**31) + 70, 3), 12345]
UNSIGNED_OPERANDS = [operand % 2**32 for operand in SIGNED_OPERANDS]
ACTIVE_SETS = [2**64 - 1, 2**64 - 1, 0xFFFFFFFF, 0x0F0F_F0F0_3333_FFFE, 1]


def widths(lanes: int) -> list[int]:
    return [2**power for power in range(lanes.bit_length())]


def _source(mode: str, lane: int, operand: int, width: int) -> int:
    segment, place = divmod(lane, width)
    if mode == "idx":
        return segment * width + operand % width
    if mode == "up":
        return lane - operand if c_int32(lane - operand).value // width >= segment else lane
    if mode == "down":
        return lane + operand if c_int32(place + operand).value < width else lane
    return lane ^ operand if (lane ^ operand) // width <= segment else lane


def shuffle(mode: str, values: list[int], operands: list[int], width: int, active: int) -> list[int | None]:
    offered = [value * (active >> lane & 1) for lane, value in enumerate(values)]
    return [
        offered[_source(mode, lane, operand, width) % len(values)] if active >> lane & 1 else None
        for lane, operand in enumerate(operands)
    ]


def ballot(predicate: list[int], active: int) -> int:
    return sum(2**lane for lane, vote in enumerate(predicate) if vote and active >> lane & 1)


PAIRS = [
    *(
        Pair(
            model,
            partial(shuffle, mode),
            dtype=u32,
            lanes=lanes,
            values={operand: operands, "width": widths(lanes), "active": ACTIVE_SETS},
        )
        for model, mode, operand, operands in (
            (hip.shfl, "idx", "lane", SIGNED_OPERANDS),
            (hip.shfl_up, "up", "delta", UNSIGNED_OPERANDS),
            (hip.shfl_down, "down", "delta", UNSIGNED_OPERANDS),
            (hip.shfl_xor, "xor", "lane_mask", SIGNED_OPERANDS),
        )
        for lanes in (32, 64)
    ),
    *(Pair(hip.ballot, ballot, lanes=lanes, values={"predicate": [0, 0, 1, 2, -1]}) for lanes in (32, 64)),
]
