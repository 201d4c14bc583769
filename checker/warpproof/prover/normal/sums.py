"""Bit-vectors as sums modulo their width, so that a butterfly, a scan and a loop are seen to add the same things."""

from collections.abc import Callable

from gpuspec.terms import BOOL, TRUE, Op, Sort, Term, const
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from warpproof.prover.normal.wiring import Wiring

# Summand -> coefficient, never zero. A Boolean counts as 0 or 1, so TRUE carries the constant.
Sum = dict[Term, int]
_MAX_GATED = 4
_MAX_SUMMANDS = 4096
_MAX_RESPELLED = 12


def _combined(a: Sum, b: Sum, factor: int, mask: int) -> Sum:
    """a + factor * b."""
    if factor == 1 and len(b) > len(a):
        a, b = b, a
    total = a.copy()
    for summand, coefficient in b.items():
        if updated := (total.get(summand, 0) + factor * coefficient) & mask:
            total[summand] = updated
        else:
            total.pop(summand, None)
    return total


def _flag(condition: Term, mask: int) -> Sum:
    if condition.value is not None:
        return {TRUE: 1} if condition.value else {}
    return {TRUE: 1, condition.args[0]: mask} if condition.op is Op.NOT else {condition: 1}


def _as_term(total: Sum, sort: Sort) -> Term:
    parts = [
        T.mul(T.from_bool(summand, sort) if summand.sort is BOOL else summand, const(sort, coefficient))
        for summand, coefficient in sorted(total.items(), key=lambda item: item[0].order)
    ]
    return T.balanced(T.add, parts, const(sort, 0))


class Sums:
    def __init__(self, wiring: Wiring, normalise: Callable[[Term], Term]) -> None:
        self._wiring, self._normalise = wiring, normalise
        self._sums: dict[Term, Sum] = {}
        self._first: dict[tuple[Sort, int], list[Term]] = {}

    def of(self, term: Term) -> Sum:
        if term.value is not None:
            return {TRUE: term.value} if term.value else {}
        return self._sums.get(term) or {term: 1}

    def _bits(self, term: Term, *, weighted: bool) -> Sum:
        total: Sum = {}
        at = 0
        for piece in self._wiring.of(term):
            for index in range(piece.width if piece.source is not None or piece.start else 0):
                flag = _flag(self._normalise(T.bit(piece.part(index, 1).term(), 0)), term.sort.mask)
                total = _combined(total, flag, 1 << (at + index) if weighted else 1, term.sort.mask)
            at += piece.width
        return total

    def _truncated(self, term: Term) -> Sum:
        total: Sum = {}
        for summand, coefficient in self.of(term.args[0]).items():
            narrow = {summand: 1}
            if summand.sort is not BOOL:
                narrow = self.of(self._normalise(T.extract(summand, 0, term.sort.width)))
            total = _combined(total, narrow, coefficient, term.sort.mask)
        return total

    def _selected(self, term: Term) -> Sum | None:
        """c ? s + x : s is s + (c ? x : 0)."""
        condition, mask = term.args[0], term.sort.mask
        a, b = self.of(term.args[1]), self.of(term.args[2])
        if abs(len(a) - len(b)) > _MAX_GATED:
            return None
        difference = _combined(a, b, -1, mask)
        shared = any(a[summand] == b.get(summand) for summand in a if summand is not TRUE)
        if len(difference) > _MAX_GATED or not (shared or difference.keys() <= {TRUE} or not a or not b):
            return None
        if len(b) > len(a):
            condition, b, difference = T.not_(condition), a, _combined({}, difference, -1, mask)
        for summand, coefficient in difference.items():
            if summand.sort is BOOL:
                gated = _flag(T.and_(condition, summand), mask)
            else:
                gated = {T.ite(condition, summand, const(term.sort, 0)): 1}
            b = _combined(b, gated, coefficient, mask)
        return b

    def _sum(self, term: Term) -> Sum | None:
        op, args, mask = term.op, term.args, term.sort.mask
        if op in (Op.ADD, Op.SUB):
            return _combined(self.of(args[0]), self.of(args[1]), 1 if op is Op.ADD else -1, mask)
        if op in (Op.MUL, Op.SHL) and args[1].value is not None:
            factor = args[1].value if op is Op.MUL else 1 << min(args[1].value, term.sort.width)
            return _combined({}, self.of(args[0]), factor, mask)
        if op is Op.NOT:
            return _combined({TRUE: mask}, self.of(args[0]), -1, mask)
        if op is Op.POPC:
            return self._bits(args[0], weighted=False)
        if op is Op.ITE:
            return self._selected(term)
        if op is Op.EXTRACT and term.param == 0 and term.sort.width > 1 and args[0] in self._sums:
            return self._truncated(term)
        if op is Op.ZEXT and args[0] in self._sums:
            inner = self.of(args[0])
            if all(summand.sort is BOOL for summand in inner) and sum(inner.values()) <= args[0].sort.mask:
                return inner
        pieces = self._wiring.of(term)
        if len(pieces) > 1 and [piece.width for piece in pieces if piece.source is not None] == [1]:
            return self._bits(term, weighted=True)
        return None

    def canonical(self, term: Term) -> Term:
        if term.op is Op.EQ and term.args[0].sort.kind == "bits":
            return self._compared(term)
        if term.op in (Op.ULT, Op.SLT) and term.args[0].sort.kind == "bits":
            return self._ordered(term)
        total = self._sum(term) if term.sort.kind == "bits" else None
        if total is None or total == {term: 1} or len(total) > _MAX_SUMMANDS:
            return term
        if total.keys() <= {TRUE} or (list(total.values()) == [1] and next(iter(total)).sort is not BOOL):
            return _as_term(total, term.sort)
        self._sums[term] = total
        candidates = self._first.setdefault((term.sort, hash(frozenset(total.items()))), [])
        for candidate in candidates:
            if self._sums[candidate] == total:
                return candidate
        candidates.append(term)
        return term

    def _compared(self, term: Term) -> Term:
        """Cancels what both sides add."""
        (a, b), sort = map(self.of, term.args), term.args[0].sort
        if not any(summand in b for summand in a if summand is not TRUE):
            return term
        difference = _combined(a, b, -1, sort.mask)
        if len(difference) > max(len(a) + len(b) - 3, _MAX_RESPELLED):
            return term  # one summand is not worth the shape of a long sum
        left = {summand: factor for summand, factor in difference.items() if factor <= sort.mask >> 1}
        right = _combined(left, difference, -1, sort.mask)
        return T.eq(_as_term(left, sort), _as_term(right, sort))

    def _ordered(self, term: Term) -> Term:
        """Two counts of conditions cannot wrap, so what both count cancels under `<` as well."""
        (a, b), sort = map(self.of, term.args), term.args[0].sort
        if not any(summand in b for summand in a if summand is not TRUE):
            return term
        for count in (a, b):
            weights = {summand: to_signed(factor, sort.width) for summand, factor in count.items()}
            start = weights.pop(TRUE, 0)
            fits = start + sum(min(w, 0) for w in weights.values()) >= 0
            fits &= start + sum(max(w, 0) for w in weights.values()) <= sort.mask >> 3
            if not fits or any(summand.sort is not BOOL for summand in count):
                return term
        return T.slt(_as_term(_combined(a, b, -1, sort.mask), sort), const(sort, 0))
