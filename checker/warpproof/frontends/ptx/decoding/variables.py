"""A module's variables, with their names in the source and their initial values."""

import re
from collections.abc import Callable
from functools import partial
from typing import cast

from gpuspec.terms import Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Stopped
from warpproof.frontends.cpp.names import source_name
from warpproof.frontends.ptx.decoding.operands import U64, literal
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Compound, Declaration, Name, Operand, parts
from warpproof.simt.program import Space, Variable

# Strings, and the initial values of locals, which take their function's name and a number.
_MADE_BY_THE_COMPILER = re.compile(r"\$str|__const_\$|__unnamed_\d|_Z[^Z]\w*\$\d+$")


def _described(declaration: Declaration) -> str:
    if declaration.space in ("local", "param"):
        return "a local variable"
    if declaration.space == "shared" and declaration.size is None:
        return "dynamic shared memory"
    kind, name = "constant" if declaration.space == "const" else declaration.space, source_name(declaration.name)
    return f"the {kind} variable {name}" if name else f"a {kind} variable"


def _number(operand: Operand, address_of: Callable[[Name], Term]) -> Term:
    match operand:
        case int():
            return const(U64, operand)
        case Name():
            return address_of(operand)
        case Compound("generic" | "(", (inner,)):
            return _number(inner, address_of)
        case Compound("+", (a, b)):
            return T.add(_number(a, address_of), _number(b, address_of))
        case Compound("mask", (int(mask), inner)) if 0 < mask <= U64.mask:
            low = (mask & -mask).bit_length() - 1
            return T.extract(_number(inner, address_of), low, mask.bit_length() - low)
    raise MalformedError("a variable's initial value is not understood")


class Variables:
    def __init__(self, module: Module, is_const: Callable[[str], bool | None]) -> None:
        self._module, self._declared_const = module, is_const
        self._made: dict[Name | Declaration, Variable] = {}

    def _initial_bytes(self, declaration: Declaration, address_of: Callable[[Variable], Term]) -> list[Term]:
        sort, data = bits(declaration.width), []
        try:
            for item in () if declaration.initial is None else parts(declaration.initial, "{"):
                if isinstance(item, Name | Compound):
                    value = T.resize(_number(item, lambda name: address_of(self.get(name))), sort.width)
                else:
                    value = literal(item, sort)
                data += [T.extract(value, low, 8) for low in range(0, sort.width, 8)]
        except MalformedError as error:
            raise Stopped(f"malformed PTX: {declaration.name}: {error}") from None
        return data

    def _is_const(self, declaration: Declaration) -> bool | None:
        """For a variable with no initial value, which is how zeros are written. None if that is not known."""
        if declaration.space not in ("global", "const") or "extern" in declaration.directives:
            return False
        if _MADE_BY_THE_COMPILER.match(declaration.name):
            return True
        if (stated := self._declared_const(declaration.name)) is not None:
            return stated
        # The optimiser leaves no read of constant zeros, unless they are in an array.
        return None if declaration.dimensions or self._module.is_debug else False

    def _declared(self, declaration: Declaration) -> Variable:
        if not declaration.width or declaration.space == "reg":
            raise MalformedError(f"{declaration.name} has a type without a model")
        is_stated = declaration.initial is not None or self._is_const(declaration)
        return Variable(
            symbol=declaration.name,
            description=_described(declaration),
            space=cast(Space, declaration.space),
            size=declaration.size,
            alignment=declaration.alignment or declaration.width // 8,
            initial=partial(self._initial_bytes, declaration) if is_stated else None,
            may_be_constant_zeros=is_stated is None,
        )

    def _named(self, name: str) -> Variable:
        if (declaration := self._module.variable(name)) is not None:
            return self.get(declaration)
        if not self._module.declares_function(name):
            raise MalformedError(f"{name} is not declared")
        return Variable(name, name, "function", 0, 16)

    def get(self, name: Name | Declaration) -> Variable:
        if name not in self._made:
            self._made[name] = self._named(name.text) if isinstance(name, Name) else self._declared(name)
        return self._made[name]
