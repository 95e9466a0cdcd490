"""Recent joint states, and the joints at any time between them."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from enum import Enum

import numpy as np

from parol6_core.poses import Array
from parol6_core.topics import SECOND

MAX_ERROR_RAD = math.radians(0.05)
_KEPT = 8 * SECOND
_MAX_GAP = SECOND // 4
# Over a shorter gap, even the arm's top acceleration keeps a straight line within MAX_ERROR_RAD.
_SAFE_GAP = SECOND * 29 // 1000
_MAX_SPEED = 4.0  # rad/s: half as much again as the arm's.
_STEP_RAD = 0.003  # What two nearly simultaneous readings may differ by.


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
    TWO_PUBLISHERS = "two_publishers"
    UNUSABLE = "unusable"
    CAMERA_CHANGED = "camera_changed"
    LOST = "lost_in_transit"


class JointHistory:
    """Buffered by time, not by count, so that a fast driver still covers a camera's delay."""

    def __init__(self) -> None:
        self._times: list[int] = []
        self._q: list[Array] = []
        self._torn: deque[tuple[int, int]] = deque(maxlen=100)

    @property
    def newest(self) -> int | None:
        return self._times[-1] if self._times else None

    def add(self, time: int, q: Array) -> None:
        """A state that is out of order is left out, and the times around it are not trusted."""
        if self._times and time <= self._times[-1]:
            if time < self._times[-1]:  # It may also be the first after a small step of the clock.
                self._torn.append((time - _SAFE_GAP, self._times[-1] + _SAFE_GAP))
            return
        self._times.append(time)
        self._q.append(q)
        if time - self._times[0] > 2 * _KEPT:
            old = bisect_left(self._times, time - _KEPT) - 2
            del self._times[: max(old, 0)], self._q[: max(old, 0)]

    def settles(self, time: int) -> bool:
        """Whether later states can no longer change what `at` gives."""
        after = bisect_left(self._times, time)
        return after < len(self._times) - 1 or self.newest == time

    def at(self, time: int) -> tuple[Array, int] | Drop:
        """The angles, and the gap between the two states that gave them; or why there are none."""
        if any(start <= time <= end for start, end in self._torn):
            return Drop.TIME_JUMP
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
        # The states on either side show the curvature, and so what a straight line would miss by.
        errors = []
        for other in (after - 1, after + 1):
            span = (
                self._times[other] - self._times[other - 1] if 0 < other < len(self._times) else 0
            )
            if 0 < span <= _MAX_GAP:
                bend = (step / gap - self._step(other) / span) / (gap + span)
                errors.append(np.abs(bend).max() * (time - start) * (end - time))
            elif gap > _SAFE_GAP:
                errors.append(np.abs(step).max())
        if max(errors, default=0) > MAX_ERROR_RAD:
            return Drop.JOINTS_SPARSE if gap > _SAFE_GAP else Drop.JOINTS_JUMP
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
