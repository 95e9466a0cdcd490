"""Randomised datasets and camN.csv, read with the csv module and judged by OpenCV and FCL."""

import csv
import shutil
from itertools import combinations

import cv2
import fcl
import numpy as np
import pytest
import yaml
from commands import assert_refused, contents, parol6, rows
from exported import matrix

from parol6_capture.annotation import KEYPOINTS
from parol6_capture.reader import open_dataset
from parol6_capture.verification import verify
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.arm.kinematics import LINKS
from parol6_core.arm.tools import with_tool
from parol6_core.errors import Refusal
from parol6_sim import generate
from parol6_sim.cell import SimCell
from parol6_sim.config import load_config
from parol6_sim.randomization.settings import Randomization
from parol6_sim.recipe import prepare

SAMPLES = 16


@pytest.fixture(scope="module")
def randomized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("randomized") / "data"
    generate(folder, "randomized", samples=SAMPLES, seed=5, workers=2)
    return folder


def images(folder):
    """Each image's labels as numbers, its row of the main table, and a way to its pixels."""
    for camera in ("cam1", "cam2", "cam3"):
        table = csv.DictReader((folder / f"{camera}.csv").read_text().splitlines())
        for own, row in zip(table, rows(folder), strict=True):
            assert own["id"] == row["id"]

            def read(kind, name=row["img1"], camera=camera):
                return cv2.imread(str(folder / f"{camera}_{kind}" / name), cv2.IMREAD_UNCHANGED)

            q = np.array([float(row[f"j{n}"]) for n in range(1, 7)])
            yield {key: float(value) for key, value in own.items()}, q, read


def pose_of(own, name):
    return matrix([own[f"{name}_{a}"] for a in "xyz"], [own[f"{name}_q{a}"] for a in "xyzw"])


def lens_of(own):
    K = np.array([[own["fx"], 0, own["cx"]], [0, own["fy"], own["cy"]], [0, 0, 1]])
    return K, np.array([own[f"d{n}"] for n in range(1, 6)])


def bullet_links(arm, q):
    arm.place(q)
    states = pybullet.getLinkStates(arm.id, range(6), 0, 1, arm.client)
    return [np.eye(4), *(matrix(*state[4:6]) for state in states)]


def test_keypoints_and_poses_agree_with_pybullet_and_opencv(randomized, builtin):
    arm, states, lenses = BulletArm(builtin), [], set()
    for own, q, _ in images(randomized):
        links, T = bullet_links(arm, q), np.linalg.inv(pose_of(own, "camera"))
        for name, T_base_link in zip(LINKS, links, strict=True):
            assert np.allclose(pose_of(own, name.lower()), T @ T_base_link, atol=2e-6)
        on_tool = [(0, 0, -0.037), (0.027, 0, -0.037), (0, -0.027, -0.037), (0, 0, -0.142)]
        points = [links[n][:3, 3] for n in (0, 2, 3, 4, 5)]
        points = np.array(points + [(links[6] @ (*p, 1))[:3] for p in on_tool])
        assert np.allclose(pose_of(own, "tcp")[:3, 3], points[-1], atol=2e-6)
        pixels = cv2.projectPoints(points, cv2.Rodrigues(T[:3, :3])[0], T[:3, 3], *lens_of(own))[0]
        for name, point, (pixel,) in zip(KEYPOINTS, points, pixels, strict=True):
            *xyz, u, v, state = (own[f"kp_{name}_{part}"] for part in (*"xyzuv", "state"))
            assert np.allclose(xyz, (T @ (*point, 1))[:3], atol=2e-6)
            inside = xyz[2] > 0.1 and -0.5 <= pixel[0] < 319.5 and -0.5 <= pixel[1] < 239.5
            assert (state > 0) == inside
            assert not inside or np.hypot(*(pixel - (u, v))) < 0.05
            states.append(state)
        lenses.add((own["fx"], own["d1"]))
    assert min(states.count(state) for state in (0, 1, 2)) > 10
    assert len(lenses) == 3 * SAMPLES


def solid(mesh):
    model = fcl.BVHModel()
    model.beginModel(len(mesh.vertices), len(mesh.faces))
    model.addSubModel(np.array(mesh.vertices), np.array(mesh.faces))
    model.endModel()
    return fcl.CollisionObject(model)


