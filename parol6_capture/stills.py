"""A dataset of single pictures of a still arm, each on disk before the next is taken."""

from pathlib import Path
from typing import Any

from parol6_capture import layout
from parol6_capture.calibration import Calibration
from parol6_capture.destination import require_space, stored_manifest
from parol6_capture.manifest import CameraRecord, Counts, Manifest, Robot
from parol6_capture.reader import open_dataset
from parol6_capture.writer import DatasetWriter, ImageWriter, Shot
from parol6_core.arm.kinematics import Chain
from parol6_core.camera import Frame
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import Array


def stills_manifest(
    chain: Chain, photo: Photo, calibration: Calibration, seed: int, config: dict[str, Any]
) -> Manifest:
    """For the camera that took `photo`."""
    camera = CameraRecord.of(photo.color.shape[1::-1], photo.camera, None)
    return Manifest(
        source="captured",
        counts=Counts(requested=0),
        seed=seed,
        config=config,
        cameras=[camera.calibrated(calibration.cameras[0]) if calibration.cameras else camera],
        robot=Robot.of(calibration.with_tip(chain)),
        calibration=calibration or None,
    )


class Stills:
    """Continues the dataset in a folder. A new one is not written before its first sample."""

    def __init__(self, folder: Path, manifest: Manifest, total: int) -> None:
        if not 0 < total <= layout.MAX_SAMPLES:
            raise Refusal(f"A dataset cannot have {total:,} samples. Ask for 1 to a million.")
        self.folder, self._manifest, self._total = folder, manifest, total
        self._images, self._checked_space = ImageWriter(folder, manifest), False
        self._writer: DatasetWriter | None = None
        self.visited: list[Array] = []
        """The angles of each sample, as the arm reported them."""
        if stored_manifest(folder):
            self._writer = DatasetWriter(folder, manifest)
            offsets = (manifest.calibration or Calibration()).offsets
            self.visited = list(open_dataset(folder).q - offsets)

    def __enter__(self) -> "Stills":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._writer:
            self._writer.close(failure)

    def add(self, q: Array, photo: Photo) -> None:
        frames = [Frame(photo.color)]
        if not self._checked_space:
            sizes = [len(content) for content in self._images.encode(frames)]
            require_space(self.folder, self._total - len(self.visited), sizes)
            self._checked_space = True
        writer = self._writer = self._writer or DatasetWriter(self.folder, self._manifest)
        writer.save(requested=self._total)
        self._images.write(writer.count, frames)
        writer.append(q[None], [[Shot(photo.stamp, 0, 0, q)]])
        self.visited.append(q)

    def spoil(self, reason: str) -> None:
        """Record that the labels cannot be trusted, so that nobody uses them unawares."""
        assert self._writer is not None
        self._writer.manifest = self._writer.manifest.model_copy(update={"spoiled": reason})
        self._writer.save()
