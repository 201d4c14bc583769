"""Do the catalogue's claims notice a fault in a model? Exits with 1 if a mutant survives.

Each mutant changes one constant, operator or shift in the models of the five headers and the dividers. It is

    killed      if a proved claim is then refuted, or an expected refutation is then proved; an unknown is no kill
    equivalent  if the prover shows that each model, at the compile-time arguments that the catalogue uses, has the
                same results and the same domain as before, for all inputs
    broken      if it does not import or trace, or never finishes tracing, so that no claim can judge it
    survived    otherwise

Run it as `python benchmarks/mutants.py [-k MODULE]`. It resumes from build/mutants.jsonl and tries survivors again.
"""

import argparse
import importlib
import json
import os
import pkgutil
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from mutation import Mutant, in_place, mutants_of

import warpproof
from gpuspec import Float, Lanes, Value, implies, is_defined, same_bits, same_float, tracing
from gpuspec.oracle import Model
from gpuspec.terms import Term, postorder
from warpproof import Claim, Verdict
from warpproof.core.errors import Stopped
from warpproof.core.options import CompileOptions
from warpproof.frontends.python.claim import module_claims
from warpproof.frontends.python.translate import build_problem
from warpproof.gpu.calls import values_in
from warpproof.run.python_files import catalogue_claims

MODELS = [f"gpuspec.{name}" for name in ("cutlass", "deepgemm", "dividers", "drjit", "hip", "pytorch", "sycl", "xetla")]
OUTCOMES = ("killed", "equivalent", "broken", "survived")
TIMEOUTS = (0.3, 3.0)  # every claim is tried with the short limit before any with the long one
EQUIVALENCE_TIMEOUT = 20.0
LONGEST_TRACE = 5.0  # seconds of CPU
Lines = set[tuple[str, int]]  # (module, line)


class Input(NamedTuple):
    """Stands for any argument of this type."""

    type: type[Value]
    lanes: int | None = None


class ModelName(NamedTuple):
    module: str
    function: str

    def find(self) -> Any:
        return getattr(importlib.import_module(self.module), self.function)


class Instance(NamedTuple):
    """A model at its compile-time arguments."""

    model: ModelName
    arguments: tuple[tuple[str, Any], ...]


def generalised(argument: Any) -> Any:
    if isinstance(argument, Value):
        return Input(type(argument))
    if isinstance(argument, Lanes):
        return Input(argument.type, len(argument))
    if isinstance(argument, Model):
        return ModelName(argument.function.__module__, argument.function.__name__)
    return tuple(map(generalised, argument)) if isinstance(argument, tuple | list) else argument


def instances_of(model: Model[..., Any], arguments: dict[str, Any]) -> Iterator[Instance]:
    """The call as it was made, and with each argument that has a default left out, since defaults mutate too."""
    shapes = {name: generalised(argument) for name, argument in arguments.items()}
    optional = [name for name, p in model.signature.parameters.items() if p.default is not p.empty]
    for omitted in (None, *optional):
        yield Instance(generalised(model), tuple(item for item in shapes.items() if item[0] != omitted))


def filled(shape: Any, name: str, make: Callable[..., Any]) -> Any:
    if isinstance(shape, Input):
        return make(shape.type, name, lanes=shape.lanes)
    if isinstance(shape, ModelName):
        return shape.find()
    return tuple(filled(x, f"{name}.{i}", make) for i, x in enumerate(shape)) if isinstance(shape, tuple) else shape


def variable(kind: type[Value], name: str, *, lanes: int | None) -> Any:
    return kind.variable(name) if lanes is None else Lanes(kind.variable(f"{name}[{i}]") for i in range(lanes))


def results_of(instance: Instance) -> list[Value]:
    with tracing.tracing():
        return values_in(instance.model.find()(**{k: filled(v, k, variable) for k, v in instance.arguments}))


def terms_of(claim: Claim) -> list[Term]:
    (obligation,) = build_problem(claim, CompileOptions()).obligations
    return [obligation.witness, *(check.fails for check in (*obligation.checks, *(obligation.aided_checks or ())))]


