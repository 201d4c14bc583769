"""Simplifying terms under facts, with intervals and known bits."""

from collections.abc import Iterable, Sequence

from gpuspec.terms import BOOL, FALSE, TRUE, Op, Term, const, postorder, rebuild
from gpuspec.terms import build as T
from warpproof.analysis.intervals import Known, anything, between, exactly, meet, transfer

_PASSES = 4


def conjuncts(terms: Iterable[Term]) -> list[Term]:
    """The terms split at every `and`, negated `or` included, in order and without repeats."""
    found: list[Term] = []
    seen, pending = {TRUE}, list(terms)[::-1]
    while pending:
        term = pending.pop()
        if term in seen:
            continue
        seen.add(term)
        if term.op is Op.AND:
            pending += term.args[::-1]
        elif term.op is Op.NOT and term.args[0].op is Op.OR:
            pending += [T.not_(part) for part in term.args[0].args[::-1]]
        else:
            found.append(term)
    return found


def _bound(atom: Term, truth: bool) -> tuple[Term, Known] | None:
    """A comparison with a constant, as knowledge of its other side."""
    if atom.op not in (Op.ULT, Op.SLT, Op.EQ) or atom.args[0].sort.kind != "bits":
        return None
    a, b = atom.args
    width, full = a.sort.width, anything(a.sort.width)
    if a.value is None and b.value is None:
        return None
    if atom.op is Op.EQ:
        return (a, exactly(width, b.value)) if truth else None
    subject, limit = (a, exactly(width, b.value)) if a.value is None else (b, exactly(width, a.value))
    edge = limit.signed_low if atom.op is Op.SLT else limit.low
    low, high = (full.signed_low, full.signed_high) if atom.op is Op.SLT else (full.low, full.high)
    if subject is a:  # subject < edge, or its negation
        low, high = (low, edge - 1) if truth else (edge, high)
    else:  # edge < subject, or its negation
        low, high = (edge + 1, high) if truth else (low, edge)
    if atom.op is Op.SLT:
        return subject, full._replace(signed_low=low, signed_high=high)
    return subject, full._replace(low=low, high=high)


def _without(known: Known, width: int, value: int) -> Known | None:
    """Less one value, if that lies at an end."""
    point = exactly(width, value)
    if known.low == point.low:
        smaller = known._replace(low=known.low + 1)
    elif known.high == point.high:
        smaller = known._replace(high=known.high - 1)
    elif known.signed_low == point.signed_low:
        smaller = known._replace(signed_low=known.signed_low + 1)
    elif known.signed_high == point.signed_high:
        smaller = known._replace(signed_high=known.signed_high - 1)
    else:
        return None
    return meet(width, known, smaller)


def seeds(facts: Sequence[Term]) -> dict[Term, Known]:
    """The facts as bounds on terms; one that is no bound makes its own term true or false. Nothing is lost."""
    known: dict[Term, Known] = {}
    exclusions = []

    def learn(subject: Term, bound: Known) -> None:
        known[subject] = meet(subject.sort.width, known.get(subject, bound), bound)

    for fact in conjuncts(facts):
        atom, truth = (fact.args[0], False) if fact.op is Op.NOT else (fact, True)
        if (bound := _bound(atom, truth)) is not None:
            learn(*bound)
        elif atom.op is Op.EQ and atom.args[0].sort.kind == "bits" and atom.args[1].value is not None:
            exclusions.append(atom)
        else:
            learn(atom, exactly(1, truth))
    for atom in sorted(exclusions, key=lambda atom: atom.args[1].value):
        subject, width = atom.args[0], atom.args[0].sort.width
        smaller = _without(known.get(subject, anything(width)), width, atom.args[1].value)
        if smaller is None:
            learn(atom, exactly(1, 0))
        else:
            learn(subject, smaller)
    return known


