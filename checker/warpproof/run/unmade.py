"""Claims that are written, but that loading their files does not make. Each gets a result that says so.

One that a condition leaves out is skipped. One that no run of `warpproof prove` could reach is unsupported.
"""

import ast
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

from warpproof.core.errors import Skipped, Stopped, Unsupported
from warpproof.core.obligation import Task
from warpproof.core.results import Location, Result, Verdict

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")


def _stop(kind: type[Stopped], message: str) -> NoReturn:
    raise kind(message)


def _task(name: str, place: Location, origin: Literal["python", "cuda"], kind: type[Stopped], why: str) -> Task:
    message = f"not run, since {why}"
    draft = Result(name=name, verdict=Verdict.UNKNOWN, location=place, origin=origin, description=message)
    return Task(draft, partial(_stop, kind, message))


def dropped_task(name: str, place: Location) -> Task:
    return _task(name, place, "cuda", Skipped, "the preprocessor drops it")


def _is_claim(node: ast.AST) -> bool:
    decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
    names = (ast.unparse(each.func if isinstance(each, ast.Call) else each) for each in decorators)
    return any(name.rpartition(".")[2] == "claim" for name in names)


def _is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_GUARDS


class _Written(NamedTuple):
    file: str
    function: ast.FunctionDef
    around: tuple[ast.AST, ...]  # the outermost first

    def is_at(self, place: Location) -> bool:
        first = self.function.decorator_list[0].lineno
        return first <= place.line <= self.function.lineno and os.path.realpath(place.file) == self.file


def _written(file: str, node: ast.AST, around: tuple[ast.AST, ...] = ()) -> Iterator[_Written]:
    """One inside another is its lemma, and is left out."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef) and _is_claim(child):
            yield _Written(file, child, around)
        elif not isinstance(child, ast.expr):
            is_within = not (isinstance(node, ast.If) and _is_main_guard(node) and child in node.orelse)
            yield from _written(file, child, (*(around if is_within else around[:-1]), child))


class _Mentions:
    """Which functions may be called from where, judged by names alone."""

    def __init__(self, modules: Iterable[ast.Module]) -> None:
        self._within: defaultdict[str, set[str]] = defaultdict(set)  # by function; the top level is ""
        self._claims: set[str] = set()
        pending: list[tuple[ast.AST, str]] = [(module, "") for module in modules]
        while pending:
            node, owner = pending.pop()
            if isinstance(node, _Function) and not owner:
                owner = node.name
                self._claims |= {owner} if _is_claim(node) else set()
            for field in ("id", "attr", "arg", "name"):  # of a variable, an attribute, a fixture and an import
                if isinstance(name := getattr(node, field, None), str) and not isinstance(node, _Function):
                    self._within[owner].add(name)
            children = node.orelse if isinstance(node, ast.If) and _is_main_guard(node) else ast.iter_child_nodes(node)
            pending += [(child, owner) for child in children]
        self.from_claims = self._reached(self._claims)
        self.from_tests = self._reached({name for name in self._within if name.startswith("test")})
        self.from_top_level = self._reached({""})

    def _reached(self, start: set[str]) -> set[str]:
        reached, new = set(start), start
        while new:
            new = {name for each in new for name in self._within.get(each, ())} - reached
            reached |= new
        return reached


def _reason(claim: _Written, mentions: _Mentions) -> tuple[type[Stopped], str] | None:
    functions = [node.name for node in claim.around if isinstance(node, _Function)]
    if any(map(_is_main_guard, claim.around)):
        return Unsupported, 'it stands under `if __name__ == "__main__"`; move it out'
    if not functions:
        is_conditional = not all(isinstance(node, ast.ClassDef) for node in claim.around)
        # Otherwise its definition did run, and the decorator is another library's.
        return (Skipped, "a condition around it is false") if is_conditional else None
    if functions[0] in mentions.from_claims:
        return None  # a lemma, which is proved with the claim that uses it
    if functions[0] in mentions.from_tests:
        return Skipped, f"only pytest calls {functions[0]}"
    if functions[0] in mentions.from_top_level:
        return Skipped, f"no call of {functions[0]} defines it"
    return Unsupported, f"nothing calls {functions[0]} while the files load; call it, or remove it"


def unmade_python_tasks(files: Sequence[Path], made: Sequence[Task]) -> list[Task]:
    modules = {os.path.realpath(file): ast.parse(file.read_bytes()) for file in files}
    written = [claim for file, module in modules.items() for claim in _written(file, module)]
    places = {(task.draft.name.partition("[")[0], task.draft.location) for task in made}
    unmade, wrapped = dict.fromkeys(written), set()
    for name, place in places:
        if found := [claim for claim in written if place is not None and claim.is_at(place)]:
            unmade.pop(found[0], None)
        else:
            wrapped.add(name)  # another decorator gave it the place of its wrapper
    tasks = []
    mentions = _Mentions(modules.values() if unmade else ())
    for claim in unmade:
        if claim.function.name not in wrapped and (reason := _reason(claim, mentions)):
            tasks.append(_task(claim.function.name, Location(claim.file, claim.function.lineno), "python", *reason))
    return tasks
