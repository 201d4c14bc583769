"""Where the elements of a matrix lie among a warp's registers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from gpuspec.terms import Sort, Term, bits
from gpuspec.terms import build as T

LANES = 32
WIDTHS = {
    "b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "b16": 16, "f16": 16, "bf16": 16,
    "tf32": 32, "f32": 32, "s32": 32, "f64": 64,
}  # fmt: skip
Registers: TypeAlias = Sequence[Mapping[int, Term]]  # each by lane
Matrix: TypeAlias = Sequence[Sequence[Term]]  # by rows
Cell: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Fragment:
    """A matrix is cut into blocks of 8 lines. A line lies in 4 adjacent lanes, each of which holds `run` elements.

    The lines are rows, or columns if it is `transposed`. A lane's elements fill its registers from the lowest bit.
    """

    rows: int
    columns: int
    element: str
    run: int
    transposed: bool = False
    # After a block comes the one of the next 8 lines, in pairs; or the next along the same lines.
    order: Literal["pairs", "along"] = "pairs"
    copies: int = 1  # of the whole. A product reads only the first.

    @property
    def width(self) -> int:
        return WIDTHS[self.element]

    @property
    def sort(self) -> Sort:
        """Of a register."""
        return bits(max(self.width, 32))

    @property
    def packed(self) -> int:
        """How many elements a register holds."""
        return self.sort.width // self.width

    @property
    def registers(self) -> int:
        return self.copies * self.rows * self.columns // (LANES * self.packed)

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """For each lane, the row and column of each of its elements."""
        lines, length = (self.columns, self.rows) if self.transposed else (self.rows, self.columns)
        together = 16 if self.order == "pairs" else 8
        blocks = [(line, start) for line in range(0, lines, 8) for start in range(0, length, 4 * self.run)]
        blocks.sort(key=lambda block: (block[0] // together, block[1], block[0]))

        def of_lane(lane: int) -> list[Cell]:
            first = lane % 4 * self.run
            cells = [(line + lane // 4, start + first + n) for line, start in blocks for n in range(self.run)]
            return [(column, row) for row, column in cells] if self.transposed else cells

        return [of_lane(lane) * self.copies for lane in range(LANES)]

    def matrix(self, registers: Registers) -> list[list[Term]]:
        found: dict[Cell, Term] = {}
        for lane, cells in enumerate(self.cells):
            for slot, cell in enumerate(cells[: len(cells) // self.copies]):
                register, place = divmod(slot, self.packed)
                found[cell] = T.extract(registers[register][lane], place * self.width, self.width)
        return [[found[row, column] for column in range(self.columns)] for row in range(self.rows)]

    def spread(self, matrix: Matrix) -> dict[int, tuple[Term, ...]]:
        """Each lane's registers."""

        def registers(cells: list[Cell]) -> tuple[Term, ...]:
            elements = [matrix[row][column] for row, column in cells]
            starts = range(0, len(elements), self.packed)
            return tuple(T.concat(*reversed(elements[start : start + self.packed])) for start in starts)

        return {lane: registers(cells) for lane, cells in enumerate(self.cells)}


def operand(which: str, shape: tuple[int, int, int], element: str, *, wmma: bool) -> Fragment:
    """Of the matrix a, b, c or d in a product of this m, n and k. The layouts of `wmma` are those of an H100."""
    m, n, k = shape
    # Where m is the short side, `wmma` computes the transposed product.
    swapped = wmma and m < n
    if which in "cd":
        return Fragment(m, n, element, 2, transposed=swapped)
    rows, columns = (m, k) if which == "a" else (k, n)
    is_left = (which == "a") != swapped
    copies = 16 * LANES // (rows * columns) if wmma and element == "f16" else 1
    run = max(32 // WIDTHS[element], 1)
    return Fragment(rows, columns, element, run, which == "b", "pairs" if is_left else "along", copies)


# ---- ldmatrix, stmatrix and movmatrix, whose matrices have 8 by 8 elements of 16 bits

_SQUARE = {transposed: Fragment(8, 8, "b16", 2, transposed) for transposed in (False, True)}


def from_rows(rows: Sequence[Term], *, transposed: bool) -> dict[int, tuple[Term, ...]]:
    """Each lane's register of each matrix, from 8 rows of 128 bits for each."""
    elements = [[T.extract(row, 16 * column, 16) for column in range(8)] for row in rows]
    matrices = [_SQUARE[transposed].spread(elements[first : first + 8]) for first in range(0, len(rows), 8)]
    return {lane: tuple(matrix[lane][0] for matrix in matrices) for lane in range(LANES)}


def to_rows(registers: Registers, *, transposed: bool) -> list[Term]:
    return [T.concat(*reversed(row)) for register in registers for row in _SQUARE[transposed].matrix([register])]


def transpose(register: Mapping[int, Term]) -> dict[int, tuple[Term, ...]]:
    return _SQUARE[True].spread(_SQUARE[False].matrix([register]))
