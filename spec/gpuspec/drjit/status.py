"""Values that travel with a status in one memory access. A slot is two values wide, given in address order."""

from typing import TypeVar

from gpuspec.oracle import model
from gpuspec.values.functions import join_bits, where
from gpuspec.values.integers import u16, u32, u64

T = TypeVar("T", bound=u16 | u32 | u64)


@model
def store_with_status(value: T, status: u32) -> tuple[T, T]:
    """The slot afterwards. A u64 takes two stores, each with half of the value; the others take one."""
    kind = type(value)
    if kind is u64:
        return kind(join_bits(status, u32(value))), kind(join_bits(status, u32(value >> 32)))
    return value, kind(status)


@model
def load_with_status(slot: tuple[T, T]) -> tuple[T, u32]:
    """The value and its status; the status is 0 where the two halves of a u64 disagree on it."""
    first, second = slot
    kind = type(first)
    if kind is u64:
        first_status, second_status = u32(first >> 32), u32(second >> 32)
        return kind(join_bits(u32(second), u32(first))), where(first_status == second_status, first_status, 0)
    return first, u32(second)
