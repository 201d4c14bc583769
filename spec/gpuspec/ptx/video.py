"""The video instructions behind CUDA's SIMD intrinsics, with the default selectors on every operand."""

from functools import reduce

from gpuspec.ptx.comparisons import compare_integers
from gpuspec.ptx.integers import absolute, saturate
from gpuspec.ptx.opcodes import Opcode, Type, pack
from gpuspec.ptx.registry import syntax
from gpuspec.terms import Term, const
from gpuspec.terms import build as T

_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
_SIMD = "|".join(f"v{name}{count}" for name in ("add", "sub", "avrg", "absdiff", "min", "max") for count in (2, 4))


def _exact(op: Opcode, a: Term, b: Term) -> Term:
    """The operation on signed values that are wide enough not to wrap."""
    zero, one = const(a.sort, 0), const(a.sort, 1)
    match op.name.rstrip("24"):
        case "vadd":
            return T.add(a, b)
        case "vsub":
            return T.sub(a, b)
        case "vavrg":
            total = T.add(a, b)
            return T.ashr(T.ite(T.slt(total, zero), total, T.add(total, one)), one)
        case "vabsdiff":
            return absolute(op, T.sub(a, b))
        case "vmin":
            return T.smin(a, b)
        case "vmax":
            return T.smax(a, b)
    return T.from_bool(compare_integers(str(op.which(_RELATIONS)), a, b, signed=True), a.sort)


@syntax(f"{_SIMD}.u32|s32.u32|s32.u32|s32{{.sat|add}}", "b32 b32 b32 -> b32")
@syntax(f"vset2|vset4.u32|s32.u32|s32.{'|'.join(_RELATIONS)}{{.add}}", "b32 b32 b32 -> b32")
def on_each_part(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    count = int(op.name[-1])
    part = Type(f"{op.target.element[0]}{32 // count}", 32 // count, count)
    left, right = (
        [T.resize(element, 32, signed=kind.signed) for element in part.split(register)]
        for register, kind in zip((a, b), op.types[-2:], strict=True)
    )
    results = [_exact(op, x, y) for x, y in zip(left, right, strict=True)]
    if op.has("add"):
        return reduce(T.add, results, c)
    return pack([saturate(d, part, signed=True) if op.has("sat") else T.resize(d, part.width) for d in results])
