"""Each link at several levels of detail, packed for the rasteriser."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from parol6_core.arm.body import Body
from parol6_core.arm.mesh import Mesh, bounding_sphere, face_areas, shape_mesh, unit
from parol6_core.cache import cache_path, cached_arrays
from parol6_core.camera import View
from parol6_core.poses import Array
from parol6_sim.render.simplify import simplified
from parol6_sim.render.visibility import seen_vertices

# The finest level only merges faces that are flat to a micrometre.
TOLERANCES_M = np.array([1e-6, *(25e-6 * 2 ** (np.arange(13) / 2))])
_SLIVER_M = 1e-5
_CREASE = np.cos(np.radians(40))


class Model(NamedTuple):
    """All links and levels in one set of arrays."""

    vertices: Array
    """(3, V) float32, in their link's frame."""
    faces: Array
    """(F, 3) uint32, counted from the part's first vertex."""
    normal_fields: Array
    """(F, 3, 4) float32: takes a point (x, y, z, 1) on the face to its smooth normal."""
    parts: Array
    """(links, levels, 4): first vertex, end vertex, first face and end face."""
    spheres: Array
    """(links, 4): the centre and radius of a sphere around each link."""


def load_model(body: Body) -> Model:
    path = cache_path("model.npz", body.digest, [load_model, simplified, seen_vertices, shape_mesh])
    notice = "Preparing the renderer for this geometry (first use only)."
    return Model(**cached_arrays(path, lambda: build_model(body.meshes)._asdict(), notice))


def build_model(meshes: list[Mesh]) -> Model:
    return packed(meshes, [part for mesh in meshes for part in levels(mesh)])


def packed(meshes: list[Mesh], parts: list[Mesh]) -> Model:
    """The model of meshes whose levels, equally many for each, are `parts`."""
    sizes = np.array([(len(part.vertices), len(part.faces)) for part in parts])
    ends = sizes.cumsum(axis=0)
    return Model(
        np.ascontiguousarray(np.concatenate([part.vertices for part in parts]).T, np.float32),
        np.concatenate([part.faces for part in parts]).astype(np.uint32),
        np.concatenate([normal_fields(part) for part in parts]).astype(np.float32),
        np.stack([ends - sizes, ends], axis=2).reshape(len(meshes), -1, 4),
        np.array([np.append(*bounding_sphere(mesh)) for mesh in meshes]),
    )


def pixel_sizes(centres: Array, radii: Array, view: View) -> Array:
    """For spheres in the camera's frame, the least length in each that can span a pixel."""
    nearest = np.maximum(centres[..., 2] - radii, view.near)
    # Away from the optical axis, a step looks larger by the secant of the angle.
    tangent = (np.linalg.norm(centres[..., :2], axis=-1) + radii) / nearest
    pixel = nearest / (max(view.camera.fx, view.camera.fy) * np.sqrt(1 + tangent**2))
    # The near plane may cut a mesh open, and only the finest level has its inside.
    return np.where(nearest > view.near, pixel, 0.0)


def coarsest_level(allowed_m: Array) -> Array:
    return np.maximum(np.searchsorted(TOLERANCES_M, allowed_m, side="right") - 1, 0)


def levels(mesh: Mesh) -> Iterator[Mesh]:
    """A mesh for each tolerance. All but the finest also lose the faces that lie hidden inside."""
    seen = seen_vertices(mesh)
    for level, (faces, became) in enumerate(simplified(mesh, TOLERANCES_M)):
        if level > 0:
            faces = faces[np.isin(faces, became[seen]).any(axis=1)]
        used, renumbered = np.unique(faces.ravel(), return_inverse=True)
        yield Mesh(mesh.vertices[used], renumbered.reshape(-1, 3))


def normal_fields(mesh: Mesh) -> Array:
    """For each face, the affine map from position to the blend of its corners' normals."""
    corners, normals = mesh.vertices[mesh.faces], corner_normals(mesh)
    areas = face_areas(mesh)
    opposite = np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
    squared = (areas * areas).sum(axis=1)
    # Across a sliver the blend would be too steep for single precision, so it stays flat.
    wide = squared > _SLIVER_M**2 * (opposite * opposite).sum(axis=2).max(axis=1)
    gradients = np.cross(areas[:, None], opposite) / np.where(wide, squared, np.inf)[:, None, None]
    slopes = np.einsum("fci,fcj->fij", normals, gradients)
    offsets = normals.mean(axis=1) - np.einsum("fij,fj->fi", slopes, corners.mean(axis=1))
    return np.concatenate([slopes, offsets[..., None]], axis=2)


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
