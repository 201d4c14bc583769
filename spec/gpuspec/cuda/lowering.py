"""Running one PTX instruction on typed values."""

from typing import TypeVar

from gpuspec.ptx import instruction
from gpuspec.values.base import Value

V = TypeVar("V", bound=Value)


def execute(opcode: str, result: type[V], *sources: Value) -> V:
    return result.of(instruction(opcode, len(sources)).apply(*[source.term for source in sources])[0], *sources)
