"""The program that a front end decodes to. What an instruction reads and writes is told by its fields alone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal, NamedTuple, Protocol, TypeAlias

from gpuspec.terms import Sort, Term
from warpproof.core.results import Cause, Location
from warpproof.simt.target import Shape, Target

Space = Literal["global", "shared", "const", "local", "param", "function"]
# "weak" is a plain access. The others are atomic, in the sense of C++.
Order = Literal["weak", "volatile", "relaxed", "acquire", "release", "acq_rel"]
Scope = Literal["block", "device"]  # the threads for which an access is atomic

# ---- Operands


@dataclass(frozen=True, eq=False)
class Variable:
    """A place in memory, or a function whose address is taken. Each call has its own locals and parameters."""

    symbol: str
    description: str  # as a message names it
    space: Space
    size: int | None  # None for dynamic shared memory
    alignment: int
    # The first bytes of its initial value, given the address of each variable; zeros follow. None if it has none.
    initial: "Callable[[Callable[[Variable], Term]], list[Term]] | None" = None
    may_be_constant_zeros: bool = False  # it has no initial value, but a constant of zeros would look the same


@dataclass(frozen=True, slots=True)
class Register:
    number: int  # within its routine
    sort: Sort
    name: str = ""


@dataclass(frozen=True, slots=True)
class Special:
    """Where a thread is in its launch, in 32 bits."""

    kind: Literal["thread_index", "block_size", "block_index", "grid_size", "lane", "dynamic_shared_bytes"]
    axis: int = 0


@dataclass(frozen=True, slots=True)
class Unpredictable:
    """A value such as a clock's. The chip promises a little about it, so it may prove but never refute."""

    description: str
    sort: Sort


@dataclass(frozen=True, slots=True)
class AddressOf:
    """A variable's address within its own space, in 64 bits."""

    variable: Variable


@dataclass(frozen=True, slots=True)
class SpaceCast:
    """An address within a space as a generic one, or the other way."""

    address: "Operand"
    space: Space
    to_generic: bool


@dataclass(frozen=True, slots=True)
class Apply:
    """A deterministic function of other operands."""

    function: Callable[..., Term]
    operands: tuple["Operand", ...]


Operand: TypeAlias = Term | Register | Special | Unpredictable | AddressOf | SpaceCast | Apply


@dataclass(frozen=True, slots=True)
class Address:
    base: Operand | Variable
    displacement: int = 0
    space: Space | None = None  # None for a generic address

    @property
    def operands(self) -> list[Operand]:
        return [] if isinstance(self.base, Variable) else [self.base]


@dataclass(frozen=True, slots=True)
class Into:
    """A register that gets a result, or a function of it."""

    register: Register
    convert: Callable[[Term], Term] | None = None


Destination: TypeAlias = tuple[Into, ...]  # several for a value that is unpacked; none for one that is dropped

# ---- Instructions


