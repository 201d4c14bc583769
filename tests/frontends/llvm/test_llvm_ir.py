"""IR as a compiler might write it, read and run without one."""

import random

import pytest
from llvmlite import binding

from gpuspec import tracing
from gpuspec.terms import bits, const, evaluate, variables
from warpproof import UsageError
from warpproof.frontends.llvm.compiler import read_modules
from warpproof.frontends.llvm.parsing.module import Module
from warpproof.frontends.llvm.program import LlvmProgram
from warpproof.simt.launch import Launch
from warpproof.simt.machine import execute

X86 = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
AMD = "e-p:64:64-p1:64:64-p3:32:32-p5:32:32-i64:64-v16:16-v24:32-v48:64-v96:128-v192:256-n32:64-S32-A5-G1"


def module_of(text, layout=X86):
    return Module(str(binding.parse_assembly(f'target datalayout = "{layout}"\n{text}')), "the test's IR")


def function(body):
    """The body takes %x, and gives %r: both of 32 bits."""
    show = 'call void asm sideeffect "// warpproof.show", "n,n,r"(i64 4195329, i32 32, i32 %r)'
    return (
        f'define void @f(i32 %x) {{\nentry:\n{body}\n{show}\ncall void asm "// warpproof.results", ""()\nret void\n}}'
    )


def outcome(body, x):
    """The result, or the message of the first check that fails."""
    program = LlvmProgram(module_of(function(body)), "host", is_unoptimised=True)
    with tracing.tracing():
        launch = Launch(kernel="f", shape=(1, 1, 1), arguments=lambda _: [const(bits(32), x)], max_iterations=9)
        execution = execute(program, launch)
    for check in execution.checks:
        if evaluate([check.fails], dict.fromkeys(variables([check.fails]), 0))[0]:
            return f"{check.kind}: {check.message}"
    return execution.outputs[0].values[0].values.value


SWAP = """br label %loop
loop:
%a = phi i32 [1, %entry], [%b, %loop]
%b = phi i32 [2, %entry], [%a, %loop]
%i = phi i32 [0, %entry], [%j, %loop]
%j = add i32 %i, 1
%more = icmp ult i32 %i, %x
br i1 %more, label %loop, label %done
done:
%tens = mul i32 %a, 10
%r = add i32 %tens, %b"""
SHIFT = "%p = shl i32 1, %x\n"
VECTOR = "%v = bitcast i32 %x to <4 x i8>\n"
SHIFTS = VECTOR + "%w = shl <4 x i8> splat (i8 1), %v\n"
STORED = "%m = alloca i32\nstore i32 %x, ptr %m\n"
FLOAT = "%f = bitcast i32 %x to float\n"
NONZERO = VECTOR + "%c = icmp ne <4 x i8> %v, zeroinitializer\n"


