"""Each matrix instruction as a function from one warp's words to its words: by the model, and as a kernel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from gpuspec.evaluator import Array, Program
from gpuspec.ptx import fragments, matrices
from gpuspec.ptx.fragments import LANES, Fragment
from gpuspec.ptx.matrices import Product, Transfer
from gpuspec.ptx.tiles import multiply_bits
from gpuspec.terms import Symbol, Term, bits
from gpuspec.terms import build as T

KERNEL = "wp_matrix"


@dataclass(frozen=True)
class MatrixForm:
    """Words are either each lane's registers, lane after lane, or the contents of memory.

    `assembly` has the addresses of the warp's words in `from` and `to`, and the lane's number in `lane`.
    """

    name: str
    sm: int
    sources: int  # how many words
    results: int
    assembly: str
    model: Callable[[Array], Array]  # with a row of words for each warp
    product: Product | None = None

    @property
    def source(self) -> str:
        """A block is one warp."""
        start = ".reg .b64 from, to; .reg .b32 lane; mov.b64 from, %0; mov.b64 to, %1; mov.b32 lane, %%laneid;"
        return (
            f'extern "C" __global__ void {KERNEL}(const unsigned* from, unsigned* to) {{\n'
            f'  asm volatile("{{ {start} {self.assembly} }}"\n'
            f'    :: "l"(from + blockIdx.x * {self.sources}ull), "l"(to + blockIdx.x * {self.results}ull)\n'
            '    : "memory");\n'
            "}\n"
        )


def unpacked(words: Array, width: int) -> Array:
    """The elements along the last axis, the lowest first."""
    words = np.ascontiguousarray(words)
    if width >= 8:
        return words.view(f"u{width // 8}")
    elements: Array = words.view(np.uint8)[..., None] >> np.arange(0, 8, width, dtype=np.uint8) & (1 << width) - 1
    return elements.reshape(*words.shape[:-1], -1)


def packed(elements: Array, width: int) -> Array:
    if width < 8:
        shifted = elements.reshape(*elements.shape[:-1], -1, 8 // width) << np.arange(0, 8, width, dtype=np.uint8)
        elements = shifted.sum(axis=-1, dtype=np.uint8)
    return np.ascontiguousarray(elements).view(np.uint32)


def words_of(fragment: Fragment) -> int:
    """In each lane."""
    return fragment.registers * fragment.sort.width // 32


def _matrices(fragment: Fragment, words: Array) -> Array:
    count = len(fragment.cells[0]) // fragment.copies
    (rows, columns), elements = np.array(fragment.cells)[:, :count].T, unpacked(words, fragment.width)
    found = np.empty((len(words), fragment.rows, fragment.columns), elements.dtype)
    found[:, rows.T, columns.T] = elements[..., :count]
    return found


def _multiplied(form: Product, words: Array) -> Array:
    *given, made = form.fragments
    parts = np.split(words.reshape(len(words), LANES, -1), np.cumsum([words_of(each) for each in given[:2]]), axis=2)
    rows, columns = np.array(made.cells).T
    return packed(multiply_bits(form, *map(_matrices, given, parts))[:, rows.T, columns.T], made.width).reshape(
        len(words), -1
    )


def _registers(name: str, numbers: range) -> str:
    return "{" + ", ".join(f"{name}{number}" for number in numbers) + "}"


def _with_registers(sources: int, results: int, width: int, text: str) -> str:
    """The text between loading each lane's s0, s1, ... and storing its d0, d1, ..."""
    size = width // 8
    loads = [f"ld.b{width} s{n}, [from + {n * size}];" for n in range(sources)]
    stores = [f"st.b{width} [to + {n * size}], d{n};" for n in range(results)]
    lines = [f".reg .b{width} s<{sources + 1}>, d<{results + 1}>;"]
    lines += [f"mad.wide.u32 from, lane, {sources * size}, from;", *loads, text]
    return " ".join([*lines, f"mad.wide.u32 to, lane, {results * size}, to;", *stores])


def _product(form: Product) -> MatrixForm:
    a, b, c, d = (fragment.registers for fragment in form.fragments)
    operands = [
        _registers("d", range(d)),
        *[_registers("s", range(*ends)) for ends in ((0, a), (a, a + b), (a + b, a + b + c))],
    ]
    assembly = _with_registers(a + b + c, d, form.fragments[3].sort.width, f"{form.opcode} {', '.join(operands)};")
    sources, results = LANES * sum(map(words_of, form.fragments[:3])), LANES * words_of(form.fragments[3])
    return MatrixForm(form.opcode, form.sm, sources, results, assembly, partial(_multiplied, form), form)


