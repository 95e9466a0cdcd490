"""Objects in a frame, each with a mask and an oriented box. The default detector needs no model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from parol6_capture.annotation import boxes_around
from parol6_core.poses import Array
from parol6_tasks.pick.tabletop import Tabletop

MAX_OBJECTS = 50
_LEAST_AREA_M2 = 0.012**2
_TALLEST_M, _LONGEST_M = 0.3, 0.45  # Beyond these it is furniture, or a wall.
_NECKS, _BULGE = np.array([0.2, 0.35, 0.5, 0.62]), 1.4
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

    def photo_box(self, top: Tabletop) -> Array:
        """`box` in the photo's own pixels."""
        return self.box * top.step

    def depths(self, top: Tabletop) -> Array:
        """Of those of its pixels that have one."""
        z = top.z[self.rows, self.columns]
        return np.asarray(z[z > 0])

    def cut_off(self, top: Tabletop) -> bool:
        """Whether it reaches the picture's edge, so that it may be larger than it seems."""
        sides = zip((self.rows, self.columns), top.z.shape, strict=True)
        return any(at.min() == 0 or at.max() == side - 1 for at, side in sides)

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
    """What stands on the table, cut apart at steps in depth and at necks in its outline."""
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
        for rows, columns in _cut_at_necks(core | rim):
            rows, columns = rows + upper + around[0].start, columns + left + around[1].start
            area = float((top.z[rows, columns] ** 2).sum()) / (top.camera.fx * top.camera.fy)
            points = top.on_table(rows[::8], columns[::8])
            if (
                area >= _LEAST_AREA_M2
                and points[:, 2].max() < _TALLEST_M
                and np.ptp(points, axis=0).max() < _LONGEST_M
            ):
                thing = Found(rows, columns, area / (area + 2 * _LEAST_AREA_M2))
                found.append(replace(thing, score=thing.score / 2) if thing.cut_off(top) else thing)
    return sorted(found, key=lambda thing: -thing.score)[:MAX_OBJECTS]


def _cut_at_necks(region: Array) -> list[tuple[Array, ...]]:
    """The rows and columns of each part. Where two things touch, their outline narrows."""
    solid = np.pad(region, 1).astype(np.uint8)
    # Holes in the depth would pass for necks.
    outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(solid, outlines, -1, (1,), cv2.FILLED)
    inward = cv2.distanceTransform(solid, cv2.DIST_L2, 5)[1:-1, 1:-1]
    for level in inward.max() * _NECKS:
        count, labels = cv2.connectedComponents((inward > level).view(np.uint8))
        if count > 2 and len(cores := np.unique(labels[inward > _BULGE * level + 1])) > 1:
            # Measured from each core's edge, the parts meet in the neck.
            away = [
                cv2.distanceTransform((labels != n).view(np.uint8), cv2.DIST_L2, 3) for n in cores
            ]
            nearest = np.argmin(away, axis=0)
            parts = [np.nonzero(region & (nearest == n)) for n in range(len(cores))]
            return [part for part in parts if len(part[0])]
    return [np.nonzero(region)]
