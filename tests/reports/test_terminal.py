import io
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from rich.text import Text

from reports import samples
from warpproof.core.results import Counterexample
from warpproof.core.results_file import Run
from warpproof.reports.terminal import Printer


class Screen(io.StringIO):
    def isatty(self):
        return True


def show(run, **options):
    with Printer(len(run.results), Path("my results.json"), **options) as printer:
        for result in run.results:
            printer.started(result.name)
            printer.finished(result)
        printer.summary(run, 2.0)


@pytest.fixture
def printed(capsys):
    def output(*results, complete=True, **options):
        show(Run(results, complete), **options)
        return capsys.readouterr().out

    return output


@pytest.fixture
def on_screen(monkeypatch):
    def output(run):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.delenv("NO_COLOR", raising=False)
        monkeypatch.setattr(sys, "stdout", screen := Screen())
        show(run)
        return screen.getvalue()

    return output


def test_an_unexpected_refutation_is_explained_in_full(printed):
    lines = [line.strip() for line in printed(samples.WARP_FAILURE).splitlines()]
    assert lines[:13] == [
        "FAIL  refuted     row_sum (sm_90)  bit-blasting, 1.50 s",
        "at        kernels/sum.cu:14",
        "WP_ASSERT_EQ(sum, total);",
        "failure   the sum is wrong",
        "input     x[0..1]  = 0x00000005 (5)",
        "x[3]     = 0xffffffff (-1)",
        "x[70000] = 0x80000000 (-2147483648)",
        "others    do not matter; they are 0 here",
        "thread    1 (2 of 4 fail: 1, 3)",
        "got       0xfffffffe (-2)",
        "wanted    0x00000009 (9)",
        "rests on  what the vendor leaves unspecified:",
        "uninitialised shared memory[7] = 0x2a",
    ]
    assert lines[13].startswith("build     only the debug build")
    assert lines[15] == "replay    warpproof replay 'my results.json' -k row_sum"


def test_an_expected_refutation_gets_one_line_unless_verbose(printed):
    assert printed(samples.FINDING).splitlines()[:2] == [
        "ok    refuted     scale_takes_zero  as expected: amax = 1.0; got 0x80000001 (-1.4e-45, subnormal), wanted 0.0",
        "",
    ]
    verbose = printed(samples.FINDING, verbose=True)
    assert "the first value of amax that fails" in verbose
    assert "Every scaled value is lost." in verbose
    assert "unused" not in verbose


def test_unknown_says_what_ran_out_and_what_to_try(printed):
    text = printed(samples.TIMEOUT)
    for words in ("sum.cu:32", "the time limit of 60 s ran out", "raise --timeout", "1 undecided"):
        assert words in text


def test_a_defect_that_is_now_proved_fails_and_says_why(printed):
    assert printed(samples.NOW_PROVED).startswith("FAIL  proved")
    assert "expected to be refuted" in printed(samples.NOW_PROVED)


def test_a_long_input_is_cut_short_and_says_so(printed):
    example = Counterexample(inputs={"x": [hex(i) for i in range(1000)]})
    assert "and 960 more, in the results file" in printed(replace(samples.WARP_FAILURE, counterexample=example))


def test_skipped_claims_are_grouped_by_reason(printed):
    text = printed(*(replace(samples.SKIPPED, name=f"tie_{i}") for i in range(9)))
    assert text.count("needs math.cuh") == 1
    assert "tie_0, tie_1, tie_2 and 6 more" in text
    assert text.endswith("No claim was run\n")


def test_only_a_complete_run_is_called_good(printed):
    assert printed(samples.PROOF).endswith("1 claim: 1 proved (2.00 s, 1 cached)\nEvery result is as expected\n")
    interrupted = printed(samples.PROOF, complete=False)
    assert "incomplete" in interrupted
    assert "as expected" not in interrupted


def test_a_pipe_is_plain_and_a_terminal_has_progress_and_the_same_lines(printed, on_screen):
    plain = printed(*samples.RUN.results)
    coloured = on_screen(Run(samples.RUN.results))
    visible = "".join(Text.from_ansi(line).plain + "\n" for line in coloured.split("\n"))
    assert "\x1b" not in plain
    assert "\x1b[1;31mFAIL" in coloured
    assert "9/9" in coloured
    assert [line for line in plain.splitlines() if line not in visible] == []


def test_markup_and_control_characters_stay_text(printed, on_screen):
    run = samples.run_saying(samples.MARKUP + samples.INVISIBLE)
    for text in (printed(*run.results), on_screen(run)):
        assert samples.MARKUP + samples.INVISIBLE_AS_TEXT in text
        assert not any(raw in text for raw in ("\x1b[2J", "\0", "\u202e"))


def test_an_ascii_stream_gets_escapes(monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    show(Run([replace(samples.PROOF, name="größe")]))
    assert rb"gr\xf6\xdfe" in stream.buffer.getvalue()


def test_a_closed_pipe_does_not_stop_the_run_and_plain_output_loads_nothing_heavy():
    script = """if True:
        import sys
        from warpproof.core import results_file
        from warpproof.reports import outputs, terminal
        terminal.Printer(0).summary(results_file.Run([]), 0.0)
        print("went on with", sorted({"rich", "numpy", "jinja2"} & set(sys.modules)), file=sys.stderr)
    """
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-c", script], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "went on with []\n")
