import importlib
import shutil
import signal
import xml.etree.ElementTree as ET
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote

import cv2
import numpy as np
import pytest
import yaml
from commands import contents, parol6, rows, wait_until
from ros_graph import metadata, read_bag, stamp
from scipy.spatial.transform import Rotation

from benchmarks.nodes import next_domain, node
from parol6_capture.extraction import extract
from parol6_capture.replay import plan_replay
from parol6_sim import generate

SMALL = {"samples": 12, "seed": 3, "labels": "depth,mask"}
LONG = 2500


def pair(started, out, **settings):
    capture = started(node("capture_node", mode="generate", out=out))
    return started(node("sim_node", mode="generate", **settings)), capture


def run(started, out, **settings):
    assert [process.wait() for process in pair(started, out, **settings)] == [0, 0]


def without_bag(folder):
    return {
        name: digest for name, digest in contents(folder).items() if not name.startswith("bag/")
    }


def bagged(folder):
    entries = metadata(folder / "bag")["topics_with_message_count"]
    return {entry["topic_metadata"]["name"]: entry["message_count"] for entry in entries}


@pytest.fixture(scope="module")
def recorded(ros, tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("ros") / "a b", []
    try:
        run(lambda process: processes.append(process) or process, folder, **SMALL)
    finally:
        for process in processes:
            process.close()
    return folder


@pytest.fixture(scope="module")
def long_dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    generate(folder, samples=LONG)
    return contents(folder)


def test_nodes_command_and_extraction_give_the_same_bytes(recorded, small_dataset, tmp_path):
    assert without_bag(recorded) == contents(small_dataset)
    assert parol6("extract", recorded / "bag", "--out", tmp_path).returncode == 0
    assert contents(tmp_path) == contents(small_dataset)


def test_two_other_readers_decode_every_message(recorded):
    from rclpy.serialization import deserialize_message

    counts = Counter()
    for schema, channel, record, content in read_bag(recorded / "bag"):
        package, _, name = schema.name.split("/")
        again = deserialize_message(
            record.data, getattr(importlib.import_module(f"{package}.msg"), name)
        )
        counts[channel.topic] += 1
        if name == "Image":
            assert bytes(again.data) == content.data
            assert again.header.frame_id == f"{channel.topic.split('/')[1]}_optical_frame"
            assert stamp(again.header) == record.log_time == counts[channel.topic] * 10**8
    assert counts == bagged(recorded)
    assert Counter(counts.values()) == {12: 3 + 3 * 4, 1: 3}


def test_the_bag_is_version_8_with_latched_topics_latched(recorded):
    info = metadata(recorded / "bag")
    assert (info["version"], info["storage_identifier"]) == (8, "mcap")
    entries = [entry["topic_metadata"] for entry in info["topics_with_message_count"]]
    qos = {e["name"]: yaml.safe_load(e["offered_qos_profiles"])[0] for e in entries}
    latched = {name for name, profile in qos.items() if profile["durability"] == 1}
    assert latched == {"/tf_static", "/robot_description", "/parol6/config"}
    assert all(profile["reliability"] == 1 and len(profile) == 9 for profile in qos.values())


def test_the_tf_tree_gives_the_tables_poses_and_projects_onto_the_masks(recorded):
    tree, K = defaultdict(dict), None
    for _, channel, _, content in read_bag(recorded / "bag"):
        K = np.reshape(content.k, (3, 3)) if channel.topic == "/cam1/camera_info" else K
        for entry in getattr(content, "transforms", ()):
            t, r, T = entry.transform.translation, entry.transform.rotation, np.eye(4)
            T[:3, :3], T[:3, 3] = (
                Rotation.from_quat([r.x, r.y, r.z, r.w]).as_matrix(),
                (t.x, t.y, t.z),
            )
            tree[stamp(entry.header)][entry.child_frame_id] = entry.header.frame_id, T

    def in_base(frame, time):
        if frame == "base_link":
            return np.eye(4)
        parent, T = (tree[0] | tree[time])[frame]
        return in_base(parent, time) @ T

    for row in rows(recorded):
        T = in_base("L6", (int(row["id"]) + 1) * 10**8)
        quat = [float(row[key]) for key in ("qx", "qy", "qz", "qw")]
        assert T[:3, 3] == pytest.approx([float(row[key]) for key in "xyz"], abs=1e-8)
        assert T[:3, :3] == pytest.approx(Rotation.from_quat(quat).as_matrix(), abs=1e-8)
        u, v, w = K @ (np.linalg.inv(in_base("cam1_optical_frame", 0)) @ T)[:3, 3]
        assert cv2.imread(str(recorded / "cam1_mask" / row["img1"]))[round(v / w), round(u / w), 0]
    body = in_base("cam1_link", 0)
    assert body[:3, 0] == pytest.approx(in_base("cam1_optical_frame", 0)[:3, 2])
    assert body[2, 2] > 0.9


def test_a_late_subscriber_misses_nothing(started, tmp_path, small_dataset):
    simulation = started(node("sim_node", mode="generate", **SMALL))
    wait_until(lambda: "Waiting for the capture node" in simulation.output)
    assert started(node("capture_node", mode="generate", out=tmp_path)).wait() == 0
    assert simulation.wait() == 0
    assert without_bag(tmp_path) == contents(small_dataset)


def test_a_stalled_capture_holds_the_simulation_back(started, observer, tmp_path, long_dataset):
    from rclpy.qos import qos_profile_sensor_data
    from rosgraph_msgs.msg import Clock
    from std_msgs.msg import Int64

    clock, requests = (
        observer.watch(Clock, "/clock", qos_profile_sensor_data),
        observer.watch(Int64, "/parol6/next_id"),
    )
    simulation, capture = pair(started, tmp_path, samples=LONG)
    observer.until(lambda: requests and requests[-1].data > 100)
    capture.popen.send_signal(signal.SIGSTOP)
    ticks = []
    observer.node.create_timer(1.0, lambda: ticks.append(None))
    observer.until(lambda: len(ticks) == 3)
    newest = clock[-1].clock.sec * 10 + clock[-1].clock.nanosec // 10**8 - 1
    capture.popen.send_signal(signal.SIGCONT)
    assert 0 <= newest - requests[-1].data < 64
    assert (capture.wait(), simulation.wait()) == (0, 0)
    assert without_bag(tmp_path) == long_dataset


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_capture_opens_and_resumes(started, tmp_path, long_dataset, number):
    simulation, capture = pair(started, tmp_path, samples=LONG, rate=400)
    wait_until(lambda: rows(tmp_path))
    assert capture.stop(number) == (0 if number == signal.SIGINT else -9)
    simulation.stop()
    images = sum(
        channel.topic == "/cam3/image_raw" for _, channel, _, _ in read_bag(tmp_path / "bag")
    )
    assert LONG > images >= len(rows(tmp_path)) > 0
    next_domain()
    run(started, tmp_path, samples=LONG)
    assert without_bag(tmp_path) == long_dataset
    extract(tmp_path, tmp_path / "again")
    assert contents(tmp_path / "again") == long_dataset
    assert bagged(tmp_path)["/tf"] == LONG


def test_the_bag_catches_up_with_a_table_that_the_command_made(started, tmp_path, small_dataset):
    folder = shutil.copytree(small_dataset, tmp_path / "copy")
    (folder / "cam2/sample_00004.png").unlink()
    run(started, folder, **SMALL | {"samples": 5})
    assert without_bag(folder) == contents(small_dataset)
    extract(folder, tmp_path / "again")
    assert contents(tmp_path / "again") == contents(small_dataset)


def test_another_configuration_stops_the_capture_with_its_message(started, tmp_path, recorded):
    folder = shutil.copytree(recorded, tmp_path / "copy")
    capture = pair(started, folder, samples=20)[1]
    assert capture.wait() == 1
    assert "another configuration" in capture.output
    assert "Traceback" not in capture.output
    assert contents(folder) == contents(recorded)


def test_a_second_simulation_refuses_to_mix_in(started):
    first = started(node("sim_node", mode="generate"))
    wait_until(lambda: "Waiting" in first.output)
    second = started(node("sim_node", mode="generate", seed=1))
    assert second.wait() == 1
    assert "already publishes /joint_states" in second.output


def test_mesh_paths_resolve_here_and_on_another_machine(started, tmp_path, description):
    def mesh_files(urdf):
        return [
            Path(unquote(m.get("filename").removeprefix("file://")))
            for m in ET.fromstring(urdf).iter("mesh")
        ]

    meshes = shutil.copytree(description / "meshes", tmp_path / "my meshes")
    run(started, tmp_path / "out", samples=2, meshes=meshes)
    plan = plan_replay(tmp_path / "out")
    assert [path.is_file() for path in mesh_files(plan.urdf)] == [True] * 14
    assert "--clock" not in plan.command
    assert not plan.needs_tf
    meshes.rename(tmp_path / "gone")
    elsewhere = ET.fromstring(plan_replay(tmp_path / "out").urdf)
    assert not list(elsewhere.iter("mesh"))
    assert all(
        elsewhere.findall(f"link[@name='{n}']/visual") for n in ("base_link", "L6", "cam2_link")
    )


def test_an_intruder_on_the_topics_pauses_the_run_and_changes_no_label(
    started, observer, tmp_path, long_dataset
):
    from sensor_msgs.msg import JointState

    simulation, capture = pair(started, tmp_path, samples=LONG, rate=400)
    wait_until(lambda: list(tmp_path.glob("cam1/*")))
    intruder = observer.node.create_publisher(JointState, "/joint_states", 100)
    message = JointState(name=[f"L{n}" for n in range(1, 7)], position=[0.0] * 6)

    def intrude():
        for sample in range(LONG):
            message.header.stamp.sec, tenths = divmod(sample + 1, 10)
            message.header.stamp.nanosec = tenths * 10**8
            intruder.publish(message)
        return "/joint_states has two publishers" in capture.output

    observer.until(intrude)
    observer.node.destroy_publisher(intruder)
    assert (capture.wait(), simulation.wait()) == (0, 0)
    assert without_bag(tmp_path) == long_dataset


def test_a_simulation_that_ends_early_ends_the_capture(started, tmp_path):
    simulation, capture = pair(started, tmp_path, rate=50)
    wait_until(lambda: list(tmp_path.glob("cam1/*")))
    simulation.stop(signal.SIGTERM)
    assert capture.wait() == 1
    assert f"ended at {len(rows(tmp_path))} samples" in capture.output
