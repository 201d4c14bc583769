"""Finding the stages of a long division in samples of a goal's terms. No proof rests on anything here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array, Program
from gpuspec.terms import BOOL, Op, Term, bits, const, variables
from gpuspec.terms import build as T
from warpproof.prover import sampling
from warpproof.prover.long_division.stages import REMAINDERS, Merge, Reading, Stage, Start, Step

_MIN_STEPS = 4
_MAX_DIVISORS = 4
_MAX_FIRST_STEPS = 60
_MAX_STEPS = 256  # of one division; the lemmas recurse through them
_MAX_READINGS = 3  # of one term
_DRAWN, _KEPT, _MIN_SAMPLES = 8192, 256, 4
_NEARBY = 6  # levels of operands in which a first remainder or a new bit is looked for
_SUBTRACTING = (Op.ADD, Op.SUB, Op.ITE, Op.UMIN)
_ZERO, _ONE = const(bits(1), 0), const(bits(1), 1)

Signature = tuple[int, ...]


def _stripped(term: Term) -> Term:
    """Without an extension, a negation or a shift by a constant."""
    while True:
        if term.op in (Op.ZEXT, Op.SEXT) or (term.op in (Op.SHL, Op.MUL) and term.args[1].value is not None):
            term = term.args[0]
        elif term.op is Op.SUB and term.args[0].value == 0:
            term = term.args[1]
        else:
            return term


def likely_divisors(terms: Sequence[Term]) -> list[Term]:
    """Values that are taken away time after time, each time from what the last left."""
    uses: dict[Term, set[Term]] = defaultdict(set)
    for term in terms:
        if term.op in _SUBTRACTING and term.sort.kind == "bits":
            for operand in term.args[-2:]:
                if operand.value is None:
                    uses[_stripped(operand)].add(term)
    found = []
    for divisor, count in Counter({each: len(users) for each, users in uses.items()}).most_common(_MAX_DIVISORS):
        if count >= _MIN_STEPS:
            depth: dict[Term, int] = {}
            for term in terms:
                depth[term] = max([depth[arg] for arg in term.args], default=0) + (term in uses[divisor])
            found += [divisor] * (max(depth.values()) >= _MIN_STEPS)
    return found


def _samples(terms: Sequence[Term], facts: Sequence[Term], divisor: Term) -> tuple[sampling.Samples, int]:
    """As many for each length of the divisor, since an early digit is 1 only for a small one."""
    samples = sampling.draw(terms, _DRAWN, facts=facts)
    divisors, *columns = Program([divisor, *facts]).run(samples, _DRAWN)
    meets = divisors != 0
    for holds in columns:
        meets = meets & holds if (meets & holds).sum() >= _MIN_SAMPLES else meets
    by_length: dict[int, list[int]] = defaultdict(list)
    for index, value in zip(np.flatnonzero(meets).tolist(), divisors[meets].tolist(), strict=True):
        by_length[value.bit_length()].append(index)
    kept = [index for indices in by_length.values() for index in indices[: _KEPT // len(by_length) + 1]]
    return {variable: values[kept] for variable, values in samples.items()}, len(kept)


def _beneath(term: Term) -> list[Term]:
    """Its operands to some depth, the deepest first."""
    levels = [[term]]
    for _ in range(_NEARBY):
        levels.append(list(dict.fromkeys(arg for each in levels[-1] for arg in each.args)))
    found = dict.fromkeys(each for level in levels[:0:-1] for each in level)
    return [each for each in found if each.value is None and each.sort.kind in ("bits", "bool")]


def _bit(term: Term, index: int) -> Term:
    return T.from_bool(term, bits(1)) if term.sort is BOOL else T.extract(term, index, 1)


def _bit_after(stage: Stage) -> Term | None:
    """The next lower bit of the term that gave the last one."""
    if isinstance(stage, Step) and stage.bit.op is Op.EXTRACT and stage.bit.param:
        return T.extract(stage.bit.args[0], stage.bit.param - 1, 1)
    return None


class _Sampled(NamedTuple):
    remainder: Array
    quotient: Array
    steps: int


class _Search:
    def __init__(self, terms: Sequence[Term], facts: Sequence[Term], divisor: Term) -> None:
        self._samples, self._count = _samples(terms, facts, divisor)
        self._terms, self._divisor = terms, divisor
        self._raw = dict(zip(terms, Program(terms).run(self._samples, self._count), strict=True))
        self.divisors = self._values(divisor)
        self._inputs = [each for each in variables(terms) if each.sort.kind == "bits" and each.param.kind == "input"]
        self._stages: dict[Stage, _Sampled] = {}
        self._holding_remainders: dict[Term, Stage] = {}
        self._holding_quotients: dict[Term, Stage] = {}
        self._first_steps = 0  # looked for so far
        self._made: dict[tuple[object, ...], Stage] = {}
        self._remainders: dict[Signature, list[Reading]] = defaultdict(list)
        self._digits: dict[bytes, list[Stage]] = defaultdict(list)

    def _values(self, term: Term) -> Array:
        if term not in self._raw:
            (self._raw[term],) = Program([term]).run(self._samples, self._count)
        return self._raw[term].astype(np.uint8 if term.sort is BOOL else object).astype(object, copy=False)

    def _signed(self, term: Term) -> Array:
        values = self._values(term)
        signed: Array = values - ((values >> (term.sort.width - 1)) << term.sort.width)
        return signed

    def _register(self, stage: Stage, sampled: _Sampled) -> Stage:
        self._stages[stage] = sampled
        if not isinstance(stage, Start):
            self._remainders[tuple(sampled.remainder)].append(Reading(stage, "remainder"))
        if isinstance(stage, Step):
            digit = (sampled.quotient & 1).astype(bool)
            unrestored = np.where(digit, sampled.remainder, sampled.remainder - self.divisors)
            self._remainders[tuple(unrestored)].append(Reading(stage, "unrestored"))
        self._digits[(sampled.quotient & 1).astype(bool).tobytes()].append(stage)
        return stage

    def _start(self, value: Term) -> Stage:
        if (value,) not in self._made:
            values = self._values(value)
            self._made[value,] = self._register(Start(value), _Sampled(values, values * 0, 0))
        return self._made[value,]

    def _step(self, parent: Stage, bit: Term) -> Stage:
        if (parent, bit) not in self._made:
            remainder, quotient, steps = self._stages[parent]
            doubled = 2 * remainder + self._values(bit)
            sampled = _Sampled(doubled % self.divisors, 2 * quotient + doubled // self.divisors, steps + 1)
            self._made[parent, bit] = self._register(Step(parent, bit), sampled)
        return self._made[parent, bit]

    def _merge(self, condition: Term, then: Stage, otherwise: Stage) -> Stage:
        if (condition, then, otherwise) not in self._made:
            a, b, taken = self._stages[then], self._stages[otherwise], self._raw[condition]
            sampled = _Sampled(np.where(taken, a[0], b[0]), np.where(taken, a[1], b[1]), max(a.steps, b.steps))
            self._made[condition, then, otherwise] = self._register(Merge(condition, then, otherwise), sampled)
        return self._made[condition, then, otherwise]

    def _zero(self) -> Stage:
        return self._start(const(self._divisor.sort, 0))

    def _new_bit(self, term: Term, before: Array, after: Array, expected: Term | None) -> Term | None:
        """The bit that takes one remainder to the next. A divisor of 1 says nothing of it."""
        telling = (self.divisors > 1).astype(bool)
        wanted = ((after - 2 * before) % self.divisors)[telling]
        if not len(wanted) or wanted.max() > 1:
            return None
        for bit in [_ZERO, _ONE] if expected is None else [expected, _ZERO, _ONE]:
            if (self._values(bit)[telling] == wanted).all():
                return bit
        for source in [*self._inputs, *_beneath(term)]:
            values = self._values(source)[telling]
            for index in reversed(range(source.sort.width)):
                if ((values >> index & 1) == wanted).all():
                    return _bit(source, index)
        return None

    def _first_step(self, term: Term, after: Array) -> Stage | None:
        self._first_steps += 1
        if self._first_steps > _MAX_FIRST_STEPS:
            return None
        widest = int(self.divisors.argmax())
        numbers = [after[widest] >> 1, (after[widest] + self.divisors[widest]) >> 1]
        words = [each for each in _beneath(term) if each.sort.width > 1]
        halves = [T.extract(each, 1, each.sort.width - 1) for each in words]
        for value in [*[const(self._divisor.sort, number) for number in numbers], *words, *halves]:
            before = self._values(value)
            if (before < self.divisors).all() and (2 * before + 1 >= self.divisors).any():
                bit = self._new_bit(term, before, after, None)
                if bit is not None and (2 * before + self._values(bit) >= self.divisors).any():
                    return self._step(self._start(value), bit)
        return None

    def _stage_of(self, term: Term, near: list[Stage]) -> Stage | None:
        """The stage whose remainder the term seems to be, found or made."""
        values = self._values(term)
        for reading in self._remainders.get(tuple(values), ()):
            if reading.below is not None:
                return reading.stage
        if not (values < self.divisors).all():
            values = self._signed(term)
            if not ((-self.divisors <= values) & (values < self.divisors)).all():
                return None
        after = values % self.divisors
        for parent in near:
            if (self._stages[parent].remainder == after).all():
                return parent
        if term.op not in _SUBTRACTING and term.op is not Op.EXTRACT:
            return None
        for parent in [stage for stage in near if self._stages[stage].steps < _MAX_STEPS]:
            if (bit := self._new_bit(term, self._stages[parent].remainder, after, _bit_after(parent))) is not None:
                return self._step(parent, bit)
        return self._first_step(term, after) if after.max() > 1 or not near else None

    def _merged(self, term: Term, held: dict[Term, Stage]) -> Stage | None:
        """Told by its shape, since no sample may take one of the ways."""
        if term.op is not Op.ITE or held.keys().isdisjoint(term.args[1:]):
            return None
        then, otherwise = (self._zero() if arm.value == 0 else held.get(arm) for arm in term.args[1:])
        return None if then is None or otherwise is None else self._merge(term.args[0], then, otherwise)

    def _follow_remainders(self) -> dict[Term, list[Stage]]:
        """Makes the stages. Gives each term that depends on the divisor, with the latest stages that it builds on."""
        near: dict[Term, list[Stage]] = {self._divisor: []}
        for term in self._terms:
            if term in near or near.keys().isdisjoint(term.args):
                continue
            below = dict.fromkeys(stage for arg in term.args for stage in near.get(arg, ()))
            near[term] = sorted(below, key=lambda stage: -self._stages[stage].steps)[:2]
            if term.sort.kind == "bits":
                stage = self._merged(term, self._holding_remainders) or self._stage_of(term, near[term])
                if stage is not None:
                    # A difference that has lost its carry passes for a first step, and must not hide the chain.
                    longer = [each for each in near[term][:1] if self._stages[each].steps > self._stages[stage].steps]
                    near[term], self._holding_remainders[term] = [*longer, stage], stage
        del near[self._divisor]
        return near

    def _add_last_steps(self) -> None:
        """The last remainder is often not needed, so no term holds it."""
        parents = {stage.parent for stage in self._stages if isinstance(stage, Step)}
        for stage in [stage for stage in self._stages if stage not in parents]:
            expected = _bit_after(stage)
            for bit in [_ZERO, _ONE] if expected is None else [expected]:
                self._step(stage, bit)

    def _add_whole_inputs(self) -> None:
        """Code that shifts the divisor keeps each remainder in place, above the rest of the dividend."""
        for source in [each for each in self._inputs if each is not self._divisor][:_MAX_DIVISORS]:
            stage = self._zero()
            for index in reversed(range(source.sort.width)):
                stage = self._step(stage, _bit(source, index))
                if index:
                    in_place = self._stages[stage].remainder << index | self._values(source) % (1 << index)
                    reading = Reading(stage, "remainder", below=T.extract(source, 0, index))
                    self._remainders[tuple(in_place)].append(reading)

    def _readings(self, term: Term, near: list[Stage]) -> Iterator[Reading]:
        if term.op is Op.ITE and isinstance(stage := self._holding_remainders.get(term), Merge):
            yield Reading(stage, "remainder")
        if (stage := self._merged(term, self._holding_quotients)) is not None:
            self._holding_quotients[term] = stage
            yield Reading(stage, "quotient")
        values = self._values(term)
        varying = int(np.bitwise_or.reduce(values ^ values[0]))
        if not varying:
            return
        if term.sort is not BOOL:
            yield from self._remainders.get(tuple(values)) or self._remainders.get(tuple(self._signed(term))) or []
        shift = (varying & -varying).bit_length() - 1
        lowest = (values >> shift & 1).astype(bool)
        for stage in self._digits.get(lowest.tobytes(), ()):
            if term.sort is not BOOL and ((self._stages[stage].quotient << shift & term.sort.mask) == values).all():
                if not shift:
                    self._holding_quotients.setdefault(term, stage)
                yield Reading(stage, "quotient", shift)
        for digit in (lowest, ~lowest) if len(set(values)) == 2 else ():
            arms = int(values[digit][0]), int(values[~digit][0])
            for stage in self._digits.get(digit.tobytes(), ()):
                # A loop's own condition may agree with a digit, and is better left as it is.
                if isinstance(stage, Step) and (stage in near or stage.parent in near):
                    yield Reading(stage, "digit", arms=arms)

    def _in_long_chains(self) -> set[Stage]:
        """A step or two may be chance."""
        kept = {stage for stage, sampled in self._stages.items() if sampled.steps >= _MIN_STEPS}
        for stage in reversed(self._stages):
            if stage in kept and not isinstance(stage, Start):
                kept |= {stage.parent} if isinstance(stage, Step) else {stage.then, stage.otherwise}
        return kept

    def guesses(self) -> dict[Term, list[Reading]]:
        if self._count < _MIN_SAMPLES:
            return {}
        near = self._follow_remainders()
        if all(sampled.steps < _MIN_STEPS for sampled in self._stages.values()):
            self._add_whole_inputs()
            near = self._follow_remainders()
        self._add_last_steps()
        in_earnest = self._in_long_chains()
        found = {
            term: [each for each in dict.fromkeys(self._readings(term, stages)) if each.stage in in_earnest]
            for term, stages in near.items()
            if term.sort.kind in ("bits", "bool")
        }
        held = {each.stage for readings in found.values() for each in readings if each.kind in REMAINDERS}
        if len(held) < _MIN_STEPS:
            return {}
        return {term: readings[:_MAX_READINGS] for term, readings in found.items() if readings}


def guess_readings(
    terms: Sequence[Term], facts: Sequence[Term], divisor: Term
) -> tuple[dict[Term, list[Reading]], int]:
    """What each term may hold, operands first; and how large the divisor seems to get."""
    search = _Search(terms, facts, divisor)
    greatest = int(max(search.divisors, default=1))
    return search.guesses(), greatest if greatest.bit_count() == 1 else (1 << greatest.bit_length()) - 1
