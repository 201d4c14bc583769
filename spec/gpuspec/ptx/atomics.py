"""What an atomic leaves in memory."""

from gpuspec.ptx.registry import UnknownInstruction, instruction
from gpuspec.terms import BOOL, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic

_HALVES = ("f16", "f16x2", "bf16", "bf16x2")
_TYPES = {
    **dict.fromkeys(("and", "or", "xor"), ("b32", "b64")),
    **dict.fromkeys(("min", "max"), ("u32", "s32", "u64", "s64", *_HALVES)),
    **dict.fromkeys(("inc", "dec"), ("u32",)),
    "add": ("u32", "s32", "u64", "s64", "f32", "f64", *_HALVES),
    "exch": ("b32", "b64", "b128"),
    "cas": ("b16", "b32", "b64", "b128"),
}


def atomic(op: str, type: str, old: Term, *operands: Term, space: str | None = None) -> Term:
    """The new value after `atom` or `red`.

    An f32 add flushes subnormals where `space` is "global" and keeps them in "shared"; with no space it may do either.
    """
    if type not in _TYPES.get(op, ()):
        raise UnknownInstruction(f"there is no model of an atomic {op} on {type}")
    if len(operands) != (2 if op == "cas" else 1):
        raise UnknownInstruction(f"an atomic {op} does not take {len(operands)} operands")
    b = operands[0]
    zero, one = const(old.sort, 0), const(old.sort, 1)
    match op:
        case "exch":
            return b
        case "cas":
            return T.ite(T.eq(old, b), operands[1], old)
        case "inc":
            return T.ite(T.ule(b, old), zero, T.add(old, one))
        case "dec":
            return T.ite(T.or_(T.eq(old, zero), T.ult(b, old)), b, T.sub(old, one))
        case "add" if type == "f32":
            return _add_floats(old, b, space)
        case "add" if type == "f64" or type in _HALVES:
            return instruction(f"add.rn.{type}").apply(old, b)[0]
    return instruction(f"{op}.{type}").apply(old, b)[0]


def _add_floats(old: Term, b: Term, space: str | None) -> Term:
    if space in ("global", "shared"):
        return instruction("add.rn.ftz.f32" if space == "global" else "add.rn.f32").apply(old, b)[0]
    in_global = nondeterministic("overapproximation", "whether an atomic add flushes subnormals", BOOL)
    return T.ite(in_global, _add_floats(old, b, "global"), _add_floats(old, b, "shared"))
