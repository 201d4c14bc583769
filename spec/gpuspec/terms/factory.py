"""Making a term: fold constants, order commutative operands, apply the cheap rewrites, intern."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from gpuspec.terms.node import Op, Term, intern
from gpuspec.terms.operators import Trait, with_traits
from gpuspec.terms.scalar import SEMANTICS
from gpuspec.terms.sorts import BOOL, Sort

# A rewrite sees a node that is not interned yet, and returns an equal term or None.
Rewrite = Callable[..., Term | None]
REWRITES: dict[Op, list[Rewrite]] = defaultdict(list)
R = TypeVar("R", bound=Rewrite)
_COMMUTATIVE = with_traits(Trait.COMMUTATIVE)


def rewrite(*ops: Op) -> Callable[[R], R]:
    def register(rule: R) -> R:
        for op in ops:
            REWRITES[op].append(rule)
        return rule

    return register


@lru_cache(maxsize=1 << 14)
def _whole_constant(sort: Sort, value: int) -> Term:
    value = int(value) if sort.kind == "int" else int(value) & sort.mask
    return intern(Op.CONST, sort, (), value, value)


def const(sort: Sort, value: Any) -> Term:
    """A constant; bit-vectors wrap, and a float must be a value of its sort."""
    if sort.kind == "float":
        return intern(Op.CONST, sort, (), float(value).hex(), float(value))
    return _whole_constant(sort, value)


TRUE, FALSE = const(BOOL, 1), const(BOOL, 0)


def make(op: Op, sort: Sort, args: tuple[Term, ...], param: Any = None) -> Term:
    """Sorts are not checked here; the functions in `build` do that."""
    if op in _COMMUTATIVE:
        a, b = args
        if b.value is None and (a.value is not None or a.order > b.order):
            args = (b, a)
    draft = Term()
    draft.op, draft.sort, draft.args, draft.param = op, sort, args, param
    for arg in args:
        if arg.value is None:
            break
    else:
        if op in SEMANTICS and op is not Op.TAGGED:
            return const(sort, SEMANTICS[op](draft, *[arg.value for arg in args]))
    for rule in REWRITES[op]:
        simpler = rule(draft, *args)
        if simpler is not None:
            return simpler
    return intern(op, sort, args, param)
