"""Forward kinematics and Jacobians, for any number of poses at once.

Joint angles `q` have shape (..., 6), in radians, with the maker's zeros and signs.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.errors import Refusal, choices
from parol6_core.poses import Array, axis_rotation, pose

JOINTS = ("L1", "L2", "L3", "L4", "L5", "L6")
JOINT_COLUMNS = ("j1", "j2", "j3", "j4", "j5", "j6")
"""The joints as tables and settings name them."""
LINKS = ("base_link", *JOINTS)
TOOL_FRAMES = ("tool0", "tcp")


@dataclass(frozen=True, eq=False)
class Chain:
    """Six revolute joints in series."""

    origins: Array
    """(6, 4, 4): each link in its parent, at zero."""
    axes: Array
    """(6, 3): each joint's unit axis in its own link."""
    limits: Array
    """(6, 2): lower and upper."""
    T_L6_tool0: Array
    T_L6_tcp: Array

    def locate(self, frame: str) -> tuple[int, Array]:
        """The index of the link that carries a frame, and T_link_frame."""
        if frame in LINKS:
            return LINKS.index(frame), np.eye(4)
        if frame in TOOL_FRAMES:
            return len(JOINTS), self.T_L6_tool0 if frame == "tool0" else self.T_L6_tcp
        raise Refusal(f"There is no frame '{frame}'. {choices(frame, LINKS + TOOL_FRAMES)}")

    def joint_poses(self, q: ArrayLike) -> Array:
        """T_parent_link of L1..L6, shape (..., 6, 4, 4)."""
        angles = np.asarray(q, float)
        if angles.shape[-1:] != (6,):
            raise Refusal(f"Joint angles need shape (..., 6), not {angles.shape}.")
        turns = [axis_rotation(axis, angles[..., j]) for j, axis in enumerate(self.axes)]
        return self.origins @ pose(np.stack(turns, axis=-3), np.zeros(3))

    def link_poses(self, q: ArrayLike) -> Array:
        """T_base_link of base_link..L6, shape (..., 7, 4, 4)."""
        steps = self.joint_poses(q)
        poses = np.empty((*steps.shape[:-3], 7, 4, 4))
        poses[..., 0, :, :] = np.eye(4)
        for j in range(6):
            poses[..., j + 1, :, :] = poses[..., j, :, :] @ steps[..., j, :, :]
        return poses

    def forward(self, q: ArrayLike, frame: str = "L6") -> Array:
        """T_base_frame, shape (..., 4, 4), for a link, `tool0` or `tcp`."""
        link, T_link_frame = self.locate(frame)
        return self.link_poses(q)[..., link, :, :] @ T_link_frame

    def screws(self, q: ArrayLike) -> tuple[Array, Array]:
        """Each joint's axis in the base: unit directions and points, both (..., 6, 3)."""
        poses = self.link_poses(q)[..., 1:, :, :]
        return (poses[..., :3, :3] @ self.axes[..., None])[..., 0], poses[..., :3, 3]

    def jacobian(self, q: ArrayLike, frame: str = "L6") -> Array:
        """(..., 6, 6): the frame's linear, then angular velocity in the base, per joint rate."""
        directions, points = self.screws(q)
        lever = self.forward(q, frame)[..., None, :3, 3] - points
        columns = np.concatenate([np.cross(directions, lever), directions], axis=-1)
        columns[..., self.locate(frame)[0] :, :] = 0.0
        return np.swapaxes(columns, -1, -2)

    def within_limits(self, q: ArrayLike, tolerance: float = 1e-9) -> Array:
        """Whether all six angles are inside the limits, shape (...)."""
        angles = np.asarray(q, float)
        lower, upper = self.limits.T
        return np.asarray(((angles >= lower - tolerance) & (angles <= upper + tolerance)).all(-1))
