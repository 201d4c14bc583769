"""How to run the user's nvcc."""

import contextlib
import os
import re
import shlex
import shutil
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.frontends.cpp.processes import Command, run_compilers

# Without the first, nvcc drops a host call from a __host__ __device__ template with only a warning.
_FLAGS = ("-Werror", "cross-execution-space-call", "--expt-relaxed-constexpr", "--extended-lambda")
PREPROCESS = "-E"
_QUOTED_HEADER = re.compile(r'(#[ \t]*include[ \t]*|__has_include[ \t]*\([ \t]*)"([^"\n]+)"')
_COMPUTED_HEADER = re.compile(r"^[ \t]*#[ \t]*include[ \t]+\w", re.M)


def _program() -> str:
    homes = [Path(os.environ[name], "bin") for name in ("CUDA_HOME", "CUDA_PATH") if name in os.environ]
    path = shutil.which("nvcc") or shutil.which("nvcc", path=os.pathsep.join(map(str, homes)))
    if path is None:
        raise UsageError("nvcc is not on PATH; install the CUDA toolkit, or leave out --compiler nvcc")
    return path


def is_installed() -> bool:
    with contextlib.suppress(UsageError):
        return bool(_program())
    return False


def version() -> str:
    (done,) = run_compilers([lambda folder, output: [_program(), "--version"]], "nvcc")
    found = re.search(r"\bV(\d[\d.]*)", done.log)
    return found[1] if found else "of unknown version"


def _with_own_headers_named(source: str, folder: Path) -> str:
    """nvcc reads a copy of the source, from elsewhere. Putting `folder` on the path would let it hide other headers."""

    def named(found: re.Match[str]) -> str:
        beside = folder / found[2]
        return f'{found[1]}"{beside}"' if os.path.isfile(beside) else found[0]

    return _QUOTED_HEADER.sub(named, source)


def command(source: str, name: str, flags: list[str]) -> Command:
    program, beside = _program(), Path(name).absolute().parent
    # Where a macro names the header, the folder has to be searched after all.
    searched = [f"-Xcompiler=-iquote{shlex.quote(str(beside))}"] if _COMPUTED_HEADER.search(source) else []

    def prepare(folder: Path, output: Path) -> list[str]:
        unit = folder / "warpproof_unit.cu"
        unit.write_bytes(os.fsencode(_with_own_headers_named(source, beside)))
        phase = [] if PREPROCESS in flags else ["-ptx"]
        return [program, *phase, *_FLAGS, *searched, *flags, str(unit), "-o", str(output)]

    return prepare
