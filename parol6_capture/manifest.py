"""manifest.yaml: what a dataset holds, how it was made, and what it promises."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from parol6_capture import layout
from parol6_capture.calibration import Calibration, HandEyeFile
from parol6_core.arm.kinematics import Chain
from parol6_core.camera import Camera, View
from parol6_core.errors import Refusal
from parol6_core.files import read_yaml, to_yaml
from parol6_core.poses import Array, from_xyz_quat, to_xyz_quat
from parol6_core.schema import PoseRow, Schema, Vector, checked

FORMAT = 1

Six = Field(min_length=6, max_length=6)
Limits = Annotated[list[tuple[float, float]], Six]


def _rounded(values: Array) -> Any:
    """Twelve decimals: exact enough, and free of the last bits in which machines differ."""
    return (np.round(values, 12) + 0.0).tolist()


class Robot(Schema):
    """The kinematics that made the labels. Poses are x, y, z, qx, qy, qz, qw."""

    origins: Annotated[list[PoseRow], Six]
    axes: Annotated[list[Vector], Six]
    limits_rad: Limits
    tool0: PoseRow
    tcp: PoseRow

    @classmethod
    def of(cls, chain: Chain) -> "Robot":
        return cls(
            origins=_rounded(to_xyz_quat(chain.origins)),
            axes=_rounded(chain.axes),
            limits_rad=_rounded(chain.limits),
            tool0=_rounded(to_xyz_quat(chain.T_L6_tool0)),
            tcp=_rounded(to_xyz_quat(chain.T_L6_tcp)),
        )

    @property
    def chain(self) -> Chain:
        tools = from_xyz_quat(self.tool0), from_xyz_quat(self.tcp)
        return Chain(
            from_xyz_quat(self.origins), np.array(self.axes), np.array(self.limits_rad), *tools
        )


class CameraRecord(Schema):
    """A camera, as far as it is known.

    `pose` is that of a fixed camera's optical frame in base_link. A wrist camera has none, and
    `pose_in_tool0` instead. What is randomised is in camN.csv alone.
    """

    size: tuple[int, int]
    intrinsics: Camera | None = None
    pose: PoseRow | None = None
    pose_in_tool0: PoseRow | None = None
    depth_range_m: tuple[float, float] | None = None

    @classmethod
    def of(
        cls, size: Sequence[int], camera: Camera | None, T_base_camera: Array | None
    ) -> "CameraRecord":
        pose = None if T_base_camera is None else _rounded(to_xyz_quat(T_base_camera))
        return cls(size=(size[0], size[1]), intrinsics=camera, pose=pose)

    @classmethod
    def of_view(cls, view: View) -> "CameraRecord":
        record = cls.of((view.camera.width, view.camera.height), view.camera, view.T_base_camera)
        return record.model_copy(update={"depth_range_m": (view.near, view.far)})

    def calibrated(self, calibration: HandEyeFile) -> "CameraRecord":
        """With the result's pose and lens in place of whatever else was said of the camera."""
        result = calibration.result
        lens = result.lens or self.intrinsics
        if lens:
            lens.require_size(self.size, calibration.file, "the camera gives")
        pose = _rounded(to_xyz_quat(result.camera.T))
        if result.mode == "eye_in_hand":
            return CameraRecord(size=self.size, intrinsics=lens, pose_in_tool0=pose)
        return CameraRecord(size=self.size, intrinsics=lens, pose=pose)

    @property
    def view(self) -> View | None:
        """What it takes to project a label into a fixed camera's images, if that is all known."""
        return None if self.pose is None else self.view_from(from_xyz_quat(self.pose))

    @property
    def lens_form(self) -> Camera:
        """A lens with the size, the model and the number of coefficients of each image's."""
        return self.intrinsics or Camera(*self.size, 1.0, 1.0, 0.0, 0.0)

    def view_from(self, T_base_camera: Array) -> View | None:
        if self.intrinsics is None:
            return None
        return View(self.intrinsics, T_base_camera, *(self.depth_range_m or (0, np.inf)))

    def completed(self, other: "CameraRecord") -> "CameraRecord":
        """This record, with what only the other knows."""
        return other.model_copy(update={key: value for key, value in self if value is not None})

    def contradicts(self, other: "CameraRecord") -> bool:
        return self.completed(other) != other.completed(self)


class Geometry(Schema):
    name: str
    sha256: str


class Promises(Schema):
    """What holds for every sample. Whatever is left out is not promised."""

    limits_rad: Limits | None = None
    collision_free: bool = False
    wrist_in_frame: list[str] = Field(default_factory=list)


class Counts(Schema):
    samples: int = 0
    """The rows in the table when the manifest was last written. A killed run has more."""
    requested: int | None = None
    frames: dict[str, dict[str, int]] | None = None
    """For each captured topic: the frames recorded, and those dropped for each reason."""


