"""The prover: a short pipeline of general steps over terms. `search` is the pipeline, and `decide` the verdicts."""

from warpproof.prover.decide import decide
from warpproof.prover.search import feasible

__all__ = ["decide", "feasible"]
