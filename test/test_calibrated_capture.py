"""A calibration reaches a capture's labels exactly once, by whichever way."""

from pathlib import Path

import numpy as np
import pytest
import streams
from arm_bench import BARE_CELL, NEAR, StreamedCamera
from calibrated_cell import saved
from commands import assert_refused, contents, parol6, rows, wait_until
from ros_graph import read_bag

from benchmarks.controller import StandIn
from benchmarks.nodes import node
from parol6_capture.extraction import extract
from parol6_capture.reader import open_dataset
from parol6_capture.recorder import Recorder
from parol6_capture.settings import Capture
from parol6_capture.verification import verify
from parol6_core.arm.urdf import load_chain
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.poses import to_xyz_quat, transform
from parol6_core.results import HandEyeResult, Intrinsics, TcpResult

STORED = Path(__file__).parent / "format_1"
RESULT, TCP = HandEyeResult.read(STORED / "hand_eye.yaml"), STORED / "tcp.yaml"
OFFSETS = np.array([0, 0.01, -0.02, 0.005, 0.21, 0])
CAMERAS = ["/cam1/image_raw", "/cam2/image_raw"]
CHAIN = load_chain()


def result_file(path, mode="eye_to_hand", offsets=OFFSETS, size=(64, 64)):
    lens = Intrinsics.of(Camera(*size, 300.0, 301.0, 31.0, 32.0, (0.1, 0.0, 0.0, 0.0, 0.0)))
    changes = {"joint_offsets_rad": offsets.tolist(), "joint_offsets_sigma_rad": [0.0] * 6}
    return saved(path, RESULT, mode=mode, intrinsics=lens, **changes)


def capture(folder, cameras=CAMERAS, **settings):
    recorder = Recorder(folder, Capture(cameras=cameras, **settings), with_bag=True)
    recorder.start(streams.START)
    sent = streams.arm(0.5), streams.camera(1, 0.4), streams.camera(2, 0.4, phase_ms=9)
    for message in streams.in_order(*sent[: 1 + len(cameras)]):
        recorder.receive(message)
        recorder.tick(message.time)
    recorder.close()
    return open_dataset(folder)


def assert_tip_is_measured(dataset, true_q):
    tip = transform(CHAIN.forward(true_q, "tool0"), TcpResult.read(TCP).tcp.xyz)
    assert dataset.chain.forward(dataset.q, "tcp")[:, :3, 3] == pytest.approx(tip, abs=1e-8)


@pytest.fixture
def results(tmp_path):
    wrist = result_file(tmp_path / "on wrist.yaml", "eye_in_hand")
    return [result_file(tmp_path / "fixed.yaml"), wrist]


def test_labels_and_cameras_are_the_calibrated_ones(tmp_path, results):
    plain = capture(tmp_path / "plain")
    dataset = capture(tmp_path / "out", calibration=",".join(map(str, results)), tcp=str(TCP))
    assert dataset.q == pytest.approx(plain.q + OFFSETS, abs=1e-8)
    assert dataset.poses == pytest.approx(to_xyz_quat(CHAIN.forward(dataset.q)), abs=1e-8)
    assert_tip_is_measured(dataset, plain.q + OFFSETS)
    flange = CHAIN.forward(plain.at_camera(1).q[5] + OFFSETS, "tool0")
    assert dataset.view(5, 0).T_base_camera == pytest.approx(RESULT.camera.T)
    assert dataset.view(5, 1).T_base_camera == pytest.approx(flange @ RESULT.camera.T, abs=1e-8)
    assert dataset.view(5, 1).camera.fy == 301
    assert dataset.manifest.calibration.cameras[1].result == HandEyeResult.read(results[1])
    assert verify(tmp_path / "out").passed


def test_the_bag_carries_the_calibration_and_another_replaces_it(tmp_path, results):
    out = tmp_path / "out"
    first = capture(out, calibration=results, tcp=str(TCP))
    for path in results:
        path.unlink()
    extract(out, tmp_path / "same")
    assert contents(tmp_path / "same").items() <= contents(out).items()
    extract(out, tmp_path / "wrist", cameras=CAMERAS[1])
    assert open_dataset(tmp_path / "wrist").cameras == first.cameras[1:]
    other = result_file(tmp_path / "other.yaml", offsets=-OFFSETS)
    result = parol6("extract", out, "--out", tmp_path / "b", "--calibration", f"{other},{other}")
    assert result.returncode == 0, result.stderr
    assert open_dataset(tmp_path / "b").q == pytest.approx(first.q - 2 * OFFSETS, abs=1e-8)
    assert_tip_is_measured(open_dataset(tmp_path / "b"), first.q - 2 * OFFSETS)


