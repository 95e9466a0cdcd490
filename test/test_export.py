"""Each export, through someone else's reader, against OpenCV's projection and the masks."""

import json
import shutil
import signal
from functools import partial

import cv2
import numpy as np
import pytest
import supervision as sv
import webdataset
import yaml
from commands import assert_refused, contents, parol6, start, wait_until
from exported import NAMES, arm, extent, matrix, named, project, stored, truth, write_capture
from hypothesis import given
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path as Polygon
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from parol6_capture.export import FORMATS, export, tars
from parol6_capture.export.folder import SCRATCH, whole_or_absent
from parol6_capture.export.outlines import one_polygon, rings
from parol6_capture.export.pinhole import common_pinhole, resampling
from parol6_capture.layout import Stream
from parol6_capture.manifest import CameraRecord
from parol6_capture.reader import open_dataset
from parol6_capture.training import TrainingSet
from parol6_core.camera import Camera, Frame
from parol6_core.errors import Refusal
from parol6_core.poses import inverse, to_xyz_quat
from parol6_sim import generate
from parol6_sim.redraw import load_model

SAMPLES, SIZE = 10, (320, 240)
CUT_OFF = {"preset": "randomized", "randomize": {"cameras": {"cut_off_share": 0.5}}}


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rich") / "data"
    generate(folder, CUT_OFF, samples=SAMPLES, seed=1, workers=1)
    return folder


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """The default dataset, and the same with every label."""
    root = tmp_path_factory.mktemp("twins")
    generate(root / "bare", samples=4, workers=1)
    generate(root / "full", samples=4, labels="depth,mask,keypoints", workers=1)
    return root / "bare", root / "full"


def whole(folder, form, out, **options):
    return export(
        folder, form, out, **{"shares": "100", "model": load_model, "workers": 1} | options
    )


def yolo_rows(out):
    files = sorted((out / "labels" / "train").iterdir())
    assert len(files) == 3 * SAMPLES
    for file in files:
        (line,) = file.read_text().splitlines()
        assert line.startswith("0 ")
        yield *named(file), np.array(line.split()[1:], float)


def supervised(out, **options):
    folders = (str(out / name) for name in ("images/train", "labels/train", "data.yaml"))
    dataset = sv.DetectionDataset.from_yolo(*folders, **options)
    assert (len(dataset), dataset.classes) == (3 * SAMPLES, ["parol6"])
    return [(*named(path), found) for path, _, found in dataset]


def inside(polygon, shape):
    """The pixels whose centres a polygon, counted from the image's corner, holds."""
    centres = np.argwhere(np.ones(shape))[:, ::-1] + (0.50001, 0.500013)
    return Polygon(polygon).contains_points(centres).reshape(shape)


def test_coco_has_the_masks_and_the_projected_keypoints(rich, tmp_path):
    whole(rich, "coco", tmp_path)
    coco, seen = COCO(tmp_path / "annotations/train.json"), set()
    assert len(coco.anns) == 3 * SAMPLES
    assert coco.cats[1]["keypoints"] == NAMES
    assert np.min(coco.cats[1]["skeleton"]) == 1
    for label in coco.anns.values():
        file = tmp_path / "images/train" / coco.imgs[label["image_id"]]["file_name"]
        sample, camera = named(file)
        region, (_, _, pixels, states) = arm(rich, sample, camera), truth(rich, sample, camera)
        assert np.array_equal(cv2.imread(str(file)), stored(rich, sample, camera))
        assert np.array_equal(coco.annToMask(label), region)
        x, y, w, h = label["bbox"]
        assert ([x, y, x + w, y + h], label["area"]) == (extent(region), region.sum())
        points = np.reshape(label["keypoints"], (-1, 3))
        assert points[:, 2].tolist() == states.tolist()
        assert points[states > 0, :2] == pytest.approx(pixels[states > 0] + 0.5, abs=0.002)
        assert not points[states == 0].any()
        seen |= set(states)
    assert seen == {0, 1, 2}


