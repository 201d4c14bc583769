"""What `@model` does with Python numbers and arrays."""

import doctest
import subprocess
import sys
from pathlib import Path
from typing import TypeVar

import ml_dtypes
import numpy as np
import pytest

from gpuspec import Lanes, UndefinedError, Value, bf16, cuda, f32, model, s32, u8, u32, uint, where

V = TypeVar("V", bound=Value)


@model
def divide(a: u32, b: u32) -> tuple[u32, u32]:
    return a // b, a % b


@model
def same(x: V) -> V:
    return x


@model
def twice(x: f32) -> f32:
    return x + x


def words(*values):
    return np.array(values, np.uint32)


def test_numbers_give_numbers_and_numpy_gives_numpy():
    assert [(type(x), x) for x in divide(7, 2)] == [(int, 3), (int, 1)]
    assert type(twice(1.5)) is float
    assert type(divide(np.uint32(7), 2)[0]) is np.uint32
    np.testing.assert_array_equal(divide([7, 9], 2)[0], words(3, 4), strict=True)


def test_arguments_broadcast():
    quotient, _ = divide(words(10, 20, 30)[:, None], words(1, 2))
    np.testing.assert_array_equal(quotient, [[10, 5], [20, 10], [30, 15]])
    assert divide(words(), 2)[0].shape == (0,)
    with pytest.raises(ValueError, match=r"do not broadcast together: a \(3,\), b \(2,\)"):
        divide(words(1, 2, 3), words(1, 2))


def test_long_and_strided_arrays():
    a = np.arange(200_001, dtype=np.uint32)[::-2]
    np.testing.assert_array_equal(divide(a, 7), np.divmod(a, 7))


def test_the_last_axis_is_the_lane():
    @model
    def total(values: Lanes[s32]) -> s32:
        return sum(values, s32(0))

    values = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    np.testing.assert_array_equal(total(values), values.sum(-1))


@pytest.mark.parametrize("dtype", [bool, "i1", "u2", "i4", "u8", "f2", "f4", "f8", ml_dtypes.bfloat16])
def test_every_bit_survives_and_no_memory_is_shared(dtype):
    noise = np.random.default_rng(0).integers(0, 2 if dtype is bool else 256, 4096, np.uint8)
    result = same(noise.view(dtype))
    assert (result.dtype, result.tobytes()) == (np.dtype(dtype), noise.tobytes())
    assert not np.shares_memory(result, noise)


def test_anything_with_an_array_method():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return words(8, 9)

    np.testing.assert_array_equal(divide(Tensor(), 2)[0], [4, 4])


def test_a_template_needs_a_type():
    assert same(1.001, dtype=bf16) == same(1.001, dtype=ml_dtypes.bfloat16) == 1
    assert same(2**100, dtype=uint(101)) == 2**100
    with pytest.raises(TypeError, match="pass a typed value or dtype="):
        same(1)


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: divide(np.arange(3), 1), TypeError, "a must be uint32, not int64"),
        (lambda: divide(1, np.int32(1)), TypeError, "b must be uint32, not int32"),
        (lambda: divide(np.ones(2, ">u4"), 1), TypeError, "a must be uint32"),
        (lambda: twice(np.ones(2)), TypeError, "x must be float32, not float64"),
        (lambda: twice(words(0x3F800000)), TypeError, "x must be float32, not uint32"),
        (lambda: twice(2**24 + 1), OverflowError, "cannot hold"),
        (lambda: twice(1e39), OverflowError, "outside the range"),
        (lambda: divide(2**32, 1), OverflowError, "a: 4294967296 does not fit u32"),
        (lambda: divide([1, -1], 1), OverflowError, "a: -1 does not fit u32"),
        (lambda: divide(1.0, 1), TypeError, "a: u32 takes an int"),
        (lambda: divide("1", 1), TypeError, "a: u32 takes an int"),
        (lambda: divide(None, 1), TypeError, "a: u32 takes an int"),
        (lambda: divide(1), TypeError, "missing a required argument"),
        (lambda: divide(u8(1), 1), TypeError, "cannot mix u32 and u8"),
        (lambda: divide(u32(1), words(1, 2)), TypeError, "arrays and masked= are for the oracle"),
        (lambda: divide(np.ma.array(words(1, 2), mask=[0, 1]), 1), ValueError, "a has masked elements"),
        (lambda: cuda.hadd(np.ones(2, "f2"), np.ones(2, ml_dtypes.bfloat16)), TypeError, "b must be float16"),
        (lambda: cuda.hadd(np.ones(2, "f4"), 1), TypeError, "a cannot be f32"),
        (lambda: same(np.ones(2, complex)), TypeError, "no value type matches"),
    ],
)
def test_nothing_is_cast_silently(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_outside_its_domain_a_model_raises_or_masks():
    with pytest.raises(UndefinedError, match=r"at index \[1\] is undefined: division by zero"):
        divide(6, words(2, 0))
    assert divide(6, words(2, 0), masked=True)[0].tolist() == [3, None]
    assert divide(6, 0, masked=True)[0] is np.ma.masked


def test_only_the_branch_that_is_taken_counts():
    @model
    def guarded(a: u32, b: u32) -> u32:
        return where(b == 0, where(a == 0, u32.unspecified("junk"), a), a // b)

    assert guarded(words(6, 6, 0), words(2, 0, 0), masked=True).tolist() == [3, 6, None]


def test_a_computed_nan_is_the_canonical_one():
    assert twice(words(0xFFC00001).view(np.float32)).view(np.uint32) == 0x7FFFFFFF


def test_the_oracle_imports_no_solver():
    program = (
        "import importlib, pkgutil, sys, gpuspec\n"
        "for module in pkgutil.walk_packages(gpuspec.__path__, 'gpuspec.'): importlib.import_module(module.name)\n"
        "gpuspec.cuda.byte_perm(1, 2, 3)\n"
        "print(sorted({'z3', 'bitwuzla', 'cvc5', 'sympy', 'warpproof'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize("page", ["oracle.md", "instructions.md"])
def test_the_examples_in_the_docs(page):
    text = (Path(__file__).parents[3] / "docs" / page).read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {"__name__": "example"}, page, page, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(examples)
    assert tried and not failed
