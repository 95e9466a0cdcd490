"""Generation and capture through ROS: real nodes, in processes of their own, over DDS.

    python -m benchmarks.ros DESCRIPTION

DESCRIPTION is the maker's ROS package. It takes about seven minutes and 10 GB.
"""

import filecmp
import shutil
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks import nodes
from benchmarks.motion import label_errors_deg
from benchmarks.processes import published_seconds, row, run_module


def through_ros(out: Path, meshes: Path, samples: int) -> tuple[float, str]:
    """The seconds until both nodes have ended, and their peak memory."""
    started = time.perf_counter()
    pair = [
        nodes.node("sim_node", mode="generate", samples=samples, meshes=meshes),
        nodes.node("capture_node", mode="generate", out=out),
    ]
    while sum(process.running for process in pair):
        time.sleep(0.02)
        if any(process.popen.returncode for process in pair):
            raise SystemExit([(process.stop(), process.output) for process in pair])
    seconds = time.perf_counter() - started
    for process in pair:
        process.close()
    return seconds, " and ".join(f"{process.peak_mb:.0f}" for process in pair) + " MB"


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 1e6


def identical(first: Path, second: Path) -> str:
    names = ["datos_completos.csv", *(str(p.relative_to(first)) for p in first.glob("cam*/*.png"))]
    return f"{len(filecmp.cmpfiles(first, second, names, shallow=False)[0]):,} of {len(names):,}"


def generation(description: Path, scratch: Path) -> None:
    ros, plain, extracted = scratch / "ros", scratch / "plain", scratch / "extracted"
    baseline = published_seconds(description, scratch / "published")
    run_module("parol6_cli", "generate", "--out", plain, "--meshes", description)
    seconds, memory = through_ros(ros, description, 10_000)
    row("Published method, 10,000 samples (extrapolated)", f"{baseline:.0f} s")
    row("Through ROS, with the bag", f"{seconds:.1f} s, {baseline / seconds:.0f}x")
    row("  files identical to parol6 generate's", identical(plain, ros))
    bag, images = megabytes(ros, "bag/*"), megabytes(ros, "cam*/*.png")
    row("  bag, PNG files", f"{bag:.0f} MB, {images:.0f} MB, {bag / images:.2f}x")
    row("  peak memory, simulation and capture", memory)
    run = run_module("parol6_cli", "extract", ros / "bag", "--out", extracted)
    row(
        "parol6 extract, and files identical", f"{run.seconds:.1f} s, {identical(plain, extracted)}"
    )
    row("Peak memory at 40,000 samples", through_ros(scratch / "long", description, 40_000)[1])


def capture(out: Path, name: str, seconds: int, *options: str) -> None:
    recorder = nodes.node("capture_node", out=out)
    cameras = nodes.devices("--cameras", 3, "--width", 640, "--seconds", seconds, *options)
    sent = sum(nodes.frames_sent(cameras).values())
    assert recorder.running
    assert recorder.stop() == 0, recorder.output
    frames = yaml.safe_load((out / "manifest.yaml").read_text())["counts"]["frames"]
    fates = {reason: 0 for counts in frames.values() for reason in counts}
    fates = {reason: sum(counts.get(reason, 0) for counts in frames.values()) for reason in fates}
    row(
        f"Three VGA cameras, {name}, {seconds} s: sent, accounted for",
        f"{sent}, {sum(fates.values())}",
    )
    row("  as", ", ".join(f"{count} {reason}" for reason, count in fates.items()))
    row(
        "  worst label, peak memory",
        f"{label_errors_deg(out).max():.3f}°, {recorder.peak_mb:.0f} MB",
    )
    row(
        "  PNG files, bag",
        f"{megabytes(out, 'cam*/*.png'):.0f} MB, {megabytes(out, 'bag/*'):.0f} MB",
    )
    recorder.close()
    cameras.close()
    shutil.rmtree(out)


if __name__ == "__main__":
    nodes.isolate()
    with tempfile.TemporaryDirectory() as folder:
        generation(Path(sys.argv[1]).resolve(), Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "capture"
        capture(out, "reliable", 60)
        capture(out, "best effort", 60, "--best-effort")
        capture(out, "best effort, 512 kB transport", 20, "--best-effort", "--small-transport")
