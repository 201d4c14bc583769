"""What memory holds before the kernel writes to it."""

from collections.abc import Callable

from gpuspec.terms import Symbol, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.terms.node import SymbolKind
from gpuspec.tracing import fresh_symbol
from warpproof.simt.memory.contents import Initial, Span
from warpproof.simt.memory.offsets import bytes_at, index_of, joined, remainder_of, select


def _elements(span: Span, size: int, element: Callable[[Term], Term]) -> Term:
    """A read from an array, given the element at each index. An element's size may be any number of bytes."""
    step = min(span.size, size & -size)

    def piece(offset: Term) -> Term:
        whole = element(index_of(offset, size))
        return whole if step == size else bytes_at(whole, remainder_of(offset, size), step)

    return joined(span.offset, span.size, step, piece)


def array(symbol: Symbol, size: int, *, boolean: bool = False) -> Initial:
    """Arbitrary elements of this size."""
    sort = bits(1 if boolean else 8 * size)
    return lambda span, _: _elements(span, size, lambda index: T.resize(T.element(symbol, sort, index), 8 * size))


def listed(values: list[Term]) -> Initial:
    """An array of these values, which the code is known to stay within."""
    size = values[0].sort.width // 8

    def element(index: Term) -> Term:
        return values[index.value] if index.value is not None else select(index, 0, len(values) - 1, values.__getitem__)

    return lambda span, _: _elements(span, size, element)


def unknown(name: str, *, private: bool = False, kind: SymbolKind = "unspecified") -> Initial:
    """Bytes that nothing has set. Private ones differ from thread to thread."""
    symbols: dict[int, Symbol] = {}

    def read(span: Span, thread: int) -> Term:
        owner = thread if private else 0
        if owner not in symbols:
            symbols[owner] = fresh_symbol(kind, name)
        return array(symbols[owner], 1)(span, thread)

    return read


def table(load: Callable[[], list[Term]]) -> Initial:
    """Constant bytes, and then zeros. They are loaded on first use, as they may hold the table's own address."""

    def read(span: Span, _: int) -> Term:
        data, size = load(), span.size
        sort = bits(8 * size)

        def entry(place: int) -> Term:
            return T.resize(T.concat(*reversed(data[place * size : (place + 1) * size])), sort.width)

        first, last, stated = span.low // size, span.high // size, -(-len(data) // size)
        if first >= stated:
            return const(sort, 0)
        index = index_of(span.offset, size)
        value = select(index, first, min(last, stated - 1), entry)
        return value if last < stated else T.ite(T.ult(index, const(index.sort, stated)), value, const(sort, 0))

    return read
