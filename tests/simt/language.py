"""A small language of GPU programs, for the interpreter to run and for the executor to be judged on.

Every value is an unsigned 32-bit word. A program has one input, below `INPUTS`, so that every input can be tried.
Statements compare by identity: two barriers that look alike are still two places in the code.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

INPUTS = 8
REGISTERS = 6  # each starts at zero
BARRIERS = 16
MBARRIERS = 4
BULK_WORDS = 4


class Register(NamedTuple):
    number: int


class Binary(NamedTuple):
    operator: Literal["+", "*", "&", "^", ">>", "==", "<"]
    left: "Expression"
    right: "Expression"


class Select(NamedTuple):
    """Uses only the side that it picks."""

    condition: "Expression"
    yes: "Expression"
    no: "Expression"


Expression = int | Literal["thread", "block", "input"] | Register | Binary | Select


class Array(NamedTuple):
    name: str
    space: Literal["shared", "global"]
    length: int
    initial: tuple[int, ...] | None = None  # None: never written


statement = dataclass(eq=False)


@statement
class Assign:
    target: Register
    value: Expression


@statement
class Load:
    target: Register
    array: Array
    index: Expression
    volatile: bool = False


@statement
class Store:
    array: Array
    index: Expression
    value: Expression
    volatile: bool = False


@statement
class Atomic:
    target: Register
    operation: Literal["add", "max", "exch"]
    array: Array
    index: Expression
    value: Expression


@statement
class Fence:
    pass


@statement
class If:
    condition: Expression
    then: list
    otherwise: list = field(default_factory=list)


@statement
class While:
    condition: Expression
    body: list


@statement
class Exit:
    pass


@statement
class Barrier:
    number: Expression = 0
    warps: int | None = None  # None: the whole block
    aligned: bool = True


@statement
class SyncWarp:
    mask: Expression


@statement
class Shuffle:
    mask: Expression
    target: Register
    value: Expression
    lane: Expression


@statement
class Ballot:
    mask: Expression
    target: Register
    condition: Expression


@statement
class Assert:
    condition: Expression


# ---- Pipelines


@statement
class ArriveAt(Barrier):
    """It does not wait."""


@statement
class Copy:
    """Of one word, asynchronously."""

    array: Array
    index: Expression
    source: Array
    source_index: Expression


@statement
class Commit:
    pass


@statement
class WaitGroup:
    pending: int


@statement
class BulkCopy:
    array: Array
    index: Expression
    source: Array
    source_index: Expression
    barrier: int


@statement
class InitBarrier:
    barrier: int
    count: int


@statement
class Arrive:
    barrier: int
    bytes: int = 0  # that it expects first
    relaxed: bool = False


@statement
class Expect:
    barrier: int
    bytes: int


@statement
class Track:
    """The thread's copies arrive once they are complete."""

    barrier: int
    counts: bool


@statement
class Wait:
    barrier: int
    parity: int


@statement
class TryWait:
    target: Register
    barrier: int
    parity: int


@statement
class Signal:
    """An atomic store or sum."""

    array: Array
    index: Expression
    value: int
    releases: bool
    adds: bool


@statement
class Poll:
    """Loads until the value is at least this."""

    array: Array
    index: Expression
    least: int
    acquires: bool


@statement
class Peek:
    """One atomic load, whose value counts as used."""

    target: Register
    array: Array
    index: Expression
    acquires: bool


@dataclass
class Program:
    lanes: int  # in a warp
    threads: int  # in a block
    arrays: list[Array]
    body: list
    blocks: int = 1
    is_pipeline: bool = False


def statements(body):
    """All of them, the nested ones too."""
    for each in body:
        yield each
        if isinstance(each, If):
            yield from statements(each.then + each.otherwise)
        elif isinstance(each, While):
            yield from statements(each.body)


def _shown(value):
    match value:
        case Register(number):
            return f"r{number}"
        case Binary(operator, left, right):
            return f"({_shown(left)} {operator} {_shown(right)})"
        case Select(condition, yes, no):
            return f"({_shown(condition)} ? {_shown(yes)} : {_shown(no)})"
        case Array():
            return value.name
    return str(value)


def _lines(body):
    for each in body:
        fields = vars(each)
        operands = [f"{name}={_shown(value)}" for name, value in fields.items() if not isinstance(value, list)]
        yield " ".join([type(each).__name__, *operands])
        for name, value in fields.items():
            if isinstance(value, list) and value:
                yield from ["Else"] * (name == "otherwise")
                yield from (f"    {line}" for line in _lines(value))


def listing(program):
    heading = f"{program.blocks} x {program.threads} threads, {program.lanes} lanes in a warp"
    return "\n".join([heading, *map(str, program.arrays), *_lines(program.body)])
