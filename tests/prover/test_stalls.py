"""What an unknown says of the operations that stalled, and what it offers."""

from dataclasses import replace

import pytest

from gpuspec.terms import F32, TRUE, Symbol, bits, const
from gpuspec.terms import build as T
from warpproof.core.obligation import CaseSplit, Check, Obligation, Problem
from warpproof.core.options import Options
from warpproof.core.results import Location, Result, Verdict
from warpproof.prover import decide
from warpproof.solvers.session import Session

DRAFT = Result(name="stalled", verdict=Verdict.UNKNOWN, origin="cuda")
PLACE = Location("claims.cu", 7)
a, b, c = (T.var(Symbol(name), bits(32)) for name in "abc")
x, y, z = (T.from_bits(F32, word) for word in (a, b, c))
LEFT, RIGHT = T.fadd(T.fadd(x, y), z), T.fadd(x, T.fadd(y, z))
QUOTIENT = T.eq(T.udiv(T.mul(a, b), b), c)


def out_of_time(holds, draft=DRAFT, **more):
    """With no time, and a solver as the only step."""
    check = Check(reached=TRUE, holds=holds, location=PLACE)
    obligation = Obligation(inputs=(), checks=(check,), witness=TRUE, build="debug", **more)
    session = Session(Options(timeout=1))
    session.deadline -= 1
    return decide(draft, Problem(obligations=(obligation,)), session, frozenset({"bit-blasting"}))


@pytest.mark.parametrize(
    ("holds", "operations", "offered", "withheld"),
    [
        (QUOTIENT, "1 32-bit multiplication by an unknown and 1 32-bit division by an unknown", "WP_USE", "--timeout"),
        (T.feq(LEFT, RIGHT), "4 f32 additions", "tolerance", "WP_"),
        (T.fle(LEFT, RIGHT), "4 f32 additions", "Loosen the bound", "--timeout"),
        (T.ult(T.xor(a, b), c), "3 simple operations on 96 unknown bits", "--timeout", "tolerance"),
    ],
)
def test_it_names_the_assertion_the_build_and_the_operations(holds, operations, offered, withheld):
    result = out_of_time(holds)
    assert (result.verdict, result.message_location) == (Verdict.UNKNOWN, PLACE)
    assert result.message == f"ran out of time (1 s) on {operations}, in the debug build"
    assert offered in result.hint
    assert withheld not in result.hint


def test_a_python_claim_is_offered_pythons_aids():
    hint = out_of_time(QUOTIENT, replace(DRAFT, origin="python")).hint
    assert "use()" in hint
    assert "WP_" not in hint


def test_it_says_how_long_every_input_would_take():
    assert "try them all with --timeout" in out_of_time(T.ne(T.udiv(const(a.sort, 1000), a), a)).hint


def test_it_names_the_case():
    result = out_of_time(QUOTIENT, splits=(CaseSplit((T.ult(a, b),), Location("claims.cu", 5)),))
    assert result.message.endswith(", in case 1 of the split at line 5, in the debug build")
