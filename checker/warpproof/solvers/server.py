"""A solver's process: `python -m warpproof.solvers.server SOLVER PARENT` answers queries on its standard input."""

import importlib
import os
import pickle
import sys

from warpproof.core.lifetime import die_with_parent
from warpproof.solvers.backends import BACKENDS
from warpproof.solvers.protocol import Reply


def serve(solver: str) -> None:
    # Whatever a solver prints must not mix with the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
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
        except MemoryError:
            reply = Reply("unknown", reason="memory")
        except Exception as error:
            reply = Reply("unknown", reason=f"{solver} refused the query: {str(error)[:200]}")


if __name__ == "__main__":
    die_with_parent(int(sys.argv[2]))
    serve(sys.argv[1])
