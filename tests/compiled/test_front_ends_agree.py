"""The CUDA cases through clang and LLVM IR get the verdicts that they get through NVIDIA's compiler and PTX."""

import pytest

from compiled import through_clang
from compiled.expectations import cases
from compiled.test_cuda_cases import CASES, SETTINGS
from warpproof.core.options import Options
from warpproof.run.job import run_task

pytestmark = pytest.mark.slow

# Each file, and how many of its claims at least have no inline PTX and no intrinsic that only PTX has a model of.
FILES = {"addresses": 19, "barriers": 10, "control": 17, "memory": 25, "pitfalls": 25, "races": 14, "threads": 30}
# C++ leaves these undefined, and so does LLVM IR. PTX says what the chip does.
UNDEFINED = {
    "array_is_aligned_only_to_its_element",
    "each_thread_makes_its_own_choice",
    "overflow_of_a_global_shows_without_the_optimiser",
    "overflow_shows_in_the_debug_build",
    "unreachable_instruction_without_a_model",
}


@pytest.mark.parametrize("name", FILES)
def test_same_verdicts(compiler_for, name):
    compiler_for("sm_90", check_ub=True)
    file, options = CASES / f"{name}.cu", Options(timeout=120, compile=SETTINGS["plain"])
    expected = {claim: (verdict, cause) for verdict, cause, _, claim in cases(file)}
    agreed = 0
    for task in through_clang.load_tasks(file, options.compile):
        claim = task.draft.name.partition("[")[0]
        if expected[claim][0] == "error":  # those are about NVIDIA's compilers
            continue
        result = run_task(task, options)
        got = result.verdict, result.counterexample.cause if result.counterexample else ""
        if claim in UNDEFINED:
            assert got == ("refuted", "undefined"), claim
        elif got == expected[claim]:
            agreed += 1
        else:
            assert (result.verdict, "there is no model" in result.message) == ("unsupported", True), claim
    assert agreed >= FILES[name]
