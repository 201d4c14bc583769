"""Each model of DeepGEMM's math.cuh against the compiled header. Skipped unless its include folder is given."""

from functools import partial
from typing import Any, TypeVar

from gpuspec import Int, Lanes, Value, bf16, deepgemm, f32, s16, s32, s64, u8, u32, u64
from warpproof import arbitrary, assume, check, claim, cuda_function
from warpproof_catalogue._ties import check_tie
from warpproof_catalogue.deepgemm_floats import has_flushed_special_values, is_ordinary, within_one_ulp
from warpproof_catalogue.deepgemm_warp import GROUP_SIZES

T = TypeVar("T", bound=Int)
V = TypeVar("V", bound=Value)
INTEGER_TYPES = (u32, s32, u64, s64)
LANES: Any = Lanes

function = partial(cuda_function, "deep_gemm/common/math.cuh", preamble="using namespace deep_gemm::math;")
on_sm_90, on_sm_100 = partial(function, arch="sm_90"), partial(function, arch="sm_100")

DIVISIONS: dict[str, Any] = {
    "ceil_div(a, b)": deepgemm.ceil_div,
    "constexpr_ceil_div(a, b)": deepgemm.constexpr_ceil_div,
    "align(a, b)": deepgemm.align,
    "align<decltype(a), false>(a, b)": partial(deepgemm.align, ceil=False),
    "constexpr_align(a, b)": deepgemm.constexpr_align,
}
BINARY: dict[tuple[str, type[Value]], Any] = {
    (code, kind): on_sm_90(code, {"a": kind, "b": kind}, kind)
    for codes, kinds in (
        (DIVISIONS, (*INTEGER_TYPES, u8, s16)),
        (["constexpr_gcd(a, b)"], INTEGER_TYPES),
        (["constexpr_min(a, b)"], (*INTEGER_TYPES, f32)),
    )
    for code in codes
    for kind in kinds
}
ADVANCE_PTR = on_sm_90("uint64_t(advance_ptr<float>((void*) ptr, bytes))", {"ptr": u64, "bytes": u64}, u64)
SWAP = on_sm_90("swap(a, b); x = a; y = b;", {"a": u64, "b": u64}, outputs={"x": u64, "y": u64})
FMA2 = {
    arch: compiled(
        "float2 r = fma2({ax, ay}, {bx, by}, {cx, cy}); x = r.x; y = r.y;",
        dict.fromkeys(("ax", "ay", "bx", "by", "cx", "cy"), f32),
        outputs={"x": f32, "y": f32},
    )
    for arch, compiled in ((90, on_sm_90), (100, on_sm_100))
}
FAST_RCP = on_sm_90("fast_rcp", {"x": f32}, f32)
BF16_PACK = on_sm_90("cast_into_bf16_and_pack", {"x": f32, "y": f32}, s32)
FAST_POW2 = on_sm_90("fast_pow2", {"x": s32}, f32)
FAST_LOG2_CEIL = on_sm_90("fast_log2_ceil", {"x": f32}, s32)
SCALES = on_sm_100(
    "float2 sf, inv; get_e4m3_sf_and_sf_inv({x, y}, sf, inv); sf_x = sf.x; sf_y = sf.y; inv_x = inv.x; inv_y = inv.y;",
    {"x": f32, "y": f32},
    outputs=dict.fromkeys(("sf_x", "sf_y", "inv_x", "inv_y"), f32),
)
INCLUSIVE_SUM = on_sm_90("warp_inclusive_sum", {"value": Lanes[u32], "lane_idx": Lanes[u32]}, Lanes[u32])

OPERATOR_TYPES: dict[str, tuple[type[Value], ...]] = {
    "Sum": (u32, s32, f32),
    "Max": (u32, s32, f32),
    "Min": (u32, s32, f32),
    "And": (u32,),
    "Or": (u32,),
}
OPERATORS = {
    (name, kind): on_sm_90(f"Reduce{name}<decltype(a)>()(a, b)", {"a": kind, "b": kind}, kind)
    for name, kinds in OPERATOR_TYPES.items()
    for kind in kinds
}
# This operator neither commutes nor associates, so it shows each step's partner, order and operand order.
REDUCTIONS = {
    (size, across): on_sm_90(
        f"return warp_reduce<{size}, {int(across)}>(x, [](uint32_t a, uint32_t b) {{ return (a ^ 1) - b; }});",
        {"x": Lanes[u32]},
        Lanes[u32],
    )
    for size in GROUP_SIZES
    for across in (False, True)
}
SUMS: dict[type[Value], Any] = {
    kind: on_sm_90("warp_reduce_sum(x)", {"x": LANES[kind]}, LANES[kind]) for kind in (u32, f32)
}


