"""Run jobs in worker processes, and give their results in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from parol6_core.errors import Refusal

MAX_WORKERS = 256
_JOBS_AHEAD = 3  # For each worker. It bounds memory, and the work that a kill can lose.

Job = TypeVar("Job")
Result = TypeVar("Result")
_work: Callable[[Any], Any]


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_WORKERS)


def in_order(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    workers: int,
    abandon: Callable[[], None] = lambda: None,
) -> Generator[Result, None, None]:
    """`map(work, jobs)` on several cores. Once it is closed, no worker is running.

    Workers are forked, so they start with the compiled kernels and meshes that `work` holds.
    `abandon` is called before the last wait for them, to cut long jobs short.
    """
    if workers == 1:
        yield from map(work, jobs)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,))
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(_run, job))
            if len(pending) >= _JOBS_AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise Refusal(
            "A worker was killed, perhaps for lack of memory. Finished work is kept: run the "
            "same command again, with fewer --workers if it recurs."
        ) from error
    finally:
        abandon()
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides how to stop.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(job: Any) -> Any:
    return _work(job)
