"""`buffer`: device memory in a claim, and the record of the launches that use it."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, get_args

from gpuspec import Value, boolean, integer, tracing
from gpuspec.terms import BOOL, FALSE, INT, Term, bits, const, substitute, variables
from gpuspec.terms import build as T
from gpuspec.values.integers import Whole
from warpproof.compiled.source_lines import with_source_lines
from warpproof.core.errors import Stopped
from warpproof.core.limits import DEADLINE
from warpproof.core.obligation import Obligation
from warpproof.core.options import Options
from warpproof.core.results import Location
from warpproof.frontends.python.source import caller_location
from warpproof.frontends.python.tracer import Tracer, outside_loops
from warpproof.kernels import launch as described
from warpproof.kernels.launch import Launch, Read, Role
from warpproof.kernels.pointers import ADDRESS
from warpproof.kernels.sequence import TRUSTS, launches_are_safe
from warpproof.prover import Questions

_MAX_BYTES = 1 << 62
_FITS = "each buffer has fewer than 2^62 bytes"
_NEVER_ENDS = 1e9  # seconds
_SHARE_OF_QUESTIONS = 0.75  # of the time that is left; with the rest, an unknown can say which check stays open


@dataclass
class Launches:
    """What one trace of a claim has launched."""

    tracer: Tracer
    buffers: list[described.Buffer] = field(default_factory=list)
    steps: list[Launch | Read] = field(default_factory=list)
    uncalled: dict[object, Location] = field(default_factory=dict)  # each k[grid, block] that has had no arguments

    @staticmethod
    def of(caller: str) -> "Launches":
        tracer = outside_loops(caller)
        launches = tracer.shared.setdefault(Launches, Launches(tracer))
        assert isinstance(launches, Launches)
        tracer.completes = launches._obligation
        return launches

    def _obligation(self, own: Obligation) -> Obligation:
        for location in self.uncalled.values():
            raise Stopped("this launch is never made; give it its arguments, as in k[grid, block](x, n)", location)
        passed = {each for step in self.steps if isinstance(step, Launch) for each in step.buffers}
        for each in self.buffers:
            if each.role == "out" and each not in passed:
                raise Stopped('no launch gets this "out" buffer, so nothing would write it', each.location)
            each.name = each.name or f"buffer {each.number + 1}"
        seconds = min((DEADLINE.get() - time.monotonic()) * _SHARE_OF_QUESTIONS, _NEVER_ENDS)
        oracle = Questions(Options(timeout=seconds, memory_mb=self.tracer.compile.memory_mb or Options.memory_mb))
        outcome = launches_are_safe(own, self.buffers, self.steps, oracle)
        if any(isinstance(step, Launch) for step in self.steps):
            tracing.trust(TRUSTS)
            self.tracer.checked |= dict.fromkeys(outcome.checked)
        self.tracer.caveats |= dict.fromkeys(outcome.caveats)
        return with_source_lines(outcome.obligation)

    def require(self, holds: Term, cause: str, message: str, location: Location) -> None:
        """What follows in the claim may count on it."""
        self.tracer.add(holds, "undefined", message, location, cause=cause)
        self.tracer.context = T.and_(self.tracer.context, holds)

    def whole_number(self, value: Any, what: str, location: Location) -> Term:
        """As an unbounded integer."""
        if (
            isinstance(value, bool | boolean)
            or not (isinstance(value, Whole) or hasattr(type(value), "__index__"))
            or (isinstance(value, Value) and not isinstance(value, Whole))
        ):
            raise TypeError(f"{what} must be an integer, not {describe(value)}")
        number = integer(value if isinstance(value, Whole) else int(value))
        self.tracer.require_defined(number, location)
        return number.term


def describe(value: Any) -> str:
    if isinstance(value, Pointer):
        return "a buffer"
    return (
        "None"
        if value is None
        else f"a {type(value).__name__}"
        if isinstance(value, Value)
        else f"a Python {type(value).__name__}"
    )


def stored(value: Value) -> Term:
    return T.from_bool(value.term, bits(8)) if value.sort is BOOL else value.term


class Pointer:
    """A buffer, or a place in one: `x + 4` is four elements on, and `x[i]` is an element as it is now."""

    __array_ufunc__ = None  # so that a NumPy integer leaves the sum to `__radd__`

    def __init__(self, launches: Launches, buffer: described.Buffer, kind: type[Value], start: Term) -> None:
        self.launches, self.buffer, self.type, self._start = launches, buffer, kind, start

    def __repr__(self) -> str:
        return f"<buffer of {self.type.__name__}>"

    def __iter__(self) -> Any:
        raise TypeError("a buffer has no end to iterate to; state one element with i = arbitrary(...) and x[i]")

    def __eq__(self, other: object) -> bool:
        raise TypeError("buffers are compared by element, with i = arbitrary(...) and x[i] == y[i]")

    __hash__ = object.__hash__

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError("only a launch writes a buffer; give it `fill` or `where`, or assume(x[i] == value)")

    def in_claim(self, caller: str) -> Launches:
        if Launches.of(caller) is not self.launches:
            raise ValueError("this buffer was made by another claim; call buffer() inside the claim that uses it")
        return self.launches

    @property
    def address(self) -> Term:
        return T.add(self.buffer.base, T.mul(T.wrap(self._start, 64), const(ADDRESS, self.buffer.element_size)))

    @property
    def byte_offset(self) -> Term:
        """From the buffer's start, as an integer."""
        return T.mul(self._start, const(INT, self.buffer.element_size))

    def _moved(self, elements: Any, location: Location, sign: int = 1) -> "Pointer":
        distance = self.in_claim("buffer").whole_number(elements, "what is added to a buffer", location)
        return Pointer(self.launches, self.buffer, self.type, T.add(self._start, T.mul(distance, const(INT, sign))))

    def __add__(self, elements: Any) -> "Pointer":
        return self._moved(elements, caller_location())

    __radd__ = __add__

    def __sub__(self, elements: Any) -> "Pointer":
        return self._moved(elements, caller_location(), -1)

    def take_name(self, frame: FrameType | None, otherwise: str) -> None:
        """That of a variable which holds the buffer, in the caller or further out."""
        names = []
        while frame is not None and not self.buffer.name:
            holders = [(n, v) for n, v in frame.f_locals.items() if isinstance(v, Pointer) and v.buffer is self.buffer]
            if not frame.f_globals.get("__name__", "").startswith("warpproof."):
                names += [name for name, pointer in holders if pointer._start.value == 0]
            frame = frame.f_back
        taken = {*self.launches.tracer.inputs, *[each.name for each in self.launches.buffers]}
        candidates = [*names, otherwise, f"{otherwise} (buffer {self.buffer.number + 1})"]
        self.buffer.name = self.buffer.name or next(name for name in candidates if name not in taken)

    def __getitem__(self, index: Any) -> Any:
        launches, buffer, location = self.in_claim("buffer"), self.buffer, caller_location()
        tracer = launches.tracer
        self.take_name(sys._getframe(1), f"buffer {buffer.number + 1}")
        place = T.add(self._start, launches.whole_number(index, "a buffer's index", location))
        within = T.and_(T.sle(const(INT, 0), place), T.slt(place, buffer.count))
        launches.require(within, "bounds", f"the claim reads {buffer.name} out of bounds", location)
        is_untouched = not any(isinstance(step, Launch) and buffer in step.buffers for step in launches.steps)
        if buffer.role == "in" or (is_untouched and not buffer.starts_unset):
            element = buffer.initial(T.wrap(place, 64))
        else:
            element = tracing.nondeterministic("overapproximation", f"an element of {buffer.name}", buffer.sort)
            read = Read(
                buffer=buffer,
                index=place,
                variable=element,
                reached=tracer.context,
                checks_before=len(tracer.checks),
                location=location,
            )
            launches.steps.append(read)
        return self.type.of(T.ne(element, const(element.sort, 0)) if self.type is boolean else element)


