"""Operations other than addition that are associative and commutative, as the set of their operands."""

from collections import Counter

from gpuspec.terms import FALSE, Op, Term, Trait, const, with_traits

_IDEMPOTENT = with_traits(Trait.COMMUTATIVE | Trait.ASSOCIATIVE | Trait.IDEMPOTENT)
# For each strict comparison: the fold that is never below an operand, and the one that is never above.
_ORDERS = {Op.ULT: (Op.UMAX, Op.UMIN), Op.SLT: (Op.SMAX, Op.SMIN), Op.FLT: (Op.FMAX, Op.FMIN)}
_MAX_OPERANDS = 2048
Operands = frozenset[tuple[Term, int]]  # each with its count


class Folds:
    def __init__(self) -> None:
        self._operands: dict[Term, Operands] = {}
        self._first: dict[tuple[Op, Operands], Term] = {}

    def _of(self, op: Op, term: Term) -> Operands:
        alone = frozenset([(term, 1)])
        return self._operands.get(term, alone) if term.op is op else alone

    def _joined(self, term: Term) -> Operands:
        op = term.op
        a, b = (self._of(op, arg) for arg in term.args)
        if op is Op.MUL:
            return frozenset((Counter(dict(a)) + Counter(dict(b))).items())
        return a ^ b if op is Op.XOR else a | b

    def canonical(self, term: Term) -> Term:
        op = term.op
        if op in _ORDERS:
            return self._compared(term)
        if (op not in _IDEMPOTENT and op not in (Op.XOR, Op.MUL)) or term.sort.kind == "int":
            return term
        operands = self._joined(term)
        if len(operands) > _MAX_OPERANDS:
            return term
        if op is Op.XOR and len(operands) < 2:
            return next(iter(operands))[0] if operands else const(term.sort, 0)
        self._operands[term] = operands
        return self._first.setdefault((op, operands), term)

    def _compared(self, term: Term) -> Term:
        (a, b), (greatest, least) = term.args, _ORDERS[term.op]
        bounded = self._of(greatest, b) <= self._of(greatest, a) or self._of(least, a) <= self._of(least, b)
        return FALSE if bounded else term
