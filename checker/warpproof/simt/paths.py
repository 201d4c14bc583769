"""Path conditions as a tree of decisions, so that they collapse again when paths rejoin."""

from gpuspec.terms import FALSE, TRUE, Op, Term
from gpuspec.terms import build as T

_DECISIONS_RECALLED = 64
_DEPTH_IMPLIED = 64


class Path:
    """The inputs on which a thread gets somewhere: those of `parent` on which `literal` holds.

    A path is one side of a branch, or the union of `parts` that have met without making up a whole.
    """

    __slots__ = (
        "_below", "_branches", "_facts", "_jump", "_unions", "dead", "depth", "literal", "parent", "parts", "sibling",
    )  # fmt: skip

    def __init__(self, parent: "Path | None" = None, literal: Term = TRUE) -> None:
        self.parent: Path = parent or self
        self.literal = literal
        self.depth: int = parent.depth + 1 if parent else 0
        self.sibling: Path | None = None
        self.parts = frozenset([self])
        self.dead = False  # no input that is still of interest takes it
        self._branches: dict[Term, Path] = {}
        self._facts: dict[Term, bool] | None = None
        self._below: dict[Path, Term] = {self: TRUE}
        self._unions: dict[frozenset[Path], Path] = parent._unions if parent else {}
        # Skew-binary jump pointers find an ancestor in logarithmic time.
        self._jump: Path = self.parent
        if parent and parent.depth - parent._jump.depth == parent._jump.depth - parent._jump._jump.depth:
            self._jump = parent._jump._jump

    def _at_depth(self, depth: int) -> "Path":
        path = self
        while path.depth > depth:
            path = path._jump if path._jump.depth >= depth else path.parent
        return path

    def common(self, other: "Path") -> "Path":
        a, b = self._at_depth(other.depth), other._at_depth(self.depth)
        while a is not b:
            a, b = (a.parent, b.parent) if a._jump is b._jump else (a._jump, b._jump)
        return a

    def _since(self, ancestor: "Path") -> Term:
        """What was decided between an ancestor and here."""
        chain = [self]
        while ancestor not in chain[-1]._below:
            chain.append(chain[-1].parent)
        for path in reversed(chain[:-1]):
            path._below[ancestor] = T.and_(path.parent._below[ancestor], path.literal)
        return self._below[ancestor]

    @property
    def term(self) -> Term:
        return self._since(self._at_depth(0)) if self.depth else TRUE

    @property
    def root(self) -> "Path":
        return self._at_depth(0)

    def implies(self, condition: Term, depth: int = _DEPTH_IMPLIED) -> bool:
        """True only if the condition holds on this path: it is made of the conditions of paths that lead here."""
        if condition.value is not None or not self.depth:
            return condition is TRUE
        if self._facts is None:
            self._facts, path = {}, self
            for _ in range(min(self.depth, _DECISIONS_RECALLED)):
                self._facts |= {path.term: True, path.literal: True}
                path = path.parent
        if condition not in self._facts:
            if not depth or condition.op not in (Op.AND, Op.OR):
                return False
            combine = all if condition.op is Op.AND else any
            self._facts[condition] = combine(self.implies(part, depth - 1) for part in condition.args)
        return self._facts[condition]

    def _recall(self, condition: Term) -> Term:
        path, opposite = self, T.not_(condition)
        for _ in range(min(self.depth, _DECISIONS_RECALLED)):
            if path.literal is condition or path.literal is opposite:
                return TRUE if path.literal is condition else FALSE
            path = path.parent
        return condition

    def branch(self, condition: Term) -> tuple["Path | None", "Path | None"]:
        """Where the condition holds and where it does not; None for a side that cannot be."""
        if condition.value is None:
            condition = self._recall(condition)
        if condition.value is not None:
            return (self, None) if condition.value else (None, self)
        atom = condition.args[0] if condition.op is Op.NOT else condition
        if atom not in self._branches:
            yes, no = Path(self, atom), Path(self, T.not_(atom))
            yes.sibling, no.sibling = no, yes
            self._branches[atom] = yes
        side = self._branches[atom]
        assert side.sibling is not None
        yes, no = (side, side.sibling) if atom is condition else (side.sibling, side)
        return (None, self) if yes.dead else (self, None) if no.dead else (yes, no)

    def kill(self) -> None:
        pending = [self]
        while pending:
            path = pending.pop()
            if not path.dead:
                path.dead = True
                pending += path.parts
                if path.sibling is not None and path.sibling.dead:
                    pending.append(path.parent)

    def widened(self) -> "Path":
        """The same path, without the last decisions whose other side has died."""
        path = self
        while path.sibling is not None and path.sibling.dead:
            path = path.parent
        return path

    def contains(self, other: "Path") -> bool:
        """True only if every input of `other` is one of this path's."""
        path = self.widened()
        return path.depth == 0 or other._at_depth(path.depth) is path

    def _forks_from(self, other: "Path", common: "Path") -> "Path | None":
        side = self._at_depth(common.depth + 1)
        return side if side is not common and side.sibling is other._at_depth(common.depth + 1) else None

    def given(self, other: "Path") -> Term:
        """A condition that says whether an input of `other` is one of this path's."""
        if self.contains(other):
            return TRUE
        path = self.widened()
        common = path.common(other)
        return FALSE if path.dead or path._forks_from(other, common) else path._since(common)

    def rather_than(self, other: "Path") -> Term:
        """A condition that tells this path's inputs from those of another, which has none of them."""
        common = self.common(other)
        if side := self._forks_from(other, common):
            return side.literal
        return self._since(common) if self.depth <= other.depth else T.not_(other._since(common))

    def join(self, other: "Path") -> "Path":
        common = self.common(other)
        if common is self or common is other:
            return common
        parts = set(self.parts | other.parts)
        pending = list(parts if len(parts) < _DECISIONS_RECALLED else min(self.parts, other.parts, key=len))
        while pending:
            part = pending.pop()
            if part in parts and part.sibling is not None and (part.sibling in parts or part.sibling.dead):
                parts -= {part, part.sibling}
                parts |= part.parent.parts
                pending += part.parent.parts
        if len(parts) == 1:
            return parts.pop()
        key = frozenset(parts)
        if key not in self._unions:
            union = self._unions[key] = Path(common, T.or_(self._since(common), other._since(common)))
            union.parts = key
        return self._unions[key]
