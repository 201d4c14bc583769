"""`kernel`: a launch as a claim."""

import operator
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from types import FrameType
from typing import Any, cast

from gpuspec import tracing
from gpuspec.terms import INT, TRUE, Term, const
from warpproof.compiled import entries
from warpproof.compiled.arguments import Arguments, leaves
from warpproof.compiled.buffers import Launches, Pointer
from warpproof.compiled.settings import Folder, Settings, stop_for
from warpproof.core.errors import Skipped, UsageError
from warpproof.core.results import Location
from warpproof.frontends.cpp.headers import find_header
from warpproof.frontends.cpp.sanitizer import NEEDS_THE_SOURCE
from warpproof.frontends.python.source import caller_location
from warpproof.frontends.python.tracer import active_tracer
from warpproof.kernels.launch import Launch, Variant
from warpproof.simt.target import Shape


def _three(given: Any, what: str) -> list[Any]:
    sizes = list(given) if isinstance(given, tuple | list) else [given]
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{what} is a number or a tuple of up to three, and {len(sizes)} are given")
    return sizes + [1] * (3 - len(sizes))


def grid_of(launches: Launches, given: Any, location: Location) -> tuple[Term, Term, Term]:
    x, y, z = (launches.whole_number(size, "a grid's size", location) for size in _three(given, "a grid"))
    return x, y, z


def _block_of(launches: Launches, given: Any, location: Location) -> Shape:
    sizes = [launches.whole_number(size, "a block's size", location).value for size in _three(given, "a block")]
    if None in sizes:
        raise TypeError('a block\'s size is a constant; for several, write @claim(over={"threads": (128, 256)})')
    return cast(Shape, tuple(map(operator.index, sizes)))


def record_launch(
    launches: Launches,
    name: str,
    grid: tuple[Term, Term, Term],
    variants: Sequence[Variant],
    arguments: dict[str, Any],
    location: Location,
    caller: FrameType,
    *,
    skips_empty_grid: bool = False,
) -> None:
    """`arguments` are by what to call a buffer that no variable of the claim holds."""
    pointers = [
        (label, leaf) for label, each in arguments.items() for leaf in leaves(each) if isinstance(leaf, Pointer)
    ]
    for label, pointer in pointers:
        pointer.in_claim("kernel")
        pointer.take_name(caller, label)
    tracer = launches.tracer
    launch = Launch(
        name=name,
        variants=tuple(variants),
        grid=grid,
        buffers=tuple(dict.fromkeys(pointer.buffer for _, pointer in pointers)),
        reached=tracer.context,
        checks_before=len(tracer.checks),
        max_iterations=tracer.compile.max_turns,
        location=location,
        skips_empty_grid=skips_empty_grid,
    )
    launches.steps.append(launch)
    tracer.has_launch = True


class Configured:
    """A claim that forgot the call would say less than it seems to."""

    def __init__(self, launch: Callable[..., None]) -> None:
        self._launch, self._uncalled = launch, {} if active_tracer() is None else Launches.of("kernel").uncalled
        self._uncalled[self] = caller_location()

    def __call__(self, /, *arguments: Any, **keywords: Any) -> None:
        self._uncalled.pop(self, None)
        self._launch(*arguments, **keywords)


class Kernel:
    """What `kernel` returns. Launch it inside a claim, as `k[grid, block](arguments...)`."""

    def __init__(self, source: str, name: str, settings: Settings) -> None:
        self._source, self._settings, self.__name__ = source, settings, name
        entries.declare(source, settings, name)

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}>"

    def __call__(self, *_: Any, **__: Any) -> None:
        raise TypeError(f"a launch needs its grid and block, as in {self.__name__}[blocks, 256](...)")

    def __getitem__(self, shape: Any) -> Callable[..., None]:
        if not (isinstance(shape, tuple) and len(shape) in (2, 3)):
            raise TypeError("write a launch as k[grid, block](...) or k[grid, block, shared bytes](...)")
        return Configured(partial(self._launch, shape))

    def _entry(self, launches: Launches) -> entries.Entry:
        options = self._settings.over(launches.tracer.compile)
        try:
            if not self._source.endswith(".ptx"):
                return entries.cuda_entry(self._source, self._settings, self.__name__, options)
            if (path := find_header(self._source, options)) is None:
                raise Skipped(f"needs {self._source}; pass its folder with -I")
            if options.check_ub:
                raise UsageError(f"{path}: {NEEDS_THE_SOURCE}")
            return entries.ptx_entry(path, self.__name__)
        except UsageError as error:
            raise stop_for(error, [self._source], options) from None

    def _launch(self, shape: tuple[Any, ...], *arguments: Any, **keywords: Any) -> None:
        launches, location = Launches.of("kernel"), caller_location()
        if keywords:
            raise TypeError(f"{self.__name__} takes its arguments in order, and none by name")
        tracer, entry = launches.tracer, self._entry(launches)
        grid = grid_of(launches, shape[0], location)
        build = tracer.build if tracer.build in entry.programs else "optimised"
        variant = Variant(
            when=TRUE,
            program=entry.programs[build],
            entry=entry.symbols[build],
            block=_block_of(launches, shape[1], location),
            shared_bytes=launches.whole_number(shape[2], "a shared size", location) if shape[2:] else const(INT, 0),
            arguments=Arguments(launches, self.__name__, location).bound(arguments, entry.parameters, entry.fields),
        )
        labels = {f"argument {place} of {self.__name__}": each for place, each in enumerate(arguments, 1)}
        record_launch(launches, self.__name__, grid, [variant], labels, location, sys._getframe(1))
        for note in entry.trusts:
            tracing.trust(note)
        tracer.calls_compiled_code = True
        tracer.needs_debug_build |= "debug" in entry.programs
        tracer.other_builds |= dict.fromkeys(entry.programs.keys() - {"optimised", "debug"})
        tracer.archs[entry.arch] = None
        tracer.tools |= entry.tools
        tracer.warnings |= dict.fromkeys(entry.warnings)


def kernel(
    source: Any,
    name: str | None = None,
    *,
    arch: str | None = None,
    include_dirs: Iterable[Folder] = (),
    defines: Iterable[str] = (),
    flags: Iterable[str] = (),
) -> Any:
    """An unmodified kernel, to launch in a claim: a `__global__` function of a source file, or an entry of a .ptx file.
    `kernel(a_triton_function)` is launched as Triton's are.

    The file is looked for on the run's include path, in `include_dirs`, and beside the calling file. Nothing is
    compiled before the first launch.
    """
    settings = Settings.of(sys._getframe(1).f_code.co_filename, arch, include_dirs, defines, flags)
    if any(kind.__module__.startswith("triton.") for kind in type(source).__mro__):
        if name is not None or include_dirs or defines or flags:
            raise TypeError("a Triton kernel takes only arch=; pass Triton's options with the launch")
        return import_module("warpproof.compiled.triton_kernels").TritonKernel(source, arch)  # it needs Triton
    if not isinstance(source, str | os.PathLike) or not isinstance(name, str):
        raise TypeError('write kernel("file.cu", "name") for a __global__ function, or kernel(f) for a @triton.jit one')
    return Kernel(os.fspath(source), name.strip(), settings)
