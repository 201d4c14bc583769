"""Runs compilers for another process, and cleans up after them however that process ends.

A script that needs only the standard library: `supervisor.py FOLDER COMMANDS`, with numbered commands as JSON.
It prints their exit statuses. When its standard input closes, it kills what is left of them and removes the folder.
"""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys

POLL_SECONDS = 0.005


def _listing_files_read(stem: str) -> dict[str, str]:
    """Has each compiler list what it reads: clang and our own scripts a file a line, and GCC as a rule for make."""
    lists = {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": f"{stem}.read"}
    return lists if " " in stem else lists | {"SUNPRO_DEPENDENCIES": f"{stem}.d"}


def _start(command: list[str], folder: str, number: str) -> "subprocess.Popen[bytes]":
    with open(os.path.join(folder, f"{number}.log"), "wb") as log:
        # The group takes in a driver's own children, and the folder their temporary files.
        environment = os.environ | {"TMPDIR": folder} | _listing_files_read(os.path.join(folder, number))
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, process_group=0
        )


def _is_released(parent: int) -> bool:
    """A fork of the parent may hold the pipe open, so its death is looked for too."""
    return bool(select.select([sys.stdin], [], [], POLL_SECONDS)[0]) or os.getppid() != parent


def main(folder: str, commands: dict[str, list[str]]) -> None:
    parent, running = os.getppid(), []
    for each in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(each, lambda *_: sys.exit(1))
    try:
        for number, command in commands.items():
            running.append(_start(command, folder, number))
        while any(process.poll() is None for process in running):
            if _is_released(parent):
                return
        print(json.dumps([process.wait() for process in running]), flush=True)
        while not _is_released(parent):
            pass
    finally:
        for process in running:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
