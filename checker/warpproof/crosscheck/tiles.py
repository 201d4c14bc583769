"""Operands for tensor cores. Uniform bits would leave one product far above the rest, and so try little."""

from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array
from gpuspec.ptx.fragments import LANES
from warpproof.gpu.matrices import MatrixForm, packed, words_of


class _Format(NamedTuple):
    exponent_bits: int
    fraction_bits: int

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1


_FORMATS = {
    "e4m3": _Format(4, 3), "e5m2": _Format(5, 2), "f16": _Format(5, 10), "bf16": _Format(8, 7),
    "tf32": _Format(8, 23), "f32": _Format(8, 23), "f64": _Format(11, 52),
}  # fmt: skip
_SPREADS = (0, 2, 4, 8, 14, 24, 40, 300)  # of the exponents in one tile


def _floats(random: np.random.Generator, element: str, shape: tuple[int, int], centres: Array, style: Array) -> Array:
    """A row for each tile. Its style has the spread, how short the fractions are, and the shares of zeros and edges."""
    exponent_bits, fraction_bits = kind = _FORMATS[element]
    spread, dropped, zeros, edges = style
    top, full = (1 << exponent_bits) - 1, (1 << fraction_bits) - 1
    exponents = centres + kind.bias + np.rint((random.random(shape) - 0.5) * spread)
    fields = np.clip(exponents, 0, top - (element != "e4m3")).astype(np.uint64)
    shifts = np.rint(dropped * fraction_bits).astype(np.uint64)
    fractions = random.integers(0, full, shape, np.uint64, endpoint=True) >> shifts << shifts
    # Subnormals of every size.
    fractions >>= np.clip(-exponents, 0, random.integers(0, fraction_bits, shape)).astype(np.uint64)
    values = fields << fraction_bits | fractions
    values -= values == top << fraction_bits | full  # which is e4m3's NaN
    infinity = top << fraction_bits
    corners = [1, full, full + 1, kind.bias << fraction_bits, infinity - 1, infinity, infinity + 1, infinity | full]
    values = np.where(random.random(shape) < edges, random.choice(np.array(corners, np.uint64), shape), values)
    values = np.where(random.random(shape) < zeros, 0, values)
    negative = random.random(shape) < random.choice([0.5, 0.5, 0.5, 0, 1], (shape[0], 1))
    width = 1 + exponent_bits + fraction_bits
    return packed((values | negative.astype(np.uint64) << width - 1).astype(f"u{width // 8}"), width)


def draw_words(random: np.random.Generator, form: MatrixForm, tiles: int) -> Array:
    """The products of a tile are near one, the least or the greatest result, or any other; so is the addend."""
    product, each = form.product, (tiles, 1)
    words = random.integers(0, 1 << 32, (tiles, LANES, form.sources // LANES), np.uint32)
    if product is not None and product.has("satfinite"):
        addends = words[..., -words_of(product.fragments[2]) :]
        addends[...] = (addends.view(np.int32) >> random.integers(12, 24, addends.shape)) + (1 << 31)
    if product is None or not product.is_float:
        return words.reshape(tiles, -1)
    a, b, c = (_FORMATS[element].bias for element in product.types[:3])
    scales = [random.integers(*ends, each) for ends in ((-6, 6), (-c - 30, -c + 6), (c - 8, c + 3), (-c, c))]
    scale = np.choose(random.integers(0, len(scales), each), scales)
    left = np.clip(scale // 2 + random.integers(-a, a, each) * random.integers(0, 2, each), -a - 4, a)
    right = np.clip(scale - left, -b - 4, b)
    centres = left, right, left + right + random.choice([0, 0, 0, 3, -3, 10, -10, 24, -24], each)
    spread, dropped = random.choice(_SPREADS, each), random.choice([0, 0, 0, 0.5, 0.9, 1], each)
    edges, parts = random.choice([0, 0.04], each, p=[0.9, 0.1]), []
    for fragment, centre in zip(product.fragments, centres, strict=False):
        zeros = random.choice([0, 0.3, 0.7, 0.9, 1], each, p=[0.55, 0.15, 0.15, 0.1, 0.05])
        shape = (tiles, LANES * fragment.registers * fragment.packed)
        values = _floats(random, fragment.element, shape, centre, np.stack([spread, dropped, zeros, edges]))
        parts.append(values.reshape(tiles, LANES, -1))
    return np.concatenate(parts, axis=2).reshape(tiles, -1)
