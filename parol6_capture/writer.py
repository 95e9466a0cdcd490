"""The one dataset writer.

The table is the log of finished work: a sample's images are written first, by any process and
in any order, and its row is appended afterwards. Whenever the writer dies, every whole row
therefore names whole files.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parol6_capture import layout
from parol6_capture.destination import require_match, require_space, stored_manifest
from parol6_capture.encoding import SampleEncoder
from parol6_capture.manifest import CameraRecord, Manifest, read_manifest
from parol6_capture.row_log import RowLog
from parol6_capture.staging import Staging, remove_staging
from parol6_core.camera import Frame
from parol6_core.errors import Refusal
from parol6_core.files import cannot_write, is_scratch, write_bytes, write_text, write_yaml
from parol6_core.poses import Array, to_xyz_quat
from parol6_core.topics import SECOND

DECIMALS = 9


@dataclass(frozen=True, eq=False)
class Shot:
    """When one captured image was taken, and the joints at that time. Times are nanoseconds."""

    time: int
    gap: int
    """After the first camera's image."""
    joint_gap: int
    """Between the two joint states that were interpolated; 0 for an exact match."""
    q: Array


class ImageWriter:
    """Writes samples' image files, through `staging` if given. Each process has its own."""

    def __init__(self, folder: Path, manifest: Manifest, staging: Staging | None = None) -> None:
        self._folder, self._staging, self._encoder = folder, staging, SampleEncoder(manifest)

    def encode(self, frames: Sequence[Frame]) -> list[bytes]:
        return self._encoder.encode(frames)

    def write(self, sample: int, frames: Sequence[Frame]) -> None:
        """The files of a sample that has no row yet."""
        for path, content in zip(self._paths(sample), self.encode(frames), strict=True):
            self._write(path, content)

    def restore(self, sample: int, frames: Sequence[Frame]) -> None:
        """The lost files of a sample that has a row, each whole or not at all."""
        for path, content in zip(self._paths(sample), self.encode(frames), strict=True):
            if _is_lost(path) and self._staging:
                self._write(path, content)
            elif _is_lost(path):
                write_bytes(Path(path), content)

    def holds(self, samples: range) -> bool:
        return not any(_is_lost(path) for sample in samples for path in self._paths(sample))

    def store(self, samples: range, frames: Iterable[Sequence[Frame]], kept: int) -> None:
        """Several samples, of which those below `kept` have rows."""
        for sample, own in zip(samples, frames, strict=True):
            (self.restore if sample < kept else self.write)(sample, own)

    def _paths(self, sample: int) -> list[str]:
        return [f"{self._folder}/{name}" for name in self._encoder.names(sample)]

    def _write(self, path: str, content: bytes) -> None:
        place = self._staging.placing(path) if self._staging else nullcontext(path)
        try:
            with place as target, open(target, "wb") as file:
                file.write(content)
        except OSError as error:
            raise cannot_write(path, error) from error


def _is_lost(path: str) -> bool:
    return not (os.path.exists(path) and os.path.getsize(path))


