"""The one checked move: inside the limits, and clear of the arm and the cell all the way."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.arm.body import Body
from parol6_core.arm.tools import with_tool
from parol6_core.cell import Cell
from parol6_core.devices import Arm
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.proximity import Pair, Proximity
from parol6_core.results import HandEyeResult

UNCALIBRATED_CLEARANCE_M = 0.05
"""A common homing error puts the tool 30 mm off."""

_UNCALIBRATED_J5_DOUBT, _CALIBRATED_J5_DOUBT = np.radians([13.0, 2.0])
_STEP_M = 0.004  # The furthest that any point moves between two checks near a limit.
_LOOK_AHEAD_M, _FAR_AHEAD_M = 0.02, 0.06
_LIMIT_TOLERANCE = 5e-4  # Two motor steps: an arm that was sent to a limit may report past it.

Touch = bool | Literal["table"]
"""Whether the tip may touch things; or the table alone."""


class Unsafe(Refusal):
    """A move was refused, and the arm has not moved."""


class Guard:
    """Judges reported angles. With a calibration it adds the offsets, and lets the arm nearer.

    It is not for two threads at once.
    """

    def __init__(self, body: Body, cell: Cell, calibration: HandEyeResult | None = None) -> None:
        self.cell, self.body = cell, with_tool(body, cell.tool)
        self.chain, self.limits = self.body.chain, cell.limits(body.chain.limits)
        self.offsets = calibration.true_joints(np.zeros(6)) if calibration else np.zeros(6)
        self.clearance, j5_doubt = cell.clearance_m, _CALIBRATED_J5_DOUBT
        self.knows_joint_zeros = bool(calibration and calibration.knows_joint_zeros)
        if not self.knows_joint_zeros:
            self.clearance = max(cell.clearance_m, UNCALIBRATED_CLEARANCE_M)
            j5_doubt = _UNCALIBRATED_J5_DOUBT
        self._near = Proximity(self.body, cell, self.clearance, j5_doubt)

    def objection(self, start: ArrayLike, end: ArrayLike, touch: Touch = False) -> str | None:
        """Why the straight way in joint space is unsafe, or None. With `touch` the tip may touch.

        An arm that starts too near something, or outside the cell's limits, may move away.
        """
        start, end = np.asarray(start, float), np.asarray(end, float)
        if end.shape != (6,) or not np.isfinite([start, end]).all():
            return "the target is not six finite angles"
        lower = np.minimum(self.limits[:, 0], start).clip(
            self.chain.limits[:, 0] - _LIMIT_TOLERANCE
        )
        upper = np.maximum(self.limits[:, 1], start).clip(
            None, self.chain.limits[:, 1] + _LIMIT_TOLERANCE
        )
        if outside := self._outside(end, lower - 1e-9, upper + 1e-9):
            return outside
        watched = np.flatnonzero(~self._waived(touch))
        # No point of a pair moves further than this, relative to the other, over the whole way.
        sweeps = np.maximum(self._near.levers[watched] @ np.abs(end - start), 1e-12)
        ahead = np.minimum(sweeps + 1.1 * _STEP_M, _FAR_AHEAD_M)
        gaps = self._gaps(start, watched, ahead)
        needed = np.minimum(self._near.clearances[watched], gaps - 1e-6)
        due, share = np.maximum(gaps - needed, _STEP_M) / sweeps, 0.0
        while share < 1:
            share = min(due.min(), 1.0)
            # Placing the arm costs as much as several pairs, so those soon due come along. At
            # the end, a pair needs another look only if it had less slack than a step.
            now = np.flatnonzero(due <= share + _STEP_M / sweeps)
            slack = (
                self._gaps(start + share * (end - start), watched[now], ahead[now]) - needed[now]
            )
            if slack.min(initial=0) < 0:
                return self._complaint(self._near.pairs[watched[now[slack.argmin()]]])
            due[now] = share + np.maximum(slack, _STEP_M) / sweeps[now]
        return None

    def is_clear(self, q: Array, touch: Touch = False, spare: float = 0.0) -> bool:
        """Whether a pose keeps every clearance, with `spare` metres (up to 0.02) over."""
        if not ((q >= self.limits[:, 0]) & (q <= self.limits[:, 1])).all():
            return False
        watched = np.flatnonzero(~self._waived(touch))
        clearances = self._near.clearances[watched]
        return bool((self._gaps(q, watched) >= clearances + spare * (clearances > 0)).all())

    def crowding(self, q: Array) -> str | None:
        """Why a pose is not clear, or None."""
        slack = self._gaps(q, np.arange(len(self._near.pairs))) - self._near.clearances
        if slack.min() >= 0:
            return self._outside(q, *self.limits.T)
        pair = self._near.pairs[int(np.flatnonzero(slack < 0)[0])]
        near = f"is within {1000 * pair.clearance:.0f} mm of" if pair.clearance else "overlaps"
        return f"{pair.moving.name} {'is too near' if pair.j5 else near} {pair.other.name}"

    def route(
        self, start: Array, end: Array, through: Sequence[Array] = (), touch: Touch = False
    ) -> list[Array] | None:
        """Waypoints that end in `end`: straight, or by way of one of `through`. None if blocked."""
        for way in ([end], *([via, end] for via in through)):
            if not any(self.objection(*leg, touch) for leg in pairwise([start, *way])):
                return way
        return None

    def contact(self, q: Array) -> tuple[str, str] | None:
        """Two things that touch in a pose, whatever the clearances."""
        gaps = self._gaps(q, np.arange(sum(pair.j5 == 0 for pair in self._near.pairs)))
        pair = self._near.pairs[int(gaps.argmin())]
        return (pair.moving.name, pair.other.name) if gaps.min() < 0 else None

    def hides(self, true_q: Array, starts: Array, ends: Array) -> bool:
        """Whether the arm or its tip crosses any of the lines from `starts` to `ends` (N, 3)."""
        return self._near.hides(true_q, starts, ends)

    def _waived(self, touch: Touch) -> Array:
        return self._near.of_tip & (self._near.at_table if touch == "table" else bool(touch))

    def _outside(self, q: Array, lower: Array, upper: Array) -> str | None:
        for joint in np.flatnonzero((q < lower) | (q > upper)):
            angle, (least, most) = np.degrees(q[joint]), np.degrees(self.limits[joint])
            return f"J{joint + 1} at {angle:.1f}° is outside {least:.1f} to {most:.1f}°"
        return None

    def _complaint(self, pair: Pair) -> str:
        near = f"come within {1000 * pair.clearance:.0f} mm of" if pair.clearance else "touch"
        near = "come too near" if pair.j5 else near
        return f"{pair.moving.name} would {near} {pair.other.name}"

    def _gaps(self, q: Array, pairs: Array, ahead: Array | float = _LOOK_AHEAD_M) -> Array:
        return self._near.gaps(q + self.offsets, pairs, ahead)


class GuardedArm:
    """An arm that makes only the moves that its guard allows.

    `move_touching` and `follow_touching` take the moves with `touch`, for an arm that checks them
    again itself.
    """

    def __init__(
        self,
        arm: Arm,
        guard: Guard,
        move_touching: Callable[[Array, float], None] | None = None,
        follow_touching: Callable[[Array], bool] | None = None,
    ) -> None:
        self.guard, self._arm, self._move_touching = guard, arm, move_touching
        self._follow_touching = follow_touching
        self.joints, self.grip, self.stop = arm.joints, arm.grip, arm.stop

    def move(self, q: Array, speed: float = 1.0, touch: Touch = False) -> None:
        """With `touch`, the tip alone may come near things, and touch them."""
        self._require_safe(q, touch)
        try:
            (self._move_touching if touch and self._move_touching else self._arm.move)(q, speed)
        except BaseException:  # Ctrl-C too: a move outlives the program that asked for it.
            self._arm.stop()
            raise

    def follow(self, q: Array, touch: Touch = False) -> bool:
        self._require_safe(q, touch)
        return (self._follow_touching if touch and self._follow_touching else self._arm.follow)(q)

    def _require_safe(self, q: Array, touch: Touch) -> None:
        if objection := self.guard.objection(self._arm.joints(), q, touch):
            raise Unsafe(
                f"The arm did not move, because {objection}. Choose another way, or correct the "
                "cell's file."
            )
