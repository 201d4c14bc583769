"""Obligations as standalone SMT-LIB files, for a sceptic with another solver."""

import re
from collections.abc import Iterator
from pathlib import Path

from gpuspec.terms import Term
from gpuspec.terms import build as T
from warpproof.core.errors import UsageError
from warpproof.core.obligation import Problem, Task
from warpproof.core.options import Options
from warpproof.core.results import Result
from warpproof.reports.text import printable, title
from warpproof.run.job import finish, prepare
from warpproof.solvers.protocol import Query
from warpproof.solvers.session import Session
from warpproof.solvers.smtlib import Script

_OURS = re.compile(r"(lemma-.*)?(stated|witness|aided|sent-\d+)(-\w+)?\.smt2")


def _file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_=,+-]+", "_", name).strip("_")[:120] or "claim"


def folder_names(tasks: list[Task]) -> list[str]:
    """One each, even where claims share a name."""
    names: dict[str, str] = {}
    for position, task in enumerate(tasks):
        name = _file_name(title(task.draft))
        name = f"{name}.{position}" if name.lower() in names else name
        names[name.lower()] = name
    return list(names.values())


def _file(comments: list[str], query: Query) -> str:
    header = "".join(f"; {printable(comment)}\n" for comment in comments)
    switches = "".join(f"(assert {switch})\n" for switch in query.switches)
    return f"{header}(set-logic {query.logic})\n{query.text}{switches}(check-sat)\n"


def _term_file(meaning: str, term: Term) -> str:
    script = Script([term])
    names = [
        f"{name} is {v.param.name}" + f" ({v.param.kind})" * (v.param.kind != "input")
        for name, v in script.variables.items()
    ]
    names += [f"{name} is {getattr(key[1], 'name', key[1])}" for key, name in script.functions.items()]
    return _file([meaning, *names], Query(script.text, 0))


def _stated(name: str, problem: Problem, prefix: str = "") -> Iterator[tuple[str, str]]:
    for obligation in problem.obligations:
        suffix = f"-{obligation.build}.smt2" if obligation.build else ".smt2"
        fails = T.any_of(check.fails for check in obligation.checks)
        yield f"{prefix}stated{suffix}", _term_file(f"{name}, as stated: unsat means that it holds", fails)
        yield f"{prefix}witness{suffix}", _term_file(f"{name}: sat means that it is not vacuous", obligation.witness)
        if obligation.aided_checks is not None:
            fails = T.any_of(check.fails for check in obligation.aided_checks)
            meaning = f"{name}, with its invariants and lemmas: unsat means that it holds if they do"
            yield f"{prefix}aided{suffix}", _term_file(meaning, fails)
    for lemma, lemma_problem in problem.lemmas.items():
        yield from _stated(lemma, lemma_problem, f"lemma-{_file_name(lemma)}-")


def _write(folder: Path, files: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}") from None


def export_task(task: Task, options: Options, folder: Path) -> Result:
    """Writes the claim as stated, proves it, and writes each query that the outcome rests on."""
    session = Session(options, keep_queries=True)
    prepared = prepare(task, session)
    if isinstance(prepared, Result):
        return prepared
    for stale in folder.glob("*.smt2"):
        if _OURS.fullmatch(stale.name):
            stale.unlink()
    _write(folder, dict(_stated(task.draft.name, prepared.problem)))
    result = finish(prepared, session)
    sent = enumerate(session.final_queries or [], 1)
    _write(
        folder,
        {
            f"sent-{n:04}.smt2": _file([f"{result.name}, as sent: the answer was {status}"], query)
            for n, (query, status) in sent
        },
    )
    return result
