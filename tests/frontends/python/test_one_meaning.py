"""A claim is traced late, and often more than once. It is proved only if that makes no difference."""

import functools
import random
import threading
import time
import types

import numpy as np
import pytest

import warpproof
from gpuspec import Loop, all_of, u8, u32
from warpproof import check, claim, cuda_function, invariant, prove, use
from warpproof.core.options import CompileOptions
from warpproof.frontends.python.translate import build_problem


@claim
def trivial(n: u32):
    return n == n


def refusal(result):
    assert result.verdict == "unsupported"
    return result.message


def test_claims_of_a_loop_do_not_all_get_its_last_value():
    made = []
    for factor in 3, 2:

        @claim
        def doubles(n: u8):
            return n * factor == n + n  # noqa: B023

        made.append(doubles)
    assert "`factor` changed" in refusal(prove(made[0]))
    assert prove(made[1])


class Slotted:
    __slots__ = ("factor",)


def _array():
    array = np.zeros(1, int)
    return lambda: int(array[0]), array.fill


def _attribute(holder):
    return lambda: holder.factor, functools.partial(setattr, holder, "factor")


def _item(holder, key):
    return lambda: holder[key], functools.partial(holder.__setitem__, key)


def _last_of_a_list():
    rows = []
    return lambda: rows[-1], rows.append


@pytest.mark.parametrize(
    ("read", "write"),
    [
        _array(),
        _attribute(Slotted()),
        _attribute(types.SimpleNamespace()),
        _attribute(type("Settings", (), {})),
        _item({}, "factor"),
        _item([0], 0),
        _last_of_a_list(),
    ],
)
def test_nor_do_they_through_a_helper_and_a_mutable_object(read, write):
    once = Loop(condition=lambda n, turn: turn == 0, step=lambda n, turn: (n * read(), turn + 1), max_turns=1)
    made = []
    for factor in 3, 2:
        write(factor)

        @claim
        def doubles(n: u8):
            return once.run(n, u8(0))[0] == n + n

        made.append(doubles)
    assert "changed after" in refusal(prove(made[0]))
    assert prove(made[1])


def test_a_default_argument_binds_a_loops_value():
    made = []
    for factor in 3, 2:

        @claim
        def doubles(n: u8, factor=factor):
            return n * factor == n + n

        made.append(doubles)
    assert [prove(each).verdict for each in made] == ["refuted", "proved"]


def test_a_helper_that_is_replaced_between_two_proofs_is_meant():
    double = lambda n: n * 2  # noqa: E731

    @claim
    def doubles(n: u8):
        return double(n) == n + n

    assert prove(doubles)
    double = lambda n: n * 3  # noqa: E731
    assert prove(doubles).verdict == "refuted"


def test_an_iterator_is_refused():
    table = {"keys": (key for key in [77])}

    @claim
    def avoids(n: u32):
        return all_of(n != key for key in table["keys"])

    assert "iterator through `table`" in refusal(prove(avoids))


def popping():
    keys = [77]
    return lambda n: n != keys.pop() if keys else n == n


def on_calls(*false_on):
    calls = 0

    def condition(n):
        nonlocal calls
        calls += 1
        return n * 0x9E3779B1 != 0x7777 if calls in false_on else n == n

    return condition


def hidden_state():
    local = threading.local()  # a library's object, which is not looked into

    def condition(n):
        first = local.__dict__.setdefault("first", token := object()) is token
        return n * 0x9E3779B1 != 0x7777 if first else n == n

    return condition


@pytest.mark.parametrize("make", [popping, lambda: on_calls(1, 3), lambda: on_calls(1, 2), hidden_state])
def test_a_claim_with_a_lemma_says_the_same_in_each_trace(make):
    condition = make()

    @claim
    def drifts(n: u32):
        use(trivial, n)
        return condition(n)

    assert "each time" in refusal(prove(drifts))


def test_so_does_a_claim_with_an_invariant():
    @claim
    def drifts(n: u32):
        with invariant(lambda n: n == n, decreases=lambda n: n):
            return n | random.getrandbits(32) >= n

    assert "each time" in refusal(prove(drifts))


def test_so_does_a_claim_with_two_builds(tmp_path, nvrtc):
    (tmp_path / "empty.cuh").touch()
    scale = cuda_function(tmp_path / "empty.cuh", "n * FACTOR", {"n": u32}, u32)
    draw = random.Random(1)

    @claim
    def drifts(n: u32):
        return scale(n) | draw.getrandbits(32) >= n * 2

    @claim
    def doubles(n: u32):
        return scale(n) == n + n

    assert "each time" in refusal(prove(drifts, defines=["FACTOR=2"]))
    result = prove(doubles, defines="FACTOR=(__CUDA_ARCH__ / STEP)", arch="sm_80", flags=["-DSTEP=400"])
    assert result, result.message
    result = prove(doubles, defines=["FACTOR=(__CUDA_ARCH__ / 300)"], archs=["sm_80", "sm_90"])
    assert (result.verdict, result.arch) == ("refuted", "sm_90")


def test_a_lemma_supplies_the_statement_that_is_proved_of_it():
    condition = hidden_state()

    @claim
    def lemma(n: u32):
        return condition(n)

    @claim
    def leans(n: u32):
        use(lemma, n)
        return n * 0x9E3779B1 != 0x7777

    (obligation,) = build_problem(leans, CompileOptions()).lemmas["lemma"].obligations
    assert [each.holds for each in obligation.checks] == [(u32.variable("n") * 0x9E3779B1 != 0x7777).term]


def test_state_that_does_not_change_the_statement_is_harmless():
    calls = []

    @claim
    def counted(n: u32):
        calls.append(1)
        use(trivial, n)
        return n >= 0

    assert prove(counted)


@pytest.mark.parametrize("extra", [lambda n: n == 0, lambda n: False, lambda n: 7])
def test_check_takes_only_a_message_after_its_condition(extra):
    @claim
    def two(n: u32):
        check(n == n, extra(n))

    result = prove(two)
    assert (result.verdict, "one condition" in result.message) == ("error", True)


def sleeps(n: u32):
    time.sleep(600)


def spins(n: u32):
    while True:
        pass


def swallows_the_interruption(n: u32):
    try:
        time.sleep(600)
    except BaseException:
        return n == n


@pytest.mark.parametrize("function", [sleeps, spins, swallows_the_interruption])
def test_the_timeout_covers_tracing(function):
    result = prove(claim(function), timeout=0.1)
    assert (result.verdict, "out of time" in result.message) == ("unknown", True)


def test_the_timeout_covers_tracing_in_another_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(warpproof.prove(claim(spins), timeout=0.1)), daemon=True)
    thread.start()
    thread.join(60)
    assert [result.verdict for result in results] == ["unknown"]
