"""A `mul` and an `add` that name no rounding mode may become one `fma`. The product carries its factors for that."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from gpuspec.ptx.numbers import flush
from gpuspec.terms import FALSE, TRUE, Op, Term, rebuild
from gpuspec.terms import build as T

R = TypeVar("R")
_LABEL = "product"


class Product(NamedTuple):
    """Where `when` holds, a register's value is a * b, rounded by a `mul` that may be fused away."""

    when: Term
    a: Term
    b: Term


def _is_exact(a: Term, b: Term) -> bool:
    if a.value in (1.0, -1.0) or b.value in (1.0, -1.0):
        return True
    if a.value is None or b.value is None:
        return False
    product = T.fmul(a, b, "rm")
    return product is T.fmul(a, b, "rp") and product is flush(product)


def fusible(register: Term, product: Product) -> Term:
    """Mark a register. An exact product needs no mark, as fusing it changes nothing, and so stays a constant."""
    if _is_exact(product.a, product.b):
        return register
    return T.ite(product.when, T.tagged(_LABEL, register, product.a, product.b), register)


def _is_product(register: Term) -> bool:
    return register.op is Op.TAGGED and register.param == _LABEL


def _as_choice(register: Term) -> tuple[Term, ...]:
    """A condition and two arms, if the register is a selected value or a part of one."""
    if register.op is Op.EXTRACT and register.args[0].op is Op.ITE:
        condition, *arms = register.args[0].args
        return condition, *[T.extract(arm, register.param, register.sort.width) for arm in arms]
    return register.args if register.op is Op.ITE else ()


def _fold(root: Term, parts: Callable[[Term], tuple[Term, ...]], combine: Callable[[Term, list[R]], R]) -> R:
    """Combine results bottom up, without recursion, over only the parts that `parts` names."""
    results: dict[Term, R] = {}
    stack = [(root, parts(root))]
    while stack:
        term, below = stack[-1]
        missing = [part for part in below if part not in results]
        if missing:
            stack.append((missing[0], parts(missing[0])))
        else:
            results[term] = combine(term, [results[part] for part in below])
            stack.pop()
    return results[root]


# Long chains of selects are searched once.
_products: "WeakKeyDictionary[Term, Product | None]" = WeakKeyDictionary()
_plain: "WeakSet[Term]" = WeakSet()


def product_in(register: Term) -> Product | None:
    """The product that one element of a register may hold, looking through selects and packing."""

    def combine(term: Term, arms: list[Product | None]) -> Product | None:
        if not arms:
            return Product(TRUE, *term.args[1:]) if _is_product(term) else _products.get(term)
        some = arms[0] or arms[1]
        if some is not None:
            first, second = (arm or some._replace(when=FALSE) for arm in arms)
            some = Product(*[T.ite(_as_choice(term)[0], x, y) for x, y in zip(first, second, strict=True)])
        _products[term] = some
        return some

    return _fold(register, lambda term: () if term in _products else _as_choice(term)[1:], combine)


def without_fusion(register: Term) -> Term:
    """The same bits as another thread gets them, where no `add` can fuse with the `mul` that made them."""

    def parts(term: Term) -> tuple[Term, ...]:
        if term in _plain or term.op not in (Op.ITE, Op.CONCAT, Op.EXTRACT, Op.ZEXT):
            return ()
        return term.args[term.op is Op.ITE :]

    def combine(term: Term, new: list[Term]) -> Term:
        if not new:
            return term.args[0] if _is_product(term) else term
        plain = rebuild(term, (*term.args[: -len(new)], *new))
        _plain.add(plain)
        return plain

    return _fold(register, parts, combine)
