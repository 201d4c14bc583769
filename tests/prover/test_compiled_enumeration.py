"""Compiled code against the evaluator, and the step that runs it."""

from random import Random

import pytest

from gpuspec.terms import BF16, F16, F32, F64, Op, Symbol, bits, const, floating, postorder, substitute, variables
from gpuspec.terms import build as T
from spec.terms.random_terms import (
    ROUNDINGS,
    exact_float_operations,
    float_arithmetic,
    float_conversions,
    random_points,
    variable,
    whole_operations,
)
from warpproof.core.errors import Stopped
from warpproof.core.options import Options
from warpproof.prover.driver import Driver
from warpproof.prover.goal import Case, Goal
from warpproof.prover.outcome import GaveUp, Model, Proved
from warpproof.prover.steps.compiled_enumeration import COMPILED_ENUMERATION, digests
from warpproof.solvers import llvm_ir
from warpproof.solvers.process import race
from warpproof.solvers.protocol import Query
from warpproof.solvers.session import Session

INDEX = T.var(Symbol("index"), bits(64))
x, y = variable("x", bits(32)), variable("y", bits(32))


def assert_agree(terms):
    """Each variable is a table of edge values, from which its own bits of the index choose."""
    random, terms = Random(0), [term for term in terms if all(map(llvm_ir.is_supported, postorder([term])))]
    points, tables = random_points(random, terms, 32), {}
    for place, name in enumerate(variables(terms)):
        level = [const(name.sort, point[name]) for point in points]
        for bit in range(5):
            level = [T.ite(T.bit(INDEX, (5 * place + bit) % 64), *level[i : i + 2]) for i in range(0, len(level), 2)]
        tables[name] = level[0]
    words = [
        T.to_bits(t, const(bits(t.sort.width), 0)) if t.sort.kind == "float" else t for t in substitute(terms, tables)
    ]
    # The digest sees 64 bits of a term.
    words += [T.extract(word, 64, word.sort.width - 64) for word in words if word.sort.width > 64]
    condition = T.any_of(T.eq(word, const(word.sort, 1)) for word in words)
    probes = [random.getrandbits(64) for _ in range(600)]
    query = Query(llvm_ir.module(condition, INDEX.sort, 0), 600, values=tuple(map(str, probes)))
    _, reply = race(["llvmlite"], query, 4000)
    assert reply.status == "unsat", reply.reason
    assert list(reply.values) == digests(condition, INDEX, probes)


@pytest.mark.parametrize("width", [1, 7, 32, 64, 128])
def test_whole_number_operations(width):
    assert_agree(whole_operations(bits(width)))


@pytest.mark.parametrize("sort", [F16, BF16, F32, F64, floating(4, 4), floating(9, 24)], ids=repr)
def test_float_operations_in_every_rounding(sort):
    terms = exact_float_operations(sort)
    for rounding in ROUNDINGS:
        terms += float_arithmetic(sort, rounding) + float_conversions(sort, rounding, (F16, F32, F64), (8, 32, 64))
    assert_agree(terms)


def run(failure, *facts, timeout=600):
    driver = Driver(Session(Options(timeout=timeout)))
    return driver.run(COMPILED_ENUMERATION, Goal(facts=facts, cases=(Case(failure),)), 600)


def word(value):
    return const(bits(32), value)


def mixed(value):
    return T.mul(T.xor(value, T.lshr(value, word(15))), word(0x2C1B3C6D))


@pytest.mark.parametrize("secret", [0, 5 << 18, (1 << 26) + 2])
def test_the_one_failing_input_is_found_and_none_beyond_the_facts(secret):
    failure = T.eq(mixed(x), mixed(word(secret)))
    assert run(failure, T.ule(x, word((1 << 26) + 2))) == Model({x: secret}, "compiled enumeration")
    assert run(failure, T.ule(x, word(1 << 27)), T.ne(x, word(secret))) == Proved()


def test_the_last_input_of_two_ranges_is_tried():
    facts = T.ule(x, word(1000)), T.sle(word(-300), y), T.sle(y, word(300))
    assert run(T.eq(T.mul(x, y), word(300_000)), *facts).point == {x: 1000, y: 300}
    assert run(T.eq(T.mul(x, y), word(300_300)), *facts) == Proved()


def test_bounds_on_a_float_bound_its_bits():
    a, b = variable("a", F64), const(F64, 1.0)
    facts = T.fle(b, a), T.fle(a, const(F64, 1 + 2.0**-30))
    assert run(T.flt(T.fmul(a, a), a), *facts) == Proved()
    assert run(T.fle(const(F64, 1 + 2.0**-29), T.fmul(a, a)), *facts).point == {a.args[0]: 0x3FF0000000400000}


def test_it_stops_at_the_claims_time_limit():
    wide = variable("wide", bits(36))
    outcome = run(T.eq(T.urem(T.mul(wide, wide), T.or_(wide, const(wide.sort, 1))), T.not_(wide)), timeout=0.01)
    assert isinstance(outcome, GaveUp) and outcome.limit == "time"


def test_a_function_that_the_processor_only_approximates_is_refused():
    a = variable("a", F16)
    assert isinstance(run(T.flt(T.elementary("exp2", a), a)), GaveUp)


def test_a_planted_fault_in_the_translation_is_an_error_and_no_proof(monkeypatch):
    monkeypatch.setitem(llvm_ir._INSTRUCTIONS, Op.XOR, "or")
    with pytest.raises(Stopped, match="disagree"):
        run(T.eq(mixed(x), mixed(word(0xFFFFF))), T.ule(x, word(1 << 20)))
