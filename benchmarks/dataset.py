"""The generator beside the published method, MuJoCo, PyBullet, OpenCV and FCL.

    python -m benchmarks.dataset DESCRIPTION

DESCRIPTION is the maker's ROS package, with urdf/parol6.urdf and meshes/. The run takes about
five minutes and 7 GB in the temporary folder. MuJoCo needs OSMesa (libosmesa6 on Debian).
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.processes import Run, published_seconds, row, run_module


def speed(description: Path, scratch: Path) -> None:
    caches = {"XDG_CACHE_HOME": f"{scratch}/cache", "NUMBA_CACHE_DIR": f"{scratch}/numba"}
    runs = (scratch / f"run{number}" for number in range(1000))

    def generate(*options: object) -> Run:
        # Folders stay until the end: ext4 is slow to reuse inodes that were just freed.
        common = ["--out", next(runs), "--meshes", description, "--workers", 2]
        return run_module("parol6_cli", "generate", *common, *options, env=caches)

    baseline = published_seconds(description, scratch / "published")
    row("Published method, 10,000 samples (extrapolated)", f"{baseline:.0f} s")
    cold = generate()
    warm = [generate() for _ in range(3)]
    seconds = statistics.median(run.seconds for run in warm)
    row("Ours, warm (median of 3)", f"{seconds:.1f} s, {baseline / seconds:.0f}x")
    row("Ours, cold", f"{cold.seconds:.1f} s, {baseline / cold.seconds:.0f}x")
    row("Ours, ten samples", f"{generate('--samples', 10).seconds:.2f} s")
    row(
        "parol6 verify, 10,000 samples",
        f"{run_module('parol6_cli', 'verify', scratch / 'run0').seconds:.1f} s",
    )
    for width, height, samples in ((320, 240, 5000), (640, 480, 2000), (1280, 720, 1000)):
        config = scratch / "size.yaml"
        config.write_text(f"camera: {{width: {width}, height: {height}}}\nsamples: {samples}")
        times = [
            generate("--config", config, "--labels", labels).seconds
            for labels in ("", "depth,mask")
        ]
        rates = " and ".join(f"{3 * samples / seconds:,.0f}" for seconds in times)
        row(f"{width} x {height}, views a second, without and with depth and mask", rates)
        output = run_module("benchmarks.one_core", description, width, height).output
        ours, mujoco = map(float, output.split()[-2:])
        row(
            "  one core, an image: ours, MuJoCo",
            f"{ours:.2f} ms, {mujoco:.1f} ms, {mujoco / ours:.0f}x",
        )
    for folder in scratch.glob("run*"):
        shutil.rmtree(folder)
    small, large = warm[0].peak_mb, generate("--samples", 100_000).peak_mb
    row(
        "Peak memory, 10,000 and 100,000 samples",
        f"{small:.0f} and {large:.0f} MB, {large / small:.2f}x",
    )


def agreement(description: Path) -> None:
    # Imported late: a child's peak memory starts from its parent's, which must stay small.
    from benchmarks import accuracy
    from parol6_core.arm.body import load_body
    from parol6_core.camera_settings import published_cameras

    cad, builtin = load_body(description), load_body("builtin")
    cameras = published_cameras()
    views, q = [camera.view for camera in cameras], accuracy.random_joints(cad, 100)
    ours, theirs = (accuracy.frames(name, cad, views, q) for name in ("fast", "pybullet"))
    for name, frames in (
        ("ours", ours),
        ("built-in body", accuracy.frames("fast", builtin, views, q)),
    ):
        ious = accuracy.silhouette_ious(frames, theirs)
        row(
            f"Silhouette IoU, {name} against PyBullet's CAD: mean, least",
            f"{ious.mean():.4f}, {ious.min():.4f}",
        )
    errors = accuracy.depth_errors_mm(ours, theirs)
    row(
        "Depth against PyBullet: median, 99th percentile",
        "{:g} mm, {:g} mm".format(*np.percentile(errors, [50, 99])),
    )
    shifted = cameras[0].model_copy(update={"fx": 300.0, "fy": 270.0, "cx": 131.3, "cy": 142.8})
    for name in ("fast", "pybullet"):
        shifts = [accuracy.mean_shift_px(name, view, 300) for view in (views[0], shifted.view)]
        row(
            f"Mean shift from OpenCV, {name}: central, off-centre",
            "{:.4f} px, {:.4f} px".format(*shifts),
        )
    rejected, touching = accuracy.collision_verdicts(cad, accuracy.random_joints(cad, 20_000))
    counts = touching.sum(), (touching & ~rejected).sum(), (rejected & ~touching).sum()
    row(
        "Of 20,000 poses: in contact by FCL, missed, rejected though free",
        "{}, {}, {}".format(*counts),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(sys.argv[1]), Path(folder))
    agreement(Path(sys.argv[1]))
