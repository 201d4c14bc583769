import math

import numpy as np
import pytest

from gpuspec import Lanes, UndefinedError, boolean, f16, f32, integer, s32, u8, u32, u64
from warpproof import UsageError, assume, claim, cuda_function, prove
from warpproof.compiled import wrappers

HEADER = """
#pragma once
namespace lib {
__device__ inline unsigned mean(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
__device__ inline unsigned naive_mean(unsigned a, unsigned b) { return (a + b) / 2; }
__device__ inline bool split(unsigned long long x, unsigned& low, unsigned* high) {
  low = x;
  *high = x >> 32;
  return *high != 0;
}
__device__ inline unsigned gcd(unsigned a, unsigned b) {
  while (b) { unsigned r = a % b; a = b; b = r; }
  return a;
}
template <class T> __device__ T total(T v) {
  for (int m = 16; m; m /= 2) v += __shfl_xor_sync(~0u, v, m);
  return v;
}
__device__ inline bool grows(int a) { return a + 1 > a; }
__device__ inline int checked(int a) { assert(a != 5); return a; }
}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory, nvrtc):
    folder = tmp_path_factory.mktemp("include")
    (folder / "lib.cuh").write_text("#include <assert.h>\n" + HEADER)
    return lambda *args, **kwargs: cuda_function("lib.cuh", *args, include_dirs=[folder], **kwargs)


def test_types_are_read_from_the_function(load):
    assert load("lib::mean")(0xFFFFFFFF, 0xFFFFFFFD) == 0xFFFFFFFE
    assert load("lib::split")(0x500000007) == (True, 7, 5)


def test_arrays_broadcast(load):
    a = np.arange(2**32 - 6, 2**32, dtype=np.uint32).reshape(2, 3)
    got = load("lib::mean", {"a": u32, "b": u32}, u32)(a, b=2**32 - 1)
    assert got.dtype == np.uint32
    assert got.tolist() == ((a.astype(np.uint64) + 2**32 - 1) // 2).tolist()


def test_a_loop_runs_as_long_as_the_arrays_need(load):
    a, b = np.random.default_rng(1).integers(0, 2**32, (2, 50), dtype=np.uint32)
    assert load("lib::gcd", {"a": u32, "b": u32}, u32)(a, b).tolist() == list(map(math.gcd, a.tolist(), b.tolist()))


def test_expressions_statements_and_outputs(load):
    assert load("__half2float(h) * 2", {"h": f16}, f32)(1.5) == 3.0
    assert load("if (up) return uint8_t(x + 1); return x;", {"x": u8, "up": boolean}, u8)(255, True) == 0
    halves = load("lib::split(x, low, &high);", {"x": u64}, outputs={"low": u32, "high": u32})
    assert halves(0x900000002) == (2, 9)


def test_lanes_are_threads(load):
    total = load("lib::total", {"v": Lanes[u32]}, u32)
    values = np.arange(64, dtype=np.uint32).reshape(2, 32)
    assert total(values).tolist() == [[496] * 32, [1520] * 32]

    @claim
    def sums(v: Lanes[u32]):
        return total(v) == sum(v, u32(0))

    assert prove(sums).verdict == "proved"


def test_a_claim_compares_real_code_with_unbounded_integers(load):
    @claim(over={"name": ["mean", "naive_mean"]})
    def is_exact(a: u32, b: u32, name):
        return integer(load(f"lib::{name}")(a, b)) == (integer(a) + integer(b)) // 2

    right, wrong = map(prove, is_exact.members())
    assert (right.verdict, wrong.verdict) == ("proved", "refuted")
    assert "nvrtc" in right.tools


def test_the_debug_build_is_checked_too(load):
    @claim
    def always(a: s32):
        return load("lib::grows")(a)

    result = prove(always)
    assert (result.verdict, result.counterexample.build) == ("refuted", "debug")
    assert result.counterexample.inputs == {"a": "0x7fffffff"}


def test_failures_inside_the_function_travel_with_its_result(load):
    checked = load("lib::checked", {"a": s32}, s32)
    with pytest.raises(UndefinedError, match=r"assert\(\) fails: a != 5 at .*lib.cuh:"):
        checked(5)
    assert checked(np.array([4, 5], np.int32), masked=True).mask.tolist() == [False, True]

    @claim(over={"guarded": [True, False]})
    def is_identity(a: s32, guarded):
        assume((a != 5) | (not guarded))
        return checked(a) == a

    assert [prove(member).verdict for member in is_identity.members()] == ["proved", "refuted"]


def test_each_call_makes_its_own_choices(load):
    quotient = load("a / b", {"a": u32, "b": u32}, u32)

    @claim
    def is_a_function(a: u32, b: u32):
        return quotient(a, b) == quotient(a, b)

    assert prove(is_a_function).counterexample.inputs["b"] == "0x0"


def test_an_output_that_is_never_set_has_no_value(load):
    with pytest.raises(UndefinedError, match="uninitialised"):
        load("int t[4]; t[a & 1] = 1; y = t[a >> 1 & 1];", {"a": u32}, outputs={"y": s32})(1)


def test_a_result_is_never_silently_narrowed(load):
    with pytest.raises(UsageError, match="does not give the type declared as its result"):
        load("x * x", {"x": u64}, u32, preamble="// alone")(3)


def test_a_missing_header_skips_a_claim_and_raises_outside_one(nvrtc):
    absent = cuda_function("no/such.cuh", "f", {"a": u32}, u32)

    @claim
    def uses_it(a: u32):
        return absent(a) == a

    result = prove(uses_it)
    assert result.verdict == "skipped"
    assert "no/such.cuh" in result.message
    with pytest.raises(UsageError, match=r"no/such\.cuh"):
        absent(1)


def test_functions_of_one_header_share_a_compile_but_not_a_fault(load, monkeypatch):
    compiles = []
    real = wrappers.compile_unit
    monkeypatch.setattr(wrappers, "compile_unit", lambda *a, **k: compiles.append(a) or real(*a, **k))
    one, two = (load(f"a + {n}", {"a": u32}, u32, preamble="// shared") for n in (1, 2))
    assert (one(1), two(1), one(2), len(compiles)) == (2, 3, 3, 1)
    broken, sound = (load(code, {"a": u32}, u32, preamble="// mixed") for code in ("nonsense(a)", "~a"))
    assert sound(0) == 0xFFFFFFFF
    with pytest.raises(UsageError, match="nonsense"):
        broken(0)


def test_the_architecture_can_be_chosen(load):
    assert load("__CUDA_ARCH__ + a", {"a": s32}, s32, arch="sm_80")(0) == 800


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((("f", {"a": u32})), "needs `returns`"),
        (("f", {"a": int}, u32), "such as u32"),
        (("f", {"a": integer}, u32), "C\\+\\+"),
    ],
)
def test_bad_declarations_are_refused_at_once(arguments, message):
    with pytest.raises(TypeError, match=message):
        cuda_function("lib.cuh", *arguments)
