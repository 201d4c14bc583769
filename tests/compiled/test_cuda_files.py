"""Files as users hand them over: encodings, faults, flags, PTX made elsewhere, and the limits."""

import sys
from pathlib import Path

import pytest

from warpproof import UsageError
from warpproof.compiled.tasks import load_tasks
from warpproof.core.options import CompileOptions, Options
from warpproof.frontends.cpp import sources
from warpproof.frontends.ptx import nvrtc as bindings
from warpproof.frontends.ptx.compiler import compile_ptx
from warpproof.run.discovery import find_tasks
from warpproof.run.job import run_task
from warpproof.simt import machine

pytestmark = pytest.mark.usefixtures("nvrtc")
HEAD = "#include <warpproof.cuh>\n"
PAIR = HEAD + (
    "// Größer is not always larger.\n"
    "WP_CLAIM(wraps, unsigned size,\n"
    "         const short* y) {\n"
    "\tWP_ASSUME(y[0] == -2);\n"
    "\tWP_ASSERT_EQ(size + 1 > size ? y[0] : short(0), y[0]);  // }\n"
    "}\n"
    "WP_CLAIM(holds, bool b) { WP_ASSERT(b || !b); }\n"
)


@pytest.fixture
def results(tmp_path):
    def run(text, name="claims.cu", **settings):
        path, options = tmp_path / name, CompileOptions(**settings)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return {task.draft.name: run_task(task, Options(compile=options)) for task in load_tasks(path, options)}

    return run


@pytest.mark.parametrize(
    "data",
    [PAIR.encode(), PAIR.replace("\n", "\r\n").encode("utf-8-sig"), PAIR.encode("utf-16"), PAIR.encode() + b"// \xe9"],
    ids=["plain", "bom-crlf", "utf-16", "latin-1-comment"],
)
def test_a_result_quotes_its_source_in_any_encoding(results, data):
    wraps, holds = results(data, "dé jà/prüfung.cu").values()
    assert (wraps.verdict, holds.verdict) == ("refuted", "proved")
    assert (Path(wraps.location.file).name, wraps.location.line) == ("prüfung.cu", 3)
    assert wraps.description == "Größer is not always larger."
    assert wraps.statement.splitlines() == PAIR.splitlines()[2:7]
    assert wraps.assumptions == ["WP_ASSUME(y[0] == -2);"]
    found = wraps.counterexample
    assert (found.inputs, found.types) == ({"size": "0xffffffff", "y": ["0xfffe"]}, {"size": "u32", "y": "s16"})
    assert (found.location.line, found.wanted.type, found.wanted.bits) == (6, "s16", "0xfffe")
    assert any("or the code needs" in note for note in wraps.trusts)


def test_a_failure_in_a_header_is_shown_there(results, tmp_path):
    (tmp_path / "mine.cuh").write_text("__device__ inline int at(const int* x, int i) {\n  return x[i];\n}\n")
    found = results(HEAD + '#include "mine.cuh"\nWP_CLAIM(c, int* x, int i) { WP_ASSERT(at(x, i) || 1); }')["c"]
    place = found.counterexample.location
    assert (Path(place.file).name, place.line, place.text) == ("mine.cuh", 2, "return x[i];")


def test_lists_and_expected_refutations(results):
    found = results(HEAD + "WP_CLAIM_TYPES(c, (unsigned, float), 1, T a) { WP_ASSERT(a == a); }\nWP_EXPECT_REFUTED(c);")
    assert {name: result.status for name, result in found.items()} == {"c[unsigned]": "failed", "c[float]": "ok"}


def test_defines_flags_and_architecture_reach_the_compiler(results):
    text = HEAD + "WP_CLAIM(c) { WP_ASSERT(K == 3 && __CUDA_ARCH__ == 800 && __cplusplus < 202002); }"
    found = results(text, defines=("K=3",), arch="sm_80", flags=("-std=c++17", "-O3"), debug_build=False)["c"]
    assert (found.verdict, found.arch) == ("proved", "sm_80")
    assert any("optimised build alone" in note for note in found.trusts)


