import pytest

from gpuspec import Loop, is_defined, u8, where
from gpuspec.terms import evaluate


def at(condition, variable, value):
    return bool(evaluate([condition.term], {variable.term: value})[0])


def test_undefined_behaviour_is_an_answer_and_no_longer_a_fault():
    d = u8.variable("d")
    defined = is_defined(u8(7) // d)
    assert not defined.faults
    assert [at(defined, d, value) for value in (0, 1)] == [False, True]


def test_an_unspecified_value_counts_only_where_it_is_chosen():
    x = u8.variable("x")
    defined = is_defined(where(x < 4, x, u8.unspecified("anything")) + 1)
    assert [at(defined, x, value) for value in (3, 4)] == [True, False]


def test_an_unfinished_loop_stays_a_fault():
    countdown = Loop(condition=lambda n: n != 0, step=lambda n: (n - 1,), max_turns=2)
    (left,) = countdown.run(u8.variable("n"))
    assert [fault.kind for fault in is_defined(left).faults] == ["limit"]


def test_a_value_known_only_by_an_invariant_is_refused():
    with pytest.raises(TypeError, match="cannot judge"):
        is_defined(u8.unspecified("loop variable 0", "overapproximation") + 1)
