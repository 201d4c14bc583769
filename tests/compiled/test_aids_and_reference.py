"""wp_reference.h against Python's references, WP_SHOW, and the example that needs every aid."""

from functools import partial
from pathlib import Path

import pytest

from compiled.expectations import cases, check
from gpuspec import Lanes, boolean, f16, f32, f64, formats, reference, s8, s32, same_bits, same_float, u8, u32, u64
from warpproof import arbitrary, assume, claim, cuda_function, prove
from warpproof.compiled.tasks import load_tasks
from warpproof.core.options import CompileOptions
from warpproof.reports.explain import explain, facts_text

pytestmark = pytest.mark.usefixtures("nvrtc")
GCD = Path(__file__).parents[2] / "examples/gcd.cu"
AIDS = Path(__file__).parent / "cases/aids.cu"
function = partial(cuda_function, ["cuda_fp16.h", "warpproof.cuh"])
FORMATS = {name: getattr(formats, name) for name in ("e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "ue8m0")} | {"f16": f16}
ROUNDINGS = ("rn", "rna", "rz", "rm", "rp")
OVERFLOWS = {"saturating": True, "overflowing": False}
# Every rounding in the formats whose overflow differs, and one in the others.
MODES = [(name, rounding, "overflowing") for name in ("e4m3", "e5m2") for rounding in ROUNDINGS]
MODES += [(name, "rp" if name == "ue8m0" else "rn", "saturating") for name in FORMATS] + [
    ("ue8m0", "rz", "overflowing")
]
ENCODE = {mode: function("wp::encode<wp::{}, wp::{}, wp::{}>(x)".format(*mode), {"x": f32}, u32) for mode in MODES}
DECODE = {name: function(f"wp::decode<wp::{name}>(code)", {"code": u32}, f32) for name in FORMATS}
TF32 = function("wp::round_to_tf32<wp::rna, wp::overflowing>(x)", {"x": f32}, f32)
ULPS = {kind: function("uint64_t(wp::ulp_distance(a, b))", {"a": kind, "b": kind}, u64) for kind in (f16, f32, f64)}
CLOSE = function("wp::is_close(a, b, 0.25, 0.5)", {"a": f16, "b": f16}, boolean)
DIVIDE = {
    name: function(f"int(wp::{name}(a, b))", {"a": s8, "b": s8}, s32) for name in ("floor_div", "ceil_div", "round_up")
}
CONFLICT_FREE = function("wp::is_conflict_free((const double*)size_t(at))", {"at": Lanes[u32]}, boolean)


def holds(body):
    result = prove(claim(body), timeout=600)
    assert result, facts_text(explain(result))


@pytest.mark.parametrize("mode", MODES, ids="-".join)
def test_encode_is_pythons(mode):
    def body(x: f32):
        wanted = formats.encode(x, FORMATS[mode[0]], rounding=mode[1], saturate=OVERFLOWS[mode[2]])
        assume(~x.is_nan() | (mode[0] != "f16"))  # Python leaves the bits of that NaN open
        return ENCODE[mode](x) == u32(wanted.bits)

    holds(body)


@pytest.mark.parametrize("name", FORMATS)
def test_decode_is_pythons(name):
    def body():
        code = arbitrary(FORMATS[name], "code")
        return same_float(DECODE[name](u32(code.bits)), formats.decode(code))

    holds(body)


def test_tf32_is_pythons():
    def body(x: f32):
        return same_bits(TF32(x), formats.round_to_tf32(x, rounding="rna", saturate=False))

    holds(body)


@pytest.mark.parametrize("kind", ULPS)
def test_ulp_distance_is_pythons(kind):
    def body():
        a, b = arbitrary(kind, "a"), arbitrary(kind, "b")
        return ULPS[kind](a, b) == reference.ulp_distance(a, b)

    holds(body)


def test_is_close_is_pythons():
    def body(p: u8, q: u8):
        a, b = (f16(formats.decode(formats.e5m2.from_bits(code))) for code in (p, q))
        return CLOSE(a, b) == reference.is_close(a, b, 0.25, 0.5)

    holds(body)


@pytest.mark.parametrize("name", DIVIDE)
def test_division_is_pythons(name):
    def body(a: s8, b: s8):
        assume(b > 0 if name == "round_up" else b != 0)
        return DIVIDE[name](a, b) == getattr(reference, name)(s32(a), s32(b))

    holds(body)


def test_bank_conflicts_are_pythons():
    def body(stride: u8):
        at = Lanes(u32(stride) * 8 * lane for lane in range(32))
        return CONFLICT_FREE(at) == reference.is_conflict_free(at, size=8)

    holds(body)


@pytest.mark.parametrize("file", ["aids.cu", "reference.cu"])
def test_nvrtc_takes_the_header(file):
    """By default nvcc would step in, and hide it."""
    assert load_tasks(AIDS.with_name(file), CompileOptions(compiler="nvrtc", debug_build=False))


def test_a_counterexample_shows_what_its_thread_passed_before_it_failed(tmp_path):
    file = tmp_path / "shown.cu"
    file.write_text("""#include <warpproof.cuh>
        WP_CLAIM_THREADS(shown, 4, int n) {
          for (int i = 0; i < 2; ++i) WP_SHOW(int(threadIdx.x) - 10 * i);
          if (n != 7) WP_SHOW(n);
          WP_SHOW(n * 0.5f);
          WP_ASSERT(n != 7 || threadIdx.x != 2);
          WP_SHOW(n + 1);
        }""")
    (result,) = check(file, CompileOptions(), "refuted", "assertion", "", "shown")
    shown = [(each.text, each.value.type, each.value.bits) for each in result.counterexample.shown]
    index = "int(threadIdx.x) - 10 * i"
    assert shown == [(index, "s32", "0x2"), (index, "s32", "0xfffffff8"), ("n * 0.5f", "f32", "0x40600000")]
    assert "n * 0.5f = 0x40600000 (3.5)" in facts_text(explain(result))


@pytest.mark.slow
@pytest.mark.parametrize("case", cases(AIDS), ids=lambda case: case[-1])
def test_the_aids_work_on_llvm_ir(compiler_for, case):
    compiler_for("host")
    check(AIDS, CompileOptions(arch="host"), *case)


@pytest.mark.slow
@pytest.mark.parametrize("is_deepgemms", [False, True], ids=["a loop", "DeepGEMM's recursion"])
def test_euclids_algorithm_is_proved_for_every_pair(request, is_deepgemms):
    options = CompileOptions(include_dirs=(request.getfixturevalue("shared") / "headers",) if is_deepgemms else ())
    results = check(GCD, options, "proved", "", "", "gcd_is_the_gcd")
    assert [result.lemmas for result in results] == [[f"step_keeps_divisors[uint{n}_t]"] for n in (32, 64)]
