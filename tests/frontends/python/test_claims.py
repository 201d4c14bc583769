from typing import Annotated, TypeVar

import hypothesis
import pytest

import warpproof
from gpuspec import Lanes, Loop, f32, implies, integer, s32, same_bits, u8, u16, u32, u64, where
from warpproof import arbitrary, assume, check, claim, invariant, use

T = TypeVar("T")


def prove(function, **options):
    return warpproof.prove(claim(function), **options)


def test_a_counterexample_is_the_first_failing_value():
    def stays_small(n: u32):
        return n + n >= n

    found = prove(stays_small).counterexample
    assert found.inputs == {"n": "0x80000000"}
    assert found.first_failing
    assert (found.got.bits, found.wanted.bits) == ("0x0", "0x80000000")
    assert found.location.text == "return n + n >= n"


def test_the_first_failing_value_of_a_magic_multiplier():
    def divides_by_seven(n: u32):
        return n.mul_high(0x92492493) >> 2 == n // 7

    first = next(n for n in range(2**34 // 5 - 20, 2**32) if n * 0x92492493 >> 34 != n // 7)
    assert prove(divides_by_seven).counterexample.inputs == {"n": hex(first)}


def test_signed_inputs_shrink_by_magnitude():
    def is_positive(n: s32):
        return n > -5

    assert prove(is_positive).counterexample.inputs == {"n": "0xfffffffb"}


def test_inputs_that_do_not_matter_are_marked():
    def third_lane_is_small(x: Annotated[Lanes[u32], 4], other: u32):
        return x < where(Lanes(u32(i) for i in range(4)) == 2, u32(1000), x) + 1

    def only_one_lane(x: Annotated[Lanes[u32], 4], other: u32):
        return (x[2] ^ other ^ other) != 77

    found = prove(only_one_lane).counterexample
    assert found.inputs == {"x": ["0x0", "0x0", "0x4d", "0x0"], "other": "0x0"}
    assert found.irrelevant == ["x[0]", "x[1]", "x[3]", "other"]
    assert [lane.lane for lane in prove(third_lane_is_small).counterexample.lanes] == [0, 1, 2, 3]


def unguarded(n: u32, d: u32):
    return n // d >= 0


def guarded_by_where(n: u32, d: u32):
    return where(d == 0, 0, n // d) <= n


def guarded_by_or(n: u32, d: u32):
    return (d == 0) | (n % d < d)


def guarded_by_implication(n: u32, d: u32):
    return implies(d > 0, n % d < d)


def guard_on_the_wrong_side(n: u32, d: u32):
    return (n % d < d) | (d == 0)


def zero_divisor_inside_an_assumption(n: u32, d: u32):
    assume(n // d == 1)
    return n >= d


def result_thrown_away(n: u32, d: u32):
    return n // d * 0 == 0


def contradictory(n: u32):
    assume(n * n == 2)
    return n == 12345


def assumes_after_failing(n: u32):
    check(n != 7)
    assume(n != 7)


def nan_bits_are_open(x: f32):
    return same_bits(x + 1.0, x + 1.0)


def unbounded(a: integer, b: integer):
    assume(b > 0)
    return (a % b >= 0) & (a // b * b <= a)


def unfinished_loop(n: u32):
    (rest,) = Loop(condition=lambda n: n > 0, step=lambda n: (n - 1,), max_turns=8).run(n)
    return rest == 0


def endless_loop(n: u32):
    (rest,) = Loop(condition=lambda n: n > 0, step=lambda n: (n | n >> 16,), max_turns=8).run(n)
    return rest == 0


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (unguarded, "refuted"),
        (guarded_by_where, "proved"),
        (guarded_by_or, "proved"),
        (guarded_by_implication, "proved"),
        (guard_on_the_wrong_side, "refuted"),
        (zero_divisor_inside_an_assumption, "refuted"),
        (result_thrown_away, "refuted"),
        (contradictory, "vacuous"),
        (assumes_after_failing, "refuted"),
        (nan_bits_are_open, "refuted"),
        (unbounded, "proved"),
        (unfinished_loop, "unknown"),
        (endless_loop, "refuted"),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "z3"])
def test_verdicts(function, verdict, solver):
    result = prove(function, solver=solver)
    assert result.verdict == verdict
    assert verdict != "unknown" or "a loop of more than 8" in result.message


def test_a_counterexample_names_the_choice_that_it_needs():
    assert [choice.kind for choice in prove(nan_bits_are_open).counterexample.choices] == ["nan"]


def test_a_failure_that_rests_on_an_overapproximation_is_unknown():
    def clock_is_even(n: u32):
        return u32.unspecified("the clock", "overapproximation") % 2 == 0

    def fails_whatever_the_clock(n: u32):
        return (u32.unspecified("the clock", "overapproximation") | 1) % 2 + n != 5

    result = prove(clock_is_even)
    assert (result.verdict, "the clock" in result.message) == ("unknown", True)
    assert prove(fails_whatever_the_clock).verdict == "refuted"


def no_type(n):
    return n == n


def python_int(n: int):
    return n == n


def returns_nothing(n: u32):
    assume(n > 3)


def returns_a_number(n: u32):
    return n + 1


def branches(n: u32):
    return n > 0 if n > 5 else n < 9


def wrong_assume(n: u32):
    hypothesis.assume(n != 0)
    return n > 0


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (no_type, "n: u32"),
        (python_int, "such as u32"),
        (returns_nothing, "got nothing"),
        (returns_a_number, "got a u32"),
        (branches, "where(condition"),
        (wrong_assume, "from warpproof import assume"),
    ],
)
def test_a_malformed_claim_is_an_error_with_advice(function, advice):
    result = prove(function)
    assert result.verdict == "error"
    assert advice in result.message
    assert result.message_location.file == __file__


def test_a_family_has_a_member_for_each_combination():
    @claim(over={"T": [u8, u16], "shift": [7, 8]})
    def shift_keeps_a_bit(x: T, shift):
        return ((x | 1) << shift != 0) & (arbitrary(type(x), "y") >= 0)

    verdicts = {member.name: warpproof.prove(member).verdict for member in shift_keeps_a_bit.members()}
    assert [name for name, verdict in verdicts.items() if verdict != "proved"] == ["shift_keeps_a_bit[u8,shift=8]"]
    assert verdicts["shift_keeps_a_bit[u8,shift=8]"] == "refuted"
    assert len(verdicts) == 4
    with pytest.raises(TypeError, match="family"):
        warpproof.prove(shift_keeps_a_bit)


def count_down(holds, decreases, wanted, step=lambda left, total: (left - 1, total + 2)):
    def doubles(n: u32):
        loop = Loop(condition=lambda left, _: left > 0, step=step, max_turns=4)
        with invariant(lambda left, total: holds(n, left, total), decreases=decreases):
            _, total = loop.run(n, u32(0))
        return total == wanted(n)

    return prove(doubles)


def exact(n, left, total):
    return total + 2 * left == 2 * n


def test_an_invariant_proves_a_loop_too_long_to_unroll():
    result = count_down(exact, lambda left, _: left, lambda n: 2 * n)
    assert result.verdict == "proved"
    assert "induction" in result.method


@pytest.mark.parametrize(
    ("holds", "decreases", "reason"),
    [
        (lambda n, left, total: exact(n, left, total) & (left == 0), lambda left, _: left, "when the loop starts"),
        (lambda n, left, total: exact(n, left, total) & (left == n), lambda left, _: left, "does not keep"),
        (exact, lambda _, total: total, "does not decrease"),
        (exact, lambda left, _: s32(left), "does not decrease"),
        (lambda n, left, total: left <= n, lambda left, _: left, "do not imply"),
    ],
)
def test_a_faulty_induction_proves_nothing(holds, decreases, reason):
    result = count_down(holds, decreases, lambda n: 2 * n)
    assert result.verdict == "unknown"
    assert reason in result.message


def test_a_false_claim_about_a_loop_is_refuted_on_the_real_loop():
    result = count_down(exact, lambda left, _: left, lambda n: 3 * n)
    assert (result.verdict, result.counterexample.inputs) == ("refuted", {"n": "0x1"})


def test_an_invariant_that_never_ends_the_loop_does_not_prove_by_contradiction():
    result = count_down(lambda n, left, total: left == n, lambda left, _: left, lambda n: n * 0, lambda a, b: (a, b))
    assert (result.verdict, result.counterexample.message) == ("refuted", "a loop that never ends")


@claim
def false_on_one_input(n: u32):
    return n * 0x9E3779B1 != 0x12345678


@claim
def halving_shrinks(n: u32):
    assume(n > 0)
    return n >> 1 < n


def test_a_false_lemma_proves_nothing():
    def leans_on_it(n: u32):
        use(false_on_one_input, n)
        return n * 0x9E3779B1 != 0x12345678

    def true_anyway(n: u32):
        use(false_on_one_input, n)
        return n >= 0

    assert prove(leans_on_it).verdict == "refuted"
    assert "false_on_one_input is refuted" in prove(true_anyway).message


def test_a_lemmas_assumptions_are_obligations():
    def forgets(n: u32):
        use(halving_shrinks, n)
        return n >> 1 <= n

    def remembers(n: u32):
        use(halving_shrinks, n, when=n != 0)
        return n >> 1 <= n

    assert "assumptions of halving_shrinks" in prove(forgets).message
    result = prove(remembers)
    assert (result.verdict, result.lemmas) == ("proved", ["halving_shrinks"])


def test_a_claim_cannot_be_its_own_lemma():
    @claim
    def circular(n: u32):
        use(circular, n)
        return n != 0x12345678

    result = warpproof.prove(circular)
    assert (result.verdict, "circle" in result.message) == ("error", True)


def test_assume_outside_a_claim_says_so():
    with pytest.raises(RuntimeError, match="inside a @claim"):
        assume(True)


@pytest.mark.parametrize(("low", "high", "verdict"), [(1, -1, "proved"), (0, -1, "refuted"), (1, 0, "refuted")])
def test_only_powers_of_two_divide_a_power_of_two(low, high, verdict):
    def leaves_a_remainder(d: u64):
        assume((d >= 2**30 + low) & (d <= 2**31 + high))
        return 2**62 % d != 0

    assert prove(leaves_a_remainder).verdict == verdict
