"""What GPU primitives compute, bit for bit: a typed term language, and models written in it."""

import importlib
from types import ModuleType

from gpuspec.oracle import UndefinedError, is_defined, model
from gpuspec.values.base import Value, all_of, any_of, boolean, implies
from gpuspec.values.floats import Float, bf16, f16, f32, f64
from gpuspec.values.functions import (
    bit_cast,
    join_bits,
    maximum,
    minimum,
    same_bits,
    same_float,
    trunc_div,
    trunc_rem,
    where,
)  # fmt: skip
from gpuspec.values.integers import (
    Int,
    SInt,
    UInt,
    integer,
    s8,
    s16,
    s32,
    s64,
    s128,
    sint,
    u8,
    u16,
    u32,
    u64,
    u128,
    uint,
)  # fmt: skip
from gpuspec.values.lanes import Lanes, each_lane, lane_ids
from gpuspec.values.loops import Loop
from gpuspec.values.selection import select

__all__ = [
    "Float", "Int", "Lanes", "Loop", "SInt", "UInt", "UndefinedError", "Value",
    "all_of", "any_of", "bf16", "bit_cast", "boolean", "each_lane", "f16", "f32", "f64", "implies", "integer",
    "is_defined", "join_bits", "lane_ids", "maximum", "minimum", "model", "s8", "s16", "s32", "s64", "s128",
    "same_bits", "same_float", "select", "sint", "trunc_div", "trunc_rem", "u8", "u16", "u32", "u64", "u128", "uint",
    "where",
]  # fmt: skip

# Loaded on first use, so that `gpuspec.cuda.byte_perm` needs no import of its own.
_MODULES = (
    "cuda", "cutlass", "deepgemm", "dividers", "drjit", "formats",
    "hip", "ptx", "pytorch", "reference", "sycl", "xetla",
)  # fmt: skip


def __getattr__(name: str) -> ModuleType:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