def bounds_as_facts(term: Term, wanted: Known, given: Known) -> list[Term]:
    """Facts that confine `term` to the bounds in `wanted`, less those that `given` already implies."""
    if term.sort is BOOL:
        return [term if wanted.low else T.not_(term)]
    sort = term.sort
    if wanted.low == wanted.high:
        return [T.eq(term, const(sort, wanted.low))]
    facts = []
    if wanted.low > given.low:
        facts.append(T.ule(const(sort, wanted.low), term))
    if wanted.high < given.high:
        facts.append(T.ule(term, const(sort, wanted.high)))
    given = meet(sort.width, given, between(sort.width, wanted.low, wanted.high))
    if wanted.signed_low > given.signed_low:
        facts.append(T.sle(const(sort, wanted.signed_low), term))
    if wanted.signed_high < given.signed_high:
        facts.append(T.sle(term, const(sort, wanted.signed_high)))
    return facts


def _plainer(term: Term, operands: list[Known | None]) -> Term:
    """An operation that its operands' bounds make idle, or unsigned."""
    if len(operands) != 2 or term.sort.kind != "bits":
        return term
    (a, b), (x, y) = operands, term.args
    if a is None or b is None:
        return term
    if term.op in (Op.SDIV, Op.SREM) and a.signed_low >= 0 and b.signed_low > 0:
        return T.udiv(x, y) if term.op is Op.SDIV else T.urem(x, y)
    if term.op is Op.AND and not a.maybe & ~b.ones:
        return x
    if term.op is Op.UREM and a.high < b.low:
        return x
    if term.op in (Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX):
        signed = term.op in (Op.SMIN, Op.SMAX)
        (a_low, a_high), (b_low, b_high) = a.interval(signed=signed), b.interval(signed=signed)
        if a_high <= b_low or b_high <= a_low:
            lesser, greater = (x, y) if a_high <= b_low else (y, x)
            return lesser if term.op in (Op.UMIN, Op.SMIN) else greater
    return term


class Narrowing:
    """One pass. A fact about a term is used above that term and restated on it, so none justifies itself."""

    def __init__(self, facts: Sequence[Term], others: Sequence[Term] = ()) -> None:
        self.known: dict[Term, Known | None] = {}
        self.facts: list[Term] = []
        self.others = list(others)
        wanted = seeds(facts)
        new: dict[Term, Term] = {}
        for old in postorder([*wanted, *others]):
            term = rebuild(old, tuple([new[arg] for arg in old.args]))
            known = self._know(term)
            if known is not None and term.value is None:
                term = _plainer(term, [self.known[arg] for arg in term.args]) if term.args else term
                known = self._know(term)
            if old in wanted and known is not None:
                given, known = known, meet(term.sort.width, known, wanted[old])
                if known.empty or wanted[old].empty:
                    self.facts = [FALSE]
                    return
                if given.low != given.high:
                    self.facts += bounds_as_facts(term, wanted[old], given)
                self.known[term] = known
            if known is not None and known.low == known.high and term.value is None:
                term = const(term.sort, known.low)
                self._know(term)
            new[old] = term
        self.facts = conjuncts(self.facts)
        self.others = [new[other] for other in others]

    def _know(self, term: Term) -> Known | None:
        if term not in self.known:
            known = self.known
            for part in [term] if all(arg in known for arg in term.args) else postorder([term], known):
                computed = transfer(part, [known[arg] for arg in part.args])
                # An empty range means that the facts contradict each other; the solver may find that out itself.
                known[part] = anything(part.sort.width) if computed is not None and computed.empty else computed
        return self.known[term]


def narrow(facts: Sequence[Term], others: Sequence[Term] = ()) -> tuple[list[Term], list[Term]]:
    """Equivalent facts, `[FALSE]` if they cannot hold, and the other terms as they are wherever the facts hold."""
    facts, others = conjuncts(facts), list(others)
    for _ in range(_PASSES):
        narrowing = Narrowing(facts, others)
        if FALSE in narrowing.facts:
            return [FALSE], others
        settled = set(narrowing.facts) <= set(facts)
        facts, others = narrowing.facts, narrowing.others
        if settled:
            break
    return facts, others


def never_true(term: Term) -> bool:
    """A quick test that may miss, and is right whenever it says yes."""
    return FALSE in narrow([term])[0]
