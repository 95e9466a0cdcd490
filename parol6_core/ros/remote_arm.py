"""An `Arm` over topics. Make it before the node spins, and call it from other threads."""

import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Lock
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from parol6_core import topics
from parol6_core.arm.kinematics import JOINTS
from parol6_core.devices import Stopped
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.ros.gripper import Jaws, jaws_request
from parol6_core.ros.publishing import ros_time
from parol6_core.ros.remote_joints import Reading, RosJoints
from parol6_core.topics import SECOND

CONFIRM_COMMAND = f"ros2 service call /{topics.DRIVER}/confirm std_srvs/srv/Trigger"

_ARRIVED_RAD = np.radians(0.06)
_STILL_RAD = np.radians(0.002)
_STILL_S = 0.08
_STALL_S = 8.0
_SPARE_S = 10.0
_SLOWEST_RAD_S = np.radians(0.5)  # Below the least speed that the driver can be set to.
_PATIENCE_S = 3.0
_GRIP_S = 20.0


@dataclass(frozen=True)
class _Status:
    goal: str = ""
    state: str = ""
    message: str = ""
    confirmed: bool = False
    fault: bool = False
    arrived_at: float = -np.inf


class _Rest:
    """How long the angles have stayed put, by their own stamps."""

    def __init__(self) -> None:
        self._since: Reading | None = None

    def seconds(self, reading: Reading) -> float:
        if self._since is None or np.abs(reading.q - self._since.q).max() > _STILL_RAD:
            self._since = reading
        return (reading.stamp - self._since.stamp) / SECOND


