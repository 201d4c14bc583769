"""`__byte_perm`, and the `prmt` instruction that it is built on."""

from gpuspec import UInt, all_of, any_of, boolean, cuda, select, u8, u32, where
from warpproof import Finding, claim

_USED_BITS = 0x7777

# For each value of the selector's low two bits, the sources of result bytes 3, 2, 1 and 0.
_MODE_TABLES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _bytes(*words: u32) -> list[UInt]:
    return [word.field(8 * i, 8) for word in words for i in range(4)]


def _selected(x: u32, y: u32, s: u32) -> list[UInt]:
    """What each nibble of s picks from the array of eight bytes."""
    return [select((s >> 4 * i) % 8, _bytes(x, y)) for i in range(4)]


def _has_bytes(word: u32, wanted: list[UInt]) -> boolean:
    return all_of(got == byte for got, byte in zip(_bytes(word), wanted, strict=True))


@claim
def byte_perm_indexes_a_byte_array(x: u32, y: u32, s: u32) -> boolean:
    """Byte i of the result is the byte of x, then y, that nibble i of the selector names modulo 8."""
    return _has_bytes(cuda.byte_perm(x, y, s), _selected(x, y, s))


@claim
def byte_perm_ignores_selector_bits(x: u32, y: u32, s: u32) -> boolean:
    """The top bit of each nibble and the upper half of the selector change nothing."""
    return cuda.byte_perm(x, y, s) == cuda.byte_perm(x, y, s & _USED_BITS)


@claim
def byte_perm_reads_every_other_selector_bit(s: u32, t: u32) -> boolean:
    """On eight distinct bytes, two selectors give the same result only if they agree in the bits 0x7777."""
    x, y = 0x33221100, 0x77665544
    same_result: boolean = cuda.byte_perm(x, y, s) == cuda.byte_perm(x, y, t)
    return same_result == ((s ^ t) & _USED_BITS == 0)


@claim
def prmt_gives_bytes_or_their_signs(x: u32, y: u32, s: u32) -> boolean:
    """With no mode, a nibble of 8 or more gives 0xFF or 0x00 by the top bit of the byte that it selects."""
    picked = _selected(x, y, s)
    signs = [where(byte >= 0x80, u8(0xFF), u8(0)) for byte in picked]
    return _has_bytes(cuda.prmt(x, y, s), [where(s.bit(4 * i + 3), signs[i], picked[i]) for i in range(4)])


@claim(over={"mode": _MODE_TABLES})
def prmt_mode_follows_its_table(x: u32, y: u32, s: u32, mode: str) -> boolean:
    """A mode reads two bits of the selector, which pick one of four fixed permutations, and never copies a sign."""
    row = select(s % 4, [u32(sources) for sources in _MODE_TABLES[mode]])
    return _has_bytes(cuda.prmt(x, y, s, mode), _selected(x, y, row))


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="Inline `prmt` in place of `__byte_perm` gives 0x00 or 0xFF for a selector nibble of 8 or more.",
        repair="prmt_differs_from_byte_perm_exactly_when",
    ),
)
def prmt_is_byte_perm(x: u32, y: u32, s: u32) -> boolean:
    """The instruction and the intrinsic are the same function."""
    return cuda.prmt(x, y, s) == cuda.byte_perm(x, y, s)


@claim
def prmt_differs_from_byte_perm_exactly_when(x: u32, y: u32, s: u32) -> boolean:
    """They differ exactly when a nibble of 8 or more selects a byte that is neither 0x00 nor 0xFF."""
    changed = [s.bit(4 * i + 3) & (byte != 0) & (byte != 0xFF) for i, byte in enumerate(_selected(x, y, s))]
    return (cuda.prmt(x, y, s) != cuda.byte_perm(x, y, s)) == any_of(changed)


@claim
def byte_perm_is_prmt_with_a_masked_selector(x: u32, y: u32, s: u32) -> boolean:
    """The compiler's translation of the intrinsic is right."""
    return cuda.byte_perm(x, y, s) == cuda.prmt(x, y, s & _USED_BITS)
