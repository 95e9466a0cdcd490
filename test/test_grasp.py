"""Detection and grasps, against the reference's numbers and scenes of known geometry."""

import sys

import cv2
import numpy as np
import pytest
import yaml
from commands import assert_refused, contents, parol6
from scipy.spatial.transform import Rotation
from tabletops import DISTANCE, angle, banana, box, depth_image, disc, lens, rotation

from parol6_core.camera import Camera
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_sim.cell.bench import Bench
from parol6_sim.cell.items import draw_item
from parol6_tasks.pick.colors import colors_in, has_colors
from parol6_tasks.pick.detection import Found, detect_by_depth
from parol6_tasks.pick.geometric import Span, along_sight, back_project, cross_section
from parol6_tasks.pick.saved import grasp_saved
from parol6_tasks.pick.survey import Survey
from parol6_tasks.pick.tabletop import find_table
from parol6_tasks.pick.vocabulary import ByName, detector_for

CAMERA = Camera(*lens((640, 480)))
BOX = box(0.08, 0.03)
ALONG_X = np.array([1.0, 0])


def tabletop(depth, color=None):
    camera = Camera(*lens(depth.shape[::-1]))
    color = np.full((*depth.shape, 3), 180, np.uint8) if color is None else color
    return find_table(Photo(color, 0, camera, depth), camera)


def rectangle(length, width):
    return np.argwhere(np.ones((length, width))).astype(float)


def test_the_references_pixel_and_span():
    T, width = back_project(Span(np.array([520.0, 240]), ALONG_X, 50), 0.65, CAMERA)
    assert T[:3, 3] == pytest.approx((0.217, 0, 0.65), abs=5e-4)
    assert width == pytest.approx(0.054, abs=5e-4)


@pytest.mark.parametrize("direction", [(1, 0), (0, 1), (0.6, -0.8)])
def test_the_approach_is_the_line_of_sight_and_the_opening_is_orthogonal(direction):
    T, _ = back_project(Span(np.array([520.0, 100]), np.array(direction), 50), 0.65, CAMERA)
    assert T[:3, 0] == pytest.approx(T[:3, 3] / np.linalg.norm(T[:3, 3]))
    assert T[:3, :3].T @ T[:3, :3] == pytest.approx(np.eye(3))
    assert np.linalg.det(T[:3, :3]) == pytest.approx(1)
    assert np.cross(T[:3, 0], (*direction, 0)) @ T[:3, 1] == pytest.approx(0)


def test_a_cross_section_is_a_tenth_short_on_a_box():
    section = cross_section(rectangle(201, 100), ALONG_X, 201)
    assert section.width == pytest.approx(90, abs=1)
    assert section.centre == pytest.approx((100, 49.5), abs=0.5)


