"""Splits a claim's inputs into the cases for which Triton runs different code."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gpuspec import Float, Value, boolean, integer
from gpuspec.terms import BOOL, FALSE, INT, TRUE, Op, Term, const, evaluate
from gpuspec.terms import build as T
from gpuspec.values.integers import Whole
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.compiled.buffers import Launches, Pointer, describe
from warpproof.core.errors import LimitReached
from warpproof.core.options import Options
from warpproof.core.results import Location
from warpproof.frontends.triton.binding import DIVISOR, INTEGER_RANGES, TYPES, Tensor
from warpproof.prover import Questions

MAX_CASES = 256
_MAX_CONSTANTS = 16  # values of one constexpr
_SECONDS = 10.0
_NEVER_ENDS = 1e9  # seconds; the claim's own limit stops the questions


class Choice(NamedTuple):
    when: Term
    example: Any  # Triton treats all values of the case as it does this one


def _within(number: Term, low: int, high: int) -> Term:
    return T.and_(T.sle(const(INT, low), number), T.sle(number, const(INT, high)))


def _is_multiple(number: Term) -> Term:
    return (integer.of(number) % DIVISOR == 0).term


def _either(condition: Term, yes: Any, no: Any) -> list[Choice]:
    return [Choice(condition, yes), Choice(T.not_(condition), no)]


def integer_choices(number: Term) -> list[Choice]:
    """They exclude each other, and cover all that fits 64 bits."""
    is_one = T.eq(number, const(INT, 1))
    choices, narrower = [], FALSE
    for low, high in INTEGER_RANGES:
        fits, multiple = T.and_(_within(number, low, high), T.not_(narrower)), high + 1 - DIVISOR
        choices.append(Choice(T.all_of([fits, T.not_(_is_multiple(number)), T.not_(is_one)]), multiple + 1))
        choices.append(Choice(T.and_(fits, _is_multiple(number)), multiple))
        narrower = T.or_(narrower, _within(number, low, high))
    return [*choices, Choice(is_one, 1)]


def fixed_inputs(when: Term) -> dict[Term, Term]:
    """Those that have one value in a case, such as a size of 1."""
    fixed = {}
    for number, value in (part.args for part in ordered_conjuncts(when) if part.op is Op.EQ):
        variable = number.args[0] if number.op in (Op.SIGNED_VALUE, Op.UNSIGNED_VALUE) else number
        if variable.op is Op.VAR and value.value is not None:
            fixed[variable] = const(variable.sort, value.value)
    return fixed


def rebuilt(like: tuple[Any, ...], parts: list[Any]) -> tuple[Any, ...]:
    return type(like)(*parts) if hasattr(like, "_fields") else tuple(parts)


class Cases:
    """A case is dropped only if it is shown impossible. That the others cover every input is proved with the launch."""

    def __init__(self, launches: Launches, kernel: str, location: Location) -> None:
        self._launches, self._kernel, self._location = launches, kernel, location
        memory_mb = launches.tracer.compile.memory_mb or Options.memory_mb
        self._oracle = Questions(Options(timeout=_NEVER_ENDS, memory_mb=memory_mb))

    def is_possible(self, when: Term) -> bool:
        return when is TRUE or not (when is FALSE or self._oracle.excludes(T.and_(self._launches.tracer.context, when)))

    def limited(self, count: int) -> None:
        if count > MAX_CASES:
            raise LimitReached(
                f"Triton may compile {self._kernel} in more than {MAX_CASES} ways. Narrow the integer arguments: "
                "assume that a size is above 1 or a multiple of 16, or pass one value for equal strides",
                self._location,
                limit="size",
            )

    def _constants(self, value: Value, what: str) -> list[Choice]:
        self._launches.tracer.require_defined(value, self._location)
        if value.sort is BOOL:
            return _either(value.term, True, False)
        if not isinstance(value, Whole):
            raise TypeError(f"{what} is compiled in, so it is a Python value, and not {describe(value)}")
        number, others = integer(value).term, self._launches.tracer.context
        found: list[int] = []
        while self._oracle.feasible(others, _SECONDS) is not False:
            if len(found) == _MAX_CONSTANTS or (point := self._oracle.model(others, _SECONDS)) is None:
                raise TypeError(
                    f"{what} is compiled in, so it may have at most {_MAX_CONSTANTS} values; "
                    'list them, as in @claim(over={"block": (128, 256)})'
                )
            found.append(int(evaluate([number], point)[0]))
            others = T.and_(others, T.ne(number, const(INT, found[-1])))
        return [Choice(T.eq(number, const(INT, each)), each) for each in sorted(found)]

    def _tensors(self, pointer: Pointer, what: str) -> list[Choice]:
        pointer.in_claim("kernel")
        if (dtype := TYPES.get(pointer.type.__name__)) is None:
            raise TypeError(f"{what} is a buffer of {pointer.type.__name__}, which Triton has no type for; use u8")
        is_aligned = _is_multiple(
            pointer.byte_offset if pointer.buffer.alignment >= DIVISOR else T.unsigned_value(pointer.address)
        )
        return _either(is_aligned, Tensor(dtype, 0), Tensor(dtype, 1))

    def _of_leaf(self, value: Any, what: str, *, is_constant: bool) -> list[Choice]:
        if isinstance(value, Pointer):
            if is_constant:
                raise TypeError(f"{what} is compiled in, so it is a Python value, and not a buffer")
            return self._tensors(value, what)
        if not isinstance(value, Value):
            if hasattr(value, "data_ptr") or (hasattr(value, "shape") and not is_constant):
                raise TypeError(f"{what} is {describe(value)}; pass a buffer(...) or a Python number")
            return [Choice(TRUE, value)]
        if is_constant:
            return self._constants(value, what)
        if isinstance(value, boolean | Float):
            return [Choice(TRUE, False if isinstance(value, boolean) else 0.0)]
        number = self._launches.whole_number(value, what, self._location)
        fits = _within(number, INTEGER_RANGES[1][0], INTEGER_RANGES[2][1])
        if self.is_possible(T.not_(fits)):
            self._launches.require(fits, "launch", f"{what} does not fit 64 bits", self._location)
        return integer_choices(number)

    def choices(self, value: Any, what: str, *, is_constant: bool) -> list[Choice]:
        if not isinstance(value, tuple):
            return [each for each in self._of_leaf(value, what, is_constant=is_constant) if self.is_possible(each.when)]
        parts = [self.choices(part, what, is_constant=is_constant) for part in value]
        return [Choice(when, rebuilt(value, examples)) for when, examples in self.combinations(parts)]

    def combinations(self, parts: list[list[Choice]], when: Term = TRUE) -> Iterator[Choice]:
        """Each possible way to take one choice from each part."""
        found = [Choice(when, [])]
        for choices in parts:
            joined = [
                Choice(T.and_(when, choice.when), [*examples, choice.example])
                for when, examples in found
                for choice in choices
            ]
            found = [each for each in joined if len(choices) == 1 or self.is_possible(each.when)]
            self.limited(len(found))
        return iter(found)
