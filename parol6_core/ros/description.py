"""A node that gives RViz what a bag lacks: a robot that resolves here and, if need be, its TF."""

from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from parol6_core import topics
from parol6_core.arm.describe import tool_frames
from parol6_core.arm.kinematics import JOINTS
from parol6_core.arm.urdf import parse_urdf
from parol6_core.ros import publishing
from parol6_core.ros.runtime import parameters, run
from parol6_core.schema import Schema


class Parameters(Schema):
    urdf: str
    """The text, not a path."""
    publish_tf: bool = False
    joint_topic: str = topics.JOINT_STATES
    joints: str = ",".join(JOINTS)


def _start(node: Node) -> None:
    settings = parameters(node, Parameters)
    publishing.publish_description(node, settings.urdf)
    if not settings.publish_tf:
        return
    chain = parse_urdf(settings.urdf, Path("urdf"), shapes=False).chain
    links = publishing.LinkPublisher(node, chain, depth=100)
    publishing.publish_fixed_frames(node, tool_frames(chain))

    def on_joints(message: Any) -> None:
        angles = dict(zip(message.name, message.position, strict=False))
        q = np.array([[angles.get(name, np.nan) for name in settings.joints.split(",")]])
        if np.isfinite(q).all():
            links.publish([topics.nanoseconds(message.header.stamp)], q)

    node.create_subscription(JointState, settings.joint_topic, on_joints, qos_profile_sensor_data)


def main() -> None:
    run("parol6_description", _start)
