"""Cross-checks: models and claims against running code, on the CPU and on a GPU."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpproof.crosscheck.api import SweepResult, sweep

__all__ = ["SweepResult", "sweep"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, since every proof imports `recorded` from this package.
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
