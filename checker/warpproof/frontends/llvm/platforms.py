"""The targets that LLVM IR is read for."""

from functools import cache

from gpuspec.ptx import without_fusion
from warpproof.core.compiler_flags import family_of
from warpproof.frontends.llvm.decoding import amdgpu, library, spirv
from warpproof.frontends.llvm.decoding.frame import Platform
from warpproof.simt.target import Shape, Target

_MAX_SIZE = 2**32 - 1


def _lock_step(lanes: int, shared_kib: int, max_grid: Shape) -> Target:
    return Target(
        lanes=lanes,
        independent_threads=False,
        max_block=(1024, 1024, 1024),
        max_grid=max_grid,
        max_threads_along_an_axis=_MAX_SIZE,
        max_shared_bytes=shared_kib * 1024,
        max_static_shared_bytes=shared_kib * 1024,
        barriers=1,
        seen_by_others=without_fusion,
    )


@cache
def platform_of(arch: str) -> Platform:
    match family_of(arch):
        case "hip":
            lanes, shared_kib = 64 if arch.startswith("gfx9") else 32, 160 if arch == "gfx950" else 64
            return Platform(
                triple="amdgcn",
                target=_lock_step(lanes, shared_kib, (_MAX_SIZE, 65535, 65535)),
                spaces={0: "global", 1: "global", 3: "shared", 4: "const", 5: "local"},
                exclusive_spaces=(3,),
                functions=amdgpu.function,
            )
        case "sycl":
            return Platform(
                triple="spir64",
                target=_lock_step(int(arch.removeprefix("sycl")), 64, (_MAX_SIZE,) * 3),
                spaces={0: "local", 1: "global", 2: "const", 3: "shared", 4: "local"},
                generic_space=4,
                exclusive_spaces=(1, 3),
                functions=spirv.function,
                variables=spirv.variable,
            )
    target = Target(lanes=1, independent_threads=False, max_threads=1, max_block=(1, 1, 1), max_grid=(1, 1, 1))
    return Platform(triple="x86_64", target=target, spaces={0: "global"}, functions=library.function)
