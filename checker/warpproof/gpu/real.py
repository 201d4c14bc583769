"""Real CUDA that stands beside a model: the code that wraps it, and a kernel that runs it on a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpuspec import Lanes, SInt, Value, bf16, boolean, f16, f32, f64
from gpuspec.evaluator import storage
from gpuspec.values.lanes import WARP_SIZE
from warpproof.core.errors import Unsupported
from warpproof.gpu.calls import Call, Leaf, each_value, leaves
from warpproof.gpu.device import Device
from warpproof.gpu.emitter import prelude

BLOCK = 128
_NAMED_TYPES: dict[type[Value], str] = {
    boolean: "bool",
    f16: "__half",
    bf16: "__nv_bfloat16",
    f32: "float",
    f64: "double",
}
_INTEGER_TYPES = {1: "char", 2: "short", 4: "int", 8: "long long"}
_HEADERS = {"__half": "cuda_fp16.h", "__nv_bfloat16": "cuda_bf16.h"}

# A thread for each row, or a warp if there are lanes. A row's slots hold its values in order, and lanes take 32.
_BATCH_KERNEL = """\
namespace wp_terms {{
extern "C" __global__ void wp_batch_{label}(const u64* inputs, u64* outputs, bool* called, u32 count) {{
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / {lanes}, lane = thread % {lanes};
  if (row >= count) return;
  const u64* in = inputs + u64(row) * {input_slots};
  u64* out = outputs + u64(row) * {output_slots};
  if (!({calls})) return;
  {call}
  {stores}
  called[thread] = true;
}}
}}
"""


def _kind(leaf: Leaf) -> type[Value]:
    kind = type(each_value(leaf)[0])
    if storage(kind.sort).kind == "O":
        raise Unsupported(f"real CUDA is called on values of at most 64 bits, not on {kind.__name__}")
    return kind


def cpp_type(kind: type[Value]) -> str:
    sign = "signed" if issubclass(kind, SInt) else "unsigned"
    return _NAMED_TYPES.get(kind) or f"{sign} {_INTEGER_TYPES[storage(kind.sort).itemsize]}"


def translation_unit(source: str, *parts: str) -> str:
    text = "\n".join([source, *parts])
    headers = [f"#include <{header}>" for name, header in _HEADERS.items() if name in text]
    return "\n".join([*headers, prelude(), text])


@dataclass(frozen=True)
class RealCall:
    """`code` is an expression, or statements with a `return`, that names the model's typed arguments.

    A tuple's fields are named as in `divisor_magic`. Several results are returned in a struct, or by `wp_both`.
    """

    call: Call
    code: str
    label: str = "0"  # tells it from others in the same module

    def _arguments(self) -> list[tuple[str, Leaf]]:
        return [leaf for name, argument in self.call.arguments.items() for leaf in leaves(argument, name)]

    def function(self) -> str:
        parameters = ", ".join(f"{cpp_type(_kind(leaf))} {name}" for name, leaf in self._arguments())
        body = self.code if "return " in self.code else f"return {self.code};"
        return f"__device__ __forceinline__ auto wp_real_{self.label}({parameters}) {{\n{body}\n}}"

    def invocation(self, raw_value: Callable[[Leaf], str]) -> tuple[str, list[str]]:
        """A statement that makes the call, and an expression for the bits of each result."""
        arguments = []
        for _, leaf in self._arguments():
            kind, raw = _kind(leaf), raw_value(leaf)
            extended = f"as_signed<{kind.sort.width}>(u64({raw}))" if issubclass(kind, SInt) else raw
            arguments.append(f"from_raw<{cpp_type(kind)}>({extended})")
        fields, end, alignment = [], 0, 1
        for _, leaf in leaves(self.call.result):
            sort = _kind(leaf).sort
            size = storage(sort).itemsize
            offset, alignment = end + -end % size, max(alignment, size)
            fields.append(f"cut<{sort.width}>(field<{offset}, {size}>(result))")
            end = offset + size
        end += -end % alignment
        check = f'static_assert(sizeof(result) == {end}, "the model returns {end} bytes, and the CUDA code does not");'
        return f"const auto result = wp_real_{self.label}({', '.join(arguments)});\n{check}", fields

    @property
    def lanes(self) -> int:
        counts = {len(leaf) for _, leaf in [*self._arguments(), *leaves(self.call.result)] if isinstance(leaf, Lanes)}
        if not counts <= {WARP_SIZE}:
            raise Unsupported(f"real CUDA is called by a warp of {WARP_SIZE} lanes")
        return WARP_SIZE if counts else 1

    def batch_kernel(self) -> str:
        """In a warp, the lanes of an argument named `mask` call."""
        variables = {value.term: None for _, leaf in self.call.input_leaves() for value in each_value(leaf)}
        slots = {variable: slot for slot, variable in enumerate(variables)}

        def load(leaf: Leaf) -> str:
            first, *rest = [value.term for value in each_value(leaf)]
            if first in slots:
                return f"in[{slots[first]}{' + lane' if rest else ''}]"
            if first.value is None or any(term is not first for term in rest):
                raise Unsupported("a fixed argument of real CUDA must be one constant")
            return f"{first.value:#x}ull"

        call, fields = self.invocation(load)
        stores, slot = [], 0
        for field, (_, leaf) in zip(fields, leaves(self.call.result), strict=True):
            stores.append(f"out[{slot}{' + lane' if isinstance(leaf, Lanes) else ''}] = {field};")
            slot += len(each_value(leaf))
        mask: Any = self.call.arguments.get("mask") if self.lanes > 1 else None
        return self.function() + _BATCH_KERNEL.format(
            label=self.label,
            lanes=self.lanes,
            input_slots=len(slots),
            output_slots=slot,
            calls="true" if mask is None else f"{load(mask)} >> lane & 1",
            call=call,
            stores="\n  ".join(stores),
        )


def architecture_obstacle(device: Device, sm: int) -> str | None:
    return f"needs sm_{sm}, and this GPU is sm_{device.sm}" if device.sm < sm else None
