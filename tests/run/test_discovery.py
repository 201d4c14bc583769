"""Every claim that a user wrote is run on the user's own code, or the run says that it was not."""

import os
import py_compile
import sys
from pathlib import Path

import pytest

from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions, Options
from warpproof.run.discovery import discover, find_tasks
from warpproof.run.job import run_task

PY = "from gpuspec import u8, u32\nfrom warpproof import claim, use\n"
TRUE = "@claim\ndef true(n: u8): return n + n == n << 1\n"
FALSE = "@claim\ndef false(n: u8): return n != 9\n"
FACTORY = "def differs(k):\n    @claim\n    def false(n: u8): return n != k\n    return false\n"
CU = "#include <warpproof.cuh>\n"
FALSE_CU = "WP_CLAIM(false_one, unsigned n) { WP_ASSERT(n != 9); }\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def search(files, *paths):
    write(files)
    return discover([Path(path) for path in paths or ["."]], CompileOptions(debug_build=False))


def verdicts(files, *paths):
    found = search(files, *paths)
    assert [result.message for result in found.broken] == []
    return [f"{task.draft.name} {run_task(task, Options()).verdict}" for task in found.tasks]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("class Group:\n    @staticmethod\n    @claim\n    def false(n: u8): return n != 9\n", 1),
        (FACTORY + "TABLE = {'a': [differs(1)], 'b': (differs(2),)}\n", 2),
        (FACTORY + "for k in range(3): differs(k)\n", 3),
        (FALSE + FALSE, 2),
        (FALSE + "false = None\n", 1),
        (FALSE + "del false\n", 1),
        (FALSE + "alias = false\n", 1),
        ("claim(expect='proved')(lambda: False).function.__name__ = 'x'\n", 1),
        (f"exec({PY + FALSE!r}, {{}})\n", 1),
    ],
)
def test_a_claim_runs_once_wherever_it_is_kept(text, count):
    assert [line.split()[1] for line in verdicts({"a.py": PY + text})] == ["refuted"] * count


def test_a_member_that_is_added_to_a_family_runs_and_the_others_run_once():
    family = "@claim(over={'k': [1, 2]})\ndef keeps(n: u8, k): return n & k == n & k & 3\n"
    assert verdicts({"a.py": PY + family + "MORE = [keeps.at(k=2), keeps.at(k=4)]\n"}) == [
        "keeps[k=1] proved", "keeps[k=2] proved", "keeps[k=4] refuted",
    ]  # fmt: skip


@pytest.mark.parametrize(
    "files",
    [
        {"base.py": PY, "middle.py": "from base import *", "a.py": "from middle import *\n" + FALSE},
        {"makers.py": PY + FACTORY, "a.py": "import os, makers\nmakers.differs(4)\n"},
        {
            "kit/__init__.py": "",
            "kit/makers.py": PY + FACTORY,
            "kit/a.py": "from . import (\n makers)\nmakers.differs(4)",
        },
        {"kit/__init__.py": PY + FALSE},
    ],
)
def test_a_claim_that_is_made_through_a_helper_runs(files):
    assert verdicts(files) == ["false refuted"]


def test_an_imported_claim_runs_once_unless_it_is_there_as_a_lemma():
    user = "@claim\ndef leans(n: u8):\n    use(true, n)\n    return n + n == n << 1\n"
    files = {"lemmas.py": PY + TRUE + FALSE, "user.py": PY + "from lemmas import true, false\n" + user}
    assert verdicts(files, "user.py") == ["leans proved", "false refuted"]
    assert verdicts(files) == ["true proved", "false refuted", "leans proved"]


@pytest.mark.parametrize("statement", ["import kit.checks", "from kit import checks", "from kit.checks import *"])
def test_claims_that_are_imported_only_to_be_run_are_run(statement):
    files = {"kit/checks.py": PY + FALSE, "all.py": f"{PY}{statement}\n{TRUE}"}
    assert verdicts(files, "all.py") == ["true proved", "false refuted"]


def test_imported_claims_of_one_factory_are_told_apart():
    files = {"made.py": PY + FACTORY + "differs(1), differs(2)", "all.py": "import made"}
    assert verdicts(files, "all.py") == verdicts(files) == ["false refuted"] * 2


