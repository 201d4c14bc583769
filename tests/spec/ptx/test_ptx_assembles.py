"""Every listed form, with its operands and its least architecture, against NVIDIA's assembler."""

import re
import shutil
import subprocess
from collections import defaultdict
from itertools import pairwise

import pytest

from gpuspec import ptx
from gpuspec.ptx.opcodes import TYPES

pytestmark = pytest.mark.skipif(shutil.which("ptxas") is None, reason="needs ptxas from the CUDA 13 toolkit")
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_100a"]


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
