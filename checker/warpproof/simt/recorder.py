"""What an execution assumes and checks, and what can cheaply be known of its terms."""

from typing import Any

from gpuspec.terms import FALSE, TRUE, Term, postorder
from gpuspec.terms import build as T
from warpproof.analysis.intervals import Known, anything, transfer
from warpproof.analysis.ranges import Narrowing, conjuncts
from warpproof.core.obligation import Check, CheckKind
from warpproof.core.results import Location
from warpproof.simt.lockstep import Group, Spread, at
from warpproof.simt.paths import Path


class Recorder:
    def __init__(self, *, names_threads: bool) -> None:
        self.checks: list[Check] = []
        self.assumptions: dict[Location, None] = {}
        self.deaths = 0
        self.context = TRUE  # the assumptions so far, and that no thread has come to a dead end
        self.plain_context = TRUE  # the same without the loops left unfinished, whose terms are large
        self._names_threads = names_threads
        self.assumed = TRUE
        self._facts: set[Term] = set()
        self._asserted: dict[Term, None] = {}
        self._made: set[tuple[Term, Term, CheckKind]] = set()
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
        self, when: Term, holds: Term, kind: CheckKind, message: str, location: Location | None, thread: int | None
    ) -> None:
        if T.implies(when, self.decided(holds)) is not TRUE and (when, holds, kind) not in self._made:
            self._made.add((when, holds, kind))
            self._add(when, holds, kind, thread, message=message, location=location)

    def require_each(self, group: Group, holds: Spread, kind: CheckKind, message: str, where: Location | None) -> None:
        if holds is not TRUE:
            for thread, path in group.paths.items():
                self.require(path.term, at(holds, thread), kind, message, where, thread)

    def discard(self, group: Group) -> None:
        """Forget paths that no input of interest takes."""
        self.deaths += 1
        for path in group.paths.values():
            path.kill()

    def dead_end(self, group: Group, kind: CheckKind, message: str, location: Location | None) -> None:
        """Getting here fails. Later checks leave those inputs out, as what would follow is not known."""
        self.require_each(group, FALSE, kind, message, location)
        for path in dict.fromkeys(group.paths.values()):
            self._learn(T.not_(path.term), plain=kind != "limit")
        self.discard(group)

    def known(self, term: Term) -> Known:
        """A bit-vector's bounds on every input."""
        for part in postorder([term], self._known):
            self._known[part] = transfer(part, [self._known[arg] for arg in part.args])
        return self._known[term] or anything(term.sort.width)

    def known_within(self, group: Group, term: Term) -> Known:
        """Its bounds on the inputs that bring this group here. Slower."""
        narrowing = Narrowing([self.plain_context, group.anyone()], [term])
        return (FALSE not in narrowing.facts and narrowing.known.get(narrowing.others[0])) or self.known(term)
