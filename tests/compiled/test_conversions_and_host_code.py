"""What `cuda_function` must not pass off as the user's code: converted arguments, and host code run on the device."""

import pytest

from gpuspec import f16, f32, f64, u16, u32
from warpproof import UsageError, assume, claim, cuda_function, prove

HEADER = """
#include <cuda_fp16.h>
__device__ inline float of_half(__half x) { return x; }
__device__ inline float of_either(__half x) { return 1; }
__device__ inline float of_either(float x) { return 2; }
__device__ inline float of_any(__half x) { return 1; }
template <class T> __device__ auto of_any(T x) { return float(x * 0 + 3); }
__device__ inline float of_two(__half x, __half y) { return 1; }
template <class T> __device__ float of_two(T x, T y) { return 4; }
__device__ inline float scaled(__half x, float y) { return 1; }
"""
HOST = "__host__ inline unsigned bit(unsigned n) { return 1u << n; }"


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    path = tmp_path_factory.mktemp("conversions") / "halves.cuh"
    path.write_text(HEADER)
    return path


@pytest.mark.parametrize("kind", [f32, u16])
def test_no_argument_silently_becomes_a_half(nvrtc, header, kind):
    with pytest.raises(UsageError, match="would convert a parameter"):
        cuda_function(header, "of_half", {"x": kind}, f32, defines=[kind.__name__ + "_ALONE"])(1)


def test_an_overload_that_fits_is_called(nvrtc, header):
    given = [("of_half", f16), ("of_either", f16), ("of_either", f32), ("of_any", f32)]
    functions = [cuda_function(header, name, {"x": kind}, f32) for name, kind in given]
    assert [function(1.0) for function in functions] == [1, 1, 2, 3]


@pytest.mark.parametrize(("kind", "result"), [(f16, 1), (f32, 4), (u32, 4)])
def test_a_template_of_one_type_is_called_beside_an_overload_for_halves(nvrtc, header, kind, result):
    assert cuda_function(header, "of_two", {"x": kind, "y": kind}, f32, defines=["ALIKE"])(1, 1) == result


@pytest.mark.parametrize(
    ("name", "x", "y"), [("of_two", f32, f64), ("of_two", f16, f32), ("of_two", u32, f16), ("scaled", f32, f32)]
)
def test_no_argument_of_two_silently_becomes_a_half(nvrtc, header, name, x, y):
    with pytest.raises(UsageError, match="would convert a parameter"):
        cuda_function(header, name, {"x": x, "y": y}, f32, defines=[f"{name}_{x.__name__}_{y.__name__}"])(1, 1)


def test_a_failure_where_the_host_differs_is_no_refutation(nvrtc, header):
    bit = cuda_function(header, "bit", {"n": u32}, u32, preamble=HOST)

    @claim
    def true_on_x86(n: u32):
        return bit(n) != 0

    @claim
    def false_everywhere(n: u32):
        assume(n > 2)
        return bit(n) > 8

    result = prove(true_on_x86)
    assert (result.verdict, "shifts by its operand's width" in result.message) == ("unsupported", True)
    assert prove(false_everywhere).counterexample.inputs == {"n": "0x3"}
