"""Turn the rasteriser's keys into colour, depth and mask.

As in the rasteriser, the work is split into flat loops. The ones with divisions and square
roots have no look-ups, so they vectorise.
"""

import numpy as np
from numba import uint64

from parol6_core.kernels import inlined, kernel
from parol6_core.poses import Array
from parol6_sim.render.look import AMBIENT, ARM_GREY, FILL, SUN
from parol6_sim.render.raster import DEPTH_SCALE, FACE_BITS, FACE_MASK, Lens

_HIGHLIGHT = 0.08
_BATCH = 2048  # Pixels. Their working arrays stay in the processor's cache.

Triple = tuple[float, float, float]


@kernel
def shade(
    keys: Array,
    box: Array,
    backdrop: Array,
    images: tuple[Array, Array, Array],
    normal_fields: Array,
    parts: Array,
    T_camera_links: Array,
    sun: Triple,
    lens: Lens,
) -> None:
    """Paint the pixels in `box` whose key is above the backdrop's, and clear all its keys.

    `parts` and `T_camera_links` are as they were drawn. An empty depth or mask image is left out.
    """
    color, depth, mask = images
    size = _BATCH + keys.shape[1] + 1
    rows, columns = np.empty(size, np.uint32), np.empty(size, np.uint32)
    found = np.empty(size, np.int64)
    row = box[1]
    while row < box[3]:
        count = uint64(0)
        while row < box[3] and count < _BATCH:
            count = _collect(keys[row], backdrop[row], row, box, rows, columns, found, count)
            row += 1
        x, y, z = _points(rows[:count], columns[:count], found[:count], lens)
        links, normals = _normals(found[:count], x, y, z, normal_fields, parts, T_camera_links)
        grey = _lit(normals[0], normals[1], normals[2], x, y, z, sun)
        for i in range(count):
            v, u = rows[i], columns[i]
            color[v, u, 0] = color[v, u, 1] = color[v, u, 2] = grey[i]
            if depth.size:
                depth[v, u] = np.uint16(1000 * z[i] + 0.5)
            if mask.size:
                mask[v, u] = links[i] + 1


@inlined
def _collect(
    keys: Array,
    backdrop: Array,
    row: int,
    box: Array,
    rows: Array,
    columns: Array,
    found: Array,
    count: int,
) -> int:
    for column in range(uint64(box[0]), uint64(box[2])):
        key = keys[column]
        if key != 0:
            keys[column] = 0
            rows[count], columns[count], found[count] = row, column, key
            count += uint64(key > backdrop[column])
    return count


@kernel
def _points(rows: Array, columns: Array, keys: Array, lens: Lens) -> tuple[Array, Array, Array]:
    """The surface points in the camera's frame."""
    x, y, z = np.empty(len(keys)), np.empty(len(keys)), np.empty(len(keys))
    per_column, per_row = 1 / lens.fx, 1 / lens.fy
    for i in range(len(keys)):
        depth = DEPTH_SCALE / (keys[i] >> FACE_BITS)
        x[i] = (columns[i] - lens.cx) * per_column * depth
        y[i], z[i] = (rows[i] - lens.cy) * per_row * depth, depth
    return x, y, z


@kernel
def _normals(
    keys: Array, x: Array, y: Array, z: Array, fields: Array, parts: Array, T: Array
) -> tuple[Array, Array]:
    """Each point's link, and its normal (3, N) in the camera's frame, of any length."""
    links, normals = np.zeros(len(keys), np.uint8), np.empty((3, len(keys)))
    for start in parts[1:, 2]:
        for i in range(len(keys)):
            links[i] += keys[i] & FACE_MASK >= start
    for i in range(len(keys)):
        link, face = links[i], uint64(keys[i] & FACE_MASK)
        right = T[link, 0, 0], T[link, 0, 1], T[link, 0, 2]
        down = T[link, 1, 0], T[link, 1, 1], T[link, 1, 2]
        ahead = T[link, 2, 0], T[link, 2, 1], T[link, 2, 2]
        offset = x[i] - T[link, 0, 3], y[i] - T[link, 1, 3], z[i] - T[link, 2, 3]
        point = (
            dot((right[0], down[0], ahead[0]), offset),
            dot((right[1], down[1], ahead[1]), offset),
            dot((right[2], down[2], ahead[2]), offset),
        )
        n = (
            normal_along(fields, face, 0, point),
            normal_along(fields, face, 1, point),
            normal_along(fields, face, 2, point),
        )
        normals[0, i], normals[1, i], normals[2, i] = dot(right, n), dot(down, n), dot(ahead, n)
    return links, normals


@inlined
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def normal_along(fields: Array, face: int, axis: int, point: Triple) -> float:
    slope = fields[face, axis, 0], fields[face, axis, 1], fields[face, axis, 2]
    return dot(slope, point) + fields[face, axis, 3]


@kernel
def _lit(nx: Array, ny: Array, nz: Array, x: Array, y: Array, z: Array, sun: Triple) -> Array:
    """Grey levels by Phong's model."""
    grey = np.empty(len(x), np.uint8)
    for i in range(len(x)):
        normal, ray = (nx[i], ny[i], nz[i]), (x[i], y[i], z[i])
        per_normal = 1 / np.sqrt(dot(normal, normal) + 1e-100)
        per_ray = 1 / np.sqrt(dot(ray, ray))
        to_sun = dot(normal, sun) * per_normal
        to_eye = -dot(normal, ray) * per_normal * per_ray
        mirrored = max(2 * to_sun * to_eye + dot(sun, ray) * per_ray, 0.0)
        diffuse = AMBIENT + SUN * max(to_sun, 0.0) + FILL * max(to_eye, 0.0)
        grey[i] = np.int32(255 * (ARM_GREY * diffuse + _HIGHLIGHT * mirrored**8) + 0.5)
    return grey
