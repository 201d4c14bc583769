"""Which of a compiled loop's values an invariant means by its variables. A guess, on which nothing rests."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array, Program
from gpuspec.terms import BOOL, FALSE, Op, Term, const, postorder, rebuild, substitute, transform
from gpuspec.terms import build as T
from warpproof.analysis.ranges import conjuncts
from warpproof.core.obligation import UNSET_LOCAL_MEMORY, Typed
from warpproof.prover import sampling
from warpproof.simt.aids import Place, Summary

COUNT = Place(-1)  # stands for the number of iterations so far, which may be all that is left of an index
_SAMPLES, _ITERATIONS, _MAX_MATCHES = 192, 5, 2000
_MIXER = 0x9E3779B97F4A7C15


class Match(NamedTuple):
    places: dict[Term, Place]  # by the invariant's variable
    # For a place that is wider than its variable, whether the rest is a sign extension or zeros.
    extensions: dict[Term, bool]
    clear: list[Place]  # flags of the front end's own that stay false, such as whether a value is poison


def narrowed(value: Term, like: Term) -> Term:
    return T.from_bool(value, like.sort) if value.sort is BOOL else T.resize(value, like.sort.width)


def decreases(measure: Typed, before: Term, after: Term) -> Term:
    if measure.type.startswith("s"):
        return T.and_(T.sle(const(after.sort, 0), after), T.slt(after, before))
    return T.ult(after, before)


def _without_arrays(roots: Sequence[Term]) -> list[Term]:
    """Each array holds small numbers that follow from the index."""

    def step(term: Term, args: tuple[Term, ...]) -> Term:
        if term.op is not Op.ELEMENT:
            return rebuild(term, args)
        return T.resize(T.extract(T.mul(args[0], const(args[0].sort, _MIXER)), 61, 3), term.sort.width)

    return transform(roots, step)


class _Runs:
    """The first iterations of the loop on sampled inputs."""

    def __init__(self, summary: Summary, fixed: dict[Term, Term]) -> None:
        invariant, count = summary.invariant, summary.count
        assert invariant.holds is not None and invariant.measure is not None
        self.variables, self._measure = list(invariant.variables.values()), invariant.measure
        self.current = summary.current | {COUNT: count}
        following = dict(summary.current)
        for iteration in summary.iterations:
            following = {place: T.ite(iteration.when, iteration.values[place], following[place]) for place in following}
        goes_on = T.any_of(iteration.when for iteration in summary.iterations)
        free = [place for place, value in summary.current.items() if value.op is Op.VAR and value is not count]

        def ready(*roots: Term) -> list[Term]:
            return _without_arrays(substitute(roots, fixed))

        entered, self._holds, self._size, goes_on = ready(
            T.and_(summary.assumed, summary.reached), invariant.holds, invariant.measure.term, goes_on
        )
        firsts, nexts = (ready(*[values[place] for place in free]) for values in (summary.first, following))
        currents = ready(*self.current.values())
        roots = [self._holds, self._size, goes_on, *firsts, *nexts, *currents]
        samples = sampling.draw([*roots, count], _SAMPLES, facts=conjuncts([entered]))
        alive, *state = Program([entered, *firsts]).run(samples, _SAMPLES)
        step, look = Program([goes_on, *nexts]), Program(currents)
        rounds, alives = [], []
        for number in range(_ITERATIONS):
            samples |= dict(zip([summary.current[place] for place in free], state, strict=True))
            samples[count] = np.full_like(samples[count], number)
            rounds.append(look.run(samples, _SAMPLES))
            alives.append(alive)
            again, *state = step.run(samples, _SAMPLES)
            alive = alive & again
        self.values = dict(zip(self.current, map(np.concatenate, zip(*rounds, strict=True)), strict=True))
        self._alive = np.concatenate(alives)
        self._samples = {variable: np.tile(values, _ITERATIONS) for variable, values in samples.items()}
        self._judge = Program([self._holds, self._size])

    def _as(self, variable: Term, place: Place) -> Array:
        kind = self._samples.get(variable, self.values[place]).dtype
        values: Array = (self.values[place].astype(object) & variable.sort.mask).astype(kind)
        return values

    def failures(self, options: dict[Term, list[Place]]) -> Iterator[tuple[tuple[bool | int, ...], tuple[Place, ...]]]:
        """For each choice of places, how often the invariant and then the measure are seen to fail."""
        columns = {(v, place): self._as(v, place) for v, places in options.items() for place in places}
        for places in islice(product(*options.values()), _MAX_MATCHES):
            given = {variable: columns[variable, place] for variable, place in zip(options, places, strict=True)}
            holds, size = self._judge.run(self._samples | given, len(self._alive))
            if self._measure.type.startswith("s"):
                size = size ^ (1 << self._measure.term.sort.width - 1)
            broken, rises = self._alive & ~holds, self._alive[_SAMPLES:] & ~(size[_SAMPLES:] < size[:-_SAMPLES])
            wrong = broken[:_SAMPLES].sum(), broken.sum() + rises.sum()
            yield (bool(wrong[0]), len(set(places)) < len(places), int(wrong[1])), places

    def stays_false(self, place: Place) -> bool:
        return self.current[place].sort is BOOL and not self.values[place][self._alive].any()

    def extension(self, variable: Term, place: Place) -> bool | None:
        whole = self.current[place].sort
        if whole.width <= variable.sort.width or place == COUNT:
            return None
        values, half = self.values[place][self._alive].astype(object), 1 << variable.sort.width - 1
        return False if (values < 2 * half).all() else True if ((values + half & whole.mask) < 2 * half).all() else None


def _is_unset(value: Term) -> bool:
    return any(term.op is Op.ELEMENT and term.param.name == UNSET_LOCAL_MEMORY for term in postorder([value]))


def match(summary: Summary, fixed: dict[Term, Term]) -> Match:
    """`fixed` puts the loops that came earlier in their first iteration, where their invariants surely hold."""
    runs = _Runs(summary, fixed)
    candidates = [place for place, first in summary.first.items() if not _is_unset(first)]

    def options(variable: Term) -> list[Place]:
        """Those of its own width first."""
        widths = {place: runs.current[place].sort.width for place in candidates}
        fitting = [place for place, width in widths.items() if width >= variable.sort.width or width == 1]
        return [*sorted(fitting, key=lambda place: widths[place] != variable.sort.width), COUNT]

    _, chosen = min(runs.failures({each: options(each) for each in runs.variables}), key=lambda found: found[0])
    places = dict(zip(runs.variables, chosen, strict=True))
    extensions = {variable: runs.extension(variable, place) for variable, place in places.items()}
    clear = [place for place, first in summary.first.items() if first is FALSE and runs.stays_false(place)]
    known = {variable: signed for variable, signed in extensions.items() if signed is not None}
    return Match(places, known, [place for place in clear if place not in chosen])
