"""Running many independent tasks: in this process, on a local Dask cluster, or on any scheduler."""

import logging
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import psutil

from hotspec.errors import HotspecError

if TYPE_CHECKING:
    from distributed import Client, Future

Task = TypeVar("Task")
Value = TypeVar("Value")

_LOOPBACK = "127.0.0.1"
_POLL, _SLOW_POLL = 0.1, 2.0  # s between counts of the workers, at first and in the long run
_CONNECT_TIMEOUT = 10  # s
_PATIENCE = 30  # s without a worker before the user is told
_KILLS_WORKERS = "It killed each worker that ran it; it may need more memory."

# Libraries size their thread pools as they load; PJRT_NPROC is XLA's. Workers may share a GPU.
_WORKER_ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    **dict.fromkeys(["VECLIB_MAXIMUM_THREADS", "PJRT_NPROC"], "1"),
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
# A worker deep in compiled code is silent, not dead; and watching it would cost CPU.
_LOCAL_CONFIG = {
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}


@dataclass(frozen=True)
class Outcome(Generic[Task, Value]):
    """What became of one task: its `value`, or else an `error` of one line."""

    task: Task
    value: Value | None = None
    error: str | None = None


def run_tasks(
    function: Callable[[Task], Value],
    tasks: Iterable[Task],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[Outcome[Task, Value]]:
    """Yield the outcome of `function(task)` for each task, in the order that they finish.

    The work goes to the Dask `scheduler` at that address, or else to local `workers` (one a core
    by default; a single one is this process). Tasks are drawn only as workers fall free. A task
    whose worker is lost runs again; one that raises, or keeps killing workers, has an `error`.

    `function` is sent with each task, so it should be small: let it load heavy things from a path
    through `functools.cache`, once in each worker.
    """
    if workers is not None and workers < 1:
        raise HotspecError(f"{workers} workers cannot run anything; ask for 1 or more.")
    if isinstance(tasks, Sized) and not len(tasks):
        return
    if scheduler is not None:
        with _connect(scheduler) as client:
            yield from _on_cluster(client, function, iter(tasks), [])
        return

    from dask.system import CPU_COUNT

    count = workers or CPU_COUNT
    count = min(count, len(tasks)) if isinstance(tasks, Sized) else count
    if count > 1:
        with _local_cluster(count) as (address, faults), _connect(address) as client:
            yield from _on_cluster(client, function, iter(tasks), faults)
        return

    from threadpoolctl import threadpool_limits

    for task in tasks:
        with threadpool_limits(1):  # as in a worker, so that sums round alike
            answer = _attempt(function, task)
        yield Outcome(task, *answer)


def kill_with_children(pid: int) -> None:
    """End a process that we started, and whatever it has started."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
        for process in reversed(family) if pid == os.getpid() else family:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _attempt(function: Callable[[Task], Value], task: Task) -> tuple[Value | None, str | None]:
    try:
        return function(task), None
    except Exception as error:
        return None, _one_line(error)


def _one_line(error: Exception) -> str:
    kind = "" if isinstance(error, HotspecError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())


def _connect(address: str) -> "Client":
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError):
        raise HotspecError(
            f"No Dask scheduler answers at {address}; check the address, as in tcp://host:8786."
        ) from None


def _on_cluster(
    client: "Client", function: Callable[[Task], Value], tasks: Iterator[Task], faults: list[str]
) -> Iterator[Outcome[Task, Value]]:
    """Dask blames a lost worker on the tasks waiting there too, so each gets a last try alone."""
    blamed = []
    for outcome in _stream(client, function, tasks, faults):
        if outcome.error == _KILLS_WORKERS:
            blamed.append(outcome.task)
        else:
            yield outcome
    for task in blamed:
        yield from _stream(client, function, iter([task]), faults)


def _stream(
    client: "Client", function: Callable[[Task], Value], tasks: Iterator[Task], faults: list[str]
) -> Iterator[Outcome[Task, Value]]:
    """Keep one task in flight for each thread, so that a lost worker takes few with it."""
    running: dict[Future, Task] = {}
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    ready: list[Outcome[Task, Value]] = []
    upcoming = list(islice(tasks, 1))
    started = time.monotonic()
    threads, counted, warn_at = 0, started - _SLOW_POLL, started + _PATIENCE
    while upcoming or running or ready:
        pause = min(max((counted - started) / 20, _POLL), _SLOW_POLL)
        if time.monotonic() >= counted + pause or client.status != "running":
            threads, counted = _count_threads(client, faults), time.monotonic()
            if not threads and counted > warn_at:
                logging.getLogger("hotspec").warning("Waiting for workers to join the scheduler.")
            if threads or counted > warn_at:
                warn_at = float("inf")
        while upcoming and len(running) < threads:
            # Inside a partial, Dask does not mistake parts of the task for its own graph.
            call = partial(_attempt, function, upcoming[0])
            future = client.submit(call, key=f"hotspec-{uuid.uuid4().hex}")
            running[future] = upcoming[0]
            future.add_done_callback(finished.put)
            upcoming = list(islice(tasks, 1))
        yield from ready  # only now, so that the worker is busy while the caller stores it
        ready = []
        if running or upcoming:
            with suppress(queue.Empty):
                future = finished.get(timeout=pause)
                ready = [_fetch(future, running.pop(future))]


def _count_threads(client: "Client", faults: list[str]) -> int:
    if faults:
        raise HotspecError(f"A worker could not start ({faults[0]}); try with --workers 1.")
    with suppress(OSError):
        if client.status == "running" and client.scheduler is not None:
            return int(sum(client.nthreads().values()))
    raise _scheduler_lost()


def _scheduler_lost() -> HotspecError:
    return HotspecError("The Dask scheduler went away; start it, and run the same command again.")


def _fetch(future: "Future", task: Task) -> Outcome[Task, Any]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return Outcome(task, *future.result())
    except KilledWorker:
        return Outcome(task, error=_KILLS_WORKERS)
    except (CancelledError, OSError):
        raise _scheduler_lost() from None
    except Exception as error:  # the value could not be sent back
        return Outcome(task, error=_one_line(error))
    finally:
        future.release()


@contextmanager
def _local_cluster(count: int) -> Iterator[tuple[str, list[str]]]:
    """Yield a scheduler's address, and a list that gains the reason if a worker cannot start.

    Workers are fresh interpreters. Dask's own would run the user's script again as they start,
    and would change this process's environment.
    """
    import dask
    from distributed import LocalCluster

    # A last message to a worker that has been ended is logged with a traceback, and does no harm.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="hotspec-"))
        stack.enter_context(dask.config.set({**_LOCAL_CONFIG, "temporary-directory": scratch}))
        cluster = LocalCluster(
            n_workers=0,
            host=_LOOPBACK,
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        )
        address = stack.enter_context(cluster).scheduler_address
        stop, faults = threading.Event(), list[str]()
        for number in range(count):
            log = Path(scratch, f"worker-{number}.log")
            keeper = threading.Thread(target=_keep, args=(address, log, stop, faults), daemon=True)
            keeper.start()
            stack.callback(keeper.join)
        stack.callback(stop.set)
        yield address, faults


def _keep(address: str, log: Path, stop: threading.Event, faults: list[str]) -> None:
    """Keep one worker alive until `stop`."""
    command = [sys.executable, "-P", "-m", __name__, address, str(log.parent)]
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    while not stop.is_set():
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | _WORKER_ENVIRONMENT | {"PYTHONPATH": search_path},
                process_group=0,
            ) as worker,
        ):
            while worker.poll() is None:
                if stop.wait(_POLL):
                    kill_with_children(worker.pid)
                    return
            if os.name == "posix":
                with suppress(OSError):
                    os.killpg(worker.pid, signal.SIGKILL)  # the programs that it left running
            if worker.returncode >= 0 and not worker.communicate()[0]:
                faults.append(log.read_text(errors="replace").strip().rpartition("\n")[2])
                return


def _work(address: str, scratch: str) -> None:
    """Be a worker until the scheduler, or the process that started this one, goes away."""
    import asyncio

    import dask
    from distributed import Worker

    def die_with_parent() -> None:
        os.read(0, 1)
        kill_with_children(os.getpid())

    async def serve() -> None:
        options: dict[str, Any] = {"nthreads": 1, "memory_limit": 0, "local_directory": scratch}
        async with Worker(address, host=_LOOPBACK, dashboard=False, **options) as worker:
            os.write(started, b"started")
            await worker.finished()

    started = os.dup(1)
    os.dup2(2, 1)
    threading.Thread(target=die_with_parent, daemon=True).start()
    with dask.config.set(_LOCAL_CONFIG):
        asyncio.run(serve())
    kill_with_children(os.getpid())


if __name__ == "__main__":
    _work(*sys.argv[1:])
