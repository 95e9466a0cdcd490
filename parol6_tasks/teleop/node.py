"""The teleoperation node: the arm follows a PoseStamped topic."""

import time
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool, String
from visualization_msgs.msg import MarkerArray

from parol6_core import topics
from parol6_core.arm.body import load_body
from parol6_core.guard import Guard, GuardedArm
from parol6_core.ros.drawing import markers
from parol6_core.ros.remote_arm import RosArm
from parol6_core.ros.remote_camera import RosImager
from parol6_core.ros.remote_joints import RosJoints
from parol6_core.ros.runtime import DISCOVERY_S, LATCHED, parameters, require_alone, run
from parol6_core.ros.services import Services, in_background
from parol6_tasks.teleop.assistance import Assistance
from parol6_tasks.teleop.figures import figures
from parol6_tasks.teleop.pilot import Pilot
from parol6_tasks.teleop.running import Eyes
from parol6_tasks.teleop.settings import Settings
from parol6_tasks.teleop.shift import Shift
from parol6_tasks.teleop.spotting import Spotter, spotting_detector
from parol6_tasks.teleop.topic_leader import TopicLeader

_SHOW_S, _LOOK_HZ, _JOINT_AGE_S = 0.1, 2, 0.1
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Teleoperation:
    def __init__(self, node: Node) -> None:
        created, settings = time.monotonic(), parameters(node, Settings)
        calibration, _, cell = settings.given()
        guard, spotter, self._imager = Guard(load_body(), cell, calibration), None, None
        if calibration and settings.assists:
            detector = spotting_detector(settings.detector, settings.classes)
            spotter = Spotter(guard, calibration, detector)
            self._imager = RosImager(node, settings.image, settings.depth if detector else None)
        time.sleep(max(0.0, created + DISCOVERY_S - time.monotonic()))
        require_alone(node, topics.TELEOP_NOTE)
        speeds = settings.speed_share * guard.body.description.speeds
        arm = RosArm(node, RosJoints(node), settings.trajectory_topic, speeds, _JOINT_AGE_S)
        guarded = GuardedArm(arm, guard, follow_touching=partial(arm.follow, touch=True))
        self._leader = leader = TopicLeader(settings.needs_hold, settings.orientation)

        def begin() -> tuple[Pilot, Eyes | None]:
            assistance = Assistance(settings.radius_mm / 1000, settings.weight) if spotter else None
            pilot = Pilot(guarded, leader, speeds, assistance, arm.require_ready)
            return pilot, Eyes(self._imager, spotter, _LOOK_HZ, True) if self._imager else None

        node.create_subscription(PoseStamped, topics.TELEOP_POSE, self._on_pose, _NEWEST)
        node.create_subscription(
            Bool, topics.TELEOP_HELD, lambda held: leader.control(held.data), _NEWEST
        )
        node.create_subscription(
            Bool, topics.TELEOP_GRIP, lambda closed: leader.jaws(closed.data), _NEWEST
        )
        self._notes = node.create_publisher(String, topics.TELEOP_NOTE, LATCHED)
        self._markers = node.create_publisher(MarkerArray, topics.TELEOP_MARKERS, LATCHED)
        self._node, self._table_z, self._said = node, cell.table_z_m, ""
        self._shift = Shift(leader, begin)
        node.create_timer(_SHOW_S, self._show)
        self._work: Any = None

    def close(self, failure: type[Exception] | None) -> None:
        self._shift.end.set()
        if self._imager:
            self._imager.close()
        if self._work:
            Services(self._node).drain(self._work)

    def _on_pose(self, message: Any) -> None:
        header, p, r = message.header, message.pose.position, message.pose.orientation
        values = p.x, p.y, p.z, r.x, r.y, r.z, r.w
        self._leader.pose(header.frame_id, topics.nanoseconds(header.stamp), values)

    def _show(self) -> None:
        # It starts only now that the node spins, when every way out leads through `close`.
        if self._work is None and not self._shift.end.is_set():
            self._work = in_background(self._shift.work)
        if self._work and self._work.done() and not self._shift.end.is_set():
            self._work.result()
        note, state = self._shift.note, self._shift.state
        if note != self._said:
            self._said = note
            self._notes.publish(String(data=note))
            self._node.get_logger().info(note)
        drawn = figures(state, self._table_z) if state else []
        self._markers.publish(markers(figure for figure in drawn if len(figure.points)))


def main() -> None:
    run(topics.TELEOP_NODE, Teleoperation)
