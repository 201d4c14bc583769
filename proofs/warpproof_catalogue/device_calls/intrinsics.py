"""Each model of `gpuspec.cuda`, with the intrinsic that it stands for."""

from collections.abc import Iterator
from typing import Any

from gpuspec import Value, bf16, cuda, f16, f32, f64, s32, u32, u64
from warpproof.crosscheck import DevicePair
from warpproof.testing import member_masks

ROUNDING_SUFFIXES = {"rn": "rn", "rz": "rz", "rm": "rd", "rp": "ru"}
MASKS: dict[str, Any] = {"mask": member_masks()}
SHUFFLE_VALUES: dict[str, Any] = {"width": [1, 2, 4, 8, 16, 32], **MASKS}

_UNDER_THE_SAME_NAME = (
    "byte_perm", "umulhi", "mulhi", "umul64hi", "mul64hi", "clz", "clzll", "popc", "popcll", "brev", "brevll", "ffs",
    "ffsll", "funnelshift_l", "funnelshift_lc", "funnelshift_r", "funnelshift_rc", "saturatef", "fdividef",
    "half2float", "bfloat162float",
)  # fmt: skip


def _called(name: str, function: str, *leading: str, dtype: type[Value] | None = None, **options: Any) -> DevicePair:
    """A function that takes the model's own arguments, in order."""
    model = getattr(cuda, name)
    arguments = [name for name in model.signature.parameters if name not in (*leading, *options.get("fixed", ()))]
    return DevicePair(model, f"{function}({', '.join([*leading, *arguments])})", dtype=dtype, **options)


def _assembly(text: str, constraint: str, *operands: str) -> str:
    inputs = ", ".join(f'"{constraint}"({operand})' for operand in operands)
    return f'decltype({operands[0]}) d; asm("{text};" : "={constraint}"(d) : {inputs}); return d;'


def _integers() -> Iterator[DevicePair]:
    for mode in (None, "f4e", "b4e", "rc8", "ecl", "ecr", "rc16"):
        opcode = "prmt.b32" if mode is None else f"prmt.b32.{mode}"
        yield DevicePair(cuda.prmt, _assembly(f"{opcode} %0, %1, %2, %3", "r", "x", "y", "s"), fixed={"mode": mode})
    for table in (0x96, 0xE8, 0xEA):
        yield DevicePair(cuda.lop3, _assembly(f"lop3.b32 %0, %1, %2, %3, {table}", "r", *"abc"), fixed={"table": table})
    yield from (_called("dp4a", "__dp4a", dtype=dtype) for dtype in (u32, s32))


def _floats() -> Iterator[DevicePair]:
    yield from (_called(name, name) for name in ("fminf", "fmaxf"))
    for name in ("hadd", "hsub", "hmul", "hfma", "hmin", "hmax"):
        yield from (_called(name, f"__{name}", dtype=dtype, sm=80) for dtype in (f16, bf16))
    for name in ("fadd", "fmul", "fmaf", "float2half", "float2bfloat16", "float2int", "float2uint"):
        for rounding, suffix in ROUNDING_SUFFIXES.items():
            source = "#include <cuda_bf16.h>" if name.startswith(("float2half", "float2bfloat")) else ""
            yield _called(
                name, f"__{name}_{suffix}", fixed={"rounding": rounding}, source=source, sm=90 if "bf" in name else 75
            )
    for name in ("floats2half2_rn", "floats2bfloat162_rn"):
        yield _called(name, f"__{name}", source="#include <cuda_bf16.h>", sm=80)
    for ftz in (False, True):
        yield DevicePair(
            cuda.rcp_approx, _assembly(f"rcp.approx{'.ftz' if ftz else ''}.f32 %0, %1", "f", "x"), fixed={"ftz": ftz}
        )


def _warps() -> Iterator[DevicePair]:
    for name in ("shfl", "shfl_up", "shfl_down", "shfl_xor"):
        for dtype in (u32, s32, f32, u64, f64):
            yield _called(name, f"__{name}_sync", "mask", dtype=dtype, values=SHUFFLE_VALUES, nans="bits")
    yield _called("ballot", "__ballot_sync", "mask", values=MASKS)
    yield from (_called(f"vote_{name}", f"(bool)__{name}_sync", "mask", values=MASKS) for name in ("any", "all"))
    for dtype in (u32, u64, f32):
        yield _called("match_any", "__match_any_sync", "mask", dtype=dtype, values=MASKS)
        yield DevicePair(
            cuda.match_all, "int all; return __match_all_sync(mask, values, &all);", dtype=dtype, values=MASKS
        )
    for name in ("add", "min", "max", "and", "or", "xor"):
        for dtype in (u32, s32):
            yield _called(f"reduce_{name}", f"__reduce_{name}_sync", "mask", dtype=dtype, values=MASKS, sm=80)


def intrinsic_pairs() -> list[DevicePair]:
    return [*(_called(name, f"__{name}") for name in _UNDER_THE_SAME_NAME), *_integers(), *_floats(), *_warps()]
