"""The calibration node's services over real DDS, with each node a process of its own."""

import os
import sys
from collections import defaultdict
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from desk_bench import millimetres_apart, touch_poses
from ros_graph import stamp

from benchmarks.controller import StandIn
from benchmarks.nodes import Process, node
from parol6_calib.session import load_session
from parol6_core import topics
from parol6_core.arm.kinematics import JOINTS
from parol6_core.cell import example_cell
from parol6_core.decoding import transforms
from parol6_core.poses import difference, from_xyz_quat
from parol6_core.results import HandEyeResult, TcpResult
from parol6_sim.cell import SimCell

NODE = f"/{topics.CALIBRATION_NODE}"
OPTICAL = topics.optical_frame("cam1")


class Operator:
    """Calls the services, and watches the graph."""

    def __init__(self, observer):
        from diagnostic_msgs.msg import DiagnosticStatus
        from rclpy.qos import DurabilityPolicy, QoSProfile
        from tf2_msgs.msg import TFMessage

        self.observer, self.until, self._clients = observer, observer.until, {}
        self.latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.statuses = observer.watch(DiagnosticStatus, f"{NODE}/status", self.latched)
        self.fixed = observer.watch(TFMessage, topics.TF_STATIC, self.latched)
        self.until(lambda: self.statuses)

    def ask(self, service, owner=NODE):
        from std_srvs.srv import Trigger

        name = f"{owner}/{service}"
        if name not in self._clients:
            self._clients[name] = self.observer.node.create_client(Trigger, name)
        self.until(self._clients[name].service_is_ready)
        return self._clients[name].call_async(Trigger.Request())

    def call(self, service, owner=NODE, success=True):
        reply = self.until(self.ask(service, owner).result)
        assert reply.success == success, reply.message
        return reply.message

    def refused(self, service):
        return self.call(service, success=False)

    def status(self, key):
        return next(pair.value for pair in self.statuses[-1].values if pair.key == key)

    def run(self):
        assert "session/cancel" in self.call("session/run")
        self.until(lambda: self.status("state") == "running")

    def ending(self):
        self.until(lambda: self.status("state") not in ("running", "solving"), timeout=300)
        return f"{self.status('state')}: {self.statuses[-1].message}"

    def next(self, kind, topic, qos=1, where=lambda message: True):
        received = []
        line = self.observer.node.create_subscription(kind, topic, received.append, qos)
        found = self.until(lambda: next(filter(where, received), None))
        self.observer.node.destroy_subscription(line)
        return found

    def see_the_marker(self):
        from geometry_msgs.msg import PoseWithCovarianceStamped

        return self.next(PoseWithCovarianceStamped, f"{NODE}/marker")

    def tree(self, *wanted):
        """Each frame's parent and pose, once all that are wanted have shown. None has two."""
        from tf2_msgs.msg import TFMessage

        moving = self.observer.watch(TFMessage, topics.TF)
        tree, parents = {}, defaultdict(set)

        def complete():
            for message in [*self.fixed, *moving]:
                tree.update(found := transforms(message))
                for child, (parent, _) in found.items():
                    parents[child].add(parent)
            moving.clear()
            return tree.keys() >= {"L6", "tcp", *wanted}

        self.until(complete)
        assert {child: names for child, names in parents.items() if len(names) > 1} == {}
        return tree


def in_base(tree, frame):
    return np.eye(4) if frame == "base_link" else in_base(tree, tree[frame][0]) @ tree[frame][1]


def pose_of(message):
    p, r = message.pose.pose.position, message.pose.pose.orientation
    return from_xyz_quat([p.x, p.y, p.z, r.x, r.y, r.z, r.w])


def simulated_arm(observer):
    from parol6_core.ros.remote_arm import RosArm
    from parol6_core.ros.remote_joints import RosJoints

    return RosArm(observer.node, RosJoints(observer.node), topics.SIM_TRAJECTORY, np.full(6, 1.2))


