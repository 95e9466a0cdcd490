import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import accuracy
from parol6_core.arm.mesh import Mesh
from parol6_core.camera_settings import CameraSettings, published_cameras
from parol6_sim.render import fast
from parol6_sim.render.floor import empty_scene
from parol6_sim.render.raster import DEPTH_SCALE, FACE_BITS, Lens, draw
from parol6_sim.render.simplify import simplified

VIEWS = [camera.view for camera in published_cameras()]
OFF_CENTRE = CameraSettings(
    position_m=(0.7, 0.5, 0.5), width=333, height=251, fx=300, fy=270, cx=141.3, cy=142.8
).view


def rasterise(vertices, faces, lens, shape):
    keys = np.zeros(shape, np.int64)
    whole = np.array([[0, len(vertices), 0, len(faces)]])
    arrays = np.array(vertices, np.float32).T.copy(), np.array(faces, np.uint32)
    left, top, right, bottom = draw(keys, *arrays, whole, np.eye(4)[None], lens)
    assert keys[top:bottom, left:right].astype(bool).sum() == keys.astype(bool).sum()
    return (keys >> FACE_BITS) / DEPTH_SCALE


def test_silhouettes_links_and_depth_match_pybullet(body):
    q = accuracy.random_joints(body, 6)
    ours, theirs = (accuracy.frames(r, body, [*VIEWS, OFF_CENTRE], q) for r in ("fast", "pybullet"))
    assert accuracy.silhouette_ious(ours, theirs).min() > 0.99
    assert np.percentile(accuracy.depth_errors_mm(ours, theirs), 95) <= 1
    for a, b in zip(ours, theirs, strict=True):
        assert (a.mask == b.mask)[b.mask > 0].mean() > 0.99
        floor = (b.mask == 0) & (b.depth > 0) & (b.depth < 3000)
        assert np.percentile(np.abs(a.depth.astype(int) - b.depth)[floor], 95) <= 1
        assert np.median(np.abs(a.color.astype(int) - b.color)[floor]) == 0


@pytest.mark.parametrize("renderer", ["fast", "pybullet"])
@pytest.mark.parametrize("view", [VIEWS[0], OFF_CENTRE])
def test_images_sit_where_opencv_projects(renderer, view):
    assert accuracy.mean_shift_px(renderer, view, poses=80) < 0.05


@given(st.integers(0, 2**32))
def test_triangles_match_ray_casting_also_across_the_near_plane(seed):
    corners = np.random.default_rng(seed).uniform((-1, -1, -0.5), (1, 1, 2), (3, 3))
    corners = corners.astype(np.float32).astype(float)
    w = rasterise(corners, [[0, 1, 2], [0, 2, 1]], Lens(30.0, 25.0, 21.3, 14.1, 0.4), (32, 48))
    v, u = np.mgrid[:32, :48]
    rays = np.stack([(u - 21.3) / 30, (v - 14.1) / 25, np.ones_like(u)], axis=-1)
    weights = rays @ np.linalg.inv(corners)  # Barycentric coordinates, divided by depth.
    hit = (weights > 0).all(axis=-1) & (weights.sum(axis=-1) < 1 / 0.4)
    assert w == pytest.approx(np.where(hit, weights.sum(axis=-1), 0), abs=1e-6)


def test_faces_that_meet_on_pixel_centres_leave_no_gaps():
    y, x = np.mgrid[-2:21:2, -2:21:2]
    vertices = np.column_stack([x.ravel(), y.ravel(), np.ones(x.size)])
    cells = [row * 12 + column for row in range(11) for column in range(11)]
    faces = [face for i in cells for face in ([i, i + 12, i + 1], [i + 1, i + 12, i + 13])]
    assert (rasterise(vertices, faces, Lens(1.0, 1.0, 0.0, 0.0, 0.1), (16, 16)) == 1).all()


def test_the_near_plane_cuts_the_arm(builtin):
    place = {"position_m": (0.35, -0.1, 0.36), "look_at_m": (0, 0, 0.25)}
    views = [CameraSettings(**place, near_m=near).view for near in (0.01, 0.2)]
    whole, cut = accuracy.frames("fast", builtin, views, np.zeros((1, 6)))
    assert whole.depth[whole.mask > 0].min() < 150
    assert cut.depth[cut.mask > 0].min() == 200
    beyond = whole.depth > 205
    assert (cut.mask == whole.mask)[beyond].mean() > 0.999


def test_levels_of_detail_change_almost_no_pixel(cad, monkeypatch):
    close = CameraSettings(position_m=(0.4, 0.4, 0.4), width=960, height=720).view
    scene = (cad, [*VIEWS, close], accuracy.random_joints(cad, 8))
    coarse = accuracy.frames("fast", *scene)
    monkeypatch.setattr(fast, "MAX_ERROR_PX", 0.0)
    finest = accuracy.frames("fast", *scene)
    assert accuracy.silhouette_ious(coarse, finest).mean() > 0.999
    assert (accuracy.depth_errors_mm(coarse, finest) > 2).mean() < 0.001


def test_simplification_stays_within_its_tolerance():
    sphere = trimesh.creation.icosphere(subdivisions=5, radius=0.05)
    counts = [len(sphere.faces)]
    tolerances = [1e-4, 3e-4, 1e-3]
    levels = simplified(Mesh(np.array(sphere.vertices), np.array(sphere.faces)), tolerances)
    for tolerance, (faces, _) in zip(tolerances, levels, strict=True):
        points = trimesh.Trimesh(sphere.vertices, faces).triangles_center
        assert 0.05 - np.linalg.norm(points, axis=1).min() < 1.5 * tolerance
        counts.append(len(faces))
    assert counts == sorted(counts, reverse=True)
    assert counts[-1] < counts[0] / 20


def test_a_cylinder_is_shaded_smoothly(builtin):
    view = CameraSettings(position_m=(0.4, 0, 0.035), look_at_m=(0, 0, 0.035), hfov_deg=20).view
    [frame] = accuracy.frames("fast", builtin, [view], np.zeros((1, 6)))
    across_the_column = frame.color[120, 60:260, 0].astype(int)
    assert (frame.mask[120, 60:260] == 1).all()
    assert np.ptp(across_the_column) > 20
    assert np.abs(np.diff(across_the_column)).max() <= 1


def test_the_floor_is_the_mean_of_a_finer_image():
    coarse = published_cameras()[0].resolved()
    size = {"width": 2560, "height": 1920, "fx": coarse.fx * 8, "fy": coarse.fy * 8}
    fine = coarse.model_copy(update=size | {"cx": coarse.cx * 8 + 3.5, "cy": coarse.cy * 8 + 3.5})
    averaged = empty_scene(fine.view)[0].reshape(240, 8, 320, 8, 3).mean(axis=(1, 3))
    distant = slice(26, 60)
    error = np.abs(empty_scene(coarse.view)[0] - averaged)[distant].mean()
    unfiltered = np.abs(empty_scene(fine.view)[0][4::8, 4::8] - averaged)[distant].mean()
    assert error < unfiltered / 3
