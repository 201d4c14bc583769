"""The atomic writes to each place, which an atomic load may see without a barrier, and acquire from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.simt.groups import Group
from warpproof.simt.memory.contents import CELL, Span
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.memory.regions import Region
from warpproof.simt.paths import Path


class SignalsNeeded(Exception):
    """Atomic writes are recorded only once a run has shown that some load needs them."""


class Signal(NamedTuple):
    thread: int
    path: Path
    time: int
    before: Term  # the value that it replaced
    update: object  # for a read-modify-write, its operation and operands; None for a store
    channel: int  # has what it releases
    follows_the_last: bool  # whether it comes after the one before in every interleaving


class Window(NamedTuple):
    """The writes that a load may or may not see."""

    unheard: list[Signal]
    is_exact: bool  # whether it surely may miss each of them
    is_chain: bool  # whether they are made in this order in every interleaving

    def acquired(self, sees: list[Term]) -> Iterator[tuple[int, Term]]:
        """The channels that a load hears from, and when, given when it sees each write.

        A read-modify-write passes on what the writes before it released, back to a store.
        """
        passed_on = FALSE
        for place in reversed(range(len(self.unheard))):
            signal, is_last = self.unheard[place], place == len(self.unheard) - 1
            # Among updates in no fixed order, a value does not tell which have been made, unless all have.
            is_known = self.is_chain or signal.update is None or is_last
            when = T.or_(passed_on, sees[place] if is_known else FALSE)
            if when is not FALSE:
                yield signal.channel, when
            passed_on = FALSE if signal.update is None else when


@dataclass
class Place:
    ordering: Ordering
    span: Span
    signals: list[Signal] = field(default_factory=list)
    is_mixed: bool = False  # whether writes that are not among its signals may lie between them
    was_read_in_doubt: bool = False  # a later load cannot give an older value, which is not followed

    def _has_heard(self, signal: Signal, thread: int, path: Path) -> Term:
        if signal.thread == thread or signal.time < self.ordering.settled:
            return TRUE
        ordered = self.ordering.ordered(signal.thread, signal.time, thread)
        return TRUE if path.implies(ordered) else ordered

    def window(self, thread: int, path: Path) -> Window | None:
        """None if the values that the thread may see are not simply those of this interleaving."""
        signals = [signal for signal in self.signals if signal.path.given(path) is not FALSE]
        heard = [self._has_heard(signal, thread, path) for signal in signals]
        first = next((place for place, when in enumerate(heard) if when is not TRUE), len(signals))
        unheard = signals[first:]
        if self.is_mixed or any(not signal.path.contains(path) for signal in unheard):
            return None
        # Only equal updates go through the same values in any order.
        is_chain = all(signal.follows_the_last for signal in unheard[1:]) and len(signals) == len(self.signals)
        if not is_chain and len({signal.update for signal in unheard}) > 1:
            return None
        return Window(unheard, all(when is FALSE for when in heard[first:]), is_chain)

    def overwrite(self, group: Group) -> None:
        """A plain store does not race with an atomic one of the same value, and a load may then see either."""
        self.is_mixed = self.is_mixed or any(
            signal.path.given(path) is not FALSE and self._has_heard(signal, thread, path) is not TRUE
            for signal in self.signals
            if signal.update is None
            for thread, path in group.paths.items()
        )

    def add(self, thread: int, path: Path, before: Term, update: object, *, relaxed: bool) -> None:
        ordering = self.ordering
        if self.signals and self.signals[-1].time < ordering.settled:
            self.signals, self.was_read_in_doubt = [], False
        follows = not self.signals or self._has_heard(self.signals[-1], thread, path) is TRUE
        channel = ordering.new_agent()
        self.signals.append(Signal(thread, path, ordering.time, before, update, channel, follows))
        ordering.release(Group({thread: path}), channel, relaxed=relaxed)


class Signals:
    def __init__(self, ordering: Ordering, *, are_recorded: bool) -> None:
        self._ordering, self.are_recorded = ordering, are_recorded
        self._places: dict[Region, dict[tuple[int, int], Place]] = {}
        self._scattered: dict[Region, list[Span]] = {}
        self.fenced = False  # whether any thread has executed a fence, which may forbid more than is followed here

    @staticmethod
    def can_follow(region: Region, span: Span) -> bool:
        return region.history is not None and span.offset.value is not None and span.size <= CELL

    def place(self, region: Region, span: Span) -> Place:
        """For a span that `can_follow` accepts."""
        places, key = self._places.setdefault(region, {}), (span.low, span.size)
        if key not in places:
            places[key] = Place(self._ordering, span)
            sizes = (1 << power for power in range(CELL.bit_length()))
            starts = [(start, size) for size in sizes for start in range(span.low & -size, span.low + span.size, size)]
            others = [places[each] for each in starts if each != key and each in places]
            for other in others:
                other.is_mixed = True
            places[key].is_mixed = bool(others) or any(map(span.may_overlap, self._scattered.get(region, ())))
        return places[key]

    def overwrite(self, region: Region, span: Span, group: Group) -> None:
        """A write that is not atomic."""
        for place in self._places.get(region, {}).values():
            if span.overlaps(place.span) is not FALSE:
                place.overwrite(group)

    def blur(self, region: Region, span: Span) -> None:
        """An atomic write that is not followed."""
        if span not in (scattered := self._scattered.setdefault(region, [])):
            scattered.append(span)
            for place in self._places.get(region, {}).values():
                place.is_mixed |= span.may_overlap(place.span)
