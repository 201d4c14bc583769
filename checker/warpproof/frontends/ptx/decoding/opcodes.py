"""The one table of opcodes. What each reads and writes follows from the instructions that it decodes to."""

from dataclasses import replace

from gpuspec import tracing
from gpuspec.ptx import UnknownInstruction
from warpproof.core.errors import Stopped, Unsupported
from warpproof.frontends.ptx.decoding import (
    arithmetic,
    collectives,
    control,
    copies,
    markers,
    matrices,
    mbarriers,
    transfers,
    warpgroups,
)
from warpproof.frontends.ptx.decoding.operands import Decoder, Names
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.simt import program as ir

# Any other opcode is looked up in `gpuspec.ptx`.
DECODERS: dict[str, Decoder] = {
    "mov": arithmetic.move,
    **dict.fromkeys(("ld", "ldu"), transfers.load),
    "st": transfers.store,
    **dict.fromkeys(("atom", "red"), transfers.atomic),
    **dict.fromkeys(("fence", "membar"), transfers.fence),
    "cp": copies.copy,
    **dict.fromkeys(("ldmatrix", "stmatrix"), matrices.transfer),
    "movmatrix": matrices.transpose,
    "mma": matrices.multiply,
    "wmma": matrices.wmma,
    "mbarrier": mbarriers.mbarrier,
    "wgmma": warpgroups.warpgroup,
    "cvta": transfers.convert_address,
    "isspacep": transfers.test_space,
    "createpolicy": transfers.create_policy,
    "bra": control.branch,
    "call": control.call,
    "ret": control.return_,
    "exit": control.exit_,
    **dict.fromkeys(("trap", "brkpt"), control.trap),
    **dict.fromkeys(("nanosleep", "prefetch", "prefetchu", "pmevent"), control.nothing),
    "griddepcontrol": control.nothing,  # it orders whole grids, and one block's inputs are arbitrary anyway
    "shfl": collectives.shuffle,
    "vote": collectives.vote,
    "match": collectives.match,
    "redux": collectives.reduce,
    "elect": collectives.elect,
    "activemask": collectives.active_mask,
    **dict.fromkeys(("bar", "barrier"), collectives.barrier),
    "warpproof": markers.marker,
}


def decode(operation: Operation, names: Names) -> list[ir.Instruction]:
    """What cannot be decoded becomes an instruction that says so, since code that no input reaches does no harm."""
    decoder, location = DECODERS.get(operation.opcode.partition(".")[0], arithmetic.compute), operation.location
    try:
        with tracing.apart():  # a model that is only tried is nothing that a verdict trusts
            return [replace(instruction, location=location) for instruction in decoder(operation, names)]
    except (Unsupported, UnknownInstruction) as error:
        return [ir.Unmodelled(message=str(error), location=location)]
    except MalformedError as error:
        return [ir.Malformed(message=f"malformed PTX: {operation.opcode}: {error}", location=location)]
    except Stopped as stop:  # in the declaration of a variable that it names
        return [ir.Malformed(message=str(stop), location=stop.location)]
