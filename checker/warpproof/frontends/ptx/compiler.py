"""CUDA source to PTX, by NVRTC or by the user's nvcc. Neither needs a GPU."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from warpproof.core.compiler_flags import BY_NVCC
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR
from warpproof.frontends.cpp.errors import CompileError
from warpproof.frontends.cpp.headers import Headers, search_path
from warpproof.frontends.cpp.processes import Command, run_compilers
from warpproof.frontends.cpp.remembered import Remembered
from warpproof.frontends.cpp.sanitizer import SANITISED
from warpproof.frontends.cpp.sources import Quoter
from warpproof.frontends.ptx import guards, host_code, host_functions, nvcc, nvrtc
from warpproof.frontends.ptx.diagnostics import Diagnostic, diagnostics, is_the_users
from warpproof.frontends.ptx.listing import Guard, Listing
from warpproof.frontends.ptx.parsing.module import source_files
from warpproof.frontends.ptx.sanitised import WITHOUT_LIBDEVICE, compile_sanitised, lacks_libdevice

__all__ = ["CompileError", "Compiled", "compile_ptx", "compile_unit", "compiler_version"]

Made = TypeVar("Made")
_NOT_PASSED_ON = re.compile(
    r"-I.*|-isystem=.*"  # these are in the search path
    r"|-w|--disable-warnings|-diag-suppress=.*|-Xcudafe=.*diag_suppress.*"  # these would hide warnings that matter
    r"|-default-device|--device-as-default-execution-space"  # added where needed, once the host's functions are known
)
_SUGGEST_NVCC = (
    "NVRTC has no host compiler and only part of the standard library; if nvcc takes this, pass --compiler nvcc"
)

# What is put before the source. CUDA's own headers define these macros again, so they come first.
_HOST_CODE_ON_THE_DEVICE = """\
#include <cuda_runtime.h>
#undef __host__
#define __host__ __location__(host) __location__(device)
"""
# What the source promises the optimiser leaves no trace in PTX, so the unoptimised build checks it.
_PROMISES_CHECKED = """\
#ifndef WP_RUN
#line 1 "warpproof.cuh"
__host__ __device__ __forceinline__ void wp_break_promise [[noreturn]] () {
  asm volatile("// warpproof.unreachable 0;");
  __builtin_unreachable();
}
__host__ __device__ __forceinline__ constexpr void wp_check_promise(bool holds) {
  if (!holds) wp_break_promise();
}
#define __builtin_unreachable() wp_break_promise()
#define __builtin_assume(...) wp_check_promise(__VA_ARGS__)
#endif
"""
_EXACT_WIDE_DIVISION = "#include <wp_wide_division.cuh>\n"
# Guards go into functions, so each must stay one.
_NOTHING_INLINED = """\
#include <warpproof.cuh>
#define always_inline __unused__
#define __always_inline__ __unused__
"""


@dataclass(frozen=True, kw_only=True, eq=False)
class Compiled:
    """A source in each build, and what a proof about it rests on."""

    ptx: dict[str, str]  # "optimised"; and "debug", if the options ask for it or some kernel needs it; and "sanitised"
    guards: tuple[Guard, ...]  # those in the debug build, by their numbers
    guarded: frozenset[str]  # kernels that may reach host code, or code that the compiler warned of
    debug_build: bool
    warnings: tuple[str, ...]
    tools: dict[str, str]
    notes: tuple[str, ...]
    headers: Headers = field(repr=False)

    def builds(self, kernel: str) -> list[str]:
        """Those on which a claim about this kernel must hold, the optimised one first."""
        return [build for build in self.ptx if build != "debug" or self.debug_build or kernel in self.guarded]

    def trusts(self, kernel: str) -> list[str]:
        skipped = "the optimised build alone: undefined behaviour that the optimiser folded away is not seen"
        return [*self.notes] if "debug" in self.builds(kernel) else [*self.notes, skipped]


class _Build(NamedTuple):
    debug: bool
    prelude: str = ""


_OPTIMISED, _DEBUG = (_Build(debug, prelude=_EXACT_WIDE_DIVISION) for debug in (False, True))
_NOT_INLINED = _Build(debug=True, prelude=_EXACT_WIDE_DIVISION + _NOTHING_INLINED)


class _Output(NamedTuple):
    ptx: str | None
    log: str


class _Unit:
    """A source, and the fix-ups that it has turned out to need."""

    def __init__(self, source: str, name: str, options: CompileOptions, headers: Headers) -> None:
        self.source, self.name, self.options = source.removeprefix("\ufeff"), name, options
        self.headers = headers
        self.unannotated_on_the_device = False
        self.host_on_the_device = False
        self.one_numeric_limits = False
        self.implied_headers = frozenset[str]()
        self.quoter = Quoter(Path(name), self.source)
        self.host_functions = host_functions.HostFunctions(self.quoter)

    def _flags(self, build: _Build) -> list[str]:
        options = self.options
        has_standard = any(re.match(r"--?std\b", flag) for flag in options.flags)
        return [
            f"-arch={options.arch.replace('sm_', 'compute_')}",
            *([] if has_standard else ["-std=c++20"]),
            "-G" if build.debug else "-lineinfo",
            *(["-default-device"] if self.unannotated_on_the_device else []),
            *(nvrtc.ONE_NUMERIC_LIMITS if self.one_numeric_limits else ()),
            *(f"-I{folder}" for folder in (*search_path(options), INCLUDE_DIR)),
            *(f"-D{define}" for define in options.defines),
            *(flag for flag in options.flags if not _NOT_PASSED_ON.fullmatch(flag)),
        ]

    def _command(self, build: _Build, *extra_flags: str) -> Command:
        quoted = self.name.replace("\\", "\\\\").replace('"', '\\"')
        preludes = [
            *(f"#include <{header}>\n" for header in sorted(self.implied_headers)),
            _HOST_CODE_ON_THE_DEVICE if self.host_on_the_device else "",
            _PROMISES_CHECKED if build.debug else "",
            build.prelude,
        ]
        text, flags = f'{"".join(preludes)}#line 1 "{quoted}"\n{self.source}\n\n', [*self._flags(build), *extra_flags]
        if self.options.compiler == "nvcc":
            return nvcc.command(text, self.name, flags)
        return nvrtc.command(text, self.name, flags, self.options, self.headers)

    def attempt(self, builds: Sequence[_Build], *extra_flags: str) -> list[_Output]:
        commands = [self._command(build, *extra_flags) for build in builds]
        finished = run_compilers(commands, self.name, self.options.memory_mb, cached=self.options.cached)
        for done in finished:
            if done.status and self.options.compiler == "nvrtc":
                said = done.log.strip().splitlines()[-1:] or ["is the code nested thousands deep?"]
                raise UsageError(f"{self.name}: NVRTC crashed; {said[0]}")
        return [_Output(None if done.status else done.output, done.log) for done in finished]

    @property
    def _fix_ups(self) -> tuple[object, ...]:
        return self.unannotated_on_the_device, self.host_on_the_device, self.one_numeric_limits, self.implied_headers

    def _fix_up(self, build: _Build, log: str) -> bool:
        """Mends what the log complains of, such as host code. False if there is nothing new to try."""
        before = self._fix_ups
        if self.options.compiler == "nvrtc":
            if host_functions.CUT_SHORT in log:
                (whole,) = self.attempt([build], nvrtc.ALL_ERRORS)
                log = whole.log if diagnostics(whole.log, "error") else log
            self.host_functions.add_from_nvrtc(log)
            self.unannotated_on_the_device |= "-default-device" in log
            self.host_on_the_device |= "as a __host__ function" in log
            self.implied_headers |= nvrtc.implied_headers(log)
            self.one_numeric_limits |= nvrtc.wants_one_numeric_limits(log, self.headers)
        elif "__host__" in log and not self.host_on_the_device:
            (preprocessed,) = self.attempt([build], nvcc.PREPROCESS)
            self.host_functions.add_from_preprocessed(preprocessed.ptx or "")
            self.host_on_the_device = preprocessed.ptx is not None
        return before != self._fix_ups

    def compile(self, builds: Callable[[], Sequence[_Build]]) -> list[tuple[str, str]]:
        """The PTX and log of each build. What to build is asked again after each fix-up."""
        while True:
            outputs = self.attempt(wanted := builds())
            failed = [(build, log) for build, (ptx, log) in zip(wanted, outputs, strict=True) if ptx is None]
            if not failed:
                return [(self._checked(ptx or ""), log) for ptx, log in outputs]
            build, log = failed[0]
            if not self._fix_up(build, log):
                suggest_nvcc = self.options.compiler == "nvrtc" and nvrtc.may_be_at_fault(log)
                raise CompileError(self.name, log, _SUGGEST_NVCC if suggest_nvcc else "")

    def _checked(self, ptx: str) -> str:
        """A flag that we do not know, or nvcc's environment, may have changed the architecture."""
        target = re.search(r"^\.target (\w+)", ptx, re.M)
        if target is None or target[1] != self.options.arch:
            made = f"PTX for {target[1]}" if target else "no PTX"
            raise UsageError(f"{self.name}: the flags give {made}, not for {self.options.arch}; choose with --arch")
        return ptx


