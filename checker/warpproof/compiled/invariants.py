"""From an execution with invariants to the checks that prove its claim."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from gpuspec.terms import FALSE, Op, Symbol, Term, const, postorder, substitute
from gpuspec.terms import build as T
from warpproof.analysis.ranges import conjuncts
from warpproof.compiled import loop_variables
from warpproof.compiled.loop_variables import COUNT, Match, narrowed
from warpproof.compiled.loops import provably_never
from warpproof.core.obligation import Check
from warpproof.simt.aids import Aided, Place, Summary

Values = dict[Place, Term]


def _is_fixed(term: Term, summary: Summary) -> bool:
    """Whether it has nothing that the iteration made, such as its count or a nondeterministic value of its own."""
    symbols = [part.param for part in postorder([term]) if part.op in (Op.VAR, Op.ELEMENT)]
    return all(symbol.kind == "input" or symbol.serial < summary.count.param.serial for symbol in symbols)


class _Loop:
    """One summary's invariant, as a function of the values of its places."""

    def __init__(self, summary: Summary, match: Match) -> None:
        self._summary, self._match, self._invariant = summary, match, summary.invariant
        self._holes = {
            place: T.var(Symbol("a loop's next value", "overapproximation", -number), value.sort)
            for number, (place, value) in enumerate(summary.current.items())
        }
        self._test = self._exit_test()

    def _at(self, terms: Sequence[Term], values: Values) -> list[Term]:
        binding = {variable: narrowed(values[place], variable) for variable, place in self._match.places.items()}
        return substitute(terms, binding | {hole: values[place] for place, hole in self._holes.items()})

    def _exit_test(self) -> Term:
        """Compilers test a loop's condition at its end, so the next iteration may count on it. So may the proof."""
        summary = self._summary
        ways = []
        for iteration in summary.iterations:
            holes = {
                value: self._holes[place] for place, value in iteration.values.items() if not _is_fixed(value, summary)
            }
            own = [part for part in conjuncts([iteration.when]) if not _is_fixed(part, summary)]
            ways.append(T.all_of(part for part in substitute(own, holes) if _is_fixed(part, summary)))
        test = T.any_of(ways) if ways else T.all_of([])
        (at_first,) = substitute([test], {hole: summary.first[place] for place, hole in self._holes.items()})
        if self._holds_on_entry(at_first):
            return T.all_of([test, *self._counters_stay_short(test)])
        return T.or_(test, T.all_of(T.eq(hole, summary.first[place]) for place, hole in self._holes.items()))

    def _holds_on_entry(self, condition: Term) -> bool:
        return provably_never(T.all_of([self._summary.assumed, self._summary.reached, T.not_(condition)]), True)

    def _counters_stay_short(self, test: Term) -> Iterator[Term]:
        """A counter that runs until it equals a bound, as in a loop that the compiler has unrolled, never passes it."""
        equations = [part.args[0] for part in conjuncts([test]) if part.op is Op.NOT and part.args[0].op is Op.EQ]
        for equation, (place, step) in product(equations, self._summary.steps.items()):
            hole, first = self._holes[place], self._summary.first[place]
            stride = min(step, -step & hole.sort.mask)
            if hole in equation.args and stride.bit_count() == 1:
                bound = equation.args[equation.args[0] is hole]
                left, whole = (T.sub(bound, x) if stride == step else T.sub(x, bound) for x in (hole, first))
                if self._holds_on_entry(T.eq(T.urem(whole, const(hole.sort, stride)), const(hole.sort, 0))):
                    yield T.ule(left, whole)

    def holds(self, values: Values) -> Term:
        assert self._invariant.holds is not None
        extended = [
            T.eq(whole, T.resize(narrowed(whole, variable), whole.sort.width, signed=signed))
            for variable, signed in self._match.extensions.items()
            for whole in [values[self._match.places[variable]]]
        ]
        clear = [T.not_(values[place]) for place in self._match.clear]
        return T.all_of([*self._at([self._invariant.holds, self._test], values), *extended, *clear])

    def lemmas(self, values: Values) -> Term:
        return T.all_of(self._at(self._invariant.lemmas, values))

    def decreases(self, before: Values, after: Values) -> Term:
        measure = self._invariant.measure
        assert measure is not None
        return loop_variables.decreases(measure, *self._at([measure.term], before), *self._at([measure.term], after))

    def placeholders(self) -> dict[Term, Term]:
        summary, count = self._summary, T.resize(self._summary.count, 64)
        first, current = summary.first | {COUNT: const(count.sort, 0)}, summary.current | {COUNT: count}
        meanings = {
            summary.starts: T.implies(self.lemmas(first), self.holds(first)),
            summary.holds: T.and_(self.lemmas(current), self.holds(current)),
        }
        for iteration in summary.iterations:
            following = iteration.values | {COUNT: T.add(count, const(count.sort, 1))}
            meanings[iteration.keeps] = self.holds(following)
            meanings[iteration.decreases] = self.decreases(current, following)
        return meanings


def resolved(checks: Sequence[Check], aided: Aided) -> tuple[Check, ...]:
    """With no aside taken, and with each invariant in the place of its placeholders."""
    meanings, in_first_iterations = dict.fromkeys(aided.asides, FALSE), dict.fromkeys(aided.asides, FALSE)
    for summary in aided.summaries:
        own = _Loop(summary, loop_variables.match(summary, in_first_iterations)).placeholders()
        meanings |= zip(own, substitute(list(own.values()), meanings), strict=True)
        firsts = {value: summary.first[place] for place, value in summary.current.items() if value.op is Op.VAR}
        firsts[summary.count] = const(summary.count.sort, 0)
        in_first_iterations |= zip(firsts, substitute(list(firsts.values()), in_first_iterations), strict=True)
    terms = iter(substitute([term for check in checks for term in (check.reached, check.holds)], meanings))
    checks = [replace(check, reached=next(terms), holds=next(terms), got=None, wanted=None) for check in checks]
    return tuple(check for check in checks if check.reached is not FALSE)
