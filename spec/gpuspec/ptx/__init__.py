"""PTX instructions, each defined once for the executor, the intrinsics and the oracle."""

# Importing a module of definitions registers them.
from gpuspec.ptx import bitwise, comparisons, conversions, floats, integers, video, warp  # noqa: F401
from gpuspec.ptx.approximations import ErrorBound, error_bound
from gpuspec.ptx.atomics import atomic
from gpuspec.ptx.concrete import allows, evaluate
from gpuspec.ptx.fusion import without_fusion
from gpuspec.ptx.registry import Instruction, UnknownInstruction, forms, instruction
from gpuspec.ptx.tiles import mma

__all__ = [
    "ErrorBound", "Instruction", "UnknownInstruction",
    "allows", "atomic", "error_bound", "evaluate", "forms", "instruction", "mma", "warp", "without_fusion",
]  # fmt: skip