@pytest.mark.parametrize(
    ("kind", "field"), [("keypoints",) * 2, ("bbox",) * 2, ("segm", "segmentation")]
)
def test_coco_labels_score_full_marks_against_themselves(rich, tmp_path, kind, field):
    whole(rich, "coco", tmp_path)
    coco = COCO(tmp_path / "annotations/train.json")
    results = [
        {"image_id": a["image_id"], "category_id": 1, "score": 1}
        | {field: coco.annToRLE(a) if kind == "segm" else a[field]}
        for a in coco.anns.values()
        if a["num_keypoints"] or kind != "keypoints"
    ]
    scores = COCOeval(coco, coco.loadRes(results), kind)
    scores.params.kpt_oks_sigmas = np.array(coco.cats[1]["sigmas"])
    scores.evaluate(), scores.accumulate(), scores.summarize()
    assert scores.stats[0] == pytest.approx(1)


def test_yolo_pose_stays_in_range_and_reprojects(rich, tmp_path):
    whole(rich, "yolo-pose", tmp_path)
    assert yaml.safe_load((tmp_path / "data.yaml").read_text())["kpt_shape"] == [9, 3]
    for sample, camera, values in yolo_rows(tmp_path):
        _, _, pixels, states = truth(rich, sample, camera)
        centre, size, points = values[:2], values[2:4], values[4:].reshape(9, 3)
        box = np.array([centre - size / 2, centre + size / 2]) * SIZE
        assert box.ravel() == pytest.approx(extent(arm(rich, sample, camera)), abs=0.002)
        assert 0 <= points[:, :2].min() <= points[:, :2].max() <= 1
        assert points[:, 2].tolist() == states.tolist()
        assert points[states > 0, :2] * SIZE == pytest.approx(pixels[states > 0] + 0.5, abs=0.002)


def test_yolo_polygons_hold_exactly_the_arms_pixels(rich, tmp_path):
    whole(rich, "yolo-seg", tmp_path)
    for sample, camera, values in list(yolo_rows(tmp_path))[::3]:
        assert 0 <= values.min() <= values.max() <= 1
        polygon = (values.reshape(-1, 2) * SIZE).round(2)
        assert np.array_equal(inside(polygon, SIZE[::-1]), arm(rich, sample, camera))
    for sample, camera, found in supervised(tmp_path, force_masks=True):
        region, (mask,) = arm(rich, sample, camera), found.mask
        assert (mask & region).sum() / (mask | region).sum() > 0.8
        assert found.xyxy[0] == pytest.approx(extent(region), abs=0.01)


@given(arrays(bool, (7, 9)).filter(np.any))
def test_one_polygon_serves_any_pieces_and_holes(region):
    polygon = one_polygon(rings(region.astype(np.uint8))) + 0.5
    assert np.array_equal(inside(polygon, region.shape), region)


def test_oriented_boxes_stay_rectangles_inside_the_image(rich, tmp_path):
    assert "would cross the border" in whole(rich, "yolo-obb", tmp_path).notes[0]
    assert all(0 <= values.min() <= values.max() <= 1 for *_, values in yolo_rows(tmp_path))
    for sample, camera, found in supervised(tmp_path, is_obb=True):
        (corners,), region = found.data["xyxyxyxy"], arm(rich, sample, camera)
        a, b, c, d = np.roll(corners, -1, axis=0) - corners
        assert np.abs([a + c, b + d]).max() < 0.01
        assert abs(a @ b) < 0.001 * np.linalg.norm(a) * np.linalg.norm(b)
        assert inside(corners, region.shape)[region].all()
        left, top, right, bottom = extent(region)
        assert np.linalg.norm(a) * np.linalg.norm(b) < (right - left) * (bottom - top) + 1


def test_webdataset_keeps_depth_whole_under_an_image_decoder(rich, tmp_path, monkeypatch):
    monkeypatch.setattr(tars, "SHARD_BYTES", 4_000_000)
    whole(rich, "webdataset", tmp_path)
    shards = sorted(map(str, tmp_path.glob("train/*.tar")))
    items = list(webdataset.WebDataset(shards, shardshuffle=False).decode("rgb8"))
    assert len(shards) > 1
    assert len(items) == 3 * SAMPLES
    for item in items:
        (sample, camera), labels = named(item["__key__"]), item["json"]
        assert np.array_equal(item["png"][..., ::-1], stored(rich, sample, camera))
        for kind in ("depth", "mask", "measured_depth"):
            assert np.array_equal(item[f"{kind}.npy.gz"], stored(rich, sample, f"{camera}_{kind}"))
        shown = np.array(labels["keypoint_states"]) > 0
        pixels = project(labels["keypoints_3d"], labels["K"], labels["distortion"])
        assert np.array(labels["keypoints_2d"], float)[shown] == pytest.approx(
            pixels[shown], abs=0.01
        )
        tcp = np.linalg.inv(labels["T_base_camera"]) @ labels["T_base_tcp"]
        assert tcp[:3, 3] == pytest.approx(labels["keypoints_3d"][-1], abs=1e-6)


