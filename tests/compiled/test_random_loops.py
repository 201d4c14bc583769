"""Seeded random loops under an invariant, against brute force. Only the induction's own checks are asked."""

from functools import cache
from itertools import product
from random import Random

import pytest

from warpproof.compiled.tasks import load_tasks
from warpproof.core.errors import LimitReached
from warpproof.core.options import CompileOptions, Options
from warpproof.prover import Driver
from warpproof.prover.memory import flatten
from warpproof.simt.instructions.induction import Induction
from warpproof.solvers.session import Session

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("nvrtc")]
_COUNT = 40
# Each is both C++ and Python, once a condition is put before it in that language's way.
_UPDATES = [
    "x += 3",
    "y += 1",
    "x ^= i",
    "y = x",
    "x = (x + 1) & 7",
    "v[i & 1] = i",
    "v[0] += 1",
    "v[1] += i",
    "y = v[1]",
    "x += y",
]
_CONDITIONS = ["", "", "i == 5", "i > a", "x == 9", "(i & 1) == 0"]
_RESULTS = ["x", "y", "v[0]", "v[1]", "i", "x - 3 * i", "y - i"]
_INVARIANTS = [
    "[&](unsigned j) { return j <= n; }, [&](unsigned j) { return n - j; }",
    "[&](unsigned j, unsigned w) { return j <= n && w <= 7; }, [&](unsigned j, unsigned) { return n - j; }",
]


def _random_loop(seed):
    """A claim that bounds one value, and whether it holds."""
    random = Random(seed)
    body = [(random.choice(_CONDITIONS), random.choice(_UPDATES)) for _ in range(random.randint(1, 3))]
    body += [(random.choice(_CONDITIONS[2:]), "break")] * (random.random() < 0.3)
    updated = [each for each in _RESULTS if any(each[0] == update[0] for _, update in body)]
    result = random.choice([*updated, *updated, random.choice(_RESULTS)])
    lines = "".join(f" if {condition or True}: {update}\n" for condition, update in body)
    program = compile(f"while i < n:\n{lines} i += 1\nresult = {result}", "loop", "exec")

    def run(n, a):
        names = {"n": n, "a": a, "i": 0, "x": 0, "y": 0, "v": [0, 0]}
        exec(program, names)
        return names["result"] % 2**32

    greatest = max(run(n, a) for n, a in product(range(17), range(8)))
    bound = random.choice([greatest, greatest, max(greatest - 1, 0), 0, min(3, greatest)])
    statements = " ".join(f"if ({condition or 'true'}) {update};" for condition, update in body)
    source = f"""WP_CLAIM(loop_{seed}, unsigned n, unsigned a) {{
      WP_ASSUME(n <= 16 && a < 8);
      unsigned i = 0, x = 0, y = 0, v[2] = {{}};
      WP_INVARIANT({random.choice(_INVARIANTS)});
      {random.choice(["", "#pragma unroll 1", "#pragma unroll 1"])}
      for (; i < n; ++i) {{ {statements} }}
      WP_ASSERT({result} <= {bound}u);
    }}"""
    return source, bound >= greatest


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    sources, truths = zip(*map(_random_loop, range(_COUNT)), strict=True)
    file = tmp_path_factory.mktemp("loops") / "loops.cu"
    file.write_text("\n".join(["#include <warpproof.cuh>", *sources]))
    return cache(lambda: list(zip(load_tasks(file, CompileOptions(max_turns=2)), truths, strict=True)))


def proofs(task):
    """Whether induction proves each build that has a loop."""
    for obligation in task.build().obligations:
        try:
            failures = flatten([check.fails for check in obligation.aided_checks]).terms
            yield Driver(Session(Options(timeout=600))).find(failures) is None
        except LimitReached:
            yield False


def test_many_true_claims_are_proved_and_no_false_one(loops):
    outcomes = [(truth, any(proofs(task))) for task, truth in loops()]
    assert (False, True) not in outcomes
    assert outcomes.count((True, True)) >= 5
    assert outcomes.count((False, False)) >= 10


def _stores_change_nothing(monkeypatch):
    monkeypatch.setattr(Induction, "_stored", lambda *_: iter(()))


def _the_first_step_is_every_step(monkeypatch):
    replan = Induction._replan

    def hasty(self, plan, place, before, after):
        if plan.changes.get(place) is None:
            replan(self, plan, place, before, after)
            if before is not None and plan.changes[place] is None and before.sort.width == 32:
                plan.changes[place], self.has_replanned = 0, True

    monkeypatch.setattr(Induction, "_replan", hasty)


@pytest.mark.parametrize("plant", [_stores_change_nothing, _the_first_step_is_every_step])
def test_a_planted_fault_gives_a_false_proof_that_is_noticed(loops, plant, monkeypatch):
    plant(monkeypatch)
    assert any(any(proofs(task)) for task, truth in loops() if not truth)
