"""What a warpgroup's product reads, with the chunks dealt out to the lanes of each warp."""

from gpuspec.terms import const
from warpproof.core.errors import Unsupported
from warpproof.kernels import warpgroups
from warpproof.kernels.concrete.faults import Inconclusive
from warpproof.kernels.concrete.world import Accessor, World
from warpproof.kernels.coordinates import U32
from warpproof.kernels.warpgroups import ADDRESSABLE, CHUNK_BYTES
from warpproof.simt import program as ir


def read_factor(
    world: World, thread: Accessor, product: ir.WarpgroupProduct, factor: ir.SharedFactor, descriptor: int
) -> None:
    if len(world.shared) != 1:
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
        chunk = world.load(thread, product, allocation, offset, CHUNK_BYTES)
        for fault in world.doubts.faults(chunk, "is multiplied"):
            if fault.cause == "race":  # what is unset may only reach results that nothing uses
                raise fault
