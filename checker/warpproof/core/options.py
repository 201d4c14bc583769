"""The settings of one run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from warpproof.core.compiler_flags import ARCHITECTURE, ARCHITECTURE_EXAMPLES, refuse_architecture_macros, split_flags


@dataclass(frozen=True, kw_only=True)
class CompileOptions:
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    arch: str = "sm_90"
    compiler: Literal["auto", "nvrtc", "nvcc"] = "auto"  # NVRTC, and nvcc for what that cannot take
    flags: tuple[str, ...] = ()  # -std=..., --use_fast_math; one that names an architecture sets `arch` instead
    debug_build: bool = True  # also check the -G build, which keeps what the optimiser folds away
    check_ub: bool = False  # also check a build in which C++'s own undefined behaviour fails
    max_turns: int = 4096  # the most iterations of one loop
    memory_mb: int | None = field(default=None, compare=False)  # for each of the compiler's processes
    cached: bool = field(default=True, compare=False)  # whether compiles are kept on disk

    def __post_init__(self) -> None:
        """Makes `arch` the architecture that is compiled for, since results are labelled with it."""
        archs, flags = split_flags(self.flags)
        if len(archs) > 1:
            raise ValueError(f"the flags name {' and '.join(archs)}; give each its own --arch or arch=")
        object.__setattr__(self, "arch", archs[0] if archs else self.arch)
        object.__setattr__(self, "flags", flags)
        if not ARCHITECTURE.fullmatch(self.arch):
            raise ValueError(f"write the architecture as in {ARCHITECTURE_EXAMPLES}, not {self.arch!r}")
        refuse_architecture_macros([*flags, *(f"-D{define}" for define in self.defines)])

    def arguments(self) -> list[str]:
        """The command-line options that give these settings."""
        default = CompileOptions()
        words = [word for folder in self.include_dirs for word in ("-I", str(folder))]
        words += [word for define in self.defines for word in ("-D", define)]
        words += [f"--compiler-flag={flag}" for flag in self.flags]
        for name in ("arch", "compiler", "max_turns"):
            if getattr(self, name) != getattr(default, name):
                words += [f"--{name.replace('_', '-')}", str(getattr(self, name))]
        words += ["--check-ub"] * self.check_ub
        return words if self.debug_build else [*words, "--no-debug-build"]


@dataclass(frozen=True, kw_only=True)
class Options:
    timeout: float = 60.0  # seconds a claim
    memory_mb: int = 2048  # a process
    solver: Literal["auto", "z3"] = "auto"
    recheck: bool = False
    explore: bool = False  # after a refutation, look for other kinds of failure and the failing ranges
    cache_dir: Path | None = None  # None: no cache
    compile: CompileOptions = field(default_factory=CompileOptions)
