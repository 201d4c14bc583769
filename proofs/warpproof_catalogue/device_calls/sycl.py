"""The SYCL models, with the real call that each stands for."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gpuspec import cutlass, f32, s32, sycl, u8, u16, u32
from warpproof.crosscheck import SyclPair
from warpproof_catalogue.references.hip import SIGNED_OPERANDS, UNSIGNED_OPERANDS, widths
from warpproof_catalogue.references.sycl import VOTES, operand_lists

_GROUP = "item.get_sub_group()"
_WITHIN_THE_BUFFER = {"offset": range(64), "count": range(17)}
_CLOSE_TOGETHER = range(-1, 2)


def _filled(call: str) -> str:
    """Host code that makes the call on 64 bytes that hold `old`, and gives one of them."""
    return (
        "static auto* bytes = sycl::malloc_shared<unsigned char>(64, queue); std::memset(bytes, old, 64);"
        f"{call}; queue.wait(); return std::array{{bytes[offset]}};"
    )


def _stepped(call: str, kind: str) -> str:
    """Makes an atomic call on a cell that holds `old`. The row's own output is global memory that nothing else uses."""
    cell = f"auto* cell = reinterpret_cast<{kind}*>(out); *cell = old;"
    return f"{cell} auto got = {call}; return std::array{{got, *cell}};"


def _runtime() -> Iterator[SyclPair]:
    for lanes in (16, 32):
        shuffle, uniform = partial(SyclPair, dtype=u32, lanes=lanes), operand_lists(UNSIGNED_OPERANDS, lanes)
        code = f"sycl::select_from_group({_GROUP}, values, source)"
        yield shuffle(sycl.select_from_group, code, values={"source": range(lanes + 4)})
        code = f"sycl::permute_group_by_xor({_GROUP}, values, lane_mask)"
        yield shuffle(sycl.permute_group_by_xor, code, values={"lane_mask": uniform})
        for name in ("shift_sub_group_left", "shift_sub_group_right", "permute_sub_group_by_xor"):
            operand = "lane_mask" if "xor" in name else "delta"
            code = f"syclcompat::{name}({_GROUP}, values, {operand}, width)"
            yield shuffle(getattr(sycl, name), code, values={operand: uniform, "width": widths(32)})
    votes = [list(map(bool, each)) for each in VOTES]
    yield SyclPair(sycl.all_of_group, "sycl::all_of_group(item.get_group(), predicate)", values={"predicate": votes})
    yield SyclPair(sycl.byte_level_permute, "syclcompat::byte_level_permute(x, y, selector)")
    for dtype, kind in ((u32, "unsigned"), (f32, "float")):
        yield SyclPair(
            sycl.atomic_fetch_add, _stepped("syclcompat::atomic_fetch_add(cell, operand)", kind), dtype=dtype
        )
    code = _stepped("syclcompat::atomic_compare_exchange_strong(cell, expected, desired)", "int")
    close = dict.fromkeys(("old", "expected"), _CLOSE_TOGETHER)
    yield SyclPair(sycl.atomic_compare_exchange_strong, code, dtype=s32, values=close)
    for pattern in (u8, u16, u32):
        code = _filled("syclcompat::fill_async(bytes, pattern, count, queue)")
        yield SyclPair(sycl.fill_async, code, dtype=pattern, values=_WITHIN_THE_BUFFER, on_host=True)
    code = "sycl::range<3> range = syclcompat::dim3(x, y, z); return std::array{range[0], range[1], range[2]};"
    yield SyclPair(sycl.from_dim3, code, on_host=True)


def _cutlass() -> Iterator[SyclPair]:
    source = f'#include "{Path(__file__).parents[1] / "source_cutlass_sycl.h"}"'
    on_the_host = partial(SyclPair, header="cutlass/gpu_generics.h", source=source, on_host=True)
    pair = partial(on_the_host, on_host=False, fixed={"target": "sycl"})
    yield pair(cutlass.byte_perm, "byte_perm(x, y, s)")
    yield pair(cutlass.syncthreads_and, "syncthreads_and(cond)", values={"cond": VOTES})
    for name in ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync"):
        operand = "lane_mask" if "xor" in name else "delta"
        for lanes in (16, 32):
            values = {operand: operand_lists(SIGNED_OPERANDS, lanes), "width": widths(32), "mask": [u32.max]}
            yield pair(
                getattr(cutlass, name), f"{name}(mask, var, {operand}, width)", dtype=u32, lanes=lanes, values=values
            )
    yield pair(cutlass.atomic_add, _stepped("cutlass::atomicAdd(cell, val)", "unsigned"), dtype=u32)
    close = dict.fromkeys(("old", "compare"), _CLOSE_TOGETHER)
    yield pair(cutlass.atomic_cas, _stepped("cutlass::atomicCAS(cell, compare, val)", "int"), values=close)
    memsets = {"cudaMemsetAsync": cutlass.cuda_memset_async}
    memsets |= {f"cuMemsetD{width}Async": getattr(cutlass, f"cu_memset_d{width}_async") for width in (32, 16, 8)}
    for name, model in memsets.items():
        code = _filled(f"cutlass::{name}(reinterpret_cast<unsigned*>(bytes), value, count, &queue)")
        yield on_the_host(model, code, values=_WITHIN_THE_BUFFER)


def sycl_pairs() -> list[SyclPair]:
    return [*_runtime(), *_cutlass()]
