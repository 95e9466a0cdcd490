"""What a sample costs the coordinator and the scheduler, and how many workers that can feed.

    python -m benchmarks.cluster [SECONDS]

Each of the two is one Python process, so it is saturated once its CPU time for a sample, times
the workers, reaches a worker's time for a sample. Start-up is left out.
"""

import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.loopback import LoopbackCluster
from benchmarks.processes import row
from parol6_capture.layout import MAX_SAMPLES
from parol6_sim import generate

CASES = [(config, store) for config in ("default", "randomized") for store in ("files", "hdf5")]
MOST_SAMPLES = {"default": MAX_SAMPLES // 20, "randomized": MAX_SAMPLES // 200}


class Enough(Exception):
    pass


def costs(processes: list[psutil.Process], seconds: float, **options: object) -> np.ndarray:
    """Each process's CPU seconds a sample, until the last has used `seconds` after its first."""
    marks = []

    def mark(done: int, _: int) -> None:
        if done:
            marks.append([done, *(sum(process.cpu_times()[:2]) for process in processes)])
            if marks[-1][-1] - marks[0][-1] > seconds:
                raise Enough

    with tempfile.TemporaryDirectory() as out, suppress(Enough):
        generate(out, progress=mark, **options)
    spent = np.subtract(marks[-1], marks[0])
    return spent[1:] / spent[0]


def main(seconds: float = 10) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(LoopbackCluster(Path(folder))) as cluster:
        pids = None, cluster.scheduler.pid, cluster.add_worker().pid
        for config, store in CASES:
            coordinator, scheduler, worker = 1000 * costs(
                [psutil.Process(pid) for pid in pids],
                seconds,
                config=config,
                store=store,
                samples=MOST_SAMPLES[config],
                scheduler=cluster.address,
            )
            row(
                f"{config}, {store}: ms a sample in coordinator, scheduler, worker",
                f"{coordinator:.3f}, {scheduler:.3f}, {worker:.2f}",
            )
            fed = worker / max(coordinator, scheduler)
            row(f"{config}, {store}: workers that one run can feed", f"{fed:.0f}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
