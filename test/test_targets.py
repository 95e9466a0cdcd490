import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest
import yaml
from commands import assert_refused, parol6

from benchmarks import cell as cells
from benchmarks.cell import CAMERA, CHARUCO, Faults
from parol6_calib.board import write_board
from parol6_calib.detection import Detection, advice, detect
from parol6_calib.pose import solve_pose
from parol6_calib.targets import describe, key_points, load_target, symmetries
from parol6_core.errors import Refusal
from parol6_core.image_file import read_image
from parol6_core.poses import change, from_xyz_rpy

MARKER = load_target("{type: aruco, id: 7, marker_m: 0.05, dictionary: DICT_4X4_50}")
EVEN = load_target(
    "{type: charuco, squares: [5, 6], square_m: 0.025, marker_m: 0.017, dictionary: 5x5_100}"
)
TARGETS = {
    "aruco": MARKER,
    "grid": load_target(
        "{type: aruco_grid, markers: [3, 4], marker_m: 0.028, gap_m: 0.008, dictionary: 5x5_100}"
    ),
    "charuco": CHARUCO,
    "even": EVEN,
    "legacy": EVEN.model_copy(update={"legacy": True}),
    "chessboard": load_target("{type: Chessboard, Inner_Corners: [7, 5], square_m: 0.02}"),
    "circles": load_target("{type: circles, circles: [6, 6], spacing_m: 0.022}"),
}


def photographs(target, count):
    poses, photographer = (
        cells.make_cell("eye_to_hand", 0, Faults(), count, target).poses,
        cells.Photographer(target),
    )
    return [(photographer.take(T), T) for T in poses]


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_points_are_unbiased_sideways_and_outwards(target):
    biases = []
    for image, T in photographs(target, 6):
        found = detect(image, target)
        options = [found.pixels - cells.project(found.points, T @ S) for S in symmetries(target)]
        errors, outward = (
            min(options, key=lambda e: np.abs(e).sum()),
            found.pixels - found.pixels.mean(axis=0),
        )
        outward /= np.linalg.norm(outward, axis=1, keepdims=True)
        assert np.sqrt((errors**2).mean()) < 0.1
        biases.append([*errors.mean(axis=0), (errors * outward).sum(axis=1).mean()])
    assert np.abs(np.mean(biases, axis=0)).max() < 0.05


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_printed_board_is_true_to_scale_and_describes_itself(tmp_path, target):
    if not shutil.which("pdftoppm"):
        pytest.skip("needs poppler's pdftoppm")
    write_board(target, tmp_path / "board.pdf")
    subprocess.run(
        ["pdftoppm", "-r", "254", "-gray", "-singlefile", "board.pdf", "page"],
        cwd=tmp_path,
        check=True,
    )
    page = read_image(tmp_path / "page.pgm")
    assert page.shape == pytest.approx((2970, 2100), abs=1)
    found = detect(page, target)
    assert len(found.points) == len(key_points(target))
    affine = np.linalg.lstsq(
        np.column_stack([found.points[:, :2], np.ones(len(found.points))]), found.pixels, rcond=None
    )[0]
    assert np.linalg.svd(affine[:2])[1] == pytest.approx([10_000] * 2, rel=0.002)
    assert np.ptp(np.flatnonzero(page[2722] < 128)) == pytest.approx(1000, abs=3)
    text = subprocess.check_output(["pdftotext", "board.pdf", "-"], cwd=tmp_path, text=True)
    assert load_target(re.search(r"\{.*\}", text, re.DOTALL)[0].replace("\n", " ")) == target


