"""Counterexamples as users see and store them, and their replay in the exact evaluator."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from gpuspec.terms import Op, Symbol, Term, evaluate, postorder, variables
from gpuspec.terms.walk import Arrays
from warpproof.analysis.influence import influence
from warpproof.core.errors import UsageError
from warpproof.core.obligation import NAMES_BY_CAUSE, Attempt, Check, Confirmed, Input, Obligation, Typed
from warpproof.core.results import Cause, Choice, Counterexample, LaneOutcome, Noted, Routing, Shown

_MAX_LISTED = 4096
_MAX_SHOWN = 256


def first_failure(obligation: Obligation, point: Mapping[Term, int], arrays: Arrays) -> Check | None:
    failed = evaluate([check.fails for check in obligation.checks], point, arrays)
    return next((check for check, fails in zip(obligation.checks, failed, strict=True) if fails), None)


def _stored(given: Input, point: Mapping[Term, int], arrays: Arrays) -> dict[str, str | list[str]]:
    if given.array is None:
        values = [hex(point.get(variable, 0)) for variable in given.variables]
        return {given.name: values if given.lanes else values[0]}
    contents = arrays.get(given.array, {})
    length = max((index + 1 for index in contents if index < _MAX_LISTED), default=0)
    far = {f"{given.name}[{index}]": hex(value) for index, value in sorted(contents.items()) if index >= length}
    return {given.name: [hex(contents.get(index, 0)) for index in range(length)], **far}


def _irrelevant(given: Input, stored: str | list[str], matters: Collection[object]) -> list[str]:
    keys = given.variables if given.array is None else [(given.array, index) for index in range(len(stored))]
    idle = [index for index, key in enumerate(keys) if key not in matters]
    if len(idle) == len(keys) and not any(isinstance(key, tuple) and key[0] == given.array for key in matters):
        return [given.name]
    return [f"{given.name}[{index}]" for index in idle]


def _nondeterministic_values(
    check: Check, point: Mapping[Term, int], arrays: Arrays, matters: Collection[object] | None
) -> list[Choice]:
    choices: dict[Choice, None] = {}
    for term in postorder([check.fails]):
        if term.op in (Op.VAR, Op.ELEMENT) and term.param.kind != "input":
            values = {None: point.get(term, 0)} if term.op is Op.VAR else arrays.get(term.param, {})
            for index, value in values.items():
                key = term if index is None else (term.param, index)
                # A NaN's bits at zero are the canonical NaN, which needs no mention.
                if value or (matters is not None and key in matters and term.param.kind != "nan"):
                    choices[Choice(term.param.name, term.param.kind, term.param.serial, hex(value), index)] = None
    return list(choices)


def _outcomes(obligation: Obligation, failed: Check, point: Mapping[Term, int], arrays: Arrays) -> list[LaneOutcome]:
    """Each thread at the failing assertion; a thread that passes it several times shows its first failure."""
    peers = [
        c
        for c in obligation.checks
        if (c.location, c.kind, c.message) == (failed.location, failed.kind, failed.message)
    ]
    terms = [t for c in peers for t in (c.reached, c.holds, *[side.term for side in (c.got, c.wanted) if side])]
    value = dict(zip(terms, evaluate(terms, point, arrays), strict=True))

    def shown(side: Typed | None) -> Shown | None:
        return None if side is None else Shown(side.type, hex(value[side.term]))

    lanes: dict[int | None, LaneOutcome] = {}
    for check in [failed, *peers]:
        earlier = lanes.get(check.thread)
        if value[check.reached] and (earlier is None or not (earlier.failed or value[check.holds])):
            sides = {"got": shown(check.got), "wanted": shown(check.wanted)}
            lanes[check.thread] = LaneOutcome(lane=check.thread or 0, failed=not value[check.holds], **sides)
    return [outcome for thread, outcome in lanes.items() if (thread is None) == (failed.thread is None)]


def _shown(obligation: Obligation, failed: Check, point: Mapping[Term, int], arrays: Arrays) -> list[Noted]:
    notes = [note for note in obligation.notes[: failed.notes] if note.thread == (failed.thread or 0)]
    values = evaluate([term for note in notes for term in (note.when, note.value.term)], point, arrays)
    passed = [(note, value) for note, when, value in zip(notes, values[::2], values[1::2], strict=True) if when]
    return [Noted(note.text, Shown(note.value.type, hex(value))) for note, value in passed[-_MAX_SHOWN:]]


def _is_among(names: Collection[str], term: Term) -> bool:
    return term.op in (Op.VAR, Op.ELEMENT) and term.param.kind != "input" and term.param.name in names


def _cause(check: Check, model: Mapping[Term, int], arrays: Arrays) -> Cause:
    for cause, names in NAMES_BY_CAUSE.items() if check.cause != "race" else ():
        ((_, rests_on_one),) = influence([check.fails], partial(_is_among, names))
        if evaluate([rests_on_one], model, arrays)[0]:
            return cause
    return check.cause or ("assertion" if check.kind == "assertion" else "undefined")


def explain(
    obligation: Obligation, point: Mapping[Term, int], arrays: Arrays, matters: Collection[object] | None = None
) -> Counterexample | None:
    """What fails at this input, or None. `matters` holds the variables and (array, index) pairs that it needs."""
    check = first_failure(obligation, point, arrays)
    if check is None or check.kind not in ("assertion", "undefined"):
        return None
    inputs: dict[str, str | list[str]] = {}
    types, irrelevant = {}, []
    for given in obligation.inputs:
        stored = _stored(given, point, arrays)
        idle = [] if matters is None else _irrelevant(given, stored[given.name], matters)
        if not (given.implicit and idle and stored[given.name] == "0x0"):
            inputs |= stored
            types[given.name] = given.type
            irrelevant += idle
    outcomes = _outcomes(obligation, check, point, arrays)
    return Counterexample(
        inputs=inputs,
        types=types,
        irrelevant=irrelevant,
        message=check.message,
        location=check.location,
        got=outcomes[0].got,
        wanted=outcomes[0].wanted,
        thread=check.thread,
        lanes=[] if check.thread is None else sorted(outcomes, key=lambda outcome: outcome.lane),
        choices=_nondeterministic_values(check, point, arrays, matters),
        build=obligation.build,
        cause=_cause(check, point, arrays),
        launch=check.launch,
        shown=_shown(obligation, check, point, arrays),
    )


def explain_confirmed(confirmed: Confirmed, attempt: Attempt) -> Counterexample | None:
    """What failed in a run of a claim's launches, or None."""
    obligation, arrays = confirmed
    check = first_failure(obligation, attempt.point, arrays)
    if check is None or any(variable.param.kind == "overapproximation" for variable in variables([check.fails])):
        return None
    # A buffer's contents matter if the search or the run chose them.
    chosen = arrays if attempt.varies_data else attempt.arrays
    scalars = [variable for given in obligation.inputs for variable in given.variables]
    return explain(obligation, attempt.point, arrays, {*scalars, *[(a, i) for a, held in chosen.items() for i in held]})


