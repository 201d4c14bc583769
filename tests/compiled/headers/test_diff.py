"""`diff` on pairs of functions whose verdicts are known. They share two headers, and so two compiles."""

import subprocess
from pathlib import Path

import pytest

from warpproof import UsageError
from warpproof.compiled.headers.requests import Request
from warpproof.core.options import CompileOptions, Options
from warpproof.replay.evaluation import named, options_of, replay_in_evaluator, tasks_of
from warpproof.run.header_commands import header_tasks
from warpproof.run.job import run_task

pytestmark = pytest.mark.usefixtures("libclang")
SHUFFLE = "__shfl_xor_sync(~0u, {}, {})"
# name: the verdict and words of its reason; the old version; the new, or None if it is the same. `F` is the name.
CASES = {
    "commuted": ("proved", "float F(float a, float x, float y) { return a * x + y; }",
                 "float F(float a, float x, float y) { return y + x * a; }"),
    "unfused": ("refuted the result", "float F(float a, float x, float y) { return fmaf(a, x, y); }",
                "float F(float a, float x, float y) { return __fmul_rn(a, x) + y; }"),
    "equal_operands": ("proved", "float F(unsigned char n) { return __fdividef(1, n % 8); }",
                       "float F(unsigned char n) { return __fdividef(1, n - (n >> 3 << 3)); }"),
    "other_approximation": ("refuted the result", "float F(float x) { return __sinf(x); }",
                            "float F(float x) { return __cosf(x); }"),
    "nan_as_bits": ("proved", "unsigned F(float a, float b) { return __float_as_uint(a + b); }",
                    "unsigned F(float a, float b) { float c = b; c += a; return __float_as_uint(c); }"),
    "zeros_differ": ("refuted the result", "float F(float x) { return -x; }", "float F(float x) { return 0 - x; }"),
    "both_divide": ("proved", "unsigned F(unsigned char a, unsigned char b) { return a / b * 2; }",
                    "unsigned F(unsigned char a, unsigned char b) { return a / b + a / b; }"),
    "guard_dropped": ("refuted only the new", "int F(unsigned i) { return i < 2 ? kTable[i] * 0 : 0; }",
                      "int F(unsigned i) { return kTable[i] * 0; }"),
    "assertion_dropped": ("refuted only the old", "int F(int a) { assert(a > 0); return a; }",
                          "int F(int a) { return a; }"),
    "both_assert": ("proved", "int F(int a) { assert(a > 0); return a / 2; }",
                    "int F(int a) { assert(a >= 1); return a >> 1; }"),
    "left_alone": ("refuted out differs", "void F(int a, int& out) { if (a) out = a; }",
                   "void F(int a, int& out) { out = a; }"),
    "by_reference": ("proved", "int F(int a) { return ~a; }", "int F(const int& b) { return b ^ -1; }"),
    "array_in_order": ("proved", "void F(float a, float* p) { p[0] = a; p[1] = -a; }",
                       "void F(float a, float* q) { q[1] = -a; q[0] = a; }"),
    "array_longer": ("refuted p[2] differs", "void F(int* p) { p[0] = p[1] = 0; }",
                     "void F(int* p) { p[0] = p[1] = p[2] = 0; }"),
    "array_indexed": ("proved", "void F(short* p, unsigned i) { p[i] ^= 1; }",
                      "void F(short* p, unsigned i) { p[i] += p[i] & 1 ? -1 : 1; }"),
    "array_elsewhere": ("refuted p[the index] differs", "void F(int* p, unsigned i) { p[i % 100000] = 1; }",
                        "void F(int* p, unsigned i) { p[i % 100001] = 1; }"),
    "address": ("proved", "bool F(char* p) { return (unsigned long)p % 16 == 0; }",
                "bool F(char* p) { return !((unsigned long)p << 60); }"),
    "fields_moved": ("proved", "Pair F(int a) { Pair p; p.x = a; p.y = 0; return p; }", None),
    "fields_by_place": ("refuted the result.", "Pair F(int a) { return {a, 0}; }", None),
    "spare_bits": ("proved", "Bits F(unsigned a) { Bits b; b.low = a; return b; }",
                   "Bits F(unsigned a) { Bits b; b.low = a & 7; return b; }"),
    "other_default": ("refuted with by left out", "int F(int a, int by = kStep) { return a ^ by; }", None),
    "new_default": ("proved", "unsigned F(unsigned a) { return a + 1; }",
                    "unsigned F(unsigned a, unsigned by = 1) { return a + by; }"),
    "other_table": ("refuted the result", "int F(unsigned i) { return kTable[i & 1]; }", None),
    "set_by_the_host": ("proved", "int F() { return setting | 1; }", "int F() { return ~(~setting & ~1); }"),
    "other_lane": ("refuted the result", f"int F(int v) {{ return {SHUFFLE.format('v', 1)}; }}",
                   f"int F(int v) {{ return {SHUFFLE.format('v', 2)}; }}"),
    "now_a_warp": ("refuted", "int F(int v) { return v; }", "int F(int v) { return __shfl_sync(~0u, v, 0); }"),
    "lane_of_an_array": ("unsupported several lanes", f"int F(const int* v) {{ return {SHUFFLE.format('*v', 1)}; }}",
                         f"int F(const int* v) {{ return {SHUFFLE.format('*v', 2)}; }}"),
    "thread": ("refuted", "int F() { return threadIdx.x / 32; }", "int F() { return threadIdx.x / 32 % 16; }"),
    "not_atomic": ("unsupported atomics", "void F(int* p) { atomicAdd(p, 1); }", "void F(int* p) { *p += 1; }"),
    "counts": ("unsupported it writes", "void F() { counter += 1; }", "void F() { counter += 2; }"),
    "widened": ("unsupported changed, from int to long", "int F(int a) { return a; }", "int F(long a) { return a; }"),
    "in_a_block": ("unsupported barrier", "int F(int p) { return __syncthreads_or(p); }",
                   "int F(int p) { return __syncthreads_and(p); }"),
    "same_in_a_block": ("proved", "int F(int p) { return __syncthreads_or(p); }", None),
    "same_loop": ("proved", "unsigned F(unsigned a, unsigned n) { while (n--) a = a * a + 1; return a; }", None),
    "other_loop": ("refuted", "unsigned F(unsigned a, unsigned n) { while (n--) a = a % 7 * a; return a; }",
                   "unsigned F(unsigned a, unsigned n) { do a = a % 7 * a; while (n--); return a; }"),
    "defined_elsewhere": ("unsupported elsewhere", "int F(int a) { return elsewhere(a); }", None),
    "now_initialised": ("refuted the result", "int F() { return scale; }", None),
    "other_base": ("refuted the result", "int F(Tuple t) { return t.Leaf<kStep>::value; }", None),
    "other_union": ("refuted the result", "int F(Unions u) { return kStep == 1 ? u.a : u.b; }", None),
    "value_in_a_type": ("unsupported type of the result changed", "Int<kStep> F() { return {}; }", None),
    "other_member": ("unsupported fields of Holder changed", "Holder F() { return {}; }", None),
    "moved_into": ("refuted out differs", "void F(int&& out) { out = kStep; }", None),
    "removed": ("skipped only in the old", "int F() { return 0; }", ""),
    "added": ("skipped only in the new", "", "int F() { return 0; }"),
}  # fmt: skip
SHARED = """#include <cassert>
struct Bits {{ unsigned low : 3; }};
__constant__ int setting;
__constant__ int scale = {1} - 1;
__device__ int counter;
template <int> struct Int {{}};
template <int> struct Leaf {{ int value; }};
struct Holder {{ Leaf<{1}> leaf; }};
constexpr auto doubled = [](int x) {{ return x * {1}; }};
struct Tuple : Leaf<1>, Leaf<2> {{}};
struct Unions {{ union {{ int a; }}; union {{ int b; }}; }};
__device__ int elsewhere(int);
struct Start {{ int at = {1}; Start() = default; }};
struct Pair {{ int {0}; }};
constexpr unsigned kStep = {1};
__constant__ const int kTable[] = {{1, kStep}};
namespace a {{ __device__ inline int twin(int x) {{ return x; }} }}
namespace a {{ __device__ inline int twin(float) {{ return kStep; }} }}
namespace b {{ __device__ inline int twin(int) {{ return kStep; }} }}
template <class T> __device__ T step(T) {{ return {2}; }}
template <class T> __device__ T unnamed(T) {{ return {3}; }}
template <class... T> __device__ int nth(T... each) {{ int all[] = {{each...}}; return all[kStep - 1]; }}
template <class T> __device__ T same(T x) {{ return x; }} __device__ inline int beside() {{ return kStep; }}
__device__ inline int load(const int*) {{ return 0; }}
__device__ inline int load(const volatile int*) {{ return kStep; }}
struct Cell {{
  int value;
  __device__ int take() & {{ return 0; }}
  __device__ int take() && {{ return kStep; }}
  __device__ int peek() {{ return 0; }}
  __device__ int peek() volatile {{ return kStep; }}
  __device__ void add(const Cell& other) {{ value ^= kStep, value ^= other.value ^ kStep; }}
}};
"""