class RosArm:
    """It checks no move: put it behind a `GuardedArm`.

    `topic` takes the trajectories. With None, the arm is only watched. `speeds` (6,) are the set
    speeds in rad/s, though the driver never exceeds its own. `joints` may be `max_age_s` old.
    """

    def __init__(
        self, node: Node, source: RosJoints, topic: str | None, speeds: Array, max_age_s: float = 0
    ) -> None:
        self._source, self._topic, self._speeds, self._max_age_s = source, topic, speeds, max_age_s
        self.held = Event()
        """While it is set, no move starts. Set it before `stop` to end a series of moves."""
        self._sending, self._stopping = Lock(), Lock()
        self._stops, self._stamp, self._followed = 0, 0, ""
        self._has_status, self._status = topic == topics.DRIVER_TRAJECTORY, _Status()
        if topic:
            self._goals = node.create_publisher(JointTrajectory, topic, 10)
            self._touches = self._last_used = self._goals
            self._gripper = node.create_client(Jaws, topic.rpartition("/")[0] + "/jaws")
        if self._has_status:
            self._touches = node.create_publisher(
                JointTrajectory, topics.DRIVER_TOUCH_TRAJECTORY, 10
            )
            node.create_subscription(DiagnosticStatus, topics.DRIVER_STATUS, self._on_status, 1)

    def joints(self) -> Array:
        return self._read(self._max_age_s).q

    def require_ready(self) -> None:
        """Refuse, with what to do about it, unless the arm would take a move now."""
        self._require_listener()
        if not self._has_status:
            return
        asked = time.monotonic()
        if not _soon(lambda: self._status.arrived_at > asked):
            raise Refusal(f"Nothing arrives on {topics.DRIVER_STATUS}. Restart the driver.")
        if (status := self._status).fault:
            raise Refusal(status.message)
        if not status.confirmed:
            raise Refusal(
                "The physical arm moves only once you confirm. Check that the cell's file matches "
                "what is on and around it, keep everyone clear, hold the e-stop, and try again "
                f"within a minute of typing: {CONFIRM_COMMAND}"
            )

    def move(self, q: Array, speed: float = 1.0, touch: bool = False) -> None:
        """With `touch`, the driver lets the tip alone come near things."""
        stops = self._stops
        if not speed > 0:
            raise Refusal(f"A move cannot have the speed {speed}. Give a share above 0, up to 1.")
        self._require_listener()
        if self._is_following():
            raise Refusal("The arm is still following a target. Wait for it, or stop it.")
        way = np.abs(q - self._read().q)
        seconds = float((way / self._speeds).max()) / min(speed, 1)
        goal = self._start(q, seconds, stops, touch)
        try:
            self._await(goal, q, stops, max(2 * seconds, way.max() / _SLOWEST_RAD_S) + _SPARE_S)
        except Stopped:
            raise
        except BaseException:
            self._send([])
            raise

    def follow(self, q: Array, touch: bool = False) -> bool:
        """The simulation turns to each new target. The driver ends one move before the next."""
        stops = self._stops
        self._require_listener()
        if self._is_following():
            return False
        seconds = float((np.abs(q - self.joints()) / self._speeds).max())
        self._followed = self._start(q, seconds, stops, touch)
        return True

    def grip(self, opening: float) -> float:
        """Through the service `jaws` beside the topic."""
        stops = self._stops
        self._require_listener()
        name = self._gripper.srv_name
        if not _soon(self._gripper.service_is_ready):
            raise Refusal(f"No node serves {name}. Start a driver that has a gripper.")
        _soon(lambda: not self._is_following())  # The driver would refuse while it is busy.
        self._require_no_stop_since(stops)
        call = self._gripper.call_async(jaws_request(opening))
        if not _soon(call.done, _GRIP_S):
            raise Refusal(f"{name} has not answered in {_GRIP_S:.0f} s. Check its node.")
        self._require_no_stop_since(stops)
        reply = call.result().result
        if not reply.successful:
            raise Refusal(reply.reason)
        if not (share := re.search(r"(\d+)% open", reply.reason)):
            raise Refusal(f"{name} did not say how far the jaws are open. Use our driver's.")
        return int(share[1]) / 100

    def stop(self) -> None:
        """An empty trajectory, since a service's request could overtake the move it is to stop."""
        with self._stopping:
            with self._sending:
                self._stops, self._followed = self._stops + 1, ""
            goal = self._send([]) if self._topic else ""
            rest, deadline = _Rest(), time.monotonic() + _SPARE_S
            while not ((rest.seconds(self._read()) >= _STILL_S) & self._has_ended(goal)):
                if time.monotonic() > deadline:
                    raise Refusal(
                        f"The arm has not stopped within {_SPARE_S:.0f} s. Press the e-stop."
                    )

    def _await(self, goal: str, q: Array, stops: int, allowed_s: float) -> None:
        rest, deadline, taken = _Rest(), time.monotonic() + allowed_s, False
        while True:
            reading, status = self._read(), self._status
            self._require_no_stop_since(stops)
            if taken and status.goal != goal:
                raise Refusal(
                    f"Another program sent a trajectory to {self._topic}. Close it, and try again."
                )
            taken, still_s, gap = status.goal == goal, rest.seconds(reading), np.abs(reading.q - q)
            if self._has_ended(goal) and gap.max() <= _ARRIVED_RAD and still_s >= _STILL_S:
                return
            if still_s > _STALL_S or time.monotonic() > deadline:
                raise Refusal(
                    f"The move did not end: J{gap.argmax() + 1} is {np.degrees(gap.max()):.2f}° "
                    f"from its target. See the log of the node that takes {self._topic}."
                )

    def _has_ended(self, goal: str) -> bool:
        """Raises the driver's reason if the goal failed. Without a driver, only the angles tell."""
        status = self._status
        if status.goal == goal and status.state == "failed":
            raise Refusal(status.message)
        return not self._has_status or (status.goal, status.state) == (goal, "arrived")

    def _is_following(self) -> bool:
        goal, self._followed = self._followed, ""
        if not goal or self._has_ended(goal):
            return False
        if self._status.goal != goal and time.time_ns() > self._stamp + _PATIENCE_S * SECOND:
            raise Refusal("The driver dropped a target. Close other programs that command it.")
        self._followed = goal
        return True

    def _read(self, max_age_s: float = 0.0) -> Reading:
        try:
            return self._source.read(max_age_s)
        except Refusal as refusal:
            status = self._status
            if status.fault and time.monotonic() < status.arrived_at + _PATIENCE_S:
                raise Refusal(status.message) from refusal
            raise

    def _require_listener(self) -> None:
        if not self._topic:
            raise Refusal(
                "This arm has a driver of its own, which takes no commands from here. Move it and "
                "stop it with that driver."
            )
        if not all(_soon(line.get_subscription_count) for line in (self._goals, self._touches)):
            raise Refusal(f"No node takes {self._topic}. Start the simulation or the driver.")

    def _require_no_stop_since(self, stops: int) -> None:
        if self._stops != stops or self.held.is_set():
            raise Stopped("The arm was told to stop.")

    def _start(self, q: Array, seconds: float, stops: int, touch: bool = False) -> str:
        time_from_start = Duration(seconds=max(seconds, 0.01)).to_msg()
        point = JointTrajectoryPoint(positions=list(map(float, q)), time_from_start=time_from_start)
        return self._send([point], lambda: self._require_no_stop_since(stops), touch)

    def _send(
        self, points: list[Any], check: Callable[[], None] = lambda: None, touch: bool = False
    ) -> str:
        """The goal's name. The lock keeps a stop from slipping between the check and the move."""
        with self._sending:
            check()
            if points:  # A stop takes the last move's topic, on which it cannot overtake it.
                self._last_used = self._touches if touch else self._goals
            self._stamp = max(time.time_ns(), self._stamp + 1)
            header = Header(stamp=ros_time(self._stamp), frame_id=uuid.uuid4().hex)
            self._last_used.publish(
                JointTrajectory(header=header, joint_names=list(JOINTS), points=points)
            )
        return str(header.frame_id)

    def _on_status(self, message: Any) -> None:
        values = {pair.key: pair.value for pair in message.values}
        self._status = _Status(
            values.get("goal", ""),
            values.get("state", ""),
            message.message,
            values.get("confirmed") == "true",
            message.level == DiagnosticStatus.ERROR,
            time.monotonic(),
        )


def _soon(condition: Callable[[], object], seconds: float = _PATIENCE_S) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
