"""What the catalogue covers of each header. Each module here gives its `ROWS`, and may give `FOUND_BY_READING`."""

import importlib
import pkgutil

from warpproof_catalogue.coverage.rows import Reading, Row

__all__ = ["FOUND_BY_READING", "ROWS", "Reading", "Row"]

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]

ROWS: tuple[Row, ...] = tuple(row for module in _MODULES for row in getattr(module, "ROWS", ()))
FOUND_BY_READING: tuple[Reading, ...] = tuple(
    reading for module in _MODULES for reading in getattr(module, "FOUND_BY_READING", ())
)
