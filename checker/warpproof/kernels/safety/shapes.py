"""Terms that are the same but for numbers that a thread's place decides, as those of an unrolled tile are."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuspec.terms import BOOL, Op, Sort, Term, const, postorder, rebuild
from gpuspec.terms import build as T
from warpproof.kernels.safety.threads import Threads

Table = NDArray[np.uint64]  # by thread
_Monomial = tuple[Term, ...]
_Sum = dict[_Monomial, Table]  # modulo its width
_MAX_MONOMIALS = 48
_FIXED_OPERAND = (Op.AND, Op.OR, Op.XOR, Op.LSHR, Op.ASHR, Op.UDIV, Op.UREM, Op.SDIV, Op.SREM)


class _Form(NamedTuple):
    shape: int
    addends: _Sum  # in an order that terms of one shape share; empty unless the term is a machine integer
    varies: bool  # with the thread's place


def _is_number(sort: Sort) -> bool:
    return sort.kind == "bits" and sort.width <= 64


def _lowest_bit(table: Table) -> int:
    ones = int(np.bitwise_or.reduce(table))
    return ones & -ones if ones else 1 << 64


class Shapes:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._zeros: Table = np.zeros(threads.count, np.uint64)
        self._forms: dict[Term, _Form] = {}
        self._atoms: dict[Term, tuple[int, int]] = {}  # the shape of each factor, and a number of its own
        self._numbers: dict[object, int] = {}

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _table(self, term: Term) -> Table:
        if term.value is not None:
            return self._zeros + np.uint64(term.value)
        return self._threads.values(term).astype(np.uint64)

    def _of_operation(self, term: Term) -> int:
        if not term.args or term.op is Op.TAGGED:
            return self._number(term)
        is_fixed = term.op in _FIXED_OPERAND
        shapes = [arg if is_fixed and arg.value is not None else self._form(arg).shape for arg in term.args]
        return self._number((term.op, term.param, term.sort, *shapes))

    def _product(self, a: _Sum, b: _Sum) -> _Sum | None:
        product: _Sum = {}
        for x, own in a.items():
            for y, other in b.items():
                monomial = tuple(sorted(x + y, key=self._atoms.__getitem__))
                product[monomial] = product.get(monomial, self._zeros) + own * other
        return product if len(product) <= _MAX_MONOMIALS else None

    def _alignment(self, addends: _Sum) -> int:
        """A power of two that divides all but the constant."""
        found = 1 << 64
        for monomial, table in addends.items():
            own = _lowest_bit(table)
            for atom in monomial:
                if atom.op in (Op.ZEXT, Op.SEXT) and (inner := self._form(atom.args[0]).addends):
                    own *= min(self._alignment(inner), _lowest_bit(inner[()]))
            found = min(found, own) if monomial else found
        return found

    def _bitwise(self, op: Op, a: _Sum, b: _Sum) -> _Sum | None:
        """Where one side lies below all bits of the other that are not known."""
        for whole, low in ((a, b), (b, a)):
            if len(low) == 1 and int(low[()].max()) < self._alignment(whole):
                if op is Op.AND:
                    return {(): whole[()] & low[()]}
                return whole | {(): whole[()] | low[()] if op is Op.OR else whole[()] ^ low[()]}
        return None

    def _widened(self, term: Term) -> _Sum | None:
        """Low bits that cannot carry are taken outside, as a compiler does for some of a tile's offsets."""
        narrow, inner = term.args[0].sort, self._form(term.args[0]).addends
        low = inner[()] & np.uint64(min(self._alignment(inner), 1 << narrow.width - 1) - 1)
        upper = inner | {(): inner[()] - low}
        if any((table != table[0]).any() for table in upper.values()):
            return None
        products = [
            T.balanced(T.mul, [*m, const(narrow, int(table[0]))], const(narrow, 1)) for m, table in upper.items()
        ]
        atom = T.resize(T.balanced(T.add, products, const(narrow, 0)), term.sort.width, signed=term.op is Op.SEXT)
        return self._of_atom(atom) | {(): low} if atom.op is term.op else None

    def _of_atom(self, term: Term) -> _Sum:
        if term not in self._atoms:
            self._atoms[term] = self._of_operation(term), len(self._atoms)
        return {(): self._zeros, (term,): self._zeros + np.uint64(1)}

    def _sum(self, term: Term) -> _Sum | None:
        if self._threads.decide(term):
            return {(): self._table(term)}
        if term.op in (Op.ZEXT, Op.SEXT):
            return self._widened(term)
        if term.op not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.AND, Op.OR, Op.XOR):
            return None
        a, b = (self._form(arg).addends for arg in term.args)
        match term.op:
            case Op.ADD | Op.SUB:
                combine = np.add if term.op is Op.ADD else np.subtract
                return {m: combine(a.get(m, self._zeros), b.get(m, self._zeros)) for m in a | b}
            case Op.MUL:
                return self._product(a, b)
            case Op.SHL:
                count = term.args[1].value
                is_plain = count is not None and count < term.sort.width
                return self._product(a, {(): self._zeros + np.uint64(1 << count)}) if is_plain else None
        return self._bitwise(term.op, a, b)

    def _made(self, term: Term) -> _Form:
        is_decided = self._threads.decide(term)
        varies = term.value is None if is_decided else any(self._form(arg).varies for arg in term.args)
        if not _is_number(term.sort):
            is_table = is_decided and term.sort is BOOL
            return _Form(self._number(BOOL) if is_table else self._of_operation(term), {}, varies)
        addends = self._sum(term) or self._of_atom(term)
        masked = {monomial: table & np.uint64(term.sort.mask) for monomial, table in addends.items()}
        shapes = {m: tuple(self._atoms[atom][0] for atom in m) for m, table in masked.items() if not m or table.any()}
        ordered = sorted(shapes, key=shapes.__getitem__)
        shape = self._number((term.sort, *[shapes[monomial] for monomial in ordered]))
        return _Form(shape, {monomial: masked[monomial] for monomial in ordered}, varies)

    def _form(self, term: Term) -> _Form:
        if term not in self._forms:
            for part in postorder([term], self._forms):
                # The parts of a table matter only where something else uses them.
                if part not in self._forms and (part is term or not self._threads.decide(part)):
                    self._forms[part] = self._made(part)
        return self._forms[term]

    def of(self, term: Term) -> int:
        return self._form(term).shape

    def pattern(self, rows: Sequence[Sequence[Term]], hole: Callable[[list[Table], Sort], Term]) -> list[Term]:
        """For rows whose terms have the same shapes: one row that gives each, with its own tables in the holes."""
        known: dict[tuple[tuple[Term, ...], bool], Term] = {}

        def operation(terms: tuple[Term, ...]) -> Term:
            operands = zip(*[term.args for term in terms], strict=True)
            return rebuild(terms[0], tuple(map(common, operands)))

        def number(terms: tuple[Term, ...]) -> Term:
            sort = terms[0].sort
            total = const(sort, 0)
            for addends in zip(*[self._form(term).addends.items() for term in terms], strict=True):
                factors = [common(atoms, is_atom=True) for atoms in zip(*[m for m, _ in addends], strict=True)]
                product = T.balanced(T.mul, factors, const(sort, 1))
                total = T.add(total, T.mul(product, hole([table for _, table in addends], sort)))
            return total

        def common(terms: tuple[Term, ...], *, is_atom: bool = False) -> Term:
            first = terms[0]
            if all(term is first for term in terms) and not self._form(first).varies:
                return first
            if (terms, is_atom) not in known:
                if first.sort is BOOL and self._threads.decide(first):
                    found = hole(list(map(self._table, terms)), BOOL)
                else:
                    found = number(terms) if _is_number(first.sort) and not is_atom else operation(terms)
                known[terms, is_atom] = found
            return known[terms, is_atom]

        return [common(terms) for terms in zip(*rows, strict=True)]
