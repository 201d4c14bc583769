"""What a shuffle is meant to do, for the claims about each platform's.

A shuffle of `lane_labels` shows the lane that each lane reads. Its operand and its lane are 32-bit patterns.
"""

from typing import Literal

from gpuspec import Lanes, boolean, lane_ids, s32, u8, u32, where

Mode = Literal["idx", "up", "down", "xor"]
MODES: tuple[Mode, ...] = ("idx", "up", "down", "xor")


def lane_labels(count: int) -> Lanes[u8]:
    return lane_ids(count).map(u8)


def widths(lanes: int) -> list[s32]:
    """The documented widths: powers of two up to the number of lanes."""
    return [s32(1 << power) for power in range(lanes.bit_length())]


def is_width(width: s32, lanes: int) -> boolean:
    return (width >= 1) & (width <= lanes) & (width & (width - 1) == 0)


def segment_rule(mode: Mode, lane: u32, operand: u32, width: s32) -> u32:
    """The lane that `lane` reads in segments of `width`, for an operand below the number of lanes."""
    last = u32(width) - 1
    start, end = lane & ~last, lane | last
    if mode == "idx":
        return start | (operand & last)
    if mode == "up":
        return where(lane - start >= operand, lane - operand, lane)
    if mode == "down":
        return where(end - lane >= operand, lane + operand, lane)
    return where(lane ^ operand <= end, lane ^ operand, lane)
