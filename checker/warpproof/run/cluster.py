"""Proving on a Dask cluster. Claims are compiled and traced here, and only their obligations travel."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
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
_CLOSE_SECONDS = 2
_POLL = 0.05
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
    from distributed.comm import parse_address, registry

    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)  # Dask logs a traceback for each lost connection
    try:
        registry.get_backend(parse_address(address)[0])  # the client would retry an unknown scheme until its timeout
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _prepare_and_pack(task: Task, options: Options) -> Result | Packed:
    start = time.monotonic()
    session = Session(options)
    prepared = prepare(task, session)
    if not isinstance(prepared, Result) and any(each.abstraction for each in prepared.problem.obligations):
        prepared = finish(prepared, session)  # to confirm a failure of a launch takes its code, which does not travel
    return timed(prepared, start) if isinstance(prepared, Result) else (pack(prepared), prepared.cache_key)


def _lost(address: str) -> UsageError:
    return UsageError(f"lost the Dask scheduler at {address}")


def _as_completed(client: Any, futures: list[Any], address: str) -> Iterator[Any]:
    """Polls, since Dask's own waiting does not end when the scheduler does."""
    staffed = asked = time.monotonic()
    while futures:
        done = [future for future in futures if future.done()]
        yield from done
        futures = [future for future in futures if future not in done]
        if done:
            staffed = time.monotonic()
            continue
        time.sleep(_POLL)
        if time.monotonic() - asked < 1:
            continue
        asked = time.monotonic()
        try:
            workers = client.sync(client.scheduler.ncores, callback_timeout=_WAIT_FOR_A_WORKER)
        except Exception:
            raise _lost(address) from None
        if workers:
            staffed = asked
        elif asked - staffed > _WAIT_FOR_A_WORKER:
            raise UsageError(f"the cluster at {address} has had no worker for a minute")


def _collect(future: Any, draft: Result, key: str | None, options: Options, address: str) -> Result:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        outcome: tuple[Result, str] = future.result(timeout=_WAIT_FOR_A_WORKER)
    except (CancelledError, CommClosedError, TimeoutError):
        raise _lost(address) from None
    except KilledWorker:
        return stopped_result(draft, LimitReached("each cluster worker that took this claim died"), Session(options))
    except Exception as error:
        if future.client.status != "running":
            raise _lost(address) from None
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
    if not outgoing:
        return
    client = _connect(address)
    try:
        futures = {
            client.submit(decide_packed, packed, options, code_digest(), pure=False): index
            for index, (packed, _) in outgoing.items()
        }
        for future in _as_completed(client, list(futures), address):
            index = futures[future]
            finished(index, _collect(future, tasks[index].draft, outgoing[index][1], options, address))
    finally:
        with contextlib.suppress(Exception):  # it cannot say goodbye to a scheduler that is gone
            client.close(timeout=_CLOSE_SECONDS)
