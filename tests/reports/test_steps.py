from warpproof.core.results import Result, StepRun, Verdict
from warpproof.reports.terminal import Printer

RESULT = Result(
    name="divides",
    verdict=Verdict.PROVED,
    steps=[
        StepRun(step="bit-blasting", subject="a.cu:3", outcome="gave up: out of time", runs=2, seconds=0.3),
        StepRun(step="sampling", subject="the assumptions", outcome="found an input", runs=1, seconds=0.0),
        StepRun(step="lifting", subject="a.cu:3", outcome="proved", runs=1, seconds=1.5),
    ],
)


def test_the_steps_are_shown_by_assertion_and_only_when_asked_for(capsys):
    Printer(1).finished(RESULT)
    assert "lifting" not in capsys.readouterr().out
    Printer(1, verbose=True).finished(RESULT)
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:6]] == [
        "steps a.cu:3:",
        "bit-blasting 0.30 s gave up: out of time (2 times)",
        "lifting 1.50 s proved",
        "the assumptions:",
        "sampling 0.00 s found an input",
    ]
