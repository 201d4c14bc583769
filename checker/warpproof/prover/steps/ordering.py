"""Code that only compares and selects, such as an argmax across a warp, read over the real numbers.

Each value becomes its rank in an order, and whatever else is computed becomes an unknown. That admits more than
the bits do, so unsat is a proof and sat says nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpuspec.terms import BOOL, Op, Sort, Term, postorder, softfloat
from gpuspec.terms.scalar import to_signed
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome, Proved
from warpproof.prover.steps.step import Budget, Step, unanswered
from warpproof.solvers.protocol import Query
from warpproof.solvers.smtlib import CONNECTIVES, number

# How a term is read: "truth", "signed", "unsigned", or as a float of some sort.
View = str | Sort
Reading = tuple[Term, View]

_INTEGER_VIEWS = {Op.SLT: "signed", Op.SMIN: "signed", Op.SMAX: "signed"}
_INTEGER_VIEWS |= {Op.ULT: "unsigned", Op.UMIN: "unsigned", Op.UMAX: "unsigned"}
_FLOAT_TESTS = {Op.FLT: "<", Op.FLE: "<=", Op.FEQ: "="}
_FLOAT_SELECTIONS = (Op.FMIN, Op.FMAX, Op.FNEG, Op.FABS, Op.FROM_BITS)
_MIN_COMPARISONS = 12


def _float_constant(sort: Sort, pattern: int) -> list[str]:
    magnitude, negative = pattern & sort.mask >> 1, pattern >> (sort.width - 1)
    rank = min(magnitude, sort.infinity_bits)
    return [number(-rank if negative else rank), str(magnitude > rank).lower(), str(bool(negative)).lower()]


def _identical(a: list[str], b: list[str]) -> str:
    return f"(and (not {a[1]}) (not {b[1]}) (= {a[0]} {b[0]}) (= {a[2]} {b[2]}))"


class Ordering:
    """A float reads as three parts: its rank, in which the zeros tie; whether it is a NaN; and its sign."""

    def __init__(self, facts: Sequence[Term]) -> None:
        self._views: dict[int, dict[View, None]] = defaultdict(dict)  # by width, to tie equalities to
        for term in postorder(facts):
            if term.op is Op.FROM_BITS or (term.op in _INTEGER_VIEWS and term.args[0].sort.kind == "bits"):
                self._views[term.args[0].sort.width][_INTEGER_VIEWS.get(term.op, term.sort)] = None
        self._declarations: list[str] = []
        self._bindings: list[str] = []
        self._constraints: list[str] = []
        self._parts: dict[Reading, list[str]] = {}
        for reading in self._in_order([(fact, "truth") for fact in facts]):
            operands = [self._parts[operand] for operand in self._operands(*reading)]
            self._parts[reading] = [self._bind(part) for part in self._read(*reading, operands)]
        body = " ".join([*self._constraints, *[self._parts[fact, "truth"][0] for fact in facts]])
        assertion = f"(assert {''.join(self._bindings)}(and true true {body}){')' * len(self._bindings)})\n"
        self.text = "".join(self._declarations) + assertion

    def _in_order(self, roots: list[Reading]) -> Iterator[Reading]:
        pending = roots.copy()
        while pending:
            missing = [operand for operand in self._operands(*pending[-1]) if operand not in self._parts]
            if missing:
                pending += missing
            elif (reading := pending.pop()) not in self._parts:
                yield reading

    def _operands(self, term: Term, view: View) -> list[Reading]:
        """Empty for a term that stays unknown."""
        op, args = term.op, term.args
        if op is Op.ITE:
            return [(args[0], "truth"), (args[1], view), (args[2], view)]
        if isinstance(view, Sort):
            if op is Op.TO_BITS and args[0].sort is view:
                return [(args[0], view)]
            if term.sort.kind == "bits":
                integer_views = [other for other in self._views[term.sort.width] if isinstance(other, str)]
                return [(term, other) for other in integer_views[:1]]
            return [(arg, view) for arg in args if op in _FLOAT_SELECTIONS]
        if view != "truth" or not args:
            return [(arg, view) for arg in args if _INTEGER_VIEWS.get(op) == view]
        sort = args[0].sort
        if op is Op.TAGGED:
            return [(args[0], "truth")]
        if sort is BOOL:
            return [(arg, "truth") for arg in args if op in CONNECTIVES]
        if sort.kind == "float":
            return [(arg, sort) for arg in args if op in _FLOAT_TESTS or op in (Op.IS_NAN, Op.EQ)]
        if sort.kind != "bits" or not (op is Op.EQ or op in _INTEGER_VIEWS):
            return []
        views = list(self._views[sort.width]) or ["unsigned"] if op is Op.EQ else [_INTEGER_VIEWS[op]]
        return [(arg, each) for each in views for arg in args]

    def _bind(self, expression: str) -> str:
        if not expression.startswith("("):
            return expression
        self._bindings.append(f"(let ((r{len(self._bindings)} {expression}))\n")
        return f"r{len(self._bindings) - 1}"

    def _unknown(self, sort: str, low: int = 0, high: int = 0) -> str:
        name = f"u{len(self._declarations)}"
        self._declarations.append(f"(declare-const {name} {sort})\n")
        if sort == "Real":
            self._constraints.append(f"(<= {number(low)} {name} {number(high)})")
        return name

    def _read(self, term: Term, view: View, operands: list[list[str]]) -> list[str]:
        if term.op is Op.ITE:
            return [f"(ite {operands[0][0]} {a} {b})" for a, b in zip(operands[1], operands[2], strict=True)]
        if isinstance(view, Sort):
            return self._float(term, view, operands)
        if view == "truth":
            return [self._truth(term, operands)]
        if operands:
            (a,), (b,) = operands
            return [f"(ite (< {a} {b}) {a} {b})" if term.op in (Op.SMIN, Op.UMIN) else f"(ite (< {a} {b}) {b} {a})"]
        if term.value is not None:
            return [number(to_signed(term.value, term.sort.width) if view == "signed" else term.value)]
        low = ~(term.sort.mask >> 1) if view == "signed" else 0
        return [self._unknown("Real", low, low + term.sort.mask)]

    def _float(self, term: Term, sort: Sort, operands: list[list[str]]) -> list[str]:
        if term.value is not None:
            return _float_constant(sort, softfloat.encode(sort, term.value) if term.sort is sort else term.value)
        if not operands:
            rank, negative = self._unknown("Real", -sort.infinity_bits, sort.infinity_bits), self._unknown("Bool")
            self._constraints.append(f"(ite {negative} (<= {rank} 0) (>= {rank} 0))")
            return [rank, self._unknown("Bool"), negative]
        if len(operands[0]) == 1:
            # The same bits are also compared as an integer, signed or not.
            (whole,), half = operands[0], 1 << (sort.width - 1)
            size = self._bind(
                f"(ite (< {whole} 0) (+ {whole} {half}) (ite (< {whole} {half}) {whole} (- {whole} {half})))"
            )
            negative = self._bind(f"(or (< {whole} 0) (>= {whole} {half}))")
            return [f"(ite {negative} (- {size}) {size})", f"(> {size} {sort.infinity_bits})", negative]
        (rank, nan, negative), other = operands[0], operands[-1]
        if term.op is Op.FNEG:
            return [f"(- {rank})", nan, f"(not {negative})"]
        if term.op is Op.FABS:
            return [f"(ite {negative} (- {rank}) {rank})", nan, "false"]
        if term.op not in (Op.FMIN, Op.FMAX):
            return operands[0]
        low, high = operands if term.op is Op.FMIN else operands[::-1]
        before = f"(or (< {low[0]} {high[0]}) (and (= {low[0]} {high[0]}) {low[2]}))"
        first = self._bind(f"(or {other[1]} (and (not {nan}) {before}))")
        return [f"(ite {first} {a} {b})" for a, b in zip(operands[0], other, strict=True)]

    def _truth(self, term: Term, operands: list[list[str]]) -> str:
        if term.value is not None:
            return "true" if term.value else "false"
        if not operands:
            return self._unknown("Bool")
        op, kind, a, b = term.op, term.args[0].sort.kind, operands[0], operands[-1]
        if kind == "bool":
            return a[0] if op is Op.TAGGED else f"({CONNECTIVES[op]} {' '.join(part for (part,) in operands)})"
        if kind == "float":
            if op in _FLOAT_TESTS:
                return f"(and (not {a[1]}) (not {b[1]}) ({_FLOAT_TESTS[op]} {a[0]} {b[0]}))"
            return a[1] if op is Op.IS_NAN else f"(or (and {a[1]} {b[1]}) {_identical(a, b)})"
        if op is not Op.EQ:
            if any(arg.value is not None for arg in term.args):
                self._constraints.append(f"(or (<= (+ {a[0]} 1) {b[0]}) (>= {a[0]} {b[0]}))")
            return f"(< {a[0]} {b[0]})"
        equal = self._unknown("Bool")
        for a, b in zip(operands[::2], operands[1::2], strict=True):
            same = f"(= {a[0]} {b[0]})" if len(a) == 1 else _identical(a, b)
            # Two NaNs may or may not have the same bits.
            self._constraints.append(f"(or (= {equal} {same}) {'false' if len(a) == 1 else f'(and {a[1]} {b[1]})'})")
        return equal


def _applies(goal: Goal) -> bool:
    orders = (*_INTEGER_VIEWS, *_FLOAT_TESTS, Op.FMIN, Op.FMAX)
    between_unknowns = (term.op in orders and all(arg.value is None for arg in term.args) for term in goal.terms)
    return sum(between_unknowns) >= _MIN_COMPARISONS


def _order(goal: Goal, budget: Budget) -> Outcome:
    reply = budget.session.ask(Query(Ordering(goal.conjuncts).text, budget.seconds, "QF_LRA"))
    if reply.status == "unsat":
        return Proved()
    return GaveUp("it depends on more than the values' order") if reply.status == "sat" else unanswered(reply.reason)


ORDERING = Step(
    name="ordering",
    trusts="warpproof's reading of comparisons and selections over the real numbers",
    applies=_applies,
    run=_order,
    keeps_to_budget=True,
)
