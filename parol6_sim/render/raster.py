"""Find the nearest face at each pixel centre.

A pixel's key is an int64 with the inverse depth above the face's number, so one `max` does the
depth test and records the winner, whatever the order of drawing. Zero means nothing.

Most faces are smaller or thinner than a pixel, so a mispredicted branch costs more than the
arithmetic. The work is therefore a series of flat loops (vertices, faces, rows, spans), and a
loop that filters stores every item but advances only past those that stay. Unsigned indices
spare Numba's test for negative ones. No kernel uses fast-math, so the results are the same on
every processor.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from parol6_core.camera import View
from parol6_core.kernels import inlined, kernel
from parol6_core.poses import Array

FACE_BITS = 27
FACE_MASK = 2**FACE_BITS - 1
DEPTH_SCALE = 2.0**26  # With the near plane at 1 mm or more, a key fits in 63 bits.
_MIN_AREA = 1e-9  # px². A thinner face has no reliable slope of depth.
# The columns of `shapes`: the top (A) and middle (B) corners, each with the slope of the edge
# that leaves it, the slope of the long edge, and the plane of inverse depth.
_AU, _AV, _AB, _BU, _BV, _BC, _AC, _W0, _W_PER_COLUMN, _W_PER_ROW = range(10)


class Lens(NamedTuple):
    """A camera as the kernels take it."""

    fx: float
    fy: float
    cx: float
    cy: float
    near: float

    @classmethod
    def of(cls, view: View) -> "Lens":
        c = view.camera
        return cls(float(c.fx), float(c.fy), float(c.cx), float(c.cy), float(view.near))


@kernel
def draw(
    keys: Array, vertices: Array, faces: Array, parts: Array, T_camera_parts: Array, lens: Lens
) -> Array:
    """Draw parts (N, 4), each a range of vertices and a range of faces, into `keys` (H, W).

    Returns a box around what was drawn: left, top, right, bottom.
    """
    height, width = keys.shape
    box = np.array([width, height, 0, 0])
    for i in range(len(parts)):
        xs, ys, zs = coordinates(vertices, parts[i, 0], parts[i, 1])
        own, T = faces[parts[i, 2] : parts[i, 3]], T_camera_parts[i]
        u, v, w, cells = project(xs, ys, zs, T, lens, width, height)
        if all_within(w, DEPTH_SCALE / lens.near):
            _grow(box, cells, width, height)
            numbers = chosen = facing(own, _near_a_centre(own, cells), u, v)
        else:
            box[0], box[1], box[2], box[3] = 0, 0, width, height
            u, v, w, own, origins = clip(xs, ys, zs, own, T, lens)
            chosen = facing(own, np.arange(len(own)).astype(np.uint32), u, v)
            numbers = origins[chosen]
        cover(keys, own, chosen, u, v, w, numbers, parts[i, 2])
    return box


@inlined
def cover(
    keys: Array,
    faces: Array,
    chosen: Array,
    u: Array,
    v: Array,
    w: Array,
    numbers: Array,
    first_face: int,
) -> None:
    """Draw the chosen faces, which are on the screen already, as `first_face + numbers`."""
    shapes, lines = _set_up(faces, chosen, u, v, w, keys.shape[0])
    _fill(keys, shapes, _spans(shapes, lines, keys.shape[1]), numbers, first_face)


@inlined
def coordinates(vertices: Array, start: int, end: int) -> tuple[Array, Array, Array]:
    return vertices[0, start:end], vertices[1, start:end], vertices[2, start:end]


@inlined
def _moved(T: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        T[0, 0] * x + T[0, 1] * y + T[0, 2] * z + T[0, 3],
        T[1, 0] * x + T[1, 1] * y + T[1, 2] * z + T[1, 3],
        T[2, 0] * x + T[2, 1] * y + T[2, 2] * z + T[2, 3],
    )


@inlined
def _on_screen(point: tuple[float, float, float], lens: Lens) -> tuple[float, float, float]:
    """Column, row and scaled inverse depth."""
    w = 1.0 / point[2]
    return point[0] * w * lens.fx + lens.cx, point[1] * w * lens.fy + lens.cy, w * DEPTH_SCALE


@inlined
def _next_centre(position: float, size: int) -> int:
    """The first pixel at or after a position, held to 0..size."""
    return int(np.ceil(min(max(position, 0.0), float(size))))


@inlined
def cell(column: float, row: float, width: int, height: int) -> int:
    """Next row << 16 | next column."""
    return _next_centre(row, height) << 16 | _next_centre(column, width)


@kernel
def project(
    xs: Array, ys: Array, zs: Array, T: Array, lens: Lens, width: int, height: int
) -> tuple[Array, Array, Array, Array]:
    """Each vertex on the screen, and its cell."""
    count = len(xs)
    u, v, w, cells = np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.uint32)
    T = T.copy()  # A private copy cannot alias the outputs, which lets the loop vectorise.
    for i in range(count):
        column, row, w[i] = _on_screen(_moved(T, xs[i], ys[i], zs[i]), lens)
        u[i], v[i] = column, row
        cells[i] = cell(column, row, width, height)
    return u, v, w, cells


@kernel
def all_within(w: Array, limit: float) -> bool:
    outside = 0
    for i in range(len(w)):
        outside += (w[i] <= 0) | (w[i] > limit)
    return outside == 0


@kernel
def _grow(box: Array, cells: Array, width: int, height: int) -> None:
    left, top, right, bottom = box[0], box[1], box[2], box[3]
    for i in range(len(cells)):
        column, row = np.int64(cells[i]) & 0xFFFF, np.int64(cells[i]) >> 16
        left, right = min(left, column - 1), max(right, column + 1)  # Allow for rounding.
        top, bottom = min(top, row), max(bottom, row)
    box[0], box[1], box[2], box[3] = max(left, 0), top, min(right, width), min(bottom, height)


@kernel
def _near_a_centre(faces: Array, cells: Array) -> Array:
    """The faces that have a pixel centre in their bounding box."""
    found = np.empty(len(faces) + 1, np.uint32)
    count = uint64(0)
    for face in range(len(faces)):
        a, b, c = cells[faces[face, 0]], cells[faces[face, 1]], cells[faces[face, 2]]
        found[count] = face
        count += uint64(around_a_centre(a, b, c))
    return found[:count]


@inlined
def around_a_centre(a: int, b: int, c: int) -> bool:
    """Whether three cells differ both in their rows and in their columns."""
    differs = (a ^ b) | (a ^ c)
    return (differs > 0xFFFF) & (differs & 0xFFFF != 0)


@kernel
def facing(faces: Array, chosen: Array, u: Array, v: Array) -> Array:
    """Those of the chosen faces that look at the camera."""
    count = uint64(0)
    for face in chosen:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        chosen[count] = face
        count += uint64((u[b] - u[a]) * (v[c] - v[a]) - (u[c] - u[a]) * (v[b] - v[a]) < -_MIN_AREA)
    return chosen[:count]


@kernel
def clip(
    xs: Array, ys: Array, zs: Array, faces: Array, T: Array, lens: Lens
) -> tuple[Array, Array, Array, Array, Array]:
    """Cut faces at the near plane: new u, v, w and faces, and the face that each came from."""
    u, v, w = np.empty(4 * len(faces)), np.empty(4 * len(faces)), np.empty(4 * len(faces))
    pieces, origins = np.empty((2 * len(faces), 3), np.uint32), np.empty(2 * len(faces), np.uint32)
    end = count = 0
    for face in range(len(faces)):
        start = end
        for k in range(3):
            i, j = faces[face, k], faces[face, (k + 1) % 3]
            p, q = _moved(T, xs[i], ys[i], zs[i]), _moved(T, xs[j], ys[j], zs[j])
            if p[2] >= lens.near:
                u[end], v[end], w[end] = _on_screen(p, lens)
                end += 1
            if (p[2] >= lens.near) != (q[2] >= lens.near):
                p, q = (p, q) if p[2] > q[2] else (q, p)  # The same cut from both sides.
                t = (lens.near - p[2]) / (q[2] - p[2])
                cut = p[0] + t * (q[0] - p[0]), p[1] + t * (q[1] - p[1]), lens.near
                u[end], v[end], w[end] = _on_screen(cut, lens)
                end += 1
        for corner in range(start + 2, end):
            pieces[count, 0], pieces[count, 1], pieces[count, 2] = start, corner - 1, corner
            origins[count] = face
            count += 1
    return u[:end], v[:end], w[:end], pieces[:count], origins


@kernel
def _set_up(
    faces: Array, chosen: Array, u: Array, v: Array, w: Array, height: int
) -> tuple[Array, Array]:
    """A shape for each chosen face, and a line (shape << 32 | row) for each row that it crosses."""
    ordered = _top_to_bottom(faces, chosen, v)
    shapes = np.empty((len(chosen), 10))
    tops, rows = np.empty(len(chosen), np.uint32), np.empty(len(chosen), np.uint32)
    total = 0
    for i in range(len(chosen)):
        a, b, c = ordered[i, 0], ordered[i, 1], ordered[i, 2]
        au, av, aw, bu, bv, cu, cv = u[a], v[a], w[a], u[b], v[b], u[c], v[c]
        per_area = 1.0 / ((bu - au) * (cv - av) - (cu - au) * (bv - av))
        per_column = ((w[b] - aw) * (cv - av) - (w[c] - aw) * (bv - av)) * per_area
        per_row = ((w[c] - aw) * (bu - au) - (w[b] - aw) * (cu - au)) * per_area
        shapes[i, _AU], shapes[i, _AV], shapes[i, _AB] = au, av, (bu - au) / (bv - av)
        shapes[i, _BU], shapes[i, _BV], shapes[i, _BC] = bu, bv, (cu - bu) / (cv - bv)
        shapes[i, _AC] = (cu - au) / (cv - av)
        shapes[i, _W0] = aw - au * per_column - av * per_row
        shapes[i, _W_PER_COLUMN], shapes[i, _W_PER_ROW] = per_column, per_row
        top = _next_centre(av, height)
        count = _next_centre(cv, height) - top
        tops[i], rows[i] = top, count
        total += count
    lines = np.empty(total + 8, np.uint64)
    at = uint64(0)
    for i in range(len(chosen)):
        first = uint64(i) << uint64(32) | uint64(tops[i])
        for k in range(8):  # Eight cover most faces, and the next overwrites the excess.
            lines[at + uint64(k)] = first + uint64(k)
        for k in range(8, rows[i]):
            lines[at + uint64(k)] = first + uint64(k)
        at += rows[i]
    return shapes, lines[:total]


@kernel
def _top_to_bottom(faces: Array, chosen: Array, v: Array) -> Array:
    """Each chosen face's vertices in the order of their rows, sorted by counting."""
    ordered = np.empty((len(chosen), 3), np.uint32)
    for i in range(len(chosen)):
        a, b, c = faces[chosen[i], 0], faces[chosen[i], 1], faces[chosen[i], 2]
        ab, ac, bc = uint64(v[a] > v[b]), uint64(v[a] > v[c]), uint64(v[b] > v[c])
        ordered[i, ab + ac] = a
        ordered[i, uint64(1) - ab + bc] = b
        ordered[i, uint64(2) - ac - bc] = c
    return ordered


