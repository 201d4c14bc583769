"""The plain data of the coverage table."""

from dataclasses import dataclass
from typing import Literal

from warpproof.reports import CoveredFunction

Branch = Literal["CUDA", "ROCm", "SYCL", "host"]


@dataclass(frozen=True, kw_only=True)
class Row:
    """One function of a header. Its claims are those whose `Result.models` name one of its models."""

    header: str  # as it is included, such as "xetla/common.hpp"
    function: str  # as the header spells it; several with one model are joined by ", "
    models: tuple[str, ...] = ()  # such as "xetla.gcd"
    tied: tuple[Branch, ...] = ()  # the branches whose model is proved equal to the compiled source
    read: tuple[Branch, ...] = ()  # the branches that are modelled by reading
    reason: str = ""  # why it has no model: it computes nothing

    def __post_init__(self) -> None:
        if bool(self.models) == bool(self.reason):
            raise ValueError(f"{self.function} needs either models or the reason that it computes nothing")
        if self.models and not self.branches:
            raise ValueError(f"{self.function} needs its branches, each as tied or as read")

    @property
    def branches(self) -> tuple[Branch, ...]:
        return self.tied + self.read

    def covered(self) -> CoveredFunction:
        return CoveredFunction(
            header=self.header,
            function=self.function,
            models=list(self.models),
            tied=list(self.tied),
            read=list(self.read),
            reason=self.reason,
        )
