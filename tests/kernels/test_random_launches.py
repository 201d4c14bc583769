"""A sample of what benchmarks/random_launches.py runs, and proof that it would catch a fault in the analysis."""

import pytest

from kernels.planted_faults import FAULTS, planted
from kernels.trials import judge

# A seed that catches each. After a change to the generator, `benchmarks/random_launches.py --planted` finds new ones.
CAUGHT_BY = {
    "nothing is out of bounds": 10,
    "the accesses of a block are ordered": 45,
    "every byte is written": 0,
    "no value is unset": 25,
    "no two threads have one ticket": 41,
    "a stored value has no source": 0,
}


def test_verdicts_agree_with_the_interpreter():
    outcomes = {seed: judge(seed) for seed in range(10_000, 10_050)}
    assert {seed: outcome.wrong for seed, outcome in outcomes.items() if outcome.wrong} == {}
    verdicts = [outcome.verdict for outcome in outcomes.values()]
    assert min(verdicts.count("proved"), verdicts.count("refuted")) >= 10


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault_is_caught(fault):
    assert not judge(CAUGHT_BY[fault]).wrong
    with planted(fault):
        assert judge(CAUGHT_BY[fault]).wrong