def _warnings(*logs: str) -> list[Diagnostic]:
    found = [each for log in logs for each in diagnostics(log, "warning") if is_the_users(each.file)]
    return list({str(each): each for each in found}.values())


def _notes(unit: _Unit, version: str, log: str) -> Iterator[str]:
    """What was put in the place of the user's own build."""
    options, headers = unit.options, unit.headers
    flags = " ".join([options.arch, *(f"-D{define}" for define in options.defines), *options.flags])
    compiler = f"{options.compiler} {version}"
    yield f"the PTX from {compiler} for {flags}: not the assembler, and not all of C++'s undefined behaviour"
    if shims := nvrtc.shims_used(log):
        yield f"shims in place of, or around, {', '.join(f'<{name}>' for name in shims)}"
    if unit.one_numeric_limits:
        yield "libcu++'s numeric_limits as the standard library's, since `using namespace std` makes a shim ambiguous"
    if unit.unannotated_on_the_device:
        yield "-default-device: functions and variables without __device__ were compiled for the device"
    if unit.host_on_the_device:
        yield "a redefinition of __host__: such functions were compiled for the device"
    if options.compiler == "nvrtc" and headers.mention(rb"\bCUTLASS_UINT128_NATIVE\b"):
        yield "-DCUTLASS_UINT128_NATIVE, which gives CUTLASS the 128-bit integers that it has under nvcc"
    if options.compiler == "nvrtc" and headers.mention(rb"\b__(CUDACC_RTC|GNUC|NVCC|linux|x86_64)__\b"):
        yield "NVRTC's branches of code that tests for the compiler, as with __CUDACC_RTC__; nvcc may take others"
    if headers.mention(rb"pragma\s+(GCC\s+system_header|(nv_)?diag_suppress.*\b(549|940|used_before_set)\b)"):
        yield "that no local is used before it is set where a #pragma silences the compiler's warning"


