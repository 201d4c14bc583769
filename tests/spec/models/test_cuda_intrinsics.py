"""`gpuspec.cuda` and the warp instructions, against plain Python and NumPy."""

import functools
import operator

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuspec import Lanes, UndefinedError, cuda, f16, lane_ids, ptx, s32, tracing, u32
from gpuspec.terms import FALSE, TRUE, Symbol, bits, const, evaluate, variables
from gpuspec.terms import build as T

WORDS = st.integers(0, 2**32 - 1)
LANES = np.arange(32)
SHUFFLES = {
    cuda.shfl: lambda lane, n, start, width: start + n % width,
    cuda.shfl_up: lambda lane, n, start, width: lane - n % 32 if lane - n % 32 >= start else lane,
    cuda.shfl_down: lambda lane, n, start, width: lane + n % 32 if lane + n % 32 < start + width else lane,
    cuda.shfl_xor: lambda lane, n, start, width: lane ^ n % 32 if lane ^ n % 32 < start + width else lane,
}


@given(WORDS, WORDS, WORDS)
def test_word_intrinsics(x, y, s):
    both, signed_x, signed_y = y << 32 | x, x - (x >> 31 << 32), y - (y >> 31 << 32)
    source = both.to_bytes(8, "little")
    assert cuda.byte_perm(x, y, s).to_bytes(4, "little") == bytes(source[s >> 4 * i & 7] for i in range(4))
    assert (cuda.umulhi(x, y), cuda.mulhi(signed_x, signed_y)) == (x * y >> 32, signed_x * signed_y >> 32)
    assert (cuda.umul64hi(both, both), cuda.mul64hi(-x << 20, y << 20)) == (both**2 >> 64, -x * y >> 24)
    assert (cuda.clz(x), cuda.clzll(both)) == (32 - x.bit_length(), 64 - both.bit_length())
    assert (cuda.popc(x), cuda.popcll(both)) == (x.bit_count(), both.bit_count())
    assert (cuda.ffs(x), cuda.ffsll(both)) == ((x & -x).bit_length(), (both & -both).bit_length())
    assert (cuda.brev(x), cuda.brevll(both)) == (int(f"{x:032b}"[::-1], 2), int(f"{both:064b}"[::-1], 2))
    assert cuda.funnelshift_r(x, y, s) == (both >> s % 32) % 2**32
    assert cuda.funnelshift_l(x, y, s) == (both << s % 32 >> 32) % 2**32
    assert cuda.funnelshift_rc(x, y, s % 50) == (both >> min(s % 50, 32)) % 2**32
    assert cuda.funnelshift_lc(x, y, s % 50) == (both << min(s % 50, 32) >> 32) % 2**32
    assert cuda.lop3(x, y, s, (0xF0 & 0xCC) ^ 0xAA) == (x & y) ^ s
    assert cuda.dp4a(x, y, s, dtype=u32) == (s + sum(map(operator.mul, source[:4], source[4:]))) % 2**32


def test_prmt_takes_a_mode():
    assert cuda.prmt(0x33221180, 0x77665544, 0x4018) == 0x448011FF
    assert cuda.prmt(0x33221100, 0x77665544, 1, mode="f4e") == 0x44332211
    with pytest.raises(ValueError, match="mode is None or one of f4e"):
        cuda.prmt(0, 0, 0, mode="f5e")


@pytest.mark.parametrize("shuffle", SHUFFLES, ids=lambda shuffle: shuffle.__name__)
@pytest.mark.parametrize("width", [1, 2, 4, 8, 16, 32])
def test_shuffles(shuffle, width):
    signed = shuffle in (cuda.shfl, cuda.shfl_xor)
    operands = np.random.default_rng(0).integers(-40 * signed, 70, (20, 32)).astype("i4" if signed else "u4")
    sources = [[SHUFFLES[shuffle](i, n, i - i % width, width) for i, n in enumerate(row)] for row in operands.tolist()]
    np.testing.assert_array_equal(shuffle(LANES << 40, operands, width), np.array(sources) << 40)


