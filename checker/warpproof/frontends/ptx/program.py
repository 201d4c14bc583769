"""A PTX module as a program that `simt` runs. Each function is decoded when it is first called."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from math import prod

from warpproof.core.errors import Stopped
from warpproof.frontends.ptx.decoding.opcodes import decode
from warpproof.frontends.ptx.decoding.operands import Names
from warpproof.frontends.ptx.decoding.variables import Variables
from warpproof.frontends.ptx.listing import Guard
from warpproof.frontends.ptx.parsing.blocks import Block
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Declaration
from warpproof.frontends.ptx.targets import cuda_target
from warpproof.simt.layout import lay_out
from warpproof.simt.program import BasicBlock, Footprint, Malformed, Routine, Unmodelled
from warpproof.simt.target import Shape

_DECLARES_SHARED = re.compile(r"(?<![\w:])\.shared\b")


def _static_bytes(shared: list[Declaration]) -> int:
    """Packed with no gaps, but for that before the dynamic part."""
    alignment = max((each.alignment for each in shared if each.size is None), default=1) or 1
    return -(-sum(each.size or 0 for each in shared) // alignment) * alignment


def _block_directive(head: str, name: str) -> Shape | None:
    if (found := re.search(rf"\.{name}\s+([\d,\s]+)", head)) is None:
        return None
    x, y, z, *_ = *map(int, re.findall(r"\d+", found[1])), 1, 1
    return x, y, z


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
    def __init__(self, module: Module, guards: Sequence[Guard] = (), debug_ptx: str = "") -> None:
        """`debug_ptx` is the -G build of the same source, which tells which variables are const."""
        self.name, self.ptx = module.name, module.text
        self.target = cuda_target(module.target)
        self.has_line_table = bool(module.files)
        self.is_unoptimised = module.is_debug
        self._module, self._debug_ptx = module, debug_ptx
        self._names = Names(Variables(module, lambda name: self._described.is_const(name)).get, guards, module.target)
        self._function = cache(module.function)
        self._routines: dict[str, Routine] = {}
        self._footprints: dict[str, Footprint] = {}

    @cached_property
    def _described(self) -> Module:
        return Module(self._debug_ptx, self.name) if self._debug_ptx and not self._module.is_debug else self._module

    def _shared_variables(self, name: str, text: str) -> list[Declaration]:
        """Those that a function declares, or the variable of this name."""
        if not _DECLARES_SHARED.search(text):
            return []
        parsed = self._function(name)
        declared = [self._module.variable(name)] if parsed is None else parsed[0].body
        return [each for each in declared if isinstance(each, Declaration) and each.space == "shared"]

    def footprint(self, kernel: str) -> Footprint:
        if kernel not in self._footprints:
            texts = self._module.reachable(kernel)
            shared = [each for name, text in texts.items() for each in self._shared_variables(name, text)]
            head = self._module.head(kernel)
            most = _block_directive(head, "maxntid")
            self._footprints[kernel] = Footprint(
                _static_bytes(shared),
                any("warpproof.assert" in text for text in texts.values()),
                _block_directive(head, "reqntid"),
                None if most is None else prod(most),
                _block_directive(head, "reqnctapercluster"),
                ".blocksareclusters" in head,
            )
        return self._footprints[kernel]

    def routine(self, name: str) -> Routine | None:
        if name not in self._routines:
            if (parsed := self._function(name)) is None:
                return None
            function, entry = parsed
            try:
                parameters = tuple(map(self._names.variable, function.parameters))
                results = tuple(map(self._names.variable, function.results))
            except MalformedError as error:
                raise Stopped(f"malformed PTX: {name}: {error}") from None
            self._routines[name] = lay_out(name, _decoded(entry, self._names), parameters, results)
        return self._routines[name]
