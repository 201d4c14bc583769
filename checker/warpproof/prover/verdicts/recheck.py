"""A judge of proofs that runs none of the prover's steps: a solver, given the claim as stated."""

from gpuspec.terms import Term, evaluate
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.obligation import Obligation, Problem
from warpproof.prover.counterexamples import first_failure
from warpproof.prover.log import Log
from warpproof.prover.memory import flatten
from warpproof.prover.verdicts.failures import real_failures
from warpproof.solvers.session import Session

STEP = "recheck"
CONFIRMED = "proved as stated"
# All of warpproof's own work that lies between the front end and the solver's answer.
TRUSTS = "the folding of terms as they are built, and their translation to SMT-LIB"
_SECONDS = 3.0


def _raise_if_it_fails(obligation: Obligation, fails: Term, session: Session) -> None:
    """A solver's model may not replay, as it knows exp2 only as some function. That shows nothing either way."""
    flat = flatten([fails])  # a solver reports variables, and not the elements of arrays
    answer = session.solve(flat.terms, _SECONDS, final=False)
    if answer.status != "sat":
        return
    arrays = flat.arrays(answer.point)
    check = first_failure(obligation, answer.point, arrays)
    if check is not None and evaluate([fails], answer.point, arrays)[0]:
        message = "the prover's steps proved this claim, but a solver found an input at which it fails as stated"
        raise Stopped(f"{message}; please report it, with what `warpproof export` writes", check.location)


def _judge(obligation: Obligation, session: Session) -> str:
    each = [check.fails for check in obligation.checks]
    answer = session.solve([T.any_of(each)], _SECONDS, final=False)
    if answer.status == "unsat":
        return CONFIRMED
    if answer.status == "unknown":
        return "gave up: out of time" if answer.reason == "time" else f"gave up: {answer.reason}"
    # A loop that is proved by induction may well outlast its unrolling.
    excluded = each if obligation.aided_checks is None else real_failures(obligation.checks, each)
    _raise_if_it_fails(obligation, T.any_of(excluded), session)
    return "gave up: as stated it needs its invariants, or the values of exp2, log2 or the like"


def confirmed_as_stated(problem: Problem, session: Session, log: Log) -> bool:
    """For a problem that was proved. Raises `Stopped` if it, or a lemma that it needs, fails."""
    outcomes = []
    for obligation in problem.obligations:
        with log.about(f"{obligation.build} build" if obligation.build else ""), log.timing(STEP) as entry:
            try:
                entry.outcome = _judge(obligation, session)
            except LimitReached as stop:
                entry.outcome = f"gave up: {stop}"
            outcomes.append(entry.outcome)
    if all(outcome == CONFIRMED for outcome in outcomes):
        return True
    for name, lemma in problem.lemmas.items():
        with log.about(f"lemma {name}"):
            confirmed_as_stated(lemma, session, log)
    return False
