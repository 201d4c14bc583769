"""The result of a claim that stopped short of a proof or a refutation, with advice that fits the reason."""

from dataclasses import replace

from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.limits import Limit
from warpproof.core.results import Result, Verdict
from warpproof.solvers.session import Session

ADVICE: dict[Limit, str] = {
    "time": "Raise --timeout, narrow the inputs with an assumption, or split the claim.",
    "memory": "Raise --memory, or split the claim.",
    "iterations": "Bound the loop with an assumption, allow it more iterations, or give an invariant.",
    "call depth": "Bound the recursion with an assumption, or write it as a loop.",
    "instructions": "Use fewer threads, bound the loops with assumptions, or make claims about smaller functions.",
    "size": "Make the claim smaller: this limit is fixed.",
    "invariant": "Strengthen the invariant or the lemmas, or correct the one named: they are all that the proof knows.",
    "lemma": "Prove the lemma by itself first.",
    "over-approximation": "Make the claim hold whatever that value is, or pass the value in as an input.",
    "approximation": "Run `warpproof crosscheck --backend cuda` on the claim: only a chip has the exact bits.",
    "elementary function": "Use the same call on both sides, or sample the claim with `warpproof crosscheck`.",
    "solver": "Try the other choice of --solver, or give the claim to another solver with `warpproof export`.",
    "second solver": "Raise --timeout, or leave out --recheck for this claim.",
}
_LOOP_IN_COMPILED_CODE = "Bound the loop with an assumption, or raise --max-turns."
_VACUOUS = "Look for assumptions that contradict each other, or an assertion that is never reached."
_REFUSED = "Upgrade the solver: pip install --upgrade z3-solver bitwuzla. If that does not help, please report it."


class Vacuous(Stopped):
    verdict = Verdict.VACUOUS


def _advice(draft: Result, stop: Stopped, session: Session) -> str:
    if isinstance(stop, Vacuous):
        return _VACUOUS
    if not isinstance(stop, LimitReached) or stop.limit is None:
        return ""
    if stop.limit == "iterations" and draft.origin in ("cuda", "ptx", "llvm"):
        return _LOOP_IN_COMPILED_CODE
    if stop.limit == "time" and not session.uses_bitwuzla():
        return f"{ADVICE['time']} This may need Bitwuzla: pip install bitwuzla."
    return ADVICE[stop.limit]


def stopped_result(draft: Result, stop: Stopped, session: Session) -> Result:
    if session.refusal and isinstance(stop, LimitReached) and stop.limit in ("time", "solver", "second solver"):
        # The step that the solver refused might have decided the claim, so more time is the wrong remedy.
        return replace(draft, verdict=Verdict.ERROR, message=session.refusal, hint=_REFUSED)
    hint = _advice(draft, stop, session)
    return replace(draft, verdict=stop.verdict, message=str(stop), message_location=stop.location, hint=hint)
