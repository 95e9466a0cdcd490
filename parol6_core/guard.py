"""The one checked move: inside the limits, and clear of the arm and the cell all the way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.arm.body import Body
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.arm.kinematics import LINKS
from parol6_core.arm.tools import swept_jaws, with_tool
from parol6_core.cell import Box, Cell
from parol6_core.devices import Arm
from parol6_core.errors import Refusal
from parol6_core.poses import Array, to_xyz_quat
from parol6_core.results import HandEyeResult

UNCALIBRATED_CLEARANCE_M = 0.05
"""A common homing error puts the tool 30 mm off."""

_UNCALIBRATED_J5_DOUBT, _CALIBRATED_J5_DOUBT = np.radians([13.0, 2.0])
_STEP_M = 0.004  # The furthest that any point moves between two checks near a limit.
_LOOK_AHEAD_M, _FAR_AHEAD_M = 0.02, 0.06
_PADDING_M = 0.01  # Collision shapes may stand out from the drawn ones.
_LIMIT_TOLERANCE = 5e-4  # Two motor steps: an arm that was sent to a limit may report past it.
_TABLE = "the table"
_OPAQUE = 3  # PyBullet's groups for moving and for fixed bodies.


Touch = bool | Literal["table"]
"""Whether the tip may touch things; or the table alone."""


class Unsafe(Refusal):
    """A move was refused, and the arm has not moved."""


@dataclass(frozen=True)
class _Part:
    name: str
    body: int
    link: int = -1


@dataclass(frozen=True)
class _Pair:
    moving: _Part
    other: _Part
    clearance: float
    first_joint: int
    """The joints before it move both parts alike."""
    of_tip: bool = False
    j5: float = 0.0
    """The pair is judged as if J5 were off by this much."""


class Guard:
    """Judges reported angles. With a calibration it adds the offsets, and lets the arm nearer.

    It is not for two threads at once.
    """

    def __init__(self, body: Body, cell: Cell, calibration: HandEyeResult | None = None) -> None:
        self.cell, self.body = cell, with_tool(body, cell.tool)
        self.chain, self.limits = self.body.chain, cell.limits(body.chain.limits)
        self.offsets = calibration.true_joints(np.zeros(6)) if calibration else np.zeros(6)
        self.clearance, self._j5_doubt = cell.clearance_m, _CALIBRATED_J5_DOUBT
        self.knows_joint_zeros = bool(calibration and calibration.knows_joint_zeros)
        if not self.knows_joint_zeros:
            self.clearance = max(cell.clearance_m, UNCALIBRATED_CLEARANCE_M)
            self._j5_doubt = _UNCALIBRATED_J5_DOUBT
        self._arm = BulletArm(self.body)
        tips = [cell.tip] if cell.tip else []
        if cell.tool == "ssg48":
            size, centre = swept_jaws()
            tips.append(Box(name="jaws", size_m=size, xyz_m=centre))
        carried = [*cell.mounted, *tips]
        self._carried = [
            (self._add(box, box in tips), to_xyz_quat(self.chain.T_L6_tool0 @ box.T).tolist())
            for box in carried
        ]
        self._pairs = sorted(
            self._watched(len(cell.mounted)), key=lambda pair: (pair.j5 != 0, pair.j5)
        )
        self._clearances = np.array([pair.clearance for pair in self._pairs])
        self._at_table = np.array([pair.other.name == _TABLE for pair in self._pairs])
        self._of_tip = np.array([pair.of_tip for pair in self._pairs])
        radii = [np.linalg.norm(mesh.vertices, axis=1).max() for mesh in self.body.meshes]
        reaches = {
            part: np.linalg.norm(place[:3]) + np.linalg.norm(box.size_m) / 2
            for (part, place), box in zip(self._carried, carried, strict=True)
        }
        along = np.cumsum(np.linalg.norm(self.chain.origins[:, :3, 3], axis=1))
        self._levers = np.zeros((len(self._pairs), 6))
        """How far from each joint's axis a pair's moving part can be, if the joint parts them."""
        for levers, pair in zip(self._levers, self._pairs, strict=True):
            link = 6 if pair.moving in reaches else pair.moving.link + 1
            radius, joints = reaches.get(pair.moving, radii[link]), slice(pair.first_joint, link)
            levers[joints] = along[link - 1] - along[joints] + radius + _PADDING_M

    def objection(self, start: ArrayLike, end: ArrayLike, touch: Touch = False) -> str | None:
        """Why the straight way in joint space is unsafe, or None. With `touch` the tip may touch.

        An arm that starts too near something, or outside the cell's limits, may move away.
        """
        start, end = np.asarray(start, float), np.asarray(end, float)
        if end.shape != (6,) or not np.isfinite([start, end]).all():
            return "the target is not six finite angles"
        lower = np.minimum(self.limits[:, 0], start).clip(
            self.chain.limits[:, 0] - _LIMIT_TOLERANCE
        )
        upper = np.maximum(self.limits[:, 1], start).clip(
            None, self.chain.limits[:, 1] + _LIMIT_TOLERANCE
        )
        if outside := self._outside(end, lower - 1e-9, upper + 1e-9):
            return outside
        watched = np.flatnonzero(~self._waived(touch))
        # No point of a pair moves further than this, relative to the other, over the whole way.
        sweeps = np.maximum(self._levers[watched] @ np.abs(end - start), 1e-12)
        ahead = np.minimum(sweeps + 1.1 * _STEP_M, _FAR_AHEAD_M)
        gaps = self._gaps(start, watched, ahead)
        needed = np.minimum(self._clearances[watched], gaps - 1e-6)
        due, share = np.maximum(gaps - needed, _STEP_M) / sweeps, 0.0
        while share < 1:
            share = min(due.min(), 1.0)
            # Placing the arm costs as much as several pairs, so those soon due come along. At
            # the end, a pair needs another look only if it had less slack than a step.
            now = np.flatnonzero(due <= share + _STEP_M / sweeps)
            slack = (
                self._gaps(start + share * (end - start), watched[now], ahead[now]) - needed[now]
            )
            if slack.min(initial=0) < 0:
                return self._complaint(self._pairs[watched[now[slack.argmin()]]])
            due[now] = share + np.maximum(slack, _STEP_M) / sweeps[now]
        return None

    def is_clear(self, q: Array, touch: Touch = False, spare: float = 0.0) -> bool:
        """Whether a pose keeps every clearance, with `spare` metres (up to 0.02) over."""
        if not ((q >= self.limits[:, 0]) & (q <= self.limits[:, 1])).all():
            return False
        watched = np.flatnonzero(~self._waived(touch))
        clearances = self._clearances[watched]
        return bool((self._gaps(q, watched) >= clearances + spare * (clearances > 0)).all())

    def crowding(self, q: Array) -> str | None:
        """Why a pose is not clear, or None."""
        slack = self._gaps(q, np.arange(len(self._pairs))) - self._clearances
        if slack.min() >= 0:
            return self._outside(q, *self.limits.T)
        pair = self._pairs[int(np.flatnonzero(slack < 0)[0])]
        near = f"is within {1000 * pair.clearance:.0f} mm of" if pair.clearance else "overlaps"
        return f"{pair.moving.name} {'is too near' if pair.j5 else near} {pair.other.name}"

    def route(
        self, start: Array, end: Array, through: Sequence[Array] = (), touch: Touch = False
    ) -> list[Array] | None:
        """Waypoints that end in `end`: straight, or by way of one of `through`. None if blocked."""
        for way in ([end], *([via, end] for via in through)):
            if not any(self.objection(*leg, touch) for leg in pairwise([start, *way])):
                return way
        return None

    def contact(self, q: Array) -> tuple[str, str] | None:
        """Two things that touch in a pose, whatever the clearances."""
        gaps = self._gaps(q, np.arange(sum(pair.j5 == 0 for pair in self._pairs)))
        pair = self._pairs[int(gaps.argmin())]
        return (pair.moving.name, pair.other.name) if gaps.min() < 0 else None

    def hides(self, true_q: Array, starts: Array, ends: Array) -> bool:
        """Whether the arm or its tip crosses any of the lines from `starts` to `ends` (N, 3)."""
        self._place(true_q)
        hits = pybullet.rayTestBatch(
            starts.tolist(),
            ends.tolist(),
            collisionFilterMask=_OPAQUE,
            physicsClientId=self._arm.client,
        )
        return any(hit[0] >= 0 for hit in hits)

    def _waived(self, touch: Touch) -> Array:
        return self._of_tip & (self._at_table if touch == "table" else bool(touch))

    def _outside(self, q: Array, lower: Array, upper: Array) -> str | None:
        for joint in np.flatnonzero((q < lower) | (q > upper)):
            angle, (least, most) = np.degrees(q[joint]), np.degrees(self.limits[joint])
            return f"J{joint + 1} at {angle:.1f}° is outside {least:.1f} to {most:.1f}°"
        return None

    def _complaint(self, pair: _Pair) -> str:
        near = f"come within {1000 * pair.clearance:.0f} mm of" if pair.clearance else "touch"
        near = "come too near" if pair.j5 else near
        return f"{pair.moving.name} would {near} {pair.other.name}"

    def _add(self, box: Box, opaque: bool = False) -> _Part:
        client, place = self._arm.client, to_xyz_quat(box.T).tolist()
        halves = [side / 2 for side in box.size_m]
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=halves, physicsClientId=client
        )
        body = pybullet.createMultiBody(0, shape, -1, place[:3], place[3:], physicsClientId=client)
        if not opaque:  # A generous box around a board or a camera would hide it.
            pybullet.setCollisionFilterGroupMask(body, -1, _OPAQUE + 1, 0, client)
        return _Part(box.name if box.name.startswith("the ") else f"the {box.name}", body)

    def _watched(self, first_tip: int) -> Iterator[_Pair]:
        links = [_Part(name, self._arm.id, index - 1) for index, name in enumerate(LINKS)]
        links[-1] = replace(links[-1], name="the tool")
        table = Box(name=_TABLE, size_m=(5, 5, 1), xyz_m=(0, 0, self.cell.table_z_m - 0.5))
        around = [self._add(box) for box in (table, *self.cell.obstacles)]
        # Wrong joint zeros hardly move one link towards the next but one, so those need not
        # keep apart. They do bring the wrist towards the base.
        for a in range(1, len(links)):
            yield from (_Pair(links[a], part, self.clearance * (a > 1), 0) for part in around)
            for b in range(a - 1):
                yield _Pair(links[a], links[b], self.clearance * (a > 4 and b < 3), b)
        for number, (part, _) in enumerate(self._carried):
            yield from (_Pair(part, o, self.clearance, 0, number >= first_tip) for o in around)
            for b, share in enumerate((1, 1, 1, 0.5)):
                yield _Pair(part, links[b], share * self.clearance, b)
            # What is on the flange is always near the forearm, and only J5 brings it nearer.
            for j5 in (0.0, -self._j5_doubt, self._j5_doubt):
                yield _Pair(part, links[4], 0.0, 4, j5=j5)

    def _place(self, true_q: Array) -> None:
        client = self._arm.client
        self._arm.place(true_q)
        L6 = pybullet.getLinkState(self._arm.id, 5, 0, 1, client)[4:]
        for part, place in self._carried:
            moved = pybullet.multiplyTransforms(*L6, place[:3], place[3:])
            pybullet.resetBasePositionAndOrientation(part.body, *moved, client)

    def _gaps(self, q: Array, pairs: Array, ahead: Array | float = _LOOK_AHEAD_M) -> Array:
        """Each pair's distance, as far as `ahead` beyond its clearance."""
        gaps, client, placed = np.empty(len(pairs)), self._arm.client, None
        reaches = (self._clearances[pairs] + ahead).tolist()
        for row, (number, reach) in enumerate(zip(pairs.tolist(), reaches, strict=True)):
            if (pair := self._pairs[number]).j5 != placed:
                self._place(q + self.offsets + (0, 0, 0, 0, placed := pair.j5, 0))
            a, b = pair.moving, pair.other
            points = pybullet.getClosestPoints(
                a.body, b.body, reach, a.link, b.link, physicsClientId=client
            )
            gaps[row] = min([reach, *(point[8] for point in points)])
        return gaps


