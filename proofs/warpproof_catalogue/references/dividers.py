"""The dividers from their closed formulas, on unbounded integers."""

from collections.abc import Callable
from functools import partial

from hypothesis import strategies as st

from gpuspec import Int, dividers, s32, u32, u64
from warpproof.crosscheck import Pair
from warpproof_catalogue.references.c_numbers import S32, U32, CInt, truncated

_ADD, _NEGATIVE = 0x40, 0x80
Magic = tuple[int, int]
Triple = tuple[int, int, int]


def _magic(size: int, bits: int, *, branchfree: bool) -> Magic:
    """For a divisor that is no power of two and dividends of `bits` bits: the magic number and the shift byte."""
    log = size.bit_length() - 1
    if not branchfree and -(2 ** (bits + log)) % size < 2**log:
        return 2 ** (bits + log) // size + 1, log - bits % 2
    return 2 ** (bits + log + 1) // size + 1, log | _ADD


def _unsigned_gen(d: int, width: int = 32, *, branchfree: bool = False) -> Magic | tuple[None, None]:
    if d <= int(branchfree):
        return None, None
    if d.bit_count() == 1:
        return 0, d.bit_length() - 1 - branchfree
    magic, more = _magic(d, width, branchfree=branchfree)
    return magic % 2**width, more & ~_ADD if branchfree else more


def _signed_gen(d: int, *, branchfree: bool = False) -> Magic | tuple[None, None]:
    if d == 0:
        return None, None
    magic, more = (0, abs(d).bit_length() - 1) if d.bit_count() == 1 else _magic(abs(d), 31, branchfree=branchfree)
    return S32.wrap(-magic if d < 0 and not branchfree else magic), more | (_NEGATIVE if d < 0 else 0)


def _unsigned_do(n: int, divider: Magic, width: int = 32) -> int:
    magic, more = divider
    if more & _ADD:
        return n * (magic + (1 << width)) >> (width + 1 + more % width)
    return n * magic >> (width + more) if magic else n >> more


def _branchfree_do(n: int, divider: Magic) -> int:
    return n * (divider[0] + 2**32) >> (33 + divider[1])


def _signed_do(n: int, divider: Magic, *, branchfree: bool = False) -> int | None:
    magic, more = divider
    sign, shift = -1 if more & _NEGATIVE else 1, more % 32
    if magic == 0:
        q = sign * truncated(n, 1 << shift)
        return S32.result(q) if branchfree else S32.wrap(q)
    if more & _ADD:
        magic += 2**32 if branchfree else sign * 2**32
    q = n * magic >> (32 + shift)
    return (q + (q < 0)) * (sign if branchfree else 1)


def _ceil_log2(d: int) -> int:
    return next(shift for shift in range(33) if 1 << shift >= d)


def _make_fast_divmod(d: int) -> Triple:
    return (1, 0, 0) if d == 1 else (d, -(-(1 << (31 + _ceil_log2(d))) // d), _ceil_log2(d) - 1)


def _fast_divmod(divider: Triple, n: int, *, host: bool) -> tuple[int, int | None]:
    d, multiplier, shift = divider
    q = n if d == 1 else S32.wrap((n if host else U32.wrap(n)) * multiplier >> (32 + shift))
    return q, None if S32.result(q * d) is None else S32.result(n - q * d)


def _int_divider(d: int) -> Triple:
    return d, (1 << (32 + _ceil_log2(d))) // d + 1 - 2**32, _ceil_log2(d)


def _int_divmod(divider: Triple, n: int, *, host: bool = False) -> tuple[int, int] | tuple[None, None]:
    d, magic, shift = divider
    if shift == 32:
        return None, None
    total = n * (magic + 2**32) >> 32
    q = (total if host else U32.wrap(total)) >> shift
    return q, U32.wrap(n - q * d)


def divisors(kind: CInt, least: int = 1) -> st.SearchStrategy[int]:
    """Of every magnitude, and around each power of two."""
    near_powers = [2**k + step for k in range(kind.width + 1) for step in (-1, 0, 1)]
    sizes = st.sampled_from(near_powers) | st.builds(int.__rshift__, st.integers(0, kind.high), st.integers(0, 31))
    values = sizes | sizes.map(int.__neg__) if kind.signed else sizes
    return values.filter(lambda d: abs(d) >= least and kind.low <= d <= kind.high)


def _libdivide(name: str, dtype: type[Int], gen: Callable[[int], object], do: Callable[..., object]) -> list[Pair]:
    kind = CInt(dtype.width, dtype.signed)
    accepted = divisors(kind, 2 if name == "u32_branchfree" else 1)
    return [
        Pair(getattr(dividers, f"libdivide_{name}_gen"), gen, values={"d": divisors(kind, 0)}),
        Pair(getattr(dividers, f"libdivide_{name}_do"), do, dtype=dtype, values={"divider": accepted.map(gen)}),
    ]


_POSITIVE = divisors(CInt(31, signed=False))
PAIRS = [
    *_libdivide("u32", u32, _unsigned_gen, _unsigned_do),
    *_libdivide("u32_branchfree", u32, partial(_unsigned_gen, branchfree=True), _branchfree_do),
    *_libdivide("u64", u64, partial(_unsigned_gen, width=64), partial(_unsigned_do, width=64)),
    *_libdivide("s32", s32, _signed_gen, _signed_do),
    *_libdivide("s32_branchfree", s32, partial(_signed_gen, branchfree=True), partial(_signed_do, branchfree=True)),
    Pair(dividers.cutlass_make_fast_divmod, _make_fast_divmod, values={"d": _POSITIVE}),
    Pair(dividers.pytorch_make_int_divider, _int_divider, values={"d": _POSITIVE}),
    Pair(dividers.llama_init_fastdiv_values, _int_divider, values={"d": divisors(U32)}),
    Pair(
        dividers.llama_fast_div_modulo,
        lambda n, values: _int_divmod(values, n),
        values={"values": divisors(U32).map(_int_divider)},
    ),
    *[
        Pair(model, divide, fixed={"host": host}, values={"divider": _POSITIVE.map(make)})
        for model, divide, make in (
            (dividers.cutlass_fast_divmod, _fast_divmod, _make_fast_divmod),
            (dividers.pytorch_divmod, _int_divmod, _int_divider),
        )
        for host in (False, True)
    ],
]
