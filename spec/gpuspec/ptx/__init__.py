"""PTX instructions, each defined once for the executor, the intrinsics and the oracle."""

# Importing a module of definitions registers them.
from gpuspec.ptx import bitwise, comparisons, floats, integers, warp  # noqa: F401
from gpuspec.ptx.atomics import atomic
from gpuspec.ptx.fusion import without_fusion
from gpuspec.ptx.registry import Instruction, UnknownInstruction, forms, instruction

__all__ = ["Instruction", "UnknownInstruction", "atomic", "forms", "instruction", "warp", "without_fusion"]
