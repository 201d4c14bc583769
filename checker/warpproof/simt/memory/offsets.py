"""Arithmetic on symbolic addresses, kept close to the index that the source wrote."""

from collections.abc import Callable
from functools import lru_cache

from gpuspec.terms import FALSE, Op, Term, bits, const, rebuild
from gpuspec.terms import build as T

ADDRESS = bits(64)
_MAX_ADDENDS = 64


def address(value: int) -> Term:
    return const(ADDRESS, value)


def base_and_constant(term: Term) -> tuple[Term, int]:
    is_moved = term.op is Op.ADD and term.args[1].value is not None
    return (term.args[0], term.args[1].value) if is_moved else (term, 0)


def _factor(term: Term) -> int | None:
    """Of a product with a constant."""
    count = term.args[1].value if term.op in (Op.MUL, Op.SHL) else None
    return count if count is None or term.op is Op.MUL else 1 << min(count, term.sort.width)


def addends(term: Term) -> tuple[list[Term], int]:
    """A sum's symbolic parts, and its constant part."""
    parts: list[Term] = []
    constant, pending = 0, [term]
    for _ in range(_MAX_ADDENDS):
        if not pending:
            break
        part = pending.pop()
        if part.value is not None:
            constant += part.value
        elif part.op is Op.ADD:
            pending += part.args
        elif part.op is Op.SUB:
            parts.append(T.neg(part.args[1]))
            pending.append(part.args[0])
        elif (factor := _factor(part)) and (inner := base_and_constant(part.args[0]))[1]:
            parts.append(rebuild(part, (inner[0], part.args[1])))  # x[base + 1] lies a constant from x[base]
            constant += inner[1] * factor
        else:
            parts.append(part)
    return parts + pending, constant & term.sort.mask


def total(parts: list[Term], constant: Term) -> Term:
    return T.add(T.balanced(T.add, parts, const(constant.sort, 0)), constant)


def _scaled(term: Term) -> tuple[Term, int]:
    """A term as a value widened from 32 bits or fewer, times a factor too small to wrap; a factor of 0 if it is not."""
    factor = 1
    while (another := _factor(term)) is not None:
        term, factor = term.args[0], factor * another
    widened = term.op in (Op.ZEXT, Op.SEXT) and term.args[0].sort.width <= 32 and term.sort is ADDRESS
    return term, factor if widened and factor < 1 << 24 else 0


@lru_cache(maxsize=4096)  # each access is compared with every thread's
def index_of(offset: Term, size: int) -> Term:
    """offset // size, for an offset that is not negative."""
    if size == 1:
        return offset
    parts, constant = addends(offset)
    constant -= (constant >> 63) << 64
    scaled = [_scaled(part) for part in parts]
    if abs(constant) < 1 << 56 and all(factor and factor % size == 0 for _, factor in scaled):
        return total([T.mul(value, address(factor // size)) for value, factor in scaled], address(constant // size))
    return T.udiv(offset, address(size)) if size & size - 1 else T.lshr(offset, address(size.bit_length() - 1))


def remainder_of(offset: Term, size: int) -> Term:
    parts, constant = addends(offset)
    if constant < 1 << 56 and all(factor and factor % size == 0 for _, factor in map(_scaled, parts)):
        return address(constant % size)
    return T.urem(offset, address(size)) if size & size - 1 else T.and_(offset, address(size - 1))


def equal(a: Term, b: Term) -> Term:
    """a == b, without the one-to-one steps that both share; so x[i + 1] and x[i + 2] plainly differ."""
    while a is not b and (a.value is None or b.value is None):
        (x, c), (y, d) = ((t.args[0], t.args[1].value) if t.op is Op.ADD else (t, None) for t in (a, b))
        x, y = (a if c is None else x), (b if d is None else y)
        if x is y:
            return FALSE
        (p, f), (q, g) = _scaled(a), _scaled(b)
        if c is not None and c == d:
            a, b = x, y
        elif f and f == g and p.op is q.op and p.args[0].sort is q.args[0].sort:
            a, b = p.args[0], q.args[0]
        else:
            break
    return T.eq(a, b)


def same_unit(a: Term, b: Term, size: int) -> Term:
    """Whether two offsets lie in one aligned unit of this many bytes."""
    (x, c), (y, d) = base_and_constant(a), base_and_constant(b)
    if x is y and size <= (c - d) & a.sort.mask <= a.sort.mask + 1 - size:
        return FALSE
    return equal(index_of(a, size), index_of(b, size))


def select(index: Term, first: int, last: int, option: Callable[[int], Term]) -> Term:
    """option(index), for an index from first to last."""
    level = {place: option(place) for place in range(first, last + 1)}
    position = 0
    while len(level) > 1:
        odd = T.bit(index, position)
        level = {
            half: T.ite(odd, level.get(2 * half + 1, value), level.get(2 * half, value))
            for half, value in {place // 2: value for place, value in level.items()}.items()
        }
        position += 1
    return next(iter(level.values()))


def bytes_at(value: Term, offset: Term, size: int) -> Term:
    """The `size` bytes of a value that start at an offset, which is a multiple of `size`."""
    count = value.sort.width // (8 * size)
    if offset.value is not None:
        return T.extract(value, 8 * offset.value, 8 * size)
    return select(index_of(offset, size), 0, count - 1, lambda place: T.extract(value, 8 * size * place, 8 * size))


def joined(offset: Term, size: int, step: int, read: Callable[[Term], Term]) -> Term:
    """A little-endian value, from reads of `step` bytes each."""
    return T.concat(*[read(T.add(offset, address(start))) for start in range(size - step, -1, -step)])
