"""The reference renderer, PyBullet's TinyRenderer, and PyBullet's window."""

import os
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pybullet_data

from parol6_core.arm.body import Body
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.camera import Frame, View
from parol6_core.errors import Refusal
from parol6_core.poses import Array, inverse
from parol6_sim.render.look import ARM_GREY

_OPTICAL_TO_OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])


def bullet_scene(body: Body, gui: bool = False) -> BulletArm:
    """The grey arm on PyBullet's tiled floor."""
    arm = BulletArm(body, drawn=True, gui=gui)
    floor = Path(pybullet_data.getDataPath()) / "plane.urdf"
    pybullet.loadURDF(str(floor), physicsClientId=arm.client)
    for link in range(-1, 6):
        pybullet.changeVisualShape(
            arm.id,
            link,
            rgbaColor=[ARM_GREY] * 3 + [1],
            specularColor=[1, 1, 1],
            physicsClientId=arm.client,
        )
    return arm


class Window:
    """The scene in PyBullet's window. Closing the window does not stop the caller."""

    def __init__(self, body: Body) -> None:
        # PyBullet ends the whole process when it cannot open a window, so try it in another one.
        trial = [sys.executable, "-c", "import pybullet as p; p.connect(p.GUI); print('opened')"]
        if b"opened" not in subprocess.run(trial, capture_output=True, check=False).stdout:
            raise Refusal(
                f"PyBullet cannot open a window (DISPLAY is '{os.environ.get('DISPLAY', '')}'). "
                "Run it on a desktop with OpenGL, or leave out --gui."
            )
        self._arm = bullet_scene(body, gui=True)
        client = self._arm.client
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, physicsClientId=client)
        pybullet.resetDebugVisualizerCamera(0.6, 55, -21, [0, 0, 0.2], physicsClientId=client)

    def show(self, q: Array) -> None:
        with suppress(pybullet.error):
            self._arm.place(q)

    def close(self) -> None:
        self._arm.close()


def projection_matrix(view: View) -> Array:
    """OpenGL's projection for a camera, such that TinyRenderer agrees with OpenCV.

    TinyRenderer samples at pixel corners and flips the rows afterwards, hence `cy + 1`.
    """
    c, near, far = view.camera, view.near, view.far
    return np.array(
        [
            [2 * c.fx / c.width, 0, 1 - 2 * c.cx / c.width, 0],
            [0, 2 * c.fy / c.height, 2 * (c.cy + 1) / c.height - 1, 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )


class BulletRenderer:
    """Draws the same scene as FastRenderer with PyBullet, a few hundred times more slowly."""

    def __init__(self, body: Body, views: Sequence[View], labels: Collection[str] = ()) -> None:
        self._arm, self._views, self._labels = bullet_scene(body), views, labels

    def render(self, q: Array) -> Iterator[list[Frame]]:
        """For each row of joint angles (N, 6), one frame from each camera."""
        for angles in q:
            self._arm.place(angles)
            yield [self._frame(view) for view in self._views]

    def _frame(self, view: View) -> Frame:
        shape = (view.camera.height, view.camera.width)
        _, _, rgba, buffer, objects = pybullet.getCameraImage(
            *shape[::-1],
            (_OPTICAL_TO_OPENGL @ inverse(view.T_base_camera)).ravel("F").tolist(),
            projection_matrix(view).ravel("F").tolist(),
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX,
            physicsClientId=self._arm.client,
        )
        color = np.asarray(rgba, np.uint8).reshape(*shape, 4)[..., :3].copy()
        objects = np.asarray(objects).reshape(shape)  # (link + 1) << 24 | body, or -1
        z = view.far * view.near / (view.far - (view.far - view.near) * np.reshape(buffer, shape))
        depth = np.where(objects >= 0, np.rint(1000 * z), 0).astype(np.uint16)
        mask = np.where(objects & 0xFFFFFF == self._arm.id, (objects >> 24) + 1, 0).astype(np.uint8)
        return Frame(
            color,
            depth if "depth" in self._labels else None,
            mask if "mask" in self._labels else None,
        )