def dream_frames(out):
    """As the published loaders read them."""
    for picture in sorted(out.rglob("*.jpg")):
        scale = 0.01 if "synthetic" in str(picture.parent) else 1.0
        (settings,) = json.loads((picture.parent / "_camera_settings.json").read_text())[
            "camera_settings"
        ]
        lens = settings["intrinsic_settings"]
        K = np.array([[lens["fx"], 0, lens["cx"]], [0, lens["fy"], lens["cy"]], [0, 0, 1]])
        frame = json.loads(picture.with_suffix("").with_suffix(".json").read_text())
        robot = frame["objects"][0]
        T = matrix(np.multiply(robot["location"], scale), robot["quaternion_xyzw"])
        T[:3, :3] = T[:3, :3] @ [[0, -1, 0], [0, 0, -1], [1, 0, 0]]
        yield {
            "picture": picture,
            "sample": int(picture.name[:6]),
            "camera": settings["name"],
            "K": K,
            "T_camera_base": T,
            "q": [joint["position"] for joint in frame["sim_state"]["joints"]],
            "points": np.array([point["location"] for point in robot["keypoints"]]) * scale,
            "pixels": np.array([point["projected_location"] for point in robot["keypoints"]]),
            "box": [*robot["bounding_box"]["min"], *robot["bounding_box"]["max"]],
        }


def assert_reprojects(frame, chain):
    frames = ("base_link", "L2", "L3", "L4", "L5", "tool0", "tcp")
    points = np.array(
        [(frame["T_camera_base"] @ chain.forward(frame["q"], f))[:3, 3] for f in frames]
    )
    on_axis = [0, 1, 2, 3, 4, 5, 8]
    assert frame["points"][on_axis] == pytest.approx(points, abs=1e-6)
    assert frame["pixels"] == pytest.approx(project(frame["points"], frame["K"]), abs=0.01)


def test_dream_resamples_pictures_and_labels_to_one_pinhole(rich, tmp_path):
    whole(rich, "dream", tmp_path)
    frames, chain, bordered = list(dream_frames(tmp_path)), open_dataset(rich).chain, 0
    assert len(frames) == 3 * SAMPLES
    grid = np.argwhere(np.ones(SIZE[::-1]))[:, ::-1]
    for frame in frames:
        assert_reprojects(frame, chain)
    for frame in frames[::3]:
        where = rich, frame["sample"], frame["camera"]
        row = truth(*where)[0]
        K = [[row["fx"], 0, row["cx"]], [0, row["fy"], row["cy"]], [0, 0, 1]]
        rays = np.column_stack([grid, np.ones(len(grid))]) @ np.linalg.inv(frame["K"]).T
        source = project(rays, K, [row[f"d{n}"] for n in range(1, 6)])
        maps = source.reshape(*SIZE[::-1], 2).astype(np.float32), None
        sourced = cv2.remap(np.ones(SIZE[::-1], np.uint8), *maps, cv2.INTER_NEAREST) > 0
        marks = tmp_path / "sourced" / frame["picture"].parent.name / f"{frame['sample']:06d}.png"
        marked = cv2.imread(str(marks), 0) > 0 if marks.exists() else np.ones_like(sourced)
        bordered += marks.exists()
        assert (marked != sourced).sum() < 5
        expected = cv2.remap(stored(*where), *maps, cv2.INTER_LINEAR)
        assert np.abs(cv2.imread(str(frame["picture"])) - expected.astype(int)).mean() < 3
        region = cv2.remap(arm(*where).astype(np.uint8), *maps, cv2.INTER_NEAREST)
        assert np.add(frame["box"], 0.5).tolist() == extent(region)
    assert bordered


