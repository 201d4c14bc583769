"""Logic, shifts, bit fields and byte permutes."""

from collections.abc import Callable, Sequence

from gpuspec.ptx.opcodes import Opcode, pack
from gpuspec.ptx.registry import syntax
from gpuspec.terms import Sort, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic, record_route

LOGIC = {"and": T.and_, "or": T.or_, "xor": T.xor}
_WORD = bits(32)
_NOT_FOUND = const(_WORD, -1)

# The source of result byte i, for the selector's low two bits s.
PERMUTE_MODES: dict[str, Callable[[int, int], int]] = {
    "f4e": lambda s, i: s + i,
    "b4e": lambda s, i: (s - i) % 8,
    "rc8": lambda s, i: s,
    "ecl": lambda s, i: max(i, s),
    "ecr": lambda s, i: min(i, s),
    "rc16": lambda s, i: 2 * (s % 2) + i % 2,
}


def choose(index: Term, options: Sequence[Term]) -> Term:
    """options[index], where there is an option for each value of the index."""
    if index.value is not None:
        return options[int(index.value)]
    if T.counts_up(options):
        return T.resize(index, options[0].sort.width)
    for position in range(index.sort.width):
        odd = T.bit(index, position)
        options = [T.ite(odd, high, low) for low, high in zip(options[::2], options[1::2], strict=True)]
    return options[0]


def _is_zero(a: Term) -> Term:
    return T.eq(a, const(a.sort, 0))


def _ones_below(count: Term) -> Term:
    return T.not_(T.shl(const(count.sort, -1), count))


def _clamped_or_wrapped(op: Opcode, count: Term) -> Term:
    return T.and_(count, const(_WORD, 31)) if op.has("wrap") else T.umin(count, const(_WORD, 32))


def _low_byte(a: Term, sort: Sort) -> Term:
    return T.resize(T.extract(a, 0, 8), sort.width)


@syntax("and|or|xor.pred|b16|b32|b64", "T T -> T")
def logic(op: Opcode, a: Term, b: Term) -> Term:
    return LOGIC[op.name](a, b)


@syntax("not.pred|b16|b32|b64", "T -> T")
def complement(op: Opcode, a: Term) -> Term:
    return T.not_(a)


@syntax("cnot.b16|b32|b64", "T -> T")
def logical_not(op: Opcode, a: Term) -> Term:
    return T.from_bool(_is_zero(a), a.sort)


def _multiplex(select: Term, ones: Term, zeros: Term) -> Term:
    """Bits of `ones` where `select` is set and of `zeros` elsewhere, in the plainest form."""
    if ones is zeros:
        return ones
    if ones.value == ones.sort.mask:
        return T.or_(select, zeros)
    if zeros.value == zeros.sort.mask:
        return T.or_(T.not_(select), ones)
    return T.or_(T.and_(select, ones), T.and_(T.not_(select), zeros))


def _look_up(table: Term, inputs: Sequence[Term]) -> Term:
    """In each bit position, the table's bit whose index the inputs spell."""
    if not inputs:
        return T.resize(table, 32, signed=True)
    half = table.sort.width // 2
    zeros, ones = T.extract(table, 0, half), T.extract(table, half, half)
    if ones is T.not_(zeros):
        return T.xor(inputs[0], _look_up(zeros, inputs[1:]))
    return _multiplex(inputs[0], _look_up(ones, inputs[1:]), _look_up(zeros, inputs[1:]))


@syntax("lop3.b32", "T T T imm8 -> T")
def three_input_logic(op: Opcode, a: Term, b: Term, c: Term, table: Term) -> Term:
    return _look_up(table, (a, b, c))


@syntax("lop3.and|or.b32", "T T T imm8 pred -> T pred")
def three_input_logic_and_test(op: Opcode, a: Term, b: Term, c: Term, table: Term, q: Term) -> tuple[Term, Term]:
    d = three_input_logic(op, a, b, c, table)
    return d, LOGIC[op.modifiers[0]](T.not_(_is_zero(d)), q)


@syntax("shl.b16|b32|b64", "T u32 -> T")
@syntax("shr.b16|b32|b64|u16|u32|u64|s16|s32|s64", "T u32 -> T")
def shift(op: Opcode, a: Term, count: Term) -> Term:
    width = op.type.width
    count = T.resize(T.umin(count, const(_WORD, width)) if width < 32 else count, width)
    return (T.shl if op.name == "shl" else T.ashr if op.type.signed else T.lshr)(a, count)


@syntax("shf.l|r.clamp|wrap.b32", "T T u32 -> T")
def funnel_shift(op: Opcode, low: Term, high: Term, count: Term) -> Term:
    both, count = T.concat(high, low), T.resize(_clamped_or_wrapped(op, count), 64)
    if count.value is not None:
        return T.extract(both, 32 - count.value if op.has("l") else count.value, 32)
    return T.extract(T.shl(both, count), 32, 32) if op.has("l") else T.extract(T.lshr(both, count), 0, 32)


@syntax("popc|clz.b32|b64", "T -> u32")
def count_bits(op: Opcode, a: Term) -> Term:
    return T.resize(T.popc(a) if op.name == "popc" else T.clz(a), 32)


@syntax("brev.b32|b64", "T -> T")
def reverse(op: Opcode, a: Term) -> Term:
    return T.brev(a)


