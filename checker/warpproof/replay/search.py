"""Whether a saved input fails at other nondeterministic values than those saved with it.

They are saved by number, and an edit, another compiler or another version of warpproof may number them differently.
"""

from collections.abc import Mapping
from dataclasses import replace

from gpuspec.terms import FALSE, Op, Symbol, Term, const, rebuild, transform
from gpuspec.terms import build as T
from warpproof.core.obligation import Check, Obligation, Typed
from warpproof.core.options import Options
from warpproof.core.results import Counterexample
from warpproof.prover.counterexamples import restore
from warpproof.prover.driver import Driver
from warpproof.prover.verdicts.failures import Failures
from warpproof.prover.verdicts.refutation import refute
from warpproof.solvers.session import Session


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


def failure_at_other_values(obligation: Obligation, saved: Counterexample) -> Counterexample | None:
    """None if there is none. Raises `LimitReached` if that stays open."""
    failures = Failures(_at_input(obligation, *restore(obligation, saved)))
    if all(term is FALSE for term in failures.real):
        return None
    driver = Driver(Session(Options()))
    model = driver.find(failures.real)
    if model is None:
        return None
    found = refute(failures, model, driver).counterexample
    return replace(found, inputs=saved.inputs, types=saved.types, irrelevant=saved.irrelevant)
