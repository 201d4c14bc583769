"""`@claim`, and families of claims."""

import inspect
import itertools
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Annotated, Any, Literal, TypeVar, overload

from gpuspec import Lanes, tracing
from gpuspec.values.lanes import WARP_SIZE
from warpproof.core.results import Finding, Verdict
from warpproof.frontends.python.definition import Definition, finish_loading
from warpproof.frontends.python.registry import importing_namespace, register, registered


def _label(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    return getattr(value, "__name__", None) or getattr(value, "name", None) or f"{key}={value}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Claim:
    """A statement about all inputs. With `over` it is a family, and `members` gives one claim a combination."""

    function: Callable[..., Any]
    name: str
    expected: Verdict = Verdict.PROVED
    finding: Finding | None = None
    over: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    definition: Definition | None = field(default=None, repr=False)

    def members(self) -> list["Claim"]:
        combinations = itertools.product(*self.over.values())
        return [self._member(dict(zip(self.over, values, strict=True))) for values in combinations]

    def at(self, **values: Any) -> "Claim":
        """One member of a family."""
        if set(values) != set(self.over):
            raise TypeError(f"{self.name}.at takes exactly: {', '.join(self.over) or 'nothing'}")
        return _registered(self._member(values)) if values else self

    def _member(self, values: Mapping[str, Any]) -> "Claim":
        if not values:
            return self
        labels = ",".join(_label(key, values[key]) for key in self.over)
        return replace(self, name=f"{self.name}[{labels}]", over={}, fixed=values)

    def parameters(self) -> dict[str, tuple[Any, int | None]]:
        """Each input's value type, and its number of lanes if it has them."""
        hints = typing.get_type_hints(self.function, include_extras=True)
        inputs: dict[str, tuple[Any, int | None]] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            is_bound_by_default = name not in hints and parameter.default is not parameter.empty
            if name in self.fixed or is_bound_by_default:
                continue
            if name not in hints:
                raise TypeError(f"{name} has no type; write it as in `{name}: u32`")
            hint, count = hints[name], None
            if typing.get_origin(hint) is Annotated:
                hint, count = typing.get_args(hint)[:2]
            in_lanes = typing.get_origin(hint) is Lanes
            kind = typing.get_args(hint)[0] if in_lanes else hint
            if isinstance(kind, TypeVar):
                kind = self.fixed.get(kind.__name__, kind)
            count = self.fixed[count] if isinstance(count, str) and count in self.fixed else count
            inputs[name] = kind, (count or WARP_SIZE) if in_lanes else None
        return inputs

    def call(self, inputs: Mapping[str, Any]) -> Any:
        wanted = inspect.signature(self.function).parameters
        return self.function(**inputs, **{name: value for name, value in self.fixed.items() if name in wanted})


def _registered(made: Claim) -> Claim:
    if tracing.current() is None:  # one that is made inside another claim is its lemma
        register(made)
    return made


@overload
def claim(function: Callable[..., Any], /) -> Claim: ...
@overload
def claim(
    *,
    expect: Literal["proved", "refuted"] = ...,
    finding: Finding | None = ...,
    over: Mapping[str, Iterable[Any]] | None = ...,
) -> Callable[[Callable[..., Any]], Claim]: ...
def claim(
    function: Callable[..., Any] | None = None,
    /,
    *,
    expect: str = "proved",
    finding: Finding | None = None,
    over: Mapping[str, Iterable[Any]] | None = None,
) -> Any:
    """State that the returned condition holds for all values of the annotated parameters.

    `over` makes a family. Each key names a parameter, a type variable in the annotations, or the count in
    `Annotated[Lanes[T], "key"]`.
    """
    if expect not in ("proved", "refuted"):
        raise ValueError(f'expect is "proved" or "refuted", not {expect!r}')
    if finding is not None and expect != "refuted":
        raise ValueError('a finding needs expect="refuted"')
    axes = {key: tuple(values) for key, values in (over or {}).items()}
    if not all(axes.values()):
        raise ValueError("a family needs at least one value for each key of `over`")

    def decorate(function: Callable[..., Any]) -> Claim:
        if not inspect.isfunction(function):
            raise TypeError("@claim goes directly on a function, and its options are keywords")
        definition = Definition(
            function, axes, on_import=importing_namespace() is not None and tracing.current() is None
        )
        return _registered(
            Claim(
                function=function,
                name=function.__name__,
                expected=Verdict(expect),
                finding=finding,
                over=axes,
                definition=definition,
            )
        )

    return decorate if function is None else decorate(function)


def identity(claim: Claim) -> tuple[object, ...]:
    """Equal for two objects that stand for one member of a family."""
    return claim.function, claim.name, claim.expected, tuple(id(claim.fixed[key]) for key in sorted(claim.fixed))


def is_imported(claim: Claim, module: ModuleType) -> bool:
    """Whether another module defines it and gives it a name."""
    home = claim.function.__globals__
    return home is not vars(module) and any(value is claim for value in home.values())


def module_claims(module: ModuleType) -> list[Claim]:
    """Every claim that importing the module made, with families expanded; not those that it imports as lemmas."""
    finish_loading()
    bound = [each for each in vars(module).values() if type(each) is Claim and not is_imported(each, module)]
    made = [each for each in [*registered(module), *bound] if isinstance(each, Claim)]
    members: dict[tuple[object, ...], Claim] = {}
    for each in made:
        for member in each.members():
            members.setdefault(identity(member), member)
    return list(members.values())