def test_links_are_followed_each_once():
    write({"checks/a.py": PY + TRUE, "outside/b.py": PY + FALSE})
    Path("checks/more").symlink_to("../outside")
    Path("checks/same.py").symlink_to("a.py")
    Path("outside/back").symlink_to("../checks")
    assert verdicts({}, "checks") == ["true proved", "false refuted"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"lost.py": PY + "def ("}, "lost.py:3: syntax error"),
        ({"lost.py": PY + "import pytest\npytest.skip('no', allow_module_level=True)"}, "lost.py:4: Skipped"),
        ({"lost.py": (PY + FALSE).encode("utf-16")}, "UTF-16"),
        ({"lost.py": (PY + FALSE).encode("utf-16-le")}, "null bytes"),
        ({"lost.cuh": CU + FALSE_CU}, "nothing runs false_one"),
        ({"lost.CU": CU + FALSE_CU}, "nothing runs false_one"),
        ({"lost.py": PY + "import textwrap\n" + FALSE, "textwrap.py": ""}, "rename"),
    ],
)
def test_a_file_whose_claims_cannot_run_is_named_and_costs_no_other(files, message):
    found = search({"a.py": PY + TRUE, **files})
    assert [task.draft.name for task in found.tasks] == ["true"]
    assert [(result.name[:5], message in result.message) for result in found.broken] == [("lost.", True)]
    with pytest.raises(UsageError, match=message):
        find_tasks([Path()], CompileOptions())


def test_a_broken_link_and_a_named_file_without_claims_are_errors():
    write({"a.py": PY + TRUE, "helper.py": PY, "notes.h": "// WP_CLAIM(a)\n#define MAKE WP_CLAIM(b) {}\n"})
    assert search({}).broken == []
    assert [result.message for result in search({}, ".", "helper.py").broken] == ["no claims in helper.py"]
    Path("gone.py").symlink_to("nowhere.py")
    assert [result.name for result in search({}).broken] == ["gone.py"]


def test_cuda_claims_behind_macros_encodings_and_conditions(nvrtc):
    hidden = "#ifdef CHECKS\nWP_CLAIM(hidden) { WP_ASSERT(false); }\n#endif\n"
    found = search(
        {
            "include/inner.cuh": CU + "#define MAKE(name) WP_CLAIM(name) { WP_ASSERT(false); }\n",
            "include/outer.cuh": '#include "inner.cuh"\n',
            "a.cu": '#include "include/outer.cuh"\nMAKE(by_macro)\n',
            "b.cu": (CU + FALSE_CU + hidden).encode("utf-16"),
            "c.cu": CU + hidden,
            "unrelated.cu": "this does not compile",
        }
    )
    assert [task.draft.name for task in found.tasks] == ["by_macro", "false_one", "hidden"]
    assert [result.name for result in found.broken] == ["c.cu"]
    assert unmade(found) == {"hidden": "skipped"}


def unmade(found):
    results = [run_task(task, Options()) for task in found.tasks if task.draft.description.startswith("not run")]
    return {result.name: result.verdict for result in results}


def test_a_claim_that_the_preprocessor_drops_is_skipped(nvrtc):
    def on_hopper(name):
        return f"#if __CUDA_ARCH__ >= 900\nWP_CLAIM({name}) {{ WP_ASSERT(true); }}\n#endif\n"

    renamed = "#define NAME other\nWP_CLAIM(\n  NAME, int a) { WP_ASSERT(a); }\n"
    either = "#if 1\nWP_CLAIM(either) {}\n#else\nWP_CLAIM(either) {}\n#endif\n"
    write({"a.cu": CU + '#include "b.cuh"\n' + on_hopper("new") + renamed + either, "b.cuh": on_hopper("in_a_header")})
    options = CompileOptions(debug_build=False)
    assert unmade(discover([Path("a.cu")], options, archs=["sm_80"])) == {"new": "skipped", "in_a_header": "skipped"}
    assert unmade(discover([Path("a.cu")], options, archs=["sm_80", "sm_90"])) == {}
    write({"stray.cuh": CU + "WP_CLAIM(either) {}"})  # a claim of its name runs, but not this one
    assert [result.name for result in discover([Path()], options).broken] == ["stray.cuh"]


def doubling(factor):
    return f"def double(n): return n * {factor}\n"


def about_doubling(name, imports="", inside=""):
    return f"{PY}{imports}\n@claim\ndef {name}(n: u8):\n    {inside}\n    return double(n) == n + n\n"


@pytest.mark.parametrize("module", ["ops", "colorsys", "kit.ops", "plain_folder.ops"])
@pytest.mark.parametrize("where", ["imports", "inside"])
def test_each_folder_has_its_own_helpers(module, where, monkeypatch):
    monkeypatch.delitem(sys.modules, module, raising=False)
    files = {}
    for folder, factor in ("a", 2), ("b", 3), ("c", 2):
        files[f"{folder}/kit/__init__.py"] = ""
        files[f"{folder}/{module.replace('.', '/')}.py"] = doubling(factor)
        files[f"{folder}/checks.py"] = about_doubling(folder, **{where: f"from {module} import double"})
    path = list(sys.path)
    assert verdicts(files) == ["a proved", "b refuted", "c proved"]
    assert (sys.path, module in sys.modules) == (path, False)


