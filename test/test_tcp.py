import numpy as np
import pytest
from commands import assert_refused, parol6
from scipy.spatial.transform import Rotation

from benchmarks import calibration as bench
from benchmarks.calibration import TIP
from benchmarks.cell import make_touches, write_table
from parol6_calib.pose_table import Robot
from parol6_calib.tcp import calibrate_tcp, design_matrix, determinacy
from parol6_core.errors import Refusal
from parol6_core.poses import from_xyz_rpy, inverse, pose, to_xyz_quat, transform
from parol6_core.results import HandEyeResult, Placement, TcpResult

T, C = np.array([0.03, -0.02, 0.15]), np.array([0.5, 0.2, 0.3])


def touching(degrees):
    R = Rotation.from_rotvec(np.radians(degrees)).as_matrix()
    return pose(R, C - R @ T)


SAME, ABOUT_Z = touching([[0, 0, 0]] * 4), touching([[0, 0, a] for a in (0, 90, 180, 270)])
SLIGHT, WIDE = (touching([[0, 0, 0], *(angle * np.eye(3))]) for angle in (1, 90))


def test_the_reference_table_is_reproduced():
    assert [determinacy(A[:, :3, :3], 0.2)[:2] for A in (SAME, ABOUT_Z)] == [
        (3, np.inf),
        (5, np.inf),
    ]
    rng = np.random.default_rng(20260929)
    for A, condition, rmse, sigma in (
        (SLIGHT, 204.987, 16.6504, 9.588),
        (WIDE, 2.21525, 0.22098, 0.1277),
    ):
        found = determinacy(A[:, :3, :3], 0.2)
        assert (*found[:2], *found[2]) == pytest.approx(
            (6, condition, sigma, sigma, sigma), rel=5e-4
        )
        errors = (
            rng.normal(0, 0.2, (20_000, 12))
            @ np.linalg.pinv(np.concatenate(design_matrix(A[:, :3, :3])))[:3].T
        )
        assert np.sqrt((errors**2).sum(axis=1).mean()) == pytest.approx(rmse, rel=1e-4)
    result = calibrate_tcp(Robot(WIDE)).result
    assert (*result.tcp.xyz, *result.pivot) == pytest.approx((*T, *C), abs=1e-8)
    assert (result.rank, result.condition, *result.tcp.sigma_m) == pytest.approx(
        (6, 2.21525, *[1.277e-4] * 3), rel=5e-4
    )


@pytest.mark.parametrize(
    ("flanges", "words"),
    [
        (SAME, "rank is 3 of 6. The flange hardly turns"),
        (ABOUT_Z, "rank is 5 of 6. The free direction is z .* about the flange's [xy] axis"),
        (SLIGHT, r"\(9.59, 9.59, 9.59\) mm, over the tolerance of 1 mm \(rank 6, condition 205\)"),
    ],
)
def test_its_first_three_cases_are_refused(flanges, words):
    with pytest.raises(Refusal, match=words):
        calibrate_tcp(Robot(flanges))


def test_one_touch_of_a_known_point_is_enough_but_unchecked():
    result = calibrate_tcp(Robot(WIDE[1:2]), point=C).result
    assert result.tcp.xyz == pytest.approx(T, abs=1e-8)
    assert (result.verdict, result.held_out.rms_mm) == ("unchecked", None)


@pytest.mark.parametrize(("count", "bad"), [(6, [2]), (8, [1]), (12, [0, 5, 9])])
@pytest.mark.parametrize("seed", range(4))
def test_bad_touches_are_rejected(count, bad, seed):
    flanges = make_touches(seed, count, 0, TIP)[0].flanges
    flanges[bad, :3, 3] += 0.006 * Rotation.random(len(bad), seed).apply([1, 0, 0])
    result = calibrate_tcp(Robot(flanges)).result
    assert result.outliers == bad
    good = np.delete(flanges, bad, axis=0)
    H = np.concatenate([np.hstack([A[:3, :3], -np.eye(3)]) for A in good])
    expected = np.linalg.lstsq(H, -good[:, :3, 3].ravel(), rcond=None)[0][:3]
    assert result.tcp.xyz == pytest.approx(expected, abs=1e-8)


