"""How Triton specialises a launch. Its own binder decides, from one example of each argument."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import triton
from triton import knobs
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.backends.compiler import GPUTarget
from triton.compiler import make_backend
from triton.runtime import driver
from triton.runtime.jit import create_function_from_signature

from warpproof.core.errors import Unsupported

VERSION: str = triton.__version__
_KNOWN_RELEASE = "3.9"
DIVISOR = 16  # of the integers and addresses that get code of their own
# An integer's type goes by its value: these are the least and greatest of an i32, an i64 and a u64.
INTEGER_RANGES = ((-(1 << 31), (1 << 31) - 1), (-(1 << 63), (1 << 63) - 1), (0, (1 << 64) - 1))
_FLOATS = {"f16": "fp16", "bf16": "bf16", "f32": "fp32", "f64": "fp64"}
_INTEGERS = {f"{ours}{width}": f"{its}{width}" for ours, its in ("si", "uu") for width in (8, 16, 32, 64)}
TYPES = {**_FLOATS, **_INTEGERS, "boolean": "u1", "e4m3": "fp8e4nv", "e5m2": "fp8e5"}  # by the name in gpuspec


@dataclass(frozen=True)
class Tensor:
    """As much of one as the binder looks at."""

    dtype: str
    address: int

    def data_ptr(self) -> int:
        return self.address


class Specialisation(NamedTuple):
    examples: dict[str, Any]  # by parameter
    choices: list[tuple[Any, Any]]  # each parameter's type, and its constant value or its attributes
    options: dict[str, Any]  # such as num_warps


def settings() -> list[str]:
    """Those of Triton's that are not at their default, and may change the code."""
    found = dict(get_cache_invalidating_env_vars())
    for group in (knobs.compilation, knobs.runtime, knobs.language, knobs.nvidia):
        for name, knob in group.knob_descriptors.items():
            if knob.key in os.environ or name in vars(group):
                found[knob.key] = getattr(value := getattr(group, name), "path", value)
    if knobs.runtime.debug:
        found["TRITON_DEBUG"] = True
    return [f"{name}={value}" for name, value in sorted(found.items())]


def _refuse_other_code(capability: int) -> None:
    if VERSION.split(".")[:2] != _KNOWN_RELEASE.split("."):
        raise Unsupported(f"how Triton {VERSION} specialises a launch is not known; install triton=={_KNOWN_RELEASE}.*")
    if knobs.runtime.override_arch not in (None, "", f"sm{capability}"):
        raise Unsupported(f"TRITON_OVERRIDE_ARCH is not sm{capability}; unset it, or choose that one with --arch")
    for is_set, name in (
        (knobs.compilation.override, "TRITON_KERNEL_OVERRIDE"),
        (knobs.compilation.instrumentation_mode, "TRITON_INSTRUMENTATION_MODE"),
        (knobs.runtime.jit_cache_hook, "knobs.runtime.jit_cache_hook"),
        (knobs.runtime.add_stages_inspection_hook, "knobs.runtime.add_stages_inspection_hook"),
    ):
        if is_set:
            raise Unsupported(f"with {name}, Triton may run other code than the kernel's; unset it")


class _Driver(NamedTuple):
    target: GPUTarget

    def get_current_target(self) -> GPUTarget:
        return self.target


class Binder:
    def __init__(self, function: Any, arch: str) -> None:
        if (capability := re.fullmatch(r"sm_(\d+)[af]?", arch)) is None:
            raise Unsupported(f"a Triton kernel is checked for NVIDIA's architectures, and not for {arch}")
        _refuse_other_code(int(capability[1]))
        self.function, self.target = function, GPUTarget("cuda", int(capability[1]), 32)
        self.backend = make_backend(self.target)
        self._bind = create_function_from_signature(function.signature, function.params, self.backend)

    @contextmanager
    def on_target(self) -> Iterator[None]:
        """`tl.target_info` asks the active driver, and with no GPU it would say that this is not CUDA."""
        before, driver._active = driver._active, _Driver(self.target)
        try:
            yield
        finally:
            driver._active = before

    def specialise(self, examples: dict[str, Any], options: dict[str, Any]) -> Specialisation:
        """`examples` has every parameter, in order."""
        bound, choices, _ = self._bind(**examples)
        debug = options.get("debug", self.function.debug) or knobs.runtime.debug
        added = {"debug": debug, "fpsan_homomorphic_casts": knobs.compilation.fpsan_homomorphic_casts}
        return Specialisation(bound, choices, options | added | {"instrumentation_mode": ""})
