"""`explore`: kinds of failure, and failing ranges against brute force."""

import itertools
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

from gpuspec import Lanes, f16, f32, integer, s8, trunc_div, u8, u32, uint
from gpuspec.terms import Symbol, bits, const, evaluate
from gpuspec.terms import build as T
from warpproof import assume, check, claim, prove
from warpproof.core.obligation import Check, Input, Obligation, Problem
from warpproof.core.options import Options
from warpproof.core.results import Exploration, Result, Verdict
from warpproof.core.results_file import result_from_dict, result_to_dict
from warpproof.prover.schedule import STEPS
from warpproof.prover.verdicts.explore import explore
from warpproof.prover.verdicts.input_classes import classes, rank, value_at
from warpproof.reports.explain import explain, facts_text
from warpproof.run.cache import Cache
from warpproof.solvers.session import Session

u4 = uint(4)
X = T.var(Symbol("x"), bits(8))


def explored(function):
    return prove(claim(function), explore=True, timeout=600)


def covered(found, signed=False):
    def values(span):
        first, last = (
            int(np.uint8(int(end, 16)).view(np.int8 if signed else np.uint8)) for end in (span.first, span.last)
        )
        return range(first, last + 1)

    return {point for box in found.ranges for point in itertools.product(*map(values, box))}


def of_checks(*checks, timeout=600):
    obligation = Obligation(inputs=(Input(name="x", type="u8", variables=(X,)),), checks=checks, witness=T.eq(X, X))
    return explore(Problem(obligations=(obligation,)), Session(Options(timeout=timeout)), STEPS)


def failing(condition, kind="assertion"):
    return Check(reached=condition, holds=T.not_(condition), kind=kind)


def below(bound):
    return T.ult(X, const(X.sort, bound))


def test_one_input_gets_exactly_its_failing_values():
    def doubles(x: s8):
        assume(x != 100)
        return integer(x + x) == 2 * integer(x)

    result = explored(doubles)
    assert result.exploration.exact
    assert covered(result.exploration, signed=True) == {
        (x,) for x in range(-128, 128) if x != 100 and not -64 <= x < 64
    }
    assert "-128 <= x <= -65\n          64 <= x <= 99\n          101 <= x <= 127" in facts_text(explain(result))
    assert result_from_dict(result_to_dict(result)) == result


def test_two_inputs_get_exactly_their_failing_pairs():
    def corners(a: u8, b: u8):
        check(b != 7)
        check((a < 200) | (b > 9))

    result = explored(corners)
    assert result.exploration.exact
    assert covered(result.exploration) == {
        (a, b) for a in range(256) for b in range(256) if b == 7 or (a >= 200 and b <= 9)
    }
    assert "any a and b = 7" in facts_text(explain(result))
    assert len({kind.counterexample.location for kind in result.exploration.kinds}) == 2


def test_a_diagonal_is_not_called_exact_and_each_range_fails():
    def adds(a: u4, b: u4):
        return a + b >= a

    result = explored(adds)
    assert not result.exploration.exact
    assert set() < covered(result.exploration) < {(a, b) for a in range(16) for b in range(16) if a + b > 15}
    assert "not exact" in facts_text(explain(result))


def test_floats_fail_as_nan_and_by_overflow():
    def halves(x: f16):
        return (x * 2) * 0.5 == x

    found = explored(halves).exploration
    assert sorted(kind.classes["x"] for kind in found.kinds) == ["NaN", "huge"]
    assert (found.exact, found.kinds_note) == (True, "")
    assert [(span.first, span.last) for (span,) in found.ranges] == [
        ("0xffff", "0xfc01"),
        ("0xfbff", "0xf800"),
        ("0x7800", "0x7bff"),
        ("0x7c01", "0x7fff"),
    ]


def test_an_input_that_does_not_matter_makes_no_new_kind():
    def divides(a: s8, b: s8):
        return integer(trunc_div(a, b)) * integer(a) * integer(b) >= 0

    kinds = explored(divides).exploration.kinds
    assert [kind.classes for kind in kinds if kind.counterexample.message == "division by zero"] == [{"b": "zero"}]
    assert [kind.counterexample.inputs for kind in kinds if len(kind.classes) == 2] == [{"a": "0x80", "b": "0xff"}]


