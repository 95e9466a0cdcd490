"""A Dask scheduler and its workers, as processes that listen on 127.0.0.1 alone."""

import asyncio
import subprocess
import sys
from pathlib import Path


class LoopbackCluster:
    """`folder` takes Dask's files, and is the processes' working directory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._processes: list[subprocess.Popen] = []
        self.scheduler = self._start()
        self.address = self.scheduler.stdout.readline().strip()

    def add_worker(self, threads: int = 1, cwd: Path | None = None) -> subprocess.Popen:
        """It has joined once it has printed a line."""
        return self._start(self.address, str(threads), cwd=cwd)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()

    def _start(self, *arguments: str, cwd: Path | None = None) -> subprocess.Popen:
        with (self._folder / "dask.log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, __file__, *arguments],
                cwd=cwd or self._folder,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._processes.append(process)
        return process


async def _serve(address: str | None = None, threads: str = "1") -> None:
    from distributed import Scheduler, Worker

    private = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if address:
        node = Worker(address, nthreads=int(threads), local_directory=".", **private)
    else:
        node = Scheduler(port=0, **private)
    async with node:
        print(node.address, flush=True)
        await node.finished()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
