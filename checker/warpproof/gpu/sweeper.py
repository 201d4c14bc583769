"""Trying every input on the GPU."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuspec.terms import Term
from warpproof.core.errors import Skipped
from warpproof.core.options import CompileOptions
from warpproof.gpu.calls import each_value
from warpproof.gpu.device import Device
from warpproof.gpu.emitter import Emitter
from warpproof.gpu.real import RealCall, translation_unit

MAX_BITS = 40
_LAUNCH_BITS = 32  # of the index; a launch stays short, and counts in 32 bits
_ITERATION_BITS = 10  # a thread tries up to 2^10 inputs
_BLOCK = 256
_SLOTS = 64  # totals are spread over these, so that threads do not queue at one address

_KERNEL = """\
namespace wp_terms {{
extern "C" __global__ void wp_sweep(u64* totals, u32 upper) {{
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
  u32 tried = 0, failed = 0, first = ~0u;
#pragma unroll {unroll}
  for (u32 i = 0; i < {iterations}; ++i) {{
    const u32 lower = thread * {iterations} + i;
    const u64 index = u64(upper) << 32 | lower;
{body}
  }}
  u64* mine = totals + 3 * (thread % {slots});
  if (tried) atomicAdd(mine, u64(tried));
  if (failed) atomicAdd(mine + 1, u64(failed)), atomicMin(mine + 2, u64(upper) << 32 | first);
}}
}}
"""


class Totals(NamedTuple):
    tried: int
    failed: int
    least: dict[Term, int] | None
    seconds: float  # on the GPU, without compiling


class SweptCall(NamedTuple):
    """Real CUDA that a sweep calls on each input."""

    call: RealCall
    results: list[Term]  # the variables that stand for what it returns
    source: str  # what it needs before it
    options: CompileOptions


def domain_bits(variables: Sequence[Term]) -> int:
    """Raises `Skipped` if they have too many values to sweep."""
    bits = sum(variable.sort.width for variable in variables)
    if bits > MAX_BITS or any(variable.sort.kind == "int" for variable in variables):
        raise Skipped(f"too many inputs to sweep; the limit is 2^{MAX_BITS}")
    return bits


class Sweep:
    """The first variable fills an index's highest bits, so the least failure is the least in that order."""

    def __init__(
        self,
        device: Device,
        variables: Sequence[Term],
        tried: Term,
        fails: Term,
        *,
        real: SweptCall | None = None,
    ) -> None:
        self._bits = low = domain_bits(variables)
        self._launch_bits = min(self._bits, _LAUNCH_BITS)
        self._iterations = 1 << min(_ITERATION_BITS, self._launch_bits // 3)
        self.tools = device.tools
        self._places = {}
        emitter = Emitter()
        for variable in variables:
            self._places[variable] = low = low - variable.sort.width
            emitter.bind(variable, f"cut<{variable.sort.width}>(index >> {low})")
        # Real code must not run where it is undefined.
        emitter.write(f"if ({emitter.name(tried)}) {{")
        if real is not None:
            call, fields = real.call.invocation(lambda leaf: emitter.name(each_value(leaf)[0].term))
            emitter.write(call)
            for variable, field in zip(real.results, fields, strict=True):
                emitter.bind(variable, field)
        emitter.write(f"++tried;\nif ({emitter.name(fails)}) ++failed, first = first < lower ? first : lower;\n}}")
        body = emitter.text()
        kernel = _KERNEL.format(
            body=body, iterations=self._iterations, slots=_SLOTS, unroll=8 if body.count("\n") < 100 else 1
        )
        source = "" if real is None else f"{real.source}\n{real.call.function()}"
        self._module = device.load(
            translation_unit(source, kernel), "sweep.cu", real.options if real else CompileOptions()
        )

    def run(self) -> Totals:
        threads = (1 << self._launch_bits) // self._iterations
        block = min(_BLOCK, threads)
        totals = np.tile(np.array([0, 0, 2**64 - 1], np.uint64), (_SLOTS, 1))
        start = time.perf_counter()
        for upper in range(1 << (self._bits - self._launch_bits)):
            (totals,) = self._module.launch("wp_sweep", threads // block, [block], totals, np.uint32(upper))
        seconds = time.perf_counter() - start
        tried, failed, index = int(totals[:, 0].sum()), int(totals[:, 1].sum()), int(totals[:, 2].min())
        least = {variable: index >> low & variable.sort.mask for variable, low in self._places.items()}
        return Totals(tried, failed, least if failed else None, seconds)
