import os
import signal
import subprocess

import numpy as np
import pytest
from arm_bench import MOVE
from calibrated_cell import SEED, CellCamera, calibrate, saved
from commands import assert_refused, contents, parol6, rows, start, wait_until

from benchmarks.controller import StandIn
from parol6_calib.live.recording import Recording, Stale, still_photo
from parol6_calib.live.tour import STEP_RAD
from parol6_capture.calibration import Calibration
from parol6_capture.reader import open_dataset
from parol6_capture.stills import Stills, stills_manifest
from parol6_capture.verification import verify
from parol6_cli.rig import open_rig
from parol6_core.cell import example_cell
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import difference, from_xyz_rpy, inverse, transform
from parol6_core.results import HandEyeResult, TcpResult, Tip
from parol6_sim.cell import SimArm, SimCell


def record(out, total, calibration, tcp=None, watch=lambda cell: None, seed=SEED):
    """As the command does it. `watch` sees the simulated cell first, and at each sample."""
    results = Calibration().replaced([calibration] if calibration else [], tcp)
    result = results.cameras[0].result if calibration else None
    mode = result.mode if result else "eye_to_hand"
    with open_rig("sim", cell=None, calibration=result, mode=mode, seed=seed) as rig:
        manifest = stills_manifest(rig.sim.chain, rig.imager.grab(), results, seed, {})
        with Stills(out, manifest, total) as stills:
            run = Recording(rig.arm, rig.imager, stills, result, rig.sim.target, seed)
            run.run(total, lambda *_: watch(rig.sim))
            run.finish()
    return rig


@pytest.mark.parametrize("mode", ["eye_to_hand", "eye_in_hand"])
def test_labels_are_the_true_angles_tip_and_camera(solved, tmp_path, mode):
    out, seen = tmp_path / "out", []
    truth = SimCell(mode, SEED)
    folded = Tip(xyz=transform(from_xyz_rpy((0, 0, 0), (0, 0, truth.faults.offsets[5])), truth.tip))
    tcp = saved(tmp_path / "tcp.yaml", TcpResult(tcp=folded, pivot=(0, 0, 0), rank=6, condition=1))
    rig = record(out, 6, solved(mode) / "hand_eye.yaml", tcp, lambda c: seen.append(c.joints.true))
    cell, true, dataset = rig.sim, np.array(seen[1:]), open_dataset(out)
    assert rig.arm.stop.__self__.contacts == []
    assert verify(out).passed
    assert np.degrees(np.abs(dataset.q - true)[:, 1:5]).max() < 0.06
    steps = np.abs(np.diff(dataset.q, axis=0)) / STEP_RAD
    assert 0.3 < steps.max(axis=1).min() < steps.max() < 1.01
    # The offsets of J1 and J6 are folded into the frames, so compare what the camera sees.
    for row, q in enumerate(true):
        T_camera_base = inverse(dataset.view(row, 0).T_base_camera)
        truly = inverse(cell.T_base_camera(q))
        tip = T_camera_base @ dataset.chain.forward(dataset.q[row], "tcp")
        true_tip = transform(truly @ cell.chain.forward(q, "tool0"), cell.tip)
        assert np.linalg.norm(tip[:3, 3] - true_tip) < 0.0006
        assert difference(T_camera_base, truly)[0] < 0.0006


def test_a_second_calibration_finds_the_same_offsets(solved, tmp_path):
    first = HandEyeResult.read(solved() / "hand_eye.yaml")
    second = calibrate(tmp_path, "eye_to_hand", earlier=first)
    assert np.degrees(second.joint_offsets_rad[4]) > 11
    assert second.joint_offsets_rad == pytest.approx(first.joint_offsets_rad, abs=np.radians(0.06))


def test_a_failed_check_writes_nothing(solved, tmp_path):
    options = ("--arm", "sim", "--samples", 2, "--out", tmp_path / "out")
    result = parol6("record", *options, "--calibration", solved() / "hand_eye.yaml")
    assert_refused(result, "calibrate again", "--seed")
    assert not (tmp_path / "out").exists()


def test_a_failed_check_moves_nothing(solved, tmp_path, monkeypatch):
    monkeypatch.setattr(SimArm, "move", lambda *_: pytest.fail("The arm moved."))
    with pytest.raises(Stale):
        record(tmp_path, 2, solved() / "hand_eye.yaml", seed=SEED + 1)