@pytest.mark.parametrize("line_information", [True, False])
def test_ptx_made_elsewhere(results, line_information):
    lines = compile_ptx(PAIR, "gone.cu", CompileOptions()).splitlines()
    kept = [line for line in lines if line_information or not line.strip().startswith((".loc\t", ".file"))]
    wraps, holds = results("\n".join(kept), "made.ptx").values()
    assert (wraps.verdict, holds.verdict, holds.origin) == ("refuted", "proved", "ptx")
    assert (Path(wraps.counterexample.location.file).name, wraps.counterexample.location.line) == ("gone.cu", 6)
    assert any("no unoptimised build" in note for note in holds.trusts)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.cu", HEAD + "\nWP_CLAIM(c) { WP_ASSERT(nope); }", r'a\.cu:3: error: identifier "nope"'),
        ("a.cu", "#include <iostream>", "pass --compiler nvcc"),
        ("a.cu", HEAD + "WP_CLAIM_THREADS(c, 1025) {}", "1 to 1024 threads"),
        ("a.cu", HEAD + "WP_CLAIM_THREADS(c, 0) {}", "1 to 1024 threads"),
        ("a.cu", HEAD + "WP_EXPECT_REFUTED(typo);", "names no claim"),
        ("a.cu", "#define WP_RUN\n" + HEAD + "WP_CLAIM(c) { WP_ASSERT(false); }", "built with WP_RUN"),
        ("a.cu", "\0\1\2", "not a text file"),
        ("a.ptx", "hello", "not PTX"),
        ("a.ptx", ".version 8.0\n.address_size 32\n", "64-bit"),
        ("a.ptx", ".version 8.0\n.entry k() {\n ret;", "a.ptx:2: .*cut short"),
        ("a.ptx", ".version 8.0\n.global .b8 wp_text_c[] = " + "{(" * 5000 + "x" + ")}" * 5000 + ";", "nested"),
    ],
    ids=lambda value: value[-24:],
)
def test_bad_input_gets_a_clear_error(results, name, text, message):
    with pytest.raises(UsageError, match=message):
        results(text, name, compiler="nvrtc")


def test_a_compiler_that_crashes_is_reported(results, tmp_path, monkeypatch):
    crashing = tmp_path / "python"
    crashing.write_text("#!/bin/sh\nkill -KILL $$\n")
    crashing.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(crashing))
    with pytest.raises(UsageError, match="could not be started, or was killed"):
        results(PAIR)


def test_without_nvrtc_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setattr(bindings.cuda_toolkit, "homes", list)
    with pytest.raises(UsageError, match=r"^[^\n]*warpproof\[nvrtc\][^\n]*$"):
        bindings._installation.__wrapped__()


def test_nvcc_may_not_drop_a_host_call(results, nvcc):
    text = "void spoil(int& a) { a = 1; }\ntemplate <class T> __host__ __device__ T f(T a) { spoil(a); return a; }\n"
    with pytest.raises(UsageError, match="calling a __host__ function"):
        results(HEAD + text + "WP_CLAIM(c) { WP_ASSERT(f(0) == 0); }", compiler="nvcc", debug_build=False)


@pytest.mark.parametrize(("limit", "message"), [("MAX_INSTRUCTIONS", "instructions"), ("MAX_TERMS", "distinct values")])
def test_a_limit_gives_unknown(results, monkeypatch, limit, message):
    monkeypatch.setattr(machine, limit, 200)
    found = results(HEAD + "WP_CLAIM(c, unsigned a) { for (int i = 0; i < 999; ++i) a *= a + 3; WP_ASSERT(a | 1); }")
    assert (found["c"].verdict, message in found["c"].message) == ("unknown", True)


def test_endless_recursion_gives_unknown(results):
    text = '__device__ __noinline__ void f() { f(); asm volatile(""); }\nWP_CLAIM(c) { WP_ASSERT(true); f(); }'
    found = results(HEAD + text)["c"]
    assert (found.verdict, "nested more than 128" in found.message) == ("unknown", True)


