"""Resample a camera's images to one pinhole lens, at the same place and of the same size."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from parol6_capture.rays import image_rays, reach, true_rays
from parol6_core.camera import Camera
from parol6_core.poses import Array

_ALONG_SIDE = np.linspace(0, 1, 17)
_MAX_TANGENT = np.tan(np.radians(60))  # A wider pinhole spends its pixels on the corners.


def common_pinhole(lenses: Sequence[Camera]) -> Camera:
    """The widest centred pinhole that the median lens fills. Narrower lenses leave a border."""
    first = lenses[0]
    if len(set(lenses)) == 1 and not first.distorts:
        return first
    focal = float(np.median([_filled_focal(lens) for lens in set(lenses)]))
    centre = (first.width - 1) / 2, (first.height - 1) / 2
    return Camera(first.width, first.height, round(focal, 3), round(focal, 3), *centre)


def _filled_focal(lens: Camera) -> float:
    last = np.array([lens.width - 1, lens.height - 1])
    sides = [(np.full_like(_ALONG_SIDE, end), _ALONG_SIDE) for end in (0, 1)]
    border = np.concatenate([np.column_stack(s[::way]) for s in sides for way in (1, -1)]) * last
    # With this focal length, each of the border's rays just meets the pinhole's own border.
    focals = (last / 2 / np.abs(true_rays(lens, border)[:, :2]).clip(1e-9)).min(axis=1)
    limits = [np.hypot(*last) / 2 / reach(lens), last.max() / 2 / _MAX_TANGENT]
    return float(np.nanmax([*focals, *limits]))


class Resampling(NamedTuple):
    u: Array
    v: Array
    """(H, W): where each of the pinhole's pixels lies in the source."""
    sourced: Array
    """(H, W) uint8: 255 where the source has that place, and 0 elsewhere."""

    def apply(self, image: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """0 where there is no source."""
        moved = cv2.remap(image, self.u, self.v, interpolation, borderMode=cv2.BORDER_REPLICATE)
        return cv2.copyTo(moved, self.sourced, np.zeros_like(moved))


@lru_cache(maxsize=8)
def resampling(lens: Camera, pinhole: Camera) -> Resampling:
    fisheye = lens.distorts and lens.model == "equidistant"
    make_maps = cv2.fisheye.initUndistortRectifyMap if fisheye else cv2.initUndistortRectifyMap
    size = pinhole.width, pinhole.height
    u, v = make_maps(lens.K, np.array(lens.coefficients), np.eye(3), pinhole.K, size, cv2.CV_32FC1)
    sourced = (u >= -0.5) & (u < lens.width - 0.5) & (v >= -0.5) & (v < lens.height - 0.5)
    if (limit := reach(lens)) < np.hypot(*pinhole.corner_rays()[:, :2].T).max():
        sourced &= np.linalg.norm(image_rays(pinhole)[..., :2], axis=-1) <= limit
    return Resampling(u, v, sourced.view(np.uint8) * np.uint8(255))
