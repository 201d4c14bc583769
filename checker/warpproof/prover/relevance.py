"""Which facts, and which bits of which variables, a question depends on."""

from collections import defaultdict
from collections.abc import Sequence

from gpuspec.terms import Op, Term, postorder

_BITWISE = (Op.AND, Op.OR, Op.XOR, Op.NOT, Op.ITE)
_CARRYING_UPWARD = (Op.ADD, Op.SUB, Op.MUL)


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
        for link in links + [term.param] * (term.op is Op.ELEMENTARY):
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
            return [-1] * (op is Op.ITE) + [needed, needed]
        if op in _CARRYING_UPWARD:
            return [(1 << needed.bit_length()) - 1] * 2
        if op in (Op.SHL, Op.LSHR) and last.value is not None:
            count = min(last.value, term.sort.width)
            return [needed >> count if op is Op.SHL else needed << count, 0]
        if op in (Op.EXTRACT, Op.ZEXT):
            return [needed << (term.param or 0)]
        if op is Op.CONCAT:
            return [needed >> last.sort.width, needed]
    return [-1] * len(term.args)


def needed_bits(roots: Sequence[Term]) -> dict[Term, int]:
    """For each variable, a mask outside which its bits cannot change any root."""
    needed: dict[Term, int] = defaultdict(int, dict.fromkeys(roots, -1))
    masks = {}
    for term in reversed(postorder(roots)):
        mask = needed[term] & term.sort.mask if term.sort.kind == "bits" else needed[term]
        if term.op is Op.VAR:
            masks[term] = mask & term.sort.mask
        elif term.args and mask:
            for arg, bits in zip(term.args, _needed_of_operands(term, mask), strict=False):
                needed[arg] |= bits
    return masks