class GuardedArm:
    """An arm that makes only the moves that its guard allows.

    `move_touching` and `follow_touching` take the moves with `touch`, for an arm that checks them
    again itself.
    """

    def __init__(
        self,
        arm: Arm,
        guard: Guard,
        move_touching: Callable[[Array, float], None] | None = None,
        follow_touching: Callable[[Array], bool] | None = None,
    ) -> None:
        self.guard, self._arm, self._move_touching = guard, arm, move_touching
        self._follow_touching = follow_touching
        self.joints, self.grip, self.stop = arm.joints, arm.grip, arm.stop

    def move(self, q: Array, speed: float = 1.0, touch: Touch = False) -> None:
        """With `touch`, the tip alone may come near things, and touch them."""
        self._require_safe(q, touch)
        try:
            (self._move_touching if touch and self._move_touching else self._arm.move)(q, speed)
        except BaseException:  # Ctrl-C too: a move outlives the program that asked for it.
            self._arm.stop()
            raise

    def follow(self, q: Array, touch: Touch = False) -> bool:
        self._require_safe(q, touch)
        return (self._follow_touching if touch and self._follow_touching else self._arm.follow)(q)

    def _require_safe(self, q: Array, touch: Touch) -> None:
        if objection := self.guard.objection(self._arm.joints(), q, touch):
            raise Unsafe(
                f"The arm did not move, because {objection}. Choose another way, or correct the "
                "cell's file."
            )
