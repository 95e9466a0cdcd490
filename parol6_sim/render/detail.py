"""Each link at several levels of detail, packed for the rasteriser."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from parol6_core.arm.body import Body
from parol6_core.arm.mesh import Mesh, bounding_sphere, face_areas, shape_mesh, unit
from parol6_core.cache import cache_path, cached_arrays
from parol6_core.poses import Array
from parol6_sim.render.simplify import simplified
from parol6_sim.render.visibility import seen_vertices

# The finest level only merges faces that are flat to a micrometre.
TOLERANCES_M = np.array([1e-6, *(25e-6 * 2 ** (np.arange(13) / 2))])
_CREASE = np.cos(np.radians(40))


class Model(NamedTuple):
    """All links and levels in one set of arrays. Part = link * levels + level."""

    vertices: Array
    """(3, V) float32, in their link's frame."""
    faces: Array
    """(F, 3) uint32, counted from the part's first vertex."""
    normals: Array
    """(F, 3, 3) float32: a unit normal for each corner."""
    vertex_starts: Array
    face_starts: Array
    spheres: Array
    """(links, 4): the centre and radius of a sphere around each link."""


def load_model(body: Body) -> Model:
    path = cache_path("model.npz", body.digest, [load_model, simplified, seen_vertices, shape_mesh])
    notice = "Preparing the renderer for this geometry (first use only)."
    return Model(**cached_arrays(path, lambda: build_model(body.meshes)._asdict(), notice))


def build_model(meshes: list[Mesh]) -> Model:
    parts = [part for mesh in meshes for part in levels(mesh)]
    return Model(
        np.ascontiguousarray(np.concatenate([part.vertices for part in parts]).T, np.float32),
        np.concatenate([part.faces for part in parts]).astype(np.uint32),
        np.concatenate([corner_normals(part) for part in parts]).astype(np.float32),
        np.cumsum([0] + [len(part.vertices) for part in parts]),
        np.cumsum([0] + [len(part.faces) for part in parts]),
        np.array([np.append(*bounding_sphere(mesh)) for mesh in meshes]),
    )


def levels(mesh: Mesh) -> Iterator[Mesh]:
    """A mesh for each tolerance. All but the finest also lose the faces that lie hidden inside."""
    seen = seen_vertices(mesh)
    for level, (faces, became) in enumerate(simplified(mesh, TOLERANCES_M)):
        if level > 0:
            faces = faces[np.isin(faces, became[seen]).any(axis=1)]
        used, renumbered = np.unique(faces.ravel(), return_inverse=True)
        yield Mesh(mesh.vertices[used], renumbered.reshape(-1, 3))


def corner_normals(mesh: Mesh) -> Array:
    """(F, 3, 3): the mean normal, by area, of the faces that meet at a corner with no crease."""
    areas = face_areas(mesh)
    normals = unit(areas)
    corners = np.arange(mesh.faces.size)
    shape = (len(corners), len(mesh.vertices))
    at_vertex = csr_matrix((np.ones(len(corners)), (corners, mesh.faces.ravel())), shape)
    own, other = (at_vertex @ at_vertex.T).nonzero()
    smooth = np.einsum("ij,ij->i", normals[own // 3], normals[other // 3]) > _CREASE
    own, other = own[smooth], other[smooth]
    sums = [np.bincount(own, column[other // 3], len(corners)) for column in areas.T]
    return unit(np.stack(sums, axis=1)).reshape(-1, 3, 3)
