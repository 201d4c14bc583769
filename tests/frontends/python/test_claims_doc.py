import re
import runpy
from pathlib import Path

import pytest

PAGES = [Path(__file__).parents[3] / name for name in ("README.md", "docs/claims.md")]
EXAMPLES = [example for page in PAGES for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)]


@pytest.mark.parametrize("index", range(len(EXAMPLES)))
def test_the_example_runs_and_its_assertions_hold(index, tmp_path):
    assert "\nassert " in EXAMPLES[index]
    (tmp_path / "example.py").write_text(EXAMPLES[index])
    runpy.run_path(str(tmp_path / "example.py"))
