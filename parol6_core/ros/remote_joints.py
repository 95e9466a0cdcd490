"""The angles on a JointState topic, for a worker thread while the node spins."""

from collections.abc import Sequence
from threading import Condition
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from parol6_core import topics
from parol6_core.arm.kinematics import JOINTS
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.topics import SECOND, nanoseconds

_PATIENCE_S = 3.0
_MAX_LEAD = SECOND // 4


class Reading(NamedTuple):
    stamp: int
    q: Array


def require_not_ahead(topic: str, stamp: int, now: int) -> None:
    """A clock that runs ahead would pass old messages off as new."""
    if stamp > now + _MAX_LEAD:
        raise Refusal(
            f"The stamps on {topic} are {(stamp - now) / SECOND:.1f} s in the future. Synchronise "
            "the clocks, and give every node the same use_sim_time."
        )


def staleness(topic: str, stamp: int | None, now: int) -> Refusal:
    """`stamp` is that of the newest message, if there was any."""
    if stamp is None:
        return Refusal(f"Nothing arrives on {topic}. Start its driver, or name the right topic.")
    return Refusal(
        f"{topic} is stale: its newest message is stamped {(now - stamp) / SECOND:.1f} s ago. "
        "Check that its driver runs, and stamps by this machine's clock."
    )


class RosJoints:
    def __init__(
        self, node: Node, topic: str = topics.JOINT_STATES, names: Sequence[str] = JOINTS
    ) -> None:
        self._clock, self._topic, self._names = node.get_clock(), topic, list(names)
        self._arrival, self._missing = Condition(), list[str]()
        self.newest: Reading | None = None
        """However old it is."""
        node.create_subscription(JointState, topic, self._on_state, qos_profile_sensor_data)

    def read(self, max_age_s: float = 0.0) -> Reading:
        """Wait for angles that were measured no earlier than `max_age_s` before this call."""
        since = self._clock.now().nanoseconds - round(max_age_s * SECOND)
        with self._arrival:
            self._arrival.wait_for(lambda: self.newest and self.newest.stamp >= since, _PATIENCE_S)
            reading, now = self.newest, self._clock.now().nanoseconds
        if reading and reading.stamp >= since:
            require_not_ahead(self._topic, reading.stamp, now)
            return Reading(reading.stamp, reading.q.copy())
        if self._missing:
            raise Refusal(
                f"{self._topic} has no angle for {', '.join(self._missing)}. Give the names that "
                "it has for J1 to J6 as the parameter joints."
            )
        raise staleness(self._topic, reading.stamp if reading else None, now)

    def _on_state(self, message: Any) -> None:
        """Messages with other joints alone, such as a gripper's, may share the topic."""
        angles = dict(zip(message.name, message.position, strict=False))
        q = np.array([angles.get(name, np.nan) for name in self._names])
        with self._arrival:
            self._missing = [self._names[joint] for joint in np.flatnonzero(~np.isfinite(q))]
            if not self._missing:
                self.newest = Reading(nanoseconds(message.header.stamp), q)
                self._arrival.notify_all()
