"""The solver, on projected corners. test_sessions.py goes through images, files and commands."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks import calibration as bench
from benchmarks import cell as cells
from benchmarks.cell import CAMERA, CHAIN, MODES, TYPICAL, Faults
from parol6_calib.detection import Detection
from parol6_calib.hand_eye import solve
from parol6_calib.hand_eye.closed_form import closed_form
from parol6_calib.pose_table import Robot
from parol6_calib.session import Session, load_session
from parol6_calib.targets import load_target
from parol6_core.errors import Refusal
from parol6_core.poses import change, difference, from_xyz_rpy, inverse, nudged, pose, transform

needs_opencv_4 = pytest.mark.skipif(not hasattr(cv2, "calibrateHandEye"), reason="needs OpenCV 4")


def solved(session):
    return solve([session])[0].result


def error_mm(truth, result):
    return 1000 * difference(truth.X, result.camera.T)[0]


@given(
    st.integers(0, 10_000),
    st.sampled_from([(np.pi, 0, 0), (0, np.pi, 0), (0, 0, np.pi), (1, 2, 3)]),
)
def test_the_closed_form_is_exact_at_half_a_turn_and_with_bad_views(seed, rpy):
    rng = np.random.default_rng(seed)
    M = pose(
        Rotation.from_rotvec(rng.normal(0, 0.5, (16, 3))).as_matrix(), rng.normal(0, 0.2, (16, 3))
    )
    X, Y = from_xyz_rpy((0.1, -0.2, 0.5), rpy), from_xyz_rpy((0, 0.05, 0.1), rpy[::-1])
    B = inverse(X) @ M @ Y
    B[:3] = nudged(B[:3], rng.normal(0, 0.3, (3, 6)))
    start = closed_form(M, B)
    assert np.stack([start.X, start.Y]) == pytest.approx(np.stack([X, Y]), abs=1e-6)


@needs_opencv_4
def test_ten_times_closer_than_opencv_with_typical_faults():
    t = bench.trials(TYPICAL, 4, cells.corner_session)
    assert t["opencv"] > 10 * t["ours"]
    assert t["offsets"] < 0.1
    assert [r.outliers for r in t["results"]] == [truth.bad for truth in t["truths"]]
    assert {(*r.fitted, r.verdict) for r in t["results"]} == {("joint offsets", "good")}


@needs_opencv_4
def test_clean_views_free_nothing_and_still_beat_opencv():
    t = bench.trials(Faults(), 4, cells.corner_session)
    assert t["opencv"] > 3 * t["ours"]
    for result in t["results"]:
        assert (result.fitted, result.outliers, result.target_scale) == ([], [], 1)
        assert (result.intrinsics.camera, result.joint_offsets_rad) == (CAMERA, [0] * 6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scale", [0.96, 2.0])
def test_a_far_off_joint_and_a_wrong_size_are_corrected(mode, scale):
    target = cells.CHARUCO.model_copy(update={"square_m": 0.025 / scale, "marker_m": 0.017 / scale})
    truth = cells.make_cell(mode, 3, replace(TYPICAL, j5_deg=12, scale=scale), target=target)
    result = solved(cells.corner_session(truth))
    assert np.degrees(result.joint_offsets_rad - truth.offsets)[1:5] == pytest.approx(
        [0] * 4, abs=0.1
    )
    assert result.target_scale == pytest.approx(scale, rel=0.002)
    assert error_mm(truth, result) < 1.5


@pytest.mark.parametrize(
    "camera", [None, CAMERA.with_lens(np.array([1000, 1000, 640, 360, 0, 0, 0, 0, 0.0]))]
)
def test_a_missing_or_nominal_lens_is_fitted(camera):
    truth = cells.make_cell("eye_in_hand", 5, TYPICAL)
    result = solved(replace(cells.corner_session(truth), camera=camera))
    assert result.intrinsics.camera.K == pytest.approx(CAMERA.K, abs=3)
    assert "radial distortion" in result.fitted
    assert error_mm(truth, result) < 1.5


def test_intervals_cover_the_truth():
    assert all(0.9 <= share <= 0.99 for share in bench.hand_eye_coverage(50))


def test_hidden_joint_errors_in_flange_poses_show_in_sigma_and_verdict():
    for seed in range(10):
        truth = cells.make_cell(MODES[seed % 2], seed, Faults(offsets_deg=0.5 - 0.2 * (seed > 4)))
        session = replace(cells.corner_session(truth), robot=Robot(CHAIN.forward(truth.q, "tool0")))
        try:
            result = solved(session)
        except Refusal:
            continue
        assert result.verdict == "rough" or error_mm(truth, result) < 1
        assert error_mm(truth, result) < 4000 * np.linalg.norm(result.camera.sigma_m)


@pytest.mark.parametrize("mode", MODES)
def test_a_square_board_seen_turned_is_put_right(mode):
    truth = cells.make_cell(
        mode,
        2,
        TYPICAL,
        target=load_target("{type: chessboard, inner_corners: [6, 6], square_m: 0.02}"),
    )
    session = cells.corner_session(truth)
    turned = [
        replace(found, pixels=np.rot90(found.pixels.reshape(6, 6, 2), n % 4).reshape(-1, 2))
        for n, found in enumerate(session.detections)
    ]
    result = solved(replace(session, detections=turned))
    assert result.outliers == truth.bad
    assert result.camera.xyz == pytest.approx(solved(session).camera.xyz, abs=5e-5)


def test_a_small_markers_flips_are_settled():
    marker = load_target("{type: aruco, id: 0, marker_m: 0.012, dictionary: 4x4_50}")
    truth = cells.make_cell("eye_to_hand", 1, Faults(), 30, marker)
    session = cells.corner_session(truth, noise_px=0.3)
    lens = CAMERA.K, np.array(CAMERA.d)
    turns = [
        cv2.solvePnP(d.points, d.pixels, *lens, flags=cv2.SOLVEPNP_IPPE)[1].ravel()
        for d in session.detections
    ]
    flipped = (
        Rotation.from_rotvec(turns).inv() * Rotation.from_matrix(truth.poses[:, :3, :3])
    ).magnitude() > 0.5
    assert flipped.sum() >= 2
    result = solved(session)
    assert result.outliers == []
    assert (
        np.abs(change(truth.X, result.camera.T)[:3]) < 3 * np.array(result.camera.sigma_m)
    ).all()


@pytest.mark.parametrize("moved", [0, 0.004])
def test_two_cameras_share_the_offsets_and_the_target_unless_it_moved(moved):
    truths = [cells.make_cell("eye_to_hand", 4, TYPICAL, 14, place=place) for place in (0, 1)]
    truths[1] = replace(truths[1], poses=truths[1].poses @ from_xyz_rpy((moved, 0, 0), (0, 0, 0)))
    first, second = (s.result for s in solve([cells.corner_session(truth) for truth in truths]))
    assert first.joint_offsets_rad == second.joint_offsets_rad
    assert first.camera.child != second.camera.child
    assert difference(first.target.T, second.target.T)[0] == pytest.approx(
        moved, abs=1e-3 if moved else 1e-8
    )
    assert max(error_mm(truths[0], first), error_mm(truths[1], second)) < 1


@pytest.mark.parametrize(
    ("turning", "words"),
    [
        ([], "hardly turns"),
        ([5], r"free direction is z \(0.00, 0.00, 1.00\) in tool0.* about the flange's [xy] axis"),
    ],
)
def test_too_little_rotation_is_refused_with_the_pose_to_add(turning, words):
    rng = np.random.default_rng(0)
    A = nudged(
        np.tile(np.eye(4), (12, 1, 1)),
        rng.normal(0, 0.3, (12, 6)) * np.isin(range(6), [0, 1, 2, *turning]),
    )
    with pytest.raises(Refusal, match=words):
        solved(
            Session("eye_to_hand", Robot(A), np.arange(12), from_xyz_rpy((0, 0, 2), (0, 0, 1)) @ A)
        )


@pytest.mark.parametrize("order", [np.roll(range(20), 1), np.random.default_rng(1).permutation(20)])
def test_images_out_of_step_with_their_rows_are_refused(order):
    session = cells.corner_session(cells.make_cell("eye_in_hand", 0, Faults()))
    with pytest.raises(Refusal):
        solved(replace(session, detections=[session.detections[view] for view in order]))


def test_one_stray_corner_does_no_harm():
    truth = cells.make_cell("eye_in_hand", 0, Faults())
    session = cells.corner_session(truth)
    strays = [
        Detection(d.points, d.pixels + 6 * (np.arange(24) == n)[:, None])
        for n, d in enumerate(session.detections)
    ]
    assert error_mm(truth, solved(replace(session, detections=strays))) < 0.2


@pytest.mark.parametrize("mode", MODES)
def test_camera_points_reach_the_base(mode):
    truth = cells.make_cell(mode, 6, Faults(offsets_deg=0.5))
    result = solved(cells.corner_session(truth))
    flanges = CHAIN.forward(result.true_joints(truth.q), "tool0")
    points = result.points_to_base(truth.poses[:, :3, 3], flanges)
    holders = flanges if mode == "eye_to_hand" else np.eye(4)
    assert np.abs(points - transform(holders, result.target.xyz)).max() < 3e-4


@pytest.mark.parametrize("name", ["abb-charuco", "wrist-circles"])
def test_real_sessions_predict_their_held_out_images(calibration_data, name):
    session = load_session(calibration_data / name)
    refitted = bench.leave_one_out_px(session)
    assert refitted < 1.5
    assert solved(session).held_out.rms_px == pytest.approx(refitted, rel=0.2)


@needs_opencv_4
def test_real_pose_pairs_spread_no_more_than_with_opencv(calibration_data):
    ours, theirs = bench.held_out_spreads_mm(load_session(calibration_data / "pose-pairs"))
    assert ours <= theirs


def looking_at_the_origin(turns, noise_m=0.0):
    """Pose pairs of a wrist camera, 0.4 m from a target on which it keeps its aim."""
    X, rng = from_xyz_rpy((0.04, 0, 0.03), (0, 0, 1)), np.random.default_rng(0)
    cameras = pose(Rotation.from_rotvec(turns).as_matrix(), np.zeros(3)) @ from_xyz_rpy(
        (0, 0, -0.4), (0, 0, 0)
    )
    flanges = nudged(cameras @ inverse(X), rng.normal(0, noise_m, (len(turns), 6)))
    return X, Session("eye_in_hand", Robot(flanges), np.arange(len(turns)), inverse(cameras))


@pytest.mark.parametrize("noise_m", [0, 2e-4])
def test_an_orbit_cannot_show_the_scale_so_sigma_allows_for_it(noise_m):
    X, session = looking_at_the_origin(
        np.random.default_rng(1).uniform(-0.5, 0.5, (20, 3)), noise_m
    )
    result = solved(session)
    assert result.target_scale == 1
    assert result.camera.xyz == pytest.approx(X[:3, 3], abs=5e-4)
    assert result.camera.sigma_m[2] == pytest.approx(0.005 * 0.4, rel=0.2)


def test_a_direction_that_rests_on_one_view_is_refused():
    session = looking_at_the_origin([(0, 0, 0.2 * n) for n in range(12)] + [(0.5, 0, 0)])[1]
    with pytest.raises(Refusal, match="rests on row 12 alone"):
        solved(session)


@pytest.mark.parametrize("seed", range(3))
def test_a_camera_that_was_bumped_late_is_refused(seed):
    truth = cells.make_cell("eye_to_hand", seed, Faults(play_deg=0.02))
    truth.poses[14:] = from_xyz_rpy((0.005, 0, 0), (0, 0.02, 0)) @ truth.poses[14:]
    with pytest.raises(Refusal, match="moved after row 13"):
        solved(cells.corner_session(truth))
