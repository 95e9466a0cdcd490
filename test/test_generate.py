import os
import pty
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
import yaml
from commands import PAROL6, assert_refused, contents, parol6, rows, start, wait_until
from scipy import stats

from parol6_capture.verification import verify
from parol6_core.arm.collisions import CollisionChecker
from parol6_core.errors import Refusal
from parol6_core.poses import from_xyz_quat, look_at, to_xyz_quat, transform
from parol6_sim import generate
from parol6_sim.config import load_config
from parol6_sim.recipe import prepare

LONG_RUN = ("--samples", 1500, "--workers", 2)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    generate(folder, samples=1500, workers=1)
    return contents(folder)


@pytest.fixture
def copy(small_dataset, tmp_path):
    return shutil.copytree(small_dataset, tmp_path / "copy")


def named_files(folder):
    return [f"cam{n}/{row[f'img{n}']}" for row in rows(folder) for n in (1, 2, 3)]


def assert_resumes(folder, uninterrupted):
    """What the table names is final, and the same command completes the rest around it."""
    finished, now = named_files(folder), contents(folder)
    assert 0 < len(finished) < 4500
    assert all(now[name] == uninterrupted[name] for name in finished)
    stamps = [(folder / name).stat().st_mtime_ns for name in finished]
    result = parol6("generate", "--out", folder, *LONG_RUN)
    assert result.returncode == 0, result.stderr
    assert [(folder / name).stat().st_mtime_ns for name in finished] == stamps
    assert contents(folder) == uninterrupted


def test_the_layout_is_the_published_one(small_dataset):
    header = (small_dataset / "datos_completos.csv").read_text().splitlines()[0]
    assert header == "id,img1,img2,img3,j1,j2,j3,j4,j5,j6,x,y,z,qx,qy,qz,qw"
    assert rows(small_dataset)[7]["img2"] == "sample_00007.png"
    color, depth, mask = (
        cv2.imread(str(small_dataset / folder / "sample_00007.png"), cv2.IMREAD_UNCHANGED)
        for folder in ("cam2", "cam2_depth", "cam2_mask")
    )
    assert (color.shape, depth.dtype, mask.dtype) == ((240, 320, 3), np.uint16, np.uint8)
    assert color[20, 20].tolist() == [224, 186, 162]
    assert depth[mask == 0].mean() == pytest.approx(1400, abs=2)
    assert set(np.unique(mask)) == set(range(8))
    info = yaml.safe_load((small_dataset / "cam2.yaml").read_text())
    K = [277.128, 0, 160, 0, 277.128, 120, 0, 0, 1]
    assert info["camera_matrix"]["data"] == pytest.approx(K, abs=0.001)


def test_workers_and_extensions_do_not_change_a_byte(tmp_path, uninterrupted):
    generate(tmp_path, samples=77, workers=3)
    assert generate(tmp_path, samples=1500, workers=2).made == 1423
    assert contents(tmp_path) == uninterrupted
    assert generate(tmp_path, samples=10).made == 0
    assert contents(tmp_path) == uninterrupted


def test_default_poses_are_free_and_uniform_inside_the_real_limits(builtin):
    q = prepare(load_config()).sampler.joints(range(3000))
    assert builtin.chain.within_limits(q).all()
    assert not any(map(CollisionChecker(builtin).contact, q))
    for joint in (0, 3, 5):  # Rejection barely depends on these.
        lower, upper = builtin.chain.limits[joint]
        assert stats.kstest(q[:, joint], "uniform", (lower, upper - lower)).pvalue > 0.01
    assert not np.isin(prepare(load_config(seed=1)).sampler.joints(range(3000)), q).all(1).any()


def test_the_thesis_preset_reproduces_the_published_statistics(builtin):
    q = prepare(load_config("thesis")).sampler.joints(range(10_000))
    xyz = builtin.chain.forward(q)[:, :3, 3]
    assert xyz.mean(axis=0) == pytest.approx([0.0583, 0.0002, 0.3139], abs=0.004)
    assert xyz.std(axis=0) == pytest.approx([0.1114, 0.1400, 0.1226], abs=0.003)
    assert xyz.max(axis=0) == pytest.approx([0.3525, 0.3509, 0.4721], abs=0.01)
    assert 1 - builtin.chain.within_limits(q).mean() == pytest.approx(0.35, abs=0.015)


