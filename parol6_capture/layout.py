"""The names of a dataset's files and columns."""

import re
from collections.abc import Sequence
from typing import Final, Literal, NamedTuple

from parol6_core.arm.kinematics import JOINT_COLUMNS
from parol6_core.poses import POSE_COLUMNS

TABLE = "datos_completos.csv"
MANIFEST = "manifest.yaml"
BAG = "bag"
SHARDS = "shards"
PNG, JPEG = ".png", ".jpg"
REPORT = "report.html"
PREVIEW = "preview.png"
SHOT_COLUMNS = ("id", "time_s", "gap_s", "joint_gap_s", *JOINT_COLUMNS, *POSE_COLUMNS)
LABELS = ("depth", "mask")
"""The images that topics may bring beside colour."""
KEYPOINTS: Final = "keypoints"
"""The label that is camN.csv, and no image."""
Label = Literal["depth", "mask", "measured_depth", "keypoints"]
StoreName = Literal["files", "hdf5"]
ColorFormat = Literal["png", "jpeg"]
MAX_SAMPLES = 1_000_000
MAX_CAMERAS = 64

_IMAGE_NAME = re.compile(r"sample_([0-9]{5,9})\.(?:png|jpg)")
_SHARD_NAME = re.compile(r"shard_([0-9]{6})\.h5")


class Stream(NamedTuple):
    """One folder of images: a camera (from 0), and the field of its Frame."""

    camera: int
    kind: str

    @property
    def folder(self) -> str:
        return camera_name(self.camera) + ("" if self.kind == "color" else f"_{self.kind}")


def camera_name(index: int) -> str:
    return f"cam{index + 1}"


def camera_file(index: int) -> str:
    return f"{camera_name(index)}.yaml"


def shot_table(index: int) -> str:
    return f"{camera_name(index)}.csv"


def streams(cameras: int, labels: Sequence[str]) -> list[Stream]:
    kinds = ["color", *(label for label in labels if label != KEYPOINTS)]
    return [Stream(camera, kind) for camera in range(cameras) for kind in kinds]


def image_columns(cameras: int) -> list[str]:
    return [f"img{index + 1}" for index in range(cameras)]


def columns(cameras: int) -> list[str]:
    return ["id", *image_columns(cameras), *JOINT_COLUMNS, *POSE_COLUMNS]


def image_name(sample: int, suffix: str = PNG) -> str:
    return f"sample_{sample:05d}{suffix}"


def sample_of(name: str, suffix: str = PNG) -> int | None:
    """The sample that a file name belongs to, if it is one of ours and has this suffix."""
    match = _IMAGE_NAME.fullmatch(name)
    return int(match[1]) if match and name == image_name(int(match[1]), suffix) else None


def is_jpeg(name: str) -> bool:
    return name.lower().endswith((JPEG, ".jpeg"))


def shard_file(first: int) -> str:
    """By its first sample."""
    return f"{SHARDS}/shard_{first:06d}.h5"


def shard_start(name: str) -> int | None:
    """The first sample of a file among the shards, if it is one of ours."""
    match = _SHARD_NAME.fullmatch(name)
    return int(match[1]) if match else None
