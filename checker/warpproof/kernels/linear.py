"""A term as a sum of multiples of other terms, modulo its width."""

from collections import defaultdict
from typing import NamedTuple

from gpuspec.terms import INT, Op, Sort, Term, const
from gpuspec.terms import build as T


class Sum(NamedTuple):
    """An addend that is wider than the sort counts with its low bits."""

    sort: Sort
    addends: dict[Term, int]
    constant: int

    def plus(self, other: "Sum", factor: int = 1) -> "Sum":
        addends = defaultdict(int, self.addends)
        for addend, own in other.addends.items():
            addends[addend] += factor * own
        mask = -1 if self.sort is INT else self.sort.mask
        kept = {addend: total & mask for addend, total in addends.items() if total & mask}
        return Sum(self.sort, kept, (self.constant + factor * other.constant) & mask)

    def without(self, addend: Term) -> "Sum":
        return self._replace(addends={other: factor for other, factor in self.addends.items() if other is not addend})

    @property
    def is_zero(self) -> bool:
        return not self.addends and not self.constant

    @property
    def term(self) -> Term:
        total = const(self.sort, 0)
        for addend, factor in self.addends.items():
            total = T.add(total, T.mul(fitted(addend, self.sort), const(self.sort, factor)))
        return T.add(total, const(self.sort, self.constant))


def fitted(addend: Term, sort: Sort) -> Term:
    return addend if addend.sort is sort else T.extract(addend, 0, sort.width)


def _parts(term: Term, sort: Sort) -> list[tuple[Term, int]] | None:
    """None for an addend."""
    args = term.args
    match term.op:
        case Op.ADD | Op.SUB:
            return [(args[0], 1), (args[1], 1 if term.op is Op.ADD else -1)]
        case Op.MUL if args[1].value is not None:
            return [(args[0], args[1].value)]
        case Op.SHL if args[1].value is not None:
            return [(args[0], 1 << args[1].value)]
        case Op.NOT:
            return [(args[0], -1), (const(term.sort, 1), -1)]
        case Op.EXTRACT if term.param == 0:
            return [(args[0], 1)]
        case Op.ZEXT | Op.SEXT if args[0].sort.width >= sort.width:
            return [(args[0], 1)]
    return None


def as_sum(term: Term) -> Sum:
    sort = term.sort
    sums: dict[Term, Sum] = {}
    pending = [term]
    while pending:
        part = pending[-1]
        parts = _parts(part, sort) if part.value is None else None
        if missing := [arg for arg, _ in parts or () if arg not in sums]:
            pending += missing
            continue
        total = Sum(sort, {}, 0)
        if parts is None:
            total = total.plus(Sum(sort, {part: 1}, 0) if part.value is None else Sum(sort, {}, part.value))
        for arg, factor in parts or ():
            total = total.plus(sums[arg], factor)
        sums[pending.pop()] = total
    return sums[term]


def difference(a: Term, b: Term) -> Sum:
    return as_sum(a).plus(as_sum(b), -1)
