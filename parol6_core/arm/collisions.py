"""Whether a pose touches the floor or the arm itself, checked with PyBullet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.arm.body import Body
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.arm.kinematics import LINKS

# Neighbouring links share a bearing, so they always touch. The joint limits keep them apart.
_PAIRS = [(a, b) for a in range(len(LINKS)) for b in range(a + 2, len(LINKS))]

Query = tuple[tuple[str, str], tuple[int, int, float, int, int]]
"""Two names, and the arguments of getClosestPoints for them."""


class CollisionChecker:
    """PyBullet pads each piece by 1 mm, so a free pose has at least that much clearance."""

    def __init__(self, body: Body) -> None:
        arm = BulletArm(body)
        floor = arm.add_floor()
        queries = [((LINKS[a], "floor"), (arm.id, floor, 0.0, a - 1, -1)) for a in range(1, 7)]
        self._arms = [(arm, queries + [_query(arm, a, b) for a, b in _PAIRS]), *_attachments(body)]

    def contact(self, q: ArrayLike) -> tuple[str, str] | None:
        """Two things that touch at joint angles `q` (6,), or None if the pose is free."""
        for arm, queries in self._arms:
            arm.place(np.asarray(q, float))
            for names, query in queries:
                if pybullet.getClosestPoints(*query, physicsClientId=arm.client):
                    return names
        return None


def _query(arm: BulletArm, a: int, b: int) -> Query:
    return (LINKS[a], LINKS[b]), (arm.id, arm.id, 0.0, a - 1, b - 1)


def _attachments(body: Body) -> Iterator[tuple[BulletArm, list[Query]]]:
    """The limits do not keep a user's own shapes from the neighbouring links, so check those too.

    Each shape gets an arm on which it stands alone between its neighbours. One that touches a
    neighbour at every angle, as a gripper does the shaft, is meant to.
    """
    for link, shapes in enumerate(body.collisions):
        neighbours = [other for other in (link - 1, link + 1) if 0 <= other < len(LINKS)]
        for shape in (shape for shape in shapes if shape.attached):
            alone = [s if i in neighbours else [] for i, s in enumerate(body.collisions)]
            alone[link] = [shape]
            arm, clear = BulletArm(replace(body, collisions=alone)), set()
            for q in np.linspace(body.chain.limits[:, 0], body.chain.limits[:, 1], 16):
                arm.place(q)
                for other in neighbours:
                    query = _query(arm, link, other)
                    if not pybullet.getClosestPoints(*query[1], physicsClientId=arm.client):
                        clear.add(query)
            yield arm, sorted(clear)
