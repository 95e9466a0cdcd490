"""What the pick node shows of a look: the objects, and a gripper for each grasp."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from parol6_core.arm.kinematics import LINKS
from parol6_core.arm.tools import JAW_OVERHANG_M, JAW_SIZE_M
from parol6_core.poses import Array, transform
from parol6_core.rviz import Figure
from parol6_tasks.pick.picker import Look, Plan
from parol6_tasks.pick.survey import NothingToPick

BASE = LINKS[0]
_MOST_GRASPS, _MOST_POINTS = 20, 300
_BLUE, _GREEN, _GREY = (0.3, 0.6, 1.0), (0.1, 0.85, 0.3), (0.7, 0.7, 0.7)


@dataclass(frozen=True, eq=False)
class Sight:
    """All in the base."""

    stamp: int = 0
    objects: tuple[Array, ...] = ()
    """Points (N, 3) on each."""
    grasps: tuple[tuple[Array, float], ...] = ()
    """Each pose and width, the best first."""
    chosen: bool = False
    """Whether the first is the one that a pick would make."""

    @classmethod
    def of(cls, look: Look) -> "Sight":
        survey, T_base_camera, objects, grasps = look.survey, look.T_base_camera, [], []
        for found in survey.objects:
            points = survey.top.points(found.rows, found.columns)
            points = points[points[:, 2] > 0][:: len(points) // _MOST_POINTS + 1]
            objects.append(transform(T_base_camera, points))
        with suppress(NothingToPick):
            grasps = survey.grasps()[:_MOST_GRASPS]
        placed = tuple((T_base_camera @ grasp.T_camera_grasp, grasp.width_m) for grasp in grasps)
        return cls(survey.top.photo.stamp, tuple(objects), placed)

    def choosing(self, plan: Plan) -> "Sight":
        return replace(
            self, grasps=((plan.T_base_grasp, plan.opening_m), *self.grasps), chosen=True
        )

    def figures(self) -> Iterator[Figure]:
        if self.objects:
            yield Figure("objects", BASE, np.concatenate(self.objects), _BLUE)
        forks = [transform(T, _fork(width)) for T, width in self.grasps]
        if self.chosen:
            yield Figure("chosen", BASE, forks.pop(0), _GREEN, lines=True)
        if forks:
            yield Figure("grasps", BASE, np.concatenate(forks), _GREY, lines=True)


def _fork(width: float) -> Array:
    """The ends (8, 3) of two jaws, the palm and a stem."""
    tip, palm, y = JAW_OVERHANG_M, JAW_OVERHANG_M - JAW_SIZE_M[2], width / 2
    ends = [(tip, y), (palm, y), (tip, -y), (palm, -y), (palm, y), (palm, -y)]
    return np.pad([*ends, (palm, 0), (2 * palm, 0)], ((0, 0), (0, 1)))
