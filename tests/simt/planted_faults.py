"""Faults to plant in the executor, to show that the random programs would catch them."""

from unittest import mock

from gpuspec.terms import FALSE, TRUE
from gpuspec.terms import build as T
from warpproof.simt.instructions.barriers import Barriers
from warpproof.simt.instructions.copies import Copies, _Queue
from warpproof.simt.memory.history import History
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.memory.races import Races
from warpproof.simt.memory.signals import Window
from warpproof.simt.paths import Path
from warpproof.simt.phases import ZERO, Phases
from warpproof.simt.recorder import Recorder
from warpproof.simt.rendezvous import Attendance
from warpproof.simt.uses import Uses


def _nothing(*_, **__):
    return None


def _every_load(original, self, races):
    return {(load, thread): TRUE for load, threads in races.items() for thread in threads}


def _without_contention(original, self, region, access):
    volatile = original(self, region, access)
    self.contended.clear()
    return volatile


# Each is a class, one of its methods, and what runs in its place, given the original first.
FAULTS = {
    "a barrier waits for nobody": (Barriers, "_is_whole", lambda *_: True),
    "a number may be used again at once": (Barriers, "_check_reuse", _nothing),
    "threads may be at different barriers": (Barriers, "_check_places", _nothing),
    "warps are not counted": (Barriers, "_check_count", _nothing),
    "a barrier of a few orders the block": (Ordering, "barrier", lambda _, self, members: self.block_barrier(TRUE)),
    "a barrier of a few orders nothing": (Ordering, "barrier", _nothing),
    "a barrier in a branch always orders": (Ordering, "block_barrier", lambda old, self, *_: old(self, TRUE)),
    "an absent lane is forgiven": (Attendance, "_fail", _nothing),
    "all stores are equal": (Races, "_differ", lambda _, self, a, b: TRUE if None in (a.stored, b.stored) else FALSE),
    "no stores are equal": (Races, "_differ", lambda *_: TRUE),
    "no load is used": (Uses, "when_used", lambda *_: {}),
    "every load is used": (Uses, "when_used", _every_load),
    "a store forgets earlier loads": (
        History,
        "conflicting",
        lambda old, self, access: [each for each in old(self, access) if each.request.writes],
    ),
    "atomics come in the order of threads": (Races, "check", _without_contention),
    "volatile accesses come in the order of the code": (
        Recorder,
        "forbid_at",
        lambda old, self, moment, when, kind, *rest: kind == "race" and old(self, moment, when, kind, *rest),
    ),
    "a join keeps one side's values": (Path, "rather_than", lambda *_: TRUE),
}


def _always_strong(original, self, *arguments, relaxed):
    return original(self, *arguments, relaxed=False)


def _both_ways(original, self, members, warps, *, alone):
    original(self, members, warps, alone=alone)
    self._ordering.barrier(self._lanes(warps))


PIPELINE_FAULTS = {
    "a wait completes one group too many": (
        _Queue,
        "wait",
        lambda old, self, group, n: old(self, group, n - 1 if n else 0),
    ),
    "a wait completes nothing": (_Queue, "wait", _nothing),
    "a copy is its thread's own access": (_Queue, "join", lambda old, self, group: {t: t for t in old(self, group)}),
    "an mbarrier does not track copies": (Copies, "started", lambda *_: {}),
    "a bulk copy need not be waited for": (Copies, "finish", _nothing),
    "a warp that only arrives hears from the others": (Barriers, "_order", _both_ways),
    "a warp may arrive again at once": (Barriers, "_check_attendance", _nothing),
    "every write releases": (Ordering, "release", _always_strong),
    "every load acquires": (Ordering, "acquire", _always_strong),
    "a fence orders nothing": (Ordering, "fence", _nothing),
    "every step comes after the last phase": (Phases, "follows_end", lambda *_: TRUE),
    "the order within a phase does not matter": (Phases, "forbid", _nothing),
    "bytes are not counted": (Phases, "is_complete", lambda _, self, path: T.eq(self.pending.on(path), ZERO)),
    "a phase ends when it is waited for": (Phases, "is_complete", lambda *_: TRUE),
    "a load sees what all writes have released": (
        Window,
        "acquired",
        lambda _, self, sees: [(each.channel, TRUE) for each in self.unheard],
    ),
}


def planted(name):
    owner, method, faulty = (FAULTS | PIPELINE_FAULTS)[name]
    original = getattr(owner, method)
    return mock.patch.object(owner, method, lambda *arguments, **named: faulty(original, *arguments, **named))
