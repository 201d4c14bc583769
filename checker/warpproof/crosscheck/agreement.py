"""When a model has a result, and when an observed one is among those that it allows. Both are terms, so the NumPy
evaluator and a sweep on the GPU judge alike."""

from collections.abc import Sequence
from typing import Literal

from gpuspec import Float, Value
from gpuspec.formats import Narrow
from gpuspec.oracle.results import undefined_reasons
from gpuspec.terms import BOOL, TRUE, Op, Term, bits, const, substitute, variables
from gpuspec.terms import build as T

_FEW_BITS = 3  # an error this narrow is tried at each of its values


def defined(values: Sequence[Value]) -> list[Term]:
    return [T.not_(T.any_of(reasons.values())) for reasons in undefined_reasons(list(values))]


def _elements(term: Term, observed: Term) -> list[tuple[Term, Term]]:
    """The parts of a packed result, each of which has nondeterministic values of its own."""
    if term.op is Op.TAGGED:
        return _elements(term.args[0], observed)
    if term.op is Op.ZEXT:
        high, low = const(bits(term.sort.width - term.args[0].sort.width), 0), term.args[0]
    elif term.op is Op.CONCAT:
        high, low = term.args
    else:
        return [(term, observed)]
    seam = low.sort.width
    return _elements(high, T.extract(observed, seam, high.sort.width)) + _elements(low, T.extract(observed, 0, seam))


def _reachable(term: Term, observed: Term) -> Term:
    """Whether some outcome of the nondeterministic values gives `observed`.

    Outcomes are guessed from the observed bits and then put to the model, so a wrong guess can only report a
    mismatch, never hide one.
    """
    free = [variable for variable in variables([term]) if variable.param.kind != "input"]
    if not free or term.sort is BOOL or term.sort.kind == "int":
        return T.eq(term, observed)
    ordinary = substitute([term], {variable: const(variable.sort, 0) for variable in free})[0]
    errors = [variable for variable in free if variable.param.kind == "approximation"]
    few = max((variable.sort.width for variable in errors if variable.sort.width <= _FEW_BITS), default=0)
    deviations = [const(observed.sort, step) for step in range(1, 1 << few)]
    deviations += [T.sub(observed, ordinary)] if any(variable.sort.width > few for variable in errors) else []
    others = {variable: TRUE if variable.sort is BOOL else T.resize(observed, variable.sort.width) for variable in free}
    guesses = [ordinary]
    for deviation in deviations or [observed]:
        guesses += substitute(
            [term], others | {variable: T.resize(deviation, variable.sort.width) for variable in errors}
        )
    return T.any_of(T.eq(guess, observed) for guess in guesses)


def allowed(value: Value, observed: Term) -> Term:
    """Whether hardware may give these bits: a computed NaN may be any, and an approximation within its bound."""
    if not any(variable.param.kind in ("nan", "approximation", "fusion") for variable in variables([value.term])):
        return T.eq(value.term, observed)
    return T.all_of(_reachable(*element) for element in _elements(value.term, observed))


def _within(ulps: int, a: Float, b: Float) -> Term:
    width = a.width + 2

    def rank(x: Float) -> Term:
        magnitude = T.resize(T.extract(x.term, 0, x.width - 1), width)
        return T.ite(x.sign_bit().term, T.neg(magnitude), magnitude)

    reach = const(rank(a).sort, ulps)
    close = T.ule(T.add(T.sub(rank(a), rank(b)), reach), T.add(reach, reach))
    return T.all_of([a.is_finite().term, b.is_finite().term, close])


def agrees(value: Value, observed: Term, *, nans: Literal["any", "bits"], ulps: int, exact: bool) -> Term:
    """With `exact`, nondeterministic values take their ordinary outcome, as they do in the oracle."""
    options = [T.eq(value.term, observed) if exact else allowed(value, observed)]
    if isinstance(value, Narrow) and nans == "any":
        options.append(T.and_((value != value).term, (value.of(observed) != value.of(observed)).term))
    if isinstance(value, Float):
        other = value.of(observed)
        if nans == "any":
            options.append(T.and_(value.is_nan().term, other.is_nan().term))
        if ulps:
            options.append(_within(ulps, value, other))
    return T.any_of(options)
