import signal
import time

import numpy as np
import pytest
import yaml
from commands import contents, rows, wait_until
from ros_graph import read_bag, stamp

from benchmarks.motion import label_errors_deg
from benchmarks.nodes import devices, frames_sent, node
from parol6_capture.extraction import extract
from parol6_capture.verification import verify

CAMERAS = "/cam1/image_raw,/cam2/image_raw"


def fates(folder):
    return yaml.safe_load((folder / "manifest.yaml").read_text())["counts"]["frames"]


@pytest.fixture
def statuses(observer):
    """The capture node's latest status, or None."""
    from diagnostic_msgs.msg import DiagnosticArray

    arrays = observer.watch(DiagnosticArray, "/diagnostics")
    return lambda: arrays[-1].status[0] if arrays else None


@pytest.mark.parametrize("options", [[], ["--best-effort", "--width", 640], ["--compressed"]])
def test_ctrl_c_leaves_every_frame_accounted_for_and_exact_labels(started, tmp_path, options):
    out, suffix = tmp_path / "out", "/compressed" * ("--compressed" in options)
    capture = started(
        node("capture_node", out=out, cameras=[t + suffix for t in CAMERAS.split(",")])
    )
    sent = frames_sent(started(devices("--seconds", 3, *options)))
    assert capture.stop() == 0
    assert {topic: sum(counts.values()) for topic, counts in fates(out).items()} == sent
    assert len(rows(out)) > 80
    assert label_errors_deg(out).max() < 0.05
    info = yaml.safe_load((out / "cam2.yaml").read_text())
    assert info["distortion_coefficients"]["data"] == [0.1, -0.05, 0, 0, 0]
    bagged = [channel.topic for _, channel, _, _ in read_bag(out / "bag")]
    assert {topic: bagged.count(topic) for topic in sent} == sent
    extract(out, tmp_path / "again")
    assert contents(tmp_path / "again").items() <= contents(out).items()
    assert verify(out).passed


def test_a_camera_that_dies_is_named_and_the_samples_stay(started, observer, statuses, tmp_path):
    capture = started(node("capture_node", out=tmp_path, cameras=CAMERAS))
    started(devices("--last-camera-dies-at", 1))
    observer.until(
        lambda: statuses() and "recorded: /cam2/image_raw is silent" in statuses().message
    )
    observer.until(lambda: "/cam1/image_raw unpaired" in [value.key for value in statuses().values])
    assert capture.stop() == 0
    assert 25 < len(rows(tmp_path)) <= 30
    assert fates(tmp_path)["/cam1/image_raw"]["unpaired"] > 20


def test_time_that_jumps_back_gives_no_wrong_label(started, tmp_path):
    capture = started(node("capture_node", out=tmp_path, cameras=CAMERAS))
    frames_sent(started(devices("--seconds", 3, "--time-jumps-back-at", 1.5)))
    assert capture.stop() == 0
    assert fates(tmp_path)["/cam1/image_raw"]["time_jump"] > 0
    assert len(rows(tmp_path)) > 60
    assert label_errors_deg(tmp_path).max() < 0.05


@pytest.mark.parametrize(
    ("publishers", "words"),
    [
        ([["--zero-stamps"]], "/cam1/image_raw has zero stamps"),
        (
            [["--camera-clock-offset", -30]],
            "/cam1/image_raw is stamped 30.0 s behind /joint_states",
        ),
        ([["--without-joint", "L4"]], "/joint_states is missing joint L4"),
        ([[], ["--cameras", 0]], "/joint_states has two publishers"),
    ],
)
def test_a_fault_is_named_within_five_seconds(started, observer, tmp_path, publishers, words):
    from diagnostic_msgs.msg import DiagnosticArray

    for options in publishers:
        started(devices(*options))
    observer.until(lambda: observer.node.count_publishers("/joint_states") == len(publishers))
    reports = observer.watch(DiagnosticArray, "/diagnostics")
    capture = started(node("capture_node", out=tmp_path / "out", cameras=CAMERAS))
    observer.until(lambda: reports and words in reports[-1].status[0].message)
    assert len(reports) <= 10  # There are two a second.
    assert reports[-1].status[0].level == reports[-1].status[0].ERROR
    assert capture.stop() == 0
    assert words in capture.output
    assert not (tmp_path / "out").exists()