def test_each_file_has_its_own_path_and_its_own_settings():
    files = {"v2/ops.py": doubling(2), "v3/ops.py": doubling(3), "settings.py": "factor = 0"}
    for factor in 2, 3:
        imports = f"import sys\nsys.path.insert(0, 'v{factor}')\nfrom ops import double\nsys.path.pop(0)"
        files[f"path_{factor}.py"] = about_doubling("by_path", imports)
        imports = f"import settings\nsettings.factor = {factor}\ndef double(n): return n * settings.factor"
        files[f"set_{factor}.py"] = about_doubling("by_setting", imports)
    assert verdicts(files) == ["by_path proved", "by_path refuted", "by_setting proved", "by_setting refuted"]


def test_a_helper_is_not_taken_from_the_callers_modules(monkeypatch):
    write({"tests/ops.py": doubling(2), "b/ops.py": doubling(3)})
    monkeypatch.syspath_prepend("tests")
    monkeypatch.setitem(sys.modules, "ops", None)
    del sys.modules["ops"]
    callers = __import__("ops")
    assert verdicts({"b/checks.py": about_doubling("b", "from ops import double")}, "b") == ["b refuted"]
    assert sys.modules["ops"] is callers


def test_stale_bytecode_is_not_used():
    for factor in 2, 3:
        write({"ops.py": doubling(factor)})
        os.utime("ops.py", (0, 0))
        if factor == 2:
            py_compile.compile("ops.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    assert verdicts({"a.py": about_doubling("a", "from ops import double")}) == ["a refuted"]


@pytest.mark.parametrize(
    "text",
    [
        "K = 3\n@claim\ndef c(n: u8): return n * K == n + n\nK = 2\n",
        "def f(n): return n * 3\n@claim\ndef c(n: u8): return f(n) == n + n\ndef f(n): return n * 2\n",
        "T = u32\n@claim\ndef c(n: 'T'): return u32(n) < 256\nT = u8\n",
    ],
)
def test_a_name_that_the_rest_of_the_file_rebinds_is_refused(text):
    assert verdicts({"a.py": PY + text}) == ["c unsupported"]


def test_a_name_that_is_only_filled_in_later_is_not_refused():
    text = "K, ROWS = None, []\n@claim\ndef c(n: u8): return f(n) * K == n * ROWS[0]\n"
    assert verdicts({"a.py": PY + text + "def f(n): return n\nK = 2\nROWS.append(2)\n"}) == ["c proved"]


def test_a_python_claim_that_compiles_runs_for_each_architecture(nvrtc):
    text = """
from warpproof import cuda_function
free, pinned = (cuda_function("empty.cuh", "__CUDA_ARCH__ + 0u", {}, u32, arch=arch) for arch in (None, "sm_89"))
@claim
def on_ampere(): return free() < 900
@claim
def on_ada(): return pinned() < 900
"""
    write({"a.py": PY + TRUE + text, "empty.cuh": ""})
    tasks = find_tasks([Path("a.py")], CompileOptions(debug_build=False), archs=["sm_80", "sm_90"])
    results = [run_task(task, Options()) for task in tasks]
    assert [(result.name, result.arch, result.verdict) for result in results] == [
        ("true", None, "proved"),
        ("on_ampere", "sm_80", "proved"),
        ("on_ampere", "sm_90", "refuted"),
        *[("on_ada", "sm_89", "proved")] * 2,
    ]


UNMADE = """
import functools
def wrapped(function):
    return functools.wraps(function)(lambda n: function(n))
@claim
@wrapped
def under_a_wrapper(n: u8): return n == n
def lemma_for(k):
    @claim
    def lemma(n: u8): return n + k == k + n
    return lemma
@claim
def with_a_lemma(n: u8): return lemma_for(1) is not None
if not functools:
    @claim
    def conditional(n: u8): return n == 1
def test_it():
    @claim
    def for_pytest(n: u8): return n == 1
def make():
    @claim
    def for_the_script(n: u8): return n == 1
def main(): make()
if __name__ == "__main__":
    main()
    @claim(expect="refuted")
    def guarded(n: u8): return n == 1
"""


def test_a_claim_whose_definition_never_runs_gets_a_result():
    expected = {"conditional": "skipped", "for_pytest": "skipped"}
    expected |= {"for_the_script": "unsupported", "guarded": "unsupported"}
    assert unmade(search({"a.py": PY + UNMADE, "makers.py": PY + FACTORY})) == expected | {"false": "unsupported"}
    assert unmade(search({"b.py": "import makers\nmakers.differs(1)"})) == expected
