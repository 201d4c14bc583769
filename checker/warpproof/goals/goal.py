"""The one way from an execution to what must be proved, and to what the proof then trusts."""

from collections.abc import Iterable
from dataclasses import dataclass

from gpuspec.terms import Term
from warpproof.core.obligation import Check, Input, Obligation
from warpproof.simt.launch import Execution


@dataclass(frozen=True, kw_only=True)
class Goal:
    execution: Execution
    checks: tuple[Check, ...]
    witness: Term
    own_trusts: tuple[str, ...] = ()

    @property
    def trusts(self) -> tuple[str, ...]:
        return (*self.own_trusts, *self.execution.trace.trusts)

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(self.execution.trace.models)

    @property
    def caveats(self) -> tuple[str, ...]:
        written = self.execution.memory.written_buffers()
        if not written:
            return self.execution.caveats
        names = ", ".join(region.name for region in written)
        ends = ", nor where a buffer ends" if any(each.size is None and each.end is None for each in written) else ""
        return (f"one block was checked: not other blocks' stores to {names}{ends}", *self.execution.caveats)

    def obligation(self, parameters: Iterable[Input], build: str) -> Obligation:
        return Obligation(
            inputs=(*parameters, *self.execution.inputs),
            checks=self.checks,
            witness=self.witness,
            build=build,
            routes=tuple(self.execution.trace.routes),
            notes=self.execution.notes,
        )
