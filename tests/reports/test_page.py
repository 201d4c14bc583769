"""The HTML report, driven in headless Chromium."""

import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reports import samples
from warpproof.core.coverage import Coverage, CoveredFunction, FoundByReading
from warpproof.core.results import Routing, Verdict
from warpproof.core.results_file import Run
from warpproof.reports.page import render

PROOF = "#claim-swap_reverses_bytes"
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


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

    def open_report(run=samples.RUN, fragment="", url=None, **options):
        url = url or file.as_uri()
        file.write_text(render(run), encoding="utf-8")
        pages.append(page := browser.new_page(offline=url.startswith("file:"), **options))
        page.set_default_timeout(120_000)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(error.message))
        page.on("request", lambda request: request.url.startswith(url) or noise.append(request.url))
        page.goto(url + fragment)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert noise == []


@pytest.fixture(params=["file", "http"])
def url(request, tmp_path):
    if request.param == "file":
        yield None
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/report.html"
        server.shutdown()


def listed(page, rows=".claim"):
    return page.locator(f"{rows}:visible .title .name").all_text_contents()


def top_of(page, selector):
    return page.locator(selector).bounding_box()["y"]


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
    assert (listed(page), page.inner_text("#shown")) == (["big_product"], "1 of 10")
    page.select_option("#source", "file:scale.py")
    assert listed(page) == []
    page.click("text=Clear the filters")
    assert (len(listed(page)), page.inner_text("#shown")) == (9, "10 of 10")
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
    page.select_option("#verdict", "bug")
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
        "perm cuda.byte_perm tie not run CUDA read: SYCL swap_reverses_bytes proved",
        "word A type alias.",
    ]
    assert "It writes nothing." in page.inner_text("#reading")


