"""A launch's counterexample and proof, in each format."""

import json
from dataclasses import replace

import pytest

from gpuspec import f32, integer, s32
from reports import samples
from warpproof import assume, buffer, claim, kernel, prove
from warpproof.core.results_file import Run
from warpproof.reports import junit, markdown, page, sarif
from warpproof.reports.explain import brief, explain
from warpproof.reports.launches import buffer_text
from warpproof.reports.terminal import Printer

LAUNCH = samples.RACE.counterexample.launch
SOURCE = """\
template <int N> __global__ void reverse(float* y) {
  __shared__ float tile[N];
  tile[threadIdx.x] = y[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = tile[31 - threadIdx.x];
}
"""


def facts_of(result, **changes):
    result = replace(result, counterexample=replace(result.counterexample, **changes))
    return {fact.label: fact.text for fact in explain(result)}


def test_a_race_reads_like_a_bug_report():
    facts = facts_of(samples.RACE)
    assert {label: facts[label] for label in ("sizes", "launch", "thread", "and", "buffer", "wrapped")} == {
        "sizes": "rows = 2, cols = 257 (the least that fail this check)",
        "launch": "scale <<<(70000, 2), 256, 64>>>",
        "thread": "block (0, 0), thread 255 reads y[256] at kernels/rows.cu:9\nfloat left = y[i - 1];",
        "and": "block (5, 1), thread 3 writes y[256] at kernels/rows.cu:12\ny[i] = x[i] * factor;",
        "buffer": "y has 514 elements; index 256 is within it",
        "wrapped": "the index overflows 32 bits at kernels/rows.cu:8\nint i = row * cols + col;",
    }
    assert "at" not in facts
    assert "block (5, 1), thread 3 writes y[256], of 514 elements" in brief(samples.RACE)


def test_sizes_are_called_the_least_only_if_that_was_shown():
    assert facts_of(samples.RACE, first_failing=False)["sizes"] == "rows = 2, cols = 257"


def test_contents_are_few_and_only_those_that_matter():
    assert facts_of(samples.RACE)["contents"].splitlines()[8] == "and 291 more, in the results file"
    assert "contents" not in facts_of(samples.RACE, irrelevant=["x"])
    assert "contents" not in facts_of(samples.RACE, inputs={"x": ["0x0"] * 500})
    assert len(facts_of(samples.RACE, inputs={"x": ["0x0", "0x1"] * 2000})["contents"]) < 150


@pytest.mark.parametrize(
    ("index", "where"),
    [(-2, "2 elements before its start"), (513, "within it"), (514, "just past its end"), (516, "3 past its last")],
)
def test_the_index_is_placed_against_the_length(index, where):
    assert buffer_text(replace(LAUNCH, index=index)) == f"y has 514 elements; index {index} is {where}"


@pytest.mark.parametrize("module", [junit, markdown, page, sarif])
def test_every_format_has_both_threads(module):
    text = module.render(Run([samples.RACE]))
    assert all(words in text for words in ("thread 255 reads y[256]", "thread 3 writes y[256]", samples.LOAD.text))


def test_sarif_points_at_each_line_that_has_a_part():
    (result,) = json.loads(sarif.render(Run([samples.RACE])))["runs"][0]["results"]
    related = [each for each in result["relatedLocations"] if "message" in each]
    assert [(each["physicalLocation"]["region"]["startLine"], each["message"]["text"]) for each in related] == [
        (9, "block (0, 0), thread 255 reads y[256]"),
        (12, "block (5, 1), thread 3 writes y[256]"),
        (8, "the index overflows 32 bits here"),
    ]


def test_a_proof_lists_what_it_checked(capsys):
    proof = replace(samples.LEMMA, checked=["bounds", "races"])
    Printer(1).finished(proof)
    outputs = [capsys.readouterr().out, *(module.render(Run([proof])) for module in (junit, markdown, page))]
    assert all("bounds; races" in output for output in outputs)


def test_a_real_launch_gives_its_source_line_and_its_unit(tmp_path, nvrtc):
    (tmp_path / "reverse.cu").write_text(SOURCE)
    fits, overruns = (kernel(str(tmp_path / "reverse.cu"), f"reverse<{length}>") for length in (32, 31))

    def failure(launched, least):
        @claim
        def is_safe(n: s32):
            assume(n >= least)
            y = buffer(f32, integer(n))
            launched[1, 32](y)

        return facts_of(prove(is_safe, timeout=600))

    facts = failure(fits, 31)
    assert facts["sizes"] == "n = 31 (the least that fail this check)"
    assert facts["thread"].endswith("reverse.cu:3\ntile[threadIdx.x] = y[threadIdx.x];")
    assert facts["buffer"] == "y has 31 elements; index 31 is just past its end"
    assert failure(overruns, 32)["buffer"].endswith("tile has 124 bytes; byte 124 is just past its end")
