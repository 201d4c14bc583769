"""Matrices that are distributed over a warp. A row of eight 16-bit elements lies in four adjacent lanes."""

import re
from collections.abc import Mapping
from functools import partial

from gpuspec.terms import Sort, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.decoding.operands import U32, U64, Names, destination, expect
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.syntax import parts
from warpproof.simt import program as ir

_Results = Mapping[int, tuple[Term, ...]]
_LANES, _ROWS, _ROW_BYTES = 32, 8, 16
_WHOLE_WARP = const(U32, -1)
_TRANSFER_WORDS = {"sync", "aligned", "m8n8", "b16"}
_SHARED = {"shared", "shared::cta"}
_PRODUCT = re.compile(
    r"mma\.sync\.aligned\.m(?P<rows>8|16)n8k\d+\.row\.col(\.satfinite)?\.(?P<result>f16|f32|f64|s32)\."
)


def _cell(lane: int, half: int, *, transposed: bool) -> tuple[int, int]:
    """The row and column of one half of a lane's register."""
    row, column = lane // 4, 2 * (lane % 4) + half
    return (column, row) if transposed else (row, column)


def _fragments(count: int, transposed: bool, _: ir.Lanes, sources: list[ir.Lanes]) -> _Results:
    def register(lane: int, matrix: int) -> Term:
        cells = [_cell(lane, half, transposed=transposed) for half in (1, 0)]
        return T.concat(*[T.extract(sources[0][_ROWS * matrix + row], 16 * column, 16) for row, column in cells])

    return {lane: tuple(register(lane, matrix) for matrix in range(count)) for lane in range(_LANES)}


def _rows(transposed: bool, _: ir.Lanes, sources: list[ir.Lanes]) -> _Results:
    found = {}
    for matrix, registers in enumerate(sources):
        cells = {
            _cell(lane, half, transposed=transposed): T.extract(registers[lane], 16 * half, 16)
            for lane in range(_LANES)
            for half in (0, 1)
        }
        for row in range(_ROWS):
            found[_ROWS * matrix + row] = (T.concat(*[cells[row, column] for column in reversed(range(_ROWS))]),)
    return found


def transfer(operation: Operation, names: Names) -> list[ir.Instruction]:
    label, *modifiers = operation.opcode.split(".")
    words, transposed = set(modifiers), "trans" in modifiers
    count = next((n for n in (1, 2, 4) if words - _SHARED - {"trans"} == {*_TRANSFER_WORDS, f"x{n}"}), None)
    if count is None:
        raise Unsupported(f"there is no model of {operation.opcode}")
    is_store = label == "stmatrix"
    place, data = expect(operation.operands, 2)[:: 1 if is_store else -1]
    registers = expect(parts(data, "{"), count)
    instruction = ir.MatrixTransfer(
        name=operation.opcode,
        label=label,
        mask=_WHOLE_WARP,
        address=names.address(place, "shared" if words & _SHARED else None),
        rows=_ROWS * count,
        row_size=_ROW_BYTES,
        sources=tuple(names.source(each, U32) for each in registers) if is_store else (),
        destinations=() if is_store else tuple(destination(each, U32) for each in registers),
        function=partial(_rows, transposed) if is_store else partial(_fragments, count, transposed),
    )
    return [instruction]


def _open_sum(values: list[Term], sort: Sort) -> Term:
    """Of the parts of those that are not constants."""
    unknown = [value for value in values if value.value is None]
    pieces = [T.extract(value, low, sort.width) for value in unknown for low in range(0, value.sort.width, sort.width)]
    return T.balanced(T.add, pieces, const(sort, 0))


def _product(rows: int, element: Sort, counts: list[int], _: ir.Lanes, sources: list[ir.Lanes]) -> _Results:
    """Each element may be anything. Its row, column and addend are mixed in, so that it is seen what it rests on."""
    left, right, addends = sources[: counts[0]], sources[counts[0] : -counts[2]], sources[-counts[2] :]
    bands = rows // _ROWS  # the registers of the left factor cycle through these

    def line(registers: list[ir.Lanes], number: int) -> Term:
        return _open_sum([each[lane] for each in registers for lane in range(4 * number, 4 * number + 4)], element)

    of_row = {(band, row): line(left[band::bands], row) for band in range(bands) for row in range(_ROWS)}
    of_column = [line(right, column) for column in range(_ROWS)]

    def results(lane: int) -> tuple[Term, ...]:
        whole, width = T.concat(*[each[lane] for each in reversed(addends)]), element.width
        cells = []
        for place in range(2 * bands):
            row, column = _cell(lane, place % 2, transposed=False)
            mixed = T.add(T.add(of_row[place // 2, row], of_column[column]), T.extract(whole, place * width, width))
            cells.append(T.add(nondeterministic("overapproximation", "an element of a matrix product", element), mixed))
        packed = len(cells) // len(addends)
        return tuple(T.concat(*reversed(cells[at : at + packed])) for at in range(0, len(cells), packed))

    return {lane: results(lane) for lane in range(_LANES)}


def multiply(operation: Operation, names: Names) -> list[ir.Instruction]:
    opcode = operation.opcode
    form = _PRODUCT.match(opcode.replace(".kind::f8f6f4", "").replace(".rn", ""))
    # With 16-bit factors, m8n8k4 is four separate products.
    if form is None or ("m8n8k4" in opcode and form["result"] != "f64") or len(operation.operands) != 4:
        raise Unsupported(f"there is no model of {opcode}")
    rows, element = int(form["rows"]), bits(int(form["result"][1:]))
    sort = U64 if element is U64 else U32
    results, *factors = (parts(each, "{") for each in operation.operands)
    if not len(results) == len(factors[2]) == rows * _ROWS * element.width // _LANES // sort.width:
        raise Unsupported(f"there is no model of {opcode} with an addend of another type than its result")
    instruction = ir.MatrixProduct(
        name=opcode,
        label="mma",
        mask=_WHOLE_WARP,
        sources=tuple(names.source(each, sort) for factor in factors for each in factor),
        destinations=tuple(destination(each, sort) for each in results),
        function=partial(_product, rows, element, list(map(len, factors))),
        sort=sort,
    )
    return [instruction]
