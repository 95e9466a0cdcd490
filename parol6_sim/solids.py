"""The shapes of furniture, clutter and jaws. Each fills a unit cube about its centre."""

import math
from functools import cache

import numpy as np

from parol6_core.arm.mesh import Mesh
from parol6_core.poses import Array
from parol6_sim.render.scene import Material, Thing

# Radius and height, from the bottom's centre outwards and up; and the range of width over height.
_ARC = np.linspace(0, np.pi, 13)
_TURNED: dict[str, tuple[Array | list[tuple[float, float]], tuple[float, float]]] = {
    "can": ([(0, 0), (1, 0), (1, 1), (0, 1)], (0.3, 1.3)),
    "ball": (np.column_stack([np.sin(_ARC).round(9), -np.cos(_ARC)]), (1, 1)),
    "cone": ([(0, 0), (1, 0), (0.15, 1), (0, 1)], (0.5, 1)),
    "bottle": ([(0, 0), (1, 0), (1, 6), (0.85, 7), (0.35, 8), (0.35, 10), (0, 10)], (0.25, 0.45)),
    "cup": ([(0, 0), (0.75, 0), (1, 1), (0.92, 1), (0.7, 0.1), (0, 0.1)], (0.6, 1.1)),
    "bowl": ([(0, 0), (0.5, 0), (0.85, 0.4), (1, 1), (0.94, 1), (0.5, 0.1), (0, 0.1)], (2, 3.5)),
    "roll": ([(0.65, 0), (1, 0), (1, 1), (0.65, 1), (0.65, 0)], (1.5, 4)),
}
PROPORTIONS = {"box": (0.4, 4.0)} | {name: widths for name, (_, widths) in _TURNED.items()}


@cache
def unit_mesh(kind: str) -> Mesh:
    import trimesh

    made = (
        trimesh.creation.box()
        if kind == "box"
        else trimesh.creation.revolve(_TURNED[kind][0], sections=24)
    )
    vertices = (made.vertices - made.bounds.mean(axis=0)) / made.extents
    return Mesh(np.array(vertices), np.array(made.faces, np.int64))


def solid(
    kind: str,
    size: tuple[float, float, float],
    centre: tuple[float, float, float],
    yaw: float,
    material: Material,
    label: int = 0,
) -> Thing:
    """Upright. Only things with a label cast shadows: the maps would be coarse over a room."""
    c, s, (x, y, z) = math.cos(yaw), math.sin(yaw), centre
    T = np.array([[c, -s, 0, x], [s, c, 0, y], [0, 0, 1, z], [0, 0, 0, 1]])
    return Thing(unit_mesh(kind), T, material, label, size, casts_shadow=label > 0)
