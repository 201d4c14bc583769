"""Every listed form, with its operands and its least architecture, against NVIDIA's assembler."""

import re
import shutil
import subprocess
from collections import defaultdict
from itertools import pairwise

import pytest

from gpuspec import ptx
from gpuspec.ptx.opcodes import TYPES
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.headers import Headers
from warpproof.frontends.cpp.processes import run_compilers
from warpproof.frontends.ptx import nvrtc as nvrtc_command

pytestmark = pytest.mark.skipif(shutil.which("ptxas") is None, reason="needs ptxas from the CUDA 13 toolkit")
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_100a"]
AFTER_CUDA_13_0 = re.compile(r"cvt.*(e\dm[123]x2\.bf16x2|bf16x2\.e\dm[123]x2|(e2m.|e3m2)x2\.f16x2)")


def register(name, number):
    return f"%p{number}" if name == "pred" else f"%r{TYPES[name].sort.width}_{number}"


def statement(form):
    results = form.result_types[: len(form.results) - form.writes_carry]
    sources = form.source_types[: len(form.sources) - form.reads_carry]
    written = "|".join(register(name, number) for number, name in enumerate(results))
    read = ["150" if i in form.immediates else register(name, 2 + i) for i, name in enumerate(sources)]
    return f"{form.opcode} {', '.join([written, *read])};"


def rejected(forms, architecture, folder):
    """The forms that the assembler refuses for this architecture, with its reasons."""
    head = [".version 9.0", f".target {architecture}", ".address_size 64", ".entry k() {", ".reg .pred %p<8>;"]
    head += [f".reg .b{width} %r{width}_<8>;" for width in (8, 16, 32, 64)]
    (folder / "forms.ptx").write_text("\n".join([*head, *map(statement, forms), "ret; }"]))
    run = subprocess.run(["ptxas", f"-arch={architecture}", "forms.ptx"], cwd=folder, capture_output=True, text=True)
    if "Unsupported .version" in run.stderr:
        pytest.skip("needs ptxas from the CUDA 13 toolkit")
    errors = re.findall(r"line (\d+); (?:error|fatal) *: (.*)", run.stderr)
    assert errors or run.returncode == 0, run.stderr
    return {forms[int(line) - len(head) - 1].opcode: reason for line, reason in errors}


@pytest.fixture(scope="module")
def forms_by_architecture():
    groups = defaultdict(list)
    for form in ptx.forms(every=True):
        if not AFTER_CUDA_13_0.fullmatch(form.opcode):
            groups[form.architecture].append(form)
    assert sorted(groups) == sorted(ARCHITECTURES)
    return groups


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_form_assembles_for_its_architecture(forms_by_architecture, architecture, tmp_path):
    assert rejected(forms_by_architecture[architecture], architecture, tmp_path) == {}


@pytest.mark.parametrize("older, newer", list(pairwise(ARCHITECTURES)))
def test_no_form_assembles_for_an_older_one(forms_by_architecture, older, newer, tmp_path):
    forms = forms_by_architecture[newer]
    assert {form.opcode for form in forms} - set(rejected(forms, older, tmp_path)) == set()


def test_newer_forms_assemble_with_nvrtc(nvrtc, tmp_path):
    if tuple(map(int, nvrtc.split("."))) < (13, 2):
        pytest.skip("needs NVRTC 13.2")
    forms = [form for form in ptx.forms(every=True) if AFTER_CUDA_13_0.fullmatch(form.opcode)]
    code = " ".join([*(f".reg .b{width} %r{width}_<8>;" for width in (8, 16, 32)), *map(statement, forms)])
    source = f'__global__ void k() {{ asm volatile("{{ {code} }}"); }}\n'
    settings = CompileOptions(), Headers(source, tmp_path, CompileOptions())
    commands = [nvrtc_command.command(source, "k.cu", [f"-arch={arch}"], *settings) for arch in ARCHITECTURES[-2:]]
    older, newer = run_compilers(commands, "k.cu")
    assert (len(forms), older.output is None, newer.output is None) == (26, True, False), newer.log
