"""A compiled function as a Python callable, for claims and for NumPy arrays."""

import inspect
import os
import sys
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from gpuspec import Lanes, Value, boolean, tracing
from gpuspec.evaluator import Program
from gpuspec.oracle.arguments import Binding, is_symbolic
from gpuspec.oracle.results import concretise
from gpuspec.terms import BOOL, TRUE, Op, Term, bits, rebuild, transform
from gpuspec.terms import build as T
from gpuspec.values.base import Fault, merge_faults
from warpproof.compiled import wrappers
from warpproof.compiled.loops import provably_never
from warpproof.compiled.settings import Folder, Settings, several, stop_for
from warpproof.compiled.wrappers import Sources, Together, Variable, Wrapper
from warpproof.core.compiler_flags import family_of
from warpproof.core.errors import Unsupported, UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.sanitizer import SANITISED
from warpproof.frontends.python.tracer import Tracer, active_tracer
from warpproof.goals import calls
from warpproof.goals.goal import Goal
from warpproof.simt import program as ir
from warpproof.simt.launch import Launch
from warpproof.simt.machine import execute
from warpproof.simt.memory import initial
from warpproof.simt.memory.contents import Initial
from warpproof.simt.memory.regions import AddressSpace
from warpproof.simt.target import Target


@dataclass
class _Calls:
    """What the calls in one trace of a claim have in common."""

    # Looked up once, so that the claim is about one version of each header.
    units: dict["CudaFunction", tuple[Wrapper, Together]] = field(default_factory=dict)
    variables: dict[tuple[tuple[str, ...], CompileOptions], dict[str, Initial]] = field(default_factory=dict)


def _calls_of(tracer: Tracer | None) -> _Calls:
    shared = _Calls() if tracer is None else tracer.shared.setdefault(_Calls, _Calls())
    assert isinstance(shared, _Calls)
    return shared


def _is_in_induction() -> bool:
    tracer, trace = active_tracer(), tracing.current()
    return tracer is not None and tracer.aided and trace is not None and bool(trace.open_loops)


def _variable(name: str, hint: Any) -> Variable:
    if not name.isidentifier():
        raise ValueError(f"{name!r} cannot name a C++ variable")
    in_lanes = typing.get_origin(hint) is Lanes
    variable = Variable(name, typing.get_args(hint)[0] if in_lanes else hint, in_lanes)
    wrappers.c_name(variable.type)
    return variable


def _stored(value: Value) -> Term:
    return T.from_bool(value.term, bits(8)) if value.sort is BOOL else value.term


