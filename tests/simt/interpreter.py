"""Runs a program on one input in every interleaving of its threads. It imports nothing of the product.

Threads move one at a time. Vector clocks say which accesses are ordered, and each value carries the loads that it
came from, so that a racing load counts only once its value is used.
"""

import operator
from dataclasses import dataclass, field
from typing import NamedTuple

from simt.language import (
    BARRIERS,
    REGISTERS,
    Array,
    Assert,
    Assign,
    Atomic,
    Ballot,
    Barrier,
    Binary,
    Exit,
    Fence,
    If,
    Load,
    Register,
    Select,
    Shuffle,
    Store,
    SyncWarp,
    While,
)

OPERATORS = {
    "+": operator.add,
    "*": operator.mul,
    "&": operator.and_,
    "^": operator.xor,
    ">>": operator.rshift,
    "==": operator.eq,
    "<": operator.lt,
}
ATOMICS = {"add": operator.add, "max": max, "exch": lambda old, new: new}
WORD = 0xFFFFFFFF
WARP_OPERATIONS = (SyncWarp, Shuffle, Ballot)
ARBITRARY = "arbitrary"  # the origin of a value that nothing defines
NOTHING = frozenset()


class Value(NamedTuple):
    number: int
    origins: frozenset = NOTHING


class Cell(NamedTuple):
    block: int | None
    array: Array
    place: int


class Access(NamedTuple):
    thread: int
    time: int
    kind: str  # "load", "store" or "atomic"
    strong: bool  # volatile or atomic
    stored: int | None


class Thread(NamedTuple):
    todo: tuple  # statements; none once it has exited
    registers: tuple
    clock: tuple  # for each thread, the time of the last of its accesses that comes before this one's next
    released: tuple  # the clock at the last fence
    observed: tuple  # what the next fence acquires
    asserted: frozenset = NOTHING
    has_exchanged: bool = False  # values with other lanes, which orders their steps but not their accesses
    deserted: frozenset = NOTHING  # the assertions of threads that exited while this one waited for them


class Fault(Exception):
    """Its one argument is a cause, as in a counterexample."""


class Undetermined(Exception):
    """An arbitrary value is used, so one concrete run cannot say what follows."""


class TooManyStates(Exception):
    pass


@dataclass
class Findings:
    faults: set = field(default_factory=set)  # the cause of the first fault of each interleaving that has one
    doubts: set = field(default_factory=set)  # what a checker may refute, and need not
    states: int = 0


def latest(*clocks):
    return tuple(map(max, *clocks, clocks[0]))


