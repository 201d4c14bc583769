"""The one interned node type, and the operations that it can hold."""

import threading
import weakref
import zlib
from enum import IntEnum, auto
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Protocol

from gpuspec.terms.sorts import Sort

Rounding = Literal["rn", "rna", "rz", "rm", "rp"]
SymbolKind = Literal["input", "nan", "approximation", "fusion", "unspecified", "overapproximation"]


class Op(IntEnum):
    """Every operation is total; `scalar` says what each one computes, and `operators` what is known of it."""

    CONST = auto()
    VAR = auto()  # param: Symbol
    ELEMENT = auto()  # param: Symbol of an array of arbitrary values; args: index
    TAGGED = auto()  # the first arg, with a label (param) and more args that its maker wants to find again
    ITE = auto()
    EQ = auto()  # on floats this is identity: NaN is NaN, and the zeros differ
    # Booleans and bit-vectors
    NOT = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    # Bit-vectors and unbounded integers
    ADD = auto()
    SUB = auto()
    MUL = auto()
    SLT = auto()
    # Bit-vectors; division by zero is as in SMT-LIB, and shift counts saturate
    ULT = auto()
    UDIV = auto()
    UREM = auto()
    SDIV = auto()
    SREM = auto()
    SHL = auto()
    LSHR = auto()
    ASHR = auto()
    UMIN = auto()
    UMAX = auto()
    SMIN = auto()
    SMAX = auto()
    CLZ = auto()
    POPC = auto()
    BREV = auto()
    EXTRACT = auto()  # param: lowest bit
    ZEXT = auto()
    SEXT = auto()
    CONCAT = auto()  # args: high, low
    # Unbounded integers
    FLOORDIV = auto()  # by zero: 0
    UNSIGNED_VALUE = auto()
    SIGNED_VALUE = auto()
    WRAP = auto()
    # Floats; param: Rounding, where the result is rounded
    FROM_BITS = auto()
    TO_BITS = auto()  # args: float, the bits to give for a NaN (the canonical NaN if they are no NaN)
    FADD = auto()
    FMUL = auto()
    FDIV = auto()
    FFMA = auto()
    FSQRT = auto()
    FROUND = auto()  # to an integral value
    FCONVERT = auto()
    FNEG = auto()
    FABS = auto()
    FMIN = auto()  # skips a NaN, and -0 < +0
    FMAX = auto()
    FLT = auto()
    FLE = auto()
    FEQ = auto()
    IS_NAN = auto()
    UINT_TO_FLOAT = auto()
    SINT_TO_FLOAT = auto()
    FLOAT_TO_UINT = auto()  # saturates; NaN gives 0
    FLOAT_TO_SINT = auto()
    ELEMENTARY = auto()  # param: a name in scalar.ELEMENTARY; solvers see an uninterpreted function
    MACRO = auto()  # param: a Macro; from bit-vectors to a bit-vector


class Symbol(NamedTuple):
    """An input, or a nondeterministic value. Zero is the most ordinary outcome of a nondeterministic value."""

    name: str
    kind: SymbolKind = "input"
    serial: int = 0


class Term:
    """Immutable and interned: equal terms are the same object. Make them with `gpuspec.terms.build`."""

    __slots__ = ("__weakref__", "args", "op", "order", "param", "sort", "value")

    op: Op
    sort: Sort
    args: tuple["Term", ...]
    param: Any
    value: Any  # a constant's int (unsigned for bit-vectors, 0 or 1 for Booleans) or float; else None
    order: int  # a structural hash, so operands sort the same way in every process

    def __repr__(self) -> str:
        return self._sketch(4)

    def _sketch(self, depth: int) -> str:
        if self.op is Op.CONST:
            return f"{self.value:#x}" if self.sort.kind == "bits" else repr(self.value)
        if self.op is Op.VAR:
            return str(self.param.name)
        inside = [arg._sketch(depth - 1) for arg in self.args] if depth else ["..."]
        label = "" if self.param is None else f"[{getattr(self.param, 'name', self.param)}]"
        return f"{self.op.name.lower()}{label}({', '.join(inside)})"

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value; compare it with `is TRUE`, or test `is None`")


class Macro(Protocol):
    """A function that is too large to spell out at each use. It is hashable, and its `repr` tells it from any other."""

    @property
    def sort(self) -> Sort: ...

    def expand(self, *operands: Term) -> Term:
        """The same function, made of other operations."""

    def on_arrays(self, *operands: Any) -> Any:
        """The same function, from unsigned arrays of one shape to an array of integers."""


class _Entry(weakref.ref[Term]):
    """As in a `WeakValueDictionary`, whose methods are written in Python and took half the time of making a term."""

    __slots__ = ("key",)
    key: tuple[Any, ...]


_interned: dict[tuple[Any, ...], _Entry] = {}
_order_of = attrgetter("order")
_interning = threading.RLock()  # a term may die, and so be forgotten, while another is being entered


def _forget(entry: _Entry, table: dict[tuple[Any, ...], _Entry] = _interned, lock: Any = _interning) -> None:
    """The defaults outlive the module's names, which Python clears as it exits."""
    with lock:
        if table.get(entry.key) is entry:
            del table[entry.key]


@lru_cache(maxsize=4096)
def _stable_hash(param: object) -> int:
    return zlib.crc32(repr(param).encode())


def intern(op: Op, sort: Sort, args: tuple[Term, ...], param: Any = None, value: Any = None) -> Term:
    """The node as given, with no folding."""
    key = (op, sort, args, param)
    entry = _interned.get(key)
    if entry is not None and (term := entry()) is not None:
        return term
    term = Term()
    term.op, term.sort, term.args, term.param, term.value = op, sort, args, param, value
    detail = 0 if param is None else param if type(param) is int else _stable_hash(param)
    term.order = hash((op, sort.width, detail, *map(_order_of, args)))
    entry = _Entry(term, _forget)
    entry.key = key
    with _interning:
        if (earlier := _interned.setdefault(key, entry)()) is not None:
            return earlier
        _interned[key] = entry
        return term
