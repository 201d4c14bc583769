"""Prove claims about GPU primitives for every input, or find the input that breaks them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpproof.compiled.functions import cuda_function
    from warpproof.core.errors import UsageError
    from warpproof.core.results import Finding, Result, Verdict
    from warpproof.frontends.python.claim import Claim, claim
    from warpproof.frontends.python.induction import invariant
    from warpproof.frontends.python.lemmas import use
    from warpproof.frontends.python.tracer import arbitrary, assume, check
    from warpproof.run.api import prove

__version__ = "0.1.0"
__all__ = [
    "Claim", "Finding", "Result", "UsageError", "Verdict",
    "arbitrary", "assume", "check", "claim", "cuda_function", "invariant", "prove", "use",
]  # fmt: skip

# Loaded on first use: `--help` and the pytest plugin must not pay for NumPy.
_HOMES = {
    "frontends.python.claim": ("Claim", "claim"),
    "frontends.python.induction": ("invariant",),
    "frontends.python.lemmas": ("use",),
    "core.results": ("Finding", "Result", "Verdict"),
    "frontends.python.tracer": ("arbitrary", "assume", "check"),
    "core.errors": ("UsageError",),
    "compiled.functions": ("cuda_function",),
    "run.api": ("prove",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
