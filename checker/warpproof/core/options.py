"""The settings of one run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class CompileOptions:
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    arch: str = "sm_90"
    compiler: Literal["nvrtc", "nvcc"] = "nvrtc"
    flags: tuple[str, ...] = ()  # passed on as they are: -std=..., --use_fast_math
    debug_build: bool = True  # also check the -G build, which keeps what the optimiser folds away
    max_turns: int = 4096  # of one loop

    def arguments(self) -> list[str]:
        """The command-line options that give these settings."""
        default = CompileOptions()
        words = [word for folder in self.include_dirs for word in ("-I", str(folder))]
        words += [word for define in self.defines for word in ("-D", define)]
        words += [f"--compiler-flag={flag}" for flag in self.flags]
        for name in ("arch", "compiler", "max_turns"):
            if getattr(self, name) != getattr(default, name):
                words += [f"--{name.replace('_', '-')}", str(getattr(self, name))]
        return words if self.debug_build else [*words, "--no-debug-build"]


@dataclass(frozen=True, kw_only=True)
class Options:
    timeout: float = 60.0  # seconds a claim
    memory_mb: int = 2048  # a process
    solver: Literal["auto", "z3"] = "auto"
    recheck: bool = False
    cache_dir: Path | None = None  # None: no cache
    compile: CompileOptions = field(default_factory=CompileOptions)
