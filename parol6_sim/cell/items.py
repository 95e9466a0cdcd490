"""Seeded objects to pick: boxes, cylinders, and curved and L-shaped ones."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from parol6_core.arm.mesh import Mesh, join, shape_mesh
from parol6_core.arm.urdf import Shape
from parol6_core.poses import Array, from_xyz_rpy, look_at, pose

KINDS = ("box", "cylinder", "banana", "bracket")
COLORS = {
    "red": (0.85, 0.12, 0.1),
    "green": (0.15, 0.65, 0.2),
    "blue": (0.12, 0.3, 0.85),
    "yellow": (0.95, 0.82, 0.12),
    "purple": (0.55, 0.2, 0.7),
}
_WIDTH_M = (0.016, 0.036)


@dataclass(frozen=True, eq=False)
class Item:
    """Its frame is at its centre of mass, and it rests with z up."""

    kind: str
    color: str
    shapes: list[Shape]
    mass_kg: float

    @property
    def name(self) -> str:
        return f"{self.color} {self.kind}"

    @cached_property
    def mesh(self) -> Mesh:
        return join([shape_mesh(shape) for shape in self.shapes])


def draw_item(rng: np.random.Generator) -> Item:
    kind, width = str(rng.choice(KINDS)), rng.uniform(*_WIDTH_M)
    length, height = rng.uniform(0.04, 0.1), rng.uniform(0.016, 0.05)
    if kind == "box":
        shapes = [Shape("box", (length, width, height), np.eye(4))]
    elif kind == "cylinder":
        lying = rng.random() < 0.5
        T = from_xyz_rpy((0, 0, 0), (0, np.pi / 2 * lying, 0))
        shapes = [Shape("cylinder", (width / 2, length if lying else rng.uniform(0.02, 0.06)), T)]
    elif kind == "banana":
        shapes = _arc(min(width, 0.03) / 2, rng.uniform(0.07, 0.11), rng.uniform(1.2, 2.2))
    else:
        shapes = _angle(
            min(width, 0.026), rng.uniform(0.06, 0.09), rng.uniform(0.045, 0.07), min(height, 0.035)
        )
    return Item(kind, str(rng.choice(list(COLORS))), shapes, rng.uniform(0.02, 0.12))


def _arc(radius: float, length: float, angle: float) -> list[Shape]:
    turns = np.linspace(-angle / 2, angle / 2, 7)
    points: Array = length / angle * np.column_stack([np.sin(turns), np.cos(turns), 0 * turns])
    points -= points.mean(axis=0)
    shapes = []
    for a, b in pairwise(points):
        T = look_at((a + b) / 2, b, (0, 0, 1))
        shapes.append(Shape("capsule", (radius, float(np.linalg.norm(b - a))), T))
    return shapes


def _angle(width: float, long: float, short: float, height: float) -> list[Shape]:
    sizes = np.array([(long, width, height), (width, short - width, height)])
    centres = np.array([(long / 2, width / 2, 0), (width / 2, (short + width) / 2, 0)])
    centres -= np.average(centres, axis=0, weights=sizes.prod(axis=1))
    pairs = zip(sizes.tolist(), centres, strict=True)
    return [Shape("box", tuple(size), pose(np.eye(3), centre)) for size, centre in pairs]
