"""Cast shadows, from a map of the heights that each light meets first."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from parol6_core.poses import Array
from parol6_sim.render.batch import HALF, ONE, ZERO, Record
from parol6_sim.render.raster import DEPTH_SCALE, FACE_BITS, Lens, draw, inlined, kernel
from parol6_sim.render.shade import dot

REACH_M = 2.0
"""Things cast shadows up to this far from the light's line through the base."""

_BORDER = 3  # Empty texels. A look-up beyond the map is moved onto them.
# The rasteriser has only perspective, so the map is shrunk and drawn from 10,000 widths away.
# Rays are then parallel, and inverse depth is linear in height, to a hundredth of a texel.
_DISTANCE, _WIDTH = 0.01, 1e-6
_LIFT = np.float32(1.5)  # Texels along the normal: as far as the filter reaches.
_BIAS = np.float32(0.5)
_EMPTY = np.float32(-1e9)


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
            height = np.float32(np.int32((keys[row, i] >> FACE_BITS) - level)) * np.float32(
                per_step
            )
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


@kernel
def find_shadow(b: Record, count: int, T: Array, maps: Array, number: int) -> None:
    """Set `lit` from a map, where T takes the camera's frame to the map's."""
    across, down, deep = (
        (T[0, 0], T[0, 1], T[0, 2]),
        (T[1, 0], T[1, 1], T[1, 2]),
        (T[2, 0], T[2, 1], T[2, 2]),
    )
    u0, v0, depth0 = T[0, 3] + HALF, T[1, 3] + HALF, T[2, 3]
    lift, last = _LIFT / np.sqrt(dot(deep, deep)), np.float32(maps.shape[2] - 2)
    for i in range(count):
        up, z = lift * b.lift[i], b.z[i]
        p = b.x[i] * z + b.nx[i] * up, b.y[i] * z + b.ny[i] * up, z + b.nz[i] * up
        u, v = dot(across, p) + u0, dot(down, p) + v0
        b.map_u[i] = min(u, last) if u > ONE else ONE  # Inside the map even for NaN.
        b.map_v[i] = min(v, last) if v > ONE else ONE
        b.map_height[i] = _BIAS - dot(deep, p) - depth0
    for i in range(count):
        column, row = uint64(np.int32(b.map_u[i])), uint64(np.int32(b.map_v[i]))
        height = b.map_height[i]
        if height >= maps[uint64(number), 1, row, column]:
            b.lit[i] = ONE
            continue
        weights_u = _spline(b.map_u[i] - np.float32(np.int32(column)))
        weights_v = _spline(b.map_v[i] - np.float32(np.int32(row)))
        lit = ZERO
        for j in range(3):
            for k in range(3):
                met = maps[uint64(number), 0, row + uint64(j - 1), column + uint64(k - 1)]
                lit += weights_v[j] * weights_u[k] * np.float32(height >= met)
        b.lit[i] = lit


@inlined
def _spline(t: float) -> tuple[float, float, float]:
    """The weights of three texels, for a point that lies `t` of the way across the middle one."""
    before, after = HALF * (ONE - t) * (ONE - t), HALF * t * t
    return before, ONE - before - after, after
