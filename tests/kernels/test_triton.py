"""Launches of Triton kernels."""

import random
import re

import pytest

from gpuspec import f16, f32, integer, s32, s64, same_bits
from warpproof import arbitrary, assume, buffer, claim, kernel, prove

triton = pytest.importorskip("triton", reason="needs warpproof[triton]")
tl = triton.language
SLACK = tl.constexpr(0)


def outcome(body, timeout=600):
    result = prove(claim(body), timeout=timeout)
    return result.counterexample if result.verdict == "refuted" else result


def blocks(n, size):
    return (integer(n) + size - 1) // size


@triton.jit
def copy(x, y, n, BLOCK: tl.constexpr, EXTRA: tl.constexpr = 0, STEP: tl.constexpr = 1):
    i = tl.program_id(0) * (BLOCK // STEP) + tl.arange(0, BLOCK)
    mask = i < n + EXTRA + SLACK
    tl.store(y + i, tl.load(x + i, mask=mask) + tl.program_id(0) * (STEP - 1), mask=mask)


def launch_copy(n, decorated=copy, grid=None, **keywords):
    assume((n >= 1) & (n <= 1 << 20))
    x, y = buffer(s32, n, "in"), buffer(s32, n, "out")
    kernel(decorated)[grid or (lambda meta: (blocks(meta["n"], meta["BLOCK"]),))](x, y, n, **keywords)
    return x, y


def test_a_masked_copy_is_proved_with_its_values():
    def copies(n: s32):
        x, y = launch_copy(n, BLOCK=256)
        i = arbitrary(s32, "i")
        assume((i >= 0) & (i < n))
        return same_bits(x[i], y[i])

    result = outcome(copies)
    assert (result.verdict, result.tools["triton"]) == ("proved", triton.__version__)


def test_a_failure_names_the_python_line():
    def overruns(n: s32):
        launch_copy(n, BLOCK=1024, EXTRA=1)

    example = outcome(overruns)
    assert (example.cause, example.location.file) == ("bounds", __file__)
    assert example.location.text.startswith("tl.store(y + i")
    assert example.launch.index == example.launch.length


def test_tiles_that_overlap_race():
    def overlaps(n: s32):
        launch_copy(n, grid=(blocks(n, 512),), BLOCK=1024, STEP=2)

    assert outcome(overlaps).cause == "race"


def test_a_tile_that_is_left_out_is_unwritten():
    def rounds_down(n: s32):
        assume(n >= 1024)
        launch_copy(n, grid=(integer(n) // 1024,), BLOCK=1024)

    example = outcome(rounds_down)
    assert (example.cause, example.launch.index) == ("unwritten", 1024)


def test_a_global_is_read_anew(monkeypatch):
    def copies(n: s32):
        assume(n == 5)
        launch_copy(n, BLOCK=128)

    assert outcome(copies).verdict == "proved"
    monkeypatch.setitem(globals(), "SLACK", tl.constexpr(1))
    assert outcome(copies).cause == "bounds"


@triton.jit
def mark(y, n, WHEN: tl.constexpr):
    """Overruns only in the code of one specialisation."""
    if WHEN == "one":
        special: tl.constexpr = not isinstance(n, tl.tensor)
    elif WHEN == "wide":
        special: tl.constexpr = isinstance(n, tl.tensor) and n.dtype == tl.int64
    else:
        special: tl.constexpr = tl.target_info.cuda_capability_geq(9)
    tl.store(y + (1 if special else 0), 0)


@pytest.mark.parametrize(("when", "least"), [("one", 1), ("wide", 1 << 31)])
def test_each_specialisation_is_covered(when, least):
    def marks(n: s64):
        assume(n >= 0)
        kernel(mark)[(1,)](buffer(s32, 1, "out"), n, when)

    assert least <= int(outcome(marks).inputs["n"], 16) <= least + 1


@pytest.mark.parametrize(("arch", "verdict"), [("sm_80", "proved"), ("sm_90", "refuted")])
def test_a_kernel_that_asks_for_its_target_is_told_the_claims(arch, verdict):
    def marks():
        kernel(mark, arch=arch)[(1,)](buffer(s32, 1, "out"), 0, "hopper")

    assert prove(claim(marks), timeout=600).verdict == verdict


@triton.jit(do_not_specialize=["b"], do_not_specialize_on_alignment=["c"])
def scalars(a, b, c, d: tl.int64):
    pass


def test_an_example_is_specialised_as_every_value_of_its_case():
    from gpuspec.terms import INT, const
    from warpproof.compiled.triton_cases import integer_choices
    from warpproof.frontends.triton.binding import Binder

    binder, rng = Binder(scalars, "sm_90"), random.Random(0)
    edges = [sign * (1 << bits) + step for sign in (1, -1) for bits in range(65) for step in (-16, -1, 0, 1, 8)]
    for value in edges + [rng.randrange(-(1 << 63), 1 << 64) >> rng.randrange(64) for _ in range(200)]:
        if -(1 << 63) <= value < 1 << 64:
            (example,) = [each.example for each in integer_choices(const(INT, value)) if each.when.value]
            ours, its = (binder.specialise(dict.fromkeys("abcd", each), {}).choices for each in (example, value))
            assert ours == its


@triton.jit
def vectors(x, y, at):
    i = tl.multiple_of(at + tl.arange(0, 512), 4)
    tl.store(y + tl.arange(0, 512), tl.load(x + i))


def test_a_pointer_is_specialised_on_its_alignment_and_a_false_hint_is_found():
    def moved(skip: s32):
        assume((skip >= 0) & (skip <= 8))
        kernel(vectors)[(1,)](buffer(f32, 520, "in") + skip, buffer(f32, 512, "out"), 0)

    def hinted(at: s32):
        assume((at >= 2) & (at <= 8))
        kernel(vectors)[(1,)](buffer(f32, 520, "in"), buffer(f32, 512, "out"), at)

    assert outcome(moved).verdict == "proved"
    assert outcome(hinted).cause == "alignment"


def test_every_config_of_an_autotuner_is_covered():
    configs = [triton.Config({"BLOCK": 128, "EXTRA": 0}), triton.Config({"BLOCK": 256, "EXTRA": 1})]

    def tuned(n: s32):
        assume(n == 5)
        launch_copy(n, triton.autotune(configs, key=["n"])(copy))

    assert outcome(tuned).inputs["config of copy"] == "0x1"


def test_a_heuristic_is_followed_for_every_size():
    guessing = triton.heuristics({"EXTRA": lambda given: given["n"] % 100 == 77})(copy)

    def guessed(n: s32):
        launch_copy(n, guessing, BLOCK=128)

    assert int(outcome(guessed).inputs["n"], 16) == 77


@triton.jit
def product(a, b, c, K, BLOCK: tl.constexpr):
    m, n = tl.arange(0, BLOCK)[:, None], tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, K, BLOCK):
        total = tl.dot(tl.load(a + m * K + k + n), tl.load(b + (k + m) * BLOCK + n), total)
    tl.store(c + m * BLOCK + n, total)


def launch_product(steps, arch, size):
    assume((steps >= 1) & (steps <= 1000))
    a, b = (buffer(f16, integer(steps) * size * size, "in") for _ in range(2))
    kernel(product, arch=arch)[(1,)](a, b, buffer(f32, size * size, "out"), steps * size, BLOCK=size)


@pytest.mark.parametrize(("arch", "size"), [("sm_80", 32), ("sm_90", 64)])
def test_a_pipelined_product_is_proved(arch, size):
    def multiplies(steps: s32):
        launch_product(steps, arch, size)

    assert outcome(multiplies).verdict == "proved"


@pytest.mark.parametrize(
    ("arch", "size", "wait"),
    [
        ("sm_80", 32, r"cp\.async\.wait_group"),
        pytest.param("sm_90", 64, r"cp\.async\.wait_group", marks=pytest.mark.slow),
        pytest.param("sm_90", 64, r"wgmma\.wait_group", marks=pytest.mark.slow),
    ],
)
def test_a_pipelined_product_needs_its_wait(arch, size, wait, monkeypatch):
    assert without(wait, arch, size, monkeypatch).cause == "race"


def without(instruction, arch, size, monkeypatch):
    from warpproof.compiled import triton_kernels

    def edited(ptx, name, load=triton_kernels.loaded_ptx):
        return load(re.sub(f"{instruction}.*;", "", ptx, count=1), name)

    def multiplies(steps: s32):
        launch_product(steps, arch, size)

    monkeypatch.setattr(triton_kernels, "loaded_ptx", edited)
    return outcome(multiplies)


@triton.jit
def broken(y):
    tl.store(y, tl.arange(0, 3))


@pytest.mark.parametrize(
    ("launch", "said"),
    [
        (lambda x, n: kernel(copy)[(1,)](x, x, BLOCK=128), "copy takes (x, y, n, BLOCK, EXTRA, STEP)"),
        (lambda x, n: kernel(copy)[(1,)](x, x, n, BLOK=128), "did you mean BLOCK?"),
        (lambda x, n: kernel(copy)[1](x, x, n, BLOCK=128), "a Triton grid is a tuple"),
        (lambda x, n: kernel(copy)(x, x, n, BLOCK=128), "a launch needs its grid"),
        (lambda x, n: kernel(copy)[(1,)](x, x, 4, BLOCK=n), "at most 16 values"),
        (lambda x, n: kernel(copy)[(1,)](x, x, 4, BLOCK=128, num_ctas=2), "num_ctas=2 has no model"),
        (lambda x, n: kernel(copy, "copy"), "takes only arch="),
        (lambda x, n: kernel(copy, arch="gfx90a")[(1,)](x, x, 4, BLOCK=128), "NVIDIA's architectures"),
        (lambda x, n: kernel(broken)[(1,)](x), "range must be a power of 2"),
    ],
)
def test_a_mistake_says_what_to_write(launch, said):
    def mistaken(n: s32):
        launch(buffer(s32, 4), n)

    result = outcome(mistaken)
    assert result.verdict in ("error", "unsupported")
    assert said in result.message


def test_a_setting_that_replaces_the_code_is_refused(monkeypatch):
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")

    def copies(n: s32):
        launch_copy(n, BLOCK=128)

    assert "TRITON_KERNEL_OVERRIDE" in outcome(copies).message
