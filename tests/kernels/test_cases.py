"""Each claim in cases/ has its verdict above it, as `# expect: refuted (race)`. A message may follow a colon."""

import re
import runpy
from functools import cache
from pathlib import Path

import pytest

from warpproof import prove

_EXPECTATION = re.compile(r"# expect: ([\w-]+)(?: \((.*?)\))?(?:: (.*))?\n@claim.*\ndef (\w+)")
_ALLOWED = {"not-proved": ("refuted", "unknown", "unsupported"), "not-refuted": ("proved", "unknown", "unsupported")}
FILES = sorted((Path(__file__).parent / "cases").glob("*.py"))
CASES = [(file, *found) for file in FILES for found in _EXPECTATION.findall(file.read_text())]
names_in = cache(runpy.run_path)


def test_every_claim_has_an_expectation():
    assert len(CASES) == sum(len(re.findall("^@claim", file.read_text(), re.MULTILINE)) for file in FILES)


@pytest.mark.parametrize(("file", "verdict", "causes", "message", "name"), CASES, ids=[case[-1] for case in CASES])
def test_verdict(nvrtc, file, verdict, causes, message, name):
    result = prove(names_in(str(file))[name], timeout=300)
    said = result.counterexample.message if result.counterexample else result.message
    assert "ran out of time" not in said
    assert result.verdict in _ALLOWED.get(verdict, (verdict,)), said
    assert message in said
    if verdict == "refuted":
        assert result.counterexample.cause in causes.split("|"), said
