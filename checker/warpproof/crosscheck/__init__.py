"""Cross-checks: models and claims against running code, on the CPU and on a GPU."""

from warpproof.crosscheck.api import SweepResult, sweep
from warpproof.crosscheck.cases import DevicePair, Pair, SyclPair

__all__ = ["DevicePair", "Pair", "SweepResult", "SyclPair", "sweep"]
