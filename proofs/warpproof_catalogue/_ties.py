"""Comparing a compiled warp function with its model."""

from gpuspec import Int, Lanes, Value, boolean, each_lane, implies, is_defined, same_bits

MASKS = (0xFFFFFFFF, 0x0F0FFF7E)  # the whole warp, and one with gaps


def shuffle_cases(operand: Lanes[Int]) -> list[tuple[Lanes[Int] | int, int, int]]:
    """Operands, widths and masks: this operand at every width in the whole warp, and 1 in the warp with gaps."""
    return [*((operand, 1 << power, MASKS[0]) for power in range(6)), (1, 8, MASKS[1])]


def by_members(call: str) -> str:
    """C++ in which only the lanes of `mask` make the call, as CUDA demands."""
    return f"if (mask >> threadIdx.x & 1) return {call}; return {{}};"


def matches(compiled: Lanes[Value], modelled: Lanes[Value]) -> Lanes[boolean]:
    """Wherever the model has a result, the compiled function has the same bits."""
    return each_lane(lambda got, wanted: implies(is_defined(wanted), same_bits(got, wanted)), compiled, modelled)
