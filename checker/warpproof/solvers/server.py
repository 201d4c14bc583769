"""A solver's process: `python -m warpproof.solvers.server SOLVER PARENT` answers queries on its standard input."""

import contextlib
import importlib
import os
import pickle
import sys

from warpproof.core.lifetime import die_with_parent
from warpproof.solvers.backends import BACKENDS
from warpproof.solvers.protocol import Reply


def _failure(solver: str, error: Exception) -> Reply:
    """Z3 also raises when it meets a limit at an awkward moment, and says which only in words."""
    said = " ".join(str(error).split())
    if isinstance(error, MemoryError) or "out of memory" in said:
        return Reply("unknown", reason="memory")
    if "canceled" in said or "resource limit" in said:
        return Reply("unknown", reason="time")
    return Reply("unknown", reason=f"{solver} refused the query: {said[:200]}", refused=True)


def serve(solver: str) -> None:
    # Whatever a solver prints must not mix with the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Loading takes none of a query's time. If it fails, it fails again in the first query, whose reply says why.
    with contextlib.suppress(Exception):
        importlib.import_module(solver)
    reply = Reply("unknown", reason="ready")
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        try:
            query = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            reply = BACKENDS[solver](query)
        except Exception as error:
            reply = _failure(solver, error)


if __name__ == "__main__":
    die_with_parent(int(sys.argv[2]))
    serve(sys.argv[1])
