"""Types, values and statements from their tokens. Every token ends up in the result, or is refused."""

import re
import struct
from collections.abc import Callable
from typing import TypeVar

from gpuspec.terms import BF16, BOOL, F16, F32, F64, Sort, bits
from warpproof.frontends.llvm.parsing.syntax import (
    LABEL,
    Array,
    Assembly,
    Attributes,
    Filler,
    Form,
    Global,
    Local,
    Opaque,
    Pointer,
    Scalar,
    Statement,
    Struct,
    Type,
    Value,
    Vector,
)
from warpproof.frontends.llvm.parsing.tokens import END, Tokens, name_of, unescaped

Item = TypeVar("Item")
_FLOATS = {"half": F16, "bfloat": BF16, "float": F32, "double": F64}
_OPAQUE = ("void", "label", "metadata", "token", "x86_fp80", "fp128", "ppc_fp128", "target", "opaque")
_CONSTANTS: dict[str, Form] = {
    "true": 1,
    "false": 0,
    "null": Filler.ZERO,
    **{filler.value: filler for filler in Filler},
}
_EXPRESSIONS = ("getelementptr", "addrspacecast", "bitcast", "ptrtoint", "inttoptr", "trunc", "add", "sub", "xor")
_ENDS_AN_ITEM = (",", ")", END)
_WITH_A_TYPE = ("byval", "byref", "sret", "elementtype")
BINARY = (
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor", "icmp"),
    *("fadd", "fsub", "fmul", "fdiv", "frem", "fcmp"),
)
FAST_MATH = ("nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc")


def _starts_a_type(token: str) -> bool:
    is_named = token in ("ptr", "<", "[", "{", *_FLOATS, *_OPAQUE) or token.startswith("%")
    return is_named or re.fullmatch(r"i\d+", token) is not None


def _is_attribute(token: str) -> bool:
    is_value = token in _CONSTANTS or token in (*_EXPRESSIONS, "splat", "asm") or token.startswith('c"')
    return token[:1].isalpha() and not is_value and not _starts_a_type(token)


def _float_bits(kind: Sort, token: str) -> int:
    """A half is written as its own bits; a float as the double of the same value or, if a NaN, payload."""
    if token.startswith(("0xH", "0xR")):
        return int(token[3:], 16)
    double = int(token, 16) if token.startswith("0x") else int.from_bytes(struct.pack("<d", float(token)), "little")
    if kind is F64:
        return double
    if double & F64.infinity_bits == F64.infinity_bits:
        return double >> 63 << 31 | F32.infinity_bits | (double & (1 << 52) - 1) >> 29
    return int.from_bytes(struct.pack("<f", *struct.unpack("<d", double.to_bytes(8, "little"))), "little")


