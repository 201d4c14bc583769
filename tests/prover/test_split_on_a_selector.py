import pytest

from gpuspec import Lanes, cuda, s32, u32, where
from warpproof import assume, claim
from warpproof.core.errors import LimitReached
from warpproof.core.options import Options
from warpproof.frontends.python.translate import claim_task
from warpproof.prover.driver import Driver
from warpproof.solvers.session import Session


def segment_sum(x: Lanes[u32], power: s32, wrong_at):
    assume((power >= -1) & (power <= 5))
    total = x
    for step in range(5):
        total = where((power > step) & (power != wrong_at), total + cuda.shfl_xor(total, 1 << step), total)
    same_segment = [where(power < 0, s32(lane), s32(lane) >> u32(power)) == 0 for lane in range(32)]
    return total[0] == sum(where(inside, value, 0) for inside, value in zip(same_segment, x, strict=True))


def search_for_failure(wrong_at):
    task = claim_task(claim(over={"wrong_at": [wrong_at]})(segment_sum).members()[0], Options().compile)
    search = Driver(Session(Options()), frozenset({"normalisation", "splitting"}))
    return search.find([check.fails for check in task.build().obligations[0].checks]), search.used


def test_a_split_on_the_width_lets_normalisation_finish():
    found, used = search_for_failure(wrong_at=9)
    assert (found, "splitting" in used) == (None, True)


@pytest.mark.parametrize("wrong_at", [1, 5])
def test_the_split_leaves_out_no_value(wrong_at):
    with pytest.raises(LimitReached, match="no step"):
        search_for_failure(wrong_at)
