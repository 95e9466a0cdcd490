"""The pairs of things in a cell that must keep apart, and their distances, from PyBullet."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.arm.kinematics import LINKS
from parol6_core.arm.tools import swept_jaws
from parol6_core.cell import Box, Cell
from parol6_core.poses import Array, to_xyz_quat

_PADDING_M = 0.01  # Collision shapes may stand out from the drawn ones.
_TABLE = "the table"
_OPAQUE = 3  # PyBullet's groups for moving and for fixed bodies.


@dataclass(frozen=True)
class Part:
    name: str
    body: int
    link: int = -1


@dataclass(frozen=True)
class Pair:
    moving: Part
    other: Part
    clearance: float
    first_joint: int
    """The joints before it move both parts alike."""
    of_tip: bool = False
    j5: float = 0.0
    """The pair is judged as if J5 were off by this much."""


class Proximity:
    """Angles are true ones, and `body` has the cell's tool. Its arrays have a row for each pair."""

    def __init__(self, body: Body, cell: Cell, clearance: float, j5_doubt: float) -> None:
        self._arm = BulletArm(body)
        tips = [cell.tip] if cell.tip else []
        if cell.tool == "ssg48":
            size, centre = swept_jaws()
            tips.append(Box(name="pair of jaws", size_m=size, xyz_m=centre))
        carried = [*cell.mounted, *tips]
        self._carried = [
            (self._add(box, box in tips), to_xyz_quat(body.chain.T_L6_tool0 @ box.T).tolist())
            for box in carried
        ]
        self.pairs = sorted(
            self._watched(cell, clearance, j5_doubt), key=lambda pair: (pair.j5 != 0, pair.j5)
        )
        self.clearances = np.array([pair.clearance for pair in self.pairs])
        self.at_table = np.array([pair.other.name == _TABLE for pair in self.pairs])
        self.of_tip = np.array([pair.of_tip for pair in self.pairs])
        radii = [np.linalg.norm(mesh.vertices, axis=1).max() for mesh in body.meshes]
        reaches = {
            part: np.linalg.norm(place[:3]) + np.linalg.norm(box.size_m) / 2
            for (part, place), box in zip(self._carried, carried, strict=True)
        }
        along = np.cumsum(np.linalg.norm(body.chain.origins[:, :3, 3], axis=1))
        self.levers = np.zeros((len(self.pairs), 6))
        """How far from each joint's axis a pair's moving part can be, if the joint parts them."""
        for levers, pair in zip(self.levers, self.pairs, strict=True):
            link = 6 if pair.moving in reaches else pair.moving.link + 1
            radius, joints = reaches.get(pair.moving, radii[link]), slice(pair.first_joint, link)
            levers[joints] = along[link - 1] - along[joints] + radius + _PADDING_M

    def gaps(self, true_q: Array, pairs: Array, ahead: Array | float) -> Array:
        """Each pair's distance, as far as `ahead` beyond its clearance."""
        gaps, client, placed = np.empty(len(pairs)), self._arm.client, None
        reaches = (self.clearances[pairs] + ahead).tolist()
        for row, (number, reach) in enumerate(zip(pairs.tolist(), reaches, strict=True)):
            if (pair := self.pairs[number]).j5 != placed:
                self._place(np.add(true_q, (0, 0, 0, 0, placed := pair.j5, 0)))
            a, b = pair.moving, pair.other
            points = pybullet.getClosestPoints(
                a.body, b.body, reach, a.link, b.link, physicsClientId=client
            )
            gaps[row] = min([reach, *(point[8] for point in points)])
        return gaps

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

    def _add(self, box: Box, opaque: bool = False) -> Part:
        client, place = self._arm.client, to_xyz_quat(box.T).tolist()
        halves = [side / 2 for side in box.size_m]
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=halves, physicsClientId=client
        )
        body = pybullet.createMultiBody(0, shape, -1, place[:3], place[3:], physicsClientId=client)
        if not opaque:  # A generous box around a board or a camera would hide it.
            pybullet.setCollisionFilterGroupMask(body, -1, _OPAQUE + 1, 0, client)
        return Part(box.name if box.name.startswith("the ") else f"the {box.name}", body)

    def _watched(self, cell: Cell, clearance: float, j5_doubt: float) -> Iterator[Pair]:
        links = [Part(name, self._arm.id, index - 1) for index, name in enumerate(LINKS)]
        links[-1] = replace(links[-1], name="the tool")
        table = Box(name=_TABLE, size_m=(5, 5, 1), xyz_m=(0, 0, cell.table_z_m - 0.5))
        around = [self._add(box) for box in (table, *cell.obstacles)]
        first_tip = len(cell.mounted)
        # Wrong joint zeros hardly move one link towards the next but one, so those need not
        # keep apart. They do bring the wrist towards the base.
        for a in range(1, len(links)):
            yield from (Pair(links[a], part, clearance * (a > 1), 0) for part in around)
            for b in range(a - 1):
                yield Pair(links[a], links[b], clearance * (a > 4 and b < 3), b)
        for number, (part, _) in enumerate(self._carried):
            yield from (Pair(part, o, clearance, 0, number >= first_tip) for o in around)
            for b, share in enumerate((1, 1, 1, 0.5)):
                yield Pair(part, links[b], share * clearance, b)
            # What is on the flange is always near the forearm, and only J5 brings it nearer.
            for j5 in (0.0, -j5_doubt, j5_doubt):
                yield Pair(part, links[4], 0.0, 4, j5=j5)

    def _place(self, true_q: Array) -> None:
        client = self._arm.client
        self._arm.place(true_q)
        L6 = pybullet.getLinkState(self._arm.id, 5, 0, 1, client)[4:]
        for part, place in self._carried:
            moved = pybullet.multiplyTransforms(*L6, place[:3], place[3:])
            pybullet.resetBasePositionAndOrientation(part.body, *moved, client)
