"""The build that `--check-ub` adds: clang puts a check before each operation that C++ may leave undefined."""

import re

from warpproof.core.options import CompileOptions

SANITISED = "sanitised"  # the build's name
NEEDS_THE_SOURCE = "--check-ub needs the source, since PTX no longer shows C++'s undefined behaviour"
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
_OUT_OF_BOUNDS = "__ubsan_handle_out_of_bounds"
_CHECK_OF_AN_ADDRESS = re.compile(
    r"icmp ule .*!nosanitize.*\n +br i1 [^,]*, label %(?P<next>[\w.]+), label %(?P<failed>[\w.]+).*\n+"
    rf"(?P=failed):.*\n.*{_OUT_OF_BOUNDS}"
)


def sanitizer_flags(options: CompileOptions) -> list[str]:
    """They go past the driver, which refuses them for GPUs. Each check then calls a function named for its kind."""
    wraps = "-fwrapv" in options.flags
    checks = ",".join(_CHECKS if wraps else ("signed-integer-overflow", *_CHECKS))
    return ["-Xclang", f"-fsanitize={checks}", "-Xclang", "-fsanitize-minimal-runtime", "-fstrict-flex-arrays=1"]


def sanitizer_failure(function: str) -> str | None:
    """What has happened if this function is called. None for any but the sanitizer's."""
    found = re.fullmatch(r"__ubsan_handle_(\w+)_minimal(_abort)?", function)
    return found and _FAILURES.get(found[1], f"behaviour is undefined ({found[1].replace('_', ' ')})")


def _is_accessed(element: str, function: str) -> bool:
    """Whether an address is loaded from, stored to, or passed on as a reference."""
    name, head = re.escape(element) + r"(?![\w.])", function.partition("@")[0]
    uses = [rf"= load [^\n]*, ptr {name}", rf" store [^\n]*, ptr {name}", rf"dereferenceable\(\d+\) {name}"]
    uses += [rf"ret ptr {name}"] * ("dereferenceable(" in head)
    return re.search("|".join(uses), re.sub(r" addrspace\(\d+\)", "", function)) is not None


def without_elements_past_the_end(ir: str) -> str:
    """clang lets an index equal the size unless it sees the access, so it misses `a[i]++` and any `operator[]`."""

    def in_function(function: re.Match[str]) -> str:
        def tightened(check: re.Match[str]) -> str:
            label = re.escape(check["next"])
            found = re.search(rf"^{label}:.*\n(?: .*\n)*? +(%[\w.]+) = getelementptr", function[0], re.M)
            is_accessed = found is not None and _is_accessed(found[1], function[0])
            return check[0].replace("icmp ule", "icmp ult") if is_accessed else check[0]

        return _CHECK_OF_AN_ADDRESS.sub(tightened, function[0])

    return re.sub(r"(?m)^define .*\n(?:.*\n)*?\}$", in_function, ir) if _OUT_OF_BOUNDS in ir else ir
