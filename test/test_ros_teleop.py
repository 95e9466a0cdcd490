"""The teleoperation node over real DDS, with the simulation and the driver; its leader's rules."""

import math
import time

import numpy as np
import pytest
from arm_bench import MOVE
from pick_bench import CELL, MODE, SEED, true_calibration, workplace

from benchmarks.nodes import node
from parol6_core import topics
from parol6_core.arm.body import load_body
from parol6_core.arm.tools import with_tool
from parol6_core.results import HandEyeResult
from parol6_core.topics import SECOND
from parol6_driver.protocol import TOOL_ACTION
from parol6_tasks.teleop.leader import Silent
from parol6_tasks.teleop.pilot import FOLLOWING, IDLE
from parol6_tasks.teleop.topic_leader import TopicLeader

POSE = (0.2, 0.0, 0.2, 0.0, 0.0, 0.0, 1.0)


class Operator:
    """It publishes `position` and `held`, unless they are None, while the observer spins."""

    def __init__(self, observer, calibration):
        from geometry_msgs.msg import PoseStamped
        from sensor_msgs.msg import JointState
        from std_msgs.msg import Bool, String

        from parol6_core.ros.publishing import ros_time
        from parol6_core.ros.runtime import LATCHED

        self.observer, self._result = observer, HandEyeResult.read(calibration)
        self._chain = with_tool(load_body(), "ssg48").chain
        self.position, self.held, self.frame = None, None, "base_link"
        self._notes = observer.watch(String, topics.TELEOP_NOTE, LATCHED)
        self._states = observer.watch(JointState, topics.JOINT_STATES, 1)
        poses = observer.node.create_publisher(PoseStamped, topics.TELEOP_POSE, 1)
        control = observer.node.create_publisher(Bool, topics.TELEOP_HELD, 1)
        jaws = observer.node.create_publisher(Bool, topics.TELEOP_GRIP, 1)
        self.grip = lambda: jaws.publish(Bool(data=True))

        def publish():
            if self.held is not None:
                control.publish(Bool(data=self.held))
            if self.position is not None:
                pose = PoseStamped()
                pose.header.stamp, pose.header.frame_id = ros_time(time.time_ns()), self.frame
                place = pose.pose.position
                place.x, place.y, place.z = map(float, self.position)
                poses.publish(pose)

        observer.node.create_timer(0.03, publish)
        observer.until(lambda: self._states and self._notes)

    def tcp(self):
        q = self._result.true_joints(np.array(self._states[-1].position))
        return self._chain.forward(q, "tcp")[:3, 3]

    def is_at(self, position):
        return np.linalg.norm(self.tcp() - position) < 0.002

    def told(self, words):
        return words in self._notes[-1].data

    def hear(self, words):
        self.observer.until(lambda: self.told(words))

    def stays(self):
        """Whether the arm is still over the next 20 joint states."""
        count, place = len(self._states), self.tcp()
        self.observer.until(lambda: len(self._states) > count + 20)
        return np.linalg.norm(self.tcp() - place) < 1e-4

    def hold_until(self, condition):
        """After a stall has stopped the arm, it confirms and takes the control again."""
        for _ in range(10):
            self.held = False
            self.hear(IDLE)
            assert self.observer.call("confirm", topics.DRIVER).success
            self.held = True
            self.observer.until(lambda: not self.told(IDLE))
            self.observer.until(lambda: condition() or not self.told(FOLLOWING))
            if condition():
                return
        pytest.fail(f"The arm kept stopping: {[note.data for note in self._notes]}")


