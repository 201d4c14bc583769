"""A user's claims, each with one fault and its repair, and the command line that checks them."""

import io
import json
import os
import signal
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest import mock

import pytest

from cli.commands import run
from warpproof import cli

PYTHON = """\
from gpuspec import Lanes, cuda, f32, same_float, u32
from warpproof import assume, claim

SLACK = 1


@claim
def halves_add_up(n: u32, spare: u32):
    assume(n > 1000)
    return n // 2 + (n + 1 - SLACK) // 2 == n - (n == u32.max) * u32(1 << 31)


@claim
def butterfly_returns(x: Lanes[u32]):
    assume(x < 100)
    return cuda.shfl_xor(cuda.shfl_xor(x, 5), 5) == x


@claim(expect="refuted")
def halving_loses_nothing(x: f32):
    return same_float(x * 0.5 * 2.0, x) | ~x.is_finite()
"""
PYTHON_REPAIR = ("SLACK = 1", "SLACK = 0")

CUDA = """\
#include <warpproof.cuh>
#define FIRST 2
struct Range { short low, high; int step; float scale; };

__device__ int scan(int x) {
  for (int step = FIRST; step < 32; step *= 2) {
    int before = __shfl_up_sync(~0u, x, step);
    if (threadIdx.x % 32 >= step) x = unsigned(x) + before;
  }
  return x;
}

WP_CLAIM_THREADS(scan_adds_up, 32, const int* x) {
  unsigned sum = 0;
  for (int i = 0; i <= threadIdx.x; ++i) sum += x[i];
  WP_ASSERT_EQ(unsigned(scan(x[threadIdx.x])), sum);
}

WP_CLAIM_TYPES(rounds_up, (unsigned, unsigned long long), 1, T n, bool skip, Range range) {
  WP_ASSUME(n < 1000 && !skip && range.step == 3);
  WP_ASSERT((n + range.step - FIRST) / 3 * 3 >= n);
}

WP_CLAIM(block_is_early, float x) { WP_ASSERT(FIRST == 1 || blockIdx.y != 77); }

WP_CLAIM(tiny_stays, float x) { WP_ASSUME(x == x); WP_ASSERT_EQ(x * 1.0f + 0.0f, x); }
"""
CUDA_REPAIR = ("FIRST 2", "FIRST 1")


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def repair(path, change):
    path.write_text(path.read_text().replace(*change))


def warpproof(folder, *arguments):
    """The command line in this process, which spares the imports and Hypothesis's drawing each time."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    with (
        chdir(folder),
        mock.patch("sys.argv", ["warpproof", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ending,
    ):
        cli.main()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return CompletedProcess(arguments, ending.value.code, out.getvalue(), err.getvalue())


def in_new_process(folder, *arguments, **options):
    return run(*arguments, cwd=folder, **options)


def crosscheck(folder, *arguments, command=warpproof):
    """The finished command, and its results by name."""
    process = command(folder, "crosscheck", "--json", "results.json", *arguments)
    assert process.returncode != 2, process.stderr
    return process, {result["name"]: result for result in json.loads((folder / "results.json").read_text())["results"]}
