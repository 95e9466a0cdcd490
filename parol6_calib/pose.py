"""The pose of a target in one image."""

from dataclasses import dataclass

import numpy as np

from parol6_calib.detection import Detection, advice, detect
from parol6_calib.targets import Target
from parol6_calib.views import Views, planar_poses, weigh
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.poses import Array, change, difference

_NOISE_FLOOR_PX = 0.15  # One image cannot show the errors that its corners share.
_MAX_ERROR_PX = 5.0
_AMBIGUOUS = 0.01


@dataclass(frozen=True, eq=False)
class TargetPose:
    T_camera_target: Array
    covariance: Array
    """(6, 6): position, then rotation about the camera's axes. It spans both solutions."""
    rms_px: float
    alternative: Array | None
    """The mirrored tilt, if it is a distinct solution."""
    alternative_probability: float
    detection: Detection

    @property
    def is_ambiguous(self) -> bool:
        return self.alternative_probability > _AMBIGUOUS


def find_pose(image: Array, target: Target, camera: Camera) -> TargetPose:
    """Detect the target in a grey image, and solve for its pose."""
    camera.require_size(image.shape[1::-1], "The camera's calibration", "the image has")
    found = detect(image, target)
    if found is None:
        raise Refusal(f"The target is not in the image. {advice([image], target)}")
    return solve_pose(found, camera)


def solve_pose(found: Detection, camera: Camera) -> TargetPose:
    (poses,), (errors,) = planar_poses([found], camera)
    if errors[0] > _MAX_ERROR_PX:
        raise Refusal(
            f"No pose fits the target: {errors[0]:.1f} px remain. Check the camera's calibration, "
            "the target's description, and that it is flat."
        )
    evidence = weigh(Views.of([found]), camera, poses[:1])
    noise = max(evidence.noise_px[0], _NOISE_FLOOR_PX)
    covariance = evidence.covariance[0] * (noise / evidence.noise_px[0]) ** 2
    if difference(*poses)[1] < np.radians(1):
        return TargetPose(poses[0], covariance, float(errors[0]), None, 0.0, found)
    odds = np.exp(-len(found.points) * (errors[1] ** 2 - errors[0] ** 2) / (2 * noise**2))
    probability, apart = float(odds / (1 + odds)), change(poses[0], poses[1])
    covariance = covariance + probability * np.outer(apart, apart)
    return TargetPose(poses[0], covariance, float(errors[0]), poses[1], probability, found)
