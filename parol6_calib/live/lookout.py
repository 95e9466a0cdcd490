"""The target in one live picture: its pose, and the picture with it drawn in."""

from dataclasses import dataclass, replace

import numpy as np

from parol6_calib import pictures
from parol6_calib.detection import Detection, advice, detect
from parol6_calib.live.sighting import grey
from parol6_calib.pose import TargetPose, solve_pose
from parol6_calib.targets import Target
from parol6_core.camera import Camera
from parol6_core.canvas import Canvas
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.results import HandEyeResult

_WIDTH = 960


@dataclass(frozen=True, eq=False)
class Glimpse:
    photo: Photo
    target: Target
    detection: Detection | None
    camera: Camera | None
    pose: TargetPose | None = None
    problem: str = ""
    """Why a target that shows has no pose."""

    @classmethod
    def of(cls, photo: Photo, target: Target, solved: HandEyeResult | None) -> "Glimpse":
        """A solved calibration brings its own lens, and the target's true size."""
        camera = (solved.lens if solved else None) or photo.camera
        seen = cls(photo, target, detect(grey(photo), target), camera)
        if seen.detection is None:
            return seen
        if camera is None:
            return replace(
                seen,
                problem="The lens is unknown. Give the camera's node a camera_info file, or solve "
                "a hand-eye session, which finds it.",
            )
        points = seen.detection.points * (solved.target_scale if solved else 1.0)
        try:
            camera.require_size(photo.color.shape[1::-1], "The calibration", "the images have")
            return replace(seen, pose=solve_pose(Detection(points, seen.detection.pixels), camera))
        except Refusal as refusal:
            return replace(seen, problem=str(refusal))

    def sentence(self, frame: str) -> str:
        if self.pose is None:
            raise Refusal(
                self.problem
                or f"The target is not in the image. {advice([grey(self.photo)], self.target)}"
            )
        x, y, z = 1000 * self.pose.T_camera_target[:3, 3]
        sigma = np.sqrt(np.diag(self.pose.covariance))
        text = (
            f"The target is at ({x:.1f}, {y:.1f}, {z:.1f}) mm in {frame}, with σ "
            f"{1000 * sigma[:3].max():.2f} mm and {np.degrees(sigma[3:].max()):.2f}°. "
            f"{len(self.pose.detection.points)} points fit within {self.pose.rms_px:.2f} px."
        )
        if self.pose.is_ambiguous:
            text += " Its tilt is ambiguous: come closer, or use a larger target."
        return text

    def picture(self) -> Array:
        width = min(self.photo.color.shape[1], _WIDTH)
        if self.pose and self.camera:
            found, T = self.pose.detection, self.pose.T_camera_target
            return pictures.overlay(self.photo.color, found, self.camera, T, width)
        canvas = Canvas(self.photo.color, width)
        if self.detection:
            canvas.dots(self.detection.pixels, (255, 160, 0), 4, filled=False)
        return canvas.image
