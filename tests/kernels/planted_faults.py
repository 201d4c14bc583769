"""Faults to plant in the analysis of launches, to show that the random kernels would catch them."""

from unittest import mock

from gpuspec.terms import FALSE, TRUE
from warpproof.kernels import sequence
from warpproof.kernels.safety import contents, races
from warpproof.kernels.safety.tickets import Tickets
from warpproof.kernels.safety.uniformity import Uniformity
from warpproof.kernels.safety.writers import Writers
from warpproof.kernels.thread import transfers

# Each is a class or module, one of its functions, and what runs in its place.
FAULTS = {
    "nothing is out of bounds": (transfers, "inside", lambda *_: TRUE),
    "the accesses of a block are ordered": (races, "are_ordered", lambda *_: TRUE),
    "all threads agree": (Uniformity, "ignores", lambda *_: True),
    "every byte is written": (Writers, "unwritten", lambda *_: FALSE),
    "no value is unset": (sequence, "forbid_unset_values", lambda *_: None),
    "no two threads have one ticket": (Tickets, "distinct", lambda self, *_: FALSE if self._tickets else TRUE),
    "the first store stands": (contents, "_later", lambda write, writes: [w for w in writes if w.order < write.order]),
}


def planted(name):
    return mock.patch.object(*FAULTS[name])
