"""The decorators around a Triton function, and what its launch may be called with."""

import difflib
import inspect
from dataclasses import fields
from typing import Any

from triton.backends.nvidia.compiler import CUDAOptions
from triton.runtime import Autotuner, Heuristics, JITFunction

from warpproof.core.errors import Unsupported

_OPTIONS = [each.name for each in fields(CUDAOptions)]
# Options that make a launch more than one grid of independent blocks, or replace its code; each with its default.
_UNMODELLED = {"num_ctas": 1, "launch_pdl": False, "clc": False, "ir_override": None, "arch": None}


def unwrapped(decorated: Any) -> tuple[list[Any], Any]:
    """Its `Heuristics` and `Autotuner`s, outermost first, and the `JITFunction` inside. A subclass may do anything."""
    layers = []
    while type(decorated) in (Heuristics, Autotuner):
        layers.append(decorated)
        decorated = decorated.fn
    kind = type(decorated).__name__
    if kind == "InterpretedFunction":
        raise Unsupported("with TRITON_INTERPRET, Triton compiles nothing; unset it")
    if type(decorated) is not JITFunction:
        raise Unsupported(f"how a {kind} launches is not known; pass the @triton.jit function inside it, as in k.fn")
    if decorated.pre_run_hooks:
        raise Unsupported(f"{decorated.__name__} has a hook that runs before each launch, which has no model")
    if any(each.kind is each.VAR_POSITIONAL for each in decorated.signature.parameters.values()):
        raise Unsupported(f"{decorated.__name__} takes *arguments, which has no model; take a tuple")
    return layers, decorated


def is_autotuner(layer: Any) -> bool:
    return type(layer) is Autotuner


def configs(tuner: Any) -> list[dict[str, Any]]:
    """The keyword arguments of each that it may choose."""
    hooks = tuner.user_defined_pre_hook or tuner.user_defined_post_hook or any(c.pre_hook for c in tuner.configs)
    if hooks or (len(tuner.configs) > 1 and (tuner.early_config_prune or tuner.perf_model)):
        raise Unsupported(
            "an autotuner's hooks and pruning have no model; launch kernel(k.fn) with each config's arguments"
        )
    return [config.all_kwargs() for config in tuner.configs]


def bound(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each parameter's argument, in order; and the compiler's options. As in Triton, a keyword may be both."""
    name, parameters = function.__name__, function.arg_names
    for keyword in keywords:
        if keyword not in (*parameters, *_OPTIONS):
            close = difflib.get_close_matches(keyword, [*parameters, *_OPTIONS], 1)
            hint = f"did you mean {close[0]}?" if close else f"it takes {', '.join(parameters)}"
            raise TypeError(f"{name} has no parameter or option {keyword}; {hint}")
    try:
        given: inspect.BoundArguments = function.signature.bind(
            *arguments, **{keyword: value for keyword, value in keywords.items() if keyword in parameters}
        )
    except TypeError as error:
        raise TypeError(f"{name} takes ({', '.join(parameters)}): {error}") from None
    given.apply_defaults()
    options = {keyword: value for keyword, value in keywords.items() if keyword in _OPTIONS}
    for option, default in _UNMODELLED.items():
        if (value := options.get(option)) is not None and value != default:
            raise Unsupported(f"a launch with {option}={value!r} has no model")
    return dict(given.arguments), options
