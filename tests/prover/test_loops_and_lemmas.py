"""Ways in which a loop that is cut short could pass for a proof, a refutation or a vacuous claim."""

import pytest

from gpuspec import Loop, u32, where
from warpproof import assume, check, claim, invariant, prove, use

RARE = 0x9E3779B9


def why_unknown(a_claim):
    result = prove(a_claim)
    assert result.verdict == "unknown"
    return result.message


def countdown(n, max_turns=2):
    return Loop(condition=lambda n: n != 0, step=lambda n: (n - 1,), max_turns=max_turns).run(n)[0]


def countdown_by_induction(n):
    with invariant(lambda n: n >= 0, decreases=lambda n: n):
        return countdown(n)


@claim
def ends_at_zero(n: u32):
    return countdown_by_induction(n) == 0


def test_a_lemma_proved_by_induction_says_nothing_of_its_unrolled_loop():
    @claim
    def false_at_one_input(n: u32):
        use(ends_at_zero, n)
        return n * RARE != 12345

    assert prove(ends_at_zero).verdict == "proved"
    assert prove(false_at_one_input).verdict == "refuted"


def test_a_loop_that_always_outlasts_its_unrolling_is_not_vacuous():
    @claim
    def long_countdown(n: u32):
        assume(n > 100)
        return countdown_by_induction(n) == 0

    assert prove(long_countdown).verdict == "proved"


@pytest.mark.parametrize("end", [0, 7])
def test_an_assumption_on_an_unfinished_loop_leaves_vacuity_open(end):
    @claim
    def assumes_the_end(n: u32):
        assume(n > 5)
        assume(countdown_by_induction(n) == end)
        return n != 0

    result = prove(assumes_the_end)
    assert result.verdict == "unknown"
    assert "open whether any input meets the assumptions: they use a loop" in result.message


def test_undefined_behaviour_after_an_unfinished_loop_is_no_refutation():
    @claim
    def earlier_division_is_listed_first(n: u32, d: u32):
        assume(d != 0)
        return n // d + 8 // (countdown(n) ^ 1) >= 0

    assert why_unknown(earlier_division_is_listed_first) == "a loop of more than 2 turns"


def test_an_unfinished_inner_loop_does_not_make_the_outer_one_endless():
    @claim
    def ends(n: u32):
        def step(done):
            return (where(countdown(n) == 0, u32(1), done),)

        return Loop(condition=lambda done: done == 0, step=step, max_turns=0).run(u32(0))[0] == 1

    assert why_unknown(ends).startswith("a loop of more than")


@pytest.mark.parametrize("statement", [assume, check])
def test_assumptions_and_assertions_are_refused_inside_a_loop(statement):
    @claim
    def states_in_a_turn_that_may_not_happen(n: u32):
        def step(left):
            statement(left != 0)
            return (left >> 8,)

        Loop(condition=lambda left: left != 0, step=step, max_turns=2).run(n)
        return n != 0

    result = prove(states_in_a_turn_that_may_not_happen)
    assert result.verdict == "error"
    assert "inside a Loop" in result.message


def test_an_invariant_must_hold_after_every_turn_however_rare():
    @claim
    def skips_one_value(n: u32):
        def step(left, total):
            return left - 1, total + where(left * RARE == 12345, u32(2), u32(1))

        with invariant(lambda left, total: left + total == n, decreases=lambda left, total: left):
            return Loop(condition=lambda left, total: left != 0, step=step, max_turns=2).run(n, u32(0))[1] == n

    assert why_unknown(skips_one_value) == "an iteration of the loop does not keep the invariant"
