"""One step of the joints towards a target, inside the limits of position and speed."""

import math

import cv2
import numpy as np
from scipy.optimize import lsq_linear

from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.arm.tools import JAW_OVERHANG_M, JAW_SIZE_M, STROKE_M
from parol6_core.guard import Guard
from parol6_core.poses import Array, axis_rotation, pose

TOP_SPEED_M_S = 0.3
_USUAL_LEVER_M = 0.25
_LIMIT_RAD = np.radians(0.5)
_ELBOW_RAD = np.radians(12)  # From straight, where its speed would grow without bound.
_TABLE_GAP_M = 0.004
_INNER_RADIUS_M = 0.08
# In a damped step, a millimetre counts as much as 6°.
_WEIGHTS = np.repeat([1000.0, 10.0], 3)
_TURN_SHARE = 0.6
_LEVER_M, _LEAST_DAMPING = 0.5, 20.0


class Follower:
    """Angles are reported ones. Of obstacles it knows only the table under the tool."""

    def __init__(self, guard: Guard, q: Array, speeds: Array) -> None:
        self._chain, self._offsets, self._speeds = guard.chain, guard.offsets, speeds
        # Asked for more than the arm's joints can give, a damped step would swing the wrist for it.
        self._top_speed = min(TOP_SPEED_M_S, _USUAL_LEVER_M * float(speeds[:3].min()))
        self.touches = guard.knows_joint_zeros and guard.cell.tool == "ssg48"
        """Whether the jaws may come down to the table."""
        self._floor = guard.cell.table_z_m + (
            _TABLE_GAP_M if self.touches else guard.clearance + 0.002
        )
        limits = guard.limits + np.column_stack(
            [(-self._offsets).clip(0), (-self._offsets).clip(None, 0)]
        )
        limits += (_LIMIT_RAD, -_LIMIT_RAD)
        straight = _straight_elbow(guard) - self._offsets[2]
        bent = 0 if q[2] > straight else 1
        limits[2, bent] = (max, min)[bent](limits[2, bent], straight + (1 - 2 * bent) * _ELBOW_RAD)
        self._lower, self._upper = limits.T
        inverse_kinematics(self._chain, self.tcp(q), "tcp")  # Load its kernel before the arm moves.

    def tcp(self, q: Array) -> Array:
        return self._chain.forward(q + self._offsets, "tcp")

    def step(self, q: Array, position: Array, rotation: Array | None, dt: float) -> Array:
        """The closed form's solution beside `q`, and so on its branch, if the joints can be there.

        Otherwise, at a limit, the edge of reach or a singularity, a damped step, in which the
        tool's direction gives way before its position does.
        """
        T = self.tcp(q)
        x, y, z = position.tolist()
        out = _INNER_RADIUS_M / max(math.hypot(x, y), 1e-9)
        if out > 1:  # Over the base, J1 would have to spin.
            x, y = (x * out, y * out) if out < 1e6 else (T[0, 3], T[1, 3])
        way = np.array([x, y, max(z, self._floor + _reach_below(T))]) - T[:3, 3]
        way *= min(1.0, self._top_speed * dt / max(math.hypot(*way), 1e-12))
        goal = T[:3, 3] + way
        stride = self._speeds * dt
        # A far turn is made in parts that the wrist can follow, or all joints would swing for it.
        axis, angle = _turn(T[:3, :3], _pointing_down(goal) if rotation is None else rotation)
        angle = min(angle, _TURN_SHARE * stride[3:].min())
        wanted = pose(axis_rotation(axis, angle) @ T[:3, :3], goal)
        lower, upper = (np.clip(limit - q, -stride, stride) for limit in (self._lower, self._upper))
        # A joint beyond its limit may stay or come back.
        lower, upper = np.minimum(lower, 0), np.maximum(upper, 0)
        changes = inverse_kinematics(self._chain, wanted, "tcp") - self._offsets - q
        for change in changes[((changes >= lower) & (changes <= upper)).all(axis=1)]:
            return np.asarray(q + change)
        return q + self._damped(q, way, angle * axis, lower, upper)

    def _damped(self, q: Array, way: Array, turn: Array, lower: Array, upper: Array) -> Array:
        """Sugihara's damping, which grows with the miss, so that a stretched arm does not shake."""
        J = _WEIGHTS[:, None] * self._chain.jacobian(q + self._offsets, "tcp")
        damping = math.sqrt(_WEIGHTS[0] ** 2 * math.hypot(*way) * _LEVER_M + _LEAST_DAMPING)
        A, b = np.vstack([J, damping * np.eye(6)]), np.append(_WEIGHTS * (*way, *turn), np.zeros(6))
        return np.clip(lsq_linear(A, b, (lower - 1e-12, upper + 1e-12), "bvls").x, lower, upper)


def _pointing_down(position: Array) -> Array:
    """With the jaws opening across the arm's plane, so that J4 and J6 stay at zero."""
    azimuth = math.atan2(position[1], position[0])
    c, s = math.cos(azimuth), math.sin(azimuth)
    return np.array([[0, -s, c], [0, c, s], [-1, 0, 0]])


def _turn(R_from: Array, R_to: Array) -> tuple[Array, float]:
    """The axis in the base, and the angle."""
    turn = cv2.Rodrigues(np.asarray(R_to @ R_from.T, float))[0].ravel()
    angle = math.hypot(*turn)
    return turn / max(angle, 1e-12), angle


def _reach_below(T_base_tcp: Array) -> float:
    """How far the open jaws reach below the TCP."""
    x, y, z = np.abs(T_base_tcp[2, :3]).tolist()
    return float(JAW_OVERHANG_M * x + (STROKE_M / 2 + JAW_SIZE_M[1]) * y + JAW_SIZE_M[0] / 2 * z)


def _straight_elbow(guard: Guard) -> float:
    """The angle of J3 at which the wrist is furthest from the shoulder."""
    angles = np.radians(np.arange(-180, 180, 0.25))
    links = guard.chain.link_poses(np.outer(angles, np.eye(6)[2]))[:, :, :3, 3]
    return float(angles[np.linalg.norm(links[:, 6] - links[:, 2], axis=1).argmax()])
