"""Terms that only move bits: shifts and masks by constants, packing and unpacking."""

from collections.abc import Iterator
from typing import NamedTuple

from gpuspec.terms import Op, Term, bits, const
from gpuspec.terms import build as T


class Slice(NamedTuple):
    source: Term | None  # None for constant bits, which are then in `start`
    start: int
    width: int

    def part(self, low: int, width: int) -> "Slice":
        start = self.start + low if self.source is not None else (self.start >> low) & ((1 << width) - 1)
        return Slice(self.source, start, width)

    def term(self) -> Term:
        return (
            const(bits(self.width), self.start)
            if self.source is None
            else T.extract(self.source, self.start, self.width)
        )


Slices = tuple[Slice, ...]  # lowest bits first


def _merged(slices: list[Slice]) -> Slices:
    merged: list[Slice] = []
    for piece in slices:
        last = merged[-1] if merged else None
        if not piece.width:
            continue
        if last is not None and last.source is piece.source is None:
            merged[-1] = Slice(None, last.start | piece.start << last.width, last.width + piece.width)
        elif last is not None and last.source is piece.source and last.start + last.width == piece.start:
            merged[-1] = Slice(last.source, last.start, last.width + piece.width)
        else:
            merged.append(piece)
    return tuple(merged)


def _cut(slices: Slices, low: int, width: int) -> list[Slice]:
    pieces, at = [], 0
    for piece in slices:
        start, end = max(low, at), min(low + width, at + piece.width)
        if start < end:
            pieces.append(piece.part(start - at, end - start))
        at += piece.width
    return pieces


def _runs(slices: Slices) -> Iterator[Slice]:
    """With each constant cut into runs of equal bits."""
    for piece in slices:
        while piece.source is None and piece.width:
            changes = ~piece.start if piece.start & 1 else piece.start
            run = min((changes & -changes).bit_length() - 1 if changes else piece.width, piece.width)
            yield piece.part(0, run)
            piece = piece.part(run, piece.width - run)
        if piece.width:
            yield piece


def _aligned(first: Slices, second: Slices) -> Iterator[tuple[Slice, Slice]]:
    left, right = list(_runs(first))[::-1], list(_runs(second))[::-1]
    while left:
        width = min(left[-1].width, right[-1].width)
        yield left[-1].part(0, width), right[-1].part(0, width)
        for side in (left, right):
            piece = side.pop()
            if piece.width > width:
                side.append(piece.part(width, piece.width - width))


def _bitwise(op: Op, a: Slice, b: Slice) -> list[Slice] | None:
    if a == b:
        return [Slice(None, 0, a.width) if op is Op.XOR else a]
    for fixed, other in ((a, b), (b, a)):
        if fixed.source is None and not (op is Op.XOR and fixed.start):
            return [other if bool(fixed.start) == (op is Op.AND) else fixed]
    return None


def _selected(condition: Term, a: Slice, b: Slice) -> list[Slice] | None:
    if a == b:
        return [a]
    if a.source is None and b.source is None and a.width == 1:
        return [Slice(T.from_bool(condition if a.start else T.not_(condition), bits(1)), 0, 1)]
    return None


class Wiring:
    def __init__(self) -> None:
        self._slices: dict[Term, Slices] = {}
        self._first: dict[Slices, Term] = {}

    def of(self, term: Term) -> Slices:
        whole = Slice(term, 0, term.sort.width) if term.value is None else Slice(None, term.value, term.sort.width)
        return self._slices.get(term, (whole,))

    def _wire(self, term: Term) -> list[Slice] | None:
        op, args, width = term.op, term.args, term.sort.width
        if op is Op.EXTRACT:
            return _cut(self.of(args[0]), term.param, width)
        if op is Op.CONCAT:
            return [*self.of(args[1]), *self.of(args[0])]
        if op is Op.ZEXT:
            return [*self.of(args[0]), Slice(None, 0, width - args[0].sort.width)]
        if op in (Op.SHL, Op.LSHR) and args[1].value is not None:
            count = min(args[1].value, width)
            kept = _cut(self.of(args[0]), 0 if op is Op.SHL else count, width - count)
            return [Slice(None, 0, count), *kept] if op is Op.SHL else [*kept, Slice(None, 0, count)]
        if op not in (Op.AND, Op.OR, Op.XOR, Op.ADD, Op.ITE):
            return None
        a, b = self.of(args[-2]), self.of(args[-1])
        if len(a) == len(b) == 1 and a[0].source is not None and b[0].source is not None:
            return None
        pieces: list[Slice] = []
        for x, y in _aligned(a, b):
            if op is Op.ADD:
                zeros = Slice(None, 0, x.width)
                piece = [y] if x == zeros else [x] if y == zeros else None
            else:
                piece = _selected(args[0], x, y) if op is Op.ITE else _bitwise(op, x, y)
            if piece is None:
                return None
            pieces += piece
        return pieces

    def canonical(self, term: Term) -> Term:
        if term.op is Op.EQ and term.args[0].sort.kind == "bits" and term.args[1].value is not None:
            return self._compared(term)
        pieces = self._wire(term) if term.sort.kind == "bits" else None
        if pieces is None:
            return term
        slices = self._slices[term] = _merged(pieces)
        if term.op is Op.AND and term.args[0].op is Op.CONCAT and slices[1:] == (Slice(None, 0, slices[-1].width),):
            return T.resize(slices[0].term(), term.sort.width)  # so that it no longer mentions the masked parts
        return slices[0].term() if len(slices) == 1 else self._first.setdefault(slices, term)

    def _compared(self, term: Term) -> Term:
        """A masked field against a constant is a test of the field."""
        slices, wanted = self.of(term.args[0]), self.of(term.args[1])[0]
        if len(slices) == 1 or sum(piece.source is not None for piece in slices) != 1:
            return term
        tests, at = [], 0
        for piece in slices:
            tests.append(T.eq(piece.term(), wanted.part(at, piece.width).term()))
            at += piece.width
        return T.all_of(tests)
