"""A claim's launches in their order, at one input."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Op, Symbol, Term, const, evaluate, postorder, substitute
from warpproof.core.errors import LimitReached
from warpproof.core.obligation import Attempt, Check, Confirmed, Obligation
from warpproof.core.results import LaunchFault
from warpproof.kernels.concrete.block import run_block
from warpproof.kernels.concrete.faults import Fault, Inconclusive
from warpproof.kernels.concrete.memory import BUFFER_SPACING, Allocation
from warpproof.kernels.concrete.world import Run, World
from warpproof.kernels.launch import Buffer, Field, Launch, Read, Variant
from warpproof.kernels.limits import launch_rules
from warpproof.simt.program import Instruction

_MAX_THREADS = 1 << 16  # of a launch that is run whole
_FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64}


def _varied(buffer: Buffer, index: int) -> int:
    """Small values that differ from their neighbours, and from those of other buffers."""
    number = 1 + (index * 7 + buffer.number * 3) % 61
    if buffer.type == "bf16":
        return int(np.float32(number).view(np.uint32)) >> 16
    if buffer.type in _FLOATS:
        return int.from_bytes(np.array(number, _FLOATS[buffer.type]).tobytes(), "little")
    return number


class _Arrays(dict[int, int]):
    """One buffer's initial elements. Those that the input leaves open are chosen as they are read."""

    def __init__(self, buffer: Buffer, given: Mapping[int, int], *, varies: bool) -> None:
        super().__init__(given)
        self._buffer, self._varies = buffer, varies

    def get(self, index: int, default: object = None) -> int:
        if index not in self:
            # The claim has assumed that the first element is allowed.
            restricted = self._buffer.where is not None and index != 0
            self[index] = self.get(0) if restricted else _varied(self._buffer, index) if self._varies else 0
        return self[index]


