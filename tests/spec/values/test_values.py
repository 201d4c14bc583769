import math

import pytest

from gpuspec import (
    Lanes,
    Loop,
    UndefinedError,
    all_of,
    f16,
    f32,
    integer,
    lane_ids,
    minimum,
    model,
    s8,
    s32,
    same_bits,
    select,
    trunc_div,
    trunc_rem,
    u8,
    u32,
    u64,
    uint,
    where,
)  # fmt: skip

X, Y = u32.variable("x"), u32.variable("y")


@pytest.mark.parametrize(
    ("mistake", "error", "advice"),
    [
        (lambda: 1 if X > 3 else 2, TypeError, "where"),
        (lambda: X > 1 and X < 5, TypeError, "&"),
        (lambda: 1 < X < 5, TypeError, r"\(a < b\) & \(b < c\)"),
        (lambda: min(X, Y), TypeError, "minimum"),
        (lambda: X + u64(1), TypeError, r"u64\(x\)"),
        (lambda: X == s32(1), TypeError, "cannot mix u32 and s32"),
        (lambda: X + 2**32, OverflowError, "does not fit u32"),
        (lambda: X & ~0xFF, OverflowError, "0xffffff00"),
        (lambda: X + 1.0, TypeError, "takes an int"),
        (lambda: s32(X) // 2, TypeError, "trunc_div"),
        (lambda: s32(X) % 2, TypeError, "trunc_rem"),
        (lambda: X / 2, TypeError, "//"),
        (lambda: u32(f32(1.0)), TypeError, "to_int"),
        (lambda: f16(1e6), OverflowError, "range"),
        (lambda: f32(1e-50), OverflowError, "range"),
        (lambda: f32(0x3F800001), OverflowError, "from_bits"),
        (lambda: [1, 2][X], TypeError, "select"),
        (lambda: where(X > 1, 1, 2), TypeError, "type"),
        (lambda: X & (Y > 1), TypeError, "parentheses"),
        (lambda: bool(lane_ids() == 0), TypeError, "all_of"),
    ],
)
def test_mistakes_say_what_to_write(mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake()


def test_integers_wrap_at_their_width():
    assert int(u8(200) + 100) == 44
    assert int(s8(127) + 1) == -128
    assert int(uint(5)(31) * 3) == 29
    assert int(u32(s8(-1))) == 0xFFFFFFFF
    assert int(u8(1) << u64(1 << 32)) == 0
    assert int(s8(-128) >> 200) == -1


def test_each_division_rounds_its_own_way():
    assert (int(trunc_div(s32(-7), 2)), int(trunc_rem(s32(-7), 2))) == (-3, -1)
    assert (int(integer(-7) // 2), int(integer(-7) % 2)) == (-4, 1)
    assert (int(trunc_div(integer(-7), 2)), int(trunc_rem(integer(-7), 2))) == (-3, -1)


def test_float_equality_is_ieee_and_same_bits_is_not():
    assert f32(0.0) == f32(-0.0)
    assert not same_bits(f32(0.0), f32(-0.0))
    assert f32(math.nan) != f32(math.nan)
    assert same_bits(f32(math.nan), f32(math.nan))
    assert [bool(f32(nan).sign_bit()) for nan in (math.nan, -math.nan)] == [False, True]
    assert same_bits(minimum(f32(0.0), f32(-0.0)), f32(-0.0))


def test_float_operators_never_fuse():
    a, c = f32(1 + 2**-12), f32(-1 - 2**-11)
    assert a * a + c == 0.0
    assert a.fma(a, c) == 2**-24


def test_lanes_work_lane_by_lane():
    lanes = where(lane_ids(4) < 2, lane_ids(4) * 10, u32(7))
    assert [int(value) for value in lanes] == [0, 10, 7, 7]
    assert all_of(3 - lane_ids(4) == Lanes(u32(i) for i in (3, 2, 1, 0)))


@model
def pick(index: s32) -> u32:
    return select(index, [u32(10), u32(11), u32(12)])


def test_select_is_undefined_outside_its_options():
    assert pick([0, 1, 2]).tolist() == [10, 11, 12]
    assert pick([-1, 2, 3], masked=True).mask.tolist() == [True, False, True]


@model
def halvings(n: u8, step: u8) -> u8:
    return Loop(condition=lambda n, _: n > 0, step=lambda n, count: (n >> step, count + 1), max_turns=4).run(n, u8(0))[
        1
    ]


def test_an_unfinished_loop_has_no_result():
    assert halvings(9, 1) == 4
    with pytest.raises(UndefinedError, match="more than 4 turns"):
        halvings(16, 1)
