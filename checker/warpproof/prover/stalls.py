"""What kind of operation keeps a goal open. It only chooses the words and the advice of an unknown result."""

from collections import Counter

from gpuspec.terms import BF16, Op, Term, in_family, postorder
from warpproof.core.limits import Stall
from warpproof.prover.goal import Goal
from warpproof.prover.steps.compiled_enumeration import compiled_seconds

_FLOAT_NAMES = {
    Op.FADD: "addition",
    Op.FMUL: "multiplication",
    Op.FDIV: "division",
    Op.FFMA: "fused multiply-add",
    Op.FSQRT: "square root",
}
_DIVISIONS = in_family("division")
_MAX_NAMED = 3


def _width(term: Term) -> str:
    if term.sort.kind == "float":
        return "bf16" if term.sort is BF16 else f"f{term.sort.width}"
    return f"{term.sort.width}-bit" if term.sort.width else "unbounded"


def _arithmetic(term: Term) -> tuple[str, str] | None:
    """A noun, and what follows it."""
    by = " by an unknown" if term.args and term.args[-1].value is None else " by a constant"
    if term.op in _DIVISIONS:
        return f"{_width(term)} {'remainder' if term.op in (Op.UREM, Op.SREM) else 'division'}", by
    is_hard = term.op is Op.MUL and (term.args[1].value is None or term.args[1].value.bit_count() > 2)
    return (f"{_width(term)} multiplication", by) if is_hard else None


def _listed(found: Counter[tuple[str, str]]) -> str:
    names = [f"{count:,} {noun}{'s' * (count > 1)}{rest}" for (noun, rest), count in found.most_common(_MAX_NAMED)]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def diagnosis(goal: Goal) -> Stall:
    terms, seconds = postorder(goal.failures), compiled_seconds(goal)
    functions = Counter(("use", f" of {term.param}") for term in terms if term.op is Op.ELEMENTARY)
    floats = Counter((f"{_width(term)} {_FLOAT_NAMES[term.op]}", "") for term in terms if term.op in _FLOAT_NAMES)
    if functions or floats:
        tests = postorder(goal.failures, {term for term in terms if term.sort.kind != "bool"})
        is_exact = any(test.op in (Op.EQ, Op.FEQ) and test.args[1].value is None for test in tests)
        return Stall("equal floats" if is_exact else "float bounds", _listed(functions or floats), seconds)
    for part in (terms, goal.terms):
        if integers := Counter(filter(None, map(_arithmetic, part))):
            return Stall("integer arithmetic", _listed(integers), seconds)
    bits = sum(term.sort.width for term in terms if term.op is Op.VAR)
    return Stall(
        "size", f"{sum(bool(term.args) for term in terms):,} simple operations on {bits:,} unknown bits", seconds
    )
