"""Turn a scene's keys into colour, depth and mask.

With anti-aliasing the keys are finer than the picture, and one of them always lies at a pixel's
centre. That one alone gives the labels. It also stands for the others in colour, except for
those that show another surface: only they are shaded as well.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import uint64

from parol6_core.kernels import borrowing, inlined, kernel
from parol6_core.poses import Array
from parol6_sim.render.batch import HALF, MESH, SIZE, ZERO, Record, single
from parol6_sim.render.lighting import Lighting, light
from parol6_sim.render.raster import DEPTH_SCALE, FACE_BITS, FACE_MASK
from parol6_sim.render.surfaces import find_surfaces

_PER_STEP = single(1 / DEPTH_SCALE)
_WHITE = single(255)
_NO_PLANE = 255
_NEVER = 2**62


class Drawing(NamedTuple):
    """All that is known of a scene once its meshes are drawn."""

    keys: Array
    samples: int
    """Keys from one pixel centre to the next. There are `samples // 2` more at each border."""
    rays: Array
    planes: Array
    """(planes, 3) float32: the floor's and the walls' inverse depth along (x, y, 1)."""
    near: float
    far: float
    crease: float
    """The second difference of inverse depth, as a share of it, at which a surface breaks."""
    parts: Array
    owners: Array
    """The part of each face."""
    normal_fields: Array
    atlas: Array
    backdrop: Array
    """(H, W, 3) uint8."""


@kernel
def develop(
    b: Record, drawing: Drawing, lighting: Lighting, color: Array, depth: Array, mask: Array
) -> Array:
    """Paint the pixel centres, and return the plane that each shows. `color` holds the backdrop."""
    keys, rays, step = drawing.keys, drawing.rays, drawing.samples
    height, width = depth.shape
    shown = np.empty((height, width), np.uint8)
    for row in range(height):
        for start in range(0, width, SIZE):
            count = min(SIZE, width - start)
            centres = keys[row * step + step // 2, start * step + step // 2 :]
            xs, ys = rays[0, row, start:], rays[1, row, start:]
            for i in range(count):
                _take_key(b, i, centres[uint64(i * step)])
            for i in range(count):
                b.x[i], b.y[i], b.row[i], b.column[i] = xs[i], ys[i], row, start + i
            _shade(b, count, drawing, lighting)
            _store(b, count, color[row, start:].ravel(), depth[row, start:], mask[row, start:])
            planes, last = shown[row, start:], len(drawing.planes)
            for i in range(count):
                planes[i] = b.face[i] if b.face[i] <= last else _NO_PLANE
    return shown


@inlined
def _take_key(b: Record, i: int, key: int) -> None:
    b.w[i], b.face[i] = single(key >> FACE_BITS) * _PER_STEP, key & FACE_MASK


@borrowing
def _shade(b: Record, count: int, d: Drawing, lighting: Lighting) -> None:
    _meet_planes(b, count, d.planes, single(1 / d.far), single(1 / d.near))
    find_surfaces(b, count, d.parts, d.owners, d.normal_fields, d.atlas, d.rays)
    light(b, count, lighting.lamps, lighting.maps, lighting.surround)
    for i in range(count):
        b.out_red[i], b.out_green[i] = _level(b.out_red[i]), _level(b.out_green[i])
        b.out_blue[i] = _level(b.out_blue[i])


@inlined
def _level(value: float) -> float:
    return min(value, _WHITE) if value > 0 else ZERO


@borrowing
def _meet_planes(b: Record, count: int, planes: Array, least: float, most: float) -> None:
    """The floor and the walls fill most of a picture, and a ray meets them in two products."""
    for k in range(len(planes)):
        per_x, per_y, ahead = planes[k, 0], planes[k, 1], planes[k, 2]
        for i in range(count):
            w = per_x * b.x[i] + per_y * b.y[i] + ahead
            nearer = (w > b.w[i]) & (w <= most)
            b.w[i], b.face[i] = w if nearer else b.w[i], np.uint32(k + 1) if nearer else b.face[i]
    for i in range(count):
        seen = (b.w[i] > least) & (b.x[i] == b.x[i])  # A pixel without a ray has NaN.
        b.w[i], b.face[i] = b.w[i] if seen else ZERO, b.face[i] if seen else np.uint32(0)


@borrowing
def _store(b: Record, count: int, color: Array, depth: Array, mask: Array) -> None:
    for i in range(count):
        depth[i] = np.int32(single(1000) * b.z[i] + HALF)
    for i in range(count):
        b.texel[i] = (
            np.int32(b.out_red[i] + HALF)
            | np.int32(b.out_green[i] + HALF) << 8
            | np.int32(b.out_blue[i] + HALF) << 16
        )
    for i in range(count):
        mask[i] = b.label[i]
    for i in range(count):
        word, shown = b.texel[i], b.part[i] != 0
        for k in range(3):
            at = uint64(3 * i + k)
            color[at] = np.uint8(word >> 8 * k) if shown else color[at]


@cache
def spots_of(samples: int) -> Array:
    """The samples (N, 3) beside a pixel's centre: how far right and down, and their share.

    With an even number a side, the outer ones lie on the pixel's border and count half. Every
    other one is then left out, as on a chessboard, which costs level and upright edges nothing.
    """
    steps = np.arange(-(samples // 2), samples // 2 + 1)
    shares = np.where(2 * np.abs(steps) == samples, 0.5, 1.0)
    x, y = np.meshgrid(steps, steps)
    shares = np.outer(shares, shares) * (samples % 2 | (x + y + 1) % 2)
    spots = np.stack([x / samples, y / samples, shares / shares.sum()], axis=-1)
    return spots[(shares > 0) & ((x != 0) | (y != 0))].astype(np.float32)


@kernel
def smooth_edges(
    b: Record, drawing: Drawing, lighting: Lighting, spots: Array, shown: Array, color: Array
) -> None:
    """Blend into each pixel the samples that show something other than its centre does."""
    keys, rays, step = drawing.keys, drawing.rays, drawing.samples
    parts, owners, crease = drawing.parts, drawing.owners, drawing.crease
    (height, width), reach, count = shown.shape, step // 2, np.int64(0)
    flat = keys.ravel()
    jumps = np.array([round(step * y) * keys.shape[1] + round(step * x) for x, y, _ in spots])
    changes, seams = np.empty(keys.shape[1], np.uint32), np.empty(width, np.bool_)
    for row in range(height):
        _changes(keys[row * step : row * step + 2 * reach + 1], changes)
        _seams(shown[max(row - 1, 0)], shown[row], shown[min(row + 1, height - 1)], seams)
        for column in range(width):
            if not (seams[column] or changes[uint64(column * step)]):
                continue
            middle = (row * step + reach) * keys.shape[1] + column * step + reach
            centre = flat[uint64(middle)]
            number = owners[uint64(centre & FACE_MASK)]
            limit = (
                np.int64(crease * (centre >> FACE_BITS)) if parts[number].kind == MESH else _NEVER
            )
            x, y = rays[0, row, column], rays[1, row, column]
            x_across, y_across = rays[0, row, column + 1] - x, rays[1, row, column + 1] - y
            x_down, y_down = rays[0, row + 1, column] - x, rays[1, row + 1, column] - y
            for k in range(len(spots)):
                key, opposite = flat[uint64(middle + jumps[k])], flat[uint64(middle - jumps[k])]
                # Inverse depth is linear across a plane, so a smooth surface has no bend.
                bend = (key >> FACE_BITS) + (opposite >> FACE_BITS) - 2 * (centre >> FACE_BITS)
                other = ((key ^ centre) & FACE_MASK != 0) & (abs(bend) > limit)
                other |= seams[column] | (owners[uint64(key & FACE_MASK)] != number)
                i = uint64(count)  # Every sample is stored, but only those that differ stay.
                _take_key(b, i, key)
                b.x[i] = x + spots[k, 0] * x_across + spots[k, 1] * x_down
                b.y[i] = y + spots[k, 0] * y_across + spots[k, 1] * y_down
                b.row[i], b.column[i], b.share[i] = row, column, spots[k, 2]
                count += other
            if count > SIZE - len(spots):
                _blend_in(b, count, drawing, lighting, color)
                count = np.int64(0)
    _blend_in(b, count, drawing, lighting, color)


@borrowing
def _changes(rows: Array, changes: Array) -> None:
    """For each column of keys, whether the square that starts there has more than one face."""
    middle = rows[len(rows) // 2]
    changes[-1] = 0
    for i in range(len(middle) - 1):
        changes[i] = (middle[i] ^ middle[i + 1]) & FACE_MASK
    for k in range(len(rows)):
        if k != len(rows) // 2:
            for i in range(len(middle)):
                changes[i] |= (middle[i] ^ rows[k, i]) & FACE_MASK
    for _ in range(len(rows) - 1):
        for i in range(len(middle) - 1):
            changes[i] |= changes[i + 1]


@borrowing
def _seams(above: Array, planes: Array, below: Array, seams: Array) -> None:
    """The pixels where one plane meets another, or the backdrop. Keys do not show those."""
    for i in range(len(planes)):
        seams[i] = _meet(planes[i], above[i]) | _meet(planes[i], below[i])
    for i in range(len(planes) - 1):
        seams[i] |= _meet(planes[i], planes[i + 1])
    for i in range(len(planes) - 1):
        seams[i + 1] |= _meet(planes[i], planes[i + 1])


@inlined
def _meet(a: int, b: int) -> bool:
    return (a != b) & (a != _NO_PLANE) & (b != _NO_PLANE)


@borrowing
def _blend_in(b: Record, count: int, drawing: Drawing, lighting: Lighting, color: Array) -> None:
    """Each sample takes its share of a pixel from the centre. A pixel's samples are in a row."""
    _shade(b, count, drawing, lighting)
    backdrop = drawing.backdrop
    red = green = blue = taken = ZERO
    for i in range(count):
        row, column, share = b.row[i], b.column[i], b.share[i]
        if not b.part[i]:
            b.out_red[i], b.out_green[i] = backdrop[row, column, 0], backdrop[row, column, 1]
            b.out_blue[i] = backdrop[row, column, 2]
        red, green = red + share * b.out_red[i], green + share * b.out_green[i]
        blue, taken = blue + share * b.out_blue[i], taken + share
        if i + 1 == count or b.column[i + 1] != column or b.row[i + 1] != row:
            for k, total in enumerate((red, green, blue)):
                color[row, column, k] = np.int32(total + (1 - taken) * color[row, column, k] + HALF)
            red = green = blue = taken = ZERO
