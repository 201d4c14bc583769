"""Prove claims about GPU primitives for every input, or find the input that breaks them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpproof.claims.claim import Claim, claim
    from warpproof.claims.induction import invariant
    from warpproof.claims.lemmas import use
    from warpproof.claims.results import Finding, Result, Verdict
    from warpproof.claims.tracer import arbitrary, assume, check
    from warpproof.errors import UsageError
    from warpproof.frontend.functions import cuda_function
    from warpproof.run.api import prove

__version__ = "0.1.0"
__all__ = [
    "Claim", "Finding", "Result", "UsageError", "Verdict",
    "arbitrary", "assume", "check", "claim", "cuda_function", "invariant", "prove", "use",
]  # fmt: skip

# Loaded on first use: `--help` and the pytest plugin must not pay for NumPy.
_HOMES = {
    "claims.claim": ("Claim", "claim"),
    "claims.induction": ("invariant",),
    "claims.lemmas": ("use",),
    "claims.results": ("Finding", "Result", "Verdict"),
    "claims.tracer": ("arbitrary", "assume", "check"),
    "errors": ("UsageError",),
    "frontend.functions": ("cuda_function",),
    "run.api": ("prove",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
