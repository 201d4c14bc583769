"""The rest of `.ci/check-lowest`: the strategies, the shims, a claim in PTX, the progress display, and a cluster."""

import pty
import subprocess
import sys
from pathlib import Path

from distributed import LocalCluster
from hypothesis import find

from warpproof.core.options import CompileOptions
from warpproof.frontends.ptx.compiler import compile_ptx
from warpproof.testing import arrays, member_masks

PROVE = [sys.executable, "-m", "warpproof", "prove", "--no-cache", "--timeout", "180"]

assert find(member_masks(), lambda mask: mask > 1)
assert find(arrays("float32"), lambda values: len(values) > 1).size == 2

SHIMMED = """
#include <cfloat>
#include <cuda/cmath>
#include <cuda/ptx>
static_assert(cuda::std::is_same_v<cuda::std::uint64_t, unsigned long>);
static_assert(FLT_MAX == cuda::std::numeric_limits<float>::max());
"""
compile_ptx(SHIMMED, "shimmed.cu", CompileOptions(compiler="nvrtc"), debug=False)

source = Path("claims/average.cu")
Path("average.ptx").write_text(compile_ptx(source.read_text(), str(source), CompileOptions(), debug=False))
_, terminal = pty.openpty()
subprocess.run([*PROVE, "average.ptx"], stdout=terminal, check=True)

with LocalCluster(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as cluster:
    subprocess.run([*PROVE, "average.ptx", "--scheduler", cluster.scheduler_address], check=True)
