"""Each model of Dr.Jit's common.h against the compiled header. Skipped unless its include folder is given."""

from functools import partial
from typing import TypeVar

from gpuspec import Float, UInt, Value, drjit, f16, f32, f64, s32, s64, same_bits, u16, u32, u64, uint
from warpproof import arbitrary, check, claim, cuda_function
from warpproof_catalogue._ties import check_tie

F = TypeVar("F", bound=Float)
U = TypeVar("U", bound=UInt)
V = TypeVar("V", bound=Value)
FLOATS: tuple[type[Value], ...] = (f16, f32, f64)
TAGGED: tuple[type[Value], ...] = (u16, u32, u64)
INTEGERS: tuple[type[Value], ...] = (u32, s32, u64, s64)

# The status helpers access global memory, so their slot is a global variable.
SLOT = "template <class T> __device__ __align__(16) T slot[2];"
function = partial(cuda_function, "drjit/common.h", arch="sm_90", preamble=SLOT)
fallback = partial(cuda_function, ["pretend_sm_50.h", "drjit/common.h"], arch="sm_90")

BINARY_NAMES = ("add_", "mul_", "sub_", "max_", "min_")
BINARY = {
    (name, kind): function(name, {"a": kind, "b": kind}, kind) for name in BINARY_NAMES for kind in FLOATS + INTEGERS
}
FMA = {kind: function("fma_", dict.fromkeys("abc", kind), kind) for kind in FLOATS}
FALLBACKS = {name: fallback(name, {"a": f16, "b": f16}, f16) for name in BINARY_NAMES}
FMA_FALLBACK = fallback("fma_", dict.fromkeys("abc", f16), f16)

REDUCED_TYPES = dict.fromkeys(("add", "mul", "max", "min"), FLOATS + INTEGERS) | dict.fromkeys(("or", "and"), INTEGERS)
REDUCTIONS = {
    (op, kind): function(
        f"reduction_{op}<decltype(a)> f; start = f.init(); result = f(a, b);",
        {"a": kind, "b": kind},
        outputs=dict.fromkeys(("start", "result"), f32 if kind is f16 and op in ("add", "mul") else kind),
    )
    for op, kinds in REDUCED_TYPES.items()
    for kind in kinds
}
# Float subtraction neither commutes nor associates; in f32 over half elements it also shows the final rounding.
VECTORS = {
    (size, kind): function(
        f"return Vec{size}<decltype(a)>{{{{{', '.join('abcdefgh'[:size])}}}}}"
        ".reduce([](float x, float y) { return x - y; });",
        dict.fromkeys("abcdefgh"[:size], kind),
        kind,
    )
    for size, kind in ((2, f32), (4, f32), (8, f16))
}
CASTS = {
    kind: function("memcpy_cast<uint_with_size_t<sizeof(x)>>(x)", {"x": kind}, uint(kind.sort.width)) for kind in FLOATS
}
STORES = {
    kind: function(
        "auto p = slot<decltype(value)>; store_with_status(p, value, status); first = p[0]; second = p[1];",
        {"value": kind, "status": u32},
        outputs={"first": kind, "second": kind},
    )
    for kind in TAGGED
}
LOADS = {
    kind: function(
        "auto p = slot<decltype(value)>; p[0] = first; p[1] = second; load_with_status(p, value, status);",
        {"first": kind, "second": kind},
        outputs={"value": kind, "status": u32},
    )
    for kind in TAGGED
}
MULHI = function("divisor::mulhi", {"a": u32, "b": u32}, u32)
DIV_REM = function(
    "divisor{magic, shift, value}.div_rem(n, &q, &r);",
    dict.fromkeys(("magic", "shift", "value", "n"), u32),
    outputs={"q": u32, "r": u32},
)


@claim(over={"V": FLOATS + INTEGERS})
def drjit_source_arithmetic(a: V, b: V) -> None:
    """add_, mul_, sub_, max_ and min_ match their models."""
    for name in BINARY_NAMES:
        check_tie(BINARY[name, type(a)](a, b), getattr(drjit, name)(a, b))


@claim(over={"F": FLOATS})
def drjit_source_fma(a: F, b: F, c: F) -> None:
    """fma_ matches its model."""
    check_tie(FMA[type(a)](a, b, c), drjit.fma_(a, b, c))


@claim
def drjit_source_half_fallbacks(a: f16, b: f16, c: f16) -> None:
    """The branches for GPUs without half arithmetic match their models."""
    for name, compiled in FALLBACKS.items():
        check_tie(compiled(a, b), getattr(drjit, name)(a, b, arch=50))
    check_tie(FMA_FALLBACK(a, b, c), drjit.fma_(a, b, c, arch=50))


@claim(over={"V": FLOATS + INTEGERS})
def drjit_source_reductions(a: V, b: V) -> None:
    """Each reduction's init and operator match their models."""
    kind = type(a)
    for op in [op for op, kinds in REDUCED_TYPES.items() if kind in kinds]:
        start, result = REDUCTIONS[op, kind](a, b)
        check_tie((start, result), (drjit.reduction_init(op, kind), drjit.reduction(op, a, b)))


@claim
def drjit_source_vectors() -> None:
    """Vec2, Vec4 and Vec8 match their model step for step."""
    for (size, kind), compiled in VECTORS.items():
        data = tuple(arbitrary(kind, f"vec{size}", lanes=size))
        check_tie(compiled(*data), drjit.vec_reduce(data, lambda x, y: f32(x) - f32(y)))


@claim(over={"F": FLOATS})
def drjit_source_memcpy_cast(x: F) -> None:
    """memcpy_cast matches its model, a NaN's payload included."""
    check(same_bits(CASTS[type(x)](x), drjit.memcpy_cast(uint(x.width), x)))


@claim(over={"U": TAGGED})
def drjit_source_status(first: U, second: U, status: u32) -> None:
    """store_with_status writes the slot that its model gives, and load_with_status reads any slot as its model does."""
    check_tie(STORES[type(first)](first, status), drjit.store_with_status(first, status))
    check_tie(LOADS[type(first)](first, second), drjit.load_with_status((first, second)))


@claim
def drjit_source_divisor(magic: u32, shift: u32, value: u32, n: u32) -> None:
    """mulhi and div_rem match their models for any fields, whether or not the generator gives them."""
    check_tie(MULHI(n, magic), drjit.mulhi(n, magic))
    check_tie(DIV_REM(magic, shift, value, n), drjit.div_rem(drjit.Divisor(magic, shift, value), n))
