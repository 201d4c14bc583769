"""The random programs of tests/simt once more, as PTX text and on warps of 32 lanes."""

from compiled.ptx_lowering import LoweredToPtx
from simt.random_programs import random_program
from simt.trials import judge


def test_verdicts_agree_with_the_interpreter():
    outcomes = {seed: judge(random_program(seed), LoweredToPtx) for seed in range(20_000, 20_025)}
    assert {seed: outcome.wrong for seed, outcome in outcomes.items() if outcome.wrong} == {}
    verdicts = [outcome.verdict for outcome in outcomes.values()]
    assert min(verdicts.count("proved"), verdicts.count("refuted")) >= 4
