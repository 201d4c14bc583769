"""`released/open_values.json` was written by the first release, whose executor numbered open values in its own way."""

import json
import shutil
from pathlib import Path

from crosscheck.projects import repair, warpproof
from warpproof.core.results_file import read_run
from warpproof.crosscheck.replayer import Replayer

RELEASED = Path(__file__).with_name("released")


def test_each_still_fails_at_its_saved_input(nvrtc, monkeypatch):
    monkeypatch.chdir(RELEASED)
    saved, replayer = read_run(Path("open_values.json")).results, Replayer(on_gpu=False)
    assert {each.counterexample.build for each in saved} == {"optimised", "debug"}
    replayed = [replayer.replay(each) for each in saved]
    assert {each.name: each.verdict for each in replayed} == {each.name: "refuted" for each in saved}
    assert [each.counterexample.inputs for each in replayed] == [each.counterexample.inputs for each in saved]


def test_other_numbers_fail_too_but_other_inputs_do_not_count(nvrtc, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    run = json.loads((tmp_path / "open_values.json").read_text())
    for choice in (choice for result in run["results"] for choice in result["counterexample"]["choices"]):
        choice["serial"] += 1
    (tmp_path / "open_values.json").write_text(json.dumps(run))
    repair(tmp_path / "open_values.cu", ("s[1] != a + 77", "s[1] != a + 77 || a == 0"))
    statuses = {
        name: warpproof(tmp_path, "replay", "open_values.json", "-k", name).returncode
        for name in ("host_values", "low_address_bits", "unset_shared")
    }
    assert statuses == {"host_values": 1, "low_address_bits": 1, "unset_shared": 0}
