"""Where warpproof keeps files of its own."""

import os
import zlib
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    return Path(os.environ.get("WARPPROOF_CACHE_DIR") or platformdirs.user_cache_dir("warpproof"))


def last_run_file() -> Path:
    """The results of the latest run in the working folder, so that `replay` works without `--json`."""
    return cache_dir() / "runs" / f"{zlib.crc32(bytes(Path.cwd())):08x}.json"
