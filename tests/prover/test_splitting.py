"""A split on an input that decides many selections leaves out none of its values."""

from functools import reduce

import pytest

from gpuspec import Lanes, s8, u32
from gpuspec.terms import build as T
from gpuspec.terms import const, make, substitute, variables
from spec.terms.brute_force import on_every_input
from spec.terms.random_terms import Recipes, random_facts
from warpproof import arbitrary, assume, claim
from warpproof.core.options import CompileOptions, Options
from warpproof.frontends.python.translate import claim_task
from warpproof.prover import decide
from warpproof.prover.domains import few_values
from warpproof.solvers.session import Session


def test_the_few_values_hold_a_solution_if_there_is_one():
    fewer = 0
    for serial in range(400):
        facts = list(random_facts(Recipes(serial, make, (1, 4))))
        for variable in variables(facts)[:1]:
            if values := few_values(facts, variable, 16):
                cases = [substitute([T.all_of(facts)], {variable: const(variable.sort, v)})[0] for v in values]
                whole, split = on_every_input([T.all_of(facts), T.any_of(cases)])
                assert whole.any() == split.any(), facts
                fewer += len(values) <= variable.sort.mask
    assert fewer > 50


@pytest.mark.parametrize("faulty_amount", [None, -3, 0, 4])
def test_a_fault_at_any_value_of_the_selector_is_found(faulty_amount):
    @claim
    def rotation_keeps_the_sum(amount: s8):
        assume((amount >= -3) & (amount <= 4))
        x = arbitrary(u32, "x", lanes=8)
        rotated = Lanes(x[(amount + lane) & 7] for lane in range(8))
        return reduce(u32.__add__, rotated) + (0 if faulty_amount is None else u32(amount == faulty_amount)) == sum(x)

    task = claim_task(rotation_keeps_the_sum, CompileOptions())
    steps = frozenset({"normalisation", "splitting", "enumeration"})
    result = decide(task.draft, task.build(), Session(Options(timeout=600)), steps)
    if faulty_amount is None:
        assert (result.verdict, "splitting" in result.method) == ("proved", True)
    else:
        assert result.counterexample.inputs["amount"] == hex(faulty_amount & 0xFF)
