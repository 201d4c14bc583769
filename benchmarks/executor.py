"""The speed of the executor of one block, beside that of another checkout. Exits with 1 if it misses a target.

    python benchmarks/executor.py [--peer CHECKOUT]

Times are CPU seconds to execute both builds of a claim in executor.cu, without compiling or proving: the least of a
few rounds, each checkout in a process of its own.
"""

import argparse
import gc
import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve()
UNIFORM_TARGET = 1_000_000  # thread-instructions a second
MAX_GROWTH = 2.0  # of the time for each element, from the least size to the greatest
ROUNDS, ENOUGH_SECONDS = 3, 2.0
PEER_MAX_ACCESSES = 256  # the cost of the first release grows with their square


class Run(NamedTuple):
    claim: str
    threads: int
    iterations: int


SPEEDS = [Run(claim, 256, 32) for claim in ("uniform", "indices", "per_thread")]
GROWTH = [Run("block_index", *size) for size in ((64, 1), (256, 1), (1024, 1), (64, 4), (64, 16), (64, 64))]


def _task(run: Run) -> tuple[Any, Any]:
    """Also the module that executes it. The first release had other names."""
    try:
        tasks, options = map(importlib.import_module, ("warpproof.compiled.tasks", "warpproof.core.options"))
    except ImportError:
        tasks, options = map(importlib.import_module, ("warpproof.frontend.tasks", "warpproof.options"))
    load = getattr(tasks, "load_tasks", None) or tasks.tasks_in
    settings = options.CompileOptions(defines=(f"THREADS={run.threads}", f"ITERATIONS={run.iterations}"))
    return next(task for task in load(HERE.with_suffix(".cu"), settings) if task.draft.name == run.claim), tasks


def measure(run: Run) -> tuple[float, int]:
    """Seconds, and thread-instructions if this checkout counts them."""
    task, module = _task(run)
    execute, counts, times = module.execute, list[int](), list[float]()

    def counting(*arguments: Any, **keywords: Any) -> Any:
        execution = execute(*arguments, **keywords)
        counts.append(getattr(execution, "thread_instructions", 0))
        return execution

    module.execute = counting
    while len(times) < ROUNDS and sum(times) < ENOUGH_SECONDS:
        counts.clear()
        gc.collect()  # or the last round's terms would be found again
        start = time.process_time()
        task.build()
        times.append(time.process_time() - start)
    module.execute = execute
    return min(times), sum(counts)


def in_checkout(checkout: Path, runs: list[Run]) -> dict[Run, tuple[float, int]]:
    own = [str(checkout / name) for name in ("spec", "checker", "proofs")]
    folders = os.pathsep.join([*own, *filter(None, [os.environ.get("PYTHONPATH")])])
    command = [sys.executable, "-P", str(HERE), "--measure", json.dumps(runs)]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": folders}, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"{checkout} cannot be measured; are its dependencies installed?")
    return dict(zip(runs, json.loads(done.stdout), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="another checkout of warpproof")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        gc.set_threshold(100_000, 20, 100)  # as the command does
        print(json.dumps([measure(Run(*each)) for each in json.loads(given.measure)]))
        return 0
    if given.peer and not (given.peer / "checker/warpproof").is_dir():
        parser.error(f"{given.peer} is no checkout of warpproof")
    small = [run for run in GROWTH if run.threads * run.iterations <= PEER_MAX_ACCESSES]
    theirs = in_checkout(given.peer, [*SPEEDS, *small]) if given.peer else {}
    ours = in_checkout(HERE.parents[1], [*SPEEDS, *GROWTH])
    print("| Claim | Threads | Iterations | Thread-instructions | Seconds | Thousands a second | The peer's |")
    print("|---|---|---|---|---|---|---|")
    rates = {run: count / seconds for run, (seconds, count) in ours.items()}
    for run, (seconds, count) in ours.items():
        peer = f"{count / theirs[run][0] / 1000:,.0f}" if run in theirs else "-"
        cells = [
            f"`{run.claim}`",
            *map(str, run[1:]),
            f"{count:,}",
            f"{seconds:.3f}",
            f"{rates[run] / 1000:,.0f}",
            peer,
        ]
        print(f"| {' | '.join(cells)} |")
    each_element = [ours[run][0] / (run.threads * run.iterations) for run in GROWTH]
    print(
        f"\n`block_index` takes {1000 * min(each_element):.2f} to {1000 * max(each_element):.2f} ms for each element."
    )
    is_linear = max(each_element) <= MAX_GROWTH * each_element[0]
    return int(rates[SPEEDS[0]] < UNIFORM_TARGET or not is_linear)


if __name__ == "__main__":
    sys.exit(main())
