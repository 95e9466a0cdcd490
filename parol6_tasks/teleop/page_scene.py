"""What the page draws: the arm, its cell, the objects and the assistance."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import viser

from parol6_core.arm.mesh import Mesh
from parol6_core.arm.tools import JAW_SIZE_M, STROKE_M, jaw_poses
from parol6_core.guard import Guard
from parol6_core.poses import Array, to_xyz_quat
from parol6_core.rviz import Figure
from parol6_sim.cell.bench import FIRST_ITEM_LABEL
from parol6_sim.render.scene import Thing
from parol6_tasks.teleop.figures import figures
from parol6_tasks.teleop.pilot import State

Things = Callable[[], Sequence[Thing]]

_JAW_LABELS = (8, 9)
_LIGHT, _BLUE, _DARK = (205, 210, 218), (70, 115, 175), (70, 75, 85)
_TABLE, _BOX = (232, 226, 214), (150, 155, 165)
_UNSEEN_M = 1e-4


class PageScene:
    def __init__(self, scene: viser.SceneApi, guard: Guard, things: Things | None) -> None:
        self._scene, self._guard, self._things = scene, guard, things
        self._shown: dict[str, Array] = {}
        cell = guard.cell
        table = scene.add_box("/table", _TABLE, (1.2, 1.2, 0.02), cast_shadow=False)
        table.position = (0.12, 0, cell.table_z_m - 0.011)
        scene.add_grid(
            "/grid",
            width=1.2,
            height=1.2,
            cell_size=0.05,
            cell_color=(205, 200, 190),
            section_size=0.2,
            section_color=(175, 170, 160),
            position=(0.12, 0, cell.table_z_m),
        )
        colors = (_DARK, *[_LIGHT, _BLUE] * 2, _LIGHT, _DARK)
        self._links = [
            self._mesh(f"/arm/{link}", mesh, color)
            for link, (mesh, color) in enumerate(zip(guard.body.meshes, colors, strict=True))
        ]
        self._flange = scene.add_frame("/flange", show_axes=False)
        carried = [*cell.mounted, *filter(None, [cell.tip])]
        for parent, boxes in (("cell", cell.obstacles), ("flange", carried)):
            for number, box in enumerate(boxes):
                node = scene.add_box(f"/{parent}/{number}", _BOX, box.size_m, opacity=0.45)
                self._place(node, box.T)
        jaws = range(2 if cell.tool == "ssg48" else 0)
        self._jaws = [scene.add_box(f"/jaws/{side}", _LIGHT, JAW_SIZE_M) for side in jaws]
        self._items: dict[int, Any] = {}
        self._figures: dict[str, Any] = {}

    def draw(self, state: State) -> None:
        chain, things = self._guard.chain, self._things() if self._things else []
        for node, T in zip(self._links, chain.link_poses(state.q), strict=True):
            self._place(node, T)
        T_base_tool0 = chain.forward(state.q, "tool0")
        self._place(self._flange, T_base_tool0)
        opening = STROKE_M * (1.0 if state.opening is None else state.opening)
        if true := [thing.T_base_thing[:3, 3] for thing in things if thing.label in _JAW_LABELS]:
            opening = float(np.linalg.norm(true[0] - true[1])) - JAW_SIZE_M[1]
        for node, T in zip(self._jaws, T_base_tool0 @ jaw_poses(opening), strict=False):
            self._place(node, T)
        for thing in (thing for thing in things if thing.label >= FIRST_ITEM_LABEL):
            if thing.label not in self._items:
                name = f"/items/{thing.label}"
                self._items[thing.label] = self._mesh(name, thing.mesh, thing.material.color)
            self._place(self._items[thing.label], thing.T_base_thing)
        for figure in figures(state, self._guard.cell.table_z_m):
            self._figure(figure)

    def _mesh(self, name: str, mesh: Mesh, color: Any) -> Any:
        return self._scene.add_mesh_simple(name, *mesh, color=color, flat_shading=True)

    def _figure(self, figure: Figure) -> None:
        name, points = f"/figures/{figure.name}", figure.points
        if not self._changed(name, points):
            return
        points = points.reshape(-1, 2, 3) if figure.lines else points
        # Hiding spares the browser the pause of compiling a new node's shader at each drag.
        if node := self._figures.get(name):
            node.visible = bool(len(points))
            if len(points):
                node.points = points
        elif figure.lines:
            node = self._scene.add_line_segments(name, points, figure.color, thickness=0.002)
        else:
            node = self._scene.add_point_cloud(
                name, points, figure.color, point_size=0.01, point_shape="circle"
            )
        self._figures[name] = node

    def _place(self, node: Any, T: Array) -> None:
        if self._changed(node.name, T):
            values = to_xyz_quat(T)
            node.position, node.wxyz = values[:3], np.roll(values[3:], 1)

    def _changed(self, name: str, values: Array) -> bool:
        old = self._shown.get(name, np.empty((0, 3)))
        if old.shape == values.shape and np.abs(old - values).max(initial=0) < _UNSEEN_M:
            return False
        self._shown[name] = values.copy()
        return True
