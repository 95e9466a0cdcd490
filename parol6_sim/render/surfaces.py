"""From the face that each sample shows to its depth, normal and own colour."""

import numpy as np
from numba import uint32, uint64

from parol6_core.kernels import borrowing, inlined
from parol6_core.poses import Array
from parol6_sim.render.batch import MESH, NOTHING, ONE, PER_BYTE, PLANE, SHEET, ZERO, Record, single
from parol6_sim.render.shade import Triple, dot
from parol6_sim.render.texture import apply_patterns, print_mean

Affine = tuple[Triple, Triple, Triple, Triple]
"""The rows of a matrix, and a shift."""
_TINY = single(1e-20)
_MIN_FACING = single(0.01)


@borrowing
def find_surfaces(
    b: Record, count: int, parts: Array, owners: Array, fields: Array, atlas: Array, rays: Array
) -> None:
    for i in range(count):
        b.z[i] = ONE / b.w[i] if b.w[i] > 0 else ZERO
    start = part_start = 0
    while start < count:  # Neighbours mostly show the same face, and share its look-ups.
        face, end = b.face[start], start + 1
        while end < count and b.face[uint64(end)] == face:
            end += 1
        number = owners[face]
        part = parts[number]
        if part.kind == MESH:
            _on_face(b, uint64(start), uint64(end), part, fields[face])
        if end == count or owners[b.face[end]] != number:
            first, last, part_start = uint64(part_start), uint64(end), end
            _material(b, first, last, number, part)
            if part.kind != MESH:
                _on_plane(b, first, last, part)
            if part.kind == SHEET:
                _printed(b, first, last, part, atlas, rays)
        start = end
    _directions(b, count)
    apply_patterns(b, count, atlas)


@inlined
def _row(T: Array, row: int) -> Triple:
    return T[row, 0], T[row, 1], T[row, 2]


@inlined
def _affine(T: Array) -> Affine:
    """As plain numbers, which no store can change. A loop that uses them can vectorise."""
    return _row(T, 0), _row(T, 1), _row(T, 2), (T[0, 3], T[1, 3], T[2, 3])


@inlined
def _mapped(T: Affine, v: Triple, scale: float) -> Triple:
    """The image of the point `scale * v`."""
    x, y, z, shift = T
    return dot(x, v) * scale + shift[0], dot(y, v) * scale + shift[1], dot(z, v) * scale + shift[2]


@inlined
def _material(b: Record, first: int, last: int, number: int, part: Record) -> None:
    label = part.label
    red, green, blue = part.color[0], part.color[1], part.color[2]
    roughness, metalness, density = part.roughness, part.metalness, part.texels_per_px
    lift = ZERO if part.kind == PLANE else ONE
    start, side, top = part.texture[0], part.texture[1], uint32(part.texture[3] - 1)
    if part.kind == SHEET or part.kind == NOTHING:
        start, side, top = uint32(0), uint32(1), uint32(0)
    for i in range(first, last):
        b.part[i], b.label[i] = number, label
        b.start[i], b.side[i], b.top[i] = start, side, top
        b.red[i], b.green[i], b.blue[i], b.lift[i] = red, green, blue, lift
        b.roughness[i], b.metalness[i], b.texels[i] = roughness, metalness, density


@inlined
def _on_face(b: Record, first: int, last: int, part: Record, normal_field: Array) -> None:
    T, normals, aspect = _affine(part.to_own), _affine(normal_field), part.aspect
    per_x, per_y, per_z = part.repeats[0], part.repeats[1], part.repeats[2]
    for i in range(first, last):
        p = _mapped(T, (b.x[i], b.y[i], ONE), b.z[i])
        n = _mapped(normals, p, ONE)
        # Normals go by the inverse transpose, which is right for a stretched mesh too.
        b.nx[i] = dot((T[0][0], T[1][0], T[2][0]), n)
        b.ny[i] = dot((T[0][1], T[1][1], T[2][1]), n)
        b.nz[i] = dot((T[0][2], T[1][2], T[2][2]), n)
        x, y, z = p[0] * per_x, p[1] * per_y, p[2] * per_z
        b.s[i] = y if abs(n[0]) > max(abs(n[1]), abs(n[2])) else x
        b.t[i] = (y if abs(n[2]) >= max(abs(n[0]), abs(n[1])) else -z) * aspect


