"""What it takes to launch a CUDA claim's kernel at one input."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gpuspec.terms import Term
from gpuspec.terms.walk import Arrays
from warpproof.core.obligation import Obligation
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.claims import Kernel
from warpproof.frontends.cpp.sources import read_text
from warpproof.frontends.ptx.compiler import compile_ptx
from warpproof.frontends.ptx.manifest import read_claims
from warpproof.frontends.ptx.parsing.module import Module

MAX_ARRAY_BYTES = 1 << 28  # bytes
_SPARE_ELEMENTS = 1 << 14  # past the last that is read, since what a claim only writes leaves no trace in its terms
_ONE_BLOCK = {"blockIdx": 0, "gridDim": 1}


class Argument(NamedTuple):
    name: str
    size: int  # of the value, or of an element
    elements: dict[int, int]  # a scalar is element 0
    length: int | None  # None for a scalar


def kernels_in(path: Path, options: CompileOptions) -> dict[str, Kernel]:
    return read_claims(Module(compile_ptx(read_text(path), str(path), options), f"the PTX of {path}"))


def arguments_at(
    kernel: Kernel, obligation: Obligation, assignment: Mapping[Term, int], arrays: Arrays
) -> list[Argument]:
    inputs, arguments = {given.name: given for given in obligation.inputs}, []
    for name, kind in kernel.parameters:
        if (array := inputs[name].array) is None:
            arguments.append(Argument(name, kind.size, {0: assignment.get(inputs[name].variables[0], 0)}, None))
        else:
            elements = dict(arrays.get(array, {}))
            arguments.append(Argument(name, kind.size, elements, max(elements, default=0) + _SPARE_ELEMENTS))
    return arguments


def fit_in_memory(arguments: list[Argument]) -> bool:
    return all(argument.size * (argument.length or 1) <= MAX_ARRAY_BYTES for argument in arguments)


def lone_block(obligation: Obligation) -> dict[Term, int]:
    """The block's index and the grid's size when one block is launched."""
    implicit = [given for given in obligation.inputs if given.implicit]
    return {given.variables[0]: _ONE_BLOCK[given.name.partition(".")[0]] for given in implicit}


def grid_macros(obligation: Obligation, assignment: Mapping[Term, int]) -> str:
    """Lines that make the one block that is launched take itself for the block of this input."""
    values = {
        variable.param.name: assignment.get(variable, default) for variable, default in lone_block(obligation).items()
    }
    lines = []
    for name, default in _ONE_BLOCK.items():
        axes = [values.get(f"{name}.{axis}", default) for axis in "xyz"]
        if axes != [default] * 3:
            x, y, z = axes
            lines.append(f"#define {name} (uint3{{{x}u, {y}u, {z}u}})\n")
    return "".join(lines)
