"""Look, choose a grasp that the arm can make, and carry the object to its place."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parol6_core.arm.tools import STROKE_M
from parol6_core.cell import Box
from parol6_core.devices import Imager
from parol6_core.errors import Refusal
from parol6_core.guard import GuardedArm, Touch
from parol6_core.poses import Array, difference, inverse, pose, transform
from parol6_core.results import HandEyeResult, TcpResult
from parol6_tasks.pick.arm_mask import ArmMask
from parol6_tasks.pick.detection import Detector, Found, detect_by_depth
from parol6_tasks.pick.grasp import Grasp
from parol6_tasks.pick.planning import PRE_GRASP, Load, Moves, Planner, Unreachable
from parol6_tasks.pick.survey import Method, NothingToPick, Survey
from parol6_tasks.pick.tabletop import Tabletop, find_table

TABLE_TOLERANCE_M = 0.006
_SLOW = 0.3
_EMPTY_M = 0.003
_STILL_RAD = np.radians(0.02)
_OBSTACLE_M = 0.012
_PLACED_M = 0.08
_SPREAD_M, _CORNERS = 0.04, ((1, 1), (-1, -1), (-1, 1), (1, -1), (0, 0))
_MAX_TCP_SHIFT_M = 0.02
_TOPS_CELL_M = 0.008
_MOST_TRIED = 80


@dataclass(frozen=True, eq=False)
class Look:
    survey: Survey
    q: Array
    T_base_camera: Array


@dataclass(frozen=True, eq=False)
class Plan:
    grasp: Grasp
    T_base_grasp: Array
    opening_m: float
    moves: Moves


class Picker:
    """The arm looks from where it stands, and comes back there. Only `run` moves it."""

    def __init__(
        self,
        arm: GuardedArm,
        imager: Imager,
        calibration: HandEyeResult,
        method: Method = "cloud",
        detector: Detector = detect_by_depth,
        tcp: TcpResult | None = None,
    ) -> None:
        self._arm, self._guard, self._imager = arm, arm.guard, imager
        self._calibration, self._method, self._detector = calibration, method, detector
        cell, chain = arm.guard.cell, arm.guard.chain
        if cell.tool != "ssg48":
            raise Refusal("Picking needs a parallel gripper. Fit an SSG-48, and set tool: ssg48.")
        if cell.place_m is None:
            raise Refusal("The cell's file says not where objects go. Add place_m: [x, y, z].")
        if not calibration.knows_joint_zeros:
            raise Refusal(
                "This calibration does not know the joint zeros, so the gripper may not go near "
                "the table. Run: parol6 calibrate session"
            )
        self._place, self._mask = np.array(cell.place_m), ArmMask(arm.guard)
        self._T_tool_tcp = inverse(chain.T_L6_tool0) @ chain.T_L6_tcp
        if tcp:
            tcp.require_offsets(self._guard.offsets, "The TCP result")
            if np.linalg.norm(self._T_tool_tcp[:3, 3] - tcp.tcp.xyz) > _MAX_TCP_SHIFT_M:
                raise Refusal("That TCP is not between the SSG-48's jaws. Give theirs, or none.")
            self._T_tool_tcp[:3, 3] = tcp.tcp.xyz
        self.table_tolerance_m = TABLE_TOLERANCE_M
        self._failed: list[Array] = []
        self._placed = 0

    def look(self) -> Look:
        q, photo = self._arm.joints(), self._imager.grab()
        if np.abs(self._arm.joints() - q).max() > _STILL_RAD:
            raise Refusal("The arm is moving. Wait until it is still, and try again.")
        result = self._calibration
        camera = result.lens_or(photo.camera)
        T_base_camera = result.T_base_camera(
            self._guard.chain.forward(result.true_joints(q), "tool0")
        )
        table = inverse(T_base_camera) @ pose(np.eye(3), (0, 0, self._guard.cell.table_z_m))
        top = self._mask.without_arm(find_table(photo, camera, table), q, T_base_camera)
        objects = [
            found for found in self._detector(top) if self._is_loose(top, found, T_base_camera)
        ]
        return Look(Survey(top, objects, self._method), q, T_base_camera)

    def plan(self, look: Look) -> Plan:
        """The best grasp for which every move is safe."""
        if self._placed and self._guard.cell.bin is None:
            raise NothingToPick(
                "An object already stands at place_m. Clear it and start again, or put place_m "
                "over a bin that is among the obstacles."
            )
        if crowding := self._guard.crowding(look.q):
            raise Refusal(f"Where the arm stands, {crowding}. Jog it back to where it looks from.")
        survey, T_base_table = look.survey, look.T_base_camera @ look.survey.top.T_camera_table
        grasps, reasons = survey.grasps(spares=True), Counter[str]()
        tops = _highest(transform(T_base_table, survey.relief.points))
        for grasp in grasps[:_MOST_TRIED]:
            try:
                return self._planned(look, grasp, T_base_table, tops)
            except Unreachable as failure:
                reasons[str(failure)] += 1
        raise NothingToPick(
            f"None of {len(grasps)} grasps can be made, mostly because "
            f"{reasons.most_common(1)[0][0]}. Move the objects apart, 0.15 to 0.3 m from the base."
        )

    def run(self, plan: Plan) -> bool:
        """Whether the jaws still held something at the place."""
        arm, moves = self._arm, plan.moves
        if np.abs(arm.joints() - moves.to_start[-1]).max() > 5 * _STILL_RAD:
            raise Refusal("The arm has moved since it looked. Pick again.")
        if self._grips():
            raise Refusal("The jaws hold something already. Take it out, and pick again.")
        arm.grip(plan.opening_m / STROKE_M)
        self._through(moves.to_retreat)
        self._through(moves.line[: PRE_GRASP - 1 : -1][1:], touch="table")
        self._through(moves.line[PRE_GRASP - 1 :: -1], _SLOW, touch="table")
        holds = self._grips()
        self._through(moves.line[1:], touch="table")
        if not (holds and self._grips()):
            self._failed.append(plan.T_base_grasp)
            self._through([*moves.to_retreat[-2::-1], moves.to_start[-1]])
            return False
        self._through(moves.over_place)
        arm.move(moves.place, touch="table")
        holds = self._grips()
        arm.grip(1.0)
        self._placed += holds
        arm.move(moves.over_place[-1], touch="table")
        self._through(moves.to_start)
        return holds

    def _through(
        self, way: Sequence[Array] | Array, speed: float = 1.0, touch: Touch = False
    ) -> None:
        for q in way:
            self._arm.move(q, speed, touch)

    def _grips(self) -> bool:
        return self._arm.grip(0.0) * STROKE_M > _EMPTY_M

    def _planned(self, look: Look, proposed: Grasp, T_base_table: Array, tops: Array) -> Plan:
        if (seated := look.survey.seated(proposed)) is None:
            raise Unreachable("the gripper has no room beside the object")
        grasp, opening = seated
        T, table_z = look.T_base_camera @ grasp.T_camera_grasp, self._guard.cell.table_z_m
        above = transform(inverse(T_base_table), T[:3, 3])[2]
        if abs(off := T[2, 3] - above - table_z) > self.table_tolerance_m:
            raise Refusal(
                f"The camera sees the table {1000 * off:+.0f} mm from the cell's table_z_m, so the "
                "jaws could hit it. Correct table_z_m, or calibrate the camera again."
            )
        # The jaws keep off the table by both accounts of its height.
        T = pose(T[:3, :3], T[:3, 3] + (0, 0, np.clip(-off, 0, TABLE_TOLERANCE_M)))
        for earlier in self._failed:
            apart, turned = difference(T, earlier)
            if apart < 0.005 and min(turned, np.pi - turned) < np.radians(10):
                raise Unreachable("the same grasp has already failed")
        cloud = look.survey.relief.around(grasp.found)
        own = transform(T_base_table, cloud.points[cloud.own])
        load = Load(float(np.linalg.norm(own[:, :2] - T[:2, 3], axis=1).max()), T[2, 3] - table_z)
        planner = Planner(self._guard, self._T_tool_tcp, look.q, tops)
        return Plan(grasp, T, opening, planner.moves(T, load, self._next_place(load, tops)))

    def _next_place(self, load: Load, tops: Array) -> Array:
        """In a bin, each corner in turn, and above what shows there."""
        if (box := self._guard.cell.bin) is None:
            return self._place
        room = (np.divide(box.size_m[:2], 2) - load.radius - _OBSTACLE_M).clip(0, _SPREAD_M)
        place = self._place + box.T[:3, :2] @ (room * _CORNERS[self._placed % len(_CORNERS)])
        place = self._place.copy() if box.outside(place)[:2].any() else place
        under = np.linalg.norm(tops[:, :2] - place[:2], axis=1) < load.radius + _SPREAD_M
        place[2] = max(place[2], tops[under, 2].max(initial=-np.inf) + 1.5 * _OBSTACLE_M)
        return place

    def _is_loose(self, top: Tabletop, found: Found, T_base_camera: Array) -> bool:
        """Neither part of the cell, nor an object that has been placed."""
        points = top.points(found.rows[::4], found.columns[::4])
        points = transform(T_base_camera, points[points[:, 2] > 0])
        fixed = np.linalg.norm(points[:, :2] - self._place[:2], axis=1) < _PLACED_M
        for box in self._guard.cell.obstacles:
            fixed |= _near(points, box, _OBSTACLE_M)
        if box_under := self._guard.cell.bin:
            fixed |= ~box_under.outside(points)[:, :2].any(axis=1)
        return bool(len(points) and fixed.mean() < 0.5)


def _near(points: Array, box: Box, distance: float) -> Array:
    return np.asarray(np.linalg.norm(box.outside(points), axis=1) < distance)


def _highest(points: Array) -> Array:
    """The highest point over each cell of a grid."""
    points = points[np.argsort(-points[:, 2])]
    cells = np.rint(points[:, :2] / _TOPS_CELL_M).astype(np.int64) @ (1, 2**20)
    return points[np.unique(cells, return_index=True)[1]]
