"""Code that compares and selects, with each value reduced to one bit: whether it reaches a pivot.

For a sorting network the pivot is any threshold, which is the zero-one principle. For an argmax it is the greatest
value. Every result is a diagram of where something is sure, and whatever the bits do not decide is sure nowhere.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from gpuspec.terms import BOOL, Op, Term, postorder
from gpuspec.terms import build as T
from gpuspec.terms.scalar import SEMANTICS
from warpproof.analysis.diagrams import ALWAYS, MAX_VARIABLES, NEVER, Diagrams
from warpproof.analysis.floats.inverses import widens
from warpproof.analysis.floats.scopes import Scope
from warpproof.analysis.ranges import conjuncts

Order = Literal["float", "signed", "unsigned"]
Pivot = Literal["any", "greatest", "least"]
# Where a term surely has each value. A truth value is 0 or 1, and a ranked value 1 if it reaches the pivot.
Table = dict[int, int]
Role = Literal["ranked", "plain"]

_LEAST: dict[Op, Order] = {Op.FMIN: "float", Op.SMIN: "signed", Op.UMIN: "unsigned"}
_GREATEST: dict[Op, Order] = {Op.FMAX: "float", Op.SMAX: "signed", Op.UMAX: "unsigned"}
_TESTS: dict[Op, Order] = {Op.FLT: "float", Op.FLE: "float", Op.FEQ: "float", Op.SLT: "signed", Op.ULT: "unsigned"}
_EXTENSIONS: dict[Op, Order] = {Op.SEXT: "signed", Op.ZEXT: "unsigned", Op.FCONVERT: "float"}
_MAX_PAIRS = 256
_FEW_SELECTIONS = 3


def _from_constants(terms: Sequence[Term]) -> set[Term]:
    """The integers that are selected from constants, as an argmax's index is."""
    found: set[Term] = set()
    for term in terms:
        operands = term.args[term.op is Op.ITE :]
        if term.sort.kind == "bits" and term.op is not Op.VAR and found.issuperset(operands):
            found.add(term)
    return found


def prevailing_order(cases: Sequence[Term]) -> tuple[Order, int] | None:
    """The order in which most values are compared with each other, and how often."""
    terms = postorder(cases)
    indices, orders = _from_constants(terms), _TESTS | _LEAST | _GREATEST
    counts = Counter(
        orders[term.op]
        for term in terms
        if term.op in orders and all(arg.value is None and arg not in indices for arg in term.args)
    )
    return counts.most_common(1)[0] if counts else None


def rounds(terms: Sequence[Term]) -> int:
    """The longest chain of comparisons, each of values that the last one selected. The terms come operands first."""
    depths: dict[Term, int] = {}
    for term in terms:
        compares = term.op in _TESTS or term.op in _LEAST or term.op in _GREATEST
        if compares or term.op is Op.ITE or term.op in _EXTENSIONS or term.sort is BOOL:
            below = max([depths.get(arg, 0) for arg in term.args], default=0)
            depths[term] = below + (compares and all(arg.value is None for arg in term.args))
    return max(depths.values(), default=0)


class Violation(NamedTuple):
    """A point at which a case could not be excluded: for each value, whether it is the greater of two."""

    is_high: dict[Term, bool]


