"""Proving on a Dask cluster. Claims are compiled and traced here, and only their obligations travel."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from warpproof.core.errors import LimitReached, Stopped, UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import Options
from warpproof.core.results import Result
from warpproof.prover import stopped_result
from warpproof.run.cache import Cache, code_digest
from warpproof.run.job import finish, prepare, timed
from warpproof.run.pool import run_in_workers
from warpproof.run.transport import pack, unpack
from warpproof.solvers.process import installed, solver_versions
from warpproof.solvers.session import Session

_CONNECT_SECONDS = 10
_WAIT_FOR_A_WORKER = 60.0
Packed = tuple[bytes, str | None]  # with its cache key


def decide_packed(packed: bytes, options: Options, sender: str) -> tuple[Result, str]:
    """Runs on a worker. Also gives the versions of its solvers."""
    if sender != code_digest():
        raise RuntimeError("this worker has another version of warpproof")
    start = time.monotonic()
    return timed(finish(unpack(packed), Session(options)), start), solver_versions()


def _connect(address: str) -> Any:
    if not installed("distributed"):
        raise UsageError("--scheduler needs Dask: install warpproof[dask]")
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _prepare_and_pack(task: Task, options: Options) -> Result | Packed:
    start = time.monotonic()
    prepared = prepare(task, Session(options))
    return timed(prepared, start) if isinstance(prepared, Result) else (pack(prepared), prepared.cache_key)


def _collect(future: Any, draft: Result, key: str | None, options: Options) -> Result:
    from distributed import KilledWorker

    try:
        outcome: tuple[Result, str] = future.result()
    except KilledWorker:
        return stopped_result(draft, LimitReached("each cluster worker that took this claim died"), Session(options))
    except Exception as error:
        return stopped_result(draft, Stopped(f"the cluster failed: {type(error).__name__}: {error}"), Session(options))
    result, versions = outcome
    if key is not None and versions == solver_versions():
        Cache(options).store(key, result)
    return result


def run_on_cluster(
    tasks: Sequence[Task],
    options: Options,
    address: str,
    *,
    jobs: int,
    started: Callable[[int], None],
    finished: Callable[[int, Result], None],
) -> None:
    # Connecting first reports a wrong address at once; closing again keeps Dask's threads out of the forks.
    _connect(address).close()
    outgoing: dict[int, Packed] = {}

    def prepared(index: int, outcome: Result | Packed) -> None:
        if isinstance(outcome, Result):
            finished(index, outcome)
        else:
            outgoing[index] = outcome

    run_in_workers(
        tasks, lambda task: _prepare_and_pack(task, options), options, jobs=jobs, started=started, finished=prepared
    )
    with _connect(address) as client:
        from distributed import wait

        futures = {
            client.submit(decide_packed, packed, options, code_digest(), pure=False): index
            for index, (packed, _) in outgoing.items()
        }
        staffed = time.monotonic()
        while futures:
            try:
                done = wait(list(futures), timeout=1, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                done = []
                if client.status == "running" and client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _WAIT_FOR_A_WORKER:
                    raise UsageError(f"the cluster at {address} has had no worker for a minute") from None
            except Exception:
                done = [future for future in futures if future.done()]
            for future in done:
                index = futures.pop(future)
                finished(index, _collect(future, tasks[index].draft, outgoing[index][1], options))