@contextmanager
def solve_held_up(operator, image):
    """Ask for a solve, which gets this image through a pipe only once the block has ended."""

    def opened_by_the_solve():
        with suppress(OSError):
            return os.open(image, os.O_WRONLY | os.O_NONBLOCK)

    content = image.read_bytes()
    image.unlink()
    os.mkfifo(image)
    solving = operator.ask("hand_eye/solve")
    with open(operator.until(opened_by_the_solve), "wb") as pipe:
        image.unlink()
        image.write_bytes(content)
        yield solving
        os.set_blocking(pipe.fileno(), True)
        pipe.write(content)


@pytest.fixture
def physical(started, observer, tmp_path, monkeypatch):
    """The driver on the stand-in, a wrist camera with frames of its own, and the operator."""
    cell, mode = SimCell("eye_in_hand", seed=1), "eye_in_hand"
    with StandIn(q=cell.joints.reported, time_scale=10) as controller:
        for name, value in controller.environment.items():
            monkeypatch.setenv(name, value)
        shared = {"cell": example_cell(mode), "speed": 1.0}
        camera = ["--ros-args", "-p", f"cell_mode:={mode}", "-p", "seed:=1"]
        driver = started(node("driver_node", address=controller.address, **shared))
        started(Process(sys.executable, "-m", "benchmarks.cell_camera", *camera))
        own = {"robot": "parol6", "mode": mode, "out": tmp_path, "marker_rate": 1}
        started(node("calibration_node", **own, **shared))
        operator = Operator(observer)
        operator.see_the_marker()
        yield operator, controller, cell
        driver.stop()


def test_a_guided_session_in_simulation_finds_the_camera_and_publishes_it(
    started, observer, tmp_path
):
    from geometry_msgs.msg import PoseWithCovarianceStamped
    from sensor_msgs.msg import Image
    from std_msgs.msg import String
    from visualization_msgs.msg import MarkerArray

    cell = SimCell("eye_to_hand", seed=3)  # Its J5 is 12° off.
    sim = started(
        node("sim_node", cell_mode="eye_to_hand", seed=3, session=tmp_path, joint_rate=30)
    )
    calibration = started(node("calibration_node", out=tmp_path, speed=1.0, marker_rate=1))
    operator = Operator(observer)
    assert operator.see_the_marker().header.frame_id == OPTICAL
    assert "points fit within" in operator.call("marker_pose")
    assert operator.next(Image, topics.CALIBRATION_IMAGE).encoding == "rgb8"
    assert not any("cam" in frame for frame in operator.tree("calibration_marker"))

    operator.run()
    assert "running a guided session" in operator.refused("hand_eye/clear")
    assert operator.ending().startswith("done: ")
    result = HandEyeResult.read(tmp_path / "hand_eye.yaml")
    assert HandEyeResult.read(tmp_path / "truth.yaml") == cell.truth()
    assert millimetres_apart(result.camera.xyz, cell.truth().camera.xyz) < 1
    assert "touches" not in sim.output

    latched = operator.next(PoseWithCovarianceStamped, f"{NODE}/hand_eye/camera", operator.latched)
    assert pose_of(latched) == pytest.approx(result.camera.T, abs=1e-8)
    assert np.sqrt(latched.pose.covariance[:15:7]) == pytest.approx(result.camera.sigma_m)
    assert operator.next(String, f"{NODE}/hand_eye/result", operator.latched).data == result.text()
    drawn = operator.next(MarkerArray, topics.CALIBRATION_MARKERS, operator.latched).markers
    assert {marker.ns for marker in drawn} >= {"views", "camera", "target"}

    # The links of TF lack the 12°, yet the arm and the camera agree on where the target is.
    operator.see_the_marker()
    tree = operator.tree(OPTICAL, "calibrated_target", "calibrated_tool0", "calibration_marker")
    seen, held = (in_base(tree, frame) for frame in ("calibration_marker", "calibrated_target"))
    assert difference(seen, held)[0] < 0.001
    assert in_base(tree, OPTICAL) == pytest.approx(result.camera.T, abs=1e-7)

    assert "withdrawn" in operator.call("hand_eye/drop")
    assert "hand_eye/solve" in operator.refused("hand_eye/save")
    with solve_held_up(operator, tmp_path / "images/000.png") as solving:
        assert "is still" in operator.call("session/cancel")
        assert "busy solving" in operator.refused("hand_eye/drop")
        assert not solving.done()
    assert operator.until(solving.result).success
    operator.call("hand_eye/save")
    again = HandEyeResult.read(tmp_path / "hand_eye.yaml")
    assert again != result
    replaced = pytest.approx(again.camera.T, abs=1e-7)
    operator.until(lambda: in_base(operator.tree(), OPTICAL) == replaced)
    assert calibration.stop() == 0


