"""`gpu_generics.h` apart from its shuffles and memsets: indices, byte_perm, the vote and the atomics."""

from typing import Annotated, TypeVar

from gpuspec import (
    Int,
    Lanes,
    any_of,
    boolean,
    cuda,
    cutlass,
    f32,
    implies,
    s32,
    same_bits,
    same_float,
    sycl,
    u32,
    u64,
    where,
)
from warpproof import Finding, assume, check, claim

T = TypeVar("T", bound=Int)
_COORDINATES = (cutlass.thread_idx, cutlass.block_idx, cutlass.block_dim, cutlass.grid_dim)


@claim
def cutlass_indices_agree_on_cuda_and_sycl(x: u32, y: u32, z: u32) -> None:
    """All twelve index and size functions give back the x, y and z of the launch, on CUDA and on SYCL."""
    for coordinates in _COORDINATES:
        on_cuda = coordinates((u64(x), u64(y), u64(z)))
        on_sycl = coordinates(sycl.from_dim3(x, y, z), target="sycl")
        for got in (on_cuda, on_sycl):
            check((got.x == x) & (got.y == y) & (got.z == z), coordinates.name)


@claim
def cutlass_sycl_threads_are_in_cuda_order(i0: u32, i1: u32, i2: u32, n0: u32, n1: u32, n2: u32) -> boolean:
    """SYCL's linear id counts x fastest, then y, then z, so consecutive threads are those of CUDA."""
    index, extent = sycl.Id(u64(i0), u64(i1), u64(i2)), sycl.Id(u64(n0), u64(n1), u64(n2))
    x, y, z = map(u64, cutlass.thread_idx(index, target="sycl"))
    size_x, size_y, _ = map(u64, cutlass.block_dim(extent, target="sycl"))
    return sycl.linear_id(index, extent) == x + size_x * (y + size_y * z)


@claim
def cutlass_sycl_indices_are_exact_exactly_below_2_to_the_32(d0: u64, d1: u64, d2: u64) -> None:
    """SYCL's size_t coordinates survive exactly when they are below 2^32."""
    for coordinates in _COORDINATES:
        for got, wanted in zip(coordinates((d0, d1, d2), target="sycl"), (d2, d1, d0), strict=True):
            check((u64(got) == wanted) == (wanted < 2**32), coordinates.name)


@claim
def cutlass_host_branches_give_zero(x: u64, y: u64, z: u64, a: u32, b: u32, s: u32, cond: Lanes[s32]) -> None:
    """On the host every index and size, byte_perm and syncthreads_and are 0."""
    for coordinates in _COORDINATES:
        check([value == 0 for value in coordinates((x, y, z), target="host")], coordinates.name)
    check(cutlass.byte_perm(a, b, s, target="host") == 0)
    check(cutlass.syncthreads_and(cond, target="host") == 0)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="BlockDim and GridDim compile on the host and give 0, so a loop that strides by them never ends.",
        repair="cutlass_indices_agree_on_cuda_and_sycl",
    ),
)
def cutlass_block_dim_works_on_the_host(x: u32) -> boolean:
    """A block has at least one thread, on the host too."""
    assume(x >= 1)
    return cutlass.block_dim((u64(x), u64(1), u64(1)), target="host").x >= 1


@claim(over={"target": ("cuda", "sycl")})
def cutlass_byte_perm_is_cudas(x: u32, y: u32, s: u32, target: cutlass.Target) -> boolean:
    """On both devices byte_perm is CUDA's __byte_perm, for every selector."""
    return cutlass.byte_perm(x, y, s, target=target) == cuda.byte_perm(x, y, s)


@claim(over={"threads": (1, 48, 1024)})
def cutlass_syncthreads_and_is_a_unanimous_vote(cond: Annotated[Lanes[s32], "threads"]) -> None:
    """On both devices syncthreads_and is 0 if any thread's condition is 0, and 1 otherwise."""
    wanted = where(any_of(cond == 0), s32(0), s32(1))
    check(cutlass.syncthreads_and(cond) == wanted, "on CUDA")
    check(cutlass.syncthreads_and(cond, target="sycl") == wanted, "on SYCL")


@claim(over={"T": (s32, u32, u64)})
def cutlass_atomic_add_is_fetch_and_add(old: T, a: T, b: T) -> boolean:
    """On SYCL atomicAdd returns the old value and stores the wrapped sum, so two steps commute."""
    first = cutlass.atomic_add(old, a)
    in_order = cutlass.atomic_add(first.stored, b).stored
    swapped = cutlass.atomic_add(cutlass.atomic_add(old, b).stored, a).stored
    return (first.returned == old) & (first.stored - a == old) & (in_order == swapped)


@claim
def cutlass_atomic_add_of_floats_rounds_once(old: f32, val: f32) -> boolean:
    """On SYCL atomicAdd returns the old bits of a float and stores the IEEE sum."""
    returned, stored = cutlass.atomic_add(old, val)
    return same_bits(returned, old) & same_float(stored, old + val)


@claim
def cutlass_atomic_cas_returns_the_old_value(old: s32, compare: s32, val: s32) -> boolean:
    """On SYCL atomicCAS returns the old value and not a flag, and stores only where that equals the comparand."""
    returned, stored = cutlass.atomic_cas(old, compare, val)
    return (returned == old) & implies(old == compare, stored == val) & implies(old != compare, stored == old)


@claim
def cutlass_atomic_cas_has_one_winner(free: s32, mine: s32, yours: s32) -> boolean:
    """Of two threads that try to take a free lock on SYCL, the first succeeds and the second sees that it failed."""
    assume(mine != free)
    first = cutlass.atomic_cas(free, free, mine)
    second = cutlass.atomic_cas(first.stored, free, yours)
    return (first.returned == free) & (second.returned != free) & (second.stored == mine)


@claim
def cutlass_host_atomics_do_nothing(old: s32, compare: s32, val: s32) -> None:
    """On the host both atomics return 0 and leave memory alone."""
    for returned, stored in (
        cutlass.atomic_add(old, val, target="host"),
        cutlass.atomic_cas(old, compare, val, target="host"),
    ):
        check((returned == 0) & (stored == old))


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="On the host atomicCAS returns 0 and stores nothing, so every caller believes it took a free lock.",
        repair="cutlass_atomic_cas_has_one_winner",
    ),
)
def cutlass_atomic_cas_works_on_the_host(old: s32, val: s32) -> boolean:
    """When atomicCAS reports success against 0, it has stored its value, on the host too."""
    returned, stored = cutlass.atomic_cas(old, 0, val, target="host")
    return implies(returned == 0, stored == val)
