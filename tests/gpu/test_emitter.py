"""Emitted CUDA against the NumPy evaluator, for every operation."""

import numpy as np
import pytest

from gpuspec import bf16, f16, f32, f64, uint
from gpuspec.evaluator import Program
from gpuspec.terms import BOOL, F32, F64, INT, Op, Symbol, bits, const, floating, postorder
from gpuspec.terms import build as T
from gpuspec.terms.scalar import ELEMENTARY
from spec.terms.random_terms import wrapping_dot
from warpproof.core.errors import Unsupported
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.gpu import emitter
from warpproof.gpu.real import translation_unit

COUNT = 1024
ROUNDINGS = ("rn", "rna", "rz", "rm", "rp")


def integer_terms(width):
    halves = [[uint(min(width, 64)).variable(f"{name}{i}") for i in range(2)] for name in "ab"]
    a, b = (T.resize(T.concat(high.term, low.term), width) for high, low in halves)
    small = T.and_(b, const(b.sort, 255))
    roots = [build(a, b) for build in (T.eq, T.and_, T.or_, T.xor, T.add, T.sub, T.mul, T.slt, T.ult)]
    roots += [build(a, b) for build in (T.udiv, T.urem, T.sdiv, T.srem, T.umin, T.umax, T.smin, T.smax)]
    roots += [build(a, count) for build in (T.shl, T.lshr, T.ashr) for count in (b, small)]
    roots += [wrapping_dot(a, a, b)] if width == 32 else []
    roots += [build(a) for build in (T.not_, T.clz, T.popc, T.brev)]
    roots += [T.resize(a, 128, signed=True), T.resize(a, 128), T.extract(a, 2, 3), T.ite(T.not_(T.bit(b, 0)), a, b)]
    roots += [T.tagged("label", a, b), T.xor(T.bit(a, 0), T.bit(b, 1)), T.add(a, const(a.sort, -3))]
    if width <= 40:
        x, y = T.signed_value(a), T.sub(T.unsigned_value(b), const(INT, 9))
        wholes = [T.add(x, y), T.mul(x, y), T.floordiv(T.mul(x, x), y), T.floordiv(y, x), T.ite(T.slt(x, y), x, y)]
        roots += [T.wrap(whole, 100) for whole in wholes]
    if width <= 64:
        for kind in (f16, f32, f64):
            modes = [mode for mode in ROUNDINGS if (kind, mode) != (f64, "rna")]
            roots += [T.int_to_float(kind.format, a, mode, signed=s) for mode in modes for s in (False, True)]
    return [value for pair in halves for value in pair], roots


def float_terms(kind):
    values = [kind.variable(name) for name in "abc"]
    a, b, c = (value.number for value in values)
    roots = [build(a, b) for build in (T.eq, T.fmin, T.fmax, T.flt, T.fle, T.feq)]
    roots += [T.fneg(a), T.fabs(a), T.is_nan(a), T.to_bits(T.fadd(a, const(a.sort, -1.5)), values[1].term)]
    for mode in ROUNDINGS:
        if (kind, mode) != (f64, "rna"):
            roots += [
                T.fadd(a, b, mode),
                T.fmul(a, b, mode),
                T.fdiv(a, b, mode),
                T.fsqrt(a, mode),
                T.ffma(a, b, c, mode),
            ]
        roots += [T.fround(a, mode), *(T.fconvert(sort, a, mode) for sort in (f16.format, floating(9, 4), F32, F64))]
        roots += [T.float_to_int(width, a, mode, signed=s) for width in (7, 32, 64) for s in (False, True)]
    # Two libraries' doubles differ in the last bit, which a half does not show.
    return values, roots + [T.elementary(name, a) for name in ELEMENTARY if kind is f16]


def words(root):
    if root.sort.kind == "float":
        root = T.to_bits(root, const(bits(root.sort.width), 0))
    whole = T.from_bool(root, bits(1)) if root.sort is BOOL else root
    return [T.extract(whole, low, min(64, whole.sort.width - low)) for low in range(0, whole.sort.width, 64)]


def differing(device, values, roots):
    roots = [word for root in roots for word in words(root)]
    batch = Batch(Draws(0, "").columns([(type(value), [value.term]) for value in values], COUNT), COUNT)
    code = emitter.Emitter()
    for slot, value in enumerate(values):
        code.bind(value.term, f"inputs[{slot * COUNT} + row]")
    for slot, root in enumerate(roots):
        code.write(f"outputs[{slot * COUNT} + row] = {code.name(root)};")
    kernel = 'namespace wp_terms { extern "C" __global__ void run(const u64* inputs, u64* outputs) {\n'
    kernel += f"const u32 row = blockIdx.x * blockDim.x + threadIdx.x;\n{code.text()} }} }}"
    inputs = np.array([batch.columns[value.term] for value in values], np.uint64)
    module = device.load(translation_unit("", kernel), "terms.cu", CompileOptions())
    _, outputs = module.launch("run", COUNT // 64, [64], inputs, np.zeros((len(roots), COUNT), np.uint64))
    wanted = batch.run(Program(roots))
    return [root for root, got, right in zip(roots, outputs, wanted, strict=True) if (got != right).any()]


@pytest.mark.parametrize("width", [5, 32, 40, 64, 100, 128])
def test_integer_operations(device, width):
    assert differing(device, *integer_terms(width)) == []


@pytest.mark.parametrize("kind", [f16, bf16, f32, f64])
def test_float_operations(device, kind):
    assert differing(device, *float_terms(kind)) == []


def test_the_cases_cover_every_operation():
    covered = {term.op for term in postorder([*integer_terms(32)[1], *integer_terms(100)[1], *float_terms(f16)[1]])}
    assert set(Op) - covered == {Op.ELEMENT}


def test_a_fault_that_flushes_subnormals_is_caught(device, monkeypatch):
    flushing = emitter.prelude().replace("double(u32(fraction)) *", "0 *")
    monkeypatch.setattr("warpproof.gpu.real.prelude", lambda: flushing)
    x = f16.variable("x")
    assert differing(device, [x], [T.fconvert(F32, x.number)])


def test_what_a_gpu_cannot_hold_is_refused():
    wide = T.unsigned_value(T.var(Symbol("x", "unspecified"), bits(64)))
    for term in (
        T.mul(wide, wide),
        T.var(Symbol("n", "unspecified"), INT),
        const(bits(129), 1),
        f32.variable("x").term,
    ):
        with pytest.raises(Unsupported):
            emitter.Emitter().name(term)
