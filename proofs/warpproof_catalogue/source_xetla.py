"""The models of XeTLA's `common.hpp` are its templates, compiled at chosen arguments. These need the real header."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from gpuspec import Value, u32, xetla
from warpproof import check, claim, cuda_function

_compiled = partial(cuda_function, ("source_xetla.cuh", "xetla/common.hpp"))


class _Constants(NamedTuple):
    """Constant expressions in C++, and for each the call of the model that should give its value."""

    name: str
    cases: dict[str, Callable[[], Value]]
    compiled: Callable[[], tuple[u32, ...]]


def _constants(name: str, cases: Iterable[tuple[str, Callable[[], Value]]]) -> _Constants:
    table = dict(cases)
    code = "".join(f"y{i} = {expression};\n" for i, expression in enumerate(table))
    return _Constants(name, table, _compiled(code, {}, outputs={f"y{i}": u32 for i in range(len(table))}))


def _arguments(*values: int) -> str:
    return ", ".join(str(value).lower() if isinstance(value, bool) else f"{value}u" for value in values)


def _descriptor(*arguments: int) -> str:
    call = f"inner::reset_tile_desc_core<2, {_arguments(*arguments)}>({{words}})"
    return f"[] {{ uint32_t words[32] = {{}}; {call}; return words[7] == words[23] ? words[7] : 0; }}()"


def _message_type(tile_size_y: int, space: str, layout: str) -> str:
    tile = f"Layout<16, {tile_size_y}, 1, 1>, mem_space::{space}"
    value = f"msg_type_v<{tile}>" if layout == "row_major" else f"msg_type_query<{tile}, mem_layout::{layout}>::value"
    return " + ".join(f"({value} == msg_type::{kind.name.lower()}) * {kind.value}" for kind in xetla.MessageType)


def _block_side(model: Any, side: int, x: int, y: int, element_size: int) -> u32:
    size: u32 = model(x, y, element_size=element_size)[side]
    return size


_POWERS = (0, 1, 2, 3, 31, 32, 33, 1000, 2**30 + 1, 2**31)
_PAIRS = ((0, 0), (0, 7), (7, 0), (48, 64), (64, 48), (17, 31), (2**32 - 1, 65535), (1836311903, 2971215073))
_BLOCKS = (
    (16, 8, 1, 2, False), (16, 8, 2, 1, True), (1, 1, 1, 1, False), (255, 255, 1, 255, False), (33, 32, 2, 4, False),
    (256, 8, 1, 1, False), (8, 256, 1, 1, False), (300, 600, 2, 1, True), (8, 8, 1, 0, False),
)  # fmt: skip
_LAYOUTS = ((32, 16, 8, 4), (33, 16, 8, 4), (32, 17, 8, 4), (32, 16, 9, 4), (32, 16, 8, 5))
_TYPES = ("float", "double", "int8_t", "uint16_t", "int32_t", "uint64_t")
_TILES = ((1, 1), (24, 8), (48, 9), (96, 32), (128, 33), (0, 0))

_TEMPLATES = (
    _constants(
        "getNextPowerOf2", ((f"inner::getNextPowerOf2<{n}u>()", partial(xetla.next_power_of_2, n)) for n in _POWERS)
    ),
    _constants("gcd", ((f"inner::gcd<{_arguments(*pair)}>::value", partial(xetla.gcd, *pair)) for pair in _PAIRS)),
    _constants(
        "reset_tile_desc_core",
        ((_descriptor(*block), partial(xetla.reset_tile_desc_core, *block)) for block in _BLOCKS),
    ),
    _constants(
        "is_same_layout",
        (
            (
                f"is_same_layout<Layout<{_arguments(*dst)}>, Layout<{_arguments(*src)}>>::value",
                partial(xetla.is_same_layout, dst, src),
            )
            for dst, src in product(_LAYOUTS, repeat=2)
        ),
    ),
    _constants(
        "is_floating_to_integer",
        (
            (
                f"is_floating_to_integer<Holding<{dst}>, Holding<{src}>>::value",
                partial(xetla.is_floating_to_integer, dst, src),
            )
            for dst, src in product(_TYPES, repeat=2)
        ),
    ),
    _constants(
        "msg_type_query",
        (
            (_message_type(*case), partial(xetla.msg_type_query, *case))
            for case in product((0, 1, 2), ("global", "local"), ("row_major", "col_major"))
        ),
    ),
    *(
        _constants(
            template,
            (
                (
                    f"{template}<uint{8 * size}_t, {x}, {y}, gpu_arch::Xe>::block_size_{'xy'[side]}",
                    partial(_block_side, model, side, x, y, size),
                )
                for size, (x, y), side in product((1, 2, 4, 8), _TILES, (0, 1))
            ),
        )
        for template, model in (
            ("get_load_block_size_auto", xetla.load_block_size),
            ("get_store_block_size_auto", xetla.store_block_size),
        )
    ),
)

_TAILS = ((0, 32), (21, 32), (42, 32), (100, 32), (23, 24))
_OVERLOADS = ("global load", "global store", "local load", "local store", "global prefetch")
_LOG = [(field, i) for i in range(6) for field in ("offset", "elements", "address_offset", "length")]


def _tail(overload: str, remained_len: int, base_len: int) -> Callable[[u32], tuple[u32, ...]]:
    """Runs the tail from an offset, and gives the number of messages and then the log."""
    space, access = overload.split()
    flag, tile = ("", "") if access == "prefetch" else (f"inner::process_flag::{access},", "tile,")
    template = f"inner::process_1d_tail<{remained_len}, {base_len}, {flag} cache_hint::none, cache_hint::none>"
    code = (
        f"Tile tile; Payload<mem_space::{space}> payload; logged_count = 0; for (auto& each : logged) each = {{}};"
        f"{template}({tile} payload, start); count = logged_count;"
    )
    code += "".join(f"{field}{i} = logged[{i}].{field};" for field, i in _LOG)
    return _compiled(code, {"start": u32}, outputs={"count": u32} | {f"{field}{i}": u32 for field, i in _LOG})


_compiled_tails = {(overload, tail): _tail(overload, *tail) for overload in _OVERLOADS for tail in _TAILS}


@claim(over={"template": _TEMPLATES})
def xetla_template_matches_its_source(template: _Constants) -> None:
    """At each of the chosen arguments, the compiled template has its model's value."""
    for (expression, modelled), got in zip(template.cases.items(), template.compiled(), strict=True):
        check(got == u32(modelled()), expression)


@claim(over={"overload": _OVERLOADS})
def xetla_tail_matches_its_source(start: u32, overload: str) -> None:
    """At each of the chosen lengths and from any offset, the compiled tail issues its model's messages, in order."""
    prefetching = overload.endswith("prefetch")
    model = xetla.prefetch_1d_tail if prefetching else xetla.process_1d_tail
    for tail in _TAILS:
        issued = [message for message in model(*tail, start, scale_factor=4, element_size=2) if message.issued]
        count, *log = _compiled_tails[overload, tail](start)
        label = f"remained_len and base_len {tail}"
        check(count == len(issued), label)
        for i, message in enumerate(issued):
            offset, elements, address_offset, length = log[4 * i : 4 * i + 4]
            check((address_offset == message.address_offset) & (length == message.length), label)
            if not prefetching:
                check((offset == message.offset) & (elements == message.length * 4), label)
