"""The counterexample of a launch, in the words of a bug report."""

from collections.abc import Iterator, Sequence

from warpproof.core.results import Counterexample, LaunchFault, LaunchThread, Location
from warpproof.reports.facts import Fact, capped, source_text
from warpproof.reports.inputs import others_are_zero, relevant_inputs, value_rows
from warpproof.reports.text import counted
from warpproof.reports.values import value_text

_MAX_ELEMENTS = 8
_ACCESSES = {"read": "reads", "write": "writes", "atomic": "atomically updates"}
_WRAPS = "the index overflows 32 bits here"


def _dimensions(shape: Sequence[int]) -> int:
    """Not counting the last ones of size 1."""
    return max([1, *(axis + 1 for axis, size in enumerate(shape) if size != 1)])


def coordinates(numbers: Sequence[int], shape: Sequence[int]) -> str:
    """As 3 or (3, 1), in as many dimensions as the shape uses."""
    used = numbers[: _dimensions(shape)]
    return str(used[0]) if len(used) == 1 else f"({', '.join(map(str, used))})"


def thread_name(launch: LaunchFault, thread: LaunchThread) -> str:
    return f"block {coordinates(thread.block, launch.grid)}, thread {coordinates(thread.thread, launch.block)}"


def element_name(launch: LaunchFault) -> str:
    if launch.index is None:
        return launch.buffer
    if launch.unit == "element" and launch.buffer.isidentifier():
        return f"{launch.buffer}[{launch.index}]"
    return f"{launch.unit} {launch.index} of {launch.buffer}"


def thread_action(launch: LaunchFault, thread: LaunchThread) -> str:
    if thread.action in _ACCESSES:
        return f"{_ACCESSES[thread.action]} {element_name(launch)}".rstrip()
    return thread.action


def _thread_text(launch: LaunchFault, thread: LaunchThread) -> str:
    return f"{thread_name(launch, thread)} {thread_action(launch, thread)}".rstrip()


def buffer_text(launch: LaunchFault) -> str:
    """The buffer's length, and where the index lies."""
    index, length = launch.index, launch.length
    if length is None:
        return element_name(launch)
    size = f"{launch.buffer} has {counted(length, launch.unit)}"
    if index is None:
        return size
    if index < 0:
        where = f"is {counted(-index, launch.unit)} before its start"
    elif index >= length:
        where = "is just past its end" if index == length else f"is {index - length + 1:,} past its last"
    else:
        where = "is within it"
    return f"{size}; {'byte' if launch.unit == 'byte' else 'index'} {index} {where}"


def _launch_text(launch: LaunchFault) -> str:
    shapes = [coordinates(shape, shape) for shape in (launch.grid, launch.block)]
    shared = [str(launch.shared_bytes)] if launch.shared_bytes else []
    return f"{launch.kernel} <<<{', '.join(shapes + shared)}>>>"


def _input_facts(example: Counterexample) -> Iterator[Fact]:
    inputs = relevant_inputs(example)
    if sizes := [f"{value.name} = {value_text(value.shown)}" for value in inputs if value.is_size]:
        yield Fact("sizes", ", ".join(sizes) + " (the least that fail this check)" * example.first_failing, code=True)
    if scalars := [value for value in inputs if not value.is_size and not value.is_element]:
        yield Fact("input", capped(value_rows(scalars)), code=True)
    if elements := [value for value in inputs if value.is_element]:
        rest = "other elements are 0" if others_are_zero(example) else "other elements are 0, or do not matter"
        yield Fact("contents", f"{capped(value_rows(elements), _MAX_ELEMENTS)}\n{rest}", code=True)


def launch_facts(example: Counterexample, launch: LaunchFault) -> Iterator[Fact]:
    yield from _input_facts(example)
    yield Fact("launch", _launch_text(launch), code=True)
    for number, thread in enumerate(launch.threads):
        source = "" if thread.location is None else f" at {source_text(thread.location)}"
        yield Fact("and" if number else "thread", _thread_text(launch, thread) + source, code=True)
    if launch.buffer:
        yield Fact("buffer", buffer_text(launch))
    if launch.wrapped is not None:
        yield Fact("wrapped", f"the index overflows 32 bits at {source_text(launch.wrapped)}", code=True)


def launch_in_brief(launch: LaunchFault) -> str:
    threads = " and ".join(_thread_text(launch, thread) for thread in launch.threads)
    said = threads or element_name(launch) or _launch_text(launch)
    return said if launch.length is None else f"{said}, of {counted(launch.length, launch.unit)}"


def launch_places(launch: LaunchFault) -> list[tuple[Location, str]]:
    """Each line that has a part in the fault, and what happens there."""
    places = [(thread.location, _thread_text(launch, thread)) for thread in launch.threads]
    return [(location, note) for location, note in (*places, (launch.wrapped, _WRAPS)) if location is not None]
