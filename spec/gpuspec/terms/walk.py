"""Walks over terms. None recurses, since a term may be a million nodes deep."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from gpuspec.terms.factory import make
from gpuspec.terms.node import Op, Symbol, Term
from gpuspec.terms.scalar import SEMANTICS

Arrays = Mapping[Symbol, Mapping[int, int]]


def postorder(roots: Iterable[Term], done: Container[Term] = ()) -> list[Term]:
    """Every term under the roots once, operands first. Terms in `done` are neither listed nor entered."""
    order: list[Term] = []
    seen: set[Term] = set()
    for root in roots:
        if root in seen or root in done:
            continue
        seen.add(root)
        stack = [(root, iter(root.args))]
        while stack:
            term, operands = stack[-1]
            for operand in operands:
                if operand not in seen and operand not in done:
                    seen.add(operand)
                    stack.append((operand, iter(operand.args)))
                    break
            else:
                order.append(term)
                stack.pop()
    return order


def variables(roots: Iterable[Term]) -> list[Term]:
    return [term for term in postorder(roots) if term.op is Op.VAR]


def rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    return term if args == term.args else make(term.op, term.sort, args, term.param)


def transform(roots: Sequence[Term], step: Callable[[Term, tuple[Term, ...]], Term]) -> list[Term]:
    """Replace each term, bottom up, by `step(term, its replaced operands)`."""
    new: dict[Term, Term] = {}
    for term in postorder(roots):
        new[term] = step(term, tuple([new[arg] for arg in term.args]))
    return [new[root] for root in roots]


def substitute(roots: Sequence[Term], replacements: Mapping[Term, Term]) -> list[Term]:
    new = dict(replacements)
    for term in postorder(roots, replacements):
        new[term] = rebuild(term, tuple([new[arg] for arg in term.args]))
    return [new[root] for root in roots]


def without_macros(roots: Sequence[Term]) -> list[Term]:
    return transform(roots, lambda term, args: term.param.expand(*args) if term.op is Op.MACRO else rebuild(term, args))


def evaluate(roots: Sequence[Term], inputs: Mapping[Term, int], arrays: Arrays | None = None) -> list[Any]:
    """The exact values at one point. A variable or array element that is not given is zero."""
    values: dict[Term, Any] = {}
    for term in postorder(roots):
        if term.op is Op.CONST:
            values[term] = term.value
        elif term.op is Op.VAR:
            values[term] = inputs.get(term, 0)
        elif term.op is Op.ELEMENT:
            values[term] = (arrays or {}).get(term.param, {}).get(values[term.args[0]], 0)
        else:
            values[term] = SEMANTICS[term.op](term, *[values[arg] for arg in term.args])
    return [values[root] for root in roots]
