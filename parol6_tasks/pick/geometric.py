"""Grasps from an object's outline: across its short side, along the line of sight."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from parol6_core.camera import Camera
from parol6_core.poses import Array, inverse, look_at, pose, transform
from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.grasp import Grasp
from parol6_tasks.pick.tabletop import Tabletop

_BAND, _BAND_PX, _LEAST_IN_BAND = 0.04, (2, 12), 24
_ACROSS = (5, 95)
_DEPTH_PERCENTILE = 75
_CURVED = 0.85  # A cross-section under this share of the box's short side is not a box's.
_MAX_TILT = np.cos(np.radians(25))
_SIDE_CELL_M, _SIDE_DROP_M = 0.0015, 0.005
_OVERHEAD = Camera(4096, 4096, 1000.0, 1000.0, 2048.0, 2048.0)
_OVERHEAD_PIXEL_M = 0.002


@dataclass(frozen=True, eq=False)
class Span:
    """Where the jaws close, in pixels."""

    centre: Array
    direction: Array
    width: float


def cross_section(pixels: Array, along: Array, length: float) -> Span:
    """Of a mask's pixels (N, 2), at their median along a unit vector. On a box it is 10% short."""
    across, place = np.array([-along[1], along[0]]), pixels @ along
    middle, half = np.median(place), np.clip(_BAND * length, *_BAND_PX)
    band = np.abs(place - middle) <= half
    if band.sum() < _LEAST_IN_BAND:
        band = np.abs(place - middle) <= max(2 * half, np.abs(place - middle).min())
    low, high = np.percentile(pixels[band] @ across, _ACROSS)
    return Span(middle * along + (low + high) / 2 * across, across, float(high - low))


def span_of(outline: Found) -> Span:
    """Across the oriented box; or, for a curved object, across its middle, at its full width."""
    sides = np.diff(outline.box[:3], axis=0)
    lengths = np.linalg.norm(sides, axis=1)
    short, long = np.argsort(lengths)
    pixels = np.column_stack([outline.columns, outline.rows])
    section = cross_section(pixels, sides[long] / lengths[long], lengths[long])
    width = section.width * 100 / np.ptp(_ACROSS) + 1
    if width < _CURVED * lengths[short]:
        return Span(section.centre, section.direction, width)
    return Span(outline.box.mean(axis=0), section.direction, float(lengths[short]))


def back_project(span: Span, z: float, camera: Camera) -> tuple[Array, float]:
    """The grasp in the camera's frame, and its width in metres."""
    pixels = span.centre + np.outer((0, -0.5, 0.5), span.width * span.direction)
    rays = np.column_stack([camera.undistorted(pixels), np.ones(3)])
    centre, one, other = z * rays
    approach = centre / np.linalg.norm(centre)
    opening = other - one - approach * (approach @ (other - one))
    opening /= np.linalg.norm(opening)
    axes = np.column_stack([approach, opening, np.cross(approach, opening)])
    return pose(axes, centre), float(np.linalg.norm(other - one))


def without_sides(top: Tabletop, found: Found) -> Found:
    """Off the camera's axis an object's upright sides show too, and would widen its outline."""
    seen = top.z[found.rows, found.columns] > 0
    rows, columns = found.rows[seen], found.columns[seen]
    x, y, heights = top.on_table(rows, columns).T.astype(np.float32)
    cell = max(_SIDE_CELL_M, np.ptp(x) / 500, np.ptp(y) / 500)
    cells = ((x - x.min()) / cell).astype(int), ((y - y.min()) / cell).astype(int)
    highest = np.full((cells[0].max() + 1, cells[1].max() + 1), heights.min())
    np.maximum.at(highest, cells, heights)
    upper = heights > cv2.dilate(highest, np.ones((3, 3), np.uint8))[cells] - _SIDE_DROP_M
    return replace(found, rows=rows[upper], columns=columns[upper])


def along_sight(top: Tabletop, found: Found) -> Grasp:
    outline = without_sides(top, found)
    z = float(np.percentile(outline.depths(top), _DEPTH_PERCENTILE))
    return Grasp(*back_project(span_of(outline), z, top.camera), found.score, found)


def from_above(top: Tabletop, found: Found) -> Grasp:
    """The same method, on the object as a camera straight above it would see it."""
    points = top.on_table(found.rows, found.columns)[top.z[found.rows, found.columns] > 0]
    middle = points.mean(axis=0)
    T_table_eye = look_at(
        middle + np.array([0, 0, _OVERHEAD.fx * _OVERHEAD_PIXEL_M]), middle, (0, 1, 0)
    )
    seen = transform(inverse(T_table_eye), points[np.argsort(-points[:, 2])])
    pixels = np.rint(_OVERHEAD.project(seen)).astype(int)
    highest = np.unique(pixels @ (1, _OVERHEAD.width), return_index=True)[1]
    outline = Found(pixels[highest, 1], pixels[highest, 0], found.score)
    z = float(np.percentile(seen[highest, 2], _DEPTH_PERCENTILE))
    T_eye_grasp, width = back_project(span_of(outline), z, _OVERHEAD)
    return Grasp(top.T_camera_table @ T_table_eye @ T_eye_grasp, width, found.score, found)


def geometric_grasps(top: Tabletop, objects: list[Found], both: bool = False) -> list[Grasp]:
    """One for each object. A slanting view would add its sides, so it is then taken from above.

    With `both`, an object that was taken along the line of sight is then also taken from above.
    """
    grasps, spare = [], []
    for found in objects:
        ray = np.append(top.rays[:, found.rows[::8], found.columns[::8]].mean(axis=1), 1)
        steep = -top.T_camera_table[:3, 2] @ ray > _MAX_TILT * np.linalg.norm(ray)
        grasps.append((along_sight if steep else from_above)(top, found))
        spare += [from_above(top, found)] if steep and both else []
    return grasps + spare