def test_depth_falls_on_the_mesh_that_the_mask_names(randomized, builtin):
    links = [solid(mesh) for mesh in with_tool(builtin, "ssg48").meshes]
    rng, gaps, openings = np.random.default_rng(0), [], []
    for own, _, read in images(randomized):
        depth, mask = read("depth"), read("mask")
        v, u = rng.permutation(np.argwhere((mask > 0) & (mask < 10)))[:40].T
        stop = (cv2.TERM_CRITERIA_COUNT, 50, 0)
        pixels = np.column_stack([u, v])[:, None].astype(float)
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # Merged in 5.
        rays = undistort(pixels, *lens_of(own), R=None, P=None, criteria=stop)[:, 0]
        points = np.column_stack([rays, np.ones(len(u))]) * depth[v, u, None] / 1000
        for point, label in zip(points, mask[v, u], strict=True):
            local = (np.linalg.inv(pose_of(own, LINKS[min(label, 7) - 1].lower())) @ (*point, 1))[
                :3
            ]
            if label > 7:  # A jaw, 8 mm thick.
                openings.append(abs(local[1]) - own["jaw_opening"] / 2)
                continue
            ball = fcl.CollisionObject(fcl.Sphere(0.0009), fcl.Transform(local))
            gaps.append(not fcl.collide(links[label - 1], ball))
    assert len(gaps) > 1500
    assert not any(gaps)
    assert len(openings) > 5
    assert -0.001 < min(openings) < max(openings) < 0.009


def test_boxes_fit_the_mask_and_things_hide_keypoints(randomized):
    behind_things = 0
    for own, _, read in images(randomized):
        depth, mask = read("depth"), read("mask")
        v, u = np.nonzero((mask > 0) & (mask < 10))
        box = [own[f"box_{side}"] for side in ("left", "top", "right", "bottom")]
        assert box == [u.min() - 0.5, v.min() - 0.5, u.max() + 0.5, v.max() + 0.5]
        corners = np.array([(own[f"obb_u{n}"], own[f"obb_v{n}"]) for n in range(1, 5)])
        for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            (dx, dy), length = end - start, np.linalg.norm(end - start)
            inward = (dx * (v - start[1]) - dy * (u - start[0])) / length
            assert 0.49 < inward.min() < 0.72
        for name in (name for name in KEYPOINTS if own[f"kp_{name}_state"]):
            at = round(own[f"kp_{name}_v"]), round(own[f"kp_{name}_u"])
            if mask[at] >= 10 and depth[at] / 1000 < own[f"kp_{name}_z"] - 0.01:
                assert own[f"kp_{name}_state"] == 1
                behind_things += 1
    assert behind_things


def test_measured_depth_is_noisy_and_has_holes(randomized):
    pairs = [(read("depth"), read("measured_depth")) for _, _, read in images(randomized)]
    clean, measured = np.array(pairs, float).swapaxes(0, 1)
    assert (clean > 0).all()
    assert 0.005 < (measured == 0).mean() < 0.15
    errors = (measured - clean)[measured > 0] / (clean[measured > 0] / 1000) ** 2
    assert abs(errors.mean()) < 0.05
    assert 1 < errors.std() < 4


def test_things_touch_neither_the_arm_nor_each_other():
    recipe = prepare(
        load_config({"preset": "randomized", "randomize": {"occluders": {"share": 1}}})
    )
    links, count = [solid(mesh) for mesh in recipe.body.meshes], 0
    for sample, q in enumerate(recipe.sampler.joints(range(25))):
        poses = recipe.body.chain.link_poses(q)
        things = [t for t in recipe.director.take(sample, q, poses).scene.things if t.label]
        placed = [
            solid(
                t.mesh._replace(
                    vertices=t.mesh.vertices * t.scale @ t.T_base_thing[:3, :3].T
                    + t.T_base_thing[:3, 3]
                )
            )
            for t in things
        ]
        for link, T in zip(links, poses, strict=True):
            link.setTransform(fcl.Transform(T[:3, :3], T[:3, 3]))
        *clutter, left, right = placed
        assert not any(fcl.collide(a, b) for a in clutter for b in (*links, left, right))
        assert not any(fcl.collide(a, b) for a, b in combinations(clutter, 2))
        count += len(clutter)
    assert count > 100


