"""The driver node over real DDS, with the stand-in controller behind it."""

import time

import numpy as np
import pytest
from arm_bench import BARE_CELL, BEHIND_THE_POST, FAR, HOME, MOVE, NEAR, START, at
from ros_graph import stamp

from benchmarks.controller import StandIn
from benchmarks.nodes import ROOT, node
from parol6_core import topics
from parol6_core.arm.kinematics import JOINTS
from parol6_core.poses import from_xyz_quat
from parol6_core.results import HandEyeResult, TcpResult
from parol6_driver.arm import DEFAULT_SPEED

OFFSETS = [0.0, 0.01, -0.02, 0.03, 0.2, 0.0]


class Client:
    def __init__(self, observer):
        from diagnostic_msgs.msg import DiagnosticStatus
        from trajectory_msgs.msg import JointTrajectory

        self.observer, self._clients, self._sent = observer, {}, 0
        self.statuses = observer.watch(DiagnosticStatus, topics.DRIVER_STATUS)
        self._publisher = observer.node.create_publisher(
            JointTrajectory, topics.DRIVER_TRAJECTORY, 10
        )
        observer.until(lambda: self.statuses and self._publisher.get_subscription_count())

    @property
    def values(self):
        return {pair.key: pair.value for pair in self.statuses[-1].values}

    def call(self, name, *data):
        from std_srvs.srv import SetBool, Trigger

        kind = SetBool if data else Trigger
        if name not in self._clients:
            self._clients[name] = self.observer.node.create_client(kind, f"/parol6_driver/{name}")
        self.observer.until(self._clients[name].service_is_ready)
        request = kind.Request(data=data[0]) if data else kind.Request()
        future = self._clients[name].call_async(request)
        self.observer.until(future.done)
        return future.result()

    def send(self, *targets, at_ns=None, names=JOINTS, seconds=0):
        from builtin_interfaces.msg import Duration
        from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

        from parol6_core.ros.publishing import ros_time

        late = Duration(sec=seconds)
        points = [JointTrajectoryPoint(positions=q.tolist(), time_from_start=late) for q in targets]
        message = JointTrajectory(joint_names=list(names), points=points)
        self._sent += 1
        message.header.frame_id = f"goal {self._sent}"
        message.header.stamp = ros_time(time.time_ns() if at_ns is None else at_ns)
        self._publisher.publish(message)

    def outcome(self):
        """The state in which the last goal ends, and the message."""
        goal = f"goal {self._sent}"
        self.observer.until(
            lambda: self.values["goal"] == goal and self.values["state"] != "moving"
        )
        return f"{self.values['state']}: {self.statuses[-1].message}"

    def go(self, *targets, **options):
        self.send(*targets, **options)
        return self.outcome()


@pytest.fixture
def controller(monkeypatch):
    with StandIn(q=START, time_scale=50) as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def driver(controller, started, tmp_path):
    (tmp_path / "cell.yaml").write_text(BARE_CELL)
    settings = {"address": controller.address, "cell": tmp_path / "cell.yaml", "meshes": "builtin"}
    return lambda **more: started(node("driver_node", **settings | more))


def test_it_moves_only_for_a_confirmed_fresh_and_wholly_safe_trajectory_and_stops(
    driver, controller, observer
):
    process, client = driver(), Client(observer)
    assert client.values == {"goal": "", "state": "idle", "confirmed": "false"}
    subscriptions = observer.node.get_subscriber_names_and_types_by_node("parol6_driver", "/")
    assert dict(subscriptions).keys() == {topics.DRIVER_TRAJECTORY, topics.DRIVER_TOUCH_TRAJECTORY}
    assert "failed: The arm did not move, because the operator has not" in client.go(NEAR)
    assert not client.call("grip", True).success
    assert client.call("confirm").success
    for replayed in (0, time.time_ns() - 60 * topics.SECOND, time.time_ns() + 60 * topics.SECOND):
        assert "may be a replay" in client.go(NEAR, at_ns=replayed)
    assert "must name each" in client.go(NEAR, names=["L1"] * 6)
    assert "six positions" in client.go(NEAR[:5])
    assert "on the way to point 2" in client.go(NEAR, BEHIND_THE_POST)
    assert not controller.received(MOVE)

    sent = time.time_ns()
    assert client.go(NEAR[::-1], FAR[::-1], names=JOINTS[::-1], at_ns=sent).startswith("arrived")
    assert at(controller, FAR)
    assert "may be a replay" in client.go(NEAR, at_ns=sent)
    assert client.go(START, seconds=12).startswith("arrived")
    speeds = [request[3] for request in controller.received(MOVE)]
    assert speeds == pytest.approx([DEFAULT_SPEED, DEFAULT_SPEED, 0.0725], abs=1e-3)
    assert client.call("grip", True).message == "The gripper is 0% open."

    def under_way():
        assert client.call("confirm").success
        before = controller.q[0]
        client.send(FAR, START)
        observer.until(lambda: controller.q[0] > before and client.values["state"] == "moving")

    controller.time_scale = 0.2
    under_way()
    assert client.call("stop").success
    assert not controller.moving
    assert client.outcome().startswith("failed: The arm was told to stop")
    assert client.values["confirmed"] == "false"
    under_way()
    assert client.go(at_ns=0).startswith("arrived")
    assert not controller.moving
    under_way()
    assert "came while the arm was busy" in client.go(NEAR)
    assert not controller.moving
    under_way()
    assert process.stop(15) == 0
    assert not controller.moving
    assert len(controller.received(MOVE)) == 3 + 4


