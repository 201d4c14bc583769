"""Asking one solver whether the printed form of a term has the values that the exact evaluator gives it."""

from gpuspec.terms import bits, const, evaluate, substitute
from gpuspec.terms import build as T
from spec.terms.random_terms import variable
from warpproof.solvers.process import race
from warpproof.solvers.protocol import Query
from warpproof.solvers.smtlib import Script


def ask(solver, facts, seconds=120):
    script = Script(facts)
    reply = race([solver], Query(script.text, seconds, values=tuple(script.variables)), 4096)[1]
    return reply, dict(zip(script.variables.values(), reply.values, strict=False))


def _table(index, values, sort):
    level = [const(sort, value) for value in values]
    for place in range(index.sort.width):
        level = [T.ite(T.bit(index, place), high, low) for low, high in zip(level[::2], level[1::2], strict=True)]
    return level[0]


def disagreement(solver, term, points, seconds=120):
    """None, or what went wrong. A free index picks the point, so the solver must build its circuit and cannot fold."""
    index = variable("index", bits(len(points).bit_length() - 1))
    wanted = [evaluate([term], point)[0] for point in points]
    (tabled,) = substitute([term], {v: _table(index, [point[v] for point in points], v.sort) for v in points[0]})
    reply, model = ask(solver, [T.ne(tabled, _table(index, wanted, term.sort))], seconds)
    if reply.status == "sat" and model:
        return f"{term} of {term.args[0].sort} at {points[model[index]]} is {wanted[model[index]]}"
    return None if reply.status == "unsat" else f"{term} of {term.args[0].sort}: {reply.status} {reply.reason}"


def folding_disagreement(solver, term, points, seconds=120):
    """The same with each point given by equations, which solvers settle by their own constant folding."""
    facts, differences = [], []
    for serial, point in enumerate(points):
        renamed = {v: variable(f"{v.param.name}{serial}", v.sort) for v in point}
        facts += [T.eq(renamed[v], const(v.sort, value)) for v, value in point.items()]
        differences.append(T.ne(substitute([term], renamed)[0], const(term.sort, evaluate([term], point)[0])))
    reply = ask(solver, [*facts, T.any_of(differences)], seconds)[0]
    if reply.status != "unsat" and len(points) > 1:
        return next(filter(None, (folding_disagreement(solver, term, [p], seconds) for p in points)), reply.status)
    return (
        None
        if reply.status == "unsat"
        else f"{term} of {term.args[0].sort} at {points[0]}: {reply.status} {reply.reason}"
    )