def first_frames(config):
    return [
        frame
        for sample in prepare(load_config(config)).samples(range(3))
        for frame in sample.frames
    ]


@pytest.fixture(scope="module")
def plain_frames():
    return first_frames({"tool": "ssg48"})


@pytest.mark.parametrize("part", Randomization.model_fields)
def test_each_part_changes_the_pixels_and_only_geometry_changes_the_labels(part, plain_frames):
    frames = first_frames({"tool": "ssg48", "randomize": [part]})

    def changed(kind):
        pairs = zip(frames, plain_frames, strict=True)
        return sum(int((getattr(a, kind) != getattr(b, kind)).sum()) for a, b in pairs)

    assert changed("measured_depth" if part == "depth" else "color") > 500
    moves = part in ("cameras", "surroundings", "distractors", "occluders", "distortion")
    if part != "antialiasing":  # It may tip a pixel whose centre is on an edge.
        assert bool(changed("depth")) == moves
    assert moves or changed("mask") < 20


def test_shadows_darken_the_floor():
    lit, shaded = (first_frames({"randomize": {"lights": {"with_shadows": n}}}) for n in (0, 3))
    darker = np.array([a.color.astype(int) - b.color for a, b in zip(lit, shaded, strict=True)])
    assert darker.min() >= 0
    assert (darker[np.array([frame.mask == 0 for frame in lit])] > 15).mean() > 0.002


def test_any_workers_and_a_resumed_run_give_the_same_bytes(randomized, tmp_path):
    generate(tmp_path, "randomized", samples=5, seed=5, workers=1)
    with (tmp_path / "cam2.csv").open("a") as table:
        table.write("5,1.0,2")
    (tmp_path / "cam3_measured_depth/sample_00002.png").unlink()
    generate(tmp_path, "randomized", samples=SAMPLES, seed=5, workers=3)
    assert contents(tmp_path) == contents(randomized)
    with pytest.raises(Refusal, match=r"randomize\.noise"):
        generate(
            tmp_path, {"preset": "randomized", "randomize": {"noise": False}}, seed=5, samples=20
        )


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("kp_wrist_u", "keypoints"),
        ("fx", "keypoints"),
        ("camera_x", "poses"),
        ("l4_z", "poses"),
        ("box_top", "boxes"),
        ("obb_u2", "boxes"),
        ("id", "no row with id 3"),
    ],
)
def test_verify_finds_a_wrong_label(randomized, tmp_path, column, words):
    folder = shutil.copytree(randomized, tmp_path / "copy")
    table = list(csv.reader((folder / "cam2.csv").read_text().splitlines()))
    place = table[0].index(column)
    table[4][place] = f"{float(table[4][place]) + 2:.10g}"
    (folder / "cam2.csv").write_text("".join(",".join(row) + "\n" for row in table))
    (failed,) = (check for check in verify(folder).checks if check.status == "fail")
    assert words in failed.detail


def test_a_table_from_a_spreadsheet_gives_the_same_labels(randomized, tmp_path):
    folder = shutil.copytree(randomized, tmp_path / "copy")
    text = (folder / "cam1.csv").read_text().replace(",", ";").replace(".", ",").upper()
    (folder / "cam1.csv").write_text("Labels\n\n" + text.replace("\n", "\r\n\r\n"), "utf-8-sig")
    assert (
        open_dataset(folder).annotation(7, 0).text()
        == open_dataset(randomized).annotation(7, 0).text()
    )
    assert verify(folder).passed


def test_the_plain_scene_gets_keypoints_with_its_images_unchanged(small_dataset, tmp_path):
    generate(tmp_path, samples=12, seed=3, labels="keypoints")
    made, plain = contents(tmp_path), contents(small_dataset)
    assert made.keys() - plain.keys() == {"cam1.csv", "cam2.csv", "cam3.csv"}
    assert all(made[name] == plain[name] for name in made if name.endswith(".png"))
    assert verify(tmp_path).passed
    assert np.isnan(open_dataset(tmp_path).annotation(0, 0).jaw_m)


