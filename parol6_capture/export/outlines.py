"""Shapes of a region (an image that is non-zero inside), with whole numbers at pixel centres."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from parol6_core.poses import Array

_TENT = np.array([1, 2, 1], np.float32)
_ANGLES = np.radians(np.arange(0, 90, 0.25))
_ALONG = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=-1)
_AXES = np.stack([_ALONG, _ALONG[:, ::-1] * (-1, 1)], axis=1)


def run_lengths(region: Array) -> list[int]:
    """Down the columns, beginning with the pixels outside."""
    inside = cv2.transpose(region).ravel() > 0
    changes = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    return [0] * int(inside[0]) + np.diff(changes, prepend=0, append=inside.size).tolist()


def rings(region: Array) -> list[Array]:
    """The borders (N, 2) of its pieces and holes, which pass midway between pixel centres."""
    left, top, width, height = cv2.boundingRect(region)
    # On a grid of half pixels, a point is inside if at least half of its neighbouring pixels are.
    grid = np.zeros((2 * height + 3, 2 * width + 3), np.uint8)
    grid[2:-2:2, 2:-2:2] = region[top : top + height, left : left + width] > 0
    inside = (cv2.sepFilter2D(grid, -1, _TENT, _TENT, borderType=cv2.BORDER_CONSTANT) >= 2).view(
        np.uint8
    )
    borders = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [border[:, 0] / 2 + (left - 1, top - 1) for border in borders]


def one_polygon(borders: list[Array]) -> Array:
    """Join rings by the shortest bridges, each walked there and back so that it has no area."""
    polygon, *others = sorted(borders, key=len, reverse=True)
    for ring in others:
        distances, nearest = KDTree(ring).query(polygon)
        here = int(distances.argmin())
        there = nearest[here]
        polygon = np.concatenate(
            [polygon[: here + 1], ring[there:], ring[: there + 1], polygon[here:]]
        )
    return polygon


def rectangle_within(points: Array, size: tuple[int, int]) -> Array:
    """The corners (4, 2) of the least rectangle that holds points and stays inside the image.

    The upright one always does.
    """
    turned = _AXES @ cv2.convexHull(points.astype(np.float32))[:, 0].T
    low, high = turned.min(axis=-1), turned.max(axis=-1)
    is_high = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], bool)
    corners = np.where(is_high, high[:, None], low[:, None]) @ _AXES
    areas = np.where(fits(corners, size), (high - low).prod(axis=-1), np.inf)
    return corners[areas.argmin()]


def fits(corners: Array, size: tuple[int, int]) -> Array:
    """Whether all corners (..., N, 2) lie inside the image, but for rounding."""
    return ((corners > -0.502) & (corners < np.subtract(size, 0.498))).all(axis=(-2, -1))
