"""Using one claim in the proof of another."""

from typing import Any

from gpuspec import Lanes, tracing
from gpuspec.terms import Term, substitute
from gpuspec.terms import build as T
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.source import caller_location
from warpproof.frontends.python.tracer import conditions, tracer_for
from warpproof.frontends.python.traces import is_same_claim


def use(lemma: Claim, *arguments: Any, when: Any = True) -> None:
    """Know from here on what `lemma` says of these arguments.

    The lemma is proved first, and its assumptions must hold here, wherever `when` does.
    """
    tracer, location = tracer_for("use"), caller_location()
    if not isinstance(lemma, Claim) or lemma.over:
        raise TypeError("use takes a @claim; for one of a family, write use(family.at(T=u32), ...)")
    known = tracer.lemmas.setdefault(lemma.name, lemma)
    if not is_same_claim(known, lemma):
        raise ValueError(f"two different lemmas are named {lemma.name}")
    tracer.has_aids = True
    if not tracer.aided:
        return
    stated = tracer.statement_of(known)
    if stated.completes is not None:
        raise TypeError(f"{lemma.name} has buffers, so it cannot be a lemma")
    if len(arguments) != len(stated.inputs):
        raise TypeError(f"{lemma.name} takes {len(stated.inputs)} arguments: {', '.join(stated.inputs)}")
    binding: dict[Term, Term] = {}
    for given, formal in zip(arguments, stated.inputs.values(), strict=True):
        kind = stated.input_types[formal.name]
        values = [kind.coerce(value) for value in (given if isinstance(given, Lanes) else [given])]
        if len(values) != len(formal.variables):
            raise TypeError(f"{formal.name} of {lemma.name} has {len(formal.variables)} lanes")
        for variable, value in zip(formal.variables, values, strict=True):
            binding[variable] = value.term
            for fault, happens in value.faults.items():
                tracer.add(T.not_(T.and_(_guard(when), happens)), "step", fault.reason, location)
    # A lemma that is proved by induction says nothing of what its loops hold when unrolling cuts them short.
    finished = T.all_of(check.holds for check in stated.checks if check.kind in ("limit", "unsupported"))
    conclusion = T.implies(finished, T.all_of(check.holds for check in stated.checks if check.kind == "assertion"))
    premise, conclusion = substitute(tracing.refreshed([stated.context, conclusion]), binding)
    message = f"the assumptions of {lemma.name} do not hold here"
    tracer.add(T.implies(_guard(when), premise), "step", message, location)
    tracer.context = T.and_(tracer.context, T.implies(_guard(when), conclusion))


def _guard(when: Any) -> Term:
    return T.all_of(part.term for _, part in conditions(when))
