"""Pairs of a model and a second implementation that shares no code with it.

    def _ceil_div(a: int, b: int) -> int | None:
        return None if b == 0 else (a + b - 1) % 2**32 // b

    Pair(ceil_div, _ceil_div, dtype=u32)

An implementation takes the model's inputs by position and `fixed` by keyword, for one example at a time. It gets
and returns plain values: an int (negative where the type is signed), a bool, a float, a list for lanes, and a tuple
for a tuple. It returns None for a result, a lane or a field that is undefined or unspecified, and the model must
be so at exactly those places. A float that it returns must already be rounded to the result's type.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from hypothesis.strategies import SearchStrategy

from gpuspec import Value
from gpuspec.oracle import Model


@dataclass(frozen=True, eq=False)
class Case:
    """One way to call a model, and how its results compare."""

    model: Model[..., Any]
    _: KW_ONLY
    # Compile-time arguments, and inputs to hold constant. Every other parameter with a value type is an input.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    dtype: type[Value] | None = None  # of a template's inputs; the implementation is not told
    lanes: int = 32
    # For some inputs, where to draw from instead of the whole type: a strategy, a range or a list of plain values.
    # For lanes it gives either the whole list or one lane's value.
    values: Mapping[str, SearchStrategy[Any] | Sequence[Any]] = field(default_factory=dict)
    float_bits: bool = False  # floats come and go as their bits, so that NaNs keep their payloads
    nans: Literal["any", "bits"] = "any"  # any NaN equals any other, or a NaN's bits must match too
    ulps: int = 0  # how far float results may differ

    @property
    def name(self) -> str:
        labels = [] if self.dtype is None else [self.dtype.__name__]
        labels += [f"{key}={getattr(value, '__name__', value)}" for key, value in self.fixed.items()]
        labels += [] if self.lanes == 32 else [f"lanes={self.lanes}"]
        return f"{self.model.name}[{','.join(labels)}]" if labels else self.model.name


@dataclass(frozen=True, eq=False)
class Pair(Case):
    implementation: Callable[..., Any]
    _: KW_ONLY
    domain: Callable[..., bool] | None = None  # takes the inputs; examples outside it are not compared
    undefined: Literal["same", "ignore"] = "same"  # "ignore": compare only where both sides have a result


@dataclass(frozen=True, eq=False)
class DevicePair(Case):
    """A model and the CUDA that it stands for."""

    code: str  # an expression, or statements with a `return`, that names the model's typed arguments
    _: KW_ONLY
    source: str = ""  # what `code` needs before it
    header: str | None = None  # included after `source`; the pair is skipped unless an -I folder holds it
    sm: int = 75  # the least architecture that it compiles for


@dataclass(frozen=True, eq=False)
class SyclPair(Case):
    """A model and the SYCL that it stands for. With lanes, a work-group of one sub-group runs it."""

    # An expression, or statements that return a std::array of the results. It names the model's inputs, and `item`.
    code: str
    _: KW_ONLY
    source: str = ""  # what `code` needs before it
    header: str | None = None  # included after `source`; the pair is skipped unless an -I folder holds it
    on_host: bool = False  # it is host code, and has a `queue` in place of the `item`