def decided(request, options=None, keyword=""):
    tasks = header_tasks(request, [options or CompileOptions()], keyword).tasks
    return {task.draft.name: run_task(task, Options(timeout=200)) for task in tasks}


def diff(*headers, **more):
    return Request(command="diff", headers=tuple(map(Path, headers)), **more)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    for name, shared in (("old", ("x, y", 1, "T(256)", 1)), ("new", ("y, x", 2, "T(0)", 2))):
        bodies = {key: old if name == "old" or new is None else new for key, (_, old, new) in CASES.items()}
        lines = [f"__device__ inline {body.replace('F(', f'{key}(')}" for key, body in bodies.items() if body]
        write(folder, {f"{name}.cuh": SHARED.format(*shared) + "\n".join(lines)})
    instances = ("step<char>", "step<int>", "nth<int, int>", "same<int>")
    return decided(diff(folder / "old.cuh", folder / "new.cuh", instances=instances))


@pytest.mark.parametrize("name", CASES)
def test_each_pair_has_its_verdict(results, name):
    result, (verdict, _, words) = results[name], CASES[name][0].partition(" ")
    assert result.verdict == verdict, result.message
    assert words in (result.counterexample.message if result.counterexample else result.message)


def test_overloads_and_instances_have_results_of_their_own(results):
    others = {name: result.verdict for name, result in results.items() if name not in CASES and "Cell" not in name}
    assert others == {
        "doubled": "skipped",
        "Start::Start": "refuted",
        "twin[a::int]": "proved",
        "twin[float]": "refuted",
        "twin[b::int]": "refuted",
        "step[char]": "proved",
        "step[int]": "refuted",
        "unnamed": "skipped",
        "nth[int, int]": "refuted",
        "same[int]": "proved",
        "beside": "refuted",
        "load[const int *]": "proved",
        "load[const volatile int *]": "refuted",
    }
    members = [result.verdict for name, result in results.items() if "Cell" in name]
    assert members == ["proved", "refuted", "proved", "refuted", "proved"]
    assert results["unnamed"].message.startswith("its text changed, but it is a template")


