"""Floats that hold small integers. No sum or product of them rounds, in any order, so they are integer arithmetic."""

import math
from collections import defaultdict
from functools import reduce
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array, Program, storage
from gpuspec.terms import F32, F64, FALSE, Op, Sort, Term, bits, const, postorder, rebuild
from gpuspec.terms import build as T
from gpuspec.terms.products import DotProduct
from warpproof.analysis.intervals import Known, anything, meet, transfer
from warpproof.analysis.ranges import seeds
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome
from warpproof.prover.steps.normalisation import REWRITING
from warpproof.prover.steps.step import Budget, Step

_WORD = bits(32)
_LARGEST = 1 << 30
_MAX_TABULATED_BITS = 8
_FROM_INTEGERS = (Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT)


class _Whole(NamedTuple):
    value: Term  # a signed word
    size: int  # its greatest magnitude
    may_be_minus_zero: bool


def _sum(a: _Whole, b: _Whole) -> _Whole:
    return _Whole(T.add(a.value, b.value), a.size + b.size, a.may_be_minus_zero and b.may_be_minus_zero)


def _product(a: _Whole, b: _Whole) -> _Whole:
    return _Whole(T.mul(a.value, b.value), a.size * b.size, True)


def _held_by(sort: Sort, whole: _Whole | None) -> _Whole | None:
    return (
        whole
        if whole is not None and whole.size <= min(1 << sort.precision, 1 << sort.max_exponent, _LARGEST)
        else None
    )


def _is_a_dot_product(term: Term) -> bool:
    return term.op is Op.MACRO and isinstance(term.param, DotProduct)


class _Tables:
    """The values of terms that rest on one narrow variable. Words with the same values are one term."""

    def __init__(self, terms: list[Term]) -> None:
        self._sole: dict[Term, Term | None] = {}  # None for a term with several variables; a constant has no entry
        words: dict[Term, list[Term]] = defaultdict(list)
        for term in terms:
            self._note(term)
            if term.sort is _WORD and (variable := self._variable(term)) is not None:
                words[variable].append(term)
        self._words: dict[tuple[Term, bytes], Term] = {}
        self.same: dict[Term, Term] = {}
        for variable, some in words.items():
            for term, values in zip(some, self._values(variable, some), strict=True):
                self.same[term] = self._words.setdefault((variable, values.tobytes()), term)

    def _note(self, term: Term) -> None:
        under = {term} if term.op is Op.VAR else {self._sole[arg] for arg in term.args if arg in self._sole}
        if under:
            self._sole[term] = under.pop() if len(under) == 1 and term.op is not Op.ELEMENTARY else None

    def _variable(self, term: Term) -> Term | None:
        variable = self._sole.get(term)
        is_narrow = variable is not None and variable.sort.kind == "bits" and variable.sort.width <= _MAX_TABULATED_BITS
        return variable if is_narrow else None

    @staticmethod
    def _values(variable: Term, terms: list[Term]) -> list[Array]:
        count = 1 << variable.sort.width
        return Program(terms).run({variable: np.arange(count).astype(storage(variable.sort))}, count)

    def whole(self, number: Term) -> _Whole | None:
        """Of a float."""
        for part in postorder([number], self._sole):
            self._note(part)
        if (variable := self._variable(number)) is None:
            return None
        (values,) = self._values(variable, [number])
        if not ((abs(values) <= _LARGEST) & (np.trunc(values) == values)).all():
            return None
        converted = T.float_to_int(_WORD.width, number, "rz", signed=True)
        word = self._words.setdefault((variable, values.astype(np.int32).tobytes()), converted)
        return _Whole(word, int(abs(values).max()), bool(np.signbit(values[values == 0]).any()))