@inlined
def _on_plane(b: Record, first: int, last: int, part: Record) -> None:
    """For the plane z = 0 of the part's own frame, from either side."""
    T = part.to_own
    across, down, normal = _row(T, 0), _row(T, 1), _row(T, 2)
    s, t, height = T[0, 3], T[1, 3], T[2, 3]
    per_s, per_t = part.repeats[0], part.repeats[1] * part.aspect
    side = ONE if height > 0 else -ONE
    for i in range(first, last):
        ray = b.x[i], b.y[i], ONE
        b.nx[i], b.ny[i], b.nz[i] = side * normal[0], side * normal[1], side * normal[2]
        b.s[i] = (dot(across, ray) * b.z[i] + s) * per_s
        b.t[i] = (dot(down, ray) * b.z[i] + t) * per_t


@inlined
def _printed(b: Record, first: int, last: int, part: Record, atlas: Array, rays: Array) -> None:
    """Meet the sheet's plane with each exact ray, and average the print over the pixel.

    The box has the pixel's own spread along each of the image's axes. An edge that runs along
    one of them, as on any board, is therefore as sharp as it should be at every tilt.
    """
    T = part.to_own
    start, width, height = (
        np.int64(part.texture[0]),
        np.int64(part.texture[1]),
        np.int64(part.texture[2]),
    )
    per_u, per_v = part.repeats[0] * width, part.repeats[1] * height
    for i in range(first, last):
        ray, row, column = (b.x[i], b.y[i], ONE), b.row[i], b.column[i]
        per_closing = ONE / dot(_row(T, 2), ray)
        exact = -T[2, 3] * per_closing
        if abs(exact * b.w[i] - 1) < 0.05:  # Edge-on, a ray may all but miss the plane.
            b.z[i] = exact
        if T[2, 3] > 0:
            continue
        p = _mapped(_affine(T), ray, b.z[i])
        du = dv = 0.0
        for next_row, next_column in ((row, uint32(column + 1)), (uint32(row + 1), column)):
            dx = rays[0, next_row, next_column] - rays[0, row, column]
            dy = rays[1, next_row, next_column] - rays[1, row, column]
            back = (T[2, 0] * dx + T[2, 1] * dy) * per_closing
            step = dx - ray[0] * back, dy - ray[1] * back, -back
            du, dv = du + dot(_row(T, 0), step) ** 2, dv + dot(_row(T, 1), step) ** 2
        u, v = p[0] * per_u, p[1] * per_v
        du, dv = np.sqrt(du) * b.z[i] * per_u, np.sqrt(dv) * b.z[i] * per_v
        red = green = blue = print_mean(atlas, start, width, height, u, v, du, dv)
        if part.texture[3] == 3:
            layer = (width + 1) * (height + 1)
            green = print_mean(atlas, start + layer, width, height, u, v, du, dv)
            blue = print_mean(atlas, start + 2 * layer, width, height, u, v, du, dv)
        b.red[i] *= red * PER_BYTE
        b.green[i] *= green * PER_BYTE
        b.blue[i] *= blue * PER_BYTE


@borrowing
def _directions(b: Record, count: int) -> None:
    """Unit normals and vectors to the eye, and the texels that a pixel spans."""
    for i in range(count):
        normal, ray = (b.nx[i], b.ny[i], b.nz[i]), (b.x[i], b.y[i], ONE)
        per_normal, per_ray = (
            ONE / np.sqrt(dot(normal, normal) + _TINY),
            ONE / np.sqrt(dot(ray, ray)),
        )
        b.nx[i], b.ny[i], b.nz[i] = (
            normal[0] * per_normal,
            normal[1] * per_normal,
            normal[2] * per_normal,
        )
        b.ex[i], b.ey[i], b.ez[i] = -ray[0] * per_ray, -ray[1] * per_ray, -per_ray
        # A slanted footprint is long and narrow. The side of a square of its area is between.
        facing = max(abs(dot(normal, ray)) * per_normal, _MIN_FACING)
        b.texels[i] *= b.z[i] / np.sqrt(facing)
