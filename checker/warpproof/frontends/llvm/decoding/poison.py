"""Poison, as a Boolean shadow register beside each value.

Whether a value can be poison at all is known only once the whole function is decoded. So shadows are first written as
placeholders, and only those that lead from some origin to some use become instructions.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gpuspec.terms import FALSE, Term
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.simt import program as ir

MAX_ORIGINS_NAMED = 3


def _any(*conditions: Term) -> Term:
    return T.any_of(conditions)


@dataclass(frozen=True, kw_only=True, eq=False)
class SetShadow(ir.Instruction):
    """`shadow` becomes `rule(*operands, *parents)`."""

    shadow: ir.Register
    parents: tuple[ir.Register | None, ...] = ()  # None stands for false
    operands: tuple[ir.Operand, ...] = ()
    rule: Callable[..., Term] = _any
    reasons: tuple[str, ...] = ()  # why it can be true although no parent is


@dataclass(frozen=True, kw_only=True, eq=False)
class Use(ir.Instruction):
    """Behaviour is undefined if the shadow is true."""

    shadow: ir.Register
    how: str  # as in "the result decides a branch"


@dataclass(frozen=True, kw_only=True, eq=False)
class Read(ir.Instruction):
    """The shadow's value, in an ordinary register."""

    shadow: ir.Register
    register: ir.Register


class _Origin(NamedTuple):
    reason: str
    location: Location | None

    def __str__(self) -> str:
        return self.reason if self.location is None else f"{self.reason} at line {self.location.line}"


def _origins(settings: list[SetShadow]) -> dict[ir.Register, list[_Origin]]:
    """For each shadow that can be true, one more than the origins that a message names."""
    children: dict[ir.Register | None, list[ir.Register]] = defaultdict(list)
    pending = []
    for setting in settings:
        for parent in setting.parents:
            children[parent].append(setting.shadow)
        pending += [(setting.shadow, _Origin(reason, setting.location)) for reason in setting.reasons]
    origins: dict[ir.Register, list[_Origin]] = {}
    pending.reverse()
    while pending:
        shadow, origin = pending.pop()
        known = origins.setdefault(shadow, [])
        if origin not in known and len(known) <= MAX_ORIGINS_NAMED:
            known.append(origin)
            pending += [(child, origin) for child in children[shadow]]
    return origins


def _used(settings: list[SetShadow], uses: Iterable[Use | Read]) -> set[ir.Register]:
    parents: dict[ir.Register, list[ir.Register]] = defaultdict(list)
    for setting in settings:
        parents[setting.shadow] += filter(None, setting.parents)
    used, pending = set(), [use.shadow for use in uses]
    while pending:
        if (shadow := pending.pop()) not in used:
            used.add(shadow)
            pending += parents[shadow]
    return used


def _requirement(use: Use, origins: list[_Origin]) -> ir.Require:
    holds = ir.Apply(T.not_, (use.shadow,))
    places = {origin.location for origin in origins}
    if len(places) == 1 and len(origins) <= MAX_ORIGINS_NAMED:
        reasons = ", or ".join(origin.reason for origin in origins)
        message = f"{reasons}, and the result {use.how}"
        return ir.Require(condition=holds, message=message, is_routine=True, location=places.pop() or use.location)
    named = [*map(str, origins[:MAX_ORIGINS_NAMED]), *["another cause"] * (len(origins) > MAX_ORIGINS_NAMED)]
    message = f"an undefined value {use.how}: {', or '.join(named)} (--check-ub tells which)"
    return ir.Require(condition=holds, message=message, is_routine=True, location=use.location)


def resolve(blocks: list[ir.BasicBlock]) -> None:
    """Replaces every placeholder."""
    placeholders = [each for block in blocks for each in block.instructions]
    settings = [each for each in placeholders if isinstance(each, SetShadow)]
    origins = _origins(settings)
    kept = origins.keys() & _used(settings, (each for each in placeholders if isinstance(each, Use | Read)))

    def resolved(each: ir.Instruction) -> ir.Instruction:
        if isinstance(each, SetShadow):
            parents = [parent if parent is not None and parent in kept else FALSE for parent in each.parents]
            source = ir.Apply(each.rule, (*each.operands, *parents))
            return ir.Move(destination=(ir.Into(each.shadow),), source=source, location=each.location)
        if isinstance(each, Read):
            return ir.Move(destination=(ir.Into(each.register),), source=each.shadow if each.shadow in kept else FALSE)
        return _requirement(each, origins[each.shadow]) if isinstance(each, Use) else each

    for block in blocks:
        needed = [each for each in block.instructions if not isinstance(each, SetShadow | Use) or each.shadow in kept]
        block.instructions = [*map(resolved, needed)]
