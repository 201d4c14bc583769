"""Standard output and error that cannot raise: a failed write must not cost a run its results."""

import errno
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

STDOUT, STDERR = 1, 2


class _ForgivingFile(io.FileIO):
    failure: str | None = None

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EPIPE:  # a reader that leaves, as `head` does, has all that it wants
                self.failure = error.strerror
            return memoryview(data).nbytes


_files: dict[int, _ForgivingFile] = {}


def _forgiving(descriptor: int, stream: TextIO | None) -> io.TextIOWrapper:
    if stream is None:
        # It is closed. Writes must go on failing, and the next file to be opened must not get its number.
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
    _files[descriptor] = _ForgivingFile(descriptor, "w", closefd=False)
    encoding = "utf-8" if stream is None else stream.encoding
    return io.TextIOWrapper(io.BufferedWriter(_files[descriptor]), encoding, "backslashreplace", line_buffering=True)


def guard() -> None:
    """For a process of its own: it leaves alone streams that a caller has replaced."""
    if sys.stdout is sys.__stdout__ and sys.stderr is sys.__stderr__:
        sys.stdout = sys.__stdout__ = _forgiving(STDOUT, sys.stdout)  # type: ignore[misc]
        sys.stderr = sys.__stderr__ = _forgiving(STDERR, sys.stderr)  # type: ignore[misc]


def stdout_failure() -> str | None:
    """A message, if something could not be written to standard output."""
    sys.stdout.flush()
    reason = _files[STDOUT].failure if STDOUT in _files else None
    return reason and f"cannot write to standard output: {reason}"


def reserve_stdout() -> int:
    """Sends all that is printed from now on to standard error, and gives a descriptor for the real standard output."""
    sys.stdout.flush()
    reserved = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    return reserved
