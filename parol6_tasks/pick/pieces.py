"""More geometric grasps, for an object whose middle is too wide or has no room: on parts of it."""

from dataclasses import replace

import numpy as np

from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.geometric import from_above
from parol6_tasks.pick.grasp import Grasp
from parol6_tasks.pick.tabletop import Tabletop

_RADIUS_M = 0.026
_APART_M = 0.014
_MOST, _LEAST_PIXELS = 10, 30
_DISCOUNT = 0.5


def piece_grasps(top: Tabletop, found: Found) -> list[Grasp]:
    """The cuts are not real surfaces, so each grasp must still be checked against the cloud."""
    seen = top.z[found.rows, found.columns] > 0
    rows, columns = found.rows[seen], found.columns[seen]
    xy = top.on_table(rows, columns)[:, :2]
    free, grasps = np.argsort(np.linalg.norm(xy - xy.mean(axis=0), axis=1)), list[Grasp]()
    while len(free) and len(grasps) < _MOST:
        distances = np.linalg.norm(xy - xy[free[0]], axis=1)
        near, free = distances < _RADIUS_M, free[distances[free] > _APART_M]
        if near.sum() >= _LEAST_PIXELS:
            grasp = from_above(top, replace(found, rows=rows[near], columns=columns[near]))
            grasps.append(replace(grasp, found=found, score=_DISCOUNT * found.score))
    return grasps