class World:
    """One moment of one interleaving. Threads are numbered through the whole grid."""

    def __init__(self, program, given, doubts, on_assert):
        self.program, self.given, self.doubts, self.on_assert = program, given, doubts, on_assert
        count = program.blocks * program.threads
        start = (0,) * count
        self.threads = [Thread(tuple(program.body), (Value(0),) * REGISTERS, start, start, start)] * count
        self.memory = {}
        self.accesses = {}  # by cell
        self.messages = {}  # by cell: the clock that a strong load observes there
        self.arrived = {}  # by block and number: the warps that a barrier has counted
        self.raced = self.used = NOTHING  # loads, as (thread, time)

    def copy(self):
        twin = object.__new__(type(self))
        vars(twin).update({k: v.copy() if isinstance(v, list | dict) else v for k, v in vars(self).items()})
        return twin

    def key(self):
        tables = (self.memory, self.accesses, self.messages, self.arrived)
        return (*self.threads, *[frozenset(table.items()) for table in tables], self.raced, self.used)

    def _update(self, t, **changes):
        self.threads[t] = self.threads[t]._replace(**changes)

    def _advance(self, t, inserted=()):
        todo, *rest = self.threads[t]
        self.threads[t] = Thread((*inserted, *todo[1:]), *rest)

    def _set(self, t, register, value):
        registers = list(self.threads[t].registers)
        registers[register.number] = value
        self._update(t, registers=tuple(registers))

    def next_statement(self, t):
        return self.threads[t].todo[0] if self.threads[t].todo else None

    def block_of(self, t):
        first = t - t % self.program.threads
        return range(first, first + self.program.threads)

    def warp_of(self, t):
        block = self.block_of(t)
        first = t - (t - block.start) % self.program.lanes
        return range(first, min(first + self.program.lanes, block.stop))

    def evaluate(self, t, expression):
        kind = type(expression)
        if kind is int:
            return Value(expression)
        if kind is Register:
            return self.threads[t].registers[expression.number]
        if kind is Binary:
            a, b = self.evaluate(t, expression.left), self.evaluate(t, expression.right)
            return Value(OPERATORS[expression.operator](a.number, b.number) & WORD, a.origins | b.origins)
        if kind is Select:
            test = self.evaluate(t, expression.condition)
            picked = self.evaluate(t, expression.yes if test.number else expression.no)
            return Value(picked.number, picked.origins | test.origins)
        block, thread = divmod(t, self.program.threads)
        return Value(thread if expression == "thread" else block if expression == "block" else self.given)

    def use(self, t, expression):
        value = self.evaluate(t, expression)
        self.used |= value.origins
        if self.used & self.raced:
            raise Fault("race")
        if ARBITRARY in value.origins:
            raise Undetermined
        return value.number

    def _cell(self, t, array: Array, index):
        place = self.use(t, index)
        if place >= array.length:
            raise Fault("bounds")
        return Cell(t // self.program.threads if array.space == "shared" else None, array, place)

    def _note(self, t, cell, kind, strong, stored=None):
        """Records an access, and compares it with each earlier one that is not ordered before it."""
        clock = list(self.threads[t].clock)
        clock[t] += 1
        self._update(t, clock=tuple(clock))
        new = Access(t, clock[t], kind, strong, stored)
        for old in self.accesses.get(cell, NOTHING):
            kinds = {old.kind, new.kind}
            if old.time <= clock[old.thread] or kinds == {"load"}:
                continue
            if old.strong and new.strong:
                if self.threads[t].has_exchanged and new.kind == "load":
                    self.doubts.add("a volatile load may miss a store that only a shuffle or ballot puts before it")
                continue
            if "load" in kinds:
                self.raced |= {(each.thread, each.time) for each in (old, new) if each.kind == "load"}
            elif kinds != {"store"} or old.stored != new.stored:
                raise Fault("race")
        if self.used & self.raced:
            raise Fault("race")
        self.accesses[cell] = self.accesses.get(cell, NOTHING) | {new}
        return new

    def _read(self, t, cell, strong):
        _, array, place = cell
        if strong and cell in self.messages:
            self._update(t, observed=latest(self.threads[t].observed, self.messages[cell]))
        if cell in self.memory:
            return Value(self.memory[cell])
        return Value(0, frozenset([ARBITRARY])) if array.initial is None else Value(array.initial[place])

    def step(self, t):
        """Executes a statement that waits for nobody."""
        statement, thread, inserted = self.next_statement(t), self.threads[t], ()
        match statement:
            case Assign(target, value):
                self._set(t, target, self.evaluate(t, value))
            case Load(target, array, index, volatile):
                cell = self._cell(t, array, index)
                access, value = self._note(t, cell, "load", volatile), self._read(t, cell, volatile)
                self._set(t, target, Value(value.number, value.origins | {(t, access.time)}))
            case Store(array, index, value, volatile):
                cell, number = self._cell(t, array, index), self.use(t, value)
                self._note(t, cell, "store", volatile, number)
                self.memory[cell] = number
                self.messages[cell] = thread.released if volatile else (0,) * len(thread.clock)
            case Atomic(target, operation, array, index, value):
                cell, number = self._cell(t, array, index), self.use(t, value)
                self._note(t, cell, "atomic", True)
                old = self._read(t, cell, True)
                if old.origins:
                    raise Undetermined
                self.memory[cell] = ATOMICS[operation](old.number, number) & WORD
                self.messages[cell] = latest(thread.released, self.messages.get(cell, thread.released))
                self._set(t, target, old)
            case Fence():
                clock = latest(thread.clock, thread.observed)
                self._update(t, clock=clock, released=clock)
            case If(condition, then, otherwise):
                inserted = then if self.use(t, condition) else otherwise
            case While(condition, body):
                inserted = (*body, statement) if self.use(t, condition) else ()
            case Exit():
                self._update(t, todo=())
            case Assert(condition):
                if statement in thread.deserted:
                    self.doubts.add("a thread skips a barrier or warp operation, and goes on with the others")
                self._update(t, asserted=thread.asserted | {statement})
                if self.on_assert is not None:
                    self.on_assert(self, t, statement)
                elif not self.use(t, condition):
                    raise Fault("assertion")
        self._advance(t, inserted)

    def _resume(self, members, awaited, ordered):
        """Lets the members go on. They waited for `awaited`, and come after all that `ordered` did."""
        deserted = NOTHING.union(*[self.threads[t].asserted for t in awaited if t not in members])
        clocks = [self.threads[t].clock for t in ordered]
        for t in members:
            thread = self.threads[t]
            self._update(t, clock=latest(thread.clock, *clocks), deserted=thread.deserted | deserted)
            self._advance(t)

    def try_warp_operation(self, t):
        """Executes it if every lane of the mask is at one of the same kind, with the same mask, or has exited."""
        statement, warp = self.next_statement(t), self.warp_of(t)
        mask = self.use(t, statement.mask)
        named = [u for u in warp if mask >> u - warp.start & 1]
        if t not in named:
            raise Fault("barrier")
        members = {u: self.next_statement(u) for u in named if self.threads[u].todo}
        alike = {u: self.use(u, each.mask) for u, each in members.items() if type(each) is type(statement)}
        if set(alike.values()) != {mask}:
            self.doubts.add("a lane waits for one that passes another mask")
        if alike != dict.fromkeys(members, mask):
            return False
        if isinstance(statement, Ballot):
            votes = sum(bool(self.use(u, each.condition)) << u - warp.start for u, each in members.items())
            for u, each in members.items():
                self._set(u, each.target, Value(votes))
        elif isinstance(statement, Shuffle):
            offered = {u - warp.start: Value(self.use(u, each.value)) for u, each in members.items()}
            for u, each in members.items():
                self._set(u, each.target, offered.get(self.use(u, each.lane), Value(0, frozenset([ARBITRARY]))))
        for u in () if isinstance(statement, SyncWarp) else members:
            self._update(u, has_exchanged=True)
        self._resume(members, named, members if isinstance(statement, SyncWarp) else ())
        return True

    def _living(self, threads):
        return [t for t in threads if self.threads[t].todo]

    def can_arrive(self, warp):
        """Whether each lane that has not exited waits at a barrier which has not counted this warp yet."""
        waiting = [self.next_statement(t) for t in self._living(warp)]
        counted = any(warp in warps for warps in self.arrived.values())
        return bool(waiting) and not counted and all(isinstance(each, Barrier) for each in waiting)

    def arrive(self, warp):
        key = (
            self.block_of(warp.start),
            self.use(self._living(warp)[0], self.next_statement(self._living(warp)[0]).number),
        )
        self.arrived[key] = self.arrived.get(key, NOTHING) | {warp}
        lanes = {t: self.next_statement(t) for t in self._living(warp)}
        everyone = [self.next_statement(t) for each in self.arrived[key] for t in self._living(each)]
        if key[1] >= BARRIERS or any(self.use(t, each.number) != key[1] for t, each in lanes.items()):
            raise Fault("barrier")
        if len({each.warps for each in everyone}) > 1:
            raise Fault("barrier")
        together = everyone if everyone[0].warps is None else lanes.values()
        if len(set(together)) > 1 and any(each.aligned for each in together):
            raise Fault("barrier")
        self.try_barrier(key)

    def try_barrier(self, key):
        block, _ = key
        counted = [t for warp in self.arrived[key] for t in warp]
        members = self._living(counted)
        warps = self.next_statement(members[0]).warps
        if len(self.arrived[key]) != warps and (warps is not None or len(members) < len(self._living(block))):
            return False
        del self.arrived[key]
        awaited = block if warps is None else counted
        self._resume(members, awaited, awaited)
        return True

    def is_contended(self, statement, every_access):
        """Whether the moment at which it runs is a choice.

        A plain access need not be: if its moment matters it races, which the clocks see at any moment.
        """
        if isinstance(statement, Load | Store):
            return every_access or statement.volatile
        return isinstance(statement, Atomic)

    def is_enabled(self, t):
        return True

    def finish(self):
        """Every thread has exited."""


def _settle(world, every_access):
    """Makes each move whose moment cannot matter."""
    moved = True
    while moved:
        moved = any(world.try_barrier(key) for key in list(world.arrived))
        for t in range(len(world.threads)):
            while (statement := world.next_statement(t)) is not None:
                if isinstance(statement, Barrier) or world.is_contended(statement, every_access):
                    break
                if not isinstance(statement, WARP_OPERATIONS):
                    world.step(t)
                elif not world.try_warp_operation(t):
                    break
                moved = True


def _moves(world, every_access):
    threads = range(len(world.threads))
    contended = [t for t in threads if world.is_contended(world.next_statement(t), every_access)]
    steps = [(type(world).step, t) for t in contended if world.is_enabled(t)]
    warps = dict.fromkeys(map(world.warp_of, range(world.program.blocks * world.program.threads)))
    return steps + [(type(world).arrive, warp) for warp in warps if world.can_arrive(warp)]


def explore(program, given, *, every_access=False, max_states=20_000, kind=World):
    """All that can happen on one input. With `every_access`, threads also change before each plain load and store."""
    findings, seen = Findings(), set()
    pending = [(kind(program, given, findings.doubts, None), lambda world, _: None, None)]
    while pending:
        before, move, mover = pending.pop()
        world = before.copy()
        try:
            move(world, mover)
            _settle(world, every_access)
            if not any(thread.todo for thread in world.threads):
                world.finish()
        except Fault as fault:
            findings.faults.add(fault.args[0])
            continue
        except Undetermined:
            findings.doubts.add("an arbitrary value is used")
            continue
        if (key := world.key()) in seen:
            continue
        seen.add(key)
        if len(seen) > max_states:
            raise TooManyStates
        moves = _moves(world, every_access)
        if not moves and any(thread.todo for thread in world.threads):
            findings.faults.add("barrier")  # a deadlock
        pending += [(world, *move) for move in moves]
    findings.states = len(seen)
    return findings


def observe(program, given, rng, on_assert):
    """Runs one random interleaving until it ends or fails, calling `on_assert` in place of each assertion."""
    world = World(program, given, set(), on_assert)
    try:
        _settle(world, False)
        while moves := _moves(world, False):
            move, mover = rng.choice(moves)
            move(world, mover)
            _settle(world, False)
    except (Fault, Undetermined):
        pass
