"""Instructions that a warp or a block executes together. What they compute is defined in `gpuspec.ptx.warp`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from gpuspec import tracing
from gpuspec.ptx import warp as definitions
from gpuspec.terms import BOOL, FALSE, TRUE, Sort, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.values.lanes import WARP_SIZE
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.syntax import Operand, parts
from warpproof.simt.lockstep import Group, Spread, State, at, spread
from warpproof.simt.meetings import Arrival, Warp, warps_of
from warpproof.simt.operands import Reader, Step, Writer, expect, reader, sort_of, writer
from warpproof.simt.paths import Path
from warpproof.simt.special import WORD

if TYPE_CHECKING:
    from warpproof.simt.machine import Machine

Column: TypeAlias = dict[int, Term]  # one operand, by lane or by thread
Results: TypeAlias = dict[int, tuple[Term, ...]]
# Given each lane's members and the operands other than the mask, each lane's results.
WarpRule: TypeAlias = Callable[["Machine", Warp, Column, list[Column]], Results]


def _writers(target: Operand | None, sorts: list[Sort]) -> list[Writer]:
    targets = () if target is None else expect(parts(target, "|"), 1, len(sorts))
    return [writer(each, sort) for each, sort in zip(targets, sorts, strict=False)]


def _collective(
    operation: Operation,
    readers: list[Reader],
    writers: list[Writer],
    needs: Callable[["Machine", Group, list[Spread]], int],
    execute: Callable[["Machine", State, dict[int, Path], list[Column]], Results],
    *,
    pairs_up: bool = True,
) -> Step:
    def step(machine: "Machine", state: State) -> bool:
        def finish(party: list[Arrival]) -> None:
            paths = {thread: path for each in party for thread, path in each.state.group.paths.items()}
            columns = [
                {thread: at(each.operands[place], thread) for each in party for thread in each.state.group.paths}
                for place in range(len(readers))
            ]
            machine.trace.models[f"ptx.{operation.opcode}"] = None
            results = execute(machine, state, paths, columns)
            for each in party:
                threads = each.state.group.paths
                each.write(
                    [spread({t: results[t][place] for t in threads}) for place in range(len(results[min(threads)]))]
                )

        def write(results: list[Spread]) -> None:
            for write_one, values in zip(writers, results, strict=False):
                write_one(state, values)

        operands = [read(machine, state) for read in readers]
        wanted = needs(machine, state.group, operands)
        return machine.arrive(Arrival(state, operation.opcode, operands, wanted, finish, write, pairs_up))

    return step


def _named_threads(_: "Machine", group: Group, operands: list[Spread]) -> int:
    masks = {(thread - thread % WARP_SIZE, at(operands[-1], thread).value or 0) for thread in group.paths}
    named = 0
    for first, mask in masks:
        named |= mask << first
    return named


def _in_warps(operation: Operation, sources: list[Sort], results: list[Sort], rule: WarpRule) -> Step:
    """The member mask follows the sources."""
    operands = expect(operation.operands, bool(results) + len(sources) + 1)
    readers = [reader(x, sort) for x, sort in zip(operands[bool(results) :], [*sources, WORD], strict=True)]

    def execute(machine: "Machine", state: State, paths: dict[int, Path], columns: list[Column]) -> Results:
        outcome: Results = {}
        for warp in warps_of(paths, columns[-1]):
            machine.meetings.check_warp(warp, operation.opcode, state.location)
            views = {view: T.and_(view[0], warp.present(lane)) for view, lane in warp.viewpoints().items()}
            members = {lane: views[warp.masks[lane], path] for lane, path in warp.paths.items()}
            by_lane = [{lane: column[warp.first + lane] for lane in warp.paths} for column in columns[:-1]]
            outcome |= {warp.first + lane: values for lane, values in rule(machine, warp, members, by_lane).items()}
        return outcome

    writers = _writers(operands[0] if results else None, results)
    return _collective(operation, readers, writers, _named_threads, execute)


def _mode(operation: Operation, *modes: str) -> str:
    words = [word for word in operation.opcode.split(".")[1:-1] if word != "sync"]
    if ".sync" not in operation.opcode or len(words) != 1 or words[0] not in modes:
        raise Unsupported(f"there is no model of {operation.opcode}")
    return words[0]


def _alike(members: Column, compute: Callable[[Term], Term]) -> Results:
    """For a result that depends only on who takes part."""
    results = {mask: compute(mask) for mask in dict.fromkeys(members.values())}
    return {lane: (results[mask],) for lane, mask in members.items()}


def shuffle(operation: Operation) -> Step:
    mode = _mode(operation, "up", "down", "bfly", "idx")

    def rule(_: "Machine", warp: Warp, members: Column, operands: list[Column]) -> Results:
        values, b, c = operands
        if warp.first == 0 and list(members) == list(range(len(members))):
            sources = [definitions.shfl_source(mode, lane, b[lane], c[lane])[0] for lane in members]
            tracing.record_route("lanes", operation.opcode, sources)
        return {lane: definitions.shfl(mode, lane, values, b[lane], c[lane], mask) for lane, mask in members.items()}

    return _in_warps(operation, [WORD, WORD, WORD], [WORD, BOOL], rule)


def vote(operation: Operation) -> Step:
    mode = _mode(operation, "all", "any", "uni", "ballot")

    def rule(_: "Machine", warp: Warp, members: Column, operands: list[Column]) -> Results:
        return _alike(members, partial(definitions.vote, mode, operands[0]))

    return _in_warps(operation, [BOOL], [WORD if mode == "ballot" else BOOL], rule)


def match(operation: Operation) -> Step:
    mode = _mode(operation, "any", "all")

    def rule(_: "Machine", warp: Warp, members: Column, operands: list[Column]) -> Results:
        if mode == "all":
            return {lane: definitions.match_all(lane, operands[0], mask) for lane, mask in members.items()}
        return {lane: (definitions.match_any(lane, operands[0], mask),) for lane, mask in members.items()}

    return _in_warps(operation, [sort_of(operation.opcode.split("."))], [WORD, BOOL][: 1 + (mode == "all")], rule)


def reduce(operation: Operation) -> Step:
    def rule(_: "Machine", warp: Warp, members: Column, operands: list[Column]) -> Results:
        compute = partial(definitions.redux, operation.opcode, operands[0])
        if operation.opcode.endswith("f32"):  # each lane may get its own NaN
            return {lane: (compute(mask),) for lane, mask in members.items()}
        return _alike(members, compute)

    return _in_warps(operation, [WORD], [WORD], rule)


def elect(operation: Operation) -> Step:
    def rule(_: "Machine", warp: Warp, members: Column, operands: list[Column]) -> Results:
        leaders = _alike(members, definitions.elect)
        return {lane: (leader, T.eq(leader, const(WORD, lane))) for lane, (leader,) in leaders.items()}

    return _in_warps(operation, [], [WORD, BOOL], rule)


def _order_warp(machine: "Machine", warp: Warp, members: Column, _: list[Column]) -> Results:
    for (_mask, path), lane in warp.viewpoints().items():
        took_part = {warp.first + other: T.and_(path.term, T.bit(members[lane], other)) for other in warp.paths}
        machine.memory.ordering.barrier({thread: when for thread, when in took_part.items() if when is not FALSE})
    return dict.fromkeys(members, ())


def active_mask(operation: Operation) -> Step:
    """After a warp has diverged, its lanes may get here in any number of separate companies."""
    write = writer(expect(operation.operands, 1)[0], WORD)

    def step(machine: "Machine", state: State) -> None:
        masks: Column = {}
        for warp in warps_of(state.group.paths, const(WORD, -1)):
            company = dict.fromkeys(warp.paths, const(bits(5), 0))
            if warp.first // WARP_SIZE in machine.diverged:
                name = "which lanes run together after diverging"
                company = {lane: tracing.choice("unspecified", name, bits(5)) for lane in warp.paths}
            masks |= {
                warp.first + lane: definitions.match_any(lane, company, warp.present(lane)) for lane in warp.paths
            }
        write(state, spread(masks))

    return step


def _reduced(name: str, predicates: list[Term]) -> Term:
    if name == "popc":
        return T.balanced(T.add, [T.from_bool(each, WORD) for each in predicates], const(WORD, 0))
    return T.all_of(predicates) if name == "and" else T.any_of(predicates)


def _pass_barrier(machine: "Machine", state: State, paths: dict[int, Path], count: int | None) -> None:
    """Checks that all of a barrier's threads are here if any is, and orders their accesses."""
    group, threads = Group(paths), machine.launch.threads
    machine.meetings.check_barrier(paths)
    warps = {thread // WARP_SIZE for thread in paths}
    expected = [t for t in range(threads) if count is None or t // WARP_SIZE in warps]
    everyone = T.all_of(group.presence(thread) for thread in expected)
    if count is not None and count != len(warps) * WARP_SIZE:
        # Too many warps could pair up in any way, and on some inputs there may be just enough.
        too_few = count > len(warps) * WARP_SIZE
        message = f"a barrier for {count} threads is reached by {len(paths)}"
        machine.recorder.dead_end(group, "undefined" if too_few else "unsupported", message, state.location)
        return
    message = "a barrier is not reached by all of its threads"
    machine.recorder.require(group.anyone(), everyone, "undefined", message, state.location, None)
    if len(expected) == threads:
        machine.memory.ordering.block_barrier(
            TRUE if any(path.depth == 0 for path in paths.values()) else group.anyone()
        )
    else:
        machine.memory.ordering.barrier({thread: path.term for thread, path in paths.items()})


def barrier(operation: Operation) -> Step:
    words = [word for word in operation.opcode.split(".")[1:] if word not in ("cta", "aligned")]
    if words == ["warp", "sync"]:
        return _in_warps(operation, [], [], _order_warp)
    reduction = words[1] if len(words) == 3 and words[0] == "red" and words[1] in ("popc", "and", "or") else None
    if words != ["sync"] and reduction is None:
        raise Unsupported(f"there is no model of {operation.opcode}")
    operands = expect(operation.operands, *((3, 4) if reduction else (1, 2)))
    numbers = operands[1:-1] if reduction else operands
    readers = [reader(number, WORD) for number in numbers] + [
        reader(operands[-1], BOOL) for _ in operands[:1] if reduction
    ]
    counted = len(numbers) == 2

    def needs(machine: "Machine", group: Group, values: list[Spread]) -> int:
        everyone = (1 << machine.launch.threads) - 1
        if not counted:
            return everyone
        rows = group.rows(values[:2])
        return everyone if any(rows.count(row) < (row[1].value or 0) for row in set(rows)) else 0

    def execute(machine: "Machine", state: State, paths: dict[int, Path], columns: list[Column]) -> Results:
        parties: dict[tuple[int | None, ...], dict[int, Path]] = {}
        for thread, path in paths.items():
            parties.setdefault(tuple(column[thread].value for column in columns[: len(numbers)]), {})[thread] = path
        results: Results = {}
        for key, party in parties.items():
            if None in key:
                raise Unsupported("a barrier's number or thread count depends on the input")
            _pass_barrier(machine, state, party, key[1] if counted else None)
            result = (_reduced(reduction, [columns[-1][thread] for thread in party]),) if reduction else ()
            results |= dict.fromkeys(party, result)
        return results

    writers = _writers(operands[0] if reduction else None, [WORD if reduction == "popc" else BOOL])
    is_aligned = operation.opcode.startswith("bar.") or ".aligned" in operation.opcode
    return _collective(operation, readers, writers, needs, execute, pairs_up=counted or not is_aligned)
