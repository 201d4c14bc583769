"""One access to memory by a group of threads: where it lands, and every way in which it can fail."""

from collections.abc import Iterator
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.memory.contents import Contents, Span, exact_span
from warpproof.simt.memory.history import Request
from warpproof.simt.memory.offsets import address
from warpproof.simt.memory.regions import AddressSpace, Pointee, Region, Touch
from warpproof.simt.recorder import Failure, Recorder
from warpproof.simt.states import State

OUT_OF_SCOPE = "a local variable or a temporary is accessed after its lifetime has ended"
_LONGEST = (1 << 63) - 1
_ROW = 16  # bytes, as `ldmatrix` and asynchronous copies move them
_FLAG, _ALIVE = exact_span(0, 1), const(bits(8), 1)


class Landing(NamedTuple):
    group: Group
    when: Term  # tells this landing from the same threads' others
    region: Region
    span: Span  # of the whole access, or of its first part if it must be taken in parts


def _misplaced(request: Request, pointee: Pointee) -> tuple[Failure, str] | None:
    region = pointee.region
    if region is None and pointee.offset.value is not None:
        return "bounds", "an access through a pointer that is null, dangling or from another space"
    if region is None:
        return "unsupported", "an access through a pointer that is not derived from a parameter or a variable"
    # A function that takes its parameter's address gets a local one.
    if request.space not in (None, region.space) and (request.space, region.space) != ("local", "param"):
        return "undefined", f"an access to {request.space} memory with the address of {region.name}"
    if request.writes and region.space == "const":
        return "bounds", "a write to constant memory"
    return None


def is_multiple(value: Term, size: int) -> Term:
    return T.eq(T.and_(value, address(size - 1)), address(0))


def gathered(state: State, loaded: list[tuple[Landing, PerThread]], width: int) -> PerThread:
    """Each thread's value, from what it got at each of its landings. A thread with none has failed."""
    if len(loaded) == 1 and loaded[0][0].group.mask == state.group.mask:
        return loaded[0][1]
    values: dict[int, Term] = {}
    for landing, got in reversed(loaded):
        for thread in landing.group.paths:
            value = at(got, thread)
            values[thread] = T.ite(landing.when, value, values[thread]) if thread in values else value
    failed = const(bits(width), 0)
    return per_thread({thread: values.get(thread, failed) for thread in state.group.paths})


class Bounds:
    """Finds where accesses land, and checks that each may."""

    def __init__(self, memory: AddressSpace, recorder: Recorder) -> None:
        self._memory, self._recorder = memory, recorder

    def _checked_span(self, state: State, group: Group, region: Region, offset: Term, size: int) -> Span | None:
        """None if the access cannot be valid."""
        recorder, last = self._recorder, _LONGEST if region.size is None else region.size - size
        start = offset.value
        if start is not None and start <= last and start % size == 0 and size <= region.alignment:
            return Span(offset, size, start, start)
        known = recorder.known(offset)
        is_wide_in_shared = region.space == "shared" and size >= _ROW  # and would be compared with the whole tile
        if start is None and (region.history is None or is_wide_in_shared) and known.high > last:
            known = recorder.known_within(group, offset)  # or a store would seem to reach every other local
        if known.high > last:
            negative = region.size is None
            inside = T.sle(address(0), offset) if negative else T.ule(offset, address(last)) if last >= 0 else FALSE
            message = f"{region.name} is accessed {'at a negative index' if negative else 'out of bounds'}"
            recorder.require_each(group, inside, "bounds", message, state.location)
        if size > region.alignment:
            message = (
                f"an access of {size} bytes may be misaligned, as {region.name} is aligned only to {region.alignment}"
            )
            aligned = is_multiple(self._memory.address_within(region, offset), size)
            recorder.require_each(group, aligned, "alignment", message, state.location)
        if known.maybe & size - 1 and size > region.alignment:
            size = region.alignment  # the region may start between two of the access's units, so it is taken in parts
        elif known.maybe & size - 1:
            message = f"an access of {size} bytes is not at a multiple of {size} from the start of {region.name}"
            recorder.require_each(group, is_multiple(offset, size), "alignment", message, state.location)
        low, high = known.low, min(known.high, last)
        if low > high:
            return None
        return None if start is not None and start % size else Span(offset, size, low, high)

    def _check_end(self, region: Region, touch: Touch) -> None:
        if region.end is not None:
            message = f"{region.name} is accessed out of bounds"
            self._recorder.require_each(touch.group, T.ule(touch.end, region.end), "bounds", message, touch.location)

    def set_alive(self, region: Region, group: Group, is_alive: bool) -> None:
        if region.is_alive is None and not is_alive:
            region.is_alive = Contents(lambda *_: _ALIVE, private=True, seen_by_others=lambda value: value)
        if region.is_alive is not None:
            region.is_alive.write(_FLAG, group, const(_ALIVE.sort, is_alive))

    def _check_alive(self, state: State, group: Group, region: Region) -> None:
        if region.is_alive is not None and (flags := region.is_alive.read(_FLAG, group)) is not _ALIVE:
            holds = group.map(T.eq, flags, _ALIVE)
            self._recorder.require_each(group, holds, "bounds", OUT_OF_SCOPE, state.location)

    def end_after(self, pointer: Term, count: Term, size: int) -> None:
        """Gives an input array its length, which holds for the accesses so far too."""
        (_, region, offset), *others = self._memory.pointees(pointer)
        if others or region is None or region.size is not None or region.end is not None or offset.value != 0:
            raise Unsupported("WP_BUFFER takes a pointer parameter, and each only once")
        greatest = address(_LONGEST // size)
        region.end = T.mul(
            count if self._recorder.known(count).high <= greatest.value else T.umin(count, greatest), address(size)
        )
        for touch in region.touched:
            self._check_end(region, touch)

    def landings(self, state: State, request: Request, places: PerThread | Pointee) -> Iterator[Landing]:
        """Where the state's threads may access memory, given their generic addresses."""
        if isinstance(places, Pointee):
            cases = [(state.group, places)]
        else:
            cases = [
                (part, t) for pointer, part in state.group.by_value(places) for t in self._memory.pointees(pointer)
            ]
        for part, pointee in cases:
            group = part if pointee.when is TRUE else part.branch(pointee.when)[0]
            if group is None:
                continue
            if (fault := _misplaced(request, pointee)) is not None:
                self._recorder.dead_end(group, *fault, state.location)
                continue
            assert pointee.region is not None
            self._check_alive(state, group, pointee.region)
            if pointee.region.history is not None or pointee.offset.value is None:
                self._recorder.note_check(group)
            span = self._checked_span(state, group, pointee.region, pointee.offset, request.size)
            if span is None:
                self._recorder.dead_end(
                    group, "unsupported", "an access is out of bounds or misaligned", state.location
                )
                continue
            if pointee.region.size is None:
                touch = Touch(group, T.add(pointee.offset, address(request.size)), state.location)
                pointee.region.touched.append(touch)
                self._check_end(pointee.region, touch)
            yield Landing(group, pointee.when, pointee.region, span)
