"""A run's jobs, and the one way to do them, whether in this process or on another machine."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parol6_capture.encoding import SampleEncoder
from parol6_capture.shards import ShardWriter, shards_of
from parol6_capture.staging import Staging
from parol6_capture.writer import ImageWriter
from parol6_core.camera import Frame
from parol6_core.poses import Array
from parol6_sim.recipe import Recipe

if TYPE_CHECKING:
    from parol6_capture.annotation import Annotation

# A job takes some 100 ms: long beside handing it out, short beside what a kill may lose.
_JOB_PIXELS = 8_000_000
_MAX_JOB_SAMPLES = 32
_STAGED_COST = 4


class Job(NamedTuple):
    samples: range
    kept: int
    """The samples below it have their rows already."""


class Done(NamedTuple):
    """The rows of a job's new samples. The images went straight to the store."""

    q: Array
    annotations: list[list[str]]
    mended: int = 0
    """The samples that had rows, and whose images had to be made again."""


class Maker:
    """Does jobs. Shards always need `staging`, and files do if a job may outlive its run."""

    def __init__(self, recipe: Recipe, folder: Path, staging: Staging | None) -> None:
        self._recipe = recipe
        self._images: ShardWriter | ImageWriter = (
            ShardWriter(folder, recipe.manifest, staging)
            if staging and recipe.manifest.shard_samples
            else ImageWriter(folder, recipe.manifest, staging)
        )

    def __call__(self, job: Job) -> Done:
        old = job.samples.stop <= job.kept
        if old and self._images.holds(job.samples):
            return Done(np.empty((0, 6)), [])
        q, annotations = [], []

        def frames() -> Iterator[Sequence[Frame]]:
            for number, sample in zip(job.samples, self._recipe.samples(job.samples), strict=True):
                if number >= job.kept:
                    q.append(sample.q)
                    annotations.append(sample.annotations)
                yield sample.frames

        self._images.store(job.samples, frames(), job.kept)
        rows = list(map(_rows, annotations))  # Together, while their code is in the caches.
        return Done(np.array(q), rows, len(job.samples) if old else 0)


def _rows(annotations: Sequence["Annotation"]) -> list[str]:
    if not annotations:
        return []
    from parol6_capture.annotation import texts  # Late: plain samples need no OpenCV.

    return texts(annotations)


def first_sample(recipe: Recipe) -> tuple[list[bytes], list[str]]:
    """Its images as they would be stored, and its rows of camN.csv."""
    sample = next(recipe.samples([0]))
    return SampleEncoder(recipe.manifest).encode(sample.frames), _rows(sample.annotations)


def job_size(recipe: Recipe) -> int:
    if recipe.config.renderer == "pybullet":
        return 1
    pixels = sum(view.camera.width * view.camera.height for view in recipe.views)
    pixels *= _STAGED_COST if recipe.director else 1
    return max(1, min(_JOB_PIXELS // pixels, _MAX_JOB_SAMPLES))


def plan(recipe: Recipe, kept: int, total: int, lost: Array, size: int) -> Iterator[Job]:
    """From `kept` rows to `total`. Files go in jobs of `size`, and each shard is one job."""
    if most := recipe.manifest.shard_samples:
        yield from (Job(samples, kept) for samples in shards_of(total, most))
        return
    yield from (Job(range(sample, sample + 1), kept) for sample in map(int, lost))
    yield from (Job(range(n, min(n + size, total)), kept) for n in range(kept, total, size))
