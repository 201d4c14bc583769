"""Compares the verdicts on launches with what compute-sanitizer sees on a GPU.

    python benchmarks/sanitizer.py plan plans.json CLAIMS.py...    # proves; needs no GPU
    python benchmarks/sanitizer.py run plans.json                  # needs a GPU and compute-sanitizer

A refuted claim is run at its counterexample, under the tool for its cause. A proved one is run under all four tools, at
two inputs that meet its assumptions. The exit status is 1 if a tool reports on a proved claim, or misses a fault of a
kind that it can see.
"""

import argparse
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from warpproof.core.errors import Stopped
from warpproof.core.launch_plan import PlannedRun
from warpproof.core.obligation import Attempt, Obligation, Task
from warpproof.core.results import Counterexample
from warpproof.gpu import sanitizer

SIZES = (0, 1, 2, 3, 7, 16, 32, 37, 48, 64, 100, 128, 256, 300, 1000, 1024, 2500, 4096)
MAX_BYTES, MAX_BLOCKS, TRIES = 1 << 24, 1 << 10, 3000


def samples(obligation: Obligation) -> list[PlannedRun]:
    """The largest and the median of some small inputs."""
    from gpuspec.terms import INT, evaluate

    assert obligation.abstraction is not None
    rng, sizes, found = random.Random(0), obligation.abstraction.sizes, dict[int, PlannedRun]()
    for _ in range(TRIES):
        point = {v: rng.choice([n for n in SIZES if v.sort is INT or n <= v.sort.mask]) for v, _ in sizes}
        if len(found) < 10 and evaluate([obligation.witness], point)[0]:
            plan = obligation.abstraction.plan(Attempt(point, {}, [])).launches
            size = sum(buffer["size"] for buffer in plan["buffers"])
            if size <= MAX_BYTES and all(x * y * z <= MAX_BLOCKS for x, y, z in (n["grid"] for n in plan["launches"])):
                found[size] = plan
    totals = sorted(found)
    return [found[size] for size in {*totals[-1:], *totals[len(totals) // 2 :][:1]}]


def is_visible(example: Counterexample) -> bool:
    """No tool sees a wrong value, a race in global memory, a write to an "in" buffer, an unset value that is not
    from a buffer, or an access just before a shared variable."""
    assert example.launch is not None
    in_variable = example.launch.unit == "byte"
    match example.cause:
        case "race":
            return in_variable
        case "unset":
            return bool(example.launch.buffer) and not in_variable
        case "bounds":
            return "may only be read" not in example.message and not (in_variable and (example.launch.index or 0) < 0)
    return example.cause in ("alignment", "launch", "unwritten", "barrier")


def planned(task: Task) -> list[dict[str, Any]]:
    from warpproof.core.options import Options
    from warpproof.prover import decide
    from warpproof.replay.on_gpu import plan_at
    from warpproof.solvers.session import Session

    problem = task.build()
    result = decide(task.draft, problem, Session(Options(timeout=600)))
    row = {"name": result.name, "verdict": str(result.verdict)}
    if (example := result.counterexample) is not None and example.launch is not None:
        plan, tool = plan_at(problem, example).launches, sanitizer.tool_for(example)
        return [row | {"verdict": f"refuted ({example.cause})", "tool": tool, "plan": plan, "due": is_visible(example)}]
    plans = samples(problem.obligations[0]) if result.verdict == "proved" else []
    if not plans:
        print(f"{result.name}: {result.verdict}, and has nothing to run")
    return [row | {"tool": tool, "plan": plan, "due": False} for plan in plans for tool in sanitizer.TOOLS]


def report_on(row: dict[str, Any]) -> str | None:
    try:
        report = sanitizer.observe(row["plan"], row["tool"]).report
    except Stopped as stop:
        print(f"{row['name']}: {row['tool']}: {stop}")
        return None
    if report or row["verdict"] != "proved":
        print(f"{row['name']}: {row['verdict']}: {row['tool']}: {(report or 'silent')[:150]}")
    return report


def run(rows: list[dict[str, Any]]) -> int:
    if sanitizer.find_sanitizer() is None:
        raise SystemExit("needs compute-sanitizer")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(zip(rows, pool.map(report_on, rows), strict=True))
    proved = [(row["name"], report) for row, report in outcomes if row["verdict"] == "proved"]
    due = [report for row, report in outcomes if row["due"]]
    silent, seen = sum(report == "" for _, report in proved), sum(map(bool, due))
    print(f"silent in {silent} of {len(proved)} runs of {len(dict(proved))} proved claims")
    print(f"saw {seen} of the {len(due)} faults of a kind that it can see, among {len(rows) - len(proved)}")
    return int(silent < len(proved) or seen < len(due))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("plan", "run"))
    parser.add_argument("plans", type=Path)
    parser.add_argument("claims", type=Path, nargs="*")
    given = parser.parse_args()
    if given.action == "run":
        return run(json.loads(given.plans.read_text()))
    from warpproof.core.options import CompileOptions
    from warpproof.run.discovery import find_tasks

    rows = [row for task in find_tasks(given.claims, CompileOptions()) for row in planned(task)]
    given.plans.write_text(json.dumps(rows))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
