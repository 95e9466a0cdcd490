"""Which pixels show the arm itself, found by rendering it where the joints say that it is."""

from dataclasses import replace

import cv2
import numpy as np

from parol6_core.arm.tools import swept_jaws
from parol6_core.camera import View
from parol6_core.guard import Guard
from parol6_core.poses import Array, pose
from parol6_sim.randomization.solids import unit_mesh
from parol6_sim.render.scene import Material, Scene, SceneRenderer, Thing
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
        """`q` is as reported. Things well before or behind the arm are kept."""
        true, lens = q + self._guard.offsets, top.camera.lens
        lens[:2], lens[2:4] = lens[:2] / _COARSER, (lens[2:4] + 0.5) / _COARSER - 0.5 + _BORDER
        height, width = (-(-side // _COARSER) + 2 * _BORDER for side in top.z.shape)
        camera = replace(top.camera.with_lens(lens), width=width, height=height, d=top.camera.d)
        flange = self._guard.chain.forward(true, "tool0")
        things = [
            Thing(unit_mesh("box"), flange @ T, Material(), 1, size) for T, size in self._carried
        ]
        scene = Scene(true, things, floor=None, lights=())
        depth = self._renderer.render(
            scene, View(camera, T_base_camera, 0.02, 10), labels=["depth"]
        ).depth
        assert depth is not None
        z = depth.astype(np.float32) / 1000
        bounds = (
            cv2.erode(np.where(z > 0, z, 99), _AROUND) - _MARGIN_M,
            cv2.dilate(z, _AROUND) + _MARGIN_M,
        )
        nearest, furthest = (
            cv2.resize(
                bound[_BORDER:, _BORDER:],
                None,
                fx=_COARSER,
                fy=_COARSER,
                interpolation=cv2.INTER_NEAREST,
            )[: len(top.z), : top.z.shape[1]]
            for bound in bounds
        )
        return replace(top, ignored=(top.z > nearest) & (top.z < furthest))