@pytest.mark.parametrize(
    ("length", "width", "half"), [(101, 20, 4), (21, 20, 2), (601, 20, 12), (41, 4, 4)]
)
def test_the_band_is_4_percent_within_2_to_12_pixels_and_doubles_when_sparse(length, width, half):
    def width_with_spurs(offset):
        spurs = [(length // 2 + side * offset, 500) for side in (-1, 1)] * (40 if width > 4 else 4)
        return cross_section(np.vstack([rectangle(length, width), spurs]), ALONG_X, length).width

    assert width_with_spurs(half) > 400
    assert width_with_spurs(half + 1) < width


def test_the_depth_is_the_75th_percentile_of_the_valid_ones():
    depth = np.full((480, 640), 700, np.uint16)
    depth[220:260, 280:360] = np.linspace(630, 650, 80).round()
    depth[220:260, 360:400] = 0
    found = Found(*(np.argwhere(np.ones((40, 120))) + np.array([220, 280])).T, 1.0)
    assert along_sight(tabletop(depth), found).T_camera_grasp[2, 3] == pytest.approx(
        0.645, abs=6e-4
    )


SCENES = {  # Shape, view, then the middle in metres, the opening's direction and the width.
    "box": (BOX, {}, (0, 0), 90, 0.03),
    "rotated": (box(0.08, 0.03, degrees=30), {}, (0, 0), 120, 0.03),
    "banana": (banana(), {}, (0, 0), 90, 0.026),
    "angle": (angle(), {}, (0.017, 0), 90, 0.02),
    "off centre": (box(0.08, 0.04, (0.17, 0.1), 90), {}, (0.17, 0.1), 0, 0.04),
    "at the border": (box(0.08, 0.03, (0.23, 0)), {}, (0.22, 0), 90, 0.03),
    "tilted": (BOX, {"tilt": 15}, (0, 0), 90, 0.03),
    "steeply tilted": (BOX, {"tilt": 40}, (0, 0), 90, 0.03),
    "more floor than table": (BOX, {"table": box(0.3, 0.22)}, (0, 0), 90, 0.03),
    "more wall than table": (
        BOX,
        {"tilt": 45, "wall": 0.06, "table": box(0.5, 0.5)},
        (0, 0),
        90,
        0.03,
    ),
    "small": (BOX, {"size": (320, 240)}, (0, 0), 90, 0.03),
    "large": (BOX, {"size": (1920, 1080)}, (0, 0), 90, 0.03),
}


@pytest.mark.parametrize("noise", [0, 0.0015])
@pytest.mark.parametrize("name", SCENES)
def test_both_methods_grasp_what_was_constructed(name, noise):
    shape, view, middle, degrees, width = SCENES[name]
    top = tabletop(depth_image([shape], noise=noise, **view))
    objects, R = detect_by_depth(top), rotation(view.get("tilt", 0))
    assert len(objects) == 1
    opening = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    for method, turn in (("geometric", 6), ("cloud", 16)):
        grasp = Survey(top, objects, method).grasps()[0]
        place = (grasp.T_camera_grasp[:3, 3] - (0, 0, DISTANCE)) @ R
        y = (grasp.T_camera_grasp[:3, 1] @ R)[:2]
        assert abs((place[:2] - middle) @ opening) < 0.003
        assert np.linalg.norm(place[:2] - middle) < 0.015
        assert -0.032 < place[2] < -0.005
        assert abs(y @ opening) > np.cos(np.radians(turn)) * np.linalg.norm(y)
        assert width - 0.002 < grasp.width_m < width + (0.007 if noise else 0.004)


def test_objects_that_touch_are_told_apart():
    depth = depth_image([disc(0.03, (-0.015, 0)), disc(0.024, (0.012, 0))], noise=0.001)
    assert len(detect_by_depth(tabletop(depth))) == 2


def save(folder, depth, size=None, camera_size=None):
    """The arguments that name a frame's files."""
    size = size or depth.shape[1::-1]
    width, height, fx, fy, cx, cy = lens(camera_size or size)
    camera = {"width": width, "height": height, "k": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "d": []}
    files = {
        "color": folder / "color.png",
        "depth": folder / ("depth.tiff" if depth.dtype == np.float32 else "depth.png"),
        "camera": folder / "camera.yaml",
        "out": folder / "grasps.yaml",
    }
    cv2.imwrite(str(files["color"]), np.full((*size[::-1], 3), 180, np.uint8))
    cv2.imwrite(str(files["depth"]), depth)
    files["camera"].write_text(yaml.safe_dump(camera))
    return files


def command(files):
    return parol6("grasp", *(f"--{name}={value}" for name, value in files.items()))


def test_the_command_writes_grasps_best_first_and_boxes_in_the_photos_pixels(tmp_path):
    files = save(tmp_path, depth_image([BOX, box(0.1, 0.07, (0.14, 0))], size=(1280, 720)))
    assert "no grasp" in grasp_saved(**files, method="geometric")
    run = command(files)
    assert run.returncode == 0, run.stderr
    result = yaml.safe_load(files["out"].read_text())
    scores, best = [grasp["score"] for grasp in result["grasps"]], result["grasps"][0]
    assert (result["format"], result["method"]) == (1, "cloud")
    assert scores == sorted(scores, reverse=True)
    assert np.abs(Rotation.from_quat(best["quat_xyzw"]).as_matrix()[(2, 1), (0, 1)]).min() > 0.95
    corners = np.array(result["objects"][best["object"]]["box_px"])
    assert corners.mean(axis=0) == pytest.approx((640, 360), abs=2)
    assert np.ptp(corners, axis=0) == pytest.approx(np.array([80, 30]) * 1200 / 470, abs=3)
    assert cv2.imread(str(tmp_path / "grasps.png")).std() > 10


def test_a_hand_eye_result_gives_the_lens(tmp_path):
    files = save(tmp_path, depth_image([BOX]))
    place = {"parent": "a", "child": "b", "xyz": [0, 0, 0], "quat_xyzw": [0, 0, 0, 1]}
    result = {"mode": "eye_to_hand", "camera": place, "target": place}
    intrinsics = yaml.safe_load(files["camera"].read_text())
    files["camera"].write_text(yaml.safe_dump(result))
    with pytest.raises(Refusal, match="no intrinsics"):
        grasp_saved(**files)
    files["camera"].write_text(yaml.safe_dump({**result, "intrinsics": intrinsics}))
    assert "Wrote" in grasp_saved(**files)


FAULTS = {
    "no depth": lambda depth: {"depth": 0 * depth},
    "8 bits": lambda depth: {"depth": (depth // 4).astype(np.uint8)},
    "in colour": lambda depth: {"depth": cv2.applyColorMap((depth // 4).astype(np.uint8), 2)},
    "in metres": lambda depth: {"depth": depth.astype(np.float32) / 1000},
    "No object": lambda _: {"depth": depth_image([], noise=0.002)},
    "70 mm wide": lambda _: {"depth": depth_image([box(0.1, 0.07)])},
    "cut off": lambda _: {"depth": depth_image([box(0.08, 0.08, (0.27, 0))])},
    "Align the depth": lambda depth: {"depth": depth, "size": (320, 240)},
    "1280 x 720": lambda depth: {"depth": depth, "camera_size": (1280, 720)},
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_frame_without_a_grasp_is_refused_and_nothing_is_written(tmp_path, words):
    files = save(tmp_path, **FAULTS[words](depth_image([BOX])))
    before = contents(tmp_path)
    assert_refused(command(files), words)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("out", ["camera.yaml", "color.yaml", "depth.png"])
def test_no_other_file_is_replaced(tmp_path, out):
    files = save(tmp_path, depth_image([BOX]))
    before = contents(tmp_path)
    with pytest.raises(Refusal, match="name"):
        grasp_saved(**{**files, "out": tmp_path / out})
    assert contents(tmp_path) == before


def test_names_need_the_extra_and_a_model_needs_names(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert detector_for(None) is detect_by_depth
    for arguments, words in (
        (["cup"], "pip install torch transformers"),
        ([" , "], "0 classes"),
        ([None, "some/model"], "needs names"),
    ):
        with pytest.raises(Refusal, match=words):
            detector_for(*arguments)


def test_a_colour_word_fits_its_own_colour_alone():
    swatches = {
        "red": (200, 30, 30), "orange": (240, 130, 20), "yellow": (240, 210, 30),
        "green": (40, 160, 50), "blue": (30, 80, 220), "purple": (140, 50, 180),
        "pink": (250, 160, 200), "brown": (110, 70, 35), "white": (240, 240, 235),
        "grey": (120, 120, 125), "black": (20, 20, 22),
    }  # fmt: skip
    for name, rgb in swatches.items():
        fitting = [c for c in swatches if has_colors(np.array([rgb]), colors_in(f"Big {c} box"))]
        assert fitting == [name]


def test_a_name_needs_its_colour_a_score_and_to_beat_the_plain_shapes():
    depth = depth_image([BOX])
    top = tabletop(depth, np.where(depth[..., None] < 490, (200, 30, 30), 180).astype(np.uint8))

    def found(names, segmenter=None, **scores):
        def model(_, texts):
            row = [scores.get(text.split()[-1], 0) for text in texts]
            return np.array([[1 / 6, 1 / 6, 0.26, 0.1]]), np.array([row])

        return ByName(names, model, segmenter)(top)

    assert [f.name for f in found(["blue box", "red box", "cup"], box=0.5, cup=0.3)] == ["red box"]
    assert not found(["blue box"], box=0.9)
    assert not found(["cup"], cup=0.3, box=0.5)
    assert not found(["cup"], cup=0.1)
    left = (np.indices(depth.shape)[1] < 320)[None]
    assert found(["box"], lambda *_: left, box=0.5)[0].columns.max() == 319


def test_the_real_model_finds_what_is_named_and_nothing_else():
    pytest.importorskip("transformers", reason="needs the extra: pip install torch transformers")
    bench, rng, items = Bench("eye_in_hand"), np.random.default_rng(0), {}
    while not {"red box", "yellow banana"} <= items.keys():
        items.setdefault((item := draw_item(rng)).name, item)
    bench.put(items["red box"], (0.23, -0.06), 0.5)
    bench.put(items["yellow banana"], (0.23, 0.04), 0.5)
    detector = detector_for("red box,blue box,banana,cup,screwdriver")
    photo = bench.grab()
    top = find_table(photo, photo.camera)
    whole = [f.name for f in detector(top) if not f.cut_off(top)]
    assert sorted(whole) == ["banana", "red box"]
    with pytest.raises(Refusal, match="Cannot load"):
        detector_for("cup", "/no/such/folder")
