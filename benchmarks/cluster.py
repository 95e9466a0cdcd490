"""What a sample costs the coordinator and the scheduler, and how many workers that can feed.

    python -m benchmarks.cluster [SECONDS]

Each of the two is one Python process, so it is saturated once its CPU time for a sample, times
the workers, reaches a worker's time for a sample. Start-up is left out, and so is what the
scheduler spends when it has nothing to do.
"""

import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.loopback import LoopbackCluster
from benchmarks.processes import row
from parol6_sim import generate

# The configuration, the store, the samples made beforehand so that shards have grown, and in all.
CASES = [
    ("default", "files", 0, 50_000),
    ("default", "hdf5", 8192, 50_000),
    ("randomized", "files", 0, 5_000),
    ("randomized", "hdf5", 1024, 5_000),
]
IDLE_S = 3.0


class Enough(Exception):
    pass


def clocks(processes: list[psutil.Process]) -> np.ndarray:
    """The time, and then each process's CPU time."""
    return np.array([time.monotonic(), *(sum(p.cpu_times()[:2]) for p in processes)])


def costs(processes: list[psutil.Process], seconds: float, out: str, **options) -> np.ndarray:
    """The clocks' seconds a sample, from the first rows until the last clock has run `seconds`."""
    marks = []

    def mark(done: int, _: int) -> None:
        marks.append([done, *clocks(processes)])
        if len(marks) > 2 and marks[-1][-1] - marks[1][-1] > seconds:
            raise Enough

    with suppress(Enough):
        generate(out, progress=mark, **options)
    spent = np.subtract(marks[-1], marks[1])
    return spent[1:] / spent[0]


def main(seconds: float = 10) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(LoopbackCluster(Path(folder))) as cluster:
        started = cluster.add_worker()
        started.stdout.readline()
        processes = [psutil.Process(pid) for pid in (None, cluster.scheduler.pid, started.pid)]
        before = clocks(processes)
        time.sleep(IDLE_S)
        idle = (clocks(processes) - before)[2] / IDLE_S
        row("The scheduler's share of a core when idle", f"{idle:.1%}")
        for config, store, beforehand, samples in CASES:
            with tempfile.TemporaryDirectory() as out:
                if beforehand:
                    generate(out, config, store=store, samples=beforehand)
                options = {"config": config, "store": store, "samples": samples}
                wall, coordinator, scheduler, worker = 1000 * costs(
                    processes, seconds, out, scheduler=cluster.address, **options
                )
            scheduler -= idle * wall
            row(
                f"{config}, {store}: ms a sample in coordinator, scheduler, worker",
                f"{coordinator:.3f}, {scheduler:.3f}, {worker:.2f}",
            )
            fed = worker / max(coordinator, scheduler / (1 - idle))
            row(f"{config}, {store}: workers that one run can feed", f"{fed:.0f}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
