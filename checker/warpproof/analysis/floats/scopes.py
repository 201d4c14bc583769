"""The values of terms under assumptions. Each arm of a selection is read under its condition."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple

from gpuspec.terms import BOOL, Op, Term, postorder
from warpproof.analysis.floats import inverses, transfers
from warpproof.analysis.floats.inverses import ANY_ORDER, EQUAL, FALSE_VALUE, GREATER, LESS, TRUE_VALUE, UNORDERED
from warpproof.analysis.floats.sets import Floats, only
from warpproof.analysis.floats.tags import tag_of
from warpproof.analysis.floats.transfers import UNBOUNDED, Values, join, meet, truth, unconstrained
from warpproof.analysis.intervals import exactly
from warpproof.analysis.work import Work

# For a term, the values that it may have. For a pair of floats, a mask of the orders that they may be in.
Limits = dict[Term | tuple[Term, Term], Any]
_MAX_NESTING = 7  # of selections whose conditions are assumed
# How many operations down a limit is passed: from a fact, and from the condition of a selection.
_FAR, _NEARBY = 14, 6
_ROUNDS = 3
_SELECTIONS = (Op.FMIN, Op.FMAX, Op.ITE)


class Bounds(NamedTuple):
    """`below` and `above` are masks of terms. Whenever one of those is no NaN, neither is this, and it lies so."""

    values: Any
    below: int = 0
    above: int = 0


Reading = Generator[tuple[Term, "Scope"], Bounds | None, Bounds | None]


class Graph:
    """What all the scopes of one analysis share: a bit for each term, and the transfers that are already computed."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.bit: dict[Term, int] = {}
        self.under: dict[Term, int] = {}  # the terms strictly under each
        self.options: dict[Term, int] = {}  # terms of which a float is always one
        self._transfers: dict[tuple[Any, ...], Values] = {}

    def add(self, roots: Iterable[Term]) -> None:
        for term in postorder(roots, self.bit):
            self.work.spend()
            self.bit[term], under, options = 1 << len(self.bit), 0, 0
            for arg in term.args:
                under |= self.under[arg] | self.bit[arg]
                options |= self.options[arg] if term.op in _SELECTIONS and arg.sort is term.sort else 0
            self.under[term], self.options[term] = under, options or self.bit[term]

    def transfer(self, term: Term, operands: Sequence[Values]) -> Values:
        param = (term.param[0], *tag_of(term)[:-1]) if term.op is Op.TAGGED else term.param
        twice = len(term.args) > 1 and term.args[0] is term.args[1]
        key = (term.op, term.sort, term.args[0].sort, term.args[-1].sort, param, twice, *operands)
        if key not in self._transfers:
            self.work.spend(transfers.cost(term, operands))
            self._transfers[key] = transfers.transfer(term, operands)
        return self._transfers[key]

    def sharpened(self, term: Term, scope: "Scope") -> Generator[tuple[Term, "Scope"], Bounds | None, Values | None]:
        """Another enclosure of the term's values, if a subclass has one."""
        yield from ()
        return None


def _met(key: Term | tuple[Term, Term], a: Any, b: Any) -> Any:
    return a & b if isinstance(key, tuple) else meet(key.sort, a, b)


def _both(a: Limits | None, b: Limits | None) -> Limits | None:
    if a is None or b is None:
        return None
    return a | {key: _met(key, a[key], limit) if key in a else limit for key, limit in b.items()}


def _either(a: Limits | None, b: Limits | None) -> Limits | None:
    if a is None or b is None:
        return b if a is None else a
    shared = [key for key in a if key in b]
    return {key: a[key] | b[key] if isinstance(key, tuple) else join(key.sort, a[key], b[key]) for key in shared}


