"""Random programs through the executor, against an interpreter of interleavings. Exits with 1 on any wrong answer.

    python benchmarks/interleavings.py --programs 10000

To see one program again, give its seed to `--seed`. The generator and the interpreter are in tests/simt.
"""

import argparse
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from simt.language import Program, listing
from simt.planted_faults import FAULTS, PIPELINE_FAULTS, planted
from simt.random_pipelines import random_pipeline
from simt.random_programs import random_program
from simt.trials import Outcome, judge, obligation_of

Generate = Callable[[int], Program]
VERDICTS = ("proved", "refuted", "unknown", "unsupported", "not tried")


def show(generate: Generate, seed: int) -> bool:
    program = generate(seed)
    outcome = judge(program)
    checks = {f"line {c.location and c.location.line}: {c.message}": None for c in obligation_of(program).checks}
    print(listing(program), *checks, outcome, sep="\n")
    return bool(outcome.wrong)


def first_to_catch(generate: Generate, seeds: range, fault: str) -> int | None:
    with planted(fault):
        return next((seed for seed in seeds if judge(generate(seed)).wrong), None)


def catch_planted_faults(pool: Executor, generate: Generate, seeds: range) -> bool:
    missed, faults = False, PIPELINE_FAULTS if generate is random_pipeline else FAULTS
    for fault, first in zip(faults, pool.map(partial(first_to_catch, generate, seeds), faults), strict=True):
        print(f"{fault}: {'missed' if first is None else f'caught at seed {first}'}", flush=True)
        missed |= first is None
    return missed


def try_seed(generate: Generate, seed: int) -> Outcome:
    try:
        return judge(generate(seed))
    except Exception:
        return Outcome("crashed", "not tried", 0, traceback.format_exc())


def print_table(outcomes: list[Outcome]) -> None:
    counts = Counter(outcome[:2] for outcome in outcomes)
    print(f"{'interpreter':12}" + "".join(f"{verdict:>13}" for verdict in VERDICTS))
    for truth in sorted({truth for truth, _ in counts}):
        print(f"{truth:12}" + "".join(f"{counts[truth, verdict]:13}" for verdict in VERDICTS))
    inputs, wrong = sum(each.inputs_judged for each in outcomes), sum(bool(each.wrong) for each in outcomes)
    print(
        f"{len(outcomes)} programs, {inputs} single inputs judged, {wrong} with a wrong answer or a crash", flush=True
    )


def judge_all(pool: Executor, generate: Generate, seeds: range) -> bool:
    outcomes = []
    for seed, outcome in zip(seeds, pool.map(partial(try_seed, generate), seeds, chunksize=20), strict=True):
        outcomes.append(outcome)
        if outcome.wrong:
            print(f"seed {seed}: {outcome.wrong}", flush=True)
        if len(outcomes) % 1000 == 0 or seed == seeds[-1]:
            print_table(outcomes)
    return any(outcome.wrong for outcome in outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="show this one program and its outcome")
    parser.add_argument(
        "--planted", action="store_true", help="plant each fault in turn, and find the first seed to catch it"
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--pipelines", action="store_true", help="asynchronous copies, mbarriers and flags")
    options = parser.parse_args()
    generate = random_pipeline if options.pipelines else random_program
    if options.seed is not None:
        return show(generate, options.seed)
    with ProcessPoolExecutor(options.jobs) as pool:
        run = catch_planted_faults if options.planted else judge_all
        return run(pool, generate, range(options.first, options.first + options.programs))


if __name__ == "__main__":
    sys.exit(main())