@pytest.mark.parametrize(
    ("d", "model"),
    [
        ((-0.2, 0.05, 0.002, 0, 0), "plumb_bob"),
        ((0.2, 0, 0, 0, 0), "plumb_bob"),
        ((0.0,) * 4, "equidistant"),
    ],
)
def test_a_fixed_lens_fills_its_pinhole_and_no_wider_one(d, model):
    lens = Camera(160, 120, 140.0, 142.0, 83.0, 57.0, d, model)
    pinhole = common_pinhole([lens])
    assert resampling(lens, pinhole).sourced.all()
    wider = Camera(160, 120, 0.96 * pinhole.fx, 0.96 * pinhole.fy, pinhole.cx, pinhole.cy)
    assert not resampling(lens, wider).sourced.all()


def test_what_a_lens_folds_back_has_no_source():
    lens = Camera(160, 120, 140.0, 140.0, 79.5, 59.5, (-0.4, 0, 0, 0, 0))
    sourced = resampling(lens, Camera(160, 120, 60.0, 60.0, 79.5, 59.5)).sourced
    assert sourced[60, 120]
    assert not sourced[60, 145:].any()


@pytest.mark.parametrize("form", FORMATS)
def test_the_default_dataset_gets_the_labels_it_could_have_stored(twins, tmp_path, form):
    for folder in twins:
        assert whole(folder, form, tmp_path / folder.name).notes == []
    if form == "webdataset":
        bare, full = (
            [item["json"] for item in webdataset.WebDataset(str(path), shardshuffle=False).decode()]
            for path in sorted(tmp_path.glob("*/train/*.tar"))
        )
        for key in ("keypoints_2d", "keypoint_states", "box"):
            assert np.allclose([a[key] for a in bare], [b[key] for b in full], atol=1e-3)
    elif form == "dream":
        for a, b in zip(*(dream_frames(tmp_path / f.name) for f in twins), strict=True):
            assert_reprojects(a, open_dataset(twins[0]).chain)
            assert np.add(a["box"], 0.5).tolist() == extent(arm(twins[1], b["sample"], b["camera"]))
    elif form == "coco":
        bare, full = (COCO(tmp_path / f.name / "annotations/train.json").anns for f in twins)
        for a, b in zip(bare.values(), full.values(), strict=True):
            assert a.pop("keypoints") == pytest.approx(b.pop("keypoints"), abs=0.002)
            assert a == b
    else:
        files = (sorted(tmp_path.glob(f"{f.name}/labels/train/*")) for f in twins)
        for a, b in zip(*files, strict=True):
            assert np.loadtxt(a) == pytest.approx(np.loadtxt(b), abs=1e-5)


def test_jpeg_in_shards_is_copied_as_it_is(twins, tmp_path):
    generate(tmp_path / "data", {"store": "hdf5", "color": "jpeg"}, samples=4, workers=1)
    picture = open_dataset(tmp_path / "data").encoded(2, Stream(1, "color"))
    for form in ("dream", "yolo-seg"):
        whole(tmp_path / "data", form, tmp_path / form)
    whole(twins[0], "yolo-seg", tmp_path / "files")
    assert (tmp_path / "yolo-seg/images/train/000002_cam2.jpg").read_bytes() == picture
    assert (tmp_path / "dream/synthetic/parol6_train_cam2/000002.rgb.jpg").read_bytes() == picture
    assert contents(tmp_path / "yolo-seg/labels") == contents(tmp_path / "files/labels")


def test_views_share_a_split_in_every_format_and_with_any_workers(tmp_path):
    generate(tmp_path / "data", {"camera": {"width": 32, "height": 24}}, samples=70, workers=1)
    for form, workers in (("coco", 1), ("coco", 2), ("yolo-seg", 2)):
        out = tmp_path / f"{form}{workers}"
        whole(tmp_path / "data", form, out, shares="50,30,20", workers=workers)
        for split in ("train", "val", "test"):
            samples = TrainingSet(tmp_path / "data", split, shares="50,30,20").rows
            wanted = [(sample, f"cam{n}") for sample in samples for n in (1, 2, 3)]
            assert wanted
            assert sorted(map(named, (out / "images" / split).iterdir())) == wanted
    assert contents(tmp_path / "coco1") == contents(tmp_path / "coco2")


