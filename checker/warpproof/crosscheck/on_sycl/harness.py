"""One program that holds the real code of every pair, and how it is built and run."""

import os
import tempfile
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from shutil import rmtree
from string import Template

import numpy as np

from gpuspec import Lanes
from gpuspec.evaluator import Array
from warpproof.core.errors import Unsupported, UsageError
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.cases import SyclPair
from warpproof.frontends.cpp import clang
from warpproof.frontends.cpp.errors import CompileError
from warpproof.frontends.cpp.processes import Finished, run_compilers
from warpproof.frontends.llvm.toolchains import find_icpx
from warpproof.gpu.calls import Call, each_value, leaves, trace_call
from warpproof.gpu.real import cpp_type

_NAME = "the SYCL cross-check"
_PAIR = """\
struct Pair{number} {{
  static constexpr bool kOnHost = {on_host};
  static constexpr std::size_t kLanes = {lanes}, kSubGroup = {sub_group}, kInputs = {inputs}, kOutputs = {outputs};
  template <class Context>
  static void row(const std::uint64_t* in, std::uint64_t* out, std::size_t lane, Context& {context}) {{
    {loads}
    const auto results = [&] {{ {body} }}();
    {stores}
  }}
}};
"""


def _pair_text(number: int, pair: SyclPair, call: Call) -> str:
    loads, stores, inputs, outputs = [], [], 0, 0
    for name, leaf in call.input_leaves():
        place = f"{inputs} + lane" if isinstance(leaf, Lanes) else inputs
        loads.append(f"auto {name} = from_slot<{cpp_type(type(each_value(leaf)[0]))}>(in[{place}]);")
        inputs += len(each_value(leaf))
    for field, (_, leaf) in enumerate(leaves(call.result)):
        size = -(-each_value(leaf)[0].sort.width // 8)
        stores.append(f'static_assert(sizeof(results[{field}]) == {size}, "a result is not of its model\'s size");')
        store = f"out[{outputs} + lane] = to_slot(results[{field}]);"
        stores.append(store if isinstance(leaf, Lanes) else f"if (lane == 0) {store}")
        outputs += len(each_value(leaf))
    has_lanes = any(isinstance(leaf, Lanes) for _, leaf in call.input_leaves())
    if has_lanes and pair.on_host:
        raise Unsupported("host code has no lanes")
    return _PAIR.format(
        number=number,
        on_host=str(pair.on_host).lower(),
        lanes=pair.lanes if has_lanes else 1,
        sub_group=pair.lanes if has_lanes else 16,
        inputs=inputs,
        outputs=outputs,
        context="queue" if pair.on_host else "item",
        loads="\n    ".join(loads),
        body=pair.code if "return " in pair.code else f"return std::array{{{pair.code}}};",
        stores="\n    ".join(stores),
    )


class Harness:
    """Raises `UsageError` without a compiler. Nothing is built before it is needed."""

    def __init__(self, pairs: Sequence[SyclPair], options: CompileOptions) -> None:
        self._pairs, self._options, self._compiler = list(pairs), options, find_icpx()
        self._failure: UsageError | None = None

    def _source(self) -> str:
        calls = [trace_call(pair.model, pair.fixed, pair.dtype, pair.lanes) for pair in self._pairs]
        sources = [f"{pair.source}\n#include <{pair.header}>" if pair.header else pair.source for pair in self._pairs]
        return Template(Path(__file__).with_name("harness.cpp.in").read_text()).substitute(
            sources="\n".join(dict.fromkeys(sources)),
            pairs="".join(map(_pair_text, range(len(calls)), self._pairs, calls)),
            listed=", ".join(f"listed<Pair{number}>()" for number in range(len(calls))),
        )

    @cached_property
    def _executable(self) -> Path:
        if self._failure is not None:
            raise self._failure
        folder = Path(tempfile.mkdtemp(prefix="warpproof-"))
        weakref.finalize(self, rmtree, folder, ignore_errors=True)
        (folder / "harness.cpp").write_text(self._source())
        line = [self._compiler, "-fsycl", "-fsycl-device-code-split=per_kernel", "-O1", "-fp-model=precise", "-w"]
        line += [*clang.common_flags(self._options), str(folder / "harness.cpp"), "-o", str(folder / "harness")]
        (done,) = run_compilers([lambda *_: line], _NAME)
        if done.status:
            self._failure = CompileError(_NAME, done.log)
            raise self._failure
        return folder / "harness"

    def _environment(self) -> list[str]:
        """The runtime lies beside the compiler, and is not found there unless its environment is active."""
        libraries = Path(self._compiler).resolve().parents[1] / "lib"
        drivers = [str(each) for each in sorted(libraries.glob("**/libintelocl.so"))[:1]]
        folders = [str(libraries), *map(os.path.dirname, drivers), *clang.in_environment("LD_LIBRARY_PATH")]
        named = clang.in_environment("OCL_ICD_FILENAMES") or drivers
        return ["env", f"LD_LIBRARY_PATH={os.pathsep.join(folders)}", *(f"OCL_ICD_FILENAMES={each}" for each in named)]

    def _run(self, words: Sequence[str] = (), data: bytes = b"") -> Finished:
        executable = self._executable

        def prepare(folder: Path, output: Path) -> list[str]:
            (folder / "input").write_bytes(data)
            return [
                *self._environment(),
                str(executable),
                *([*words, str(folder / "input"), str(output)] if words else []),
            ]

        (done,) = run_compilers([prepare], _NAME)
        if done.status:
            raise UsageError(f"{_NAME} failed on the CPU device: {done.log.strip() or f'status {done.status}'}")
        return done

    @cached_property
    def tools(self) -> dict[str, str]:
        return {"sycl device": self._run().log.strip(), "icpx": clang.version(self._compiler)}

    def outputs(self, pair: SyclPair, inputs: Array) -> Array:
        """A row of 64-bit slots for each row of them."""
        done = self._run([str(self._pairs.index(pair)), str(len(inputs))], inputs.tobytes())
        return np.frombuffer(os.fsencode(done.output or ""), np.uint64).reshape(len(inputs), -1)
