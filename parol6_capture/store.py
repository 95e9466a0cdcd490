"""A dataset and its bag, written together."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from parol6_capture import layout
from parol6_capture.bag_writer import BagWriter
from parol6_capture.manifest import CameraRecord, Manifest
from parol6_capture.writer import DatasetWriter, ImageWriter, Shot
from parol6_core.camera import Frame
from parol6_core.errors import Refusal

_COMMIT_S = 2.0
_IDLE_COMMIT_S = 30.0  # With no images at stake, spare the bag a file every few seconds.


class Store:
    """Rows wait until the bag has their messages, so the bag always holds what the table does."""

    def __init__(self, folder: Path, manifest: Manifest, with_bag: bool) -> None:
        self.bag = BagWriter(folder / layout.BAG) if with_bag else None
        self.dataset = DatasetWriter(folder, manifest)
        self.images = ImageWriter(folder, manifest)
        self.urgent = False
        """Whether images have been written since the last commit."""
        self._rows: list[Sequence[Shot]] = []
        self._committed = time.monotonic()

    @property
    def count(self) -> int:
        return self.dataset.count + len(self._rows)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._committed > (_COMMIT_S if self.urgent else _IDLE_COMMIT_S)

    def add(self, frames: Sequence[Frame], shots: Sequence[Shot]) -> None:
        if self.count >= layout.MAX_SAMPLES:
            raise Refusal(
                f"{self.dataset.folder} is full, at {self.count:,} samples. Start another."
            )
        self.images.write(self.count, frames)
        self._rows.append(shots)
        self.urgent = True

    def commit(self, cameras: Sequence[CameraRecord] = (), **counts: Any) -> None:
        if self.bag:
            self.bag.commit()
        if self._rows:
            self.dataset.append(np.array([shots[0].q for shots in self._rows]), self._rows)
        self._rows, self.urgent, self._committed = [], False, time.monotonic()
        self.dataset.save(cameras, **counts)

    def close(self, failure: type[BaseException] | None = None) -> None:
        """What was not committed is given up."""
        self.dataset.close(failure)
