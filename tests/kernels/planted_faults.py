"""Faults to plant in the analysis of launches, to show that the random kernels would catch them."""

from unittest import mock

from gpuspec.terms import FALSE, TRUE
from warpproof.kernels import sequence
from warpproof.kernels.safety import races
from warpproof.kernels.safety.contents import Contents
from warpproof.kernels.safety.tickets import Tickets
from warpproof.kernels.safety.writers import Writers
from warpproof.kernels.thread import transfers

# Each is a class or module, one of its functions, and what runs in its place.
FAULTS = {
    "nothing is out of bounds": (transfers, "inside", lambda *_: TRUE),
    "the accesses of a block are ordered": (races, "are_ordered", lambda *_: TRUE),
    "every byte is written": (Writers, "unwritten", lambda *_: FALSE),
    "no value is unset": (sequence, "forbid_unset_values", lambda *_: None),
    "no two threads have one ticket": (Tickets, "distinct", lambda self, *_: FALSE if self._tickets else TRUE),
    "a stored value has no source": (Contents, "sources", lambda *_: []),
}


def planted(name):
    return mock.patch.object(*FAULTS[name])
