"""XeTLA's block descriptors, automatic block sizes, and predicates on layouts and types."""

from typing import Literal

from gpuspec import all_of, boolean, join_bits, minimum, u8, u32, uint, where, xetla
from warpproof import Finding, arbitrary, assume, check, claim

Access = Literal["load", "store"]
_ACCESSES: tuple[Access, ...] = ("load", "store")
# The limits of Xe's 2D block messages.
_MAX_WIDTH_IN_BYTES = 64
_MAX_HEIGHT = {"load": 32, "store": 8}
_MAX_BYTES = {"load": 2048, "store": 512}


def _decodes_to(word: u32, width: u32, height: u32, arr_len: u8) -> boolean:
    fields = [u32(word.field(low, 8)) + 1 for low in (0, 8, 16)]
    return (fields[0] == width) & (fields[1] == height) & (fields[2] == u32(arr_len)) & (word >> 24 == 0)


def _block_size(access: Access, tile_size_x: u32, tile_size_y: u32, element_size: int) -> xetla.Block:
    automatic = xetla.load_block_size if access == "load" else xetla.store_block_size
    return automatic(tile_size_x, tile_size_y, element_size=element_size)


@claim
def xetla_descriptor_holds_the_block_exactly_up_to_255(
    size_x: u32, size_y: u32, scale_factor: u32, arr_len: u8, trans: boolean
) -> boolean:
    """The descriptor word decodes to the block's width, height and array length exactly when each is in 1..255."""
    assume(scale_factor != 0)
    width, height = where(trans, size_y, size_x) // scale_factor, where(trans, size_x, size_y)
    word = xetla.reset_tile_desc_core(size_x, size_y, scale_factor, arr_len, trans)
    in_range = all_of((size >= 1) & (size <= 255) for size in (width, height, u32(arr_len)))
    return _decodes_to(word, width, height, arr_len) == in_range


@claim
def xetla_descriptor_of_width_256_is_all_ones(size_y: u32, arr_len: u8) -> boolean:
    """A block 256 wide sets every bit of the word, whatever its height and array length."""
    return xetla.reset_tile_desc_core(u32(256), size_y, u32(1), arr_len, boolean(False)) == u32.max


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="A width of 256 fits its field, but is cut to 0 before 1 is taken off, and -1 overwrites "
        "the height and the array length.",
        repair="xetla_descriptor_holds_the_block_exactly_up_to_255",
    ),
)
def xetla_descriptor_holds_a_block_256_wide(width: u32, height: u32) -> boolean:
    """Every width that the 8-bit field can express is packed correctly."""
    assume((width >= 1) & (width <= 256) & (height >= 1) & (height <= 32))
    return _decodes_to(xetla.reset_tile_desc_core(width, height, 1, 1, False), width, height, u8(1))


@claim(over={"element_size": (1, 2, 4, 8)})
def xetla_block_width_is_the_widest_that_fits_and_divides(low_byte: u8, tile_size_y: u32, element_size: int) -> None:
    """For every tile, the block's width is the greatest power of two that fits 64 bytes and divides the tile's."""
    # A power of two up to 256 divides a number exactly when it divides its low byte.
    tile_size_x = u32(join_bits(arbitrary(uint(24), "upper_bytes"), low_byte))
    max_width = _MAX_WIDTH_IN_BYTES // element_size
    for access in _ACCESSES:
        x = _block_size(access, tile_size_x, tile_size_y, element_size).size_x
        check((x != 0) & (x & (x - 1) == 0), "no power of two")
        check(x <= max_width, "too wide for the hardware")
        check(u32(low_byte) & (x - 1) == 0, "does not divide the tile")
        check((x == max_width) | (u32(low_byte) & x != 0), "twice this would also fit and divide")


@claim(over={"access": _ACCESSES})
def xetla_block_height_is_the_tallest_that_fits(tile_size_x: u32, tile_size_y: u32, access: Access) -> None:
    """The block is as tall as the tile and Xe allow, so that even at 64 bytes wide it fits one message."""
    for element_size in (1, 2, 4, 8):
        y = _block_size(access, tile_size_x, tile_size_y, element_size).size_y
        check((y == minimum(tile_size_y, _MAX_HEIGHT[access])) & (y * _MAX_WIDTH_IN_BYTES <= _MAX_BYTES[access]))


@claim(over={"access": _ACCESSES})
def xetla_block_height_divides_exactly_short_or_round_tiles(tile_size_y: u32, access: Access) -> boolean:
    """The block's height divides the tile's exactly when that is within the hardware's limit or a multiple of it."""
    assume(tile_size_y >= 1)
    y, limit = _block_size(access, u32(16), tile_size_y, 4).size_y, _MAX_HEIGHT[access]
    return (tile_size_y % y == 0) == ((tile_size_y <= limit) | (tile_size_y % limit == 0))


@claim(
    expect="refuted",
    over={"access": _ACCESSES},
    finding=Finding(
        kind="precondition",
        consequence="Whole blocks do not cover the tile, so the caller must move the remaining rows itself.",
        repair="xetla_block_height_divides_exactly_short_or_round_tiles",
    ),
)
def xetla_block_height_divides_the_tile(tile_size_y: u32, access: Access) -> boolean:
    """The block's height divides the tile's, as its width does."""
    assume(tile_size_y >= 1)
    return tile_size_y % _block_size(access, u32(16), tile_size_y, 4).size_y == 0


@claim
def xetla_same_layout_means_equal_sizes(
    tile_x: u32, tile_y: u32, block_x: u32, block_y: u32, d0: u32, d1: u32, d2: u32, d3: u32
) -> boolean:
    """Two layouts are the same exactly when none of their four sizes differ."""
    one = xetla.TileLayout(tile_x, tile_y, block_x, block_y)
    other = xetla.TileLayout(tile_x ^ d0, tile_y ^ d1, block_x ^ d2, block_y ^ d3)
    return xetla.is_same_layout(one, other) == (d0 | d1 | d2 | d3 == 0)


@claim
def xetla_floating_to_integer_is_that_direction_only() -> None:
    """Of all pairs of element types, exactly those from a float to a sized integer are floating-to-integer."""
    floats = ["bf16", "fp16", "tf32", "float", "double"]
    integers = [f"{sign}int{width}_t" for sign in ("", "u") for width in (8, 16, 32, 64)]
    for dst in [*floats, *integers, "bool", "char"]:
        for src in [*floats, *integers, "bool", "char"]:
            check(xetla.is_floating_to_integer(dst, src) == (src in floats and dst in integers), f"{src} to {dst}")


@claim(over={"space": ("global", "local"), "layout": ("row_major", "col_major")})
def xetla_message_is_1d_exactly_for_one_row(
    tile_size_y: u32, space: Literal["global", "local"], layout: Literal["row_major", "col_major"]
) -> boolean:
    """Exactly a row-major tile of one row moves as a 1D block; others as 2D blocks if global, else by scatter."""
    message = xetla.msg_type_query(tile_size_y, space, layout)
    one_row = (tile_size_y == 1) & (layout == "row_major")
    block_1d, block_2d, scatter = 0, 1, 2  # the numbers of `xetla.MessageType`
    return message == where(one_row, u8(block_1d), u8(block_2d if space == "global" else scatter))
