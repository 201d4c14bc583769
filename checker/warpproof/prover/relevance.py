"""Which facts, and which bits of which variables, a question depends on."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from gpuspec.evaluator import Program
from gpuspec.terms import Op, Term, in_family, postorder
from gpuspec.terms import build as T
from warpproof.analysis.ranges import conjuncts
from warpproof.prover import sampling
from warpproof.prover.outcome import Found

_BITWISE = in_family("bitwise")
_CARRYING_UPWARD = in_family("sum", "product")
_ALL_BITS = -1
_PROBES = 256


def common_and_rest(targets: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    """The conjuncts that all the targets have, and what is left of each."""
    parts = [conjuncts([target]) for target in targets]
    shared = reduce(set.intersection, map(set, parts))
    rest = [T.all_of(part for part in own if part not in shared) for own in parts]
    return [part for part in parts[0] if part in shared], rest


def unmet_part(parts: list[Term], suspects: list[Term]) -> Term:
    """The part of a conjunction that samples never meet with the others: most likely the negated assertion.

    Raises `Found` if a sample meets them all.
    """
    samples = sampling.draw(parts, _PROBES, facts=parts)
    columns = dict(zip(parts, Program(parts).run(samples, _PROBES), strict=True))
    # An equation is rarely met by chance, yet it is usually an assumption.
    order = sorted(parts, key=lambda part: (part in suspects, part.op is not Op.EQ, -int(columns[part].sum())))
    alive, unmet = np.ones(_PROBES, bool), []
    for part in order:
        if (alive & columns[part]).any():
            alive &= columns[part]
        else:
            unmet.append(part)
    if not unmet:
        raise Found(sampling.point_at(samples, int(alive.argmax())), "sampling")
    return min([part for part in unmet if part in suspects] or suspects or unmet, key=lambda part: part.op is Op.EQ)


def connected(facts: Sequence[Term]) -> list[list[Term]]:
    """The facts in groups that share no variable with each other. Both keep the order of the facts."""
    parent: dict[object, object] = {}

    def root(item: object) -> object:
        while (above := parent.get(item, item)) != item:
            parent[item] = parent.get(above, above)
            item = above
        return item

    for term in postorder(facts):
        links: list[object] = [arg for arg in term.args if arg.value is None]
        if term.op is Op.ELEMENTARY:
            links.append(term.param)  # to a solver, all uses of one function constrain each other
        for link in links:
            parent[root(link)] = root(term)
    groups: dict[object, list[Term]] = defaultdict(list)
    for fact in facts:
        groups[root(fact)].append(fact)
    return list(groups.values())


def _needed_of_operands(term: Term, needed: int) -> list[int]:
    op, last = term.op, term.args[-1]
    if term.sort.kind == "bits":
        if op in (Op.AND, Op.OR) and last.value is not None:
            return [needed & (last.value if op is Op.AND else ~last.value), 0]
        if op in _BITWISE:
            return [needed] * len(term.args)
        if op is Op.ITE:
            return [_ALL_BITS, needed, needed]
        if op in _CARRYING_UPWARD:
            return [(1 << needed.bit_length()) - 1] * 2
        if op in (Op.SHL, Op.LSHR) and last.value is not None:
            count = min(last.value, term.sort.width)
            return [needed >> count if op is Op.SHL else needed << count, 0]
        if op in (Op.EXTRACT, Op.ZEXT):
            return [needed << (term.param or 0)]
        if op is Op.CONCAT:
            return [needed >> last.sort.width, needed]
    return [_ALL_BITS] * len(term.args)


def needed_bits(roots: Sequence[Term]) -> dict[Term, int]:
    """For each variable, a mask outside which its bits cannot change any root."""
    needed: dict[Term, int] = defaultdict(int, dict.fromkeys(roots, _ALL_BITS))
    masks = {}
    for term in reversed(postorder(roots)):
        mask = needed[term] & term.sort.mask if term.sort.kind == "bits" else needed[term]
        if term.op is Op.VAR:
            masks[term] = mask & term.sort.mask
        elif term.args and mask:
            for arg, bits in zip(term.args, _needed_of_operands(term, mask), strict=True):
                needed[arg] |= bits
    return masks
