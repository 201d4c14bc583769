"""Tensor-core products of whole tiles, on NumPy arrays."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from gpuspec import formats, tracing
from gpuspec.evaluator import Array, Program, storage
from gpuspec.oracle.arrays import numpy_dtype, to_raw
from gpuspec.ptx import matrices
from gpuspec.ptx.fragments import WIDTHS
from gpuspec.ptx.matrices import Product
from gpuspec.terms import Sort, Symbol, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.values.base import Value, boolean
from gpuspec.values.floats import bf16, f16, f32, f64
from gpuspec.values.integers import sint, uint

_KINDS: dict[str, type[Value]] = {
    "b1": boolean, "f16": f16, "bf16": bf16, "tf32": f32, "f32": f32, "f64": f64,
    "e4m3": formats.e4m3, "e5m2": formats.e5m2,
}  # fmt: skip
_ELEMENTS_AT_ONCE = 1 << 12  # of the result, which keeps their products in the processor's cache


def value_kind(element: str) -> type[Value]:
    return _KINDS.get(element) or (sint if element.startswith("s") else uint)(WIDTHS[element])


def _function(define: Callable[[list[Term]], Term], sorts: list[Sort]) -> Callable[[Sequence[Array]], Array]:
    """A definition that proofs use, on one flat array for each operand."""
    operands = [T.var(Symbol("operand", serial=number), sort) for number, sort in enumerate(sorts)]
    with tracing.apart():
        program = Program([define(operands)])
    return lambda arrays: program.run(dict(zip(operands, arrays, strict=True)), len(arrays[0]))[0]


class _Instruction:
    def __init__(self, form: Product) -> None:
        self._per_factor = 32 if form.types[0] == "b1" else 1  # elements
        self.factors = count = form.shape[2] // self._per_factor
        a, b, c = (bits(WIDTHS[element]) for element in form.types[:3])
        self._factor = [
            _function(lambda elements: form.line(0, elements)[0], [a] * self._per_factor),
            _function(lambda elements: form.line(1, elements)[0], [b] * self._per_factor),
        ]
        factor = form.line(0, [const(a, 0)] * self._per_factor)[0].sort
        self.run = _function(lambda x: form.element(x[:count], x[count:-1], x[-1]), [*[factor] * 2 * count, c])

    def lines(self, which: int, elements: Array) -> Array:
        """As `Product.line`, with k as the first axis."""
        parts = [
            elements[first :: self._per_factor].astype(f"u{elements.itemsize}") for first in range(self._per_factor)
        ]
        return self._factor[which]([part.reshape(-1) for part in parts]).reshape(parts[0].shape)


_instruction = cache(_Instruction)


def multiply_bits(form: Product, a: Array, b: Array, c: Array) -> Array:
    """As `mma`, on the bits of each element. The arrays have three axes, of which the first counts tiles."""
    instruction = _instruction(form)
    rows, columns = instruction.lines(0, a.transpose(2, 0, 1)), instruction.lines(1, b.transpose(1, 0, 2))
    addends, result = c.reshape(-1), np.empty(c.size, storage(bits(WIDTHS[form.types[3]])))
    for start in range(0, c.size, _ELEMENTS_AT_ONCE):
        piece = slice(start, min(start + _ELEMENTS_AT_ONCE, c.size))
        tile, row, column = np.unravel_index(np.arange(piece.start, piece.stop), c.shape)
        totals = addends[piece]
        for first in range(0, len(rows), instruction.factors):
            step = slice(first, first + instruction.factors)
            totals = instruction.run([*rows[step, tile, row], *columns[step, tile, column], totals])
        result[piece] = totals
    return result.reshape(c.shape)


def mma(opcode: str, a: Any, b: Any, c: Any = None) -> Array:
    """a @ b + c, bit for bit as Hopper's `mma.sync` or `wmma.mma` with this opcode computes it. c is zero by default.

    The last two axes are rows and columns, and any others broadcast. Rows and columns may be any in number. The inner
    size is a multiple of the instruction's k, and each instruction's result is the addend of the next.
    """
    form = matrices.product(opcode)
    kinds, k = [value_kind(element) for element in form.types], form.shape[2]
    a, b = to_raw(kinds[0], a, "a"), to_raw(kinds[1], b, "b")
    c = np.zeros((), storage(kinds[2].sort)) if c is None else to_raw(kinds[2], c, "c")
    if a.ndim < 2 or b.ndim < 2 or a.shape[-1] != b.shape[-2]:
        raise ValueError(f"a must be m by k and b must be k by n, but their shapes are {a.shape} and {b.shape}")
    if a.shape[-1] % k or not a.shape[-1]:
        raise ValueError(f"the inner size must be a multiple of {k}, not {a.shape[-1]}; pad it as the kernel does")
    if a.shape[-1] > k and form.types[2] != form.types[3]:
        raise ValueError(f"the inner size must be {k}, since the result of {opcode} cannot be its next addend")
    tiles, size = np.broadcast_shapes(a.shape[:-2], b.shape[:-2], c.shape[:-2]), (a.shape[-2], b.shape[-1])
    a, b, c = (
        np.broadcast_to(x, (*tiles, *shape)).reshape(int(np.prod(tiles)), *shape)
        for x, shape in ((a, a.shape[-2:]), (b, b.shape[-2:]), (c, size))
    )
    return multiply_bits(form, a, b, c).reshape(*tiles, *size).view(numpy_dtype(kinds[3]))
