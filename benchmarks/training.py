"""Randomised datasets and their export: python -m benchmarks.training DESCRIPTION

DESCRIPTION is the maker's ROS package. The run takes about ten minutes and 10 GB.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import published_seconds, row, run_module

SAMPLES = 3000
FORMATS = ("dream", "coco", "yolo-pose", "yolo-seg", "yolo-obb", "webdataset")
SMALL = """
preset: randomized
cameras: [{width: 96, height: 72}]
labels: [mask]
color: jpeg
store: hdf5
"""


def speed(description: Path, scratch: Path) -> None:
    def generate(name: str, *options: object) -> float:
        common = ["--out", scratch / name, "--meshes", description, "--workers", 2]
        return run_module("parol6_cli", "generate", *common, *options).seconds

    published = 30_000 / published_seconds(description, scratch / "published")
    row("Published method", f"{published:.1f} images a second")
    generate("warm default", "--samples", 10)
    default = statistics.median(generate(f"default {run}") for run in range(3))
    row(
        "The default dataset (median of 3)", f"{default:.1f} s, {30_000 / default / published:.0f}x"
    )
    randomized = ["--config", "randomized", "--samples"]
    generate("warm", *randomized, 10)
    row("Randomised, ten samples", f"{generate('ten', *randomized, 10):.1f} s")
    for name, options in (
        ("PNG files", []),
        ("JPEG in HDF5", ["--color", "jpeg", "--store", "hdf5"]),
    ):
        rate = 3 * SAMPLES / generate(name, *randomized, SAMPLES, *options)
        row(f"Randomised, {name}", f"{rate:.0f} images a second, {rate / published:.1f}x")
    for name in FORMATS:
        options = ["--format", name, "--out", scratch / name]
        seconds = run_module("parol6_cli", "export", scratch / "PNG files", *options).seconds
        row(f"  export to {name}", f"{3 * SAMPLES / seconds:,.0f} images a second")
        shutil.rmtree(scratch / name)


def memory(description: Path, scratch: Path) -> None:
    (scratch / "small.yaml").write_text(SMALL)
    options = [
        "--config",
        scratch / "small.yaml",
        "--meshes",
        description,
        "--out",
        scratch / "data",
    ]
    peaks: dict[str, list[float]] = {}
    for samples in (10_000, 100_000):
        run = run_module("parol6_cli", "generate", *options, "--samples", samples)
        peaks.setdefault("generate", []).append(run.peak_mb)
        for name in ("coco", "yolo-pose", "webdataset"):
            out = ["--format", name, "--out", scratch / name]
            peaks.setdefault(name, []).append(
                run_module("parol6_cli", "export", scratch / "data", *out).peak_mb
            )
            shutil.rmtree(scratch / name)
    for name, (few, many) in peaks.items():
        row(f"Peak memory at 10,000 and 100,000 samples, {name}", f"{few:.0f} and {many:.0f} MB")


if __name__ == "__main__":
    for part in (speed, memory):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(sys.argv[1]), Path(folder))