def test_a_result_says_what_it_paired_and_left_out(results):
    assert any("same nondeterministic value" in note for note in results["commuted"].trusts)
    assert any("both versions fail" in note for note in results["both_assert"].caveats)
    assert not results["by_reference"].caveats


def test_an_object_is_taken_not_to_overlap_an_argument(results):
    assert "this, other were taken not to overlap" in results["Cell::add"].caveats


def test_a_counterexample_has_both_results_and_replays(results):
    saved = results["other_table"]
    assert (saved.counterexample.wanted.bits, saved.counterexample.got.bits) == ("0x1", "0x2")
    task = named(tasks_of(tuple(saved.command), None, options_of(saved)), saved.name)
    assert replay_in_evaluator(task, saved.counterexample).verdict == "refuted"


USES_AN_INCLUDE = {"include/lib/a.cuh": "#include <lib/b.h>\n__device__ inline int f() { return kValue; }"}
QUICK = {"debug_build": False}


@pytest.mark.slow
def test_each_release_reads_its_own_includes(tmp_path):
    for release in (1, 2):
        write(tmp_path / f"v{release}", USES_AN_INCLUDE | {"include/lib/b.h": f"constexpr int kValue = {release};"})
    request = diff(*(tmp_path / f"v{release}/include/lib/a.cuh" for release in (1, 2)))
    assert decided(request, CompileOptions(include_dirs=(tmp_path / "v2/include",), **QUICK))["f"].verdict == "refuted"
    write(tmp_path, {"installed/lib/b.h": "constexpr int kValue = 2;"})
    with pytest.raises(UsageError, match=r"both versions would read .*installed/lib/b.h.* pass -I .*v1/include$"):
        decided(request, CompileOptions(include_dirs=(tmp_path / "installed",), **QUICK))


