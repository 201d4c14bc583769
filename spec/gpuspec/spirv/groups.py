"""Shuffles, reductions and scans. `values` lists one operand for each work-item of the group, in order."""

import math
from collections.abc import Sequence

from gpuspec.llvm import instruction, register_sort
from gpuspec.ptx import numbers, without_fusion
from gpuspec.ptx.bitwise import choose
from gpuspec.terms import Sort, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic

# Each group operation, and the instruction that combines two values.
COMBINATIONS = {
    **{"IAdd": "add", "IMul": "mul", "FAdd": "fadd", "FMul": "fmul"},
    **{"SMin": "llvm.smin", "SMax": "llvm.smax", "UMin": "llvm.umin", "UMax": "llvm.umax"},
    **{"FMin": "llvm.minnum", "FMax": "llvm.maxnum"},
    **{"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor", "All": "and", "Any": "or"},
}


def shuffle_source(mode: str, lane: Term, operand: Term) -> Term:
    """The work-item that a lane reads. It has a bit more than the operand, so that a sum or difference cannot wrap."""
    own, given = (T.resize(each, operand.sort.width + 1) for each in (lane, operand))
    return {"index": given, "xor": T.xor(own, given), "down": T.add(own, given), "up": T.sub(own, given)}[mode]


def read_item(values: Sequence[Term], source: Term) -> Term:
    """SYCL leaves a value from outside the group unspecified, even where Intel's instruction would wrap around."""
    outside = nondeterministic("unspecified", "a read from outside the sub-group", values[0].sort)
    if source.value is not None:
        return without_fusion(values[source.value]) if source.value < len(values) else outside
    digits = max(len(values) - 1, 1).bit_length()
    options = [*map(without_fusion, values), *[outside] * ((1 << digits) - len(values))]
    return T.ite(T.ult(source, const(source.sort, len(values))), choose(T.extract(source, 0, digits), options), outside)


def _identity(name: str, kind: Sort) -> Term:
    if kind.kind == "float":
        return numbers.encode(const(kind, {"FAdd": 0.0, "FMul": 1.0, "FMin": math.inf, "FMax": -math.inf}[name]))
    greatest = kind.mask >> 1
    special = {"IMul": 1, "SMin": greatest, "SMax": ~greatest, "UMin": -1, "BitwiseAnd": -1, "All": 1}
    return const(kind, special.get(name, 0))


def combine(name: str, kind: Sort, values: Sequence[Term]) -> Term:
    """All values as one. The order is the device's, so a float sum or product of more than two may be anything."""
    if name in ("FAdd", "FMul") and len(values) > 2:
        return nondeterministic("overapproximation", "a group's float result, whose order is open", register_sort(kind))
    apply = instruction(COMBINATIONS[name], frozenset(), (kind, kind), kind).apply
    return T.balanced(lambda a, b: apply(a, b)[0], map(without_fusion, values), _identity(name, kind))
