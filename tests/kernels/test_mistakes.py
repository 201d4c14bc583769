"""A claim that says less than it seems to is an error, and a counterexample says what it rests on."""

import pytest

from gpuspec import f32, s32, u32
from warpproof import buffer, claim, kernel, prove
from warpproof.core.errors import Skipped
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.claims import ClaimTrial
from warpproof.frontends.python.translate import build_problem

from_lane_one = kernel("cases/traps.cu", "from_lane_one", arch="sm_90")
use_slot = kernel("cases/traps.cu", "use_slot", arch="sm_90")


def launch_is_not_called():
    from_lane_one[1, 32](buffer(u32, 32), 0)
    from_lane_one[1, 64]


def output_goes_to_no_launch():
    buffer(u32, 32, "out")
    from_lane_one[1, 32](buffer(u32, 32), 0)


def buffers_are_compared():
    return buffer(u32, 1) != buffer(u32, 1)


def element_is_assigned():
    buffer(u32, 1)[0] = 1


def elements_are_misaligned():
    buffer(f32, 1, align=2)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (launch_is_not_called, "never made"),
        (output_goes_to_no_launch, "no launch gets"),
        (buffers_are_compared, "compared by element"),
        (element_is_assigned, "only a launch writes"),
        (elements_are_misaligned, "at least an element"),
    ],
)
def test_a_mistake_is_an_error(body, words):
    result = prove(claim(body), timeout=600)
    assert result.verdict == "error"
    assert words in result.message


@claim
def slot_is_never_set():
    use_slot[1, 1](buffer(s32, 1))


def test_a_counterexample_names_the_variable_that_it_leaves_at_zero():
    assert "slot at zero" in prove(slot_is_never_set, timeout=600).counterexample.message


def test_a_cross_check_does_not_sample_an_over_approximation():
    with pytest.raises(Skipped, match="not sampled"):
        ClaimTrial(build_problem(slot_is_never_set, CompileOptions()))