def test_photographs_stand_in_for_the_room(tmp_path):
    (tmp_path / "my photos/more").mkdir(parents=True)
    config = tmp_path / "config.yaml"
    config.write_text(
        "photos: my photos\nRandomize: {Surroundings: {photo_share: 1}}\nsamples: 3\n"
    )
    with pytest.raises(Refusal, match="no photographs"):
        generate(tmp_path / "out", config)
    cv2.imwrite(
        str(tmp_path / "my photos/more/A.PNG"), np.full((900, 500, 3), (250, 0, 120), np.uint8)
    )
    generate(tmp_path / "out", config, labels="depth")
    dataset = open_dataset(tmp_path / "out")
    behind = dataset.image(0, 0)[dataset.image(0, 0, "depth") == 0]
    assert len(behind) > 5000
    assert (behind == (120, 0, 250)).all()
    (tmp_path / "my photos/b.jpg").write_text("not a picture")
    with pytest.raises(Refusal, match="photos_sha256"):
        generate(tmp_path / "out", config, labels="depth", samples=30)
    with pytest.raises(Refusal, match=r"b\.jpg is not a whole picture"):
        generate(tmp_path / "other", config, samples=30, workers=1)


def test_calibrated_cameras_keep_their_lens_and_place(tmp_path):
    truth = SimCell("eye_to_hand").truth()
    (tmp_path / "result.yaml").write_text(truth.text())
    generate(tmp_path / "out", "randomized", samples=1, calibration=tmp_path / "result.yaml")
    labels = open_dataset(tmp_path / "out").annotation(0, 0)
    assert np.allclose(labels.camera.lens, truth.intrinsics.camera.lens)
    assert np.allclose(labels.T_base_camera, truth.camera.T)
    assert verify(tmp_path / "out").passed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("randomize: [light]", "Did you mean 'lights'"),
        ("randomize: {lights: {counts: 2}}", "Did you mean 'count'"),
        ("randomize: {cameras: {distance_m: [650, 1400]}}", "Check the unit"),
        ("randomize: {blur: {sigma_px: [2, 1]}}", "Swap them"),
        ("randomize: {occluders: {share: 30}}", "less than or equal to 1"),
        ("randomize: {noise: 5}", "true, false, or its ranges"),
        ("preset: random", "Did you mean 'randomized'"),
        ("{preset: randomized, renderer: pybullet}", "fast renderer"),
        ("labels: [measured_depth]", "randomize: .depth."),
        ("photos: here", "randomize: .surroundings."),
    ],
)
def test_a_faulty_range_is_refused(text, words):
    with pytest.raises(Refusal, match=words):
        load_config(yaml.safe_load(text))


def test_no_shadow_falls_through_the_table():
    shaded, lit = (
        prepare(load_config({"randomize": {"surroundings": {}, "lights": {"with_shadows": count}}}))
        for count in (2, 0)
    )
    on_table = 0
    for one, other in zip(shaded.samples(range(6)), lit.samples(range(6)), strict=True):
        for a, b, view in zip(one.frames, other.frames, lit.views, strict=True):
            v, u = np.nonzero((a.color != b.color).any(axis=-1))
            points = view.camera.rays(np.column_stack([u, v])) * a.depth[v, u, None] / 1000
            heights = points @ view.T_base_camera[2, :3] + view.T_base_camera[2, 3]
            assert (heights > -0.05).all()
            on_table += (np.abs(heights) < 0.002).sum()
    assert on_table > 1000


def test_a_preview_writes_one_sheet_and_the_folder_stays_usable(tmp_path):
    command = ["generate", "--config", "randomized", "--out", tmp_path]
    assert "preview.png" in parol6(*command, "--preview").stdout
    assert list(contents(tmp_path)) == ["preview.png"]
    sheet = cv2.imread(str(tmp_path / "preview.png"))
    assert sheet.shape == (972, 1940, 3)
    assert (sheet == (60, 235, 0)).all(axis=-1).sum() > 200
    assert parol6(*command, "--samples", 1).returncode == 0
    assert_refused(parol6(*command, "--preview", "--seed", 1), "another configuration")
    assert np.array_equal(cv2.imread(str(tmp_path / "preview.png")), sheet)
    assert parol6(*command, "--preview", "--samples", 1).returncode == 0
    assert_refused(parol6(*command, "--preview", "--renderer", "pybullet"), "fast renderer")
