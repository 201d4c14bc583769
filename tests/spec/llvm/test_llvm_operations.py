"""Each operation against LLVM's own code generator, and each condition for poison against Python's numbers."""

import ctypes
import itertools
import math
import platform
import random
import struct

import pytest
from llvmlite import binding

from gpuspec import llvm, tracing
from gpuspec.llvm.floats import has_class
from gpuspec.terms import BOOL, F16, F32, F64, Symbol, bits, const, evaluate, variables
from gpuspec.terms import build as T

FLOATS = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    2.5,
    0.5,
    3.1e-39,
    1e30,
    -2147483648.0,
    2147483648.0,
    255.9,
    math.inf,
    -math.inf,
    math.nan,
]
NOT_IN_LLVM = ("overflow.", "mul_hi.", "flagged")
# These have more than one right result, which other tests pin down.
OPEN = ("llvm.fmuladd", "llvm.minnum", "llvm.maxnum")


def spelt(kind):
    return {F32: "float", F64: "double"}.get(kind) or f"i{kind.width}"


def raw(kind, number):
    return int.from_bytes(struct.pack("<f" if kind is F32 else "<d", number), "little")


def typings(name, operands):
    letters = operands.replace("->", "").split()
    if "J" in letters:
        wide, narrow = bits(32), bits(13)
        options = (
            [{"I": wide, "J": narrow}] if name in ("trunc", "llvm.scmp", "llvm.ucmp") else [{"I": narrow, "J": wide}]
        )
        options += [{"I": BOOL, "J": wide}] * name.endswith("ext")
    elif "G" in letters:
        options = [{"F": F64, "G": F32} if name == "fptrunc" else {"F": F32, "G": F64}]
    else:
        options = [{"I": bits(32), "F": F32}, {"I": bits(48 if name == "llvm.bswap" else 13), "F": F64}]
    return [tuple(({"B": BOOL} | option)[letter] for letter in letters) for option in options]


def in_llvm(name, sources, result):
    given = [f"{spelt(kind)} %a{place}" for place, kind in enumerate(sources)]
    if name.startswith("llvm."):
        named = [result, *sources[:1]] if name.endswith(("cmp", "i.sat")) else [result]
        suffix = "".join(f".{'f' if kind.kind == 'float' else 'i'}{kind.width}" for kind in named)
        given += ["i1 false"] * ("strict" in llvm.flags_of(name))
        return f"call {spelt(result)} @{name}{suffix}({', '.join(given)})"
    if len(sources) == 2:
        return f"{name.replace('.', ' ')} {given[0]}, %a1"
    return f"{name} {given[0]}" + (f" to {spelt(result)}" if name != "fneg" else "")


CASES = [
    (name, types[:-1], types[-1])
    for name, operands in llvm.names().items()
    if not name.startswith(NOT_IN_LLVM) and name not in OPEN
    for types in typings(name, operands)
]


@pytest.fixture(scope="module")
def native():
    """Each case as machine code, on the bits of its operands."""
    if platform.machine() != "x86_64":
        pytest.skip("the rounding functions are looked up as they are on x86-64")
    lines = []
    for number, (name, sources, result) in enumerate(CASES):
        lines.append(f"define i64 @f{number}({', '.join(f'i64 %w{place}' for place in range(len(sources)))}) {{")
        for place, kind in enumerate(sources):
            lines.append(f"%n{place} = {'bitcast' if kind.width == 64 else 'trunc'} i64 %w{place} to i{kind.width}")
            lines.append(f"%a{place} = bitcast i{kind.width} %n{place} to {spelt(kind)}")
        lines += [f"%r = {in_llvm(name, sources, result)}", f"%b = bitcast {spelt(result)} %r to i{result.width}"]
        lines += [f"%z = {'bitcast' if result.width == 64 else 'zext'} i{result.width} %b to i64", "ret i64 %z", "}"]
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    machine = binding.Target.from_default_triple().create_target_machine(opt=0)
    engine = binding.create_mcjit_compiler(binding.parse_assembly("\n".join(lines)), machine)
    engine.finalize_object()

    def call(number, operands):
        signature = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * len(operands))
        return signature(engine.get_function_address(f"f{number}"))(*operands)

    return call


