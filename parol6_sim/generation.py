"""Generate a dataset."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parol6_capture.writer import DatasetWriter, ImageWriter
from parol6_core.errors import Refusal
from parol6_core.files import StrPath
from parol6_core.poses import Array
from parol6_core.workers import MAX_WORKERS, available_cores, in_order
from parol6_sim.config import ConfigSource, load_config
from parol6_sim.recipe import Recipe, prepare

# A job takes some 50 ms: long beside handing it out, short beside what a kill may lose.
_JOB_PIXELS = 8_000_000
_MAX_JOB_SAMPLES = 32
_STAGED_COST = 8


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
    workers: int | None = None,
    gui: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """Generate, resume or extend the dataset in `out`. Bad input raises Refusal.

    `config` is a preset's name, a YAML file or a mapping, and the other settings override it.
    `progress` is called with the samples done and wanted: at the start, and as rows are added.
    """
    workers = available_cores() if workers is None else workers
    if not 1 <= workers <= MAX_WORKERS:
        raise Refusal(f"Option: workers: give 1 to {MAX_WORKERS}, not {workers}.")
    settings = load_config(
        config,
        samples=samples,
        seed=seed,
        labels=labels,
        meshes=meshes,
        renderer=renderer,
        calibration=calibration,
    )
    recipe, folder = prepare(settings), Path(out).expanduser()
    images = ImageWriter(folder, recipe.manifest)

    def make(job: Sequence[int]) -> tuple[Array, list[list[str]]]:
        """The images go straight to the store. Only the rows come back."""
        q, rows = [], []
        for number, sample in zip(job, recipe.samples(job), strict=True):
            images.write(number, sample.frames)
            q.append(sample.q)
            rows.append([annotation.text() for annotation in sample.annotations])
        return np.array(q), rows

    with ExitStack() as stack:
        show = _window(recipe, stack) if gui else lambda q: None
        dataset = DatasetWriter(folder, recipe.manifest, file_sizes(recipe, images))
        stack.enter_context(dataset)
        for sample in dataset.lost.tolist():
            images.restore(sample, next(recipe.samples([sample])).frames)
        new = range(dataset.count, settings.samples)
        total = max(settings.samples, dataset.count)
        size = 1 if gui else _job_size(recipe)
        workers = max(1, min(workers, len(new) // size))
        progress(dataset.count, total)
        for q, rows in stack.enter_context(closing(in_order(make, _split(new, size), workers))):
            dataset.append(q, annotations=rows)
            show(q[-1])
            progress(dataset.count, total)
        return Summary(folder, total, len(new) + len(dataset.lost), recipe.body.geometry)


def file_sizes(recipe: Recipe, images: ImageWriter) -> list[int]:
    """The bytes of the first sample's files."""
    return [len(content) for content in images.encode(next(recipe.samples([0])).frames)]


def _job_size(recipe: Recipe) -> int:
    if recipe.config.renderer == "pybullet":
        return 1
    pixels = sum(view.camera.width * view.camera.height for view in recipe.views)
    pixels *= _STAGED_COST if recipe.director else 1
    return max(1, min(_JOB_PIXELS // pixels, _MAX_JOB_SAMPLES))


def _split(samples: range, size: int) -> Iterator[range]:
    return (samples[start : start + size] for start in range(0, len(samples), size))


def _window(recipe: Recipe, stack: ExitStack) -> Callable[[Array], None]:
    from parol6_sim.render.reference import Window

    return stack.enter_context(closing(Window(recipe.body))).show
