"""Triton's compiler up to PTX, in forks that can be killed.

A fork has the very functions, helpers and globals that the caller has now. Nothing is remembered, and Triton's disk
cache is neither read nor written: its key leaves out a file's name, and constants that are read through a module.
"""

import contextlib
import os
import re
import signal
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, Pipe, wait
from typing import IO, Any, NamedTuple, NoReturn

import psutil
from triton._C.libtriton import ir
from triton.compiler import ASTSource, CompilationError
from triton.runtime import JITFunction

from warpproof.core.errors import Stopped
from warpproof.core.lifetime import die_with_parent
from warpproof.core.results import Location
from warpproof.frontends.cpp.processes import MAX_SECONDS
from warpproof.frontends.triton.binding import Binder, Specialisation

_POLL_SECONDS = 0.1
_MAX_FORKS = 8
_LEAST_FOR_A_FORK = 4  # specialisations; its first takes the longest
_MAX_LOG = 1500
# LLVM counts each line of a load's inline assembly as a further line of the Python source.
_INLINE_ASM = re.compile(r"// begin inline asm\n.*\n(?s:.*?)// end inline asm")
_LINE = re.compile(r"(?<!asm\n)^\s*\.loc\s.*\n", re.MULTILINE)


class Compiled(NamedTuple):
    ptx: str
    name: str
    threads: int
    shared_bytes: int
    needs_scratch: bool  # global memory that Triton's launcher allocates


class Rejected(NamedTuple):
    message: str
    location: Location | None


def _compiled(binder: Binder, specialisation: Specialisation) -> Compiled:
    """The steps of `triton.compile`, without its cache and the assembler."""
    backend, (examples, choices, given) = binder.backend, specialisation
    options, signature, constants, attributes = binder.function._pack_args(backend, dict(given), examples, choices, {})
    source = ASTSource(binder.function, signature, constants, attributes)
    source.hash()  # refuses a reference to a plain Python function
    options = backend.parse_options(dict(vars(options)))
    metadata: dict[str, Any] = {"target": binder.target, **vars(options)}
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    generators = backend.get_codegen_implementation(options)
    code = source.make_ir(binder.target, options, generators, backend.get_module_map(), context)
    for stage in ("ttir", "ttgir", "llir", "ptx"):
        code = stages[stage](code, metadata)
    return Compiled(
        ptx=_INLINE_ASM.sub(lambda block: _LINE.sub("", block[0]), code),
        name=metadata["name"],
        threads=metadata["num_warps"] * binder.target.warp_size,
        shared_bytes=metadata["shared"],
        needs_scratch=bool(metadata["global_scratch_size"] or metadata["profile_scratch_size"]),
    )


def _rejected(error: BaseException, function: JITFunction) -> Rejected:
    """The innermost cause, at the kernel's own line."""
    line = getattr(error.node, "lineno", 1) if isinstance(error, CompilationError) and error.src == function.src else 1
    while error.__cause__ is not None:
        error = error.__cause__
    said = error.error_message if isinstance(error, CompilationError) else f"{type(error).__name__}: {error}"
    location = Location(function.file_name, function.def_file_line_number + line - 1)
    return Rejected(said or type(error).__name__, location)


def _serve(binder: Binder, wanted: Sequence[Specialisation], pipe: Connection, log: IO[bytes], parent: int) -> NoReturn:
    try:
        die_with_parent(parent)
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
        warnings.simplefilter("ignore")
        for specialisation in wanted:
            try:
                pipe.send(_compiled(binder, specialisation))
            except Exception as error:
                pipe.send(_rejected(error, binder.function))
    finally:
        os._exit(0)


@contextlib.contextmanager
def _fork(binder: Binder, wanted: Sequence[Specialisation], log: IO[bytes]) -> Iterator[tuple[Connection, int]]:
    (ours, its), parent = Pipe(duplex=False), os.getpid()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of a fork beside a timer's thread
        child = os.fork()
    if child == 0:
        _serve(binder, wanted, its, log, parent)
    try:
        its.close()
        yield ours, child
    finally:
        ours.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _received(pipe: Connection, children: list[int], memory_mb: int | None) -> Compiled | Rejected:
    deadline, inherited = time.monotonic() + MAX_SECONDS, psutil.Process().memory_info().rss
    while not wait([pipe], _POLL_SECONDS):
        if time.monotonic() > deadline:
            raise Stopped(f"Triton's compiler did not finish in {MAX_SECONDS} s")
        largest = max(psutil.Process(child).memory_info().rss for child in children)
        if memory_mb is not None and largest - inherited > memory_mb << 20:
            raise Stopped(f"Triton's compiler needs more than {memory_mb} MB; raise --memory")
    outcome: Compiled | Rejected = pipe.recv()
    return outcome


def compile_all(binder: Binder, wanted: Sequence[Specialisation], memory_mb: int | None) -> list[Compiled | Rejected]:
    """Raises `Stopped` if the compiler crashes or meets a limit."""
    count = min(-(-len(wanted) // _LEAST_FOR_A_FORK), len(os.sched_getaffinity(0)), _MAX_FORKS)
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile())
        forks = [stack.enter_context(_fork(binder, wanted[first::count], log)) for first in range(count)]
        children = [child for _, child in forks]
        try:
            return [_received(forks[number % count][0], children, memory_mb) for number in range(len(wanted))]
        except EOFError:
            log.seek(0)
            said = log.read(_MAX_LOG).decode(errors="replace")
            raise Stopped(f"Triton's compiler crashed on {binder.function.__name__}\n{said}".strip()) from None
