"""Parts of a computation that are functions of one float, such as a library's `expf`.

Intervals forget that two operands come from one value, so they take `x * c * x` for possibly negative. Such a part is
read again on pieces of its argument. Every lane computes the same function, so one reading serves them all.
"""

from collections.abc import Generator, Sequence
from functools import reduce

from gpuspec.terms import F64, Op, Symbol, Term, bits, const, postorder, rebuild
from gpuspec.terms import build as T
from gpuspec.terms.node import intern
from warpproof.analysis.floats.scopes import Bounds, Graph, Scope
from warpproof.analysis.floats.sets import Floats, only
from warpproof.analysis.floats.tags import tag_of, tagged
from warpproof.analysis.floats.transfers import Values
from warpproof.analysis.work import Work

_MAX_SIZE = 600  # of a function, in terms
_COMBINING = (Op.FADD, Op.FMUL, Op.FDIV, Op.FFMA)


def placeholder(like: Term) -> Term:
    return T.from_bits(like.sort, T.var(Symbol("argument", "overapproximation"), bits(like.sort.width)))


def generic(root: Term, argument: Term) -> Term:
    """The root as a function of the placeholder, with its nondeterministic values numbered afresh."""
    new = {argument: placeholder(argument)}
    for term in postorder([root], {argument}):
        args = tuple([new[arg] for arg in term.args])
        if term.op is Op.VAR:
            new[term] = T.var(Symbol("other", "overapproximation", len(new)), term.sort)
        elif term.op is Op.TAGGED:
            new[term] = tagged(tag_of(term)._replace(serial=len(new)), term.sort, args[0])
        else:
            new[term] = rebuild(term, args)
    return new[root]


def _exact_product(term: Term) -> Term | None:
    """The product inside a fused multiply-add, as a double, if that holds it exactly."""
    if term.op is not Op.FFMA or term.sort.precision > 24 or term.sort.exponent_bits > 9:
        return None
    return T.fmul(T.fconvert(F64, term.args[0]), T.fconvert(F64, term.args[1]))


def _outermost_functions(roots: Sequence[Term]) -> dict[Term, tuple[Term, Term]]:
    """For each term that is worth reading again: the function that it is or multiplies by, and its argument."""
    argument: dict[Term, Term] = {}  # absent for what depends on no input
    forgetful: set[Term] = set()
    found: dict[Term, tuple[Term, Term]] = {}
    for term in postorder(roots):
        sources = [argument[arg] for arg in term.args if arg in argument]
        if term.op is Op.VAR and term.param.kind == "input":
            argument[term] = term
        elif sources and sources[0].sort.kind == "float" and len(set(sources)) == 1:
            argument[term] = sources[0]
            independent = {arg for arg in term.args if arg in argument}
            if (term.op in _COMBINING and len(independent) > 1) or not forgetful.isdisjoint(term.args):
                forgetful.add(term)
        elif sources:
            argument[term] = term
            found |= {arg: (arg, argument[arg]) for arg in term.args if arg in forgetful and arg.sort.kind == "float"}
            a, b = term.args[0], term.args[1 % len(term.args)]
            shared = a is not b and a in argument and argument[a] is argument.get(b)
            if shared and (product := _exact_product(term)) is not None:
                found[term] = product, argument[a]
    return found


class PiecewiseGraph(Graph):
    """`splits` is how often a piece that gives an extreme value or a NaN is halved."""

    def __init__(self, work: Work, roots: Sequence[Term], splits: int) -> None:
        super().__init__(work)
        self._splits = splits
        self._functions = _outermost_functions(roots)
        self._generic: dict[Term, Term | None] = {}
        self._images: dict[tuple[Term, Floats], Floats] = {}
        self._inner = Scope(Graph(work))

    @property
    def has_functions(self) -> bool:
        return bool(self._functions)

    def sharpened(self, term: Term, scope: Scope) -> Generator[tuple[Term, Scope], Bounds | None, Values | None]:
        if term not in self._functions:
            return None
        function, argument = self._functions[term]
        if term not in self._generic:
            size = len(postorder([function], {argument}))
            self.work.spend(size)
            self._generic[term] = generic(function, argument) if size <= _MAX_SIZE else None
        shape, given = self._generic[term], (yield argument, scope)
        if shape is None or given is None:
            return None
        if (shape, given.values) not in self._images:
            self._images[shape, given.values] = self._image(shape, placeholder(argument), given.values)
        image = self._images[shape, given.values]
        if function is term:
            return image
        addend = yield term.args[2], scope
        fused = intern(Op.FFMA, term.sort, (function, const(F64, 1.0), term.args[2]), term.param)
        return addend and self.transfer(fused, [image, only(F64, 1.0), addend.values])

    def _image(self, function: Term, argument: Term, domain: Floats) -> Floats:
        def read(pieces: list[Floats]) -> dict[Floats, Floats]:
            return {piece: self._inner.limited({argument: piece}).values(function) for piece in pieces}

        images = read(domain.parts())
        for split in range(self._splits):
            wide = [piece for piece in images if piece.halves()]
            numeric = [piece for piece in images if images[piece].spans] or list(images)
            worst = next((piece for piece in wide if images[piece].nan), None) or (
                min(numeric, key=lambda piece: images[piece].spans[:1])
                if split % 3 == 2
                else max(numeric, key=lambda piece: [high for _, high in images[piece].spans[-1:]])
            )
            if worst in wide:
                del images[worst]
                images |= read(worst.halves())
        return reduce(Floats.join, images.values())
