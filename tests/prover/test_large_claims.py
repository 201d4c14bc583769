"""Claims far deeper or wider than Python's stack still get their verdict."""

import pytest

from gpuspec import f32, integer, maximum, u8, u32, uint, where
from warpproof import arbitrary, assume, claim, prove

DEPTH = 1100
RARE = 0x9E3779B9
STEPS = {
    "product": lambda x, y, i: x * y + i,
    "quotient": lambda x, y, i: (x + i) // (y | 1),
    "selection": lambda x, y, i: where(y == i, u32(i), x),
    "extreme": lambda x, y, i: maximum(maximum(x, y + i), u32(i)),
    "truncation": lambda x, y, i: u32(uint(33)(x) + uint(33)(y)) ^ i,
    "unbounded": lambda x, y, i: u32(integer(x) + integer(y) - i),
    "float": lambda x, y, i: where(y > i, f32.from_bits(x) + 1.0, f32.from_bits(y)).bits,
}


@pytest.mark.parametrize("step", STEPS)
def test_a_deep_claim_with_a_fault_at_one_input(step):
    @claim
    def deep(x: u32, y: u32):
        value = x
        for i in range(DEPTH):
            value = STEPS[step](value, y, i)
        return (value != value + (x ^ y)) | (x == y) & (x * RARE != 12345)

    result = prove(deep)
    assert result.verdict == "refuted", result.message


def test_many_assumptions_that_share_no_input_and_that_samples_never_meet():
    @claim
    def false_where_they_hold(y: u32):
        assume(arbitrary(uint(12), "x", lanes=400) * 0x779 == 123)
        return y != 77

    result = prove(false_where_they_hold, timeout=600)
    assert result.verdict == "refuted"
    assert result.counterexample.inputs["y"] == hex(77)


def test_a_long_chain_of_conditions():
    @claim
    def chained(x: u8):
        holds = x >= 0
        for i in range(DEPTH):
            holds = holds & (u32(x) != 256 + i) | (u32(x) == 9000 + i)
        return holds

    assert prove(chained).verdict == "proved"
