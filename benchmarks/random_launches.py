"""Random launches of a few blocks, against the interpreter of interleavings. Exits with 1 on any wrong verdict.

    python benchmarks/random_launches.py --kernels 10000

To see one kernel again, give its seed to `--seed`. The generator is in tests/kernels.
"""

import argparse
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from kernels.planted_faults import FAULTS, planted
from kernels.random_kernels import random_kernel
from kernels.trials import Outcome, decided, judge
from simt.language import INPUTS, listing


def show(seed: int) -> None:
    kernel, (truths, result) = random_kernel(seed, INPUTS - 1), decided(seed)
    print(
        listing(kernel.program), kernel.roles, truths, result.verdict, result.message, result.counterexample, sep="\n"
    )


def try_seed(seed: int) -> Outcome:
    try:
        return judge(seed)
    except Exception:
        return Outcome("crashed", "not tried", traceback.format_exc())


def judge_all(seeds: range, jobs: int) -> bool:
    counts, wrong = Counter[tuple[str, str]](), 0
    with ProcessPoolExecutor(jobs) as pool:
        for seed, outcome in zip(seeds, pool.map(try_seed, seeds, chunksize=20), strict=True):
            counts[outcome.truth, outcome.verdict] += 1
            wrong += bool(outcome.wrong)
            if outcome.wrong:
                print(f"seed {seed}: {outcome.wrong}", flush=True)
            if counts.total() % 500 == 0 or seed == seeds[-1]:
                cells = ", ".join(
                    f"{count} {truth} and {verdict}" for (truth, verdict), count in sorted(counts.items())
                )
                print(f"{counts.total()} kernels, {wrong} wrong: {cells}", flush=True)
    return wrong > 0


def catch_planted_faults(seeds: range) -> bool:
    missed = False
    for fault in FAULTS:
        with planted(fault):
            first = next((seed for seed in seeds if judge(seed).wrong), None)
        print(f"{fault}: {'missed' if first is None else f'caught at seed {first}'}", flush=True)
        missed |= first is None
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kernels", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, nargs="+", help="show these kernels and their results")
    parser.add_argument("--planted", action="store_true", help="find the first seed to catch each planted fault")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.kernels)
    if options.seed:
        for seed in options.seed:
            show(seed)
        return 0
    return catch_planted_faults(seeds) if options.planted else judge_all(seeds, options.jobs)


if __name__ == "__main__":
    sys.exit(main())