@pytest.fixture(scope="module")
def placed(twins, tmp_path_factory):
    """The default dataset's first camera as a calibrated capture, fixed and on the wrist."""
    source, root = open_dataset(twins[1]), tmp_path_factory.mktemp("placed")
    frames = [Frame(source.image(row, 0)) for row in range(4)]
    view = source.view(0, 0)
    fixed = CameraRecord.of(SIZE, view.camera, view.T_base_camera)
    write_capture(root / "fixed", source.q, range(4), frames, fixed)
    in_tool = to_xyz_quat(inverse(source.chain.forward(source.q[1], "tool0")) @ view.T_base_camera)
    wrist = CameraRecord(size=SIZE, intrinsics=view.camera, pose_in_tool0=in_tool.tolist())
    write_capture(root / "wrist", source.q[:2], range(2), frames, wrist)
    return root


@pytest.mark.parametrize("mount", ["fixed", "wrist"])
def test_a_calibrated_capture_is_labelled_from_the_model(placed, twins, tmp_path, mount):
    model = partial(load_model, tool="pneumatic")
    assert "ignore cables" in whole(placed / mount, "coco", tmp_path / "coco", model=model).notes[0]
    coco = COCO(tmp_path / "coco/annotations/train.json")
    (label,) = next(coco.imgToAnns[n] for n, image in coco.imgs.items() if image["sample"] == 1)
    _, _, pixels, states = truth(twins[1], 1, "cam1")
    assert label["keypoints"] == pytest.approx(
        np.column_stack([pixels + 0.5, states]).ravel(), abs=0.01
    )
    x, y, w, h = label["bbox"]
    assert [x, y, x + w, y + h] == pytest.approx(extent(arm(twins[1], 1, "cam1")), abs=1)
    assert "segmentation" not in label
    whole(placed / mount, "dream", tmp_path / "dream", model=model)
    frames = list(dream_frames(tmp_path / "dream"))
    assert frames
    for frame in frames:
        assert_reprojects(frame, open_dataset(twins[1]).chain)


def test_a_capture_that_names_its_tool_needs_no_option(tmp_path):
    write_capture(tmp_path, np.zeros((1, 6)), range(1))
    manifest = yaml.safe_load((tmp_path / "manifest.yaml").read_text())
    (tmp_path / "manifest.yaml").write_text(
        yaml.safe_dump(manifest | {"config": {"tool": "ssg48"}})
    )
    dataset = open_dataset(tmp_path)
    named, given, other = (load_model(dataset, tool=t).chain for t in (None, "ssg48", "none"))
    assert np.array_equal(named.T_L6_tcp, given.T_L6_tcp)
    assert not np.allclose(named.T_L6_tcp, other.T_L6_tcp)


def test_a_captures_tool_gives_the_outline_and_the_tcp(tmp_path):
    generate(tmp_path / "truth", {"tool": "ssg48"}, samples=2, labels="mask", workers=1)
    source = open_dataset(tmp_path / "truth")
    write_capture(tmp_path / "data", source.q, range(2), camera=source.cameras[0])
    items = TrainingSet(tmp_path / "data", model=partial(load_model, tool="SSG-48"))
    for sample in range(2):
        assert items[sample]["keypoints_3d"] == pytest.approx(
            truth(tmp_path / "truth", sample, "cam1")[1], abs=1e-5
        )
        assert items[sample]["box"] + 0.5 == pytest.approx(
            extent(arm(tmp_path / "truth", sample, "cam1")), abs=6
        )


