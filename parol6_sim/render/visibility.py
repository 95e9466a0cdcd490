"""Which parts of a link can be seen from outside. Over half of the CAD's faces cannot."""

import numpy as np

from parol6_core.arm.mesh import Mesh, bounding_sphere
from parol6_core.poses import Array, inverse, look_at
from parol6_sim.render.raster import FACE_MASK, Lens, draw

_VIEWS = 120
_SIDE_PX = 400
_DISTANCE = 10  # In radii: far enough for nearly parallel rays.


def seen_vertices(mesh: Mesh) -> Array:
    """Whether each vertex belongs to a face that shows in some picture taken from all round."""
    centre, radius = bounding_sphere(mesh)
    # Scaled to a unit sphere, every mesh gets the same resolution of depth.
    vertices = np.ascontiguousarray(((mesh.vertices - centre) / radius).T, np.float32)
    faces = mesh.faces.astype(np.uint32)
    middle = _SIDE_PX / 2
    lens = Lens(middle * _DISTANCE, middle * _DISTANCE, middle, middle, 1.0)
    whole = np.array([[0, len(mesh.vertices), 0, len(faces)]])
    shown = np.zeros(len(faces), bool)
    for direction in _spread_directions(_VIEWS):
        T_camera_link = inverse(look_at(direction * _DISTANCE, np.zeros(3), (0.3, 0.2, 1.0)))
        keys = np.zeros((_SIDE_PX, _SIDE_PX), np.int64)
        draw(keys, vertices, faces, whole, T_camera_link[None], lens)
        shown[keys[keys > 0] & FACE_MASK] = True
    return np.isin(np.arange(len(mesh.vertices)), mesh.faces[shown])


def _spread_directions(count: int) -> Array:
    """Unit vectors on a Fibonacci spiral."""
    steps = np.arange(count) + 0.5
    z, azimuth = 1 - 2 * steps / count, np.pi * (1 + 5**0.5) * steps
    across = np.sqrt(1 - z * z)
    return np.column_stack([across * np.cos(azimuth), across * np.sin(azimuth), z])
