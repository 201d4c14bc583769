"""Plain-Python implementations of the models, a file for each module of `gpuspec`. Each lists its `PAIRS`."""

import importlib
import pkgutil

from warpproof.crosscheck import Pair

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]

PAIRS: list[Pair] = [pair for module in _MODULES for pair in getattr(module, "PAIRS", ())]
