"""Time a report of 5,000 claims: `python benchmarks/report_page.py RESULTS.json`, whose results are repeated."""

import itertools
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

from warpproof.core.results_file import read_run
from warpproof.reports.page import render

CLAIMS = 5000
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def main(results_file: str) -> None:
    run = read_run(results_file)
    results = [replace(r, name=f"c{i}_{r.name}") for i, r in zip(range(CLAIMS), itertools.cycle(run.results))]
    start = time.perf_counter()
    html = render(replace(run, results=results, paths=()))
    print(f"{'render':16}{time.perf_counter() - start:6.2f} s, {len(html) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = Path(folder, "report.html")
        file.write_text(html, encoding="utf-8")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps = {
            "open": lambda: page.goto(file.as_uri()),
            "first search": lambda: page.fill("#search", "shfl"),
            "next search": lambda: page.fill("#search", "div"),
            "clear": lambda: page.fill("#search", ""),
            "filter": lambda: page.select_option("#verdict", "proved"),
        }
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            page.evaluate(PAINTED)
            print(f"{name:16}{time.perf_counter() - start:6.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
