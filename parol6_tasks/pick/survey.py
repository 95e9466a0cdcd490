"""From a tabletop to its objects and their grasps, or to the reason why there are none."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from parol6_core.arm.tools import STROKE_M
from parol6_core.errors import Refusal, choices
from parol6_core.poses import inverse, pose
from parol6_tasks.pick.antipodal import cloud_grasps
from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.geometric import geometric_grasps
from parol6_tasks.pick.grasp import Grasp
from parol6_tasks.pick.in_view import jaws_in_view
from parol6_tasks.pick.jaws import fit, holds, openings
from parol6_tasks.pick.pieces import piece_grasps
from parol6_tasks.pick.relief import Relief
from parol6_tasks.pick.tabletop import Tabletop

Method = Literal["cloud", "geometric"]
_ADVANCES_M = np.arange(0.02, -0.011, -0.002)


class NothingToPick(Refusal):
    """The frame is sound, but offers no grasp."""


def method_named(name: str) -> Method:
    for method in get_args(Method):
        if name.lower() == method:
            return method
    raise Refusal(f"There is no method '{name}'. {choices(name, get_args(Method))}")


@dataclass(frozen=True, eq=False)
class Survey:
    top: Tabletop
    objects: list[Found]
    method: Method

    @cached_property
    def relief(self) -> Relief:
        return Relief(self.top)

    def grasps(self, spares: bool = False) -> list[Grasp]:
        """The best first. With `spares`, the geometric method gives several for an object."""
        if not self.objects:
            raise NothingToPick("No object was found on the table. Put one in the camera's view.")
        if self.method == "cloud":
            outlines, grasps = [], cloud_grasps(self.top, self.objects, self.relief)
        else:
            outlines = geometric_grasps(self.top, self.objects, spares)
            grasps = [grasp for grasp in outlines if grasp.width_m <= STROKE_M]
            if spares or not grasps:
                pieces = (g for found in self.objects for g in piece_grasps(self.top, found))
                grasps += filter(self.seated, pieces)
        if seen := [grasp for grasp in grasps if jaws_in_view(self.top, grasp)]:
            return seen
        if grasps:
            raise NothingToPick(
                "The object is cut off by the picture's edge, so its width is unknown. Move it in."
            )
        narrowest = min(g.width_m for g in outlines or geometric_grasps(self.top, self.objects))
        which = (
            "The object"
            if len(self.objects) == 1
            else f"The narrowest of {len(self.objects)} objects"
        )
        if narrowest > STROKE_M - 0.003:
            raise NothingToPick(
                f"{which} is {1000 * narrowest:.0f} mm wide, and the jaws open only to "
                f"{1000 * STROKE_M:.0f} mm. Use narrower objects, or move them apart."
            )
        raise NothingToPick(
            "The jaws find no hold with room around it. Move the objects apart; one that is under "
            "12 mm high is too flat."
        )

    def seated(self, grasp: Grasp) -> tuple[Grasp, float] | None:
        """The grasp as the gripper can make it, and the opening to come with. None if it cannot.

        A geometric grasp lies on the object's surface, so it goes as far in as there is room.
        """
        advances = _ADVANCES_M if self.method == "geometric" else np.zeros(1)
        T = grasp.T_camera_grasp @ pose(np.eye(3), np.outer(advances, (1, 0, 0)))
        T_table_grasps = inverse(self.top.T_camera_table) @ T
        fits = fit(T_table_grasps, self.relief.around(grasp.found))
        widths = openings(T_table_grasps, fits)
        for n in np.flatnonzero(np.isfinite(widths) & holds(fits))[:1]:
            return replace(grasp, T_camera_grasp=T[n]), float(widths[n])
        return None
