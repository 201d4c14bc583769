"""Instructions on the GPU, each as inline PTX in a kernel of its own."""

from collections.abc import Sequence

from gpuspec.ptx.opcodes import TYPES
from warpproof.core.errors import Skipped
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.instructions import InstructionComparison
from warpproof.crosscheck.on_gpu.comparison import GpuComparison
from warpproof.crosscheck.trial import MAX_BATCH
from warpproof.gpu.device import Device
from warpproof.gpu.forms import Form
from warpproof.gpu.real import RealCall, architecture_obstacle


def _register(name: str) -> tuple[str, int]:
    width = TYPES[name].sort.width
    return ("pred", 1) if name == "pred" else (f"b{width}", width)


def inline_ptx(form: Form, arguments: Sequence[str]) -> str:
    """Every operand crosses as plain bits, so that the compiler has no type of its own to reason about."""
    before, after, inputs = [".reg .b32 t; .reg .pred q;"], [], []
    for i, (name, (kind, width)) in enumerate(zip(arguments, map(_register, form.sources), strict=True)):
        # No wider than needed: ptxas 13.0 misreads an f16x2 that is cut from 64 bits, in an atomic on shared memory.
        carrier, constraint = ("u64", "l") if width == 64 else ("u32", "r")
        operand = f"%{len(form.results) + i}"
        load = f"setp.ne.u32 s{i}, {operand}, 0" if kind == "pred" else f"cvt.u{width}.{carrier} s{i}, {operand}"
        before.append(f".reg .{kind} s{i}; {load};")
        inputs.append(f'"{constraint}"(wp_terms::{carrier}(wp_terms::field<0, sizeof({name})>({name})))')
    for i, (kind, width) in enumerate(map(_register, form.results)):
        before.append(f".reg .{kind} d{i};")
        after.append(f"selp.u64 %{i}, 1, 0, d{i};" if kind == "pred" else f"cvt.u64.u{width} %{i}, d{i};")
    numbers = range(len(form.results))
    outputs = ", ".join(f'"=l"(r[{i}])' for i in numbers)
    fields = " ".join(
        f"wp_terms::Bytes<{-(-_register(name)[1] // 8)}>::type f{i};" for i, name in enumerate(form.results)
    )
    text = " ".join([*before, form.assembly, *after])
    return "\n".join(
        [
            f"wp_terms::u64 r[{len(numbers)}];",
            f'asm volatile("{{ {text} }}" : {outputs} : {", ".join(inputs)});',
            f"struct {{ {fields} }} all;",
            *(f"all.f{i} = r[{i}];" for i in numbers),
            "return all;",
        ]
    )


class AssemblyComparison(GpuComparison, InstructionComparison):
    source = f'extern "C" {{ __device__ unsigned long long wp_global_cells[{MAX_BATCH}]; }}'  # for atomics
    options = CompileOptions(arch="sm_90a")  # the suffix admits what only this chip has

    def __init__(self, form: Form, device: Device, *, tied: bool = False) -> None:
        if obstacle := architecture_obstacle(device, form.sm):
            raise Skipped(obstacle)
        super().__init__(form, tied=tied)
        self.device = device
        self.real = RealCall(self.call, inline_ptx(form, list(self.call.arguments)))