def _host_side(unit: _Unit, listing: Listing) -> Listing | None:
    """The unoptimised build as it is without __CUDA_ARCH__. None if that does not compile."""
    if not unit.headers.mention(host_code.DEPENDS_ON_THE_SIDE.encode()):
        return listing
    # The host's side of CUDA's float headers does not compile for the device, so they are read first.
    floats = [f"cuda_{name}.h" for name in ("fp16", "bf16", "fp8", "fp6", "fp4")]
    included = "".join(f"#include <{header}>\n" for header in floats if unit.headers.mention(header.encode()))
    (output,) = unit.attempt([_Build(debug=True, prelude=f"{_NOTHING_INLINED}{included}#undef __CUDA_ARCH__\n")])
    return None if output.ptx is None else Listing(output.ptx)


def _guard(unit: _Unit, listing: Listing, warnings: list[Diagnostic]) -> frozenset[str]:
    """Guards host code and what the compiler warned of. Gives the kernels that may reach either."""
    called = unit.host_functions.called_in(listing)
    concerned = guards.guard_warnings(listing, warnings, unit.quoter) | set(called)
    reaching = [
        name for name in listing.kernels if any(each.name in concerned for each in listing.reached_from([name]))
    ]
    if called:
        host_code.guard_host_code(listing, called, _host_side(unit, listing), unit.quoter, unit.headers)
    return frozenset(reaching)


