import ml_dtypes
import numpy as np
import pytest
from hypothesis import given

from gpuspec import cuda, f32, formats, model, u32
from warpproof.testing import arrays, assert_matches, edge_values, warps


@model
def scaled(x: f32, factor: f32) -> f32:
    return x * factor


@pytest.fixture(scope="module")
def cupy():
    module = pytest.importorskip("cupy", reason="needs CuPy and a GPU")
    if not module.cuda.is_available():
        pytest.skip("needs a GPU")
    return module


@pytest.fixture(params=["torch", "torch.cuda"])
def torch_library(request):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    if request.param == "torch.cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


def elementwise(cupy, body):
    source = f'extern "C" __global__ void run(const float* x, float factor, float* y) {{ int i = blockIdx.x; {body} }}'
    kernel = cupy.RawKernel(source, "run")

    def call(x, factor):
        y = cupy.empty_like(x)
        kernel((x.size,), (1,), (x, np.float32(factor), y))
        return y

    return call


def test_cupy_flushes_subnormals_by_default_and_that_is_caught(cupy):
    x = cupy.asarray(edge_values(f32))
    exact = elementwise(cupy, 'asm("mul.rn.f32 %0, %1, %2;" : "=f"(y[i]) : "f"(x[i]), "f"(factor));')
    assert_matches(exact, scaled, x, 1.0)
    with pytest.raises(AssertionError, match=r"argument 0: 0x00000001 = 1e-45 \(subnormal\)"):
        assert_matches(elementwise(cupy, "y[i] = x[i] * factor;"), scaled, x, 1.0)


def test_a_warp_kernel_on_drawn_inputs(cupy):
    source = 'extern "C" __global__ void run(unsigned* x) { x[threadIdx.x] = __shfl_xor_sync(~0u, x[threadIdx.x], 4); }'
    kernel = cupy.RawKernel(source, "run")

    def butterfly(x, lane_mask):
        kernel((1,), (32,), (x,))
        return x

    @given(warps(u32))
    def check(lane_mask, x):
        assert_matches(butterfly, cuda.shfl_xor, x, lane_mask, library="cupy")

    check(4)
    with pytest.raises(AssertionError, match="differs"):
        check(2)


def test_torch_conversions(torch_library):
    import torch

    @given(arrays(f32))
    def check(x):
        assert_matches(lambda x: x.to(torch.bfloat16), cuda.float2bfloat16, x, library=torch_library)

    check()
    with pytest.raises(AssertionError, match="wanted:     0x7e = 448"):
        assert_matches(
            lambda x: (x * 0).to(torch.float8_e4m3fn),
            lambda x: formats.encode(x, formats.e4m3, rounding="rn", saturate=True),
            np.float32([1000]),
            library=torch_library,
        )


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, np.float32, np.uint32, np.int64, bool])
def test_torch_keeps_every_bit(torch_library, dtype):
    x = edge_values(dtype).reshape(2, -1)
    assert_matches(lambda x: x.T, np.transpose, x, nans="bits", library=torch_library)
