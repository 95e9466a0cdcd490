"""Cast shadows, from a map of the heights that each light meets first."""

from typing import NamedTuple

import numpy as np
from numba import int32, uint64

from parol6_core.kernels import borrowing, inlined, kernel
from parol6_core.poses import Array
from parol6_sim.render.batch import HALF, ONE, ZERO, Record, single
from parol6_sim.render.raster import DEPTH_SCALE, FACE_BITS, Lens, draw
from parol6_sim.render.shade import Triple, dot

REACH_M = 2.0
"""Things cast shadows up to this far from the light's line through the base."""

_BORDER = 3  # Empty texels. A look-up beyond the map is moved onto them.
# The rasteriser has only perspective, so the map is shrunk and drawn from 10,000 widths away.
# Rays are then parallel, and inverse depth is linear in height, to a hundredth of a texel.
_DISTANCE, _WIDTH = 0.01, 1e-6
_LIFT = single(1.5)  # Texels along the normal: as far as the filter reaches.
_BIAS = single(0.5)
_EMPTY = single(-1e9)


class Casters(NamedTuple):
    """Meshes as `raster.draw` takes them."""

    vertices: Array
    faces: Array
    parts: Array
    T_base_parts: Array


@kernel
def frame_of(to_light: Array, spheres: Array, side: int) -> Array:
    """(4, 4): takes the base's frame to column, row and depth in a map that holds the spheres."""
    T = np.eye(4)
    T[2, :3] = -to_light
    other = np.array([1.0, 0.0, 0.0]) if abs(to_light[0]) < 0.7 else np.array([0.0, 1.0, 0.0])
    T[0, :3] = np.cross(other, T[2, :3])
    T[0, :3] /= np.sqrt((T[0, :3] ** 2).sum())
    T[1, :3] = np.cross(T[2, :3], T[0, :3])
    low, high = np.full(2, REACH_M), np.full(2, -REACH_M)
    for x, y, z, radius in spheres:
        for k in range(2):
            centre = T[k, 0] * x + T[k, 1] * y + T[k, 2] * z
            low[k] = max(min(low[k], centre - radius), -REACH_M)
            high[k] = min(max(high[k], centre + radius), REACH_M)
    per_m = (side - 2 * _BORDER - 1) / max(high[0] - low[0], high[1] - low[1])
    T[:3] *= per_m
    T[0, 3], T[1, 3] = _BORDER - low[0] * per_m, _BORDER - low[1] * per_m
    return T


def draw_map(heights: Array, keys: Array, casters: Casters, T_map_base: Array) -> None:
    """Fill `heights` (2, side, side): the map, and the highest texel around each of its own."""
    texel = _WIDTH / len(keys)
    T = T_map_base @ casters.T_base_parts * texel
    T[:, 2, 3] += _DISTANCE
    keys.fill(0)
    draw(keys, *casters[:3], T, Lens(_DISTANCE / texel, _DISTANCE / texel, 0.0, 0.0, _DISTANCE / 2))
    _heights(heights[0], heights[1], keys, _DISTANCE**2 / DEPTH_SCALE / texel)


@kernel
def _heights(heights: Array, highest: Array, keys: Array, per_step: float) -> None:
    side, level = len(keys), np.int64(DEPTH_SCALE / _DISTANCE)
    for row in range(side):
        for i in range(side):
            height = single(np.int32((keys[row, i] >> FACE_BITS) - level)) * single(per_step)
            heights[row, i] = height if keys[row, i] else _EMPTY
    heights[:_BORDER] = heights[-_BORDER:] = _EMPTY
    heights[:, :_BORDER] = heights[:, -_BORDER:] = _EMPTY
    line = np.empty(side, np.float32)
    for row in range(side - 2):
        above, middle, below, out = (
            heights[row],
            heights[row + 1],
            heights[row + 2],
            highest[row + 1],
        )
        for i in range(side):
            line[i] = max(above[i], middle[i], below[i])
        for i in range(side - 2):
            out[i + 1] = max(line[i], line[i + 1], line[i + 2])


@borrowing
def find_shadow(b: Record, count: int, T: Array, maps: Array, number: int) -> None:
    """Set `lit` from a map, where T takes the camera's frame to the map's.

    Its last row is a plane, below which no shadow falls.
    """
    upward, clearance = (T[3, 0], T[3, 1], T[3, 2]), T[3, 3]
    across, down, deep = (
        (T[0, 0], T[0, 1], T[0, 2]),
        (T[1, 0], T[1, 1], T[1, 2]),
        (T[2, 0], T[2, 1], T[2, 2]),
    )
    u0, v0, depth0, side = T[0, 3] + HALF, T[1, 3] + HALF, T[2, 3], maps.shape[2]
    lift, last = _LIFT / np.sqrt(dot(deep, deep)), single(side - 2)
    for i in range(count):
        up, z = lift * b.lift[i], b.z[i]
        p = b.x[i] * z + b.nx[i] * up, b.y[i] * z + b.ny[i] * up, z + b.nz[i] * up
        u, v = dot(across, p) + u0, dot(down, p) + v0
        u, v = min(u, last) if u > ONE else ONE, min(v, last) if v > ONE else ONE  # Also for NaN.
        b.map_u[i], b.map_v[i] = u - np.floor(u), v - np.floor(v)
        reached = dot(upward, p) + clearance > 0
        b.map_height[i] = _BIAS - dot(deep, p) - depth0 if reached else -_EMPTY
        b.at0[i], b.texel[i] = int32(v) * side + int32(u), 0
    heights, highest = maps[number, 0].flat, maps[number, 1].flat
    for i in range(count):
        height, corner, hidden = b.map_height[i], b.at0[i] - side - 1, 0
        if height >= highest[b.at0[i]]:  # Most samples lie above all nine texels around them.
            continue
        for j in range(3):
            for k in range(3):
                hidden |= (height < heights[uint64(corner + j * side + k)]) << 3 * j + k
        b.texel[i] = hidden
    for i in range(count):
        columns, rows, hidden = _spline(b.map_u[i]), _spline(b.map_v[i]), b.texel[i]
        shade = _sum(columns, hidden), _sum(columns, hidden >> 3), _sum(columns, hidden >> 6)
        b.lit[i] = ONE - dot(rows, shade)


@inlined
def _sum(weights: Triple, bits: int) -> float:
    """Of the weights whose bit is set."""
    first, second = weights[0] if bits & 1 else ZERO, weights[1] if bits & 2 else ZERO
    return first + second + (weights[2] if bits & 4 else ZERO)


@inlined
def _spline(t: float) -> Triple:
    """The weights of three texels, for a point that lies `t` of the way across the middle one."""
    before, after = HALF * (ONE - t) * (ONE - t), HALF * t * t
    return before, ONE - before - after, after
