"""The moves of one pick, all checked before the first is made."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.arm.tools import PALM_SIZE_M
from parol6_core.guard import Guard
from parol6_core.poses import Array, axis_rotation, difference, inverse, pose, transform
from parol6_tasks.pick.grasp import HALF_TURN

PRE_GRASP_M, RETREAT_M = 0.05, 0.1
_STATIONS_M = np.array([0.0, 0.015, 0.03, PRE_GRASP_M, 0.075, RETREAT_M])
"""Back from the grasp. The arm goes straight in joint space, so a line needs several."""
PRE_GRASP = int(np.searchsorted(_STATIONS_M, PRE_GRASP_M))
_OFF_LINE_M, _OFF_LINE_RAD = 0.0015, np.radians(4)
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 180])
_OVER_PLACE_M, _OFF_PLACE_M = 0.04, 0.005
_SPARE_M = 0.012
_PATH_STEP_RAD = np.radians(3)
_WRIST_RADIUS_M = 0.05
_LATTICE = np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1).T / 2


class Unreachable(Exception):
    """Holds the reason, as a clause."""


@dataclass(frozen=True, eq=False)
class Load:
    """The held object, as an upright cylinder under the TCP."""

    radius: float
    drop: float


@dataclass(frozen=True, eq=False)
class Moves:
    """Reported angles. Each list ends where its name says."""

    to_retreat: list[Array]
    line: Array
    """From the grasp back to the retreat pose."""
    over_place: list[Array]
    place: Array
    to_start: list[Array]


class Planner:
    """`tops` (N, 3) are points in the base on whatever stands on the table."""

    def __init__(self, guard: Guard, T_tool_tcp: Array, start: Array, tops: Array) -> None:
        self._guard, self._T_tool_tcp, self._start, self._tops = guard, T_tool_tcp, start, tops

    def moves(self, T_base_grasp: Array, load: Load, place: Array) -> Moves:
        """The gripper is the same after half a turn. Of the two, that with J6 nearer 0 is taken."""
        back = pose(np.eye(3), -np.outer(_STATIONS_M, (1, 0, 0)))
        lines = [
            line for T in (T_base_grasp, T_base_grasp @ HALF_TURN) for line in self._lines(T @ back)
        ]
        reason = "it is out of reach"
        for line in sorted(lines, key=lambda line: round(abs(line[0, 5]) + abs(line[0, 3]) / 2, 2)):
            try:
                return self._around(line, load, place)
            except Unreachable as failure:
                reason = str(failure)
        raise Unreachable(reason)

    def _around(self, line: Array, load: Load, place: Array) -> Moves:
        for leg in (*pairwise(line[::-1]), *pairwise(line)):
            if objection := self._guard.objection(*leg, touch="table"):
                raise Unreachable(objection)
        if crowding := self._guard.crowding(line[-1]):
            raise Unreachable(crowding)
        if not self._clears(line, None, with_gripper=False):
            raise Unreachable("the arm would hit another object")
        to_retreat = self._way(self._start, line[-1], None)
        for down, over in self._places(line[0], place + np.array([0, 0, load.drop])):
            if self._guard.objection(over, down, touch="table") or self._guard.objection(
                down, over, touch="table"
            ):
                continue
            try:
                ways = self._way(line[-1], over, load), self._way(over, self._start, None)
            except Unreachable:
                continue
            return Moves(to_retreat, line, ways[0], down, ways[1])
        raise Unreachable("no clear way leads on to place_m")

    def _tcp(self, q: Array) -> Array:
        return self._guard.chain.forward(q + self._guard.offsets, "tool0") @ self._T_tool_tcp

    def _solutions(self, T_base_tcp: Array) -> Array:
        """(..., 8, 6) reported, with NaN for those outside the limits."""
        chain, (lower, upper) = self._guard.chain, self._guard.limits.T
        true = inverse_kinematics(chain, T_base_tcp @ inverse(self._T_tool_tcp), "tool0")
        q = true - self._guard.offsets
        q[~(chain.within_limits(true) & ((q >= lower) & (q <= upper)).all(axis=-1))] = np.nan
        return q

    def _lines(self, poses: Array, tolerance: float = _OFF_LINE_M) -> Iterator[Array]:
        """Each way (N, 6) through poses on a line that stays on it between them too."""
        solutions = self._solutions(poses)
        if np.isnan(solutions[..., 0]).all(axis=1).any():
            return
        middles = poses[:-1].copy()
        middles[:, :3, 3] = (poses[:-1, :3, 3] + poses[1:, :3, 3]) / 2
        for first in solutions[0][np.isfinite(solutions[0, :, 0])]:
            line = [first]
            for options in solutions[1:]:
                line.append(options[np.nanargmin(np.abs(options - line[-1]).max(axis=1))])
            q = np.array(line)
            distances, angles = difference(self._tcp((q[:-1] + q[1:]) / 2), middles)
            if distances.max() < tolerance and angles.max() < _OFF_LINE_RAD:
                yield q

    def _places(self, at_grasp: Array, point: Array) -> Iterator[Array]:
        """Angles (2, 6) at the place and over it. The object only turns about the vertical."""
        held = self._tcp(at_grasp)
        swing = np.arctan2(point[1], point[0]) - np.arctan2(held[1, 3], held[0, 3])
        rotations = axis_rotation(np.array([0.0, 0, 1]), swing + _TURNS) @ held[:3, :3]
        for R in rotations:
            yield from self._lines(
                pose(R, point + np.outer((0, _OVER_PLACE_M), (0, 0, 1))), _OFF_PLACE_M
            )

    def _way(self, start: Array, end: Array, load: Load | None) -> list[Array]:
        """Straight; or else up first, round at that height, and down."""
        reason = "the arm would hit an object on its way"
        for raised in (0, 15, 35):
            lift = np.radians([0, -raised, 0, 0, 0, 0])
            way = [start + lift, end + lift, end] if raised else [end]
            if self._clears(np.array([start, *way]), load):
                objections = (self._guard.objection(*leg) for leg in pairwise([start, *way]))
                if not (objection := next(filter(None, objections), None)):
                    return way
                reason = objection
        raise Unreachable(reason)

    def _clears(self, way: Array, load: Load | None, with_gripper: bool = True) -> bool:
        """Whether the wrist, the gripper and its load pass over what stands on the table."""
        legs = [
            np.linspace(a, b, int(np.abs(b - a).max() / _PATH_STEP_RAD) + 2)
            for a, b in pairwise(way)
        ]
        q = np.concatenate(legs)
        links = self._guard.chain.link_poses(q + self._guard.offsets)
        elbow, wrist = links[:, 4, :3, 3], links[:, 6, :3, 3]
        flanges = links[:, 6] @ self._guard.chain.T_L6_tool0
        parts = [
            (centre, _WRIST_RADIUS_M, _WRIST_RADIUS_M) for centre in (wrist, (elbow + wrist) / 2)
        ]
        for box in self._guard.cell.mounted:
            corners = transform(flanges[:, None], transform(box.T, _LATTICE * box.size_m))
            parts.append((corners.reshape(-1, 3), max(box.size_m) / 4, 0.0))
        if with_gripper:
            tcp, palm = transform(flanges, self._T_tool_tcp[:3, 3]), PALM_SIZE_M[1] / 2
            parts += [
                (tcp, palm, palm / 2),
                (transform(flanges, (0, 0, PALM_SIZE_M[2])), palm, palm),
            ]
            parts += [(tcp, load.radius, load.drop)] if load else []
        for centres, radius, drop in parts:
            low = centres[centres[:, 2] - drop - _SPARE_M < self._tops[:, 2].max(initial=-np.inf)]
            near = np.linalg.norm(low[:, None, :2] - self._tops[:, :2], axis=-1) < radius + _SPARE_M
            if (near & (low[:, None, 2] - drop - _SPARE_M < self._tops[:, 2])).any():
                return False
        return True
