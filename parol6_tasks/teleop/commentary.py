"""Watchers that tell the operator what is going on, and how well a path was followed."""

from collections.abc import Callable

import numpy as np

from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_tasks.teleop.path_leader import PathLeader
from parol6_tasks.teleop.pilot import FOLLOWING, State

_SIMULATED_TOLERANCE_M, _PHYSICAL_TOLERANCE_M = 0.005, 0.025
"""A physical arm moves in steps, and so trails its target."""


class Notes:
    """Says the pilot's note when it changes, but not more than twice a second."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._last, self._due = say, "", 0.1

    def __call__(self, state: State, photo: Photo | None) -> None:
        if state.note != self._last and state.time >= self._due:
            self._last, self._due = state.note, state.time + 0.5
            self._say(state.note)


class Deviation:
    """The furthest that the TCP was from a path's point of the moment, after the assistance."""

    def __init__(self, leader: PathLeader) -> None:
        self._leader, self._miss, self._time, self._note = leader, 0.0, 0.0, FOLLOWING

    def __call__(self, state: State, photo: Photo | None) -> None:
        if self._leader.time is not None and state.target is not None:
            miss = float(np.linalg.norm(state.T_base_tcp[:3, 3] - state.target))
            if miss > self._miss:
                self._miss, self._time, self._note = miss, self._leader.time, state.note

    def verdict(self, simulated: bool, assisted: bool) -> str:
        """A refusal if the arm did not follow."""
        miss = f"{1000 * self._miss:.1f} mm"
        path = "the path as the assistance bent it" if assisted else "the path"
        if self._miss <= (_SIMULATED_TOLERANCE_M if simulated else _PHYSICAL_TOLERANCE_M):
            return f"The TCP stayed within {miss} of {path}."
        cause = "There it is too fast, out of reach, or too near the table or the base."
        raise Refusal(
            f"The TCP was {miss} from {path} at t = {self._time:.2f} s. "
            f"{cause if self._note == FOLLOWING else self._note} Slow the path down, or move it."
        )
