"""How many proofs a solver confirms when it is given the claim as stated. Exits with 1 if one ended in an error.

warpproof prove --recheck --no-cache --timeout 40 --json build/rechecked.json
python benchmarks/recheck.py build/rechecked.json
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from warpproof.core.results import Verdict
from warpproof.core.results_file import read_run
from warpproof.prover.verdicts.recheck import TRUSTS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path, help="the JSON file of a run with --recheck")
    results = read_run(parser.parse_args().results).results
    proofs = [result for result in results if result.verdict is Verdict.PROVED]
    totals = Counter(result.method for result in proofs)
    confirmed = Counter(result.method for result in proofs if TRUSTS in result.trusts)
    print(f"{'method':45}{'proofs':>8}{'confirmed':>11}")
    for method, total in totals.most_common():
        print(f"{method:45}{total:8}{confirmed[method]:11}")
    print(f"{confirmed.total()} of {len(proofs)} proofs are confirmed as stated")
    for result in results:
        if result.status == "undecided":
            print(f"{result.verdict}: {result.name}: {result.message}")
    return int(any(result.verdict is Verdict.ERROR for result in results))


if __name__ == "__main__":
    sys.exit(main())
