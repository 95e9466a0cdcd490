"""A scene's meshes at their levels of detail, prepared once and packed for each picture."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parol6_core.arm.mesh import Mesh
from parol6_core.poses import Array
from parol6_sim.render.detail import TOLERANCES_M, Model, build_model, packed

_PLAIN_FACES = 2000  # Up to here, simplifying a mesh costs more than it can save.
_RESERVED = 7  # Nothing, four walls, the ceiling and the floor.
_MAX_MESHES, _MAX_FACES = 512, 1_000_000


class Level(NamedTuple):
    """As in `detail.Model`."""

    vertices: Array
    faces: Array
    normal_fields: Array
    part: tuple[int, int, int, int]
    """Its vertices and faces in the model that it came from."""


class Shape(NamedTuple):
    levels: list[Level]
    """One for each of `detail.TOLERANCES_M`."""
    sphere: Array


def shapes_of(model: Model) -> list[Shape]:
    shapes = []
    for parts, sphere in zip(model.parts, model.spheres, strict=True):
        levels = [
            Level(model.vertices[:, a:b], model.faces[c:d], model.normal_fields[c:d], (a, b, c, d))
            for a, b, c, d in parts.tolist()
        ]
        shapes.append(Shape(levels + levels[-1:] * (len(TOLERANCES_M) - len(levels)), sphere))
    return shapes


class Stock:
    """The shapes of the meshes that were drawn last."""

    def __init__(self) -> None:
        # Holding each mesh keeps the ids of its arrays from being given to others.
        self._known: OrderedDict[tuple[int, int], tuple[Shape, Mesh]] = OrderedDict()
        self._faces = 0

    def shape(self, mesh: Mesh) -> Shape:
        key = id(mesh.vertices), id(mesh.faces)
        if key not in self._known:
            shape = _prepared(mesh)
            while len(self._known) >= _MAX_MESHES or self._faces > _MAX_FACES:
                _, (_, oldest) = self._known.popitem(last=False)
                self._faces -= len(oldest.faces)
            self._known[key] = shape, mesh
            self._faces += len(mesh.faces)
        self._known.move_to_end(key)
        return self._known[key][0]


def _prepared(mesh: Mesh) -> Shape:
    vertices, faces = np.array(mesh.vertices, float), np.array(mesh.faces, np.int64)
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or len(faces) == 0:
        raise ValueError("A mesh needs vertices (V, 3) and at least one face (F, 3).")
    if not (np.isfinite(vertices).all() and faces.min() >= 0 and faces.max() < len(vertices)):
        raise ValueError("A mesh's vertices must be finite, and its faces must name them.")
    mesh.vertices.flags.writeable = mesh.faces.flags.writeable = False
    used, renumbered = np.unique(faces.ravel(), return_inverse=True)
    own = [Mesh(vertices[used], renumbered.reshape(-1, 3))]
    return shapes_of(packed(own, own) if len(faces) <= _PLAIN_FACES else build_model(own))[0]


class Shelf:
    """Meshes in the common arrays that the kernels take. The arm's stay there, and others follow.

    A face's number breaks ties in depth. Here it depends on the scene alone, not on the stock.
    The first faces are no mesh's: they stand for nothing and for the planes.
    """

    def __init__(self, arm: Model) -> None:
        self.links = shapes_of(arm)
        self._resident = {id(level) for shape in self.links for level in shape.levels}
        self._ends = arm.vertices.shape[1], _RESERVED + len(arm.faces)
        self.vertices = np.array(arm.vertices, order="C")
        self.faces = np.pad(arm.faces, [(_RESERVED, 0), (0, 0)])
        self.normal_fields = np.pad(arm.normal_fields, [(_RESERVED, 0), (0, 0), (0, 0)])
        self.owners = np.arange(len(self.faces), dtype=np.uint32)
        """The part of each face that is packed."""

    def pack(self, levels: Sequence[Level], first_part: int = 0) -> tuple[Array, Array, Array]:
        """Vertices, faces and parts for `raster.draw`. They hold until the next call."""
        parts, (vertex, face) = [], self._ends
        for number, level in enumerate(levels, first_part):
            a, b, c, d = level.part
            if id(level) in self._resident:
                c, d = c + _RESERVED, d + _RESERVED
            else:
                a, b, c, d = vertex, vertex + b - a, face, face + d - c
                vertex, face = b, d
                if vertex > self.vertices.shape[1] or face > len(self.faces):
                    self._grow(vertex + vertex // 4, face + face // 4)
                self.vertices[:, a:b], self.faces[c:d], self.normal_fields[c:d] = level[:3]
            self.owners[c:d] = number
            parts.append((a, b, c, d))
        return self.vertices, self.faces, np.array(parts, np.int64).reshape(-1, 4)

    def _grow(self, vertices: int, faces: int) -> None:
        more = (0, max(faces - len(self.faces), 0))
        self.faces = np.pad(self.faces, [more, (0, 0)])
        self.normal_fields = np.pad(self.normal_fields, [more, (0, 0), (0, 0)])
        self.owners = np.pad(self.owners, more)
        more = (0, max(vertices - self.vertices.shape[1], 0))
        self.vertices = np.pad(self.vertices, [(0, 0), more])
