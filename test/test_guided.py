"""Guided sessions in the simulated cell, and what interrupts them on the stand-in controller."""

import os
import re
import signal
import subprocess
import threading
from dataclasses import replace

import numpy as np
import pytest
from arm_bench import MOVE
from calibrated_cell import CellCamera
from commands import assert_refused, contents, parol6, start, wait_until

from benchmarks.controller import StandIn
from benchmarks.sessions import MODES, camera_error_mm, guided, touch_errors_mm
from parol6_calib.detection import detect
from parol6_calib.hand_eye import solve
from parol6_calib.live.approach import travel, way_to
from parol6_calib.live.check import miss, predicted_target, require_valid
from parol6_calib.live.guided import GuidedSession
from parol6_calib.live.notebook import MAX_SHIFT_M, Album, Notebook
from parol6_calib.live.sighting import Hidden, grey, sight
from parol6_calib.session import load_session
from parol6_calib.targets import load_target
from parol6_core.cell import example_cell
from parol6_core.devices import Stopped
from parol6_core.errors import Refusal
from parol6_core.guard import Guard
from parol6_core.poses import difference, from_xyz_rpy, transform
from parol6_core.results import HandEyeResult
from parol6_driver.arm import connect
from parol6_sim.cell import SimArm, SimCell, SimImager

OTHER_TARGETS = [
    "{type: chessboard, inner_corners: [8, 6], square_m: 0.02}",
    "{type: circles, circles: [7, 5], spacing_m: 0.024}",
    "{type: aruco, id: 7, marker_m: 0.1, dictionary: 4x4_50}",
    "{type: aruco_grid, markers: [3, 4], marker_m: 0.036, gap_m: 0.009, dictionary: 4x4_50}",
]


def on_view(number, act):
    """A `say` that acts once that view is saved."""
    return lambda text: text.startswith(f"View {number}:") and act()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("target", [None, *OTHER_TARGETS[::2]])
def test_the_cell_shows_its_board_where_its_truth_says(mode, target):
    cell = SimCell(mode, 7, target and load_target(target))
    found, truth = detect(grey(SimImager(cell).grab()), cell.target), cell.truth()
    T = predicted_target(truth, cell.chain, cell.joints.reported)
    expected = truth.intrinsics.camera.project(transform(T, found.points * truth.target_scale))
    assert np.linalg.norm(found.pixels[:, None] - expected, axis=-1).min(axis=1).mean() < 0.15
    assert "holds" in require_valid(
        truth, miss(truth, cell.chain, cell.joints.reported, found, cell.target)
    )
    drawn = cell.as_drawn()
    with pytest.raises(Refusal, match="calibrate again"):
        require_valid(drawn, miss(drawn, cell.chain, cell.joints.reported, found, cell.target))


def test_backlash_shows_only_when_a_joint_last_turned_down():
    cell = SimCell("eye_to_hand", 1)
    arm, q, ends = SimArm(cell), cell.joints.reported, []
    for side in (-1, 1):
        arm.move(q + side * 0.02)
        arm.move(q)
        ends.append(cell.joints.true - arm.joints() - cell.faults.offsets)
    assert np.abs(ends[0]).max() < np.radians(0.02)
    assert np.abs(ends[1] - cell.faults.backlash).max() < np.radians(0.02)
    arm.move(np.radians([0, 85, 0, 0, 0, 0]))
    assert ("the board", "the table") in arm.contacts


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", [6, 11])
def test_a_session_calibrates_the_cell(tmp_path, mode, seed):
    cell = SimCell(mode, seed)
    session, arm = guided(cell, tmp_path)
    session.run()
    result = solve([load_session(tmp_path)])[0].result
    assert result.verdict == "good"
    assert camera_error_mm(cell, result) < 1
    assert np.allclose(
        result.joint_offsets_rad, cell.truth().joint_offsets_rad, atol=np.radians(0.1)
    )
    assert len(session.visited) + 1 <= 25
    assert not arm.contacts
    assert np.abs(arm.joints() - session.album.q[0]).max() < 1e-9
    after, before = touch_errors_mm(cell, [result, cell.as_drawn()], session.album.q[0])
    assert np.median(after) < 0.5 < 3 < np.median(before)


@pytest.mark.parametrize("target", OTHER_TARGETS)
def test_every_kind_of_target_serves(tmp_path, target):
    cell = SimCell("eye_to_hand", 3, load_target(target))
    session, arm = guided(cell, tmp_path)
    session.run()
    assert camera_error_mm(cell, solve([load_session(tmp_path)])[0].result) < 1
    assert not arm.contacts


@pytest.mark.parametrize("mode", MODES)
def test_an_unknown_lens_is_found_from_the_views(tmp_path, mode):
    cell = SimCell(mode, 15)
    cell.stated_lens = None
    guided(cell, tmp_path)[0].run()
    assert not (tmp_path / "camera.yaml").exists()
    assert camera_error_mm(cell, solve([load_session(tmp_path)])[0].result) < 1


