"""A warpgroup's products, as reads of shared memory that last until they are waited for. Their results are opaque.

Which warp reads what is not stated, so each reads all of both factors, with the chunks dealt out to its lanes.
"""

from gpuspec.terms import FALSE, INT, TRUE, Term, bits, const, evaluate, substitute
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic, trust
from warpproof.core.errors import Unsupported
from warpproof.kernels import warpgroups
from warpproof.kernels.coordinates import U32, Coordinates
from warpproof.kernels.pointers import Region, Regions
from warpproof.kernels.summary import Collective
from warpproof.kernels.thread.copies import wait_for_groups
from warpproof.kernels.thread.operands import Frame, Operands, write
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import State
from warpproof.kernels.thread.transfers import Landing, Transfers, inside
from warpproof.kernels.warpgroups import CHUNK_BYTES
from warpproof.simt import program as ir

_ONE = const(INT, 1)


def fence_proxies(fence: ir.ProxyFence, _: Frame, state: State) -> None:
    """It serves what a barrier has ordered before it, and from the next barrier on the thread's own writes."""
    slots = state.slots
    if fence.space in (None, "shared"):
        slots["fences"] = T.add(slots["fences"], _ONE)
        slots["visible"], slots["visible copies"] = (
            T.add(slots["phase"], slots["fences at barrier"]),
            slots["at barrier"],
        )
        slots["fenced"], slots["fenced copies"] = T.add(slots["phase"], slots["fences"]), slots["completed"]


class Products:
    def __init__(
        self,
        record: Record,
        operands: Operands,
        transfers: Transfers,
        regions: Regions,
        coordinates: Coordinates,
        static_shared_bytes: int,
    ) -> None:
        self._record, self._operands, self._transfers, self._regions = record, operands, transfers, regions
        self._coordinates, self._static_shared_bytes = coordinates, static_shared_bytes

    def _meet(self, state: State, *operands: Term) -> None:
        record, threads = self._record, self._coordinates.threads
        if threads % warpgroups.THREADS:
            is_whole = T.ult(self._coordinates.number, const(U32, threads - threads % warpgroups.THREADS))
            record.require(state, is_whole, "barrier", "a wgmma needs four whole warps")
        agreed = (record.guard(state), *operands)
        record.add(Collective, state, label="wgmma", mask=const(U32, -1), exited=FALSE, agreed=agreed)

    def _decoded(self, descriptor: Term, state: State) -> tuple[Region, Term, int]:
        """Its region, its start within that, and its other fields. They are guessed, and then required."""
        region, *others = self._regions.mentioned(descriptor) or (None,)
        if region is None or others or region.space != "shared":
            raise Unsupported("a matrix descriptor has a model only if it is made from one shared variable's address")
        if warpgroups.relies_on_start(region.alignment, is_alone=not self._static_shared_bytes):
            trust(warpgroups.ALIGNED_START)
        (relative,) = substitute([descriptor], {region.base: const(U32, 0)})
        fields, start = evaluate([relative], {})[0] >> 16 << 16, T.resize(T.extract(relative, 0, 14), 32)
        address = T.add(T.udiv(region.base, const(U32, CHUNK_BYTES)), start)
        is_placed = T.and_(
            T.eq(T.urem(region.base, const(U32, warpgroups.SWIZZLE_BYTES)), const(U32, 0)),
            T.sle(T.add(T.unsigned_value(region.base), region.size), const(INT, warpgroups.ADDRESSABLE)),
        )
        whole = T.add(T.resize(address, 64), const(descriptor.sort, fields))
        message = "a matrix descriptor is not an address and constants"
        self._record.require(state, T.implies(is_placed, T.eq(descriptor, whole)), "limit", message, "invariant")
        return region, start, fields

    def _read(self, product: ir.WarpgroupProduct, factor: ir.SharedFactor, descriptor: Term, state: State) -> None:
        record, coordinates = self._record, self._coordinates
        region, start, fields = self._decoded(descriptor, state)
        for first in range(0, factor.chunks, coordinates.lanes):
            index = T.urem(T.add(coordinates.lane, const(U32, first)), const(U32, factor.chunks))
            offset = T.resize(T.mul(factor.place(fields, start, index), const(U32, CHUNK_BYTES)), 64)
            message = f"{region.name} is accessed out of bounds"
            record.require(state, inside(region, offset, CHUNK_BYTES), "bounds", message)
            chunk = nondeterministic("overapproximation", f"a value read from {region.name}", bits(8 * CHUNK_BYTES))
            access = self._transfers.access(product, state, Landing(TRUE, region, offset), "read", CHUNK_BYTES, [chunk])
            record.summary.loaded[chunk] = access, 0
            record.use(state, chunk, "a matrix")

    def start(self, product: ir.WarpgroupProduct, frame: Frame, state: State) -> None:
        def read(operand: ir.Operand) -> Term:
            return self._operands.read(operand, frame, state)

        accumulates, descriptors = read(product.accumulates), [read(each.descriptor) for each in product.factors]
        self._meet(state, *descriptors)
        addends = [T.ite(accumulates, read(each), const(U32, 0)) for each in product.addends]
        for value in (accumulates, *descriptors, *addends, *map(read, product.fragments)):
            self._record.use(state, value, "a matrix")
        for factor, descriptor in zip(product.factors, descriptors, strict=True):
            self._read(product, factor, descriptor, state)
        for destination in product.destinations:
            write(destination, state, nondeterministic("overapproximation", "a part of a matrix", U32))

    def step(self, step: ir.WarpgroupStep, _: Frame, state: State) -> None:
        self._meet(state)
        if step.kind == "commit":
            state.slots["products"] = T.add(state.slots["products"], _ONE)
        elif step.kind == "wait":
            wait_for_groups(state, "products", "retired", step.pending)
