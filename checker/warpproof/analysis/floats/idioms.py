"""Terms as the float analyses read them: the idioms of the instruction models become single operations.

An idiom is recognised by its whole shape, never by a name. Each result can take every value that its term can.
"""

import itertools
import math
from collections.abc import Sequence

from gpuspec.terms import BOOL, F64, Op, Sort, Symbol, Term, const, make, postorder, rebuild, softfloat, substitute
from gpuspec.terms import build as T
from warpproof.analysis.floats.functions import placeholder
from warpproof.analysis.floats.scopes import Graph, Scope
from warpproof.analysis.floats.tags import Flushed, Near, Within, tagged
from warpproof.analysis.work import Work

_SLACK = 1 + 2.0**-48  # the models measure an error in doubles, which rounds it twice
_CLAMPS = (Op.FMIN, Op.FMAX)


def _operand(term: Term | None, op: Op, constant: float | None = None) -> Term | None:
    """The first operand, if the term is this operation, with this constant as its second."""
    if term is None or term.op is not op or (constant is not None and term.args[1].value != constant):
        return None
    return term.args[0]


def _near(pattern: Term, sort: Sort) -> tuple[Term, int] | None:
    """A float, and by how many steps these bits may be from it."""
    if pattern.op is not Op.CONCAT or (source := _operand(pattern.args[0], Op.EXTRACT)) is None:
        return None
    width, word, (sign, magnitude) = sort.width, pattern.sort, pattern.args
    if source.op is not Op.TO_BITS or source.args[0].sort is not sort or sign is not T.extract(source, width - 1, 1):
        return None
    clamped = _operand(magnitude, Op.EXTRACT) if magnitude.param == 0 else None
    moved = _operand(_operand(clamped, Op.SMIN, sort.infinity_bits), Op.SMAX, 0)
    size = T.resize(T.extract(source, 0, width - 1), width)
    if moved is None or moved.op is not Op.ADD or size not in moved.args:
        return None
    error = moved.args[moved.args[0] is size]
    steps = error.args[1].value if error.op is Op.SMIN else None
    if (
        steps is None
        or steps >= 1 << (sort.precision - 2)
        or _operand(error.args[0], Op.SMAX, -steps & word.mask) is None
    ):
        return None
    return source.args[0], steps


def _tolerance(test: Term, candidate: Term) -> tuple[Term, float, float] | None:
    """From `|candidate - exact| <= tolerance`: the exact value, and the relative and absolute tolerances."""
    difference = _operand(_operand(test, Op.FLE), Op.FABS)
    if difference is None or difference.op is not Op.FADD or difference.sort is not F64:
        return None
    widened = T.fconvert(F64, candidate)
    exact = _operand(difference.args[difference.args[0] is widened], Op.FNEG) if widened in difference.args else None
    if exact is None:
        return None
    relative, absolute = 0.0, test.args[1].value
    product = _operand(test.args[1], Op.FMAX)
    if product is not None and _operand(product, Op.FMUL) is T.fabs(exact):
        relative, absolute = product.args[1].value, test.args[1].args[1].value
    if relative is None or absolute is None or not (0 <= relative < 0.5 and 2.0**-1000 < absolute < 2.0**1000):
        return None
    return exact, relative * _SLACK, absolute * _SLACK


def _zero_like(x: Term) -> Term:
    negative_zero = const(x.sort, -0.0)
    return T.ite(T.or_(T.flt(x, negative_zero), T.eq(x, negative_zero)), negative_zero, const(x.sort, 0.0))


def _is_table(term: Term) -> bool:
    return term.op is Op.ITE and term.args[1].value is not None and term.args[2].value is not None