@claim(over={"T": (*INTEGER_TYPES, u8, s16)})
def deepgemm_source_ceil_div_and_align(a: T, b: T) -> None:
    """ceil_div, both forms of align and their constexpr twins match their models."""
    for code, model in DIVISIONS.items():
        check_tie(BINARY[code, type(a)](a, b), model(a, b))


@claim(over={"kind": INTEGER_TYPES})
def deepgemm_source_gcd_at_chosen_arguments(kind: type[Int]) -> None:
    """constexpr_gcd matches its model at the type's limits, and at the 32-bit pair that takes it longest."""
    for a, b in ((0, 0), (kind.min, 12), (kind.max, 0), (kind.max - 1, kind.max), (1134903170, 1836311903)):
        check_tie(BINARY["constexpr_gcd(a, b)", kind](a, b), deepgemm.constexpr_gcd(kind(a), kind(b)))


@claim(over={"V": (*INTEGER_TYPES, f32)})
def deepgemm_source_min(a: V, b: V) -> None:
    """constexpr_min matches its model."""
    check_tie(BINARY["constexpr_min(a, b)", type(a)](a, b), deepgemm.constexpr_min(a, b))


@claim
def deepgemm_source_advance_ptr_and_swap(a: u64, b: u64) -> None:
    """advance_ptr and swap match their models."""
    check_tie(ADVANCE_PTR(a, b), deepgemm.advance_ptr(a, b))
    check_tie(SWAP(a, b), deepgemm.swap(a, b))


@claim(over={"arch": FMA2})
def deepgemm_source_fma2(ax: f32, ay: f32, bx: f32, by: f32, cx: f32, cy: f32, arch: int) -> None:
    """Both branches of fma2 match their models."""
    check_tie(FMA2[arch](ax, ay, bx, by, cx, cy), deepgemm.fma2((ax, ay), (bx, by), (cx, cy), arch=arch))


@claim
def deepgemm_source_fast_rcp(x: f32) -> None:
    """fast_rcp keeps its model's bound and special values; two approximations need not be equal."""
    y = FAST_RCP(x)
    check(has_flushed_special_values(y, x))
    assume(is_ordinary(x))
    check(within_one_ulp(y, 1 / x))


@claim
def deepgemm_source_bf16_pack(x: f32, y: f32) -> None:
    """cast_into_bf16_and_pack matches its model."""
    compiled, modelled = BF16_PACK(x, y), deepgemm.cast_into_bf16_and_pack(x, y)
    for low in (0, 16):
        check_tie(bf16.from_bits(compiled.field(low, 16)), bf16.from_bits(modelled.field(low, 16)))


@claim
def deepgemm_source_exponents(x: f32, e: s32) -> None:
    """fast_log2_ceil and fast_pow2 match their models."""
    check_tie(FAST_LOG2_CEIL(x), deepgemm.fast_log2_ceil(x))
    check_tie(FAST_POW2(e), deepgemm.fast_pow2(e))


@claim
def deepgemm_source_e4m3_scales(x: f32, y: f32) -> None:
    """get_e4m3_sf_and_sf_inv matches its model, except on a NaN, where both read a sign that is unspecified."""
    assume(~x.is_nan() & ~y.is_nan())
    sf, sf_inv = deepgemm.get_e4m3_sf_and_sf_inv((x, y))
    check_tie(SCALES(x, y), (*sf, *sf_inv))


@claim
def deepgemm_source_inclusive_sum(x: Lanes[u32], lane_idx: Lanes[u32]) -> None:
    """warp_inclusive_sum matches its model, whatever each lane passes as its index."""
    check_tie(INCLUSIVE_SUM(x, lane_idx), deepgemm.warp_inclusive_sum(x, lane_idx))


@claim(over={"name": OPERATOR_TYPES})
def deepgemm_source_reduce_operator(name: str) -> None:
    """Each functor matches its model."""
    for kind in OPERATOR_TYPES[name]:
        a, b = (arbitrary(kind, f"{operand}_{kind.__name__}") for operand in "ab")
        check_tie(OPERATORS[name, kind](a, b), getattr(deepgemm, f"reduce_{name.lower()}")(a, b))


@claim(over={"intergroup": (False, True)})
def deepgemm_source_warp_reduce(x: Lanes[u32], intergroup: bool) -> None:
    """warp_reduce matches its model step for step, for every group size."""
    for size in GROUP_SIZES:
        modelled = deepgemm.warp_reduce(x, lambda a, b: (a ^ 1) - b, lanes_per_group=size, intergroup=intergroup)
        check_tie(REDUCTIONS[size, intergroup](x), modelled)


@claim(over={"V": SUMS})
def deepgemm_source_warp_reduce_sum(x: Lanes[V]) -> None:
    """warp_reduce_sum matches its model."""
    check_tie(SUMS[x.type](x), deepgemm.warp_reduce_sum(x))
