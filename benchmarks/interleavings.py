"""Random programs through the executor, against an interpreter of interleavings. Exits with 1 on any wrong answer.

    python benchmarks/interleavings.py --programs 10000

To see one program again, give its seed to `--seed`. The generator and the interpreter are in tests/simt.
"""

import argparse
import sys
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from simt.language import listing
from simt.planted_faults import FAULTS, planted
from simt.random_programs import random_program
from simt.trials import judge, obligation_of

VERDICTS = ("proved", "refuted", "unknown", "unsupported", "not tried")


def show(seed: int) -> bool:
    program = random_program(seed)
    outcome = judge(program)
    checks = {f"line {c.location and c.location.line}: {c.message}": None for c in obligation_of(program).checks}
    print(listing(program), *checks, outcome, sep="\n")
    return bool(outcome.wrong)


def catch_planted_faults(seeds: range) -> bool:
    missed = False
    for name in FAULTS:
        with planted(name):
            first = next((seed for seed in seeds if judge(random_program(seed)).wrong), None)
        print(f"{name}: {'missed' if first is None else f'caught at seed {first}'}", flush=True)
        missed |= first is None
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="show this one program and its outcome")
    parser.add_argument(
        "--planted", action="store_true", help="plant each fault in turn, and find the first seed to catch it"
    )
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.programs)
    if options.planted:
        return catch_planted_faults(seeds)
    if options.seed is not None:
        return show(options.seed)
    counts: Counter[tuple[str, str]] = Counter()
    wrong = inputs = 0
    for seed in seeds:
        try:
            outcome = judge(random_program(seed))
        except Exception:
            problem = traceback.format_exc()
        else:
            counts[outcome.truth, outcome.verdict] += 1
            inputs += outcome.inputs_judged
            problem = outcome.wrong
        if problem:
            wrong += 1
            print(f"seed {seed}: {problem}", flush=True)
    print(f"{'interpreter':12}" + "".join(f"{verdict:>13}" for verdict in VERDICTS))
    for truth in sorted({truth for truth, _ in counts}):
        print(f"{truth:12}" + "".join(f"{counts[truth, verdict]:13}" for verdict in VERDICTS))
    print(f"{options.programs} programs, {inputs} single inputs judged, {wrong} with a wrong answer or a crash")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
