import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

from cli.commands import COMMAND, EASY, HARD, prove, run, write_claims

FALSE = "@claim\ndef wrong(n: u32):\n    return n != 7\n"
KNOWN = '@claim(expect="refuted")\ndef known(n: u32):\n    return n != 7\n'
MENDED = '@claim(expect="refuted")\ndef mended(n: u32):\n    return n == n\n'
RAISES = "@claim\ndef raises(n: u32):\n    raise KeyError('oops')\n"
VACUOUS = "@claim\ndef empty(n: u32):\n    assume(n < 0)\n    return n == 1\n"


@pytest.mark.parametrize(
    ("bodies", "status"),
    [([EASY, KNOWN], 0), ([EASY, FALSE], 1), ([MENDED], 1), ([VACUOUS], 3), ([RAISES, FALSE], 1), ([RAISES], 3)],
)
def test_exit_status(tmp_path, bodies, status):
    assert prove(write_claims(tmp_path, *bodies))[0].returncode == status


def test_one_claim_that_fails_to_run_does_not_stop_the_others(tmp_path):
    dies = "@claim\ndef dies(n: u32):\n    os._exit(9)\n"
    spins = "@claim\ndef spins(n: u32):\n    while True: pass\n"
    swells = "@claim\ndef swells(n: u32):\n    hoard = b'x' * (400 << 20)\n    time.sleep(60)\n"
    process, results = prove(write_claims(tmp_path, RAISES, dies, spins, swells, EASY), "--timeout", 3, "--memory", 300)
    assert {name: result["verdict"] for name, result in results.items()} == {
        "raises": "error", "dies": "unknown", "spins": "unknown", "swells": "unknown", "easy": "proved",
    }  # fmt: skip
    assert "died" in results["dies"]["message"]
    assert "time" in results["spins"]["message"]
    assert "memory" in results["swells"]["message"]
    assert "\x1b" not in process.stdout


def test_a_timeout_is_unknown_and_says_what_to_try(tmp_path):
    process, results = prove(write_claims(tmp_path, HARD), "--timeout", 1)
    assert (process.returncode, results["hard"]["verdict"]) == (3, "unknown")
    assert "prove a lemma" in process.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "no such file"),
        (["broken.py"], "broken.py:4: syntax error"),
        (["throws.py"], "throws.py:4: ZeroDivisionError"),
        (["none.py"], "no claims"),
        (["notes.txt"], "claims live in .py, .cu, "),
        (["claims.py", "-k", "nothing"], "no claim's name contains 'nothing'"),
        (["claims.py", "--timeout", "0"], "positive"),
        (["claims.py", "--arch", "hopper"], "sm_90"),
        (["claims.py", "-I", "absent"], "no such folder"),
        (["claims.py", "--json", "absent/out.json"], "cannot write"),
    ],
)
def test_bad_input_gets_a_short_message(tmp_path, arguments, message):
    for name, body in {
        "claims.py": EASY,
        "broken.py": "def (",
        "throws.py": "1 / 0",
        "none.py": "",
        "notes.txt": "",
    }.items():
        write_claims(tmp_path, body, name=name)
    process = run("prove", *arguments, cwd=tmp_path)
    assert process.returncode == 2
    assert message in process.stderr
    assert len(process.stderr.splitlines()) <= 5


def test_a_folder_runs_only_the_files_that_mention_claims(tmp_path):
    write_claims(tmp_path, EASY)
    (tmp_path / "setup.py").write_text("raise SystemExit('must not run')")
    (tmp_path / "deeper").mkdir()
    write_claims(tmp_path / "deeper", KNOWN)
    listed = run("list", tmp_path).stdout
    assert [line.split() for line in listed.splitlines()] == [["easy", "proved"], ["known", "refuted"]]


def test_two_claims_with_one_name_are_both_run(tmp_path):
    process = run("prove", write_claims(tmp_path, FALSE.replace("wrong", "easy"), EASY))
    assert process.returncode == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_stopping_a_run_leaves_no_process_and_keeps_what_finished(tmp_path, stop):
    if stop == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux tells a child that its parent was killed")
    saved = tmp_path / "out.json"
    command = [*COMMAND, "prove", write_claims(tmp_path, EASY, HARD), "--jobs", "1", "--no-cache", "--json", saved]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert "easy" in process.stdout.readline()
        time.sleep(1)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        output = process.stdout.read()
    assert len(children) >= 2
    alive = psutil.wait_procs(children, timeout=5)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    if stop != signal.SIGKILL:
        assert (process.returncode, "Traceback" in output) == (130, False)
        kept = json.loads(saved.read_text())
        assert ([result["name"] for result in kept["results"]], kept["complete"]) == (["easy"], False)


def test_help_loads_neither_numpy_nor_a_solver():
    probe = "import sys; from warpproof.cli import make_app; make_app(); print({'numpy', 'z3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_exported_files_get_the_same_answers_from_a_solver(tmp_path):
    import z3

    divides = "@claim\ndef divides(n: u8):\n    return n // 3 == u8(u16(n) * 171 >> 9)\n"
    lifted = "@claim\ndef lifted(n: u64):\n    return n // 3 == n.mul_high(0xAAAAAAAAAAAAAAAB) >> 1\n"
    process = run("export", write_claims(tmp_path, EASY, KNOWN, divides, lifted), "-o", tmp_path / "smt")
    assert process.returncode == 0, process.stderr

    def answer(path):
        context = z3.Context()
        return z3.Z3_eval_smtlib2_string(context.ref(), path.read_text()).strip()

    smt = tmp_path / "smt"
    assert [answer(smt / name / "stated.smt2") for name in ("easy", "known", "divides")] == ["unsat", "sat", "unsat"]
    assert answer(smt / "easy" / "witness.smt2") == "sat"
    sent = [*(smt / "easy").glob("sent-*"), *(smt / "lifted").glob("sent-*")]
    assert len(sent) >= 3
    assert {answer(path) for path in sent} == {"unsat"}
