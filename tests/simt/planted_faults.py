"""Faults to plant in the executor, to show that the random programs would catch them."""

from unittest import mock

from gpuspec.terms import FALSE, TRUE
from warpproof.simt.instructions.barriers import Barriers
from warpproof.simt.memory.history import History
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.memory.races import Races
from warpproof.simt.paths import Path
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


def planted(name):
    owner, method, faulty = FAULTS[name]
    original = getattr(owner, method)
    return mock.patch.object(owner, method, lambda *arguments, **named: faulty(original, *arguments, **named))