class Scope:
    """The inputs that keep some limits. Where a method gives None, it has found that there are none."""

    def __init__(self, graph: Graph, parent: "Scope | None" = None, new: Limits | None = None, nesting: int = 0):
        self.graph, self._parent, self._nesting = graph, parent, nesting
        self._new = new or {}
        self._limits: Limits = _both(parent._limits if parent else {}, self._new) or {}
        self._changed = 0  # the terms that have new limits
        for key in self._new:
            self._changed |= graph.bit[key[0]] | graph.bit[key[1]] if isinstance(key, tuple) else graph.bit[key]
        self._known: dict[Term, Bounds | None] = {}
        self._arms: dict[tuple[Term, Values], Scope | None] = {}

    def values(self, term: Term) -> Any:
        bounds = self._bounds(term)
        return None if bounds is None else bounds.values

    def limited(self, limits: Limits) -> "Scope":
        """With these limits as they are, and nothing derived from them."""
        self.graph.add(part for key in limits for part in (key if isinstance(key, tuple) else [key]))
        return Scope(self.graph, self, limits)

    def narrowed(self, limits: Limits) -> "Scope | None":
        """With limits on terms, and with what they say of their operands."""
        new: Limits | None = {}
        for term, wanted in limits.items():
            assert isinstance(term, Term)
            new = _both(new, None if wanted is None else self._needed(term, wanted))
        return None if new is None else Scope(self.graph, self, new)

    def assuming(self, facts: Sequence[Term]) -> "Scope | None":
        scope = self
        for _ in range(_ROUNDS):
            new: Limits = {}
            for fact in facts:
                own = scope._needed(fact, TRUE_VALUE)
                if own is None:
                    return None
                new |= {key: _met(key, new[key], limit) if key in new else limit for key, limit in own.items()}
            if not new:
                break
            scope = Scope(self.graph, scope, new)
        return None if any(scope.values(fact) is None for fact in facts) else scope

    def orders(self, a: Term, b: Term) -> int:
        """A mask of the ways in which two floats may compare, for all that is known beside their values."""
        orders: int = self._limits.get((a, b), ANY_ORDER) & inverses.mirrored(self._limits.get((b, a), ANY_ORDER))
        x, y = self._bounds(a), self._bounds(b)
        if x is None or y is None:
            return 0
        if self._among(a, y.below) or self._among(b, x.above):
            orders &= ~GREATER
        if self._among(b, x.below) or self._among(a, y.above):
            orders &= ~LESS
        return orders if x.values.nan or y.values.nan else orders & ~UNORDERED

    def is_at_least(self, a: Term, b: Term) -> bool:
        """Whether, wherever b is no NaN, a is none and is at least b."""
        self.graph.add([b])
        bounds = self._bounds(a)
        return bounds is None or self._among(b, bounds.below)

    def _among(self, term: Term, mask: int) -> bool:
        return bool(self.graph.bit[term] & mask) or not self.graph.options[term] & ~mask

    def _needed(self, term: Term, wanted: Values, depth: int = _FAR) -> Limits | None:
        """New limits that hold wherever the term has one of the wanted values."""
        now = self.values(term)
        if now is None or (wanted := meet(term.sort, now, wanted)).empty:
            return None
        if wanted == now or wanted == meet(term.sort, now, now):
            return {}
        if depth <= 0 or (depth < _NEARBY and term.op in (Op.FMIN, Op.FMAX)):
            return {term: wanted}
        self.graph.work.spend(3)
        limits: Limits | None = {term: wanted}
        if term.sort is BOOL and term.op is Op.NOT:
            return self._needed(term.args[0], FALSE_VALUE if wanted.low else TRUE_VALUE, depth)
        if term.sort is BOOL and term.op in (Op.AND, Op.OR):
            combine = _both if (term.op is Op.AND) == bool(wanted.low) else _either
            return _both(limits, combine(*[self._needed(arg, wanted, depth - 1) for arg in term.args]))
        if term.op is Op.ITE:
            return _both(limits, self._needed_of_arms(term, wanted, depth - 1))
        if term.op in inverses.HOLDS_WHEN and all(arg.value is None for arg in term.args):
            limits = {term: wanted, (term.args[0], term.args[1]): inverses.orders_of(term, bool(wanted.low))}
        operands = [self.values(arg) for arg in term.args]
        if None in operands:
            return None
        for arg, values in inverses.demands(term, wanted, operands) or self._classes_needed(term, wanted, operands):
            limits = _both(limits, self._needed(arg, values, depth - 1))
        return limits

    def _needed_of_arms(self, term: Term, wanted: Values, depth: int) -> Limits | None:
        """Only where an arm is a constant, or all is Boolean: else a chain of selections would be read many times."""
        condition, a, b = term.args
        if term.sort is not BOOL and a.value is None and b.value is None:
            return {}
        first = _both(self._needed(condition, TRUE_VALUE, depth), self._needed(a, wanted, depth))
        return _either(first, _both(self._needed(condition, FALSE_VALUE, depth), self._needed(b, wanted, depth)))

    def _classes_needed(self, term: Term, wanted: Values, operands: list[Values]) -> inverses.Demands:
        """For an operation on one float and constants, the classes that can give a wanted value."""
        free = {arg: values for arg, values in zip(term.args, operands, strict=True) if arg.value is None}
        if len(free) != 1 or term.sort.kind != "float":
            return []
        ((subject, values),) = free.items()
        if not isinstance(values, Floats):
            return []
        kept = Floats(subject.sort, (), False)
        for part in values.parts():
            narrowed = [part if arg is subject else own for arg, own in zip(term.args, operands, strict=True)]
            if not meet(term.sort, self.graph.transfer(term, narrowed), wanted).empty:
                kept = kept.join(part)
        return [(subject, kept)]

    def _bounds(self, root: Term) -> Bounds | None:
        """Runs the readings on a stack of its own, since terms nest deeper than Python can recurse."""
        graph = self.graph
        if root not in graph.bit:
            graph.add([root])
        stack: list[tuple[Term, Scope, Reading]] = []
        term, scope = root, self
        while True:
            cone = graph.under[term] | graph.bit[term]
            while scope._parent is not None and not cone & scope._changed:
                scope = scope._parent
            result = scope._known.get(term)
            if term not in scope._known:
                graph.work.spend()
                stack.append((term, scope, scope._read(term)))
            while stack:
                try:
                    term, scope = stack[-1][2].send(result)
                    break
                except StopIteration as stop:
                    term, scope, _ = stack.pop()
                    result = scope._known[term] = stop.value
            else:
                return result

    def _read(self, term: Term) -> Reading:
        if self._parent is not None and not self.graph.under[term] & self._changed:
            bounds = yield term, self._parent
        else:
            bounds = yield from (self._read_selection(term) if term.op is Op.ITE else self._read_operation(term))
            sharper = bounds and (yield from self.graph.sharpened(term, self))
            if bounds is not None and sharper is not None:
                bounds = bounds._replace(values=meet(term.sort, bounds.values, sharper))
        if bounds is None:
            return None
        values = meet(term.sort, bounds.values, self._limits[term]) if term in self._limits else bounds.values
        own = self.graph.bit[term] if term.sort.kind == "float" else 0
        return None if values.empty else Bounds(values, bounds.below | own, bounds.above | own)

    def _read_selection(self, term: Term) -> Reading:
        condition, *arms = term.args
        decided = yield condition, self
        if decided is None or decided.values.low == decided.values.high:
            return decided and (yield arms[not decided.values.low], self)
        results = []
        for arm, holds in zip(arms, (TRUE_VALUE, FALSE_VALUE), strict=True):
            scope = self._where(condition, holds)
            result = None if scope is None else (yield arm, scope)
            if scope is not None and result is not None:
                results.append(result if scope is self else self._with_the_order(result, arm, scope._new))
        if len(results) < 2:
            return results[0] if results else None
        a, b = results
        return Bounds(join(term.sort, a.values, b.values), a.below & b.below, a.above & b.above)

    def _where(self, condition: Term, holds: Values) -> "Scope | None":
        """Kept, since all the lanes of a warp may select by one condition."""
        if (condition, holds) not in self._arms:
            limits = self._needed(condition, holds, _NEARBY) if self._nesting < _MAX_NESTING else {}
            scope = Scope(self.graph, self, limits, self._nesting + 1) if limits else self
            self._arms[condition, holds] = None if limits is None else scope
        return self._arms[condition, holds]

    def _with_the_order(self, bounds: Bounds, arm: Term, limits: Limits) -> Bounds:
        """A maximum that is written as a selection bounds what its operands bound."""
        for pair, orders in limits.items():
            if isinstance(pair, tuple) and arm in pair:
                other = self._bounds(pair[pair[0] is arm])
                orders = (orders if pair[0] is arm else inverses.mirrored(orders)) & ~EQUAL
                if other is not None and not bounds.values.nan and not other.values.nan:
                    below = bounds.below | (0 if orders & LESS else other.below)
                    bounds = Bounds(bounds.values, below, bounds.above | (0 if orders & GREATER else other.above))
        return bounds

    def _read_operation(self, term: Term) -> Reading:
        sort, op = term.sort, term.op
        if term.value is not None and sort.kind != "int":
            return Bounds(only(sort, term.value) if sort.kind == "float" else exactly(sort.width, term.value))
        if not term.args or op is Op.ELEMENT:
            return Bounds(UNBOUNDED if sort.kind == "int" else unconstrained(sort))
        operands = []
        for arg in term.args:
            operand = yield arg, self
            if operand is None:
                return None
            operands.append(operand)
        values = self.graph.transfer(term, [operand.values for operand in operands])
        if len(operands) != 2 or term.args[0].sort.kind != "float" or op in (Op.TO_BITS, Op.EQ):
            return Bounds(values)
        return self._ordered(term, values, *operands)

    def _ordered(self, term: Term, values: Any, a: Bounds, b: Bounds) -> Bounds:
        """What the order of its two operands adds to the values of an operation."""
        op, (x, y) = term.op, term.args
        if op in (Op.FMAX, Op.FMIN):
            return Bounds(values, a.below | b.below, 0) if op is Op.FMAX else Bounds(values, 0, a.above | b.above)
        if op in inverses.HOLDS_WHEN:
            orders, holds = self.orders(x, y), inverses.HOLDS_WHEN[op]
            return Bounds(meet(BOOL, values, truth(bool(orders & ~holds), bool(orders & holds))))
        if op is Op.FDIV:
            return Bounds(values.meet(inverses.quotient_in_order(term, self.orders(x, y), a.values, b.values)))
        if op is not Op.FADD:
            return Bounds(values)
        for kept, negated in ((x, y), (y, x)):
            if negated.op is Op.FNEG:
                values = values.meet(inverses.sum_in_order(term, self.orders(kept, negated.args[0])))
        # Rounding is monotonic, so to add what is not negative makes no float smaller.
        below = 0
        for kept_bounds, added in ((a, b.values), (b, a.values)):
            if not values.nan and added.spans and added.low >= 0:
                below |= kept_bounds.below
        return Bounds(values, below)
