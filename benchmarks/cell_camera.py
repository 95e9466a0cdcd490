"""The simulated cell's camera for an arm that another node drives, with a driver's own frames.

python -m benchmarks.cell_camera --ros-args -p cell_mode:=eye_in_hand -p seed:=1
"""

from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

from parol6_core import topics
from parol6_core.arm.describe import T_LINK_OPTICAL, FixedFrame
from parol6_core.poses import pose
from parol6_core.ros.publishing import CameraPublisher, publish_fixed_frames
from parol6_core.ros.runtime import parameters, run
from parol6_core.schema import Schema
from parol6_sim.cell import SimCell

_PERIOD = topics.SECOND // 6


class Parameters(Schema):
    cell_mode: str
    seed: int = 0


class CellCamera:
    def __init__(self, node: Node) -> None:
        settings = parameters(node, Parameters)
        self._cell, self._shown = SimCell(settings.cell_mode, settings.seed), 0
        self._cell.render(self._cell.joints.true)
        self._clock = node.get_clock()
        self._camera = CameraPublisher(node, "cam1", self._cell.stated_lens, (), depth=5)
        T_link_optical = pose(np.eye(3), (0, 0.015, 0)) @ T_LINK_OPTICAL
        optical = FixedFrame("cam1_link", topics.optical_frame("cam1"), T_link_optical)
        publish_fixed_frames(node, [optical])
        node.create_subscription(JointState, topics.JOINT_STATES, self._on_joints, 1000)

    def _on_joints(self, message: Any) -> None:
        """Every state counts towards the backlash. Only a recent one is rendered."""
        self._cell.joints.turn_to(np.array(message.position))
        stamp = topics.nanoseconds(message.header.stamp)
        if stamp > max(self._shown + _PERIOD, self._clock.now().nanoseconds - _PERIOD):
            self._shown = stamp
            self._camera.publish(stamp, self._cell.render(self._cell.joints.true))


if __name__ == "__main__":
    run("cell_camera", CellCamera)
