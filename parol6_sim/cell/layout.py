"""The simulated cell as it was drawn, before any fault: lenses, cameras, boards and pointer."""

import numpy as np

from parol6_calib.targets import Target, facing, sheet_corners
from parol6_core.camera import Camera
from parol6_core.poses import Array, from_xyz_rpy, look_at, pose

PIN_M = np.array([0.24, 0.0, 0.06])
"""The point that the pointer touches."""

_DISTORTION = (0.08, -0.12, 0.0, 0.0, 0.0)
LENSES = {
    "eye_to_hand": Camera(1280, 720, 920.0, 920.0, 639.5, 359.5, _DISTORTION),
    "eye_in_hand": Camera(1280, 720, 760.0, 760.0, 639.5, 359.5, _DISTORTION),
}
CAMERAS = {
    "eye_to_hand": look_at((0.57, 0.145, 0.48), (0.24, 0.0, 0.14), (0, 0, 1)),
    "eye_in_hand": from_xyz_rpy((0.05, 0, 0.05), (0, 0, -np.pi / 2)),
}
# Frames at the board's centre, with z into the paper.
BOARDS = {
    "eye_to_hand": from_xyz_rpy((0, 0, 0.045), (np.pi, 0, 0)),
    "eye_in_hand": from_xyz_rpy((0.26, 0, 0.004), (np.pi, 0, 0)),
}
POINTER_M = np.array([0, 0, 0.105])


def centred(target: Target, scale: float) -> Array:
    """T_centre_target, for a print of `scale` times the stated size."""
    return facing(target) @ pose(np.eye(3), -scale * sheet_corners(target).mean(axis=0))