def test_it_works_by_keyboard(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("amax")
    for key in ("Enter", *["Tab"] * 5, "Enter"):
        page.keyboard.press(key)
    assert listed(page) == ["scale_takes_zero"]
    assert "first value of amax" in page.inner_text("#claim-scale_takes_zero[open] .facts")
    page.keyboard.press("Escape")
    assert len(listed(page)) == 9


def test_it_fits_a_phone_and_follows_the_colour_scheme(visit):
    def brightness():
        return page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")

    wide = replace(samples.PROOF, name="wide", routings=[Routing("lanes", "shfl", list(range(64)))])
    run = replace(samples.RUN, results=[*samples.RUN.results, samples.RACE, wide])
    page = visit(run, viewport={"width": 360, "height": 700}, color_scheme="dark")
    unfold_all(page)
    assert page.eval_on_selector_all(
        "figure *, dd, td, select", "all => all.every(e => e.getBoundingClientRect().right <= 360)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("svg text").count() == 0  # it would shrink with its picture
    sizes = page.eval_on_selector_all("figure *", "all => all.map(e => parseFloat(getComputedStyle(e).fontSize))")
    assert min(sizes) >= 12
    assert brightness() < 50
    page.emulate_media(color_scheme="light")
    assert brightness() > 200


def test_it_can_be_read_without_scripts(visit):
    page = visit(java_script_enabled=False)
    assert len(listed(page)) == 9
    assert "0xfffffffe (-2)" in page.inner_text("#claim-row_sum-sm_90")
    assert not page.is_visible("#filters")
    assert page.locator(".copy:visible").count() == 0


def test_markup_and_control_characters_stay_text(visit):
    page = visit(samples.run_saying(samples.MARKUP + samples.INVISIBLE))
    page.fill("#search", samples.MARKUP)
    unfold_all(page)
    words = samples.MARKUP + samples.INVISIBLE_AS_TEXT
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert listed(page) == [f"{words} ({words})"] * 5
    assert page.locator(".statement").first.text_content() == words
    assert page.locator(".shuffles .label").last.text_content() == words


def finding(name, model, kind="bug"):
    said = replace(samples.FINDING.finding, kind=kind)
    return replace(samples.FINDING, name=name, models=[model], finding=said)


FINDINGS = Run(
    [
        finding("sum_starts[f16]", "drjit.add"),
        finding("sum_starts[f32]", "drjit.add"),
        finding("status", "drjit.add", "precondition"),
        finding("ballot", "pytorch.ballot"),
        replace(samples.LEMMA, description="Clamp amax first.\n\nMore."),
    ],
    coverage=Coverage(
        functions=[
            CoveredFunction(header="drjit/common.h", function="add_", models=["drjit.add"], read=["CUDA"]),
            CoveredFunction(header="ATen/Utils.cuh", function="BALLOT", models=["pytorch.ballot"], read=["ROCm"]),
        ],
        found_by_reading=[
            FoundByReading(header="drjit/common.h", function="load", kind="bug", consequence="It is weak."),
            FoundByReading(header="ATen/Utils.cuh", function="threadfence", kind="precondition", consequence="Empty."),
        ],
    ),
)


def test_a_header_finds_all_its_rows_however_it_is_spelt(visit):
    page = visit(FINDINGS)
    of_drjit = ["sum_starts[f16]", "sum_starts[f32]", "status", "load"]
    for words, rows in {
        "Dr.Jit": of_drjit,
        "drjit": of_drjit,
        "drjit/common.h": of_drjit,
        "PyTorch": ["ballot", "threadfence"],
        "threadfence": ["threadfence"],
    }.items():
        page.fill("#search", words)
        assert listed(page, ".row") == rows
    page.fill("#search", "")
    page.select_option("#header", "drjit/common.h")
    assert listed(page, ".row") == of_drjit
    assert page.locator(".row:visible .header").all_text_contents() == ["drjit/common.h"] * 4
    assert page.locator("#coverage summary:visible .name").all_text_contents() == ["drjit/common.h"]
    page.click(".tally button[value=bug]")
    assert listed(page, ".row") == ["sum_starts[f16]", "sum_starts[f32]", "load"]
    assert page.inner_text("#bug .count") == "1, in 2 claims"


@pytest.mark.parametrize("scripts", [True, False])
def test_bugs_stand_out_and_a_family_counts_once(visit, scripts):
    page = visit(FINDINGS, java_script_enabled=scripts)
    assert page.inner_text("h1.bug") == "2 known bugs and 1 known precondition; nothing unexpected"
    assert page.locator(".tally button").all_inner_texts() == [
        "1 proved",
        "2 bugs + 1 by reading",
        "1 precondition + 1 by reading",
    ]
    assert page.inner_text("#bug .count") == "2, in 3 claims"
    assert page.inner_text("#claim-ballot summary .badge.bug") == "bug"
    assert page.inner_text("#claim-status summary .badge.finding") == "precondition"


def test_a_repair_says_what_to_do(visit):
    page = visit(FINDINGS, "#claim-ballot")
    assert detail(page, "#claim-ballot", "repair") == "Clamp amax first. scale_is_exact proved"
    page = visit(Run([samples.FINDING]), "#claim-scale_takes_zero")
    assert "not in this run" in detail(page, "#claim-scale_takes_zero", "repair")


LONG_RUN = replace(FINDINGS, results=[*(finding(f"f{i}", "drjit.add") for i in range(160)), *FINDINGS.results])


def test_back_forward_and_reload_keep_the_filters_and_the_place(visit, url):
    def state():
        values = [page.input_value(control) for control in ("#search", "#verdict", "#header")]
        return values, page.inner_text("#shown"), page.locator(".claim[open]").count()

    page = visit(LONG_RUN, url=url)
    page.fill("#search", "amax =")
    page.select_option("#verdict", "bug")
    page.select_option("#header", "drjit/common.h")
    assert page.url.endswith("#?q=amax+%3D&verdict=bug&header=drjit%2Fcommon.h")
    shared = page.url.partition("#")[2]
    page.click("#claim-f120 summary")
    link = page.locator("#claim-f120 a:has-text('scale_is_exact')")
    link.scroll_into_view_if_needed()
    filtered, place = state(), top_of(page, "#claim-f120")
    assert filtered == (["amax =", "bug", "drjit/common.h"], "162 of 167", 1)
    link.click()
    assert state() == (["", "", ""], "167 of 167", 2)
    for move in (page.go_back, page.reload):
        move()
        page.wait_for_selector("#claim-ballot", state="hidden")
        page.evaluate(PAINTED)
        assert (state(), top_of(page, "#claim-f120")) == (filtered, pytest.approx(place, abs=2))
    page.go_forward()
    page.wait_for_selector("#claim-scale_is_exact-f32[open]")
    assert state() == (["", "", ""], "167 of 167", 2)
    page = visit(LONG_RUN, f"#{shared}", url=url)
    assert state()[:2] == filtered[:2]


def test_an_address_from_another_run_leaves_no_control_that_lies(visit):
    page = visit(fragment="#gone%?verdict=vacuous&header=b.h&q=amax")
    assert (page.locator("#verdict :checked").inner_text(), listed(page)) == ("Any verdict", ["scale_takes_zero"])


def test_a_search_while_scrolled_shows_its_first_result(visit):
    page = visit(LONG_RUN, "#claim-f150")
    page.keyboard.press("/")
    page.keyboard.type("f1")
    bar = page.locator("#filters").bounding_box()
    assert bar["y"] + bar["height"] <= top_of(page, ".claim:visible >> nth=0") < 300


def test_the_replay_command_is_copied_by_keyboard_or_by_a_click(visit, url):
    def pasted():
        page.fill("#search", "")
        page.keyboard.press("ControlOrMeta+v")
        return page.input_value("#search")

    page = visit(fragment="#claim-row_sum-sm_90", url=url)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Copied")
    assert pasted() == "warpproof replay RESULTS.json -k row_sum"
    page.keyboard.press("Escape")
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    page.click("#claim-scale_takes_zero summary")
    page.click("#claim-scale_takes_zero .copy")
    assert pasted() == "warpproof replay RESULTS.json -k scale_takes_zero"


def test_5000_claims_can_be_filtered_and_linked(visit):
    kinds = (samples.PROOF, samples.LEMMA, samples.LEMMA, samples.LEMMA, samples.TIMEOUT)
    page = visit(Run([replace(kinds[i % 5], name=f"claim_{i}_") for i in range(5000)]), "#claim-claim_4998_")
    assert 0 <= page.locator("#claim-claim_4998_[open]").bounding_box()["y"] < page.viewport_size["height"]
    page.select_option("#verdict", "unknown")
    assert page.inner_text("#shown") == "1,000 of 5,000"
    page.fill("#search", "claim_4999_")
    assert listed(page) == ["claim_4999_"]
