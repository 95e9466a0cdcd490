"""Where an operator would leave the arm before a session."""

import numpy as np
from scipy.spatial.transform import Rotation

from parol6_calib.targets import Target, sheet_corners
from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.guard import Guard
from parol6_core.modes import carriers
from parol6_core.poses import Array, inverse, pose, transform
from parol6_core.results import Mode
from parol6_sim.cell.layout import PIN_M, POINTER_M, centred

_DISTANCE_M = {"eye_to_hand": 0.38, "eye_in_hand": 0.27}


def showing_board(
    mode: Mode, target: Target, scale: float, lens: Camera, X: Array, Y: Array
) -> Array:
    """Flange poses (N, 4, 4) in which the camera sees the whole board."""
    span = np.ptp(sheet_corners(target), axis=0)
    distance = max(_DISTANCE_M[mode], 1.7 * lens.fy * span[:2].min() / 720)
    centres = pose(_tilts(), (0, 0, distance)) @ centred(target, scale)
    corners = transform(centres[:, None], sheet_corners(target))
    centres = centres[lens.margin(corners).min(axis=1) > 0.015]
    return carriers(mode, X @ centres @ inverse(Y))


def over_pin() -> Array:
    """Flange poses (N, 4, 4) that hold the pointer 20 mm over the pin."""
    down = _tilts() @ np.diag([1.0, -1, -1])
    return pose(down, PIN_M + np.array([0, 0, 0.02]) - down @ POINTER_M)


def roomiest(solids: Guard, flanges: Array, offsets: Array, spare: float) -> Array:
    """Reported angles for the clear pose that is furthest from the limits and a straight wrist."""
    true = inverse_kinematics(solids.chain, flanges, "tool0").reshape(-1, 6)
    q, (lower, upper) = true - offsets, solids.limits.T
    room = np.minimum(np.minimum(q, true) - lower, upper - np.maximum(q, true)).min(axis=1)
    room = np.minimum(room, np.abs(true[:, 4]))
    for row in np.argsort(-np.nan_to_num(room, nan=-1))[: (room > 0.03).sum()]:
        if solids.is_clear(q[row], touch=True, spare=spare):
            return np.asarray(q[row])
    raise Refusal(
        "In the simulated cell, no clear pose shows this target. Use a smaller target, or a "
        "cell with fewer obstacles."
    )


def _tilts() -> Array:
    rng = np.random.default_rng(0)
    turns = np.column_stack([rng.uniform(-np.pi, np.pi, (600, 2)), rng.uniform(0.1, 0.6, 600)])
    return Rotation.from_euler("ZXZ", turns[:, [0, 2, 1]]).as_matrix()
