"""Dr.Jit's common.h."""

from warpproof.reports import FoundByReading
from warpproof_catalogue.coverage.rows import Row

_HEADER = "drjit/common.h"


def _tied(function: str, *models: str) -> Row:
    return Row(header=_HEADER, function=function, models=tuple(f"drjit.{name}" for name in models), tied=("CUDA",))


ROWS = (
    Row(header=_HEADER, function="SharedMemory::get", reason="It only names the block's dynamic shared memory."),
    *(_tied(name, name) for name in ("fma_", "add_", "mul_", "sub_", "max_", "min_")),
    _tied(
        "reduction_add, reduction_mul, reduction_max, reduction_min, reduction_or, reduction_and",
        "reduction_init",
        "reduction",
    ),
    Row(header=_HEADER, function="uint_with_size", reason="A type alias."),
    *(_tied(name, name) for name in ("memcpy_cast", "store_with_status", "load_with_status")),
    _tied("Vec2::reduce, Vec4::reduce, Vec8::reduce", "vec_reduce"),
    _tied("divisor::mulhi", "mulhi"),
    _tied("divisor::div_rem", "div_rem"),
)

FOUND_BY_READING = (
    FoundByReading(
        header=_HEADER,
        function="load_with_status",
        kind="bug",
        consequence="Its load is weak and its asm is not volatile, so a reader that spins on it races with the "
        "writer and may never see the store; Dr.Jit has since changed it to ld.volatile.",
    ),
)
