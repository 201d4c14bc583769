"""Guesses each variable's value in an arbitrary iteration of a loop, and when that iteration is reached.

The guesses come from one trial iteration on symbols. None is relied on before `loops` has required it.
"""

from collections.abc import Callable
from typing import NamedTuple

from gpuspec.terms import BOOL, FALSE, INT, TRUE, Op, Term, const, postorder, substitute, variables
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from warpproof.analysis.integers.terms import ONE, ZERO, integer
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.kernels.linear import Sum, as_sum, difference, fitted

_MAX_PERIOD = 8


class Trial(NamedTuple):
    """One variable in the trial iteration."""

    entry: Term  # before the loop
    symbol: Term  # a number starts the iteration as `entry + symbol`, which keeps a pointer's origin
    next: Term  # at the end of the iteration

    @property
    def start(self) -> Term:
        return starting(self.entry, self.symbol)


def starting(entry: Term, symbol: Term) -> Term:
    return symbol if entry.sort is BOOL else T.add(entry, symbol)


class _Counter(NamedTuple):
    """A number that changes by `step` in each iteration. It is compared, so it must not wrap."""

    value: Term
    step: Term
    signed: bool


class _Gap(NamedTuple):
    """A comparison of counters, as long as they do not wrap: start + iteration * step >= 0, over the integers."""

    start: Term
    step: Term

    def at(self, iteration: Term) -> Term:
        return T.add(self.start, T.mul(iteration, self.step))


def _times(iteration: Term, step: Term) -> Term:
    return T.mul(iteration if step.sort is INT else T.wrap(iteration, step.sort.width), step)


