"""The claims that another claim in their file uses."""

from collections.abc import Callable, Mapping, Sequence

from gpuspec import tracing
from gpuspec.terms import Term, substitute
from gpuspec.terms import build as T
from warpproof.core.errors import Stopped
from warpproof.core.obligation import Problem, Typed
from warpproof.core.results import Location
from warpproof.frontends.cpp.claims import Kernel
from warpproof.frontends.cpp.sanitizer import SANITISED


def _named(text: str, arguments: Sequence[Typed], claims: Mapping[str, Kernel], where: Location | None) -> Kernel:
    """A member of a list, as in `name<T>`, is told by its parameters' types, and failing that by its label."""
    name, _, label = "".join(text.split()).removesuffix(">").partition("<")
    members = [kernel for kernel in claims.values() if kernel.name.partition("[")[0] == name]
    if any(kind.is_pointer for kernel in members for _, kind in kernel.parameters):
        raise Stopped(f"{name} takes a pointer, so it cannot be a lemma", where)
    types = [argument.type for argument in arguments]
    fitting = [kernel for kernel in members if [kind.name for _, kind in kernel.parameters] == types]
    if len(fitting) > 1:
        fitting = [kernel for kernel in fitting if "".join(kernel.name.split()) == f"{name}[{label}]"]
    if len(fitting) != 1:
        listed = ", ".join(kernel.name for kernel in members) or "none"
        raise Stopped(f"WP_USE({text}, ...) must name one claim of this file; those of that name are: {listed}", where)
    return fitting[0]


class Lemmas:
    def __init__(self, problem_of: Callable[[str], Problem], users: Sequence[str]) -> None:
        """`users` are the claims that wait for these to be proved."""
        self.used: dict[str, Problem] = {}
        self._problem_of, self._users = problem_of, users

    def instance(
        self, claims: Mapping[str, Kernel], build: str, text: str, arguments: Sequence[Typed], where: Location | None
    ) -> Term:
        """That no assertion of the lemma fails on these arguments. Its terms are like the user's in the same build."""
        name = _named(text, arguments, claims, where).name
        if name in self._users:
            raise Stopped(f"a claim cannot rest on itself: {' uses '.join([*self._users, name])}", where)
        if name not in self.used:
            with tracing.apart():
                self.used[name] = self._problem_of(name)
        lemma = min(self.used[name].obligations, key=lambda each: (each.build == SANITISED, each.build != build))
        statement = T.all_of(T.not_(check.fails) for check in lemma.checks if check.kind == "assertion")
        parameters = [given.variables[0] for given in lemma.inputs if not given.implicit]
        binding = {parameter: argument.term for parameter, argument in zip(parameters, arguments, strict=True)}
        return substitute(tracing.refresh_choices([statement]), binding)[0]
