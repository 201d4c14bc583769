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
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CUTLASS.is_dir(), reason="needs the headers of nvidia-cutlass")]


def result_of(folder, sizes):
    """A header in the folder takes the place of CUTLASS's own."""
    (folder / "tile.py").write_text(CLAIM.format(sizes=sizes))
    folders = (folder, CUTLASS, Path(__file__).with_name("cases"))
    options = CompileOptions(arch="sm_80", include_dirs=folders, debug_build=False)
    (task,) = find_tasks([folder / "tile.py"], options)
    return run_task(task, Options(timeout=900, compile=options))


def test_a_tile_is_safe_for_every_k(nvrtc, tmp_path):
    result = result_of(tmp_path, "(chunks >= 1) & (chunks <= 1024)")
    assert result.verdict == "proved", result.message


def test_a_tile_races_without_the_wait_of_its_main_loop(nvrtc, tmp_path):
    header = Path("cutlass/gemm/threadblock/mma_multistage.h")
    (tmp_path / header).parent.mkdir(parents=True)
    (tmp_path / header).write_text((CUTLASS / header).read_text().replace("gmem_wait();", "__syncthreads();", 1))
    result = result_of(tmp_path, "chunks == 16")
    assert (result.verdict, result.counterexample and result.counterexample.cause) == ("refuted", "race"), (
        result.message
    )
