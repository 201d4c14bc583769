"""XeTLA's common.hpp in plain Python."""

import math
from itertools import product

from gpuspec import xetla
from warpproof.crosscheck import Pair

_WORD = 2**32
_Message = tuple[bool, int, int, int]


def _next_power_of_2(n: int) -> int | None:
    if n > 2**31:
        return None
    return 1 << (n - 1).bit_length() if n else 0


def _messages(lengths: list[int], remained_len: int, offset: int, scale: int, size: int) -> tuple[list[_Message], int]:
    messages, done = [], 0
    for length in lengths:
        start = offset + done * scale
        issued = done + length <= remained_len
        messages.append((issued, start % _WORD, start * size % _WORD, length))
        done += length * issued
    return messages, done


def _process_1d_tail(
    remained_len: int, offset: int, scale_factor: int, *, base_len: int, element_size: int
) -> list[_Message]:
    lengths = [base_len >> shift for shift in range(base_len.bit_length())]
    return _messages(lengths, remained_len, offset, scale_factor, element_size)[0]


def _prefetch_1d_tail(
    remained_len: int, offset: int, scale_factor: int, *, base_len: int, element_size: int, unit_size: int
) -> list[_Message]:
    lengths = [base_len >> shift for shift in range(base_len.bit_length() - 3)]
    messages, done = _messages(lengths, remained_len, offset, scale_factor, element_size)
    start = offset + done * scale_factor
    return [*messages, (done < remained_len, start % _WORD, start * element_size % _WORD, 64 // unit_size)]


def _reset_tile_desc_core(size_x: int, size_y: int, scale_factor: int, arr_len: int, trans: bool) -> int | None:
    if scale_factor == 0:
        return None
    across, down = (size_y, size_x) if trans else (size_x, size_y)
    sizes = [across // scale_factor % 256, down % 256, arr_len]
    # A size of 0 becomes -1, whose ones fill its own byte and all above it.
    whole = sizes.index(0) if 0 in sizes else 3
    rest = [0xFF] * (4 - whole) if 0 in sizes else [0]
    return int.from_bytes(bytes([size - 1 for size in sizes[:whole]] + rest), "little")


def _block_size(tile_size_x: int, tile_size_y: int, element_size: int, height: int) -> tuple[int, int]:
    return math.gcd(tile_size_x, 64 // element_size), min(tile_size_y, height)


def _msg_type(tile_size_y: int, *, memory_space: str, memory_layout: str) -> int:
    if (tile_size_y, memory_layout) == (1, "row_major"):
        return xetla.MessageType.BLOCK_1D
    return {"global": xetla.MessageType.BLOCK_2D, "local": xetla.MessageType.SCATTER}[memory_space]


def _is_floating_to_integer(*, dst: str, src: str) -> bool:
    return dst.endswith("_t") and not src.endswith("_t") and src not in ("bool", "char")


_SHORT_TAILS = {"remained_len": range(140)}
_LAYOUTS = list(product((8, 16), repeat=4))[:6] + [(16, 8, 8, 8)]

PAIRS = [
    Pair(xetla.next_power_of_2, _next_power_of_2),
    Pair(xetla.gcd, math.gcd),
    *(
        Pair(xetla.process_1d_tail, _process_1d_tail, fixed={"base_len": n, "element_size": size}, values=_SHORT_TAILS)
        for n, size in ((32, 2), (24, 4))
    ),
    *(
        Pair(
            xetla.prefetch_1d_tail,
            _prefetch_1d_tail,
            fixed={"base_len": n, "element_size": 2, "unit_size": unit},
            values=_SHORT_TAILS,
        )
        for n, unit in ((32, 8), (4, 4))
    ),
    Pair(
        xetla.reset_tile_desc_core,
        _reset_tile_desc_core,
        values={"size_x": range(600), "size_y": range(600), "scale_factor": range(5)},
    ),
    Pair(xetla.is_same_layout, lambda dst, src: dst == src, values={"dst": _LAYOUTS, "src": _LAYOUTS}),
    *(
        Pair(xetla.is_floating_to_integer, _is_floating_to_integer, fixed={"dst": dst, "src": src})
        for dst, src in (("int8_t", "bf16"), ("fp16", "uint32_t"), ("bool", "float"))
    ),
    *(
        Pair(
            xetla.msg_type_query,
            _msg_type,
            fixed={"memory_space": space, "memory_layout": layout},
            values={"tile_size_y": range(4)},
        )
        for space, layout in product(("global", "local"), ("row_major", "col_major"))
    ),
    Pair(
        xetla.load_block_size, lambda x, y, element_size: _block_size(x, y, element_size, 32), fixed={"element_size": 1}
    ),
    Pair(
        xetla.store_block_size, lambda x, y, element_size: _block_size(x, y, element_size, 8), fixed={"element_size": 4}
    ),
]
