"""Point clouds from a dataset's depth images."""

from typing import NamedTuple

import numpy as np

from parol6_capture import layout
from parol6_capture.examples import NO_POSE, lens_of, required_image
from parol6_capture.rays import image_rays
from parol6_capture.reader import Dataset
from parol6_core.errors import Refusal, choices
from parol6_core.poses import Array

FRAMES = ("camera", "base")
DEPTHS = ("depth", "measured_depth")


class PointCloud(NamedTuple):
    points: Array
    """(N, 3) float32, in metres."""
    pixels: Array
    """(N, 2): the column and the row that each came from."""
    colors: Array | None
    """(N, 3) uint8, RGB."""
    labels: Array | None
    """(N,): the mask's values."""


def point_image(
    dataset: Dataset, row: int, camera: int, frame: str = "camera", depth: str = "depth"
) -> Array:
    """The point (H, W, 3) float32 that each pixel sees, in metres. NaN where there is none."""
    for name, given, valid in (("frame", frame, FRAMES), ("depth", depth, DEPTHS)):
        if given not in valid:
            raise Refusal(f"A point cloud has no {name} '{given}'. {choices(given, valid)}")
    millimetres, view = required_image(dataset, row, camera, depth), dataset.view(row, camera)
    lens, name = lens_of(dataset, camera, view), layout.camera_name(camera)
    if lens is None:
        raise Refusal(
            f"{dataset.folder}: the lens of {name} is unknown. Capture with its camera_info topic, "
            "or with a calibration."
        )
    points = image_rays(lens) * np.where(millimetres > 0, millimetres / 1000, np.nan)[..., None]
    if frame == "base":
        if view is None:
            raise Refusal(NO_POSE.format(folder=dataset.folder, camera=name))
        points = points @ view.T_base_camera[:3, :3].T + view.T_base_camera[:3, 3]
    return points.astype(np.float32)


def point_cloud(
    dataset: Dataset,
    row: int,
    camera: int,
    frame: str = "camera",
    *,
    depth: str = "depth",
    colors: bool = False,
    labels: bool = False,
) -> PointCloud:
    """The points of one image (camera from 0), in its optical frame or in base_link."""
    points = point_image(dataset, row, camera, frame, depth)
    seen = ~np.isnan(points[..., 0])
    return PointCloud(
        points[seen],
        np.argwhere(seen)[:, ::-1].copy(),
        required_image(dataset, row, camera, "color")[seen] if colors else None,
        required_image(dataset, row, camera, "mask")[seen] if labels else None,
    )
