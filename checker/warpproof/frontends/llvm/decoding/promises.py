"""What attributes and metadata promise about a value. One that breaks the promise is poison."""

from functools import partial

from gpuspec.llvm.floats import has_class
from gpuspec.terms import BOOL, Term, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding.arithmetic import element_kind
from warpproof.frontends.llvm.decoding.builder import U64, Leaf, Leaves, resizer
from warpproof.frontends.llvm.decoding.frame import Frame, constant
from warpproof.frontends.llvm.decoding.pointers import variable_under
from warpproof.frontends.llvm.parsing.syntax import Attributes, Statement, Type
from warpproof.simt import program as ir

_CHECKED = ("noundef", "nonnull", "range", "nofpclass")
_CONVENTIONS = ("signext", "zeroext", "inreg", "immarg", "sret", "byval", "byref", "spir_func", "fastcc", "coldcc")
# Promises about what is done through a pointer. The optimised build shows what the compiler has made of them.
_ABOUT_ACCESSES = (
    *("align", "dereferenceable", "dereferenceable_or_null", "noalias", "captures", "nofree", "returned"),
    *("readonly", "writeonly", "readnone", "writable", "initializes", "dead_on_unwind", "dead_on_return"),
)
_CLASSES = {
    **{"snan": 1, "qnan": 2, "nan": 3, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64, "psub": 128},
    **{"pnorm": 256, "pinf": 512, "inf": 516, "norm": 264, "sub": 144, "zero": 96, "all": 1023},
}


def _outside(bounds: list[int], value: Term) -> Term:
    """Each two bounds are a half-open range, which may wrap."""
    number = resizer(value.sort.width)(value)
    ranges = [
        (const(number.sort, low), const(number.sort, high - low)) for low, high in zip(*[iter(bounds)] * 2, strict=True)
    ]
    return T.not_(T.any_of(T.ult(T.sub(number, low), length) for low, length in ranges))


def _promised(leaves: Leaves, kind: Type, frame: Frame, *, bounds: list[int], classes: int, nonnull: bool) -> Leaves:
    def checked(leaf: Leaf) -> Leaf:
        hazards: list[tuple[str, ir.Operand]] = []
        if bounds:
            hazards.append(
                ("a value is outside its type's range", ir.Apply(partial(_outside, bounds), (leaf.operand,)))
            )
        if classes:
            test = partial(has_class, element_kind(kind), classes=classes)
            hazards.append(("fast math meets a NaN or an infinity", ir.Apply(test, (leaf.operand,))))
        if nonnull and variable_under(leaf.operand) is None:
            is_null = frame.out.compute(T.eq, BOOL, leaf.operand, const(U64, 0), compares="equality")
            hazards.append(("a reference, or a pointer that must not be, is null", is_null))
        return Leaf(leaf.operand, frame.out.shadow([leaf], hazards))

    return tuple(map(checked, leaves))


def _words(attributes: Attributes, name: str) -> tuple[str, ...]:
    given = attributes.get(name, ())
    return given if isinstance(given, tuple) else ()


def alignment_in(attributes: Attributes) -> int:
    return int("".join(_words(attributes, "align")) or 1)


def with_attributes(leaves: Leaves, kind: Type, attributes: Attributes, frame: Frame, how: str) -> Leaves:
    if unknown := attributes.keys() - {*_CHECKED, *_CONVENTIONS, *_ABOUT_ACCESSES}:
        raise Unsupported(f"there is no model of the attribute {min(unknown)}")
    bounds = [int({"true": "1", "false": "0"}.get(word, word)) for word in _words(attributes, "range")[1::2]]
    classes = sum(_CLASSES[word] for word in _words(attributes, "nofpclass"))
    leaves = _promised(leaves, kind, frame, bounds=bounds, classes=classes, nonnull="nonnull" in attributes)
    return tuple(Leaf(frame.out.defined(leaf, how)) for leaf in leaves) if "noundef" in attributes else leaves


def with_metadata(leaves: Leaves, statement: Statement, frame: Frame) -> Leaves:
    """The result of a load or a call."""
    metadata = statement.metadata
    bounds = [*map(constant, frame.module.node(metadata["range"]))] if "range" in metadata else []
    leaves = _promised(leaves, statement.type, frame, bounds=bounds, classes=0, nonnull="nonnull" in metadata)
    return tuple(Leaf(frame.out.defined(leaf, "is read")) for leaf in leaves) if "noundef" in metadata else leaves
