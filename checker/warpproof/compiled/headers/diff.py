"""For each function in two versions of a header, the claim that they do the same."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.compiled.headers import callers, outcomes
from warpproof.compiled.headers.compiled_header import (
    NEEDS_A_BLOCK,
    CompiledHeader,
    caveats_of,
    how_it_is_called,
    lanes_share_an_element,
    stopped_task,
)
from warpproof.compiled.headers.deepening import unrolled_as_needed
from warpproof.compiled.headers.listing import list_functions, refuse_missing_instances, result_names
from warpproof.compiled.headers.matching import Correspondence, Pair, correspondence, pair_calls, pair_functions
from warpproof.compiled.headers.requests import Request
from warpproof.compiled.headers.versions import refuse_the_working_tree, shared_headers, versions_of
from warpproof.core.errors import Skipped, Stopped, Unsupported
from warpproof.core.obligation import Check, Input, Obligation, Problem, Task
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.declarations import Call, Function
from warpproof.frontends.cpp.sanitizer import SANITISED
from warpproof.goals.equivalence import Compared, failure, same_failures, same_results
from warpproof.goals.pairing import Pairing
from warpproof.prover import feasible
from warpproof.simt.launch import Execution
from warpproof.simt.machine import execute
from warpproof.simt.memory.contents import Initial
from warpproof.simt.memory.regions import AddressSpace

_SAME_CODE = "that code which is the same in both versions does the same, whatever the vendor leaves open in it"
_PAIRED = "that one operation on the same operands takes the same nondeterministic value in both versions"
_COMPARED = "results, references and arrays are compared, with all NaNs as one; what is printed is not"
_ORDERING = "it changed, and has atomics, fences or volatile accesses, whose effect on other threads is not compared"
_SECONDS_FOR_A_CAVEAT = 1.0


class _Side(NamedTuple):
    header: CompiledHeader
    function: Function
    call: Call


class _Comparison:
    """Of the two callers that have one number."""

    def __init__(self, number: int, old: _Side, new: _Side, iterations: int) -> None:
        self._number, self._sides, self._iterations = number, (old, new), iterations
        self._places: Correspondence = correspondence(old.call, new.call)
        self._pairing = Pairing()
        self._set_by_the_host: dict[str, Initial] = {}

    def _has_the_same_code(self) -> bool:
        old, new = (side.header.fingerprints(self._number) for side in self._sides)
        return self._places.is_identity() and None not in old and old == new

    def _execute(self, side: _Side, build: str, given: Sequence[Input], threads: int) -> Execution:
        launch = side.header.launch(self._number, build, given, threads, self._iterations)

        def arguments(memory: AddressSpace) -> Sequence[Term | dict[int, Term]]:
            with self._pairing.by_name():
                return launch.arguments(memory)

        program = self._pairing.program(side.header.unit.program(build))
        execution = execute(program, replace(launch, arguments=arguments, set_by_the_host=self._set_by_the_host))
        outcomes.refuse_other_effects(execution)
        return execution

    def _checks(self, side: _Side, executions: dict[str, Execution]) -> list[Check]:
        checks = []
        for build, execution in sorted(executions.items(), key=lambda item: item[0] != SANITISED):
            exits = T.and_(execution.assumed, T.any_of(group.anyone() for group in execution.exits))
            checks += side.header.checks(execution, side.function, build)
            checks.append(Check(reached=exits, holds=FALSE, message="a thread exits inside the function"))
        return checks

    def _results(self, old: Execution, new: Execution, threads: int) -> Iterator[Compared]:
        call = self._sides[1].call
        slots = callers.outputs(call)
        for before, after in self._places.outputs:
            for thread in range(threads):
                was = outcomes.handed_back(old, before, slots[after].field, thread)
                now = outcomes.handed_back(new, after, slots[after].field, thread)
                if was is not None and now is not None:
                    yield Compared(slots[after].name, was, now, thread if threads > 1 else None)
        for pointer in (each for each in call.parameters if each.passing == "pointer"):
            yield from outcomes.compared_elements(pointer, old, new)

    def _threads(self) -> tuple[int, str]:
        """How many make the call; and why equal results would not show all, if so."""
        needs, lanes = [side.header.needs(self._number) for side in self._sides], self._sides[1].header.lanes
        if any(each.block for each in needs):
            raise Unsupported(f"it changed, and {NEEDS_A_BLOCK}")
        in_a_warp = any(each.warp for each in needs)
        if in_a_warp and self._sides[0].header.lanes != lanes:
            raise Unsupported("it needs a warp, and the two architectures have different numbers of lanes")
        return lanes if in_a_warp else 1, _ORDERING * any(each.ordering for each in needs)

    def problem(self) -> Problem:
        (old, new), number = self._sides, self._number
        tools = old.header.unit.tools | new.header.unit.tools
        trusts = [note for side in self._sides for note in side.header.trusts(number, 1)]
        if self._has_the_same_code():
            nothing = Obligation(inputs=(), checks=(), witness=TRUE)
            return Problem(obligations=(nothing,), trusts=(*trusts, _SAME_CODE), tools=tools)
        threads, gap = self._threads()
        given = new.header.inputs(number, new.call, threads)
        needed = {build for side in self._sides for build in side.header.builds(number, threads)}
        olds, news = (
            {each: self._execute(side, each, inputs, threads) for each in side.header.unit.all_builds if each in needed}
            for side, inputs in ((old, [given[place] for place in self._places.inputs]), (new, given))
        )
        executions = [*olds.values(), *news.values()]
        assumed = T.all_of(each.assumed for each in executions)
        old_checks, new_checks = self._checks(old, olds), self._checks(new, news)
        fails = T.or_(failure(old_checks), failure(new_checks))
        undecided = T.any_of(
            check.fails for check in (*old_checks, *new_checks) if check.kind in ("limit", "unsupported")
        )
        defined = T.all_of([assumed, T.not_(fails), T.not_(undecided)])
        implicit = {each.name: each for execution in executions for each in execution.inputs}
        indices = [outcomes.index_input(each) for each in new.call.parameters if each.passing == "pointer"]
        obligation = partial(Obligation, inputs=(*given, *implicit.values(), *indices), witness=defined)
        obligations = [obligation(checks=tuple(same_failures(old_checks, new_checks, assumed, self._pairing)))]
        place, terms = new.header.located(None, new.function), [fails]
        for build in (each for each in news if each in olds and each != SANITISED):
            results = list(self._results(olds[build], news[build], threads))
            checks = tuple(same_results(results, defined, place, self._pairing))
            obligations.append(obligation(checks=checks, build=build, routes=tuple(news[build].trace.routes)))
            terms += [each.new.term for each in results]
        if gap := gap or next(filter(None, map(lanes_share_an_element, executions)), ""):
            obligations.append(obligation(checks=(Check(reached=TRUE, holds=FALSE, kind="unsupported", message=gap),)))
        trusts += [_COMPARED, *how_it_is_called(given, threads), *[_PAIRED] * self._pairing.bears_on(terms)]
        return Problem(
            obligations=tuple(obligations),
            trusts=(*trusts, *(note for each in executions for note in each.trace.trusts)),
            caveats=(*caveats_of(old.call), *caveats_of(new.call), *_where_both_fail(old_checks, new_checks)),
            models=tuple(model for each in executions for model in each.trace.models),
            tools=tools,
        )


def _where_both_fail(old: Sequence[Check], new: Sequence[Check]) -> Iterator[str]:
    both = T.and_(failure(old), failure(new))
    if both is not FALSE and feasible(both, _SECONDS_FOR_A_CAVEAT) is not False:
        yield "results were not compared on inputs for which both versions fail; `warpproof audit` finds those"


def _problem(comparisons: Sequence[tuple[int, _Side, _Side]], shared: str, iterations: int) -> Problem:
    """The first comparison passes every argument, and the others leave some to their defaults."""
    with tracing.tracing():
        problems = [_Comparison(*each, iterations).problem() for each in comparisons]

    def merged(name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for problem in problems for note in getattr(problem, name)))

    def labelled(obligation: Obligation, omitted: str) -> Obligation:
        checks = (replace(each, message=f"{each.message}, with {omitted} left out") for each in obligation.checks)
        return replace(obligation, checks=tuple(checks)) if omitted else obligation

    every = comparisons[0][2].call.parameters
    omissions = [", ".join(each.name for each in every[len(new.call.parameters) :]) for _, _, new in comparisons]
    return Problem(
        obligations=tuple(
            labelled(each, omitted)
            for problem, omitted in zip(problems, omissions, strict=True)
            for each in problem.obligations
        ),
        trusts=(*merged("trusts"), *filter(None, [shared])),
        caveats=merged("caveats"),
        models=merged("models"),
        tools=problems[0].tools,
    )


def _calls(pair: Pair) -> list[tuple[Call, Call]] | Stopped:
    old, new = pair
    if old is None or new is None:
        return Skipped(f"it is only in the {'new' if old is None else 'old'} version")
    if old.call is None or new.call is None:
        return Skipped(new.reason or old.reason)
    try:
        calls = pair_calls(old.call, new.call)
        correspondence(*calls[0])
    except Unsupported as error:
        return error
    return calls


def _with_what_changed(stop: Stopped, pair: Pair, headers: Sequence[CompiledHeader]) -> Stopped:
    """So that a reader knows which of those that were passed over to look at."""
    texts = ["".join("".join(header.code_of(each)).split()) for header, each in zip(headers, pair, strict=True) if each]
    return Skipped(f"its text changed, but {stop}") if isinstance(stop, Skipped) and len(set(texts)) > 1 else stop


def diff_tasks(request: Request, options: CompileOptions) -> tuple[list[Task], list[str]]:
    """And notes. Raises `UsageError`."""
    versions = versions_of(request, options)
    listings = [list_functions(each.header, request.instances, each.options) for each in versions]
    refuse_missing_instances(listings)
    shared = "" if request.other_arch else shared_headers(versions, listings)
    if request.revision:
        refuse_the_working_tree(*versions, listings[0])
    pairs = pair_functions(listings[0].functions, listings[1].functions)
    plans = list(map(_calls, pairs))
    numbered = [(place, both) for place, plan in enumerate(plans) if isinstance(plan, list) for both in plan]
    old, new = headers = [
        CompiledHeader(each.header, each.options, {number: both[side] for number, (_, both) in enumerate(numbered)})
        for side, each in enumerate(versions)
    ]
    refused, tasks = old.refused | new.refused, []
    description = f"It does the same in the old version, {versions[0].label}, and the new, {versions[1].label}."
    latest = [next(filter(None, reversed(pair))) for pair in pairs]
    for place, (name, (was, now), plan) in enumerate(zip(result_names(latest), pairs, plans, strict=True)):
        draft = (new if now else old).draft_for(name, latest[place], description)
        numbers = [number for number, each in enumerate(numbered) if each[0] == place]
        if numbers and numbers[0] in refused:
            plan = Skipped(refused[numbers[0]])
        if isinstance(plan, Stopped):
            tasks.append(stopped_task(draft, _with_what_changed(plan, (was, now), headers)))
            continue
        assert was is not None and now is not None
        comparisons = [
            (number, _Side(old, was, before), _Side(new, now, after))
            for number, (before, after) in zip(numbers, plan, strict=True)
            if number not in refused
        ]
        tasks.append(
            Task(draft, partial(unrolled_as_needed, partial(_problem, comparisons, shared), options.max_turns))
        )
    tasks += [*old.gap_tasks(listings[0], "the old "), *new.gap_tasks(listings[1], "the new ")]
    archs = " and ".join(dict.fromkeys(each.options.arch for each in versions))
    tasks = [replace(each, draft=replace(each.draft, arch=archs, compile_args=options.arguments())) for each in tasks]
    return tasks, [shared] if shared else []
