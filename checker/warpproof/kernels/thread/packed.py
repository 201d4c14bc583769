"""Conditions that an optimiser has packed into the bits of a word, as LLVM does with a tile's masks."""

from functools import cache

from gpuspec.terms import BOOL, FALSE, Op, Term, const
from gpuspec.terms import build as T

_MAX_DEPTH = 24
_CONNECTIVES = {Op.AND: T.and_, Op.OR: T.or_, Op.XOR: T.xor}


def _left_shift(word: Term) -> int | None:
    amount: int | None = word.args[1].value if word.op in (Op.SHL, Op.LSHR, Op.MUL) else None
    if amount is None or word.op is Op.MUL:
        return amount.bit_length() - 1 if amount and amount.bit_count() == 1 else None
    return amount if word.op is Op.SHL else -amount


def unpacked(condition: Term) -> Term:
    """A test of one bit, as the condition that was put there. Any other condition stays as it is."""

    if condition.sort is not BOOL:
        return condition

    @cache
    def bit(word: Term, place: int, depth: int) -> Term | None:
        if not 0 <= place < word.sort.width:
            return FALSE
        if word.value is not None:
            return const(BOOL, word.value >> place & 1)
        if depth == _MAX_DEPTH or not word.args:
            return None
        if (shift := _left_shift(word)) is not None:
            return bit(word.args[0], place - shift, depth + 1)
        if word.op in (Op.ZEXT, Op.EXTRACT):
            return bit(word.args[0], place + (word.param if word.op is Op.EXTRACT else 0), depth + 1)
        if word.op is not Op.ITE and word.op not in _CONNECTIVES:
            return None
        b = bit(word.args[-1], place, depth + 1)
        a = FALSE if word.op is Op.AND and b is FALSE else bit(word.args[-2], place, depth + 1)
        if a is None or b is None:
            return None
        return T.ite(word.args[0], a, b) if word.op is Op.ITE else _CONNECTIVES[word.op](a, b)

    test = condition.args[0] if condition.op is Op.NOT else condition
    if test.op is not Op.EQ or test.args[0].sort.kind != "bits":
        return condition
    word, wanted = test.args
    mask = word.args[1].value if word.op is Op.AND else 1 if word.sort.width == 1 else None
    if not mask or mask.bit_count() != 1 or wanted.value not in (0, mask):
        return condition
    if (is_set := bit(word, mask.bit_length() - 1, 0)) is None:
        return condition
    return is_set if (wanted.value == mask) == (test is condition) else T.not_(is_set)
