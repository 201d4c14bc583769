"""What an atomicrmw or a cmpxchg leaves in memory."""

from gpuspec import ptx
from gpuspec.llvm.registry import UnknownInstruction, instruction
from gpuspec.terms import Sort, Term
from gpuspec.terms import build as T

# Each operation that is an instruction on the old value and the operand.
_AS_INSTRUCTIONS = {
    **{name: name for name in ("add", "sub", "and", "or", "xor", "fadd", "fsub")},
    **{"min": "llvm.smin", "max": "llvm.smax", "umin": "llvm.umin", "umax": "llvm.umax"},
    **{"fmin": "llvm.minnum", "fmax": "llvm.maxnum"},
}
ATOMICS = (*_AS_INSTRUCTIONS, "xchg", "nand", "uinc_wrap", "udec_wrap", "cmpxchg")


def atomic(name: str, kind: Sort, old: Term, *operands: Term, space: str | None = None) -> Term:
    """The new value. Some chips' float atomics flush subnormals, whatever the function's mode."""
    if name in _AS_INSTRUCTIONS:
        flags = frozenset(["flush"] if kind.kind == "float" else [])
        return instruction(_AS_INSTRUCTIONS[name], flags, (kind, kind), kind).apply(old, *operands)[0]
    match name:
        case "xchg":
            return operands[0]
        case "cmpxchg":
            return T.ite(T.eq(old, operands[0]), operands[1], old)
        case "nand":
            return T.not_(T.and_(old, operands[0]))
        case "uinc_wrap" | "udec_wrap":
            return ptx.atomic(name[1:4], "u32", old, *operands)  # PTX's rule, which holds at any width
    raise UnknownInstruction(f"there is no model of an atomic {name}")
