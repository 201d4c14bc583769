"""The kernels that let Python call a compiled function, and their compilation."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpuspec import Value, bf16, boolean, f16, f32, f64, sint, uint
from warpproof.compiled.units import Unit, load_unit
from warpproof.core.compiler_flags import Family, family_of
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.cpp.errors import CompileError

_C_NAMES: dict[type[Value], str] = {
    boolean: "bool",
    f16: "wp_half",
    bf16: "wp_bfloat16",
    f32: "float",
    f64: "double",
    uint(128): "unsigned __int128",
    sint(128): "__int128",
    **{uint(width): f"uint{width}_t" for width in (8, 16, 32, 64)},
    **{sint(width): f"int{width}_t" for width in (8, 16, 32, 64)},
}
# Each family's own 16-bit floats, and the headers that they need.
_NARROW_FLOATS: dict[Family, tuple[str, str, tuple[str, ...]]] = {
    "cuda": ("__half", "__nv_bfloat16", ("cuda_fp16.h", "cuda_bf16.h")),
    "hip": ("__half", "hip_bfloat16", ("hip/hip_runtime.h", "hip/hip_fp16.h", "hip/hip_bfloat16.h")),
    "sycl": ("sycl::half", "sycl::ext::oneapi::bfloat16", ("sycl/sycl.hpp",)),
    "host": ("_Float16", "__nv_bfloat16", ()),
}
_FUNCTION_NAME = re.compile(r"(::)?\w+(<[^;()]*>)?(::\w+(<[^;()]*>)?)*")
_IS_OUTPUT = 16  # in a type's code, from wp_function.cuh
_CONVERTED = "Each `return` must give the type declared as the result, or a constant that it holds; cast the others."
# A compiler looks for headers beside the source first. This place has none of the user's, unlike the working folder.
UNIT = str(INCLUDE_DIR / "cuda_function")


class Variable(NamedTuple):
    name: str
    type: type[Value]
    in_lanes: bool = False


class Sources(NamedTuple):
    """What comes before the wrappers. Functions that agree on it are compiled together."""

    headers: tuple[str, ...]
    preamble: str

    def text(self, family: Family) -> str:
        half, bfloat16, theirs = _NARROW_FLOATS[family]
        includes = [*(f"<{each}>" for each in ("stdint.h", *theirs)), *(f'"{header}"' for header in self.headers)]
        # Where a header is missing no other is read: clang would spend seconds on them after its error.
        probes = "".join(f'#elif !__has_include("{header}")\n#include "{header}"\n' for header in self.headers)
        included = "".join(f"#include {each}\n" for each in [*includes, "<wp_function.cuh>"])
        aliases = f"using wp_half = {half};\nusing wp_bfloat16 = {bfloat16};\n"
        return f"#if 0\n{probes}#else\n{included}{aliases}#endif\n{self.preamble}\n"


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
        calls = [", ".join([*names[:place], given, *names[place + 1 :]]) for given in (f"{{{name}}}", name)]
        probes = [f"[&](auto {name}) -> decltype(void({self.code.strip()}({call}))) {{}}" for call in calls]
        return f"wp::detail::refuse_narrowing({name}, {', '.join(probes)});"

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

    def kernel(self, name: str, family: Family) -> str:
        # A compiler may take a kernel's parameters to be the same in every thread, so lanes come in arrays.
        formal = [f"{c_name(p.type)}{' const*' * p.in_lanes} wp_{p.name}" for p in self.parameters]
        lane = "[threadIdx.x]" if family == "cuda" else "[wp::detail::thread_index()]"
        lines = [f"{c_name(p.type)} {p.name} = wp_{p.name}{lane * p.in_lanes};" for p in self.parameters]
        lines += [f"{c_name(output.type)} {output.name};" for output in self.outputs]
        if self._is_named_function():
            lines += map(self._argument_check, range(len(self.parameters)))
        lines += [self._statement(), *(f"wp::detail::show({output.name});" for output in self.outputs)]
        body = "\n".join([*lines, 'asm volatile("// warpproof.results 0;");'])
        head = f'extern "C" __global__ void {name}(' if family == "cuda" else f"WP_CLAIM({name}, "
        return f"{head}{', '.join(formal)}) {{\n{body}\n}}\n"


class Together(NamedTuple):
    """Wrappers that were compiled as one unit."""

    unit: Unit
    kernels: dict[Wrapper, str]  # each one's symbol


_declared: dict[tuple[Sources, object], dict[Wrapper, None]] = defaultdict(dict)
_units: dict[tuple[Sources, Wrapper, CompileOptions], Together] = {}


def declare(sources: Sources, settings: object, wrapper: Wrapper) -> None:
    """Have a wrapper compiled along with the first of those with the same sources and settings that is called."""
    _declared[sources, settings][wrapper] = None


def compiled(sources: Sources, settings: object, wrapper: Wrapper, options: CompileOptions) -> Together:
    """A unit that has the wrapper, and is made of the headers as they are now."""

    def compile_together(wrappers: list[Wrapper]) -> None:
        kernels, family = {each: f"wp_function_{n}" for n, each in enumerate(wrappers)}, family_of(options.arch)
        text = sources.text(family) + "".join(each.kernel(name, family) for each, name in kernels.items())
        unit = load_unit(text, UNIT, options)
        if family != "cuda":
            kernels = {each: unit.claims("optimised")[name].entry for each, name in kernels.items()}
        _units.update({(sources, each, options): Together(unit, kernels) for each in kernels})

    known = _units.get((sources, wrapper, options))
    if known is None or not known.unit.headers.are_unchanged():
        try:
            compile_together(list(_declared[sources, settings] | {wrapper: None}))
        except CompileError as shared:
            if shared.missing_header:
                raise
            try:
                compile_together([wrapper])  # another's fault is not this one's
            except CompileError as error:
                hint = _CONVERTED if "wp::detail::Returned" in error.log else error.hint
                raise CompileError(error.name, error.log, hint) from None
    return _units[sources, wrapper, options]


def inferred(sources: Sources, name: str, options: CompileOptions) -> Wrapper:
    """The wrapper of a function with plain parameters. Each pointer or reference to something mutable is an output."""
    try:
        text = f"{sources.text(family_of(options.arch))}WP_DETAIL_SIGNATURE(decltype(&{name}))"
        unit = load_unit(text, UNIT, replace(options, debug_build=False, check_ub=False))
    except CompileError as error:
        hint = "For a template, or an overloaded or member function, give `parameters` and `returns`."
        raise CompileError(error.name, error.log, "" if error.missing_header else hint) from None
    return _wrapper_from_signature(name, unit.signature())


def _wrapper_from_signature(name: str, signature: list[int]) -> Wrapper:
    result, *codes = signature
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