def test_a_file_beyond_the_size_limit_is_refused(results, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_FILE", 10)
    with pytest.raises(UsageError, match="larger than the limit"):
        results(PAIR)


@pytest.mark.slow
def test_each_example_has_its_fault_and_its_repair():
    tasks = find_tasks([Path(__file__).parents[2] / "examples"], CompileOptions())
    verdicts = {task.draft.name: run_task(task, Options()).verdict for task in tasks}
    refuted = {name for name, verdict in verdicts.items() if verdict == "refuted"}
    assert refuted >= {"div7_is_exact", "saturating_at_480", "scan_by_lane[16]", "scale_rows_is_safe"}
    assert {verdicts[name] for name in ("div7_repaired_is_exact", "saturating_at_448", "scan_by_position[4]")} == {
        "proved"
    }
    assert verdicts["midpoint_never_overflows"] == verdicts["scale_rows_repaired_is_safe"] == "proved"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("WP_ASSERT(a < 5, b < 5)", "WP_ASSERT takes one condition"),
        ("WP_ASSERT(a < 5, 0)", "WP_ASSERT takes one condition"),
        ('WP_ASSERT("first", a < 5)', "WP_ASSERT takes one condition"),
        ('WP_ASSERT(a < 5, "one", "two")', "WP_ASSERT takes one condition"),
        ("WP_ASSUME(a < 5, b < 5)", "WP_ASSUME takes one condition"),
        ('WP_ASSUME(a < 5, "why")', "WP_ASSUME takes one condition"),
        ("wp::quotient(wp::wide(a), 2.5)", "integral"),
    ],
)
def test_no_argument_of_a_macro_is_dropped(results, statement, message):
    with pytest.raises(UsageError, match=rf"(?s){message}.*claims\.cu"):
        results(HEAD + f"WP_CLAIM(c, int a, int b) {{ {statement}; }}", debug_build=False)


def test_each_member_of_a_list_has_a_name_of_its_own(results):
    found = results(
        HEAD + "template <int A, int B> constexpr int sum = A + B;\n"
        "constexpr int a = 1, b = 2;\n"
        "WP_CLAIM_SIZES(written, (4, a < b ? 1 : 2, sum<1, 2>, (8 >> 1), 4), 1) { WP_ASSERT(N != 1); }\n"
        "WP_CLAIM_SIZES(unclear, (1, sum<-4, a < b>), 1) { WP_ASSERT(N != 1); }\n"
    )
    assert {name: result.verdict for name, result in found.items()} == {
        "written[4]": "proved",
        "written[a < b ? 1 : 2]": "refuted",
        "written[sum<1, 2>]": "proved",
        "written[(8 >> 1)]": "proved",
        "written[4 #5]": "proved",
        "unclear[1]": "refuted",
        "unclear[-3]": "proved",
    }


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_claims_in_macros_and_namespaces_are_found(results, request, compiler):
    request.getfixturevalue(compiler)
    found = results(
        HEAD + "#define BELOW(name, limit) WP_CLAIM(name, int x) { WP_ASSERT(x % 8 < limit); }\n"
        "#define NAME named\n"
        "BELOW(first, 8) BELOW(second, 7)\n"
        "BELOW(NAME,\n      6)\nWP_EXPECT_REFUTED(NAME);\n"
        "namespace { BELOW(hidden, 5) }\nnamespace a::b { BELOW(nested, 5) }\n",
        compiler=compiler,
        debug_build=False,
    )
    statuses = {name: result.status for name, result in found.items()}
    assert statuses == {"first": "ok", "second": "failed", "named": "ok", "hidden": "failed", "nested": "failed"}
    assert (found["named"].location.line, found["named"].statement) == (5, "BELOW(NAME,\n      6)")


def test_a_wrapped_statement_is_shown_whole(results):
    found = results(
        HEAD + "WP_CLAIM(c, int a, int b) {\n  WP_ASSUME(a > 0 &&  // a (note\n            b > 0);\n"
        '  if (a != b)\n    WP_ASSERT(a < b,\n      "not :) so");\n}\n'
    )["c"]
    assert found.assumptions == ["WP_ASSUME(a > 0 && b > 0);"]
    assert found.counterexample.location.text == 'if (a != b) WP_ASSERT(a < b, "not :) so");'


