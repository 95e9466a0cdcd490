"""`parol6 generate`"""

import shlex
import sys
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option


def generate(
    out: Annotated[Path, Option(metavar="DIR", help="The dataset's folder.")] = Path(
        "dataset_parol6"
    ),
    samples: Annotated[int | None, Option(metavar="N", help="How many. [default: 10000]")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Chooses the poses. [default: 0]")] = None,
    workers: Annotated[
        int | None, Option(metavar="W", help="Processes. [default: one for each core]")
    ] = None,
    config: Annotated[
        str | None, Option(metavar="NAME|FILE", help="default, randomized, thesis, or a YAML file.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(metavar="depth,mask", help="Any of depth, mask, keypoints and measured_depth."),
    ] = None,
    meshes: Annotated[
        str | None,
        Option(metavar="DIR|builtin|cad", help="The body. [default: cad if installed, or builtin]"),
    ] = None,
    renderer: Annotated[str | None, Option(metavar="fast|pybullet", help="[default: fast]")] = None,
    calibration: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A fixed camera's hand-eye result. Repeat it for each camera."),
    ] = None,
    store: Annotated[
        str | None,
        Option(metavar="files|hdf5", help="A file for each image, or shards. [default: files]"),
    ] = None,
    color: Annotated[
        str | None, Option(metavar="png|jpeg", help="The format of colour images. [default: png]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
    ] = None,
    wait: Annotated[
        float | None,
        Option(metavar="SECONDS", help="For the scheduler, and for a worker. [default: 30]"),
    ] = None,
    preview: Annotated[
        bool, Option("--preview", help="Only draw the first samples and their labels.")
    ] = False,
    gui: Annotated[bool, Option("--gui", help="Show the run in PyBullet's window.")] = False,
) -> None:
    """Generate a dataset. The same command resumes it, and a larger --samples extends it."""
    started = time.monotonic()
    import parol6_sim
    from parol6_cli.progress import progress_display

    options: dict[str, Any] = {
        "samples": samples,
        "seed": seed,
        "labels": labels and ",".join(labels),
        "meshes": meshes,
        "renderer": renderer,
        "calibration": calibration,
        "store": store,
        "color": color,
    }
    if preview:
        from parol6_sim.config import load_config
        from parol6_sim.preview import write_preview

        print(write_preview(load_config(config, **options), out))
        return
    try:
        with progress_display("samples") as progress:
            summary = parol6_sim.generate(
                out,
                config,
                **options,
                workers=workers,
                scheduler=scheduler,
                wait=wait,
                gui=gui,
                progress=progress,
            )
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        raise
    if summary.made:
        print(f"Made {summary.made:,} samples in {time.monotonic() - started:.1f} s.", end=" ")
    print(f"{out} {'holds' if summary.made else 'already holds'} {summary.samples:,} samples.")
    print(f"To check them: parol6 verify {shlex.quote(str(out))}")
