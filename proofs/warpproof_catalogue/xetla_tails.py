"""XeTLA's `process_1d_tail`: which elements the loads, stores and prefetches of a tail touch.

Lengths count memory units of `scale_factor` elements. Offsets wrap at 32 bits, so none needs an assumption.
"""

from gpuspec import all_of, boolean, implies, minimum, u8, u32, where, xetla
from warpproof import Finding, assume, check, claim

_BASE_LENS = (0, 1, 2, 4, 8, 16, 32, 64)
_CALLERS_BASE_LEN = 32


def _total(messages: list[xetla.Message]) -> u32:
    return sum((where(message.issued, message.length, 0) for message in messages), u32(0))


def _are_adjacent(messages: list[xetla.Message], offset: u32, scale_factor: u32, element_size: int) -> boolean:
    """Each message starts where those issued before it end, in the tile and in memory."""
    conditions = []
    for message in messages:
        in_place = (message.offset == offset) & (message.address_offset == offset * element_size)
        conditions.append(implies(message.issued, in_place))
        offset += where(message.issued, message.length, 0) * scale_factor
    return all_of(conditions)


def _times_touched(messages: list[xetla.Message], element: u32, scale_factor: int) -> u8:
    return sum((u8(m.issued & (element - m.offset < m.length * scale_factor)) for m in messages), u8(0))


@claim(over={"element_size": (1, 2, 4, 8)})
def xetla_tail_messages_are_adjacent(remained_len: u32, offset: u32, scale_factor: u32, element_size: int) -> None:
    """The loads, stores and prefetches of any tail follow each other from its offset, with no gap or overlap."""
    for base_len in _BASE_LENS:
        for tail in (xetla.process_1d_tail, xetla.prefetch_1d_tail):
            messages = tail(remained_len, base_len, offset, scale_factor=scale_factor, element_size=element_size)
            check(_are_adjacent(messages, offset, scale_factor, element_size), f"base_len {base_len}")


@claim
def xetla_tail_is_whole_exactly_below_twice_base_len(remained_len: u32, offset: u32, scale_factor: u32) -> None:
    """With a power of two as base_len, a tail is moved whole exactly when it is shorter than twice that."""
    for base_len in _BASE_LENS[1:]:
        moved = _total(xetla.process_1d_tail(remained_len, base_len, offset, scale_factor=scale_factor, element_size=1))
        check(moved == minimum(remained_len, 2 * base_len - 1), f"base_len {base_len}")
        check((moved == remained_len) == (remained_len < 2 * base_len), f"base_len {base_len}")


@claim(over={"scale_factor": (1, 2, 4, 8)})
def xetla_tail_moves_each_element_once(remained_len: u32, offset: u32, distance: u32, scale_factor: int) -> boolean:
    """As its callers use it, a load or store touches each element of the tail once, and no other."""
    assume(remained_len < 2 * _CALLERS_BASE_LEN)
    messages = xetla.process_1d_tail(
        remained_len, _CALLERS_BASE_LEN, offset, scale_factor=scale_factor, element_size=8 // scale_factor
    )
    return _times_touched(messages, offset + distance, scale_factor) == u8(distance < remained_len * scale_factor)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="Of a tail of twice base_len or more, the excess is silently neither loaded nor stored.",
        repair="xetla_tail_is_whole_exactly_below_twice_base_len",
    ),
)
def xetla_tail_of_any_length_is_whole(remained_len: u32) -> boolean:
    """The messages of a tail add up to its length."""
    messages = xetla.process_1d_tail(remained_len, _CALLERS_BASE_LEN, 0, scale_factor=1, element_size=4)
    return _total(messages) == remained_len


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="With a base_len that is no power of two, halving skips a length and elements are lost.",
        repair="xetla_tail_is_whole_exactly_below_twice_base_len",
    ),
)
def xetla_tail_takes_any_base_len(remained_len: u32) -> boolean:
    """With a base_len of 24, every tail up to that length is moved whole."""
    assume(remained_len <= 24)
    return _total(xetla.process_1d_tail(remained_len, 24, 0, scale_factor=1, element_size=4)) == remained_len


@claim
def xetla_prefetch_covers_the_tail_exactly_up_to_twice_base_len(
    remained_len: u32, offset: u32, scale_factor: u32
) -> None:
    """A prefetch rounds up to 64 bytes, and covers its tail exactly when that is at most twice base_len or 8 units."""
    for base_len in _BASE_LENS:
        reach = max(2 * base_len, 8)
        messages = xetla.prefetch_1d_tail(remained_len, base_len, offset, scale_factor=scale_factor, element_size=1)
        check(_total(messages) == (minimum(remained_len, reach) + 7) & ~u32(7), f"base_len {base_len}")
        check((_total(messages) >= remained_len) == (remained_len <= reach), f"base_len {base_len}")


@claim(over={"scale_factor": (1, 2, 4, 8)})
def xetla_prefetch_touches_each_element_once(
    remained_len: u32, offset: u32, distance: u32, scale_factor: int
) -> boolean:
    """As its callers use it, a prefetch touches once each element of the tail rounded up to 64 bytes, and no other."""
    assume(remained_len < 2 * _CALLERS_BASE_LEN)
    messages = xetla.prefetch_1d_tail(
        remained_len, _CALLERS_BASE_LEN, offset, scale_factor=scale_factor, element_size=8 // scale_factor
    )
    rounded_up = (remained_len + 7) & ~u32(7)
    return _times_touched(messages, offset + distance, scale_factor) == u8(distance < rounded_up * scale_factor)


@claim
def xetla_prefetch_ends_with_the_tail_exactly_at_multiples_of_8(remained_len: u32) -> boolean:
    """A prefetch stays inside its tail exactly when the tail is a multiple of 8 units, and overshoots by at most 7."""
    assume(remained_len <= 2 * _CALLERS_BASE_LEN)
    total = _total(xetla.prefetch_1d_tail(remained_len, _CALLERS_BASE_LEN, 0, scale_factor=2, element_size=4))
    return ((total == remained_len) == (remained_len % 8 == 0)) & (total - remained_len <= 7)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="A tail that is no multiple of 64 bytes is prefetched up to 56 bytes past its end.",
        repair="xetla_prefetch_ends_with_the_tail_exactly_at_multiples_of_8",
    ),
)
def xetla_prefetch_stays_inside_the_tail(remained_len: u32) -> boolean:
    """A prefetch is no longer than its tail."""
    messages = xetla.prefetch_1d_tail(remained_len, _CALLERS_BASE_LEN, 0, scale_factor=2, element_size=4)
    return _total(messages) <= remained_len


@claim(over={"unit_size": (1, 2, 4)})
def xetla_prefetch_of_narrow_units_covers_the_tail(remained_len: u32, unit_size: int) -> boolean:
    """With units narrower than 8 bytes, 64 bytes follow for any leftover, so the tail is still covered."""
    assume(remained_len < 2 * _CALLERS_BASE_LEN)
    messages = xetla.prefetch_1d_tail(
        remained_len, _CALLERS_BASE_LEN, 0, scale_factor=1, element_size=unit_size, unit_size=unit_size
    )
    leftover = remained_len % 8
    return _total(messages) == remained_len - leftover + where(leftover == 0, 0, u32(64 // unit_size))
