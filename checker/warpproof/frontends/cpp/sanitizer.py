"""The build that `--check-ub` adds: clang puts a check before each operation that C++ may leave undefined."""

import re

from warpproof.core.options import CompileOptions

SANITISED = "sanitised"  # the build's name
_CHECKS = ("shift-base", "shift-exponent", "integer-divide-by-zero", "float-cast-overflow", "array-bounds")
_FAILURES = {
    "add_overflow": "a signed addition overflows",
    "sub_overflow": "a signed subtraction overflows",
    "mul_overflow": "a signed multiplication overflows",
    "negate_overflow": "the least signed number is negated",
    "divrem_overflow": "a division is by zero, or overflows",
    "shift_out_of_bounds": "a shift's count is negative or not below the width, or a signed shift overflows",
    "float_cast_overflow": "a float is NaN or out of the range of the integer that it is converted to",
    "out_of_bounds": "an index is outside its array",
}


def sanitizer_flags(options: CompileOptions) -> list[str]:
    """They go past the driver, which refuses them for GPUs. Each check then calls a function named for its kind."""
    wraps = "-fwrapv" in options.flags
    checks = ",".join(_CHECKS if wraps else ("signed-integer-overflow", *_CHECKS))
    return ["-Xclang", f"-fsanitize={checks}", "-Xclang", "-fsanitize-minimal-runtime", "-fstrict-flex-arrays=1"]


def sanitizer_failure(function: str) -> str | None:
    """What has happened if this function is called. None for any but the sanitizer's."""
    found = re.fullmatch(r"__ubsan_handle_(\w+)_minimal(_abort)?", function)
    return found and _FAILURES.get(found[1], f"behaviour is undefined ({found[1].replace('_', ' ')})")
