"""What a GPU is given for a launch's counterexample, and what is made of its answer."""

import json

import pytest

from warpproof.core.options import CompileOptions, Options
from warpproof.gpu import sanitizer
from warpproof.replay.on_gpu import plan_at, replay_launches_on_gpu
from warpproof.run.discovery import find_tasks
from warpproof.run.job import run_task

CUDA = """
struct View { short skip; const int* data; };
__global__ void shift(int* y, View x, int n) { if (threadIdx.x < n) y[threadIdx.x] = x.data[threadIdx.x + x.skip]; }
"""
CLAIMS = """
from gpuspec import s32
from warpproof import assume, buffer, claim, kernel

shift = kernel("a.cu", "shift")

@claim
def overruns(n: s32):
    assume((n >= 3) & (n <= 32))
    y, x = buffer(s32, n, "out"), buffer(s32, n + 2, "in", fill=7, align=4)
    shift[1, 32](y, (1, x + 2), n)

@claim
def is_wrong():
    y, x = buffer(s32, 2, "out"), buffer(s32, 3, "in")
    assume((x[1] == 5) & (x[2] == 6))
    shift[1, 32](y, (1, x), 2)
    return y[1] == 5
"""


@pytest.fixture(scope="module")
def refuted(nvrtc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launches")
    (folder / "a.cu").write_text(CUDA)
    (folder / "a.py").write_text(CLAIMS)
    tasks = find_tasks([folder / "a.py"], CompileOptions())
    return {task.draft.name: (task, run_task(task, Options(timeout=600)).counterexample) for task in tasks}


def test_a_plan_has_the_sizes_and_the_pointers_of_the_counterexample(refuted):
    task, example = refuted["overruns"]
    plan = plan_at(task.build(), example).launches
    assert [(b["size"], b["skew"], b["fill"]) for b in plan["buffers"]] == [(12, 0, None), (20, 4, "07000000")]
    (launch,) = plan["launches"]
    assert launch["parameters"] == ["00" * 8, "01" + "00" * 7 + "08" + "00" * 7, "03000000"]
    assert (launch["pointers"], launch["written"]) == ([(0, 0, 0), (1, 8, 1)], [0])
    assert f".entry {launch['entry']}(" in launch["ptx"]


def test_the_claims_condition_is_checked_on_what_was_read(refuted):
    task, example = refuted["is_wrong"]
    plan = plan_at(task.build(), example)
    assert plan.launches["launches"][0]["reads"] == [(0, 4, 4)]
    assert {(4, "05000000"), (8, "06000000")} <= set(plan.launches["buffers"][1]["elements"])
    assert (plan.fails([6]), plan.fails([5])) == (True, False)


@pytest.mark.parametrize(
    ("log", "answer", "verdict", "said"),
    [
        (["Invalid read", "ERROR SUMMARY: 1 error"], {"fault": "x"}, "refuted", "on the GPU: Invalid read"),
        (["ERROR SUMMARY: 0 errors"], {"values": []}, "refuted", "nothing shows on the GPU"),
        (["Device not supported"], {"values": []}, "error", "did not finish: Device not supported"),
        ([], {"unable": "no driver"}, "error", "cannot be started on a GPU: no driver"),
    ],
)
def test_what_the_sanitizer_says_is_passed_on(refuted, tmp_path, monkeypatch, log, answer, verdict, said):
    lines = "".join(f"========= {line}\n" for line in ["COMPUTE-SANITIZER", *log])
    script = tmp_path / "compute-sanitizer"
    script.write_text(f"#!/bin/sh\nprintf '{lines}' > \"$4\"\necho '{json.dumps(answer)}'\n")
    script.chmod(0o755)
    monkeypatch.setattr(sanitizer, "find_sanitizer", lambda: str(script))
    result = replay_launches_on_gpu(*refuted["overruns"])
    assert result.verdict == verdict
    assert said in f"{result.method} {result.message} {result.counterexample and result.counterexample.message}"


def test_a_wrong_value_shows_on_the_gpu(gpu, refuted):
    result = replay_launches_on_gpu(*refuted["is_wrong"])
    assert (result.verdict, result.method.startswith("replayed on the GPU")) == ("refuted", True)
