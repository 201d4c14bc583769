"""Models against real CUDA functions: intrinsics, the upstream headers, and a user's own."""

from dataclasses import replace

from warpproof.core.errors import Skipped
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result
from warpproof.crosscheck.cases import DevicePair
from warpproof.crosscheck.on_gpu.comparison import GpuComparison
from warpproof.crosscheck.pairs import CaseComparison
from warpproof.gpu.device import Device
from warpproof.gpu.real import RealCall, architecture_obstacle


def pair_obstacle(pair: DevicePair, device: Device, options: CompileOptions) -> str | None:
    if pair.header is not None and not any((folder / pair.header).is_file() for folder in options.include_dirs):
        return f"needs the real header: pass -I with the folder that holds {pair.header}"
    return architecture_obstacle(device, pair.sm)


class FunctionComparison(GpuComparison, CaseComparison):
    def __init__(self, pair: DevicePair, device: Device, options: CompileOptions) -> None:
        if obstacle := pair_obstacle(pair, device, options):
            raise Skipped(obstacle)
        super().__init__(pair)
        self.device, self.options = device, options
        self.real = RealCall(self.call, pair.code)
        self.source = pair.source if pair.header is None else f"{pair.source}\n#include <{pair.header}>"

    def annotate(self, result: Result) -> Result:
        return replace(super().annotate(result), compile_args=self.options.arguments())
