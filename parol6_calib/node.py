"""The calibration node: services for hand-eye and TCP calibration, and their results on topics."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from parol6_calib.live.desk import Desk, Equipment, State
from parol6_calib.live.figures import figures
from parol6_calib.live.lookout import Glimpse
from parol6_calib.live.settings import Settings
from parol6_calib.live.tree import BASE, FLANGE, HOLDERS, MARKER, Tree, optical_name
from parol6_calib.targets import DEFAULT_TARGET, Target, load_target
from parol6_core import decoding, topics
from parol6_core.arm.body import load_body
from parol6_core.arm.describe import FixedFrame
from parol6_core.errors import Refusal
from parol6_core.poses import Array, pose
from parol6_core.results import HandEyeResult, TcpResult
from parol6_core.ros.drawing import markers, set_pose
from parol6_core.ros.publishing import ros_time, tf_message
from parol6_core.ros.remote_arm import RosArm
from parol6_core.ros.remote_camera import RosImager
from parol6_core.ros.remote_joints import RosJoints
from parol6_core.ros.runtime import DISCOVERY_S, LATCHED, parameters, require_alone, run
from parol6_core.ros.services import Services, in_background
from parol6_core.topics import nanoseconds

_TICK_S = 1 / 30
_STATUS = f"/{topics.CALIBRATION_NODE}/status"
_ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_UNKNOWN_RAD = 1e3
_LEVELS = {"failed": DiagnosticStatus.ERROR, "cancelled": DiagnosticStatus.WARN}


def _pose(frame: str, stamp: int, T: Array, covariance: Array) -> Any:
    message = PoseWithCovarianceStamped(header=Header(stamp=ros_time(stamp), frame_id=frame))
    set_pose(message.pose.pose, T)
    message.pose.covariance = covariance.ravel()
    return message


class Frames:
    """Our frames, and the `tree` of everyone else's."""

    def __init__(self, node: Node) -> None:
        self._clock, self.tree, self._own_stamps = node.get_clock(), Tree(), set[int]()
        self._moving = node.create_publisher(TFMessage, topics.TF, 30)
        self._fixed = node.create_publisher(TFMessage, topics.TF_STATIC, LATCHED)
        node.create_subscription(TFMessage, topics.TF, self._on_moving, qos_profile_sensor_data)
        node.create_subscription(TFMessage, topics.TF_STATIC, self._on_fixed, _ALL_LATCHED)

    def fix(self, frames: Sequence[FixedFrame]) -> None:
        """One latched message holds them all, so it replaces the one before."""
        stamp = self._clock.now().nanoseconds
        self._own_stamps.add(stamp)
        self._fixed.publish(tf_message(frames, stamp))

    def place(self, stamp: int, parent: str, child: str, T: Array) -> None:
        self._moving.publish(tf_message([FixedFrame(parent, child, T)], stamp))

    def _on_fixed(self, message: Any) -> None:
        if any(nanoseconds(t.header.stamp) not in self._own_stamps for t in message.transforms):
            self.tree = Tree({**self.tree.fixed, **decoding.transforms(message)}, self.tree.moving)

    def _on_moving(self, message: Any) -> None:
        parents = {t.child_frame_id: t.header.frame_id for t in message.transforms}
        if not parents.items() <= self.tree.moving.items() and not {MARKER, FLANGE} & set(parents):
            self.tree = Tree(self.tree.fixed, {**self.tree.moving, **parents})


class Results:
    """The latched topics. Only the node's own thread calls it."""

    def __init__(self, node: Node, frames: Frames, target: Target) -> None:
        self._node, self._frames, self._target = node, frames, target
        self._status = node.create_publisher(DiagnosticStatus, _STATUS, LATCHED)
        self._markers = node.create_publisher(MarkerArray, topics.CALIBRATION_MARKERS, LATCHED)
        self._publishers: dict[str, Any] = {}
        self._state, self._layout = State(), tuple[Any, ...]()

    def show(self, state: State, optical: str) -> None:
        tree = self._frames.tree
        layout = (state.hand_eye, state.tcp, tree, optical)
        if state is self._state and layout == self._layout:
            return
        if layout != self._layout:
            self._frames.fix(tree.frames(optical, state.hand_eye, state.tcp))
        if state.hand_eye is not self._state.hand_eye:
            self._latch("~/hand_eye/", self._of_hand_eye(state.hand_eye) if state.hand_eye else {})
        if state.tcp is not self._state.tcp:
            self._latch("~/tcp/", self._of_tcp(state.tcp) if state.tcp else {})
        self._markers.publish(markers(figures(state, self._target, tree.camera_frame(optical))))
        self._state, self._layout = state, layout
        values = {"state": state.phase, "views": len(state.views), "touches": len(state.touches)}
        self._status.publish(
            DiagnosticStatus(
                level=_LEVELS.get(state.phase, DiagnosticStatus.OK),
                name=topics.CALIBRATION_NODE,
                message=state.message,
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )
        )

    def _of_hand_eye(self, result: HandEyeResult) -> dict[str, Any]:
        messages = {"result": String(data=result.text())}
        for name, placed in (("camera", result.camera), ("target", result.target)):
            sigma = np.r_[placed.sigma_m, placed.sigma_rad]
            messages[name] = self._estimate(placed.parent, placed.T, sigma)
        return messages

    def _of_tcp(self, result: TcpResult) -> dict[str, Any]:
        tip, sigma = result.tcp, np.r_[result.tcp.sigma_m, [_UNKNOWN_RAD] * 3]
        estimate = self._estimate(tip.parent, pose(np.eye(3), tip.xyz), sigma)
        return {"result": String(data=result.text()), "tip": estimate}

    def _estimate(self, parent: str, T: Array, sigma: Array) -> Any:
        now = self._node.get_clock().now().nanoseconds
        return _pose(HOLDERS[parent], now, T, np.diag(sigma**2))

    def _latch(self, prefix: str, messages: dict[str, Any]) -> None:
        """A latched message is withdrawn only by ending its publisher."""
        if not messages:
            for topic in [topic for topic in self._publishers if topic.startswith(prefix)]:
                self._node.destroy_publisher(self._publishers.pop(topic))
        for name, message in messages.items():
            if (topic := prefix + name) not in self._publishers:
                self._publishers[topic] = self._node.create_publisher(type(message), topic, LATCHED)
            self._publishers[topic].publish(message)


