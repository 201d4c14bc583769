"""From a .cu or .ptx file to its tasks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import Symbol, Term
from gpuspec.terms import build as T
from warpproof.compiled.loops import provably_never
from warpproof.core.errors import Stopped
from warpproof.core.obligation import Check, Input, Obligation, Problem, Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result, Verdict
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.cpp.sources import Quoter, read_text
from warpproof.frontends.ptx import host_code
from warpproof.frontends.ptx.compiler import Compiled, compile_unit
from warpproof.frontends.ptx.listing import Guard
from warpproof.frontends.ptx.manifest import Kernel, read_claims
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.program import PtxProgram
from warpproof.goals.assertions import assertions_hold
from warpproof.simt.launch import Launch
from warpproof.simt.machine import execute
from warpproof.simt.memory import initial
from warpproof.simt.memory.regions import AddressSpace

_BARE_PTX = "this PTX as given: with no unoptimised build, undefined behaviour that was folded away is not seen"


class _Build(NamedTuple):
    name: str
    module: Module
    program: PtxProgram
    claims: dict[str, Kernel]


class _Unit(NamedTuple):
    builds: list[_Build]
    options: CompileOptions
    quoter: Quoter
    compiled: Compiled | None  # None for PTX made elsewhere
    tools: dict[str, str]


def _input(name: str, kind: CType) -> Input:
    if kind.is_pointer:
        return Input(name=name, type=kind.name, array=Symbol(name))
    return Input(name=name, type=kind.name, variables=(T.var(Symbol(name), kind.sort),))


def _arguments(kernel: Kernel, memory: AddressSpace) -> list[Term]:
    def argument(name: str, kind: CType) -> Term:
        if not kind.is_pointer:
            return kind.to_memory(_input(name, kind).variables[0])
        elements = initial.array(Symbol(name), kind.size, boolean=kind.name == "boolean")
        return memory.input_array(name, kind.alignment, elements)

    return [argument(name, kind) for name, kind in kernel.parameters]


def _quoted(check: Check, quoter: Quoter) -> Check:
    return replace(check, location=check.location and quoter.located(check.location))


def _builds_and_trusts(name: str, unit: _Unit) -> tuple[list[_Build], list[str]]:
    if unit.compiled is None:
        return unit.builds, [_BARE_PTX]
    entry = next(build.claims[name].entry for build in unit.builds if name in build.claims)
    return [build for build in unit.builds if build.name in unit.compiled.builds(entry)], unit.compiled.trusts(entry)


def _unless_the_host_differs(obligations: list[Obligation]) -> tuple[Obligation, ...]:
    """What fails where host code goes another way on the device is no counterexample. Its guard still fails."""
    guards = [check for each in obligations for check in each.checks if check.message.startswith(host_code.DIFFERS)]
    agrees = T.not_(T.any_of(check.fails for check in guards if check.kind == "unsupported"))

    def narrowed(check: Check) -> Check:
        return check if check.kind == "unsupported" else replace(check, reached=T.and_(check.reached, agrees))

    return tuple(replace(each, checks=tuple(map(narrowed, each.checks))) if guards else each for each in obligations)


def _problem(name: str, unit: _Unit) -> Problem:
    builds, trusts = _builds_and_trusts(name, unit)
    obligations, assumptions = [], []
    models: list[str] = []
    caveats: list[str] = []
    for build in builds:
        if name not in build.claims:
            raise Stopped(f"the claim is missing from the {build.name} build; is it under #if __CUDACC_DEBUG__?")
        kernel = build.claims[name]
        launch = Launch(
            kernel=kernel.entry,
            shape=kernel.shape,
            arguments=partial(_arguments, kernel),
            max_iterations=unit.options.max_turns,
            rules_out=provably_never,
            location=kernel.location,
        )
        with tracing.tracing():
            try:
                execution = execute(build.program, launch)
            except Stopped as stop:
                stop.location = stop.location and unit.quoter.located(stop.location)
                raise
        has_pointers = any(kind.is_pointer for _, kind in kernel.parameters)
        goal = assertions_hold(execution, has_pointers=has_pointers, is_last_build=build is builds[-1])
        obligation = goal.obligation([_input(*parameter) for parameter in kernel.parameters], build.name)
        obligations.append(replace(obligation, checks=tuple(_quoted(check, unit.quoter) for check in goal.checks)))
        assumptions += [unit.quoter.located(place).text for place in execution.assumptions]
        trusts += goal.trusts
        caveats += goal.caveats
        models += goal.models
    return Problem(
        obligations=_unless_the_host_differs(obligations),
        assumptions=tuple(dict.fromkeys(filter(None, assumptions))),
        trusts=tuple(dict.fromkeys(trusts)),
        caveats=tuple(dict.fromkeys(caveats)),
        models=tuple(dict.fromkeys(models)),
        tools=unit.tools,
    )


def _build(name: str, module: Module, guards: Sequence[Guard] = (), debug_ptx: str = "") -> _Build:
    return _Build(name, module, PtxProgram(module, guards, debug_ptx), read_claims(module))


def _load(path: Path, options: CompileOptions) -> _Unit:
    text = read_text(path)
    if path.suffix == ".ptx":
        module = Module(text, str(path))
        tools = {"ptx compiler": module.compiler_version} if module.compiler_version else {}
        return _Unit([_build("", module)], options, Quoter(path), None, tools)
    compiled = compile_unit(text, str(path), options)
    guards, debug_ptx = compiled.guards, compiled.ptx.get("debug", "")
    builds = [_build(name, Module(ptx, f"the PTX of {path}"), guards, debug_ptx) for name, ptx in compiled.ptx.items()]
    return _Unit(builds, options, Quoter(path, text), compiled, compiled.tools)


def load_tasks(path: Path, options: CompileOptions) -> list[Task]:
    """The claims in a file, which is compiled unless it is PTX already. Raises `UsageError`."""
    unit = _load(path, options)
    kernels: dict[str, Kernel] = {}
    for build in unit.builds:
        kernels |= {name: kernel for name, kernel in build.claims.items() if name not in kernels}
    is_ptx, tasks = path.suffix == ".ptx", []
    for name, kernel in kernels.items():
        start = unit.quoter.claim_start(kernel.location)
        draft = Result(
            name=name,
            verdict=Verdict.UNKNOWN,
            expected=Verdict.REFUTED if kernel.expects_refutation else Verdict.PROVED,
            location=start,
            origin="ptx" if is_ptx else "cuda",
            arch=unit.builds[0].module.target if is_ptx else options.arch,
            description=unit.quoter.comment_above(start),
            statement=unit.quoter.statement(start),
            warnings=list(unit.compiled.warnings) if unit.compiled else [],
            compile_args=options.arguments(),
        )
        tasks.append(Task(draft, partial(_problem, name, unit)))
    return tasks
