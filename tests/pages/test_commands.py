import subprocess
import sys

import pytest


@pytest.mark.parametrize(("released", "page"), [("findings", "findings"), ("coverage_page", "coverage")])
def test_the_released_commands_reach_the_generators(released, page):
    done = subprocess.run([sys.executable, "-m", f"warpproof.reports.{released}"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        f"usage, from the repository's root: python -m warpproof.pages.{page} docs\n",
    )
