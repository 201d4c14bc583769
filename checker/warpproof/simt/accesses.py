"""One access to memory by a group of threads: where it lands, and every way in which it can fail."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gpuspec.terms import FALSE, TRUE, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.obligation import CheckKind
from warpproof.simt.lockstep import Group, Position, Spread, State, at, spread
from warpproof.simt.memory.contents import Span
from warpproof.simt.memory.offsets import address
from warpproof.simt.memory.races import Access
from warpproof.simt.memory.regions import Region, Target

if TYPE_CHECKING:
    from warpproof.simt.machine import Machine

_LONGEST = (1 << 63) - 1
REPEATED = "always "  # starts the name of an atomic operation that goes on to give its constant operands
COMMUTING = ("add.u", "min.", "max.", "and.", "or.", "xor.", REPEATED)


class Request(NamedTuple):
    space: str  # empty for a generic address
    size: int  # of the whole vector
    writes: bool
    atomic: str = ""  # as in `Access`


class Landing(NamedTuple):
    group: Group
    when: Term  # tells this landing from the same threads' others
    region: Region
    span: Span  # of the whole access, or of its first part if it must be taken in parts


def _misplaced(request: Request, target: Target) -> tuple[CheckKind, str] | None:
    region = target.region
    if region is None and target.offset.value is not None:
        return "undefined", "an access through a pointer that is null, dangling or from another space"
    if region is None:
        return "unsupported", "an access through a pointer that is not derived from a parameter or a variable"
    # A function that takes its parameter's address gets a local one.
    if request.space not in ("", region.space) and (request.space, region.space) != ("local", "param"):
        return "undefined", f"an access to {request.space} memory with the address of {region.name}"
    if request.writes and region.space == "const":
        return "undefined", "a write to constant memory"
    return None


def _is_multiple(value: Term, size: int) -> Term:
    return T.eq(T.and_(value, address(size - 1)), address(0))


def _checked_span(
    machine: "Machine", state: State, group: Group, region: Region, offset: Term, size: int
) -> Span | None:
    """None if the access cannot be valid."""
    recorder, last = machine.recorder, _LONGEST if region.size is None else region.size - size
    start = offset.value
    if start is not None and start <= last and start % size == 0 and size <= region.alignment:
        return Span(offset, size, start, start)
    known = recorder.known(offset)
    if start is None and region.history is None and known.high > last:
        known = recorder.known_within(group, offset)  # or a store would seem to reach every other local
    if known.high > last:
        negative = region.size is None
        inside = T.sle(address(0), offset) if negative else T.ule(offset, address(last)) if last >= 0 else FALSE
        message = f"{region.name} is accessed {'at a negative index' if negative else 'out of bounds'}"
        recorder.require_each(group, inside, "undefined", message, state.location)
    if size > region.alignment:
        message = f"an access of {size} bytes may be misaligned, as {region.name} is aligned only to {region.alignment}"
        aligned = _is_multiple(machine.memory.address_within(region, offset), size)
        recorder.require_each(group, aligned, "undefined", message, state.location)
    if known.maybe & size - 1 and size > region.alignment and region.drift is not None:
        size = region.alignment  # the array may start between two of the access's units, so it is taken in parts
    elif known.maybe & size - 1:
        # A variable's place is fixed, so an address that is aligned by luck would go unnoticed.
        kind: CheckKind = "unsupported" if size > region.alignment else "undefined"
        message = f"an access of {size} bytes is not at a multiple of {size} from the start of {region.name}"
        recorder.require_each(group, _is_multiple(offset, size), kind, message, state.location)
    low, high = known.low, min(known.high, last)
    if low > high:
        return None
    return None if start is not None and start % size else Span(offset, size, low, high)


def landings(machine: "Machine", state: State, request: Request, places: Spread | Target) -> Iterator[Landing]:
    """Where the state's threads may access memory, given their generic addresses. Checks that each may."""
    if isinstance(places, Target):
        cases = [(state.group, places)]
    else:
        cases = [(part, t) for pointer, part in state.group.by_value(places) for t in machine.memory.targets(pointer)]
    for part, target in cases:
        group = part if target.when is TRUE else part.branch(target.when)[0]
        if group is None:
            continue
        if (fault := _misplaced(request, target)) is not None:
            machine.recorder.dead_end(group, *fault, state.location)
            continue
        assert target.region is not None
        span = _checked_span(machine, state, group, target.region, target.offset, request.size)
        if span is None:
            machine.recorder.dead_end(group, "unsupported", "an access is out of bounds or misaligned", state.location)
        else:
            yield Landing(group, target.when, target.region, span)


def gathered(state: State, loaded: list[tuple[Landing, Spread]], width: int) -> Spread:
    """Each thread's value, from what it got at each of its landings. A thread with none has failed."""
    if len(loaded) == 1 and loaded[0][0].group.mask == state.group.mask:
        return loaded[0][1]
    values: dict[int, Term] = {}
    for landing, got in reversed(loaded):
        for thread in landing.group.paths:
            value = at(got, thread)
            values[thread] = T.ite(landing.when, value, values[thread]) if thread in values else value
    failed = const(bits(width), 0)
    return spread({thread: values.get(thread, failed) for thread in state.group.paths})


def _report_race(
    machine: "Machine", region: Region, access: Access, clashes: list[tuple[Access, int, int, Term]]
) -> None:
    """One check for each thread of `access`, whichever of the earlier accesses at one instruction it meets."""
    rival = clashes[0][0]
    whens: dict[int, list[Term]] = {}
    for _, _, thread, when in clashes:
        whens.setdefault(thread, []).append(when)
    who = f"thread {clashes[0][1]}'s" if len({other for _, other, _, _ in clashes}) == 1 else "another thread's"
    did, does = ("write" if each.writes else "read" for each in (rival, access))
    line = f" at line {rival.location.line}" if rival.location else ""
    kind: CheckKind = "undefined"
    message = f"a race on {region.name}: no barrier orders this {does} and {who} {did}{line}"
    if rival.atomic and access.atomic:
        kind, message = "unsupported", f"the order of atomic operations on {region.name} may matter, and has no model"
    for thread, each in whens.items():
        holds = T.not_(T.any_of(each))
        machine.recorder.require(access.group.presence(thread), holds, kind, message, access.location, thread)


def check_races(machine: "Machine", state: State, request: Request, group: Group, region: Region, span: Span) -> None:
    history, position = region.history, state.position
    if history is None or region.space == "const" or machine.launch.threads == 1:
        return
    access = Access(span, group, request.writes, request.atomic, position, state.location, machine.memory.ordering.time)
    commutes = request.atomic.startswith(COMMUTING)
    found: dict[Position, list[tuple[Access, int, int, Term]]] = {}
    for rival in history.rivals(access):
        if commutes and rival.atomic == access.atomic:
            unmarked = position not in machine.contended or rival.position not in machine.contended
            if unmarked and next(history.clashes(rival, access), None) is not None:
                machine.contended |= {position, rival.position}
            continue
        for other, thread, when in history.clashes(rival, access):
            found.setdefault(rival.position, []).append((rival, other, thread, when))
            if when is TRUE and len(group.paths) == 1:
                _report_race(machine, region, access, found[rival.position][-1:])
                return
    for clashes in found.values():
        _report_race(machine, region, access, clashes)