def test_the_reference_renderer_makes_the_same_table_and_nearly_the_same_masks(
    tmp_path, small_dataset
):
    generate(tmp_path, samples=4, seed=3, labels="mask", renderer="pybullet", workers=2)
    assert rows(tmp_path) == rows(small_dataset)[:4]
    masks = [cv2.imread(str(f / "cam3_mask/sample_00003.png")) for f in (tmp_path, small_dataset)]
    assert (masks[0] != masks[1]).mean() < 0.001


def test_any_number_of_cameras(tmp_path):
    ring = [{"position_m": [np.cos(a), np.sin(a), 0.5], "width": 65 + a} for a in range(11)]
    generate(tmp_path, {"camera": {"height": 49}, "cameras": ring}, samples=2, labels=["depth"])
    assert cv2.imread(str(tmp_path / "cam11" / rows(tmp_path)[1]["img11"])).shape == (49, 75, 3)
    assert verify(tmp_path).passed


@pytest.mark.parametrize(
    ("whom", "stop", "status"),
    [
        (os.killpg, signal.SIGKILL, -9),
        (os.kill, signal.SIGKILL, -9),
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 130),
    ],
)
def test_a_stopped_run_resumes(tmp_path, uninterrupted, whom, stop, status):
    run = start("generate", "--out", tmp_path, *LONG_RUN)
    wait_until(lambda: len(rows(tmp_path)) > 100)
    whom(run.pid, stop)
    errors = run.communicate(timeout=60)[1]  # The pipes close only once the workers are gone.
    assert run.returncode == status
    assert "Traceback" not in errors
    assert_resumes(tmp_path, uninterrupted)


def test_a_killed_worker_is_reported_and_the_run_resumes(tmp_path, uninterrupted):
    run = start("generate", "--out", tmp_path, *LONG_RUN)
    wait_until(lambda: len(rows(tmp_path)) > 100)
    worker = subprocess.check_output(["pgrep", "-P", str(run.pid)]).split()[0]
    os.kill(int(worker), signal.SIGKILL)
    assert "A worker was killed" in run.communicate(timeout=60)[1]
    assert_resumes(tmp_path, uninterrupted)


def test_a_table_write_that_fails_halfway_leaves_whole_rows(tmp_path, uninterrupted):
    def fill_at_100_kb():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = parol6("generate", "--out", tmp_path, *LONG_RUN, preexec_fn=fill_at_100_kb)
    assert_refused(result, "datos_completos.csv", "free space")
    assert (tmp_path / "datos_completos.csv").read_text().endswith("\n")
    assert_resumes(tmp_path, uninterrupted)


def test_a_full_disk_under_an_image_stops_the_run_before_its_row(tmp_path, uninterrupted):
    def fill(done, _):
        if done == 0:
            (tmp_path / "cam2/sample_00700.png").symlink_to("/dev/full")

    with pytest.raises(Refusal, match=r"sample_00700\.png: No space left"):
        generate(tmp_path, samples=1500, workers=2, progress=fill)
    assert len(rows(tmp_path)) <= 700
    assert_resumes(tmp_path, uninterrupted)


def test_a_torn_row_and_lost_files_are_made_again(copy, small_dataset):
    table = copy / "datos_completos.csv"
    table.write_bytes(table.read_bytes() + b"12,sample_00012.png,samp")
    (copy / "cam1/sample_00012.png").write_bytes(b"partial")
    intact = (copy / "cam2/sample_00002.png").stat().st_mtime_ns
    (copy / "cam1/sample_00002.png").unlink()
    (copy / "cam3_depth/sample_00005.png").write_bytes(b"")
    assert generate(copy, samples=12, seed=3, labels="depth,mask").made == 2
    assert (copy / "cam2/sample_00002.png").stat().st_mtime_ns == intact
    assert contents(copy) == contents(small_dataset)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"seed": 4}, "seed 3, not 4"),
        ({"labels": "depth"}, "labels"),
        ({"renderer": "pybullet"}, "renderer fast, not pybullet"),
        ({"config": "thesis"}, "limits_rad.j1"),
        ({"config": {"camera": {"width": 322}}}, "cam1.width 320, not 322"),
    ],
)
def test_another_configuration_is_refused_and_the_dataset_untouched(copy, change, words):
    before = contents(copy)
    with pytest.raises(Refusal, match=words):
        generate(copy, **{"samples": 20, "seed": 3, "labels": "depth,mask"} | change)
    assert contents(copy) == before


