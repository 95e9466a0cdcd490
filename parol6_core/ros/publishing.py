"""The arm and the cameras as ROS messages."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from cv_bridge import CvBridge
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from parol6_core import topics
from parol6_core.arm.body import Body
from parol6_core.arm.describe import FixedFrame, absolute, urdf_text
from parol6_core.arm.kinematics import JOINTS, LINKS, Chain
from parol6_core.camera import Camera, Frame
from parol6_core.poses import Array, to_xyz_quat
from parol6_core.ros.runtime import LATCHED

# "passthrough" gives 16UC1, which some editions of cv_bridge reject when it is named.
_ENCODINGS = {"color": "rgb8", "depth": "passthrough", "mask": "mono8"}


def ros_time(stamp: int) -> Time:
    return Time(sec=stamp // topics.SECOND, nanosec=stamp % topics.SECOND)


def _transform(parent: str, child: str) -> TransformStamped:
    return TransformStamped(header=Header(frame_id=parent), child_frame_id=child)


def _set_pose(message: TransformStamped, row: Sequence[float]) -> TransformStamped:
    t, r = message.transform.translation, message.transform.rotation
    t.x, t.y, t.z, r.x, r.y, r.z, r.w = row
    return message


def tf_message(frames: Sequence[FixedFrame], stamp: int = 0) -> TFMessage:
    transforms = [
        _set_pose(_transform(f.parent, f.name), to_xyz_quat(f.T_parent_frame).tolist())
        for f in frames
    ]
    for transform in transforms:
        transform.header.stamp = ros_time(stamp)
    return TFMessage(transforms=transforms)


def publish_fixed_frames(node: Node, frames: Sequence[FixedFrame]) -> None:
    node.create_publisher(TFMessage, topics.TF_STATIC, LATCHED).publish(tf_message(frames))


def publish_description(node: Node, urdf: str) -> None:
    node.create_publisher(String, topics.ROBOT_DESCRIPTION, LATCHED).publish(String(data=urdf))


class LinkPublisher:
    """/tf for the six joints. Messages are reused, since building one costs more than sending."""

    def __init__(self, node: Node, chain: Chain, depth: int) -> None:
        self._chain, self.publisher = chain, node.create_publisher(TFMessage, topics.TF, depth)
        self._message = TFMessage(transforms=list(map(_transform, LINKS, JOINTS)))

    def publish(self, stamps: Sequence[int], q: Array) -> None:
        poses = to_xyz_quat(self._chain.joint_poses(q)).tolist()
        for stamp, rows in zip(map(ros_time, stamps), poses, strict=True):
            for transform, row in zip(self._message.transforms, rows, strict=True):
                _set_pose(transform, row).header.stamp = stamp
            self.publisher.publish(self._message)


class ArmPublisher:
    """/joint_states and /tf, and after `describe`, /robot_description and /tf_static.

    A calibration's joint `offsets` go into /tf alone: /joint_states has the angles as reported.
    """

    def __init__(self, node: Node, chain: Chain, depth: int, offsets: Array | float = 0.0) -> None:
        self._node, self._links, self._offsets = node, LinkPublisher(node, chain, depth), offsets
        self._joints = node.create_publisher(JointState, topics.JOINT_STATES, depth)
        self.publishers = [self._joints, self._links.publisher]

    def describe(self, body: Body, fixed: Sequence[FixedFrame]) -> None:
        shapes = absolute(body.visuals), absolute(body.collisions)
        publish_description(self._node, urdf_text(body.description, *shapes, fixed))
        publish_fixed_frames(self._node, fixed)

    def publish(self, stamps: Sequence[int], q: Array, velocities: Array | None = None) -> None:
        """A state for each stamp and row of `q` (N, 6)."""
        message = JointState(name=list(JOINTS))
        for row, stamp in enumerate(stamps):
            message.header.stamp, message.position = ros_time(stamp), q[row].tolist()
            if velocities is not None:
                message.velocity = velocities[row].tolist()
            self._joints.publish(message)
        self._links.publish(stamps, q + self._offsets)


class CameraPublisher:
    """A camera's images, and its camera_info with each if the lens is known."""

    def __init__(
        self, node: Node, name: str, camera: Camera | None, labels: Sequence[str], depth: int
    ) -> None:
        self._bridge = CvBridge()
        self._images = {
            kind: node.create_publisher(Image, topics.image_topic(name, kind), depth)
            for kind in ("color", *labels)
        }
        self.publishers = list(self._images.values())
        self._header, self._infos = Header(frame_id=topics.optical_frame(name)), None
        if camera is None:
            return
        info_topic = topics.info_topic(topics.image_topic(name))
        self._infos = node.create_publisher(CameraInfo, info_topic, depth)
        self.publishers.insert(0, self._infos)
        self._info = CameraInfo(
            header=self._header,
            width=camera.width,
            height=camera.height,
            distortion_model=camera.model,
            d=list(camera.coefficients),
            k=camera.K.ravel(),
            r=np.eye(3).ravel(),
            p=camera.P.ravel(),
        )

    def publish(self, stamp: int, frame: Frame) -> None:
        self._header.stamp = ros_time(stamp)
        if self._infos is not None:
            self._infos.publish(self._info)
        for kind, publisher in self._images.items():
            message = self._bridge.cv2_to_imgmsg(getattr(frame, kind), _ENCODINGS[kind])
            message.header = self._header
            publisher.publish(message)