@syntax("bfind{.shiftamt}.u32|u64|s32|s64", "T -> u32")
def find_leading_bit(op: Opcode, a: Term) -> Term:
    if op.type.signed:
        a = T.ite(T.slt(a, const(a.sort, 0)), T.not_(a), a)
    zeros = T.resize(T.clz(a), 32)
    if op.has("shiftamt"):
        return T.ite(_is_zero(a), _NOT_FOUND, zeros)
    return T.sub(const(_WORD, op.type.width - 1), zeros)


@syntax("fns.b32", "T u32 s32 -> T")
def find_nth_set_bit(op: Opcode, mask: Term, base: Term, offset: Term) -> Term:
    downward = T.slt(offset, const(_WORD, 0))
    wanted = T.ite(downward, T.neg(offset), offset)
    # The bits in the order that they are visited, from bit 0.
    ahead = T.ite(downward, T.brev(T.shl(mask, T.sub(const(_WORD, 31), base))), T.lshr(mask, base))
    distance = const(_WORD, 0)
    for step in (16, 8, 4, 2, 1):
        further = T.add(distance, const(_WORD, step))
        distance = T.ite(T.ult(T.popc(T.and_(ahead, _ones_below(further))), wanted), further, distance)
    found = T.ite(_is_zero(offset), T.bit(ahead, 0), T.ule(wanted, T.popc(ahead)))
    d = T.ite(found, T.ite(downward, T.sub(base, distance), T.add(base, distance)), _NOT_FOUND)
    in_range = T.and_(T.ult(base, const(_WORD, 32)), T.ne(offset, const(_WORD, 1 << 31)))
    return T.ite(
        in_range, d, nondeterministic("unspecified", "fns from a base above 31, or by an offset of -2^31", _WORD)
    )


def _extend_low_bits(a: Term, length: Term, *, signed: bool) -> Term:
    width = a.sort.width
    if length.value is not None:
        kept = min(length.value, width)
        return T.resize(T.extract(a, 0, kept), width, signed=signed) if kept else const(a.sort, 0)
    if not signed:
        return T.and_(a, _ones_below(length))
    spare = T.sub(const(a.sort, width), T.umin(length, const(a.sort, width)))
    return T.ashr(T.shl(a, spare), spare)


def _open_past_a_byte(op: Opcode, d: Term, position: Term, length: Term) -> Term:
    """The manual reads the low byte of a field's position and length. For 64 bits, the chip reads them whole."""
    if d.sort is _WORD:
        return d
    fits = T.ult(T.or_(position, length), const(_WORD, 256))
    return T.ite(
        fits, d, nondeterministic("unspecified", f"a 64-bit {op.name} with a position or length above 255", d.sort)
    )


@syntax("bfe.u32|u64|s32|s64", "T u32 u32 -> T")
def extract_field(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    position, length = _low_byte(b, a.sort), _low_byte(c, a.sort)
    if position.value is not None and length.value and position.value + length.value <= a.sort.width:
        d = T.resize(T.extract(a, position.value, length.value), a.sort.width, signed=op.type.signed)
    else:
        d = _extend_low_bits((T.ashr if op.type.signed else T.lshr)(a, position), length, signed=op.type.signed)
    return _open_past_a_byte(op, d, b, c)


@syntax("bfi.b32|b64", "T T u32 u32 -> T")
def insert_field(op: Opcode, a: Term, b: Term, position: Term, length: Term) -> Term:
    low, count = _low_byte(position, a.sort), _low_byte(length, a.sort)
    return _open_past_a_byte(op, _multiplex(T.shl(_ones_below(count), low), T.shl(a, low), b), position, length)


@syntax("szext.clamp|wrap.u32|s32", "T u32 -> T")
def extend(op: Opcode, a: Term, length: Term) -> Term:
    return _extend_low_bits(a, _clamped_or_wrapped(op, length), signed=op.type.signed)


@syntax("bmsk.clamp|wrap.b32", "u32 u32 -> T")
def bit_mask(op: Opcode, position: Term, length: Term) -> Term:
    return T.shl(_ones_below(_clamped_or_wrapped(op, length)), _clamped_or_wrapped(op, position))


def select_bytes(label: str, a: Term, b: Term, selector: Term) -> list[Term]:
    """For each of the selector's four low nibbles, the byte of b:a that its low three bits name."""
    both = T.concat(b, a)
    indexes = [T.extract(selector, 4 * i, 3) for i in range(4)]
    record_route("bytes", label, indexes)
    if selector.value is not None:
        return [T.extract(both, 8 * index.value, 8) for index in indexes]
    return [T.extract(T.lshr(both, T.resize(T.concat(index, const(bits(3), 0)), 64)), 0, 8) for index in indexes]


@syntax("prmt.b32", "T T T -> T")
def permute(op: Opcode, a: Term, b: Term, selector: Term) -> Term:
    selected = select_bytes("prmt", a, b, selector)
    signs = [T.resize(T.extract(byte, 7, 1), 8, signed=True) for byte in selected]
    return pack([T.ite(T.bit(selector, 4 * i + 3), signs[i], selected[i]) for i in range(4)])


@syntax(f"prmt.b32.{'|'.join(PERMUTE_MODES)}", "T T T -> T")
def permute_by_mode(op: Opcode, a: Term, b: Term, selector: Term) -> Term:
    (mode,) = op.modifiers
    selectors = [const(_WORD, sum(PERMUTE_MODES[mode](s, i) << 4 * i for i in range(4))) for s in range(4)]
    return pack(select_bytes(f"prmt.{mode}", a, b, choose(T.extract(selector, 0, 2), selectors)))
