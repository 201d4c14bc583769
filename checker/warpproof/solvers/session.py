"""One claim's use of the solvers: its deadline, who is asked, second opinions, and a record of the proof.

Only the claim's timeout is wall time. A step's budget is work, in nominal seconds: each query and each round of a
step's loop is charged an amount that follows from its size and its outcome. So load changes no step's result.
"""

import itertools
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gpuspec.terms import BF16, F16, F32, F64, INT, Op, Term
from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.options import Options
from warpproof.solvers.process import installed, race, version
from warpproof.solvers.protocol import Query, Reply
from warpproof.solvers.smtlib import Script

Point = dict[Term, int]
_TESTED_FLOATS = {F16, BF16, F32, F64}  # Z3 answers wrongly on some others, such as float(4, 30)
_HEAD_START = 12.0  # Bitwuzla's; after that Z3 runs beside it
_SERIES = itertools.count(1)
_WORK_OF_A_ROUND = 0.001
_WORK_OF_A_QUERY, _WORK_OF_A_CHARACTER = 0.003, 1e-6


class Answer(NamedTuple):
    status: str
    point: Point
    reason: str = ""


class OutOfTime(LimitReached):
    pass


class Session:
    def __init__(self, options: Options, *, keep_queries: bool = False) -> None:
        self.options = options
        self.deadline = time.monotonic() + options.timeout
        self._work = 0.0
        self._work_limits: list[float] = []
        self._series = next(_SERIES)
        self.refusal = ""  # the first error of a solver on a query that no other answered
        self.tools: dict[str, str] = {}
        self.final_queries: list[tuple[Query, str]] | None = [] if keep_queries else None
        self._unsatisfiable: set[str] = set()

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def _work_left(self) -> float:
        return min(self._work_limits, default=float("inf")) - self._work

    @property
    def remaining(self) -> float:
        """The work to plan with. A fast machine gets through more than the timeout, so some is always left."""
        timeout = self.options.timeout
        return min(self._work_left, max(timeout - self._work, timeout / 10))

    def out_of_time(self) -> OutOfTime:
        return OutOfTime(f"ran out of time ({self.options.timeout:g} s)", limit="time")

    def check_time(self, work: float = _WORK_OF_A_ROUND) -> None:
        """Charges for work that was done, and raises if a budget or the timeout is used up."""
        self._work += work
        if self._work_left <= 0 or self.seconds_left <= 0:
            raise self.out_of_time()

    @contextmanager
    def at_most(self, work: float) -> Iterator[None]:
        """A budget for one step."""
        self._work_limits.append(self._work + work)
        try:
            yield
        finally:
            self._work_limits.pop()

    @property
    def audits_proofs(self) -> bool:
        """Whether what a step settles without a solver should go to one too, to be rechecked or exported."""
        return self.options.recheck or self.final_queries is not None

    def uses_bitwuzla(self) -> bool:
        return self.options.solver != "z3" and installed("bitwuzla")

    def _solvers_for(self, script: Script) -> list[str]:
        return ["bitwuzla", "z3"] if INT not in script.sorts and self.uses_bitwuzla() else ["z3"]

    def solve(
        self, facts: Sequence[Term], seconds: float, *, opaque: Collection[Op] = (), final: bool = True
    ) -> Answer:
        """Whether the facts can all hold. `final` says that a proof would rest on an unsat answer."""
        script = Script(facts, opaque)
        if untried := sorted(repr(sort) for sort in script.sorts - _TESTED_FLOATS if sort.kind == "float"):
            return Answer("unknown", {}, f"solvers are trusted with f16, bf16, f32 and f64, and not with {untried[0]}")
        query = Query(script.text, seconds, values=tuple(script.variables))
        reply = self.ask(query, self._solvers_for(script), final=final)
        point = dict(zip(script.variables.values(), reply.values, strict=True)) if reply.status == "sat" else {}
        return Answer(reply.status, point, reply.reason)

    def ask(self, query: Query, solvers: Sequence[str] = ("z3",), *, final: bool = True) -> Reply:
        """The query's seconds are taken as work."""
        self.check_time(0)
        if query.text in self._unsatisfiable and not query.switches:
            return Reply("unsat")
        query = query._replace(seconds=self.seconds_left, work=min(query.seconds, self._work_left), series=self._series)
        solver, reply = race(solvers, query, self.options.memory_mb, _HEAD_START)
        self._work += _WORK_OF_A_QUERY + _WORK_OF_A_CHARACTER * len(query.text)
        if reply.reason == "time":
            self._work += min(query.work, self.options.timeout)
        if reply.status != "unknown":
            self.tools[solver] = version(solver)
        self._note_refusal(solver, reply)
        if reply.status == "unsat" and final:
            if self.options.recheck:
                self._confirm(query, solver, [other for other in solvers if other != solver])
            if not query.switches:
                self._unsatisfiable.add(query.text)
        decisive = reply.status == "unsat" or (reply.status == "sat" and query.logic == "ALL")
        if self.final_queries is not None and final and decisive:
            self.final_queries.append((query, reply.status))
        return reply

    def _note_refusal(self, solver: str, reply: Reply) -> None:
        if reply.refused and not self.refusal:
            self.refusal = f"{reply.reason} ({solver} {version(solver)})"

    def _confirm(self, query: Query, first: str, others: list[str]) -> None:
        """The second opinion takes the claim's time and not the step's, so that the steps do as they would without."""
        if installed("cvc5"):
            others = [*others, "cvc5"]
        if not others:
            raise LimitReached(
                "no second solver can take this query; install warpproof[recheck]", limit="second solver"
            )
        again = query._replace(seconds=max(self.seconds_left, 0.001), work=float("inf"), values=())
        second, reply = race(others, again, self.options.memory_mb, head_start=1.0)
        self._note_refusal(second, reply)
        if reply.status == "sat":
            raise Stopped(f"the solvers disagree: {first} says unsat and {second} says sat; see `warpproof export`")
        if reply.status == "unknown":
            message = f"{first} proved a step, but no second solver confirmed it ({reply.reason})"
            raise LimitReached(message, limit="second solver")
        self.tools[second] = version(second)
