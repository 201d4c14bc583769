"""What a launch's result says, by either compiler and from PTX; and what a mistake in one is told."""

import runpy
from pathlib import Path

import pytest

from gpuspec import f32, integer, s32, u32
from warpproof import assume, buffer, claim, kernel, prove

CASES = Path(__file__).parent / "cases"
SOURCE = CASES / "safety.cu"
PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry mark(.param .u64 out, .param .u32 count) {
  .reg .pred %p;
  .reg .b32 %i, %n;
  .reg .b64 %at, %offset;
  mov.u32 %i, %ctaid.x;
  ld.param.u32 %n, [count];
  setp.ge.u32 %p, %i, %n;
  @%p ret;
  ld.param.u64 %at, [out];
  mul.wide.u32 %offset, %i, 4;
  add.u64 %at, %at, %offset;
  st.global.u32 [%at], %i;
  ret;
}
"""


@pytest.fixture(scope="module")
def result_of(nvrtc):
    claims = runpy.run_path(str(CASES / "safety.py"))
    return lambda name, **options: prove(claims[name], timeout=300, **options)


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def sizes(result):
    return {name: int(value, 16) for name, value in result.counterexample.inputs.items() if isinstance(value, str)}


def test_an_overrun_has_the_least_size_and_its_place(result_of):
    result = result_of("unguarded_tail")
    fault = result.counterexample.launch
    assert sizes(result) == {"n": 1}
    assert (fault.kernel, fault.grid, fault.block) == ("halve<false>", [1, 1, 1], [128, 1, 1])
    assert (fault.buffer, fault.index, fault.length) == ("x", 1, 1)
    assert [(each.block, each.thread) for each in fault.threads] == [([0, 0, 0], [1, 0, 0])]
    assert result.counterexample.location.line == line_of("x[i] *= 0.5f")


def test_a_race_names_both_threads(result_of):
    result = result_of("stride_of_one_block")
    assert sizes(result) == {"n": 65, "blocks": 2}
    threads = result.counterexample.launch.threads
    assert sorted(each.block[0] for each in threads) == [0, 1]
    assert {each.location.line for each in threads} == {line_of("x[i] += 1")}


def test_a_wrapped_index_says_where(result_of):
    result = result_of("narrow_row_index")
    found = sizes(result)
    assert (found["rows"], found["cols"]) == (32769, 65535)
    assert result.counterexample.launch.index < 0
    assert result.counterexample.launch.wrapped.line == line_of("Index(blockIdx.x) * cols")


def test_a_fault_of_the_launch_itself_is_at_its_line_in_the_claim(result_of):
    place = result_of("quads_leave_a_tail").counterexample.location
    assert (Path(place.file).name, place.text[:15]) == ("safety.py", 'K["copy_quads"]')


def test_a_proof_lists_what_it_checked(result_of):
    checked = result_of("wide_row_index").checked
    assert {"bounds", "alignment", "races within and between blocks", "that all of x is written"} <= set(checked)


def test_a_proof_names_a_loop_that_may_not_end(result_of):
    caveats = result_of("compare_and_swap_with_a_plain_seed").caveats
    assert any("not shown that a loop ends" in each and "safety.cu" in each for each in caveats)


def test_nvcc_gives_the_same_verdicts(nvcc, result_of):
    results = [result_of(name, compiler="nvcc") for name in ("nested_struct_with_padding", "unguarded_tail")]
    assert [each.verdict for each in results] == ["proved", "refuted"]
    assert "nvcc" in results[0].tools


@pytest.mark.parametrize(("extra", "verdict"), [(0, "proved"), (1, "refuted")])
def test_an_entry_of_a_ptx_file(tmp_path, extra, verdict):
    (tmp_path / "mark.ptx").write_text(PTX)

    @claim
    def marks(n: u32):
        assume((n >= 1) & (n < 1 << 30))
        kernel(tmp_path / "mark.ptx", "mark")[integer(n) + 5, 1](buffer(u32, n, "out"), n + extra)

    assert prove(marks).verdict == verdict


def test_an_unknown_names_the_check_its_line_and_how_far_it_holds(nvrtc, tmp_path):
    (tmp_path / "walk.cu").write_text(
        "__global__ void walk(int* x, unsigned n) {\n"
        "  unsigned at = 0;\n"
        "#pragma unroll 1\n"
        "  for (unsigned i = 0; i < n; ++i) at = at < 1000 ? at + 2 : 0;\n"
        "  if (n > 100) x[at % 2] = 0;\n"
        "}\n"
    )

    @claim
    def walks(n: u32):
        kernel(tmp_path / "walk.cu", "walk")[1, 1](buffer(s32, 1), n)

    result = prove(walks, timeout=300)
    assert result.verdict == "unknown"
    assert "out of bounds" in result.message
    assert "all sizes below n = 101" in result.message
    assert result.message_location.line == 5


halve = kernel(SOURCE, "halve<true>")
MISTAKES = {
    "takes 2 arguments (pointer, s32), and 1 are given": lambda: halve[1, 32](buffer(f32, 1)),
    "is a Python float, but the kernel takes s32: write s32(x)": lambda: halve[1, 32](buffer(f32, 1), 1.5),
    "pass a buffer(...), or None for null": lambda: halve[1, 32](4, 1),
    "does not fit its s32": lambda: halve[1, 32](buffer(f32, 1), 1 << 31),
    "give a length from 0": lambda: buffer(f32, -1),
    'role is "in", "out", "inout" or "scratch"': lambda: buffer(f32, 1, "output"),
    "a buffer's type is one of whole bytes": lambda: buffer(float, 1),
    "as in halve<true>[blocks, 256](...)": lambda: halve(buffer(f32, 1), 1),
    "write a launch as k[grid, block](...)": lambda: halve[1](buffer(f32, 1), 1),
    "Name one __global__ function": lambda: kernel(SOURCE, "havle<true>", defines=["ALONE"])[1, 1](),
    "use cuda_function": lambda: kernel(SOURCE, "not_a_kernel", defines=["APART"])[1, 1](1),
}


@pytest.mark.parametrize("advice", MISTAKES)
def test_a_mistake_is_told_what_to_write(nvrtc, advice):
    @claim
    def mistaken():
        MISTAKES[advice]()

    result = prove(mistaken, timeout=300)
    assert result.verdict == "error"
    assert advice in result.message
