"""Inputs that favour the edges, for the NumPy evaluator."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from gpuspec.evaluator import Array, storage
from gpuspec.terms import BF16, F16, F32, F64, Op, Sort, Term, in_family, postorder, softfloat
from warpproof.analysis.intervals import Known
from warpproof.analysis.ranges import seeds

Samples = dict[Term, Array]
_INTEGER_BITS = 72  # how far an unbounded input is sampled
_SIGNED_ZEROS = slice(31, None, 96)  # columns that `_relate` leaves alone
_EXACT_ONLY = (Op.FFMA, Op.UINT_TO_FLOAT, Op.SINT_TO_FLOAT, Op.FLOAT_TO_UINT, Op.FLOAT_TO_SINT)
_SLOW_ON_INTEGERS = in_family("division") | {Op.CLZ}


@cache
def edge_values(width: int) -> tuple[int, ...]:
    """Powers of two and their neighbours, their negatives, and the corners of each float format of this width."""
    values = {sign * (1 << k) + step for k in range(width + 1) for step in (-2, -1, 0, 1, 2) for sign in (1, -1)}
    for sort in (F16, BF16, F32, F64):
        if sort.width == width:
            top, fraction = (1 << sort.exponent_bits) - 1, sort.precision - 1
            fields = (0, 1, 2, sort.max_exponent - 1, sort.max_exponent, sort.max_exponent + 1, top - 1, top)
            tails = (0, 1, 1 << (fraction - 1), (1 << fraction) - 1)
            values |= {s << (width - 1) | e << fraction | m for s in (0, 1) for e in fields for m in tails}
    return tuple(sorted({value & ((1 << width) - 1) for value in values}))


def _uniform(random: np.random.Generator, width: int, shape: tuple[int, ...]) -> Array:
    if width <= 64:
        return random.integers(0, 1 << width, shape, dtype=np.uint64)
    low = _uniform(random, 64, shape).astype(object)
    wide: Array = _uniform(random, width - 64, shape).astype(object) << 64 | low
    return wide


def _draw(random: np.random.Generator, width: int, shape: tuple[int, int], constants: set[int]) -> Array:
    """A row a variable. In half of the columns all variables share a style, to meet assumptions on each of them."""
    uniform = _uniform(random, width, shape)
    mask, dtype = (1 << width) - 1, uniform.dtype
    near = [(value + step) & mask for value in sorted(constants) for step in (-1, 0, 1)]
    corners = [0, 1, mask, mask >> 1, (mask >> 1) + 1]
    shifts = random.integers(0, width, shape).astype(dtype)

    def pick(values: Sequence[int]) -> Array:
        return np.array(values, dtype)[random.integers(0, len(values), shape)]

    short = uniform >> shifts
    styles = [uniform, short, pick(edge_values(width)), pick(near or corners), pick(corners), uniform & (7 & mask)]
    # Two values a column, for ties.
    pair = np.where(random.random(shape) < 0.5, styles[4][0], np.roll(styles[4][0], 1))
    styles += [short ^ mask, (uniform << shifts) & mask, pair]
    own, shared = random.integers(0, len(styles), shape), random.integers(0, len(styles), shape[1])
    values = np.choose(np.where(np.arange(shape[1]) % 2, own, shared), styles)
    if shape[0] > 2:  # chance seldom gives many floats zeros of both signs
        values[:, _SIGNED_ZEROS] = uniform[:, _SIGNED_ZEROS] & (mask ^ mask >> 1)
    return values


def _relate(random: np.random.Generator, values: Array, mask: int) -> Array:
    """Sets some values beside another variable's, or beside a multiple of it: the edges of comparison and division."""
    rows, count = values.shape
    other = values[(np.arange(rows)[:, None] + random.integers(1, rows, values.shape)) % rows, np.arange(count)]
    kind = np.where(np.arange(count) % 3 == 0, random.integers(0, 4, values.shape), 3)
    base = np.where(kind == 0, other, values - values % np.maximum(other, 1))
    nudged = (base + random.integers(0, 3, values.shape).astype(values.dtype) - 1) & mask
    return np.where(kind < 3, nudged, values)


def _confine(values: Array, known: Known, width: int, random: np.random.Generator) -> Array:
    low, high = known.low, known.high
    if known.signed_high - known.signed_low < high - low:
        low, high = known.signed_low, known.signed_high
    mask, span = (1 << width) - 1, high - low + 1
    if not 0 < span <= mask:
        return values
    offset = (values - (low & mask)) & mask
    folded = np.where(random.random(len(values)) < 0.5, values % span, span - 1 - values % span)
    confined: Array = (np.where(offset < span, offset, folded) + (low & mask)) & mask
    return confined


def draw(roots: Sequence[Term], count: int, *, facts: Sequence[Term] = (), seed: int = 0) -> Samples:
    """`count` values for each variable under the roots and facts, within any bounds that the facts give it."""
    random = np.random.default_rng(seed)
    groups: dict[Sort, list[Term]] = defaultdict(list)
    constants: set[int] = set()
    for term in postorder([*roots, *facts]):
        if term.op is Op.VAR:
            groups[term.sort].append(term)
        elif term.value is not None and len(constants) < 256:
            constants.add(_pattern(term))
    bounds = seeds(facts)
    samples: Samples = {}
    for sort, variables in groups.items():
        width = sort.width or _INTEGER_BITS
        values = _draw(random, width, (len(variables), count), constants)
        if sort.kind == "bits":
            for row, variable in enumerate(variables):
                if variable in bounds:
                    values[row] = _confine(values[row], bounds[variable], width, random)
        if len(variables) > 1 and width > 1:
            values = _relate(random, values, (1 << width) - 1)
        for variable, row_values in zip(variables, values, strict=True):
            if variable.param.kind != "input":
                row_values = np.where(np.arange(count) % 4 < 2, 0, row_values).astype(values.dtype)
            if sort.kind == "int":
                row_values = row_values - ((row_values >> (width - 1)) << width)
            elif sort.kind == "bits" and variable in bounds:
                row_values = _confine(row_values, bounds[variable], width, random)
            samples[variable] = row_values.astype(storage(sort))
    return samples


def _pattern(constant: Term) -> int:
    if constant.sort.kind != "float":
        return int(constant.value)
    return softfloat.encode(constant.sort, constant.value)


def point_at(samples: Samples, index: int) -> dict[Term, int]:
    return {variable: int(values[index]) for variable, values in samples.items()}


def evaluation_cost(roots: Sequence[Term]) -> int:
    """Roughly nanoseconds an input, in the NumPy evaluator."""
    cost = 1
    for term in postorder(roots):
        sorts = [term.sort, *[arg.sort for arg in term.args]]
        if not term.args:
            continue
        if term.op is Op.MACRO:
            cost += 30 * len(term.args)
        elif any(sort.kind == "float" for sort in sorts):
            wide = term.op not in (Op.FROM_BITS, Op.TO_BITS) and any(sort.width > 53 for sort in sorts)
            cost += 20_000 if wide and (term.param not in (None, "rn") or term.op in _EXACT_ONLY) else 15
        elif any(sort.kind == "int" or sort.width > 64 for sort in sorts):
            cost += 100
        else:
            cost += 8 if term.op in _SLOW_ON_INTEGERS else 1
    return cost
