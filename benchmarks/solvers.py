"""The product beside bare solvers, each given the direct encoding of the same claims, in one run.

Every measurement is a fresh process that times itself from after its imports, so start-up counts for none of them.
Given files or folders, it runs their claims and not its own: `python benchmarks/solvers.py FOLDER -I INCLUDE`.
"""

import argparse
import multiprocessing
import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpuspec.terms import build as T
from warpproof.core.options import CompileOptions, Options
from warpproof.run.discovery import find_tasks
from warpproof.run.job import Prepared, finish
from warpproof.run.transport import pack, unpack
from warpproof.solvers import backends
from warpproof.solvers.process import installed, solver_versions, stop_solvers
from warpproof.solvers.protocol import Query
from warpproof.solvers.session import Session
from warpproof.solvers.smtlib import Script

HERE = Path(__file__).parent
PEERS = {
    "z3": backends.solve_with_z3,
    "bitwuzla": backends.solve_with_bitwuzla,
    "cvc5": backends.solve_with_cvc5,
    "cvc5 as int": partial(backends.solve_with_cvc5, **{"solve-bv-as-int": "sum"}),
}


class Decided(NamedTuple):
    verdict: str
    seconds: float

    def __str__(self):
        return f"{self.seconds:.2f}{' (refuted)' * (self.verdict == 'refuted')}"


def product(packed, timeout):
    prepared, session = unpack(packed), Session(Options(timeout=timeout))
    for solver in filter(installed, ("z3", "bitwuzla")):
        session.ask(Query("(assert true)", 10), [solver])
    start = time.perf_counter()
    verdict = str(finish(prepared, Session(session.options)).verdict)
    seconds = time.perf_counter() - start
    stop_solvers()
    return Decided(verdict, seconds) if verdict in ("proved", "refuted") else None


def peer(name, text, timeout):
    PEERS[name](Query("(assert true)", 10))
    start = time.perf_counter()
    reply = PEERS[name](Query(text, timeout))
    verdict = {"unsat": "proved", "sat": "refuted"}.get(reply.status)
    return verdict and Decided(verdict, time.perf_counter() - start)


def _send(connection, work):
    connection.send("started")
    connection.send(work())


def measure(work, timeout):
    """The verdict and its time, or None. Solvers overrun their own timeouts, so the process is killed."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_send, args=(theirs, work))
    process.start()
    theirs.close()
    try:
        ours.recv()  # on a busy machine, the imports alone may outlast a short limit
        decided = ours.recv() if ours.poll(timeout + 5) else None
    except EOFError:
        decided = None
    process.kill()
    process.join()
    return decided if decided is not None and decided.seconds <= timeout else None


def direct_encoding(name, problem, folder):
    if folder is not None and (file := folder / f"{name}.smt2").exists():
        return re.sub(r"\(set-logic \w+\)|\(check-sat\)", "", file.read_text())
    return Script([T.any_of(check.fails for obligation in problem.obligations for check in obligation.checks)]).text


def compare(title, tasks, arguments):
    peers = [name for name in PEERS if installed(name.split()[0])]
    print(f"\n| {title} | warpproof | {' | '.join(peers)} |\n|---|{'---|' * (len(peers) + 1)}")
    rows = []
    for task in tasks:
        name, problem = task.draft.name, task.build()
        text = direct_encoding(name, problem, arguments.encodings)
        works = [partial(product, pack(Prepared(task.draft, problem, None)), arguments.timeout)]
        works += [partial(peer, solver, text, arguments.timeout) for solver in peers]
        with ThreadPoolExecutor(arguments.jobs) as pool:
            rows.append(list(pool.map(partial(measure, timeout=arguments.timeout), works)))
        print(f"| `{name}` | {' | '.join(str(each or '-') for each in rows[-1])} |", flush=True)
    rows = [[each and each.seconds for each in row] for row in rows]
    columns = [[seconds for seconds in column if seconds is not None] for column in zip(*rows, strict=True)]
    print(f"| **Decided** | {' | '.join(f'**{len(column)}**' for column in columns)} |")
    lags = [(ours or arguments.timeout) - min(filter(None, rest)) for ours, *rest in rows if any(rest)]
    print(f"\nwarpproof: {sum(columns[0]):.1f} s in all, at most {max([0, *lags]):.2f} s behind the fastest solver")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files and folders of claims")
    parser.add_argument("-I", dest="includes", type=Path, action="append", default=[])
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each measurement")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--encodings", type=Path, help="a folder of NAME.smt2 files to give the solvers instead")
    parser.add_argument("-k", default="", help="only claims whose name contains this")
    arguments = parser.parse_args()
    print(f"{solver_versions()}; seconds to a verdict, and - for none in {arguments.timeout:g} s")
    options = CompileOptions(include_dirs=tuple(path.resolve() for path in arguments.includes))
    own = {"Statement": [HERE / "statements.py"], "CUDA claim": [HERE / "kernels.cu"]}
    for title, paths in ({"Claim": arguments.paths} if arguments.paths else own).items():
        tasks = [task for task in find_tasks(paths, options) if arguments.k in task.draft.name]
        if tasks:
            compare(title, tasks, arguments)


if __name__ == "__main__":
    main()
