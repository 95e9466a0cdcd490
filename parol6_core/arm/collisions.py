"""Whether a pose touches the floor or the arm itself, checked with PyBullet."""

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.arm.body import Body
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.arm.kinematics import LINKS

# Neighbouring links share a bearing, so they always touch. The joint limits keep them apart.
_PAIRS = [(a, b) for a in range(len(LINKS)) for b in range(a + 2, len(LINKS))]
_FLOOR_DEPTH_M = 1.0


class CollisionChecker:
    """PyBullet pads each piece by 1 mm, so a free pose has at least that much clearance."""

    def __init__(self, body: Body) -> None:
        self._arm = BulletArm(body)
        client = self._arm.client
        slab = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=[5, 5, _FLOOR_DEPTH_M], physicsClientId=client
        )
        floor = pybullet.createMultiBody(
            0, slab, basePosition=[0, 0, -_FLOOR_DEPTH_M], physicsClientId=client
        )
        arm = self._arm.id
        self._queries = [((LINKS[a], "floor"), (arm, floor, 0.0, a - 1, -1)) for a in range(1, 7)]
        self._queries += [((LINKS[a], LINKS[b]), (arm, arm, 0.0, a - 1, b - 1)) for a, b in _PAIRS]

    def contact(self, q: ArrayLike) -> tuple[str, str] | None:
        """Two things that touch at joint angles `q` (6,), or None if the pose is free."""
        self._arm.place(np.asarray(q, float))
        for names, query in self._queries:
            if pybullet.getClosestPoints(*query, physicsClientId=self._arm.client):
                return names
        return None
