"""The oracle beside hand-written NumPy, on a million elements. Exits with 1 if it is over twice as slow."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpuspec import cuda, deepgemm, drjit

COUNT = 1_000_000
ROUNDS = 25
LIMIT = 2.0


def byte_perm(x: Any, y: Any, s: Any) -> Any:
    both = y.astype(np.uint64) << 32 | x
    result = np.zeros_like(x)
    for i in range(4):
        result |= ((both >> ((s >> 4 * i & 7) << 3)).astype(np.uint32) & 0xFF) << 8 * i
    return result


def div_rem(divisor: Any, n: Any) -> Any:
    magic, shift, value = divisor
    high = (n.astype(np.uint64) * magic >> 32).astype(np.uint32)
    quotient = (((n - high) >> 1) + high) >> shift
    if np.ndim(magic):
        quotient = np.where(magic == 0, n >> shift, quotient)
    return quotient, n - quotient * value


def fast_log2_ceil(x: Any) -> Any:
    bits = x.view(np.uint32)
    return ((bits >> 23) - 127 + (bits & 0x7FFFFF != 0)).view(np.int32)


def best_times(*functions: Callable[[], Any]) -> list[float]:
    """The least CPU time of each, with their runs interleaved so that both meet the same machine."""
    best = [float("inf")] * len(functions)
    for _ in range(ROUNDS):
        for index, function in enumerate(functions):
            start = time.process_time()
            function()
            best[index] = min(best[index], time.process_time() - start)
    return best


def main() -> int:
    x, y, s = np.random.default_rng(0).integers(1, 1 << 32, (3, COUNT), np.uint32)
    cases: list[tuple[str, Any, Any, tuple[Any, ...]]] = [
        ("byte_perm", cuda.byte_perm, byte_perm, (x, y, s)),
        ("div_rem, one divisor", drjit.div_rem, div_rem, (drjit.make_divisor(7), x)),
        ("div_rem, a divisor each", drjit.div_rem, div_rem, (drjit.make_divisor(np.maximum(y >> s % 32, 1)), x)),
        ("fast_log2_ceil", deepgemm.fast_log2_ceil, fast_log2_ceil, (x.view(np.float32),)),
    ]
    ratios = []
    print(f"{'':26}{'oracle':>10}{'NumPy':>10}{'ratio':>8}")
    for name, model, by_hand, arguments in cases:
        np.testing.assert_array_equal(model(*arguments), by_hand(*arguments))
        ours, theirs = best_times(partial(model, *arguments), partial(by_hand, *arguments))
        ratios.append(ours / theirs)
        print(f"{name:26}{ours * 1e3:7.2f} ms{theirs * 1e3:7.2f} ms{ratios[-1]:8.2f}")
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
