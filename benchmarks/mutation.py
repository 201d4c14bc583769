"""Small faults in a module's source, and importing the models and the catalogue afresh with one of them in place."""

import ast
import copy
import importlib
import importlib.abc
import importlib.machinery
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType
from typing import Any

_REPLACEMENTS: dict[type[ast.AST], type[Any]] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult, ast.FloorDiv: ast.Mod,
    ast.Mod: ast.FloorDiv, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.BitXor: ast.BitOr,
    ast.LShift: ast.RShift, ast.RShift: ast.LShift,
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
}  # fmt: skip
# These describe a model, or reject a bad call of it. They are no part of what it computes.
_NOT_COMPUTED_FIELDS = ("annotation", "returns", "decorator_list")
_NOT_COMPUTED_CALLS = ("TypeVar", "trust", "record_route")


@dataclass(frozen=True)
class Mutant:
    module: str
    line: int
    lines: range  # of the statement that holds it
    column: int
    before: str
    after: str
    source: str  # the whole module, mutated
    in_function: bool

    @property
    def name(self) -> str:
        return f"{self.module}:{self.line}:{self.column}  {self.before}  ->  {self.after}"


def _only_rejects_or_describes(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        first = node.body[0]
        return _only_rejects_or_describes(first.value if isinstance(first, ast.Expr) else first)
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).rpartition(".")[2] in _NOT_COMPUTED_CALLS
    return isinstance(node, ast.Raise | ast.JoinedStr) or (isinstance(node, ast.keyword) and node.arg == "max_turns")


def _computed(node: ast.AST, statement: ast.AST, in_function: bool) -> Iterator[tuple[Any, Any, bool]]:
    if _only_rejects_or_describes(node):
        return
    statement = node if isinstance(node, ast.stmt) else statement
    yield node, statement, in_function
    for field, value in ast.iter_fields(node):
        in_body = isinstance(node, ast.FunctionDef) and field == "body"
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _NOT_COMPUTED_FIELDS:
                yield from _computed(child, statement, in_function or in_body)


def _sets_an_unread_constant(statement: ast.AST, read: set[str]) -> bool:
    """A private constant that only a guard or a loop's unrolling limit uses."""
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    return isinstance(target, ast.Name) and target.id.startswith("_") and target.id not in read


def _faulty(node: ast.AST) -> ast.AST | None:
    """A constant one greater, another operator, a shift the other way, or a dropped `~` or `-`."""
    mutated = copy.copy(node)
    if isinstance(mutated, ast.Constant) and isinstance(mutated.value, int) and not isinstance(mutated.value, bool):
        mutated.value += 1
    elif isinstance(mutated, ast.BinOp | ast.AugAssign) and type(mutated.op) in _REPLACEMENTS:
        mutated.op = _REPLACEMENTS[type(mutated.op)]()
    elif isinstance(mutated, ast.Compare) and type(mutated.ops[0]) in _REPLACEMENTS:
        mutated.ops = [_REPLACEMENTS[type(mutated.ops[0])](), *mutated.ops[1:]]
    elif isinstance(mutated, ast.UnaryOp) and isinstance(mutated.op, ast.Invert | ast.USub):
        return mutated.operand
    else:
        return None
    return mutated


def mutants_of(module: str, source: str) -> Iterator[Mutant]:
    tree, lines = ast.parse(source), source.encode().splitlines(keepends=True)
    computed = list(_computed(tree, tree, False))
    read = {node.id for node, _, _ in computed if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    for node, statement, in_function in computed:
        if (faulty := _faulty(node)) is None or _sets_an_unread_constant(statement, read):
            continue
        after = ast.unparse(faulty)
        start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
        end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
        text = after if isinstance(faulty, ast.stmt) else f"({after})"
        mutated = source.encode()[:start].decode() + text + source.encode()[end:].decode()
        span = range(statement.lineno, statement.end_lineno + 1)
        yield Mutant(module, node.lineno, span, node.col_offset, ast.unparse(node), after, mutated, in_function)


class _MutantImporter(importlib.abc.MetaPathFinder):
    def __init__(self, mutant: Mutant) -> None:
        self.mutant = mutant

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == self.mutant.module else None
        if spec is None or spec.origin is None:
            return None
        code = compile(self.mutant.source, spec.origin, "exec")

        class Loader(importlib.machinery.SourceFileLoader):
            def get_code(self, fullname: str) -> CodeType:
                return code

        spec.loader = Loader(name, spec.origin)
        return spec


def _unload(packages: Sequence[str]) -> dict[str, Any]:
    loaded = {name: sys.modules.pop(name) for name in list(sys.modules) if f"{name}.".startswith(tuple(packages))}
    for name in loaded:
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:
            vars(sys.modules[parent]).pop(child, None)
    return loaded


@contextmanager
def in_place(mutant: Mutant, reloaded: Sequence[str]) -> Iterator[None]:
    """Inside, the modules and packages named in `reloaded` are imported anew, and see the mutant."""
    prefixes = [f"{name}." for name in reloaded]
    originals, importer = _unload(prefixes), _MutantImporter(mutant)
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        _unload(prefixes)
        sys.modules.update(originals)
        for name, module in originals.items():
            parent, _, child = name.rpartition(".")
            if parent:
                setattr(sys.modules[parent], child, module)
