import importlib
import sys
from pathlib import Path

import pytest

import gpuspec
from gpuspec import xetla
from warpproof import Result, Verdict
from warpproof.frontends.python.claim import module_claims
from warpproof_catalogue import xetla_blocks


@pytest.fixture(scope="module")
def run():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(str(Path(__file__).parents[2] / "benchmarks"))
        yield importlib.import_module("mutants")


def trial_of(run, prefix):
    return run.Trial([claim for claim in module_claims(xetla_blocks) if claim.name.startswith(prefix)])


def mutant_of(run, after, line_text):
    lines = Path(xetla.__file__).read_text(encoding="utf-8").splitlines()
    mutants = run.mutants_of("gpuspec.xetla", "\n".join(lines) + "\n")
    return next(mutant for mutant in mutants if mutant.after == after and line_text in lines[mutant.line - 1])


def test_each_mutant_changes_one_computed_thing(run):
    source = (
        "_LIMIT = 9\n"
        "def f(x: A | B, n=2):\n"
        "    if n > _LIMIT:\n"
        "        raise ValueError(n + 1)\n"
        "    x >>= n  # é\n"
        "    return ~x * 3 if x < n else True\n"
    )
    mutants = list(run.mutants_of("m", source))
    assert sorted(mutant.after for mutant in mutants) == ["3", "4", "x", "x <<= n", "x <= n", "~x + 3"]
    results = {}
    for mutant in mutants:
        namespace = {"A": int, "B": bool}
        exec(mutant.source, namespace)
        results[mutant.after] = namespace["f"](4)
    assert results == {"3": -3, "4": -8, "x": 3, "x <<= n": True, "x <= n": -6, "~x + 3": 1}


def test_a_refuted_theorem_kills_and_the_original_comes_back(run):
    outcome = trial_of(run, "xetla_descriptor").outcome(mutant_of(run, "17", "arr_len"))
    assert outcome[0] == "killed"
    assert outcome[1].startswith("xetla_descriptor_holds")
    assert gpuspec.xetla is sys.modules["gpuspec.xetla"] is xetla
    assert sys.modules["warpproof_catalogue.xetla_blocks"] is xetla_blocks


def test_a_mutant_that_changes_no_result_is_proved_equivalent(run):
    mutant = mutant_of(run, "max_height >= tile.size_y", "max_height")
    assert trial_of(run, "xetla_block_height_divides_exactly").outcome(mutant) == ("equivalent", "")


def test_a_mutant_that_no_claim_notices_survives(run):
    outcome, why = trial_of(run, "xetla_descriptor_of_width_256").outcome(mutant_of(run, "17", "arr_len"))
    assert outcome == "survived"
    assert "reset_tile_desc_core is refuted" in why


def test_an_unknown_is_no_kill(run, monkeypatch):
    monkeypatch.setattr(run.warpproof, "prove", lambda claim, timeout: Result(name=claim.name, verdict=Verdict.UNKNOWN))
    assert trial_of(run, "xetla_descriptor").outcome(mutant_of(run, "17", "arr_len"))[0] == "survived"


def test_a_mutant_that_cannot_be_traced_is_no_kill(run):
    outcome, why = trial_of(run, "xetla_block_height_is").outcome(mutant_of(run, "9", "_ELEMENT_SIZES ="))
    assert outcome == "broken"
    assert "element_size must be one of" in why


def test_resuming_keeps_settled_outcomes_and_retries_the_rest(run, tmp_path):
    state = tmp_path / "state.jsonl"
    assert run.settled_outcomes(state) == {}
    state.write_text('{"mutant": "a", "outcome": "killed"}\n{"mutant": "b", "outcome": "survived"}\n{"mutant": "c", "o')
    assert run.settled_outcomes(state) == {"a": "killed"}
