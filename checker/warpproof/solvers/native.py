"""Compiles a module of `llvm_ir` and runs it over every index, on all cores. This runs in a process of its own."""

import itertools
import os
import time
from collections.abc import Callable
from typing import Any

from warpproof.solvers.protocol import Query, Reply

_BATCH = 1 << 18


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _compiled(text: str) -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_default_triple().create_target_machine(llvm.get_host_cpu_name(), features, jit=True)
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization, tuning.loop_unrolling, tuning.loop_interleaving = True, False, False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _first(holds_in: Callable[[int, int], int], first: int, last: int) -> int:
    while first < last:
        middle = (first + last) // 2
        first, last = (first, middle) if holds_in(first, middle) else (middle + 1, last)
    return first


def enumerate_with_llvm(query: Query) -> Reply:
    """The reply's values are the digests at the query's; then, if it is sat, the least index that makes it so."""
    # Imported here, since every solver's process loads this module.
    import ctypes
    from concurrent.futures import ThreadPoolExecutor

    deadline = time.monotonic() + query.seconds
    with _compiled(query.text) as engine:

        def function(name: str, arguments: int) -> Callable[..., int]:
            return ctypes.CFUNCTYPE(*[ctypes.c_uint64] * (1 + arguments))(engine.get_function_address(name))

        size, holds_in, digest = function("size", 0)(), function("holds_in", 2), function("digest", 1)
        digests = tuple(digest(int(index)) for index in query.values)
        starts, found = itertools.count(0, _BATCH), list[int]()

        def work(_: int) -> bool:
            """Whether it finished. Batches are taken in order and each is finished, so the least index is found."""
            while not found and (first := next(starts)) < size:
                last = min(first + _BATCH, size) - 1
                if holds_in(first, last):
                    found.append(_first(holds_in, first, last))
                elif time.monotonic() > deadline:
                    return False
            return True

        with ThreadPoolExecutor(cores()) as pool:
            finished = all(list(pool.map(work, range(cores()))))
    if found:
        return Reply("sat", (*digests, min(found)))
    return Reply("unsat", digests) if finished else Reply("unknown", reason="time")