class Calibration:
    def __init__(self, node: Node) -> None:
        created, settings = time.monotonic(), parameters(node, Settings)
        self._target, body = load_target(settings.target or DEFAULT_TARGET), load_body()
        guard, books = settings.guard(body), settings.books(body.chain, self._target)
        time.sleep(max(0.0, created + DISCOVERY_S - time.monotonic()))
        require_alone(node, _STATUS)
        self._node, self._chain, self._frames = node, body.chain, Frames(node)
        self._joints = RosJoints(node, settings.joint_topic, settings.joints)
        self._imager, self._flange_stamp = RosImager(node, settings.image), 0
        speeds = settings.speed_share * body.description.speeds
        arm = RosArm(node, self._joints, settings.trajectory_topic, speeds)
        kit = Equipment(arm, self._imager, guard, arm.require_ready, arm.held, self._camera_frames)
        given = Path(settings.calibration).expanduser().resolve() if settings.calibration else None
        self._desk = desk = Desk(kit, *books, given, settings.max_poses)
        self._results, self._services = Results(node, self._frames, self._target), Services(node)
        self._marker = node.create_publisher(PoseWithCovarianceStamped, "~/marker", 10)
        self._annotated = node.create_publisher(Image, topics.CALIBRATION_IMAGE, 2)
        for name, work in {
            "marker_pose": lambda: self._look().sentence(self._optical),
            "hand_eye/add": desk.add_view,
            "hand_eye/drop": desk.drop_view,
            "hand_eye/clear": desk.clear_views,
            "hand_eye/solve": desk.solve_hand_eye,
            "hand_eye/save": desk.save_hand_eye,
            "tcp/add": desk.add_touch,
            "tcp/drop": desk.drop_touch,
            "tcp/clear": desk.clear_touches,
            "tcp/solve": desk.solve_tcp,
            "tcp/save": desk.save_tcp,
            "session/run": desk.run,
            "session/cancel": desk.cancel,
        }.items():
            self._services.serve(f"~/{name}", work)
        self._closing, self._bridge = Event(), CvBridge()
        self._period_s, self._watcher = 1 / settings.marker_rate, in_background(lambda: None)
        node.create_timer(_TICK_S, self._tick)
        node.get_logger().info(f"Ready. Samples go to {settings.folder}.")

    def close(self, failure: type[Exception] | None) -> None:
        self._closing.set()
        stopping = in_background(self._desk.close)
        self._imager.close()
        self._services.drain(stopping, self._watcher)
        if problem := stopping.exception():
            self._node.get_logger().warning(str(problem))

    @property
    def _optical(self) -> str:
        return optical_name(self._imager.frame_id)

    def _camera_frames(self) -> tuple[Tree, str]:
        return self._frames.tree, self._optical

    def _tick(self) -> None:
        if self._closing.is_set():
            return
        if self._watcher.done():
            self._watcher.result()
            self._watcher = in_background(self._watch)
        finished, state = self._services.finished(), self._desk.state
        self._results.show(state, self._optical)
        reading, calibration = self._joints.newest, self._desk.calibration
        if (state.hand_eye or state.tcp) and reading and reading.stamp != self._flange_stamp:
            self._flange_stamp = reading.stamp
            q = calibration.true_joints(reading.q) if calibration else reading.q
            self._frames.place(reading.stamp, BASE, FLANGE, self._chain.forward(q, "tool0"))
        self._services.answer(finished)

    def _watch(self) -> None:
        due = time.monotonic() + self._period_s
        with suppress(Refusal):  # marker_pose gives the reason to whoever asks.
            self._look()
        self._closing.wait(due - time.monotonic())

    def _look(self) -> Glimpse:
        photo = self._imager.grab()
        seen = Glimpse.of(photo, self._target, self._desk.state.hand_eye)
        if seen.pose:
            T, covariance = seen.pose.T_camera_target, seen.pose.covariance
            self._marker.publish(_pose(self._optical, photo.stamp, T, covariance))
            self._frames.place(photo.stamp, self._optical, MARKER, T)
        if self._annotated.get_subscription_count():
            image = self._bridge.cv2_to_imgmsg(seen.picture(), "rgb8")
            image.header = Header(stamp=ros_time(photo.stamp), frame_id=self._optical)
            self._annotated.publish(image)
        return seen


def main() -> None:
    run(topics.CALIBRATION_NODE, Calibration)
