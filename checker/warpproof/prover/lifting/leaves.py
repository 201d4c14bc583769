"""One case of pure arithmetic: a search through the branches of its lifted form."""

from collections.abc import Sequence

from gpuspec.terms import Term, evaluate
from gpuspec.terms import build as T
from warpproof.prover.lifting.branch import Branch, Impossible, Split
from warpproof.prover.lifting.lifter import Lifter, TooLarge
from warpproof.prover.lifting.linear import LinearProver
from warpproof.prover.lifting.polynomials import Poly
from warpproof.prover.outcome import Found
from warpproof.prover.ranges import seeds
from warpproof.prover.sampling import Samples

_MOST_BRANCHES = 600
_FEW_VALUES = 4


def _last_resort(branch: Branch, facts: Sequence[Term]) -> bool:
    """In this branch the facts seem to hold. Integrality may still refute it, or a model may really meet them."""
    if branch.prover.refutes(branch.rows(), Poly({})):
        return True
    inputs = {variable: branch.current(poly) for variable, poly in branch.variables.items()}
    atoms = sorted({atom for poly in inputs.values() for atom in poly.atoms()})
    reply = branch.prover.solve_in_integers(branch.rows(), atoms)
    if reply.status == "sat":
        for atom, value in zip(atoms, reply.values, strict=True):
            inputs = {variable: poly.substituted(atom, Poly.of(value)) for variable, poly in inputs.items()}
        point = {
            v: poly.constant if v.sort.kind == "int" else poly.constant & v.sort.mask for v, poly in inputs.items()
        }
        if evaluate([T.all_of(facts)], point)[0]:
            raise Found(point, "lifting")
    return reply.status == "unsat"


def _flag_to_split(branch: Branch) -> Poly | None:
    for poly, (low, high) in branch.bounds.items():
        if len(poly.terms) == 1 and poly.degree == 1 and None not in (low, high) and 0 < high - low < _FEW_VALUES:
            return poly - low - 1
    return None


def refute_leaf(prover: LinearProver, facts: Sequence[Term], failure: Term, samples: Samples, count: int) -> bool:
    """Whether the facts exclude the failure. The samples should meet the facts, though nothing rests on that."""
    known = {term: bound for term, bound in seeds(facts).items() if not term.args}
    pending: list[tuple[Branch, Poly | None]] = [(Branch(prover, count), None)]
    for _ in range(_MOST_BRANCHES):
        if not pending:
            return True
        prover.session.check_time()
        branch, supposed = pending.pop()
        lifter = Lifter(branch, samples, count, known)
        try:
            if supposed is not None:
                branch.suppose(supposed)
            for fact in facts:
                lifter.require(fact)
            if not lifter.truth(failure):
                continue
            if (flag := _flag_to_split(branch)) is not None and not prover.refutes(branch.rows(), Poly({})):
                raise Split(flag)
            if not _last_resort(branch, [*facts, failure]):
                return False
        except Impossible:
            continue
        except Split as split:
            pending += [(branch.fork(), -split.row - 1), (branch, split.row)]
        except (TooLarge, RecursionError):
            return False
    return not pending