def test_the_simulated_arm_follows_poses_and_stops_on_silence_and_rubbish(
    started, observer, tmp_path
):
    from visualization_msgs.msg import MarkerArray

    from parol6_core.ros.runtime import LATCHED

    calibration = true_calibration(tmp_path)
    sim = started(node("sim_node", cell_mode=MODE, seed=SEED, objects=2, camera_rate=1))
    options = {"orientation": False, "weight": 0, "speed": 0.1}
    teleop = started(node("teleop_node", calibration=calibration, **options))
    markers = observer.watch(MarkerArray, topics.TELEOP_MARKERS, LATCHED)
    operator = Operator(observer, calibration)
    observer.until(lambda: markers and {"objects", "radius"} <= {m.ns for m in markers[-1].markers})
    operator.position = near = operator.tcp() + np.array([0.02, -0.02, 0.01])
    observer.until(lambda: operator.is_at(near))

    far = np.array([0.1, -0.25, 0.2])
    for words, name, value in (
        ("gone silent", "position", None),
        ("nonsense", "position", (math.nan, 0, 0)),
        ("Give it in base_link", "frame", "map"),
    ):
        operator.position, operator.frame, start = far, "base_link", operator.tcp()
        observer.until(lambda start=start: not operator.is_at(start))
        setattr(operator, name, value)
        operator.hear(words)
        assert operator.stays()
        assert not operator.is_at(far)
    assert "touched" not in sim.output
    assert teleop.stop() == 0


def test_the_physical_arm_moves_only_when_confirmed_and_held(
    started, observer, monkeypatch, tmp_path
):
    with workplace(observer, monkeypatch) as place:
        controller, calibration = place.controller, true_calibration(tmp_path)
        shared = {"cell": CELL, "calibration": calibration, "speed": 0.5}
        driver = started(node("driver_node", address=controller.address, **shared))
        teleop = started(
            node("teleop_node", robot="parol6", orientation=False, assist=False, **shared)
        )
        operator = Operator(observer, calibration)
        operator.position = operator.tcp() + np.array([0.02, -0.02, 0.0])
        assert observer.call("confirm", topics.DRIVER).success
        operator.hear("held is silent")
        operator.held = True
        operator.hear("Let go of the control")
        operator.held = False
        operator.hear(IDLE)
        assert observer.call("stop", topics.DRIVER).success
        operator.held = True
        operator.hear("/parol6_driver/confirm")
        assert not place.commands

        # Only the driver's touch topic lets the jaws this near the table.
        operator.position = low = np.array([0.2, 0.1, 0.016])
        operator.hold_until(lambda: operator.is_at(low))
        operator.hold_until(lambda: operator.grip() or controller.received(TOOL_ACTION))

        for end in ("held", "node"):
            operator.position, moves = (0.2, -0.2, 0.2), len(controller.received(MOVE))
            controller.time_scale = 0.02
            operator.hold_until(
                lambda moves=moves: controller.moving and len(controller.received(MOVE)) > moves
            )
            if end == "held":
                operator.held = None
                operator.hear("is silent")
            else:
                stopping = observer.finish(teleop.stop)
                assert stopping == 0
            assert not controller.moving
        driver.stop()


@pytest.fixture
def held():
    clock = [100 * SECOND]
    leader = TopicLeader(hold=True, orientation=True, clock=lambda: clock[0])
    leader.pose("base_link", clock[0], POSE)
    leader.control(False)
    leader.control(True)
    assert leader.read(0).held
    return leader, clock[0]


@pytest.mark.parametrize(
    ("frame", "later", "values", "words"),
    [
        ("", 1, POSE, "frame"),
        ("base_link", 0, POSE, "repeat"),
        ("base_link", -SECOND, POSE, "stale"),
        ("base_link", SECOND, POSE, "future"),
        ("base_link", 1, (200, 0, 200, 0, 0, 0, 1), "units"),
        ("base_link", 1, (0.2, 0, 0.2, 0, 0, 0, 0), "quaternion"),
        ("base_link", 1, (0.2, 0, 0.2, math.nan, 0, 0, 1), "quaternion"),
    ],
)
def test_one_bad_pose_among_good_ones_stops_the_arm_until_the_control_is_taken_anew(
    held, frame, later, values, words
):
    leader, now = held
    leader.pose(frame, now + later, values)
    leader.pose("base_link", now + 2, POSE)
    for expected in (words, "Let go"):
        with pytest.raises(Silent, match=expected):
            leader.read(0)
    leader.control(False)
    leader.control(True)
    assert leader.read(0).held


def test_the_jaws_obey_only_while_the_control_is_held(held):
    leader, _ = held
    leader.jaws(True)
    assert leader.read(0).opening == 0
    leader.control(False)
    leader.jaws(False)
    leader.control(True)
    assert leader.read(0).opening is None