class Parser:
    def __init__(self, text: str, named_type: Callable[[str], Type]) -> None:
        self.tokens, self._named_type = Tokens(text), named_type

    def listed(self, item: Callable[[], Item], closing: str) -> tuple[Item, ...]:
        items = []
        while not self.tokens.accept(closing):
            items.append(item())
            self.tokens.accept(",")
        return tuple(items)

    # ---- Types

    def _sequence(self, closing: str) -> tuple[int, Type]:
        count = self.tokens.number()
        self.tokens.expect("x")
        element = self.type()
        self.tokens.expect(closing)
        return count, element

    def type(self) -> Type:
        tokens = self.tokens
        if not _starts_a_type(tokens.peek()):
            raise tokens.refusal()
        token = tokens.take()
        if token == "ptr":
            return Pointer(tokens.address_space())
        if token in _FLOATS:
            return Scalar(_FLOATS[token])
        if token.startswith("%"):
            return self._named_type(name_of(token))
        if token == "{":
            return Struct(self.listed(self.type, "}"))
        if token == "<" and tokens.accept("{"):
            fields = self.listed(self.type, "}")
            tokens.expect(">")
            return Struct(fields, packed=True)
        if token in ("<", "["):
            return Vector(*self._sequence(">")) if token == "<" else Array(*self._sequence("]"))
        if token == "target":
            tokens.bracketed()
        return Opaque(token) if token in _OPAQUE else Scalar(BOOL if token == "i1" else bits(int(token[1:])))

    def attributes(self) -> Attributes:
        tokens = self.tokens
        found: dict[str, Type | tuple[str, ...]] = {}
        while _is_attribute(tokens.peek()):
            name = tokens.take()
            if name in _WITH_A_TYPE:
                tokens.expect("(")
                found[name] = self.type()
                tokens.expect(")")
            elif name == "align":
                found[name] = (tokens.take(),)
            else:
                found[name] = tokens.bracketed() if tokens.peek() == "(" else ()
        return found

    # ---- Values

    def _aggregate(self, kind: Type) -> tuple[Value, ...]:
        tokens = self.tokens
        if tokens.accept("splat") and isinstance(kind, Vector):
            tokens.expect("(")
            return self.listed(self.value, ")") * kind.count
        if isinstance(kind, Struct) and kind.packed:
            tokens.expect("<", "{")
            fields = self.listed(self.value, "}")
            tokens.expect(">")
            return fields
        return self.listed(self.value, {"<": ">", "[": "]", "{": "}"}[tokens.take()])

    def _assembly(self) -> Assembly:
        tokens = self.tokens
        while tokens.peek() in ("asm", "sideeffect", "alignstack", "inteldialect"):
            tokens.take()
        text = unescaped(tokens.take()).decode(errors="replace")
        tokens.expect(",")
        return Assembly(text, tokens.take().strip('"'))

    def form(self, kind: Type) -> Form:
        tokens = self.tokens
        token = tokens.peek()
        if token.startswith(("%", "@")):
            return (Local if token[0] == "%" else Global)(name_of(tokens.take()))
        if token in _CONSTANTS:
            return _CONSTANTS[tokens.take()]
        if token in _EXPRESSIONS:
            return self._expression()
        if token in ("<", "[", "{", "splat"):
            return self._aggregate(kind)
        if token.startswith('c"'):
            return unescaped(tokens.take())
        if token == "asm":
            return self._assembly()
        if isinstance(kind, Scalar) and kind.sort.kind == "float" and token.removeprefix("-")[:1].isdigit():
            return _float_bits(kind.sort, tokens.take())
        if isinstance(kind, Scalar):
            return tokens.number() & kind.sort.mask
        raise tokens.refusal()

    def value(self) -> Value:
        kind = self.type()
        attributes = self.attributes()
        if kind == Opaque("metadata") and self.tokens.peek().startswith("!"):
            return Value(kind, self.tokens.take().encode())
        return Value(kind, self.form(kind), attributes)

    # ---- Statements

    def _words(self) -> frozenset[str]:
        words = set()
        while _is_attribute(self.tokens.peek()) or self.tokens.peek() in ("true", "false", "add", "sub", "xor"):
            words.add(word := self.tokens.take())
            if word == "inrange":
                self.tokens.bracketed()
        return frozenset(words)

    def _item(self, statement: Statement) -> None:
        """Most statements are a list of such items, which tell themselves apart."""
        tokens = self.tokens
        token = tokens.peek()
        if token.startswith("!"):
            name = tokens.take()[1:]
            statement.metadata[name] = tokens.take()
        elif tokens.accept("align"):
            statement.alignment = tokens.number()
        elif token == "addrspace":
            statement.space = tokens.address_space()
        elif tokens.accept("syncscope"):
            statement.scope = "".join(tokens.bracketed()).strip('"')
        elif tokens.at_number():
            statement.indices += (tokens.number(),)
        elif _is_attribute(token):
            statement.flags |= {tokens.take()} - {"to", "unwind"}
        else:
            kind = self.type()
            if tokens.peek() in _ENDS_AN_ITEM:
                statement.type = kind
            else:
                statement.operands += (Value(kind, self.form(kind)),)

    def _items(self, statement: Statement, closing: str = END) -> Statement:
        while self.tokens.peek() != closing:
            if not self.tokens.accept(","):
                self._item(statement)
        return statement

    def _expression(self) -> Statement:
        statement = Statement(self.tokens.take(), flags=self._words())
        self.tokens.expect("(")
        self._items(statement, ")")
        self.tokens.expect(")")
        return statement

    def _pair(self, statement: Statement) -> None:
        first = self.value()
        self.tokens.expect(",")
        statement.operands = first, Value(first.type, self.form(first.type))

    def _phi(self, statement: Statement) -> None:
        statement.type = kind = self.type()
        while self.tokens.accept("["):
            value = Value(kind, self.form(kind))
            self.tokens.expect(",")
            statement.operands += value, Value(LABEL, self.form(LABEL))
            self.tokens.expect("]")
            self.tokens.accept(",")

    def _switch(self, statement: Statement) -> None:
        statement.operands = self.listed(self.value, "[") + self.listed(self.value, "]")

    def _call(self, statement: Statement) -> None:
        tokens = self.tokens
        attributes = self.attributes()
        statement.flags = frozenset(word for word in attributes if word in (*FAST_MATH, "fast"))
        statement.attributes = {name: given for name, given in attributes.items() if name not in statement.flags}
        statement.type = self.type()
        if tokens.peek() == "(":
            tokens.bracketed()
            statement.flags |= {"variadic"}
        statement.callee = self.form(Pointer())
        tokens.expect("(")
        statement.operands = self.listed(self.value, ")")
        if tokens.peek().startswith("#"):
            tokens.take()  # what it says of the callee, its body or its model shows
        if tokens.peek() == "[":
            raise tokens.refusal()

    def statement(self, statement: Statement) -> None:
        """Fills it in, so that what was read is kept if the rest is refused."""
        tokens = self.tokens
        if tokens.peek(1) == "=":
            statement.result = name_of(tokens.take())
            tokens.take()
        if tokens.peek() in ("tail", "notail", "musttail"):
            tokens.take()
        statement.opcode = opcode = tokens.take()
        if opcode in ("call", "invoke"):
            self._call(statement)
        else:
            statement.flags = frozenset() if opcode == "fence" else self._words()
            if opcode in BINARY:
                self._pair(statement)
            elif opcode == "phi":
                self._phi(statement)
            elif opcode == "switch":
                self._switch(statement)
        self._items(statement)
        if "fast" in statement.flags:
            statement.flags = statement.flags - {"fast"} | set(FAST_MATH)

    def parameter(self) -> Value:
        kind, attributes = self.type(), self.attributes()
        return Value(kind, Local(name_of(self.tokens.take())), attributes)
