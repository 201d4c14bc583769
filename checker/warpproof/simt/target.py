"""What differs from one kind of chip to another."""

from collections.abc import Callable
from dataclasses import dataclass

from gpuspec.terms import Sort, Term, bits

Shape = tuple[int, int, int]


def _unchanged(value: Term) -> Term:
    return value


@dataclass(frozen=True, kw_only=True)
class Target:
    lanes: int  # of a warp
    # Whether the lanes of a warp may run apart once they have diverged, and meet at different instructions.
    independent_threads: bool = True
    # Whether every atomic access and fence that the front end gives has at least the block as its scope.
    releases_within_a_block: bool = False
    max_threads: int = 1024  # of a block
    max_block: Shape = (1024, 1024, 64)
    max_grid: Shape = (2**31 - 1, 65535, 65535)
    max_threads_along_an_axis: int | None = None  # of a whole grid
    max_shared_bytes: int = 48 * 1024  # of a block, static and dynamic together
    max_static_shared_bytes: int = 48 * 1024
    barriers: int = 16  # how many numbers a barrier may have
    # A value as another thread gets it: without what its own thread could still fuse with it.
    seen_by_others: Callable[[Term], Term] = _unchanged

    @property
    def mask_sort(self) -> Sort:
        return bits(self.lanes)
