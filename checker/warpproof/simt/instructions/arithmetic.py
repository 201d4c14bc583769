"""Instructions that go from registers to registers."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from gpuspec.terms import Op, Term
from gpuspec.tracing import Trace
from warpproof.simt.groups import Group, PerThread, per_thread
from warpproof.simt.memory.regions import AddressSpace
from warpproof.simt.operands import Operands, write
from warpproof.simt.program import Compute, Move
from warpproof.simt.states import State

_Terms = tuple[Term, ...]


class _CountedSerials(Iterator[int]):
    """Tells whether an instruction has made a nondeterministic value."""

    def __init__(self, serials: Iterator[int]) -> None:
        self._serials = serials
        self.count = 0

    def __next__(self) -> int:
        self.count += 1
        return next(self._serials)


class Arithmetic:
    def __init__(self, operands: Operands, memory: AddressSpace, trace: Trace) -> None:
        self.computed = 0
        self._operands, self._memory = operands, memory
        self._serials = trace.serials = _CountedSerials(trace.serials)
        self._deterministic: dict[Callable[..., _Terms], dict[_Terms, _Terms]] = defaultdict(dict)

    def move(self, instruction: Move, state: State) -> None:
        write(instruction.destination, state, self._operands.read(instruction.source, state))

    def _apply(self, instruction: Compute, operands: _Terms) -> tuple[_Terms, bool]:
        """The results, and whether every execution on these operands gives the same."""
        known, serials, key = self._deterministic[instruction.function], self._serials.count, operands
        if (results := known.get(key)) is not None:
            return results, True
        if instruction.compares is not None:
            operands = (*self._memory.comparable(instruction.compares, operands[0], operands[1]), *operands[2:])
        results = instruction.function(*operands)
        if results[0].op is Op.ADD:
            results = (self._memory.without_cancelled_starts(results[0]), *results[1:])
        self.computed += 1
        deterministic = self._serials.count == serials or all(result.value is not None for result in results)
        if deterministic:
            known[key] = results
        return results, deterministic

    def _on_numbers(self, function: Callable[..., _Terms], rows: list[_Terms]) -> list[_Terms]:
        """As `_apply` for each row, but with no search for addresses, which only makes a result simpler."""
        known, serials, found = self._deterministic[function], self._serials, []
        for row in rows:
            if (results := known.get(row)) is None:
                before, results = serials.count, function(*row)
                self.computed += 1
                if serials.count == before or all(result.value is not None for result in results):
                    known[row] = results
            found.append(results)
        return found

    def _results(self, instruction: Compute, group: Group, operands: list[PerThread]) -> list[PerThread]:
        uniform = tuple([operand for operand in operands if not isinstance(operand, dict)])
        if len(uniform) == len(operands):
            results, deterministic = self._apply(instruction, uniform)
            if deterministic or len(group.paths) == 1:
                return list(results)
        known, given = self._deterministic[instruction.function].get, group.rows(operands)
        if any(each.sort.width >= 64 or self._memory.has_an_address(each) for each in given[0]):
            rows = [known(row) or self._apply(instruction, row)[0] for row in given]
        else:
            rows = self._on_numbers(instruction.function, given)
        return [per_thread(dict(zip(group.paths, column, strict=True))) for column in zip(*rows, strict=True)]

    def compute(self, instruction: Compute, state: State) -> None:
        operands = [self._operands.read(source, state) for source in instruction.sources]
        results = self._results(instruction, state.group, operands)
        for destination, values in zip(instruction.destinations, results, strict=True):
            write(destination, state, values)
