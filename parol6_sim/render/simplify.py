"""Simplify a mesh within a bound in metres.

A vertex may merge into a neighbour. Each vertex remembers the planes of all the original faces
around itself and around those that merged into it, and a merge is allowed only if the survivor
lies within the tolerance of every one of them. Vertices never move, so they all stay on the
original surface.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from parol6_core.arm.mesh import Mesh, edge_numbers, face_areas, unit
from parol6_core.kernels import kernel
from parol6_core.poses import Array

_NONE = -1


def simplified(mesh: Mesh, tolerances: Iterable[float]) -> Iterator[tuple[Array, Array]]:
    """For each of the rising `tolerances`: the faces left, and the vertex that each became."""
    vertices, faces = mesh.vertices, mesh.faces.copy()
    owners, planes = _planes(mesh)
    # Each vertex's planes form a linked list, so that a merge joins two lists in one step.
    order = np.argsort(owners, kind="stable")
    owners, planes = owners[order], planes[order]
    first = np.searchsorted(owners, np.arange(len(vertices)))
    last = np.searchsorted(owners, np.arange(len(vertices)), side="right") - 1
    following = np.arange(1, len(planes) + 1)
    following[last] = _NONE
    became = np.arange(len(vertices))
    for tolerance in tolerances:
        unsettled = np.ones(len(vertices), np.bool_)
        while unsettled.any():
            corners = np.argsort(faces.ravel(), kind="stable")
            starts = np.searchsorted(faces.ravel()[corners], np.arange(len(vertices) + 1))
            lists = (planes, first, last, following)
            merged = _merge_pass(vertices, faces, corners // 3, starts, lists, tolerance, unsettled)
            became = merged[became]
            faces = faces[faces[:, 0] != _NONE]
        yield faces.copy(), became


def _planes(mesh: Mesh) -> tuple[Array, Array]:
    """Vertex numbers (N,), and the planes (N, 4) that hold each of them."""
    vertices, faces = mesh
    normals = np.repeat(unit(face_areas(mesh)), 3, axis=0)
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    # Along a rim or a knife edge, the faces' own planes would let a vertex slide inwards
    # unnoticed. A plane that stands on the edge, square to the face, holds it there.
    edge = edge_numbers(faces).ravel()
    mean = np.linalg.norm([np.bincount(edge, column) for column in normals.T], axis=0) / 2
    sharp = ((np.bincount(edge) != 2) | (mean < 0.65))[edge]
    fences = unit(np.cross(vertices[end[sharp]] - vertices[start[sharp]], normals[sharp]))
    owners = np.concatenate([start, start[sharp], end[sharp]])
    normals = np.concatenate([normals, fences, fences])
    return owners, np.column_stack([normals, -(normals * vertices[owners]).sum(axis=1)])


@kernel
def _merge_pass(
    vertices: Array,
    faces: Array,
    fans: Array,
    starts: Array,
    lists: tuple[Array, Array, Array, Array],
    tolerance: float,
    unsettled: Array,
) -> Array:
    """Merge unsettled vertices into their best neighbours, and return where each vertex went.

    Faces that vanish become _NONE.
    """
    merged = np.arange(len(vertices))
    planes, first, last, following = lists
    grown = np.zeros(len(vertices), np.bool_)  # These have faces that `fans` does not list.
    for u in range(len(vertices)):
        if grown[u] or not unsettled[u]:
            continue
        unsettled[u] = False
        fan = fans[starts[u] : starts[u + 1]]
        best, least = _NONE, tolerance
        for face in fan:
            if faces[face, 0] == _NONE:
                continue
            v = faces[face, (_corner(faces, face, u) + 1) % 3]
            x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
            error, p = 0.0, first[u]
            while p != _NONE and error < least:
                gap = planes[p, 0] * x + planes[p, 1] * y + planes[p, 2] * z + planes[p, 3]
                error, p = max(error, abs(gap)), following[p]
            if error < least and not _folds(vertices, faces, fan, u, v, tolerance):
                best, least = v, error
        if best == _NONE:
            continue
        for face in fan:
            if faces[face, 0] == _NONE:
                continue
            vanishes = _corner(faces, face, best) != _NONE
            faces[face, _corner(faces, face, u)] = best
            for k in range(3):
                unsettled[faces[face, k]] = True
                if vanishes:
                    faces[face, k] = _NONE
        following[last[best]], last[best] = first[u], last[u]
        merged[u], grown[best] = best, True
    return merged


@kernel
def _corner(faces: Array, face: int, vertex: int) -> int:
    for k in range(3):
        if faces[face, k] == vertex:
            return k
    return _NONE


@kernel
def _folds(vertices: Array, faces: Array, fan: Array, u: int, v: int, tolerance: float) -> bool:
    """Whether moving u to v turns a face over, which could bridge a notch or a hole."""
    for face in fan:
        if faces[face, 0] == _NONE or _corner(faces, face, v) != _NONE:
            continue
        k = _corner(faces, face, u)
        a, b = faces[face, (k + 1) % 3], faces[face, (k + 2) % 3]
        ex, ey, ez = _from_to(vertices, a, b)
        ux, uy, uz = _from_to(vertices, a, u)
        vx, vy, vz = _from_to(vertices, a, v)
        base = ex * ex + ey * ey + ez * ez
        eu, ev = ex * ux + ey * uy + ez * uz, ex * vx + ey * vy + ez * vz
        # By Lagrange's identity: old normal . new normal, and the new normal's squared length.
        agreement = base * (ux * vx + uy * vy + uz * vz) - eu * ev
        area = base * (vx * vx + vy * vy + vz * vz) - ev * ev
        # A turned face that is far narrower than the tolerance cannot do harm.
        if agreement <= 0 and area > base * (tolerance / 4) ** 2:
            return True
    return False


@kernel
def _from_to(points: Array, a: int, b: int) -> tuple[float, float, float]:
    return points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