def _compile_unit(unit: _Unit) -> Compiled:
    def builds() -> list[_Build]:
        if unit.host_functions:
            return [_OPTIMISED, _NOT_INLINED]
        return [_OPTIMISED, _DEBUG] if unit.options.debug_build else [_OPTIMISED]

    outputs = unit.compile(builds)
    warnings = _warnings(*(log for _, log in outputs))
    is_suspect = _NOT_INLINED in builds() or any(each.number in guards.BEARING_ON_A_VERDICT for each in warnings)
    if is_suspect and _NOT_INLINED not in builds():
        outputs[1:] = unit.compile(lambda: [_NOT_INLINED])
    ptx, added, guarded = {"optimised": outputs[0][0]}, [], frozenset[str]()
    if len(outputs) > 1:
        listing = Listing(outputs[1][0])
        guards.guard_shuffle_widths(listing)
        guarded = _guard(unit, listing, warnings) if is_suspect else guarded
        ptx["debug"], added = listing.text(), listing.guards

    unit.headers.add([file for text in ptx.values() for file in source_files(text).values() if is_the_users(file)])
    stated = re.search(r"Cuda compilation tools, .*V([\d.]+)", ptx["optimised"])
    version = stated[1] if stated else compiler_version(unit.options.compiler)
    tools: dict[str, str] = {unit.options.compiler: version}
    notes, warned = [*_notes(unit, version, outputs[0][1])], [*map(str, warnings)]
    if unit.options.check_ub:
        has_host_code = unit.unannotated_on_the_device or unit.host_on_the_device
        ptx[SANITISED], tools["clang"] = compile_sanitised(
            unit.source, unit.name, unit.options, unit.headers, has_host_code=has_host_code
        )
        warned += [WITHOUT_LIBDEVICE] * lacks_libdevice(ptx[SANITISED])
        notes.append(f"the checks of clang {tools['clang']} for undefined behaviour, in the branches that clang takes")
    return Compiled(
        ptx=ptx,
        guards=tuple(added),
        guarded=guarded,
        debug_build=unit.options.debug_build,
        warnings=tuple(warned),
        tools=tools,
        notes=tuple(notes),
        headers=unit.headers,
    )


def _by_either_compiler(options: CompileOptions, work: Callable[[CompileOptions, str], Made]) -> Made:
    """`work` gets options that name a compiler, and why that is not NVRTC if the user left the choice open."""
    if options.compiler != "auto":
        return work(options, "")
    if not nvrtc.is_installed() and nvcc.is_installed():
        return work(replace(options, compiler="nvcc"), "NVRTC is not installed")
    try:
        return work(replace(options, compiler="nvrtc"), "")
    except CompileError as error:
        if not (error.hint == _SUGGEST_NVCC and nvrtc.nvcc_may_do_better(error.log) and nvcc.is_installed()):
            raise
        refusal = error
    try:
        return work(replace(options, compiler="nvcc"), f"NVRTC refused the source: {refusal.first_error}")
    except CompileError as error:
        if error.hint:  # nvcc took it, and clang did not
            raise
        # Where NVRTC lacks a header that nvcc has, nvcc's complaint is the one to act on.
        if refusal.missing_header not in (None, error.missing_header) and diagnostics(error.log, "error"):
            raise
        raise CompileError(refusal.name, refusal.log, f"nvcc refuses it too: {error.first_error}") from None


_remembered = Remembered[Compiled]()


def compile_unit(source: str, name: str, options: CompileOptions) -> Compiled:
    """`source`, as if it were the file `name`. Raises `UsageError`."""

    def compile_with(headers: Headers, chosen: CompileOptions, reason: str) -> Compiled:
        compiled = _compile_unit(_Unit(source, name, chosen, headers))
        return replace(compiled, notes=(*compiled.notes, f"{BY_NVCC}{reason}")) if reason else compiled

    return _remembered.get(
        source, name, options, lambda headers: _by_either_compiler(options, partial(compile_with, headers))
    )


def compile_ptx(source: str, name: str, options: CompileOptions, *, debug: bool = False) -> str:
    """One build as the compiler made it, without guards: to run, and not to prove. Raises `UsageError`."""
    headers = Headers(source, Path(name).parent, options)
    return _by_either_compiler(
        options, lambda chosen, _: _Unit(source, name, chosen, headers).compile(lambda: [_Build(debug)])[0][0]
    )


def compiler_version(compiler: str) -> str:
    """Raises `UsageError` if there is no such compiler."""
    return nvrtc.version() if compiler == "nvrtc" else nvcc.version()
