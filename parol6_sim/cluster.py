"""Hand a run's jobs to a Dask cluster, and give their results in order."""

import asyncio
import logging
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from parol6_capture.staging import Staging
from parol6_core.errors import Refusal
from parol6_core.extras import import_extra
from parol6_sim import remote
from parol6_sim.jobs import Done, Job
from parol6_sim.recipe import Recipe

MAX_PENDING = 2048
"""The most tasks that a run keeps on the scheduler."""
_JOBS_AHEAD = 4  # For each worker.
_LONGER_JOBS = 16
_CENSUS_S = 0.5
_RESUME = "Finished work is kept, and the same command resumes."

log = logging.getLogger("parol6")


class Cluster:
    """A connection to a scheduler. `wait_s` is how long it may be silent, or without workers."""

    def __init__(self, address: str, wait_s: float) -> None:
        self._dask = import_extra("distributed", "--scheduler")
        self._address, self._wait_s = address, wait_s
        self._counted, self._manned = 0.0, time.monotonic()
        self._told: set[str] = set()
        self._workers = 0
        if not address.strip():
            raise Refusal("Option: scheduler: it is empty. Give an address, as tcp://HOST:8786.")
        with ExitStack() as stack:
            stack.enter_context(_quiet(self._dask))
            try:
                self._client = self._dask.Client(address, timeout=wait_s, set_as_default=False)
            except Exception as error:
                raise Refusal(
                    f"No Dask scheduler answers at {address} ({_gist(error)}). Start one with "
                    "'dask scheduler', and give the address that it prints."
                ) from error
            stack.callback(self._disconnect)
            self._opened = stack.pop_all()

    def close(self) -> None:
        """The scheduler drops this run's tasks. It and its workers stay."""
        self._opened.close()

    def enlist(self, recipe: Recipe, staging: Staging) -> None:
        """Wait for a worker, and have it accept the run. Each other does so with its first job."""
        self._order, self._manned = remote.order_of(recipe, staging), time.monotonic()
        with self._refusing():
            self._result(self._submit(remote.rehearse, self._order))
            self._census()

    def job_size(self, local: int, samples: int) -> int:
        """Longer jobs than local ones spare the scheduler, as long as each worker gets some."""
        share = samples // (_JOBS_AHEAD * max(self._workers, 1))
        return max(local, min(share, _LONGER_JOBS * local))

    def in_order(self, jobs: Iterable[Job]) -> Generator[Done, None, None]:
        """Workers may come and go. Dask hands a lost worker's jobs to the others."""
        pending: deque[futures.Future[Any]] = deque()
        self._manned = time.monotonic()
        with self._refusing():
            for job in jobs:
                pending.append(self._submit(remote.work, self._order, job))
                while len(pending) >= min(_JOBS_AHEAD * max(self._workers, 1), MAX_PENDING):
                    yield self._done(pending.popleft())
            while pending:
                yield self._done(pending.popleft())

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> futures.Future[Any]:
        """A result is fetched as soon as it exists, and its task is then forgotten."""

        async def fetch(task: Any) -> Any:
            try:
                return await self._client.gather(task, asynchronous=True)
            finally:
                task.release()

        # Dask would search the arguments for tasks, and rebuild each tuple among them.
        task = self._client.submit(_Call(function, arguments), pure=False)
        return asyncio.run_coroutine_threadsafe(fetch(task), self._client.loop.asyncio_loop)

    def _done(self, future: futures.Future[Any]) -> Done:
        done, exact = self._result(future)
        if not exact:
            self._tell(
                "A worker gives other bytes than this machine, as another kind of processor may. "
                "Its labels fit its images, but a local run would not repeat them exactly."
            )
        return done

    def _result(self, future: futures.Future[Any]) -> Any:
        while True:
            if time.monotonic() - self._counted >= _CENSUS_S:
                self._census()
            if futures.wait([future], _CENSUS_S).done:
                self._manned = time.monotonic()
                return future.result()

    def _census(self) -> None:
        threads = self._client.nthreads(callback_timeout=self._wait_s)
        self._workers, self._counted = len(threads), time.monotonic()
        if max(threads.values(), default=1) > 1:
            self._tell("A worker does one job at a time. Start them with --nthreads 1.")
        if threads:
            self._manned = self._counted
        elif self._counted - self._manned < self._wait_s:
            self._tell(f"Waiting up to {self._wait_s:g} s for a worker.")
        else:
            raise Refusal(
                f"The scheduler at {self._address} has had no workers for {self._wait_s:g} s. "
                f"Start some with 'dask worker', or give a longer --wait. {_RESUME}"
            )

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            log.warning(message)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Refusal:
            raise
        except self._dask.KilledWorker as error:
            raise Refusal(
                "Several workers died on the same job, perhaps for lack of memory. Give them a "
                f"larger --memory-limit. {_RESUME}"
            ) from error
        except Exception as error:
            lost = isinstance(error, OSError | futures.CancelledError | asyncio.TimeoutError)
            if lost or self._client.status != "running":
                problem = f"Lost the scheduler at {self._address}. Start it again."
            else:
                problem = (
                    f"The cluster could not do a job ({_gist(error)}). Start the scheduler and "
                    "the workers with this installation of parol6_sim, and read their logs."
                )
            raise Refusal(f"{problem} {_RESUME}") from error

    def _disconnect(self) -> None:
        with suppress(OSError, asyncio.TimeoutError):
            self._client.close(timeout=min(self._wait_s, 5))


class _Call:
    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments, self.__name__ = function, arguments, "parol6"

    def __call__(self) -> Any:
        return self._function(*self._arguments)


@contextmanager
def _quiet(dask: Any) -> Iterator[None]:
    """Dask logs a traceback for each fault that it recovers from, or that we go on to refuse."""
    logger = logging.getLogger("distributed")
    loggers = {own: own.level for own in (logger, logger.getChild("client"))}
    try:
        for own in loggers:
            own.setLevel(logging.CRITICAL)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dask.versions.VersionMismatchWarning)
            yield
    finally:
        for own, level in loggers.items():
            own.setLevel(level)


def _gist(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
