"""Objects in a frame, each with a mask and an oriented box. The default detector needs no model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from parol6_capture.annotation import boxes_around
from parol6_core.poses import Array
from parol6_tasks.pick.tabletop import Tabletop

MAX_OBJECTS = 50
_LEAST_AREA_M2 = 0.012**2
_TALLEST_M = 0.3
_STEP_M = 0.009  # Of depth, over two pixels. An edge of one object before another is more.
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Found:
    """Pixels are those of the tabletop's images."""

    rows: Array
    columns: Array
    score: float
    name: str = "object"

    @cached_property
    def box(self) -> Array:
        """(4, 2): the corners of the least rectangle around its pixels."""
        corner = np.array([self.columns.min(), self.rows.min()])
        shape = np.ptp(self.rows) + 1, np.ptp(self.columns) + 1
        region = np.zeros(shape, np.uint8)
        region[self.rows - corner[1], self.columns - corner[0]] = 1
        return np.asarray(boxes_around(region)[1] + corner)

    def mask(self, top: Tabletop) -> Array:
        """(H, W) bool, at the photo's own size."""
        small = np.zeros(top.z.shape, bool)
        small[self.rows, self.columns] = True
        nearest = [
            np.minimum((np.arange(side) + (top.step - 1) // 2) // top.step, kept - 1)
            for side, kept in zip(top.photo.color.shape[:2], small.shape, strict=True)
        ]
        return small[np.ix_(*nearest)]


class Detector(Protocol):
    def __call__(self, top: Tabletop) -> list[Found]:
        """The surest first."""


def detect_by_depth(top: Tabletop) -> list[Found]:
    """What stands on the table, cut apart at steps in depth. Things that touch may come as one."""
    left, upper, width, height = cv2.boundingRect(top.raised.view(np.uint8))
    if not width:
        return []
    window = np.s_[upper : upper + height, left : left + width]
    raised, z = top.raised[window], top.z[window]
    furthest = cv2.dilate(np.where(raised, z, np.float32(0)), _NEIGHBOURS)
    nearest = cv2.erode(np.where(raised, z, np.float32(99)), _NEIGHBOURS)
    # Further away a pixel is larger, and so is the step along a slope.
    smooth = raised & (furthest - nearest < np.maximum(_STEP_M, 7 / top.camera.fx * z))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(smooth.view(np.uint8), connectivity=4)
    found = []
    for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:MAX_OBJECTS] + 1:
        x, y, across, down, pixels = stats[label]
        if pixels < 8:
            break
        around = np.s_[max(y - 1, 0) : y + down + 1, max(x - 1, 0) : x + across + 1]
        core = labels[around] == label
        # The pixels at a step were left out. Those that continue this surface come back.
        own = np.where(core, z[around], np.float32(0))
        rim = (
            raised[around]
            & ~smooth[around]
            & (np.abs(cv2.dilate(own, _NEIGHBOURS) - z[around]) < _STEP_M)
        )
        rows, columns = np.nonzero(core | rim)
        rows, columns = rows + upper + around[0].start, columns + left + around[1].start
        area = float((top.z[rows, columns] ** 2).sum()) / (top.camera.fx * top.camera.fy)
        if (
            area >= _LEAST_AREA_M2
            and top.on_table(rows[::8], columns[::8])[:, 2].max() < _TALLEST_M
        ):
            found.append(Found(rows, columns, area / (area + 2 * _LEAST_AREA_M2)))
    return sorted(found, key=lambda thing: -thing.score)
