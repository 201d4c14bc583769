"""From a source file or a .ptx file to its tasks."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import Symbol, Term
from gpuspec.terms import build as T
from warpproof.compiled.invariants import resolved
from warpproof.compiled.lemmas import Lemmas
from warpproof.compiled.loops import provably_never
from warpproof.compiled.units import Unit, as_compiled, load_unit
from warpproof.core.compiler_flags import family_of
from warpproof.core.errors import Stopped, UsageError
from warpproof.core.obligation import Check, Input, Obligation, Problem, Task, unless_the_host_differs
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result, Verdict
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.cpp.claims import Kernel
from warpproof.frontends.cpp.sanitizer import NEEDS_THE_SOURCE, SANITISED
from warpproof.frontends.cpp.sources import Quoter, read_text
from warpproof.frontends.ptx.manifest import read_claims
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.program import PtxProgram
from warpproof.goals.assertions import assertions_hold, without_assertions
from warpproof.goals.goal import Goal
from warpproof.simt.aids import Aids
from warpproof.simt.launch import Launch
from warpproof.simt.machine import execute
from warpproof.simt.memory import initial
from warpproof.simt.memory.regions import AddressSpace
from warpproof.simt.program import Program

_BARE_PTX = "this PTX as given: with no unoptimised build, undefined behaviour that was folded away is not seen"
_ARCHITECTURES = {".hip": "gfx90a, gfx1100 or the like", ".cpp": "host, sycl16, sycl32, or gfx90a or the like"}


class _Build(NamedTuple):
    name: str
    program: Program
    claims: dict[str, Kernel]


class _File(NamedTuple):
    builds: list[_Build]
    options: CompileOptions
    quoter: Quoter
    compiled: Unit | None  # None for PTX made elsewhere
    arch: str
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


def _builds_and_trusts(name: str, unit: _File) -> tuple[list[_Build], list[str]]:
    if unit.compiled is None:
        return unit.builds, [_BARE_PTX]
    entry = next(build.claims[name].entry for build in unit.builds if name in build.claims)
    builds = [build for build in unit.builds if build.name in unit.compiled.builds(entry)]
    # Undefined behaviour is reported at its own line, before whatever it leads to.
    return sorted(builds, key=lambda build: build.name != SANITISED), unit.compiled.trusts(entry)


def _goal(build: _Build, kernel: Kernel, launch: Launch, unit: _File, *, is_last_build: bool) -> Goal:
    with tracing.tracing():
        try:
            execution = execute(build.program, launch)
        except Stopped as stop:
            stop.location = stop.location and unit.quoter.located(stop.location)
            raise
    has_pointers = any(kind.is_pointer for _, kind in kernel.parameters)
    goal = assertions_hold(execution, has_pointers=has_pointers, is_last_build=is_last_build)
    goal = without_assertions(goal) if build.name == SANITISED else goal
    return replace(goal, checks=tuple(_quoted(check, unit.quoter) for check in goal.checks))


def _obligation(
    build: _Build, kernel: Kernel, unit: _File, lemmas: Lemmas, *, is_last_build: bool
) -> tuple[Obligation, list[Goal]]:
    """A claim with aids runs again without them, since only that run can refute it."""
    aids = Aids(use=partial(lemmas.instance, build.claims, build.name))
    launch = Launch(
        kernel=kernel.entry,
        shape=kernel.shape,
        arguments=partial(_arguments, kernel),
        max_iterations=unit.options.max_turns,
        rules_out=provably_never,
        location=kernel.location,
        aids=aids,
    )
    run = partial(_goal, build, kernel, unit=unit, is_last_build=is_last_build)
    goal, inputs = run(launch), [_input(*parameter) for parameter in kernel.parameters]
    aided = goal.execution.aided
    if not aided.asides and not aided.needs_induction:
        return goal.obligation(inputs, build.name), [goal]
    quick = partial(provably_never, may_search=not aids.plans)
    plain = run(replace(launch, aids=Aids(plans=aids.plans), rules_out=quick))
    obligation = replace(plain.obligation(inputs, build.name), splits=tuple(aided.splits))
    if aided.needs_induction:
        unsettled = T.any_of(check.fails for check in plain.checks if check.kind == "limit")
        obligation = replace(obligation, aided_checks=resolved(goal.checks, aided), unsettled=unsettled)
    return obligation, [plain, goal] if aided.needs_induction else [plain]


def _problem(name: str, unit: _File, users: tuple[str, ...] = ()) -> Problem:
    builds, trusts = _builds_and_trusts(name, unit)
    lemmas = Lemmas(partial(_problem, unit=unit, users=(*users, name)), (*users, name))
    obligations, assumptions = [], []
    models: list[str] = []
    caveats: list[str] = []
    for build in builds:
        if name not in build.claims:
            raise Stopped(f"the claim is missing from the {build.name} build; is it under an #if for the compiler?")
        obligation, goals = _obligation(build, build.claims[name], unit, lemmas, is_last_build=build is builds[-1])
        obligations.append(obligation)
        assumptions += [unit.quoter.located(place).text for place in goals[0].execution.assumptions]
        trusts += [note for goal in goals for note in goal.trusts]
        caveats += goals[0].caveats
        models += [model for goal in goals for model in goal.models]
    trusts += [note for lemma in lemmas.used.values() for note in lemma.trusts]
    return Problem(
        obligations=unless_the_host_differs(obligations),
        lemmas=lemmas.used,
        assumptions=tuple(dict.fromkeys(filter(None, assumptions))),
        trusts=tuple(dict.fromkeys(trusts)),
        caveats=tuple(dict.fromkeys(caveats)),
        models=tuple(dict.fromkeys(models)),
        tools=unit.tools,
    )


def _load(path: Path, options: CompileOptions) -> _File:
    text = read_text(path)
    if path.suffix == ".ptx":
        if options.check_ub:
            raise UsageError(f"{path}: {NEEDS_THE_SOURCE}")
        module = Module(text, str(path))
        tools = {"ptx compiler": module.compiler_version} if module.compiler_version else {}
        builds = [_Build("", PtxProgram(module), read_claims(module))]
        return _File(builds, options, Quoter(path), None, module.target, tools)
    if path.suffix in _ARCHITECTURES and family_of(options.arch) == "cuda":
        raise UsageError(
            f"{path}: say what it is for, with --arch {_ARCHITECTURES[path.suffix]}; CUDA goes in a .cu file"
        )
    compiled = load_unit(text, str(path), options)
    builds = [_Build(name, compiled.program(name), compiled.claims(name)) for name in compiled.all_builds]
    return _File(builds, options, Quoter(path, text), compiled, options.arch, compiled.tools)


def load_tasks(path: Path, options: CompileOptions) -> list[Task]:
    """The claims in a file, which is compiled unless it is PTX already. Raises `UsageError`."""
    unit = _load(path, options)
    kernels: dict[str, Kernel] = {}
    for build in unit.builds:
        kernels |= {name: kernel for name, kernel in build.claims.items() if name not in kernels}
    tasks = []
    for name, kernel in kernels.items():
        start = unit.quoter.claim_start(kernel.location)
        if unit.arch == "host" and kernel.shape != (1, 1, 1):
            raise UsageError(f"{start.file}:{start.line}: {name}: a claim about host code has one thread")
        draft = Result(
            name=name,
            verdict=Verdict.UNKNOWN,
            expected=Verdict.REFUTED if kernel.expects_refutation else Verdict.PROVED,
            location=start,
            origin="ptx" if unit.compiled is None else "cuda" if family_of(unit.arch) == "cuda" else "llvm",
            arch=unit.arch,
            description=unit.quoter.comment_above(start),
            statement=unit.quoter.statement(start),
            warnings=list(unit.compiled.warnings) if unit.compiled else [],
            compile_args=as_compiled(options, unit.tools).arguments(),
        )
        tasks.append(Task(draft, partial(_problem, name, unit)))
    return tasks