def test_a_guided_session_through_the_driver_waits_for_confirmation_and_resumes(physical, tmp_path):
    operator, controller, cell = physical
    start = controller.q
    assert "ros2 service call /parol6_driver/confirm" in operator.refused("session/run")
    assert (controller.q == start).all()

    operator.call("confirm", f"/{topics.DRIVER}")
    operator.run()
    operator.until(lambda: int(operator.status("views")) >= 2)
    controller.time_scale = 0.02
    operator.until(lambda: controller.moving)
    assert "session/run resumes" in operator.call("session/cancel")
    assert not controller.moving
    assert operator.ending().startswith("cancelled: ")
    assert "/parol6_driver/confirm" in operator.refused("session/run")

    controller.time_scale = 10
    operator.call("confirm", f"/{topics.DRIVER}")
    operator.run()
    assert operator.ending().startswith("done: ")
    result = HandEyeResult.read(tmp_path / "hand_eye.yaml")
    assert millimetres_apart(result.camera.xyz, cell.truth().camera.xyz) < 1

    tree = operator.tree("cam1_link", "calibrated_tool0", "calibration_marker")
    assert (tree[OPTICAL][0], tree["cam1_link"][0]) == ("cam1_link", "calibrated_tool0")
    flange = cell.chain.forward(result.true_joints(controller.q), "tool0")
    assert in_base(tree, OPTICAL) == pytest.approx(flange @ result.camera.T, abs=1e-6)
    assert "--child-frame-id cam1_link" in (tmp_path / "hand_eye.launch.py").read_text()


def test_an_e_stop_ends_the_session_by_name_with_its_views_intact(physical, tmp_path):
    operator, controller, _ = physical
    operator.call("confirm", f"/{topics.DRIVER}")
    operator.run()
    operator.until(lambda: int(operator.status("views")) >= 2 and controller.moving)
    controller.press_estop()
    ending = operator.ending()
    assert ending.startswith("failed: ")
    assert "e-stop" in ending
    assert f"{len(load_session(tmp_path).rows)} views are saved" in ending
    assert not controller.moving
    assert "e-stop" in operator.refused("session/run")


def test_the_tip_is_found_through_its_services_with_the_given_offsets(started, observer, tmp_path):
    from geometry_msgs.msg import PoseWithCovarianceStamped

    cell, offsets = SimCell("tcp", seed=3), tmp_path / "hand_eye.yaml"
    offsets.write_text(SimCell("eye_to_hand", seed=3).truth().text())
    started(node("sim_node", cell_mode="tcp", seed=3, camera_rate=0.2))
    started(node("calibration_node", mode="tcp", out=tmp_path / "tip", calibration=offsets))
    operator, arm = Operator(observer), simulated_arm(observer)
    operator.tree()
    assert "tcp/add" in operator.refused("tcp/solve")
    assert "mode:=eye_to_hand" in operator.refused("session/run")
    for q in touch_poses(cell):
        observer.finish(arm.move, q - np.radians(1))
        observer.finish(arm.move, q)
        assert "Saved touch" in operator.call("tcp/add")
    assert "Move the arm first" in operator.refused("tcp/add")
    assert "Dropped sample" in operator.call("tcp/drop")
    assert "joint offsets were applied" in operator.call("tcp/solve")
    assert f"calibration:={offsets} tcp:=" in operator.call("tcp/save")

    result = TcpResult.read(tmp_path / "tip/tcp.yaml")
    assert millimetres_apart(result.tcp.xyz, cell.truth().tcp.xyz) < 0.3
    latched = operator.next(PoseWithCovarianceStamped, f"{NODE}/tcp/tip", operator.latched)
    assert pose_of(latched)[:3, 3] == pytest.approx(result.tcp.xyz)
    tree = operator.tree("calibrated_tool0", "calibrated_tcp")
    assert millimetres_apart(in_base(tree, "calibrated_tcp")[:3, 3], cell.truth().pivot) < 0.5
    assert "cleared_1" in operator.call("tcp/clear")
    operator.until(lambda: not observer.node.count_publishers(f"{NODE}/tcp/tip"))