def test_it_homes_on_the_second_call_applies_offsets_once_and_reports_faults(
    driver, controller, observer, builtin, tmp_path
):
    from diagnostic_msgs.msg import DiagnosticStatus
    from sensor_msgs.msg import JointState
    from tf2_msgs.msg import TFMessage

    from parol6_core.ros.runtime import LATCHED

    measured = {"joint_offsets_rad": OFFSETS, "joint_offsets_sigma_rad": [1e-4] * 6}
    result = HandEyeResult.read(ROOT / "test/format_1/hand_eye.yaml").model_copy(update=measured)
    (tmp_path / "result.yaml").write_text(result.text())
    controller.power_cycle()
    driver(calibration=tmp_path / "result.yaml", tcp=ROOT / "test/format_1/tcp.yaml")
    client = Client(observer)
    assert client.statuses[-1].level == DiagnosticStatus.ERROR
    assert "not homed" in client.statuses[-1].message
    warning = client.call("home")
    assert not warning.success
    assert "only the e-stop" in warning.message
    assert not controller.received(HOME)
    assert client.call("home").success
    assert controller.homed

    joints, links = observer.watch(JointState, "/joint_states"), observer.watch(TFMessage, "/tf")
    fixed = observer.watch(TFMessage, "/tf_static", LATCHED)
    observer.until(lambda: joints and links and fixed)
    assert list(joints[-1].position) == pytest.approx(controller.q)
    assert 0 < time.time_ns() - stamp(joints[-1].header) < 30 * topics.SECOND
    T = [pose_of(transform) for transform in links[-1].transforms]
    assert np.linalg.multi_dot(T) == pytest.approx(builtin.chain.forward(controller.q + OFFSETS))
    [tcp] = [pose_of(t) for t in fixed[-1].transforms if t.child_frame_id == "tcp"]
    assert tcp[:3, 3] == pytest.approx(TcpResult.read(ROOT / "test/format_1/tcp.yaml").tcp.xyz)

    assert client.call("confirm").success
    controller.time_scale = 0.2
    client.send(NEAR)
    observer.until(lambda: controller.moving)
    controller.press_estop()
    assert client.outcome().startswith("failed: The e-stop is pressed")
    assert client.statuses[-1].level == DiagnosticStatus.ERROR
    controller.time_scale = 50
    controller.silence()
    observer.until(lambda: "silent" in client.call("confirm").message)
    silent_at, reports = time.time_ns(), len(client.statuses)
    observer.until(lambda: len(client.statuses) > reports + 2)
    assert stamp(joints[-1].header) < silent_at
    assert "e-stop is pressed" in client.statuses[-1].message
    assert not client.call("stop").success


def pose_of(message):
    t, r = message.transform.translation, message.transform.rotation
    return from_xyz_quat([t.x, t.y, t.z, r.x, r.y, r.z, r.w])


def test_it_refuses_to_start_without_a_cell(driver):
    process = driver(cell="")
    assert process.wait() == 1
    assert "cell: a value is missing" in process.output
    assert "Traceback" not in process.output


def test_it_refuses_a_tip_without_the_offsets_that_it_was_solved_with(driver, tmp_path):
    tip = TcpResult.read(ROOT / "test/format_1/tcp.yaml")
    (tmp_path / "tcp.yaml").write_text(tip.model_copy(update={"joint_offsets_rad": OFFSETS}).text())
    process = driver(tcp=tmp_path / "tcp.yaml")
    assert process.wait() == 1
    assert "other joint offsets" in process.output
