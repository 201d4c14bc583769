"""Where CUDA's files are: in NVIDIA's wheels, or in a toolkit."""

import importlib.util
import os
from pathlib import Path


def homes() -> list[Path]:
    wheels = importlib.util.find_spec("nvidia")
    found = [Path(place, "cu13") for place in (wheels and wheels.submodule_search_locations) or ()]
    found += [Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    return [*found, Path("/usr/local/cuda")]


def include_dirs(home: Path) -> list[Path]:
    """None where there are too few headers, as in the wheels of CUDA 12 that PyTorch installs."""
    folders = [home / "include", home / "include/cccl"]
    return folders if any((folder / "cuda/std/cstdint").exists() for folder in folders) else []


def libdevice() -> Path | None:
    return next((path for home in homes() for path in home.glob("nvvm/libdevice/libdevice.10.bc")), None)
