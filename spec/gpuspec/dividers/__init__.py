"""Division by an invariant divisor, as libdivide, CUTLASS, PyTorch and llama.cpp do it. Dr.Jit's is in `drjit`."""

from gpuspec.dividers.libdivide import (
    Libdivide,
    libdivide_s32_branchfree_do,
    libdivide_s32_branchfree_gen,
    libdivide_s32_do,
    libdivide_s32_gen,
    libdivide_u32_branchfree_do,
    libdivide_u32_branchfree_gen,
    libdivide_u32_do,
    libdivide_u32_gen,
    libdivide_u64_do,
    libdivide_u64_gen,
)
from gpuspec.dividers.round_up import (
    FastDivmod,
    IntDivider,
    cutlass_fast_divmod,
    cutlass_make_fast_divmod,
    llama_fast_div_modulo,
    llama_init_fastdiv_values,
    pytorch_divmod,
    pytorch_make_int_divider,
)

__all__ = [
    "FastDivmod", "IntDivider", "Libdivide", "cutlass_fast_divmod", "cutlass_make_fast_divmod",
    "libdivide_s32_branchfree_do", "libdivide_s32_branchfree_gen", "libdivide_s32_do", "libdivide_s32_gen",
    "libdivide_u32_branchfree_do", "libdivide_u32_branchfree_gen", "libdivide_u32_do", "libdivide_u32_gen",
    "libdivide_u64_do", "libdivide_u64_gen", "llama_fast_div_modulo", "llama_init_fastdiv_values",
    "pytorch_divmod", "pytorch_make_int_divider",
]  # fmt: skip
