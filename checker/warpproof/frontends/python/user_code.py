"""Telling the user's own Python files from installed libraries and from warpproof."""

import os
import sysconfig
from functools import cache
from pathlib import Path

import gpuspec
import warpproof

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *gpuspec.__path__, *warpproof.__path__)


@cache
def is_user_file(file: str) -> bool:
    if file.startswith("<frozen ") or {"site-packages", "dist-packages"} & set(Path(file).parts):
        return False
    return not file.startswith(tuple(os.path.join(folder, "") for folder in _LIBRARY_FOLDERS))
