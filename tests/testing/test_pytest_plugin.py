import os
import py_compile
import re
import subprocess
import sys
from importlib import metadata

import pytest

pytestmark = pytest.mark.skipif(
    not metadata.entry_points(group="pytest11", name="warpproof"), reason="needs warpproof to be installed"
)

CLAIMS = """
from gpuspec import u8, u16, u32
from warpproof import assume, claim
from lemmas import borrowed

@claim(over={"kind": [u8, u16]})
def narrows(kind, n: u8):
    return u8(kind(n)) == n

@claim
def grows(n: u32):
    return n + 1 > n

@claim(expect="refuted")
def shrinks(n: u32):
    return n - 1 < n

@claim
def vacuous(n: u8):
    assume(n * 2 == 1)
    return n == 0

def test_ordinary():
    assert narrows.over
"""
LEMMAS = "from gpuspec import u8\nfrom warpproof import claim\n@claim\ndef borrowed(n: u8):\n    return n == n + 0\n"


def run_pytest(folder, files, *arguments):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-v", "--strict-markers", *arguments]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment, timeout=300).stdout
    return dict(re.findall(r"(?m)^\S+::(\S+) (?:<- \S+ )?([A-Z]+)", output)), output


def test_claims_in_a_test_file_are_tests(tmp_path):
    outcomes, output = run_pytest(tmp_path, {"test_claims.py": CLAIMS, "lemmas.py": LEMMAS})
    assert outcomes == {
        "narrows[u8]": "PASSED",
        "narrows[u16]": "PASSED",
        "grows": "FAILED",
        "shrinks": "PASSED",
        "vacuous": "FAILED",
        "test_ordinary": "PASSED",
    }
    assert "n = 0xffffffff" in output
    assert "RESULTS.json" not in output


@pytest.mark.parametrize("arguments", [["-o", "warpproof_collect=false"], ["-m", "not warpproof"]])
def test_they_can_be_left_out(tmp_path, arguments):
    outcomes, _ = run_pytest(tmp_path, {"test_claims.py": CLAIMS, "lemmas.py": LEMMAS}, *arguments)
    assert outcomes == {"test_ordinary": "PASSED"}


def test_one_line_collects_a_cuda_file(tmp_path, nvrtc):
    files = {
        "gpu/test_kernels.py": "from warpproof.testing import claims_in\nkernels = claims_in('a.cu', defines=['N=1'])",
        "gpu/a.cu": "#include <warpproof.cuh>\nWP_CLAIM(odd, unsigned n) { WP_ASSERT((n | N) & 1); }\n"
        "WP_CLAIM(even, unsigned n) { WP_ASSERT(n % 2 == 0); }",
    }
    assert run_pytest(tmp_path, files)[0] == {"odd": "PASSED", "even": "FAILED"}
    outcomes, output = run_pytest(tmp_path, {"gpu/a.cu": "int broken = ;"})
    assert outcomes == {}
    assert "a.cu:1: error" in output


def test_another_project_loads_nothing_more(tmp_path):
    test = """
import sys

class Proxy:
    def __getattr__(self, name):
        if name in ("function", "paths"):
            raise SystemExit("touched")
        raise AttributeError(name)

proxy = Proxy()

def test_modules():
    ours = {name for name in sys.modules if name.startswith(("warpproof", "gpuspec", "z3"))}
    assert ours == {"warpproof", "warpproof.pytest_plugin"}
"""
    assert run_pytest(tmp_path, {"test_other.py": test})[0] == {"test_modules": "PASSED"}


KEPT_ANYWHERE = """
import time
from gpuspec import u8
from warpproof import claim, cuda_function
from warpproof.testing import claims_in
from makers import differs

class Plain:
    @claim
    def in_a_class(n: u8): return n != 1

class TestGroup:
    @claim
    def in_a_test_class(n: u8): return n == n

bound = differs("bound")
LIST = [differs("in_a_list")]

@claim
def shadowed(n: u8): return n != 1
shadowed = None

for factor in 3, 2:
    @claim(over={"k": [factor]})
    def in_a_loop(n: u8): return n * factor == n + n

@claim
def endless(n: u8): time.sleep(600)

claims_in("files")
"""
MAKERS = """
from gpuspec import u8
from warpproof import claim

def differs(name):
    def function(n: u8): return n != 1
    function.__name__ = name
    return claim(function)
"""


def test_no_claim_of_a_test_file_is_passed_over(tmp_path):
    files = {"test_all.py": KEPT_ANYWHERE, "makers.py": MAKERS, "files/good.py": LEMMAS, "files/bad.py": LEMMAS + "("}
    outcomes, output = run_pytest(tmp_path, files, "-o", "warpproof_timeout=3")
    passed = {"in_a_test_class", "in_a_loop[k=2]", "borrowed"}
    failed = {"in_a_class", "bound", "in_a_list", "shadowed", "in_a_loop[k=3]", "endless", "load[bad.py]"}
    assert outcomes == dict.fromkeys(passed, "PASSED") | dict.fromkeys(failed, "FAILED")
    assert "7 failed, 3 passed" in output
    assert all(text in output for text in ("`factor` changed", "ran out of time", "syntax error"))


def test_stale_bytecode_and_a_skipped_claim_can_fail_a_test(tmp_path):
    lacks = "from warpproof import cuda_function\n@claim\ndef lacks(n: u8): return cuda_function('no.h', 'f')(n) == n\n"
    files = {"test_a.py": "import helper\n" + LEMMAS + lacks}
    helper = tmp_path / "helper.py"
    helper.write_text("SHIFT = 1")
    os.utime(helper, (0, 0))
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    assert run_pytest(tmp_path, files, "-o", "warpproof_fail_on_skip=true")[0] == {
        "borrowed": "PASSED",
        "lacks": "FAILED",
    }
    helper.write_text("SHIFT = 2")
    os.utime(helper, (0, 0))
    outcomes, output = run_pytest(tmp_path, {})
    assert (outcomes["borrowed"], "out of date; delete" in output) == ("FAILED", True)
