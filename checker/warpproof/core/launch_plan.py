"""A claim's launches at one input, in the plain numbers that a driver takes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict


class PlannedBuffer(TypedDict):
    size: int
    skew: int  # from an aligned address, so that it is no better aligned than the claim says
    fill: str | None  # one element's bytes, in hexadecimal; None if it starts unset
    elements: list[tuple[int, str]]  # the others, each after its offset


class PlannedLaunch(TypedDict):
    ptx: str
    entry: str
    grid: list[int]
    block: list[int]
    shared_bytes: int
    parameters: list[str]  # each one's bytes, in hexadecimal
    pointers: list[tuple[int, int, int]]  # to this parameter, at this offset, add the address of this buffer
    written: list[int]  # the buffers that must be set after it
    reads: list[tuple[int, int, int]]  # what the claim then looks at: a buffer, an offset and a size


class PlannedRun(TypedDict):
    buffers: list[PlannedBuffer]
    launches: list[PlannedLaunch]


class Plan(NamedTuple):
    launches: PlannedRun
    fails: Callable[[Sequence[int]], bool]  # whether the claim's own checks do, given the values that were read