def _restriction(kind: type[Value], where: Callable[[Any], Any] | None, sort: Any) -> Callable[[Term], Term] | None:
    element = tracing.nondeterministic("overapproximation", "any element", sort)
    allowed = [T.ule(element, const(sort, 1))] if kind is boolean else []
    if where is not None:
        said = where(kind.of(T.ne(element, const(sort, 0)) if kind is boolean else element))
        if not isinstance(said, boolean | bool):
            raise TypeError(f"where must give a condition, as `lambda v: v < n` does, not {describe(said)}")
        condition = boolean.coerce(said)
        nondeterministic = [v for v in variables([condition.term]) if v.param.kind != "input" and v is not element]
        if T.any_of(condition.faults.values()) is not FALSE or nondeterministic:
            raise ValueError("where must have one meaning for every element; leave out what may be undefined")
        allowed.append(condition.term)
    return (lambda value: substitute([T.all_of(allowed)], {element: value})[0]) if allowed else None


def buffer(
    type: type[Value],
    count: Any,
    role: Role = "inout",
    *,
    where: Callable[[Any], Any] | None = None,
    fill: Any = None,
    align: int = 256,
) -> Pointer:
    """`count` elements of device memory, for the launches of a claim.

    "in" holds any values and may not be written, and "inout" may. "out" starts unset, and the first launch that gets
    it must write all of it. "scratch" starts unset. `where` restricts each initial element, and `fill` sets them all.
    """
    launches, location, kind = Launches.of("buffer"), caller_location(), type
    tracer, sort = launches.tracer, getattr(kind, "sort", None)
    if (
        sort is None
        or not issubclass(kind, Value)
        or (sort is not BOOL and (sort is INT or sort.width not in (8, 16, 32, 64, 128)))
    ):
        raise TypeError(
            f"a buffer's type is one of whole bytes, such as f32, u8 or bf16, not {getattr(kind, '__name__', kind)!r}"
        )
    sort = bits(8) if sort is BOOL else sort
    if role not in get_args(Role):
        raise ValueError(f'a buffer\'s role is "in", "out", "inout" or "scratch", not {role!r}')
    if not isinstance(align, int) or align < 1 or align.bit_count() != 1 or align > 1 << 30:
        raise ValueError(f"align is a number of bytes that is a power of two, such as 16, not {align!r}")
    if align < sort.width // 8:
        raise ValueError(f"align is at least an element's {sort.width // 8} bytes; for less, make a buffer of u8")
    if (where is not None or fill is not None) and role in ("out", "scratch"):
        raise ValueError(f'an "{role}" buffer starts unset; for `where` or `fill`, make it "inout"')
    if where is not None and fill is not None:
        raise ValueError("give a buffer `where` or `fill`, not both")
    length = launches.whole_number(count, "a buffer's length", location)
    if length.value is not None and not 0 <= length.value * sort.width // 8 < _MAX_BYTES:
        raise ValueError(f"a buffer cannot have {length.value} elements; give a length from 0, of under 2^62 bytes")
    message = "a buffer's length is negative; assume that it is not, and multiply sizes as integer(a) * integer(b)"
    launches.require(T.sle(const(INT, 0), length), "launch", message, location)
    filling = None if fill is None else kind.coerce(fill)
    if filling is not None:
        tracer.require_defined(filling, location)
    made = described.Buffer(
        number=len(launches.buffers),
        name="",
        type="u8" if kind is boolean else kind.__name__,
        sort=sort,
        count=length,
        role=role,
        alignment=align,
        where=None if filling is not None or role in ("out", "scratch") else _restriction(kind, where, sort),
        fill=None if filling is None else stored(filling),
        location=location,
    )
    launches.buffers.append(made)
    tracer.context = T.and_(tracer.context, T.slt(made.size, const(INT, _MAX_BYTES)))
    tracer.assumptions[_FITS] = None
    if made.where is not None:
        # If no element is allowed, the buffer is empty.
        first = made.where(made.initial(const(ADDRESS, 0)))
        tracer.context = T.and_(tracer.context, T.implies(T.slt(const(INT, 0), length), first))
        if where is not None:
            tracer.assumptions[location.text] = None
    return Pointer(launches, made, kind, const(INT, 0))
