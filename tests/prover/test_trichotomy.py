"""The split on the order of two factors proves index maps injective, and leaves out none of its three cases."""

import pytest

from gpuspec import s32, s64, u32
from gpuspec.terms import bits
from gpuspec.terms import build as T
from spec.terms.brute_force import on_every_input
from spec.terms.random_terms import variable
from warpproof import assume, claim
from warpproof.core.options import Options
from warpproof.frontends.python.translate import claim_task
from warpproof.prover import decide
from warpproof.prover.goal import Case, Goal
from warpproof.prover.schedule import STEPS
from warpproof.prover.steps.trichotomy import TRICHOTOMY
from warpproof.solvers.session import Session


def row_major(pitch: s32, row: s32, i: s32, other_row: s32, j: s32):
    assume((row >= 0) & (other_row >= 0) & (i >= 0) & (j >= 0) & (i < pitch) & (j < pitch))
    assume((row != other_row) | (i != j))
    return s64(row) * s64(pitch) + s64(i) != s64(other_row) * s64(pitch) + s64(j)


def strided(stride: u32, start: u32, k: u32, other_start: u32, other_k: u32):
    assume((stride <= 1 << 16) & (k < 1 << 16) & (other_k < 1 << 16) & (start < stride) & (other_start < stride))
    assume(start != other_start)
    return start + k * stride != other_start + other_k * stride


@pytest.mark.parametrize("function", [row_major, strided])
def test_an_index_map_is_injective_at_full_width(function):
    task = claim_task(claim(function), Options().compile)
    result = decide(task.draft, task.build(), Session(Options(timeout=600)), STEPS - {"integer arithmetic"})
    assert result.verdict == "proved"
    assert "warpproof's split on the order of two values" in result.trusts


@pytest.mark.parametrize("signed", [False, True])
def test_the_three_subgoals_have_exactly_the_models_of_the_goal(signed):
    n, a, b, i = (T.resize(variable(name, bits(3)), 6, signed=signed) for name in "nabi")
    goal = Goal(facts=(T.ult(i, T.xor(b, n)),), cases=(Case(T.eq(T.add(T.mul(a, n), i), T.mul(b, n))),))
    parts = [T.all_of(part.goal.stated) for part in TRICHOTOMY.run(goal, None).parts]
    whole, *each = on_every_input([T.all_of(goal.stated), *parts])
    assert all(models.any() for models in each)
    assert (sum(models.astype(int) for models in each) == whole).all()


def test_a_map_of_three_dimensions_is_injective():
    def volume(width: u32, height: u32, x: u32, y: u32, z: u32, x2: u32, y2: u32, z2: u32):
        assume((width <= 1024) & (height <= 1024) & (z < 1024) & (z2 < 1024))
        assume((x < width) & (x2 < width) & (y < height) & (y2 < height) & ((x != x2) | (y != y2) | (z != z2)))
        return (z * height + y) * width + x != (z2 * height + y2) * width + x2

    task = claim_task(claim(volume), Options().compile)
    assert decide(task.draft, task.build(), Session(Options(timeout=600))).verdict == "proved"
