"""The boundary that turns a model on typed values into a function of Python numbers and NumPy arrays."""

from gpuspec.oracle.arrays import numpy_dtype, value_type
from gpuspec.oracle.decorator import Model, model
from gpuspec.oracle.results import UndefinedError, is_defined

__all__ = ["Model", "UndefinedError", "is_defined", "model", "numpy_dtype", "value_type"]
