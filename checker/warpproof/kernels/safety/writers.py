"""That a byte is not written, stated without a quantifier: it is enough that the likely writers do not write it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from gpuspec.terms import FALSE, INT, TRUE, Op, Symbol, Term, const, substitute, variables
from gpuspec.terms import build as T
from warpproof.analysis.integers.terms import ONE, ZERO
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.kernels.coordinates import BLOCK, THREAD, U32, Coordinates
from warpproof.kernels.linear import as_sum
from warpproof.kernels.safety.facts import Copy, Facts
from warpproof.kernels.safety.inversion import Inversion
from warpproof.kernels.safety.ordering import Moment, before_a_barrier, happens_before
from warpproof.kernels.safety.starts import Starts
from warpproof.kernels.safety.tables import Tables
from warpproof.kernels.safety.threads import Threads
from warpproof.kernels.summary import Access, Groups

_MAX_RANGES = 64
_BYTE = Symbol("the byte that is looked for")
_Ranges = dict[tuple[Term, Term], set[tuple[int, int]]]  # by when they are written in time, and what is added to them
OWN_BLOCK = {variable: variable for variable in BLOCK}


def covers(start: Term, size: int, byte: Term) -> Term:
    return T.and_(T.sle(start, byte), T.slt(byte, T.add(start, const(INT, size))))


class Writers:
    def __init__(
        self, coordinates: Coordinates, threads: Threads, tables: Tables, starts: Starts, facts: Facts, context: Term
    ) -> None:
        self._tables, self._starts = tables, starts
        self._in_time: dict[object, dict[Term, NDArray[np.int64]]] = {}
        self._coordinates, self._threads, self._facts, self._context = coordinates, threads, facts, context
        self._guess = cache(self._guess)  # type: ignore[method-assign]

    def copy(self, write: Access, fixed: dict[Term, Term], bare: Sequence[Term] = ()) -> Copy:
        """Its guard, its start, and what `precedes` needs; and then the bare terms."""
        moment = Moment.terms(write, self._coordinates)
        return self._facts.copy([write.guard, self._starts.of(write), *moment], fixed, bare=bare)

    def precedes(self, write: Access, copy: Copy, read: Access) -> Term:
        """For a copy of the write in the reader's block."""
        coordinates = self._coordinates
        return happens_before(Moment.of(write, copy.terms[2:]), Moment.own(read, coordinates), coordinates.lanes)

    def _first_thread(self, write: Access) -> dict[Term, Term]:
        """The first that the guard lets through, as far as a thread's place decides that."""
        own = T.all_of(part for part in ordered_conjuncts(write.guard) if self._threads.decide(part))
        return self._coordinates.numbered(const(U32, int(self._threads.values(own).argmax())))

    def _guess(self, write: Access, byte: Term, fixed: tuple[tuple[Term, Term], ...]) -> dict[Term, Term]:
        given, iterations = dict(fixed), [loop.iteration for loop in write.loops]
        defaults = self._first_thread(write) | dict.fromkeys(BLOCK, const(U32, 0)) | dict.fromkeys(iterations, ZERO)
        unknowns = {variable: value for variable, value in defaults.items() if variable not in given}
        bounds = [self._context, self._coordinates.valid, *[T.sle(ZERO, iteration) for iteration in iterations]]
        bounds += [part for part in ordered_conjuncts(write.guard) if _bounds_one_of(part, iterations)]
        inversion = Inversion(unknowns, bounds, lambda v: self._facts.is_local(v) and v not in given)
        # The byte has a name of its own meanwhile, since it may mention the reader's coordinates.
        name = T.var(_BYTE, INT)
        equations = [part for part in ordered_conjuncts(write.guard) if part.op is Op.EQ]
        zeros = [T.sub(*each.args) for each in equations if each.args[0].sort.kind == "bits"]
        guessed = inversion.guess(write.offset, write.size, name, zeros)
        return dict(zip(guessed, substitute(list(guessed.values()), given | {name: byte}), strict=True)) | given

    def likely_writer(self, write: Access, byte: Term) -> dict[Term, Term]:
        return self._guess(write, byte, ())

    def _misses(self, write: Access, byte: Term, fixed: dict[Term, Term], read: Access | None) -> Term:
        copy = self.copy(write, self._guess(write, byte, tuple(fixed.items())))
        ordered = TRUE if read is None else self.precedes(write, copy, read)
        return T.and_(copy.facts, T.not_(T.all_of([copy.terms[0], covers(copy.terms[1], write.size, byte), ordered])))

    def unwritten(self, writes: Sequence[Access], byte: Term) -> Term:
        """By the whole launch."""
        return T.all_of(self._misses(write, byte, {}, None) for write in _certain(writes))

    def unwritten_in_steps(
        self, writes: Sequence[Access], byte: Term, establishes: Callable[[Term, Access], bool]
    ) -> Term:
        """As `unwritten`. The products go into a first step: a likely writer that exists has that byte."""
        parts = []
        for write in _certain(writes):
            copy = self.copy(write, self.likely_writer(write, byte))
            exists, hits = copy.terms[0], covers(copy.terms[1], write.size, byte)
            is_sure = establishes(T.all_of([copy.facts, exists, T.not_(hits)]), write)
            parts += [copy.facts, T.not_(exists if is_sure else T.and_(exists, hits))]
        return T.all_of(parts)

    def _plain_writes(self, writes: Sequence[Access], read: Access) -> tuple[_Ranges, list[Access]]:
        """For writes whose threads and offsets are plain to see, the bytes that they cover. Also the other writes."""
        threads, others = self._threads, []
        ranges: _Ranges = defaultdict(set)
        for write in writes:
            whole = as_sum(write.offset.args[0] if write.offset.op is Op.SEXT else write.offset)
            own = whole._replace(addends={a: f for a, f in whole.addends.items() if threads.decide(a)})
            shift, parts = whole.plus(own, -1).term, ordered_conjuncts(write.guard)
            in_time = before_a_barrier(*[Moment.own(each, self._coordinates) for each in (write, read)])
            when = T.all_of([*[part for part in parts if not threads.decide(part)], in_time])
            running = [loop.iteration for loop in write.loops if loop in read.loops]
            own_terms = [shift, *[part for part in parts if not threads.decide(part)]]
            if in_time.value is None:
                own_terms += [write.groups.committed] if write.is_asynchronous else [write.phase, write.groups.fences]
            local = [v for v in variables(own_terms) if self._facts.is_local(v) and v not in (*BLOCK, *running)]
            if local or when is FALSE:
                others.append(write)
                continue
            active = threads.values(T.all_of(part for part in parts if threads.decide(part))).astype(bool)
            starts = threads.values(T.resize(own.term, 64, signed=True))[active].astype(np.int64)
            ranges[when, shift] |= {(int(start), int(start) + write.size) for start in starts}
        return ranges, others

    def _written_in_time(self, writes: tuple[Access, ...], read: Access) -> dict[Term, NDArray[np.int64]]:
        """The bytes, by the condition under which they are."""
        key = writes, read.phase, read.groups, read.loops, read.is_of_a_product
        if key not in self._in_time:
            staged = [each for write in writes for each in self._stages(write)]
            self._in_time[key] = {
                when: np.concatenate([np.arange(low, high) for low, high in _merged(pieces)])
                for (when, shift), pieces in self._plain_writes(_certain(staged, read), read)[0].items()
                if shift.value == 0 and pieces
            }
        return self._in_time[key]

    def _stages(self, write: Access) -> list[Access]:
        """A write that goes round the stages of a pipeline has been to all of them after its first iterations."""
        stages = len(self._tables.spreads(write) or ())
        if stages < 2 or not write.loops or not write.loops[-1].is_exact:
            return [write]
        found, terms = [], [write.guard, write.offset, write.phase, write.warp_phase, *write.groups]
        # A variable that the loop makes stands for its value in one iteration, which is not each of these.
        time = write.groups.committed if write.is_asynchronous else T.add(write.phase, write.groups.fences)
        if any(v.param.serial > write.loops[-1].iteration.param.serial for v in variables([time])):
            return [write]
        for number in range(stages):
            guard, offset, phase, warp_phase, *groups = substitute(
                terms, {write.loops[-1].iteration: const(INT, number)}
            )
            write_then = replace(write, guard=guard, offset=offset, phase=phase, warp_phase=warp_phase)
            found.append(replace(write_then, groups=Groups(*groups), loops=write.loops[:-1]))
        return [write, *found]

    def unwritten_by_table(self, writes: Sequence[Access], read: Access) -> Term | None:
        """A condition for any byte of a read not to be written in time, if the offsets are plain to see."""
        if (spreads := self._tables.spreads(read)) is None:
            return None
        written = self._written_in_time(tuple(writes), read)
        cases = []
        for spread in spreads:
            needed = np.unique(spread.bytes(read.size))
            hits = [np.isin(needed, each).tolist() for each in written.values()]
            # Bytes that the same writes cover need one condition.
            kinds = sorted(set(zip(*hits, strict=True))) if hits else [()]
            missed = T.any_of(T.not_(T.any_of(compress(written, kind))) for kind in kinds)
            cases.append(T.and_(spread.when, missed))
        return T.and_(read.guard, T.any_of(cases))

    def _tabled(self, writes: Sequence[Access], byte: Term, read: Access) -> tuple[Term, list[Access]]:
        ranges, others = self._plain_writes(writes, read)
        covered = []
        for (when, shift), pieces in ranges.items():
            relative = T.sub(byte, T.signed_value(shift))
            inside = [covers(const(INT, low), high - low, relative) for low, high in _merged(pieces)[:_MAX_RANGES]]
            covered.append(T.and_(when, T.any_of(inside)))
        return T.not_(T.any_of(covered)), others

    def unwritten_before(self, writes: Sequence[Access], byte: Term, read: Access, *, thorough: bool = False) -> Term:
        """By the reader's block, in time for the read."""
        writes = [w for w in _certain(writes, read) if w.order < read.order or set(w.loops) & set(read.loops)]
        missed, others = self._tabled(writes, byte, read)
        parts = [missed]
        for write in writes if thorough else others:
            running = [loop.iteration for loop in write.loops if loop in read.loops]
            now = OWN_BLOCK | {iteration: iteration for iteration in running}
            if write.order > read.order:
                now[running[-1]] = T.sub(running[-1], ONE)
            guesses = [now] if not thorough else [now, OWN_BLOCK, now | {variable: variable for variable in THREAD}]
            parts += [self._misses(write, byte, fixed, read) for fixed in guesses if _may_guess(write, read, fixed)]
        return T.all_of(parts)


def _bounds_one_of(condition: Term, iterations: list[Term]) -> bool:
    return condition.op is Op.SLT and condition.args[0] in iterations and condition.args[1].value is not None


def _may_guess(write: Access, read: Access, fixed: dict[Term, Term]) -> bool:
    """Of a loop whose guard is not exact, only the reader's own iteration is known to be reached, and only by a
    thread that passes a barrier in it."""
    inexact = [loop.iteration for loop in write.loops if not loop.is_exact]
    return all(fixed.get(iteration) is iteration for iteration in inexact)


def _certain(writes: Sequence[Access], read: Access | None = None) -> list[Access]:
    """Those whose guard implies that they happen."""
    running = () if read is None else read.loops
    return [write for write in writes if all(loop.is_exact or loop in running for loop in write.loops)]


def _merged(pieces: set[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(pieces):
        if merged and low <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return merged
