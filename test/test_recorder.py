"""The recorder on scripted streams. test_ros_capture.py runs it over DDS."""

import csv
import re
from collections import Counter

import cv2
import numpy as np
import pytest
import streams
import yaml
from commands import contents, rows
from hypothesis import given
from hypothesis import strategies as st
from streams import MS, START, arm, camera, in_order

from benchmarks.motion import NAMES, label_errors_deg
from parol6_capture import messages
from parol6_capture.extraction import extract
from parol6_capture.recorder import Recorder
from parol6_capture.settings import Capture
from parol6_capture.synchroniser import Arrival, Synchroniser
from parol6_capture.verification import verify
from parol6_core.camera import Camera
from parol6_core.errors import Refusal

ONE, TWO = ["/cam1/image_raw"], ["/cam1/image_raw", "/cam2/image_raw"]


def record(folder, stream, cameras=ONE, act=lambda recorder, message: None, **settings):
    recorder = Recorder(folder, Capture(cameras=cameras, **settings), with_bag=True)
    recorder.start(START)
    for message in stream:
        act(recorder, message)
        recorder.receive(message)
        recorder.tick(message.time)
    recorder.close()
    sent = Counter(message.topic for message in stream)
    assert all(fates.total() == sent[topic] for topic, fates in recorder.health.frames.items())
    return recorder


def times(folder, name="cam1"):
    table = csv.DictReader((folder / f"{name}.csv").read_text().splitlines())
    return [int(row["time_s"].replace(".", "")) - START for row in table]


def assert_extracts_the_same(folder):
    extract(folder, folder.with_name("again"))
    first, second = contents(folder), contents(folder.with_name("again"))
    assert second.pop("manifest.yaml")
    assert second == {k: v for k, v in first.items() if not k.startswith(("bag", "manifest"))}


def test_each_image_gets_the_joints_of_its_own_time(tmp_path):
    stream = in_order(arm(4), camera(1, 3.9), camera(2, 3.9, 29.7, phase_ms=14, latency_ms=180))
    recorder = record(tmp_path / "out", stream, TWO)
    assert recorder.count >= 114
    assert label_errors_deg(tmp_path / "out").max() < 0.05
    table = list(csv.DictReader((tmp_path / "out/cam2.csv").read_text().splitlines()))
    assert (float(table[0]["gap_s"]), float(table[0]["joint_gap_s"])) == (0.014, 0.02)
    assert_extracts_the_same(tmp_path / "out")
    result = verify(tmp_path / "out")
    assert result.passed
    assert "camN.csv" in next(check.detail for check in result.checks if check.name == "Timing")


def test_a_set_delay_is_taken_off_the_stamps(tmp_path):
    stream = in_order(arm(2), camera(1, 2, latency_ms=90, stamp=lambda t: t + 80 * MS))
    record(tmp_path / "wrong", stream)
    record(tmp_path / "out", stream, delay_s="0.08")
    assert label_errors_deg(tmp_path / "wrong").max() > 5
    assert label_errors_deg(tmp_path / "out").max() < 0.05
    assert_extracts_the_same(tmp_path / "out")


