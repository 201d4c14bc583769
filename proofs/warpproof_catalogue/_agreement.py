"""What it means for a model of arithmetic to match compiled code."""

from typing import Any

from gpuspec import Float, Lanes, Value, boolean, each_lane, implies, is_defined, same_bits, same_float
from warpproof import check


def _agree(compiled: Value, modelled: Value) -> boolean:
    if isinstance(compiled, Float) and isinstance(modelled, Float):
        return implies(is_defined(modelled), same_float(compiled, modelled))
    return implies(is_defined(modelled), same_bits(compiled, modelled))


def check_tie(compiled: Any, modelled: Any) -> None:
    """Wherever the model is defined, so is the compiled code, and their results differ at most in a NaN's bits."""
    if isinstance(modelled, tuple):
        for compiled_part, modelled_part in zip(compiled, modelled, strict=True):
            check_tie(compiled_part, modelled_part)
    else:
        check(each_lane(_agree, compiled, modelled) if isinstance(modelled, Lanes) else _agree(compiled, modelled))