def test_warnings_are_kept_and_no_flag_hides_one_that_matters(results):
    text = HEAD + "WP_CLAIM(c) {\n  int idle, sum;\n  sum = sum * 2;\n  WP_ASSERT(sum == 0);\n}"
    found = results(text, flags=("-w", "-diag-suppress", "549"), debug_build=False)["c"]
    assert found.verdict in ("unsupported", "refuted")
    assert any('claims.cu:3: variable "idle" was declared but never referenced' in each for each in found.warnings)


def test_a_folder_named_like_the_toolkits_is_still_the_users(results, tmp_path):
    folder = tmp_path / "cuda/include"
    folder.mkdir(parents=True)
    (folder / "f.h").write_text("template <class T> __device__ T f(T a) {\n  T b;\n  b = b * 2 + a;\n  return b;\n}\n")
    text = HEAD + "#include <f.h>\nWP_CLAIM(c, unsigned a) { WP_ASSERT(f(a) == a); }"
    assert results(text, include_dirs=(folder,))["c"].verdict == "unsupported"


def test_an_unannotated_function_is_host_code(results):
    helpers = "".join(f"inline int f{n}() {{ return 0; }}\n" for n in range(120))  # past the compiler's limit of errors
    text = "struct M { unsigned m; M(unsigned n); };\nM::M(unsigned n) : m(1u << n) {}\n"
    text += "__device__ unsigned m(unsigned n) { return 1u << n; }\n"
    text += "WP_CLAIM(host, unsigned n) { WP_ASSERT(M(n).m != 3); }\n"
    text += "WP_CLAIM(device, unsigned n) { WP_ASSERT(m(n) != 3); }"
    found = results(HEAD + helpers + text)
    assert (found["host"].verdict, found["device"].verdict) == ("unsupported", "proved")


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_headers_are_those_of_the_users_own_build(results, request, tmp_path, monkeypatch, compiler):
    request.getfixturevalue(compiler)
    files = {
        "a, b/limits.h": "#define TILE 64",  # beside the source, and so not <limits.h>
        "a, b/config.h": "#define SIDE 1",  # beside the source, and so not the library's
        "lib/library.h": '#include "config.h"',
        "more/config.h": "#define SIDE 2",
        "config.h": "#define SIDE 3",  # in the working folder
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.chdir(tmp_path)
    text = '#include "limits.h"\n#include <limits.h>\n#include <library.h>\n'
    text += HEAD + "WP_CLAIM(c) { WP_ASSERT(TILE == 64 && CHAR_BIT == 8 && SIDE == 2); }"
    settings = {"include_dirs": (Path("lib"),), "flags": ("-isystem", "more"), "debug_build": False}
    assert results(text, "a, b/claims.cu", compiler=compiler, **settings)["c"].verdict == "proved"


def test_the_label_is_the_architecture_compiled_for(results, nvcc, monkeypatch):
    text = HEAD + "WP_CLAIM(c) { WP_ASSERT(__CUDA_ARCH__ == 800); }"
    found = results(text, flags=("--gpu-architecture", "compute_80"), debug_build=False)["c"]
    assert (found.verdict, found.arch) == ("proved", "sm_80")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-arch=compute_80")
    with pytest.raises(UsageError, match="PTX for sm_80, not for sm_90"):
        results(text, compiler="nvcc", debug_build=False)


def test_the_compilers_wide_division_is_trusted_only_where_it_runs(results):
    claims = "WP_CLAIM(own, unsigned long long a, unsigned b) { WP_ASSERT((wp::uwide(a) << 9) % (b | 1) <= ~0u); }\n"
    claims += "WP_CLAIM(exact, unsigned long long a) { WP_ASSERT(wp::remainder(wp::uwide(a) << 9, 7) < 7); }\n"
    own, exact = results(HEAD + claims).values()
    assert (own.verdict, exact.verdict) == ("proved", "proved")
    assert [any("routine for / and %" in note for note in each.trusts) for each in (own, exact)] == [True, False]
