"""What it takes to launch a CUDA claim's kernel at one input."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gpuspec.terms import Term
from gpuspec.terms.walk import Arrays
from warpproof.core.obligation import Obligation
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.sources import read_text
from warpproof.frontends.ptx.compiler import compile_ptx
from warpproof.frontends.ptx.manifest import Kernel, read_claims
from warpproof.frontends.ptx.parsing.module import Module

LARGEST_ARRAY = 1 << 28  # bytes
_SPARE_ELEMENTS = 1 << 14  # past the last that is read, since what a claim only writes leaves no trace in its terms
_ALONE = {"blockIdx": 0, "gridDim": 1}


class Argument(NamedTuple):
    name: str
    size: int  # of the value, or of an element
    elements: dict[int, int]  # a scalar is element 0
    length: int | None  # None for a scalar


def kernels_in(path: Path, options: CompileOptions) -> dict[str, Kernel]:
    return read_claims(Module(compile_ptx(read_text(path), str(path), options), f"the PTX of {path}"))


def arguments_at(kernel: Kernel, obligation: Obligation, point: Mapping[Term, int], arrays: Arrays) -> list[Argument]:
    inputs, arguments = {given.name: given for given in obligation.inputs}, []
    for name, kind in kernel.parameters:
        if (array := inputs[name].array) is None:
            arguments.append(Argument(name, kind.size, {0: point.get(inputs[name].variables[0], 0)}, None))
        else:
            elements = dict(arrays.get(array, {}))
            arguments.append(Argument(name, kind.size, elements, max(elements, default=0) + _SPARE_ELEMENTS))
    return arguments


def fit_in_memory(arguments: list[Argument]) -> bool:
    return all(argument.size * (argument.length or 1) <= LARGEST_ARRAY for argument in arguments)


def lone_block(obligation: Obligation) -> dict[Term, int]:
    """The block's index and the grid's size when one block is launched."""
    implicit = [given for given in obligation.inputs if given.implicit]
    return {given.variables[0]: _ALONE[given.name.partition(".")[0]] for given in implicit}


def grid_macros(obligation: Obligation, point: Mapping[Term, int]) -> str:
    """Lines that make the one block that is launched take itself for the block of this input."""
    values = {variable.param.name: point.get(variable, alone) for variable, alone in lone_block(obligation).items()}
    lines = []
    for name, alone in _ALONE.items():
        axes = [values.get(f"{name}.{axis}", alone) for axis in "xyz"]
        lines += [f"#define {name} (uint3{{{', '.join(f'{n}u' for n in axes)}}})\n"] * (axes != [alone] * 3)
    return "".join(lines)
