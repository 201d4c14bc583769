"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import importlib
import os
import signal
import sys
import traceback

import typer

from warpproof import __version__
from warpproof.cli import streams
from warpproof.cli.groups import with_groups_expanded
from warpproof.cli.nvcc_spellings import Command
from warpproof.core.errors import UsageError

COMMANDS = ("prove", "audit", "diff", "list", "crosscheck", "replay", "report", "export")
INTERRUPTED = 130
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"warpproof {__version__}")
        raise typer.Exit


def _show_include_dir(wanted: bool) -> None:
    if wanted:
        from warpproof.frontends.cpp import INCLUDE_DIR

        print(INCLUDE_DIR)
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
    include_dir: bool = typer.Option(
        False, "--include-dir", callback=_show_include_dir, help="Show where warpproof.cuh is."
    ),
) -> None:
    """Prove GPU primitives right for every input, or find the input that breaks them."""


def make_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in COMMANDS:
        command = importlib.import_module(f"{__name__}.{name}_command").command
        app.command(name, cls=Command)(with_groups_expanded(command))
    return app


def _run_command() -> int | str | None:
    """The exit status. It is 1 only for a claim that fails."""
    try:
        make_app()()
    except SystemExit as exit:
        if (failure := streams.stdout_failure()) is None:
            return exit.code
        print(f"warpproof: {failure}", file=sys.stderr)
        return INTERRUPTED if exit.code == INTERRUPTED else 2
    except UsageError as error:
        print(f"warpproof: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("warpproof: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception:
        traceback.print_exc()  # a fault of warpproof's own
    return 2


def main() -> None:
    # Workers are processes; a thread pool in each would only cost start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000, 20, 100)  # terms hold no cycles, and scanning them often would take much of the time
    streams.guard()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    sys.exit(_run_command())
