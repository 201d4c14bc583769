"""The five upstream headers need nothing but the shims that the repository ships."""

import shutil
from pathlib import Path

import pytest

from catalogue.faults import claims_of
from warpproof import prove
from warpproof_catalogue.coverage import ROWS

SHIMS = Path(__file__).parents[2] / "proofs" / "shims"


@pytest.mark.slow
@pytest.mark.parametrize("topic", ["source_deepgemm", "source_pytorch", "source_xetla"])
def test_a_tie_is_proved_with_the_upstream_headers_and_the_shims(topic, shared, tmp_path):
    for header in {row.header for row in ROWS}:
        (tmp_path / header).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(shared / "headers" / header, tmp_path / header)
    tie = next(iter(claims_of(topic).values())).members()[0]
    result = prove(tie, include_dirs=[tmp_path, SHIMS], timeout=120)
    assert result.verdict == "proved", result.message
