"""Causes, advice, caveats and warnings, in every format."""

import typing
from dataclasses import replace

import pytest

from reports import samples
from warpproof.core.results import Cause, Result, Shown, Verdict
from warpproof.core.results_file import Run
from warpproof.reports import junit, markdown, page, sarif
from warpproof.reports.causes import CAUSES
from warpproof.reports.terminal import Printer


@pytest.fixture
def formats(capsys):
    def rendered(result, verbose=False):
        Printer(1, verbose=verbose).finished(result)
        files = {form.__name__.split(".")[-1]: form.render(Run([result])) for form in (junit, markdown, page, sarif)}
        return files | {"terminal": capsys.readouterr().out}

    return rendered


def failure(**changes):
    return replace(samples.WARP_FAILURE, counterexample=replace(samples.WARP_FAILURE.counterexample, **changes))


@pytest.mark.parametrize("cause", typing.get_args(Cause))
def test_every_format_names_the_cause_and_advises_by_it(formats, cause):
    for text in formats(failure(cause=cause, build="debug")).values():
        assert f"{cause}: {CAUSES[cause].meaning[:8]}" in text
        assert CAUSES[cause].advice[:12] in text
        assert ("signed overflow" in text) is (cause == "assertion")


def test_floats_that_differ_between_the_builds_are_not_put_down_to_overflow(formats):
    for text in formats(failure(cause="assertion", build="debug", got=Shown("f32", "0x1"))).values():
        assert ("fuses" in text, "signed overflow" in text) == (True, False)


def test_a_failure_of_the_optimised_build_gets_no_advice_about_builds(formats):
    assert "optimiser" not in formats(failure(cause="assertion", build="optimised"))["terminal"]


def test_a_proof_shows_its_caveats_always_and_its_warnings_on_request(formats):
    proof = replace(samples.PROOF, caveats=["other blocks were not checked"], warnings=["a.cu:3: unused"])
    texts = formats(proof)
    assert {name for name in texts if "other blocks" in texts[name]} == {"terminal", "junit", "markdown", "page"}
    assert {name for name in texts if "a.cu:3: unused" in texts[name]} == {"markdown", "page"}
    assert "a.cu:3: unused" in formats(proof, verbose=True)["terminal"]


def test_a_broken_file_shows_in_every_format(formats):
    broken = Result(name="lost.cu", verdict=Verdict.ERROR, bad_input=True, message="y is undefined")
    assert all("lost.cu" in text and "y is undefined" in text for text in formats(broken).values())
