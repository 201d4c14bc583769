"""How a search ends early."""

from gpuspec.terms import Term


class Found(Exception):
    """An input that makes a target true. It ends the search from any depth."""

    def __init__(self, point: dict[Term, int], method: str) -> None:
        self.point, self.method = point, method