class Induction:
    def __init__(self, trials: list[Trial], goes_on: Term, is_new: Callable[[Term], bool]) -> None:
        """`goes_on` is the trial's condition for another iteration. `is_new` tells the variables made in the loop."""
        self._is_new = is_new
        self.steps: dict[Term, Term] = {}  # by symbol
        self._forms: dict[Term, Callable[[Term], Term]] = {}  # a symbol's value, given the iteration
        for trial in trials:
            if trial.entry.sort is not BOOL and self._is_invariant(step := difference(trial.next, trial.start).term):
                self.steps[trial.symbol] = step
                self._forms[trial.symbol] = lambda iteration, step=step: _times(iteration, step)  # type: ignore[misc]
        by_symbol = {trial.symbol: trial for trial in trials}
        for trial in trials:
            if trial.symbol not in self._forms and (form := self._periodic(trial, by_symbol) or self._latched(trial)):
                self._forms[trial.symbol] = form
        known = set(self._forms)
        self.lagging = {t.symbol: t for t in trials if t.symbol not in known and set(self._new(t.next)) <= known}
        self._conditions = [part for part in ordered_conjuncts(goes_on) if set(self._new(part)) <= known]
        self._counters: list[_Counter] = []
        self._gaps: dict[Term, _Gap] = {}  # by condition
        self.is_convex = False not in list(map(self._count_with, self._conditions))

    def _new(self, term: Term) -> list[Term]:
        return [variable for variable in variables([term]) if self._is_new(variable)]

    def _is_invariant(self, term: Term) -> bool:
        return not self._new(term)

    def _periodic(self, trial: Trial, by_symbol: dict[Term, Trial]) -> Callable[[Term], Term] | None:
        """For a variable that goes round a few constants, as a pipeline's stage does; or round a few distances from
        its start, as a pointer that follows the stage does."""
        involved = [trial]
        for each in involved:
            if any(symbol not in by_symbol or symbol in self.steps for symbol in self._new(each.next)):
                return None
            known = {other.symbol for other in involved}
            involved += [by_symbol[symbol] for symbol in self._new(each.next) if symbol not in known]
        states: list[list[Term]] = []
        state = [each.entry if each.entry.sort is BOOL else const(each.entry.sort, 0) for each in involved]
        while state not in states:
            if len(states) > _MAX_PERIOD or any(value.value is None for value in state):
                return None
            states.append(state)
            ends = substitute([t.next for t in involved], {t.symbol: v for t, v in zip(involved, state, strict=True)})
            state = [e if e.sort is BOOL else difference(e, t.entry).term for t, e in zip(involved, ends, strict=True)]
        first, values = states.index(state), [each[0] for each in states]
        period = const(INT, len(values) - first)

        def form(iteration: Term) -> Term:
            since = T.sub(iteration, const(INT, first))
            place = T.sub(since, T.mul(T.floordiv(since, period), period))
            value = values[-1]
            for index in reversed(range(len(values) - 1)):
                here = T.eq(iteration, const(INT, index)) if index < first else T.eq(place, const(INT, index - first))
                value = T.ite(here, values[index], value)
            return value

        return form

    def _latched(self, trial: Trial) -> Callable[[Term], Term] | None:
        """For a variable that stays as it is until a counter has some value, as a mask that is cleared at the end."""
        for test in (term for term in postorder([trial.next]) if term.op is Op.EQ and term.args[0].sort.kind == "bits"):
            gap = T.sub(*test.args)
            step = self._step_of(gap, [])
            if step is None or step.value not in (1, step.sort.mask):
                continue
            kept, changed = (substitute([trial.next], {test: outcome})[0] for outcome in (FALSE, TRUE))
            if kept is trial.start and self._is_invariant(changed):
                distance = self.at(gap, ZERO)
                when = T.unsigned_value(T.neg(distance) if step.value == 1 else distance)
                is_bool = changed.sort is BOOL
                before, after = (v if is_bool else T.sub(v, trial.entry) for v in (trial.entry, changed))
                return lambda iteration: T.ite(T.slt(when, iteration), after, before)
        return None

    def knows(self, symbol: Term) -> bool:
        return symbol in self._forms

    def at(self, term: Term, iteration: Term) -> Term:
        """A term of the trial, in another iteration."""
        return substitute([term], {symbol: form(iteration) for symbol, form in self._forms.items()})[0]

    # ---- Counters

    def _step_of(self, term: Term, widened: list[_Counter]) -> Term | None:
        """By how much a term changes in each iteration, provided that the counters put in `widened` do not wrap."""
        total = Sum(term.sort, {}, 0)
        for addend, factor in as_sum(term).addends.items():
            if self._is_invariant(addend):
                continue
            step = self.steps.get(addend)
            if addend.op in (Op.ZEXT, Op.SEXT) and (inner := self._step_of(addend.args[0], widened)) is not None:
                widened.append(_Counter(addend.args[0], inner, addend.op is Op.SEXT))
                step = T.resize(inner, addend.sort.width, signed=True)
            elif addend.op is Op.MUL:
                fixed, varying = sorted(addend.args, key=self._is_invariant, reverse=True)
                if self._is_invariant(fixed) and (inner := self._step_of(varying, widened)) is not None:
                    step = T.mul(fixed, inner)
            if step is None:
                return None
            total = total.plus(as_sum(fitted(step, term.sort)), factor)
        return total.term

    def _count_with(self, condition: Term) -> bool:
        """Notes the counters in a condition. True if, holding in two iterations, it then holds in all between."""
        if self._is_invariant(condition):
            return True
        comparison = condition.args[0] if condition.op is Op.NOT else condition
        counters: list[_Counter] = []
        if comparison.op in (Op.ULT, Op.SLT):
            sides = [(side, comparison.op is Op.SLT) for side in comparison.args]
        elif comparison.op is Op.EQ and condition.op is Op.NOT and comparison.args[0].sort.kind == "bits":
            # The distance that is left falls to zero, and must not step over it.
            fixed, varying = sorted(comparison.args, key=self._is_invariant, reverse=True)
            step = self._step_of(T.sub(varying, fixed), [])
            falls = step is not None and step.value is not None and to_signed(step.value, step.sort.width) < 0
            sides = [(T.sub(varying, fixed) if falls else T.sub(fixed, varying), False)]
        else:
            return False
        values = []
        for side, signed in sides:
            if (step := self._step_of(side, counters)) is None:
                return False
            if step.value != 0:
                counters.append(_Counter(side, step, signed))
            values.append(_Gap(integer(self.at(side, ZERO), signed=signed), T.signed_value(step)))
        self._counters += counters
        if comparison.op is Op.EQ:
            self._gaps[condition] = values[0]._replace(start=T.sub(values[0].start, ONE))
        else:
            low, high = values if condition is comparison else reversed(values)
            start = T.sub(high.start, low.start)
            self._gaps[condition] = _Gap(
                T.sub(start, ONE) if condition is comparison else start, T.sub(high.step, low.step)
            )
        return True

    @property
    def is_counted(self) -> bool:
        return bool(self._counters)

    def conditions(self, iteration: Term) -> list[Term]:
        """What the code tests before another iteration."""
        return [self.at(condition, iteration) for condition in self._conditions]

    def no_wrap(self, iteration: Term) -> Term:
        """No counter has wrapped up to this iteration. One of them moves, so the loop ends."""
        parts = []
        for value, step, signed in self._counters:
            exact = T.add(integer(self.at(value, ZERO), signed=signed), T.mul(iteration, T.signed_value(step)))
            low = -(value.sort.mask >> 1) - 1 if signed else 0
            parts += [T.sle(const(INT, low), exact), T.sle(exact, const(INT, low + value.sort.mask))]
        moves = T.any_of(T.ne(step, const(step.sort, 0)) for _, step, _ in self._counters)
        return T.all_of([moves, *parts]) if parts else TRUE

    def went_on(self, iteration: Term) -> Term:
        """The conditions, with no counter wrapped, in a form that is linear where it can be."""
        parts = [
            T.sle(ZERO, self._gaps[each].at(iteration)) if each in self._gaps else self.at(each, iteration)
            for each in self._conditions
        ]
        return T.all_of([*parts, self.no_wrap(iteration)])

    def reached(self, iteration: Term, *, is_guarded: bool) -> Term:
        """`is_guarded`: the loop is entered only if an iteration before the first would have gone on."""
        previous = T.sub(iteration, ONE)
        if is_guarded:
            return T.and_(T.sle(ZERO, iteration), self.went_on(previous))
        earlier = T.and_(self.went_on(ZERO), self.went_on(previous))
        parts = [T.sle(ZERO, iteration), T.or_(T.eq(iteration, ZERO), earlier)]
        if self._counters:  # this follows, and gives the iteration a bound
            parts.append(T.sle(iteration, const(INT, max(value.sort.mask for value, _, _ in self._counters) + 1)))
        return T.all_of(parts)

    @property
    def last_iteration(self) -> Term | None:
        """Of a loop that counts down by one until it gets to zero."""
        if len(self._conditions) != 1 or (gap := self._gaps.get(self._conditions[0])) is None:
            return None
        is_inequality = self._conditions[0].op is Op.NOT and self._conditions[0].args[0].op is Op.EQ
        return T.add(gap.start, ONE) if is_inequality and gap.step.value == -1 else None


def depends_on_memory(condition: Term, is_read: Callable[[Term], bool]) -> bool:
    return any(term.op is Op.ELEMENT or is_read(term) for term in postorder([condition]))
