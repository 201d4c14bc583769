"""The NumPy evaluator: terms on whole arrays of inputs."""

from gpuspec.evaluator.program import Program
from gpuspec.evaluator.storage import Array, storage

__all__ = ["Array", "Program", "storage"]
