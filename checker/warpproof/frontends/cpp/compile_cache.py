"""The outcomes of compilers' commands, kept between runs. A hit must be just what the command would give now."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from warpproof.core.folders import cache_dir
from warpproof.frontends.cpp import dependencies
from warpproof.frontends.cpp.dependencies import Dependencies

MAX_BYTES = 1 << 30
_SHARDS = 16  # each is kept within its share, so that a store looks at few files
_MAX_HASHED_BYTES = 8 << 20  # a larger file on a command line is a compiler, and is known by its size and time
_CLOCK_TICK_NS = 10_000_000  # a file's time lags the clock by up to this
_ENVIRONMENT = re.compile(
    r"(NVCC|NVRTC|NVVM|_?_NV|HIP|ROCM|SYCL|ICP?X|GCC|CCC|CLANG|LIBCLANG|LLVM|CUDA(?!_VISIBLE)|CICC|PTXAS).*"
    r"|CPATH|(C|CPLUS)_INCLUDE_PATH|(SYSTEM_)?INCLUDES|COMPILER_PATH|SDKROOT|LD_(LIBRARY_PATH|PRELOAD)"
)
_HOST_COMPILERS = ("gcc", "g++")  # nvcc preprocesses with one
_NAMES_MORE_FLAGS = re.compile(r"(^|[,= ])(@|--options-file|-optf|--config|-specs|-fmodule|-include-pch|--?(use-)?pch)")
_ERROR_IN_A_FILE = re.compile(r"(\(\d+\)|:\d+): (catastrophic )?error")
_BUILT_IN = re.compile(r"__nv[\w.]*")  # headers within NVRTC

Outcome = tuple[int, str | None, str]  # status, output and log


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _version_of(path: str) -> str:
    status = os.stat(path)
    if status.st_size <= _MAX_HASHED_BYTES:
        return dependencies.file_digest(path)
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _make_rule_files(text: str) -> Iterator[str]:
    for rule in text.replace("\\\n", " ").splitlines():
        for word in re.findall(r"(?:\\.|[^\s\\])+", rule.partition(": ")[2]):
            yield re.sub(r"\\(.)", r"\1", word).replace("$$", "$")


class CachedCommand:
    """One command, whose scratch files are those named `stem`, `stem.*` and `stem/*`. Methods may raise `OSError`."""

    def __init__(self, line: Sequence[str], stem: Path, ask_version: Callable[[str], str]) -> None:
        self._started, self._stem = time.time_ns() - _CLOCK_TICK_NS, stem
        self._scratch = str(stem.parent)
        environment = [f"{name}={value}" for name, value in sorted(os.environ.items()) if _ENVIRONMENT.fullmatch(name)]
        self._words = [*(word for word in line if self._scratch not in word), *environment]
        given = sorted(each for each in [*stem.parent.glob(f"{stem.name}.*"), *stem.rglob("*")] if each.is_file())
        self._source = b"\n".join(file.read_bytes() for file in given)
        programs = filter(None, map(shutil.which, () if line[0] == sys.executable else (line[0], *_HOST_COMPILERS)))
        self._named = sorted({*programs, *filter(os.path.isfile, dependencies.paths_in(self._words))})
        key = [
            [dependencies.file_digest(each) for each in (__file__, dependencies.__file__)],
            [word.replace(str(stem), "") for word in line],
            [os.getcwd(), *environment, "" if line[0] == sys.executable else ask_version(line[0])],
            [(str(file).removeprefix(str(stem)), _digest(file.read_bytes())) for file in given],
            list(map(_version_of, self._named)),
        ]
        name = _digest(json.dumps(key).encode())
        self._file = cache_dir() / "compiles" / f"{int(name, 16) % _SHARDS:x}" / name

    def load(self) -> Outcome | None:
        """An entry that is damaged, or whose dependencies have changed, is a miss."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, zlib.error):
            checksum, _, packed = self._file.read_bytes().partition(b"\n")
            if checksum.decode() == _digest(self._file.name.encode() + packed):
                entry = json.loads(zlib.decompress(packed))
                if dependencies.state(Dependencies(**entry["dependencies"])) == entry["state"]:
                    with contextlib.suppress(OSError):
                        self._file.touch()
                    return entry["status"], entry["output"], entry["log"]
        return None

    def _files_read(self) -> list[str] | None:
        """From the lists that `supervisor.py` has compilers write. None if there is none."""
        lines, rules = (self._stem.with_suffix(suffix) for suffix in (".read", ".d"))
        listed = [each.strip() for each in os.fsdecode(lines.read_bytes()).splitlines()] if lines.exists() else []
        listed += _make_rule_files(os.fsdecode(rules.read_bytes())) if rules.exists() else []
        lasting = [each for each in listed if not each.startswith(self._scratch) and not _BUILT_IN.fullmatch(each)]
        return lasting if listed else None

    def store(self, outcome: Outcome, *, reads_headers: bool) -> None:
        """Nothing is kept of a crash, nor if a file changed while the compiler ran."""
        status, output, log = outcome
        is_refusal = 0 <= status <= 2 and _ERROR_IN_A_FILE.search(log) and "fatal error" not in log
        if not (is_refusal or (status == 0 and output)) or any(map(_NAMES_MORE_FLAGS.search, self._words)):
            return
        found: Dependencies | None = Dependencies((), (), ())
        if reads_headers:
            read, texts = self._files_read(), [self._source, os.fsencode(log)]
            found = None if read is None else dependencies.find_dependencies(read, self._words, texts)
        if found is None:
            return
        state = dependencies.state(found)
        watched = [*self._named, *found.files, *dependencies.present_files(found)]
        if any(look(path).st_ctime_ns >= self._started for path in watched for look in (os.stat, os.lstat)):
            return
        entry = {"dependencies": asdict(found), "state": state, "status": status, "output": output, "log": log}
        packed = zlib.compress(json.dumps(entry).encode(), 1)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._file.parent, delete=False) as file:
            file.write(_digest(self._file.name.encode() + packed).encode() + b"\n" + packed)
        os.replace(file.name, self._file)
        _evict(self._file.parent)


def _evict(shard: Path) -> None:
    """The least recently used go first."""
    total = 0
    for status, path in sorted(((path.stat(), path) for path in shard.iterdir()), key=lambda each: -each[0].st_mtime):
        total += status.st_size
        if total > MAX_BYTES // _SHARDS:
            path.unlink(missing_ok=True)
