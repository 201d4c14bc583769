"""Two versions of a function do the same: they fail on the same inputs, and give the same results on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gpuspec.terms import BF16, F16, F32, F64, FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.core.obligation import Check, Typed
from warpproof.core.results import Location
from warpproof.goals.pairing import Pairing

_FLOATS = {"f16": F16, "bf16": BF16, "f32": F32, "f64": F64}
_TOO_MANY = "the results may differ, but there are too many nondeterministic values to pair them all"


class Compared(NamedTuple):
    """One result of each version."""

    name: str
    old: Typed
    new: Typed
    thread: int | None = None
    when: Term = TRUE


def _is_real(check: Check) -> bool:
    return check.kind in ("assertion", "undefined")


def _is_trap(check: Check) -> bool:
    return check.kind == "assertion" or check.cause == "assertion"


def failure(checks: Sequence[Check]) -> Term:
    return T.any_of(check.fails for check in checks if _is_real(check))


def _same(old: Typed, new: Typed) -> Term:
    """As floats, one NaN is as good as another, and the two zeros differ."""
    if (sort := _FLOATS.get(old.type)) is None:
        return T.eq(old.term, new.term)
    return T.eq(T.from_bits(sort, old.term), T.from_bits(sort, new.term))


def _failures_of_one(label: str, own: Sequence[Check], other: Sequence[Check]) -> Iterator[Check]:
    """A trap must meet a trap. Undefined behaviour may meet anything that fails."""
    groups = [([*filter(_is_trap, own)], failure([*filter(_is_trap, other)]))]
    groups.append(([check for check in own if _is_real(check) and not _is_trap(check)], failure(other)))
    for checks, matched in groups:
        for check in checks if failure(checks) is not matched else ():
            message = f"only the {label} version fails in this way: {check.message or 'an assertion fails'}"
            yield replace(check, reached=T.and_(check.reached, T.not_(matched)), message=message)


def _with_fact(checks: Sequence[Check], fact: Term) -> list[Check]:
    return [replace(check, reached=T.and_(check.reached, fact)) for check in checks]


def _paired(checks: list[Check], old: Sequence[Term], new: Sequence[Term], pairing: Pairing) -> list[Check]:
    checks = [check for check in checks if check.fails is not FALSE]
    known, sufficient = pairing.congruence(old, new) if checks else (TRUE, TRUE)
    checks = _with_fact(checks, known)
    if sufficient is TRUE:
        return checks
    undecided = Check(reached=failure(checks), holds=FALSE, kind="limit", limit="size", message=_TOO_MANY)
    return [*_with_fact(checks, sufficient), undecided]


def same_failures(old: Sequence[Check], new: Sequence[Check], assumed: Term, pairing: Pairing) -> list[Check]:
    """From each version's checks in every build. What leaves either undecided comes first."""
    undecided = [check for check in (*new, *old) if not _is_real(check)]
    one_sided = _with_fact([*_failures_of_one("new", new, old), *_failures_of_one("old", old, new)], assumed)
    return [*_with_fact(undecided, assumed), *_paired(one_sided, [failure(old)], [failure(new)], pairing)]


def same_results(results: Sequence[Compared], defined: Term, where: Location | None, pairing: Pairing) -> list[Check]:
    checks = [
        Check(
            reached=T.and_(defined, each.when),
            holds=_same(each.old, each.new),
            message=f"{each.name} differs",
            location=where,
            thread=each.thread,
            got=each.new,
            wanted=each.old,
        )
        for each in results
    ]
    if all(check.holds is TRUE for check in checks):
        return []
    old, new = (
        [_compared_term(side) for side in sides] for sides in zip(*(each[1:3] for each in results), strict=True)
    )
    # The checks that plainly hold stay, so that a counterexample shows every lane.
    return [*_paired(checks, old, new, pairing), *(check for check in checks if check.fails is FALSE)]


def _compared_term(side: Typed) -> Term:
    return T.from_bits(_FLOATS[side.type], side.term) if side.type in _FLOATS else side.term
