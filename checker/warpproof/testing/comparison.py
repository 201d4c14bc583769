"""Comparing a function with an oracle, and saying where they differ."""

import typing
from collections.abc import Callable, Sequence
from typing import Any, Literal

import hypothesis
import numpy as np

from gpuspec.evaluator import Array
from gpuspec.oracle import Model
from warpproof.testing.layout import Layout, layout
from warpproof.testing.libraries import Library, from_numpy, is_array, to_numpy

NanPolicy = Literal["any", "bits", "never"]
_POLICIES = {"any": "any NaN equals any other", "bits": "NaNs compare by their bits", "never": "a NaN always fails"}
_MAX_SHOWN = 3


def _steps_apart(shape: Layout, a: Array, b: Array) -> Array:
    """How many representable values lie from one to the other; the two zeros are one value."""
    x: Array = shape.to_bits(a).astype(np.uint64)
    y: Array = shape.to_bits(b).astype(np.uint64)
    if shape.is_float:
        opposite = (x ^ y) & shape.sign != 0
        x, y = x & (shape.mask ^ shape.sign), y & (shape.mask ^ shape.sign)
        return np.where(opposite, x + y, np.maximum(x, y) - np.minimum(x, y))
    x, y = x ^ shape.sign, y ^ shape.sign
    result: Array = np.maximum(x, y) - np.minimum(x, y)
    return result


def _differs(got: Array, wanted: Array, ulps: int, nans: NanPolicy) -> Array:
    shape = layout(wanted.dtype)
    unequal: Array = shape.to_bits(got) != shape.to_bits(wanted)
    if not shape.is_float:
        return unequal
    with np.errstate(invalid="ignore"):
        if ulps:
            unequal &= ~(np.isfinite(got) & np.isfinite(wanted) & (_steps_apart(shape, got, wanted) <= ulps))
        if nans == "any":
            unequal &= ~(np.isnan(got) & np.isnan(wanted))
        elif nans == "never":
            unequal |= np.isnan(got)
    return unequal


def _shown(array: Array, index: Any) -> str:
    shape = layout(array.dtype)
    return shape.describe(int(shape.to_bits(array)[index]))


def _arguments_at(arguments: Sequence[Any], shape: tuple[int, ...], index: tuple[int, ...]) -> list[str]:
    lines = []
    for number, argument in enumerate(arguments):
        if not is_array(argument):
            lines.append(f"  argument {number}: {argument!r}")
        elif argument.ndim <= len(shape) and all(
            n in (1, m) for n, m in zip(argument.shape[::-1], shape[::-1], strict=False)
        ):
            lines.append(f"  argument {number}: {_shown(np.broadcast_to(argument, shape), index)}")
        else:
            lines.append(f"  argument {number}: {argument.dtype} of shape {argument.shape}")
    return lines


def _report(got: Array, wanted: Array, wrong: Array, arguments: Sequence[Any]) -> list[str]:
    shape, lines = layout(wanted.dtype), []
    for position in np.argwhere(wrong)[:_MAX_SHOWN]:
        index = tuple(map(int, position))
        lines += [f"at index {list(index)}:", *_arguments_at(arguments, wanted.shape, index)]
        lines += [f"  got:        {_shown(got, index)}", f"  wanted:     {_shown(wanted, index)}"]
        with np.errstate(invalid="ignore"):
            if shape.is_float and np.isfinite(got[index]) and np.isfinite(wanted[index]):
                lines.append(f"  apart:      {_steps_apart(shape, got, wanted)[index]} ulp")
    return lines


def _parts(result: Any) -> list[Any]:
    return [leaf for part in result for leaf in _parts(part)] if isinstance(result, tuple) else [result]


def _alike(label: str, ours: Any, theirs: Any) -> tuple[Array, Array]:
    """Both results as arrays of one dtype and shape. A plain Python number takes the other side's dtype."""
    if ours is None:
        raise TypeError("the function returned None; wrap a kernel in a function that returns its output")
    got, wanted = to_numpy(ours), to_numpy(theirs)
    with np.errstate(invalid="ignore", over="ignore"):
        if not is_array(theirs) and np.array_equal(wanted.astype(got.dtype), wanted, equal_nan=True):
            wanted = wanted.astype(got.dtype)
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        raise AssertionError(
            f"{label} is {got.dtype} of shape {got.shape}, and the oracle's is {wanted.dtype} of shape {wanted.shape}"
        )
    return np.atleast_1d(got), np.atleast_1d(wanted)


def assert_matches(
    function: Callable[..., Any],
    oracle: Callable[..., Any],
    *arguments: Any,
    ulps: int = 0,
    nans: NanPolicy = "any",
    library: Library | None = None,
) -> None:
    """Assert that `function(*arguments)` gives what `oracle` gives on NumPy copies of the same arguments.

    Results compare bit for bit, or finite floats within `ulps`. With `nans="any"` a NaN equals any NaN, with "bits"
    only itself, and with "never" nothing. Elements that the oracle masks or leaves undefined are not compared.
    `library` moves the array arguments there before `function` is called.
    """
    __tracebackhide__ = True
    if nans not in _POLICIES:
        raise ValueError(f'nans is "any", "bits" or "never", not {nans!r}')
    if library is not None and library not in typing.get_args(Library):
        raise ValueError(f"library is one of {', '.join(typing.get_args(Library))}, not {library!r}")
    if not isinstance(ulps, int) or ulps < 0:
        raise ValueError(f"ulps is a whole number that is not negative, not {ulps!r}")
    given = [to_numpy(argument) if is_array(argument) else argument for argument in arguments]
    if library is not None:
        arguments = tuple(from_numpy(argument, library) if is_array(argument) else argument for argument in given)
    copies = [argument.copy() if is_array(argument) else argument for argument in given]
    is_model = isinstance(getattr(oracle, "func", oracle), Model)  # functools.partial fixes a model's options
    theirs = _parts(oracle(*copies, masked=True) if is_model else oracle(*copies))
    ours = _parts(function(*arguments))
    if len(ours) != len(theirs):
        raise AssertionError(f"the function gives {len(ours)} results, and the oracle {len(theirs)}")
    compared = 0
    for number, pair in enumerate(zip(ours, theirs, strict=True)):
        if pair[1] is np.ma.masked:
            continue
        label = "the result" if len(ours) == 1 else f"result {number}"
        got, wanted = _alike(label, *pair)
        defined = ~np.ma.getmaskarray(wanted)
        if (np.ma.getmaskarray(got) & defined).any():
            raise AssertionError(f"{label} is masked where the oracle has a value")
        got, wanted = np.asarray(got), np.asarray(wanted)
        wrong = _differs(got, wanted, ulps, nans) & defined
        compared += int(defined.sum())
        if wrong.any():
            rule = f"within {ulps} ulp" if ulps else "bit for bit"
            rule += f"; {_POLICIES[nans]}" if layout(wanted.dtype).is_float else ""
            heading = f"{label} differs from the oracle's in {wrong.sum()} of {defined.sum()} elements ({rule})"
            raise AssertionError("\n".join([heading, *_report(got, wanted, wrong, given)]))
    if not compared:
        if hypothesis.currently_in_test_context():
            hypothesis.reject()
        raise AssertionError("nothing was compared: the results are empty, or the oracle is undefined on every input")
