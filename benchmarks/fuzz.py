"""Random claims through the prover's steps, against an independent judge. Exits with 1 on any wrong answer.

    python benchmarks/fuzz.py --claims 100000 --jobs 2 --folder fuzz-results

Each shard of seeds leaves a file in the folder, so a run that is stopped goes on where it was. To see one claim again,
give its seed to `--seed`. The generator is in tests/prover.
"""

import argparse
import json
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from prover.structured_claims import random_claim
from prover.trials import try_seed

SHARD = 500
ANSWERS = ("proved", "refuted", "vacuous", "unknown")


def run_shard(seeds: range, seconds: float) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    wrong = {}
    for seed in seeds:
        try:
            outcomes = try_seed(seed, seconds)
        except Exception:
            wrong[seed] = traceback.format_exc()
            continue
        for outcome in outcomes:
            counts["/".join(outcome[:4])] += 1
            if outcome.wrong:
                wrong[seed] = outcome.wrong
    return {"claims": len(seeds), "counts": counts, "wrong": wrong}


def saved_or_run(folder: Path | None, seconds: float, seeds: range) -> dict[str, Any]:
    if folder is None:
        return run_shard(seeds, seconds)
    saved = folder / f"{seeds.start:06}-{seeds.stop:06}.json"
    if not saved.exists():
        folder.mkdir(parents=True, exist_ok=True)
        saved.with_suffix(".part").write_text(json.dumps(run_shard(seeds, seconds)))
        saved.with_suffix(".part").replace(saved)
    return json.loads(saved.read_text())


def print_table(counts: Counter[str]) -> None:
    print(f"{'kind':11}{'steps':25}{'truth':9}" + "".join(f"{answer:>9}" for answer in ANSWERS))
    for row in sorted({key.rpartition("/")[0] for key in counts}):
        kind, way, truth = row.split("/")
        print(f"{kind:11}{way:25}{truth:9}" + "".join(f"{counts[f'{row}/{answer}']:9}" for answer in ANSWERS))


def print_totals(counts: Counter[str]) -> None:
    """One outcome a claim: that of its own steps, without the extra run of normalisation."""
    totals: Counter[tuple[str, str]] = Counter()
    for key, count in counts.items():
        kind, way, _, answer = key.split("/")
        if way != "normalisation":
            totals[kind, answer] += count
    for kind in sorted({kind for kind, _ in totals}):
        print(f"{kind:11}{'total':34}" + "".join(f"{totals[kind, answer]:9}" for answer in ANSWERS))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--claims", type=int, default=2000)
    parser.add_argument("--folder", type=Path, help="keeps finished shards; empty it after any change to the code")
    parser.add_argument("--timeout", type=float, default=0.12, help="seconds for one claim in one set of steps")
    parser.add_argument("--seed", type=int, help="show this one claim and its outcomes")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    if options.seed is not None:
        outcomes = try_seed(options.seed, options.timeout)
        print(random_claim(options.seed), *outcomes, sep="\n")
        return any(outcome.wrong for outcome in outcomes)
    counts: Counter[str] = Counter()
    wrong = 0
    shards = [range(start, min(start + SHARD, options.claims)) for start in range(0, options.claims, SHARD)]
    with ProcessPoolExecutor(options.jobs) as pool:
        for shard in pool.map(partial(saved_or_run, options.folder, options.timeout), shards):
            counts.update(shard["counts"])
            wrong += len(shard["wrong"])
            for seed, what in shard["wrong"].items():
                print(f"seed {seed}: {what}", flush=True)
    print_table(counts)
    print_totals(counts)
    print(f"{options.claims} claims, {wrong} with a wrong answer or a crash")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
