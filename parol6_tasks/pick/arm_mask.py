"""Which pixels show the arm itself, found by rendering it where the joints say that it is."""

from dataclasses import replace

import cv2
import numpy as np

from parol6_core.arm.tools import swept_jaws
from parol6_core.camera import Camera, View
from parol6_core.guard import Guard
from parol6_core.poses import Array, pose
from parol6_sim.render.scene import Material, Scene, SceneRenderer, Thing
from parol6_sim.solids import unit_mesh
from parol6_tasks.pick.tabletop import Tabletop

_COARSER = 4
_BORDER = 2  # Coarse pixels around the arm and the picture: room for cables and small errors.
_AROUND = np.ones((2 * _BORDER + 1,) * 2, np.uint8)
_MARGIN_M = 0.025


class ArmMask:
    def __init__(self, guard: Guard) -> None:
        self._guard, self._renderer = guard, SceneRenderer(guard.body)
        self._carried = [(box.T, box.size_m) for box in guard.cell.mounted]
        if guard.cell.tool == "ssg48":
            size, centre = swept_jaws()
            self._carried.append((pose(np.eye(3), centre), size))

    def without_arm(self, top: Tabletop, q: Array, T_base_camera: Array) -> Tabletop:
        """Things well before or behind the arm are kept."""
        nearest, furthest = self.depth_range(top.camera, q, T_base_camera)
        return replace(top, ignored=(top.z > nearest - _MARGIN_M) & (top.z < furthest + _MARGIN_M))

    def depth_range(self, camera: Camera, q: Array, T_base_camera: Array) -> list[Array]:
        """The arm's least and greatest depth around each pixel; the greatest is 0 away from it.

        `q` is as reported.
        """
        coarse = camera.every(_COARSER)
        shift, grown = _BORDER - (_COARSER - 1) / (2 * _COARSER), 2 * _BORDER
        coarse = replace(
            coarse,
            width=coarse.width + grown,
            height=coarse.height + grown,
            cx=coarse.cx + shift,
            cy=coarse.cy + shift,
        )
        true = q + self._guard.offsets
        flange = self._guard.chain.forward(true, "tool0")
        things = [
            Thing(unit_mesh("box"), flange @ T, Material(), 1, size) for T, size in self._carried
        ]
        scene, view = (
            Scene(true, things, floor=None, lights=()),
            View(coarse, T_base_camera, 0.02, 10),
        )
        depth = self._renderer.render(scene, view, labels=["depth"]).depth
        assert depth is not None
        z = depth.astype(np.float32) / 1000
        bounds = cv2.erode(np.where(z > 0, z, np.float32(99)), _AROUND), cv2.dilate(z, _AROUND)
        fine = (
            bound[_BORDER:, _BORDER:].repeat(_COARSER, 1).repeat(_COARSER, 0) for bound in bounds
        )
        return [bound[: camera.height, : camera.width] for bound in fine]
