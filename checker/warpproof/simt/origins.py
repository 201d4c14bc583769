"""Follows loaded values through registers and a thread's own memory, and tells `Uses` where they are used."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from gpuspec.terms import FALSE, Term
from gpuspec.terms import build as T
from warpproof.simt import program as ir
from warpproof.simt.accesses import Landing
from warpproof.simt.groups import Group, PerThread, per_thread
from warpproof.simt.memory.contents import Span
from warpproof.simt.memory.regions import Region
from warpproof.simt.operands import Operands
from warpproof.simt.states import State
from warpproof.simt.uses import Input, Origin, Uses, blurred


class _Stored(NamedTuple):
    span: Span
    group: Group
    value: Input


def _result(function: Callable[..., tuple[Term, ...]], place: int, *operands: Term) -> Term:
    return function(*operands)[place]


def _restored(stored: Span, loaded: Span, when: Term, value: Term, before: Term) -> Term:
    """What a load gives, if a store may have come after whatever left `before`."""
    if when is FALSE:
        return before
    if stored.includes(loaded):
        return T.ite(when, T.extract(value, 8 * (loaded.low - stored.low), 8 * loaded.size), before)
    return T.ite(when, blurred(before, value), before)


def assign(destination: ir.Destination, state: State, origin: Origin | None) -> None:
    origins = state.frame.origins
    for into in destination:
        if origin is None:
            origins.pop(into.register.number, None)
        else:
            converted = origin if into.convert is None else Origin(state.group.mask, into.convert, [(origin, None)])
            origins[into.register.number] = converted


class Origins:
    def __init__(self, operands: Operands, uses: Uses) -> None:
        self._operands, self._uses = operands, uses
        self._registers: dict[ir.Instruction, tuple[list[int], list[int]]] = {}
        self._stored: dict[Region, list[_Stored]] = defaultdict(list)

    @contextmanager
    def provisionally(self) -> Iterator[None]:
        """Afterwards what was stored is forgotten."""
        kept = self._stored.copy()
        try:
            yield
        finally:
            self._stored = kept

    def _applied(self, function: Callable[..., Term], operands: tuple[ir.Operand, ...], state: State) -> Origin | None:
        origins = [self.of(operand, state) for operand in operands]
        if not any(origins):
            return None
        values = [self._operands.read(operand, state) for operand in operands]
        return Origin(state.group.mask, function, list(zip(origins, values, strict=True)))

    def of(self, operand: ir.Operand | ir.Variable, state: State) -> Origin | None:
        match operand:
            case ir.Register():
                return state.frame.origins.get(operand.number)
            case ir.Apply():
                return self._applied(operand.function, operand.operands, state)
            case ir.SpaceCast():
                return self.of(operand.address, state)
        return None

    def follow(self, instruction: ir.Instruction, state: State) -> None:
        """Comes before the instruction. What a load gives and a store takes is left to `load` and `store`."""
        if isinstance(instruction, ir.Compute):
            function, places = instruction.function, range(len(instruction.destinations))
            results = [self._applied(partial(_result, function, n), instruction.sources, state) for n in places]
            for destination, origin in zip(instruction.destinations, results, strict=True):
                assign(destination, state, origin)
        elif isinstance(instruction, ir.Move):
            assign(instruction.destination, state, self.of(instruction.source, state))
        elif isinstance(instruction, ir.Load | ir.Store):
            self._uses.note(self.of(instruction.address.base, state), state.group)
        else:
            if instruction not in self._registers:
                reads, writes = instruction.reads_and_writes()
                self._registers[instruction] = sorted(r.number for r in reads), [w.number for w in writes]
            origins, (read, written) = state.frame.origins, self._registers[instruction]
            for number in read:
                self._uses.note(origins.get(number), state.group)
            for number in written:
                origins.pop(number, None)

    def store(self, landing: Landing, span: Span, value: Input) -> None:
        group, _, region, _ = landing
        if region.history is not None or span.offset.value is None:
            self._uses.note(value[0], group)
        elif value[0] is not None or region in self._stored:
            kept = [old for old in self._stored[region] if not (span.includes(old.span) and group.covers(old.group))]
            matters = value[0] is not None or any(old.span.may_overlap(span) for old in kept)
            self._stored[region] = [*kept, _Stored(span, group, value)] if matters else kept

    def load(self, state: State, landing: Landing, span: Span, loaded: Input) -> Origin | None:
        """The origin of what a landing gives, which is that of `loaded` unless a followed value was stored there."""
        (origin, values), (group, when, region, _) = loaded, landing
        for stored in self._stored.get(region, ()):
            if not stored.span.may_overlap(span):
                continue
            if span.offset.value is None:
                self._uses.note(stored.value[0], group)
            elif stored.span == span and group is state.group and stored.group.covers(group):
                origin = stored.value[0]
            else:
                whens: PerThread = per_thread(
                    {
                        t: T.and_(when, stored.group.presence(t)) if t in group.paths else FALSE
                        for t in state.group.paths
                    }
                )
                inputs = [(None, whens), stored.value, (origin, values)]
                origin = Origin(state.group.mask, partial(_restored, stored.span, span), inputs)
        return origin
