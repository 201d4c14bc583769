"""Models beside SYCL's CPU device."""

import pytest

from gpuspec import sycl, u32
from warpproof.core.options import CompileOptions
from warpproof.crosscheck import SyclPair
from warpproof.crosscheck.on_sycl.backend import checks_of
from warpproof.crosscheck.trial import Settings
from warpproof_catalogue import sycl_pairs


@pytest.mark.slow
def test_the_device_tells_a_right_model_from_a_wrong_one(compiler_for):
    compiler_for("sycl16")
    right = [
        each for each in sycl_pairs() if each.name in ("sycl.select_from_group[u32,lanes=16]", "sycl.fill_async[u16]")
    ]
    code = "sycl::select_from_group(item.get_sub_group(), values, source ^ 1)"
    wrong = SyclPair(sycl.select_from_group, code, dtype=u32, lanes=16, values={"values": [range(16)], "source": [0]})
    absent = SyclPair(sycl.byte_level_permute, "f(x)", header="no_such_header.h")
    results = [check.run(Settings(examples=100)) for check in checks_of([*right, wrong, absent], CompileOptions())]
    assert [each.verdict for each in results] == ["sampled", "sampled", "refuted", "skipped"], results
    assert results[0].method == "checked on a CPU device"
    assert results[0].tools["sycl device"]