class Thresholds:
    def __init__(self, scope: Scope, facts: Sequence[Term], cases: Sequence[Term], order: Order, pivot: Pivot) -> None:
        self._scope, self._order, self._pivot = scope, order, pivot
        self._work = scope.graph.work
        self._d = Diagrams(self._work)
        self._indices = _from_constants(postorder([*cases, *facts]))
        self._anywhere: dict[Term, int] = {}
        self._bits: dict[Term, int] = {}
        self._tables: dict[tuple[Term, Role], Table] = {}
        self._read(cases, makes_bits=True)
        self._read(facts, makes_bits=False)
        self._possible = self._d.and_(self._consistent(), *[self._may_be(fact, True) for fact in facts])

    def violation(self, case: Term) -> Violation | None:
        """None if no input that meets the facts meets the case."""
        d, parts = self._d, conjuncts([case])
        where = d.and_(self._possible, *[self._may_be(part, True) for part in parts])
        if self._pivot == "any":
            # Each part may need a threshold of its own, so they are tried apart.
            sharper = [d.and_(where, self._at_its_threshold(part)) for part in parts]
            where = NEVER if NEVER in sharper else next((each for each in sharper if each != where), where)
        if where == NEVER:
            return None
        true = d.example(where)
        return Violation({value: (bit in true) != (self._pivot == "least") for value, bit in self._bits.items()})

    def _may_be(self, term: Term, truth: bool) -> int:
        if (term, "plain") not in self._tables:
            self._read([term], makes_bits=False)
        return self._d.not_(self._tables[term, "plain"].get(not truth, NEVER))

    def _at_its_threshold(self, condition: Term) -> int:
        """Where a condition may hold, with the threshold put between two values that it says are apart."""
        options = []
        for denied in conjuncts([T.not_(condition)]):
            test, holds = (denied.args[0], True) if denied.op is Op.NOT else (denied, False)
            pairs = []
            if self._compares(test) and test.op in (Op.FLT, Op.SLT, Op.ULT) and holds:
                pairs = [test.args]
            elif self._compares(test) and test.op is Op.FLE and not holds:
                pairs = [test.args[::-1]]
            elif self._compares(test) and test.op is not Op.IS_NAN and not holds and self._is_equation(test):
                pairs = [test.args, test.args[::-1]]
            for small, large in pairs:
                high, low = self._tables[small, "ranked"].get(1, NEVER), self._tables[large, "ranked"].get(0, NEVER)
                options.append(self._d.not_(self._d.or_(high, low)))
            options += [] if pairs else [self._may_be(test, holds)]
        return self._d.or_(*options)

    @staticmethod
    def _is_equation(test: Term) -> bool:
        """Between floats `EQ` is identity, which tells the zeros apart."""
        return test.op is Op.FEQ or (test.op is Op.EQ and test.args[0].sort.kind == "bits")

    def _compares(self, term: Term) -> bool:
        if term.sort is not BOOL or self._indices.issuperset(term.args):
            return False
        kind = "float" if self._order == "float" else "bits"
        return term.args[0].sort.kind == kind and (_TESTS.get(term.op) == self._order or term.op in (Op.EQ, Op.IS_NAN))

    def _operands(self, term: Term, role: Role) -> list[tuple[Term, Role]]:
        if term.op is Op.ITE:
            return [(term.args[0], "plain"), (term.args[1], role), (term.args[2], role)]
        if role == "ranked":
            keeps_value = _EXTENSIONS.get(term.op) == self._order and (term.op is not Op.FCONVERT or widens(term))
            selects = (_LEAST | _GREATEST).get(term.op) == self._order
            return [(arg, role) for arg in term.args if keeps_value or selects]
        if self._compares(term):
            return [(arg, "ranked") for arg in term.args]
        usable = all(arg.sort is BOOL or arg in self._indices for arg in term.args) and term.sort.kind != "float"
        return [(arg, role) for arg in term.args if usable]

    def _read(self, roots: Sequence[Term], *, makes_bits: bool) -> None:
        terms = postorder(roots)
        self._work.spend(len(terms))
        self._scope.graph.add(roots)
        roles: dict[Term, set[Role]] = defaultdict(set, {root: {"plain"} for root in roots})
        competing = set()  # a value that is only ever selected need not be among those whose greatest is the pivot
        tabled = set(roots)  # an index that is only ever selected needs no table of its own
        for term in reversed(terms):
            for operand, role in [item for own in roles[term] for item in self._operands(term, own)]:
                roles[operand].add(role)
                if term.op is not Op.ITE:
                    tabled.add(operand)
                if role == "ranked" and (term.op is not Op.ITE or self._pivot == "any"):
                    competing.add(operand)
        for term in terms:
            for role in sorted(roles[term]):
                if (term, role) in self._tables:
                    continue
                if role == "plain" and term.op is Op.ITE and term.sort is not BOOL:
                    if term in tabled:
                        self._tables[term, role] = self._selected(term)
                else:
                    operands = [self._tables[operand] for operand in self._operands(term, role)]
                    table = self._table(term, role, operands, makes_bits and term in competing)
                    self._tables[term, role] = {value: where for value, where in table.items() if where != NEVER}

    def _selected(self, root: Term) -> Table:
        """From the top down, so that a chain of selections takes one conjunction for each link."""
        d, found = self._d, defaultdict[int, int](lambda: NEVER)
        order: list[Term] = []
        pending, reached = [root], {root: ALWAYS}
        while pending:
            term = pending.pop()
            order.append(term)
            for arm in () if (term, "plain") in self._tables else term.args[1:]:
                pending += [arm] * (arm not in reached)
                reached.setdefault(arm, NEVER)
        if self._pivot == "any" and len(order) > _FEW_SELECTIONS:
            return {}  # a threshold seldom says which index is chosen, and to find that out is dear
        for term in sorted(order, key=self._scope.graph.bit.__getitem__, reverse=True):
            if (term, "plain") in self._tables:
                for value, where in self._tables[term, "plain"].items():
                    found[value] = d.or_(found[value], d.and_(reached[term], where))
                continue
            condition = self._tables[term.args[0], "plain"]
            for arm, truth in zip(term.args[1:], (1, 0), strict=True):
                reached[arm] = d.or_(reached[arm], d.and_(reached[term], condition.get(truth, NEVER)))
        return {value: where for value, where in found.items() if where != NEVER}

    def _table(self, term: Term, role: Role, operands: list[Table], competes: bool) -> Table:
        d = self._d
        if term.op is Op.ITE:
            condition, a, b = operands
            yes, no = condition.get(1, NEVER), condition.get(0, NEVER)
            pairs = {value: (a.get(value, NEVER), b.get(value, NEVER)) for value in a | b}
            return {value: d.or_(d.and_(yes, x), d.and_(no, y), d.and_(x, y)) for value, (x, y) in pairs.items()}
        if role == "ranked":
            return self._ranked(term, operands) if operands else self._bit(term) if competes else {}
        if not operands:
            return {term.value: ALWAYS} if term.value is not None and term.sort.kind != "float" else {}
        if self._compares(term):
            return self._compared(term, operands[0], operands[-1])
        if term.sort is BOOL and term.op in (Op.AND, Op.OR):
            decisive = int(term.op is Op.OR)
            some, both = ([table.get(value, NEVER) for table in operands] for value in (decisive, 1 - decisive))
            return {decisive: d.or_(*some), 1 - decisive: d.and_(*both)}
        return self._tabulated(term, operands)

    def _tabulated(self, term: Term, operands: list[Table]) -> Table:
        d, found = self._d, defaultdict[int, int](lambda: NEVER)
        if len(operands) == 1:
            for value, where in operands[0].items():
                result = SEMANTICS[term.op](term, value)
                found[result] = d.or_(found[result], where)
        elif term.sort is BOOL:
            a, b = operands
            if term.op is Op.EQ:
                true = d.or_(*[d.and_(a[x], b[x]) for x in a.keys() & b.keys()])
            else:
                self._work.spend(len(a) * len(b) // 4)
                rows = {x: [b[y] for y in sorted(b, reverse=True) if SEMANTICS[term.op](term, x, y)] for x in a}
                true = d.or_(*[d.and_(a[x], d.or_(*row)) for x, row in rows.items()])
            return {1: true, 0: d.and_(*[self._known(arg) for arg in term.args], d.not_(true))}
        elif len(operands[0]) * len(operands[1]) <= _MAX_PAIRS:
            for x, here in operands[0].items():
                for y, there in operands[1].items():
                    result = SEMANTICS[term.op](term, x, y)
                    found[result] = d.or_(found[result], d.and_(here, there))
        return found

    def _known(self, term: Term) -> int:
        if term not in self._anywhere:
            self._anywhere[term] = self._d.or_(*self._tables[term, "plain"].values())
        return self._anywhere[term]

    def _may_be_nan(self, value: Term) -> bool:
        known = self._scope.values(value)
        return known is None or (self._order == "float" and known.nan)

    def _bit(self, value: Term) -> Table:
        if self._may_be_nan(value) or len(self._bits) == MAX_VARIABLES:
            return {}
        self._bits[value] = self._d.variable()
        return {0: self._d.not_(self._bits[value]), 1: self._bits[value]}

    def _ranked(self, term: Term, operands: list[Table]) -> Table:
        if len(operands) == 1:
            return operands[0]
        d, (a, b) = self._d, operands
        wins = int((term.op in _GREATEST) != (self._pivot == "least"))
        known = d.and_(d.or_(*a.values()), d.or_(*b.values()))
        loses = d.and_(a.get(1 - wins, NEVER), b.get(1 - wins, NEVER))
        return {wins: d.and_(known, d.or_(a.get(wins, NEVER), b.get(wins, NEVER))), 1 - wins: loses}

    def _compared(self, test: Term, a: Table, b: Table) -> Table:
        d = self._d
        if test.op is Op.IS_NAN:
            return {0: d.or_(*a.values())}
        less, greater = d.and_(a.get(0, NEVER), b.get(1, NEVER)), d.and_(a.get(1, NEVER), b.get(0, NEVER))
        if self._pivot == "least":
            less, greater = greater, less
        equal = d.and_(a.get(1, NEVER), b.get(1, NEVER)) if self._pivot != "any" else NEVER
        if test.op in (Op.EQ, Op.FEQ):
            return {0: d.or_(less, greater), 1: equal if self._is_equation(test) else NEVER}
        return {0: greater, 1: d.or_(less, equal)} if test.op is Op.FLE else {0: d.or_(greater, equal), 1: less}

    def _limits(self, value: Term) -> tuple[Any, Any]:
        """The least and the greatest that it may be, mirrored if the pivot is the least."""
        known = self._scope.values(value)
        low, high = (known.signed_low, known.signed_high) if self._order == "signed" else (known.low, known.high)
        return (-high, -low) if self._pivot == "least" else (low, high)

    def _consistent(self) -> int:
        """Some value is the greatest, and the bits of constants agree with the ranges of the other values."""
        d = self._d
        where = ALWAYS if self._pivot == "any" or not self._bits else d.or_(*self._bits.values())
        for fixed in [value for value in self._bits if value.value is not None]:
            for other in self._bits:
                for small, large in ((fixed, other), (other, fixed)):
                    top, bottom = self._limits(small)[1], self._limits(large)[0]
                    if top <= bottom:
                        reaches = NEVER if top < bottom and self._pivot != "any" else self._bits[large]
                        where = d.and_(where, d.ite(self._bits[small], reaches, ALWAYS))
        return where