@contextmanager
def lines_run(*, in_inner_models: bool = True) -> Iterator[Lines]:
    lines: Lines = set()

    def on_line(frame: Any, event: str, argument: Any) -> Any:
        callers = (outer.f_code for outer, _ in traceback.walk_stack(frame))
        if in_inner_models or sum(code is Model.__call__.__code__ for code in callers) == 1:
            lines.add((frame.f_globals["__name__"], frame.f_lineno))
        return on_line

    before, prefixes = sys.gettrace(), tuple(MODELS)
    sys.settrace(lambda frame, *_: on_line if frame.f_globals.get("__name__", "").startswith(prefixes) else None)
    try:
        yield lines
    finally:
        sys.settrace(before)


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    def stop(*_: Any) -> None:
        raise TimeoutError("tracing does not end")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def reaches(lines: Lines, mutant: Mutant) -> bool:
    if mutant.in_function:
        return any((mutant.module, line) in lines for line in mutant.lines)
    return any(module == mutant.module for module, _ in lines)


@dataclass(eq=False)
class Judge:
    """One claim, as it is on the unchanged models."""

    claim: Claim
    terms: list[Term]
    lines: Lines
    size: int
    kills: Counter[tuple[str, int]] = field(default_factory=Counter)

    def in_mutant(self) -> Claim:
        module = importlib.import_module(self.claim.function.__module__)
        return next(claim for claim in module_claims(module) if claim.name == self.claim.name)

    def rank(self, mutant: Mutant) -> tuple[int, int]:
        """Those that killed a mutant nearby come first, then the smallest."""
        return -sum(self.kills[mutant.module, mutant.line - back] for back in range(4)), self.size


@cache
def fails_unmutated(claim: Claim) -> bool:
    """The catalogue's own run proves the claims; this only keeps a broken one from killing everything."""
    return warpproof.prove(claim, timeout=TIMEOUTS[-1]).status == "failed"


def same_results(instance: Instance, before: list[Value], after: list[Value]) -> Claim:
    def equivalent() -> None:
        for name, shape in instance.arguments:
            filled(shape, name, warpproof.arbitrary)
        for old, new in zip(before, after, strict=True):
            same = same_float(old, new) if isinstance(old, Float) else same_bits(old, new)
            warpproof.check((is_defined(old) == is_defined(new)) & implies(is_defined(old), same))

    return warpproof.claim(equivalent)


class Trial:
    def __init__(self, claims: Sequence[Claim]) -> None:
        self.judges: list[Judge] = []
        self.instances: dict[Instance, Lines] = {}
        for claim in claims:
            try:
                with lines_run() as lines, tracing.watching() as calls:
                    terms = terms_of(claim)
            except Stopped as stop:
                if stop.verdict is Verdict.SKIPPED:  # it needs the real headers
                    continue
                raise
            self.judges.append(Judge(claim, terms, lines, len(list(postorder(terms)))))
            for model, arguments in calls:
                if model.function.__module__.startswith(tuple(MODELS)):
                    for instance in instances_of(model, arguments):
                        self.instances.setdefault(instance, set()).update(lines)

    def _killer(self, mutant: Mutant, errors: list[str]) -> Judge | None:
        judges = sorted(
            (judge for judge in self.judges if reaches(judge.lines, mutant)), key=partial(Judge.rank, mutant=mutant)
        )
        for timeout in TIMEOUTS:
            undecided = []
            for judge in judges:
                try:
                    with cpu_limit(LONGEST_TRACE):
                        claim = judge.in_mutant()
                        changed = terms_of(claim) != judge.terms
                except Exception as error:
                    errors.append(str(error))
                    if "does not end" in str(error):
                        return None
                    continue
                result = warpproof.prove(claim, timeout=timeout) if changed else None
                if result is not None and result.status == "failed" and not fails_unmutated(judge.claim):
                    judge.kills[mutant.module, mutant.line] += 1
                    return judge
                if result is not None and result.verdict is Verdict.UNKNOWN:
                    undecided.append(judge)
            judges = undecided
        return None

    def _difference(self, mutant: Mutant) -> str:
        """Why the mutant is not shown to be equivalent, or nothing."""
        originals = {}
        for instance, lines in self.instances.items():
            if reaches(lines, mutant):
                # A default may not suit the other arguments, as CUDA does not suit 64 lanes. A model that reaches the
                # mutant only through another needs no proof, since that one is an instance too.
                with suppress(ValueError), lines_run(in_inner_models=not mutant.in_function) as own_lines:
                    results = results_of(instance)
                    originals |= {instance: results} if reaches(own_lines, mutant) else {}
        if not originals:
            return "no claim runs this code"
        with in_place(mutant, MODELS):
            for instance, before in originals.items():
                try:
                    after = results_of(instance)
                except (ArithmeticError, TypeError, ValueError) as error:
                    return f"{instance.model.function} now raises {error!r}"
                if [(x.term, x.faults) for x in before] == [(x.term, x.faults) for x in after]:
                    continue
                result = warpproof.prove(same_results(instance, before, after), timeout=EQUIVALENCE_TIMEOUT)
                if result.verdict is not Verdict.PROVED:
                    inputs = str(result.counterexample.inputs)[:200] if result.counterexample else result.message
                    return f"equivalence of {instance.model.function} is {result.verdict}: {inputs}"
        return ""

    def outcome(self, mutant: Mutant) -> tuple[str, str]:
        errors: list[str] = []
        with in_place(mutant, [*MODELS, "warpproof_catalogue"]):
            killer = self._killer(mutant, errors)
        if killer is not None:
            return "killed", killer.claim.name
        if errors:
            return "broken", errors[0]
        difference = self._difference(mutant)
        return ("survived", difference) if difference else ("equivalent", "")