@dataclass(frozen=True, kw_only=True, eq=False)
class Instruction:
    location: Location | None = None

    def _registers(self) -> Iterator[Register | Into]:
        pending = [getattr(self, each.name) for each in fields(self)]
        while pending:
            match part := pending.pop():
                case Register() | Into():
                    yield part
                case Apply(_, operands):
                    pending += operands
                case Address(inner) | SpaceCast(inner):
                    pending.append(inner)
                case tuple():
                    pending += part

    def reads_and_writes(self) -> tuple[set[Register], set[Register]]:
        parts = list(self._registers())
        return {p for p in parts if isinstance(p, Register)}, {p.register for p in parts if isinstance(p, Into)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Move(Instruction):
    destination: Destination
    source: Operand


@dataclass(frozen=True, kw_only=True, eq=False)
class Compute(Instruction):
    """From registers to registers. Each call of `function` makes its nondeterministic values anew."""

    destinations: tuple[Destination, ...]
    function: Callable[..., tuple[Term, ...]]
    sources: tuple[Operand, ...]
    # Its first two sources may be addresses, and only whether they are equal, their distance or their order matters.
    # "separation" is their distance within one object, and any great one between two.
    compares: Literal["equality", "distance", "order", "separation"] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Load(Instruction):
    destinations: tuple[Destination, ...]  # one for each element of a vector
    address: Address
    element_size: int
    order: Order = "weak"
    scope: Scope = "device"
    coherent: bool = True  # else it need not see what the kernel has written


@dataclass(frozen=True, kw_only=True, eq=False)
class Store(Instruction):
    address: Address
    values: tuple[Operand, ...]
    element_size: int
    order: Order = "weak"
    scope: Scope = "device"


@dataclass(frozen=True, kw_only=True, eq=False)
class Atomic(Instruction):
    destination: Destination  # of the old value
    address: Address
    operands: tuple[Operand, ...]
    size: int
    operation: str  # such as "add.u32", or "cas." and a type. Two atomics with one name do the same.
    update: Callable[..., Term]  # the new value, from the old one, the operands and the keyword `space`
    commutes: bool = False  # any order of several leaves the same value
    is_integer_sum: bool = False
    order: Order = "relaxed"
    scope: Scope = "device"


@dataclass(frozen=True, kw_only=True, eq=False)
class Lifetime(Instruction):
    """A local variable's begins or ends. One that has no such instruction lives as long as its call."""

    variable: Variable
    begins: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Fence(Instruction):
    """Orders its thread's accesses, for a thread that has seen one of the later ones."""

    acquires: bool = True
    releases: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class ProxyFence(Instruction):
    """Orders ordinary accesses that come before it with bulk copies and the like that come after."""

    space: Space | None = None  # None for all


@dataclass(frozen=True, kw_only=True, eq=False)
class InSpace(Instruction):
    destination: Destination
    pointer: Operand
    space: Space


Lanes: TypeAlias = Mapping[int, Term]  # one operand, by lane


@dataclass(frozen=True, kw_only=True, eq=False)
class WarpOperation(Instruction):
    """The lanes in `mask` execute it together."""

    name: str  # lanes may meet at different instructions that have one name
    label: str  # as a message calls it
    destinations: tuple[Destination, ...] = ()
    sources: tuple[Operand, ...] = ()
    mask: Operand
    # Each lane's results, given the mask of the lanes that take part with it, and the sources.
    function: Callable[[Lanes, list[Lanes]], Mapping[int, tuple[Term, ...]]] | None = None
    # For a shuffle: the lane whose first source a lane gets, given its own number and its other sources.
    # The other results follow.
    route: Callable[..., tuple[Term, ...]] | None = None
    orders_memory: bool = False
    same_in_all_lanes: bool = False  # whether lanes that take part together get the same results


@dataclass(frozen=True, kw_only=True, eq=False)
class MatrixOperation(WarpOperation):
    """Every lane of the warp executes this very instruction: none may have exited."""


@dataclass(frozen=True, kw_only=True, eq=False)
class MatrixProduct(MatrixOperation):
    """Each result may rest on the sources of all lanes."""

    sort: Sort  # of each result


@dataclass(frozen=True, kw_only=True, eq=False)
class FromFirstLane(WarpOperation):
    """A shuffle that the source does not have, which serves to check that all lanes give one operand."""


@dataclass(frozen=True, kw_only=True, eq=False)
class MatrixTransfer(MatrixOperation):
    """Each of the first lanes reads or writes one row, in shared memory.

    For a load, `function` has each lane's row as its one source. For a store, it gives the row as its one result.
    """

    address: Address
    rows: int
    row_size: int

    @property
    def kind(self) -> Literal["read", "write"]:
        return "write" if self.sources else "read"


@dataclass(frozen=True, kw_only=True, eq=False)
class AsyncCopy(Instruction):
    """It happens at some time before its group is waited for. Zeros follow the `source_size` bytes that it reads."""

    name: str
    target: Address
    source: Address
    size: int
    source_size: Operand


@dataclass(frozen=True, kw_only=True, eq=False)
class CommitCopies(Instruction):
    """Makes a group of the thread's copies that are in none yet."""

    name: str


@dataclass(frozen=True, kw_only=True, eq=False)
class WaitForCopies(Instruction):
    name: str
    pending: int  # how many of the thread's latest groups it does not wait for


class SharedFactor(NamedTuple):
    """A matrix in shared memory, made of chunks of 16 bytes."""

    descriptor: Operand  # its low 14 bits are an address, in chunks
    chunks: int
    place: Callable[[int, Term, Term], Term]  # of a chunk, given the descriptor's other bits, the address and an index


@dataclass(frozen=True, kw_only=True, eq=False)
class WarpgroupProduct(Instruction):
    """Four warps start it together. It reads its factors and writes its results until its group is waited for."""

    destinations: tuple[Destination, ...]
    addends: tuple[Operand, ...]
    accumulates: Operand  # else the addends are not read
    fragments: tuple[Operand, ...]  # of a left factor in registers
    factors: tuple[SharedFactor, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class WarpgroupStep(Instruction):
    """Products are committed and waited for as copies are. A fence hands registers over to them."""

    kind: Literal["fence", "commit", "wait"]
    pending: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class BulkCopy(Instruction):
    """It happens at some time before it is waited for: at its barrier, to which it gives its bytes, or in its group."""

    name: str
    target: Address
    source: Address
    size: Operand
    barrier: Address | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class CommitBulkCopies(Instruction):
    name: str


@dataclass(frozen=True, kw_only=True, eq=False)
class WaitForBulkCopies(Instruction):
    name: str
    pending: int
    only_reads: bool  # whether it waits only until the sources have been read


@dataclass(frozen=True, kw_only=True, eq=False)
class InitialiseBarrier(Instruction):
    """Of a barrier in shared memory. A phase ends once it has `count` arrivals, and the bytes that it expects."""

    name: str
    address: Address
    count: Operand | None  # None makes it ordinary memory again


@dataclass(frozen=True, kw_only=True, eq=False)
class ArriveOnBarrier(Instruction):
    name: str
    destination: Destination  # of a value that stands for the phase
    address: Address
    count: Operand
    relaxed: bool = False
    drops: bool = False  # whether later phases need that many arrivals fewer
    must_not_complete: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class ArriveAfterCopies(Instruction):
    """The phase does not end before the thread's earlier `AsyncCopy`s are complete."""

    name: str
    address: Address
    counts: bool  # as one of the phase's arrivals


@dataclass(frozen=True, kw_only=True, eq=False)
class ExpectBytes(Instruction):
    name: str
    address: Address
    size: Operand


@dataclass(frozen=True, kw_only=True, eq=False)
class CompleteBytes(Instruction):
    name: str
    address: Address
    size: Operand


@dataclass(frozen=True, kw_only=True, eq=False)
class TestPhase(Instruction):
    """Whether a phase has ended, which must be the open one or the one before."""

    name: str
    destination: Destination
    address: Address
    phase: Operand  # its parity, or what an arrival in it gave
    by_parity: bool
    relaxed: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class ActiveMask(Instruction):
    destination: Destination


@dataclass(frozen=True, kw_only=True, eq=False)
class Barrier(Instruction):
    name: str
    number: Operand
    count: Operand | None = None  # of its threads; None for the whole block
    aligned: bool = True  # all threads of a warp must be at this very instruction
    predicate: Operand | None = None
    reduce: Callable[[list[Term]], Term] | None = None  # of all predicates
    orders_memory: bool = True  # else its threads only wait for each other
    destinations: tuple[Destination, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class BarrierArrival(Barrier):
    """Its warps are counted, and go on without waiting."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Jump(Instruction):
    target: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Branch(Instruction):
    """A front end leaves the targets out, and `layout` fills them in."""

    condition: Operand
    taken: int = -1
    otherwise: int = -1


@dataclass(frozen=True, kw_only=True, eq=False)
class EnterLoop(Instruction):
    loop: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Iterate(Instruction):
    """Comes before each jump back to the start of a loop."""

    loop: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Call(Instruction):
    callee: str | Operand  # a routine's name or address
    arguments: tuple[Variable, ...]  # those for its results first
    results: int | None = None  # how many those are, if the front end knows


@dataclass(frozen=True, kw_only=True, eq=False)
class Return(Instruction):
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Exit(Instruction):
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Fail(Instruction):
    cause: Cause
    message: str
    detail: Variable | None = None  # holds the address of a string, which is added to the message


@dataclass(frozen=True, kw_only=True, eq=False)
class Require(Instruction):
    """Behaviour is undefined, or has no model, unless the condition holds."""

    condition: Operand
    message: str
    otherwise: Cause | Literal["unsupported"] = "undefined"
    is_routine: bool = False  # any code has these, so one that plainly holds does not make a claim say something


@dataclass(frozen=True, kw_only=True, eq=False)
class Unmodelled(Instruction):
    """It has no model, so a claim that reaches it is unsupported."""

    message: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Malformed(Instruction):
    """It cannot be decoded, so a claim that reaches it is an error."""

    message: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Assume(Instruction):
    condition: Operand
    line: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Assert(Instruction):
    condition: Operand
    line: int
    message: str = ""
    text: Operand | None = None  # the address of a string, which is the message
    caveat: str = ""  # what a proof of it does not show


@dataclass(frozen=True, kw_only=True, eq=False)
class Buffer(Instruction):
    """The input array that the pointer is in ends this many elements after it."""

    pointer: Operand
    count: Operand  # unsigned, in 64 bits
    element_size: int


class ValueType(NamedTuple):
    name: str  # as in `results.Shown`
    size: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Show(Instruction):
    """Some bits of a value, the lowest first, for the next `Assert` to show or the next `Output` to hand back."""

    type: ValueType
    bits: Operand


RemarkKind = Literal[
    "aside", "resume", "note", "use", "cases", "each value", "scope", "variable", "invariant", "end of scope"
]  # fmt: skip


@dataclass(frozen=True, kw_only=True, eq=False)
class Remark(Instruction):
    """Part of an aid to a proof, as wp_aids.h describes. To pass over it is to give the destination 64 zeros."""

    kind: RemarkKind
    number: int  # a line; or a variable's place and width
    text: Operand  # the address of a string
    destination: Destination


@dataclass(frozen=True, kw_only=True, eq=False)
class Output(Instruction):
    pass


# ---- Routines


@dataclass(eq=False)
class BasicBlock:
    """With two successors, the last instruction is a `Branch`, and the first successor is the one taken."""

    instructions: list[Instruction] = field(default_factory=list)
    successors: list["BasicBlock"] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Routine:
    """Made by `layout.lay_out`. A loop's code lies together, from its `EnterLoop` to the jump after its `Iterate`."""

    name: str
    results: tuple[Variable, ...]
    parameters: tuple[Variable, ...]
    code: tuple[Instruction, ...]
    entry: int
    live: dict[int, int]  # at the start of each block, a bit for each register that may yet be read

    @cached_property
    def _loops(self) -> list[range]:
        starts = {each.loop: place for place, each in enumerate(self.code) if isinstance(each, EnterLoop)}
        ends = [(each.loop, place) for place, each in enumerate(self.code) if isinstance(each, Iterate)]
        return [range(starts[loop] + 1, place + 1) for loop, place in ends if loop in starts]

    def is_in_a_loop(self, counter: int) -> bool:
        return any(counter in loop for loop in self._loops)


class Footprint(NamedTuple):
    """Of all the code that a kernel may call, whether or not any input runs it."""

    static_shared_bytes: int
    has_assertions: bool
    required_block: Shape | None = None  # the only one that it may be launched with
    max_threads: int | None = None  # by its launch bounds
    cluster: Shape | None = None  # its grid is made of clusters of this many blocks
    grid_counts_clusters: bool = False


class Program(Protocol):
    name: str  # says in messages where it came from
    target: Target
    has_line_table: bool  # whether locations are in the user's source
    is_unoptimised: bool  # whether its branches are those of the source

    def footprint(self, kernel: str) -> Footprint: ...

    def routine(self, name: str) -> Routine | None:
        """None for a function that has no body here."""
