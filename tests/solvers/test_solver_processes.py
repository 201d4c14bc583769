import os
import signal
import threading

import pytest

import warpproof
from gpuspec import f16, f32, same_float, u32, u64
from warpproof import claim
from warpproof.core.options import Options
from warpproof.frontends.python.translate import claim_task
from warpproof.run.job import run_task
from warpproof.solvers import process, session
from warpproof.solvers.protocol import Reply


@claim
def easy(a: u32, b: u32):
    return (a & b) + (a | b) == a + b


@claim
def lifted(n: u64):
    return n // 3 == n.mul_high(0xAAAAAAAAAAAAAAAB) >> 1


@claim
def hard_for_z3(a: f16, b: f16, c: f16):
    return same_float(f16(f32(a) * f32(b)) + c, a * b + c)


def decide(a_claim, **settings):
    options = Options(solver="z3", **settings)
    return run_task(claim_task(a_claim, options.compile), options)


@pytest.mark.parametrize(("blow", "reason"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "out of time")])
def test_a_solver_that_crashes_or_hangs_costs_one_unknown(blow, reason):
    assert decide(easy).verdict == "proved"
    victim = process.process_for("z3").child
    threading.Timer(1.0, os.kill, (victim.pid, blow)).start()
    result = decide(hard_for_z3, timeout=4)
    assert result.verdict == "unknown"
    assert reason in result.message
    assert victim.poll() is not None
    assert decide(easy).verdict == "proved"


def test_a_solver_is_killed_at_its_memory_limit():
    result = decide(hard_for_z3, memory_mb=20)
    assert (result.verdict, result.message.partition(" on ")[0]) == ("unknown", "ran out of memory (20 MB)")
    assert decide(easy).verdict == "proved"


@pytest.mark.parametrize("a_claim", [easy, lifted])
def test_recheck_asks_a_second_solver(a_claim):
    pytest.importorskip("cvc5", reason="needs the recheck extra")
    result = warpproof.prove(a_claim, recheck=True)
    assert result.verdict == "proved"
    assert len(result.tools) >= 2


@pytest.mark.parametrize(("second", "verdict"), [("sat", "error"), ("unknown", "unknown")])
def test_recheck_does_not_pass_what_the_second_solver_doubts(monkeypatch, second, verdict):
    def race(solvers, query, *arguments, **options):
        return ("cvc5", Reply(second)) if "cvc5" in solvers else process.race(solvers, query, *arguments, **options)

    monkeypatch.setattr(session, "race", race)
    monkeypatch.setattr(session, "installed", lambda solver: True)
    assert decide(easy, recheck=True).verdict == verdict


def test_a_counterexample_that_does_not_replay_is_an_error(monkeypatch):
    monkeypatch.setattr(session, "race", lambda _, query, *rest: ("z3", Reply("sat", (1,) * len(query.values))))
    assert decide(easy).verdict == "error"


def test_a_solver_that_refuses_a_query_is_named_in_an_error(tmp_path, monkeypatch):
    (tmp_path / "z3.py").write_text("def __getattr__(name):\n    raise ValueError('unknown parameter propagate_eqs')\n")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
    process.stop_solvers()
    try:
        result = decide(easy, timeout=600)
    finally:
        process.stop_solvers()
    assert result.verdict == "error"
    assert "z3 refused the query: unknown parameter propagate_eqs" in result.message
    assert "--timeout" not in result.hint
