"""Barriers and warp operations, as one thread sees them."""

from gpuspec import tracing
from gpuspec.terms import FALSE, INT, TRUE, Op, Term, const, postorder, substitute
from gpuspec.terms import build as T
from warpproof.analysis.ranges import conjuncts
from warpproof.core.errors import Unsupported
from warpproof.kernels.coordinates import THREAD, Coordinates
from warpproof.kernels.summary import Access, Collective, Shuffle
from warpproof.kernels.thread.operands import Frame, Operands, write
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import Count, State
from warpproof.simt import program as ir
from warpproof.simt.target import Target

_ONE = const(INT, 1)
# A thread's own counts, and those that hold for the whole block from its next barrier on.
_PUBLISHED: dict[Count, Count] = {
    "retired": "retired at barrier",
    "fences": "fences at barrier",
    "fenced": "visible",
    "fenced copies": "visible copies",
}


class Collectives:
    def __init__(self, record: Record, operands: Operands, coordinates: Coordinates, target: Target) -> None:
        self._record, self._operands, self._coordinates, self._target = record, operands, coordinates, target
        self._active_masks: dict[Term, Term] = {}  # each with the guard under which it was read

    def _opaque(self, name: str, like: Term, *inputs: Term) -> Term:
        """A result that the analysis does not compute. It is the same in threads that agree on the inputs."""
        value = tracing.nondeterministic("overapproximation", name, like.sort)
        self._record.summary.derived[value] = list(inputs)
        return value

    def barrier(self, instruction: ir.Barrier, frame: Frame, state: State) -> None:
        number = self._operands.read(instruction.number, frame, state).value
        if instruction.count is not None:
            lanes = self._target.lanes
            if (
                self._operands.read(instruction.count, frame, state).value
                != -(-self._coordinates.threads // lanes) * lanes
            ):
                raise Unsupported("in a launch, a barrier for part of a block has no model")
        if number is None or number >= self._target.barriers:
            raise Unsupported(f"a barrier's number must be a constant below {self._target.barriers}")
        # A barrier with a count waits for threads that have exited, too.
        exited = self._record.exited if instruction.count is None else FALSE
        completed = state.slots["completed"]
        agreed = tuple(state.slots[own] for own in _PUBLISHED)
        self._record.add(
            Collective,
            state,
            label="barrier",
            mask=None,
            exited=exited,
            completed=completed,
            advances_phase=instruction.orders_memory,
            agreed=agreed,
        )
        if instruction.orders_memory:
            state.slots.update(zip(_PUBLISHED.values(), agreed, strict=True))
            state.slots["at barrier"], state.slots["phase"] = completed, T.add(state.slots["phase"], _ONE)
        if instruction.predicate is not None and instruction.reduce is not None:
            predicate = self._operands.read(instruction.predicate, frame, state)
            self._record.use(state, predicate, "a vote")
            result = self._opaque("the outcome of a block's vote", instruction.reduce([TRUE]))
            write(instruction.destinations[0], state, result)

    def _seems_whole(self, state: State) -> bool:
        """Whether nothing that may differ between the lanes of a warp has decided that the thread is here."""
        decisions = set(conjuncts([self._record.guard(state)])) - set(conjuncts([self._coordinates.valid]))
        iterations = {loop.iteration for loop in self._record.loops}
        read = [term for term in postorder(list(decisions)) if term.op is Op.VAR and term not in iterations]
        is_uniform = all(term.param.kind == "input" and term not in THREAD for term in read)
        return is_uniform and self._coordinates.threads % self._target.lanes == 0

    def active_mask(self, instruction: ir.ActiveMask, frame: Frame, state: State) -> None:
        if not self._target.independent_threads and self._seems_whole(state):
            # In lock step, the lanes that come here come together. That all of them come is left to the proof.
            whole = const(self._target.mask_sort, -1)
            self._record.add(Collective, state, label="wave operation", mask=whole, exited=FALSE)
            write(instruction.destination, state, whole)
            return
        mask = tracing.nondeterministic("overapproximation", "which lanes run together", self._target.mask_sort)
        self._record.summary.facts[mask] = self._names(mask, self._coordinates.lane)
        self._active_masks[mask] = self._record.guard(state)
        write(instruction.destination, state, mask)

    @staticmethod
    def _names(mask: Term, lane: Term) -> Term:
        if mask.value == mask.sort.mask:
            return TRUE
        return T.bit(T.lshr(mask, T.resize(lane, mask.sort.width)), 0)

    def _from_lane(self, state: State, event: Collective, value: Term, lane: Term) -> Term:
        coordinates, summary = self._coordinates, self._record.summary
        source = T.add(T.sub(coordinates.number, coordinates.lane), T.resize(lane, 32))
        result = tracing.nondeterministic("overapproximation", "a value from another lane", value.sort)
        summary.shuffled[result] = Shuffle(event, value, source)
        is_full = event.mask is not None and event.mask.value == event.mask.sort.mask
        iterations = {loop.iteration for loop in event.loops}
        terms = postorder([value, source, event.guard])
        is_index = not any(term.op in (Op.ELEMENT, Op.FROM_BITS) for term in terms)
        if is_full and is_index and all(t.param.kind == "input" or t in iterations for t in terms if t.op is Op.VAR):
            # An index that is passed round is worth having in closed form.
            there, arrives = substitute([value, event.guard], coordinates.numbered(source))
            return there if self._record.never(state, T.not_(T.and_(coordinates.exists(source), arrives))) else result
        return result

    def warp_operation(self, instruction: ir.WarpOperation, frame: Frame, state: State) -> None:
        record, lane = self._record, self._coordinates.lane
        mask = self._operands.read(instruction.mask, frame, state)
        sources = [self._operands.read(source, frame, state) for source in instruction.sources]
        is_full = mask.value == mask.sort.mask
        record.use(state, mask, "a member mask")
        message = f"a lane calls {instruction.label} but is not in its own member mask"
        # The lanes that were running together a moment ago are all here.
        is_active_mask = self._active_masks.get(mask) is record.guard(state)
        if not is_active_mask:
            record.require(state, self._names(mask, lane), "barrier", message)
        # What a lane did before it exited is not ordered by the others' meeting.
        exited = record.exited
        if instruction.orders_memory and any(isinstance(e, Access) for e in record.summary.events[: record.last_exit]):
            exited = FALSE
        needed = const(mask.sort, 0) if is_active_mask else mask
        completed = state.slots["completed"] if instruction.orders_memory and is_full else None
        event = record.add(Collective, state, label=instruction.label, mask=needed, exited=exited, completed=completed)
        if completed is not None:
            state.slots["at warp barrier"] = completed
            state.slots["warp phase"] = T.add(state.slots["warp phase"], _ONE)
        if instruction.route is not None:
            for source in sources[1:]:
                record.use(state, source, "a shuffle's lane")
            source_lane, *others = instruction.route(lane, *sources[1:])
            results = [self._from_lane(state, event, sources[0], source_lane), *others]
        elif instruction.function is not None and instruction.destinations:
            for source in sources:
                record.use(state, source, f"a {instruction.label}")
            with tracing.apart():
                like = instruction.function({0: const(mask.sort, 1)}, [{0: source} for source in sources])[0]
            agreed = is_full and instruction.same_in_all_lanes
            name = f"the outcome of a {instruction.label}"
            owner = self._coordinates.warp if agreed else self._coordinates.number
            results = [self._opaque(name, each, owner) for each in like]
        else:
            results = []
        for destination, result in zip(instruction.destinations, results, strict=False):
            write(destination, state, result)

    def note_butterfly(self, instruction: ir.Compute, operands: list[Term], result: Term) -> None:
        """Two lanes that exchange values and apply a commutative operation to them get the same."""
        summary = self._record.summary
        for own, other in (operands, operands[::-1]) if len(operands) == 2 else ():
            shuffle = summary.shuffled.get(other)
            if shuffle is None or shuffle.value is not own or self._target.seen_by_others(own) is not own:
                continue
            with tracing.apart():
                forwards = instruction.function(own, other)
            with tracing.apart():
                commutes = forwards == instruction.function(other, own)
            if commutes:
                # An operation that reads the result as a float looks through its bits.
                for term in (result, result.args[0]) if result.op is Op.TO_BITS else (result,):
                    summary.symmetric[term] = shuffle
