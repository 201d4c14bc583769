"""Case splits that help the float analyses. Each gives limits, of which every input keeps at least one."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from gpuspec.terms import Op, Term
from warpproof.analysis.floats.inverses import FALSE_VALUE, TRUE_VALUE
from warpproof.analysis.floats.scopes import Limits, Scope
from warpproof.analysis.floats.sets import covering
from warpproof.analysis.intervals import between, exactly

_MAX_VALUES = 130
_MAX_BISECTED = 3


class Split(NamedTuple):
    subject: Term
    parts: list[Limits]


def _is_input(term: Term) -> bool:
    return term.op is Op.VAR and term.param.kind == "input"


def _span(scope: Scope, variable: Term) -> tuple[int, int]:
    known = scope.values(variable)
    return min((known.low, known.high), (known.signed_low, known.signed_high), key=lambda span: span[1] - span[0])


def _integers(terms: Sequence[Term]) -> list[Term]:
    floats = {term.args[0] for term in terms if term.op is Op.FROM_BITS}
    return [term for term in terms if _is_input(term) and term not in floats and term.sort.kind != "int"]


def each_value(scope: Scope, terms: Sequence[Term]) -> Split | None:
    """An integer input with few values, such as the length of a row."""
    for variable in _integers(terms):
        low, high = _span(scope, variable)
        if 0 < high - low < _MAX_VALUES:
            values = [exactly(variable.sort.width, n & variable.sort.mask) for n in range(high, low - 1, -1)]
            return Split(variable, [{variable: value} for value in values])
    return None


def attained_maximum(scope: Scope, terms: Sequence[Term], done: Container[Term]) -> Split | None:
    """A maximum is one of its operands, so one of the differences `x - maximum` is not negative."""
    differences: dict[Term, dict[Term, list[Term]]] = defaultdict(lambda: defaultdict(list))
    for term in terms:
        for x, negated in (term.args, term.args[::-1]) if term.op is Op.FADD else ():
            if negated.op is Op.FNEG and negated.args[0].op in (Op.FMAX, Op.ITE) and negated.args[0] not in done:
                differences[negated.args[0]][x].append(term)
    maximum = max(differences, key=scope.graph.bit.__getitem__, default=None)
    if maximum is None:
        return None
    subtracted, not_negative = differences[maximum], covering(maximum.sort, [(-1, 1 << 64)], nan=True)
    parts: list[Limits] = []
    pending, seen = [maximum], {maximum}
    while pending:
        option = pending.pop()
        if option.op in (Op.FMAX, Op.ITE) and (option not in subtracted or option is maximum):
            pending += [arg for arg in option.args[-2:] if arg not in seen]
            seen.update(option.args[-2:])
            continue
        larger = [x for x in subtracted if scope.is_at_least(x, option)]
        part: Limits = {difference: not_negative for x in larger for difference in subtracted[x]}
        part = part or {maximum: scope.values(option)}
        parts += [part] * (part not in parts)
    return Split(maximum, parts)


def either_way(scope: Scope, terms: Sequence[Term]) -> Split | None:
    """The open condition that selects among the most floats, if it is used more than once."""
    counts: dict[Term, int] = defaultdict(int)
    for term in terms:
        if term.op is Op.ITE and term.sort.kind == "float" and term.args[0].op is not Op.VAR:
            counts[term.args[0]] += 1
    for condition in sorted(counts, key=counts.__getitem__, reverse=True):
        known = scope.values(condition)
        if counts[condition] > 1 and known is not None and known.low != known.high:
            return Split(condition, [{condition: TRUE_VALUE}, {condition: FALSE_VALUE}])
    return None


def bisected(terms: Sequence[Term]) -> list[Term]:
    """The inputs, as floats where they are read so, if there are few enough to bisect."""
    inputs = [term for term in terms if term.op is Op.FROM_BITS and _is_input(term.args[0])] + _integers(terms)
    return inputs if len(inputs) <= _MAX_BISECTED else []


def in_halves(scope: Scope, terms: Sequence[Term]) -> Split | None:
    """The input with the most values left."""
    options = []
    for term in bisected(terms):
        if term.sort.kind == "float":
            values = scope.values(term)
            count, halves = sum(high - low + 1 for low, high in values.spans) + values.nan, values.halves()
        else:
            low, high = _span(scope, term)
            count, middle = high - low + 1, (low + high) // 2
            halves = [between(term.sort.width, low, middle), between(term.sort.width, middle + 1, high)]
        options += [(count, Split(term, [{term: half} for half in reversed(halves)]))] * (count > 1)
    return max(options, key=lambda option: option[0])[1] if options else None
