"""A sample of what benchmarks/interleavings.py runs, and proof that it would catch a fault in the executor."""

import pytest

from simt.planted_faults import FAULTS, PIPELINE_FAULTS, planted
from simt.random_pipelines import random_pipeline
from simt.random_programs import random_program
from simt.trials import judge

# A seed that catches each. After a change to the generator, `benchmarks/interleavings.py --planted` finds new ones.
CAUGHT_BY = {
    "a barrier waits for nobody": 29,
    "a number may be used again at once": 23,
    "threads may be at different barriers": 29,
    "warps are not counted": 291,
    "a barrier of a few orders the block": 23,
    "a barrier of a few orders nothing": 113,
    "a barrier in a branch always orders": 17,
    "an absent lane is forgiven": 146,
    "all stores are equal": 14,
    "no stores are equal": 35,
    "no load is used": 14,
    "every load is used": 13,
    "a store forgets earlier loads": 20,
    "atomics come in the order of threads": 184,
    "volatile accesses come in the order of the code": 26,
    "a join keeps one side's values": 17,
}
PIPELINE_CAUGHT_BY = {
    "an mbarrier does not track copies": 6,
    "a wait completes nothing": 12,
    "every step comes after the last phase": 13,
    "a phase ends when it is waited for": 13,
    "a fence orders nothing": 18,
    "a bulk copy need not be waited for": 21,
    "a copy is its thread's own access": 28,
    "every load acquires": 67,
    "every write releases": 77,
    "a wait completes one group too many": 79,
    "bytes are not counted": 80,
    "a warp that only arrives hears from the others": 140,
    "a warp may arrive again at once": 140,
    "a load sees what all writes have released": 255,
    "the order within a phase does not matter": 390,
}


def test_verdicts_agree_with_the_interpreter():
    outcomes = {seed: judge(random_program(seed)) for seed in range(10_000, 10_100)}
    assert {seed: outcome.wrong for seed, outcome in outcomes.items() if outcome.wrong} == {}
    verdicts = [outcome.verdict for outcome in outcomes.values()]
    assert min(verdicts.count("proved"), verdicts.count("refuted")) >= 20


def test_lanes_that_meet_at_two_instructions_are_not_blamed_for_what_follows():
    assert judge(random_program(1141))[:2] == ("holds", "unsupported")


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault_is_caught(fault):
    program = random_program(CAUGHT_BY[fault])
    assert not judge(program).wrong
    with planted(fault):
        assert judge(program).wrong


def test_verdicts_on_pipelines_agree_with_the_interpreter():
    outcomes = {seed: judge(random_pipeline(seed)) for seed in range(30)}
    assert {seed: outcome.wrong for seed, outcome in outcomes.items() if outcome.wrong} == {}
    verdicts = [outcome.verdict for outcome in outcomes.values()]
    assert min(verdicts.count("proved"), verdicts.count("refuted")) >= 10


@pytest.mark.parametrize("fault", PIPELINE_FAULTS)
def test_planted_fault_is_caught_in_a_pipeline(fault):
    program = random_pipeline(PIPELINE_CAUGHT_BY[fault])
    assert not judge(program).wrong
    with planted(fault):
        assert judge(program).wrong
