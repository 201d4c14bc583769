"""Loads, stores, atomics and conversions of addresses."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from gpuspec import ptx
from gpuspec.terms import BOOL, FALSE, TRUE, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import choice
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import (
    SPACES,
    Compound,
    Declaration,
    Operand,
    Register,
    parts,
    type_width,
    vector_length,
)
from warpproof.simt.accesses import COMMUTING, REPEATED, Landing, Request, check_races, gathered, landings
from warpproof.simt.lockstep import Group, Spread, State, at, spread
from warpproof.simt.memory.contents import WORD, Span, exact_span
from warpproof.simt.memory.offsets import ADDRESS, address, index_of
from warpproof.simt.memory.regions import SHARED_WINDOW, Target
from warpproof.simt.operands import Step, expect, reader, sort_of, writer

if TYPE_CHECKING:
    from warpproof.simt.machine import Machine

_ORDERED = ("relaxed", "acquire", "release", "acq_rel")
_HINTS = ("weak", "volatile", "nc", "noftz", "cta", "cluster", "gpu", "sys", "ca", "cg", "cs", "lu", "cv", "wb", "wt")
_MOST_COUNTERS = 256
_ATOMICS = ("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas")


def _space(opcode: str, also: tuple[str, ...] = ()) -> str:
    """The state space that an opcode names. Refuses any modifier that is not known to leave the meaning alone."""
    space = ""
    for word in opcode.split(".")[1:]:
        name, _, scope = word.partition("::")
        if name in SPACES and scope in ("", "cta", "entry", "func"):
            space = name
        elif not (word in (*_ORDERED, *_HINTS, *also, "v2", "v4", "v8") or type_width(word) or name in ("L1", "L2")):
            raise Unsupported(f"there is no model of {opcode}")
    return space


def _places(operand: Operand, space: str) -> Callable[["Machine", State], Spread | Target]:
    if not (isinstance(operand, Compound) and operand.form == "[" and len(operand.parts) == 1):
        raise MalformedError("it needs an address in brackets")
    base, displacement = operand.parts[0], 0
    while isinstance(base, Compound) and base.form == "+" and isinstance(added := base.parts[-1], int):
        base, displacement = base.parts[0], displacement + added
    offset = address(displacement)
    if isinstance(base, Declaration):
        return lambda machine, state: Target(TRUE, machine.region_of(base, state), offset)
    if not space and not isinstance(base, Register | int):
        raise Unsupported("a generic access to a variable by its name has no model")
    sort = base.sort if isinstance(base, Register) else ADDRESS
    read, window = reader(base, sort), address(SHARED_WINDOW if space == "shared" else 0)
    step = const(sort, displacement)

    def generic(pointer: Term) -> Term:
        return T.add(T.resize(T.add(pointer, step), 64), window)

    return lambda machine, state: state.group.map(generic, read(machine, state))


def _words(span: Span, element: int, size: int) -> list[Span]:
    """One element of a vector, in parts that memory can hold; the lowest first."""
    if span.size == size <= WORD and element == 0:
        return [span]
    step = min(size, span.size, WORD)
    starts = range(element * size, (element + 1) * size, step)
    return [Span(T.add(span.offset, address(at)), step, span.low + at, span.high + at) for at in starts]


def _read(machine: "Machine", state: State, request: Request, landing: Landing, words: list[Span]) -> Spread:
    group, _, region, _ = landing
    for word in words:
        check_races(machine, state, request, group, region, word)
    values = [region.contents.read(word, group) for word in words]
    return values[0] if len(values) == 1 else group.map(T.concat, *values[::-1])


def _writers(landing: Landing) -> Iterator[Group]:
    """Threads write their own memory together, and shared memory one by one."""
    if landing.region.history is None or len(landing.group.paths) == 1:
        yield landing.group
    else:
        yield from (Group({thread: path}) for thread, path in landing.group.paths.items())


def _bits_from(low: int, width: int, value: Term) -> Term:
    return T.extract(value, low, width)


def write(
    machine: "Machine", state: State, request: Request, landing: Landing, words: list[Span], values: Spread
) -> None:
    for group in _writers(landing):
        for place, word in enumerate(words):
            check_races(machine, state, request, group, landing.region, word)
            low, width = 8 * word.size * place, 8 * word.size
            part = values if len(words) == 1 else group.map(partial(_bits_from, low, width), values)
            landing.region.contents.write(word, group, part)


def _perhaps_stale(landing: Landing, words: list[Span], current: Spread) -> Spread:
    """The read-only cache need not see what the kernel has written."""
    first = T.concat(*[landing.region.contents.initial(word, landing.group.first) for word in reversed(words)])
    if current is first:
        return current
    stale = "whether the read-only cache misses a write"
    return spread({t: T.ite(choice("unspecified", stale, BOOL), first, at(current, t)) for t in landing.group.paths})


def _shape(operation: Operation, data: Operand, *, writes: bool) -> tuple[Request, tuple[Operand, ...], int]:
    words = operation.opcode.split(".")
    count, size = vector_length(words), sort_of(words).width // 8
    elements = expect(parts(data, "{"), count)
    if not size:
        raise MalformedError("a predicate cannot be in memory")
    ordered = words[0] if any(word in _ORDERED for word in words) else ""
    return Request(_space(operation.opcode), count * size, writes, ordered), elements, size


def load(operation: Operation) -> Step:
    target, source = expect(operation.operands, 2, 3)[:2]
    request, elements, size = _shape(operation, target, writes=False)
    signed = operation.opcode.rpartition(".")[2].startswith("s")
    writers = [writer(element, bits(8 * size), signed=signed) for element in elements]
    places = _places(source, request.space)
    cached = ".nc" in operation.opcode or operation.opcode.startswith("ldu")

    def step(machine: "Machine", state: State) -> None:
        found = list(landings(machine, state, request, places(machine, state)))
        for element, write_register in enumerate(writers):
            loaded = []
            for landing in found:
                words = _words(landing.span, element, size)
                values = _read(machine, state, request, landing, words)
                loaded.append((landing, _perhaps_stale(landing, words, values) if cached else values))
            write_register(state, gathered(state, loaded, 8 * size))

    return step


def store(operation: Operation) -> Step:
    target, source = expect(operation.operands, 2, 3)[:2]
    request, elements, size = _shape(operation, source, writes=True)
    readers = [reader(element, bits(8 * size)) for element in elements]
    places = _places(target, request.space)

    def step(machine: "Machine", state: State) -> None:
        values = [read(machine, state) for read in readers]
        for landing in landings(machine, state, request, places(machine, state)):
            for element, value in enumerate(values):
                write(machine, state, request, landing, _words(landing.span, element, size), value)

    return step


def _is_among_few(span: Span) -> bool:
    return span.offset.value is None and span.high - span.low < _MOST_COUNTERS * span.size


def _count_in_each(landing: Landing, amount: Term) -> None:
    """Adds the amount or zero to each counter that the index may choose, which leaves plain sums to prove."""
    group, _, region, span = landing
    index = index_of(span.offset, span.size)
    for place in range(-(-span.low // span.size), span.high // span.size + 1):
        counter = exact_span(place * span.size, span.size)
        added = T.ite(T.eq(index, address(place)), amount, const(amount.sort, 0))
        region.contents.write(counter, group, T.add(at(region.contents.read(counter, group), group.first), added))


def _family(name: str, kind: str) -> str:
    """As in `Access`. A sum has the same bits whether signed or not."""
    return f"{name}.{kind.replace('s', 'u') if name == 'add' else kind}"


def _with_operands(request: Request, operands: list[Term]) -> Request:
    """Steps that are all the same leave the same in any order, whatever the operation."""
    numbers = [operand.value for operand in operands]
    if request.atomic.startswith(COMMUTING) or None in numbers:
        return request
    return request._replace(atomic=f"{REPEATED}{request.atomic} {numbers}")


def atomic(operation: Operation) -> Step:
    """Threads take turns. Where that order is only one of several, what each reads back is left open."""
    words, operands = operation.opcode.split("."), operation.operands
    name, sort = next((word for word in words if word in _ATOMICS), ""), sort_of(words)
    if vector_length(words) > 1 or not name:
        raise Unsupported(f"there is no model of {operation.opcode}")
    write_result = writer(operands[0], sort) if words[0] == "atom" and operands else None
    place, *sources = expect(operands[write_result is not None :], 2, 3, 4)[: 3 if name == "cas" else 2]
    request = Request(_space(operation.opcode, _ATOMICS), sort.width // 8, True, _family(name, words[-1]))
    places, readers = _places(place, request.space), [reader(source, sort) for source in sources]

    def step(machine: "Machine", state: State) -> None:
        values = [read(machine, state) for read in readers]
        loaded: list[tuple[Landing, Spread]] = []
        for landing in landings(machine, state, request, places(machine, state)):
            if landing.region.history is None:
                machine.recorder.dead_end(landing.group, "undefined", "an atomic on local memory", state.location)
                continue
            parts, contents = _words(landing.span, 0, request.size), landing.region.contents
            for group in _writers(landing):
                own = landing._replace(group=group)
                old = T.concat(*[at(contents.read(part, group), group.first) for part in reversed(parts)])
                given = [at(value, group.first) for value in values]
                new = ptx.atomic(name, words[-1], old, *given, space=landing.region.space)
                if request.atomic.startswith("add.u") and _is_among_few(landing.span):
                    check_races(machine, state, request, group, landing.region, landing.span)
                    _count_in_each(own, given[0])
                else:
                    write(machine, state, _with_operands(request, given), own, parts, new)
                if state.position in machine.contended:
                    old = choice("overapproximation", "what an atomic read, which depends on the threads' order", sort)
                loaded.append((own, old))
        if write_result is not None:
            write_result(state, gathered(state, loaded, sort.width))

    return step


def create_policy(operation: Operation) -> Step:
    """An opaque hint, which changes no access."""
    write_register = writer(expect(operation.operands, 1, 2, 4)[0], ADDRESS)
    return lambda _, state: write_register(state, choice("overapproximation", "a cache policy's bits", ADDRESS))


def convert_address(operation: Operation) -> Step:
    space, sort = _space(operation.opcode, ("to",)), sort_of(operation.opcode.split("."))
    target, source = expect(operation.operands, 2)
    window = SHARED_WINDOW if space == "shared" else 0
    shift = const(sort, -window if ".to." in operation.opcode else window)
    read, write_register = reader(source, sort), writer(target, sort)
    return lambda machine, state: write_register(state, state.group.map(T.add, read(machine, state), shift))


def test_space(operation: Operation) -> Step:
    space = _space(operation.opcode)
    target, source = expect(operation.operands, 2)
    read, write_register = reader(source, ADDRESS), writer(target, BOOL)

    def step(machine: "Machine", state: State) -> None:
        def is_inside(pointer: Term) -> Term:
            targets = machine.memory.targets(pointer)
            unknown = T.any_of(t.when for t in targets if t.region is None and t.offset.value != 0)
            guess = FALSE if unknown is FALSE else choice("overapproximation", "the space of an address", BOOL)
            inside = T.any_of(t.when for t in targets if t.region is not None and t.region.space == space)
            return T.or_(inside, T.and_(unknown, guess))

        write_register(state, state.group.map(is_inside, read(machine, state)))

    return step