def test_a_moving_arm_is_refused_a_sample_and_stopped_by_cancel_or_ctrl_c(
    started, observer, tmp_path
):
    from builtin_interfaces.msg import Duration
    from sensor_msgs.msg import JointState
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    started(node("sim_node", cell_mode="eye_to_hand", joint_rate=30))
    calibration = started(node("calibration_node", out=tmp_path / "views", speed=0.01))
    operator = Operator(observer)
    states = observer.watch(JointState, topics.JOINT_STATES)
    sent = observer.watch(JointTrajectory, topics.SIM_TRAJECTORY)
    goals = observer.node.create_publisher(JointTrajectory, topics.SIM_TRAJECTORY, 1)
    operator.see_the_marker()
    operator.until(lambda: states and goals.get_subscription_count() == 2)

    def speed():
        now = observer.node.get_clock().now().nanoseconds
        operator.until(lambda: stamp(states[-1].header) > now)
        return np.abs(states[-1].velocity).max()

    far = JointTrajectoryPoint(positions=[-1.0], time_from_start=Duration(sec=200))
    goals.publish(JointTrajectory(joint_names=JOINTS[:1], points=[far]))
    operator.until(lambda: speed() > 1e-3)
    assert "The arm is moving" in operator.refused("hand_eye/add")
    assert "The arm is moving" in operator.refused("tcp/add")
    assert "No session" in operator.call("session/cancel")
    assert speed() < 1e-4
    assert "Saved view 1" in operator.call("hand_eye/add")

    operator.run()
    operator.until(lambda: speed() > 1e-3)
    assert calibration.stop() == 0
    assert speed() < 1e-4
    operator.until(lambda: not sent[-1].points)


def test_an_external_arm_is_never_moved_and_a_stale_image_is_refused(started, observer, tmp_path):
    from sensor_msgs.msg import JointState

    from parol6_core.ros.publishing import CameraPublisher

    cell, names = SimCell("eye_to_hand"), [f"joint_{n}" for n in range(6)]
    started(node("calibration_node", robot="external", out=tmp_path, joints=",".join(names)))
    joints = observer.node.create_publisher(JointState, topics.JOINT_STATES, 10)
    camera = CameraPublisher(observer.node, "cam1", cell.stated_lens, (), depth=2)
    frame, clock, frozen = cell.render(cell.joints.true), observer.node.get_clock(), []

    def publish():
        state = JointState(name=names, position=cell.joints.reported.tolist())
        state.header.stamp = clock.now().to_msg()
        joints.publish(state)
        camera.publish(frozen[0] if frozen else stamp(state.header), frame)

    observer.node.create_timer(0.2, publish)
    operator = Operator(observer)
    operator.see_the_marker()
    assert "hand_eye/add" in operator.refused("session/run")
    assert "its own driver" in operator.refused("session/cancel")
    assert "Saved view 1" in operator.call("hand_eye/add")
    frozen.append(clock.now().nanoseconds)
    assert "/cam1/image_raw is stale" in operator.refused("hand_eye/add")
    assert len(load_session(tmp_path).rows) == 1
    assert not any("trajectory" in name for name, _ in observer.node.get_topic_names_and_types())
