"""Generate a dataset."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from parol6_capture.shards import BYTES_PER_IMAGE, import_h5py
from parol6_capture.staging import Staging
from parol6_capture.writer import DatasetWriter
from parol6_core.errors import Refusal
from parol6_core.files import StrPath
from parol6_core.poses import Array
from parol6_core.workers import MAX_WORKERS, available_cores, in_order
from parol6_sim.config import ConfigSource, load_config
from parol6_sim.jobs import Maker, first_sample, job_size, plan
from parol6_sim.recipe import Recipe, prepare

if TYPE_CHECKING:
    from parol6_sim.cluster import Cluster

_WAIT_S = 30.0


@dataclass(frozen=True)
class Summary:
    folder: Path
    samples: int
    """How many the dataset holds."""
    made: int
    """How many of them this run made."""
    geometry: str


def generate(
    out: StrPath,
    config: ConfigSource | None = None,
    *,
    samples: int | None = None,
    seed: int | None = None,
    labels: Sequence[str] | str | None = None,
    meshes: StrPath | None = None,
    renderer: str | None = None,
    calibration: Sequence[StrPath] | StrPath | None = None,
    store: str | None = None,
    color: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    wait: float | None = None,
    gui: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """Generate, resume or extend the dataset in `out`. Bad input raises Refusal.

    `config` is a preset's name, a YAML file or a mapping, and the other settings override it.
    `progress` is called with the samples done and wanted: at the start, and as rows are added.
    `scheduler` is the address of a Dask scheduler, whose workers then take the place of ours, and
    `wait` the seconds for which it may be out of reach or without workers.
    """
    _check_options(workers, scheduler, wait, gui)
    settings = load_config(
        config,
        samples=samples,
        seed=seed,
        labels=labels,
        meshes=meshes,
        renderer=renderer,
        calibration=calibration,
        store=store,
        color=color,
    )
    if sharded := settings.store == "hdf5":
        import_h5py()
    with ExitStack() as stack:
        cluster = None if scheduler is None else _cluster(scheduler, wait or _WAIT_S, stack)
        recipe, folder = prepare(settings), Path(out).expanduser()
        staging = Staging(folder)
        show = _window(recipe, stack) if gui else lambda q: None
        if cluster:
            cluster.enlist(recipe, staging)
        dataset = stack.enter_context(_open(folder, recipe))
        if cluster or sharded:
            stack.enter_context(closing(staging.open()))
        kept, total = dataset.count, max(settings.samples, dataset.count)
        size = 1 if gui else job_size(recipe)
        if cluster:
            size = cluster.job_size(size, total - kept)
            results = cluster.in_order(plan(recipe, kept, total, dataset.lost, size))
        else:
            jobs = plan(recipe, kept, total, dataset.lost, size)
            first = list(islice(jobs, workers or available_cores()))
            maker = Maker(recipe, folder, staging if sharded else None)
            results = in_order(maker, chain(first, jobs), max(len(first), 1), staging.close)
        if sharded and kept:
            logging.getLogger("parol6").info("Checking the shards of %s samples.", f"{kept:,}")
        made = total - kept
        progress(kept, total)
        for done in stack.enter_context(closing(results)):
            made += done.mended
            if len(done.q):
                dataset.append(done.q, annotations=done.annotations)
                for q in done.q:
                    show(q)
                progress(dataset.count, total)
        return Summary(folder, total, made, recipe.body.geometry)


def _check_options(
    workers: int | None, scheduler: str | None, wait: float | None, gui: bool
) -> None:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise Refusal(f"Option: workers: give 1 to {MAX_WORKERS}, not {workers}.")
    if scheduler is not None and (workers or gui):
        name = "workers" if workers else "gui"
        raise Refusal(
            f"Option: {name}: it is for a run on this machine. Leave it or scheduler out."
        )
    if wait is not None and scheduler is None:
        raise Refusal("Option: wait: it means nothing without scheduler. Leave it out.")
    if wait is not None and not 0 < wait < math.inf:
        raise Refusal(f"Option: wait: give more than 0 seconds, not {wait:g}.")


def _open(folder: Path, recipe: Recipe) -> DatasetWriter:
    """The first sample stands for the disk that each needs."""
    images, rows = first_sample(recipe)
    sizes, packed = [len(image) for image in images], sum(map(len, rows))
    if recipe.manifest.shard_samples:
        sizes, packed = [], packed + sum(sizes) + BYTES_PER_IMAGE * len(sizes)
    return DatasetWriter(folder, recipe.manifest, sizes, packed)


def _cluster(address: str, wait_s: float, stack: ExitStack) -> "Cluster":
    from parol6_sim.cluster import Cluster

    return stack.enter_context(closing(Cluster(address, wait_s)))


def _window(recipe: Recipe, stack: ExitStack) -> Callable[[Array], None]:
    from parol6_sim.render.reference import Window

    return stack.enter_context(closing(Window(recipe.body))).show