def test_without_a_calibration_it_says_what_the_labels_lack(tmp_path):
    result = parol6("record", "--arm", "sim", "--samples", 2, "--out", tmp_path)
    assert "lack the joint offsets" in result.stdout
    dataset = open_dataset(tmp_path)
    assert (len(dataset), dataset.manifest.calibration, dataset.view(0, 0)) == (2, None, None)
    assert dataset.manifest.config["tool"] == "none"


def test_another_calibration_or_image_size_is_refused(solved, tmp_path):
    path, out = solved() / "hand_eye.yaml", tmp_path / "out"
    result = HandEyeResult.read(path)
    record(out, 1, path)
    record(out, 2, saved(tmp_path / "moved.yaml", result))
    before = contents(out)
    for other in (None, saved(tmp_path / "other.yaml", result, joint_offsets_rad=[0.0] * 6)):
        with pytest.raises(Refusal, match="another calibration"):
            record(out, 3, other)
    assert contents(out) == before
    lens = result.intrinsics.model_copy(update={"width": 1920})
    with pytest.raises(Refusal, match="1920 x 720"):
        record(tmp_path / "new", 1, saved(tmp_path / "wide.yaml", result, intrinsics=lens))


def test_lost_steps_mark_the_dataset(solved, tmp_path):
    def slip(cell):
        cell.joints.lost[1] += np.radians(0.3)

    with pytest.raises(Refusal, match="At the end of the recording"):
        record(tmp_path, 2, solved() / "hand_eye.yaml", watch=slip)
    assert verify(tmp_path).verdict == "Failed: calibration."
    with pytest.raises(Refusal, match="cannot be continued"):
        record(tmp_path, 3, solved() / "hand_eye.yaml")


def test_a_run_that_ended_out_of_sight_is_checked_in_its_first_pose(solved, tmp_path):
    path, said = solved() / "hand_eye.yaml", []
    rig = record(tmp_path, 1, path)
    rig.arm.move(np.array([-0.9, 0.0, 0, 0, 0, 1.0]))
    result, manifest = HandEyeResult.read(path), open_dataset(tmp_path).manifest
    with Stills(tmp_path, manifest, 2) as stills:
        run = Recording(rig.arm, rig.imager, stills, result, rig.sim.target, say=said.append)
        run.run(2, lambda *_: None)
    assert "go back to the first pose" in said[-2]
    assert "holds" in said[-1]
    assert len(rows(tmp_path)) == 2


def test_a_picture_waits_until_the_arm_has_stopped_ringing():
    class Ringing:
        shifts = iter([0, 6, 2, 4, 4])

        def joints(self):
            return np.zeros(6)

        def grab(self):
            color = np.zeros((32, 32, 3), np.uint8)
            color[:, 10 + (shift := next(self.shifts)) :] = 255
            return Photo(color, shift)

    assert still_photo(Ringing(), Ringing())[1].stamp == 4


def test_ctrl_c_stops_the_physical_arm_and_the_same_command_resumes(solved, tmp_path, monkeypatch):
    cell, path, out = SimCell("eye_to_hand", SEED), solved() / "hand_eye.yaml", tmp_path / "out"
    with StandIn(q=cell.joints.reported, time_scale=10) as controller:
        for name, value in controller.environment.items():
            monkeypatch.setenv(name, value)

        def options(camera, samples):
            arm = ("--arm", controller.address, "--cell", example_cell("eye_to_hand"))
            more = ("--camera", camera.url, "--calibration", path, "--samples", samples)
            return "record", *arm, *more, "--out", out

        with CellCamera(cell, controller) as camera:
            process = start(*options(camera, 50), stdin=subprocess.PIPE)
            process.stdin.write("y\n")
            process.stdin.flush()
            wait_until(lambda: process.poll() is not None or len(rows(out)) >= 2)
            controller.time_scale, moves = 0.5, len(controller.received(MOVE))
            wait_until(lambda: process.poll() is not None or controller.moving)
            os.killpg(process.pid, signal.SIGINT)
            printed, errors = process.communicate(timeout=60)
        assert "The same command resumes" in printed, errors
        assert "Traceback" not in errors
        assert not controller.moving
        assert len(controller.received(MOVE)) <= moves + 1
        assert verify(out).passed
        controller.time_scale, before = 10, rows(out)
        with CellCamera(cell, controller) as camera:
            result = parol6(*options(camera, len(before) + 1), input="y\n")
        assert result.returncode == 0, result.stderr
        assert rows(out)[:-1] == before
        true = controller.q + HandEyeResult.read(path).joint_offsets_rad
        assert open_dataset(out).q[0] == pytest.approx(true, abs=3e-4)
