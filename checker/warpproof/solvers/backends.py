"""One function a solver. These run in the solver's own process, and nothing else imports a solver."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from warpproof.solvers.native import enumerate_with_llvm
from warpproof.solvers.protocol import Query, Reply

_Z3_RESOURCES_A_SECOND = 1_000_000
_Z3_LIMITS = "timeout", "cancel", "resource limit"


def _milliseconds(query: Query) -> int:
    return min(max(int(query.seconds * 1000), 1), 2**31 - 1)


def _resource_limit(query: Query) -> int:
    """In Z3's own count, where 0 means none."""
    count = query.work * _Z3_RESOURCES_A_SECOND
    return max(int(count), 1) if count < 2**32 else 0


@lru_cache(maxsize=1)
def _z3_linear_context(series: int) -> Any:
    """Kept for one claim's queries: making a solver costs ten times as much as a small linear query."""
    import z3

    context = z3.Context()
    # Most linear queries are conjunctions, in which propagating bounds and equalities only costs time.
    settings = ["produce-unsat-assumptions true", "smt.arith.propagation_mode 0", "smt.arith.propagate_eqs false"]
    z3.Z3_eval_smtlib2_string(context.ref(), "".join(f"(set-option :{s})" for s in settings) + "(set-logic QF_LRA)")
    return context


def _solve_linear_with_z3(query: Query) -> Reply:
    import z3

    def run(commands: str) -> str:
        try:
            return str(z3.Z3_eval_smtlib2_string(_z3_linear_context(query.series).ref(), commands)).strip()
        except z3.Z3Exception:
            _z3_linear_context.cache_clear()
            raise

    limits = f"(set-option :timeout {_milliseconds(query)})(set-option :rlimit {_resource_limit(query)})"
    status = run(f"(push){query.text}{limits}(check-sat-assuming ({' '.join(query.switches)}))(set-option :rlimit 0)")
    core = run("(get-unsat-assumptions)").strip("()").split() if status == "unsat" and query.switches else []
    run("(pop)")
    if status not in ("sat", "unsat", "unknown"):
        raise RuntimeError(status)
    if status == "unsat":
        return Reply("unsat", core=tuple(core))
    return Reply("sat") if status == "sat" else Reply("unknown", reason="time")


def solve_with_z3(query: Query) -> Reply:
    import z3

    if query.logic == "QF_LRA":
        return _solve_linear_with_z3(query)
    context = z3.Context()
    if query.simplifies:
        solver = z3.Then("simplify", "propagate-values", "solve-eqs", "smt", ctx=context).solver()
    elif query.logic in ("QF_LIA", "QF_NIA"):
        solver = z3.SimpleSolver(ctx=context)
    else:
        solver = z3.Solver(ctx=context)
    solver.set("timeout", _milliseconds(query), "rlimit", _resource_limit(query), "random_seed", query.seed)
    solver.from_string(query.text)
    status = solver.check()
    if status == z3.unsat:
        return Reply("unsat")
    if status != z3.sat:
        reason = solver.reason_unknown()
        return Reply("unknown", reason="time" if any(word in reason for word in _Z3_LIMITS) else f"z3: {reason}")
    model = solver.model()
    found = {declaration.name(): model[declaration] for declaration in model.decls()}
    values = [found.get(name) for name in query.values]
    return Reply("sat", tuple(0 if v is None else int(z3.is_true(v)) if z3.is_bool(v) else v.as_long() for v in values))


def _after_cpu_seconds(seconds: float) -> Callable[[], bool]:
    """Bitwuzla has no count of its work. It asks this very often, so the cheap clock is read first."""
    end, not_before = time.process_time() + seconds, time.monotonic() + seconds

    def is_over() -> bool:
        nonlocal not_before
        if time.monotonic() < not_before:
            return False
        left = end - time.process_time()
        not_before = time.monotonic() + left
        return left <= 0

    return is_over


def solve_with_bitwuzla(query: Query) -> Reply:
    import bitwuzla

    options, is_over = bitwuzla.Options(), _after_cpu_seconds(query.work)
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    options.set(bitwuzla.Option.TIME_LIMIT_PER, _milliseconds(query))
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(f"(set-logic ALL)\n{query.text}", True, False)
    solver = parser.bitwuzla()
    if query.work < query.seconds:
        solver.configure_terminator(is_over)
    status = solver.check_sat()
    if status != bitwuzla.Result.SAT:
        return Reply("unsat") if status == bitwuzla.Result.UNSAT else Reply("unknown", reason="time")
    declared = {constant.symbol(): constant for constant in parser.get_declared_funs()}
    values = [solver.get_value(declared[name]).value() for name in query.values]
    return Reply("sat", tuple(int(value, 2) if isinstance(value, str) else int(value) for value in values))


def solve_with_cvc5(query: Query, **settings: str) -> Reply:
    """Only ever a second opinion, so it gives no models."""
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    for name, value in {"tlimit-per": str(_milliseconds(query)), "fp-exp": "true", **settings}.items():
        solver.setOption(name, value)
    parser = cvc5.InputParser(solver)
    assumed = "".join(f"(assert {switch})" for switch in query.switches)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, f"(set-logic {query.logic})\n{query.text}{assumed}", "query")
    while not (command := parser.nextCommand()).isNull():
        if "(error" in (said := command.invoke(solver, parser.getSymbolManager())):
            raise RuntimeError(said)
    status = solver.checkSat()
    return Reply("unsat") if status.isUnsat() else Reply("sat") if status.isSat() else Reply("unknown", reason="time")


BACKENDS: dict[str, Callable[[Query], Reply]] = {
    "z3": solve_with_z3,
    "bitwuzla": solve_with_bitwuzla,
    "cvc5": solve_with_cvc5,
    "llvmlite": enumerate_with_llvm,
}