class Manifest(Schema):
    format: int = FORMAT
    source: Literal["generated", "captured"]
    counts: Counts = Field(default_factory=Counts)
    seed: int | None = None
    geometry: Geometry | None = None
    renderer_revision: int | None = None
    photos_sha256: str | None = None
    labels: list[layout.Label] = Field(default_factory=list)
    store: layout.StoreName = "files"
    shard_samples: Annotated[int, Field(ge=1)] | None = None
    """The most that a shard holds."""
    color: layout.ColorFormat = "png"
    jpeg_quality: Annotated[int, Field(ge=1, le=100)] | None = None
    config: dict[str, Any] = Field(default_factory=dict)
    cameras: Annotated[list[CameraRecord], Field(min_length=1, max_length=layout.MAX_CAMERAS)]
    robot: Robot
    calibration: Calibration | None = None
    """In a capture. The labels, the cameras and the robot already include it."""
    promises: Promises = Field(default_factory=Promises)
    spoiled: str | None = None
    """Why the labels cannot be trusted, if a check at the end of a recording failed."""

    @model_validator(mode="after")
    def _complete(self) -> "Manifest":
        if (self.store == "hdf5") != bool(self.shard_samples):
            raise ValueError("store: hdf5 and shard_samples go together. Restore the file.")
        if (self.color == "jpeg") != bool(self.jpeg_quality):
            raise ValueError("color: jpeg and jpeg_quality go together. Restore the file.")
        return self

    @property
    def streams(self) -> list[layout.Stream]:
        return layout.streams(len(self.cameras), self.labels)

    def suffix(self, kind: str) -> str:
        """Of the names of one kind of image."""
        return layout.JPEG if kind == "color" and self.color == "jpeg" else layout.PNG

    def text(self) -> str:
        usual = {k for k in ("store", "color") if getattr(self, k) in ("files", "png")}
        return to_yaml(self.model_dump(mode="json", exclude_none=True, exclude=usual))

    def updated(self, counts: Counts, cameras: Sequence[CameraRecord] = ()) -> "Manifest":
        """With new counts, and with whatever has become known of the cameras."""
        config = self.config | ({"samples": counts.requested} if "samples" in self.config else {})
        known = [a.completed(b) for a, b in zip(self.cameras, cameras, strict=False)]
        update = {"counts": counts, "config": config, "cameras": known or self.cameras}
        return self.model_copy(update=update)

    def continued(self, wanted: "Manifest", rows: int) -> "Manifest":
        """This stored manifest, for a run that asks for `wanted`. Fewer samples change nothing."""
        requested, counts = wanted.counts.requested, self.counts
        if requested is not None and requested > rows:
            counts = counts.model_copy(update={"requested": requested})
        return self.updated(counts, wanted.cameras)

    def difference(self, other: "Manifest") -> str | None:
        """The first setting that keeps the samples of `other` from joining these, in words."""
        both = [self, other]
        if len(self.cameras) == len(other.cameras):
            both = [
                self.updated(self.counts, other.cameras),
                other.updated(other.counts, self.cameras),
            ]
        # The geometry and the robot stand for the paths, so that the files may move.
        ignored: Any = {
            "counts": True,
            "calibration": True,
            "config": {"samples", "meshes", "urdf", "photos"},
        }
        mine, theirs = (m.model_dump(mode="json", exclude=ignored) for m in both)
        return _difference(mine, theirs, "")


def _difference(mine: Any, theirs: Any, where: str) -> str | None:
    if isinstance(mine, dict) and isinstance(theirs, dict):
        steps = [(f"{where}.{key}", mine.get(key), theirs.get(key)) for key in {**mine, **theirs}]
    elif isinstance(mine, list) and mine and isinstance(mine[0], dict | list):
        if not isinstance(theirs, list) or len(mine) != len(theirs):
            return f"{len(mine)} {where[1:]}, not {len(theirs or [])}"
        steps = [(f"{where}[{i + 1}]", mine[i], theirs[i]) for i in range(len(mine))]
    else:
        return None if mine == theirs else f"{where[1:]} {mine}, not {theirs}"
    return next(filter(None, (_difference(a, b, step) for step, a, b in steps)), None)


def read_manifest(folder: Path) -> Manifest | None:
    """A folder's manifest, or None if it has none."""
    path = folder / layout.MANIFEST
    if not path.exists():
        return None
    return parse_manifest(read_yaml(path), path)


def parse_manifest(content: Any, source: object) -> Manifest:
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise Refusal(f"{source} has format {version}, from a later release. Upgrade parol6_sim.")
    if version != FORMAT:
        raise Refusal(f"{source} is not the manifest of a parol6 dataset. Choose another folder.")
    return checked(Manifest, content, source)
