"""Read a dataset: ours, or one that has only the published files."""

import re
from array import array
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from parol6_capture import layout
from parol6_capture.annotation import Annotation
from parol6_capture.annotation_table import AnnotationTable
from parol6_capture.jpeg import START, inspect_jpeg
from parol6_capture.manifest import CameraRecord, Manifest, read_manifest
from parol6_capture.shards import ShardReader
from parol6_core.arm.kinematics import JOINT_COLUMNS, Chain
from parol6_core.arm.urdf import load_chain
from parol6_core.camera import View
from parol6_core.camera_settings import published_cameras
from parol6_core.errors import Refusal
from parol6_core.files import StrPath
from parol6_core.poses import POSE_COLUMNS, Array, from_xyz_quat
from parol6_core.tables import Table

_NUMBERS = (*JOINT_COLUMNS, *POSE_COLUMNS)
_ROWS_FOR_PRECISION = 100


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset's table in memory, and the way to its images."""

    folder: Path
    manifest: Manifest | None
    chain: Chain
    cameras: list[CameraRecord | None]
    ids: Array
    names: list[list[str]]
    """The image file of each camera, row by row."""
    q: Array
    """(N, 6): joint angles."""
    poses: Array
    """(N, 7): x, y, z, qx, qy, qz, qw of L6 in base_link."""
    decimals: int
    """The number of decimals that the table was saved with."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def streams(self) -> list[layout.Stream]:
        return layout.streams(len(self.cameras), self.manifest.labels if self.manifest else [])

    @cached_property
    def shots(self) -> list[Array] | None:
        """For each camera of a capture, the SHOT_COLUMNS (N, 17) of each row; NaN where absent."""
        if self.manifest is None or self.manifest.source != "captured":
            return None
        shots = []
        for camera in range(len(self.cameras)):
            table = Table(self.folder / layout.shot_table(camera), layout.SHOT_COLUMNS)
            columns = [table.columns.index(name) for name in layout.SHOT_COLUMNS]
            rows = {v[0]: array("d", v) for v in (table.numbers(*row, columns) for row in table)}
            absent = array("d", [np.nan] * len(columns))
            shots.append(
                np.array([rows.get(i, absent) for i in self.ids.tolist()]).reshape(-1, len(columns))
            )
        return shots

    def at_camera(self, camera: int) -> "Dataset":
        """This dataset with the joints and poses of the instants at which one camera looked."""
        if self.shots is None:
            return self
        labels = np.nan_to_num(self.shots[camera][:, -len(_NUMBERS) :])
        return replace(self, q=labels[:, :6], poses=labels[:, 6:])

    @property
    def annotated(self) -> bool:
        return self.manifest is not None and layout.KEYPOINTS in self.manifest.labels

    @cached_property
    def _annotations(self) -> list[AnnotationTable]:
        records = enumerate(self.manifest.cameras if self.manifest else ())
        return [
            AnnotationTable(self.folder / layout.shot_table(n), r.lens_form) for n, r in records
        ]

    def annotation(self, row: int, camera: int) -> Annotation | None:
        """An image's row of camN.csv; None if the dataset was made without keypoints."""
        return self._annotations[camera][int(self.ids[row])] if self.annotated else None

    def view(self, row: int, camera: int) -> View | None:
        """The lens and the pose of one image, if both are known. They may vary between images."""
        record = self.cameras[camera]
        if record and not record.view and (own := self.annotation(row, camera)):
            return View(own.camera, own.T_base_camera, *(record.depth_range_m or (0, np.inf)))
        if record is None or record.pose_in_tool0 is None:
            return record.view if record else None
        q = self.q[row] if self.shots is None else self.shots[camera][row, -len(_NUMBERS) :][:6]
        T_base_tool = self.chain.forward(np.nan_to_num(q), "tool0")
        return record.view_from(T_base_tool @ from_xyz_quat(record.pose_in_tool0))

    def some(self, rows: Array) -> str:
        """For a message: how many of the rows are chosen, and their first few ids."""
        ids = self.ids[rows]
        listed = ", ".join(f"{i:.10g}" for i in ids[:5]) + (", ..." if len(ids) > 5 else "")
        return f"{len(ids):,} of {len(self):,} ({len(ids) / len(self):.1%}; id {listed})"

    @cached_property
    def shards(self) -> ShardReader | None:
        most = self.manifest.shard_samples if self.manifest else None
        return ShardReader(self.folder, most) if most else None

    def name(self, row: int, stream: layout.Stream) -> str:
        """An image's bare file name. The table has that of colour, and the others are PNG."""
        name = self.names[stream.camera][row]
        lossless = stream.kind != "color" and layout.is_jpeg(name)
        return name.rpartition(".")[0] + layout.PNG if lossless else name

    def encoded(self, row: int, stream: layout.Stream) -> bytes | None:
        """An image as it is stored, PNG or JPEG; None if it is missing or cannot be read."""
        if self.shards:
            return self.shards.read(stream.folder, self.name(row, stream))
        try:
            with open(f"{self.folder}/{stream.folder}/{self.name(row, stream)}", "rb") as file:
                return file.read()
        except OSError:
            return None

    def image(self, row: int, camera: int, kind: str = "color") -> Array | None:
        """RGB, depth or mask of a camera (from 0), or None if the file does not decode."""
        flags = cv2.IMREAD_COLOR if kind == "color" else cv2.IMREAD_UNCHANGED
        content = self.encoded(row, layout.Stream(camera, kind))
        if content and content.startswith(START) and not inspect_jpeg(content):
            return None  # OpenCV would make up the part that is damaged.
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if content else None
        return image if image is None or kind != "color" else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def open_dataset(folder: StrPath) -> Dataset:
    folder = Path(folder)
    if not (folder / layout.TABLE).is_file():
        raise Refusal(f"{folder} has no {layout.TABLE}. Give the folder of a dataset.")
    manifest = read_manifest(folder)
    table = Table(folder / layout.TABLE, layout.columns(len(manifest.cameras) if manifest else 1))
    numbers = [int(name[3:]) for name in table.columns if re.fullmatch(r"img[0-9]{1,2}", name)]
    count = len(manifest.cameras) if manifest else max(numbers)
    table = Table(table.path, layout.columns(count))
    numeric = [table.columns.index(name) for name in ("id", *_NUMBERS)]
    textual = [table.columns.index(name) for name in layout.image_columns(count)]

    values, decimals = array("d"), 0
    names: list[list[str]] = [[] for _ in textual]
    for row, (line, cells) in enumerate(table):
        if row == layout.MAX_SAMPLES:
            raise Refusal(f"{table.path} has over {layout.MAX_SAMPLES:,} rows. Split the dataset.")
        values.extend(table.numbers(line, cells, numeric))
        shared: dict[str, str] = {}  # One string for a name that all cameras have in common.
        for column, kept in zip(textual, names, strict=True):
            name = shared.setdefault(cells[column], cells[column])
            if "/" in name or "\\" in name or "\0" in name:
                raise Refusal(
                    f"{table.path}, line {line}, column {table.columns[column]}: {name!r} is not "
                    "a bare file name. Give the name inside the camera's folder."
                )
            kept.append(name)
        if row < _ROWS_FOR_PRECISION:
            decimals = max(decimals, *(_decimals(cells[column]) for column in numeric[1:]))

    rows = np.frombuffer(values).reshape(-1, len(numeric))
    chain = manifest.robot.chain if manifest else load_chain()
    cameras: list[CameraRecord | None] = [*manifest.cameras] if manifest else [None] * count
    dataset = Dataset(
        folder, manifest, chain, cameras, rows[:, 0], names, rows[:, 1:7], rows[:, 7:], decimals
    )
    return dataset if manifest else replace(dataset, cameras=_published_cameras(dataset))


def _decimals(text: str) -> int:
    return len(text.lower().partition("e")[0].replace(",", ".").partition(".")[2])


def _published_cameras(dataset: Dataset) -> list[CameraRecord | None]:
    """The published cameras, if the dataset has their number and size. Else they are unknown."""
    views = [settings.view for settings in published_cameras()]
    sizes = {
        image.shape[:2]
        for row in range(min(len(dataset), 3))
        if (image := dataset.image(row, 0)) is not None
    }
    size = (views[0].camera.height, views[0].camera.width)
    if len(dataset.cameras) != len(views) or size not in sizes:
        return dataset.cameras
    # That method's images sit one pixel above where its K projects.
    return [
        CameraRecord.of_view(replace(v, camera=replace(v.camera, cy=v.camera.cy - 1)))
        for v in views
    ]