def test_lanes_get_kinds_and_no_ranges():
    def is_ordered(x: Lanes[f32]):
        return (x[3] == x[3]) & (x[4] == x[4])

    found = explored(is_ordered).exploration
    assert [kind.classes for kind in found.kinds] == [{"x": "NaN"}]
    assert (found.ranges, found.exact, found.ranges_note) == ([], False, "they are found for one or two scalar inputs")


def test_only_a_refuted_claim_is_explored_and_only_on_request():
    def is_small(x: u32):
        return x < 5

    def is_itself(x: u32):
        return x == x

    assert prove(claim(is_small)).exploration is None
    assert explored(is_itself).exploration is None


def test_an_undecided_input_is_in_no_range_and_makes_them_inexact():
    found = of_checks(failing(below(3), "limit"), failing(below(10)))
    assert (covered(found), found.exact) == ({(x,) for x in range(3, 10)}, False)


@pytest.mark.parametrize("kind", ["overapproximation", "unspecified"])
@pytest.mark.parametrize("when", [0, 1])
def test_a_failure_that_needs_an_unknown_value_is_listed_only_if_it_is_real(kind, when):
    unknown = T.var(Symbol("u", kind, 1), bits(8))
    found = of_checks(failing(T.or_(below(4), T.and_(below(200), T.eq(unknown, const(X.sort, when))))))
    is_real = kind == "unspecified"
    assert found.exact == (is_real and when == 0)
    assert covered(found) <= {(x,) for x in range(200 if found.exact else 4)}
    assert is_real or all(int(each.counterexample.inputs["x"], 16) < 4 for each in found.kinds)


def test_running_out_of_time_is_said_and_not_cached(tmp_path):
    found = of_checks(failing(below(10)), timeout=1e-9)
    assert (found.out_of_time, found.exact, found.kinds_note) == (True, False, "the time ran out; raise --timeout")
    cache, result = Cache(Options(cache_dir=tmp_path)), Result(name="c", verdict=Verdict.REFUTED, exploration=found)
    cache.store("cut", result)
    cache.store("whole", replace(result, exploration=Exploration()))
    assert (cache.load("cut"), cache.load("whole").cached) == (None, True)


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        ("f16", np.float16),
        ("bf16", ml_dtypes.bfloat16),
        ("f32", np.float32),
        ("f64", np.float64),
        ("e5m2", ml_dtypes.float8_e5m2),
        ("e4m3", ml_dtypes.float8_e4m3fn),
        ("e3m2", ml_dtypes.float6_e3m2fn),
        ("e2m3", ml_dtypes.float6_e2m3fn),
        ("e2m1", ml_dtypes.float4_e2m1fn),
    ],
)
def test_classes_and_order_agree_with_numpy(kind, dtype):
    info, unsigned = ml_dtypes.finfo(dtype), f"u{np.dtype(dtype).itemsize}"
    width, variable = info.bits, T.var(Symbol("v"), bits(info.bits))
    edges = np.array([0, info.smallest_normal, info.max], dtype).view(unsigned).tolist()
    codes = {
        (edge + step) % (1 << width) ^ sign for edge in edges for step in (-1, 0, 1, 2) for sign in (0, 1 << width - 1)
    }
    tests, numbers = classes(kind, variable), []
    for place, code in sorted((evaluate([rank(kind, variable)], {variable: code})[0], code) for code in codes):
        assert value_at(kind, width, place) == code
        with np.errstate(invalid="ignore"):
            number = float(np.array(code, unsigned).view(dtype))
        name = next(name for name, holds in tests.items() if evaluate([holds], {variable: code})[0])
        expected = np.isnan(number), np.isinf(number), 0 < abs(number) < float(info.smallest_normal)
        assert (name == "NaN", name == "infinite", name == "subnormal") == expected
        numbers += [] if np.isnan(number) else [number]
    assert numbers == sorted(numbers)
