"""An owner's fixed camera, from its hand-eye result."""

import math
from pathlib import Path
from typing import Any

from pydantic import Field

from parol6_core.camera import DISTORTION_MODELS, View
from parol6_core.camera_settings import CameraSettings
from parol6_core.errors import Refusal
from parol6_core.results import HandEyeResult, Intrinsics, Placement
from parol6_core.schema import Schema, checked


class CalibratedCamera(Schema):
    """The manifest has the lens and the pose among its cameras, so they are left out of a dump."""

    calibration: str
    """The file's name without its folder, so that the file may move."""
    near_m: float
    far_m: float
    intrinsics: Intrinsics = Field(exclude=True)
    placement: Placement = Field(exclude=True)

    @property
    def width(self) -> int:
        return self.intrinsics.width

    @property
    def height(self) -> int:
        return self.intrinsics.height

    @property
    def view(self) -> View:
        return View(self.intrinsics.camera, self.placement.T, self.near_m, self.far_m)


def calibrated_camera(path: Path, depths: dict[str, Any]) -> CalibratedCamera:
    """`depths` may hold near_m and far_m."""
    result = HandEyeResult.read(path)
    lens, placement = result.intrinsics, result.camera
    if result.mode == "eye_in_hand":
        raise Refusal(
            f"{path} is for a camera on the wrist, and a generated dataset has only fixed "
            "cameras. Give an eye_to_hand result."
        )
    if lens is None:
        raise Refusal(
            f"{path} has no intrinsics, because it was solved from poses alone. "
            "Calibrate from images, or with a camera.yaml in the session."
        )
    if lens.d and len(lens.d) not in DISTORTION_MODELS.get(lens.model, ()):
        raise Refusal(
            f"{path}: intrinsics: there is no model '{lens.model}' with {len(lens.d)} "
            "coefficients. Give the file that the calibration wrote."
        )
    if placement.parent != "base_link" or abs(math.hypot(*placement.quat_xyzw) - 1) > 1e-3:
        raise Refusal(
            f"{path}: camera: it must have the parent base_link and a quaternion of length 1. "
            "Give the file that the calibration wrote."
        )
    if placement.xyz[2] <= 0:
        raise Refusal(
            f"{path}: the camera is at or under the height of the base, where the generator's "
            "floor would hide the arm. Calibrate a camera that stands higher."
        )
    # The size, the lens and the depths have the limits of any other camera. The aim is unused.
    place = {"position_m": placement.xyz, "look_at_m": (*placement.xyz[:2], 0), "up": (1, 0, 0)}
    pinhole = {"width": lens.width, "height": lens.height, "k": lens.k}
    limited = checked(CameraSettings, place | pinhole | depths, path)
    return CalibratedCamera(
        calibration=path.name,
        near_m=limited.near_m,
        far_m=limited.far_m,
        intrinsics=lens,
        placement=placement,
    )
