"""The lowering of the statements of pipelines."""

from gpuspec.terms import BOOL, const
from gpuspec.terms import build as T
from simt import language as source
from simt.lowering import U32, Lowered
from warpproof.simt import program as ir

_MBARRIERS = ir.Variable("mbarriers", "the mbarriers", "shared", 8 * source.MBARRIERS, 8)


def _mbarrier(number):
    return ir.Address(_MBARRIERS, 8 * number, "shared")


class LoweredPipeline(Lowered):
    def _until(self, succeeds):
        self._continue_in(header := ir.BasicBlock())
        self._emit(ir.Branch, condition=succeeds())
        self._block.successors = [ir.BasicBlock(), header]
        self._block = self._block.successors[0]

    def _test(self, test):
        ended = self._temporary(BOOL)
        fields = {"address": _mbarrier(test.barrier), "phase": const(U32, test.parity), "by_parity": True}
        self._emit(ir.TestPhase, name="test", destination=(ir.Into(ended),), **fields)
        return ended

    def _look(self, load):
        value, order = self._temporary(U32), "acquire" if load.acquires else "relaxed"
        place = self._address(load.array, load.index)
        self._emit(ir.Load, destinations=((ir.Into(value),),), address=place, element_size=4, order=order)
        return value

    def _places(self, copy):
        return {
            "target": self._address(copy.array, copy.index),
            "source": self._address(copy.source, copy.source_index),
        }

    def _statement(self, statement):
        def emit(kind, **fields):
            self._emit(kind, name=kind.__name__, **fields)

        match statement:
            case source.ArriveAt(number, warps):
                emit(ir.BarrierArrival, number=self._value(number), count=const(U32, warps * self.target.lanes))
            case source.Copy():
                emit(ir.AsyncCopy, size=4, source_size=const(U32, 4), **self._places(statement))
            case source.Commit():
                emit(ir.CommitCopies)
            case source.WaitGroup(pending):
                emit(ir.WaitForCopies, pending=pending)
            case source.BulkCopy(barrier=number):
                size = const(U32, 4 * source.BULK_WORDS)
                emit(ir.BulkCopy, size=size, barrier=_mbarrier(number), **self._places(statement))
            case source.InitBarrier(number, count):
                emit(ir.InitialiseBarrier, address=_mbarrier(number), count=const(U32, count))
            case source.Expect(number, size):
                emit(ir.ExpectBytes, address=_mbarrier(number), size=const(U32, size))
            case source.Arrive(number, size, relaxed):
                if size:
                    emit(ir.ExpectBytes, address=_mbarrier(number), size=const(U32, size))
                emit(
                    ir.ArriveOnBarrier, destination=(), address=_mbarrier(number), count=const(U32, 1), relaxed=relaxed
                )
            case source.Track(number, counts):
                emit(ir.ArriveAfterCopies, address=_mbarrier(number), counts=counts)
            case source.Wait():
                self._until(lambda: self._test(statement))
            case source.TryWait(target):
                ended = ir.Apply(lambda x: T.from_bool(x, U32), (self._test(statement),))
                self._emit(ir.Move, destination=self._into(target), source=ended)
            case source.Poll(least=least):
                self._until(lambda: ir.Apply(T.ule, (const(U32, least), self._look(statement))))
            case source.Peek(target):
                self._emit(ir.Move, destination=self._into(target), source=self._look(statement))
            case source.Signal(array, index, value, releases, adds):
                fields = {"address": self._address(array, index), "order": "release" if releases else "relaxed"}
                if adds:
                    fields |= {"operation": "add", "update": lambda old, given, space: T.add(old, given)}
                    self._emit(
                        ir.Atomic, destination=(), operands=(const(U32, value),), size=4, commutes=True, **fields
                    )
                else:
                    self._emit(ir.Store, values=(const(U32, value),), element_size=4, **fields)
            case _:
                super()._statement(statement)