@pytest.mark.parametrize(
    "name", ["notes.txt", "datos_completos.csv", "manifest.yaml", ".film.partial"]
)
def test_a_folder_that_holds_something_else_is_refused_and_untouched(tmp_path, name):
    (tmp_path / name).write_text("mine: yes\n")
    before = contents(tmp_path)
    assert_refused(parol6("generate", "--out", tmp_path), name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("resume_at", "words"), [(5, "line 5"), (99, "with 3 of its 12 rows")])
def test_an_edited_table_is_not_continued(copy, resume_at, words):
    table = copy / "datos_completos.csv"
    lines = table.read_text().splitlines(keepends=True)
    table.write_text("".join(lines[:4] + lines[resume_at:]))
    before = contents(copy)
    with pytest.raises(Refusal, match=f"{words}: the table was edited"):
        generate(copy, samples=20, seed=3, labels="depth,mask")
    assert contents(copy) == before


def test_a_run_in_progress_is_refused_and_undisturbed(tmp_path, uninterrupted):
    def intrude(done, _):
        if done == 64:
            results.append(parol6("generate", "--out", tmp_path))

    results = []
    generate(tmp_path, samples=1500, workers=2, progress=intrude)
    assert_refused(results[0], "Another run")
    assert contents(tmp_path) == uninterrupted


def test_too_little_disk_is_refused_before_any_writing(tmp_path):
    config = {"cameras": [{"position_m": [1, 0, 0.5], "width": 640, "height": 480}] * 64}
    with pytest.raises(Refusal, match=r"1,000,000 more need about .* MB free"):
        generate(tmp_path / "out", config, samples=1_000_000, labels="depth,mask")
    assert not (tmp_path / "out").exists()


def test_progress_is_plain_in_a_pipe_and_a_bar_on_a_terminal(tmp_path):
    plain = parol6("generate", "--samples", 40, cwd=tmp_path).stdout
    assert "Geometry: the built-in body" in plain
    assert "40/40 samples" in plain
    assert "\x1b" not in plain
    terminal, device = pty.openpty()
    command = [*PAROL6, "generate", "--samples", "80"]
    subprocess.run(command, cwd=tmp_path, stdout=device, env=os.environ | {"TERM": "xterm"})
    shown = os.read(terminal, 10_000).decode()
    assert "━" in shown
    assert "/s, 0:00:00 left" in shown


def test_the_window_changes_nothing_in_the_dataset(tmp_path, small_dataset):
    if not shutil.which("xvfb-run"):
        pytest.skip("needs xvfb-run")
    options = ["--samples", "12", "--seed", "3", "--labels", "depth,mask", "--gui"]
    subprocess.run(["xvfb-run", "-a", *PAROL6, "generate", "--out", tmp_path, *options], check=True)
    assert contents(tmp_path) == contents(small_dataset)


def test_a_window_without_a_display_is_refused(tmp_path):
    result = parol6("generate", "--gui", cwd=tmp_path, env=os.environ | {"DISPLAY": ""})
    assert_refused(result, "--gui")
    assert not list(Path(tmp_path).iterdir())


BARREL = {"d": [-0.28, 0.09, 0.002, -0.003, -0.01], "model": "plumb_bob"}


def hand_eye(path, eye=(0.6, -0.4, 0.5), aim=(0.15, 0.2, 0.2), lens=BARREL, **changes):
    row = to_xyz_quat(look_at(eye, aim, (0.1, 0, 1))).tolist()
    place = {"parent": "base_link", "child": "camera", "xyz": row[:3], "quat_xyzw": row[3:]}
    k = [300, 0, 205.5, 0, 303, 146.2, 0, 0, 1]
    result = {
        "mode": "eye_to_hand",
        "camera": place,
        "target": place | {"parent": "tool0"},
        "intrinsics": lens and {"width": 400, "height": 300, "k": k, **lens},
        "joint_offsets_rad": [0, 0.1, -0.1, 0.1, 0.2, 0],
    }
    path.write_text(yaml.safe_dump(result | changes))
    return path


