"""Library code as its users include it, and the compiler's own routines."""

import random
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from gpuspec import u64
from warpproof import cuda_function
from warpproof.compiled.tasks import load_tasks
from warpproof.core.options import CompileOptions, Options
from warpproof.run.job import run_task

CUTLASS = Path(sysconfig.get_path("purelib"), "cutlass_library/source/include")
CUTE_CLAIMS = """
#include <cute/layout.hpp>
#include <warpproof.cuh>
using namespace cute;
template <int kRowStride>
__device__ void check_layout(int i) {
  WP_ASSUME(i >= 0 && i < 128);
  auto layout = make_layout(make_shape(_8{}, _16{}), make_stride(_16{}, _1{}));
  auto [row, column] = idx2crd(i, shape(layout));
  WP_ASSERT_EQ(layout(i), row * kRowStride + column);
}
WP_CLAIM(row_major, int i) { check_layout<16>(i); }
WP_CLAIM(wrong_stride, int i) { check_layout<8>(i); }
"""


@pytest.mark.skipif(not CUTLASS.is_dir(), reason="needs the headers of nvidia-cutlass")
def test_cute_compiles_with_nvrtc(nvrtc, tmp_path):
    (tmp_path / "layouts.cu").write_text(CUTE_CLAIMS)
    settings = CompileOptions(include_dirs=(CUTLASS,), debug_build=False)
    tasks = load_tasks(tmp_path / "layouts.cu", settings)
    assert [run_task(task, Options(timeout=120, compile=settings)).verdict for task in tasks] == ["proved", "refuted"]


def test_the_compilers_128_bit_division_is_exact(nvrtc):
    """It adds a borrow as if it were a carry, and so shows how the chip keeps that flag."""
    divide = cuda_function(
        [],
        "wp::uwide q = (wp::uwide(a1) << 64 | a0) / (wp::uwide(b1) << 64 | b0); q1 = q >> 64; q0 = q;",
        dict.fromkeys(("a1", "a0", "b1", "b0"), u64),
        outputs={"q1": u64, "q0": u64},
    )
    generator = random.Random(1)
    a, b = ([generator.getrandbits(generator.randint(1, 128)) or 1 for _ in range(500)] for _ in range(2))

    def halves(numbers):
        return np.array([divmod(number, 1 << 64) for number in numbers], np.uint64).T

    wanted = halves([x // y for x, y in zip(a, b, strict=True)])
    assert np.array_equal(divide(*halves(a), *halves(b)), wanted)