def test_sigma_covers_the_truth_with_unknown_joint_zeros():
    share, refused = bench.tcp_coverage(100)
    assert 0.9 <= share <= 0.99
    assert refused <= 5


def test_the_command_applies_a_calibrations_offsets(tmp_path):
    robot, offsets = make_touches(1, 12, 4.0, TIP, noise_m=0)
    table = write_table(tmp_path / "touches.csv", "j1,j2,j3,j4,j5,j6", robot.q.tolist())
    assert_refused(parol6("calibrate", "tcp", table, cwd=tmp_path), "--calibration")
    assert not (tmp_path / "tcp.yaml").exists()
    place = Placement.of("base_link", "camera", np.eye(4), np.zeros(6))
    measured = (offsets * [0, 1, 1, 1, 1, 0]).tolist()
    calibration = HandEyeResult(
        mode="eye_to_hand", camera=place, target=place, joint_offsets_rad=measured
    )
    (tmp_path / "cal.yaml").write_text(calibration.text())
    assert (
        parol6("calibrate", "tcp", table, "--calibration", "cal.yaml", cwd=tmp_path).returncode == 0
    )
    in_reported_tool0 = transform(from_xyz_rpy((0, 0, 0), (0, 0, offsets[5])), TIP)
    assert TcpResult.read(tmp_path / "tcp.yaml").tcp.xyz == pytest.approx(
        in_reported_tool0, abs=1e-6
    )
    assert "Miss of each touch" in (tmp_path / "tcp.html").read_text()


def test_misread_and_scattered_touches_are_refused():
    flanges, rng = make_touches(0, 12, 0, TIP)[0].flanges, np.random.default_rng(0)
    rows = to_xyz_quat(flanges)
    w_first = pose(Rotation.from_quat(rows[:, [6, 3, 4, 5]]).as_matrix(), rows[:, :3])
    scattered = pose(flanges[:, :3, :3], rows[:, :3] + rng.normal(0, 0.02, (12, 3)))
    for poses, words in (
        (w_first, "w first"),
        (inverse(flanges), "inverted"),
        (scattered, "scatter"),
    ):
        with pytest.raises(Refusal, match=words):
            calibrate_tcp(Robot(poses))


@pytest.mark.parametrize(("name", "limit_mm"), [("clean", 0.1), ("outliers", 0.5)])
def test_a_real_pointer_gives_its_published_tip(calibration_data, name, limit_mm):
    assert bench.pivot_error_mm(calibration_data / f"pivot/{name}.csv") < limit_mm


def test_what_no_other_touch_can_contradict_is_called_unchecked():
    found = calibrate_tcp(Robot(touching([[0, 0, 40 * n] for n in range(9)] + [[40, 0, 0]])))
    assert found.result.verdict == "unchecked"
    assert "row 9 alone" in found.notes[-1]
    assert calibrate_tcp(Robot(SLIGHT), point=C).result.verdict == "unchecked"


def test_a_long_tool_needs_saying_so_and_other_files_are_kept(tmp_path):
    table = write_table(
        tmp_path / "t.csv", "x,y,z,qx,qy,qz,qw", to_xyz_quat(inverse(WIDE)).tolist()
    )
    assert_refused(parol6("calibrate", "tcp", table, cwd=tmp_path), "inverted", "--long-tool")
    (tmp_path / "tcp.html").write_text("mine")
    assert_refused(parol6("calibrate", "tcp", table, "--long-tool", cwd=tmp_path), "tcp.html")
    (tmp_path / "tcp.html").unlink()
    for _ in range(2):
        assert parol6("calibrate", "tcp", table, "--long-tool", cwd=tmp_path).returncode == 0
    assert TcpResult.read(tmp_path / "tcp.yaml").tcp.xyz == pytest.approx(C)