def test_calibrated_cameras_give_depth_that_lies_on_the_labelled_arm(tmp_path, builtin):
    fisheye = {"d": [0.04, -0.01, 0.003, 0.0], "model": "equidistant"}
    files = [
        hand_eye(tmp_path / "a.yaml"),
        hand_eye(tmp_path / "b.yaml", (0.1, 0.7, 0.4), lens=fisheye),
    ]
    out, options = tmp_path / "data", [word for file in files for word in ("--calibration", file)]
    result = parol6("generate", "--out", out, "--samples", 6, "--labels", "depth,mask", *options)
    assert result.returncode == 0, result.stderr
    assert verify(out).passed
    assert not (out / "cam3").exists()
    manifest, row = yaml.safe_load((out / "manifest.yaml").read_text()), rows(out)[3]
    assert manifest["config"]["cameras"]["cam2"]["calibration"] == "b.yaml"
    T_base_links = builtin.chain.link_poses([float(row[f"j{n}"]) for n in range(1, 7)])
    for number, lens in enumerate((BARREL, fisheye), 1):
        info = yaml.safe_load((out / f"cam{number}.yaml").read_text())
        d = np.array(info["distortion_coefficients"]["data"])
        assert {"d": d.tolist(), "model": info["distortion_model"]} == lens
        depth, mask = (
            cv2.imread(str(out / f"cam{number}_{kind}" / row["img1"]), cv2.IMREAD_UNCHANGED)
            for kind in ("depth", "mask")
        )
        v, u = np.argwhere(mask)[::40].T
        undo = cv2.fisheye.undistortPoints if lens is fisheye else cv2.undistortPoints
        K = np.reshape(info["camera_matrix"]["data"], (3, 3)).astype(float)
        xy = undo(np.column_stack([u, v])[:, None].astype(float), K, d)[:, 0]
        points = np.column_stack([xy, np.ones(len(xy))]) * depth[v, u, None] / 1000
        points = transform(from_xyz_quat(manifest["cameras"][number - 1]["pose"]), points)
        assert len(points) > 50
        for point, link in zip(points, mask[v, u] - 1, strict=True):
            mesh = builtin.meshes[link]
            faces = transform(T_base_links[link], mesh.vertices)[mesh.faces]
            nearest = trimesh.triangles.closest_point(faces, np.tile(point, (len(faces), 1)))
            assert np.linalg.norm(nearest - point, axis=1).min() < 0.001


def test_a_calibrated_dataset_resumes_after_its_file_moved_but_not_after_it_changed(tmp_path):
    file, moved = hand_eye(tmp_path / "a.yaml"), tmp_path / "elsewhere"
    generate(tmp_path / "whole", samples=70, calibration=file, workers=2)
    generate(tmp_path / "data", samples=3, calibration=[file], workers=1)
    moved.mkdir()
    file.rename(moved / "a.yaml")
    (moved / "run.yaml").write_text("calibration: a.yaml")
    generate(tmp_path / "data", moved / "run.yaml", samples=70, workers=1)
    assert contents(tmp_path / "data") == contents(tmp_path / "whole")
    hand_eye(moved / "a.yaml", lens={"d": [-0.2, 0.09, 0, 0, 0]})
    with pytest.raises(Refusal, match=r"intrinsics\.d"):
        generate(tmp_path / "data", moved / "run.yaml", samples=80)


def test_the_promise_of_framing_follows_the_distortion(tmp_path):
    def promised(k1):
        file = hand_eye(tmp_path / "a.yaml", (0.9, 0, 0.5), (0, 0, 0.2), {"d": [k1, 0.1, 0, 0]})
        return prepare(load_config(calibration=file)).manifest.promises.wrist_in_frame

    assert (promised(-0.3), promised(2.0)) == (["cam1"], [])


@pytest.mark.parametrize(
    ("result", "config", "words"),
    [
        ({"mode": "eye_in_hand"}, {}, "on the wrist"),
        ({"lens": None}, {}, "no intrinsics"),
        ({"lens": {"d": [0.1, 0.2]}}, {}, "with 2 coefficients"),
        ({"lens": {"d": [-0.5, 0, 0, 0]}}, {}, "picture's corners"),
        ({"lens": BARREL | {"width": 9000}}, {}, "width"),
        ({"eye": (0.6, 0, -0.1)}, {}, "under the height of the base"),
        ({"eye": (2, 0, 0.5), "aim": (3, 0, 0.5)}, {}, "never see the arm"),
        ({}, {"renderer": "pybullet"}, "PyBullet cannot"),
        ({}, {"camera": {"width": 640}}, "camera.width"),
        ({}, {"cameras": [{}]}, "already gives"),
    ],
)
def test_a_calibration_that_cannot_be_drawn_is_refused(tmp_path, result, config, words):
    file = hand_eye(tmp_path / "a.yaml", **result)
    with pytest.raises(Refusal, match=words):
        generate(tmp_path / "data", config, samples=2, calibration=[file])
    assert not (tmp_path / "data").exists()