def all_mutants() -> Iterator[Mutant]:
    for name in MODELS:
        package = importlib.import_module(name)
        inner = pkgutil.iter_modules(getattr(package, "__path__", []), f"{name}.")
        for module in [package, *(importlib.import_module(found.name) for found in inner)]:
            yield from mutants_of(module.__name__, Path(module.__file__ or "").read_text(encoding="utf-8"))


def settled_outcomes(state: Path) -> dict[str, str]:
    rows = []
    for line in state.read_text(encoding="utf-8").splitlines() if state.exists() else []:
        with suppress(json.JSONDecodeError):  # an interrupted run may leave half a line
            rows.append(json.loads(line))
    return {row["mutant"]: row["outcome"] for row in rows if row["outcome"] != "survived"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-k", default="", metavar="TEXT", help="only the mutants whose name contains this")
    parser.add_argument("--state", type=Path, default=Path("build/mutants.jsonl"), help="delete it to start afresh")
    options = parser.parse_args()
    mutants = [mutant for mutant in all_mutants() if options.k in mutant.name]
    if not mutants:
        parser.error(f"no mutant's name contains {options.k!r}")
    os.nice(10)
    options.state.parent.mkdir(parents=True, exist_ok=True)
    outcomes, trial = settled_outcomes(options.state), Trial(catalogue_claims())
    for mutant in (mutant for mutant in mutants if mutant.name not in outcomes):
        start = time.monotonic()
        outcomes[mutant.name], why = trial.outcome(mutant)
        row = {"mutant": mutant.name, "outcome": outcomes[mutant.name], "why": why}
        with options.state.open("a", encoding="utf-8") as state:
            state.write(json.dumps(row | {"seconds": round(time.monotonic() - start, 2)}) + "\n")
        print(f"{row['outcome']:11} {mutant.name}  ({why})", flush=True)
    counts = Counter((mutant.module.split(".")[1], outcomes[mutant.name]) for mutant in mutants)
    print(f"\n{'':10}" + "".join(f"{outcome:>12}" for outcome in OUTCOMES))
    for group in dict.fromkeys(group for group, _ in counts):
        print(f"{group:10}" + "".join(f"{counts[group, outcome]:12}" for outcome in OUTCOMES))
    totals = Counter(outcomes[mutant.name] for mutant in mutants)
    print(f"{'all':10}" + "".join(f"{totals[outcome]:12}" for outcome in OUTCOMES))
    return 1 if totals["survived"] else 0


if __name__ == "__main__":
    sys.exit(main())
