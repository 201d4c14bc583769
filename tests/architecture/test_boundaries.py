"""The boundaries that are no matter of imports, which `.importlinter` checks."""

import ast
from pathlib import Path

import pytest

CHECKER = Path(__file__).parents[2] / "checker" / "warpproof"


def issues_a_proof(source):
    """Whether it passes or assigns the verdict `proved`. Comparing with it, or expecting it, is not issuing it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.keyword):
            target, value = node.arg, node.value
        elif isinstance(node, ast.Assign):
            target, value = ast.unparse(node.targets[0]), node.value
        else:
            continue
        text = ast.unparse(value)
        if target and target.endswith("verdict") and ("PROVED" in text or "'proved'" in text):
            return True
    return False


@pytest.mark.parametrize(
    ("source", "issues"),
    [
        ("replace(draft, verdict=Verdict.PROVED)", True),
        ("Result(name=name, verdict=Verdict('proved'))", True),
        ("self.verdict = Verdict.REFUTED if failed else Verdict.PROVED", True),
        ("replace(draft, expected=Verdict.PROVED)", False),
        ("ok = result.verdict is Verdict.PROVED", False),
    ],
)
def test_what_counts_as_issuing_a_proof(source, issues):
    assert issues_a_proof(source) == issues


def test_only_the_verdict_code_issues_a_proof():
    issuers = {path.parent for path in CHECKER.rglob("*.py") if issues_a_proof(path.read_bytes())}
    assert issuers == {CHECKER / "prover" / "verdicts"}


def test_the_checker_does_not_name_the_catalogue():
    assert [path for path in CHECKER.rglob("*.py") if b"warpproof_catalogue" in path.read_bytes()] == []