@given(
    st.lists(st.sets(st.integers(1, 400), max_size=25).map(sorted), min_size=2, max_size=2),
    st.lists(st.integers(0, 500), min_size=3, max_size=3),
)
def test_pairs_are_near_and_do_not_depend_on_arrival(stamps, latencies):
    def pairs(delays):
        found, dropped = [], []
        on_match = lambda match: found.append([shot.time for shot in match.shots])  # noqa: E731
        sync = Synchroniser(Capture(cameras=TWO), on_match, lambda *drop: dropped.append(drop))
        events = [
            (t + delays[n], n, t) for n, own in enumerate([*stamps, range(1, 420, 10)]) for t in own
        ]
        for arrival, source, time in sorted(events):
            if source == 2:
                sync.add_joints(time * MS, np.zeros(6), arrival * MS)
            else:
                sync.add_frame(Arrival(TWO[source], time * MS, arrival * MS))
        sync.finish()
        assert 2 * len(found) + len(dropped) == sum(map(len, stamps))
        return [(a // MS, b // MS) for a, b in found]

    found = pairs(latencies)
    assert found == pairs([0, 0, 0])
    assert all(abs(a - b) <= 20 for a, b in found)
    assert all((t, t) in found for t in set(stamps[0]) & set(stamps[1]))


@pytest.mark.parametrize("jump_ms", [30, 300, 5000])
@pytest.mark.parametrize("hz", [30, 3])
def test_no_frame_gets_the_joints_from_the_other_side_of_a_jump(tmp_path, jump_ms, hz):
    def stamp(time):
        return time - jump_ms * MS * (time > START + 2020 * MS)

    stream = in_order(arm(5, stamp=stamp), camera(1, 5, hz, phase_ms=5, latency_ms=60, stamp=stamp))
    recorder = record(tmp_path, stream)
    assert recorder.count >= 4 * hz  # A jump costs at most a second.
    assert label_errors_deg(tmp_path).max() < 0.05


def test_joints_too_slow_for_the_motion_give_no_wrong_label(tmp_path):
    recorder = record(tmp_path / "fast", in_order(arm(3, hz=10), camera(1, 3, 29)))
    assert recorder.health.frames[ONE[0]]["joints_too_sparse"] > 50
    assert label_errors_deg(tmp_path / "fast").max() < 0.06
    steady = arm(3, hz=10, motion=lambda t: np.full(6, (t - START) * 3e-10))
    assert (
        record(tmp_path / "steady", in_order(steady, camera(1, 2.9, 29))).count >= 85 - 6
    )  # All but the two ends.


def test_a_joint_that_wraps_is_interpolated_the_short_way(tmp_path):
    turning = arm(
        1, motion=lambda t: np.full(6, (3 + np.pi + (t - START) * 1e-9) % (2 * np.pi) - np.pi)
    )
    assert record(tmp_path, in_order(turning, camera(1, 0.9, 200, phase_ms=1))).count == 180
    expected = 3 + np.array(times(tmp_path)) * 1e-9
    assert np.sin([float(row["j6"]) for row in rows(tmp_path)]) == pytest.approx(
        np.sin(expected), abs=1e-6
    )


def test_a_rate_is_kept_on_average(tmp_path):
    assert (
        record(tmp_path / "out", in_order(arm(5), camera(1, 4.95)), mode="rate", rate_hz=7).count
        == 35
    )
    assert_extracts_the_same(tmp_path / "out")


def test_still_mode_takes_one_sample_at_each_stop(tmp_path):
    def stop_and_go(time):
        whole, part = divmod((time - START) / 1e9, 1)
        return np.full(6, 0.1 * (whole + min(part / 0.4, 1)))

    record(tmp_path / "out", in_order(arm(3, motion=stop_and_go), camera(1, 3)), mode="still")
    assert [float(row["j1"]) for row in rows(tmp_path / "out")] == [0.1, 0.2, 0.3]
    assert [0.7 <= time / 1e9 % 1 < 0.75 for time in times(tmp_path / "out")] == [True] * 3
    assert_extracts_the_same(tmp_path / "out")


@pytest.mark.parametrize("stopped", [False, True])
def test_a_trigger_takes_a_frame_from_after_the_request(tmp_path, stopped):
    moments, answers = [START + 1000 * MS, START + 2000 * MS], []

    def press(recorder, message):
        recorder.recording = not stopped
        if moments and message.time > moments[0]:
            moments.pop(0)
            recorder.request(answers.append)

    stream = in_order(arm(3), camera(1, 3, phase_ms=7, latency_ms=300))
    record(tmp_path / "out", stream, act=press, mode="trigger")
    assert answers == [0, 1]
    assert [time // MS for time in times(tmp_path / "out")] == [1006, 2006]
    assert_extracts_the_same(tmp_path / "out")


@pytest.mark.parametrize(
    ("stream", "words"),
    [
        (lambda: arm(4), "/cam1/image_raw is silent"),
        (lambda: camera(1, 4), "/joint_states is silent"),
        (lambda: arm(4) + camera(1, 4, stamp=lambda t: 0), "/cam1/image_raw has zero stamps"),
        (lambda: arm(4, stamp=lambda t: 0) + camera(1, 4), "/joint_states has zero stamps"),
        (lambda: arm(4) + camera(1, 4, 29, 3, stamp=lambda t: t - 1500 * MS), "1.5 s behind"),
        (lambda: arm(4) + camera(1, 4, stamp=lambda t: t + 90_000 * MS), "90.0 s ahead of"),
        (lambda: arm(4) + camera(1, 4, 29, 103, stamp=lambda t: t + 601 * MS), "clocks of /cam1"),
        (lambda: arm(4, names=NAMES[:5]) + camera(1, 4), "/joint_states is missing joint L6"),
        (lambda: arm(4, motion=lambda t: np.full(6, 90.0)) + camera(1, 4), "not in radians"),
        (
            lambda: arm(4, motion=lambda t: np.full(6, t // (20 * MS) % 2)) + camera(1, 4, 25, 3),
            "two publishers",
        ),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(tmp_path, stream, words):
    recorder = record(tmp_path / "out", in_order(stream()))
    assert words in recorder.health.fault(START + 4000 * MS)
    assert not (tmp_path / "out").exists()


def test_a_second_run_continues_the_dataset_and_other_settings_are_refused(tmp_path):
    stream = in_order(arm(1), camera(1, 0.9))
    first = record(tmp_path, stream).count
    assert record(tmp_path, stream).count == 2 * first
    counts = yaml.safe_load((tmp_path / "manifest.yaml").read_text())["counts"]
    assert counts["frames"][ONE[0]]["recorded"] == counts["samples"] == 2 * first
    with pytest.raises(Refusal, match=r"it has config\.delay_s"):
        record(tmp_path, stream, delay_s=0.1)


def test_a_camera_that_changes_size_is_not_mixed_in(tmp_path):
    larger = streams.image(ONE[0], START + 990 * MS, START + 950 * MS, np.zeros((80, 80, 3), "u1"))
    recorder = record(tmp_path, in_order(arm(1), camera(1, 0.9), [larger]))
    assert recorder.health.frames[ONE[0]]["camera_changed"] == 1


def test_a_gripper_may_share_the_joint_topic_but_a_second_arm_may_not(tmp_path):
    def two(recorder, _):
        recorder.publishers["/joint_states"] = 2

    gripper = arm(1, hz=9, names=["finger"], stamp=lambda t: t - 5 * MS)
    assert record(tmp_path / "a", in_order(arm(1), gripper, camera(1, 0.9)), act=two).count > 24
    assert record(tmp_path / "b", in_order(arm(1), camera(1, 0.9)), act=two).count == 0


RED = np.tile(np.uint8([200, 40, 10]), (6, 8, 1))


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RED),
        ("bgr8", RED[..., ::-1]),
        ("bgra8", np.dstack([RED[..., ::-1], RED[..., 0]])),
        ("bayer_rggb8", np.tile(np.uint8([[200, 40], [40, 10]]), (3, 4))),
        ("bayer_gbrg8", np.tile(np.uint8([[40, 10], [200, 40]]), (3, 4))),
        ("yuv422_yuy2", np.tile(np.uint8([[88, 91], [88, 200]]), (6, 4, 1))),
        ("yuv422", np.tile(np.uint8([[91, 88], [200, 88]]), (6, 4, 1))),
    ],
)
def test_encodings_give_rgb_also_with_padded_rows(encoding, pixels):
    sent = streams.image("/c", 0, 1, pixels, encoding, padding=3)
    assert messages.pixels(messages.decode(sent, messages.IMAGE), "color") == pytest.approx(
        RED.astype(int), abs=2
    )


def test_depth_in_metres_or_big_endian_becomes_millimetres():
    metres = np.float32([[0.5004, np.nan, np.inf, 70, -1]])
    for pixels, encoding in ((metres, "32FC1"), (np.array([[500, 0, 0, 0, 0]], ">u2"), "16UC1")):
        sent = messages.decode(streams.image("/d", 0, 1, pixels, encoding), messages.IMAGE)
        assert messages.pixels(sent, "depth").tolist() == [[500, 0, 0, 0, 0]]


def test_distorted_projection_matches_opencv():
    lens = Camera(640, 480, 500, 510, 310, 250, (0.1, -0.2, 0.003, 0.001, 0.05))
    points = np.random.default_rng(0).uniform((-0.3, -0.3, 0.5), (0.3, 0.3, 1), (50, 3))
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), lens.K, np.array(lens.d))[0]
    assert lens.project(points) == pytest.approx(expected[:, 0])


def test_two_cameras_on_one_topic_are_not_mixed(tmp_path):
    def two(recorder, _):
        recorder.publishers[ONE[0]] = 2

    recorder = record(tmp_path, in_order(arm(3), camera(1, 3)), act=two)
    assert "/cam1/image_raw has two publishers" in recorder.health.fault(START + 3000 * MS)
    assert recorder.count == 0


def test_a_second_source_of_joints_in_a_bag_gives_no_label_between_the_two(tmp_path):
    resting = arm(3, motion=lambda t: np.full(6, 0.05))
    zeros = [
        streams.joint_state(t + MS, t, np.zeros(6))
        for t in range(START + 7 * MS, START + 3000 * MS, 100 * MS)
    ]
    record(tmp_path, in_order(resting, zeros, camera(1, 3, 59, phase_ms=1)))
    assert {row["j1"] for row in rows(tmp_path)} == {"0.050000000"}


@pytest.mark.parametrize("hz", [5, 10, 20])
def test_a_start_from_rest_between_two_states_gives_no_wrong_label(tmp_path, hz):
    def angle(seconds):
        return 3.5 * np.clip(seconds - 1.013, 0, 0.35) ** 2 + 2.45 * np.maximum(seconds - 1.363, 0)

    states = arm(2, hz, motion=lambda t: np.full(6, angle((t - START) / 1e9)))
    record(tmp_path, in_order(states, camera(1, 1.7, 97)))
    errors = [float(row["j1"]) for row in rows(tmp_path)] - angle(np.array(times(tmp_path)) / 1e9)
    assert np.degrees(np.abs(errors)).max() < 0.06


def test_joint_states_slightly_out_of_order_cost_few_frames(tmp_path):
    states = [m._replace(time=m.time + 12 * MS * (n % 45 == 9)) for n, m in enumerate(arm(3, 100))]
    assert record(tmp_path, in_order(states, camera(1, 2.9, phase_ms=3))).count > 65
    assert label_errors_deg(tmp_path).max() < 0.05


def test_a_urdf_with_other_names_labels_the_capture(tmp_path, builtin):
    text = re.sub(r'"L(\d)"', r'"axis\1"', builtin.description.text).replace("0.1105", "0.6105")
    (tmp_path / "mine.urdf").write_text(text)
    names = [f"axis{n}" for n in range(1, 7)]
    stream = in_order(arm(1, motion=lambda t: np.zeros(6), names=names), camera(1, 0.9))
    record(tmp_path / "out", stream, joints=names, urdf=str(tmp_path / "mine.urdf"))
    assert float(rows(tmp_path / "out")[0]["z"]) == pytest.approx(0.834)
    assert_extracts_the_same(tmp_path / "out")


def test_a_commit_bags_the_joints_of_its_last_rows(tmp_path):
    """Late joints stand behind a frame that still waits, and a kill must not lose them."""
    joints, frames = arm(1.0), camera(1, 1.2, latency_ms=0)
    stalled = [m._replace(time=START + 1300 * MS) for m in joints[40:]]
    recorder = Recorder(tmp_path / "out", Capture(cameras=ONE), with_bag=True)
    recorder.start(START)
    for message in in_order(joints[:40], frames, stalled):
        recorder.receive(message)
        recorder.tick(message.time)
    recorder.commit()
    assert recorder.waiting
    assert extract(tmp_path / "out", tmp_path / "again").samples == recorder.count > 26
