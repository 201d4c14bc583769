"""One block of CUTLASS's multistage GEMM: copies, waits, a swizzle and tensor cores."""

import sysconfig
from pathlib import Path

import pytest

from warpproof.core.options import CompileOptions, Options
from warpproof.run.discovery import find_tasks
from warpproof.run.job import run_task

CUTLASS = Path(sysconfig.get_path("purelib"), "cutlass_library/source/include")
CLAIM = """
from gpuspec import f16, f32, integer, s32
from warpproof import assume, buffer, claim, kernel

tile = kernel("cutlass_tile.cuh", "tile")

@claim
def multiplies(chunks: s32):
    assume({sizes})
    a, b = (buffer(f16, integer(chunks) * 8 * 64, "in") for _ in range(2))
    tile[1, 128](a, b, buffer(f32, 64 * 64, "out"), 8 * chunks)
"""


@pytest.mark.slow
@pytest.mark.skipif(not CUTLASS.is_dir(), reason="needs the headers of nvidia-cutlass")
@pytest.mark.parametrize(
    ("define", "sizes", "outcome"),
    [
        ("CLEARING=kZfill", "(chunks >= 1) & (chunks <= 1024)", ("proved", None)),
        ("WITHOUT_WAITS", "chunks == 16", ("refuted", "race")),
    ],
)
def test_a_tile_is_safe_only_with_its_waits(nvrtc, tmp_path, define, sizes, outcome):
    (tmp_path / "tile.py").write_text(CLAIM.format(sizes=sizes))
    folders = (CUTLASS, Path(__file__).with_name("cases"))
    options = CompileOptions(arch="sm_80", include_dirs=folders, defines=(define,), debug_build=False)
    (task,) = find_tasks([tmp_path / "tile.py"], options)
    result = run_task(task, Options(timeout=900, compile=options))
    assert (result.verdict, result.counterexample and result.counterexample.cause) == outcome, result.message