@pytest.mark.parametrize(
    ("body", "x", "wanted"),
    [
        (SWAP, 2, 12),
        (SWAP, 3, 21),
        (SHIFT + "%c = icmp ult i32 %x, 32\n%r = select i1 %c, i32 %p, i32 7", 40, 7),
        (SHIFT + "%q = freeze i32 %p\n%r = and i32 %q, 0", 40, 0),
        (SHIFT + "%r = and i32 %p, 0", 40, "undefined: a shift's count"),
        (SHIFT + "%c = icmp eq i32 %p, 0\n%r = select i1 %c, i32 7, i32 7", 40, "undefined: a shift's count"),
        (SHIFT + "%q = or i32 %p, 1\n%unused = udiv i32 5, %q\n%r = add i32 0, 0", 40, "is a divisor"),
        (SHIFTS + "%e = extractelement <4 x i8> %w, i32 1\n%r = zext i8 %e to i32", 0x309, 8),
        (SHIFTS + "%r = bitcast <4 x i8> %w to i32", 0x309, "undefined: a shift's"),
        (VECTOR + "%e = extractelement <4 x i8> %v, i32 %x\n%r = zext i8 %e to i32", 4, "outside its vector"),
        (NONZERO + "%m = bitcast <4 x i1> %c to i4\n%r = zext i4 %m to i32", 0x50100, 6),
        (STORED + "%n = load i24, ptr %m\n%r = sext i24 %n to i32", 0x12800001, 0xFF800001),
        (STORED + "%r = load i32, ptr %m, !range !{i32 0, i32 2}", 2, "outside its type's"),
        ("%r = call range(i32 -1, 3) i32 @llvm.ctpop.i32(i32 %x)", 3, 2),
        ("%r = call range(i32 -1, 3) i32 @llvm.ctpop.i32(i32 %x)", 7, "outside its type's range"),
        ("%s = insertvalue {i8, [2 x i32]} poison, i32 %x, 1, 1\n%r = extractvalue {i8, [2 x i32]} %s, 1, 1", 5, 5),
        ("%r = bitcast float 0x7FF4000020000000 to i32", 0, 0x7FA00001),
        (FLOAT + "%g = fneg nnan float %f\n%r = bitcast float %g to i32", 0x7FC00000, "a NaN"),
        (FLOAT + "%g = frem float %f, 2.0\n%r = bitcast float %g to i32", 1, "no model of frem"),
        ("%r = add i32 %x, 1, !promise !{}", 1, "unsupported: there is no model of add with !promise"),
        ('call void @llvm.assume(i1 true) ["align"(ptr null, i64 8)]\n%r = add i32 %x, 1', 1, "no model"),
        ("%m = alloca i32, i32 %x\n%r = add i32 %x, 1", 1, "unsupported: there is no model of a local array"),
        ("%r = call i32 @llvm.amdgcn.workitem.id.x()", 1, "unsupported: there is no model of the function llvm.amdgcn"),
    ],
)  # fmt: skip
def test_meaning(body, x, wanted):
    got = outcome(body, x)
    assert got == wanted if isinstance(wanted, int) else wanted in str(got)


def random_type(draw, depth):
    if depth == 0 or draw.random() < 0.3:
        return draw.choice(
            ["i1", "i8", "i24", "i64", "i128", "half", "double", "ptr", "ptr addrspace(3)", "<3 x i16>", "<3 x float>"]
        )
    fields = ", ".join(random_type(draw, depth - 1) for _ in range(draw.randint(0, 3)))
    return draw.choice([f"{{{fields}}}", f"<{{{fields}}}>", f"[{draw.randint(0, 3)} x {random_type(draw, depth - 1)}]"])


@pytest.mark.parametrize("layout", [X86, AMD])
def test_layout_is_llvms(layout):
    draw = random.Random(1)
    text = "".join(f"@v{n} = external global {{i8, {random_type(draw, 3)}, i8}}\n" for n in range(300))
    ours, theirs, data = module_of(text, layout), binding.parse_assembly(text), binding.create_target_data(layout)
    for variable in theirs.global_variables:
        kind, real = ours.variable(variable.name).type, variable.global_value_type
        offsets = [data.get_element_offset(real, field) for field in range(3)]
        assert (ours.layout.size(kind), ours.layout.offsets(kind)[:3]) == (data.get_abi_size(real), offsets), str(real)


WHOLE = function(SWAP).encode()
BITCODE = binding.parse_assembly(function(SWAP)).as_bitcode()


def test_text_and_bitcode_are_read_alike():
    assert [each.function_names() for each in read_modules([WHOLE, BITCODE], "a.ll")] == [["f"], ["f"]]


@pytest.mark.parametrize(
    "data",
    [
        WHOLE[:200],
        WHOLE.replace(b"%tens, %b", b"%tens, %more"),
        WHOLE.replace(b"add i32 %i, 1", b"add i32 %r, 1"),
        b"\xff\xfe" + WHOLE,
        BITCODE[: len(BITCODE) // 8 * 4],
        BITCODE[:40] + bytes(reversed(BITCODE[40:])),
    ],
    ids=["cut text", "wrong type", "use before definition", "not UTF-8", "cut bitcode", "mangled bitcode"],
)
def test_damaged_ir_gets_a_message(data):
    with pytest.raises(UsageError, match=r"a\.ll is damaged.*: \S"):
        read_modules([data], "a.ll")
