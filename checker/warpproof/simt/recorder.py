"""What an execution assumes and checks, and what can cheaply be known of its terms."""

import sys
from collections.abc import Callable
from functools import reduce
from typing import Any, Literal, NamedTuple

from gpuspec.terms import BOOL, FALSE, TRUE, Op, Symbol, Term, const, evaluate, postorder, substitute
from gpuspec.terms import build as T
from warpproof.analysis.intervals import Known, anything, transfer
from warpproof.analysis.ranges import Narrowing, conjuncts
from warpproof.core.limits import Limit
from warpproof.core.obligation import Check, CheckKind, Note
from warpproof.core.results import Cause, Location
from warpproof.simt.groups import Group, PerThread, at
from warpproof.simt.paths import Path

_MAX_SHARED_TERM = 400

# What it means if a check fails: the cause of a refutation, or why the claim is undecided.
Failure = Cause | Literal["unsupported"]


class Moment(NamedTuple):
    """A place among the checks, for one that can be made only later."""

    checks: int  # how many came before
    undecided: int  # how many of the late ones before it may leave the claim undecided
    context: Term

    def last(self) -> "Moment":
        return self._replace(checks=sys.maxsize)


class Recorder:
    def __init__(self, rules_out: Callable[[Term, bool], bool], *, names_threads: bool) -> None:
        """`rules_out` is as in `Launch`."""
        self._rules_out = rules_out
        self._shapes: dict[Term, Term] = {}
        self._constants: dict[tuple[Path, Term], Term] = {}
        self._checks: list[tuple[Moment, Check]] = []
        self._count = self._undecided = 0
        self.assumptions: dict[Location, None] = {}
        self.notes: list[Note] = []
        self.pruned = False  # whether any path has been dropped
        self.context = TRUE  # the assumptions so far, and that no thread has come to a dead end
        self.plain_context = TRUE  # the same without the loops left unfinished, whose terms are large
        self._names_threads = names_threads
        self.assumed = TRUE
        self._facts: set[Term] = set()
        self._asserted: dict[Term, None] = {}
        self._checked: dict[Path, None] = {}
        self._made: set[tuple[Term, Term, Failure]] = set()
        self._known: dict[Term, Known | None] = {}

    def checks(self) -> list[Check]:
        """In the order of execution."""
        return [check for _, check in sorted(self._checks, key=lambda each: each[0][:2])]

    def moment(self, *, after_undecided: bool = False) -> Moment:
        self._undecided += after_undecided
        return Moment(self._count, self._undecided, self.context)

    def note_check(self, group: Group) -> None:
        """The group has come to something that could fail, such as an access, whether or not it needs a check."""
        self._checked.update(dict.fromkeys(group.paths.values() if group.path is None else [group.path]))

    def reaches_an_assertion(self) -> Term:
        return T.any_of(self._asserted)

    def reaches_a_check(self) -> Term:
        return T.any_of(dict.fromkeys([*self._asserted, *[path.term for path in self._checked]]))

    def _learn(self, fact: Term, *, plain: bool = True) -> None:
        if fact not in self._facts:
            self._facts.update(conjuncts([fact]), [fact])
            self.context = T.and_(self.context, fact)
            self.plain_context = T.and_(self.plain_context, fact if plain else TRUE)

    def assume(self, fact: Term) -> None:
        self._learn(fact)
        self.assumed = T.and_(self.assumed, fact)

    def suppose(self, fact: Term) -> None:
        """A fact that a lemma or an induction justifies."""
        self._learn(fact)

    def step(self, when: Term, holds: Term, message: str, location: Location | None) -> None:
        """What an induction needs. If it fails, the claim is unknown."""
        self._add(when, holds, "step", None, message=message, location=location)

    def decided(self, condition: Term) -> Term:
        """The condition, or its value if that has been assumed in so many words."""
        if condition.value is not None or not self._facts:
            return condition
        return TRUE if condition in self._facts else FALSE if T.not_(condition) in self._facts else condition

    def _add_at(self, moment: Moment, when: Term, holds: Term, thread: int | None, **details: Any) -> None:
        thread = thread if self._names_threads else None
        reached = T.and_(moment.context, when)
        self._checks.append(
            (moment, Check(reached=reached, holds=holds, thread=thread, notes=len(self.notes), **details))
        )

    def _add(self, when: Term, holds: Term, kind: CheckKind, thread: int | None, **details: Any) -> None:
        self._add_at(self.moment()._replace(undecided=sys.maxsize), when, holds, thread, kind=kind, **details)
        self._count += 1

    def forbid_at(
        self, moment: Moment, when: Term, kind: Failure, message: str, location: Location | None, thread: int
    ) -> None:
        if when is not FALSE:
            how = {"kind": kind} if kind == "unsupported" else {"kind": "undefined", "cause": kind}
            self._add_at(moment, when, FALSE, thread, message=message, location=location, **how)

    def assertion(self, path: Path, holds: Term, thread: int, **details: Any) -> None:
        self._asserted[path.term] = None
        self._add(path.term, holds, "assertion", thread, **details)

    def require(
        self, when: Term, holds: Term, kind: Failure, message: str, location: Location | None, thread: int | None
    ) -> None:
        if T.implies(when, self.decided(holds)) is TRUE or (when, holds, kind) in self._made:
            return
        self._made.add((when, holds, kind))
        if kind == "unsupported":
            self._add(when, holds, kind, thread, message=message, location=location)
        else:
            self._add(when, holds, "undefined", thread, cause=kind, message=message, location=location)

    def require_each(self, group: Group, holds: PerThread, kind: Failure, message: str, where: Location | None) -> None:
        if holds is not TRUE:
            for thread, path in group.paths.items():
                self.require(path.term, at(holds, thread), kind, message, where, thread)

    def discard(self, group: Group) -> None:
        """Forget paths that no input of interest takes."""
        self.pruned = True
        for path in group.paths.values():
            path.kill()

    def leave_out(self, group: Group, *, plain: bool = True) -> None:
        """Later checks leave out the inputs that bring this group here, as what would follow is not known."""
        for path in dict.fromkeys(group.paths.values()):
            self._learn(T.not_(path.term), plain=plain)
        self.discard(group)

    def dead_end(self, group: Group, kind: Failure, message: str, location: Location | None) -> None:
        """Getting here fails."""
        self.require_each(group, FALSE, kind, message, location)
        self.leave_out(group)

    def limit_reached(self, group: Group, limit: Limit | None, message: str, location: Location | None) -> None:
        """Getting here leaves the claim unknown."""
        for path, thread in {path: thread for thread, path in reversed(group.paths.items())}.items():
            self._add(path.term, FALSE, "limit", thread, limit=limit, message=message, location=location)
        self.leave_out(group, plain=False)

    def known(self, term: Term) -> Known:
        """A bit-vector's bounds on every input."""
        for part in postorder([term], self._known):
            self._known[part] = transfer(part, [self._known[arg] for arg in part.args])
        return self._known[term] or anything(term.sort.width)

    def known_within(self, group: Group, term: Term) -> Known:
        """Its bounds on the inputs that bring this group here. Slower."""
        narrowing = Narrowing([self.plain_context, group.anyone()], [term])
        return (FALSE not in narrowing.facts and narrowing.known.get(narrowing.others[0])) or self.known(term)

    def constant_on(self, path: Path, term: Term) -> Term:
        """A constant, if the term is shown to have one value on this path; else the term. It may ask a solver."""
        if term.value is not None:
            return term
        if (known := self.known(term)).low == known.high:  # as for a bit-field beside bits that are not set
            return const(term.sort, known.low)
        if term.sort is BOOL and (path.implies(term) or path.implies(T.not_(term))):
            return const(BOOL, path.implies(term))
        if (path, term) not in self._constants:
            parts, found = postorder([term]), term
            leaves = [part for part in parts if part.op in (Op.VAR, Op.ELEMENT)]
            kinds = {leaf.param.kind for leaf in leaves}
            if "input" not in kinds and len(parts) < _MAX_SHARED_TERM:
                # Threads often differ only in which unset bits lie beside the field that is asked for.
                numbered = {leaf: T.var(Symbol("", serial=n), leaf.sort) for n, leaf in enumerate(leaves)}
                if (shape := substitute([term], numbered)[0]) not in self._shapes:
                    self._shapes[shape] = self._constant(TRUE, shape)
                found = term if self._shapes[shape].value is None else self._shapes[shape]
            if found is term and "overapproximation" not in kinds:
                found = self._constant(T.and_(self.plain_context, path.term), term)
            self._constants[path, term] = found
        return self._constants[path, term]

    def _constant(self, given: Term, term: Term) -> Term:
        usual = const(term.sort, evaluate([term], {})[0])
        guesses = [usual, T.not_(usual)] if term.sort is BOOL and given is not TRUE else [usual]
        return next((guess for guess in guesses if self._rules_out(T.and_(given, T.ne(term, guess)), True)), term)

    def any_path(self, group: Group) -> Path:
        """The inputs on which any of its threads is here. For a lane that was elected, those are the whole warp's."""
        if group.path is not None:
            return group.path
        union = reduce(Path.join, dict.fromkeys(group.paths.values()))
        return union.parent if self.constant_on(union.parent, union.literal) is TRUE else union
