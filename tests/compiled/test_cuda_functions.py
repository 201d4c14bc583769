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
__device__ inline unsigned twice(unsigned a) { return 2 * a; }
template <class T> __device__ auto plus(T a, short b) { return a + b; }
inline unsigned bit(unsigned n) { return 1u << n; }
__constant__ unsigned scale;
__device__ unsigned level, count = 7;
__device__ inline unsigned reading() { return scale + level; }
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


@pytest.mark.parametrize(
    ("code", "parameters", "returns", "message"),
    [
        ("x * x", {"x": u64}, u32, "does not give the type declared as its result"),
        ("int(x)", {"x": u32}, u32, "does not give the type declared as its result"),
        ("return 2ull * x;", {"x": u32}, u32, "Each `return` must give the type"),
        ("if (x) return x; return -1;", {"x": u32}, u32, "Each `return` must give the type"),
        ("return x;", {"x": f16}, f32, "Each `return` must give the type"),
        ("return 0.1;", {}, f32, "Each `return` must give the type"),
        ("lib::twice", {"x": u64}, u32, "would convert a parameter"),
        ("lib::twice", {"x": s32}, u32, "would convert a parameter"),
        ("lib::plus", {"x": s32, "y": s32}, s32, "would convert a parameter"),
    ],
)
def test_nothing_is_converted_silently(load, code, parameters, returns, message):
    with pytest.raises(UsageError, match=message):
        load(code, parameters, returns, preamble=f"// {code} {parameters}")(*[1] * len(parameters))


def test_what_loses_nothing_is_taken(load):
    constant = load("if (x > 9) return 0; return x;", {"x": u32}, u32, preamble="// lossless")
    widened = load("lib::twice", {"x": u8}, u32, preamble="// lossless")
    deduced = load("lib::plus", {"x": u64, "y": u8}, u64, preamble="// lossless")
    overloaded = load("max", {"x": u64, "y": u64}, u64, preamble="// lossless")
    assert (constant(10), constant(9), widened(255)) == (0, 9, 510)
    assert (deduced(2**40, 1), overloaded(2**40, 1)) == (2**40 + 1, 2**40)


def test_calls_see_the_same_variables_until_one_writes(load):
    inferred, explicit = load("lib::reading"), load("lib::scale + lib::level", {}, u32, preamble="// variables")
    count = load("lib::count + 0", {}, u32, preamble="// variables")
    store = load("lib::level = lib::count = x", {"x": u32}, u32, preamble="// variables")

    @claim(over={"writes": [False, True], "reads": ["level", "count"]})
    def unchanged(x: u32, writes, reads):
        before = inferred() if reads == "level" else 7
        if writes:
            store(x)
        return before == (explicit() if reads == "level" else count())

    assert [prove(member).verdict for member in unchanged.members()] == ["proved", "proved", "unknown", "unknown"]


def test_host_code_is_guarded_in_a_claim_and_on_numbers(load):
    bit = load("lib::bit", {"n": u32}, u32, preamble="// host")

    @claim(over={"end": [32, 33]})
    def is_no_three(n: u32, end):
        assume(n < end)
        return bit(n) != 3

    assert [prove(member).verdict for member in is_no_three.members()] == ["proved", "unsupported"]
    with pytest.raises(Exception, match="host code"):
        bit(32)


def test_the_header_is_the_one_on_the_path_as_it_is_now(nvrtc, tmp_path, monkeypatch):
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "value.h").write_text("#define VALUE 1\n")
    (tmp_path / "second/value.h").write_text('#include "inner.h"\n')
    (tmp_path / "second/inner.h").write_text("#define VALUE 2\n")
    value = cuda_function("value.h", "VALUE + 0", {}, s32, include_dirs=["first", "second"])
    seen = [value()]
    for name, text in (("second/inner.h", "#define VALUE 3\n"), ("first/value.h", "#define VALUE 4\n")):
        (tmp_path / name).write_text(text)
        seen.append(value())
    assert seen == [2, 3, 4]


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
    real = wrappers.load_unit
    monkeypatch.setattr(wrappers, "load_unit", lambda *a, **k: compiles.append(a) or real(*a, **k))
    one, two = (load(f"a + {n}", {"a": u32}, u32, preamble="// shared") for n in (1, 2))
    assert (one(1), two(1), one(2), len(compiles)) == (2, 3, 3, 1)
    broken, sound = (load(code, {"a": u32}, u32, preamble="// mixed") for code in ("nonsense(a)", "~a"))
    assert sound(0) == 0xFFFFFFFF
    with pytest.raises(UsageError, match="nonsense"):
        broken(0)


def test_the_architecture_can_be_chosen(load):
    assert load("__CUDA_ARCH__ + a", {"a": s32}, s32, arch="sm_80")(0) == 800
    with pytest.raises(ValueError, match="another architecture"):
        load("f", arch="sm_80", flags=["-arch=sm_90"])
    with pytest.raises(ValueError, match="__CUDA_ARCH__ is the compiler's"):
        load("f", defines=["__CUDA_ARCH__=800"])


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
