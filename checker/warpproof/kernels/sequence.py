"""From a claim's launches, in their order, to one obligation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gpuspec.terms import FALSE, INT, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.analysis.integers.terms import ZERO
from warpproof.core.obligation import Abstraction, Check, Input, Obligation
from warpproof.kernels.concrete.claim import Confirmation
from warpproof.kernels.concrete.plan import plan
from warpproof.kernels.coordinates import BLOCK, OTHER_BLOCK, OTHER_THREAD, THREAD, Coordinates
from warpproof.kernels.launch import Buffer, Launch, Read, Variant
from warpproof.kernels.limits import launch_rules
from warpproof.kernels.pointers import ADDRESS, Region, Regions
from warpproof.kernels.safety import values
from warpproof.kernels.safety.analysis import Analysis, Oracle, check
from warpproof.kernels.safety.contents import Contents, History, Source, initial_bytes
from warpproof.kernels.safety.convergence import forbid_divergence
from warpproof.kernels.safety.facts import Facts
from warpproof.kernels.safety.races import forbid_races
from warpproof.kernels.safety.requirements import forbid_unmet_requirements
from warpproof.kernels.safety.tickets import Tickets
from warpproof.kernels.safety.unset import forbid_unset_values, forbid_unwritten
from warpproof.kernels.summary import Access
from warpproof.kernels.thread.executor import Executor
from warpproof.simt.program import Instruction

TRUSTS = "warpproof's analysis of a launch by two arbitrary threads, with each loop in an arbitrary iteration"
_MANY_ACCESSES = 32
_CHECKED = {
    "launch": "the grid, block and shared size",
    "bounds": "bounds",
    "alignment": "alignment",
    "race": "races within and between blocks",
    "barrier": "barriers and warp operations",
    "unset": "uses of unset values",
}


class Outcome(NamedTuple):
    obligation: Obligation
    checked: list[str]
    caveats: list[str]


def _placed(region: Region) -> Term:
    """A region ends within its address space, and only shared memory starts at zero."""
    start, is_shared = T.unsigned_value(region.base), region.space == "shared"
    end = const(INT, 1 << 31 if is_shared else 1 << 63)
    # A claim assumes that its buffers fit only from where it makes them.
    fits = T.implies(T.slt(region.size, const(INT, end.value >> 1)), T.sle(T.add(start, region.size), end))
    return fits if is_shared else T.and_(T.slt(ZERO, start), fits)


def _element_fact(buffer: Buffer, element: Term) -> Term:
    assert buffer.where is not None
    return T.implies(T.slt(T.unsigned_value(element.args[0]), buffer.count), buffer.where(element))


class _Sequence:
    def __init__(self, buffers: Sequence[Buffer], oracle: Oracle) -> None:
        self.checks: list[Check] = []
        self.caveats: dict[str, None] = {}
        self.seeds: set[Instruction] = set()
        self.facts = Facts()
        self._oracle, self._regions, self._contents = oracle, Regions(), Contents(self.facts)
        self._analyses: list[Analysis] = []
        self._taken: set[Term] = set()
        self._region_of: dict[Buffer, Region] = {}
        self._histories: dict[Region, History] = {}
        for buffer in buffers:
            region = Region(
                name=buffer.name, space="global", size=buffer.size, alignment=buffer.alignment, base=buffer.base
            )
            self._region_of[buffer] = self._regions.add(region)
            self._histories[region] = History(buffer, region, is_set=not buffer.starts_unset)
            if buffer.where is not None:
                self.facts.of_elements[buffer.array] = partial(_element_fact, buffer)
        self._read_only = {r: partial(initial_bytes, b) for b, r in self._region_of.items() if b.role == "in"}
        self._unwritten = {buffer for buffer in buffers if buffer.role == "out"}
        self._place_regions()

    def _place_regions(self) -> None:
        for base, region in self._regions.by_base.items():
            if base not in self.facts.plain:
                self.facts.plain[base] = _placed(region)

    def take_checks(self) -> None:
        """To follow a value back into an earlier launch may add some to that."""
        for analysis in self._analyses:
            self.checks += [each for each in analysis.checks.values() if each.fails not in self._taken]
            self._taken |= {each.fails for each in analysis.checks.values()}

    def own_check(self, own: Check) -> None:
        self.checks += values.traced(own, self._contents, self.facts, self._oracle)

    def read(self, read: Read) -> None:
        history, size = self._histories[self._region_of[read.buffer]], read.buffer.element_size
        offset = T.mul(T.wrap(read.index, 64), const(ADDRESS, size))
        held = self._contents.held(history, offset, size, read.reached, read.variable)
        if held is not read.variable:
            self._contents.define(read.variable, TRUE, lambda: [Source(TRUE, held)])
        for byte in range(size) if not history.is_set else ():
            unset = T.and_(read.reached, history.unset(T.add(T.signed_value(offset), const(INT, byte))))
            message = f"the claim reads an element of {read.buffer.name} that was never written"
            self.checks.append(check(self.facts.closed(unset), "unset", message, read.location))

    def _overruns_among_many(self, analysis: Analysis) -> bool:
        """There will be no proof then, and an index that wraps makes the question about each pair a hard one."""
        overruns = (each.fails for each in analysis.checks.values() if each.cause == "bounds")
        return len(analysis.summary.accesses) > _MANY_ACCESSES and any(map(self._oracle.admits, overruns))

    def _variant(self, launch: Launch, variant: Variant) -> Analysis | None:
        launch, context = replace(launch, grid=variant.grid or launch.grid), T.and_(launch.reached, variant.when)
        for holds, message in launch_rules(launch, variant):
            self.checks.append(
                check(self.facts.closed(T.and_(context, T.not_(holds))), "launch", message, launch.location)
            )
            context = T.and_(context, holds)
        if context is FALSE:
            return None
        coordinates = Coordinates(
            variant.block, launch.grid, variant.shared_bytes, variant.program.target.lanes, variant.when
        )
        analysis = Analysis(coordinates, context, self.facts, self._oracle)
        summary, folded = analysis.summary, analysis.threads.folded
        Executor(variant, coordinates, self._regions, self._read_only, summary, analysis.rules_out, folded).run()
        self._place_regions()
        histories = self._histories.copy()

        def before_atomics(atomic: Access) -> Term:
            return self._contents.seen(analysis, atomic, histories.get(atomic.region), 0, atomic.size)

        self._contents.follow(analysis, histories)
        tickets = Tickets(analysis, before_atomics)
        forbid_unmet_requirements(analysis)
        if self._overruns_among_many(analysis):
            message = "races are not looked for while an access may be out of bounds"
            analysis.forbid(coordinates.valid, "limit", message, launch.location, "size")
        else:
            forbid_divergence(analysis)
            forbid_races(analysis, tickets)
            forbid_unset_values(analysis, histories)
            for buffer in (each for each in launch.buffers if each in self._unwritten):
                forbid_unwritten(analysis, histories[self._region_of[buffer]], launch.location)
        self._analyses.append(analysis)
        self.take_checks()
        self.caveats |= analysis.summary.caveats
        self.seeds |= {access.instruction for access in analysis.seeds}
        return analysis

    def launch(self, launch: Launch) -> None:
        uncovered = self.facts.closed(T.and_(launch.reached, T.not_(T.any_of(each.when for each in launch.variants))))
        self.checks.append(check(uncovered, "unsupported", "no variant was compiled for this input", launch.location))
        analyses = [each for variant in launch.variants if (each := self._variant(launch, variant)) is not None]
        for buffer, region in self._region_of.items():
            history = self._histories[region]
            is_set = history.is_set or (buffer.role == "out" and buffer in launch.buffers)
            self._histories[region] = history.after(analyses, is_set=is_set)
        self._unwritten -= set(launch.buffers)


def launches_are_safe(
    own: Obligation, buffers: Sequence[Buffer], steps: Sequence[Launch | Read], oracle: Oracle
) -> Outcome:
    """`own` has the claim's own checks. Call this inside the trace that made them."""
    sequence, done = _Sequence(buffers, oracle), 0
    for step in steps:
        for each in own.checks[done : step.checks_before]:
            sequence.own_check(each)
        done = step.checks_before
        if isinstance(step, Launch):
            sequence.launch(step)
        else:
            sequence.read(step)
    for each in own.checks[done:]:
        sequence.own_check(each)
    sequence.take_checks()
    places = ((BLOCK, THREAD), (OTHER_BLOCK, OTHER_THREAD))
    arrays = [Input(name=b.name, type=b.type, array=b.array) for b in buffers if not b.starts_unset and b.fill is None]
    inputs = (*own.inputs, *arrays)
    sizes = [(v, given.type) for given in own.inputs if given.type[0] in "sui" for v in given.variables]
    confirmation = Confirmation(replace(own, inputs=inputs), buffers, steps, frozenset(sequence.seeds))
    obligation = replace(
        own,
        inputs=inputs,
        checks=tuple(each for each in sequence.checks if each.fails is not FALSE),
        witness=sequence.facts.closed(own.witness),
        abstraction=Abstraction(
            sizes=tuple((variable, kind[0] != "u") for variable, kind in sizes),
            places=places,
            concretise=confirmation.run,
            plan=partial(plan, own, buffers, steps),
        ),
    )
    written = [
        b.name for b in buffers if b.role == "out" and any(isinstance(s, Launch) and b in s.buffers for s in steps)
    ]
    checked = [*_CHECKED.values(), *([f"that all of {' and '.join(written)} is written"] if written else [])]
    return Outcome(obligation, checked, list(sequence.caveats))