def _fits(term: Term, value: int) -> bool:
    return term.sort.kind == "int" or 0 <= value <= term.sort.mask


def restore(obligation: Obligation, saved: Counterexample) -> tuple[dict[Term, int], dict[Symbol, dict[int, int]]]:
    """A saved counterexample as a point and arrays of this obligation."""
    point: dict[Term, int] = {}
    arrays: dict[Symbol, dict[int, int]] = {}
    for given in obligation.inputs:
        stored = saved.inputs.get(given.name, "0x0" if given.implicit else None)
        values = [stored] if isinstance(stored, str) else stored
        if values is None or (given.array is None and len(values) != len(given.variables)):
            raise UsageError(f"the saved counterexample does not fit the claim's input {given.name}")
        if given.array is None:
            point |= {variable: int(text, 16) for variable, text in zip(given.variables, values, strict=True)}
            continue
        arrays[given.array] = dict(enumerate(int(text, 16) for text in values))
        for key, text in saved.inputs.items():
            if key.startswith(f"{given.name}[") and isinstance(text, str):
                arrays[given.array][int(key[len(given.name) + 1 : -1])] = int(text, 16)
    nondeterministic = {(choice.kind, choice.serial, choice.index): int(choice.bits, 16) for choice in saved.choices}
    for term in postorder(check.fails for check in obligation.checks):
        if term.op is Op.VAR and term.param.kind != "input":
            value = nondeterministic.get((term.param.kind, term.param.serial, None), 0)
            point[term] = value if _fits(term, value) else 0  # its number may once have been another's
        elif term.op is Op.ELEMENT and term.param.kind != "input":
            mine = {i: v for (kind, serial, i), v in nondeterministic.items() if (kind, serial) == term.param[1:]}
            arrays[term.param] = {i: value for i, value in mine.items() if i is not None and _fits(term, value)}
    for variable, value in point.items():
        if not _fits(variable, value):
            raise UsageError(f"the saved value of {variable.param.name} does not fit its type")
    return point, arrays


def concretised(obligation: Obligation, saved: Counterexample) -> Obligation:
    """The obligation itself; or, for one about launches, what a run at the saved input leaves of it."""
    if obligation.abstraction is None:
        return obligation
    threads = [(tuple(each.block), tuple(each.thread)) for each in saved.launch.threads] if saved.launch else []
    point, arrays = restore(replace(obligation, checks=()), saved)
    return obligation.abstraction.concretise(Attempt(point, arrays, sorted(threads))).obligation


def replay(obligation: Obligation, saved: Counterexample) -> Counterexample | None:
    """The failure at a saved input, or None if it no longer fails."""
    again = explain(obligation, *restore(obligation, saved))
    return None if again is None else replace(again, inputs=saved.inputs, irrelevant=saved.irrelevant)


def routings(obligation: Obligation, point: Mapping[Term, int], arrays: Arrays) -> list[Routing]:
    sources = iter(evaluate([source for route in obligation.routes for source in route.sources], point, arrays))
    return [Routing(route.kind, route.label, [next(sources) for _ in route.sources]) for route in obligation.routes]
