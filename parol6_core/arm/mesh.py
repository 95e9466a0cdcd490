"""Triangle meshes, from files and from URDF shapes. trimesh is imported late: it is slow to."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parol6_core.arm.urdf import MAX_LENGTH_M, Shape
from parol6_core.errors import Refusal
from parol6_core.files import read_bytes
from parol6_core.poses import Array, transform

MAX_MESH_BYTES = 100_000_000
MAX_TRIANGLES = 1_000_000
MIN_SIZE_M = 0.001
_SECTIONS = 64


class Mesh(NamedTuple):
    """Vertices (V, 3) in metres, and faces (F, 3) that run anticlockwise seen from outside."""

    vertices: Array
    faces: Array


def face_areas(mesh: Mesh) -> Array:
    """Each face's outward normal (F, 3), with twice the face's area as its length."""
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    return np.cross(b - a, c - a)


def bounding_sphere(mesh: Mesh) -> tuple[Array, float]:
    """The centre and radius of a sphere that holds the mesh."""
    centre = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    return centre, float(np.linalg.norm(mesh.vertices - centre, axis=1).max())


def unit(vectors: Array) -> Array:
    """Vectors scaled to length 1. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def edge_numbers(faces: Array) -> Array:
    """(F, 3): a number for the edge from each corner to the next, shared by its faces."""
    ends = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)]), axis=0)
    keys = ends[0] * (faces.max() + 1) + ends[1]
    return np.unique(keys.ravel(), return_inverse=True)[1].reshape(-1, 3)


def join(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(
        np.concatenate([np.empty((0, 3)), *(mesh.vertices for mesh in meshes)]),
        np.concatenate([np.empty((0, 3), np.int64), *faces]),
    )


def read_mesh(path: Path, scale: Sequence[float] = (1.0, 1.0, 1.0)) -> Mesh:
    """An STL or OBJ file, checked, with shared vertices and outward faces."""
    import trimesh

    kind = path.suffix.lower().lstrip(".")
    if kind not in ("stl", "obj"):
        raise Refusal(f"{path} is not an STL or OBJ file. Export the mesh as STL.")
    content = io.BytesIO(read_bytes(path, MAX_MESH_BYTES))
    broken = f"{path} is not a whole {kind.upper()} mesh. Export or download it again."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            corners = trimesh.load(content, kind, force="mesh", process=False).triangles
    except Exception as error:  # trimesh's readers raise whatever the damage leads them to.
        raise Refusal(broken) from error
    if len(corners) == 0 or not np.isfinite(corners).all():
        raise Refusal(broken)
    if len(corners) > MAX_TRIANGLES:
        raise Refusal(f"{path} has over {MAX_TRIANGLES:,} triangles. Export it more coarsely.")
    corners = corners * scale
    size = np.ptp(corners.reshape(-1, 3), axis=0).max()
    if size < MIN_SIZE_M or np.abs(corners).max() > MAX_LENGTH_M:
        raise Refusal(
            f"{path} is {size:.4g} m across and reaches {np.abs(corners).max():.4g} m from its "
            "origin. Export it in metres, in its link's frame."
        )
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners))
    faces = mesh.faces[(mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1)]
    if len(faces) == 0:
        raise Refusal(broken)
    vertices = np.array(mesh.vertices)
    return Mesh(vertices, _facing_out(vertices, np.array(faces, np.int64)))


def _facing_out(vertices: Array, faces: Array) -> Array:
    """The renderers skip faces that point away, so turn round the parts that are inside out.

    A part that is open or wound both ways has no outside, and gets both sides.
    """
    import trimesh

    edges = trimesh.geometry.faces_to_edges(faces)
    part = trimesh.graph.connected_component_labels(edges, len(vertices))[faces[:, 0]]
    corners = vertices[faces]
    volume = np.bincount(part, np.linalg.det(corners - vertices.mean(axis=0)))
    faces = np.where((volume < 0)[part, None], faces[:, ::-1], faces)
    # In a sound part, every edge is run as often forwards as backwards.
    edge = edge_numbers(faces)
    balance = np.bincount(edge.ravel(), np.sign(np.roll(faces, -1, axis=1) - faces).ravel())
    unsound = np.isin(part, part[balance[edge].any(axis=1)])
    return np.concatenate([faces, faces[unsound, ::-1]])


def shape_mesh(shape: Shape) -> Mesh:
    """A URDF shape in its link's frame."""
    import trimesh

    if shape.file is not None:
        mesh = read_mesh(shape.file, shape.size)
    elif shape.kind == "box":
        mesh = trimesh.creation.box(shape.size)
    elif shape.kind == "cylinder":
        mesh = trimesh.creation.cylinder(*shape.size, sections=_SECTIONS)
    elif shape.kind == "capsule":
        mesh = trimesh.creation.capsule(shape.size[1], shape.size[0], count=[8, 8])
    else:
        mesh = trimesh.creation.icosphere(subdivisions=3, radius=shape.size[0])
    return Mesh(transform(shape.T_link_shape, mesh.vertices), np.array(mesh.faces, np.int64))
