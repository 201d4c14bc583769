"""Which operand DeepGEMM's `ReduceMax` and `ReduceMin` keep when neither wins."""

from gpuspec import boolean, deepgemm, f32, same_bits
from warpproof import assume, claim


@claim
def reduce_extreme_keeps_its_second_operand_in_a_tie(a: f32, b: f32) -> boolean:
    """Of two equal or unordered floats, such as the two zeros or a NaN and a number, both give the second."""
    assume(~(a < b) & ~(a > b))
    return same_bits(deepgemm.reduce_max(a, b), b) & same_bits(deepgemm.reduce_min(a, b), b)
