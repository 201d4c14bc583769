"""Matrices that are spread over a warp. What they hold is opaque, and so all that goes into one must be set."""

from gpuspec.terms import FALSE, Sort, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.kernels.coordinates import U32, Coordinates
from warpproof.kernels.summary import Collective
from warpproof.kernels.thread.operands import Frame, Operands, write
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import State
from warpproof.kernels.thread.transfers import Transfers
from warpproof.simt import program as ir


class Matrices:
    def __init__(self, record: Record, operands: Operands, transfers: Transfers, coordinates: Coordinates) -> None:
        self._record, self._operands, self._transfers, self._coordinates = record, operands, transfers, coordinates

    def _meet(self, instruction: ir.MatrixOperation, frame: Frame, state: State) -> list[Term]:
        """Every lane of the warp must be there. Gives the sources."""
        record, coordinates = self._record, self._coordinates
        if coordinates.threads % coordinates.lanes:
            is_whole = T.ult(coordinates.warp, const(U32, coordinates.threads // coordinates.lanes))
            record.require(state, is_whole, "barrier", f"a {instruction.label} needs a whole warp")
        mask = self._operands.read(instruction.mask, frame, state)
        record.add(Collective, state, label=instruction.label, mask=mask, exited=FALSE)
        sources = [self._operands.read(source, frame, state) for source in instruction.sources]
        for source in sources:
            record.use(state, source, "a matrix")
        return sources

    def _opaque(self, state: State, sort: Sort, inputs: list[Term]) -> Term:
        """It rests on the inputs of all lanes, so two warps agree on it if they agree lane by lane."""
        value = nondeterministic("overapproximation", "a part of a matrix", sort)
        self._record.summary.derived[value] = [self._coordinates.lane, self._record.guard(state), *inputs]
        return value

    def product(self, instruction: ir.MatrixProduct, frame: Frame, state: State) -> None:
        sources = self._meet(instruction, frame, state)
        for destination in instruction.destinations:
            write(destination, state, self._opaque(state, instruction.sort, sources))

    def transfer(self, instruction: ir.MatrixTransfer, frame: Frame, state: State) -> None:
        inputs, size = self._meet(instruction, frame, state), instruction.row_size
        lanes, kind = self._coordinates.lanes, instruction.kind
        has_row = T.ult(
            self._coordinates.lane if instruction.rows < lanes else const(U32, 0), const(U32, instruction.rows)
        )
        for landing in self._transfers.landings(instruction.address, size, kind, frame, state, only_if=has_row):
            if landing.region.space != "shared":
                message = f"a {instruction.label} with an address that is not in shared memory"
                self._record.require(state, T.not_(landing.when), "bounds", message)
            elif kind == "write":
                row = self._opaque(state, bits(8 * size), inputs)
                self._transfers.access(instruction, state, landing, kind, size, [row])
            else:
                row = nondeterministic("overapproximation", f"a value read from {landing.region.name}", bits(8 * size))
                access = self._transfers.access(instruction, state, landing, kind, size, [row])
                self._record.summary.loaded[row] = access, 0
                self._record.use(state, T.ite(landing.when, row, const(row.sort, 0)), "a matrix")
                inputs.append(row)
        for destination in instruction.destinations:
            write(destination, state, self._opaque(state, U32, inputs))
