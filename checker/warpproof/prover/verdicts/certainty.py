"""An over-approximation may prove, and never refute: a model counts only if it holds whatever such values are."""

from collections.abc import Callable

from gpuspec.terms import Op, Term, evaluate, postorder, variables
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.prover.driver import Driver
from warpproof.prover.outcome import Model
from warpproof.prover.verdicts.minimise import fix

_MAX_ROUNDS = 4
_SECONDS_A_ROUND = 1.0
_MAX_NAMES = 3


def overapproximated(term: Term) -> set[Term]:
    """Variables that stand for a definite value which the model does not compute."""
    return {variable for variable in variables([term]) if variable.param.kind == "overapproximation"}


def errors_of_first_guesses(term: Term) -> set[Term]:
    """The errors of approximate instructions whose results enter an integer product, as in a division routine.

    A chip computes one fixed function, of which the manual gives only a bound. Exact algorithms that refine such a
    guess are fitted to that function, the compiler's own among them, so for them the bound is an over-approximation.
    """
    products = [part for part in postorder([term]) if part.op is Op.MUL and part.args[1].value is None]
    return {variable for variable in variables(products) if variable.param.kind == "approximation"}


def _rests_on(subject: str, loose: list[Term]) -> LimitReached:
    guessed = [variable for variable in loose if variable.param.kind == "overapproximation"]
    names = ", ".join(list(dict.fromkeys(variable.param.name for variable in guessed or loose))[:_MAX_NAMES])
    if guessed:
        return LimitReached(f"{subject} rests on an over-approximation: {names}", limit="over-approximation")
    message = f"{subject} rests on {names}, which integer arithmetic goes on to refine; a chip may not err so there"
    return LimitReached(message, limit="approximation")


def certain_model(
    subject: str,
    term: Term,
    model: Model,
    uncertain: set[Term],
    driver: Driver,
    improve: Callable[[Term, Model], Model] = lambda wanted, model: model,
) -> Model:
    """A model of the term that stays one at all values of the uncertain variables; else raises LimitReached.

    Values that spoil a model become a condition on the next. `improve` gets each model and the term that it meets.
    `subject` names the model in a message.
    """
    present = variables([term])
    loose = [variable for variable in present if variable in uncertain]
    wanted, blamed = term, list[Term]()
    for _ in range(_MAX_ROUNDS):
        model = improve(wanted, model)
        if not loose:
            return model
        definite = {variable: model.point.get(variable, 0) for variable in present if variable not in uncertain}
        spoilt = T.not_(fix([term], definite)[0])
        spoiler = driver.find([spoilt])
        if spoiler is None:
            return model
        blamed = blamed or variables([spoilt])
        wanted = T.and_(wanted, fix([term], {variable: spoiler.point.get(variable, 0) for variable in loose})[0])
        another = driver.glance([wanted], _SECONDS_A_ROUND)
        if another is None or not evaluate([wanted], another.point)[0]:
            break
        model = another
    raise _rests_on(subject, blamed or loose)
