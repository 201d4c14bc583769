"""Matrix products. A factor that was read in a race is a fault at once."""

from collections.abc import Mapping, Sequence
from functools import partial

from gpuspec.terms import Term, const, variables
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Unsupported
from warpproof.kernels import warpgroups
from warpproof.kernels.concrete.faults import Inconclusive
from warpproof.kernels.concrete.world import Accessor, World
from warpproof.kernels.coordinates import U32
from warpproof.kernels.warpgroups import ADDRESSABLE, CHUNK_BYTES
from warpproof.simt import program as ir


def _refuse_races(world: World, factor: Term) -> None:
    """What is unset may only reach results that nothing uses."""
    for fault in world.doubts.faults(factor, "is multiplied"):
        if fault.cause == "race":
            raise fault


def multiply_in_warp(
    world: World, product: ir.MatrixProduct, sources: Sequence[ir.Lanes]
) -> Mapping[int, tuple[Term, ...]]:
    """Results that are only bounded are of no use to a run, and take long to state."""
    assert product.function is not None
    doubtful = [value for lanes in sources for value in lanes.values() if world.doubts.touch(value)]
    for value in doubtful:
        _refuse_races(world, value)
    if product.name in world.run.inexact and not doubtful:
        opaque = partial(nondeterministic, "overapproximation", "a part of a matrix", product.sort)
        return {lane: tuple(opaque() for _ in product.destinations) for lane in sources[0]}
    results = product.function(dict.fromkeys(sources[0], const(world.target.mask_sort, -1)), list(sources))
    is_known = all(value.value is not None for lanes in sources for value in lanes.values())
    if is_known and any(v.param.kind == "overapproximation" for v in variables(results[0])):
        world.run.inexact.add(product.name)
    return results


def read_factor(
    world: World, thread: Accessor, product: ir.WarpgroupProduct, factor: ir.SharedFactor, descriptor: int
) -> None:
    """Of a warpgroup's product, with the chunks dealt out to the lanes of each warp."""
    if len(world.shared) != 1 or any(each.base >= ADDRESSABLE for each in world.shared.values()):
        raise Inconclusive("a matrix descriptor does not tell which shared variable it is about")
    ((variable, allocation),), lanes = world.shared.items(), world.target.lanes
    start = const(U32, (descriptor * CHUNK_BYTES - allocation.base) % ADDRESSABLE // CHUNK_BYTES)
    for index in range(thread.number % lanes, factor.chunks, lanes):
        try:
            warpgroups.relies_on_start(allocation.base & -allocation.base, is_alone=variable is None)
            offset = factor.place(descriptor, start, const(U32, index)).value * CHUNK_BYTES
        except Unsupported as error:
            raise Inconclusive(str(error)) from None
        world.check_access(thread, allocation, offset, CHUNK_BYTES, "read", CHUNK_BYTES)
        _refuse_races(world, world.load(thread, product, allocation, offset, CHUNK_BYTES))
