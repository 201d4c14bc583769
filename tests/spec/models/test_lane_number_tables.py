import numpy as np
import pytest

from gpuspec import UndefinedError, cuda, lane_ids, model, s8, s32, select, u8, u32, uint
from gpuspec.terms import Op, postorder


@model
def pick(index: s8, options: tuple[u32, ...]) -> u32:
    return select(index, options)


@pytest.mark.parametrize("options", [(0,), (0, 1, 2), (0, 1, 2, 3), (0, 1, 3, 2), (1, 2, 3, 4)])
def test_select_gives_the_option_whether_or_not_the_table_counts_up(options):
    picked = pick(np.arange(-2, 6, dtype=np.int8), options, masked=True)
    assert picked.tolist() == [None, None, *options] + [None] * (6 - len(options))
    with pytest.raises(UndefinedError, match="out of range"):
        pick(np.array([len(options)], np.int8), options)


def test_choosing_among_lane_numbers_builds_no_tree():
    chosen = lane_ids().map(u8)[uint(5).variable("index")]
    shuffled = cuda.shfl_xor(lane_ids(), s32.variable("mask"))[3]
    assert sum(term.op is Op.ITE for term in postorder([chosen.term, shuffled.term])) <= 1