@kernel
def _spans(shapes: Array, lines: Array, width: int) -> Array:
    """Shape, row, first column and end column of each line that holds a pixel centre.

    An edge is always walked from its upper end, so the two faces that share it compute the
    same crossing, and each pixel centre belongs to exactly one of them.
    """
    spans = np.empty((len(lines) + 1, 4), np.uint32)
    count = uint64(0)
    for line in lines:
        i, row = line >> uint64(32), np.int32(line)
        corner = uint64(_BU) * uint64(row >= shapes[i, _BV])
        start_u, start_v = shapes[i, corner], shapes[i, corner + uint64(_AV)]
        short = start_u + (row - start_v) * shapes[i, corner + uint64(_AB)]
        long = shapes[i, _AU] + (row - shapes[i, _AV]) * shapes[i, _AC]
        column, end = _next_centre(min(long, short), width), _next_centre(max(long, short), width)
        spans[count, 0], spans[count, 1], spans[count, 2], spans[count, 3] = i, row, column, end
        count += uint64(column < end)
    return spans[:count]


@kernel
def _fill(keys: Array, shapes: Array, spans: Array, numbers: Array, first_face: int) -> None:
    for j in range(len(spans)):
        i, row, column, end = spans[j, 0], spans[j, 1], np.int64(spans[j, 2]), spans[j, 3]
        face = first_face + np.int64(numbers[i])
        w, per_column = shapes[i, _W0] + row * shapes[i, _W_PER_ROW], shapes[i, _W_PER_COLUMN]
        while column < end:
            key = np.int64(w + column * per_column) << FACE_BITS | face
            keys[row, uint64(column)] = max(keys[row, uint64(column)], key)
            column += 1