def _arguments(values: list[Any], memory: AddressSpace) -> list[Term]:
    def lanes(value: Lanes[Value]) -> Term:
        terms = [_stored(lane) for lane in value]
        return memory.input_array("an argument", terms[0].sort.width // 8, initial.listed(terms))

    return [lanes(value) if isinstance(value, Lanes) else _stored(value) for value in values]


def _record(goal: Goal, tracer: Tracer | None) -> None:
    """Has the calling claim's result say what the goal's would."""
    if (trace := tracing.current()) is not None:
        trace.models |= dict.fromkeys(goal.models)
        trace.trusts |= dict.fromkeys(goal.trusts)
    for route in goal.execution.trace.routes:
        tracing.record_route(*route)
    if tracer is not None:
        tracer.caveats |= dict.fromkeys(goal.caveats)


def _unset_memory_as_choices(value: Value) -> Value:
    """The oracle refuses a result that rests on a choice, and looks for those among variables."""

    def step(term: Term, args: tuple[Term, ...]) -> Term:
        return (
            tracing.nondeterministic("unspecified", term.param.name, term.sort)
            if term.op is Op.ELEMENT
            else rebuild(term, args)
        )

    return value.of(transform([value.term], step)[0], value)


def _no_element_meets(binding: Binding, condition: Term, _: bool) -> bool:
    """Whether the condition is false for all of a call's arrays, so that a loop has run long enough for them."""
    program = Program([_unset_memory_as_choices(boolean.of(condition)).term])
    columns = [array.reshape(-1) for array in np.broadcast_arrays(*binding.arrays.values())]
    count = len(columns[0]) if columns else 1
    return not program.run(dict(zip(binding.arrays, columns, strict=True)), count)[0].any()


class CudaFunction:
    """What `cuda_function` returns."""

    def __init__(self, sources: Sources, settings: Settings, code: str, wrapper: Wrapper | None, *, warp: bool) -> None:
        self._sources, self._settings, self._wrapper, self._warp = sources, settings, wrapper, warp
        self._code = code
        self.__name__ = " ".join(code.split())[:60]
        if wrapper is not None:
            wrappers.declare(sources, settings, wrapper)

    def __repr__(self) -> str:
        return f"<cuda_function {self.__name__}>"

    def _bind(self, wrapper: Wrapper, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Binding:
        formal = [inspect.Parameter(p.name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for p in wrapper.parameters]
        try:
            given = inspect.Signature(formal).bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{self.__name__}: {error}") from None
        lanes: Any = Lanes
        return Binding({p.name: lanes[p.type] if p.in_lanes else p.type for p in wrapper.parameters}, given, None)

    def _loaded(self, options: CompileOptions) -> tuple[Wrapper, Together]:
        wrapper = self._wrapper or wrappers.inferred(self._sources, self._code, options)
        return wrapper, wrappers.compiled(self._sources, self._settings, wrapper, options)

    def _launch(self, kernel: str, binding: Binding, options: CompileOptions, target: Target) -> Launch:
        values = list(binding.arguments.values())
        threads = next((len(value) for value in values if isinstance(value, Lanes)), target.lanes if self._warp else 1)
        if threads > target.max_threads:
            raise ValueError(
                f"{self.__name__} runs in one block, of at most {target.max_threads} threads; the last axis is the lane"
            )
        return Launch(
            kernel=kernel,
            shape=(threads, 1, 1),
            arguments=partial(_arguments, values),
            max_iterations=options.max_turns,
            grid_is_an_input=family_of(options.arch) != "sycl",
        )

    def _run(
        self, wrapper: Wrapper, binding: Binding, programs: dict[str, ir.Program], launch: Launch
    ) -> tuple[list[list[Value]], bool]:
        """Each result of the first program in each thread, with the faults of all; and whether a loop was cut short."""
        values = binding.arguments.values()
        faults = [each.faults for value in values for each in (value if isinstance(value, Lanes) else [value])]
        executions = {build: execute(program, launch) for build, program in programs.items()}
        # Undefined behaviour is reported at its own line, before whatever it leads to.
        for _, execution in sorted(executions.items(), key=lambda item: item[0] != SANITISED):
            goal = calls.call_returns(execution)
            _record(goal, active_tracer())
            faults.append(calls.faults(goal, wrappers.UNIT))
            execution.memory.forget_written()
            if _is_in_induction() and any(region.symbol for region in execution.memory.written_buffers()):
                raise Unsupported(f"{self.__name__} writes a global variable, which a loop's invariant cannot follow")
        merged, first = merge_faults(*faults), next(iter(executions.values()))
        kinds = [*filter(None, [wrapper.returns]), *[output.type for output in wrapper.outputs]]
        results = [
            [calls.result(first, i, kind, t).with_faults(merged) for t in range(launch.threads)]
            for i, kind in enumerate(kinds)
        ]
        return results, any(execution.pruned for execution in executions.values())

    def _shaped(self, results: list[list[Value]], change: Callable[[Value], Value]) -> Any:
        shaped = [Lanes(map(change, threads)) if self._warp else change(threads[0]) for threads in results]
        return shaped[0] if len(shaped) == 1 else tuple(shaped)

    def _call(self, tracer: Tracer | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        options = self._settings.over(tracer.compile if tracer else CompileOptions(debug_build=False))
        shared = _calls_of(tracer)
        if self not in shared.units:
            shared.units[self] = self._loaded(options)
        wrapper, (unit, kernels) = shared.units[self]
        masked = "masked" not in [p.name for p in wrapper.parameters] and kwargs.pop("masked", False)
        binding = self._bind(wrapper, args, kwargs)
        launch = self._launch(kernels[wrapper], binding, options, unit.program("optimised").target)
        # Where the claim is traced for one build only, a function that needs the other's guards runs in both.
        builds = [tracer.build] if tracer and options.debug_build else unit.builds(launch.kernel)
        if options.check_ub and builds == ["optimised"]:
            builds = [*builds, SANITISED]
        programs = {build: unit.program(build) for build in builds}
        if tracing.current() is None and not any(map(is_symbolic, [*args, *kwargs.values()])):
            with tracing.tracing():
                launch = replace(launch, rules_out=partial(_no_element_meets, binding))
                results, _ = self._run(wrapper, binding, programs, launch)
                return concretise(
                    self.__name__, self._shaped(results, _unset_memory_as_choices), binding, masked=masked
                )
        if binding.arrays or masked:
            raise TypeError(f"{self.__name__}: arrays and masked= are for the oracle; a claim works on typed values")
        context = tracer.context if tracer else TRUE
        launch = replace(
            launch,
            rules_out=lambda term, thorough: provably_never(T.and_(context, term), thorough),
            variables=shared.variables.setdefault((self._sources.headers, options), {}),
        )
        results, cut_short = self._run(wrapper, binding, programs, launch)
        for note in unit.trusts(launch.kernel):
            tracing.trust(note)
        if tracer is not None:
            tracer.calls_compiled_code = True
            tracer.archs[options.arch] = None
            tracer.tools |= unit.tools
            tracer.warnings |= dict.fromkeys(unit.warnings)
        beyond = {
            Fault(
                "limit", "a loop was unrolled only as far as the assumptions at the call need", limit="iterations"
            ): T.not_(context)
        }
        return self._shaped(
            results, lambda value: value.with_faults(beyond if cut_short and context is not TRUE else {})
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tracer = active_tracer()
        try:
            return self._call(tracer, args, kwargs)
        except UsageError as error:
            if tracer is None:
                raise
            raise stop_for(error, self._sources.headers, self._settings.over(tracer.compile)) from None


def cuda_function(
    header: Folder | Iterable[Folder],
    code: str,
    parameters: Mapping[str, Any] | None = None,
    returns: Any = None,
    *,
    outputs: Mapping[str, Any] | None = None,
    preamble: str = "",
    arch: str | None = None,
    include_dirs: Iterable[Folder] = (),
    defines: Iterable[str] = (),
    flags: Iterable[str] = (),
) -> CudaFunction:
    """Real code as a function of typed values inside a claim, and of numbers and arrays outside one.

    It is CUDA, unless `arch` or the run's architecture is one of HIP's, of SYCL's, or "host".

    `code` is a function's name, an expression, or statements. `parameters` and `outputs` give the names and types
    of its variables; a named function is passed both, in that order. A call gives what the code returns and then the
    outputs, as a tuple if there are several. With no types at all, they are read from the named function.

    With any type written `Lanes[...]`, one thread runs for each lane, and every result has lanes.
    `header` is looked for on the run's include path, in `include_dirs`, and beside the calling file.
    Nothing is compiled before the first call.
    """
    settings = Settings.of(sys._getframe(1).f_code.co_filename, arch, include_dirs, defines, flags)
    sources = Sources(tuple(map(os.fspath, several(header))), preamble)
    if parameters is None and returns is None and outputs is None and wrappers.is_function_name(code):
        return CudaFunction(sources, settings, code.strip(), None, warp=False)
    if returns is None and not outputs:
        raise TypeError("cuda_function needs `returns` or `outputs`, unless it is given only a function's name")
    taken, given = ([_variable(*item) for item in (group or {}).items()] for group in (parameters, outputs))
    if shared := {each.name for each in taken} & {each.name for each in given}:
        raise ValueError(f"{shared.pop()} is both a parameter and an output; copy one to the other in the code")
    result = [] if returns is None else [_variable("result", returns)]
    wrapper = Wrapper(code, tuple(taken), result[0].type if result else None, tuple(given))
    return CudaFunction(sources, settings, code, wrapper, warp=any(each.in_lanes for each in [*taken, *given, *result]))
