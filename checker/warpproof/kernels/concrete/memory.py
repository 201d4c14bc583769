"""Bytes, where they lie, and who has touched them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuspec.terms import Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.results import LaunchThread
from warpproof.simt.program import Space

# Allocations lie so far apart that an address tells which is meant.
BUFFER_SPACING, VARIABLE_SPACING, SHARED_SPACING = 1 << 56, 1 << 40, 1 << 22
SHARED_WINDOW = (1 << 55) - (1 << 33)
_MAX_READERS = 4  # kept of one byte; to forget one only misses a race
_BYTE = bits(8)
Byte = int | Term


@dataclass(eq=False)
class Group:
    """Of one thread's asynchronous copies, or of its products."""

    of: str = "an asynchronous copy"
    completed_in: tuple[int, int] | None = None  # the phase and warp phase in which the thread waited for it


class Touch(NamedTuple):
    who: LaunchThread
    warp: int
    phase: int
    warp_phase: int
    scope: str
    size: int
    serial: object  # tells one execution of a load from all others
    group: Group | None = None

    def conflicts_with(self, later: "Touch") -> bool:
        if self.who.block != later.who.block:
            return not (self.scope == later.scope == "device")
        end = (self.phase, self.warp_phase) if self.group is None else self.group.completed_in
        if end is None:
            return True
        ordered = end[0] != later.phase or (self.warp == later.warp and end[1] != later.warp_phase)
        return self.who.thread != later.who.thread and not ordered and "thread" in (self.scope, later.scope)


@dataclass(eq=False, kw_only=True)
class Allocation:
    name: str
    space: Space
    base: int  # within its space
    size: int
    element_size: int = 1
    is_read_only: bool = False
    is_alive: bool = True
    initial: Callable[[int], Byte] | None = None  # None: it starts unset
    data: dict[int, Byte] = field(default_factory=dict)
    writers: dict[int, Touch] = field(default_factory=dict)
    readers: dict[int, list[Touch]] = field(default_factory=dict)

    @property
    def is_private(self) -> bool:
        return self.space in ("local", "param")

    def load(self, offset: int, size: int, unset: Callable[[int], Term]) -> Term:
        """`unset` makes a value of that many bytes."""
        found = [self.data.get(place) for place in range(offset, offset + size)]
        if self.initial is not None:
            found = [self.initial(offset + at) if byte is None else byte for at, byte in enumerate(found)]
        numbers = [byte for byte in found if isinstance(byte, int)]
        if len(numbers) == size:
            return const(bits(8 * size), int.from_bytes(bytes(numbers), "little"))
        missing = unset(size) if any(byte is None for byte in found) else None
        parts = []
        for at, byte in enumerate(found):
            if missing is not None and byte is None:
                parts.append(T.extract(missing, 8 * at, 8))
            else:
                parts.append(byte if isinstance(byte, Term) else const(_BYTE, byte))
        return T.concat(*reversed(parts))

    def store(self, offset: int, value: Term) -> None:
        for at, byte in enumerate(split(value)):
            self.data[offset + at] = byte

    def note_read(self, offset: int, size: int, touch: Touch) -> Touch | None:
        """A write that it races with."""
        conflict = None
        for place in range(offset, offset + size):
            readers = self.readers.setdefault(place, [])
            if not readers or readers[-1].who != touch.who or readers[-1].phase != touch.phase:
                readers[_MAX_READERS - 1 :] = [touch]
            if place in self.writers and self.writers[place].conflicts_with(touch):
                conflict = self.writers[place]
        return conflict

    def note_write(self, offset: int, value: Term, touch: Touch) -> tuple[Touch | None, list[Touch]]:
        """A write of another value that it races with, and the reads."""
        conflict, reads = None, []
        for place, byte in enumerate(split(value), offset):
            reads += [read for read in self.readers.get(place, ()) if read.conflicts_with(touch)]
            earlier, old = self.writers.get(place), self.data.get(place)
            if earlier is not None and earlier.conflicts_with(touch):
                differs = isinstance(byte, int) and isinstance(old, int) and byte != old
                conflict = earlier if differs or "atomic" in (earlier.who.action, touch.who.action) else conflict
            self.writers[place] = touch
        return conflict, reads


def split(value: Term) -> list[Byte]:
    size = value.sort.width // 8
    if value.value is not None:
        return list(value.value.to_bytes(size, "little"))
    parts = [T.extract(value, 8 * at, 8) for at in range(size)]
    return [part if part.value is None else part.value for part in parts]


def nearest(address: int, spacing: int) -> int:
    return (address + spacing // 2) // spacing
