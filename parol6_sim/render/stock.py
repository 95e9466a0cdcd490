"""A scene's meshes at their levels of detail, prepared once and packed anew for each picture."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parol6_core.arm.mesh import Mesh
from parol6_core.poses import Array
from parol6_sim.render.detail import TOLERANCES_M, Model, build_model, packed

_PLAIN_FACES = 2000  # Up to here, simplifying a mesh costs more than it can save.
_MAX_MESHES, _MAX_FACES = 512, 1_000_000


class Level(NamedTuple):
    """As in `detail.Model`."""

    vertices: Array
    faces: Array
    normal_fields: Array


class Shape(NamedTuple):
    levels: list[Level]
    """One for each of `detail.TOLERANCES_M`."""
    sphere: Array


def shapes_of(model: Model) -> list[Shape]:
    shapes = []
    for parts, sphere in zip(model.parts, model.spheres, strict=True):
        levels = [
            Level(model.vertices[:, a:b], model.faces[c:d], model.normal_fields[c:d])
            for a, b, c, d in parts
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


def pack(levels: Sequence[Level], skipped: int = 0) -> tuple[Array, Array, Array]:
    """Vertices, faces and parts for `raster.draw`, with the first `skipped` faces left unused.

    A face's number breaks ties in depth. Here it depends on the scene alone, not on the stock.
    """
    ranges, vertex, face = [], 0, skipped
    for level in levels:
        ranges.append((vertex, vertex + level.vertices.shape[1], face, face + len(level.faces)))
        _, vertex, _, face = ranges[-1]
    vertices = [np.empty((3, 0), np.float32), *(level.vertices for level in levels)]
    faces = [np.zeros((skipped, 3), np.uint32), *(level.faces for level in levels)]
    return (
        np.concatenate(vertices, axis=1, out=np.empty((3, vertex), np.float32)),
        np.concatenate(faces),
        np.array(ranges, np.int64).reshape(-1, 4),
    )