def test_a_shuffle_keeps_the_bits_of_a_nan():
    values = (np.arange(32, dtype=np.uint16) + 0x7F81).view(ml_dtypes.bfloat16)
    np.testing.assert_array_equal(cuda.shfl_xor(values, 1).view(np.uint16), (LANES ^ 1) + 0x7F81)


def test_absent_lanes_and_bad_widths_give_no_value():
    assert cuda.shfl_down(LANES, 1, mask=0xF, masked=True).tolist() == [1, 2, 3] + [None] * 29
    assert cuda.shfl_down(LANES[:4], 1, masked=True).tolist() == [1, 2, 3, None]
    with pytest.raises(UndefinedError, match="no power of two"):
        cuda.shfl(LANES, 0, width=3)
    with pytest.raises(ValueError, match="at most 32 lanes"):
        cuda.shfl(np.arange(64), 0)


def test_a_fault_travels_with_the_value_that_is_read():
    values = Lanes(lane.undefined_if(lane == 3, "test") for lane in lane_ids())
    assert [lane for lane, value in enumerate(cuda.shfl_xor(values, 1)) if value.faults] == [2]
    assert cuda.reduce_add(values).faults
    assert not cuda.reduce_add(values, mask=0x7).faults


def test_shuffles_and_permutes_record_their_routes():
    with tracing.tracing() as trace:
        cuda.shfl_xor(lane_ids(), 2)
        cuda.byte_perm(u32.variable("x"), 0, 0x1C05)
    routes = [(route.kind, [source.value for source in route.sources]) for route in trace.routes]
    assert routes == [("lanes", list(LANES ^ 2)), ("bytes", [5, 0, 4, 1])]
    assert {"cuda.shfl_xor", "cuda.byte_perm"} <= set(trace.models)


@settings(max_examples=15)
@given(st.lists(st.sampled_from([-(2**31), -1, 0, 5, 2**31 - 1]), min_size=32, max_size=32), WORDS.filter(bool))
def test_votes_matches_and_reductions(numbers, mask):
    values, members = np.array(numbers, np.int32), [lane for lane in range(32) if mask >> lane & 1]
    assert cuda.ballot(values > 0, mask) == sum(1 << lane for lane in members if numbers[lane] > 0)
    assert cuda.vote_any(values > 0, mask) == (values[members] > 0).any()
    assert cuda.vote_all(values > 0, mask) == (values[members] > 0).all()
    peers = [sum(1 << other for other in members if numbers[other] == numbers[lane]) for lane in members]
    assert cuda.match_any(values, mask, masked=True).compressed().tolist() == peers
    assert set(cuda.match_all(values, mask, masked=True).compressed()) == {mask * (peers[0] == mask)}
    folds = {"add": np.add, "min": np.minimum, "max": np.maximum, "and": np.bitwise_and, "or": np.bitwise_or}
    for name, fold in (folds | {"xor": np.bitwise_xor}).items():
        for typed in (values, values.view(np.uint32)):
            assert getattr(cuda, f"reduce_{name}")(typed, mask) == fold.reduce(typed[members], dtype=typed.dtype)


def word(value):
    return const(bits(32), value)


def test_a_uniform_vote():
    votes = {0: TRUE, 1: FALSE, 2: FALSE}
    assert [ptx.warp.vote("uni", votes, word(mask)).value for mask in (0b001, 0b110, 0b011)] == [1, 1, 0]


@pytest.mark.parametrize(
    "opcode, mask, result",
    [
        ("redux.sync.min.f32", 0b1111, 0xC0000000), ("redux.sync.max.abs.f32", 0b1111, 0x40000000),
        ("redux.sync.max.f32", 0b1111, 0), ("redux.sync.min.f32", 0b0011, 0x80000000),
        ("redux.sync.max.NaN.f32", 0b1111, 0x7FFFFFFF), ("redux.sync.max.NaN.f32", 0b0100, 0xC0000000),
        ("redux.sync.min.f32", 0b1000, 0x7FFFFFFF),
    ],
)  # fmt: skip
def test_float_reductions(opcode, mask, result):
    values = dict(enumerate(map(word, [0, 0x80000000, 0xC0000000, 0x7FC00000])))
    assert evaluate([ptx.warp.redux(opcode, values, word(mask))], {}) == [result]


