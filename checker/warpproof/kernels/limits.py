"""The launches that an architecture accepts."""

from math import prod

from gpuspec.terms import BOOL, INT, Term, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.kernels.launch import Launch, Variant


def _between(low: int, value: Term, high: int) -> Term:
    return T.and_(T.sle(const(INT, low), value), T.sle(value, const(INT, high)))


def launch_rules(launch: Launch, variant: Variant) -> list[tuple[Term, str]]:
    """Each condition, with what it means if it fails."""
    target, shape = variant.program.target, variant.block
    rules = []
    for axis, size, most in zip("xyz", launch.grid, target.max_grid, strict=True):
        if launch.skips_empty_grid:
            rules.append((T.sle(const(INT, 0), size), f"gridDim.{axis} is negative"))
        else:
            rules.append((T.slt(const(INT, 0), size), f"the grid is empty: gridDim.{axis} is below 1"))
        rules.append((T.sle(size, const(INT, most)), f"gridDim.{axis} is above the limit of {most:,}"))
    if (greatest := target.max_threads_along_an_axis) is not None:
        for axis, size, threads in zip("xyz", launch.grid, shape, strict=True):
            message = f"gridDim.{axis} * blockDim.{axis} is above the limit of {greatest:,}"
            rules.append((T.sle(T.mul(size, const(INT, threads)), const(INT, greatest)), message))
    fits = prod(shape) <= target.max_threads and all(1 <= n <= m for n, m in zip(shape, target.max_block, strict=True))
    rules.append((const(BOOL, fits), f"a block has 1 to {target.max_threads} threads, and at most {target.max_block}"))
    footprint = variant.program.footprint(variant.entry)
    static, required, max_threads = footprint.static_shared_bytes, footprint.required_block, footprint.max_threads
    if footprint.grid_counts_clusters:
        raise Unsupported("a kernel whose grid counts clusters, and not blocks, has no model", launch.location)
    for axis, size, blocks in zip("xyz", launch.grid, footprint.cluster or (), strict=False):
        whole = T.mul(T.floordiv(size, const(INT, blocks)), const(INT, blocks))
        rules.append((T.eq(size, whole), f"gridDim.{axis} is no multiple of the {blocks} blocks of a cluster"))
    if required is not None:
        rules.append((const(BOOL, shape == required), f"the kernel requires blocks of {required}"))
    if max_threads is not None:
        message = f"the kernel's launch bounds allow at most {max_threads} threads"
        rules.append((const(BOOL, prod(shape) <= max_threads), message))
    message = f"static shared memory is above the limit of {target.max_static_shared_bytes:,} bytes"
    rules.append((const(BOOL, static <= target.max_static_shared_bytes), message))
    room = target.max_shared_bytes - static
    rules.append((_between(0, variant.shared_bytes, room), f"dynamic shared memory is not within 0 to {room:,} bytes"))
    return rules
