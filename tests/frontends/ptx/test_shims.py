"""Under NVRTC, the standard library's names mean what they do under nvcc."""

import re
import sysconfig
from pathlib import Path

import pytest

from warpproof.core.options import CompileOptions
from warpproof.frontends.ptx.compiler import compile_ptx, compile_unit

CUTLASS = Path(sysconfig.get_path("purelib"), "cutlass_library/source/include")
FAMILIES = [f"INT{kind}{width}" for kind in ("", "_FAST", "_LEAST") for width in (8, 16, 32, 64)] + ["INTPTR", "INTMAX"]
ALIASES = [f"{sign}{family.lower()}_t" for family in FAMILIES for sign in ("", "u")] + ["size_t", "ptrdiff_t"]
INTEGER_MACROS = [name for family in FAMILIES for name in (f"{family}_MIN", f"{family}_MAX", f"U{family}_MAX")]
INTEGER_MACROS += [f"{sign}INT{width}_C(1)" for sign in ("", "U") for width in (8, 16, 32, 64, "MAX")]
INTEGER_MACROS += [
    f"{name}_{end}" for name in ["CHAR", "SCHAR", "SHRT", "INT", "LONG", "LLONG", "PTRDIFF"] for end in ("MIN", "MAX")
]
INTEGER_MACROS += ["UCHAR_MAX", "USHRT_MAX", "UINT_MAX", "ULONG_MAX", "ULLONG_MAX", "SIZE_MAX", "CHAR_BIT"]
FLOAT_MACROS = [
    f"{f}_{name}"
    for f in ("FLT", "DBL")
    for name in ["MIN", "MAX", "EPSILON", "TRUE_MIN", "MANT_DIG", "DIG", "MIN_EXP"]
]
FLOAT_MACROS += [
    "INFINITY", "M_PI", "M_LN2", "M_LOG2E", "M_SQRT2", "FP_NAN", "FP_ZERO", "FP_NORMAL", "FP_SUBNORMAL",
    "FP_INFINITE",
]  # fmt: skip
NUMBERS = ["bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long"]
NUMBERS += ["unsigned long", "long long", "unsigned long long", "float", "double", "const int"]
OTHERS = ["__half", "const __half", "__nv_bfloat16", "__nv_fp8_e4m3", "float2", "Colour", "int*"]
WIDE = ["__int128", "unsigned __int128"]
PROPERTIES = [
    "is_specialized", "is_signed", "is_integer", "is_exact", "is_iec559", "is_bounded", "is_modulo", "has_infinity",
    "has_quiet_NaN", "has_signaling_NaN", "has_denorm", "digits", "digits10", "max_digits10", "radix",
    "min_exponent", "max_exponent", "round_style", "traps",
]  # fmt: skip
LIMITS = ["min", "max", "lowest", "epsilon", "round_error", "infinity", "denorm_min"]
TRAITS = [
    "is_integral", "is_floating_point", "is_arithmetic", "is_signed", "is_unsigned", "is_fundamental", "is_scalar",
    "is_class", "is_trivially_copyable",
]  # fmt: skip
CALLS = [
    "abs(1L)", "abs(short(1))", "abs(1.f)", "fabs(1)", "sqrt(1)", "sqrt(1.f)", "pow(1.f,2)", "fmax(1.f,1.)",
    "floor(1.f)", "lround(1.f)",
]  # fmt: skip
CALLS += ["isnan(1.f)", "signbit(1.f)", "fma(1.f,1.f,1.)", "ldexp(1,1)", "popcount(1u)", "rotl(1ul,1)", "gcd(1,1L)"]

