import json
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports import samples
from warpproof.core.errors import UsageError
from warpproof.core.results import Result, Verdict
from warpproof.core.results_file import Run, json_schema, merge, read_run, render, result_from_dict, result_to_dict
from warpproof.reports import junit, markdown, page, sarif

SCHEMA = json.loads((files("warpproof.reports") / "results.schema.json").read_text())
# Saved by the first release. Never edit it: it must open whole in every later one.
STORED = Path(__file__).with_name("schema_1.json")
MINIMAL = {"name": "a", "verdict": "refuted", "expected": "proved", "method": "z3", "seconds": 1}
MINIMAL["counterexample"] = {"inputs": {"n": "0x7", "x": ["0x1", "0x2"]}}


def saved(tmp_path, content):
    path = tmp_path / "results.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def leaves(value, path=()):
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize("run", [samples.RUN, replace(samples.RUN, complete=False, results=[])])
def test_a_run_comes_back_as_it_was_saved_and_fits_the_schema(tmp_path, run):
    assert read_run(saved(tmp_path, render(run).encode())) == run
    jsonschema.validate(json.loads(render(run)), SCHEMA)


def test_any_text_comes_back_unchanged(tmp_path):
    run = samples.run_saying(samples.MARKUP + samples.INVISIBLE)
    assert read_run(saved(tmp_path, render(run).encode())).results == run.results


def test_the_first_releases_file_opens_whole():
    stored = json.loads(STORED.read_text())
    jsonschema.validate(stored, SCHEMA)
    assert dict(leaves(stored)).items() <= dict(leaves(json.loads(render(read_run(STORED))))).items()


def test_the_published_schema_is_up_to_date():
    assert json_schema() == SCHEMA, "python -m warpproof.core.results_file > .../reports/results.schema.json"


def test_the_minimal_file_opens_and_unknown_fields_are_ignored(tmp_path):
    document = {"schema": 1, "later": [], "results": [MINIMAL | {"later": 1}]}
    jsonschema.validate(document, SCHEMA)
    run = read_run(saved(tmp_path, document))
    assert run.complete
    assert run.results[0].counterexample.inputs == {"n": "0x7", "x": ["0x1", "0x2"]}
    assert "x[1] = 0x2" in page.render(run)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_other_encodings_open(tmp_path, encoding):
    text = json.dumps({"schema": 1, "results": [MINIMAL | {"name": "größe"}]}, ensure_ascii=False, indent=1)
    assert read_run(saved(tmp_path, text.replace("\n", "\r\n").encode(encoding))).results[0].name == "größe"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"schema": 2, "results": "anything"}, "schema 2, which is newer.*upgrade"),
        ({"schema": True, "results": []}, "not a results file"),
        ([], "not a results file"),
        ({"schema": 1}, "missing required field `results`"),
        ({"schema": 1, "results": [], "complete": "no"}, r"Expected `bool`, got `str` - at `\$.complete`"),
        ({"schema": 1, "results": [{"name": "a"}]}, r"`verdict` - at `\$.results\[0\]`"),
        ({"schema": 1, "results": [{"name": "a", "verdict": "\udc80"}]}, "not a valid results file"),
        (b"", "not JSON, or cut short"),
        (render(samples.RUN).encode()[:-40], "not JSON, or cut short"),
        (b'{"schema": "\xff\xfe\xfd"}', "not JSON in UTF-8"),
        (b"[" * 200_000, "too deep"),
        (b"9" * 5000, "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_message(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read_run(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"verdict": "fine"}, "'fine'.*verdict"),
        ({"name": 5}, "Expected `str`, got `int`.*name"),
        ({"seconds": True}, "got `bool`.*seconds"),
        ({"seconds": float("nan")}, "seconds"),
        ({"seconds": 10**400}, "seconds"),
        ({"lemmas": ["a", None]}, r"got `null`.*lemmas\[1\]"),
        ({"counterexample": {"inputs": {"n": 7}}}, "got `int`.*counterexample.inputs"),
        ({"counterexample": {"inputs": {"n": ["7"]}}}, "regex.*counterexample.inputs"),
    ],
)
def test_a_bad_field_is_named(change, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        result_from_dict(MINIMAL | change)


def test_a_missing_file_or_a_folder_gets_a_message(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(UsageError, match=path.name):
            read_run(path)


_DRAWN = [result_to_dict(result) for result in (samples.PROOF, samples.FINDING, samples.WARP_FAILURE)]
_ODD_VALUES = [None, True, -1, 10**400, 1e300, "", "f64", "s1", "integer", "-0x1", "0x" + "f" * 5000, [], {}, "\0"]


@settings(max_examples=150)
@given(st.sampled_from([path for path, _ in leaves(_DRAWN)]), st.sampled_from(_ODD_VALUES))
def test_a_changed_field_is_refused_or_rendered(path, value):
    data = holder = json.loads(json.dumps(_DRAWN))
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    try:
        run = Run([result_from_dict(data[path[0]])])
    except msgspec.ValidationError as error:
        assert "at `$." in str(error)
    else:
        assert all("warpproof" in form.render(run) for form in (page, junit, sarif, markdown))


def test_merging_keeps_every_result_its_file_and_every_version():
    first = Run([samples.PROOF], tools={"z3": "1"}, coverage=samples.COVERAGE).saved_in(Path("a.json"))
    second = Run([samples.FINDING], complete=False, tools={"z3": "2"}).saved_in(Path("b.json"))
    merged = merge([first, second])
    assert list(merged.with_paths()) == [(samples.PROOF, Path("a.json")), (samples.FINDING, Path("b.json"))]
    assert (merged.complete, merged.tools, merged.coverage) == (False, {"z3": "1; 2"}, samples.COVERAGE)


@pytest.mark.parametrize("verdict", list(Verdict))
@pytest.mark.parametrize("expected", [Verdict.PROVED, Verdict.REFUTED])
def test_only_an_expected_proof_is_true(verdict, expected):
    assert bool(Result(name="a", verdict=verdict, expected=expected)) is (verdict == expected == "proved")
