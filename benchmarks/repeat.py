"""Proves the same claims again and again, and compares the results. Exits with 1 if a verdict ever differs.

    python benchmarks/repeat.py --runs 20 --method lifting         the catalogue's proofs that use this step
    python benchmarks/repeat.py --runs 20 FOLDER -I INCLUDE        the claims in some files

Each run is a fresh process with another hash seed. Claims are compiled once, so that the runs measure the prover.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from warpproof.core.errors import Stopped
from warpproof.core.options import CompileOptions, Options
from warpproof.run.discovery import find_tasks
from warpproof.run.job import Prepared, finish
from warpproof.run.transport import pack, unpack
from warpproof.solvers.session import Session


def cpu_seconds():
    """Of this process and its solvers, those that were killed included."""
    return sum(os.times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def one_run(claims, timeout):
    outcomes = {}
    for name, packed in claims.items():
        prepared, start = unpack(packed), cpu_seconds()
        result = finish(prepared, Session(Options(timeout=timeout)))
        outcomes[name] = str(result.verdict), result.method, cpu_seconds() - start
    return outcomes


def in_a_fresh_process(seed, claims, timeout):
    os.environ["PYTHONHASHSEED"] = str(seed)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(one_run, claims, timeout).result()


def built(tasks):
    for task in tasks:
        try:
            yield task.draft.name, pack(Prepared(task.draft, task.build(), None))
        except Stopped as stop:
            print(f"left out {task.draft.name}: {stop}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, help="files and folders of claims; none for the catalogue")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--method", default="", help="after the first run, only claims that this step helped decide")
    parser.add_argument("--timeout", type=float, default=Options().timeout)
    parser.add_argument("-I", dest="includes", type=Path, action="append", default=[])
    parser.add_argument("-k", default="", help="only claims whose name contains this")
    arguments = parser.parse_args()
    options = CompileOptions(include_dirs=tuple(path.resolve() for path in arguments.includes))
    claims = dict(built(find_tasks(arguments.paths, options, keyword=arguments.k)))
    runs = [in_a_fresh_process(1, claims, arguments.timeout)]
    claims = {name: packed for name, packed in claims.items() if arguments.method in runs[0][name][1]}
    runs += [in_a_fresh_process(seed, claims, arguments.timeout) for seed in range(2, arguments.runs + 1)]

    print("| Claim | Results | Median CPU seconds |\n|---|---|---|")
    medians, verdicts_differ, methods_differ = [], 0, 0
    for name in claims:
        seen = Counter(run[name][:2] for run in runs)
        medians.append(statistics.median(run[name][2] for run in runs))
        verdicts_differ += len({verdict for verdict, _ in seen}) > 1
        methods_differ += len(seen) > 1
        results = "; ".join(f"{count} {verdict} ({method})" for (verdict, method), count in seen.items())
        print(f"| `{name}` | {results} | {medians[-1]:.2f} |")
    print(f"\n{len(claims)} claims, {len(runs)} runs: {verdicts_differ} differ in verdict, {methods_differ} in method")
    if medians:
        print(f"CPU seconds: {sum(medians):.1f} a run, and {statistics.median(medians):.2f} for the median claim")
    return int(verdicts_differ > 0 or not claims)


if __name__ == "__main__":
    sys.exit(main())