class _Trial:
    def __init__(self, claim: "Confirmation", attempt: Attempt, racy_reads: dict[object, Fault]) -> None:
        self._claim, self._attempt = claim, attempt
        self._point = dict(attempt.point)
        self._arrays: dict[Symbol, dict[int, int]] = {array: dict(given) for array, given in attempt.arrays.items()}
        for buffer in claim.buffers:
            varies = attempt.varies_data and buffer.where is None
            self._arrays[buffer.array] = _Arrays(buffer, attempt.arrays.get(buffer.array, {}), varies=varies)
        self._bases = {b.base: const(b.base.sort, (b.number + 1) * BUFFER_SPACING + b.alignment) for b in claim.buffers}
        self._found: dict[Term, Term] = {}  # what the claim has read
        self._run = Run([], claim.seeds, racy_reads, follows_racy_reads=bool(racy_reads), charge=attempt.charge)
        self._unwritten = {buffer for buffer in claim.buffers if buffer.role == "out"}
        self._launch: LaunchFault | None = None

    def _value(self, term: Term) -> int:
        return int(evaluate(substitute([term], self._bases | self._found), self._point, self._arrays)[0])

    def _initial_byte(self, buffer: Buffer, offset: int) -> int:
        index, place = divmod(offset, buffer.element_size)
        element = self._arrays[buffer.array].get(index, 0) if buffer.fill is None else self._value(buffer.fill)
        if buffer.where is not None and place == 0 and not self._value(buffer.where(const(buffer.sort, element))):
            raise Inconclusive(f"an element of {buffer.name} is not allowed")
        return element >> 8 * place & 0xFF

    def _allocation(self, buffer: Buffer) -> Allocation:
        """Made when first needed, since its length may depend on what the claim has read by then."""
        for each in self._claim.buffers[len(self._run.buffers) : buffer.number + 1]:
            size = self._value(each.size)
            if size >= BUFFER_SPACING // 4:
                raise Inconclusive(f"{each.name} is too large to run")
            made = Allocation(
                name=each.name,
                space="global",
                base=self._bases[each.base].value,
                size=size,
                element_size=each.element_size,
                is_read_only=each.role == "in",
                initial=None if each.starts_unset else partial(self._initial_byte, each),
            )
            self._run.buffers.append(made)
        return self._run.buffers[buffer.number]

    def _blocks(self, grid: tuple[int, ...], shape: tuple[int, ...]) -> tuple[dict[tuple[int, ...], list[int]], bool]:
        """Each block to run, with the threads that go first; and whether that is all of them."""
        chosen: dict[tuple[int, ...], list[int]] = {}
        for block, (x, y, z) in self._attempt.threads:
            if all(index < size for index, size in zip((*block, x, y, z), (*grid, *shape), strict=True)):
                chosen.setdefault(block, []).append(x + shape[0] * (y + shape[1] * z))
        if prod(grid) * prod(shape) > _MAX_THREADS:
            return chosen, False
        every = (block[::-1] for block in itertools.product(*map(range, reversed(grid))))
        return chosen | {block: [] for block in every if block not in chosen}, True

    def _run_launch(self, launch: Launch, variant: Variant) -> None:
        grid, shared_bytes = tuple(map(self._value, launch.grid)), self._value(variant.shared_bytes)
        self._launch = LaunchFault(
            kernel=launch.name, grid=list(grid), block=list(variant.block), shared_bytes=shared_bytes
        )
        for holds, message in launch_rules(launch, variant):
            if not self._value(holds):
                raise Fault(cause="launch", message=message, location=launch.location)
        for allocation in map(self._allocation, launch.buffers):
            allocation.writers, allocation.readers = {}, {}
        for allocation in self._run.variables.values():
            allocation.writers, allocation.readers = {}, {}
        self._run.launches += 1
        routine = variant.program.routine(variant.entry)
        assert routine is not None
        world = World(
            run=self._run,
            program=variant.program,
            routine=routine,
            arguments=[[Field(at, const(x.sort, self._value(x))) for at, x in fields] for fields in variant.arguments],
            grid=grid,
            shape=variant.block,
            shared_bytes=shared_bytes,
        )
        blocks, is_whole = self._blocks(grid, variant.block)
        for index, first in blocks.items():
            run_block(world, index, first)
            if self._run.racy_reads and not self._run.follows_racy_reads and len(self._run.racy_reads) > 8:
                raise Inconclusive("it has reads that race")
        if not is_whole:
            raise Inconclusive("the grid is too large to run whole")
        for buffer in (buffer for buffer in launch.buffers if buffer in self._unwritten):
            self._require_written(buffer, launch)

    def _require_written(self, buffer: Buffer, launch: Launch) -> None:
        allocation, size = self._allocation(buffer), buffer.element_size
        self._unwritten.discard(buffer)
        missing = next(offset for offset in itertools.count() if offset not in allocation.data)
        if missing < allocation.size:
            message, length = f"an element of {buffer.name} is not written", allocation.size // size
            raise Fault(
                cause="unwritten",
                message=message,
                location=launch.location,
                buffer=buffer.name,
                index=missing // size,
                length=length,
            )

    def _read(self, read: Read) -> None:
        allocation, index, size = self._allocation(read.buffer), self._value(read.index), read.buffer.element_size

        def unset(_: int) -> Term:
            message = f"the claim reads an element of {read.buffer.name} that was never written"
            raise Fault(
                cause="unset",
                message=message,
                location=read.location,
                buffer=read.buffer.name,
                index=index,
                length=allocation.size // size,
            )

        value = allocation.load(index * size, size, unset)
        self._found[read.variable] = const(value.sort, self._run.doubts.number(value, "is read by the claim"))

    def _with_found(self, check: Check) -> Check:
        def found(term: Term) -> Term:
            return substitute([term], self._found)[0]

        got, wanted = (side and side._replace(term=found(side.term)) for side in (check.got, check.wanted))
        return replace(
            check, reached=found(check.reached), holds=found(check.holds), got=got, wanted=wanted, launch=self._launch
        )

    def _as_check(self, fault: Fault) -> Check:
        is_variable = fault.buffer not in ("", *(buffer.name for buffer in self._claim.buffers))
        zeros = " and ".join(self._run.left_at_zero)
        details = self._launch and replace(
            self._launch,
            threads=fault.threads,
            buffer=fault.buffer,
            index=fault.index,
            length=fault.length,
            wrapped=fault.wrapped,
            unit="byte" if is_variable else "element",
        )
        return Check(
            reached=TRUE,
            holds=FALSE,
            kind="undefined",
            cause=fault.cause,
            message=f"{fault.message}, if the host leaves {zeros} at zero" if zeros else fault.message,
            location=fault.location,
            launch=details,
        )

    def _until_a_failure(self) -> list[Check]:
        own, done = self._claim.own.checks, 0
        for step in (*self._claim.steps, None):
            pending = list(map(self._with_found, own[done : None if step is None else step.checks_before]))
            if step is None or any(self._value(check.fails) for check in pending) or not self._value(step.reached):
                return pending
            done = step.checks_before
            try:
                if isinstance(step, Read):
                    self._read(step)
                else:
                    self._run_launch(step, next(each for each in step.variants if self._value(each.when)))
            except Fault as fault:
                return [self._as_check(fault)]
        return []

    def run(self) -> Confirmed:
        checks = self._until_a_failure()
        if self._run.copied_padding and not any(self._value(check.fails) for check in checks):
            raise Inconclusive("the -G build may be copying a struct's padding; if so, pass --no-debug-build")
        (witness,) = substitute([self._claim.own.witness], self._found)
        # Elements that only the claim looks at are chosen now, so that they are saved too.
        for term in postorder([witness, *[check.fails for check in checks]]):
            if term.op is Op.ELEMENT:
                self._value(term)
        arrays = {array: dict(elements) for array, elements in self._arrays.items()}
        return Confirmed(replace(self._claim.own, checks=tuple(checks), witness=witness), arrays)


@dataclass(frozen=True)
class Confirmation:
    own: Obligation  # the claim's own inputs and checks
    buffers: Sequence[Buffer]
    steps: Sequence[Launch | Read]
    seeds: frozenset[Instruction]

    def run(self, attempt: Attempt) -> Confirmed:
        """A read in a race is a fault only if its value is used, which takes a second run to tell."""
        racy_reads: dict[object, Fault] = {}
        with tracing.apart():
            try:
                try:
                    confirmed = _Trial(self, attempt, racy_reads).run()
                    if not racy_reads:
                        return confirmed
                except Inconclusive:
                    if not racy_reads:
                        raise
                return _Trial(self, attempt, racy_reads).run()
            except Inconclusive as stop:
                raise LimitReached(f"a run at that input cannot tell: {stop}", limit="over-approximation") from None
