"""The HTML report, driven in headless Chromium."""

import shutil
from dataclasses import replace

import pytest

from reports import samples
from warpproof.core.results import Verdict
from warpproof.core.results_file import Run
from warpproof.reports.page import render

PROOF = "#claim-swap_reverses_bytes"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright, from the dev extra")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails the test on any console message or any request beyond the file itself."""
    file, pages, noise = tmp_path / "report.html", [], []

    def open_report(run=samples.RUN, fragment="", **options):
        file.write_text(render(run), encoding="utf-8")
        pages.append(page := browser.new_page(offline=True, **options))
        page.set_default_timeout(120_000)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(error.message))
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or noise.append(request.url))
        page.goto(file.as_uri() + fragment)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert noise == []


def listed(page):
    return page.locator(".claim:visible > summary .name").all_text_contents()


def unfold_all(page):
    page.eval_on_selector_all("details", "all => all.forEach(e => e.open = true)")
    page.wait_for_selector("noscript", state="detached", strict=False)


def detail(page, claim, label):
    return " ".join(page.locator(f"{claim} dt:text-is('{label}') + dd").text_content().split())


def test_it_opens_on_the_summary_then_problems_then_findings(visit):
    page = visit()
    assert page.inner_text("h1") == "2 failed, 1 undecided"
    assert listed(page)[:4] == ["row_sum (sm_90)", "was_broken", "big_product", "scale_takes_zero"]
    assert page.locator(".claim[open]").count() == 3
    assert "Every scaled value is lost." in page.text_content("#bug summary")
    assert {"nvrtc", "13.0", "z3", "4.13.0"} <= set(page.inner_text("#tools").split())


def test_search_and_filters_combine(visit):
    page = visit()
    page.fill("#search", "SCALE amax")
    assert listed(page) == ["scale_takes_zero"]
    page.fill("#search", "swap(swap(x)) rewriter")
    assert listed(page) == ["swap_reverses_bytes", "swap_reverses_bytes (cross-check)"]
    page.fill("#search", "")
    page.select_option("#source", "cuda")
    assert listed(page) == ["row_sum (sm_90)", "big_product"]
    page.select_option("#verdict", "unknown")
    assert (listed(page), page.inner_text("#shown")) == (["big_product"], "1 of 9")
    page.select_option("#source", "file:scale.py")
    assert listed(page) == []
    page.click("text=Clear the filters")
    assert len(listed(page)) == 9
    page.click(".tally button[value=proved]")
    assert listed(page) == ["swap_reverses_bytes", "scale_is_exact[f32]"]


def test_a_deep_link_opens_its_claim_with_all_that_the_proof_rests_on(visit):
    page = visit(fragment=PROOF)
    box = page.locator(f"{PROOF}[open] > summary").bounding_box()
    assert 0 <= box["y"] < page.viewport_size["height"]
    assert page.inner_text(f"{PROOF} .statement") == samples.PROOF.statement
    assert {label: detail(page, PROOF, label) for label in ("source", "assumes", "method", "lemmas", "trusts")} == {
        "source": "proofs/bytes.py:4",
        "assumes": "assume(x != 1)",
        "method": "bit-blasting, cached",
        "lemmas": "scale_is_exact proved",
        "trusts": "the rewriter",
    }
    assert detail(page, PROOF, "cross-checked") == (
        "The claim: claim sampled, 200 inputs, 0.25 s sampled "
        "cuda.byte_perm: on the GPU, 1,000 inputs, 0.00 s sampled "
        "Not in this run: cuda.prmt"
    )


def test_a_failed_cross_check_shows_on_the_proof_among_those_that_passed(visit):
    page = visit(Run([samples.PROOF, samples.MODEL_CHECK, replace(samples.MODEL_CHECK, verdict=Verdict.REFUTED)]))
    unfold_all(page)
    assert "refuted and 1 more" in detail(page, PROOF, "cross-checked")


def test_a_link_reaches_a_claim_that_the_filter_hides(visit):
    page = visit(fragment="#claim-scale_takes_zero")
    page.select_option("#verdict", "refuted as expected")
    page.click("#claim-scale_takes_zero a:has-text('scale_is_exact')")
    page.wait_for_selector("#claim-scale_is_exact-f32[open]")
    assert page.input_value("#verdict") == ""


def test_every_link_has_one_target_even_where_names_repeat(visit):
    page = visit(replace(samples.RUN, results=[*samples.RUN.results] * 2))
    unfold_all(page)
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => '#' + e.id)")
    assert len(ids) == len(set(ids))
    assert set(page.eval_on_selector_all("a", "all => all.map(e => e.getAttribute('href'))")) <= set(ids)


def test_coverage_lists_each_function_with_its_claims_or_its_reason(visit):
    page = visit()
    assert [" ".join(row.split()) for row in page.locator("#coverage tbody tr").all_text_contents()] == [
        "perm cuda.byte_perm tied: CUDA read: SYCL swap_reverses_bytes proved",
        "word A type alias.",
    ]
    assert "It writes nothing." in page.inner_text("#reading")


def test_it_works_by_keyboard(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("amax")
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert listed(page) == ["scale_takes_zero"]
    assert "first value of amax" in page.inner_text("#claim-scale_takes_zero[open] .facts")
    page.keyboard.press("Escape")
    assert len(listed(page)) == 9


def test_it_fits_a_phone_and_follows_the_colour_scheme(visit):
    def brightness():
        return page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")

    page = visit(viewport={"width": 360, "height": 700}, color_scheme="dark")
    unfold_all(page)
    assert page.eval_on_selector_all(
        "svg, dd, td, select", "all => all.every(e => e.getBoundingClientRect().right <= 360)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert brightness() < 50
    page.emulate_media(color_scheme="light")
    assert brightness() > 200


def test_it_can_be_read_without_scripts(visit):
    page = visit(java_script_enabled=False)
    assert len(listed(page)) == 9
    assert "0xfffffffe (-2)" in page.inner_text("#claim-row_sum-sm_90")
    assert not page.is_visible("#filters")


def test_markup_and_control_characters_stay_text(visit):
    page = visit(samples.run_saying(samples.MARKUP + samples.INVISIBLE))
    page.fill("#search", samples.MARKUP)
    unfold_all(page)
    words = samples.MARKUP + samples.INVISIBLE_AS_TEXT
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert listed(page) == [f"{words} ({words})"] * 5
    assert page.locator(".statement").first.text_content() == words
    assert page.locator("svg text.label").last.text_content() == words


def test_5000_claims_can_be_filtered_and_linked(visit):
    kinds = (samples.PROOF, samples.LEMMA, samples.LEMMA, samples.LEMMA, samples.TIMEOUT)
    page = visit(Run([replace(kinds[i % 5], name=f"claim_{i}_") for i in range(5000)]), "#claim-claim_4998_")
    assert 0 <= page.locator("#claim-claim_4998_[open]").bounding_box()["y"] < page.viewport_size["height"]
    page.select_option("#verdict", "unknown")
    assert page.inner_text("#shown") == "1,000 of 5,000"
    page.fill("#search", "claim_4999_")
    assert listed(page) == ["claim_4999_"]
