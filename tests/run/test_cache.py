import subprocess
from dataclasses import fields, replace

import pytest

from cli.commands import COMMAND, EASY, HARD, prove, write_claims
from gpuspec import u32
from warpproof import claim, use
from warpproof.core.options import Options
from warpproof.frontends.python.translate import claim_task
from warpproof.run import cache
from warpproof.run.job import run_task


@pytest.fixture
def options(tmp_path):
    return Options(cache_dir=tmp_path / "cache")


def decide(a_claim, options):
    result = run_task(claim_task(a_claim, options.compile), options)
    assert "time limit" not in result.message
    return result.verdict, result.cached


def below(limit):
    @claim
    def low_bits_are_small(n: u32):
        return n & 7 < limit

    return low_bits_are_small


def test_the_key_is_the_obligation_not_the_text(options):
    assert [decide(below(limit), options) for limit in (8, 8, 7, 7)] == [
        ("proved", False), ("proved", True), ("refuted", False), ("refuted", True),
    ]  # fmt: skip


def test_an_edited_lemma_is_proved_again(options):
    def user(lemma):
        @claim
        def leans(n: u32):
            use(lemma, u32(0))
            return n >= 0

        return leans

    assert decide(user(below(8)), options) == ("proved", False)
    result = run_task(claim_task(user(below(7)), options.compile), options)
    assert (result.verdict, result.cached, "is refuted" in result.message) == ("unknown", False, True)


def test_other_options_and_versions_miss(options, monkeypatch):
    decide(below(8), options)
    assert decide(below(8), replace(options, solver="z3")) == ("proved", False)
    monkeypatch.setattr(cache, "solver_versions", lambda: "z3 99")
    assert decide(below(8), options) == ("proved", False)
    monkeypatch.setattr(cache, "code_digest", lambda: "edited")
    assert decide(below(8), options) == ("proved", False)


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-9], lambda text: text.replace('"refuted"', '"proved"'), lambda text: ""]
)
def test_a_corrupt_entry_is_a_miss(options, damage):
    decide(below(7), options)
    (entry,) = options.cache_dir.iterdir()
    entry.write_text(damage(entry.read_text()))
    assert decide(below(7), options) == ("refuted", False)
    assert decide(below(7), options) == ("refuted", True)


def test_a_cache_that_cannot_be_written_costs_only_time(options):
    options.cache_dir.write_text("a file is in the way")
    assert decide(below(8), options) == ("proved", False)


def test_unknown_is_not_kept(tmp_path):
    path = write_claims(tmp_path, HARD)
    assert [prove(path, "--timeout", 0.3)[1]["hard"].get("cached", False) for _ in range(2)] == [False, False]


def test_an_edited_header_is_never_answered_from_the_cache(tmp_path, nvrtc):
    source = tmp_path / "twice.cu"
    source.write_text(
        '#include <warpproof.cuh>\n#include "twice.h"\nWP_CLAIM(even, unsigned n) { WP_ASSERT(twice(n) % 2 == 0); }\n'
    )
    outcomes = []
    for factor in (2, 2, 3):
        (tmp_path / "twice.h").write_text(f"__device__ unsigned twice(unsigned n) {{ return n * {factor}; }}\n")
        result = prove(source)[1]["even"]
        outcomes.append((result["verdict"], result.get("cached", False)))
    assert outcomes == [("proved", False), ("proved", True), ("refuted", False)]


def test_concurrent_runs_share_a_cache(tmp_path):
    path = write_claims(tmp_path, *[EASY.replace("easy", f"easy_{i}") for i in range(10)])
    runs = [subprocess.Popen([*COMMAND, "prove", path, "-j", "1"], stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in runs] == [0, 0, 0]
    assert {result["cached"] for result in prove(path)[1].values()} == {True}


def test_every_field_of_a_problem_is_in_the_key(options):
    task = claim_task(below(8), options.compile)
    problem = task.build()
    (obligation,) = problem.obligations
    (check,) = obligation.checks

    def variants(record):
        return [replace(record, **{each.name: "changed"}) for each in fields(record)]

    obligations = variants(obligation) + [replace(obligation, checks=(each,)) for each in variants(check)]
    problems = [problem, *variants(problem), *(replace(problem, obligations=(each,)) for each in obligations)]
    assert len({cache.Cache(options).key(task.draft, each) for each in problems}) == len(problems)
