"""What stands on the table, as solids. All that is under a seen surface counts as filled."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from parol6_core.poses import Array
from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.tabletop import Tabletop

CELL_M = 0.0025
_AROUND_M = 0.07  # As far as the gripper reaches sideways from a grasp.
_MAX_HALF_M, _MAX_HEIGHT_M = 0.2, 0.25


@dataclass(frozen=True, eq=False)
class Cloud:
    """The surfaces of one object and of its neighbours, in the table's frame."""

    points: Array
    normals: Array
    own: Array
    """Whether each point is the object's."""
    centre: Array
    """Of the object's volume."""


class Relief:
    def __init__(self, top: Tabletop) -> None:
        self._top, self._clouds = top, dict[Found, Cloud]()
        # A lone raised pixel is noise.
        raised = cv2.medianBlur(top.raised.view(np.uint8), 3).view(bool) & top.raised
        self.points = top.on_table(*np.nonzero(raised))
        """(N, 3), in the table's frame."""

    def around(self, found: Found) -> Cloud:
        if found not in self._clouds:
            self._clouds[found] = self._cloud(found)
        return self._clouds[found]

    def _cloud(self, found: Found) -> Cloud:
        seen = self._top.z[found.rows, found.columns] > 0
        own = self._top.on_table(found.rows[seen], found.columns[seen])
        middle = np.median(own[:, :2], axis=0)
        low = np.maximum(own[:, :2].min(axis=0), middle - _MAX_HALF_M) - _AROUND_M
        high = np.minimum(own[:, :2].max(axis=0), middle + _MAX_HALF_M) + _AROUND_M
        shape = tuple(np.ceil((high - low) / CELL_M).astype(int))
        own_heights, heights = (_heights(points, low, shape) for points in (own, self.points))
        heights = np.maximum(heights, own_heights)
        levels = (np.arange(int(heights.max() / CELL_M) + 3) + 0.5) * CELL_M
        filled = levels < heights[..., None]
        padded = np.pad(filled, 1, "edge")
        inner = filled & padded[1:-1, 1:-1, 2:]
        for side in (np.s_[2:, 1:-1], np.s_[:-2, 1:-1], np.s_[1:-1, 2:], np.s_[1:-1, :-2]):
            inner &= padded[(*side, np.s_[1:-1])]
        i, j, k = np.nonzero(filled & ~inner)
        smooth = ndimage.gaussian_filter(
            filled.astype(np.float32), (1.5, 1.5, 1.0), mode="nearest", truncate=2.5
        )
        smooth, steps = np.pad(smooth, 1, "edge"), np.eye(3, dtype=int)[..., None]
        at = np.array([i, j, k]) + 1
        normals = np.column_stack([smooth[tuple(at - s)] - smooth[tuple(at + s)] for s in steps])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
        points = np.column_stack([low + (np.column_stack([i, j]) + 0.5) * CELL_M, levels[k]])
        cells, weights = np.argwhere(own_heights), own_heights[own_heights > 0]
        centre = [*(low + (weights @ cells / weights.sum() + 0.5) * CELL_M), np.median(weights) / 2]
        return Cloud(points, normals.astype(float), own_heights[i, j] > 0, np.array(centre))


def _heights(points: Array, low: Array, shape: tuple[int, ...]) -> Array:
    """The highest point over each cell, with gaps of one cell closed."""
    cells = np.floor((points[:, :2] - low) / CELL_M).astype(int)
    inside = np.flatnonzero(((cells >= 0) & (cells < shape)).all(axis=1))
    inside = inside[np.argsort(points[inside, 2])]
    heights = np.zeros(shape, np.float32)
    heights[tuple(cells[inside].T)] = points[inside, 2].clip(CELL_M, _MAX_HEIGHT_M)
    return cv2.morphologyEx(heights, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
