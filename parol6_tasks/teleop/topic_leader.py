"""A leader whose pose, control and jaws arrive as three streams of messages."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock

import numpy as np

from parol6_core import topics
from parol6_core.poses import from_xyz_quat
from parol6_core.topics import SECOND
from parol6_tasks.pick.figures import BASE
from parol6_tasks.teleop.leader import SILENCE_S, Hand, Silent, Workspace, require_sound

_LET_GO = f"Let go of the control: publish false on {topics.TELEOP_HELD}, and then true."


class TopicLeader:
    """Call it from any threads. `clock` is the system's, so that a replayed /clock moves nothing.

    With `hold`, the control must be seen let go at the start and after every stop.
    """

    workspace = Workspace(smoothing_s=0.05)

    def __init__(
        self, hold: bool, orientation: bool, clock: Callable[[], int] = time.time_ns
    ) -> None:
        self._hold, self._orientation, self._clock, self._lock = hold, orientation, clock, Lock()
        self._hand: Hand | None = None
        self._stamp = self._held_at = 0
        self._held = self._armed = False
        self._opening: float | None = None
        self._problem = f"Nothing arrives on {topics.TELEOP_POSE}. Start the leader."
        self._unreported, self._interruption = False, ""

    def pose(self, frame: str, stamp: int, xyz_quat: Sequence[float]) -> None:
        with self._lock:
            try:
                self._hand, self._stamp = self._checked(frame, stamp, xyz_quat), stamp
            except Silent as refusal:
                self._hand, self._problem, self._unreported = None, str(refusal), True

    def control(self, held: bool) -> None:
        with self._lock:
            self._held, self._held_at = held, self._clock()
            if not held:
                self._armed, self._opening, self._interruption = True, None, ""

    def jaws(self, closed: bool) -> None:
        """It counts only while the control is held, so that nothing is saved up for later."""
        with self._lock:
            if self._armed and (self._held or not self._hold):
                self._opening = float(not closed)

    def interrupt(self, reason: str) -> None:
        """The arm has stopped for its own reason, which is shown until the operator lets go."""
        with self._lock:
            self._armed, self._opening, self._interruption = False, None, reason

    def read(self, now: float) -> Hand:
        with self._lock:
            try:
                hand = self._fresh()
            except Silent:
                self._armed, self._opening = self._armed and self._hold and not self._held, None
                raise
            if not self._hold:  # Letting go for one tick is what lets the pilot resume.
                held, self._armed = self._armed, True
            elif self._armed:
                held = self._held
            else:
                raise Silent(self._interruption or _LET_GO)
            return replace(hand, held=held, opening=self._opening)

    def _fresh(self) -> Hand:
        unreported, self._unreported = self._unreported, False
        if self._hand is None or unreported:
            raise Silent(self._problem)
        if self._clock() - self._stamp > SILENCE_S * SECOND:
            raise Silent(f"{topics.TELEOP_POSE} has gone silent. Publish at 20 Hz or more.")
        if self._hold and abs(self._clock() - self._held_at) > SILENCE_S * SECOND:
            raise Silent(
                f"{topics.TELEOP_HELD} is silent. Publish the control's state at 20 Hz or more."
            )
        return self._hand

    def _checked(self, frame: str, stamp: int, xyz_quat: Sequence[float]) -> Hand:
        if frame != BASE:
            raise Silent(f"The leader's pose is in the frame {frame[:40]!r}. Give it in {BASE}.")
        if abs(age := self._clock() - stamp) > SILENCE_S * SECOND:
            raise Silent(
                f"The leader's stamps are {'stale' if age > 0 else 'in the future'}. Stamp each "
                "pose by the system's clock as it is sent."
            )
        if stamp <= self._stamp:
            raise Silent("The leader's stamps repeat or go back. Run one leader, and no bag.")
        if self._orientation and not abs(math.hypot(*xyz_quat[3:]) - 1) < 0.01:
            raise Silent(
                "The leader's orientation is no unit quaternion. Fix it, or set orientation:=false."
            )
        rotation = from_xyz_quat([0, 0, 0, *xyz_quat[3:]])[:3, :3] if self._orientation else None
        require_sound(hand := Hand(np.array(xyz_quat[:3], float), False, rotation))
        return hand