def _moved(form: Transfer, words: Array) -> Array:
    slots, width = range(len(form.fragment.cells[0])), form.fragment.width
    lines, places = np.array([form.place(lane, slot) for lane in range(LANES) for slot in slots]).T
    indices = lines * form.line_length + places
    return packed(unpacked(words, width)[:, np.argsort(indices) if form.is_store else indices], width)


def _transfer(form: Transfer) -> MatrixForm:
    fragment, count = form.fragment, form.fragment.registers
    in_memory, in_lanes = fragment.rows * fragment.columns * fragment.width // 32, LANES * words_of(fragment)
    if form.is_store:
        sizes, counts, text = (in_lanes, in_memory), (count, 0), f"[to], {_registers('s', range(count))}"
    else:
        sizes, counts, text = (in_memory, in_lanes), (0, count), f"{_registers('d', range(count))}, [from]"
    assembly = _with_registers(*counts, fragment.sort.width, f"{form.opcode} {text};")
    return MatrixForm(form.opcode, form.sm, *sizes, assembly, partial(_moved, form))


def _by_terms(define: Callable[[list[Term]], list[Term]], words: Array) -> Array:
    given = [T.var(Symbol("word", serial=number), bits(32)) for number in range(words.shape[1])]
    return np.stack(Program(define(given)).run(dict(zip(given, words.T, strict=True)), len(words)), axis=1)


def _by_register(words: list[Term]) -> list[dict[int, Term]]:
    count = len(words) // LANES
    return [dict(enumerate(words[register::count])) for register in range(count)]


def _loaded(transposed: bool, words: list[Term]) -> list[Term]:
    rows = [T.concat(*reversed(words[start : start + 4])) for start in range(0, len(words), 4)]
    return [word for registers in fragments.from_rows(rows, transposed=transposed).values() for word in registers]


def _stored(transposed: bool, words: list[Term]) -> list[Term]:
    rows = fragments.to_rows(_by_register(words), transposed=transposed)
    return [T.extract(row, low, 32) for row in rows for low in range(0, 128, 32)]


def _transposed(words: list[Term]) -> list[Term]:
    return [word for (word,) in fragments.transpose(dict(enumerate(words))).values()]


def _squares() -> Iterator[MatrixForm]:
    """Shared memory holds the words in order, and lane n gives the address of row n."""
    tile = ".shared .align 16 .b8 tile[512]; .reg .b32 own, row; mov.u32 own, tile; mad.lo.u32 row, lane, 16, own;"
    for count, transposed in ((count, transposed) for count in (1, 2, 4) for transposed in (False, True)):
        suffix, size = f"sync.aligned.m8n8.x{count}{'.trans' * transposed}.shared.b16", LANES * count
        start, wait = f"{tile} mad.lo.u32 own, lane, {4 * count}, own;", "bar.warp.sync -1;"
        fill = " ".join(f"st.shared.b32 [own + {4 * n}], s{n};" for n in range(count))
        empty = " ".join(f"ld.shared.b32 d{n}, [own + {4 * n}];" for n in range(count))
        load = f"{start} {fill} {wait} ldmatrix.{suffix} {_registers('d', range(count))}, [row];"
        store = f"{start} stmatrix.{suffix} [row], {_registers('s', range(count))}; {wait} {empty}"
        for name, sm, text, define in (("ldmatrix", 75, load, _loaded), ("stmatrix", 90, store, _stored)):
            model = partial(_by_terms, partial(define, transposed))
            yield MatrixForm(f"{name}.{suffix}", sm, size, size, _with_registers(count, count, 32, text), model)
    move = _with_registers(1, 1, 32, f"{matrices.MOVMATRIX} d0, s0;")
    yield MatrixForm(matrices.MOVMATRIX, 75, LANES, LANES, move, partial(_by_terms, _transposed))


@cache
def matrix_forms() -> list[MatrixForm]:
    forms = [*map(_product, matrices.products()), *map(_transfer, matrices.transfers()), *_squares()]
    return sorted(forms, key=lambda form: form.name.partition(".")[0])
