"""One case of pure arithmetic: a search through the branches of its lifted form."""

from collections.abc import Sequence

from gpuspec.terms import Op, Term, evaluate, postorder
from gpuspec.terms import build as T
from warpproof.analysis.polynomials import Poly
from warpproof.prover.lifting.branch import Branch, Impossible, Split
from warpproof.prover.lifting.lifter import Lifter, TooLarge
from warpproof.prover.lifting.linear import LinearProver
from warpproof.prover.lifting.skeleton import Skeleton
from warpproof.prover.outcome import Found
from warpproof.prover.sampling import Samples

_MAX_BRANCHES = 600
_WORK_OF_A_BRANCH = 0.002
_MIN_COMPARISONS_FOR_A_SKELETON = 5


def _refuted_in_integers(branch: Branch, facts: Sequence[Term]) -> bool:
    """In this branch the facts seem to hold. Integrality may still refute it, or a model may really meet them."""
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


def refute_leaf(
    prover: LinearProver, facts: Sequence[Term], failures: Sequence[Term], samples: Samples, count: int
) -> bool:
    """Whether the facts exclude each failure. The samples should meet the facts, though nothing rests on that."""
    lifter = Lifter(facts, failures, samples, count)
    logic = Skeleton(T.all_of([*facts, T.any_of(failures)]))
    compound = [term for term in logic.comparisons if not any(arg.op is Op.VAR for arg in term.args)]
    plain = [fact for fact in facts if len(Skeleton(fact).comparisons) <= 1]
    # Small facts first, and equations before the rest: each simplifies all that is lifted after it.
    plain.sort(key=lambda fact: (fact.op is not Op.EQ, len(postorder([fact]))))
    pending: list[tuple[Branch, Poly | None]] = [(Branch(prover, count), None)]
    for _ in range(_MAX_BRANCHES):
        if not pending:
            return True
        prover.session.check_time(_WORK_OF_A_BRANCH)
        branch, supposed = pending.pop()
        lifter.branch = branch
        try:
            if supposed is not None:
                branch.suppose(supposed)
            for fact in plain:
                lifter.require(fact)
            if len(compound) >= _MIN_COMPARISONS_FOR_A_SKELETON and logic.is_refuted(lifter):
                continue
            for fact in facts:
                lifter.require(fact)
            if not any(map(lifter.truth, failures)):
                continue
            if prover.refutes(branch.rows(), Poly({})):
                continue
            branch.sharpen(range(len(branch.atoms)))
            branch.split_on_a_multiple()
            if prover.refutes_thoroughly(branch.rows()):
                continue
            if not _refuted_in_integers(branch, [*facts, T.any_of(failures)]):
                return False
        except Impossible:
            continue
        except Split as split:
            pending += [(branch.fork(), -split.row - 1), (branch, split.row)]
        except (TooLarge, RecursionError):
            return False
    return not pending
