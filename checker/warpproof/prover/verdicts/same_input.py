"""What else fails at a counterexample's input: at other nondeterministic values, or in another build."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpuspec.terms import FALSE, Op, Symbol, Term, const, postorder, rebuild, transform
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached, UsageError
from warpproof.core.obligation import NAMES_BY_CAUSE, WARNED_UNSET, Check, Obligation, Typed
from warpproof.core.results import Counterexample
from warpproof.prover.counterexamples import first_failure, restore
from warpproof.prover.driver import Driver
from warpproof.prover.verdicts.failures import Failures
from warpproof.prover.verdicts.refutation import refute

_SECONDS_FOR_A_CAUSE = 3.0


def _element(read: Term, index: Term, contents: Mapping[int, int]) -> Term:
    if index.value is not None:
        return const(read.sort, contents.get(index.value, 0))
    value = const(read.sort, 0)
    for place, held in contents.items():
        value = T.ite(T.eq(index, const(index.sort, place)), const(read.sort, held), value)
    return value


def _at_input(
    obligation: Obligation, point: Mapping[Term, int], arrays: Mapping[Symbol, Mapping[int, int]]
) -> Obligation:
    """With only the nondeterministic values left open."""

    def step(term: Term, args: tuple[Term, ...]) -> Term:
        if term.op not in (Op.VAR, Op.ELEMENT) or term.param.kind != "input":
            return rebuild(term, args)
        if term.op is Op.VAR:
            return const(term.sort, point.get(term, 0))
        return _element(term, args[0], arrays.get(term.param, {}))

    sides = [side.term for check in obligation.checks for side in (check.got, check.wanted) if side is not None]
    terms = [
        obligation.witness,
        *sides,
        *(term for check in obligation.checks for term in (check.reached, check.holds)),
    ]
    fixed = dict(zip(terms, transform(terms, step), strict=True))

    def fixed_check(check: Check) -> Check:
        got, wanted = (side and Typed(side.type, fixed[side.term]) for side in (check.got, check.wanted))
        return replace(check, reached=fixed[check.reached], holds=fixed[check.holds], got=got, wanted=wanted)

    return Obligation(
        inputs=(),
        checks=tuple(map(fixed_check, obligation.checks)),
        witness=fixed[obligation.witness],
        build=obligation.build,
    )


def failure_at_input(
    obligation: Obligation, saved: Counterexample, driver: Driver, seconds: float | None = None
) -> Counterexample | None:
    """At any nondeterministic values. With `seconds` it is a glance; without, None means that there is none."""
    failures = Failures(_at_input(obligation, *restore(obligation, saved)))
    if all(term is FALSE for term in failures.real):
        return None
    model = driver.find(failures.real) if seconds is None else driver.glance(failures.real, seconds)
    if model is None:
        return None
    found = refute(failures, model, driver).counterexample
    return replace(found, inputs=saved.inputs, types=saved.types)


def _reads_something_unset(obligation: Obligation) -> bool:
    terms = postorder(check.fails for check in obligation.checks)
    return any(term.op in (Op.VAR, Op.ELEMENT) and term.param.name in NAMES_BY_CAUSE["unset"] for term in terms)


def _as_unset(example: Counterexample, other: Obligation, driver: Driver) -> Counterexample | None:
    if any(WARNED_UNSET in check.message for check in other.checks):
        check = first_failure(other, *restore(other, example))
        if check is not None and WARNED_UNSET in check.message:
            blamed = replace(example, cause="unset", message=check.message, location=check.location)
            return replace(blamed, got=None, wanted=None, lanes=[])
    found = failure_at_input(other, example, driver, _SECONDS_FOR_A_CAUSE) if _reads_something_unset(other) else None
    return found if found is not None and found.cause == "unset" else None


def with_its_cause(example: Counterexample, other_builds: Sequence[Obligation], driver: Driver) -> Counterexample:
    """The optimiser may take an unset value for one number in a comparison, and for another where it is shown.

    Its build then fails for no reason that a reader can see. Another build still has the unset value.
    """
    for other in other_builds if example.cause == "assertion" else ():
        with contextlib.suppress(LimitReached, UsageError):
            if other.abstraction is None and (unset := _as_unset(example, other, driver)) is not None:
                return unset
    return example
