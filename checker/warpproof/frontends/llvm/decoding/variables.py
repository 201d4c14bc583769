"""A module's variables, with their address spaces and initial values."""

from collections.abc import Callable, Mapping
from functools import partial

from gpuspec.terms import Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.cpp.names import source_name
from warpproof.frontends.llvm.decoding.builder import U64, resizer
from warpproof.frontends.llvm.parsing.layout import Layout
from warpproof.frontends.llvm.parsing.module import Module
from warpproof.frontends.llvm.parsing.syntax import (
    Array,
    Filler,
    Global,
    GlobalVariable,
    Statement,
    Struct,
    Type,
    Value,
    Vector,
)
from warpproof.simt.program import Space, Variable

_BYTE = bits(8)
_AddressOf = Callable[[Variable], Term]


def indexing(statement: Statement, layout: Layout) -> tuple[int, list[tuple[Value, int]]]:
    """What a getelementptr adds: a constant, and each other index with its stride."""
    kind: Type = Array(0, statement.type)
    constant, scaled = 0, []
    for index in statement.operands[1:]:
        if isinstance(index.type, Vector):
            raise Unsupported("there is no model of a getelementptr on vectors")
        if isinstance(kind, Struct) and isinstance(index.form, int):
            constant, kind = constant + layout.offsets(kind)[index.form], kind.fields[index.form]
        elif isinstance(kind, Array | Vector):
            kind, width = kind.element, layout.width(index.type)
            if isinstance(index.form, int):
                constant += (index.form - (index.form >> width - 1 << width)) * layout.size(kind)
            else:
                scaled.append((index, layout.size(kind)))
        else:
            raise Unsupported("there is no model of this getelementptr")
    return constant, scaled


class Variables:
    def __init__(self, module: Module, spaces: Mapping[int, Space]) -> None:
        self._module, self._spaces = module, spaces
        self._made: dict[str, Variable] = {}

    def _scalar(self, value: Value, address_of: _AddressOf) -> Term:
        match value.form:
            case int(number):
                return const(bits(self._module.layout.width(value.type)), number)
            case Filler.ZERO:
                return const(U64, 0)
            case Global(name) if self.get(name).space != "shared":
                return address_of(self.get(name))
            case Statement(opcode="addrspacecast" | "bitcast" | "ptrtoint" | "inttoptr", operands=(inner,)):
                return resizer(64)(self._scalar(inner, address_of))
            case Statement(opcode="getelementptr") as expression:
                offset, scaled = indexing(expression, self._module.layout)
                if not scaled:
                    return T.add(self._scalar(expression.operands[0], address_of), const(U64, offset))
        raise Unsupported("there is no model of a variable's initial value")

    def _place(self, value: Value, start: int, data: dict[int, Term], address_of: _AddressOf) -> None:
        layout, kind = self._module.layout, value.type
        if isinstance(value.form, bytes):
            data |= {start + place: const(_BYTE, byte) for place, byte in enumerate(value.form)}
        elif isinstance(value.form, tuple) and isinstance(kind, Array | Struct | Vector):
            for (offset, _), member in zip(layout.members(kind), value.form, strict=True):
                self._place(member, start + offset, data, address_of)
        elif not isinstance(value.form, Filler):  # padding is zeros in the object file
            size = layout.stored_size(kind)
            whole = T.resize(self._scalar(value, address_of), 8 * size)
            data |= {start + place: T.extract(whole, 8 * place, 8) for place in range(size)}

    def _initial_bytes(self, value: Value, address_of: _AddressOf) -> list[Term]:
        data: dict[int, Term] = {}
        self._place(value, 0, data, address_of)
        return [data.get(place, const(_BYTE, 0)) for place in range(max(data, default=-1) + 1)]

    def _is_the_hosts(self, declared: GlobalVariable) -> bool:
        """Whether the host can set it. The only variables that SYCL's device code may change are its device globals."""
        is_device_global = self._module.triple.startswith("spir") and declared.space == 1 and "global" in declared.words
        return is_device_global or "externally_initialized" in declared.words

    def _is_stated(self, declared: GlobalVariable) -> bool:
        """Whether the variable surely starts with the value that the module gives it."""
        if declared.initial is None or "weak" in declared.words:
            return False
        if self._is_the_hosts(declared):  # no initialiser looks like one of zeros
            return declared.initial.form not in (0, *Filler)
        return "constant" in declared.words or not self._module.has_variable("llvm.global_ctors")

    def _declared(self, name: str) -> Variable:
        declared = self._module.variable(name)
        if declared.space not in self._spaces or "thread_local" in declared.words:
            raise Unsupported(f"there is no model of the memory that {source_name(name) or name} lies in")
        space = "const" if declared.space == 0 and "constant" in declared.words else self._spaces[declared.space]
        size = self._module.layout.size(declared.type)
        if declared.initial is None and size == 0:
            if space != "shared":
                raise Unsupported(f"{source_name(name) or name} is declared without its size")
            return Variable(name, "dynamic shared memory", space, None, declared.alignment)
        kind = "constant" if "constant" in declared.words else space
        own_name = "" if "private" in declared.words else source_name(name)
        description = f"the {kind} variable {own_name}" if own_name else f"a {kind} variable"
        if space != "shared" and declared.initial is not None and self._is_stated(declared):
            initial = partial(self._initial_bytes, declared.initial)
            return Variable(name, description, space, size, declared.alignment, initial)
        return Variable(name, description, space, size, declared.alignment, None, not self._is_the_hosts(declared))

    def get(self, name: str) -> Variable:
        name = self._module.resolved(name)
        if name not in self._made:
            is_function = self._module.is_function(name)
            self._made[name] = Variable(name, name, "function", 0, 16) if is_function else self._declared(name)
        return self._made[name]

    def constant_bytes(self, value: Value) -> bytes:
        """Those of the variable that a marker points to. Raises `ValueError`."""

        def refuse(_: Variable) -> Term:
            raise ValueError("it holds an address")

        while isinstance(value.form, Statement):
            value = value.form.operands[0]
        if not isinstance(value.form, Global) or (initial := self._module.variable(value.form.name).initial) is None:
            raise ValueError("it is no constant")
        data = bytes(byte.value for byte in self._initial_bytes(initial, refuse))
        return data.ljust(self._module.layout.size(initial.type), b"\0")
