"""The one table of opcodes, other than those that end a block."""

from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding import aggregates, arithmetic, calls, pointers, transfers
from warpproof.frontends.llvm.decoding.builder import Leaves
from warpproof.frontends.llvm.decoding.frame import Decoder, Frame
from warpproof.frontends.llvm.parsing.parser import BINARY
from warpproof.frontends.llvm.parsing.syntax import Statement

_CONVERSIONS = ("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp")
# These refuse the flags that they do not know.
_WITH_FLAGS: dict[str, Decoder] = {
    **dict.fromkeys((*BINARY, "fneg"), arithmetic.plain),
    **dict.fromkeys(("icmp", "fcmp"), arithmetic.compare),
    **dict.fromkeys(_CONVERSIONS, arithmetic.convert),
    "select": arithmetic.select,
    "getelementptr": pointers.element_pointer,
    "alloca": transfers.alloca,
    "load": transfers.load,
    "store": transfers.store,
    **dict.fromkeys(("atomicrmw", "cmpxchg"), transfers.atomic),
    "fence": transfers.fence,
    **dict.fromkeys(("call", "invoke"), calls.call),
}
_WITHOUT_FLAGS: dict[str, Decoder] = {
    "freeze": arithmetic.freeze,
    "bitcast": arithmetic.bitcast,
    "addrspacecast": arithmetic.space_cast,
    "ptrtoint": arithmetic.pointer_to_integer,
    "inttoptr": arithmetic.integer_to_pointer,
    "extractvalue": aggregates.extract_value,
    "insertvalue": aggregates.insert_value,
    "extractelement": aggregates.extract_element,
    "insertelement": aggregates.insert_element,
    "shufflevector": aggregates.shuffle_vector,
}
_READ = ("dbg", "range", "nonnull", "noundef", "fpmath")
_HINTS = ("prof", "llvm.loop", "srcloc", "nosanitize", "nontemporal", "unpredictable", "annotation", "callees")
# Promises about accesses. The optimised build shows what the compiler has made of them.
_ABOUT_ACCESSES = (
    *("tbaa", "tbaa.struct", "intel-tbaa"),
    *("alias.scope", "noalias", "noalias.addrspace", "invariant.load", "llvm.access.group"),
    *("align", "dereferenceable", "dereferenceable_or_null", "captures", "amdgpu.noclobber"),
    *("amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory", "amdgpu.ignore.denormal.mode"),
)


def refuse_unknown(statement: Statement) -> None:
    """Raises `Unsupported` for a statement that was not read whole, or that has metadata of an unknown meaning."""
    if statement.refusal:
        raise Unsupported(statement.refusal)
    if unknown := statement.metadata.keys() - {*_READ, *_HINTS, *_ABOUT_ACCESSES}:
        raise Unsupported(f"there is no model of {statement.opcode} with !{min(unknown)}")


def decode(statement: Statement, frame: Frame) -> Leaves:
    """Writes a statement's instructions, and gives its result. Raises `Unsupported`."""
    decoder = _WITH_FLAGS.get(statement.opcode) or (None if statement.flags else _WITHOUT_FLAGS.get(statement.opcode))
    if decoder is None:
        raise Unsupported(f"there is no model of {' '.join([statement.opcode, *sorted(statement.flags)])}")
    return decoder(statement, frame)
