"""Cover a mesh with a few convex pieces, since PyBullet collides moving bodies as convex.

The surface is cut by planes and each part is replaced by its hull. The pieces therefore hold
every point of the surface: they may report a contact too early, but never miss one.
"""

import numpy as np
from scipy.spatial import ConvexHull

from parol6_core.arm.mesh import Mesh
from parol6_core.poses import Array

MAX_PIECES = 16
_MIN_GAIN = 0.002  # A cut must free this share of the whole hull's volume.
_CUTS = np.linspace(0.1, 0.9, 9)


def hull(points: Array) -> Mesh:
    """The convex hull. Its faces are in no particular winding."""
    if len(points) < 4:  # Qhull needs a fourth point, even for a flat hull.
        points = np.vstack([points, points.mean(axis=0)])
    result = _hull(points)
    return Mesh(points[result.vertices], np.searchsorted(result.vertices, result.simplices))


def convex_pieces(mesh: Mesh) -> list[Mesh]:
    """Cut where it frees the most volume, until no cut is worth a piece."""
    whole = mesh.vertices[mesh.faces]
    worth = _MIN_GAIN * _volume(whole)
    parts = [(whole, *_best_cut(whole))]
    while len(parts) < MAX_PIECES:
        parts.sort(key=lambda part: part[1])
        triangles, gain, axis, level = parts[-1]
        if gain <= worth:
            break
        halves = [_clip(triangles, axis, level, side) for side in (1, -1)]
        parts[-1:] = [(half, *_best_cut(half)) for half in halves]
    return [hull(part[0].reshape(-1, 3)) for part in parts]


def _hull(points: Array) -> ConvexHull:
    return ConvexHull(points, qhull_options="QJ")  # Joggling lets flat parts through.


def _best_cut(triangles: Array) -> tuple[float, int, float]:
    """The volume that the best axis-aligned cut frees, its axis and its level."""
    # The choice needs no precision, and a millimetre grid drops most of a CAD mesh's detail.
    grid = np.round(triangles * 1000)
    grid = grid[(grid != np.roll(grid, 1, axis=1)).any(axis=2).all(axis=1)] / 1000
    best = (0.0, 0, 0.0)
    if len(grid) < 4:
        return best
    volume = _volume(grid)
    low, high = grid.min(axis=(0, 1)), grid.max(axis=(0, 1))
    for axis in np.flatnonzero(high - low > 0.01):
        for level in low[axis] + _CUTS * (high - low)[axis]:
            left = sum(_volume(_clip(grid, axis, level, side)) for side in (1, -1))
            best = max(best, (volume - left, int(axis), float(level)))
    return best


def _volume(triangles: Array) -> float:
    points = triangles.reshape(-1, 3)
    points = points[np.unique(points @ (1.0, np.pi, np.e**3), return_index=True)[1]]
    return _hull(points).volume if len(points) > 3 else 0.0


def _clip(triangles: Array, axis: int, level: float, side: int) -> Array:
    """The part of triangles (N, 3, 3) on one side of a plane, as triangles."""
    height = side * (triangles[..., axis] - level)
    inside = height > 0
    count = inside.sum(axis=1)
    kept = [triangles[count == 3]]
    for corners_inside in (1, 2):
        chosen = count == corners_inside
        # Put the corner that is alone on its side first.
        first = (inside[chosen] == (corners_inside == 1)).argmax(axis=1)
        order = (first[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[chosen], order[..., None], 1).swapaxes(0, 1)
        ha, hb, hc = np.take_along_axis(height[chosen], order, 1).T[..., None]
        ab, ac = a + (b - a) * ha / (ha - hb), a + (c - a) * ha / (ha - hc)
        fans = [(a, ab, ac)] if corners_inside == 1 else [(ab, b, c), (ab, c, ac)]
        kept += [np.stack(fan, axis=1) for fan in fans]
    return np.concatenate(kept)