def test_a_kill_loses_only_the_last_seconds(started, tmp_path):
    out = tmp_path / "out"
    capture = started(node("capture_node", out=out, cameras=CAMERAS))
    started(devices())
    wait_until(lambda: len(rows(out)) > 70 and len(list(out.glob("cam1/*"))) > len(rows(out)) + 40)
    killed = time.time_ns()
    capture.stop(signal.SIGKILL)
    frames = [
        content for schema, _, _, content in read_bag(out / "bag") if schema.name.endswith("Image")
    ]
    assert killed - stamp(frames[-1].header) < 4e9
    assert len(frames) >= 2 * len(rows(out))
    assert verify(out).passed
    before = rows(out)
    capture = started(node("capture_node", out=out, cameras=CAMERAS))
    wait_until(lambda: len(rows(out)) > len(before))
    assert capture.stop() == 0
    assert rows(out)[: len(before)] == before
    assert label_errors_deg(out).max() < 0.05
    assert extract(out, tmp_path / "again").samples == len(rows(out))


def test_services_start_stop_and_take_one_sample(started, observer, statuses, tmp_path):
    out = tmp_path / "out"
    started(node("capture_node", out=out, cameras=CAMERAS, autostart=False))
    reply = observer.call("take_sample")
    assert not reply.success
    assert "are silent" in reply.message
    started(devices())
    observer.until(lambda: "/cam2/image_raw stopped" in [value.key for value in statuses().values])
    assert observer.call("take_sample").message == "Saved sample 0."
    assert len(rows(out)) == 1
    assert observer.call("start").success
    observer.until(lambda: int(statuses().values[0].value) > 10)
    count = len(rows(out)) if (reply := observer.call("stop")).success else None
    assert f"{count} samples saved" in reply.message
    assert observer.call("take_sample").message == f"Saved sample {count}."
    assert label_errors_deg(out).max() < 0.05


def test_a_bad_parameter_is_one_message(started, tmp_path):
    capture = started(node("capture_node", out=tmp_path, mode="stil"))
    assert capture.wait() == 1
    assert len(capture.output.splitlines()) == 1
    assert "mode: 'stil' does not fit" in capture.output


def test_the_live_arm_follows_a_trajectory_and_is_captured_exactly(started, observer, tmp_path):
    from builtin_interfaces.msg import Duration
    from sensor_msgs.msg import JointState
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    simulation = started(node("sim_node", labels="depth,mask", camera_rate=10))
    states = observer.watch(JointState, "/joint_states")
    commands = observer.node.create_publisher(JointTrajectory, "/parol6_sim/joint_trajectory", 1)
    observer.until(lambda: states and commands.get_subscription_count())
    topics = {"depths": "/cam1/depth/image_raw", "masks": "/cam1/mask/image_raw"}
    capture = started(node("capture_node", out=tmp_path, cameras="/cam1/image_raw", **topics))
    observer.until(lambda: list(tmp_path.glob("cam1/*")))

    def send(angle):
        point = JointTrajectoryPoint(positions=[angle], time_from_start=Duration(sec=1))
        commands.publish(JointTrajectory(joint_names=["L1"], points=[point]))

    send(90.0)
    observer.until(lambda: "outside the joint limits" in simulation.output)
    send(1.0)
    observer.until(lambda: abs(states[-1].position[0] - 1) < 1e-4)
    assert capture.stop() == 0
    moving = np.array(
        [(stamp(s.header) / 1e9, s.position[0]) for s in states if 0.1 < s.position[0] < 0.9]
    )
    assert np.polyfit(moving[:, 0] - moving[0, 0], moving[:, 1], 1)[0] == pytest.approx(1, abs=0.01)
    table = np.loadtxt(tmp_path / "cam1.csv", delimiter=",", skiprows=1)
    assert np.median(np.diff(table[:, 1])) == pytest.approx(0.1, abs=1e-6)
    assert not table[:, 3].any()
    assert np.ptp(table[:, 4]) > 0.8
    camera = yaml.safe_load((tmp_path / "manifest.yaml").read_text())["cameras"][0]
    assert camera["pose"][:3] == pytest.approx([0.85, -0.6, 0.6])
    assert verify(tmp_path).passed


def test_the_description_node_latches_the_robot_and_makes_tf_from_joint_states(
    started, observer, builtin
):
    from sensor_msgs.msg import JointState
    from std_msgs.msg import String
    from tf2_msgs.msg import TFMessage

    from parol6_core.ros.runtime import LATCHED

    started(
        node("description_node", urdf=builtin.description.text.replace("\n", ""), publish_tf=True)
    )
    robots, frames = (
        observer.watch(String, "/robot_description", LATCHED),
        observer.watch(TFMessage, "/tf"),
    )
    joints = observer.node.create_publisher(JointState, "/joint_states", 1)
    state = JointState(name=["L6", "L5", "L4", "L3", "L2", "L1"], position=[0.0] * 5 + [1.0])
    observer.until(lambda: joints.publish(state) or (robots and frames))
    first = frames[0].transforms[0]
    assert (first.header.frame_id, first.child_frame_id) == ("base_link", "L1")
    assert first.transform.rotation.z == pytest.approx(np.sin(0.5))
