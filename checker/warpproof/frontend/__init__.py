"""The CUDA front end: from a .cu or .ptx file to obligations."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warpproof.claims.obligation import Task
    from warpproof.options import CompileOptions

__all__ = ["INCLUDE_DIR", "load_tasks"]

INCLUDE_DIR = Path(__file__).parent / "include"  # holds warpproof.cuh


def load_tasks(path: Path, options: "CompileOptions") -> "list[Task]":
    """The claims in a file, which is compiled unless it is PTX already. Raises `UsageError`."""
    from warpproof.frontend.tasks import tasks_in  # compiling alone needs neither the parser nor the prover

    return tasks_in(path, options)