def samples(kind, draw):
    if kind.kind == "float":
        return [raw(kind, each) for each in FLOATS]
    edges = (0, 1, 2, 7, kind.width, kind.mask, kind.mask >> 1, 1 << kind.width - 1, draw.getrandbits(kind.width))
    return [each & kind.mask for each in edges]


def run(instruction, operands):
    """The result with each nondeterministic value at zero, or None where it is poison or undefined."""
    terms = [
        const(llvm.register_sort(kind), each)
        for kind, each in zip(instruction.operation.sources, operands, strict=True)
    ]
    if any(hazard.when(*terms).value for hazard in (*instruction.poison, *instruction.undefined)):
        return None
    (result,) = instruction.apply(*terms)
    return int(evaluate([result], dict.fromkeys(variables([result]), 0))[0])


def is_nan(kind, number):
    return kind.kind == "float" and number & kind.mask >> 1 > kind.infinity_bits


@pytest.mark.parametrize("number", range(len(CASES)), ids=lambda number: f"{CASES[number][0]}-{number}")
def test_value_is_llvms(native, number):
    (name, sources, result), draw = CASES[number], random.Random(number)
    instruction = llvm.instruction(name, frozenset(), sources, result)
    rows = list(itertools.product(*[samples(kind, draw) for kind in sources]))
    compared = 0
    for row in draw.sample(rows, min(len(rows), 200)):
        if (ours := run(instruction, row)) is not None:
            theirs, compared = native(number, row), compared + 1
            assert ours == theirs or (is_nan(result, ours) and is_nan(result, theirs)), row
    assert compared


def signed(x):
    return x - 16 * (x >= 8)


def fits(x):
    return -8 <= x < 8


DEFINED = {
    ("add", "nsw"): lambda a, b: fits(signed(a) + signed(b)),
    ("sub", "nsw"): lambda a, b: fits(signed(a) - signed(b)),
    ("mul", "nsw"): lambda a, b: fits(signed(a) * signed(b)),
    ("add", "nuw"): lambda a, b: a + b < 16,
    ("sub", "nuw"): lambda a, b: a >= b,
    ("mul", "nuw"): lambda a, b: a * b < 16,
    ("shl", ""): lambda a, b: b < 4,
    ("shl", "nsw"): lambda a, b: b < 4 and fits(signed(a) << b),
    ("shl", "nuw"): lambda a, b: b < 4 and a << b < 16,
    ("lshr", "exact"): lambda a, b: b < 4 and a % 2**b == 0,
    ("ashr", "exact"): lambda a, b: b < 4 and a % 2**b == 0,
    ("udiv", "exact"): lambda a, b: b != 0 and a % b == 0,
    ("sdiv", "exact"): lambda a, b: b != 0 and signed(a) % signed(b) == 0 and (a, b) != (8, 15),
    ("urem", ""): lambda a, b: b != 0,
    ("srem", ""): lambda a, b: b != 0 and (a, b) != (8, 15),
    ("or", "disjoint"): lambda a, b: a & b == 0,
    ("icmp.ult", "samesign"): lambda a, b: (a >= 8) == (b >= 8),
    ("trunc", "nuw"): lambda a: a < 4,
    ("trunc", "nsw"): lambda a: -2 <= signed(a) < 2,
    ("zext", "nneg"): lambda a: a < 8,
    ("llvm.abs", "strict"): lambda a: a != 8,
    ("llvm.ctlz", "strict"): lambda a: a != 0,
}


@pytest.mark.parametrize(("name", "flag"), DEFINED)
def test_poison_on_every_pair_of_nibbles(name, flag):
    is_defined = DEFINED[name, flag]
    count = is_defined.__code__.co_argcount
    result = {"icmp.ult": BOOL, "trunc": bits(2), "zext": bits(8)}.get(name, bits(4))
    instruction = llvm.instruction(name, frozenset(flag.split()), (bits(4),) * count, result)
    for row in itertools.product(range(16), repeat=count):
        assert (run(instruction, row) is not None) == is_defined(*row), row


