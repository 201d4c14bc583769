"""What an execution assumes and checks, and what can cheaply be known of its terms."""

from typing import Any, Literal

from gpuspec.terms import FALSE, TRUE, Term, postorder
from gpuspec.terms import build as T
from warpproof.analysis.intervals import Known, anything, transfer
from warpproof.analysis.ranges import Narrowing, conjuncts
from warpproof.core.limits import Limit
from warpproof.core.obligation import Check, CheckKind
from warpproof.core.results import Cause, Location
from warpproof.simt.groups import Group, PerThread, at
from warpproof.simt.paths import Path

# What it means if a check fails: the cause of a refutation, or why the claim is undecided.
Failure = Cause | Literal["unsupported"]


class Recorder:
    def __init__(self, *, names_threads: bool) -> None:
        self.checks: list[Check] = []
        self.assumptions: dict[Location, None] = {}
        self.pruned = False  # whether any path has been dropped
        self.context = TRUE  # the assumptions so far, and that no thread has come to a dead end
        self.plain_context = TRUE  # the same without the loops left unfinished, whose terms are large
        self._names_threads = names_threads
        self.assumed = TRUE
        self._facts: set[Term] = set()
        self._asserted: dict[Term, None] = {}
        self._made: set[tuple[Term, Term, Failure]] = set()
        self._known: dict[Term, Known | None] = {}

    @property
    def witness(self) -> Term:
        return T.and_(self.assumed, T.any_of(self._asserted))

    def reached(self, path: Path) -> Term:
        return T.and_(self.context, path.term)

    def _learn(self, fact: Term, *, plain: bool = True) -> None:
        if fact not in self._facts:
            self._facts.update(conjuncts([fact]), [fact])
            self.context = T.and_(self.context, fact)
            self.plain_context = T.and_(self.plain_context, fact if plain else TRUE)

    def assume(self, fact: Term) -> None:
        self._learn(fact)
        self.assumed = T.and_(self.assumed, fact)

    def decided(self, condition: Term) -> Term:
        """The condition, or its value if that has been assumed in so many words."""
        if condition.value is not None or not self._facts:
            return condition
        return TRUE if condition in self._facts else FALSE if T.not_(condition) in self._facts else condition

    def _add(self, when: Term, holds: Term, kind: CheckKind, thread: int | None, **details: Any) -> None:
        thread = thread if self._names_threads else None
        self.checks.append(Check(reached=T.and_(self.context, when), holds=holds, kind=kind, thread=thread, **details))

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

    def _leave_out(self, group: Group, *, plain: bool) -> None:
        """Later checks leave out the inputs that bring this group here, as what would follow is not known."""
        for path in dict.fromkeys(group.paths.values()):
            self._learn(T.not_(path.term), plain=plain)
        self.discard(group)

    def dead_end(self, group: Group, kind: Failure, message: str, location: Location | None) -> None:
        """Getting here fails."""
        self.require_each(group, FALSE, kind, message, location)
        self._leave_out(group, plain=True)

    def limit_reached(self, group: Group, limit: Limit | None, message: str, location: Location | None) -> None:
        """Getting here leaves the claim unknown."""
        for path, thread in {path: thread for thread, path in reversed(group.paths.items())}.items():
            self._add(path.term, FALSE, "limit", thread, limit=limit, message=message, location=location)
        self._leave_out(group, plain=False)

    def known(self, term: Term) -> Known:
        """A bit-vector's bounds on every input."""
        for part in postorder([term], self._known):
            self._known[part] = transfer(part, [self._known[arg] for arg in part.args])
        return self._known[term] or anything(term.sort.width)

    def known_within(self, group: Group, term: Term) -> Known:
        """Its bounds on the inputs that bring this group here. Slower."""
        narrowing = Narrowing([self.plain_context, group.anyone()], [term])
        return (FALSE not in narrowing.facts and narrowing.known.get(narrowing.others[0])) or self.known(term)
