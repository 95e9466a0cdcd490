"""`parol6 calibrate hand-eye` on folders, with the mistakes that people make in them."""

import re
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import yaml
from commands import assert_refused, contents, parol6
from scipy.spatial.transform import Rotation

from benchmarks import cell as cells
from benchmarks.cell import CHAIN, TYPICAL, Faults, write_table
from parol6_calib import jobs
from parol6_core.errors import Refusal
from parol6_core.poses import difference, from_xyz_quat, inverse, pose, to_xyz_quat
from parol6_core.results import HandEyeResult

TRUTH = cells.make_cell("eye_in_hand", 11, TYPICAL, 16)
CLEAN = cells.make_cell("eye_to_hand", 12, Faults(), 12)
FLANGES, TARGETS = to_xyz_quat(CHAIN.forward(CLEAN.q, "tool0")), to_xyz_quat(CLEAN.poses)
POSE = "x,y,z,qx,qy,qz,qw"
TARGET = ",".join(f"target_{name}" for name in POSE.split(","))
JOINTS = "j1,j2,j3,j4,j5,j6"
W_FIRST, MM = [0, 1, 2, 6, 3, 4, 5], [1000] * 3 + [1] * 4


@pytest.fixture(scope="module")
def photographed(tmp_path_factory):
    return cells.write_session(TRUTH, tmp_path_factory.mktemp("session") / "<b>wrist")


@pytest.fixture
def session(photographed, tmp_path):
    return shutil.copytree(photographed, tmp_path / photographed.name)


def pairs(folder, robot=FLANGES, targets=TARGETS, header=POSE, mode="eye_to_hand"):
    folder.mkdir(exist_ok=True)
    (folder / "session.yaml").write_text(f"mode: {mode}")
    write_table(folder / "poses.csv", f"{header},{TARGET}", np.hstack([robot, targets]).tolist())
    jobs.hand_eye([folder], folder / "result.yaml")
    return HandEyeResult.read(folder / "result.yaml")


def launched(path):
    """Parent, child and transform of each publisher in a launch file."""
    found = re.findall(r'--frame-id (\S+) --child-frame-id (\S+) "\s+"([^"]+)"', path.read_text())
    compile(path.read_text(), path, "exec")
    return [(a, b, from_xyz_quat([float(v) for v in text.split()[1::2]])) for a, b, text in found]


def test_the_command_writes_one_transform_in_three_forms_and_a_report(session, tmp_path):
    run = parol6("calibrate", "hand-eye", session, "--out", tmp_path / "out/cal.yaml")
    assert "Fitted the joint offsets" in run.stdout, run.stderr
    result = HandEyeResult.read(tmp_path / "out/cal.yaml")
    assert difference(result.camera.T, TRUTH.X)[0] < 0.001
    assert (result.camera.parent, result.target.parent, result.outliers) == (
        "tool0",
        "base_link",
        TRUTH.bad,
    )
    mount, optical = launched(tmp_path / "out/cal.launch.py")
    assert [*mount[:2], *optical[:2]] == ["tool0", "camera_mount", "camera_mount", "camera_optical"]
    assert mount[2] @ optical[2] == pytest.approx(result.camera.T, abs=1e-8)
    assert mount[2][:3, 0] == pytest.approx(result.camera.T[:3, 2], abs=1e-8)
    origins = [
        [np.array(o.get(k).split(), float) for k in ("rpy", "xyz")]
        for o in ET.parse(tmp_path / "out/cal.urdf").iter("origin")
    ]
    first, second = (pose(Rotation.from_euler("xyz", rpy).as_matrix(), xyz) for rpy, xyz in origins)
    assert first @ second == pytest.approx(result.camera.T, abs=1e-8)
    page = (tmp_path / "out/cal.html").read_text()
    assert len(re.findall('src="data:image', page)) == page.count("src=") == 15
    assert "<b>wrist" not in page


def test_a_drivers_optical_frame_keeps_its_one_parent(session, tmp_path):
    offset = [0, 0.015, 0, -0.5, 0.5, -0.5, 0.5]
    frames = {"root": "camera_link", "optical": "color_optical", "root_to_optical": offset}
    with (session / "session.yaml").open("a") as file:
        yaml.safe_dump({"frames": frames}, file)
    jobs.hand_eye([session], tmp_path / "cal.yaml")
    [(_, child, T)] = launched(tmp_path / "cal.launch.py")
    assert child == "camera_link"
    assert T @ from_xyz_quat(offset) == pytest.approx(
        HandEyeResult.read(tmp_path / "cal.yaml").camera.T, abs=1e-8
    )