def test_the_wrong_mode_is_found_before_any_large_move(tmp_path):
    cell = SimCell("eye_to_hand", 3)
    session = guided(cell, tmp_path)[0]
    session.album = Album(tmp_path, cell.chain, "eye_in_hand", cell.target)
    with pytest.raises(Refusal, match="the mode is eye_to_hand"):
        session.run()
    assert np.degrees(np.ptp(session.visited, axis=0)).max() < 20


def test_a_skipped_step_on_any_joint_shows_and_spoils_the_session(tmp_path):
    cell = SimCell("eye_to_hand", 2)
    session = guided(cell, tmp_path)[0]
    session.feel_the_way()
    travel(session.arm, way_to(session.arm.guard, session.arm.joints(), session.album.q[0]))
    slips = np.diag(np.radians(7.2 / np.array([6.4, 20, 18.1, 4, 4, 10])))
    for cell.joints.lost in (*slips, np.zeros(6)):
        shift = session.album.shift(sight(session.arm, session.imager, cell.target))
        assert (shift > MAX_SHIFT_M) == cell.joints.lost.any()
    say = on_view(9, lambda: setattr(cell.joints, "lost", slips[1]))
    with pytest.raises(Refusal, match="lost steps"):
        guided(cell, tmp_path, say=say, max_poses=11)[0].run()
    for use in (lambda: load_session(tmp_path), lambda: guided(cell, tmp_path)):
        with pytest.raises(Refusal, match="moved_mm"):
            use()


def test_a_session_resumes_only_if_nothing_has_moved(tmp_path):
    cell, cancel = SimCell("eye_in_hand", 4), threading.Event()
    with pytest.raises(Stopped, match=r"cancelled.* 8 views are saved"):
        guided(cell, tmp_path, say=on_view(8, cancel.set), cancel=cancel)[0].run()
    saved, X = contents(tmp_path), cell.X
    cell.X = X @ from_xyz_rpy((0.001, 0, 0), (0, 0, 0))
    with pytest.raises(Refusal, match=r"no longer hold\. Record into a new folder\.$"):
        guided(cell, tmp_path)[0].run()
    assert contents(tmp_path) == saved
    cell.X = X
    guided(cell, tmp_path)[0].run()
    assert contents(tmp_path).items() >= {(k, v) for k, v in saved.items() if k != "poses.csv"}
    assert camera_error_mm(cell, solve([load_session(tmp_path)])[0].result) < 1


def test_a_picture_is_kept_only_once_the_arm_has_stopped_ringing():
    cell, swings = SimCell("eye_to_hand"), iter(np.radians(0.5) * (-0.4) ** np.arange(20))

    class Ringing(SimImager):
        def grab(self):
            cell.joints.jitter = next(swings) * np.eye(6)[0]
            return super().grab()

    sight(SimArm(cell), Ringing(cell), cell.target)
    assert np.abs(cell.joints.jitter).max() < np.radians(0.02)


def test_a_folder_keeps_what_was_recorded_and_refuses_what_does_not_belong(tmp_path):
    cell, folder = SimCell("eye_to_hand"), tmp_path / "session"
    session = guided(cell, folder)[0]
    session.feel_the_way()
    album, seen = session.album, sight(session.arm, session.imager, cell.target)
    with pytest.raises(Refusal, match="Sample 6 was taken in this pose"):
        album.add(seen)
    album.drop_last()
    with pytest.raises(Refusal, match="1280 x 720, but the camera gives 640 x 720"):
        album.add(replace(seen, photo=replace(seen.photo, color=seen.photo.color[:, :640])))
    with pytest.raises(Refusal, match="another lens"):
        album.add(replace(seen, photo=replace(seen.photo, camera=cell.lens)))
    album.add(seen)
    assert np.allclose(load_session(folder).robot.q, album.q, atol=1e-9)
    with pytest.raises(Refusal, match="another mode or target"):
        Album(folder, cell.chain, "eye_in_hand", cell.target)
    with pytest.raises(Refusal, match="holds a hand-eye session"):
        Notebook(folder, cell.chain)
    with pytest.raises(Refusal, match="holds something else"):
        Album(tmp_path, cell.chain, cell.mode, cell.target)
    before = contents(folder)
    assert contents(album.clear()) == before
    assert not Album(folder, cell.chain, "eye_in_hand", cell.target).q


