"""A sum or count over the outputs of a sorting network is the same over its inputs.

A compare-and-exchange gives back its two operands, so f(low) + f(high) is f(a) + f(b). The latest goes first.
"""

from collections import defaultdict
from collections.abc import Callable

from gpuspec.terms import Op, Symbol, Term, make, postorder, substitute
from gpuspec.terms import build as T
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome, Simplified
from warpproof.prover.steps.normalisation import REWRITING
from warpproof.prover.steps.step import Budget, Step

_OPPOSITES = {Op.SMIN: Op.SMAX, Op.UMIN: Op.UMAX, Op.SMAX: Op.SMIN, Op.UMAX: Op.UMIN}
_FOLDS = (Op.ADD, Op.XOR, Op.OR, Op.AND)
_MIN_EXCHANGES = 5
_MAX_OPERANDS, _MAX_CONTEXT = 1024, 24


def _exchanges(goal: Goal) -> dict[Term, Term]:
    """Each output of a compare-and-exchange, with the other."""
    outputs = [term for term in goal.terms if term.op in _OPPOSITES or term.op is Op.ITE]
    by_shape = {(term.op, term.args): term for term in outputs}
    pairs = {}
    for term in outputs:
        shape = (Op.ITE, (term.args[0], *term.args[:0:-1])) if term.op is Op.ITE else (_OPPOSITES[term.op], term.args)
        if shape in by_shape:
            pairs[term] = by_shape[shape]
    return pairs


def _operands(term: Term) -> tuple[Op, list[Term]]:
    """A fold as its operation and operands. A count of bits is their sum."""
    if term.op is Op.POPC:
        return Op.ADD, [T.resize(T.extract(term.args[0], i, 1), term.sort.width) for i in range(term.sort.width)]
    found, pending = list[Term](), [term]
    while pending and len(found) <= _MAX_OPERANDS:
        part = pending.pop()
        pending += part.args if part.op is term.op else []
        found += [] if part.op is term.op else [part]
    return term.op, [] if pending else found


def _unsorted(fold: Term, exchanges: dict[Term, Term], position: Callable[[Term], int]) -> Term:
    op, operands = _operands(fold)
    kept, by_context = [], defaultdict[tuple[Term, Term], list[Term]](list)
    for operand in operands:
        inside = [] if operand in exchanges else postorder([operand], exchanges)
        outputs = {arg for term in inside for arg in term.args if arg in exchanges} if inside else {operand}
        if len(outputs) == 1 and len(inside) <= _MAX_CONTEXT:
            (output,) = outputs
            by_context[substitute([operand], {output: _hole(output)})[0], _hole(output)].append(output)
        else:
            kept.append(operand)
    changed = False
    for (context, hole), values in by_context.items():
        while paired := [value for value in values if exchanges.get(value) in values]:
            latest, changed = max(paired, key=position), True
            values.remove(latest)
            values.remove(exchanges[latest])
            values += latest.args[-2:]
        kept += [substitute([context], {hole: value})[0] for value in values]
    return T.balanced(lambda a, b: make(op, fold.sort, (a, b)), kept, fold) if changed else fold


def _hole(like: Term) -> Term:
    return T.var(Symbol("the output of an exchange", "overapproximation", -1), like.sort)


def _through_the_network(goal: Goal, budget: Budget) -> Outcome:
    exchanges = {a: b for a, b in goal.analysed(_exchanges).items() if a.sort.kind == "bits"}
    terms = postorder(goal.failures)
    position = {term: index for index, term in enumerate(terms)}
    inner = {arg for term in terms for arg in term.args if arg.op is term.op}
    folds = [term for term in terms if term.op is Op.POPC or (term.op in _FOLDS and term not in inner)]
    new = {fold: _unsorted(fold, exchanges, lambda term: position.get(term, 0)) for fold in folds}
    new = {fold: simpler for fold, simpler in new.items() if simpler is not fold}
    if not new:
        return GaveUp("nothing is summed over the outputs of a network")
    # The other side must be written in the same way, for the normal forms to see that they are equal.
    for count in [fold for fold in folds if fold.op is Op.POPC and fold not in new]:
        new[count] = T.balanced(T.add, _operands(count)[1], count)
    rewritten = goal.with_failures(substitute(goal.failures, new))
    outcome = budget.driver.run(REWRITING, rewritten, budget.seconds)
    return Simplified(rewritten) if isinstance(outcome, GaveUp) else outcome


PERMUTING = Step(
    name="permuting",
    trusts="warpproof's rule that a compare-and-exchange gives back its operands",
    applies=lambda goal: len(goal.analysed(_exchanges)) >= 2 * _MIN_EXCHANGES,
    run=_through_the_network,
)
