import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpproof.core.results import Shown
from warpproof.reports.values import FLOATS, full_text, value_text

DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


@pytest.mark.parametrize(
    ("kind", "bits", "text"),
    [
        ("u32", "0x7", "0x00000007 (7)"),
        ("s32", "0x80000000", "0x80000000 (-2147483648)"),
        ("s7", "0x7f", "0x7f (-1)"),
        ("integer", "-0x10", "-0x10 (-16)"),
        ("boolean", "0x1", "0x1 (true)"),
        ("f32", "0x3dcccccd", "0x3dcccccd (0.1)"),
        ("f32", "0x80000000", "0x80000000 (-0.0)"),
        ("f32", "0x4f000000", "0x4f000000 (2147483648.0)"),
        ("f32", "0x1", "0x00000001 (1.4e-45, subnormal)"),
        ("f32", "0xff800000", "0xff800000 (-inf)"),
        ("f16", "0x7bff", "0x7bff (65504.0)"),
        ("bf16", "0x7f81", "0x7f81 (NaN)"),
        ("f64", "0x7fefffffffffffff", "0x7fefffffffffffff (1.7976931348623157e+308)"),
        ("f64", "0x1", "0x0000000000000001 (5e-324, subnormal)"),
        ("u8", "0x100", "0x100"),
        ("", "0x5", "0x5"),
    ],
)
def test_a_value_is_shown_in_hex_and_as_itself(kind, bits, text):
    assert full_text(Shown(kind, bits)) == text


@pytest.mark.parametrize("kind", DTYPES)
@given(st.lists(st.integers(0, 2**64 - 1), min_size=20, max_size=20))
def test_a_floats_digits_read_back_as_the_same_bits(kind, patterns):
    size = np.dtype(DTYPES[kind]).itemsize
    for pattern in patterns:
        raw = pattern.to_bytes(8, "little")[:size]
        read = DTYPES[kind](float(value_text(Shown(kind, hex(int.from_bytes(raw, "little")))).partition(",")[0]))
        if np.isnan(read):
            with np.errstate(invalid="ignore"):
                assert np.isnan(np.frombuffer(raw, DTYPES[kind])[0])
        else:
            assert read.tobytes() == raw


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        ("e5m2", "float8_e5m2"),
        ("e4m3", "float8_e4m3fn"),
        ("e3m2", "float6_e3m2fn"),
        ("e2m3", "float6_e2m3fn"),
        ("e2m1", "float4_e2m1fn"),
        ("ue8m0", "float8_e8m0fnu"),
    ],
)
def test_every_code_of_a_narrow_format_is_shown_as_its_value(kind, dtype):
    codes = np.arange(1 << FLOATS[kind].width, dtype=np.uint8)
    shown = [float(value_text(Shown(kind, hex(code))).partition(",")[0]) for code in codes]
    np.testing.assert_array_equal(shown, codes.view(getattr(ml_dtypes, dtype)).astype(np.float64))
