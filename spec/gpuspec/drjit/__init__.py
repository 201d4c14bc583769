"""Dr.Jit's device-side `common.h`."""

from gpuspec.drjit.arithmetic import add_, fma_, max_, memcpy_cast, min_, mul_, sub_
from gpuspec.drjit.division import Divisor, div_rem, make_divisor, mulhi
from gpuspec.drjit.reductions import reduction, reduction_init, vec_reduce
from gpuspec.drjit.status import load_with_status, store_with_status

__all__ = [
    "Divisor", "add_", "div_rem", "fma_", "load_with_status", "make_divisor", "max_", "memcpy_cast", "min_", "mul_",
    "mulhi", "reduction", "reduction_init", "store_with_status", "sub_", "vec_reduce",
]  # fmt: skip
