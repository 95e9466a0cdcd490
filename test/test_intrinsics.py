from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from commands import parol6

from benchmarks import cell as cells
from benchmarks.cell import CAMERA, CHARUCO, Faults
from parol6_calib.detection import Detection
from parol6_calib.intrinsics import calibrate_intrinsics
from parol6_calib.session import load_session
from parol6_core.camera import Camera
from parol6_core.camera_file import read_camera
from parol6_core.errors import Refusal
from parol6_core.poses import from_xyz_rpy

SIZE = (1280, 720)


def test_the_command_recovers_the_lens_from_pictures(tmp_path):
    session = cells.write_session(cells.make_cell("eye_in_hand", 1, Faults(), 12), tmp_path / "s")
    (session / "images/copy.png").write_bytes((session / "images/3.png").read_bytes())
    result = parol6("calibrate", "intrinsics", session, cwd=tmp_path)
    assert "copy.png repeats 3.png" in result.stdout
    assert read_camera(tmp_path / "camera.yaml").lens == pytest.approx(
        CAMERA.lens, rel=0.001, abs=0.01
    )
    assert "Red cells have none" in (tmp_path / "camera.html").read_text()


def test_bad_views_are_rejected_and_sigma_covers_the_truth():
    scores = []
    for seed in range(10):
        found = list(
            cells.corner_session(
                cells.make_cell("eye_in_hand", seed, Faults()), seed=seed
            ).detections
        )
        bend = 3 * np.sin(60 * found[4].points[:, :2])
        found[4] = replace(found[4], pixels=found[4].pixels + bend)
        fit = calibrate_intrinsics(found, SIZE)
        assert np.flatnonzero(~fit.inliers).tolist() == [4]
        scores.append((fit.camera.lens - CAMERA.lens)[:6] / fit.sigma[:6])
    assert 0.88 < (np.abs(scores) < 1.96).mean()
    assert np.abs(scores).mean() > 0.4


def test_views_that_are_all_square_on_are_refused():
    rng = np.random.default_rng(0)
    poses = [
        from_xyz_rpy(rng.uniform((-0.2, -0.1, 0.35), (0.1, -0.05, 0.5)), (0, 0, 0))
        for _ in range(12)
    ]
    found = [
        Detection(CHARUCO.points, cells.project(CHARUCO.points, T) + rng.normal(0, 0.1, (24, 2)))
        for T in poses
    ]
    with pytest.raises(Refusal, match="tilted 30°"):
        calibrate_intrinsics(found, SIZE)


def test_agrees_with_opencv_on_real_images(calibration_data):
    session = load_session(calibration_data / "abb-charuco")
    ours = calibrate_intrinsics(session.detections, session.size)
    points, pixels = (
        [getattr(d, name).astype("f4") for d in session.detections] for name in ("points", "pixels")
    )
    d = ours.camera.d
    same_terms = cv2.CALIB_ZERO_TANGENT_DIST * (d[2] == 0) + cv2.CALIB_FIX_K3 * (d[4] == 0)
    K = cv2.calibrateCamera(points, pixels, session.size, None, None, flags=same_terms)[1]
    assert ours.camera.K == pytest.approx(K, abs=8)


@pytest.mark.parametrize(
    "model", [("plumb_bob", 5), ("rational_polynomial", 8), ("equidistant", 4)]
)
def test_projection_jacobians_match_finite_differences(model):
    camera = Camera(
        640, 480, 500, 510, 320, 240, tuple(np.linspace(0.05, -0.02, model[1])), model[0]
    )
    points = np.random.default_rng(0).uniform((-0.2, -0.2, 0.4), (0.2, 0.2, 1), (9, 3))
    pixels, per_point, per_lens = camera.project_with_jacobians(points)
    moved = [camera.project(points + step) for step in 1e-7 * np.eye(3)]
    changed = [
        camera.with_lens(camera.lens + s).project(points) for s in 1e-7 * np.eye(len(camera.lens))
    ]
    for jacobian, stepped in ((per_point, moved), (per_lens, changed)):
        assert jacobian == pytest.approx(np.moveaxis(stepped - pixels, 0, -1) / 1e-7, abs=0.01)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"camera_matrix": {"data": [0] * 9}}, "uncalibrated"),
        ({"camera_matrix": {"data": [900, 0, 0, 0, 900, 0, 640, 360, 1]}}, "must read"),
        ({"image_width": 320}, "outside the 320 x 720"),
        ({"distortion_coefficients": None}, "distortion_coefficients"),
        ({"distortion_model": "fisheye"}, "equidistant"),
    ],
)
def test_a_bad_camera_file_is_refused_by_field(tmp_path, change, words):
    (tmp_path / "camera.yaml").write_text(yaml.safe_dump(CAMERA.to_camera_info("c") | change))
    with pytest.raises(Refusal, match=words):
        read_camera(tmp_path / "camera.yaml")
