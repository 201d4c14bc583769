"""Counterexamples that differ in the check that fails, or in the class of an input that matters."""

from collections import deque
from dataclasses import dataclass, field

from gpuspec.terms import FALSE, Term, evaluate, variables
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.core.obligation import Input
from warpproof.core.results import FailureKind
from warpproof.prover.driver import Driver
from warpproof.prover.verdicts.certainty import certain_model
from warpproof.prover.verdicts.failures import Failures, is_real, spurious
from warpproof.prover.verdicts.input_classes import classes
from warpproof.prover.verdicts.refutation import Refuter

MAX_KINDS = 8
_SHARE_OF_A_CHECK = 0.5


@dataclass
class _Site:
    """One assertion or fault in the source, as one build has it."""

    failures: Failures
    fails_first: Term
    seen: list[dict[str, str]] = field(default_factory=list)  # the classes of its counterexamples, in any build


def _sites(builds: list[Failures]) -> list[_Site]:
    sites, seen = [], dict[object, list[dict[str, str]]]()
    for failures in builds:
        ways: dict[object, list[Term]] = {}
        earlier = FALSE
        for check, fails in zip(failures.obligation.checks, failures.each, strict=True):
            if is_real(check):
                key = check.location, check.message, check.cause
                ways.setdefault(key, []).append(T.and_(fails, T.not_(earlier)))
            earlier = T.or_(earlier, fails)
        sites += [_Site(failures, T.any_of(terms), seen.setdefault(key, [])) for key, terms in ways.items()]
    return [site for site in sites if site.fails_first is not FALSE]


def _partition(given: Input, values: list[Term]) -> dict[str, Term]:
    """When the input is of each class. Lanes and arrays have the class of their least usual element."""
    each = [classes(given.type, value) for value in values]
    partition, is_earlier = {}, FALSE
    for name in each[0]:
        holds = T.any_of(of_one[name] for of_one in each)
        partition[name] = T.and_(holds, T.not_(is_earlier))
        is_earlier = T.or_(is_earlier, holds)
    return partition


def _partitions(site: _Site) -> dict[str, dict[str, Term]]:
    """Of each input that the site depends on."""
    present, partitions = variables([site.fails_first]), {}
    for given in site.failures.obligation.inputs:
        cells = {cell for cell, array in site.failures.memory.array_of.items() if array == given.array}
        own = cells.union(given.variables)
        if values := [variable for variable in present if variable in own]:
            partitions[given.name] = _partition(given, values)
    return partitions


class KindSearch:
    """`run` fills `found`. It raises `Stopped` unless every failure is of one of those kinds."""

    def __init__(self, builds: list[Failures], driver: Driver) -> None:
        self._builds, self._driver = builds, driver
        self.found: list[FailureKind] = []

    def _another(self, site: _Site) -> FailureKind | None:
        partitions = _partitions(site)
        known = (
            T.all_of(partitions[name][of_input] if name in partitions else FALSE for name, of_input in seen.items())
            for seen in site.seen
        )
        wanted = T.and_(site.fails_first, T.not_(T.any_of(known)))
        model = self._driver.find([wanted])
        if model is None:
            return None
        if not evaluate([wanted], model.point)[0]:
            raise spurious([wanted])
        refuter = Refuter(site.failures, self._driver, site.fails_first)
        model = certain_model("a failure", wanted, model, refuter.uncertain, self._driver, refuter.shrunk)
        example = refuter.explained(model).counterexample
        found = {
            name: next(of_input for of_input, holds in partition.items() if evaluate([holds], model.point)[0])
            for name, partition in partitions.items()
            if name in example.inputs and name not in example.irrelevant
        }
        return FailureKind(classes=found, counterexample=example)

    def run(self) -> None:
        """Sites take turns, so that one with many kinds hides no other."""
        pending, session = deque(_sites(self._builds)), self._driver.session
        stopped = None
        while pending:
            session.check_time()
            site = pending.popleft()
            try:
                with session.at_most(session.remaining * (_SHARE_OF_A_CHECK if pending else 1)):
                    kind = self._another(site)
            except LimitReached as stop:
                stopped = stopped or stop
                continue
            if kind is not None:
                if len(self.found) == MAX_KINDS:
                    raise LimitReached(f"the search stops at {MAX_KINDS}", limit="size")
                self.found.append(kind)
                site.seen.append(kind.classes)
                pending.append(site)
        if stopped is not None:
            raise stopped
