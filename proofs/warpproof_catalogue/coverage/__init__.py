"""What the catalogue covers of each header. Each module here gives its `ROWS`, and may give `FOUND_BY_READING`."""

import importlib
import pkgutil

from warpproof.reports import Coverage, FoundByReading
from warpproof_catalogue.coverage.rows import Row

__all__ = ["COVERAGE", "FOUND_BY_READING", "ROWS", "Row"]

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]

ROWS: tuple[Row, ...] = tuple(row for module in _MODULES for row in getattr(module, "ROWS", ()))
FOUND_BY_READING: tuple[FoundByReading, ...] = tuple(
    reading for module in _MODULES for reading in getattr(module, "FOUND_BY_READING", ())
)
COVERAGE = Coverage(functions=[row.covered() for row in ROWS], found_by_reading=list(FOUND_BY_READING))
