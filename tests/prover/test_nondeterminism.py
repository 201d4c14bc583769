"""Enumeration leaves out nondeterministic values that cannot change the result, and only those."""

import pytest

from gpuspec import f16, same_bits, u8, u32, where
from warpproof import assume, claim
from warpproof.core.options import Options
from warpproof.frontends.python.translate import claim_task
from warpproof.prover import decide
from warpproof.solvers.session import Session


def quotient(n, d):
    return where(d == 0, u32.unspecified("a division by zero"), u32(n) // u32(d))


def guarded(n: u8, d: u8):
    return (d == 0) | (quotient(n, d) <= u32(n))


def only_right_when_the_value_is_zero(n: u8, d: u8):
    return quotient(n, d) <= u32(n)


def numbers_keep_their_bits(x: f16):
    assume(~x.is_nan())
    return same_bits(x * 1.0, x)


def only_right_for_the_canonical_nan(x: f16):
    return same_bits(x * 1.0, x * 1.0)


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (guarded, "proved"),
        (numbers_keep_their_bits, "proved"),
        (only_right_when_the_value_is_zero, "unknown"),
        (only_right_for_the_canonical_nan, "unknown"),
    ],
)
def test_enumeration_alone(function, verdict):
    task = claim_task(claim(function), Options().compile)
    result = decide(task.draft, task.build(), Session(Options()), frozenset({"enumeration"}))
    assert result.verdict == verdict
    gave_up = "gave up: it depends on too many nondeterministic values" in {run.outcome for run in result.steps}
    assert gave_up == (verdict == "unknown")
