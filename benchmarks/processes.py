"""Time whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BASELINE_SAMPLES = 300


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    """The largest resident size of the process or of any of its children."""
    output: str


def run_module(module: str, *arguments: object, env: dict[str, str] | None = None) -> Run:
    os.sync()  # Do not pay for the previous run's writes.
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=subprocess.STDOUT, env=os.environ | (env or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        text = output.read()
    if status:
        raise SystemExit(f"{' '.join(command)} failed:\n{text}")
    return Run(seconds, usage.ru_maxrss / 1024, text)


def published_seconds(description: Path, out: Path, samples: int = 10_000) -> float:
    """The published method's time, extrapolated from a short run: start-up counts once."""
    run = run_module("benchmarks.published", description, out, BASELINE_SAMPLES)
    loop = float(run.output.split("loop seconds:")[1].split()[0])
    return run.seconds - loop + loop * samples / BASELINE_SAMPLES


def row(name: str, value: str) -> None:
    print(f"{name:<68}{value}", flush=True)
