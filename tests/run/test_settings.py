"""A project's settings, and its compilation database."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from cli.commands import EASY, run, write_claims
from warpproof import UsageError
from warpproof.run.settings.compile_commands import Database
from warpproof.run.settings.layers import Layer, combined, compile_options
from warpproof.run.settings.lookup import Settings

SETTINGS = """
paths = ["checks"]
includes = ["include"]
defines = ["WIDTH=8", "KEPT"]
architectures = ["sm_80"]
timeout = 30

[[overrides]]
files = ["checks/wide*.cu"]
defines = ["WIDTH=16"]
architectures = ["sm_90"]
timeout = 90
"""
CLAIM = "#include <warpproof.cuh>\n#include <mask.h>\nWP_CLAIM({}, unsigned x) {{ WP_ASSERT(mask(x) < 256); }}\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {
        "warpproof.toml": SETTINGS,
        "include/mask.h": "__device__ inline unsigned mask(unsigned x) { return x % (1 << WIDTH); }\n",
        "checks/narrow.cu": CLAIM.format("narrow"),
        "checks/wide.cu": CLAIM.format("wide"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def options_of(path, **given):
    return Settings(Layer(**given)).compile_options(Path(path))


def test_an_override_and_then_the_command_line_win(project):
    (narrow,), (wide,) = options_of("checks/narrow.cu"), options_of("checks/wide.cu")
    assert (narrow.arch, narrow.defines, narrow.include_dirs) == ("sm_80", ("WIDTH=8", "KEPT"), (project / "include",))
    assert (wide.arch, wide.defines) == ("sm_90", ("KEPT", "WIDTH=16"))
    assert options_of("checks/wide.cu", defines=("WIDTH=4",))[0].defines == ("KEPT", "WIDTH=4")
    assert [Settings(Layer()).timeout(Path(f"checks/{name}.cu")) for name in ("narrow", "wide")] == [30, 90]


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_pyproject_holds_the_same(project, saved):
    expected = options_of("checks/wide.cu")
    (project / "warpproof.toml").unlink()
    text = "[tool.warpproof]" + SETTINGS.replace("[[", "[[tool.warpproof.")
    (project / "pyproject.toml").write_bytes(saved(text))
    assert options_of("checks/wide.cu") == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("inclodes = []", "no key 'inclodes'; the nearest is 'includes'"),
        ('arch = ["sm_80"]', "the nearest is 'architectures'"),
        ('[[overrides]]\nfiles = ["checks"]\ndefine = []', "the nearest is 'defines'"),
        ('[[overrides]]\nfiles = ["checks"]\njobs = 1', "jobs is for the whole run"),
        ('[[overrides]]\nfiles = ["chekcs/*"]', "nothing in .* matches 'chekcs/"),
        ('includes = "include"', "includes: Expected `array`"),
        ('includes = ["missing"]', "there is no folder"),
        ('architectures = ["hopper"]', "write the architecture as in"),
        ("timeout = 0", "timeout"),
        ("paths = [", "warpproof.toml: "),
    ],
)
def test_a_mistake_is_named(project, text, said):
    (project / "warpproof.toml").write_text(text)
    with pytest.raises(UsageError, match=said):
        options_of("checks/wide.cu")


def test_flags_come_from_a_compilation_database(project):
    (project / "build").mkdir()
    (project / "build/more.rsp").write_text("-I../include -DWIDTH=2")
    command = (
        "nvcc --options-file more.rsp -gencode=arch=compute_86,code=sm_86 -std=c++17 -O3 -odd -x cu -c a.cu -o a.o"
    )
    entries = [
        {"directory": str(project / "build"), "file": "../checks/wide.cu", "command": command},
        {"directory": str(project / "build"), "file": "../host.cpp", "arguments": ["g++", "-DHOST", "-c", "host.cpp"]},
    ]
    (project / "build/compile_commands.json").write_text(json.dumps(entries))
    settings = Settings(Layer(compile_commands="build"), reads_files=False)
    (listed,), (header,) = (settings.compile_options(Path(name)) for name in ("checks/wide.cu", "include/mask.h"))
    assert (listed.arch, listed.defines, listed.flags) == ("sm_86", ("WIDTH=2",), ("-std=c++17",))
    assert [folder.resolve() for folder in listed.include_dirs] == [project / "include"]
    assert header == listed
    notes = "\n".join(settings.notes([Path("include/mask.h")]))
    assert "takes the flags of ../checks/wide.cu" in notes
    assert "left out: -odd" in notes


def test_a_stronger_source_turns_fast_math_off_however_it_was_turned_on():
    (options,) = compile_options(combined([Layer(flags=("--use_fast_math", "-DA")), Layer(fast_math=False)]))
    assert options.flags == ("-DA",)


def test_flags_that_look_like_warnings_or_levels_are_not_dropped_in_silence(tmp_path):
    entry = {"directory": ".", "file": "a.cpp", "command": "g++ -Wall -O2 -Ofast -Wp,-DA=1 a.cpp"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    _, (note,) = Database(tmp_path).layer_for(tmp_path / "a.cpp")
    assert note.endswith("left out: -Ofast -Wp,-DA=1")


def test_a_bare_prove_and_pytest_prove_the_projects_claims(project, nvrtc):
    write_claims(project / "checks", EASY)
    proved = run("prove", "--json", "results.json", "-j1", cwd=project / "include")
    results = json.loads((project / "include/results.json").read_text())["results"]
    verdicts = {each["name"]: (each["verdict"], each["arch"]) for each in results}
    assert verdicts == {"easy": ("proved", None), "narrow": ("proved", "sm_80"), "wide": ("refuted", "sm_90")}
    assert proved.returncode == 1
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True, timeout=300)
    assert "1 failed, 2 passed" in tested.stdout
    assert "FAILED warpproof.toml::wide" in tested.stdout


@pytest.mark.slow
def test_nvcc_takes_what_nvrtc_cannot_and_the_result_says_so(tmp_path, nvrtc, nvcc):
    source = "#include <warpproof.cuh>\n#include <sys/types.h>\nWP_CLAIM(small, uint x) { WP_ASSERT(x % 4 < 4); }\n"
    (tmp_path / "a.cu").write_text(source)
    process = run("prove", "a.cu", "--no-debug-build", "--json", "a.json", cwd=tmp_path)
    (result,) = json.loads((tmp_path / "a.json").read_text())["results"]
    assert (result["verdict"], "nvcc" in result["tools"]) == ("proved", True)
    assert any(note.startswith("nvcc in the place of NVRTC") for note in result["trusts"])
    assert "note: nvcc in the place of NVRTC" in process.stderr
