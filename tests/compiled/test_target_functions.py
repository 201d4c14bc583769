"""`cuda_function` and the compilers, for other targets than CUDA."""

import numpy as np
import pytest

from gpuspec import Lanes, boolean, f16, f32, s32, u32
from warpproof import UsageError, assume, claim, cuda_function, prove
from warpproof.compiled.tasks import load_tasks
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import clang

# As in ggml: a plain host function beside device code, in a header that only a CUDA compiler takes.
BOTH_SIDES = """
#include <cuda_fp16.h>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>
static uint2 prepare(uint32_t d) {
  if (d == 0) throw std::invalid_argument("no divisor");
#ifdef __CUDA_ARCH__
  return make_uint2(0, 0);
#endif
  return make_uint2(std::numeric_limits<uint32_t>::max() / d, std::min(d, 3u));
}
static __device__ uint32_t estimate(uint32_t n, uint32_t magic) { return __umulhi(n, magic); }
"""
DEVICE_ONLY = "__device__ inline unsigned estimate(unsigned n, unsigned magic) { return __umulhi(n, magic); }"


@pytest.mark.parametrize("name", ["both.cuh", pytest.param("both.h", marks=pytest.mark.slow)])
def test_the_host_prepares_what_the_device_uses(compiler_for, nvrtc, tmp_path, name):
    compiler_for("host")
    (tmp_path / name).write_text(BOTH_SIDES)
    (tmp_path / "device.cuh").write_text(DEVICE_ONLY)
    magic = cuda_function(tmp_path / name, "prepare(d).x", {"d": u32}, u32, arch="host")
    estimate = cuda_function(tmp_path / "device.cuh", "estimate")

    @claim
    def is_close(n: u32):
        assume(n < 1000)
        return n // 7 - estimate(n, magic(7)) <= 1

    @claim
    def is_exact(n: u32):
        return n // 7 == estimate(n, magic(7))

    proof = prove(is_close)
    assert (proof.verdict, prove(is_exact).verdict) == ("proved", "refuted")
    assert {"clang", "nvrtc"} <= proof.tools.keys()
    assert any("the host side of CUDA" in note for note in proof.trusts)


def test_a_signature_is_read_from_host_code(compiler_for, tmp_path):
    compiler_for("host")
    (tmp_path / "a.h").write_text("inline bool split(long x, short& low) { low = x; return x < 0; }")
    negative, low = cuda_function(tmp_path / "a.h", "split", arch="host")(np.array([-2, 65537]))
    assert (negative.tolist(), low.tolist()) == ([True, False], [-2, 1])


def test_a_wave_as_an_oracle(compiler_for, tmp_path):
    compiler_for("gfx90a")
    (tmp_path / "a.h").write_text("__device__ inline __half mirrored(__half x) { return __shfl_xor(float(x), 63); }")
    mirrored = cuda_function(tmp_path / "a.h", "mirrored", {"x": Lanes[f16]}, f16, arch="gfx90a")
    assert mirrored(np.arange(64, dtype=np.float16)).tolist() == list(range(63, -1, -1))


@pytest.mark.parametrize("arch", ["sm_90", "host"])
def test_check_ub_reaches_a_called_function(compiler_for, tmp_path, arch):
    compiler_for(arch, check_ub=True)
    (tmp_path / "a.h").write_text("constexpr unsigned first(int x) {\n  int unused = x + 1;\n  return x;\n}")
    first = cuda_function(tmp_path / "a.h", "first", {"x": s32}, u32, arch=arch)

    @claim
    def is_the_same(x: s32):
        return first(x) == u32(x)

    assert prove(is_the_same).verdict == "proved"
    assert "addition overflows at" in prove(is_the_same, check_ub=True).counterexample.message


SUBNORMAL = "return __builtin_bit_cast(float, __builtin_bit_cast(int, x) >> 10) > 0;"


# What the code generator or the start-up code does, which no instruction shows.
@pytest.mark.parametrize(
    ("arch", "flag", "code"),
    [
        ("host", "-ffp-contract=fast", "#pragma clang fp contract(off)\nconst float p = x * x; return p - x * x == 0;"),
        ("host", "-funsafe-math-optimizations", SUBNORMAL),
        ("gfx90a", "-fgpu-flush-denormals-to-zero", SUBNORMAL),
    ],
)
def test_a_flag_that_reaches_past_the_ir(compiler_for, tmp_path, arch, flag, code):
    compiler_for(arch)
    (tmp_path / "a.h").write_text(f"constexpr bool holds(float x) {{\n{code}\n}}")

    def verdict(*flags):
        holds = cuda_function(tmp_path / "a.h", "holds", {"x": f32}, boolean, arch=arch, flags=flags)

        @claim
        def always(x: f32):
            assume((x > 1) & (x < 1.001))
            return holds(x)

        return prove(always).verdict

    assert (verdict(), verdict(flag) in ("refuted", "unknown")) == ("proved", True)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.hip", CompileOptions(), "--arch gfx90a"),
        ("a.cpp", CompileOptions(), "--arch host"),
        ("a.cpp", CompileOptions(arch="host"), "a claim about host code has one thread"),
        ("a.cpp", CompileOptions(arch="host", defines=("BROKEN",)), r"a\.cpp:3:.*this is broken"),
        ("a.cpp", CompileOptions(arch="host", flags=("-mx32",)), "is for x86_64.*x32.*not for host"),
        ("a.hip", CompileOptions(arch="gfx1100", flags=("-mwavefrontsize64",)), "not for gfx1100 with 32 lanes"),
    ],
)
def test_refusals(compiler_for, tmp_path, name, options, message):
    if options.arch != "sm_90":
        compiler_for(options.arch)
    source = "#include <warpproof.cuh>\n#ifdef BROKEN\n#error this is broken\n#endif\nWP_CLAIM_THREADS(two, 2) {}"
    (tmp_path / name).write_text(source)
    with pytest.raises(UsageError, match=message):
        load_tasks(tmp_path / name, options)


@pytest.mark.parametrize(
    ("arch", "named"), [("host", "clang-19"), ("gfx90a", "clang-19"), ("sycl16", "dpcpp_linux-64")]
)
def test_without_a_compiler_one_line_says_what_to_install(monkeypatch, tmp_path, arch, named):
    monkeypatch.setattr(clang, "programs", lambda *_: iter(()))
    (tmp_path / "a.cpp").write_text("")
    with pytest.raises(UsageError, match=rf"\A[^\n]*install {named}[^\n]*\Z"):
        load_tasks(tmp_path / "a.cpp", CompileOptions(arch=arch))
    (tmp_path / "a.h").write_text("")
    zero = cuda_function(tmp_path / "a.h", "x * 0", {"x": u32}, u32, arch=arch)

    @claim
    def is_zero(x: u32):
        return zero(x) == 0

    result = prove(is_zero)
    assert (result.verdict, named in result.message) == ("skipped", True)
