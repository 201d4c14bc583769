"""Two executions in which one operation on the same operands takes the same nondeterministic value.

Without that, `a * x + y` would not equal itself: it may fuse on one side and not on the other.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, count
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import TRUE, Op, Sort, Symbol, SymbolKind, Term, const, postorder
from gpuspec.terms import build as T
from warpproof.core.errors import Stopped
from warpproof.simt import program as ir

MAX_PAIRS = 4096
Function = Callable[..., tuple[Term, ...]]


class _Operation(NamedTuple):
    identity: Hashable
    commutes: bool  # in its first two operands


class _Use(NamedTuple):
    role: Hashable  # the operation, and which of its nondeterministic values this is
    commutes: bool
    operands: tuple[Term, ...]


class Congruence(NamedTuple):
    """What the pairing says of values whose operands are different terms, and may yet be equal."""

    known: Term  # it holds, and a proof may use it
    sufficient: Term  # it implies all that the pairing says, so a counterexample may use it


def _on_variables(function: Function, operands: Sequence[Term]) -> tuple[Term, ...]:
    serials = count()
    with tracing.apart(), tracing.choosing(lambda kind, name, sort: T.var(Symbol(name, kind, next(serials)), sort)):
        return function(*operands)


def _operation(function: Function, sorts: tuple[Sort, ...]) -> _Operation:
    """An operation is known by what it computes, since each program has its own objects."""
    operands = [T.var(Symbol(f"operand {place}"), sort) for place, sort in enumerate(sorts)]
    try:
        results = _on_variables(function, operands)
        can_swap = len(sorts) > 1 and sorts[0] is sorts[1]
        swapped = can_swap and _on_variables(function, [operands[1], operands[0], *operands[2:]])
    except Stopped:
        return _Operation(function, commutes=False)
    return _Operation(results, commutes=swapped == results)


def _plain(operand: Term, *, with_payload: bool) -> Term:
    """Without a product's mark; and without the bits of a NaN, on which only another NaN's bits depend."""
    while operand.op is Op.TAGGED:
        operand = operand.args[0]
    if operand.op is Op.TO_BITS and not with_payload:
        return T.to_bits(operand.args[0], const(operand.sort, 0))
    return operand


def _orders(use: _Use) -> list[tuple[Term, ...]]:
    return [use.operands, (*use.operands[1::-1], *use.operands[2:])] if use.commutes else [use.operands]


class _PairedProgram:
    def __init__(self, program: ir.Program, wrap: Callable[[Function], Function]) -> None:
        self.name, self.target = program.name, program.target
        self.has_line_table, self.is_unoptimised = program.has_line_table, program.is_unoptimised
        self._program, self._wrap = program, wrap
        self._routines: dict[str, ir.Routine | None] = {}

    def footprint(self, kernel: str) -> ir.Footprint:
        return self._program.footprint(kernel)

    def _paired(self, each: ir.Instruction) -> ir.Instruction:
        """What has no operands, as an unset value has none, is no operation."""
        if isinstance(each, ir.Compute) and each.sources:
            return replace(each, function=self._wrap(each.function))
        return each

    def routine(self, name: str) -> ir.Routine | None:
        if name not in self._routines:
            routine = self._program.routine(name)
            self._routines[name] = routine and replace(routine, code=tuple(map(self._paired, routine.code)))
        return self._routines[name]


class Pairing:
    def __init__(self) -> None:
        self._values: dict[tuple[Hashable, tuple[Term, ...]], Term] = {}
        self._uses: dict[Term, _Use] = {}
        self._operation = cache(_operation)
        self._wrapped: Callable[[Function], Function] = cache(lambda function: partial(self._run, function))

    def program(self, program: ir.Program) -> ir.Program:
        return _PairedProgram(program, self._wrapped)

    def by_name(self) -> AbstractContextManager[None]:
        """Within it, values with one name are one value, as the addresses of the arguments are."""
        return tracing.choosing(lambda kind, name, sort: self._value(_Use((name, sort), False, ()), kind, name, sort))

    def _value(self, use: _Use, kind: SymbolKind, name: str, sort: Sort) -> Term:
        for operands in _orders(use):
            if (known := self._values.get((use.role, operands))) is not None:
                return known
        value = self._values[use.role, use.operands] = T.var(tracing.fresh_symbol(kind, name), sort)
        self._uses[value] = use
        return value

    def _run(self, function: Function, *operands: Term) -> tuple[Term, ...]:
        made = Counter[str]()

        def choose(kind: SymbolKind, name: str, sort: Sort) -> Term:
            # The terms of an over-approximation do not say what it computes.
            is_opaque, sorts = kind == "overapproximation", tuple(each.sort for each in operands)
            identity, commutes = (function, False) if is_opaque else self._operation(function, sorts)
            plain = tuple(_plain(each, with_payload=kind not in ("approximation", "fusion")) for each in operands)
            made[name] += 1
            return self._value(_Use((identity, name, made[name], sort), commutes, plain), kind, name, sort)

        with tracing.choosing(choose):
            return function(*operands)

    def _values_in(self, roots: Sequence[Term]) -> Iterator[Term]:
        """And those in their operands."""
        seen: set[Term] = set()
        while roots:
            terms = postorder(roots, seen)
            seen.update(terms)
            yield from (values := [term for term in terms if term in self._uses])
            roots = [operand for value in values for operand in self._uses[value].operands]

    def bears_on(self, roots: Sequence[Term]) -> bool:
        return any(self._uses[value].operands for value in self._values_in(roots))

    def congruence(self, old: Sequence[Term], new: Sequence[Term]) -> Congruence:
        """For the values in these terms of each side. Those that both sides have are paired already."""
        olds, news = (dict.fromkeys(self._values_in(side)) for side in (old, new))
        alone = olds.keys() ^ news.keys()
        roles: dict[Hashable, list[Term]] = defaultdict(list)
        for value in olds | news:
            roles[self._uses[value].role].append(value)
        known, sufficient = [], []
        for values in roles.values():
            if alone.isdisjoint(values):
                continue
            if len(values) * (len(values) - 1) > 2 * MAX_PAIRS:
                sufficient += [T.eq(value, values[0]) for value in values]
            else:
                known += [self._agree(a, b) for a, b in combinations(values, 2) if a in alone or b in alone]
        return Congruence(T.all_of(known), T.all_of(sufficient) if sufficient else TRUE)

    def _agree(self, a: Term, b: Term) -> Term:
        others = self._uses[b].operands
        same = T.any_of(T.all_of(map(T.eq, operands, others)) for operands in _orders(self._uses[a]))
        return T.implies(same, T.eq(a, b))
