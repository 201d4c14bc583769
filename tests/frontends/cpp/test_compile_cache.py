"""A kept compile is given again only while the compiler would give the same."""

import re
import time

import pytest

from warpproof import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import clang, processes
from warpproof.frontends.ptx.compiler import compile_ptx

KERNEL = '\nextern "C" __attribute__((device)) int value = VALUE;\n'


class Project:
    """`value()` compiles it, and gives the macro VALUE and whether a compiler ran."""

    def __init__(self, folder, compiler, monkeypatch):
        self.folder, self.compiler, self.runs = folder, compiler, 0
        self.write({"first/.keep": "", "second/.keep": ""})
        run = processes._run

        def counted(lines, *rest):
            self.runs += not any("--version" in line for line in lines.values())
            return run(lines, *rest)

        monkeypatch.setattr(processes, "_run", counted)
        monkeypatch.chdir(folder)

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).write_text(text + "\n")

    def value(self, source, **more):
        self.write({} if (self.folder / "src/unit.cu").exists() else {"src/unit.cu": source + KERNEL})
        time.sleep(0.02)  # a file that has only just changed may have done so while the compiler ran
        before, includes = self.runs, (self.folder / "first", self.folder / "second")
        options = CompileOptions(include_dirs=includes, **more)
        if self.compiler == "clang":
            line = [clang.find_clang("this test"), "-x", "c++", "-E", "-P", *clang.common_flags(options)]
            command = clang.command(line, source + KERNEL + "\n", "src/unit.cu")
            text = processes.run_compilers([command], "unit.cu", cached=options.cached)[0].output
        else:
            options = CompileOptions(include_dirs=includes, compiler=self.compiler, **more)
            text = compile_ptx(source + KERNEL, "src/unit.cu", options)
        return int(re.search(r"value = (\d+)", text)[1]), self.runs > before


@pytest.fixture
def project(request, tmp_path, monkeypatch, compiler_for):
    compiler = getattr(request, "param", "nvrtc")
    compiler_for("host") if compiler == "clang" else request.getfixturevalue(compiler)
    return Project(tmp_path, compiler, monkeypatch)


@pytest.mark.parametrize("project", ["nvrtc", "nvcc", "clang"], indirect=True)
def test_an_edit_or_a_header_that_hides_another_compiles_again(project):
    source = "#include <outer.h>"
    project.write({"second/outer.h": "#include <lib/inner.h>", "second/lib/inner.h": "#define VALUE 1"})
    assert project.value(source) == (1, True)
    project.write({"second/unrelated.h": "#define VALUE 9"})
    assert project.value(source) == (1, False)
    project.write({"second/lib/inner.h": "#define VALUE 2"})
    assert project.value(source) == (2, True)
    project.write({"first/lib/inner.h": "#define VALUE 3"})
    assert project.value(source) == (3, True)


ASKS = '#if __has_include("extra.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif'
PASTES = "#define QUOTE(x) #x\n#define NAME(x) QUOTE(x.h)\n"
APPEARING = {
    "beside the source": ('#include "a.h"', {"second/a.h": "#define VALUE 1"}, "src/a.h"),
    "beside b.h": ("#include <b.h>", {"second/b.h": '#include "a.h"', "first/a.h": "#define VALUE 1"}, "second/a.h"),
    "asked about": (ASKS, {}, "second/extra.h"),
    "named by a macro": (PASTES + "#include NAME(a)", {"second/a.h": "#define VALUE 1"}, "first/a.h"),
    "asked about by a macro": (PASTES + ASKS.replace('"extra.h"', "NAME(extra)"), {}, "first/extra.h"),
}  # fmt: skip


@pytest.mark.parametrize("project", ["nvrtc", "clang"], indirect=True)
@pytest.mark.parametrize(("source", "files", "new"), APPEARING.values(), ids=APPEARING)
def test_a_header_that_appears_is_seen(project, source, files, new):
    project.write(files)
    assert project.value(source)[0] == 1
    project.write({new: "#define VALUE 2"})
    assert project.value(source)[0] == 2


@pytest.mark.parametrize("project", ["nvrtc", "clang"], indirect=True)
def test_a_link_that_pragma_once_passed_over_is_watched(project):
    source = "#include <a.h>\n#include <b.h>"
    project.write({"first/a.h": "#pragma once\n#define VALUE 1"})
    (project.folder / "first/b.h").symlink_to("a.h")
    assert project.value(source)[0] == 1
    project.write({"first/b.h": "#undef VALUE\n#define VALUE 2"})
    assert project.value(source)[0] == 2


def test_flags_are_part_of_the_key(project):
    assert [project.value("", defines=(f"VALUE={n}",)) for n in (1, 2, 1)] == [(1, True), (2, True), (1, False)]
    assert project.value("", defines=("VALUE=1",), cached=False) == (1, True)


def test_a_missing_header_that_is_supplied_ends_the_refusal(project):
    with pytest.raises(UsageError, match=r"late\.h"):
        project.value("#include <late.h>")
    project.write({"second/late.h": "#define VALUE 4"})
    assert project.value("#include <late.h>") == (4, True)


def test_a_damaged_entry_is_a_miss(project, tmp_path, monkeypatch):
    monkeypatch.setenv("WARPPROOF_CACHE_DIR", str(tmp_path / "cache"))
    project.value("#define VALUE 5")
    (entry,) = (tmp_path / "cache").glob("compiles/*/*")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [project.value("#define VALUE 5") for _ in range(2)] == [(5, True), (5, False)]
