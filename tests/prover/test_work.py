"""A step's budget is work, which waiting does not use up."""

import time

import pytest

from gpuspec.terms import bits, const
from gpuspec.terms import build as T
from spec.terms.random_terms import variable
from warpproof.core.options import Options
from warpproof.solvers.session import OutOfTime, Session

a, b = variable("a", bits(64)), variable("b", bits(64))
# An identity that no solver proves soon.
HARD = T.ne(T.mul(T.or_(a, b), T.and_(a, b)), T.sub(T.mul(a, b), T.mul(T.and_(a, T.not_(b)), T.and_(T.not_(a), b))))


def test_only_work_uses_up_a_budget():
    session = Session(Options(timeout=600))
    with session.at_most(0.01):
        time.sleep(0.02)
        session.check_time(0.009)
        with pytest.raises(OutOfTime):
            session.check_time(0.002)
    session.check_time()


def test_the_timeout_is_wall_time():
    session = Session(Options(timeout=0.01))
    time.sleep(0.02)
    with pytest.raises(OutOfTime):
        session.check_time(0)


@pytest.mark.parametrize("solver", ["auto", "z3"])
def test_a_query_stops_at_its_budget_and_is_charged_the_same_each_time(solver):
    left = set()
    for _ in range(2):
        session = Session(Options(timeout=600, solver=solver))
        assert session.solve([HARD], 0.05)[::2] == ("unknown", "time")
        assert session.solve([T.ult(a, b), T.ult(b, const(a.sort, 1))], 5).status == "unsat"
        left.add(session.remaining)
    assert len(left) == 1
    assert 599.8 < left.pop() < 599.95
