"""What the operator moves: a page, an exoskeleton, a file or a topic."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from parol6_core.errors import Refusal
from parol6_core.poses import Array

SILENCE_S = 0.25
"""A leader that streams, and has sent nothing sound for this long, is silent."""
_MAX_POSITION_M = 10.0


class Silent(Refusal):
    """Nothing usable is arriving. The arm stops, and goes on once the control is taken anew."""


@dataclass(frozen=True, eq=False)
class Hand:
    position: Array
    """(3,), in metres, in the leader's own frame."""
    held: bool
    """Whether the operator holds the control, or clutch. Only then does the arm move."""
    rotation: Array | None = None
    """(3, 3): the TCP's, in base_link. With None the tool points down as far as it can."""
    opening: float | None = None
    """Of the jaws, 0 to 1. None leaves them as they are."""
    clicked: bool = False
    """Whether `opening` was asked for just now, by a button that needs no control held."""
    taken_at: Array | None = None
    """The position at which the control was taken, if the leader knows it."""


@dataclass(frozen=True)
class Workspace:
    """Wanted position in base_link = scale * the leader's + offset."""

    scale: float = 1.0
    offset_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    smoothing_s: float = 0.0
    """The time constant of a low-pass filter."""
    clutch: bool = False
    """Whether the leader takes up from wherever the arm is, each time after the first."""


class Leader(Protocol):
    workspace: Workspace

    def read(self, now: float) -> Hand | None:
        """The newest state, at once; None when it has ended. `now` is in seconds from the start.

        Raises Silent, or another Refusal if it will not come back.
        """


def require_sound(hand: Hand) -> None:
    sound = hand.position.shape == (3,) and bool((np.abs(hand.position) < _MAX_POSITION_M).all())
    if (R := hand.rotation) is not None:
        sound = sound and bool(np.abs(R @ R.T - np.eye(3)).max() < 0.01) and np.linalg.det(R) > 0
    if not (sound and (hand.opening is None or 0 <= hand.opening <= 1)):
        raise Silent("The leader sends nonsense, so the arm has stopped. Check it, and its units.")
