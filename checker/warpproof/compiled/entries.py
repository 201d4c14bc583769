"""Finding a kernel in a CUDA or HIP source or in PTX, with the types of its parameters."""

import contextlib
import difflib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import count
from pathlib import Path

from warpproof.compiled.arguments import Fields, Parameter, Shape
from warpproof.compiled.units import load_unit
from warpproof.compiled.wrappers import UNIT
from warpproof.core.compiler_flags import family_of
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.cpp.claims import Pointed
from warpproof.frontends.cpp.errors import CompileError
from warpproof.frontends.cpp.sources import read_text
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.program import PtxProgram
from warpproof.simt.program import Program

_MAX_PROGRAMS = 16
_BARE_PTX = "this PTX as given: with no unoptimised build, undefined behaviour that was folded away is not seen"
_HIP_RUNTIME = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n"
_declared: dict[tuple[str, object], dict[str, None]] = defaultdict(dict)


@dataclass(frozen=True, kw_only=True)
class Entry:
    programs: dict[str, Program]  # by build; the optimised one first
    symbols: dict[str, str]  # by build
    parameters: list[Parameter]
    fields: Fields
    arch: str
    trusts: list[str]
    tools: dict[str, str]
    warnings: tuple[str, ...] = ()


def declare(source: str, settings: object, name: str) -> None:
    """Kernels of one source and settings are compiled together."""
    _declared[source, settings][name] = None


@lru_cache(_MAX_PROGRAMS)
def loaded_ptx(ptx: str, name: str) -> tuple[Module, PtxProgram]:
    module = Module(ptx, name)
    return module, PtxProgram(module)


def _parameter(code: int | Pointed, offset: int = 0) -> Parameter:
    assert isinstance(code, int)
    kind = CType.decode(code)
    if kind.is_pointer:
        return Parameter("pointer", 8, offset)
    return Parameter("struct" if kind.is_struct else kind.name, kind.size, offset)


def _unit(source: str, *declarations: str) -> str:
    return f'{_HIP_RUNTIME}#include "{source}"\n#include <wp_kernel.cuh>\n' + "\n".join(declarations)


def _bindings(whole: str, shape: tuple[Shape, ...], numbers: Iterator[int]) -> tuple[list[str], list[str]]:
    """Statements that give each field a name, and the names of the leaves."""
    names = [f"field_{next(numbers)}" for _ in shape]
    statements, found = [f"auto& [{', '.join(names)}] = {whole};"], list[str]()
    for name, inner in zip(names, shape, strict=True):
        more, leaves = ([], [name]) if inner is None else _bindings(name, inner, numbers)
        statements, found = statements + more, found + leaves
    return statements, found


def _fields(source: str, name: str, options: CompileOptions, place: int, shape: Shape) -> list[Parameter] | None:
    statements, leaves = _bindings("wp_room.value", shape or (), count())
    unit = _unit(
        source,
        f'extern "C" {{ __device__ decltype(wp::detail::room_for<{place}>(&{name})) wp_room; }}',
        f"struct WpFields {{ wp::detail::Field each[{len(leaves)}]; }};",
        f"__device__ constexpr WpFields wp_list() {{ {' '.join(statements)}",
        f"return {{{{{', '.join(f'wp::detail::field({leaf})' for leaf in leaves)}}}}}; }}",
        'extern "C" { __device__ WpFields wp_fields = wp_list(); }',
    )
    try:
        words = load_unit(unit, UNIT, replace(options, debug_build=False, check_ub=False)).record(
            "optimised", "wp_fields"
        )
    except CompileError:
        return None
    offsets = [word.offset if isinstance(word, Pointed) else 0 for word in words[::2]]
    return list(map(_parameter, words[1::2], offsets))


def _compiled_entry(source: str, names: list[str], name: str, options: CompileOptions) -> Entry:
    records = [
        f'extern "C" {{ __device__ auto wp_kernel_{i} = wp::detail::describe(&{each}); }}'
        for i, each in enumerate(names)
    ]
    unit = load_unit(_unit(source, *records), UNIT, options)
    found = {build: unit.record(build, f"wp_kernel_{names.index(name)}") for build in unit.all_builds}
    symbols = {build: first.symbol for build, (first, *_) in found.items() if isinstance(first, Pointed)}
    symbol, codes = symbols.get("optimised", ""), found["optimised"][1:]
    if not unit.is_kernel(symbol):
        raise UsageError(f"{name} in {source} is no __global__ function; for a __device__ one, use cuda_function")
    if found.get("debug", found["optimised"]) != found["optimised"]:
        raise UsageError(f"{name} in {source} is another kernel in the -G build; pass --no-debug-build")
    if any(record[1:] != codes for record in found.values()):
        raise UsageError(f"{name} in {source} has other parameters for clang, which --check-ub compiles it with")
    parameters, routine = list(map(_parameter, codes[:-1])), unit.program("optimised").routine(symbol)
    if routine is None or [each.size for each in routine.parameters] != [each.size for each in parameters]:
        raise UsageError(f"the compiler does not pass the parameters of {name} in {source} as they are declared")
    return Entry(
        programs={build: unit.program(build) for build in unit.builds(symbol)},
        symbols=symbols,
        parameters=parameters,
        fields=partial(_fields, source, name, options),
        arch=options.arch,
        trusts=unit.trusts(symbol),
        tools=unit.tools,
        warnings=unit.warnings,
    )


def _suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, 1) or [each for each in known if name in each][:1]
    return f"did you mean {close[0]}?" if close else f"it has {', '.join(known[:8]) or 'none'}"


def cuda_entry(source: str, settings: object, name: str, options: CompileOptions) -> Entry:
    if family_of(options.arch) not in ("cuda", "hip"):
        raise UsageError(
            f"kernel() launches a __global__ function, which {options.arch} has none of; use cuda_function"
        )
    with contextlib.suppress(CompileError):
        return _compiled_entry(source, list(_declared[source, settings]), name, options)
    try:
        load_unit(_unit(source), UNIT, options)
    except CompileError as error:
        raise CompileError(source, error.log, error.hint) from None
    try:
        return _compiled_entry(source, [name], name, options)  # another's fault is not this one's
    except CompileError as error:
        hint = f"Name one __global__ function of {source}, with all template arguments, as in scale<float, 256>."
        hint += " For a __device__ function, use cuda_function."
        raise CompileError(f"the kernel {name}", error.log, hint) from None


def ptx_entry(path: Path, name: str) -> Entry:
    module, program = loaded_ptx(read_text(path), str(path))
    routine = program.routine(name) if module.is_kernel(name) else None
    if routine is None:
        raise UsageError(f"{path} has no kernel named {name}; {_suggestion(name, module.kernels())}")
    parsed = module.function(name)
    assert parsed is not None
    floats = [next((w for w in each.directives if w in ("f32", "f64")), "bits") for each in parsed[0].parameters]
    return Entry(
        programs={"optimised": program},
        symbols={"optimised": name},
        parameters=[Parameter(kind, each.size or 0) for kind, each in zip(floats, routine.parameters, strict=True)],
        fields=lambda place, shape: None,
        arch=module.target,
        trusts=[_BARE_PTX],
        tools={"ptx compiler": module.compiler_version} if module.compiler_version else {},
    )
