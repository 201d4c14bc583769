"""The result of a claim that stopped short of a proof or a refutation, with advice that fits the reason."""

import math
from dataclasses import replace

from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.limits import Limit, Stall
from warpproof.core.results import Result, Verdict
from warpproof.solvers.process import installed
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
_IN_COMPILED_CODE: dict[Limit, str] = {
    "iterations": "Bound the loop with an assumption, raise --max-turns, or give it a WP_INVARIANT.",
    "call depth": "Bound the recursion with an assumption, or give it a WP_INVARIANT.",
    "invariant": f"{ADVICE['invariant']} If only the optimised build fails, put #pragma unroll 1 on the loop.",
}
_AT_A_STALL = {
    "integer arithmetic": "Assert an intermediate fact first, such as a quotient; or {split}, or {lemma}.",
    "equal floats": "Floats that are computed in different ways seldom have equal bits: state a tolerance instead.",
    "float bounds": "Loosen the bound, or assume a narrower range of the inputs. More time is unlikely to help.",
    "size": "Raise --timeout, assume a narrower range of the inputs, or {split}.",
}
_AIDS = {
    "compiled": {"split": "split it with WP_CASES or WP_EACH_VALUE", "lemma": "prove a lemma and WP_USE it"},
    "python": {"split": "make an input a family with over=", "lemma": "prove a lemma and use() it"},
}
_MAX_SECONDS_ADVISED = 3600
_VACUOUS = "Look for assumptions that contradict each other, or an assertion that is never reached."
_REFUSED = "Upgrade the solver: pip install --upgrade z3-solver bitwuzla. If that does not help, please report it."


class Vacuous(Stopped):
    verdict = Verdict.VACUOUS


def _at_a_stall(stall: Stall, is_compiled: bool, session: Session) -> str:
    advice = _AT_A_STALL[stall.kind].format(**_AIDS["compiled" if is_compiled else "python"])
    seconds = 10 * stall.seconds_to_enumerate  # the schedule gives it only a share of what the other steps leave
    if session.options.timeout < seconds <= _MAX_SECONDS_ADVISED:
        return f"The inputs are few enough to try them all with --timeout {math.ceil(seconds / 10) * 10}."
    return advice


def _message(stop: Stopped) -> str:
    if not isinstance(stop, LimitReached):
        return str(stop)
    stalled = "" if stop.stall is None else f" on {stop.stall.operations}"
    return f"{stop}{stalled}{''.join(f', in {place}' for place in stop.places)}"


def _advice(draft: Result, stop: Stopped, session: Session) -> str:
    if isinstance(stop, Vacuous):
        return _VACUOUS
    if not isinstance(stop, LimitReached) or stop.limit is None:
        return ""
    is_compiled = draft.origin in ("cuda", "ptx", "llvm")
    if stop.limit != "time":
        return (_IN_COMPILED_CODE.get(stop.limit) if is_compiled else None) or ADVICE[stop.limit]
    advice = ADVICE["time"] if stop.stall is None else _at_a_stall(stop.stall, is_compiled, session)
    if session.uses_bitwuzla() or (stop.stall is not None and stop.stall.kind == "integer arithmetic"):
        return advice
    remedy = "leave out --solver z3" if installed("bitwuzla") else "pip install bitwuzla"
    return f"{advice} This may need Bitwuzla: {remedy}."


def stopped_result(draft: Result, stop: Stopped, session: Session) -> Result:
    if session.refusal and isinstance(stop, LimitReached) and stop.limit in ("time", "solver", "second solver"):
        # The step that the solver refused might have decided the claim, so more time is the wrong remedy.
        return replace(draft, verdict=Verdict.ERROR, message=session.refusal, hint=_REFUSED)
    hint = _advice(draft, stop, session)
    return replace(draft, verdict=stop.verdict, message=_message(stop), message_location=stop.location, hint=hint)
