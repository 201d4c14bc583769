"""What a GPU is to run, for a claim's launches at one input."""

from collections.abc import Sequence

from gpuspec.terms import Term, const, evaluate, substitute, variables
from warpproof.core.errors import Unsupported
from warpproof.core.launch_plan import Plan, PlannedBuffer, PlannedLaunch
from warpproof.core.obligation import Attempt, Obligation
from warpproof.kernels.launch import Buffer, Launch, Read

_ALLOCATION_ALIGNMENT = 256


def _hex(value: int, size: int) -> str:
    return value.to_bytes(size, "little").hex()


class _Planner:
    def __init__(self, buffers: Sequence[Buffer], steps: Sequence[Launch | Read], attempt: Attempt) -> None:
        self._buffers, self._attempt = buffers, attempt
        self._reads = {step.variable for step in steps if isinstance(step, Read)}
        self._bases = {buffer.base: const(buffer.base.sort, 0) for buffer in buffers}
        self._unwritten = {buffer for buffer in buffers if buffer.role == "out"}

    def value(self, term: Term) -> int:
        """With each buffer at address zero."""
        if not self._reads.isdisjoint(variables([term])):
            raise Unsupported("a size, index or argument that the claim reads from a buffer is not followed on a GPU")
        return int(evaluate(substitute([term], self._bases), self._attempt.point, self._attempt.arrays)[0])

    def buffer(self, buffer: Buffer) -> PlannedBuffer:
        given, size = self._attempt.arrays.get(buffer.array, {}), buffer.element_size
        fill = self.value(buffer.fill) if buffer.fill is not None else given.get(0, 0) if buffer.where else 0
        count = max(self.value(buffer.count), 0)
        return PlannedBuffer(
            size=count * size,
            skew=buffer.alignment % _ALLOCATION_ALIGNMENT if buffer.alignment < _ALLOCATION_ALIGNMENT else 0,
            fill=None if buffer.starts_unset else _hex(fill, size),
            elements=[(i * size, _hex(v, size)) for i, v in given.items() if v != fill and i < count],
        )

    def launch(self, launch: Launch) -> PlannedLaunch | None:
        """None if its launcher would do nothing."""
        # Which code runs may depend on a pointer's alignment, which is the least that the claim allows.
        skews = {buffer.base: const(buffer.base.sort, buffer.alignment) for buffer in self._buffers}
        variant = next(each for each in launch.variants if self.value(substitute([each.when], skews)[0]))
        routine, ptx = variant.program.routine(variant.entry), getattr(variant.program, "ptx", None)
        if ptx is None or routine is None:
            raise Unsupported(f"{launch.name} is not compiled to PTX, so an NVIDIA GPU cannot run it")
        parameters, pointers = [bytearray(each.size or 0) for each in routine.parameters], []
        for place, fields in enumerate(variant.arguments):
            for offset, term in fields:
                size, own = term.sort.width // 8, set(variables([term]))
                parameters[place][offset : offset + size] = self.value(term).to_bytes(size, "little")
                pointers += [(place, offset, b.number) for b in launch.buffers if own >= set(variables([b.base]))]
        written = [buffer.number for buffer in launch.buffers if buffer in self._unwritten]
        self._unwritten -= set(launch.buffers)
        planned = PlannedLaunch(
            ptx=ptx,
            entry=variant.entry,
            grid=list(map(self.value, launch.grid)),
            block=list(variant.block),
            shared_bytes=self.value(variant.shared_bytes),
            parameters=[each.hex() for each in parameters],
            pointers=pointers,
            written=written,
            reads=[],
        )
        return None if launch.skips_empty_grid and 0 in planned["grid"] else planned


def plan(own: Obligation, buffers: Sequence[Buffer], steps: Sequence[Launch | Read], attempt: Attempt) -> Plan:
    planner, launches, reads = _Planner(buffers, steps, attempt), list[PlannedLaunch](), list[Term]()
    unknown = {step.variable for step in steps if isinstance(step, Read)}
    for step in steps:
        if unknown.isdisjoint(variables([step.reached])) and not planner.value(step.reached):
            break
        if isinstance(step, Launch):
            launches += filter(None, [planner.launch(step)])
        elif launches:
            size = step.buffer.element_size
            launches[-1]["reads"].append((step.buffer.number, planner.value(step.index) * size, size))
            reads.append(step.variable)

    def fails(values: Sequence[int]) -> bool:
        point = {**attempt.point, **dict(zip(reads, values, strict=True))}
        return any(evaluate([check.fails for check in own.checks], point, attempt.arrays))

    return Plan({"buffers": list(map(planner.buffer, buffers)), "launches": launches}, fails)
