"""A function's statements as basic blocks, with every name resolved in its scope and every guard made a branch."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuspec.terms import BOOL, bits
from warpproof.core.results import Location
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import (
    Compound,
    Declaration,
    Function,
    Instruction,
    Label,
    Name,
    Operand,
    Place,
    Register,
    Scope,
    Targets,
    vector_length,
)

CARRY = Register(0, BOOL, "the carry flag")
# For an opcode that decodes to several instructions, by width.
SCRATCH = {
    width: Register(number, bits(width), "a part of an operand") for number, width in enumerate((8, 16, 32, 64), 1)
}
FAILED_ASSERTS = Name("__assertfail"), Name("__assert_fail")  # nvcc -G leaves the second, which calls the first
_MAX_SCOPES = 256
# A failure inside these is shown at the line that called them.
_NOT_THE_USERS = re.compile(
    r"(^|/)(warpproof\.cuh|wp_aids\.h|wp_reference\.h)$|/(nvidia/cu\d+|cuda[-\d.]*|targets/[^/]+)/include/|/triton/language/"
)


class Operation(NamedTuple):
    opcode: str
    operands: tuple[Operand, ...] = ()
    location: Location | None = None


@dataclass(eq=False)
class Block:
    """With two successors, the last operation is a `bra` on its operands, and the first successor is the one taken."""

    operations: list[Operation] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)


@dataclass(eq=False)
class _Names:
    outer: "_Names | None" = None
    declared: dict[str, Declaration] = field(default_factory=dict)
    families: dict[str, Declaration] = field(default_factory=dict)  # %r<8> under "%r"
    labels: dict[str, Block] = field(default_factory=dict)
    tables: dict[str, Targets] = field(default_factory=dict)
    resolved: dict[str, Operand] = field(default_factory=dict)

    def chain(self) -> list["_Names"]:
        scopes = [self]
        while scopes[-1].outer is not None:
            scopes.append(scopes[-1].outer)
        return scopes

    def declare(self, declaration: Declaration) -> None:
        (self.declared if declaration.register_count is None else self.families)[declaration.name] = declaration

    def find(self, name: str) -> Declaration | None:
        if name in self.declared:
            return self.declared[name]
        for stem in range(len(name.rstrip("0123456789")), len(name)):
            family = self.families.get(name[:stem])
            if family is not None and int(name[stem:]) < (family.register_count or 0):
                return family
        return None


def _never_returns(operation: Operation) -> bool:
    head = operation.opcode.partition(".")[0]
    fails = head in ("trap", "brkpt") or operation.opcode == "warpproof.unreachable"
    return fails or (head == "call" and any(name in operation.operands[:1] for name in FAILED_ASSERTS))


class _Splitter:
    def __init__(self, function: Function) -> None:
        self.entry, self.exit = Block(), Block([Operation("ret")])
        self._current = self.entry
        self._registers: dict[tuple[Declaration, str], Register] = {}
        self._scopes = self._read_scopes(function)

    @staticmethod
    def _read_scopes(function: Function) -> list[_Names]:
        """Each statement's scope. This comes first, since a branch may name a label that follows it."""
        scope, scopes, label = _Names(), [], ""
        for declaration in (*function.results, *function.parameters):
            scope.declare(declaration)
        for statement in function.body:
            if isinstance(statement, Scope):
                scope = _Names(scope) if statement.opens else scope.outer or scope
                if len(scope.chain()) > _MAX_SCOPES:
                    raise MalformedError(f"scopes are nested more than {_MAX_SCOPES} deep")
            elif isinstance(statement, Declaration):
                scope.declare(statement)
            elif isinstance(statement, Label):
                label = statement.name
                scope.labels[label] = Block()
            elif isinstance(statement, Targets):
                scope.tables[label] = statement
            scopes.append(scope)
        return scopes

    def _named(self, name: Name, scope: _Names) -> Operand:
        declaration = next(filter(None, (names.find(name.text) for names in scope.chain())), None)
        if declaration is None:
            return name  # a special register, or something of the module's
        if declaration.space != "reg":
            return declaration
        if not declaration.width or vector_length(declaration.directives) > 1 or declaration.dimensions:
            return name
        sort = BOOL if declaration.width == 1 else bits(declaration.width)
        register = Register(len(self._registers) + len(SCRATCH) + 1, sort, name.text)
        return self._registers.setdefault((declaration, name.text), register)

    def _resolve(self, operand: Operand, scope: _Names) -> Operand:
        if isinstance(operand, Compound):
            return Compound(operand.form, tuple(self._resolve(part, scope) for part in operand.parts))
        if not isinstance(operand, Name):
            return operand
        if operand.text not in scope.resolved:
            scope.resolved[operand.text] = self._named(operand, scope)
        return scope.resolved[operand.text]

    def _continue_at(self, block: Block) -> None:
        self._current.successors.append(block)
        self._current = block

    def _branch(self, condition: tuple[Operand, ...], target: Block, location: Location | None) -> None:
        self._current.operations.append(Operation("bra", condition, location))
        self._current.successors.append(target)
        self._continue_at(Block())

    def _add(self, instruction: Instruction, scope: _Names, location: Location | None) -> None:
        def label(name: Operand) -> Block:
            text = name.text if isinstance(name, Name) else ""
            for names in scope.chain():
                if text in names.labels:
                    return names.labels[text]
            raise MalformedError(f"{instruction.opcode} names no label", instruction.line)

        head, last = instruction.opcode.partition(".")[0], (0, *instruction.operands)[-1]
        target = label(last) if head == "bra" else self.exit if head == "ret" else None
        guard = None if instruction.guard is None else self._resolve(instruction.guard, scope)
        if guard is not None and target is not None:
            return self._branch((guard,), target, location)
        after = Block()
        if guard is not None:
            self._branch((Compound("!", (guard,)),), after, location)
        operands = () if target else tuple(self._resolve(operand, scope) for operand in instruction.operands)
        operation = Operation(instruction.opcode, operands, location)
        if head == "brx" and isinstance(last, Name):
            table = next((names.tables[last.text] for names in scope.chain() if last.text in names.tables), Targets(()))
            for case, name in enumerate(table.labels):
                self._branch((operands[0], case), label(Name(name)), location)
            operation = Operation("trap", (), location)
        if target is not None:
            self._current.successors.append(target)
        else:
            self._current.operations.append(operation)
        if target is not None or head == "exit" or _never_returns(operation):
            self._current = after
        elif guard is not None:
            self._continue_at(after)
        return None

    def split(self, function: Function, files: dict[int, str], start: Location) -> None:
        users = {number: file for number, file in files.items() if not _NOT_THE_USERS.search(file)}
        location: Location | None = None
        shown_at: dict[tuple[int, ...], Location | None] = {}
        for statement, scope in zip(function.body, self._scopes, strict=True):
            if isinstance(statement, Place):
                file, line, _ = statement.at
                own = Location(users[file], line) if file in users and line else None
                location = shown_at[statement.at] = own or shown_at.get(statement.inlined_at) or location
            elif isinstance(statement, Label):
                self._continue_at(scope.labels[statement.name])
            elif isinstance(statement, Instruction):
                self._add(
                    statement, scope, location if files else Location(start.file, start.line + statement.line - 1)
                )
        self._continue_at(self.exit)


def basic_blocks(function: Function, files: dict[int, str], start: Location) -> Block:
    """The entry block. PTX without line information is located by its own lines, which begin at `start`."""
    splitter = _Splitter(function)
    splitter.split(function, files, start)
    return splitter.entry