def test_results_that_do_not_fit_are_refused(tmp_path, results):
    out, fixed = tmp_path / "out", results[0]
    for words, cameras, calibration in [
        ("disagree, by 1.20° on J5", CAMERAS, [fixed, {"offsets": 1.1 * OFFSETS}]),
        ("640 x 480 pixels, but the camera gives 64 x 64", CAMERAS, [fixed, {"size": (640, 480)}]),
        ("one for each", CAMERAS, [fixed]),
        ("rectified", ["/cam1/image_rect"], [fixed]),
    ]:
        files = [f if f is fixed else result_file(tmp_path / "x.yaml", **f) for f in calibration]
        with pytest.raises(Refusal, match=words):
            capture(out, cameras, calibration=files)
        assert not out.exists()
    wide = result_file(tmp_path / "wide.yaml", size=(640, 480))
    result = parol6("extract", STORED / "captured", "--out", out, "--calibration", wide)
    assert_refused(result, "640 x 480")


def test_a_tip_serves_only_with_the_offsets_that_it_was_solved_with(tmp_path, results):
    tcp = str(saved(tmp_path / "tcp.yaml", TcpResult.read(TCP), joint_offsets_rad=OFFSETS.tolist()))
    capture(tmp_path / "out", calibration=results, tcp=tcp)
    with pytest.raises(Refusal, match=r"other joint offsets, by 12\.03° on J5"):
        capture(tmp_path / "bare", tcp=tcp)
    other = result_file(tmp_path / "other.yaml", offsets=1.1 * OFFSETS)
    with pytest.raises(Refusal, match=r"other joint offsets, by 1\.20° on J5"):
        extract(tmp_path / "out", tmp_path / "again", calibration=[other, other])


def test_a_capture_continues_only_with_its_own_calibration(tmp_path, results):
    out = tmp_path / "out"
    count = len(capture(out, calibration=results))
    for other in ({}, {"calibration": results[::-1]}, {"calibration": results, "tcp": str(TCP)}):
        with pytest.raises(Refusal, match="another calibration"):
            capture(out, **other)
    assert len(capture(out, calibration=results)) == 2 * count


def test_driver_capture_and_extract_in_a_row(started, tmp_path, monkeypatch):
    out, cell = tmp_path / "out", tmp_path / "cell.yaml"
    cell.write_text(BARE_CELL)
    given = {"calibration": result_file(tmp_path / "fixed.yaml", size=(320, 240)), "tcp": TCP}
    with StandIn(q=NEAR) as controller, StreamedCamera() as camera:
        for name, value in controller.environment.items():
            monkeypatch.setenv(name, value)
        recording = started(node("capture_node", out=out, cameras=CAMERAS[0], **given))
        started(node("driver_node", address=controller.address, cell=cell, **given))
        started(node("camera_node", device=camera.url, camera=given["calibration"]))
        wait_until(lambda: rows(out) or not recording.running)
        assert recording.stop() == 0
    dataset, true = open_dataset(out), np.tile(controller.q + OFFSETS, (len(rows(out)), 1))
    assert dataset.q == pytest.approx(true, abs=1e-8)
    assert_tip_is_measured(dataset, true)
    bagged = {channel.topic: content for _, channel, _, content in read_bag(out / "bag")}
    assert bagged["/joint_states"].position == pytest.approx(controller.q)
    turn = bagged["/tf"].transforms[4].transform.rotation
    expected = to_xyz_quat(CHAIN.joint_poses(true[0]))[4, 3:]
    assert [turn.x, turn.y, turn.z, turn.w] == pytest.approx(expected)
    extract(out, tmp_path / "again")
    assert rows(tmp_path / "again") == rows(out)
    counted = {"counts": dataset.manifest.counts}
    assert open_dataset(tmp_path / "again").manifest.model_copy(update=counted) == dataset.manifest
    assert verify(out).passed
