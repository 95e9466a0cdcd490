"""Each tick, from the leader's hand to a checked command for the arm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parol6_core.guard import GuardedArm, Touch, Unsafe
from parol6_core.poses import Array
from parol6_tasks.teleop.assistance import Assistance
from parol6_tasks.teleop.following import Follower
from parol6_tasks.teleop.leader import Hand, Leader, Silent, require_sound
from parol6_tasks.teleop.mapping import Mapping

MAX_LEAD_RAD = np.radians(4)
"""How far a command may be from the arm, and so the most that one checked move covers."""
_ARRIVED_RAD = np.radians(0.06)
_MAX_DT_S = 0.05
IDLE, FOLLOWING = "Hold the control to move the arm.", "Following."


@dataclass(frozen=True, eq=False)
class State:
    time: float
    reported: Array
    q: Array
    """With the calibration's offsets."""
    T_base_tcp: Array
    target: Array | None
    """After the assistance. None while the arm does not follow."""
    objects: Array
    """(N, 3)"""
    opening: float | None
    """Of the jaws, 0 to 1, once they have been moved."""
    note: str
    radius: float = 0.0
    """Of the assistance."""


class Pilot:
    """`speeds` (6,) are limits in rad/s. `confirm` is called whenever the control is taken.

    With `let_go_first`, a control that is held from the start, or stuck, moves nothing.
    """

    def __init__(
        self,
        arm: GuardedArm,
        leader: Leader,
        speeds: Array,
        assistance: Assistance | None = None,
        confirm: Callable[[], object] = lambda: None,
        let_go_first: bool = False,
    ) -> None:
        self.arm, self.leader, self.assistance, self._confirm = arm, leader, assistance, confirm
        self._command = self._sent = arm.joints()
        self.follower = Follower(arm.guard, self._command, speeds)
        self._mapping = Mapping(leader.workspace)
        self._touch: Touch = "table" if self.follower.touches else False
        self._following, self._must_let_go = False, let_go_first
        self._time, self._note = 0.0, IDLE
        self._target: Array | None = None
        self._asked: float | None = None
        self._opening: float | None = None

    @property
    def under_way(self) -> bool:
        return bool(np.abs(self.arm.joints() - self._sent).max() > _ARRIVED_RAD)

    def tick(self, now: float) -> bool:
        """False once the leader has ended. After a Refusal the caller must stop the arm."""
        dt, self._time = min(now - self._time, _MAX_DT_S), now
        try:
            if (hand := self.leader.read(now)) is None:
                return False
            require_sound(hand)
        except Silent as silence:
            if self._following:
                self._halt(always=True)
                self._must_let_go = True
            self._note = str(silence)
            return True
        self._must_let_go &= hand.held
        if hand.held and not self._following and not self._must_let_go:
            self._confirm()
            self._command = self._sent = self.arm.joints()
            self._following = True
            return True  # The operator may have been asked, so this hand is stale.
        if not hand.held:
            if self._following:
                self._halt()
            self._note = IDLE
        elif self._must_let_go:
            self._note = "The arm has stopped. Let go of the control, and take it again."
        # The jaws come first, or a trembling hand would never let the arm stand for them.
        if not self._grip(hand) and self._following and dt > 0:
            self._follow(hand, dt)
        return True

    def state(self) -> State:
        reported = self.arm.joints()
        objects = self.assistance.objects if self.assistance else np.empty((0, 3))
        pose = reported + self.arm.guard.offsets, self.follower.tcp(reported)
        radius = self.assistance.radius if self.assistance else 0.0
        return State(
            self._time, reported, *pose, self._target, objects, self._opening, self._note, radius
        )

    def _halt(self, always: bool = False) -> None:
        """A stop ends a physical arm's confirmation, so one that stands already is left alone."""
        if always or self.under_way:
            self.arm.stop()
        self._following, self._target = False, None
        self._command = self._sent = self.arm.joints()

    def _unassisted(self, position: Array) -> Array:
        """The wanted position that the assistance turns into this one."""
        wanted = position
        for _ in range(30 if self.assistance else 0):
            assert self.assistance is not None
            wanted = wanted + 0.6 * (position - self.assistance.target(wanted, 0.0))
        return wanted

    def _follow(self, hand: Hand, dt: float) -> None:
        if self._target is None:
            here = self._unassisted(self.follower.tcp(self._command)[:3, 3])
            self._mapping.engage(hand.position if hand.taken_at is None else hand.taken_at, here)
        target = self._mapping.wanted(hand.position, dt)
        if self.assistance:
            target = self.assistance.target(
                target, dt, active=self._asked is None or self._asked > 0.5
            )
        self._target, self._note = target, FOLLOWING
        try:
            self._send(self.follower.step(self._command, target, hand.rotation, dt))
        except Unsafe as refusal:
            self._note = str(refusal).partition(". ")[0] + "."
            self._slide(target, hand.rotation, dt)

    def _slide(self, target: Array, rotation: Array | None, dt: float) -> None:
        """Along what is in the way, by one of the base's axes: first that with the most to go."""
        self._command, here = self._sent, self.follower.tcp(self._sent)[:3, 3]
        way = target - here
        for axis in np.argsort(-np.abs(way)):
            if abs(way[axis]) > 0.001:
                try:
                    self._send(
                        self.follower.step(self._sent, here + way * np.eye(3)[axis], rotation, dt)
                    )
                    return
                except Unsafe:
                    continue

    def _send(self, q: Array) -> None:
        """While a physical arm is busy the command runs on ahead, to be its next move."""
        if np.abs(q - self.arm.joints()).max() > MAX_LEAD_RAD:
            q = self._command
        if self.arm.follow(q, self._touch):
            self._sent = q
        self._command = q

    def _grip(self, hand: Hand) -> bool:
        """Whether the jaws moved. Only a change moves them, and only once the arm stands."""
        if hand.opening is None or self._must_let_go:
            return False
        if hand.clicked and not self._following:
            self._confirm()
        elif not hand.held:
            self._asked = hand.opening if self._asked is None else self._asked
            return False
        elif hand.opening == self._asked or self.under_way:
            return False
        self._asked, self._opening = hand.opening, self.arm.grip(hand.opening)
        return True
