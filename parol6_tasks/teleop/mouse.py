"""What the tabs of the page report, as one hand."""

import math
import time
from collections.abc import Callable
from threading import Lock

import numpy as np

from parol6_core.poses import Array
from parol6_tasks.teleop.leader import SILENCE_S, Hand, Silent

PATIENCE_S = 2 * SILENCE_S
"""A browser's main thread pauses for longer than a device does."""


class Mouse:
    """A drag that has ended, for any reason, never resumes. Call it from any threads."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, Lock()
        self._pulses: dict[int, tuple[float, bool]] = {}
        self._position = self._taken_at = np.zeros(3)
        self._frozen: int | None = None
        self._jaws: tuple[float, float | None] = -math.inf, None
        self.holder: int | None = None
        """The tab that drags the handle."""

    def pulse(self, tab: int, pressed: bool) -> None:
        with self._lock:
            self._expire()
            self._pulses[tab] = self._clock(), pressed
            if tab == self.holder and not pressed:
                self.holder = None
            if tab == self._frozen and not pressed:
                self._frozen = None

    def take(self, tab: int, position: Array) -> None:
        """If another tab is dragging, neither gets the handle."""
        with self._lock:
            free = self.holder in (None, tab) and self._pulses.get(tab, (0.0, False))[1]
            self.holder, self._frozen = tab if free else None, None
            self._position = self._taken_at = position

    def drag(self, tab: int, position: Array) -> None:
        with self._lock:
            if tab == self.holder:
                self._position = position

    def let_go(self, tab: int) -> None:
        with self._lock:
            if tab == self.holder:
                self.holder = None

    def leave(self, tab: int) -> None:
        self.pulse(tab, False)
        with self._lock:
            del self._pulses[tab]

    def ask_jaws(self, opening: float) -> None:
        """It ends any drag."""
        with self._lock:
            self.holder, self._frozen, self._jaws = None, None, (self._clock(), opening)

    def hand(self) -> Hand:
        with self._lock:
            self._expire()
            (asked, opening), self._jaws = self._jaws, (-math.inf, None)
            if not self._pulses:
                raise Silent("No page is open. Open the whole address above in a browser.")
            if self._frozen is not None:
                raise Silent("The page stalled, so the arm has stopped. Let go, and drag again.")
            if self._clock() - asked < 2 * PATIENCE_S:
                return Hand(self._position, False, opening=opening, clicked=True)
            return Hand(self._position, self.holder is not None, taken_at=self._taken_at)

    def _expire(self) -> None:
        if self.holder is not None and self._clock() - self._pulses[self.holder][0] > PATIENCE_S:
            self._frozen, self.holder = self.holder, None
