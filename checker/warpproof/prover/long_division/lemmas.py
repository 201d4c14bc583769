"""Proving a guess from the proved terms just below it, so that each query holds one iteration and not the loop.

The values of earlier stages are unknowns, tied only by what holds of every division by a positive D:

    remainder < D        remainder <= X
    for X' = 2X + bit, with s = 2 * remainder + bit:
        digit' = (s >= D)        remainder' = s - digit' * D        quotient' = 2 * quotient + digit'
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gpuspec.terms import BOOL, Op, Sort, Symbol, Term, bits, const, postorder, substitute
from gpuspec.terms import build as T
from warpproof.prover.lifting import is_arithmetic
from warpproof.prover.long_division.stages import REMAINDERS, Exact, Merge, Reading, Stage, Start, Step, dividend
from warpproof.prover.normal import Normaliser
from warpproof.solvers.session import Session

_MAX_TERMS = 800  # in one lemma
_MAX_FAILURES = 24  # distinct lemmas, for one divisor
_SECONDS = 2.0


class Equation(NamedTuple):
    """A term equals this reading wherever all the conditions hold."""

    reading: Reading
    divisor: Term
    conditions: tuple[Term, ...]


def _unknown(name: str, sort: Sort) -> Term:
    return T.var(Symbol(f"long division: {name}", "overapproximation"), sort)


def _is_early(stage: Stage, steps: int = 2) -> bool:
    """The first values are so small that a digit may pass for a remainder; so none of them is left unknown."""
    return isinstance(stage, Start) or (isinstance(stage, Step) and steps > 0 and _is_early(stage.parent, steps - 1))


class _Window:
    """The values of a few neighbouring stages. It may leave any of them unknown; that only makes a lemma harder."""

    def __init__(self, divisor: Term, target: Reading, given: Sequence[Reading], quotient_width: int) -> None:
        self.divisor = divisor
        self.hypotheses: list[Term] = []  # true of the exact values
        self.conditions: list[Term] = []  # which the equation inherits
        self._target, self._quotient_sort = target, bits(quotient_width)
        earlier = [reading for reading in given if reading.stage is not target.stage]
        self._remainders = {reading.stage for reading in earlier if reading.kind in REMAINDERS}
        self._quotients = {reading.stage for reading in earlier if reading.kind == "quotient"}
        self._in_place = any(reading.below is not None for reading in [target, *given])
        self._unknowns: dict[tuple[Stage, str], Term] = {}
        self._merged: dict[tuple[Stage, object], Term] = {}

    def _free(self, stage: Stage, name: str, sort: Sort) -> Term:
        """Numbered as they come, so that all iterations of a loop give one lemma."""
        if (stage, name) not in self._unknowns:
            self._unknowns[stage, name] = _unknown(f"{name} {len(self._unknowns)}", sort)
        return self._unknowns[stage, name]

    def _start(self, stage: Start) -> Term:
        width = max(stage.value.sort.width, self.divisor.sort.width)
        self.conditions.append(T.ult(T.resize(stage.value, width), T.resize(self.divisor, width)))
        return T.resize(stage.value, self.divisor.sort.width)

    def _trial(self, stage: Step) -> tuple[Term, Term]:
        doubled = T.concat(self.remainder(stage.parent), stage.bit)
        return doubled, T.resize(self.divisor, doubled.sort.width)

    def _either(self, stage: Merge, value: Callable[[Stage], Term]) -> Term:
        if (stage, value) not in self._merged:
            self._merged[stage, value] = T.ite(stage.condition, value(stage.then), value(stage.otherwise))
        return self._merged[stage, value]

    def remainder(self, stage: Stage) -> Term:
        sort = self.divisor.sort
        if isinstance(stage, Start):
            return self._start(stage)
        if isinstance(stage, Merge) and stage not in self._remainders:
            return self._either(stage, self.remainder)
        if isinstance(stage, Step) and (stage is self._target.stage or _is_early(stage)):
            doubled, divisor = self._trial(stage)
            return T.resize(T.ite(T.ule(divisor, doubled), T.sub(doubled, divisor), doubled), sort.width)
        remainder = self._free(stage, "remainder", sort)
        self.hypotheses.append(T.ult(remainder, self.divisor))
        if self._in_place:
            self.hypotheses.append(T.ule(remainder, const(sort, min(dividend(stage).sort.mask, sort.mask))))
        return remainder

    def digit(self, stage: Stage) -> Term:
        in_question = stage is self._target.stage and self._target.kind != "quotient"
        if isinstance(stage, Step) and (in_question or stage.parent in self._remainders or _is_early(stage)):
            doubled, divisor = self._trial(stage)
            return T.ule(divisor, doubled)
        return self._free(stage, "digit", BOOL)

    def quotient(self, stage: Stage) -> Term:
        """Its low bits, as many as any reading takes."""
        sort = self._quotient_sort
        if isinstance(stage, Start):
            self._start(stage)
            return const(sort, 0)
        if stage in self._quotients and not _is_early(stage):
            return self._free(stage, "quotient", sort)
        if isinstance(stage, Merge):
            return self._either(stage, self.quotient)
        return T.resize(T.concat(self.quotient(stage.parent), T.from_bool(self.digit(stage), bits(1))), sort.width)


class Lemmas:
    """For one claim; its builds and its iterations share what the solver has said."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._impossible: dict[Term, bool] = {}
        self._failures = 0
        self._normaliser = Normaliser()

    def _is_impossible(self, term: Term) -> bool:
        if term not in self._impossible:
            self._impossible[term] = self._session.solve([term], _SECONDS).status == "unsat"
            self._failures += not self._impossible[term]
        return self._impossible[term]

    def _spellings(self, bit: Term, cone: list[Term]) -> list[Term]:
        """The terms that hold just this bit of the dividend, such as n >> 5 & 1."""
        if bit.op is not Op.EXTRACT:
            return []
        wired = {bit.args[0]}
        for term in cone:
            if (
                term.sort.kind == "bits"
                and term.args
                and all(arg in wired or arg.value is not None for arg in term.args)
            ):
                wired.add(term)
        normal = self._normaliser.one
        return [term for term in cone if term in wired and normal(term) is normal(T.resize(bit, term.sort.width))]

    def _proved(
        self, term: Term, reading: Reading, divisor: Term, top: int, known: dict[Term, Equation]
    ) -> Equation | None:
        cone = postorder([term], {divisor, *known})
        if len(cone) > _MAX_TERMS or any(map(is_arithmetic, cone)):
            return None
        given = {arg: known[arg] for each in cone for arg in each.args if arg in known}
        readings = [equation.reading for equation in given.values()]
        window = _Window(divisor, reading, readings, max(each.sort.width for each in [term, *given]))
        wanted = reading.spelled(term, window)
        cut = {each: equation.reading.spelled(each, window) for each, equation in given.items()}
        # What holds for any value of a term holds for its own.
        general = {divisor: _unknown("divisor", divisor.sort)}
        if isinstance(reading.stage, Step) and (spellings := self._spellings(reading.stage.bit, cone)):
            bit = general[reading.stage.bit] = _unknown("bit", bits(1))
            cut |= {each: T.resize(bit, each.sort.width) for each in spellings}
        if isinstance(reading.stage, Merge):
            cut[reading.stage.condition] = general[reading.stage.condition] = _unknown("condition", BOOL)
        in_range = [T.ule(const(divisor.sort, 1), divisor), T.ule(divisor, const(divisor.sort, top))]
        (computed,) = substitute([term], cut)
        fails = T.all_of([*in_range, *window.conditions, *window.hypotheses, T.ne(computed, wanted)])
        if not self._is_impossible(*substitute([fails], general)):
            return None
        inherited = [condition for equation in given.values() for condition in equation.conditions]
        return Equation(reading, divisor, tuple(dict.fromkeys([*in_range, *window.conditions, *inherited])))

    def equations(self, guesses: Mapping[Term, list[Reading]], divisor: Term, top: int) -> dict[Term, Equation]:
        """The guesses that hold for divisors from 1 to `top`. They come operands first."""
        known: dict[Term, Equation] = {}
        failures_before = self._failures
        for term, readings in guesses.items():
            self._session.check_time()
            if self._failures - failures_before > _MAX_FAILURES:
                break
            for reading in readings:
                if (equation := self._proved(term, reading, divisor, top, known)) is not None:
                    known[term] = equation
                    break
        return known


def replace_proved(roots: Sequence[Term], equations: Mapping[Term, Equation]) -> list[Term]:
    """The same values everywhere: where an equation's conditions fail, its term stays as it was."""
    below = [arg for term in postorder(roots, equations) for arg in term.args]
    replacements = {}
    for term in dict.fromkeys(each for each in [*roots, *below] if each in equations):
        reading, divisor, conditions = equations[term]
        others = {other: equation for other, equation in equations.items() if other is not term}
        holds, exact = replace_proved([T.all_of(conditions), reading.spelled(term, Exact(divisor))], others)
        replacements[term] = T.ite(holds, exact, term)
    return substitute(roots, replacements)
