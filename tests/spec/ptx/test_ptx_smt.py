"""A solver, given each form with its operands and choices pinned, finds what the evaluator finds."""

import random
from collections import defaultdict

import numpy as np
import pytest

from gpuspec import ptx, tracing
from gpuspec.evaluator import Program, storage
from gpuspec.ptx.opcodes import TYPES
from gpuspec.terms import Op, const, postorder, substitute, variables
from gpuspec.terms import build as T
from warpproof.core.options import Options
from warpproof.solvers.session import Session

FORMS = defaultdict(list)
for form in ptx.forms():
    FORMS[form.opcode.partition(".")[0]].append(form)


def element(kind, rng):
    top = 1 << kind.width - 1
    edges = [0, 1, 31, 32, top - 1, top, 2 * top - 1]
    if kind.is_float:
        infinity, least_normal = kind.format.infinity_bits, 1 << kind.format.precision - 1
        one = infinity // 2 & infinity
        edges += [
            infinity,
            infinity - 1,
            infinity + 1,
            least_normal,
            least_normal - 1,
            one,
            one - 1,
            one + least_normal // 2,
        ]
        edges = [edge ^ rng.choice([0, top]) for edge in edges]
    return rng.choice([rng.choice(edges), rng.getrandbits(kind.width)]) & 2 * top - 1


def pinned_execution(form, rng):
    """Equalities that pin one execution, and the statement that its results are the evaluator's."""
    point = {}
    for name, sort in zip(form.source_types, form.sources, strict=True):
        kind = TYPES[name]
        operand = T.var(tracing.fresh_symbol("input", "operand"), sort)
        point[operand] = sum(element(kind, rng) << kind.width * i for i in range(kind.count))
    results = form.apply(*point)
    for variable in variables(results):
        point.setdefault(variable, rng.choice([0, 1, rng.getrandbits(variable.sort.width)]))
    inputs = {variable: np.array([value], storage(variable.sort)) for variable, value in point.items()}

    def evaluated(term):
        return const(term.sort, Program([term]).run(inputs, 1)[0].item())

    # A solver knows nothing of exp2 and its kin, so their values are given.
    given = {term: evaluated(term) for term in postorder(results) if term.op is Op.ELEMENTARY}
    pins = [T.eq(variable, const(variable.sort, value)) for variable, value in point.items()]
    return pins, T.all_of(map(T.eq, substitute(results, given), map(evaluated, results)))


@pytest.mark.parametrize("solver", ["z3", "auto"])
@pytest.mark.parametrize("name", FORMS)
def test_the_solver_agrees_with_the_evaluator(name, solver):
    rng = random.Random(name + solver)
    session = Session(Options(solver=solver, timeout=600))
    executions = FORMS[name] * max(1, 24 // len(FORMS[name]))
    for start in range(0, len(executions), 24):
        batch = executions[start : start + 24]
        with tracing.tracing():
            pins, agreements = zip(*[pinned_execution(form, rng) for form in batch], strict=True)
        facts = [pin for group in pins for pin in group]
        assert session.solve([*facts, T.not_(T.all_of(agreements))], 120).status == "unsat", [f.opcode for f in batch]
        assert session.solve([*facts, *agreements], 120).status == "sat"
