"""What RViz draws of a calibration: the samples, the camera, the target and the tip."""

from collections.abc import Iterator

import numpy as np

from parol6_calib.live.desk import State
from parol6_calib.live.tree import BASE, TARGET, TIP
from parol6_calib.targets import Target, sheet_corners
from parol6_core.poses import Array
from parol6_core.rviz import Figure

_BLUE, _GREEN, _ORANGE = (0.3, 0.6, 1.0), (0.1, 0.85, 0.3), (1.0, 0.6, 0.1)
_FRUSTUM_M = 0.08


def figures(state: State, target: Target, camera_frame: str) -> Iterator[Figure]:
    for name, flanges, color in (
        ("views", state.views, _BLUE),
        ("touches", state.touches, _ORANGE),
    ):
        if len(flanges):
            yield Figure(name, BASE, flanges, color)
    if result := state.hand_eye:
        outline = _loop(result.target_scale * sheet_corners(target))
        yield Figure("target", TARGET, outline, _GREEN, lines=True)
        if lens := result.intrinsics:
            pixels = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (lens.width, lens.height)
            corners = _FRUSTUM_M * np.c_[pixels, np.ones(4)] @ np.linalg.inv(lens.camera.K).T
            edges = np.stack([0 * corners, corners], axis=1).reshape(-1, 3)
            yield Figure("camera", camera_frame, np.r_[_loop(corners), edges], _GREEN, lines=True)
    if state.tcp:
        yield Figure("tip", TIP, np.zeros((1, 3)), _GREEN)
        yield Figure("pivot", BASE, np.array([state.tcp.pivot]), _ORANGE)


def _loop(corners: Array) -> Array:
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1).reshape(-1, 3)