def test_missing_blank_and_repeated_views_are_left_out_by_name(session, tmp_path):
    gone, blank, twin = [row for row in range(16) if row not in TRUTH.bad][:3]
    (session / f"images/{gone}.png").unlink()
    (session / f"images/{blank}.png").write_bytes(b"P5 1280 720 255 " + bytes(1280 * 720))
    table = (session / "poses.csv").read_text()
    (session / "poses.csv").write_text((table + table.splitlines()[twin + 1]).replace("/", "\\"))
    jobs.hand_eye([session], tmp_path / "cal.yaml")
    result = HandEyeResult.read(tmp_path / "cal.yaml")
    assert result.left_out == {
        gone: f"{gone}.png is missing",
        blank: f"the target was not found in {blank}.png",
        16: f"it repeats row {twin}",
    }
    assert result.outliers == TRUTH.bad


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("session.yaml", "eye_in_hand", "eye_to_hand", "it does if the mode is eye_in_hand"),
        ("session.yaml", "DICT_4X4_50", "DICT_6X6_250", "dictionary: DICT_4X4_50"),
        (
            "camera.yaml",
            "image_height: 720",
            "image_height: 960",
            "1280 x 960 pixels, but the images have 1280 x 720",
        ),
        ("poses.csv", "images/", "pictures/", "No image can be read"),
        ("poses.csv", str(TRUTH.q[2, 3]), "NaN", "line 4, column j4"),
    ],
)
def test_a_mistake_is_named_and_the_earlier_result_stays(session, tmp_path, name, old, new, words):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/cal.yaml").write_text("camera: earlier")
    before = contents(tmp_path / "out")
    (session / name).write_text((session / name).read_text().replace(old, new))
    assert_refused(
        parol6("calibrate", "hand-eye", session, "--out", tmp_path / "out/cal.yaml"), words
    )
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"robot": to_xyz_quat(inverse(from_xyz_quat(FLANGES)))}, "robot's poses are inverted"),
        ({"targets": to_xyz_quat(inverse(CLEAN.poses))}, "target's poses are inverted"),
        ({"mode": "Eye-In-Hand"}, "the mode is eye_to_hand"),
        ({"robot": FLANGES[:, W_FIRST]}, "robot's quaternions have w first"),
        (
            {"robot": FLANGES[:, W_FIRST], "targets": TARGETS[:, W_FIRST]},
            "w first.* and the target's .* w first",
        ),
        ({"robot": FLANGES * MM}, "millimetres.* x_mm"),
        ({"targets": TARGETS * MM}, "millimetres.* target_x_mm"),
        ({"robot": np.degrees(CLEAN.q), "header": JOINTS}, "degrees.* j1_deg"),
        (
            {
                "robot": CLEAN.q * [1, 1, -1, -1, -1, -1] + np.radians([0, -90, 180, 0, 0, 180]),
                "header": JOINTS,
            },
            "controller's zeros",
        ),
        ({"robot": FLANGES[:4], "targets": TARGETS[:4]}, "too few views: 4"),
        (
            {"robot": FLANGES[[0, 1, 2] * 4], "targets": TARGETS[[0, 1, 2] * 4]},
            "3 usable.* repeats row 0",
        ),
    ],
)
def test_a_misread_table_is_refused_with_the_reading_that_fits(tmp_path, table, words):
    with pytest.raises(Refusal, match=words):
        pairs(tmp_path, **table)
    assert not (tmp_path / "result.yaml").exists()


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"robot": (FLANGES * MM)[:, W_FIRST], "header": "X (mm),y_mm,z [mm],qw,qx,qy,qz"},
        {"robot": np.degrees(CLEAN.q), "header": ",".join(f"J{n}_deg" for n in range(1, 7))},
    ],
)
def test_columns_carry_their_units_and_order(tmp_path, table):
    result = pairs(tmp_path, **table)
    assert result.camera.T == pytest.approx(CLEAN.X, abs=1e-6)
    assert result.fitted == []


def test_several_sessions_give_a_result_each_and_inputs_are_never_replaced(tmp_path):
    for name in ("left", "right"):
        pairs(tmp_path / name)
    jobs.hand_eye([tmp_path / "left", tmp_path / "right"], tmp_path / "cal.yaml")
    assert sorted(path.name for path in tmp_path.glob("*.yaml")) == [
        "cal_left.yaml",
        "cal_right.yaml",
    ]
    (tmp_path / "robot.urdf").write_text("<robot/>")
    for out in ("left/session.yaml", "robot.yaml"):
        before = contents(tmp_path)
        with pytest.raises(Refusal, match="another name"):
            jobs.hand_eye([tmp_path / "left"], tmp_path / out)
        assert contents(tmp_path) == before
