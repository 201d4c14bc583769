"""Running the command line as a user would."""

import json
import subprocess
import sys
import textwrap

PRELUDE = "import os, time\nfrom gpuspec import *\nfrom warpproof import assume, claim, use\n"
COMMAND = [sys.executable, "-m", "warpproof"]
# True, and out of every solver's reach: no two 32-bit numbers multiply to this prime.
HARD = """
@claim
def hard(a: u32, b: u32):
    return u64(a ^ a >> 7) * u64(b ^ b >> 9) != 0x7FFFFFFFFFFFFFE7
"""
EASY = """
@claim
def easy(a: u32, b: u32):
    return (a & b) + (a | b) == a + b
"""


def write_claims(folder, *bodies, name="claims.py"):
    path = folder / name
    path.write_text(PRELUDE + "".join(map(textwrap.dedent, bodies)))
    return path


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def prove(path, *arguments):
    """The finished process, and its results by name."""
    saved = path.with_suffix(".json")
    process = run("prove", path, "--json", saved, *arguments)
    assert "Traceback" not in process.stderr, process.stderr
    return process, {result["name"]: result for result in json.loads(saved.read_text())["results"]}
