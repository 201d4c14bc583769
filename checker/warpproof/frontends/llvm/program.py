"""An LLVM module as a program that `simt` runs. Each function is decoded when it is first called."""

from functools import cached_property

from warpproof.core.errors import Unsupported
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.cpp.claims import Kernel
from warpproof.frontends.llvm.decoding.frame import Frame, local_variable
from warpproof.frontends.llvm.decoding.markers import ASSERTION
from warpproof.frontends.llvm.decoding.opcodes import decode
from warpproof.frontends.llvm.decoding.routines import decode_routine
from warpproof.frontends.llvm.decoding.variables import Variables
from warpproof.frontends.llvm.manifest import read_claims
from warpproof.frontends.llvm.parsing.module import Module
from warpproof.frontends.llvm.platforms import platform_of
from warpproof.simt.program import Footprint, Routine, Variable


def _parameter(kind: CType) -> Variable:
    return local_variable(*((8, 8) if kind.is_pointer else (kind.size, kind.alignment)), "param")


class LlvmProgram:
    """A kernel's parameters are as its source declares them, each with its size. So are those of a claim's entry."""

    def __init__(
        self, module: Module, arch: str, *, is_unoptimised: bool, everywhere: frozenset[str] = frozenset()
    ) -> None:
        """`everywhere` is as in `Frame`."""
        self.name, self.module = module.name, module
        self._platform = platform_of(arch)
        self.target = self._platform.target
        self.has_line_table = bool(module.lines.files())
        self.is_unoptimised, self._everywhere = is_unoptimised, everywhere
        self.variables = Variables(module, self._platform.spaces)
        self._routines: dict[str, Routine] = {}

    @cached_property
    def claims(self) -> dict[str, Kernel]:
        """Raises `UsageError`."""
        return read_claims(self.module)

    def _shared_bytes(self, name: str) -> int:
        try:
            variable = self.variables.get(name)
        except Unsupported:
            return 0  # it is refused where it is used
        return (variable.size or 0) if variable.space == "shared" else 0

    def footprint(self, kernel: str) -> Footprint:
        texts = self.module.reachable(kernel)
        shared = sum(self._shared_bytes(name) for name in texts if not self.module.is_function(name))
        function = self.module.function(kernel)
        bounds = function.settings.get("amdgpu-flat-work-group-size") if function else None
        max_threads = int(bounds.rpartition(",")[2]) if bounds else None
        return Footprint(shared, any(ASSERTION in text for text in texts.values()), max_threads=max_threads)

    def routine(self, name: str) -> Routine | None:
        if name not in self._routines:
            if (function := self.module.function(name)) is None:
                return None
            claim = next((each for each in self.claims.values() if each.entry == name), None)
            frame = Frame(
                module=self.module,
                platform=self._platform,
                variables=self.variables,
                function=function,
                decode=decode,
                is_unoptimised=self.is_unoptimised,
                everywhere=self._everywhere,
            )
            referents = None if claim is None else [_parameter(kind) for _, kind in claim.parameters]
            self._routines[name] = decode_routine(frame, referents)
        return self._routines[name]
