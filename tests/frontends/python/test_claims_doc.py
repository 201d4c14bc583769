import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / name for name in ("README.md", "docs/claims.md")]
BLOCKS = [block for page in PAGES for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)]
# An excerpt of a file in examples/ is tested with that file.
EXAMPLES = [block for block in BLOCKS if not any(block in file.read_text() for file in ROOT.glob("examples/*.py"))]


@pytest.mark.parametrize("index", range(len(EXAMPLES)))
def test_the_example_runs_and_its_assertions_hold(index, tmp_path):
    assert "\nassert " in EXAMPLES[index]
    (tmp_path / "example.py").write_text(EXAMPLES[index])
    runpy.run_path(str(tmp_path / "example.py"))
