"""`@model`: one definition serves claims and the oracle."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, overload

from gpuspec import tracing
from gpuspec.oracle.arguments import Binding, is_symbolic
from gpuspec.oracle.results import concretise

P = ParamSpec("P")
R = TypeVar("R")


class Model(Generic[P, R]):
    """Inside a claim or another model, or given a typed value, it returns typed values. Otherwise it evaluates.

    Parameters annotated with a value type, a type variable, `Lanes[...]` or a tuple of those are converted;
    the others are compile-time arguments. Every model also takes `dtype=`, the type of a template's untyped
    arguments, and `masked=True`, to mask the results that are undefined instead of raising.
    """

    __name__: str

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        package, *modules = function.__module__.split(".")
        self.name = f"{modules[0] if package == 'gpuspec' else function.__module__}.{function.__name__}"
        functools.update_wrapper(self, function)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        return typing.get_type_hints(self.function)

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        masked = kwargs.pop("masked", False)
        dtype = kwargs.get("dtype") if "dtype" in self.signature.parameters else kwargs.pop("dtype", None)
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}: {error}") from None
        bound.apply_defaults()
        symbolic = tracing.current() is not None or any(map(is_symbolic, bound.arguments.values()))
        binding = Binding(self.hints, bound.arguments, dtype)
        bound.arguments.update(binding.arguments)
        if not symbolic:
            with tracing.tracing():
                result = self.function(*bound.args, **bound.kwargs)
            return concretise(self.name, result, binding, masked=masked)
        if binding.arrays or masked:
            raise TypeError(f"{self.name}: arrays and masked= are for the oracle; a claim works on typed values")
        if (trace := tracing.current()) is not None:
            trace.models[self.name] = None
            tracing.record_call(self, bound.arguments)
        return self.function(*bound.args, **bound.kwargs)

    def __repr__(self) -> str:
        return f"<model {self.name}>"


def model(function: Callable[P, R]) -> Model[P, R]:
    return Model(function)
