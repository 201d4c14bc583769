"""A time limit for code that runs in the caller's own process, where no worker can be killed."""

import ctypes
import signal
import threading
from collections.abc import Callable
from typing import TypeVar

from warpproof.core.errors import LimitReached

T = TypeVar("T")
_SIGNAL = signal.SIGVTALRM  # SIGALRM is left to the caller, and to pytest-timeout
_REPEAT_SECONDS = 0.25  # for code that catches the first interruption


class _Interrupted(BaseException):
    """Not an `Exception`, so that it passes the handlers in a claim and in its libraries."""


def _interrupt(thread: int) -> None:
    """It takes effect at the thread's next call or loop. Never withdraw it: Python 3.11 then hangs in traced code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Interrupted))


class _Watchdog:
    def __init__(self, seconds: float) -> None:
        self._seconds = min(seconds, threading.TIMEOUT_MAX)
        self._target = threading.get_ident()
        # Only the main thread can be woken from a blocking call, by a signal.
        self._uses_signal = threading.current_thread() is threading.main_thread()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self.armed = True
        self.expired = False

    def _on_signal(self, *_: object) -> None:
        if self.armed:
            raise _Interrupted

    def _watch(self) -> None:
        seconds = self._seconds
        while not self._stopped.wait(seconds) and self.armed:
            self.expired, seconds = True, _REPEAT_SECONDS
            if self._uses_signal:
                signal.pthread_kill(self._target, _SIGNAL)
            else:
                _interrupt(self._target)

    def run(self, work: Callable[[], T]) -> T:
        previous = signal.signal(_SIGNAL, self._on_signal) if self._uses_signal else None
        try:
            self._thread.start()
            return work()
        finally:
            self.armed = False
            self._stopped.set()
            self._thread.join()
            if self._uses_signal:
                signal.signal(_SIGNAL, previous or signal.SIG_DFL)


def within(seconds: float, work: Callable[[], T]) -> T:
    """Raises `LimitReached` if time runs out, even if `work` catches the interruption and goes on to a result."""
    watchdog = _Watchdog(seconds)
    try:
        outcome = watchdog.run(work)
        if not watchdog.expired:
            return outcome
    except (_Interrupted, Exception):
        if not watchdog.expired:
            raise
    raise LimitReached(f"ran out of time ({seconds:g} s)", limit="time")
