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
    """Factors go from the root down, so a sum of many shared parts costs no more than it has parts."""
    sort, parts_of, order = term.sort, dict[Term, list[tuple[Term, int]] | None](), []
    pending = [(term, False)]
    while pending:
        part, is_done = pending.pop()
        if is_done:
            order.append(part)
        elif part not in parts_of:
            parts = parts_of[part] = _parts(part, sort) if part.value is None else None
            pending += [(part, True), *[(arg, False) for arg, _ in reversed(parts or ())]]
    factors = defaultdict(int, {term: 1})
    for part in reversed(order):
        for arg, factor in parts_of[part] or ():
            factors[arg] += factor * factors[part]
    leaves = [part for part in order if parts_of[part] is None]
    addends = {leaf: factors[leaf] for leaf in leaves if leaf.value is None}
    constant = sum(leaf.value * factors[leaf] for leaf in leaves if leaf.value is not None)
    return Sum(sort, {}, 0).plus(Sum(sort, addends, constant))


def difference(a: Term, b: Term) -> Sum:
    return as_sum(a).plus(as_sum(b), -1)
