"""A module's functions, variables and metadata. Each is parsed when it is first asked for."""

import re
from collections.abc import Callable

from warpproof.core.errors import Unsupported, UsageError
from warpproof.frontends.llvm.parsing.debug_info import LineTable
from warpproof.frontends.llvm.parsing.layout import Layout
from warpproof.frontends.llvm.parsing.parser import Parser
from warpproof.frontends.llvm.parsing.syntax import Filler, Function, GlobalVariable, Opaque, Statement, Type, Value
from warpproof.frontends.llvm.parsing.tokens import name_of

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_DEFINITION = re.compile(rf"^(define [^@\n]*(@{_NAME})\(.*) \{{\n((?:.*\n)*?)\}}$", re.M)
_SETTING = re.compile(r'"([^"]*)"(?:="([^"]*)")?')


def _table(pattern: str, text: str) -> dict[str, str]:
    return dict(re.findall(pattern, text, re.M))


def _by_name(sigil: str, separator: str, text: str) -> dict[str, str]:
    return {name_of(name): rest for name, rest in _table(rf"^({sigil}{_NAME}){separator}(.*)$", text).items()}


class Module:
    def __init__(self, text: str, name: str, is_the_users: Callable[[str], bool] = lambda _: True) -> None:
        """`text` is what the reader printed. Locations are given only in files that `is_the_users` accepts."""
        self.name = name
        targets = _table(r'^target (\w+) = "(.*)"$', text)
        self.triple = targets.get("triple", "")
        self.layout = Layout(targets.get("datalayout", ""))
        if "E" in targets.get("datalayout", "").split("-"):
            raise UsageError(f"{name} is for a big-endian target, which has no model")
        self.metadata = _table(r"^(!\d+) = (.*)$", text)
        self.lines = LineTable(self.metadata, is_the_users)
        self._groups = _table(r"^attributes (#\d+) = \{(.*)\}$", text)
        self._type_texts = _by_name("%", " = type ", text)
        self._variables = _by_name("@", " = ", text)
        self._bodies = {name_of(found[2]): (found[1], found[3]) for found in _DEFINITION.finditer(text)}
        self._declared = set(map(name_of, re.findall(rf"^declare [^@\n]*(@{_NAME})\(", text, re.M)))
        self._types: dict[str, Type] = {}
        self._functions: dict[str, Function] = {}

    def _parser(self, text: str) -> Parser:
        return Parser(text, self._named_type)

    def _named_type(self, name: str) -> Type:
        if name not in self._types:
            kind = self._parser(self._type_texts.get(name, "opaque")).type()
            self._types[name] = Opaque(name) if isinstance(kind, Opaque) else kind
        return self._types[name]

    def node(self, number: str) -> tuple[Value, ...]:
        """The constants in a tuple of metadata."""
        parser = self._parser(self.metadata[number].removeprefix("!{"))
        return parser.listed(parser.value, "}")

    def settings(self, group: str) -> dict[str, str]:
        """The attributes in quotes, and a denormal mode in any other spelling."""
        text = self._groups.get(group, "")
        return dict([*_SETTING.findall(text), *re.findall(r"\b(denormal\w*)\(([^)]*)\)", text)])

    def every_settings(self) -> list[dict[str, str]]:
        return [*map(self.settings, self._groups)]

    def required_sub_group_sizes(self) -> set[int]:
        heads = "\n".join(head for head, _ in self._bodies.values())
        sizes = [self.node(node)[0].form for node in re.findall(r"!intel_reqd_sub_group_size (!\d+)", heads)]
        return {size for size in sizes if isinstance(size, int)}

    def function_names(self) -> list[str]:
        """Of those with a body."""
        return list(self._bodies)

    def has_body(self, name: str) -> bool:
        return name in self._bodies

    def is_function(self, name: str) -> bool:
        return name in self._bodies or name in self._declared

    def reachable(self, name: str) -> dict[str, str]:
        """The text of each function and variable that this one names, or that those do."""
        texts, pending = {}, [name]
        while pending:
            if (name := pending.pop()) not in texts:
                texts[name] = self._bodies[name][1] if name in self._bodies else self._variables.get(name, "")
                pending += map(name_of, re.findall(rf"@{_NAME}", texts[name]))
        return texts

    def resolved(self, name: str) -> str:
        """What an alias stands for, if that is a whole function or variable."""
        alias = re.fullmatch(
            rf'[\w ]*\balias [^@"]*, ptr (?:addrspace\(\d+\) )?(@{_NAME})', self._variables.get(name, "")
        )
        return name if alias is None else self.resolved(name_of(alias[1]))

    def _statement(self, line: str) -> Statement:
        statement = Statement("")
        try:
            self._parser(line).statement(statement)
        except Unsupported as error:
            statement.refusal = str(error)
            statement.metadata |= _table(r", !(dbg) (!\d+)", line)
        return statement

    def _blocks(self, body: str, entry: str) -> dict[str, list[Statement]]:
        blocks: dict[str, list[Statement]] = {}
        code = re.sub(r"\n(?= {4}|  \])", " ", re.sub(r"(?m)^ +#dbg_.*\n", "", body))
        for line in code.split("\n"):
            if label := re.match(rf"({_NAME}):", line):
                entry = label[1].strip('"')
            elif line.startswith(" "):
                blocks.setdefault(entry, []).append(self._statement(line))
        return blocks

    def _function(self, name: str) -> Function:
        head, body = self._bodies[name]
        parser = self._parser(head.removeprefix("define ").replace(", ...)", ")").replace("(...)", "()"))
        attributes = parser.attributes()
        result = Value(parser.type(), Filler.UNDEF, attributes)
        parser.tokens.take()
        parser.tokens.expect("(")
        parameters = parser.listed(parser.parameter, ")")
        group = re.search(r" (#\d+)", re.sub(r'"[^"]*"', "", head))
        unnamed = sum(getattr(parameter.form, "name", "").isdigit() for parameter in parameters)
        return Function(
            name=name,
            result=result,
            parameters=parameters,
            is_variadic="...)" in head,
            is_weak="weak" in attributes,
            is_kernel=any(word.endswith("_kernel") for word in attributes),
            settings=self.settings(group[1] if group else ""),
            blocks=self._blocks(body, str(unnamed)),
        )

    def function(self, name: str) -> Function | None:
        """None for one that has no body here. Raises `Unsupported`."""
        if name in self._bodies and name not in self._functions:
            self._functions[name] = self._function(name)
        return self._functions.get(name)

    def has_variable(self, name: str) -> bool:
        return name in self._variables

    def variable(self, name: str) -> GlobalVariable:
        """Raises `Unsupported`."""
        parser = self._parser(self._variables.get(name, ""))
        words = parser.attributes()
        if "global" not in words and "constant" not in words:
            raise Unsupported(f"there is no model of {name}, which is no plain variable")
        kind, space = parser.type(), words.get("addrspace", ("0",))
        is_defined = "external" not in words and "extern_weak" not in words
        alignment = re.search(r', align (\d+)[^"]*$', self._variables[name])
        return GlobalVariable(
            name=name,
            words=frozenset(words),
            space=int(space[0]) if isinstance(space, tuple) else 0,
            type=kind,
            initial=Value(kind, parser.form(kind)) if is_defined else None,
            alignment=int(alignment[1]) if alignment else self.layout.alignment(kind),
        )
