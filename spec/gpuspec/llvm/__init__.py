"""LLVM's scalar instructions and intrinsics, each defined once, as its language reference has them."""

# Importing a module of definitions registers them.
from gpuspec.llvm import conversions, floats, integers  # noqa: F401
from gpuspec.llvm.atomics import ATOMICS, atomic
from gpuspec.llvm.registry import Hazard, Instruction, UnknownInstruction, flags_of, instruction, names, register_sort

__all__ = [
    "ATOMICS", "Hazard", "Instruction", "UnknownInstruction",
    "atomic", "flags_of", "instruction", "names", "register_sort",
]  # fmt: skip
