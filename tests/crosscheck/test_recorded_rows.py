import gzip
import subprocess
import sys

import pytest

from gpuspec import f32, ptx, u32
from warpproof import UsageError, claim, prove
from warpproof.crosscheck.recording import recorded_checks
from warpproof.crosscheck.running import grouped
from warpproof.crosscheck.trial import Settings
from warpproof.gpu import recorded
from warpproof.gpu.forms import all_forms
from warpproof.testing.claims import failure_text


@pytest.mark.parametrize("group", grouped(recorded_checks(recorded.read())), ids=lambda group: group[0].group)
def test_the_models_agree_with_the_recorded_hardware(group):
    results = [check.run(Settings()) for check in group]
    assert [failure_text(result) for result in results if result.verdict != "sampled"] == []


def test_every_form_that_hopper_has_is_recorded():
    """After modelling a new one, run `warpproof crosscheck --backend cuda -k ptx. --record FILE.gz` on such a chip."""
    assert recorded.unchecked(f"ptx.{form.name}" for form in all_forms().values() if form.sm <= 90) == []


def test_what_no_hardware_has_checked_is_named():
    names = ["ptx.add.ftz.rn.f32", "ptx.add.f32x2", "cuda.shfl", "ptx.cvt.rn.f16.f32", "ptx.cvt.rn.f32.f16x2"]
    assert recorded.unchecked(names) == ["ptx.add.f32x2", "ptx.cvt.rn.f32.f16x2"]


def test_a_proof_says_which_of_its_instructions_are_unchecked():
    pytest.importorskip("z3", reason="needs a solver")

    @claim
    def commutes(a: f32, b: f32):
        def code(opcode):
            return ptx.instruction(opcode).apply(a.term, b.term)[0]

        code("cvt.rn.satfinite.e2m1x2.f32")
        return u32.of(code("xor.b32")) == a.bits ^ b.bits

    (note,) = [note for note in prove(commutes).trusts if "recorded" in note]
    assert "e2m1x2" in note
    assert "xor" not in note


def test_asking_imports_nothing_heavy():
    code = "import sys; from warpproof.gpu.recorded import unchecked; unchecked(['ptx.x']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "hypothesis", "gpuspec"} & set(loaded)


def test_rows_survive_their_file_and_another_format_is_refused(tmp_path):
    rows = {"ptx.a": ([[1, 2**64 - 1]], [[0, 3], [4, 5]]), "ptx.b": ([[1, 2**64 - 1]], [[6, 7]])}
    (tmp_path / "rows.gz").write_bytes(recorded.encode({"gpu": "a card"}, rows))
    recording = recorded.read(tmp_path / "rows.gz")
    assert (recording.tools, {name: recording.columns(name) for name in rows}) == ({"gpu": "a card"}, rows)
    (tmp_path / "newer.gz").write_bytes(gzip.compress(b"format\t2\n"))
    with pytest.raises(UsageError, match="does not start with format 1"):
        recorded.read(tmp_path / "newer.gz")
