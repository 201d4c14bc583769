"""Values that are only wrong if they are used: those that were never written, and those read in a race.

Each is a variable, and zero is what the run goes on with.
"""

from collections.abc import Callable

from gpuspec.terms import Sort, Term, const, evaluate, variables
from gpuspec.tracing import nondeterministic
from warpproof.kernels.concrete.faults import Fault, Inconclusive

_MAX_TRIED = 8
# Small and large as integers, and in each half a number in every float format.
_PATTERNS = (1, -1, 0x3C3C3C3C3C3C3C3C3C3C3C3C3C3C3C3C, 0xC4C4C4C4C4C4C4C4C4C4C4C4C4C4C4C4)
Explain = Callable[[str], Fault]  # given what the value is used for


class Doubts:
    def __init__(self) -> None:
        self._explanations: dict[Term, Explain] = {}

    def value(self, sort: Sort, explain: Explain) -> Term:
        variable = nondeterministic("unspecified", "a doubtful value", sort)
        self._explanations[variable] = explain
        return variable

    def settled(self, result: Term) -> Term:
        """With the most ordinary outcome of all that the vendor leaves open."""
        if result.value is not None or any(map(self._is_kept, variables([result]))):
            return result
        return const(result.sort, evaluate([result], {})[0])

    def touch(self, value: Term) -> bool:
        """Whether a doubtful value goes into this one."""
        return value.value is None and any(variable in self._explanations for variable in variables([value]))

    def _is_kept(self, variable: Term) -> bool:
        return variable in self._explanations or variable.param.kind == "overapproximation"

    def _sways(self, variable: Term, value: Term, usual: int) -> bool:
        return any(evaluate([value], {variable: pattern & variable.sort.mask})[0] != usual for pattern in _PATTERNS)

    def faults(self, value: Term, purpose: str) -> list[Fault]:
        """Of the doubtful values that this one is seen to depend on."""
        if not self.touch(value):
            return []
        usual, doubtful = evaluate([value], {})[0], [v for v in variables([value]) if v in self._explanations]
        return [self._explanations[v](purpose) for v in doubtful[:_MAX_TRIED] if self._sways(v, value, usual)]

    def number(self, value: Term, purpose: str) -> int:
        """For a value that the run cannot go on without."""
        if value.value is not None:
            return int(value.value)
        if any(variable.param.kind == "overapproximation" for variable in variables([value])):
            raise Inconclusive(f"a value that has no exact model {purpose}")
        for fault in self.faults(value, purpose):
            raise fault
        return int(evaluate([value], {})[0])
