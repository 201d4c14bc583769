"""One function as it is decoded: what each of its names stands for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from gpuspec import llvm
from gpuspec.terms import TRUE, Sort, bits, const
from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding.builder import U64, Builder, Leaf, Leaves
from warpproof.frontends.llvm.decoding.variables import Variables
from warpproof.frontends.llvm.parsing.layout import scalars
from warpproof.frontends.llvm.parsing.module import Module
from warpproof.frontends.llvm.parsing.syntax import (
    Filler,
    Function,
    Global,
    Local,
    Pointer,
    Scalar,
    Statement,
    Type,
    Value,
)
from warpproof.simt import program as ir
from warpproof.simt.target import Target

Decoder: TypeAlias = Callable[[Statement, "Frame"], Leaves]
_FLAGS_OF_SETTINGS = {
    "unsafe-fp-math": ("reassoc", "nsz", "arcp", "contract", "afn"),
    "no-nans-fp-math": ("nnan",),
    "no-infs-fp-math": ("ninf",),
    "no-signed-zeros-fp-math": ("nsz",),
}


@dataclass(frozen=True, kw_only=True)
class Platform:
    """What one kind of target adds to plain LLVM IR."""

    triple: str  # its first word
    target: Target
    spaces: Mapping[int, ir.Space]  # that each address space's variables lie in
    generic_space: int = 0  # whose pointers reach all
    exclusive_spaces: tuple[int, ...] = ()  # those whose pointers reach no other space
    functions: Callable[[str], Decoder | None]  # the model of a function without a body
    variables: Callable[[str, "Frame"], ir.Variable | None] = lambda name, frame: None  # built-in ones, filled in


def kind_of(scalar: Scalar | Pointer) -> Sort:
    """Every pointer is a generic address of 64 bits while it is in a register."""
    return U64 if isinstance(scalar, Pointer) else scalar.sort


def sorts_of(kind: Type) -> list[Sort]:
    return [llvm.register_sort(kind_of(scalar)) for scalar in scalars(kind)]


def local_variable(size: int, alignment: int, space: ir.Space = "local") -> ir.Variable:
    return ir.Variable("", "a local variable", space, size, alignment)


def address_of(variable: ir.Variable) -> ir.Operand:
    own = ir.AddressOf(variable)
    return ir.SpaceCast(own, "shared", to_generic=True) if variable.space == "shared" else own


@dataclass(eq=False, kw_only=True)
class Frame:
    module: Module
    platform: Platform
    variables: Variables
    function: Function
    decode: Decoder  # any statement, such as a constant expression
    is_unoptimised: bool = False
    everywhere: frozenset[str] = frozenset()  # fast-math flags that the code generator adds to every operation
    out: Builder = field(default_factory=Builder)
    values: dict[str, Leaves] = field(default_factory=dict)
    promoted: dict[str, Leaves] = field(default_factory=dict)  # by pointer: the slots in place of its local variable
    built_in: set[ir.Variable] = field(default_factory=set)  # locals that stand for built-in variables
    block: Sequence[Statement] = ()  # the one being decoded
    is_in_loop: bool = False  # whether that may run more than once in a call

    def float_flags(self, statement: Statement) -> frozenset[str]:
        """Its own, and those that the function's attributes let the code generator act on."""
        settings = self.function.settings
        flags = {flag for name, given in _FLAGS_OF_SETTINGS.items() if settings.get(name) == "true" for flag in given}
        if any(name.startswith("denormal") and set(mode.split(",")) != {"ieee"} for name, mode in settings.items()):
            flags.add("flush")
        return statement.flags | flags | self.everywhere | ({"inexact"} if "fpmath" in statement.metadata else set())

    def _filled(self, kind: Type, filler: Filler) -> Leaves:
        """In a vector or a struct, poison only stands for a part that nothing sets. It is taken as any value."""
        sorts = sorts_of(kind)
        if filler is Filler.ZERO:
            return tuple(Leaf(const(sort, 0)) for sort in sorts)
        leaves = tuple(Leaf(self.out.arbitrary("an undefined value", sort)) for sort in sorts)
        if filler is Filler.POISON and isinstance(kind, Scalar | Pointer):
            return (
                Leaf(leaves[0].operand, self.out.shadow([], [("the compiler finds an operation undefined", TRUE)])),
            )
        return leaves

    def _member(self, value: Value) -> Leaves:
        return self._filled(value.type, Filler.UNDEF) if value.form is Filler.POISON else self.leaves(value)

    def leaves(self, value: Value) -> Leaves:
        match value.form:
            case Local(name) if name in self.values:
                return self.values[name]
            case Global(name):
                return (Leaf(address_of(self.platform.variables(name, self) or self.variables.get(name))),)
            case int(number):
                return (Leaf(const(sorts_of(value.type)[0], number)),)
            case Filler() as filler:
                return self._filled(value.type, filler)
            case bytes(data):
                return tuple(Leaf(const(bits(8), byte)) for byte in data)
            case tuple(members):
                return tuple(leaf for member in members for leaf in self._member(member))
            case Statement() as expression:
                return self.decode(expression, self)
        raise Unsupported("there is no model of an operand")

    def leaf(self, value: Value) -> Leaf:
        if not isinstance(value.type, Scalar | Pointer):
            raise Unsupported("there is no model of this operation on a vector or a struct")
        return self.leaves(value)[0]

    def defined(self, value: Value, how: str = "is passed to a function") -> ir.Operand:
        return self.out.defined(self.leaf(value), how)

    def passed(self, value: Value, how: str) -> list[ir.Operand]:
        """A value on its way into memory, which holds no poison. The optimiser passes that for what is never read."""
        is_filler = value.form is Filler.POISON and "noundef" not in value.attributes
        return [self.out.defined(leaf, how) for leaf in (self._member(value) if is_filler else self.leaves(value))]

    def arguments(self, call: Statement, *sorts: Sort) -> list[ir.Operand]:
        """Those of a built-in function, which must be of these types."""
        if [sorts_of(each.type) for each in call.operands] != [[llvm.register_sort(sort)] for sort in sorts]:
            raise Unsupported(f"there is no model of {getattr(call.callee, 'name', 'this call')} on these types")
        return [self.defined(each) for each in call.operands]


def constant(value: Value) -> int:
    if not isinstance(value.form, int):
        raise Unsupported("an operand that must be a constant is none")
    return value.form


def allow(statement: Statement, *flags: str) -> None:
    """Refuses any other flag."""
    if unknown := statement.flags.difference(flags):
        raise Unsupported(f"there is no model of {statement.opcode} with {' '.join(sorted(unknown))}")
