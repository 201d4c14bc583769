"""Offsets that a thread's place decides, but for a choice among a few constants, such as a pipeline's stage.

They are worked out for every thread, so that no solver has to see through a swizzle.
"""

from functools import cache
from itertools import product
from math import prod
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuspec.terms import INT, Op, Term, const, substitute
from gpuspec.terms import build as T
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.kernels.safety.threads import Threads
from warpproof.kernels.summary import Access

_MAX_CASES = 16
_MAX_DEPTH = 8
_PERIOD = 1 << 18
Meeting = Literal["thread", "warp", "block"]  # the least unit that holds every two threads whose accesses overlap


class Case(NamedTuple):
    when: Term
    values: NDArray[np.generic]  # by thread


class Spread(NamedTuple):
    """Of an access, over the threads that may make it."""

    when: Term
    threads: NDArray[np.int64]
    starts: NDArray[np.int64]
    touched: int  # a bit for each byte, modulo a power of two

    def bytes(self, size: int) -> NDArray[np.int64]:
        return (self.starts[:, None] + np.arange(size)).ravel()


def _constants(term: Term, depth: int = 0) -> frozenset[int] | None:
    """For a selection among constants."""
    if term.op is not Op.ITE or depth == _MAX_DEPTH:
        return None if term.value is None else frozenset([term.value])
    yes, no = (_constants(arm, depth + 1) for arm in term.args[1:])
    return None if yes is None or no is None else yes | no


def _is_about_an_iteration(condition: Term) -> bool:
    """As that which tells a loop's first iteration from the others is."""
    return condition.op is Op.EQ and condition.args[0].op is Op.VAR and condition.args[0].sort is INT


def _as_bits(places: NDArray[np.int64]) -> int:
    marks = np.zeros(_PERIOD, np.uint8)
    marks[places % _PERIOD] = 1
    return int.from_bytes(np.packbits(marks, bitorder="little").tobytes(), "little")


class Tables:
    def __init__(self, threads: Threads, lanes: int) -> None:
        self._threads, self._lanes = threads, lanes
        self.cases, self.spreads = cache(self._cases), cache(self._spreads)

    def _selections(self, term: Term) -> dict[Term, frozenset[int]] | None:
        found, pending, seen = {}, [term], set()
        while pending:
            part = pending.pop()
            if part in seen or self._threads.decide(part):
                continue
            seen.add(part)
            if (constants := _constants(part)) is not None:
                found[part] = constants
            elif part.op is Op.ITE and _is_about_an_iteration(part.args[0]):
                found[part.args[0]] = frozenset((0, 1))
                pending += part.args[1:]
            elif part.op in (Op.VAR, Op.ELEMENT, Op.ELEMENTARY):
                return None
            else:
                pending += part.args
        return found

    def _cases(self, term: Term) -> list[Case] | None:
        """One of them applies."""
        selections = self._selections(term)
        if selections is None or prod(map(len, selections.values())) > _MAX_CASES:
            return None
        cases: dict[bytes, Case] = {}
        for values in product(*map(sorted, selections.values())):
            chosen = {each: const(each.sort, value) for each, value in zip(selections, values, strict=True)}
            when = T.all_of(T.eq(each, value) for each, value in chosen.items())
            table = self._threads.values(substitute([term], chosen)[0])
            same = cases.get(key := table.tobytes())
            cases[key] = Case(when if same is None else T.or_(same.when, when), table)
        return list(cases.values())

    def admitted(self, guard: Term) -> NDArray[np.bool_]:
        """The threads that a guard may let through."""
        own = T.all_of(part for part in ordered_conjuncts(guard) if self._threads.decide(part))
        return self._threads.values(own).astype(bool)

    def failure(self, guard: Term, holds: Term) -> Term:
        """A condition for `guard` and not `holds`. It is plainly false if the table shows that."""
        fails = T.and_(guard, T.not_(holds))
        if (cases := self.cases(holds)) is None:
            return fails
        admitted = self.admitted(guard)
        return T.and_(fails, T.any_of(when for when, values in cases if not values[admitted].all()))

    def _spreads(self, access: Access) -> list[Spread] | None:
        if (cases := self.cases(access.offset)) is None:
            return None
        admitted = self.admitted(access.guard)
        spreads = [Spread(when, self._threads.numbers[admitted], v[admitted].astype(np.int64), 0) for when, v in cases]
        return [each._replace(touched=_as_bits(each.bytes(access.size))) for each in spreads]

    def meetings(self, a: Access, b: Access) -> list[tuple[Term, Term, Meeting]] | None:
        """The cases of each in which two threads touch one byte."""
        ours, theirs = self.spreads(a), self.spreads(b)
        if ours is None or theirs is None:
            return None
        found: list[tuple[Term, Term, Meeting]] = []
        for x, y in product(ours, theirs):
            if not x.touched & y.touched:
                continue
            distances = y.starts[None, :] - x.starts[:, None]
            own, other = np.nonzero((distances < a.size) & (distances > -b.size))
            if own.size:
                first, second = x.threads[own], y.threads[other]
                in_warp = (first // self._lanes == second // self._lanes).all()
                found.append((x.when, y.when, "thread" if (first == second).all() else "warp" if in_warp else "block"))
        return found