@pytest.mark.parametrize(
    ("real", "change"),
    [
        ("legacy", {"legacy": False}),
        ("even", {"legacy": True}),
        ("even", {"dictionary": "DICT_4X4_50"}),
        ("charuco", {"squares": (7, 5)}),
        ("grid", {"markers": (4, 3)}),
        ("aruco", {"id": 8}),
        ("chessboard", {"inner_corners": (8, 6)}),
    ],
)
def test_a_wrong_description_finds_nothing_and_the_right_one_is_named(real, change):
    image, wrong = photographs(TARGETS[real], 1)[0][0], TARGETS[real].model_copy(update=change)
    assert detect(image, wrong) is None
    named = load_target(advice([image], wrong).partition("instead: ")[2])
    # A dictionary's first markers are those of the smaller ones of its kind.
    assert re.sub(r"_\d+\b", "", describe(named)) == re.sub(r"_\d+\b", "", describe(TARGETS[real]))


def test_real_photographs(calibration_data):
    board = load_target(
        "{type: charuco, squares: [5, 7], square_m: 0.02, marker_m: 0.01, dictionary: 6x6_250}"
    )
    photos = calibration_data / "photos"
    found = [
        detect(read_image(photos / f"charuco_{n}.jpg"), board)
        for n in ("unobscured", "obscured", "one_corner")
    ]
    assert len(found[0].points) >= 20
    assert len(found[1].points) >= 15
    assert found[2] is None
    grid = load_target(
        "{type: aruco_grid, markers: [20, 20], marker_m: 0.035, gap_m: 0.01, dictionary: 6x6_1000}"
    )
    assert len(detect(read_image(photos / "aruco.jpg"), grid).points) > 1500


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{type: chess}", "Did you mean 'chessboard'"),
        ("{type: chessboard, inner_corners: [9, 6], square_m: 25}", "square_m: .* metres"),
        ("{type: aruco, id: 70, marker_m: 0.05, dictionary: 4x4_50}", "no marker 70"),
        (
            "{type: charuco, squares: [5, 7], square_m: 0.02, marker_m: 0.03, dictionary: 4x4_50}",
            "swapped",
        ),
        ("{type: circles, circles: [10, 10], spacing_m: 0.0254}", "--paper a3"),
    ],
)
def test_a_bad_or_oversized_target_is_refused(tmp_path, text, words):
    with pytest.raises(Refusal, match=words):
        write_board(load_target(text), tmp_path / "board.pdf")
    assert not list(tmp_path.iterdir())


def test_the_pose_command_finds_the_truth_and_draws_it(tmp_path):
    image, T = photographs(CHARUCO, 1)[0]
    cv2.imwrite(str(tmp_path / "view.png"), image)
    cv2.imwrite(str(tmp_path / "half.png"), image[::2, ::2])
    (tmp_path / "camera.yaml").write_text(yaml.safe_dump(CAMERA.to_camera_info("c")))
    options = ["--target", describe(CHARUCO), "--camera", "camera.yaml"]
    assert_refused(
        parol6("calibrate", "pose", "half.png", *options, cwd=tmp_path), "1280 x 720", "640 x 360"
    )
    assert parol6("calibrate", "pose", "view.png", *options, cwd=tmp_path).returncode == 0
    result = yaml.safe_load((tmp_path / "pose.yaml").read_text())
    assert result["target"]["xyz"] == pytest.approx(T[:3, 3], abs=1e-4)
    assert np.shape(result["covariance"]) == (6, 6)
    assert np.ptp(cv2.imread(str(tmp_path / "pose_overlay.png")), axis=2).max() > 150


@pytest.mark.parametrize(("distance", "ambiguous"), [(0.25, False), (1.6, True)])
def test_a_markers_covariance_covers_the_truth_even_where_its_tilt_may_flip(distance, ambiguous):
    T, points = (
        from_xyz_rpy((0.02, 0.01, distance), (np.pi + 0.4, 0.2, 0.3)),
        key_points(MARKER),
    )
    noise = np.random.default_rng(0).normal(0, 0.15, (100, 4, 2))
    found = [solve_pose(Detection(points, cells.project(points, T) + n), CAMERA) for n in noise]
    scores = [change(T, f.T_camera_target) / np.sqrt(np.diag(f.covariance)) for f in found]
    assert (np.abs(scores) < 1.96).mean() > 0.9
    assert (np.median([f.alternative_probability for f in found]) > 0.01) == ambiguous
