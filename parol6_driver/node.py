"""The physical arm's node, and the USB camera's."""

import time
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from pydantic import Field
from rclpy.node import Node
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from parol6_core import topics
from parol6_core.arm.body import load_body
from parol6_core.arm.describe import tool_frames
from parol6_core.arm.trajectory import Waypoint
from parol6_core.camera import Frame
from parol6_core.camera_file import read_lens
from parol6_core.cell import read_cell
from parol6_core.errors import Refusal
from parol6_core.guard import Guard
from parol6_core.results import HandEyeResult, TcpResult
from parol6_core.ros.gripper import serve_gripper
from parol6_core.ros.publishing import ArmPublisher, CameraPublisher
from parol6_core.ros.runtime import DISCOVERY_S, parameters, require_alone, run
from parol6_core.ros.services import Services
from parol6_core.schema import Schema
from parol6_core.topics import SECOND, nanoseconds
from parol6_driver.arm import CONFIRMATION, DEFAULT_SPEED, connect
from parol6_driver.goals import Goals, Report
from parol6_driver.link import DEFAULT_ADDRESS
from parol6_driver.usb import UsbCamera

_TICK_S = 0.01
_REPORT_S = 0.1


class DriverParameters(Schema):
    address: str = DEFAULT_ADDRESS
    cell: str
    calibration: str | None = None
    tcp: str | None = None
    speed: float = DEFAULT_SPEED
    meshes: str = "auto"
    urdf: str | None = None
    simulator: bool = False


class CameraParameters(Schema):
    device: str = "/dev/video0"
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*$")] = "cam1"
    camera: str | None = None
    rate: Annotated[float, Field(gt=0, le=120)] = 15.0


class Driver:
    def __init__(self, node: Node) -> None:
        created, settings = time.monotonic(), parameters(node, DriverParameters)
        calibration = HandEyeResult.read(settings.calibration) if settings.calibration else None
        body = load_body(settings.meshes, settings.urdf)
        guard = Guard(body, read_cell(settings.cell), calibration)
        tip = None
        if settings.tcp:
            touched = TcpResult.read(settings.tcp)
            touched.require_offsets(guard.offsets, settings.tcp)
            tip = touched.tcp.xyz
        time.sleep(max(0.0, created + DISCOVERY_S - time.monotonic()))
        require_alone(node, topics.JOINT_STATES)
        robot = connect(settings.address, guard, speed=settings.speed, simulator=settings.simulator)
        self._controller, self._goals = robot.controller, Goals(robot)
        self._arm = ArmPublisher(node, guard.chain, depth=30, offsets=guard.offsets)
        self._arm.describe(guard.body, tool_frames(guard.chain, tip))
        self._statuses = node.create_publisher(DiagnosticStatus, topics.DRIVER_STATUS, 30)
        self._address, self._stamp = settings.address, 0
        self._reported, self._reported_at = Report(), 0.0
        for topic in (topics.DRIVER_TRAJECTORY, topics.DRIVER_TOUCH_TRAJECTORY):
            take = partial(self._on_trajectory, topic == topics.DRIVER_TOUCH_TRAJECTORY)
            node.create_subscription(JointTrajectory, topic, take, 10)
        self._services = Services(node)
        self._services.offer(Trigger, "~/confirm", lambda _: self._goals.confirm())
        self._services.offer(Trigger, "~/stop", lambda _: self._goals.stop())
        self._services.offer(Trigger, "~/home", lambda _: self._goals.home())
        serve_gripper(self._services, self._goals.grip)
        node.create_timer(_TICK_S, self._tick)
        node.get_logger().info(f"{CONFIRMATION} Then call /{topics.DRIVER}/confirm.")

    def close(self, failure: type[Exception] | None) -> None:
        self._goals.close()

    def _on_trajectory(self, touch: bool, message: Any) -> None:
        points = [
            Waypoint(nanoseconds(point.time_from_start) / SECOND, point.positions)
            for point in message.points
        ]
        stamp = nanoseconds(message.header.stamp)
        self._goals.follow(message.header.frame_id, stamp, message.joint_names, points, touch)
        self._tick()

    def _tick(self) -> None:
        """What an outcome changes is published before the outcome: the angles, then the status."""
        answered = self._services.finished()
        report = self._goals.report()
        self._publish_joints()
        if report != self._reported or time.monotonic() >= self._reported_at + _REPORT_S:
            self._reported, self._reported_at = report, time.monotonic()
            self._statuses.publish(self._status(report))
        self._services.answer(answered)

    def _publish_joints(self) -> None:
        with suppress(Refusal):  # The status says why there are none.
            reading = self._controller.reading()
            if reading.stamp != self._stamp:
                self._stamp = reading.stamp
                self._arm.publish([reading.stamp], reading.status.q[None])

    def _status(self, report: Report) -> DiagnosticStatus:
        confirmed = str(report.confirmed).lower()
        values = {"goal": report.goal, "state": report.state, "confirmed": confirmed}
        well = report.confirmed and report.state != "failed"
        level = DiagnosticStatus.OK if well else DiagnosticStatus.WARN
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if report.fault else level,
            name=topics.DRIVER,
            message=report.message,
            hardware_id=self._address,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )


class Webcam:
    def __init__(self, node: Node) -> None:
        settings = parameters(node, CameraParameters)
        lens = read_lens(settings.camera) if settings.camera else None
        self._camera = UsbCamera(settings.device, lens)
        self._publisher = CameraPublisher(node, settings.name, lens, (), depth=5)
        node.create_timer(1 / settings.rate, self._publish)

    def close(self, failure: type[Exception] | None) -> None:
        self._camera.close()

    def _publish(self) -> None:
        photo = self._camera.next_photo()
        self._publisher.publish(photo.stamp, Frame(photo.color))


def driver_main() -> None:
    run(topics.DRIVER, Driver)


def camera_main() -> None:
    run("parol6_camera", Webcam)
