"""A grasp of a parallel gripper, whichever method proposed it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parol6_core.poses import Array, to_xyz_quat
from parol6_tasks.pick.detection import Found

HALF_TURN = np.diag([1.0, -1, -1, 1])
"""About the approach: the same grasp, with the jaws swapped."""


@dataclass(frozen=True, eq=False)
class Grasp:
    T_camera_grasp: Array
    """x is the direction of approach, and y that in which the jaws open."""
    width_m: float
    """Of the object between the jaws."""
    score: float
    """0..1"""
    found: Found

    def entry(self) -> dict[str, Any]:
        """For the list under `grasps` in a result."""
        row = (to_xyz_quat(self.T_camera_grasp).round(6) + 0.0).tolist()
        numbers = {"width_m": round(self.width_m, 5), "score": round(self.score, 4)}
        return {"xyz": row[:3], "quat_xyzw": row[3:], **numbers}
