"""What is known of the variables in a condition, and copies of a thread's terms for another thread."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gpuspec.terms import TRUE, Op, Symbol, SymbolKind, Term, postorder, substitute, variables
from gpuspec.terms import build as T
from gpuspec.tracing import fresh_symbol
from warpproof.kernels.coordinates import BLOCK, THREAD

_MAX_NESTING = 2  # of facts that follow a value through memory


class Copy(NamedTuple):
    terms: list[Term]
    facts: Term
    renamed: dict[Term, Term]


class Facts:
    """Each is true of every real execution, whatever values the variables of code that did not run may have."""

    def __init__(self) -> None:
        self.plain: dict[Term, Term] = {}
        self.on_demand: dict[Term, Callable[[], Term]] = {}
        self.of_elements: dict[Symbol, Callable[[Term], Term]] = {}
        self._first_serial = fresh_symbol("overapproximation", "").serial
        self._made: dict[tuple[Term, int], Term] = {}
        self._nesting = 0

    def is_local(self, variable: Term) -> bool:
        """Whether each thread has its own. The others are the claim's."""
        return variable.param.serial > self._first_serial or variable in THREAD or variable in BLOCK

    def _about(self, term: Term) -> Term:
        if term.op is Op.ELEMENT and term.param in self.of_elements:
            return self.of_elements[term.param](term)
        if term not in self.on_demand or self._nesting >= _MAX_NESTING:
            return self.plain.get(term, TRUE)
        key = term, self._nesting
        if key not in self._made:
            self._nesting += 1
            try:
                self._made[key] = self.on_demand[term]()
            finally:
                self._nesting -= 1
        return self._made[key]

    def follows_values(self, terms: Iterable[Term]) -> bool:
        return self._nesting < _MAX_NESTING and any(variable in self.on_demand for variable in variables(terms))

    @contextmanager
    def without_values(self) -> Iterator[None]:
        """Most checks hold whatever memory holds, and a value's sources cost far more than they do."""
        before, self._nesting = self._nesting, _MAX_NESTING
        try:
            yield
        finally:
            self._nesting = before

    def _closure(self, terms: Iterable[Term], wanted: Callable[[Term], bool]) -> list[Term]:
        found, seen, pending = [], set[Term](), list(terms)
        while pending:
            new = postorder(pending, seen)
            seen.update(new)
            keys = [t for t in new if t.op in (Op.VAR, Op.TAGGED, Op.ELEMENT) and wanted(t)]
            pending = [fact for fact in map(self._about, keys) if fact is not TRUE]
            found += pending
        return found

    def closed(self, term: Term, without: Iterable[Term] = ()) -> Term:
        """The term, with all that bears on its variables."""
        left_out = set(without)
        return T.all_of([term, *self._closure([term], lambda key: key not in left_out)])

    def copy(self, terms: Sequence[Term], fixed: Mapping[Term, Term], *, bare: Sequence[Term] = ()) -> Copy:
        """The terms in another thread, or another iteration. Local variables that are not `fixed` are new.

        The terms in `bare` follow the others, and bring no facts along.
        """
        facts = self._closure(terms, lambda key: key.op is Op.VAR and self.is_local(key) and key not in fixed)
        roots = [T.all_of(facts), *terms, *bare]
        own = [variable for variable in variables(roots) if self.is_local(variable) and variable not in fixed]
        renamed = {v: T.var(fresh_symbol(_kind(v), v.param.name), v.sort) for v in own} | dict(fixed)
        known, *copies = substitute(roots, renamed)
        return Copy(copies, known, renamed)


def _kind(variable: Term) -> SymbolKind:
    return "overapproximation" if variable.param.kind == "input" else variable.param.kind
