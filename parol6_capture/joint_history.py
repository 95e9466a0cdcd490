"""Recent joint states, and the joints at any time between them."""

import math
from bisect import bisect_left, bisect_right
from enum import Enum

import numpy as np

from parol6_core.poses import Array
from parol6_core.topics import SECOND

MAX_ERROR_RAD = math.radians(0.05)
_KEPT = 8 * SECOND
_MAX_GAP = SECOND // 4
# Over a shorter gap, even the arm's top acceleration keeps a straight line within MAX_ERROR_RAD.
_SAFE_GAP = SECOND * 29 // 1000
_MAX_SPEED = 10.0  # rad/s: four times the arm's.
_STEP_RAD = 0.01  # What two nearly simultaneous readings may differ by.


class Drop(Enum):
    """Why a frame is in no sample."""

    STOPPED = "stopped"
    NOT_SELECTED = "not_selected"
    MOVING = "arm_moving"
    UNPAIRED = "unpaired"
    NO_JOINTS = "no_joints"
    JOINTS_SPARSE = "joints_too_sparse"
    JOINTS_JUMP = "joints_jump"
    CLOCKS_APART = "clocks_apart"
    TIME_JUMP = "time_jump"
    ZERO_STAMP = "zero_stamp"
    REPEATED_STAMP = "repeated_stamp"
    UNUSABLE = "unusable"
    CAMERA_CHANGED = "camera_changed"
    LOST = "lost_in_transit"


class JointHistory:
    """Buffered by time, not by count, so that a fast driver still covers a camera's delay."""

    def __init__(self) -> None:
        self._times: list[int] = []
        self._q: list[Array] = []

    @property
    def newest(self) -> int | None:
        return self._times[-1] if self._times else None

    def add(self, time: int, q: Array) -> None:
        """Times must rise."""
        self._times.append(time)
        self._q.append(q)
        if time - self._times[0] > 2 * _KEPT:
            old = bisect_left(self._times, time - _KEPT) - 2
            del self._times[: max(old, 0)], self._q[: max(old, 0)]

    def at(self, time: int) -> tuple[Array, int] | Drop:
        """The angles, and the gap between the two states that gave them; or why there are none."""
        after = bisect_left(self._times, time)
        if after < len(self._times) and self._times[after] == time:
            return self._q[after], 0
        if not 0 < after < len(self._times):
            return Drop.NO_JOINTS
        start, end = self._times[after - 1 : after + 1]
        gap, step = end - start, self._step(after)
        if gap > _MAX_GAP:
            return Drop.NO_JOINTS
        if np.abs(step).max() > _STEP_RAD + _MAX_SPEED * gap / SECOND:
            return Drop.JOINTS_JUMP
        if gap > _SAFE_GAP:
            # The state before shows the curvature, and so what a straight line would miss by.
            error = step
            if after > 1 and (before := start - self._times[after - 2]) <= _MAX_GAP:
                bend = (step / gap - self._step(after - 1) / before) / (gap + before)
                error = bend * (time - start) * (end - time)
            if np.abs(error).max() > MAX_ERROR_RAD:
                return Drop.JOINTS_SPARSE
        return self._q[after - 1] + step * ((time - start) / gap), gap

    def travel(self, start: int, end: int) -> float:
        """The widest range of any joint over the states that span a period; inf if none do."""
        first, last = bisect_right(self._times, start) - 1, bisect_left(self._times, end)
        if first < 0 or last == len(self._times):
            return math.inf
        return float(np.ptp(self._q[first : last + 1], axis=0).max())

    def _step(self, to: int) -> Array:
        """The change from the previous state, the short way round."""
        return (self._q[to] - self._q[to - 1] + np.pi) % (2 * np.pi) - np.pi