FACTS = [f"type<{space}{alias}>" for alias in ALIASES for space in ("", "std::", "cuda::std::")]
FACTS += [f"type<decltype({macro})>" for macro in INTEGER_MACROS + FLOAT_MACROS]
FACTS += [f"(Word)({macro})" for macro in INTEGER_MACROS] + [f"bits({macro})" for macro in FLOAT_MACROS]
FACTS += [f"std::numeric_limits<{t}>::{name}" for t in NUMBERS + WIDE + OTHERS for name in PROPERTIES]
FACTS += [f"bits(std::numeric_limits<{t}>::{name}())" for t in NUMBERS + OTHERS[:3] for name in LIMITS]
FACTS += [f"std::{trait}<{t}>::value" for t in NUMBERS + WIDE + OTHERS for trait in TRAITS]
FACTS += [f"type<std::make_{sign}_t<{t}>>" for t in ("int64_t", "size_t", "Colour") for sign in ("signed", "unsigned")]
FACTS += [f"type<decltype(std::{call})>" for call in CALLS]
FACTS += ["sizeof(std::array<char, 3>)", "sizeof(std::optional<int>)"]
FACTS += ["sizeof(std::pair<char, long>)", "alignof(std::max_align_t)"]

HEADERS = "array bit cfloat climits cmath cstddef cstdint cstdlib limits numeric optional type_traits"
SOURCE = "".join(
    f"#include <{name}>\n" for name in [*HEADERS.split(), "cuda/std/cstddef", "cuda/std/cstdint", "cuda_fp8.h"]
)
SOURCE += (
    "using Word = unsigned long long;\nenum class Colour : short {};\ntemplate <class T> constexpr int type = 0;\n"
)
SOURCE += "".join(f"template <> constexpr int type<{name}> = {code};\n" for code, name in enumerate(NUMBERS, 1))
SOURCE += "template <class T> __device__ Word bits(T x) { Word w = 0; memcpy(&w, &x, sizeof x); return w; }\n"
SOURCE += "__global__ void facts() {\n"
SOURCE += "".join(f'asm volatile("// fact {n} %0;" :: "l"(Word({fact})));\n' for n, fact in enumerate(FACTS)) + "}\n"


def facts(compiler):
    ptx = compile_ptx(SOURCE, "facts.cu", CompileOptions(compiler=compiler))
    registers = dict(re.findall(r"mov\.[ub]64\s+(%\w+), (-?\d+);", ptx))
    return {FACTS[int(n)]: int(registers.get(value, value)) for n, value in re.findall(r"// fact (\d+) (\S+);", ptx)}


def test_types_traits_and_limits_are_nvccs(nvrtc, nvcc):
    ours, real = facts("nvrtc"), facts("nvcc")
    assert set(real) == set(FACTS)
    assert {fact: (ours[fact], value) for fact, value in real.items() if ours[fact] != value} == {}


def notes(source, **settings):
    return "\n".join(compile_unit(source, "a.cu", CompileOptions(debug_build=False, **settings)).notes[1:])


def test_only_the_shims_and_fix_ups_that_were_used_are_listed(nvrtc):
    assert notes("__device__ int f() { return 1; }") == ""
    said = notes("#include <stdint.h>\nint f() { return 1; }")
    assert re.findall("<(.*?)>", said) == ["cstdint", "cuda/std/climits", "cuda/std/cstdint", "stdint.h"]
    assert ("-default-device" in said, "__host__" in said) == (True, False)


@pytest.mark.skipif(not CUTLASS.is_dir(), reason="needs the headers of nvidia-cutlass")
def test_libcudacxx_may_come_before_cutlass(nvrtc):
    said = notes("#include <cuda/cmath>\n#include <cutlass/fast_math.h>\n", include_dirs=(CUTLASS,))
    assert "<cutlass/floating_point_nvrtc.h>" in said
    assert "-DCUTLASS_UINT128_NATIVE" in said


def test_libcudacxx_named_from_one_folder_up_has_the_same_types(nvrtc):
    source = "#include <cccl/cuda/std/cstdint>\nusing Word = uint64_t;\nusing Word = unsigned long;\n"
    assert "<cuda/std/cstdint>" in notes(source)


def test_numeric_limits_may_be_unqualified(nvrtc):
    source = """
#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <limits>
#include <type_traits>
using namespace std;  // a wide net
static_assert(numeric_limits<short>::max() == 32767 && is_integral_v<int>);
static_assert(!numeric_limits<__half>::is_specialized && !numeric_limits<__nv_bfloat16>::is_specialized);
static_assert(!numeric_limits<__nv_fp8_e4m3>::is_specialized);
"""
    assert "libcu++'s numeric_limits" in notes(source)
