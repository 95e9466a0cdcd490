"""A timed path in joint space."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from parol6_core.arm.kinematics import JOINTS, Chain
from parol6_core.errors import Refusal, choices
from parol6_core.poses import Array


@dataclass(frozen=True)
class Waypoint:
    seconds: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()


class Trajectory:
    """From the angles `start` at time 0 through waypoints for the joints in `names`.

    It is cubic where every waypoint has velocities, and straight otherwise. Other joints hold.
    """

    def __init__(
        self, chain: Chain, start: Array, names: Sequence[str], waypoints: Sequence[Waypoint]
    ) -> None:
        for name in names:
            if name not in JOINTS or names.count(name) > 1:
                raise Refusal(f"Joint '{name}' is unknown or repeated. {choices(name, JOINTS)}")
        moved = [JOINTS.index(name) for name in names]
        times = np.array([0.0, *(point.seconds for point in waypoints)])
        q, speeds = np.tile(start, (len(times), 1)), np.zeros((len(times), 6))
        for row, point in enumerate(waypoints, start=1):
            if len(point.positions) != len(names) or len(point.velocities) not in (0, len(names)):
                raise Refusal(f"Point {row} needs one position for each of {len(names)} joints.")
            q[row, moved] = point.positions
            speeds[row, moved] = point.velocities if len(point.velocities) else 0.0
            if not (chain.within_limits(q[row], 1e-3) and np.isfinite(speeds[row]).all()):
                raise Refusal(f"Point {row} is outside the joint limits. Give radians inside them.")
        if len(times) > 1 and times[1] == 0:  # The first waypoint is the start.
            times, q, speeds = times[1:], q[1:], speeds[1:]
        if (np.diff(times) <= 0).any():
            raise Refusal("The points' times must rise. Set time_from_start in each.")
        self._times, self._q, self._limits = times, q, chain.limits
        smooth = len(times) > 1 and all(len(point.velocities) for point in waypoints)
        self._spline = CubicHermiteSpline(times, q, speeds) if smooth else None

    def at(self, seconds: float) -> Array:
        seconds = min(max(seconds, 0.0), self._times[-1])
        if self._spline is None:
            q = [np.interp(seconds, self._times, angles) for angles in self._q.T]
        else:
            q = self._spline(seconds)
        return np.clip(q, self._limits[:, 0], self._limits[:, 1])
