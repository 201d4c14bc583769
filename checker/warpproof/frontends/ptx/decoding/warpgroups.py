"""Products that four warps start together, with factors in shared memory."""

import re
from functools import partial

from gpuspec.terms import BOOL, Term, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.decoding.operands import U32, U64, Names, destination, expect
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Compound, Operand, parts
from warpproof.simt import program as ir

_PRODUCT = re.compile(r"wgmma\.mma_async\.sync\.aligned\.m64n(?P<columns>\d+)k(?P<depth>\d+)\.")
_ROWS, _FIELD = 64, (1 << 14) - 1
_WIDTHS = (1, 8, 4, 2)  # of a swizzled row in chunks, by the descriptor's mode


def chunk_of_factor(lines: int, transposed: bool, fields: int, start: Term, index: Term) -> Term:
    """Where one of a factor's 16-byte chunks lies, in such chunks. It has `lines` rows or columns, of 32 bytes each."""
    leading, stride, width = fields >> 16 & _FIELD, fields >> 32 & _FIELD, _WIDTHS[fields >> 62]
    if fields >> 49 & 7:
        raise Unsupported("a matrix descriptor with a base offset has no model")
    if not transposed:
        digits = [(2, leading if width == 1 else 1), (8, width), (lines // 8, stride)]
    else:
        across, along = (stride, leading) if width == 1 else (leading, stride)
        digits = [(8, width), (2, along), (width, 1), (lines, across)]
    for count, step in digits:
        start = T.add(start, T.mul(T.urem(index, const(U32, count)), const(U32, step)))
        index = T.udiv(index, const(U32, count))
    return T.xor(start, T.and_(T.lshr(start, const(U32, 3)), const(U32, width - 1)))


def _product(operation: Operation, names: Names) -> ir.Instruction:
    if (form := _PRODUCT.match(operation.opcode)) is None:
        raise Unsupported(f"there is no model of {operation.opcode}")
    sums, left, right, accumulates, *flags = expect(operation.operands, 4, 6, 7, 8)
    in_registers = isinstance(left, Compound)
    transposed = [False, False, *flags[2:]][-2:]  # a factor in registers has no such flag
    if not all(each in (0, 1) for each in transposed) or (any(transposed) and form["depth"] != "16"):
        raise MalformedError("only 16-bit factors may be transposed, by a constant")

    def shared(descriptor: Operand, lines: int, is_transposed: object) -> ir.SharedFactor:
        place = partial(chunk_of_factor, lines, bool(is_transposed))
        return ir.SharedFactor(names.source(descriptor, U64), 2 * lines, place)

    factors = [] if in_registers else [shared(left, _ROWS, transposed[0])]
    return ir.WarpgroupProduct(
        destinations=tuple(destination(each, U32) for each in parts(sums, "{")),
        addends=tuple(names.source(each, U32) for each in parts(sums, "{")),
        accumulates=const(BOOL, bool(accumulates)) if isinstance(accumulates, int) else names.source(accumulates, BOOL),
        fragments=tuple(names.source(each, U32) for each in parts(left, "{")) if in_registers else (),
        factors=(*factors, shared(right, int(form["columns"]), transposed[1])),
    )


def warpgroup(operation: Operation, names: Names) -> list[ir.Instruction]:
    match operation.opcode.removesuffix(".sync.aligned"):
        case "wgmma.fence":
            return [ir.WarpgroupStep(kind="fence")]
        case "wgmma.commit_group":
            return [ir.WarpgroupStep(kind="commit")]
        case "wgmma.wait_group":
            if not isinstance(pending := expect(operation.operands, 1)[0], int) or pending < 0:
                raise MalformedError("its operand is no count")
            return [ir.WarpgroupStep(kind="wait", pending=pending)]
    return [_product(operation, names)]