@pytest.mark.parametrize(
    "opcode", ["redux.sync.add.f32", "redux.sync.min.abs.s32", "redux.sync.min.max.u32", "redux.u32"]
)
def test_unknown_reductions(opcode):
    with pytest.raises(ptx.UnknownInstruction):
        ptx.warp.redux(opcode, {0: word(0)}, word(1))


def test_any_member_may_be_elected_but_always_the_same():
    leader = ptx.warp.elect(word(0b10110))
    (wish,) = variables([leader])
    assert {evaluate([leader], {wish: lane})[0] for lane in range(32)} == {1, 2, 4}
    assert ptx.warp.elect(word(0b10110)) is leader
    mask = T.var(Symbol("mask"), bits(32))
    assert evaluate([ptx.warp.elect(mask)], {mask: 0b1000}) == [3]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_arithmetic(dtype):
    a, b, c = np.random.default_rng(0).uniform(-8, 8, (3, 500)).astype(dtype)
    pairs = [(cuda.hadd, np.add), (cuda.hsub, np.subtract), (cuda.hmul, np.multiply)]
    for intrinsic, function in [*pairs, (cuda.hmin, np.minimum), (cuda.hmax, np.maximum)]:
        np.testing.assert_array_equal(intrinsic(a, b), function(a, b), strict=True)
    np.testing.assert_array_equal(
        cuda.hfma(a, b, c), (a.astype(float) * b.astype(float) + c.astype(float)).astype(dtype)
    )


def test_half_products_may_fuse_unless_they_name_a_rounding():
    a, b, c = map(f16.variable, "abc")
    kinds = [{v.param.kind for v in variables([cuda.hadd(product, c).term])} for product in (cuda.hmul(a, b), a * b)]
    assert ["fusion" in found for found in kinds] == [True, False]


def test_float_intrinsics():
    nan, close = float("nan"), functools.partial(pytest.approx, rel=2**-24)
    assert repr((cuda.fmaxf(nan, 1.0), cuda.fminf(0.0, -0.0), cuda.saturatef(nan))) == "(1.0, -0.0, 0.0)"
    assert (cuda.fadd(1.0, 2.0**-30, "rp"), cuda.fmul(1 + 2**-23, 1 + 2**-23, "rz")) == (1 + 2**-23, 1 + 2**-22)
    assert cuda.fmaf(1 + 2**-12, 1 + 2**-12, -1.0) == 2**-11 + 2**-24
    assert (cuda.rcp_approx(3.0), cuda.fdividef(2.0, 3.0)) == (close(1 / 3), close(2 / 3))
    assert (cuda.rcp_approx(2.0**127), cuda.rcp_approx(2.0**127, ftz=True)) == (2.0**-127, 0)
    assert (cuda.float2half(2049.0), cuda.float2half(2049.0, "rp"), cuda.float2bfloat16(259.0, "rz")) == (
        2048,
        2050,
        258,
    )
    assert (cuda.half2float(0.5), cuda.bfloat162float(2.0**100)) == (0.5, 2.0**100)
    assert (cuda.floats2half2_rn(1.0, 2.0), cuda.floats2bfloat162_rn(1.0, 2.0)) == (0x40003C00, 0x40003F80)
    assert (cuda.float2int(-2.5, "rn"), cuda.float2int(1e30, "rz"), cuda.float2uint(-2.5, "rm")) == (-2, s32.max, 0)
    with pytest.raises(ValueError, match="rounding is one of"):
        cuda.fadd(1.0, 1.0, "up")
