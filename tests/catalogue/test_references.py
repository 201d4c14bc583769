import pytest

from warpproof.crosscheck.pairs import plain_check
from warpproof.crosscheck.trial import Settings
from warpproof.testing.claims import failure_text
from warpproof_catalogue import reference_pairs


@pytest.mark.parametrize("pair", reference_pairs(), ids=lambda pair: pair.name)
def test_model_agrees_with_its_independent_implementation(pair):
    result = plain_check(pair).run(Settings(examples=300))
    assert result.verdict == "sampled", failure_text(result)