@pytest.mark.parametrize(("name", "width"), [("fptosi", 8), ("fptoui", 8), ("fptosi", 32), ("fptoui", 16)])
def test_a_conversion_is_poison_where_the_truncated_value_does_not_fit(name, width):
    instruction = llvm.instruction(name, frozenset(), (F16,), bits(width))
    low = -(2 ** (width - 1)) if name == "fptosi" else 0
    near = [
        struct.unpack("<H", struct.pack("<e", x))[0] for x in (-129.0, -128.0, -1.0, 128.0, 256.0, 65504.0, -65504.0)
    ]
    for pattern in [each + step for each in (*near, 1, 0x8001) for step in (-1, 0, 1, 2)]:
        (x,) = struct.unpack("<e", struct.pack("<H", pattern))
        assert (run(instruction, [pattern]) is not None) == (math.isfinite(x) and low <= int(x) < low + 2**width), x


def test_classes_of_floats():
    patterns = [0x7D00, 0x7E00, 0xFC00, 0x8400, 0x83FF, 0x8000, 0x0000, 0x0001, 0x7BFF, 0x7C00]  # in the mask's order
    for classes in range(0, 1024, 7):
        found = [has_class(F16, const(bits(16), each), classes).value for each in patterns]
        assert found == [classes >> place & 1 for place in range(10)]


def outcomes(name, flags, *numbers):
    """Every result that the nondeterministic values allow, where they are few."""
    operands = [const(bits(32), raw(F32, each)) for each in numbers]
    (result,) = llvm.instruction(name, frozenset(flags.split()), (F32,) * len(numbers), F32).apply(*operands)
    free = list(variables([result]))
    rows = itertools.product((0, 1), repeat=len(free))
    return {int(evaluate([result], dict(zip(free, row, strict=True)))[0]) for row in rows}


def test_what_floats_leave_open():
    near_one, zeros = 1 + 2**-12, {raw(F32, 0.0), raw(F32, -0.0)}
    assert outcomes("llvm.fmuladd", "", near_one, near_one, -1) == {raw(F32, 2**-11), raw(F32, 2**-11 + 2**-24)}
    assert outcomes("llvm.minnum", "", 0.0, -0.0) == outcomes("fadd", "nsz", 1.0, -1.0) == zeros
    assert outcomes("llvm.maxnum", "", math.nan, 2.0) == {raw(F32, 2.0)}
    assert outcomes("fadd", "flush", 1e-40, 0.0) == {raw(F32, 1e-40), 0}


@pytest.mark.parametrize("flag", ["reassoc", "afn", "arcp", "inexact"])
def test_fast_math_puts_no_bound_on_a_quotient(flag):
    one = const(bits(32), raw(F32, 1.0))
    with tracing.tracing():
        (result,) = llvm.instruction("fdiv", frozenset([flag]), (F32, F32), F32).apply(one, one)
    assert result.param.kind == "overapproximation"


@pytest.mark.parametrize(("flags", "fuses"), [("contract", True), ("", False)])
def test_a_product_fuses_only_under_contract(flags, fuses):
    x = T.var(Symbol("x"), bits(32))
    multiply, add = (llvm.instruction(name, frozenset(flags.split()), (F32, F32), F32) for name in ("fmul", "fadd"))
    kinds = {each.param.kind for each in variables(add.apply(*multiply.apply(x, x), x))}
    assert ("fusion" in kinds) == fuses


@pytest.mark.parametrize(
    ("name", "flags", "kind"), [("frem", "", F32), ("add", "exact", bits(8)), ("add", "", F32), ("fadd", "", bits(32))]
)
def test_what_has_no_model_is_refused(name, flags, kind):
    with pytest.raises(llvm.UnknownInstruction, match=name):
        llvm.instruction(name, frozenset(flags.split()), (kind, kind), kind)
