"""A dataset as PyTorch's DataLoader wants it, without PyTorch."""

import operator
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from parol6_capture.examples import (
    WRONG_POSE,
    Examples,
    ModelLoader,
    needs_model,
    usable_splits,
)
from parol6_capture.point_cloud import DEPTHS, point_image
from parol6_capture.reader import open_dataset
from parol6_capture.splits import DEFAULT_SHARES, SPLITS, Shares
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath
from parol6_core.poses import Array


class TrainingSet:
    """One item for each image: a dict of arrays, which docs/training.md lists.

    `split` is train, val or test, as in the exports; by default, all samples. `cameras` count
    from 0. `images` are the kinds to read; by default, all that are stored. `points` is camera or
    base, and adds each pixel's point in that frame. `model` draws the labels that are not stored.
    """

    def __init__(
        self,
        folder: StrPath,
        split: str | None = None,
        *,
        shares: Shares = DEFAULT_SHARES,
        cameras: Sequence[int] | None = None,
        images: Sequence[str] | None = None,
        points: str | None = None,
        model: ModelLoader | None = None,
    ) -> None:
        if split is not None and split not in SPLITS:
            raise Refusal(f"There is no split '{split}'. {choices(split, SPLITS)}")
        self.dataset = open_dataset(Path(folder).expanduser().absolute())
        present = range(len(self.dataset.cameras))
        self.cameras = list(present if cameras is None else cameras)
        if not self.cameras or not set(self.cameras) <= set(present):
            raise Refusal(f"{folder} has no cameras {self.cameras}. Choose from {list(present)}.")
        stored = [stream.kind for stream in self.dataset.streams if stream.camera == 0]
        self._images = list(stored if images is None else images)
        for kind in self._images:
            if kind not in stored:
                raise Refusal(f"{folder} has no {kind} images. {choices(kind, stored)}")
        splits = usable_splits(self.dataset, shares)
        chosen = splits != WRONG_POSE if split is None else splits == SPLITS.index(split)
        self.rows = np.flatnonzero(chosen)
        """In the dataset's table."""
        self._points, self._model = points, model
        if len(self):
            self[0]  # Refuse here what would otherwise fail inside a worker.

    def __len__(self) -> int:
        return len(self.rows) * len(self.cameras)

    def __getitem__(self, index: int) -> dict[str, Array]:
        sample, place = divmod(range(len(self))[operator.index(index)], len(self.cameras))
        example = next(self._examples.of(self.rows[sample : sample + 1]))[self.cameras[place]]
        item = {
            name: values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
            for name, values in example.labels().items()
        }
        for kind in self._images:
            image = example.image(kind)
            item[kind] = image / np.float32(1000) if kind in DEPTHS else image
        if self._points:
            item["points"] = point_image(self.dataset, example.row, example.camera, self._points)
        return item

    @cached_property
    def _examples(self) -> Examples:
        load = self._model if needs_model(self.dataset) else None
        return Examples(self.dataset, load(self.dataset) if load else None)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker loads its own model."""
        return {name: value for name, value in vars(self).items() if name != "_examples"}
