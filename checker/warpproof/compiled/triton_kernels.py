"""`kernel(a_triton_function)`: one launch, with a variant for each way that Triton may compile it."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from gpuspec import bf16, bit_cast, f32, integer, tracing, u16, u32
from gpuspec.terms import INT, TRUE, Term, const, substitute
from gpuspec.terms import build as T
from gpuspec.values.integers import Whole
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.compiled.arguments import Arguments, Parameter, leaves
from warpproof.compiled.buffers import Launches, Pointer
from warpproof.compiled.entries import loaded_ptx
from warpproof.compiled.kernels import Configured, grid_of, record_launch
from warpproof.compiled.triton_cases import Cases, Choice, fixed_inputs, rebuilt
from warpproof.core.errors import Stopped, Unsupported
from warpproof.core.results import Location
from warpproof.frontends.python.source import caller_location
from warpproof.frontends.triton import binding, decorators
from warpproof.frontends.triton.compiler import Compiled, Rejected, compile_all
from warpproof.kernels.launch import Field, Launch, Variant
from warpproof.kernels.pointers import ADDRESS

Grid = tuple[Term, Term, Term]
_KINDS = {its: ours for ours, its in binding.TYPES.items()}
_NO_SCRATCH = ((Field(0, const(ADDRESS, 0)),),) * 2  # the launcher's own two pointers
_MAX_BLOCKS = (1 << 31) - 1


class _Call(NamedTuple):
    """Of the function inside the decorators."""

    when: Term
    keywords: dict[str, Any]


class _Case(NamedTuple):
    when: Term
    arguments: dict[str, Any]
    grid: Grid
    specialisation: binding.Specialisation


def _as_in_python(value: Any) -> Any:
    """Host code computes with integers that never wrap."""
    if isinstance(value, tuple):
        return rebuilt(value, list(map(_as_in_python, value)))
    return integer(value) if isinstance(value, Whole) else value


def _passed(kind: Any, value: Any) -> Iterator[tuple[str, Any]]:
    """The leaves that are not compiled in, with their types."""
    if isinstance(kind, tuple):
        for each in zip(kind, value, strict=True):
            yield from _passed(*each)
    elif kind != "constexpr":
        yield kind, value


def _any_of(conditions: list[Term]) -> Term:
    """What they share stays a plain fact, such as that a size is a multiple of 16."""
    parts = list(map(ordered_conjuncts, conditions))
    shared = [part for part in parts[0] if all(part in other for other in parts)]
    return T.all_of([*shared, T.any_of(T.all_of(part for part in own if part not in shared) for own in parts)])


def _merged(variants: list[Variant]) -> list[Variant]:
    """Triton often makes the same code for a multiple of 16 as for any other number."""
    alike: dict[object, list[Variant]] = {}
    for each in variants:
        alike.setdefault((each.program, each.block, each.shared_bytes, each.arguments, each.grid), []).append(each)
    return [replace(same[0], when=_any_of([each.when for each in same])) for same in alike.values()]


class _Launch:
    def __init__(self, decorated: Any, arch: str | None, arguments: tuple[Any, ...], location: Location) -> None:
        self._launches, self._arguments, self._location = Launches.of("kernel"), arguments, location
        self._tracer = self._launches.tracer
        self._layers, self._function = decorators.unwrapped(decorated)
        self.name: str = self._function.__name__
        self.arch = arch or self._tracer.compile.arch
        self._binder = binding.Binder(self._function, self.arch)
        self._cases = Cases(self._launches, self.name, location)
        self._is_tuned = False

    def _by_name(self, keywords: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(self._function.arg_names, self._arguments, strict=False)) | keywords
        return {name: _as_in_python(value) for name, value in given.items()}

    # ---- Decorators

    def _with_heuristics(self, layer: Any, call: _Call) -> _Call:
        keywords = dict(call.keywords)
        for name, heuristic in layer.values.items():
            try:
                keywords[name] = heuristic(self._by_name(keywords))
            except (TypeError, AttributeError) as error:
                hint = f"launch kernel(k.fn), and pass {name} yourself"
                raise Unsupported(f"the heuristic for {name} needs concrete arguments ({error}); {hint}") from None
        return call._replace(keywords=keywords)

    def _refuse_traces_of_tuning(self, tuner: Any, call: _Call) -> None:
        """The autotuner times each config on the caller's own buffers, before the launch that counts."""
        used = {buffer for step in self._launches.steps if isinstance(step, Launch) for buffer in step.buffers}
        for name, value in self._by_name(call.keywords).items():
            for buffer in (leaf.buffer for leaf in leaves(value) if isinstance(leaf, Pointer)):
                if name in tuner.reset_to_zero:
                    if buffer in used or buffer.fill is None or buffer.fill.value != 0:
                        raise Unsupported(f"the autotuner may zero {name} or not; pass a new buffer with fill=0")
                elif not (
                    buffer.role == "in" or name in tuner.restore_value or (buffer.starts_unset and buffer not in used)
                ):
                    raise Unsupported(
                        f'the autotuner\'s trial runs may change {name}; make it an "in" or a new "out" buffer, '
                        "or list it in restore_value"
                    )

    def _with_each_config(self, tuner: Any, call: _Call) -> Iterator[_Call]:
        configs, chosen = decorators.configs(tuner), const(u32.sort, 0)
        if len(configs) > 1:
            self._is_tuned = True
            self._refuse_traces_of_tuning(tuner, call)
            name = f"config of {self.name}"
            while name in self._tracer.inputs:
                name += "'"
            chosen = self._tracer.declare(name, u32, None).term
        for number, config in enumerate(configs):
            if twice := sorted(config.keys() & call.keywords.keys()):
                raise TypeError(f"the autotuner of {self.name} chooses {', '.join(twice)}; leave that out")
            last = len(configs) - 1
            when = T.eq(T.umin(chosen, const(u32.sort, last)), const(u32.sort, number))
            yield _Call(T.and_(call.when, when), call.keywords | config)

    def _calls(self, keywords: dict[str, Any]) -> list[_Call]:
        calls = [_Call(TRUE, keywords)]
        for layer in self._layers:
            if decorators.is_autotuner(layer):
                calls = [each for call in calls for each in self._with_each_config(layer, call)]
            else:
                calls = [self._with_heuristics(layer, call) for call in calls]
        return calls

    # ---- Specialisations

    def _grid(self, grid: Any, meta: dict[str, Any]) -> Grid:
        sizes = grid(meta) if callable(grid) else grid
        if not isinstance(sizes, tuple | list):
            raise TypeError(
                f"a Triton grid is a tuple, or a function that gives one, as in {self.name}[(blocks,)](...)"
            )
        return grid_of(self._launches, sizes, self._location)

    def _cases_of(self, call: _Call, grid: Any) -> Iterator[_Case]:
        arguments, options = decorators.bound(self._function, self._arguments, call.keywords)
        constants = {each.name for each in self._function.params if each.is_constexpr}
        parts: list[list[Choice]] = [
            self._cases.choices(value, f"the argument {name} of {self.name}", is_constant=name in constants)
            for name, value in arguments.items()
        ]
        parts += [self._cases.choices(value, f"the option {name}", is_constant=True) for name, value in options.items()]
        for when, chosen in self._cases.combinations(parts, call.when):
            examples = dict(zip(arguments, chosen, strict=False))
            specialisation = self._binder.specialise(
                examples, dict(zip(options, chosen[len(arguments) :], strict=True))
            )
            meta = {name: examples[name] if name in constants else _as_in_python(v) for name, v in arguments.items()}
            x, y, z = substitute(self._grid(grid, meta), fixed_inputs(when))
            yield _Case(when, arguments, (x, y, z), specialisation)

    def _bytes(self, case: _Case) -> Iterator[tuple[Field, ...]]:
        arguments = Arguments(self._launches, self.name, self._location)
        for (name, whole), (kinds, _) in zip(case.arguments.items(), case.specialisation.choices, strict=True):
            is_declared = self._function.params[self._function.arg_names.index(name)].annotation_type
            for kind, value in _passed(kinds, whole):
                if kind.startswith("*"):
                    parameter = Parameter("pointer", 8)
                elif kind in _KINDS:
                    parameter = Parameter(_KINDS[kind], max(int(kind.lstrip("iufpb")) // 8, 1))
                else:
                    raise Unsupported(f"the argument {name} of {self.name} is a {kind}, which has no model")
                if kind == "bf16" and isinstance(value, int | float):  # the launcher truncates it
                    value = bit_cast(bf16, u16(bit_cast(u32, f32(value)) >> 16))
                if isinstance(value, Whole) and not is_declared:  # its type was chosen to fit
                    yield (Field(0, T.wrap(integer(value).term, 8 * parameter.size)),)
                else:
                    yield (Field(0, arguments.scalar(value, parameter, f"the argument {name} of {self.name}")),)

    def _variant(self, case: _Case, code: Compiled) -> Variant:
        if code.needs_scratch:
            raise Unsupported(f"{self.name} needs scratch memory from Triton's allocator, which has no model")
        program = loaded_ptx(code.ptx, f"the PTX of {self.name}")[1]
        if self._is_tuned and code.shared_bytes > program.target.max_shared_bytes:
            raise Unsupported(f"a config of {self.name} needs more shared memory than {self.arch} has; leave it out")
        fields, routine = (*self._bytes(case), *_NO_SCRATCH), program.routine(code.name)
        if routine is None or [p.size for p in routine.parameters] != [f.value.sort.width // 8 for (f,) in fields]:
            raise Unsupported(f"the PTX of {self.name} does not take the arguments that Triton's launcher passes")
        return Variant(
            when=case.when,
            program=program,
            entry=code.name,
            block=(code.threads, 1, 1),
            shared_bytes=const(INT, code.shared_bytes),
            arguments=fields,
            grid=case.grid,
        )

    def _variants(self, cases: list[_Case]) -> list[Variant]:
        outcomes = compile_all(self._binder, [case.specialisation for case in cases], self._tracer.compile.memory_mb)
        variants = []
        for case, outcome in zip(cases, outcomes, strict=True):
            if isinstance(outcome, Compiled):
                variants.append(self._variant(case, outcome))
            elif self._is_tuned or all(isinstance(each, Rejected) for each in outcomes):
                raise Stopped(f"Triton does not compile {self.name}: {outcome.message}", outcome.location)
            else:
                message = f"Triton does not compile {self.name} as it specialises it here: {outcome.message}"
                self._launches.require(T.not_(case.when), "launch", message, outcome.location or self._location)
        return _merged(variants)

    def _whole_grid(self, cases: list[_Case]) -> Grid:
        x, y, z = cases[-1].grid if cases else (const(INT, 1),) * 3
        for case in cases:
            x, y, z = (T.ite(case.when, own, other) for own, other in zip(case.grid, (x, y, z), strict=True))
        if y.value != 1 or z.value != 1:
            fits = T.sle(T.mul(T.mul(x, y), z), const(INT, _MAX_BLOCKS))
            message = "the grid has 2^31 blocks or more: Triton's launcher counts them in an int, and may launch none"
            self._tracer.add(fits, "undefined", message, self._location, cause="launch")
        return x, y, z

    def record(self, grid: Any, keywords: dict[str, Any]) -> None:
        cases: list[_Case] = []
        with self._binder.on_target():
            for call in self._calls(keywords):
                cases += self._cases_of(call, grid)
                self._cases.limited(len(cases))
            variants, named = self._variants(cases), cases[0].arguments if cases else {}
        whole, caller = self._whole_grid(cases), sys._getframe(2)
        record_launch(self._launches, self.name, whole, variants, named, self._location, caller, skips_empty_grid=True)
        tracing.trust(
            f"the PTX from Triton {binding.VERSION} for {self.arch}, compiled anew and specialised by its own binder, "
            "with the globals that its module has here; not Triton's cache or the assembler, and not undefined "
            "behaviour that its optimiser folded away"
        )
        if settings := binding.settings():
            tracing.trust(f"that the kernel runs with these settings of Triton's too: {', '.join(settings)}")
        self._tracer.archs[self.arch] = None
        self._tracer.tools["triton"] = binding.VERSION


class TritonKernel:
    """What `kernel` returns for a Triton function. Launch it inside a claim, as `k[grid](arguments...)`."""

    def __init__(self, decorated: Any, arch: str | None) -> None:
        self.__wrapped__, self._arch = decorated, arch

    def __repr__(self) -> str:
        return f"<kernel {self.__wrapped__!r}>"

    def __call__(self, *_: Any, **__: Any) -> None:
        raise TypeError("a launch needs its grid, as in kernel(k)[(blocks,)](...)")

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return Configured(partial(self._launch, grid))

    def _launch(self, grid: Any, /, *arguments: Any, **keywords: Any) -> None:
        _Launch(self.__wrapped__, self._arch, arguments, caller_location()).record(grid, keywords)
