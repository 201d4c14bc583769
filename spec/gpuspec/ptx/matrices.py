"""The forms of `mma.sync` and `wmma`, and the products that they compute."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import cast

from gpuspec import tracing
from gpuspec.formats import encodings
from gpuspec.ptx import fragments, numbers
from gpuspec.ptx.dot_products import FORMATS, BoundedDot, FusedDot
from gpuspec.ptx.fragments import WIDTHS, Fragment, Matrix, Registers
from gpuspec.ptx.fusion import without_fusion
from gpuspec.ptx.registry import UnknownInstruction
from gpuspec.terms import F16, F32, F64, Rounding, Sort, Term, bits, const, substitute, variables
from gpuspec.terms import build as T

Shape = tuple[int, int, int]  # m, n and k
MEASURED = 90
MOVMATRIX = "movmatrix.sync.aligned.m8n8.trans.b16"
_FP8 = ("e4m3", "e5m2")
_FP8_PRECISION = 14  # the least that a chip is known to add them with
_WMMA_SHAPES = ((16, 16, 16), (8, 32, 16), (32, 8, 16))
_ON_HOPPER = "tensor cores add floats as an H100 was measured to, after CUDA 13's assembler; PTX leaves that open"
_ELSEWHERE = "tensor cores add floats within the bound of docs/instructions.md; only sm_90 has been measured"
_WMMA_LAYOUT = "wmma's fragments are laid out as measured on sm_90; PTX leaves that open"


def _converted(source: Sort, target: Sort, pattern: Term) -> Term:
    if source is target:
        return pattern
    return T.to_bits(T.fconvert(target, T.from_bits(source, pattern)), const(bits(target.width), 0))


@cache
def _half_of_code(element: str) -> tuple[Term, Term]:
    """A variable for an fp8 code, and the f16 that it stands for."""
    with tracing.apart():
        code = tracing.nondeterministic("unspecified", "a code", bits(8))
        half = encodings.decode(encodings.ENCODINGS[element], F16, code)
    return code, substitute([half], {nan: const(nan.sort, 0) for nan in variables([half]) if nan is not code})[0]


def factor(element: str, pattern: Term) -> Term:
    """An element of a or b: a word for an integer, or else its bits in `FORMATS[element]`."""
    if element in _FP8:
        code, half = _half_of_code(element)
        return substitute([half], {code: pattern})[0]
    if element == "tf32":
        return T.extract(pattern, 13, 19)
    return pattern if element in FORMATS else T.resize(pattern, 32, signed=element.startswith("s"))


@dataclass(frozen=True)
class Product:
    """One form of `mma.sync` or `wmma.mma`: d = a b + c."""

    opcode: str
    shape: Shape
    types: tuple[str, str, str, str]  # of a, b, c and d
    sm: int  # the least architecture that has it

    @property
    def is_wmma(self) -> bool:
        return self.opcode.startswith("wmma")

    @property
    def is_float(self) -> bool:
        return self.types[0] in FORMATS

    def has(self, modifier: str) -> bool:
        return modifier in self.opcode.split(".")

    @cached_property
    def rounding(self) -> Rounding:
        return cast(Rounding, next(filter(self.has, ("rz", "rm", "rp")), "rn"))

    @cached_property
    def fragments(self) -> list[Fragment]:
        kinds = zip("abcd", self.types, strict=True)
        return [fragments.operand(which, self.shape, kind, wmma=self.is_wmma) for which, kind in kinds]

    @cached_property
    def sum_format(self) -> Sort:
        """Only `wmma` takes an addend of another format than its result."""
        return FORMATS[self.types[2]] if self.types[2] == self.types[3] else F32

    @cached_property
    def steps(self) -> list[list[int]]:
        """The places along k that each step of Hopper's tensor core takes. It has no `mma.sync` for fp8 of its own."""
        places = range(self.shape[2])
        if self.types[0] in _FP8:
            return [[k for k in places if k // 2 % 2 == half] for half in (0, 1)]
        return [[*places[:4]], [*places[4:]]] if self.is_wmma and self.types[0] == "tf32" else [[*places]]

    @property
    def adds_afterwards(self) -> bool:
        """Whether the steps start from zero, and an ordinary addition brings in the addend."""
        return self.types[0] in _FP8

    def _integer(self, row: Sequence[Term], column: Sequence[Term], addend: Term) -> Term:
        if self.types[0] == "b1":
            combine = T.xor if self.has("xor") else T.and_
            return reduce(T.add, [T.popc(combine(a, b)) for a, b in zip(row, column, strict=True)], addend)
        if not self.has("satfinite"):
            return reduce(T.add, map(T.mul, row, column), addend)
        products = reduce(T.add, map(T.mul, row, column))
        total = T.add(T.resize(products, 64, signed=True), T.resize(addend, 64, signed=True))
        return T.resize(T.smax(T.smin(total, const(total.sort, 2**31 - 1)), const(total.sort, -(2**31))), 32)

    def _on_hopper(self, row: Sequence[Term], column: Sequence[Term], addend: Term) -> Term:
        if self.sum_format is F64:
            total = T.from_bits(F64, addend)
            for a, b in zip(row, column, strict=True):
                total = T.ffma(T.from_bits(F64, a), T.from_bits(F64, b), total, self.rounding)
            return numbers.encode(total)
        step = FusedDot(FORMATS[self.types[0]], self.sum_format)
        total = const(addend.sort, 0) if self.adds_afterwards else addend
        for places in self.steps:
            total = T.macro(step, total, *[line[k] for k in places for line in (row, column)])
        if self.adds_afterwards:
            products, start = (T.from_bits(self.sum_format, x) for x in (total, addend))
            total = T.to_bits(T.fadd(products, start), const(total.sort, 0))
        return total

    def _bounded(self, row: Sequence[Term], column: Sequence[Term], addend: Term) -> Term:
        precision = min(self.sum_format.precision, _FP8_PRECISION if self.types[0] in _FP8 else F64.precision)
        dot = BoundedDot(FORMATS[self.types[0]], self.sum_format, precision, keeps_integers=self.rounding != "rm")
        error = tracing.nondeterministic(
            "overapproximation", "the error of a tensor core that has not been measured", dot.sort
        )
        return T.macro(dot, addend, *itertools.chain(*zip(row, column, strict=True)), error)

    def element(self, row: Sequence[Term], column: Sequence[Term], addend: Term, sm: int = MEASURED) -> Term:
        """One element of d. The row and the column are as `line` gives them."""
        if not self.is_float:
            return self._integer(row, column, addend)
        start = _converted(FORMATS[self.types[2]], self.sum_format, addend)
        total = (self._on_hopper if sm == MEASURED else self._bounded)(row, column, start)
        return _converted(self.sum_format, FORMATS[self.types[3]], total)

    def line(self, which: int, elements: Sequence[Term]) -> list[Term]:
        """A row of a, for 0, or a column of b, for 1, ready to be multiplied. Single bits go by words."""
        if self.types[which] == "b1":
            return [T.concat(*reversed(elements[at : at + 32])) for at in range(0, len(elements), 32)]
        return [factor(self.types[which], element) for element in elements]

    def multiply(self, a: Matrix, b: Matrix, c: Matrix, sm: int = MEASURED) -> list[list[Term]]:
        rows, columns = [self.line(0, row) for row in a], [self.line(1, column) for column in zip(*b, strict=True)]
        return [[self.element(row, col, c[i][j], sm) for j, col in enumerate(columns)] for i, row in enumerate(rows)]

    def apply(self, registers: Registers, sm: int = MEASURED) -> dict[int, tuple[Term, ...]]:
        """Each lane's results on a chip of this architecture, from the registers of a, b and c in that order."""
        note_use(self.opcode)
        if self.is_float:
            tracing.trust(_ON_HOPPER if sm == MEASURED else _ELSEWHERE)
        plain = iter([{lane: without_fusion(value) for lane, value in register.items()} for register in registers])
        a, b, c = (each.matrix([*itertools.islice(plain, each.registers)]) for each in self.fragments[:3])
        return self.fragments[3].spread(self.multiply(a, b, c, sm))


@dataclass(frozen=True)
class Transfer:
    """One form of `wmma.load` or `wmma.store`, in any state space."""

    opcode: str
    fragment: Fragment
    sm: int

    @property
    def is_store(self) -> bool:
        return self.opcode.startswith("wmma.store")

    @property
    def by_rows(self) -> bool:
        return ".row." in self.opcode

    @property
    def line_length(self) -> int:
        """The elements that lie together in memory, which is the stride unless one is given."""
        return self.fragment.columns if self.by_rows else self.fragment.rows

    def place(self, lane: int, slot: int) -> tuple[int, int]:
        """Of one of a lane's elements in memory: how many strides from the start, and how many elements more."""
        row, column = self.fragment.cells[lane][slot]
        return (row, column) if self.by_rows else (column, row)


def note_use(opcode: str) -> None:
    if (trace := tracing.current()) is not None:
        trace.models[f"ptx.{opcode}"] = None
    if opcode.startswith("wmma"):
        tracing.trust(_WMMA_LAYOUT)


def _named(shape: Shape) -> str:
    return "m{}n{}k{}".format(*shape)


def _mma_forms() -> Iterator[Product]:
    def form(m: int, k: int, a: str, b: str, c: str, sm: int, before: str = "", after: str = "") -> Product:
        return Product(
            f"mma.sync.aligned.m{m}n8k{k}.row.col{before}.{c}.{a}.{b}.{c}{after}", (m, 8, k), (a, b, c, c), sm
        )

    for k, c in itertools.product((8, 16), ("f16", "f32")):
        yield form(16, k, "f16", "f16", c, 75 if k == 8 else 80)
    for kind, k in (("bf16", 8), ("bf16", 16), ("tf32", 4), ("tf32", 8)):
        yield form(16, k, kind, kind, "f32", 80)
    for k, a, b, c in itertools.product((16, 32), _FP8, _FP8, ("f16", "f32")):
        yield form(16, k, a, b, c, 89)
    for (m, k), rounding in itertools.product(((8, 4), (16, 4), (16, 8), (16, 16)), ("", ".rz", ".rm", ".rp")):
        yield form(m, k, "f64", "f64", "f64", 80 if m == 8 else 90, rounding)
    for m, k in ((8, 128), (16, 128), (16, 256)):  # k is in bits
        sm = 75 if m == 8 else 80
        for width, a, b, limit in itertools.product((8, 4), "su", "su", ("", ".satfinite")):
            yield form(m, k // width, f"{a}{width}", f"{b}{width}", "s32", sm, limit)
        yield form(m, k, "b1", "b1", "s32", sm, after=".xor.popc")
        yield form(m, k, "b1", "b1", "s32", 80, after=".and.popc")


def _wmma_forms() -> Iterator[Product]:
    def forms(shape: Shape, a: str, c: str, d: str, sm: int, before: str = "", after: str = "") -> Iterator[Product]:
        types = f"{d}.{c}" if a == "f16" else f"{d}.{a}.{a}.{c}"
        for layouts in ["row.col"] if WIDTHS[a] < 8 else ["row.col", "row.row", "col.col", "col.row"]:
            opcode = f"wmma.mma{before}.sync.aligned.{layouts}.{_named(shape)}.{types}{after}"
            yield Product(opcode, shape, (a, a, c, d), sm)

    for shape in _WMMA_SHAPES:
        for c, d in itertools.product(("f16", "f32"), repeat=2):
            yield from forms(shape, "f16", c, d, 75)
        yield from forms(shape, "bf16", "f32", "f32", 80)
    yield from forms((16, 16, 8), "tf32", "f32", "f32", 80)
    yield from forms((8, 8, 4), "f64", "f64", "f64", 80)
    for sign, limit in itertools.product("su", ("", ".satfinite")):
        for shape in _WMMA_SHAPES:
            yield from forms(shape, f"{sign}8", "s32", "s32", 75, after=limit)
        yield from forms((8, 8, 32), f"{sign}4", "s32", "s32", 75, after=limit)
    yield from forms((8, 8, 128), "b1", "s32", "s32", 75, ".xor.popc")
    yield from forms((8, 8, 128), "b1", "s32", "s32", 80, ".and.popc")


def products() -> list[Product]:
    return [*_mma_forms(), *_wmma_forms()]


def transfers() -> list[Transfer]:
    found: dict[str, Transfer] = {}
    for form in _wmma_forms():
        for which, fragment in zip("abcd", form.fragments, strict=True):
            for layout in ("row", "col") if fragment.width >= 8 else ["row" if which == "a" else "col"]:
                verb = "store" if which == "d" else "load"
                opcode = f"wmma.{verb}.{which}.sync.aligned.{layout}.{_named(form.shape)}.{fragment.element}"
                found.setdefault(opcode, Transfer(opcode, fragment, form.sm))
    return list(found.values())


def _spelling(opcode: str) -> tuple[tuple[str, ...], ...]:
    """Types and layouts each have an order among themselves. Other words may stand anywhere, or say nothing."""
    words = [word for word in opcode.split(".") if word not in ("rn", "kind::f8f6f4")]
    kinds = [0 if word in WIDTHS else 1 if word in ("row", "col") else 2 for word in words]
    types, layouts, rest = ([w for w, kind in zip(words, kinds, strict=True) if kind == n] for n in range(3))
    return tuple(types), tuple(layouts), tuple(sorted(rest))


@cache
def _by_spelling() -> dict[object, Product | Transfer]:
    forms: list[Product | Transfer] = [*products(), *transfers()]
    return {_spelling(form.opcode): form for form in forms}


def product(opcode: str) -> Product:
    if not isinstance(form := _by_spelling().get(_spelling(opcode)), Product):
        raise UnknownInstruction(f"there is no model of {opcode}")
    return form


def transfer(opcode: str) -> Transfer:
    if not isinstance(
        form := _by_spelling().get(_spelling(re.sub(r"\.(global|shared(::cta)?)\b", "", opcode))), Transfer
    ):
        raise UnknownInstruction(f"there is no model of {opcode}")
    return form
