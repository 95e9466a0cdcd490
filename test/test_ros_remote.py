"""An arm and a camera over topics, used from a worker thread while the node spins."""

import array
import time

import cv2
import numpy as np
import pytest
from arm_bench import BARE_CELL, BEHIND_THE_POST, FAR, NEAR, START, at

from benchmarks.controller import StandIn
from benchmarks.nodes import node
from parol6_core import topics
from parol6_core.arm.kinematics import JOINTS
from parol6_core.devices import Stopped
from parol6_core.errors import Refusal

RED = np.full((6, 8, 3), (255, 0, 0), np.uint8)


def keep_publishing(observer, topic, message, lag_s=0.0):
    from rclpy.qos import qos_profile_sensor_data

    from parol6_core.ros.publishing import ros_time

    publisher = observer.node.create_publisher(type(message), topic, qos_profile_sensor_data)

    def publish():
        tenth = topics.SECOND // 10
        message.header.stamp = ros_time((time.time_ns() - round(lag_s * 1e9)) // tenth * tenth)
        publisher.publish(message)

    observer.node.create_timer(0.02, publish)


def test_the_arm_moves_follows_grips_and_stops_through_the_driver(
    started, observer, tmp_path, monkeypatch
):
    from parol6_core.ros.remote_arm import RosArm
    from parol6_core.ros.remote_joints import RosJoints
    from parol6_core.ros.services import in_background

    (cell := tmp_path / "cell.yaml").write_text(BARE_CELL)
    with StandIn(q=START, time_scale=10) as controller:
        for name, value in controller.environment.items():
            monkeypatch.setenv(name, value)
        driver = started(node("driver_node", address=controller.address, cell=cell))
        joints = RosJoints(observer.node)
        arm = RosArm(observer.node, joints, topics.DRIVER_TRAJECTORY, np.ones(6))
        observer.until(lambda: joints.newest)
        with pytest.raises(Refusal, match="not confirmed"):
            observer.finish(arm.move, NEAR)
        assert observer.call("confirm", topics.DRIVER).success
        observer.finish(arm.move, NEAR)
        assert at(controller, NEAR)
        assert observer.finish(lambda: (arm.follow(START), arm.follow(NEAR))) == (True, False)
        observer.until(lambda: observer.finish(arm.follow, START))
        observer.finish(arm.stop)
        assert at(controller, START)

        assert observer.call("confirm", topics.DRIVER).success
        controller.jaws_blocked_at = 0.6
        assert observer.finish(arm.grip, 0) == pytest.approx(0.4, abs=0.01)
        assert observer.finish(arm.grip, 0.7) == pytest.approx(0.7, abs=0.01)
        with pytest.raises(Refusal, match="no opening"):
            observer.finish(arm.grip, 1.5)
        with pytest.raises(Refusal, match="does not know the joint zeros"):
            observer.finish(arm.move, NEAR, 1.0, True)
        assert at(controller, START)

        assert observer.call("confirm", topics.DRIVER).success
        with pytest.raises(Refusal, match="the post"):
            observer.finish(arm.move, BEHIND_THE_POST)

        assert observer.call("confirm", topics.DRIVER).success
        controller.time_scale = 0.1
        move = in_background(lambda: arm.move(FAR))
        observer.until(lambda: not at(controller, START))
        observer.finish(arm.stop)
        assert not controller.moving
        assert isinstance(observer.until(lambda: move.done() and move.exception()), Stopped)

        controller.silence()
        observer.until(lambda: time.time_ns() - joints.newest.stamp > 0.6e9)
        with pytest.raises(Refusal, match="board is silent"):
            observer.finish(arm.joints)
        driver.stop()


@pytest.mark.parametrize(
    ("names", "lag_s", "words"),
    [(JOINTS[:5], 0, "no angle for L6"), (JOINTS, 60, "is stale"), (JOINTS, -60, "in the future")],
)
def test_doubtful_joint_states_are_refused(observer, monkeypatch, names, lag_s, words):
    from sensor_msgs.msg import JointState

    from parol6_core.ros import remote_joints

    monkeypatch.setattr(remote_joints, "_PATIENCE_S", 0.1)
    joints = remote_joints.RosJoints(observer.node)
    state = JointState(name=names, position=[0.0] * len(names))
    keep_publishing(observer, topics.JOINT_STATES, state, lag_s)
    observer.until(lambda: joints.newest or joints._missing)
    with pytest.raises(Refusal, match=words):
        observer.finish(joints.read)


@pytest.mark.parametrize("topic", ["/eye/image_raw", "/eye/image_raw/compressed"])
def test_a_picture_is_newer_than_the_request_and_has_its_lens_and_depth(observer, topic):
    from sensor_msgs.msg import CameraInfo, CompressedImage, Image

    from parol6_core.ros.remote_camera import RosImager

    def raw(values, encoding):
        data = array.array("B", values.tobytes())
        return Image(width=8, height=6, step=len(data) // 6, encoding=encoding, data=data)

    bgr = RED[..., ::-1].copy()
    png = CompressedImage(format="png", data=array.array("B", cv2.imencode(".png", bgr)[1]))
    info = CameraInfo(width=8, height=6, k=[9.0, 0.0, 3.5, 0.0, 9.0, 2.5, 0.0, 0.0, 1.0])
    keep_publishing(observer, topic, png if topic.endswith("compressed") else raw(bgr, "bgr8"))
    keep_publishing(observer, "/eye/depth", raw(np.full((6, 8), 0.25, "f4"), "32FC1"))
    keep_publishing(observer, "/eye/camera_info", info)
    imager = RosImager(observer.node, topic, "/eye/depth")
    observer.finish(imager.grab)
    asked = time.time_ns()
    photo = observer.finish(imager.grab)
    assert photo.stamp >= asked
    assert (photo.color == RED).all()
    assert (photo.depth == 250).all()
    assert photo.camera.fx == 9

    info.width = 16
    with pytest.raises(Refusal, match="is for 16 x 6 pixels"):
        observer.until(lambda: not observer.finish(imager.grab))
