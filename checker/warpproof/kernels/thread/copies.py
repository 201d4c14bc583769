"""Asynchronous copies. Each is recorded where it starts, with its group; groups are counted as barriers are."""

from gpuspec.terms import INT, Op, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Unsupported
from warpproof.kernels.linear import difference
from warpproof.kernels.thread.operands import Frame, Operands
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import Count, State
from warpproof.kernels.thread.transfers import Landing, Transfers, chosen
from warpproof.simt import program as ir


def _is_all_or_nothing(count: Term, size: int) -> bool:
    if count.op is Op.ITE:
        return all(_is_all_or_nothing(arm, size) for arm in count.args[1:])
    return count.value in (0, size)


def wait_for_groups(state: State, committed: Count, completed: Count, pending: int) -> None:
    """A lower bound will do, and one without a maximum has a closed form in a loop."""
    count = T.sub(state.slots[committed], const(INT, pending))
    gain = difference(count, state.slots[completed])
    if gain.addends or gain.constant > 0:
        state.slots[completed] = count


class Copies:
    def __init__(self, record: Record, operands: Operands, transfers: Transfers) -> None:
        self._record, self._operands, self._transfers = record, operands, transfers

    def _read(self, copy: ir.AsyncCopy, state: State, landing: Landing, *, is_whole: bool) -> Term:
        if (known := self._transfers.unchanging(landing, copy.size)) is not None:
            return known
        if not is_whole:
            raise Unsupported('an asynchronous copy that reads part of its size has a model only for an "in" buffer')
        value = nondeterministic("overapproximation", f"a value read from {landing.region.name}", bits(8 * copy.size))
        self._record.summary.loaded[value] = self._transfers.access(copy, state, landing, "read", copy.size, [value]), 0
        return value

    def start(self, copy: ir.AsyncCopy, frame: Frame, state: State) -> None:
        count, size = self._operands.read(copy.source_size, frame, state), copy.size
        self._record.use(state, count, "the size of a copy")
        is_whole, reads = _is_all_or_nothing(count, size), T.ne(count, const(count.sort, 0))
        if not is_whole:
            fits = T.ule(count, const(count.sort, size))
            self._record.require(state, fits, "undefined", "an asynchronous copy reads more than it writes")
            is_whole = self._record.never(state, T.and_(reads, T.ne(count, const(count.sort, size))))
        length = None if is_whole else T.unsigned_value(count)
        sources = self._transfers.landings(copy.source, size, "read", frame, state, only_if=reads, length=length)
        value = chosen([(each.when, self._read(copy, state, each, is_whole=is_whole)) for each in sources], 8 * size)
        step = size if is_whole else 1
        parts = [
            T.ite(
                reads if is_whole else T.ult(const(count.sort, at), count),
                T.extract(value, 8 * at, 8 * step),
                const(bits(8 * step), 0),
            )
            for at in reversed(range(0, size, step))
        ]
        for landing in self._transfers.landings(copy.target, size, "write", frame, state):
            self._transfers.access(copy, state, landing, "write", size, [T.concat(*parts)])

    @staticmethod
    def commit(_: ir.CommitCopies, __: Frame, state: State) -> None:
        state.slots["committed"] = T.add(state.slots["committed"], const(INT, 1))

    @staticmethod
    def wait(wait: ir.WaitForCopies, _: Frame, state: State) -> None:
        wait_for_groups(state, "committed", "completed", wait.pending)
