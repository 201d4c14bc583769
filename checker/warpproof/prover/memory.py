"""Array reads become variables, so that later steps know only variables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product, starmap
from math import prod

from gpuspec.terms import BOOL, Op, Symbol, Term, const, evaluate, postorder, rebuild, substitute, variables
from gpuspec.terms import build as T
from warpproof.analysis.ranges import seeds
from warpproof.core.errors import LimitReached

_MAX_ALIAS_TESTS = 500_000
_MANY_ALIAS_TESTS = 20_000
_MAX_SELECTORS, _MAX_CASES = 3, 32


def _base_and_offset(index: Term) -> tuple[Term | None, int]:
    if index.value is not None:
        return None, index.value
    if index.op is Op.ADD and index.args[1].value is not None:
        return index.args[0], index.args[1].value
    return index, 0


def _by_cases(roots: Sequence[Term]) -> Sequence[Term]:
    """The same terms. Where one confines the variables in its indices to a few values, it has a case for each."""
    indices = [term.args[0] for term in postorder(roots) if term.op is Op.ELEMENT]
    symbolic = [index for index in indices if index.value is None]
    selectors = variables(symbolic)
    if len(symbolic) * len(indices) < _MANY_ALIAS_TESTS or len(selectors) > _MAX_SELECTORS:
        return roots
    alike: dict[tuple[range, ...], list[Term]] = defaultdict(list)
    for root in dict.fromkeys(root for root in roots if root.sort is BOOL):
        bounds = seeds([root])
        if all(each in bounds and each.sort.kind == "bits" for each in selectors):
            ranges = tuple(range(bounds[each].low, bounds[each].high + 1) for each in selectors)
            if prod(each.stop - each.start for each in ranges) <= _MAX_CASES:
                alike[ranges].append(root)
    cases: dict[Term, list[Term]] = defaultdict(list)
    for ranges, some in alike.items():
        for point in product(*ranges):
            values = {each: const(each.sort, value) for each, value in zip(selectors, point, strict=True)}
            here = T.all_of(starmap(T.eq, values.items()))
            for root, case in zip(some, substitute(some, values), strict=True):
                cases[root].append(T.and_(here, case))
    return [T.any_of(cases[root]) if root in cases else root for root in roots]


class Flattened:
    """`terms` without array reads. A read gives an earlier read's value if their indices are equal."""

    def __init__(self, roots: Sequence[Term]) -> None:
        self._reads: dict[Symbol, list[tuple[Term, Term]]] = defaultdict(list)
        self.array_of: dict[Term, Symbol] = {}
        self._alias_tests = 0
        order = postorder(roots)
        new: dict[Term, Term] = {}
        # Constant indices first: they never alias each other, so each is a plain variable.
        for term in order:
            if term.op is Op.ELEMENT and term.args[0].value is not None:
                new[term] = self._cell(term, term.args[0])
        for term in order:
            if term not in new:
                args = tuple([new[arg] for arg in term.args])
                new[term] = self._read(term, args[0]) if term.op is Op.ELEMENT else rebuild(term, args)
        self.terms = [new[root] for root in roots]

    def _cell(self, read: Term, index: Term) -> Term:
        array: Symbol = read.param
        place = f"#{len(self._reads[array])}" if index.value is None else index.value
        cell = T.var(array._replace(name=f"{array.name}[@{place}]"), read.sort)
        self._reads[array].append((index, cell))
        self.array_of[cell] = array
        return cell

    def _read(self, read: Term, index: Term) -> Term:
        earlier = list(self._reads[read.param])
        self._alias_tests += len(earlier)
        if self._alias_tests > _MAX_ALIAS_TESTS:
            raise LimitReached(
                f"too many reads of {read.param.name} at indices that depend on the inputs", limit="size"
            )
        value = self._cell(read, index)
        base, offset = _base_and_offset(index)
        for other, cell in reversed(earlier):
            other_base, other_offset = _base_and_offset(other)
            if other_base is not base or other_offset == offset:
                value = T.ite(T.eq(index, other), cell, value)
        return value

    def cells(self, point: Mapping[Term, int]) -> dict[Symbol, dict[int, Term]]:
        """For each array, the variable that holds each element read at this point."""
        cells: dict[Symbol, dict[int, Term]] = {}
        for array, reads in self._reads.items():
            indices = evaluate([index for index, _ in reads], point)
            cells[array] = {index: cell for index, (_, cell) in reversed(list(zip(indices, reads, strict=True)))}
        return cells

    def arrays(self, point: Mapping[Term, int]) -> dict[Symbol, dict[int, int]]:
        """The arrays' contents at a point of the flattened terms."""
        return {a: {i: point.get(cell, 0) for i, cell in cells.items()} for a, cells in self.cells(point).items()}


def flatten(roots: Sequence[Term]) -> Flattened:
    return Flattened(_by_cases(roots))
