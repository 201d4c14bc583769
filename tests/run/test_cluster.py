import json
import os
import signal
import subprocess
import sys

import pytest

from cli.commands import COMMAND, EASY, HARD, prove, run, write_claims
from gpuspec import f32, u32
from warpproof.run.transport import pack, unpack

DIVIDERS = """
@claim(over={"d": range(3, 63, 4)})
def magic(n: u32, d):
    shift = d.bit_length()
    return n // d == u32(u128(n) * (2 ** (32 + shift) // d + (d % 3 != 0)) >> 32 + shift)
"""


def test_terms_come_back_as_themselves_however_deep():
    deep = u32.variable("x")
    for _ in range(5000):
        deep = deep * deep + 1
    held = {"deep": deep.term, "zero": f32(-0.0).number}
    assert all(term is held[name] for name, term in unpack(pack(held)).items())


def test_a_worker_killed_midway_loses_no_verdict(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    path = write_claims(tmp_path, EASY, DIVIDERS)
    expected = {name: result["verdict"] for name, result in prove(path, "--no-cache")[1].items()}
    assert set(expected.values()) == {"proved", "refuted"}
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster:
        command = [*COMMAND, "prove", path, "--no-cache", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            first = process.stdout.readline()
            busiest = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
            assert busiest.processing
            os.kill(cluster.workers[busiest.name].pid, signal.SIGKILL)
            lines = [line.split() for line in [first, *process.stdout] if line.startswith(("ok", "FAIL", "?"))]
    assert {name: verdict for _, verdict, name, *_ in lines} == expected


def test_a_malformed_scheduler_address_is_a_usage_error(tmp_path):
    pytest.importorskip("distributed", reason="needs the dask extra")
    process = run("prove", write_claims(tmp_path, EASY), "--scheduler", "nonsense://")
    assert (process.returncode, "cannot reach a Dask scheduler" in process.stderr) == (2, True)


CLUSTER = """
import distributed, time
settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
cluster = distributed.LocalCluster(processes=False, protocol="tcp", **settings)
print(cluster.scheduler_address, flush=True)
time.sleep(300)
"""


def test_a_lost_scheduler_keeps_what_finished(tmp_path):
    pytest.importorskip("distributed", reason="needs the dask extra")
    path, saved = write_claims(tmp_path, EASY, HARD), tmp_path / "out.json"
    with subprocess.Popen([sys.executable, "-c", CLUSTER], stdout=subprocess.PIPE, text=True) as cluster:
        try:
            address = cluster.stdout.readline().strip()
            command = [*COMMAND, "prove", path, "-j", "1", "--no-cache", "--scheduler", address, "--json", saved]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            assert "easy" in process.stdout.readline()
        finally:
            cluster.kill()
    errors = process.communicate(timeout=120)[1]
    assert (process.returncode, errors) == (2, f"warpproof: lost the Dask scheduler at {address}\n")
    kept = json.loads(saved.read_text())
    assert ([each["verdict"] for each in kept["results"]], kept["complete"]) == (["proved"], False)
