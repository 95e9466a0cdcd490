"""A picture of what was found: masks, oriented boxes, and the gripper at each best grasp."""

from itertools import cycle, product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from parol6_core.arm.tools import JAW_OVERHANG_M, JAW_SIZE_M
from parol6_core.camera import Camera
from parol6_core.canvas import Canvas, Color
from parol6_core.poses import Array, transform
from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.grasp import Grasp
from parol6_tasks.pick.tabletop import Tabletop

_WIDTH, _ASPECT = 960, 4 / 3
_MARGIN_M = 0.035
_PLAY_M = 0.003
_TINTS = ((0, 200, 255), (255, 140, 0), (255, 90, 200), (170, 150, 255), (0, 215, 180))
_BEST, _OTHER, _INK = (90, 255, 90), (255, 255, 255), (25, 25, 25)
_ENTRY_PX, _BADGE_PX = (320, 28), 11


def draw_grasps(top: Tabletop, camera: Camera, objects: list[Found], grasps: list[Grasp]) -> Array:
    """RGB, cropped to the objects. `camera` is the photo's, and the best grasp is green."""
    low, high = _crop(top, camera, objects)
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    canvas = Canvas(top.photo.color[window], round(_WIDTH * min(np.divide(*high - low), 1)))
    best = {grasp.found: grasp for grasp in reversed(grasps)}
    masks = [
        cv2.resize(found.mask(top)[window].astype(np.float32), canvas.image.shape[1::-1]) > 0.5
        for found in objects
    ]
    # The objects keep their own colours, since a class may name them.
    canvas.image[~np.any(masks, axis=0)] //= 2
    for found, mask, tint in zip(objects, masks, cycle(_TINTS)):
        edges = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(canvas.image, edges, -1, tint, 1, cv2.LINE_AA)
        _outline(canvas, found.photo_box(top) - low, tint, 1)
    for grasp in sorted(best.values(), key=lambda grasp: grasp.score):
        _gripper(canvas, camera, low, grasp, _BEST if grasp is grasps[0] else _OTHER)
    columns = max(canvas.image.shape[1] // _ENTRY_PX[0], 1)
    height = -(-len(objects) // columns) * _ENTRY_PX[1] + 8
    legend = np.full((height, canvas.image.shape[1], 3), _INK, np.uint8)
    for (number, found), mask, tint in zip(enumerate(objects), masks, cycle(_TINTS)):
        down, across = np.nonzero(mask)
        if len(down):
            _badge(canvas.image, number, across[-1], min(down[-1], len(mask) - _BADGE_PX), tint)
        x, y = np.multiply(divmod(number, columns)[::-1], _ENTRY_PX) + 18
        held = best.get(found)
        verdict = f"{1000 * held.width_m:.0f} mm, score {held.score:.2f}" if held else "no grasp"
        _badge(legend, number, x, y, tint)
        _text(legend, f"{found.name[:16]}: {verdict}", x + 16, y, _OTHER)
    return np.vstack([canvas.image, legend])


def _crop(top: Tabletop, camera: Camera, objects: list[Found]) -> tuple[Array, Array]:
    corners = np.concatenate([found.photo_box(top) for found in objects])
    distance = min(np.median(found.depths(top)) for found in objects)
    size = np.ptp(corners, axis=0) + 2 * _MARGIN_M * camera.fx / distance
    whole = np.array([camera.width, camera.height])
    size = np.minimum(np.maximum(size, size[::-1] * (_ASPECT, 1 / _ASPECT)), whole)
    low = np.clip((corners.min(axis=0) + corners.max(axis=0) - size) / 2, 0, whole - size)
    return low.astype(int), (low + size).astype(int)


def _gripper(canvas: Canvas, camera: Camera, corner: Array, grasp: Grasp, color: Color) -> None:
    """Two jaws, the bar between their roots, and a stem along the approach."""
    breadth, thickness, length = JAW_SIZE_M
    inner, root = grasp.width_m / 2 + _PLAY_M, JAW_OVERHANG_M - length
    middle = inner + thickness / 2

    def seen(points: ArrayLike) -> Array:
        return np.asarray(camera.project(transform(grasp.T_camera_grasp, points)) - corner)

    strokes = [
        seen([(root, -middle, 0), (root, middle, 0)]),
        seen([(root, 0, 0), (root - 0.02, 0, 0)]),
    ]
    for side in (-1, 1):
        across = (side * inner, side * (inner + thickness))
        jaw = seen(list(product((root, JAW_OVERHANG_M), across, (-breadth / 2, breadth / 2))))
        if np.isfinite(jaw).all():
            hull = cv2.convexHull(jaw.astype(np.float32))[:, 0]
            canvas.shade(hull, color, 0.55)
            _outline(canvas, hull, _INK, 1)
            _outline(canvas, jaw[[0, 1, 3, 2]], _INK, 1)
    for ink, weight in ((_INK, 5), (color, 3)):
        for stroke in strokes:
            canvas.line(stroke, ink, weight)
    for ink, radius in ((_INK, 5), (color, 3)):
        canvas.dots(seen([(0, 0, 0)]), ink, radius)


def _outline(canvas: Canvas, corners: Array, color: Color, thickness: int) -> None:
    for edge in np.stack([corners, np.roll(corners, 1, axis=0)], axis=1):
        canvas.line(edge, color, thickness)


def _badge(image: Array, number: int, x: int, y: int, tint: Color) -> None:
    cv2.circle(image, (int(x), int(y)), _BADGE_PX, tint, -1, cv2.LINE_AA)
    _text(image, str(number), x - 5 * len(str(number)), y, _INK)


def _text(image: Array, text: str, left: int, middle: int, color: Color) -> None:
    plain, origin = text.encode("ascii", "replace").decode(), (int(left), int(middle) + 5)
    cv2.putText(image, plain, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.48, color, 1, cv2.LINE_AA)
