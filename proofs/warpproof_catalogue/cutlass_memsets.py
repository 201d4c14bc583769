"""The four memsets that `gpu_generics.h` defines for SYCL, seen at one arbitrary byte, which held `old`."""

from typing import Any, TypeVar

from gpuspec import Int, all_of, boolean, cutlass, u8, u16, u32, u64, u128, where
from warpproof import Finding, assume, claim

T = TypeVar("T", bound=Int)
_MEMSETS: dict[int, Any] = {
    8: cutlass.cu_memset_d8_async,
    16: cutlass.cu_memset_d16_async,
    32: cutlass.cu_memset_d32_async,
}


def _filled(old: u8, offset: u64, value: Int, count: u64) -> u8:
    """`count` little-endian copies of `value`."""
    size = value.width // 8
    return where(u128(offset) < u128(count) * size, u8(value >> (offset % size * 8)), old)


def _as_cuda_sets_it(old: u8, offset: u64, value: u32, count: u64) -> u8:
    return _filled(old, offset, u8(value), count)


@claim(over={"T": (u8, u16, u32)})
def cutlass_cu_memset_writes_count_elements(old: u8, offset: u64, value: T, count: u64) -> boolean:
    """cuMemsetD8Async, D16 and D32 write `count` copies of their value and nothing else, as CUDA's do."""
    written: u8 = _MEMSETS[value.width](old, offset, value, count)
    return written == _filled(old, offset, value, count)


@claim
def cutlass_cuda_memset_writes_count_words(old: u8, offset: u64, value: u32, count: u64) -> boolean:
    """cudaMemsetAsync writes `count` copies of its whole 32-bit value: four times `count` bytes."""
    return cutlass.cuda_memset_async(old, offset, value, count) == _filled(old, offset, value, count)


@claim
def cutlass_cuda_memset_is_repaired_by_d8(old: u8, offset: u64, value: u32, count: u64) -> boolean:
    """Filling with the value's low byte, as cuMemsetD8Async does, is CUDA's cudaMemsetAsync."""
    return cutlass.cu_memset_d8_async(old, offset, u8(value), count) == _as_cuda_sets_it(old, offset, value, count)


@claim
def cutlass_cuda_memset_sets_its_own_bytes_exactly_for_even_values(
    old: u8, word: u64, value: u32, count: u64
) -> boolean:
    """A whole word within `count` bytes is set as CUDA sets it exactly when the value's four bytes are equal."""
    assume(word < count >> 2)
    offsets = [word << 2 | byte for byte in range(4)]
    as_cuda = all_of(
        cutlass.cuda_memset_async(old, offset, value, count) == _as_cuda_sets_it(old, offset, value, count)
        for offset in offsets
    )
    return as_cuda == (value == (value & 0xFF) * 0x01010101)


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="On SYCL, cudaMemsetAsync writes four times its count, and so overwrites what follows the buffer.",
        repair="cutlass_cuda_memset_is_repaired_by_d8",
    ),
)
def cutlass_cuda_memset_stays_within_its_count(old: u8, offset: u64, count: u64) -> boolean:
    """Clearing `count` bytes leaves every later byte alone."""
    assume(offset >= count)
    return cutlass.cuda_memset_async(old, offset, u32(0), count) == old


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="On SYCL, cudaMemsetAsync repeats a 32-bit word, so a value of 0xFF sets one byte in four.",
        repair="cutlass_cuda_memset_is_repaired_by_d8",
    ),
)
def cutlass_cuda_memset_sets_every_byte_to_its_value(old: u8, offset: u64, value: u8, count: u64) -> boolean:
    """Each of the first `count` bytes is set to the value."""
    assume(offset < count)
    return cutlass.cuda_memset_async(old, offset, u32(value), count) == value
