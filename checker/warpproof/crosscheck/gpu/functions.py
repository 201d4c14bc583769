"""Models against real CUDA functions: intrinsics, the upstream headers, and a user's own."""

from dataclasses import KW_ONLY, dataclass, replace

from warpproof.core.errors import Skipped
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result
from warpproof.crosscheck.gpu.device import Device
from warpproof.crosscheck.gpu.real import GpuComparison, RealCall, architecture_obstacle
from warpproof.crosscheck.independent.registry import Case
from warpproof.crosscheck.pairs import CaseComparison


@dataclass(frozen=True, eq=False)
class DevicePair(Case):
    code: str  # as in `RealCall`
    _: KW_ONLY
    source: str = ""  # what `code` needs before it
    header: str | None = None  # included after `source`; the pair is skipped unless an -I folder holds it
    sm: int = 75  # the least architecture that it compiles for

    def obstacle(self, device: Device, options: CompileOptions) -> str | None:
        if self.header is not None and not any((folder / self.header).is_file() for folder in options.include_dirs):
            return f"needs the real header: pass -I with the folder that holds {self.header}"
        return architecture_obstacle(device, self.sm)


class FunctionComparison(GpuComparison, CaseComparison):
    def __init__(self, pair: DevicePair, device: Device, options: CompileOptions) -> None:
        if obstacle := pair.obstacle(device, options):
            raise Skipped(obstacle)
        super().__init__(pair)
        self.device, self.options = device, options
        self.real = RealCall(self.call, pair.code)
        self.source = pair.source if pair.header is None else f"{pair.source}\n#include <{pair.header}>"

    def annotate(self, result: Result) -> Result:
        return replace(super().annotate(result), compile_args=self.options.arguments())