@pytest.mark.slow
def test_a_saved_copy_shares_the_includes_and_the_result_says_so(tmp_path):
    write(tmp_path, USES_AN_INCLUDE | {"include/lib/b.h": "constexpr int kValue = 1;"})
    write(tmp_path, {"saved/a.cuh": USES_AN_INCLUDE["include/lib/a.cuh"]})
    options = CompileOptions(include_dirs=(tmp_path / "include", tmp_path / "include/lib"), **QUICK)
    result = decided(diff(tmp_path / "saved/a.cuh", tmp_path / "include/lib/a.cuh"), options)["f"]
    assert result.verdict == "proved"
    assert any(note.startswith("both versions read the same") and "lib/b.h" in note for note in result.trusts)


@pytest.mark.slow
def test_a_revision_brings_its_includes_and_shares_what_git_ignores(tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words], cwd=tmp_path, check=True)

    made = {".gitignore": "made.h", "include/made.h": "#define BASE 10", "include/lib/value.txt": "1"}
    value = '#include <made.h>\nconstexpr int kValue = BASE +\n#include "value.txt"\n;'
    write(tmp_path, USES_AN_INCLUDE | made | {"include/lib/b.h": value})
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(*words)
    write(tmp_path, {"include/lib/value.txt": "2"})
    header, options = tmp_path / "include/lib/a.cuh", CompileOptions(include_dirs=(tmp_path / "include",), **QUICK)
    example = decided(diff(header, revision="HEAD"), options)["f"].counterexample
    assert (int(example.wanted.bits, 16), int(example.got.bits, 16)) == (11, 12)
    git("mv", "include/lib/b.h", "b.h")
    git("commit", "-qm", "Second")
    write(tmp_path, {"moved/lib/b.h": "constexpr int kValue = 3;"})
    git("add", "moved")
    with pytest.raises(UsageError, match=r"would read .*moved/lib/b.h from the working tree"):
        decided(diff(header, revision="HEAD"), CompileOptions(include_dirs=(tmp_path / "moved",), **QUICK))
    with pytest.raises(UsageError, match="has no such commit"):
        decided(diff(header, revision="--output=x"), options)


@pytest.mark.slow
def test_a_variable_that_is_initialised_at_run_time_is_not_the_same_in_both(tmp_path, compiler_for):
    compiler_for("host")
    for value in (1, 2):
        made = f"inline int make() {{ volatile int v = {value}; return v; }}\nstatic const int made = make();"
        write(tmp_path, {f"{value}.h": made + "\ninline int f() { return made; }"})
    found = decided(diff(tmp_path / "1.h", tmp_path / "2.h"), CompileOptions(arch="host", **QUICK), keyword="f")
    assert found["f"].verdict == "unknown"


BY_ARCH = """
#if __CUDA_ARCH__ >= 800
#define LOW(x) (x & 255)
#else
#define LOW(x) (x % 256)
#endif
__host__ __device__ inline int low(int x) { return LOW(x); }
__host__ __device__ inline unsigned low(unsigned x) { return LOW(x); }
"""


@pytest.mark.slow
@pytest.mark.parametrize("old", ["sm_75", "host"])
def test_two_architectures(tmp_path, old, compiler_for):
    compiler_for(old)
    write(tmp_path, {"a.cuh": BY_ARCH})
    found = decided(diff(tmp_path / "a.cuh", other_arch="sm_90"), CompileOptions(arch=old, **QUICK))
    assert {name: each.verdict for name, each in found.items()} == {
        "low[int]": "refuted",
        "low[unsigned int]": "proved",
    }
    assert found["low[int]"].arch == f"{old} and sm_90"


def test_a_lambda_is_listed_as_passed_over(results):
    assert results["doubled"].verdict == "skipped"
    assert "it is a lambda" in results["doubled"].message