class DatasetWriter:
    """Starts or continues the dataset in a folder, which it locks until it is closed.

    `count` is the number of rows. `lost` lists the rows whose files have gone or are empty; it
    does not look into shards. `file_sizes` and `packed`, a sample's bytes as `require_space`
    takes them, let it refuse a disk that is too small.
    """

    def __init__(
        self, folder: Path, manifest: Manifest, file_sizes: Sequence[int] = (), packed: int = 0
    ) -> None:
        self.folder, self.manifest, self._chain = folder, manifest, manifest.robot.chain
        calibration = manifest.calibration if manifest.source == "captured" else None
        self._offsets = calibration.offsets if calibration else 0.0
        cameras, suffix = len(manifest.cameras), manifest.suffix("color")
        self._table = RowLog(
            folder / layout.TABLE,
            layout.columns(cameras),
            lambda sample: f"{sample}," + f"{layout.image_name(sample, suffix)}," * cameras,
        )
        self._camera_tables = [
            RowLog(folder / layout.shot_table(camera), columns, "{},".format)
            for camera, columns in enumerate(_camera_columns(manifest))
        ]
        try:
            with ExitStack() as opened:
                self._inspect()
                wanted = (manifest.counts.requested or 0) - self.count
                require_space(folder, wanted, file_sizes, packed)
                folder.mkdir(parents=True, exist_ok=True)
                opened.enter_context(closing(self._table.open()))
                if stored := self._inspect():  # Again: another run may have come first.
                    self.manifest = stored.continued(manifest, self.count)
                self.save()
                for table in self._camera_tables:
                    opened.enter_context(closing(table.open()))
                self._settle()
                self._opened = opened.pop_all()
        except OSError as error:
            raise cannot_write(folder, error) from error

    def __enter__(self) -> "DatasetWriter":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.close(failure)

    def close(self, failure: type[BaseException] | None = None) -> None:
        """Release the folder. After a failure, first remove what was left unfinished."""
        with self._opened:
            if failure is None:
                self.save()
                return
            with suppress(OSError, Refusal):  # The first failure is the one to report.
                self._settle()
                self.save()

    def append(
        self,
        q: Array,
        shots: Sequence[Sequence[Shot]] = (),
        annotations: Sequence[Sequence[str]] = (),
    ) -> None:
        """Add the rows of the next samples, whose images are written. Labels follow from `q`.

        A captured dataset also takes each sample's shots, one for each camera. Its angles come as
        the arm reported them: here, and nowhere else, they get the calibration's offsets. One
        with keypoints takes each sample's annotations, as the text of their rows.
        """
        for camera, table in enumerate(self._camera_tables):
            rows = [sample[camera] for sample in annotations]
            table.append(self.count, rows or self._timed([sample[camera] for sample in shots]))
        self._table.append(self.count, self._labels(q))
        self.count += len(q)

    def save(self, cameras: Sequence[CameraRecord] = (), **counts: Any) -> None:
        """Bring the manifest and the camera files up to date, with what has become known."""
        counted = self.manifest.counts.model_copy(update=counts | {"samples": self.count})
        self.manifest = self.manifest.updated(counted, cameras)
        if read_manifest(self.folder) != self.manifest:
            self._table.sync()  # The manifest must never count rows that a power cut could take.
            write_text(self.folder / layout.MANIFEST, self.manifest.text())
        for index, record in enumerate(self.manifest.cameras):
            path = self.folder / layout.camera_file(index)
            if record.intrinsics and not path.exists():
                write_yaml(path, record.intrinsics.to_camera_info(layout.camera_name(index)))

    def _timed(self, shots: Sequence[Shot]) -> list[str]:
        times = [",".join(map(_seconds, (s.time, s.gap, s.joint_gap))) for s in shots]
        labels = self._labels(np.array([shot.q for shot in shots]))
        return [f"{a},{b}" for a, b in zip(times, labels, strict=True)]

    def _labels(self, reported: Array) -> list[str]:
        q = reported + self._offsets
        values = np.hstack([q, to_xyz_quat(self._chain.forward(q))]).round(DECIMALS) + 0.0
        numbers = ",".join([f"%.{DECIMALS}f"] * values.shape[1])
        return [numbers % tuple(row) for row in values.tolist()]

    def _inspect(self) -> Manifest | None:
        """The stored manifest, once it is certain that the folder is empty or this dataset."""
        stored = stored_manifest(self.folder)
        if stored is not None:
            require_match(self.folder, stored, self.manifest)
        self.count = self._table.read()[0]
        if stored is not None and self.count < stored.counts.samples:
            raise self._table.edited(f"with {self.count:,} of its {stored.counts.samples:,} rows")
        for table in self._camera_tables:
            if table.read()[0] < self.count:
                raise table.edited(f"with fewer rows than {layout.TABLE}")
        return stored

    def _settle(self) -> None:
        """Remove what an interrupted run left unfinished, and note the files that are lost."""
        self.count = self._table.settle()
        for table in self._camera_tables:
            table.settle(self.count)
        for name in filter(is_scratch, os.listdir(self.folder)):
            (remove_staging if (self.folder / name).is_dir() else os.unlink)(self.folder / name)
        self.lost = self._settle_shards() if self.manifest.shard_samples else self._settle_files()

    def _settle_shards(self) -> Array:
        (self.folder / layout.SHARDS).mkdir(exist_ok=True)
        for name in os.listdir(self.folder / layout.SHARDS):
            first = layout.shard_start(name)
            if first is not None and first >= self.count:
                (self.folder / layout.SHARDS / name).unlink()
        return np.empty(0, int)

    def _settle_files(self) -> Array:
        whole = np.zeros(self.count, np.int32)
        for stream in self.manifest.streams:
            (self.folder / stream.folder).mkdir(exist_ok=True)
            suffix = self.manifest.suffix(stream.kind)
            with os.scandir(self.folder / stream.folder) as entries:
                for entry in entries:
                    sample = layout.sample_of(entry.name, suffix)
                    if sample is not None and sample < self.count:
                        whole[sample] += entry.stat().st_size > 0
                    elif sample is not None or is_scratch(entry.name):
                        os.unlink(entry)
        return np.flatnonzero(whole < len(self.manifest.streams))


def _camera_columns(manifest: Manifest) -> list[Sequence[str]]:
    """Of each camN.csv."""
    if manifest.source == "captured":
        return [layout.SHOT_COLUMNS] * len(manifest.cameras)
    if layout.KEYPOINTS not in manifest.labels:
        return []
    from parol6_capture import annotation  # It brings OpenCV, which a plain dataset never needs.

    return [annotation.columns(camera.lens_form) for camera in manifest.cameras]


def _seconds(time: int) -> str:
    """Exactly, where a double would lose the nanoseconds of a date."""
    whole, part = divmod(abs(time), SECOND)
    return f"{'-' * (time < 0)}{whole}.{part:09d}"
