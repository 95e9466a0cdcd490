"""Whether the camera has seen where the jaws would go."""

import numpy as np

from parol6_core.arm.tools import JAW_SIZE_M
from parol6_core.poses import transform
from parol6_tasks.pick.grasp import Grasp
from parol6_tasks.pick.tabletop import Tabletop


def jaws_in_view(top: Tabletop, grasp: Grasp) -> bool:
    """The picture's edge passes for a side of an object that it cuts off."""
    reach = grasp.width_m / 2 + JAW_SIZE_M[1]
    jaws = np.array([(x, y, 0) for x in (0, -JAW_SIZE_M[2] / 2) for y in (-reach, reach)])
    seen = top.camera.sees(transform(grasp.T_camera_grasp, jaws)).all()
    return bool(seen) or not grasp.found.cut_off(top)
