"""The kernels that let Python call a CUDA function, and their compilation."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from gpuspec import Value, bf16, boolean, f16, f32, f64, sint, uint
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.ptx.compiler import MAX_REMEMBERED_UNITS, Compiled, CompileError, compile_unit
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.syntax import parts
from warpproof.frontends.ptx.program import PtxProgram

_C_NAMES: dict[type[Value], str] = {
    boolean: "bool",
    f16: "__half",
    bf16: "__nv_bfloat16",
    f32: "float",
    f64: "double",
    uint(128): "unsigned __int128",
    sint(128): "__int128",
    **{uint(width): f"uint{width}_t" for width in (8, 16, 32, 64)},
    **{sint(width): f"int{width}_t" for width in (8, 16, 32, 64)},
}
_FUNCTION_NAME = re.compile(r"(::)?\w+(<[^;()]*>)?(::\w+(<[^;()]*>)?)*")
_IS_OUTPUT = 16  # in a type's code, from wp_function.cuh
_PTX_NAME = "a CUDA function's PTX"
_CONVERTED = "Each `return` must give the type declared as the result, or a constant that it holds; cast the others."
# A compiler looks for headers beside the source first. This place has none of the user's, unlike the working folder.
UNIT = str(INCLUDE_DIR / "cuda_function.cu")


class Variable(NamedTuple):
    name: str
    type: type[Value]
    in_lanes: bool = False


class Sources(NamedTuple):
    """What comes before the wrappers. Functions that agree on it are compiled together."""

    headers: tuple[str, ...]
    preamble: str

    def text(self) -> str:
        includes = ["<stdint.h>", "<cuda_fp16.h>", "<cuda_bf16.h>", *(f'"{header}"' for header in self.headers)]
        # A header that is missing stops the compiler before it has spent seconds on the others.
        probes = "".join(f'#if !__has_include("{header}")\n#include "{header}"\n#endif\n' for header in self.headers)
        return (
            probes + "".join(f"#include {each}\n" for each in [*includes, "<wp_function.cuh>"]) + self.preamble + "\n"
        )


def c_name(kind: type[Value]) -> str:
    """A narrow format, such as e4m3, is passed as its bits."""
    if not (isinstance(kind, type) and issubclass(kind, Value) and hasattr(kind, "sort")):
        raise TypeError(f"expected a type such as u32, f32 or Lanes[u32], not {kind!r}")
    if kind in _C_NAMES:
        return _C_NAMES[kind]
    if kind.sort.kind == "bits" and kind.sort.width in (8, 16, 32, 64):
        return f"uint{kind.sort.width}_t"
    raise TypeError(f"{kind.__name__} has no counterpart in C++")


def is_function_name(code: str) -> bool:
    return _FUNCTION_NAME.fullmatch(code.strip()) is not None


@dataclass(frozen=True)
class Wrapper:
    code: str
    parameters: tuple[Variable, ...]
    returns: type[Value] | None
    outputs: tuple[Variable, ...]

    def _names(self) -> list[str]:
        return [each.name for each in (*self.parameters, *self.outputs)]

    def _is_named_function(self) -> bool:
        return is_function_name(self.code) and self.code.strip() not in self._names()

    def _argument_check(self, place: int) -> str:
        """C++ that refuses a parameter which the named function would narrow."""
        names = self._names()
        name = names[place]
        call = f"{self.code.strip()}({', '.join([*names[:place], f'{{{name}}}', *names[place + 1 :]])})"
        return f"wp::detail::refuse_narrowing({name}, [&](auto {name}) -> decltype(void({call})) {{}});"

    def _statement(self) -> str:
        code = self.code.strip()
        if self._is_named_function():
            code = f"{code}({', '.join(self._names())})"
        if self.returns is None:
            return f"[&] {{\n{code}\n;}}();"
        result = c_name(self.returns)
        if ";" in code:
            return f"wp::detail::show([&]() -> wp::detail::Returned<{result}> {{\n{code}\n}}().value);"
        return f"wp::detail::show(wp::detail::exactly<{result}>((\n{code}\n)));"

    def kernel(self, name: str) -> str:
        # A compiler may take a kernel's parameters to be the same in every thread, so lanes come in arrays.
        formal = [f"{c_name(p.type)}{' const*' * p.in_lanes} wp_{p.name}" for p in self.parameters]
        lines = [f"{c_name(p.type)} {p.name} = wp_{p.name}{'[threadIdx.x]' * p.in_lanes};" for p in self.parameters]
        lines += [f"{c_name(output.type)} {output.name};" for output in self.outputs]
        if self._is_named_function():
            lines += map(self._argument_check, range(len(self.parameters)))
        lines += [self._statement(), *(f"wp::detail::show({output.name});" for output in self.outputs)]
        body = "\n".join([*lines, 'asm volatile("// warpproof.results 0;");'])
        return f'extern "C" __global__ void {name}({", ".join(formal)}) {{\n{body}\n}}\n'


class Unit:
    """Wrappers that were compiled together."""

    def __init__(self, compiled: Compiled, kernels: dict[Wrapper, str]) -> None:
        self.compiled, self.kernels = compiled, kernels
        self._programs: dict[str, PtxProgram] = {}

    def program(self, build: str) -> PtxProgram:
        if build not in self._programs:
            ptx, guards = self.compiled.ptx, self.compiled.guards
            self._programs[build] = PtxProgram(Module(ptx[build], _PTX_NAME), guards, ptx.get("debug", ""))
        return self._programs[build]


_declared: dict[tuple[Sources, object], dict[Wrapper, None]] = defaultdict(dict)
_units: dict[tuple[Sources, Wrapper, CompileOptions], Unit] = {}


def declare(sources: Sources, settings: object, wrapper: Wrapper) -> None:
    """Have a wrapper compiled along with the first of those with the same sources and settings that is called."""
    _declared[sources, settings][wrapper] = None


def compiled(sources: Sources, settings: object, wrapper: Wrapper, options: CompileOptions) -> Unit:
    """A unit that has the wrapper, and is made of the headers as they are now."""

    def compile_together(wrappers: list[Wrapper]) -> None:
        kernels = {each: f"wp_function_{number}" for number, each in enumerate(wrappers)}
        text = sources.text() + "".join(each.kernel(name) for each, name in kernels.items())
        unit = Unit(compile_unit(text, UNIT, options), kernels)
        _units.update({(sources, each, options): unit for each in kernels})

    known = _units.get((sources, wrapper, options))
    if known is None or not known.compiled.headers.are_unchanged():
        try:
            compile_together(list(_declared[sources, settings] | {wrapper: None}))
        except CompileError:
            try:
                compile_together([wrapper])  # another's fault is not this one's
            except CompileError as error:
                hint = _CONVERTED if "wp::detail::Returned" in error.log else error.hint
                raise CompileError(error.name, error.log, hint) from None
    return _units[sources, wrapper, options]


def inferred(sources: Sources, name: str, options: CompileOptions) -> Wrapper:
    """The wrapper of a function with plain parameters. Each pointer or reference to something mutable is an output."""
    record = f'extern "C" {{ __device__ auto wp_signature = wp::detail::signature(decltype(&{name})()); }}'
    try:
        ptx = compile_unit(sources.text() + record, UNIT, replace(options, debug_build=False)).ptx["optimised"]
    except CompileError as error:
        hint = "For a template, or an overloaded or member function, give `parameters` and `returns`."
        raise CompileError(error.name, error.log, "" if error.missing_header else hint) from None
    return _wrapper_from_signature(name, ptx)


@lru_cache(MAX_REMEMBERED_UNITS)
def _wrapper_from_signature(name: str, ptx: str) -> Wrapper:
    declaration = Module(ptx, _PTX_NAME).variable("wp_signature")
    assert declaration is not None and declaration.initial is not None
    numbers = [value for value in parts(declaration.initial, "{") if isinstance(value, int)]
    data = b"".join(number.to_bytes(declaration.width // 8, "little", signed=number < 0) for number in numbers)
    result, *codes = [int.from_bytes(data[at : at + 8], "little") for at in range(0, declaration.size or 0, 8)]
    types = {kind.__name__: kind for kind in _C_NAMES}
    parameters: list[Variable] = []
    outputs: list[Variable] = []
    arguments = []
    for place, code in enumerate([result, *codes]):
        if code and (code & 7 == 0 or (CType.decode(code).is_pointer and not code & _IS_OUTPUT)):
            raise UsageError(
                f"{name} takes or gives a struct or an array; call it in C++, with `parameters` and `returns`"
            )
        if place:
            kind = CType.decode(code)
            (outputs if code & _IS_OUTPUT else parameters).append(Variable(f"x{place}", types[kind.name]))
            arguments.append(f"wp::detail::pass<{place}>(&{name}, x{place})")
    returns = types[CType.decode(result).name] if result else None
    return Wrapper(f"{name}({', '.join(arguments)})", tuple(parameters), returns, tuple(outputs))
