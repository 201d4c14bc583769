"""What it means for a model to match compiled code."""

from collections.abc import Callable
from typing import Any

from gpuspec import Float, Int, Lanes, boolean, each_lane, implies, is_defined, same_bits, same_float
from warpproof import check

MASKS = (0xFFFFFFFF, 0x0F0FFF7E)  # the whole warp, and one with gaps


def shuffle_cases(operand: Lanes[Int]) -> list[tuple[Lanes[Int] | int, int, int]]:
    """Operands, widths and masks: this operand at every width in the whole warp, and 1 in the warp with gaps."""
    return [*((operand, 1 << power, MASKS[0]) for power in range(6)), (1, 8, MASKS[1])]


def by_members(call: str) -> str:
    """C++ in which only the lanes of `mask` make the call, as CUDA demands."""
    return f"if (mask >> threadIdx.x & 1) return {call}; return {{}};"


def matches(compiled: Any, modelled: Any, same: Callable[[Any, Any], boolean] = same_bits) -> Any:
    """Wherever the model has a result, the compiled function has the same one."""
    if isinstance(modelled, tuple):
        return tuple(matches(got, wanted, same) for got, wanted in zip(compiled, modelled, strict=True))
    if isinstance(modelled, Lanes):
        return each_lane(matches, compiled, modelled, same)
    return implies(is_defined(modelled), same(compiled, modelled))


def check_tie(compiled: Any, modelled: Any) -> None:
    """As `matches`, for arithmetic, which leaves a NaN's bits open."""
    check(matches(compiled, modelled, lambda a, b: same_float(a, b) if isinstance(b, Float) else same_bits(a, b)))
