"""One claim's use of the solvers: its deadline, who is asked, second opinions, and a record of the proof."""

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
        self.tools: dict[str, str] = {}
        self.final_queries: list[tuple[Query, str]] | None = [] if keep_queries else None
        self._unsatisfiable: set[str] = set()

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()

    def check_time(self) -> None:
        if self.remaining <= 0:
            raise OutOfTime(f"ran out of time ({self.options.timeout:g} s)")

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        """Brings the deadline forward for one step."""
        outer, self.deadline = self.deadline, min(self.deadline, time.monotonic() + seconds)
        try:
            yield
        finally:
            self.deadline = outer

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
        self.check_time()
        if query.text in self._unsatisfiable and not query.switches:
            return Reply("unsat")
        query = query._replace(seconds=min(query.seconds, self.remaining))
        solver, reply = race(solvers, query, self.options.memory_mb, _HEAD_START)
        if reply.status != "unknown":
            self.tools[solver] = version(solver)
        if reply.status == "unsat" and final:
            if self.options.recheck:
                self._confirm(query, solver, [other for other in solvers if other != solver])
            if not query.switches:
                self._unsatisfiable.add(query.text)
        decisive = reply.status == "unsat" or (reply.status == "sat" and query.logic == "ALL")
        if self.final_queries is not None and final and decisive:
            self.final_queries.append((query, reply.status))
        return reply

    def _confirm(self, query: Query, first: str, others: list[str]) -> None:
        others += ["cvc5"] * installed("cvc5")
        if not others:
            raise LimitReached("no second solver can take this query; install warpproof[recheck]")
        again = query._replace(seconds=max(self.remaining, 0.001), values=())
        second, reply = race(others, again, self.options.memory_mb, head_start=1.0)
        if reply.status == "sat":
            raise Stopped(f"the solvers disagree: {first} says unsat and {second} says sat; see `warpproof export`")
        if reply.status == "unknown":
            raise LimitReached(f"{first} proved a step, but no second solver confirmed it ({reply.reason})")
        self.tools[second] = version(second)
