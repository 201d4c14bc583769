"""Which opcodes are understood, what results say about them, and how plain their terms stay."""

import numpy as np
import pytest

from gpuspec import UndefinedError, f32, ptx, tracing, u32
from gpuspec.terms import BOOL, Symbol, bits, const, variables
from gpuspec.terms import build as T

A, B, C = (T.var(Symbol(name), bits(32)) for name in "abc")


def word(value):
    return const(bits(32), value)


def apply(opcode, *sources):
    return ptx.instruction(opcode, len(sources)).apply(*sources)[0]


@pytest.mark.parametrize(
    "opcode",
    [
        "", "mma.sync", "add", "add.u8", "add.sat.u32", "add.rn.rz.f32", "add.rn.rn.f32", "add.ftz.f64", "add.s32.s32",
        "mul.s32", "div.f32", "fma.rn.oob.f16", "cvt.rs.f16x2.f32", "cvt.rn.e4m3x2.f32", "cvt.f16.f32", "setp.lt.b32",
        "prmt.b32.f4e.b4e", "max.abs.f16", "add.u32.", "shfl.sync.up.b32",
    ],
)  # fmt: skip
def test_nothing_is_half_understood(opcode):
    with pytest.raises(ptx.UnknownInstruction):
        ptx.instruction(opcode)


def test_modifiers_may_come_in_any_order():
    first, second = "cvt.rn.satfinite.relu.e4m3x2.f32", "cvt.relu.satfinite.rn.e4m3x2.f32"
    assert apply(first, A, B) is apply(second, A, B)


def test_the_number_of_sources_picks_the_form():
    assert ptx.instruction("max.f32").architecture == "sm_75"
    assert ptx.instruction("max.f32", 3).architecture == "sm_100"
    assert ptx.instruction("addc.u32", 2).sources == (bits(32), bits(32), BOOL)
    with pytest.raises(ptx.UnknownInstruction, match="takes 2 or 3 sources, not 4"):
        ptx.instruction("max.f32", 4)


def test_every_form_gives_the_sorts_that_it_declares():
    for form in ptx.forms(every=True):
        results = form.apply(*[T.var(Symbol("x", serial=i), sort) for i, sort in enumerate(form.sources)])
        assert tuple(result.sort for result in results) == form.results, form.opcode


def test_a_source_of_another_width_is_refused():
    with pytest.raises(TypeError, match=r"add\.u64 takes"):
        ptx.instruction("add.u64").apply(A, B)


@pytest.mark.parametrize(
    "opcode, note",
    [("add.rn.f32", None), ("add.rn.f32x2", "unchecked on hardware"), ("rcp.approx.f32", "error bound")],
)
def test_a_trace_notes_the_model_and_what_it_trusts(opcode, note):
    form = ptx.instruction(opcode)
    with tracing.tracing() as trace:
        form.apply(*[T.var(Symbol("x"), sort) for sort in form.sources])
    assert list(trace.models) == [f"ptx.{opcode}"]
    assert [note in trusted for trusted in trace.trusts] == [True] * (note is not None)


def test_constant_operands_leave_plain_terms():
    assert apply("prmt.b32", A, B, word(0x7654)) is B
    assert apply("prmt.b32.f4e", A, B, word(0)) is A
    assert apply("shf.r.wrap.b32", A, B, word(32)) is A
    assert apply("shf.l.clamp.b32", A, B, word(40)) is A
    assert apply("lop3.b32", A, B, C, const(bits(8), 0x96)) is T.xor(A, T.xor(B, C))
    assert apply("lop3.b32", A, B, C, const(bits(8), 0xCC)) is B
    assert apply("bfe.s32", A, word(8), word(8)) is T.resize(T.extract(A, 8, 8), 32, signed=True)
    assert apply("div.u32", A, word(7)) is T.udiv(A, word(7))
    assert apply("mul.hi.u32", A, B) is T.extract(T.mul(T.resize(A, 64), T.resize(B, 64)), 32, 32)


def test_the_lanes_of_a_float_sum_share_their_value():
    def value(opcode, x, y):
        return f32.of(apply(opcode, x, y)).number

    for opcode in ("add.f32", "add.ftz.f32", "mul.rn.ftz.f32", "max.f32"):
        assert value(opcode, apply(opcode, A, B), C) is value(opcode, C, apply(opcode, B, A))


def test_a_carry_read_as_a_borrow_is_open():
    _, borrow = ptx.instruction("sub.cc.u32").apply(A, B)
    _, carry = ptx.instruction("add.cc.u32").apply(A, B)

    def kinds(opcode, flag):
        return {variable.param.kind for variable in variables([apply(opcode, A, B, flag)])}

    assert kinds("subc.u32", borrow) == kinds("addc.u32", carry) == {"input"}
    assert kinds("addc.u32", borrow) == {"input"}
    assert "overapproximation" in kinds("subc.u32", carry) & kinds("subc.u32", T.ite(T.bit(C, 0), carry, borrow))


def test_evaluate_says_what_is_wrong_with_its_arguments():
    with pytest.raises(UndefinedError, match="division by zero"):
        ptx.evaluate("div.u32", 1, 0)
    with pytest.raises(OverflowError, match="write 0xffffffff"):
        ptx.evaluate("neg.s32", -1)
    with pytest.raises(TypeError, match="must be uint32, not float32"):
        ptx.evaluate("neg.f32", np.ones(2, np.float32))
    with pytest.raises(TypeError, match="carry flag"):
        ptx.evaluate("addc.u32", 1, 2)
    with pytest.raises(ptx.UnknownInstruction):
        ptx.evaluate("shfl.sync.up.b64", 0, 0, 0)


def test_evaluate_takes_typed_values_as_their_bits():
    assert ptx.evaluate("sub.s32", f32.of(A), u32.of(B)).term is T.sub(A, B)


@pytest.mark.parametrize(
    "op, kind, operands, new",
    [
        ("inc", "u32", (4, 5), 5), ("inc", "u32", (5, 5), 0), ("dec", "u32", (0, 5), 5), ("dec", "u32", (6, 5), 5),
        ("dec", "u32", (5, 5), 4), ("cas", "b32", (1, 1, 9), 9), ("cas", "b32", (1, 2, 9), 1),
        ("min", "s32", (1, -1), -1), ("min", "u32", (1, -1), 1), ("xor", "b32", (3, 5), 6), ("add", "s32", (-1, 3), 2),
        ("add", "f16x2", (0x3C000001, 0x3C000001), 0x40000002), ("exch", "b32", (1, 2), 2),
    ],
)  # fmt: skip
def test_atomics(op, kind, operands, new):
    assert ptx.atomic(op, kind, *map(word, operands)) is word(new)


def test_an_atomic_float_add_flushes_only_in_global_memory():
    assert ptx.atomic("add", "f32", word(1), word(1), space="global") is word(0)
    assert ptx.atomic("add", "f32", word(1), word(1), space="shared") is word(2)
    assert ptx.atomic("add", "f32", word(1), word(1)).value is None
    with pytest.raises(ptx.UnknownInstruction):
        ptx.atomic("inc", "f32", A, B)