class Watching(SimImager):
    """The simulated camera, before the stand-in's arm."""

    def __init__(self, cell, controller):
        super().__init__(cell)
        self.cell, self.controller = cell, controller

    def grab(self):
        self.cell.joints.turn_to(self.controller.q)
        return super().grab()


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("e-stop", Refusal, "e-stop"),
        ("silent board", Refusal, "board is silent"),
        ("hidden target", Hidden, "target is hidden"),
        ("lost stop", Stopped, "told to stop"),
    ],
)
def test_a_fault_leaves_the_arm_still_and_the_samples_intact(tmp_path, fault, kind, words):
    cell, saved = SimCell("eye_to_hand", 5), {}
    guided(cell, tmp_path)[0].feel_the_way()
    with (
        StandIn(q=cell.joints.reported, time_scale=30) as controller,
        connect(
            controller.address, Guard(cell.body, cell.cell), status_port=controller.status_port
        ) as robot,
    ):

        def strike(rest):
            wait_until(lambda: np.abs(controller.q - rest).max() > 0.02)
            controller.lose_stops(3 * (fault == "lost stop"))
            acts = {"e-stop": controller.press_estop, "silent board": controller.silence}
            acts.get(fault, robot.arm.stop)()

        def after_the_view():
            saved.update(contents(tmp_path))
            if fault == "hidden target":
                cell.has_board = False
            else:
                controller.time_scale = 0.5
                threading.Thread(target=strike, args=[controller.q]).start()

        album = Album(tmp_path, cell.chain, cell.mode, cell.target)
        robot.confirm()
        with pytest.raises(kind, match=f"{words}.* 7 views are saved"):
            GuidedSession(
                robot.arm, Watching(cell, controller), album, on_view(7, after_the_view)
            ).run()
        assert not controller.moving
        assert not robot.confirmed
    assert contents(tmp_path) == saved
    assert len(load_session(tmp_path).rows) == 7


def test_the_command_resumes_after_a_kill_and_solves_the_same_offline(tmp_path):
    out = tmp_path / "session"
    command = [
        "calibrate",
        "session",
        "--arm",
        "sim",
        "--mode",
        "Eye-To-Hand",
        "--seed",
        3,
        "--out",
        out,
    ]
    process = start(*command)
    wait_until((out / "images/007.png").exists)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert_refused(parol6(*command, "--seed", 4), "no longer hold")
    run = parol6(*command)
    assert run.returncode == 0, run.stderr
    assert "Resuming" in run.stdout
    result, truth = (HandEyeResult.read(out / name) for name in ("hand_eye.yaml", "truth.yaml"))
    assert difference(result.camera.T, truth.camera.T)[0] < 0.001
    (out / "truth.yaml").unlink()
    assert parol6("calibrate", "hand-eye", out, "--out", tmp_path / "again.yaml").returncode == 0
    assert HandEyeResult.read(tmp_path / "again.yaml") == result


def test_the_command_calibrates_a_physical_arm_once_it_is_confirmed(tmp_path):
    cell = SimCell("eye_to_hand", 3)
    with StandIn(q=cell.joints.reported, time_scale=30) as controller:
        rig = ("--arm", controller.address, "--cell", example_cell(cell.mode), "--max-poses", 12)
        command = ("calibrate", "session", *rig, "--mode", cell.mode, "--out", tmp_path)
        variables = os.environ | controller.environment
        with CellCamera(cell, controller) as camera:
            asking = start(*command, "--camera", camera.url, stdin=subprocess.PIPE, env=variables)
            assert asking.stdout.read(33) == "The physical arm is about to move"
            asking.terminate()
            assert "Traceback" not in asking.communicate(timeout=60)[1]
        assert asking.returncode
        assert not controller.received(MOVE)
        with CellCamera(cell, controller) as camera:
            run = parol6(*command, "--camera", camera.url, input="y\n", env=variables)
    assert run.returncode == 0, run.stderr
    assert "no steps were lost" in run.stdout
    result = HandEyeResult.read(tmp_path / "hand_eye.yaml")
    assert camera_error_mm(cell, result) < 1
    assert result.joint_offsets_rad == pytest.approx(cell.truth().joint_offsets_rad, abs=0.003)


def test_a_dry_run_draws_the_plan_and_moves_nothing(tmp_path):
    cell = SimCell("eye_in_hand", 0)
    (tmp_path / "earlier.yaml").write_text(cell.truth().text())
    with StandIn(q=cell.joints.reported) as controller:
        command = [
            "calibrate",
            "session",
            "--arm",
            controller.address,
            "--mode",
            cell.mode,
            "--out",
            tmp_path / "out",
        ]
        options = {"env": os.environ | controller.environment}
        assert_refused(
            parol6(*command, "--dry-run", **options), "needs --cell", "cell_eye_in_hand.yaml"
        )
        command += ["--dry-run", "--cell", example_cell(cell.mode)]
        assert "all that can be known" in parol6(*command, **options).stdout
        run = parol6(*command, "--calibration", tmp_path / "earlier.yaml", **options)
        assert not controller.received(26)
    assert 6 <= int(re.search(r"then (\d+) planned", run.stdout)[1]) <= 18
    assert list(contents(tmp_path / "out")) == ["plan.html"]
    assert (tmp_path / "out/plan.html").read_text().count("<img") == 2
