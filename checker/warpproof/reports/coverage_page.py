"""`python -m warpproof.reports.coverage_page` is another name for `python -m warpproof.pages.coverage`."""

import runpy

if __name__ == "__main__":
    runpy.run_module("warpproof.pages.coverage", run_name="__main__")
