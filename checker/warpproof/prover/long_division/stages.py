"""Long division by one positive divisor D. A stage is a dividend X, and has three values:

    quotient = X / D        remainder = X % D        digit = whether the quotient is odd

A term of the user's that follows from them is a `Reading`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from gpuspec.terms import BOOL, Op, Term, bits, const
from gpuspec.terms import build as T


@dataclass(frozen=True, eq=False)
class Start:
    """X is a value below D, so it is its own remainder."""

    value: Term

    @cached_property
    def pieces(self) -> tuple[Term, ...]:
        return () if self.value.value == 0 else (self.value,)


@dataclass(frozen=True, eq=False)
class Step:
    """X is the parent's with one more bit at its low end."""

    parent: "Stage"
    bit: Term

    @cached_property
    def pieces(self) -> tuple[Term, ...]:
        """Neighbouring bits of one term, or of a constant, join into one piece."""
        higher = self.parent.pieces
        if higher and (joined := T.concat(higher[-1], self.bit)).op is not Op.CONCAT:
            return (*higher[:-1], joined)
        return (*higher, self.bit)


@dataclass(frozen=True, eq=False)
class Merge:
    """X is that of one stage or another, as after a loop with several exits."""

    condition: Term
    then: "Stage"
    otherwise: "Stage"

    @cached_property
    def pieces(self) -> tuple[Term, ...]:
        a, b = dividend(self.then), dividend(self.otherwise)
        width = max(a.sort.width, b.sort.width)
        return (T.ite(self.condition, T.resize(a, width), T.resize(b, width)),)


Stage = Start | Step | Merge


def dividend(stage: Stage) -> Term:
    return T.concat(*stage.pieces) if stage.pieces else const(bits(1), 0)


class Values(Protocol):
    """The three values of a stage, as terms."""

    divisor: Term

    def remainder(self, stage: Stage) -> Term: ...

    def digit(self, stage: Stage) -> Term: ...

    def quotient(self, stage: Stage) -> Term: ...


class Exact:
    """By their definitions."""

    def __init__(self, divisor: Term) -> None:
        self.divisor = divisor

    def _operands(self, stage: Stage) -> tuple[Term, Term]:
        whole = dividend(stage)
        width = max(whole.sort.width, self.divisor.sort.width)
        return T.resize(whole, width), T.resize(self.divisor, width)

    def remainder(self, stage: Stage) -> Term:
        return T.resize(T.urem(*self._operands(stage)), self.divisor.sort.width)

    def digit(self, stage: Stage) -> Term:
        return T.bit(self.quotient(stage), 0)

    def quotient(self, stage: Stage) -> Term:
        return T.udiv(*self._operands(stage))


Kind = Literal["remainder", "unrestored", "digit", "quotient"]
REMAINDERS = "remainder", "unrestored"


class Reading(NamedTuple):
    """What a term holds. `unrestored` is the remainder of non-restoring division: less D where the digit is 0."""

    stage: Stage
    kind: Kind
    shift: int = 0  # of a quotient
    below: Term | None = None  # bits of the dividend that are yet to be divided, and stand below a remainder
    arms: tuple[int, int] = (1, 0)  # the term's values for the digits 1 and 0

    def spelled(self, like: Term, values: Values) -> Term:
        sort, stage = like.sort, self.stage
        if self.kind == "digit":
            return T.ite(values.digit(stage), const(sort, self.arms[0]), const(sort, self.arms[1]))
        assert sort is not BOOL
        if self.kind == "quotient":
            return T.shl(T.resize(values.quotient(stage), sort.width), const(sort, self.shift))
        remainder = values.remainder(stage)
        remainder = T.resize(remainder if self.below is None else T.concat(remainder, self.below), sort.width)
        if self.kind == "remainder":
            return remainder
        return T.sub(remainder, T.ite(values.digit(stage), const(sort, 0), T.resize(values.divisor, sort.width)))
