import subprocess
import sys

import pytest

# As under coverage, a debugger or Hypothesis, where Python 3.11 hangs if an interruption was ever withdrawn.
THEN_TRACED = """
import sys, threading
from warpproof.core.errors import LimitReached
from warpproof.run.deadline import within

def spin():
    while True:
        pass

def limited():
    try:
        print(within({arguments}))
    except LimitReached:
        print("stopped")

thread = threading.Thread(target=limited)
thread.start()
thread.join()
sys.settrace(lambda *_: None)
(lambda: print("traced"))()
"""


@pytest.mark.parametrize(("arguments", "outcome"), [("60, lambda: 7", "7"), ("0.05, spin", "stopped")])
def test_code_can_be_traced_after_a_time_limit_in_a_thread(arguments, outcome):
    command = [sys.executable, "-c", THEN_TRACED.format(arguments=arguments)]
    assert subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.split() == [outcome, "traced"]
