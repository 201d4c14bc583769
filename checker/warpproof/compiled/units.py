"""One source in each of its builds, whichever front end reads it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import lru_cache

from warpproof.core.compiler_flags import family_of
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.c_types import words_of
from warpproof.frontends.cpp.claims import Kernel, Pointed
from warpproof.frontends.cpp.headers import Headers
from warpproof.frontends.llvm import compiler as llvm_compiler
from warpproof.frontends.llvm.manifest import read_record, read_signature
from warpproof.frontends.llvm.program import LlvmProgram
from warpproof.frontends.ptx import compiler as ptx_compiler
from warpproof.frontends.ptx.manifest import read_claims
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.syntax import Compound, Name, Operand, parts
from warpproof.frontends.ptx.program import PtxProgram
from warpproof.simt.program import Program

_MAX_UNITS = 8


class Unit(ABC):
    all_builds: list[str]  # the optimised one first
    warnings: tuple[str, ...]
    tools: dict[str, str]
    headers: Headers

    @abstractmethod
    def builds(self, kernel: str) -> list[str]:
        """Those on which a claim about this kernel must hold."""

    @abstractmethod
    def trusts(self, kernel: str) -> list[str]: ...

    @abstractmethod
    def program(self, build: str) -> Program: ...

    @abstractmethod
    def claims(self, build: str) -> dict[str, Kernel]:
        """Raises `UsageError`."""

    @abstractmethod
    def signature(self) -> list[int]:
        """The codes of the types that WP_DETAIL_SIGNATURE has left."""

    @abstractmethod
    def record(self, build: str, name: str) -> list[int | Pointed]:
        """The words that a variable of wp_kernel.cuh's starts with."""

    @abstractmethod
    def is_kernel(self, symbol: str) -> bool: ...


def _word(operand: Operand) -> int | Pointed:
    match operand:
        case Name(text):
            return Pointed(text)
        case Compound(form="+", parts=(base, int(offset))):
            pointed = _word(base)
            assert isinstance(pointed, Pointed)
            return pointed._replace(offset=offset)
        case Compound(parts=(*_, inner)):
            return _word(inner)
    assert isinstance(operand, int)
    return operand


class PtxUnit(Unit):
    def __init__(self, compiled: ptx_compiler.Compiled, name: str) -> None:
        self.compiled, self._name = compiled, name
        self.all_builds, self.headers = list(compiled.ptx), compiled.headers
        self.warnings, self.tools = compiled.warnings, compiled.tools
        self._modules: dict[str, Module] = {}
        self._programs: dict[str, PtxProgram] = {}

    def builds(self, kernel: str) -> list[str]:
        return self.compiled.builds(kernel)

    def trusts(self, kernel: str) -> list[str]:
        return self.compiled.trusts(kernel)

    def module(self, build: str) -> Module:
        if build not in self._modules:
            self._modules[build] = Module(self.compiled.ptx[build], f"the PTX of {self._name}")
        return self._modules[build]

    def program(self, build: str) -> PtxProgram:
        if build not in self._programs:
            debug_ptx = self.compiled.ptx.get("debug", "")
            self._programs[build] = PtxProgram(self.module(build), self.compiled.guards, debug_ptx)
        return self._programs[build]

    def claims(self, build: str) -> dict[str, Kernel]:
        return read_claims(self.module(build))

    def signature(self) -> list[int]:
        declaration = self.module("optimised").variable("wp_signature")
        assert declaration is not None and declaration.initial is not None
        numbers = [value for value in parts(declaration.initial, "{") if isinstance(value, int)]
        data = b"".join(number.to_bytes(declaration.width // 8, "little", signed=number < 0) for number in numbers)
        return words_of(data.ljust(declaration.size or 0, b"\0"))

    def record(self, build: str, name: str) -> list[int | Pointed]:
        declaration = self.module(build).variable(name)
        assert declaration is not None and declaration.initial is not None
        return list(map(_word, parts(declaration.initial, "{")))

    def is_kernel(self, symbol: str) -> bool:
        return self.module("optimised").is_kernel(symbol)


class LlvmUnit(Unit):
    def __init__(self, compiled: llvm_compiler.Compiled, arch: str) -> None:
        self.compiled = compiled
        self.all_builds, self.headers = list(compiled.modules), compiled.headers
        self.warnings, self.tools = compiled.warnings, compiled.tools
        self._programs = {
            build: LlvmProgram(module, arch, is_unoptimised=build != "optimised", everywhere=compiled.everywhere)
            for build, module in compiled.modules.items()
        }

    def builds(self, kernel: str) -> list[str]:
        return self.all_builds

    def trusts(self, kernel: str) -> list[str]:
        return list(self.compiled.notes)

    def program(self, build: str) -> LlvmProgram:
        return self._programs[build]

    def claims(self, build: str) -> dict[str, Kernel]:
        return self._programs[build].claims

    def signature(self) -> list[int]:
        return read_signature(self._programs["optimised"].module)

    def record(self, build: str, name: str) -> list[int | Pointed]:
        return read_record(self._programs[build].module, name)

    def is_kernel(self, symbol: str) -> bool:
        function = self._programs["optimised"].module.function(symbol)
        return function is not None and function.is_kernel


# A compile that is remembered is not decoded again either.
_ptx_unit, _llvm_unit = lru_cache(_MAX_UNITS)(PtxUnit), lru_cache(_MAX_UNITS)(LlvmUnit)


def load_unit(source: str, name: str, options: CompileOptions) -> PtxUnit | LlvmUnit:
    """`source`, as if it were the file `name`, compiled for the options' architecture. Raises `UsageError`."""
    if family_of(options.arch) == "cuda":
        return _ptx_unit(ptx_compiler.compile_unit(source, name, options), name)
    return _llvm_unit(llvm_compiler.compile_unit(source, name, options), options.arch)


def as_compiled(options: CompileOptions, tools: dict[str, str]) -> CompileOptions:
    """Options that name nvcc where it stood in for NVRTC, so that a replay does not go back to NVRTC."""
    return replace(options, compiler="nvcc") if "nvcc" in tools else options
