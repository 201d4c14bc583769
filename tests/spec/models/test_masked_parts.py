import numpy as np
import pytest

from gpuspec import join_bits, u8
from gpuspec.evaluator import Program
from gpuspec.terms import variables
from warpproof.prover.normal import normalise


@pytest.mark.parametrize(("mask", "inputs"), [(0x3F, 1), (0xFF, 1), (0x1FF, 2), (0x3E, 2), (0xF0F, 2)])
def test_a_mask_of_the_low_part_forgets_the_high_part(mask, inputs):
    high, low = u8.variable("high"), u8.variable("low")
    (normal,) = normalise([(join_bits(high, low) & mask).term])
    every = np.arange(1 << 16, dtype=np.uint16)
    columns = {high.term: (every >> 8).astype(np.uint8), low.term: every.astype(np.uint8)}
    assert np.array_equal(Program([normal]).run(columns, len(every))[0], every & mask)
    assert len(variables([normal])) <= inputs
