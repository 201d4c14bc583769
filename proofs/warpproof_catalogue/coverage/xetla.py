"""XeTLA's common.hpp. It has no branch for any platform; compiled as CUDA, it ties every model to the source."""

from warpproof_catalogue.coverage.rows import Row

_HEADER = "xetla/common.hpp"
_MODELS = {
    "getNextPowerOf2, NextPowerOf2": "next_power_of_2",
    "gcd": "gcd",
    "process_1d_tail (loads and stores)": "process_1d_tail",
    "process_1d_tail (prefetches)": "prefetch_1d_tail",
    "reset_tile_desc_core": "reset_tile_desc_core",
    "is_same_layout": "is_same_layout",
    "is_floating_to_integer": "is_floating_to_integer",
    "msg_type_query, msg_type_v": "msg_type_query",
    "get_load_block_size_auto": "load_block_size",
    "get_store_block_size_auto": "store_block_size",
}

ROWS = (
    *(
        Row(header=_HEADER, function=name, models=(f"xetla.{model}",), tied=("CUDA",))
        for name, model in _MODELS.items()
    ),
    Row(
        header=_HEADER,
        function="global_atomic_oob_check_on_tag, global_atomic_oob_check_off_tag",
        reason="Empty tag types.",
    ),
)
