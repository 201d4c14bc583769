"""`python -m warpproof.reports.findings` is another name for `python -m warpproof.pages.findings`."""

import runpy

if __name__ == "__main__":
    runpy.run_module("warpproof.pages.findings", run_name="__main__")