class Idioms:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._read: dict[Term, Term] = {}
        self._floats: dict[tuple[Term, Sort], Term] = {}
        self._argument: dict[Term, Term] = {}  # of each elementary function, clamped or not
        self._idle: dict[tuple[Term, Term], bool] = {}
        self._scope = Scope(Graph(work))
        self._serials = itertools.count()

    def read(self, roots: Sequence[Term]) -> list[Term]:
        for term in postorder(roots, self._read):
            self._work.spend()
            self._read[term] = self._operation(term, tuple([self._read[arg] for arg in term.args]))
        return [self._read[root] for root in roots]

    def _operation(self, term: Term, args: tuple[Term, ...]) -> Term:
        if term.op is Op.TAGGED:
            return args[0]
        if term.op is Op.FROM_BITS:
            return self._as_float(args[0], term.sort)
        if term.op is not Op.ITE and term.sort.kind != "float" and any(map(_is_table, args)):
            return self._tabulated(term, args)
        new = rebuild(term, args)
        if new.op is Op.ELEMENTARY:
            self._argument[new] = new.args[0]
        elif new.op in _CLAMPS and new.args[0] in self._argument and new.args[1].value is not None:
            self._argument[new] = self._argument[new.args[0]]
        elif new.op is Op.ITE and new.sort.kind == "float":
            for recognise in (self._flush, self._approximation, self._landmark):
                if (simpler := recognise(*new.args)) is not None:
                    return simpler
        return new

    def _tabulated(self, term: Term, args: tuple[Term, ...]) -> Term:
        """An operation on constants and on selections between two constants, as a selection between constants."""
        table = next(filter(_is_table, args), None)
        if table is None or not all(arg.value is not None or _is_table(arg) for arg in args):
            return make(term.op, term.sort, args, term.param)
        arms = [self._tabulated(term, tuple(arm if x is table else x for x in args)) for arm in table.args[1:]]
        return T.ite(table.args[0], *arms)

    def _as_float(self, root: Term, sort: Sort) -> Term:
        """A selection between bits becomes one between floats."""
        pending = [root]
        while pending:
            word = pending[-1]
            missing = [arm for arm in word.args[1:] if word.op is Op.ITE and (arm, sort) not in self._floats]
            if missing:
                pending += missing
            elif (pending.pop(), sort) not in self._floats:
                if word.op is Op.ITE:
                    new = T.ite(word.args[0], *[self._floats[arm, sort] for arm in word.args[1:]])
                elif (near := _near(word, sort)) is not None:
                    new = tagged(Near(near[1], next(self._serials)), sort, near[0])
                else:
                    new = T.from_bits(sort, word)
                self._floats[word, sort] = new
        return self._floats[root, sort]

    def _flush(self, condition: Term, zero: Term, x: Term) -> Term | None:
        if not _is_table(zero) or zero is not _zero_like(x):
            return None
        least = const(x.sort, math.ldexp(1.0, x.sort.min_exponent))
        subnormal = T.flt(T.fabs(x), least)
        if condition is subnormal:
            return tagged(Flushed(False, 0), x.sort, x)
        if condition.op is Op.OR and subnormal in condition.args:
            other = condition.args[condition.args[0] is subnormal]
            if other.op is Op.AND and T.feq(T.fabs(x), least) in other.args:
                return tagged(Flushed(True, next(self._serials)), x.sort, x)
        return None

    def _approximation(self, condition: Term, candidate: Term, other: Term) -> Term | None:
        bounded = self._bounded(condition, candidate, 3)
        if bounded is candidate:
            return None
        return T.ite(T.var(Symbol("within its bound", "overapproximation", next(self._serials)), BOOL), bounded, other)

    def _bounded(self, test: Term, candidate: Term, depth: int) -> Term:
        """The candidate, wherever the test holds."""
        if (found := _tolerance(test, candidate)) is not None:
            return tagged(Within(*found[1:], next(self._serials)), candidate.sort, found[0])
        if depth and test.op is Op.ITE:
            return T.ite(test.args[0], *[self._bounded(arm, candidate, depth - 1) for arm in test.args[1:]])
        if depth and test.op is Op.OR:
            for excuse, rest in (test.args, test.args[::-1]):
                if (bounded := self._bounded(rest, candidate, depth - 1)) is not candidate:
                    return T.ite(excuse, candidate, bounded)
        return candidate

    def _landmark(self, condition: Term, clamped: Term, y: Term) -> Term | None:
        """Drops a clamp that is there to tell a solver of a function's value, and changes nothing."""
        x = self._argument.get(y)
        if x is None or self._argument.get(clamped) is not x or clamped.op not in _CLAMPS:
            return None
        if condition.op is not Op.FLE or any(arg is not x and arg.value is None for arg in condition.args):
            return None
        # Two clamps in a row are written as one.
        clamps = [clamped] if clamped.args[0] is y else [clamped, y]
        if any(clamp.op not in _CLAMPS or clamp.args[0] is not clamped.args[0] for clamp in clamps):
            return None
        if self._are_idle(clamps, x, condition):
            return y
        no_root = T.fle(x, const(x.sort, 0.0))
        if not self._are_idle(clamps, x, T.and_(condition, T.not_(no_root))):
            return None
        simpler = T.ite(T.and_(condition, no_root), clamped, y)
        self._argument[simpler] = x
        return simpler

    def _are_idle(self, clamps: list[Term], x: Term, where: Term) -> bool:
        condition, *shapes = substitute([where, *clamps], {x: placeholder(x)})
        for shape in shapes:
            if (condition, shape) not in self._idle:
                self._idle[condition, shape] = self._is_idle(shape, condition)
        return all(self._idle[condition, shape] for shape in shapes)

    def _is_idle(self, clamp: Term, where: Term) -> bool:
        scope = self._scope.assuming([where]) if clamp.op in _CLAMPS else None
        values = None if scope is None else scope.values(clamp.args[0])
        if values is None or values.nan:
            return False
        limit, greatest = clamp.args[1].value, clamp.op is Op.FMAX
        return all(softfloat.extreme(x, limit, greatest=greatest).hex() == x.hex() for x in (values.low, values.high))
