"""Which of the paired samples to keep."""

import math

from parol6_capture.joint_history import Drop, JointHistory
from parol6_capture.settings import Capture
from parol6_capture.synchroniser import Match
from parol6_core.poses import Array
from parol6_core.topics import SECOND


class Selection:
    def __init__(self, settings: Capture) -> None:
        self._settings = settings
        self._period = round(SECOND / settings.rate_hz) if settings.rate_hz else None
        self._due = 0
        self._resting_at: Array | None = None

    def objection(self, match: Match, joints: JointHistory) -> Drop | None:
        """Why the mode passes over a sample, if it does."""
        settings, times = self._settings, [shot.time for shot in match.shots]
        if settings.mode == "trigger":
            return Drop.NOT_SELECTED
        if settings.mode == "still":
            limit, since = math.radians(settings.still_deg), round(settings.still_s * SECOND)
            if joints.travel(min(times) - since, max(times)) > limit:
                return Drop.MOVING
            here = self._resting_at
            if (
                not self._period
                and here is not None
                and abs(match.shots[0].q - here).max() <= 2 * limit
            ):
                return Drop.NOT_SELECTED
        # A time far before the due one means that the clock has jumped back.
        if self._period and self._due - self._period <= times[0] < self._due:
            return Drop.NOT_SELECTED
        return None

    def kept(self, match: Match) -> None:
        time, self._resting_at = match.shots[0].time, match.shots[0].q
        if self._period:  # Keep to the beat, so that the mean rate is the one asked for.
            on_beat = 0 <= time - self._due < self._period
            self._due = (self._due if on_beat else time) + self._period