def test_what_would_be_a_guess_is_refused(placed, tmp_path):
    q, out = np.zeros((2, 6)), tmp_path / "new" / "out"
    blind = write_capture(tmp_path / "blind", q, range(2))
    spoiled = write_capture(tmp_path / "spoiled", q, range(2), spoiled="The camera moved.")
    binary = [Frame(np.zeros((12, 16, 3), np.uint8), mask=np.full((12, 16), 255, np.uint8))] * 2
    foreign = write_capture(tmp_path / "foreign", q, range(2), binary, labels=["mask"])
    for folder, form, words in [
        (placed / "fixed", "coco", "Add --tool"),
        (placed / "fixed", "yolo-seg", "has no masks"),
        (blind, "yolo-pose", "calibrate hand-eye"),
        (blind, "dream", "calibrate hand-eye"),
        (spoiled, "webdataset", "The camera moved"),
        (foreign, "yolo-seg", "shows in no image"),
        (blind, "yolo", "Use one of"),
    ]:
        with pytest.raises(Refusal, match=words):
            whole(folder, form, out)
        assert not out.parent.exists()
    with pytest.raises(Refusal, match="metres for centimetres"):
        whole(
            placed / "fixed",
            "dream",
            tmp_path / "not_synthetic",
            model=partial(load_model, tool="none"),
        )
    for folder in (blind, placed / "fixed"):
        assert whole(folder, "webdataset", out / folder.name).notes


def test_other_shapes_or_a_changing_scene_are_not_redrawn(twins, tmp_path):
    folder = shutil.copytree(twins[0], tmp_path / "data")
    manifest, digest = folder / "manifest.yaml", open_dataset(folder).manifest.geometry.sha256
    manifest.write_text(manifest.read_text().replace(digest, "a" * 64))
    with pytest.raises(Refusal, match="--meshes"):
        whole(folder, "coco", tmp_path / "out")
    generate(tmp_path / "lean", CUT_OFF, samples=2, labels="keypoints", workers=1)
    for form in ("yolo-seg", "dream"):
        with pytest.raises(Refusal, match="again with --labels"):
            whole(tmp_path / "lean", form, tmp_path / "out")
    for form in ("coco", "yolo-obb", "yolo-pose"):
        assert whole(tmp_path / "lean", form, tmp_path / form).images["train"] == 6


def test_a_sample_with_a_wrong_pose_is_left_out(twins, tmp_path):
    table = shutil.copytree(twins[0], tmp_path / "data") / "datos_completos.csv"
    lines = [line.split(",") for line in table.read_text().splitlines()]
    lines[2][5] = "0.5"
    table.write_text("\n".join(map(",".join, lines)))
    result = whole(tmp_path / "data", "yolo-pose", tmp_path / "out")
    assert result.images["train"] == 9
    assert "id 1)" in result.notes[0]


@pytest.mark.parametrize("form", ["coco", "dream", "webdataset"])
def test_a_damaged_picture_leaves_no_export(twins, tmp_path, form):
    picture = shutil.copytree(twins[1], tmp_path / "data") / "cam2/sample_00003.png"
    picture.write_bytes(picture.read_bytes()[:-40])
    with pytest.raises(Refusal, match="id 3 in cam2"):
        whole(tmp_path / "data", form, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_names_stay_text_and_nothing_is_overwritten(twins, tmp_path):
    name = "a \"b\": {c} $(d) 'é'.x"
    folder, out = shutil.copytree(twins[1], tmp_path / name), tmp_path / f"{name} out"
    table, odd = folder / "datos_completos.csv", "-a.b %s; c.png"
    table.write_text(table.read_text().replace("sample_00001.png", odd))
    for picture in folder.glob("*/sample_00001.png"):
        picture.rename(picture.with_name(odd))
    result = parol6("export", folder, "--format", "YOLO-seg", "--out", out, "--split", "100")
    assert result.returncode == 0, result.stderr
    assert json.loads((out / "export.json").read_text())["dataset"] == name
    assert (out / "images/train/000001_cam1.png").exists()
    before = contents(out)
    assert_refused(parol6("export", folder, "--format", "coco", "--out", out), "overwrites nothing")
    assert contents(out) == before


def test_a_killed_export_shows_nothing_and_does_not_block_the_next(twins, tmp_path):
    generate(tmp_path / "data", samples=300)
    out = tmp_path / "out"
    process = start("export", tmp_path / "data", "--format", "dream", "--out", out)
    wait_until((out / SCRATCH / "synthetic").exists)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert [path.name for path in out.iterdir()] == [SCRATCH]
    whole(twins[1], "coco", out)
    assert sorted(path.name for path in out.iterdir()) == ["annotations", "export.json", "images"]


def test_two_exports_cannot_share_a_folder(twins, tmp_path):
    with whole_or_absent(tmp_path, last=""), pytest.raises(Refusal, match="Another run"):
        whole(twins[1], "coco", tmp_path)
