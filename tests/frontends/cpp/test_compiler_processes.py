"""A compiler leaves no process and no file behind, however the run ends."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from warpproof import UsageError
from warpproof.frontends.cpp import processes

# A driver with a child of its own and a temporary file, as nvcc has.
DRIVER = "mktemp; sleep 600 & echo $! > {}; wait"
CALLER = """
import sys
from warpproof.frontends.cpp.processes import run_compilers
run_compilers([lambda folder, output: ["sh", "-c", sys.argv[1]]], "a.cu")
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=str)
def test_a_signal_to_the_callers_group_ends_the_compiler(tmp_path, number):
    temporary, child = tmp_path / "tmp", tmp_path / "child"
    temporary.mkdir()
    script = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); s.signal(s.SIGHUP, s.SIG_DFL)" + CALLER
    command, environment = [sys.executable, "-c", script, DRIVER.format(child)], os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True) as caller:
        eventually(lambda: child.exists() and child.read_text().endswith("\n"))
        assert list(temporary.iterdir())
        os.killpg(caller.pid, number)
    eventually(lambda: has_ended(int(child.read_text())) and not list(temporary.iterdir()))


def test_the_limit_of_memory_covers_a_drivers_child():
    hungry = f"{sys.executable} -c 'import time; x = b\"x\" * 2**27; time.sleep(600)'; true"
    with pytest.raises(UsageError, match="more than 100 MB; raise --memory"):
        processes.run_compilers([lambda folder, output: ["sh", "-c", hungry]], "a.cu", memory_mb=100)


def test_the_limit_of_time(monkeypatch):
    monkeypatch.setattr(processes, "MAX_SECONDS", 0)
    with pytest.raises(UsageError, match="did not finish"):
        processes.run_compilers([lambda folder, output: ["sleep", "600"]], "a.cu")