class _Rewriter:
    def __init__(self, goal: Goal) -> None:
        self._bounds, self._tables = seeds(goal.facts), _Tables(postorder(goal.failures))
        self._known: dict[Term, Known | None] = {}
        self._wholes: dict[Term, _Whole | None] = {}
        self.new: dict[Term, Term] = {}
        self.has_removed_a_rounding = False

    def _range(self, word: Term) -> Known:
        for part in postorder([word], self._known):
            known = transfer(part, [self._known[arg] for arg in part.args])
            if known is not None and part in self._bounds:
                known = meet(part.sort.width, known, self._bounds[part])
            self._known[part] = anything(part.sort.width) if known is not None and known.empty else known
        return self._known[word] or anything(word.sort.width)

    def _converted(self, term: Term) -> _Whole:
        (source,), signed = term.args, term.op is Op.SINT_TO_FLOAT
        known = self._range(source)
        size = max(-known.signed_low, known.signed_high) if signed else known.high
        word = T.resize(self.new[source], _WORD.width, signed=signed)
        return self._tables.whole(term) or _Whole(word, size, False)

    def _of_bits(self, sort: Sort, pattern: Term) -> _Whole | None:
        if pattern.op is Op.TO_BITS and pattern.args[0].sort is sort:
            return self._wholes.get(pattern.args[0])
        if _is_a_dot_product(pattern) and pattern.param.addend is sort:
            return self._wholes.get(pattern)
        is_top_of_single = sort.exponent_bits == F32.exponent_bits and pattern.op is Op.EXTRACT
        is_top_of_single = is_top_of_single and pattern.param + sort.width == pattern.args[0].sort.width == F32.width
        if is_top_of_single and (whole := _held_by(sort, self._of_bits(F32, pattern.args[0]))) is not None:
            return whole
        number = T.from_bits(sort, pattern)
        if number not in self._wholes:
            self._wholes[number] = self._constant(number) if number.value is not None else self._tables.whole(number)
        return self._wholes[number]

    @staticmethod
    def _constant(number: Term) -> _Whole | None:
        if not number.value.is_integer():
            return None
        is_minus_zero = number.value == 0 and math.copysign(1, number.value) < 0
        return _Whole(const(_WORD, int(number.value)), abs(int(number.value)), is_minus_zero)

    def _dot_product(self, term: Term) -> _Whole | None:
        dot: DotProduct = term.param
        addend, pairs = dot.parts(term.args)
        if (total := self._of_bits(dot.addend, addend)) is None or total.may_be_minus_zero:
            return None
        for pair in pairs:
            a, b = (self._of_bits(dot.factors, each) for each in pair)
            if a is None or b is None:
                return None
            total = _sum(total, _product(a, b))
        return total if total.size < min(dot.exact_below, _LARGEST) else None

    def _float(self, term: Term) -> _Whole | None:
        if term.value is not None:
            return self._constant(term)
        if term.op in _FROM_INTEGERS:
            return self._converted(term)
        if term.op is Op.FROM_BITS:
            return self._of_bits(term.sort, term.args[0])
        found = [self._wholes.get(arg) for arg in term.args[term.op is Op.ITE :]]
        operands = [each for each in found if each is not None]
        if len(operands) < len(found):
            return None
        match term.op:
            case Op.FCONVERT:
                return operands[0]
            case Op.FNEG:
                return _Whole(T.neg(operands[0].value), operands[0].size, True)
            case Op.FMUL:
                return _product(*operands)
            case Op.FADD | Op.FFMA:
                total = _sum(reduce(_product, operands[:-1]), operands[-1])
                return total._replace(may_be_minus_zero=True) if term.param == "rm" else total
            case Op.ITE:
                a, b = operands
                value = T.ite(self.new[term.args[0]], a.value, b.value)
                return _Whole(value, max(a.size, b.size), a.may_be_minus_zero or b.may_be_minus_zero)
        return None

    def rewritten(self, term: Term) -> Term:
        """Its operands come first."""
        if term.sort.kind == "float":
            whole = self._wholes[term] = _held_by(term.sort, self._float(term))
            if whole is not None and not whole.may_be_minus_zero:
                self.has_removed_a_rounding |= term.op is Op.FFMA
                return T.int_to_float(term.sort, whole.value, signed=True)
        elif _is_a_dot_product(term) and (whole := self._dot_product(term)) is not None:
            self._wholes[term], self.has_removed_a_rounding = whole, True
            return T.to_bits(T.int_to_float(term.param.addend, whole.value, signed=True), const(term.sort, 0))
        elif term.op in (Op.FEQ, Op.IS_NAN):
            values = [whole.value for arg in term.args if (whole := self._wholes.get(arg)) is not None]
            if len(values) == len(term.args):
                return T.eq(*values) if term.op is Op.FEQ else FALSE
        if term in self._tables.same:
            return self._tables.same[term]
        return rebuild(term, tuple([self.new[arg] for arg in term.args]))


def _applies(goal: Goal) -> bool:
    """To tensor cores. Those for doubles are chains of fused multiply-adds."""
    has_products = any(_is_a_dot_product(term) or (term.op is Op.FFMA and term.sort is F64) for term in goal.terms)
    return has_products and any(term.op in _FROM_INTEGERS or _is_a_dot_product(term) for term in goal.terms)


def _as_integers(goal: Goal, budget: Budget) -> Outcome:
    rewriter = _Rewriter(goal)
    for term in postorder(goal.failures):
        rewriter.new[term] = rewriter.rewritten(term)
    if not rewriter.has_removed_a_rounding:
        return GaveUp("no sum of products is of small integers")
    simpler = goal.with_failures([rewriter.new[failure] for failure in goal.failures])
    return budget.driver.run(REWRITING, simpler, budget.seconds)


WHOLE_FLOATS = Step(
    name="whole floats",
    trusts="warpproof's rule that sums and products of small integers do not round",
    applies=_applies,
    run=_as_integers,
)
