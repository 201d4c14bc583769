"""Prove claims about GPU primitives for every input, or find the input that breaks them."""

import lazy_loader

__version__ = "0.1.0"

# `__init__.pyi` lists the names. Each is loaded on first use: `--help` and the pytest plugin must not pay for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
