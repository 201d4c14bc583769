"""Types, values and statements, as they are written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, TypeAlias

from gpuspec.terms import Sort


@dataclass(frozen=True)
class Scalar:
    """An integer or a float, as `gpuspec.llvm` takes types."""

    sort: Sort


@dataclass(frozen=True)
class Pointer:
    space: int = 0


@dataclass(frozen=True)
class Vector:
    count: int
    element: "Type"


@dataclass(frozen=True)
class Array:
    count: int
    element: "Type"


@dataclass(frozen=True)
class Struct:
    fields: tuple["Type", ...]
    packed: bool = False


@dataclass(frozen=True)
class Opaque:
    """A type that no register holds here: void, label, x86_fp80, a struct without a body."""

    name: str


Type: TypeAlias = Scalar | Pointer | Vector | Array | Struct | Opaque
VOID, LABEL = Opaque("void"), Opaque("label")


@dataclass(frozen=True)
class Local:
    name: str


@dataclass(frozen=True)
class Global:
    name: str


@dataclass(frozen=True)
class Assembly:
    text: str
    constraints: str


class Filler(Enum):
    ZERO = "zeroinitializer"
    UNDEF = "undef"
    POISON = "poison"


# Each attribute's argument: a type, or else its tokens.
Attributes: TypeAlias = "Mapping[str, Type | tuple[str, ...]]"
# A number is a scalar's bits; a tuple, the elements of an aggregate; a statement, a constant expression.
Form: TypeAlias = "Local | Global | Assembly | Filler | int | bytes | tuple[Value, ...] | Statement"


@dataclass(frozen=True)
class Value:
    type: Type
    form: Form
    attributes: Attributes = field(default_factory=dict, compare=False)


@dataclass(eq=False)
class Statement:
    opcode: str
    result: str | None = None
    flags: frozenset[str] = frozenset()  # every bare word: nsw, a predicate, an ordering, volatile
    type: Type = VOID  # the one that stands alone: what is loaded, allocated, indexed, cast to or returned
    operands: tuple[Value, ...] = ()  # labels too; a phi's and a switch's alternate with them
    indices: tuple[int, ...] = ()
    alignment: int = 0
    space: int = 0  # of an alloca
    scope: str = ""  # of an atomic
    callee: "Form | None" = None
    attributes: Attributes = field(default_factory=dict)  # of a call's result
    metadata: dict[str, str] = field(default_factory=dict)
    refusal: str = ""  # why the rest could not be read


class Function(NamedTuple):
    name: str
    result: Value  # its type and attributes
    parameters: tuple[Value, ...]
    is_variadic: bool
    is_weak: bool  # the linker may put another in its place
    is_kernel: bool
    settings: Mapping[str, str]  # its attributes in quotes, such as target-cpu
    blocks: dict[str, list[Statement]]  # the entry first


class GlobalVariable(NamedTuple):
    name: str
    words: frozenset[str]  # its linkage, constant or global, externally_initialized, thread_local
    space: int
    type: Type
    initial: Value | None
    alignment: int
