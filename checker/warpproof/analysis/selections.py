"""Equal terms in which a chosen index is a selection among constants, and a read at it a selection among elements."""

from collections.abc import Sequence
from itertools import product

from gpuspec.terms import Op, Term, const, postorder, rebuild
from gpuspec.terms import build as T
from gpuspec.terms.scalar import SEMANTICS

_MAX_VALUES = 1100


def _flags(word: Term) -> list[Term] | None:
    """The bits of a ballot as conditions, the lowest first."""
    source = word.args[0] if word.op is Op.BREV else word
    if source.op not in (Op.CONCAT, Op.ZEXT):
        return None
    parts = [T.extract(source, place, 1) for place in range(source.sort.width)]
    if not all(part.value is not None or (part.op is Op.ITE and part.args[1].value is not None) for part in parts):
        return None
    return [T.bit(part, 0) for part in parts][:: -1 if word.op is Op.BREV else 1]


def _from_flags(term: Term) -> Term:
    if term.op is Op.EQ and term.args[1].value is not None and (flags := _flags(term.args[0])):
        return T.all_of(flag if term.args[1].value >> place & 1 else T.not_(flag) for place, flag in enumerate(flags))
    if term.op is Op.CLZ and (flags := _flags(term.args[0])):
        count = const(term.sort, len(flags))
        for place, flag in enumerate(flags):
            count = T.ite(flag, const(term.sort, len(flags) - 1 - place), count)
        return count
    return term


class _Selections:
    def __init__(self) -> None:
        self._values: dict[Term, frozenset[int] | None] = {}

    def values(self, root: Term) -> frozenset[int] | None:
        """All that an integer may be, where that is one of a few constants."""
        for term in postorder([root], self._values):
            operands = [self._values[arg] for arg in term.args[term.op is Op.ITE :]]
            known = [values for values in operands if values is not None]
            found = None
            if term.sort.kind == "bits" and term.op is not Op.VAR and len(known) == len(operands):
                if term.op is Op.ITE:
                    found = known[0] | known[1]
                elif not known:
                    found = frozenset([term.value])
                elif min(map(len, known)) == 1 or len(known) == 1:
                    found = frozenset(SEMANTICS[term.op](term, *point) for point in product(*known))
            self._values[term] = found if found is not None and len(found) <= _MAX_VALUES else None
        return self._values[root]

    def pruned(self, chain: Term) -> Term:
        """`i == 0 ? a : i == 1 ? b : c` is `i == 0 ? a : b`, if i is always 0 or 1."""
        index = chain.args[0].args[0]
        left, arms, rest = set(self.values(index) or ()), [], chain
        while left and _tests(rest) is index:
            test, arm, rest = rest.args
            if test.args[1].value in left:
                left.remove(test.args[1].value)
                arms.append((test, arm))
        if not arms:
            return rest
        rest = rest if left else arms.pop()[1]
        for test, arm in reversed(arms):
            rest = T.ite(test, arm, rest)
        return rest


def _tests(term: Term) -> Term | None:
    """What a selection compares with a constant."""
    is_lookup = term.op is Op.ITE and term.args[0].op is Op.EQ and term.args[0].args[1].value is not None
    return term.args[0].args[0] if is_lookup else None


def as_selections(roots: Sequence[Term]) -> list[Term]:
    terms, selections, new = postorder(roots), _Selections(), dict[Term, Term]()
    inner = {term.args[2] for term in terms if _tests(term) is not None and _tests(term.args[2]) is _tests(term)}
    for term in terms:
        built = _from_flags(rebuild(term, tuple([new[arg] for arg in term.args])))
        new[term] = selections.pruned(built) if term not in inner and _tests(built) is not None else built
    return [new[root] for root in roots]
