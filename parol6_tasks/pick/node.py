"""The pick node: grasps on topics, and services that pick. Also the command's camera on topics."""

import time
from contextlib import AbstractContextManager
from functools import partial

from geometry_msgs.msg import Pose, PoseArray
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from parol6_core import topics
from parol6_core.arm.body import load_body
from parol6_core.devices import Imager
from parol6_core.guard import Guard, GuardedArm
from parol6_core.results import TcpResult
from parol6_core.ros.background import spinning
from parol6_core.ros.drawing import markers, set_pose
from parol6_core.ros.publishing import ros_time
from parol6_core.ros.remote_arm import RosArm
from parol6_core.ros.remote_camera import RosImager
from parol6_core.ros.remote_joints import RosJoints
from parol6_core.ros.runtime import DISCOVERY_S, LATCHED, parameters, require_alone, run
from parol6_core.ros.services import Services, in_background
from parol6_core.schema import checked
from parol6_tasks.pick.figures import BASE, Sight
from parol6_tasks.pick.picker import Picker
from parol6_tasks.pick.settings import Settings
from parol6_tasks.pick.station import Station
from parol6_tasks.pick.survey import method_named
from parol6_tasks.pick.vocabulary import detector_for

_TICK_S = 1 / 30


class Picking:
    def __init__(self, node: Node) -> None:
        created, settings = time.monotonic(), parameters(node, Settings)
        method, body = method_named(settings.method), load_body()
        detector = detector_for(settings.classes, settings.model)
        tcp = TcpResult.read(settings.tcp) if settings.tcp else None
        calibration, cell = settings.calibrated_cell()
        time.sleep(max(0.0, created + DISCOVERY_S - time.monotonic()))
        require_alone(node, topics.PICK_GRASPS)
        self._node, self._imager = node, RosImager(node, settings.image, settings.depth)
        speeds = settings.speed_share * body.description.speeds
        arm = RosArm(node, RosJoints(node), settings.trajectory_topic, speeds)
        guarded = GuardedArm(arm, Guard(body, cell, calibration), partial(arm.move, touch=True))
        picker = Picker(guarded, self._imager, calibration, method, detector, tcp)
        self._station = station = Station(picker, arm, arm.held, arm.require_ready)
        self._grasps = node.create_publisher(PoseArray, topics.PICK_GRASPS, LATCHED)
        self._markers = node.create_publisher(MarkerArray, topics.PICK_MARKERS, LATCHED)
        self._services, self._shown = Services(node), Sight()
        for work in (station.detect, station.pick, station.cancel):
            self._services.serve(f"~/{work.__name__}", work)
        node.create_timer(_TICK_S, self._tick)
        node.get_logger().info(
            f"Ready. To pick, type: ros2 service call /{topics.PICK_NODE}/pick std_srvs/srv/Trigger"
        )

    def close(self, failure: type[Exception] | None) -> None:
        stopping = in_background(self._station.close)
        self._imager.close()
        self._services.drain(stopping)
        if problem := stopping.exception():
            self._node.get_logger().warning(str(problem))

    def _tick(self) -> None:
        finished, sight = self._services.finished(), self._station.sight
        if sight is not self._shown:
            self._shown, header = sight, Header(stamp=ros_time(sight.stamp), frame_id=BASE)
            poses = [set_pose(Pose(), T) for T, _ in sight.grasps]
            self._grasps.publish(PoseArray(header=header, poses=poses))
            self._markers.publish(markers(sight.figures()))
        self._services.answer(finished)


def topic_camera(image: str | None, depth: str | None) -> AbstractContextManager[Imager]:
    """For a program that is no node. A topic that is not given is the node's default."""
    named = {name: topic for name, topic in (("image", image), ("depth", depth)) if topic}
    settings = checked(Settings, named, "Option")
    return spinning(
        f"{topics.PICK_NODE}_camera", lambda node: RosImager(node, settings.image, settings.depth)
    )


def main() -> None:
    run(topics.PICK_NODE, Picking)
