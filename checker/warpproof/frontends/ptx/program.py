"""A PTX module as a program that `simt` runs. Each function is decoded when it is first called."""

from collections.abc import Sequence

from warpproof.core.errors import Stopped
from warpproof.frontends.ptx.decoding.opcodes import decode
from warpproof.frontends.ptx.decoding.operands import Names
from warpproof.frontends.ptx.decoding.variables import Variables
from warpproof.frontends.ptx.listing import Guard
from warpproof.frontends.ptx.parsing.blocks import Block
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.targets import cuda_target
from warpproof.simt.layout import lay_out
from warpproof.simt.program import BasicBlock, Malformed, Routine, Unmodelled


def _decoded(entry: Block, names: Names) -> BasicBlock:
    made, pending = {entry: BasicBlock()}, [entry]
    while pending:
        block = pending.pop()
        for operation in block.operations:
            instructions = decode(operation, names)
            made[block].instructions += instructions
            if any(isinstance(each, Unmodelled | Malformed) for each in instructions):
                break  # no thread gets past it
        else:
            for successor in block.successors:
                if successor not in made:
                    made[successor] = BasicBlock()
                    pending.append(successor)
                made[block].successors.append(made[successor])
    return made[entry]


class PtxProgram:
    def __init__(self, module: Module, guards: Sequence[Guard] = ()) -> None:
        self.name = module.name
        self.target = cuda_target(module.target)
        self.has_line_table = bool(module.files)
        self._module = module
        self._names = Names(Variables(module).get, guards)
        self._routines: dict[str, Routine] = {}

    def routine(self, name: str) -> Routine | None:
        if name not in self._routines:
            if (parsed := self._module.function(name)) is None:
                return None
            function, entry = parsed
            try:
                parameters = tuple(map(self._names.variable, function.parameters))
                results = tuple(map(self._names.variable, function.results))
            except MalformedError as error:
                raise Stopped(f"malformed PTX: {name}: {error}") from None
            self._routines[name] = lay_out(name, _decoded(entry, self._names), parameters, results)
        return self._routines[name]
