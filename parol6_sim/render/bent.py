"""The rasteriser behind a distorting lens.

Vertices go exactly where the lens puts them, and faces are halved until their edges are too short
to bend visibly. So each pixel is drawn at its own centre, and no picture is ever resampled.

Whether an edge is halved depends on its two ends alone. The faces on both sides therefore agree,
and no cracks open.
"""

import numpy as np
from numba import uint64

from parol6_core.kernels import inlined, kernel
from parol6_core.poses import Array
from parol6_sim.render import raster
from parol6_sim.render.optics import Distortion, distort
from parol6_sim.render.raster import DEPTH_SCALE, Lens
from parol6_sim.render.shade import Triple

Bounds = tuple[float, float, float, float]
_MAX_ZOOM = 3.0  # More than any lens enlarges a part of its picture.
_MAX_ROUNDS = 200  # Far more than an edge across the near plane takes. It ends a run on NaN.


@kernel
def draw_bent(
    keys: Array,
    vertices: Array,
    faces: Array,
    parts: Array,
    T_camera_parts: Array,
    lens: Lens,
    distortion: Distortion,
    bounds: Bounds,
    straight_px: float,
) -> None:
    """As `raster.draw`. `bounds` and `straight_px` are those of `Optics`, in the keys' pixels."""
    height, width = keys.shape
    pinhole = Lens(lens.fx, lens.fy, 0.0, 0.0, lens.near)
    for i in range(len(parts)):
        xs, ys, zs = raster.coordinates(vertices, parts[i, 0], parts[i, 1])
        own, T = faces[parts[i, 2] : parts[i, 3]], T_camera_parts[i]
        x, y, w, _ = raster.project(xs, ys, zs, T, pinhole, width, height)
        if raster.all_within(w, DEPTH_SCALE / lens.near):
            origins = _all(own)
        else:
            x, y, w, own, origins = raster.clip(xs, ys, zs, own, T, pinhole)
        chosen = raster.facing(own, _all(own), x, y)
        u, v = np.empty(len(x)), np.empty(len(x))
        distort(x, y, u, v, lens, distortion)
        for _ in range(_MAX_ROUNDS):
            short, long = _by_length(own, chosen, x, y, u, v, straight_px, keys)
            short = raster.facing(own, short, u, v)
            raster.cover(keys, own, short, u, v, w, origins[short], parts[i, 2])
            if len(long) == 0:
                break
            x, y, w, u, v, own, origins = _halved(own, long, origins, x, y, w, u, v, bounds)
            new = len(x) // 4 * 3
            distort(x[new:], y[new:], u[new:], v[new:], lens, distortion)
            chosen = _all(own)


@inlined
def _all(faces: Array) -> Array:
    numbers = np.empty(len(faces), np.uint32)
    for i in range(len(faces)):
        numbers[i] = i
    return numbers


@inlined
def _squared(x: Array, y: Array, u: Array, v: Array, a: int, b: int) -> float:
    """An edge's squared length. It is capped by that in the pinhole, so halving always ends."""
    pinhole = (x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2
    return min((u[a] - u[b]) ** 2 + (v[a] - v[b]) ** 2, _MAX_ZOOM**2 * pinhole)


@inlined
def _sides(x: Array, y: Array, u: Array, v: Array, a: int, b: int, c: int) -> Triple:
    return _squared(x, y, u, v, a, b), _squared(x, y, u, v, b, c), _squared(x, y, u, v, c, a)


@kernel
def _by_length(
    faces: Array, chosen: Array, x: Array, y: Array, u: Array, v: Array, limit: float, keys: Array
) -> tuple[Array, Array]:
    """Of the chosen faces, the short ones that may hold a pixel centre, and the long ones."""
    (height, width), cells = keys.shape, np.empty(len(u), np.uint32)
    for i in range(len(u)):
        cells[i] = raster.cell(u[i], v[i], width, height)
    short, long = np.empty(len(chosen) + 1, np.uint32), np.empty(len(chosen) + 1, np.uint32)
    shorts = longs = uint64(0)
    for face in chosen:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        over = max(_sides(x, y, u, v, a, b, c)) > limit**2
        short[shorts] = long[longs] = face
        shorts += uint64((not over) & raster.around_a_centre(cells[a], cells[b], cells[c]))
        longs += uint64(over)
    return short[:shorts], long[:longs]


@kernel
def _halved(
    faces: Array,
    chosen: Array,
    origins: Array,
    x: Array,
    y: Array,
    w: Array,
    u: Array,
    v: Array,
    bounds: Bounds,
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """Cut the faces that reach into the picture at the middle of their longest edge.

    The new vertices come last, without their u and v. Inverse depth is linear in x and y.
    """
    count = uint64(0)
    for face in chosen:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        across = (max(x[a], x[b], x[c]) >= bounds[0]) & (min(x[a], x[b], x[c]) <= bounds[2])
        down = (max(y[a], y[b], y[c]) >= bounds[1]) & (min(y[a], y[b], y[c]) <= bounds[3])
        chosen[count] = face
        count += uint64(across & down)
    n = np.int64(count)
    new = np.empty((5, 4 * n))
    halves, came_from = np.empty((2 * n, 3), np.uint32), np.empty(2 * n, np.uint32)
    for i in range(n):
        face = chosen[i]
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ab, bc, ca = _sides(x, y, u, v, a, b, c)
        if ab < max(bc, ca):
            a, b, c = (b, c, a) if bc >= ca else (c, a, b)
        for k, old in enumerate((a, b, c)):
            at = uint64(3 * i + k)
            new[0, at], new[1, at], new[2, at] = x[old], y[old], w[old]
            new[3, at], new[4, at] = u[old], v[old]
        middle = uint64(3 * n + i)
        new[0, middle], new[1, middle] = (x[a] + x[b]) / 2, (y[a] + y[b]) / 2
        new[2, middle] = (w[a] + w[b]) / 2
        halves[2 * i, 0], halves[2 * i, 1], halves[2 * i, 2] = 3 * i, middle, 3 * i + 2
        halves[2 * i + 1, 0], halves[2 * i + 1, 1], halves[2 * i + 1, 2] = (
            middle,
            3 * i + 1,
            3 * i + 2,
        )
        came_from[2 * i] = came_from[2 * i + 1] = origins[face]
    return new[0], new[1], new[2], new[3], new[4], halves, came_from
