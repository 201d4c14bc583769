"""What a launch's proof costs: as the block, the grid and the row grow, and for the claims in the files given.

    python benchmarks/launches.py [FILES OR FOLDERS]

The growth is measured after a command that fills the compile cache.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

KERNELS = Path(__file__).with_suffix(".cu").resolve()
CLAIM = """from gpuspec import f32, integer, s32
from warpproof import assume, buffer, claim, kernel

@claim
def safe(rows: s32, cols: s32):
    assume((rows >= 1) & (rows <= {rows}) & (cols >= 1) & (cols <= {cols}))
    x, y = (buffer(f32, integer(rows) * integer(cols), role) for role in ("in", "out"))
    kernel({source!r}, "normalise")[rows, {threads}](y, x, cols)
"""
SHAPES = [(32, 1 << 10, 1 << 14), (1024, 1 << 10, 1 << 14), (1024, (1 << 31) - 1, 1 << 14), (1024, 1 << 10, 1 << 30)]


def proved(path: Path, folder: Path) -> list[dict]:
    report = folder / "results.json"
    command = [sys.executable, "-m", "warpproof", "prove", path, "--jobs", "1", "--no-settings", "--json", report]
    subprocess.run(command, stdout=subprocess.DEVNULL, env=os.environ | {"WARPPROOF_CACHE_DIR": str(folder)})
    return json.loads(report.read_text())["results"]


def print_growth(folder: Path) -> None:
    print("| Threads | Rows, at most | Columns, at most | Verdict | Seconds |\n|---|---|---|---|---|")
    for place, (threads, rows, cols) in enumerate([(64, 1, 1), *SHAPES]):
        path = folder / f"shape_{place}.py"
        path.write_text(CLAIM.format(threads=threads, rows=rows, cols=cols, source=str(KERNELS)))
        (result,) = proved(path, folder)
        if place:
            print(f"| {threads} | {rows:,} | {cols:,} | {result['verdict']} | {result['seconds']:.2f} |", flush=True)


def print_times(path: Path, folder: Path) -> None:
    results = proved(path, folder)
    seconds, slowest = [each["seconds"] for each in results], max(results, key=lambda each: each["seconds"])
    decided = sum(each["verdict"] in ("proved", "refuted") for each in results)
    print(
        f"{path}: {decided} of {len(results)} decided, median {statistics.median(seconds):.2f} s, "
        f"slowest {slowest['seconds']:.1f} s ({slowest['name']}), with compiling"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        print_growth(Path(name))
        for path in sys.argv[1:]:
            print_times(Path(path), Path(name))
    print(f"Largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
