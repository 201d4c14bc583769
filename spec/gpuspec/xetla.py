"""XeTLA's `subgroup/tile/common.hpp`. Template arguments are values here, so one claim covers all of them."""

from enum import IntEnum
from typing import Literal, NamedTuple

from gpuspec import Loop, boolean, model, s32, u8, u32, where
from gpuspec._options import one_of

__all__ = [
    "DOUBLING", "Block", "Message", "MessageType", "TileLayout",
    "gcd", "is_floating_to_integer", "is_same_layout", "load_block_size", "msg_type_query", "next_power_of_2",
    "prefetch_1d_tail", "process_1d_tail", "reset_tile_desc_core", "store_block_size",
]  # fmt: skip

# The recursion of `NextPowerOf2<N, K>`, on the state (N, K).
DOUBLING = Loop(condition=lambda n, k: k < n, step=lambda n, k: (n, k * 2), max_turns=32)
# Neighbouring Fibonacci numbers, the smaller first, take longest: 46 iterations.
_EUCLID = Loop(condition=lambda a, b: b != 0, step=lambda a, b: (b, a % b), max_turns=46)

_FLOATING = ("bf16", "fp16", "tf32", "float", "double")
_INTEGRAL = ("int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t")
_NEITHER = ("bool", "char")
_ELEMENT_SIZES = (1, 2, 4, 8)


class Message(NamedTuple):
    """One load, store or prefetch that a tail may issue."""

    issued: boolean
    offset: u32  # of its first element in the tile
    address_offset: u32  # in bytes from the payload's address
    length: u32  # in memory units of `scale_factor` elements


class Block(NamedTuple):
    size_x: u32
    size_y: u32


class TileLayout(NamedTuple):
    tile_size_x: u32
    tile_size_y: u32
    block_size_x: u32
    block_size_y: u32


class MessageType(IntEnum):
    BLOCK_1D = 0
    BLOCK_2D = 1
    SCATTER = 2


@model
def next_power_of_2(n: u32) -> u32:
    """`getNextPowerOf2<N>`. Above 2^31 the recursion never ends, and the result is undefined."""
    _, k = DOUBLING.run(n, u32(1))
    return where(n == 0, u32(0), k)


@model
def gcd(a: u32, b: u32) -> u32:
    """`gcd<a, b>::value`."""
    divisor: u32 = _EUCLID.run(a, b)[0]
    return divisor


def _halving(
    remained_len: u32, base_len: int, offset: u32, scale_factor: u32, element_size: int, *, shortest: int
) -> tuple[list[Message], u32, u32]:
    """The messages of lengths from `base_len` down to `shortest`, then the length and the offset that are left."""
    if not isinstance(base_len, int) or not 0 <= base_len <= u32.max:
        raise ValueError(f"base_len must be a Python int that fits u32, not {base_len!r}")
    one_of("element_size", element_size, _ELEMENT_SIZES)
    messages = []
    while base_len >= shortest:
        issued = remained_len >= base_len
        messages.append(Message(issued, offset, offset * element_size, u32(base_len)))
        moved = where(issued, u32(base_len), 0)
        remained_len, offset = remained_len - moved, offset + moved * scale_factor
        base_len >>= 1
    return messages, remained_len, offset


@model
def process_1d_tail(
    remained_len: u32, base_len: int, offset: u32, *, scale_factor: u32, element_size: int
) -> list[Message]:
    """The loads or stores of a tail, in order. Global and local memory get the same ones."""
    return _halving(remained_len, base_len, offset, scale_factor, element_size, shortest=1)[0]


@model
def prefetch_1d_tail(
    remained_len: u32, base_len: int, offset: u32, *, scale_factor: u32, element_size: int, unit_size: int = 8
) -> list[Message]:
    """The prefetching overloads of `process_1d_tail`. `unit_size` is `sizeof(prefetch_dtype)`."""
    prefetch_min_size = 64 // one_of("unit_size", unit_size, _ELEMENT_SIZES)
    messages, remained_len, offset = _halving(remained_len, base_len, offset, scale_factor, element_size, shortest=8)
    return [*messages, Message(remained_len > 0, offset, offset * element_size, u32(prefetch_min_size))]


@model
def reset_tile_desc_core(size_x: u32, size_y: u32, scale_factor: u32, arr_len: u8, trans: boolean) -> u32:
    """The word that replaces dword 7 of each descriptor: width, height and array length, each less one."""
    block_width = u8(where(trans, size_y, size_x) // scale_factor)
    block_height = u8(where(trans, size_x, size_y))
    return u32((s32(block_width) - 1) | ((s32(block_height) - 1) << 8) | ((s32(arr_len) - 1) << 16))


@model
def is_same_layout(dst: TileLayout, src: TileLayout) -> boolean:
    """`is_same_layout<T_dst, T_src>::value`."""
    return (
        (src.block_size_y == dst.block_size_y)
        & (src.block_size_x == dst.block_size_x)
        & (src.tile_size_y == dst.tile_size_y)
        & (src.tile_size_x == dst.tile_size_x)
    )


@model
def is_floating_to_integer(dst: str, src: str) -> boolean:
    """`is_floating_to_integer<T_dst, T_src>::value`, for element types named as in XeTLA: "int8_t", "fp16"."""
    known = _FLOATING + _INTEGRAL + _NEITHER
    return boolean(one_of("src", src, known) in _FLOATING) & (one_of("dst", dst, known) in _INTEGRAL)


@model
def msg_type_query(
    tile_size_y: u32,
    memory_space: Literal["global", "local"],
    memory_layout: Literal["row_major", "col_major"] = "row_major",
) -> u8:
    """`msg_type_query<...>::value` and `msg_type_v`, as a `MessageType`."""
    row_major = one_of("memory_layout", memory_layout, ("row_major", "col_major")) == "row_major"
    in_global = one_of("memory_space", memory_space, ("global", "local")) == "global"
    otherwise = MessageType.BLOCK_2D if in_global else MessageType.SCATTER
    return where((tile_size_y == 1) & row_major, u8(MessageType.BLOCK_1D), u8(otherwise))


def _block_size(tile: Block, element_size: int, *, max_width_in_bytes: int, max_height: int) -> Block:
    max_width = max_width_in_bytes // one_of("element_size", element_size, _ELEMENT_SIZES)
    return Block(gcd(tile.size_x, max_width), where(max_height > tile.size_y, tile.size_y, max_height))


@model
def load_block_size(tile_size_x: u32, tile_size_y: u32, *, element_size: int) -> Block:
    """`get_load_block_size_auto` on Xe, for a row-major, tiled layout."""
    return _block_size(Block(tile_size_x, tile_size_y), element_size, max_width_in_bytes=64, max_height=32)


@model
def store_block_size(tile_size_x: u32, tile_size_y: u32, *, element_size: int) -> Block:
    """`get_store_block_size_auto` on Xe, for a row-major, tiled layout."""
    return _block_size(Block(tile_size_x, tile_size_y), element_size, max_width_in_bytes=64, max_height=8)
