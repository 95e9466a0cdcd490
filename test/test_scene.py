from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks import accuracy
from parol6_core.arm.mesh import Mesh
from parol6_core.camera import Camera, View
from parol6_core.camera_settings import published_cameras
from parol6_core.poses import inverse, look_at, pose, transform
from parol6_sim.render import stock, texture
from parol6_sim.render.optics import optics_of
from parol6_sim.render.scene import (
    Light,
    Material,
    Room,
    Scene,
    SceneRenderer,
    Sensor,
    Thing,
    printed_sheet,
)

LENSES = {
    "pinhole": ((), "plumb_bob"),
    "barrel": ((-0.28, 0.09, 0.002, -0.003, -0.01), "plumb_bob"),
    "pincushion": ((0.15, -0.05, 0.0, 0.0), "plumb_bob"),
    "rational": (
        (0.4, -0.1, 0.001, 0.002, 0.01, 0.6, -0.05, 0.02, 0.003, -0.001, 0.002, 0.001, 0.02, -0.03),
        "rational_polynomial",
    ),
    "fisheye": ((0.04, -0.01, 0.003, 0.0), "equidistant"),
}
Q = np.array([0.3, 0.2, -0.4, 0.5, 0.6, 0.1])
AWAY = np.array([3.0, 0.0, 0.0])  # Far from the arm.
WHITE = Material(roughness=1.0)


def mesh_of(shape):
    return Mesh(np.array(shape.vertices), np.array(shape.faces))


def at(*xyz):
    return pose(np.eye(3), xyz)


def speckle(seed, shape=(32, 32, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


CUBE = mesh_of(trimesh.creation.box((1, 1, 1)))
BALL = mesh_of(trimesh.creation.icosphere(1, 0.5))


@pytest.fixture(scope="module")
def renderer(builtin):
    return SceneRenderer(builtin)


def view_of(lens="pinhole", eye=(0.7, -0.5, 0.5), aim=(0, 0, 0.2), size=(200, 150), near=0.01):
    width, height = size
    centre = width / 2 - 3.3, height / 2 + 2.1
    camera = Camera(width, height, 0.75 * width, 0.76 * width, *centre, *LENSES[lens])
    return View(camera, look_at(eye, aim, (0.1, 0.0, 1.0)), near, 20.0)


def opencv_pixels(camera, points):
    project = cv2.fisheye.projectPoints if camera.model == "equidistant" else cv2.projectPoints
    zero, d = np.zeros(3), np.array(camera.coefficients)
    return project(np.array(points, float).reshape(-1, 1, 3), zero, zero, camera.K, d)[0][:, 0]


def opencv_rays(camera, shift=(0.0, 0.0)):
    v, u = np.mgrid[: camera.height, : camera.width]
    pixels = np.stack([u, v], axis=-1).reshape(-1, 1, 2) + np.array(shift, float)
    d, stop = np.array(camera.coefficients), (cv2.TERM_CRITERIA_COUNT, 100, 0)
    if camera.model == "equidistant":
        xy = cv2.fisheye.undistortPoints(pixels, camera.K, d)
    else:
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # Merged in 5.
        xy = undistort(pixels, camera.K, d, R=None, P=None, criteria=stop)
    return np.column_stack([xy[:, 0], np.ones(len(xy))])


def cast(things, view, rays):
    """The depth and the label that each ray meets, on the things' fronts and on the floor."""
    T = view.T_base_camera
    w, labels = np.maximum(-(rays @ T[2, :3]) / T[2, 3], 0), np.zeros(len(rays), int)
    w[w < 1 / view.far] = 0
    for thing in things:
        vertices = transform(inverse(T) @ thing.T_base_thing, thing.mesh.vertices * thing.scale)
        for corners in vertices[thing.mesh.faces]:
            if np.linalg.det(corners) < 0:
                a, b, c = np.linalg.inv(corners).T @ rays.T  # Barycentric, divided by depth.
                hit = (a >= 0) & (b >= 0) & (c >= 0) & (a + b + c > w) & (a + b + c < 1 / view.near)
                w[hit], labels[hit] = (a + b + c)[hit], thing.label
    return np.divide(1, w, out=np.zeros_like(w), where=w > 0), labels


def busy_scene(seed=0):
    things = [
        Thing(CUBE, at(0.25, 0.1, 0.04), Material(texture=speckle(seed)), 8, (0.08, 0.1, 0.08)),
        Thing(BALL, at(0.2, -0.2, 0.05), Material((0.9, 0.6, 0.2), 0.3), 9, (0.1, 0.1, 0.1)),
        printed_sheet(speckle(seed + 1), (0.1, 0.1), pose(np.diag([1, -1, -1]), (0.3, 0, 0)), 10),
    ]
    lights = [Light((1, 0.3, 1), 0.4), Light((-0.2, -1, 1.5), 0.3, (1, 0.8, 0.6), distance_m=1.5)]
    floor, room = Material(texture=speckle(seed + 2), texture_m=1.0), Room(Material((0.7,) * 3))
    return Scene(Q, things, floor=floor, room=room, lights=lights, fill=0.1)


@pytest.mark.parametrize("lens", LENSES)
def test_each_pixels_ray_projects_onto_that_pixel(lens):
    camera = view_of(lens).camera
    x, y = optics_of(camera).rays
    v, u = np.mgrid[: camera.height + 1, : camera.width + 1]
    pixels = opencv_pixels(camera, np.stack([x, y, np.ones_like(x)], axis=-1))
    assert np.abs(pixels - np.column_stack([u.ravel(), v.ravel()])).max() < 0.002


@pytest.mark.parametrize("lens", LENSES)
def test_depth_and_mask_are_those_of_the_ray_through_the_pixels_centre(renderer, lens):
    """The table passes under the camera, and the near plane cuts the last thing."""
    rng, eye = np.random.default_rng(1), AWAY + np.array([0, 0, 0.3])
    view = view_of(lens, eye, AWAY + np.array([0.6, 0, 0.1]), near=0.06)
    places = [*rng.uniform((0.2, -0.3, -0.2), (0.6, 0.3, 0.05), (8, 3)), (0.07, 0.03, -0.02)]
    things = [
        Thing(
            (CUBE, BALL)[i % 2],
            pose(Rotation.random(random_state=i).as_matrix(), eye + place),
            WHITE,
            20 + i,
            tuple(rng.uniform(0.03, 0.12 if i < 8 else 0.04, 3)),
        )
        for i, place in enumerate(places)
    ]
    things.append(Thing(CUBE, at(*AWAY + np.array([0, 0, 0.05])), WHITE, 255, (1.5, 0.7, 0.05)))
    shifts = [(0, 0), (0.04, 0.04), (-0.04, 0.04), (0.04, -0.04), (-0.04, -0.04)]
    casts = [cast(things, view, opencv_rays(view.camera, shift)) for shift in shifts]
    depths, labels = 1000 * np.array([c[0] for c in casts]), np.array([c[1] for c in casts])
    assert depths[0][depths[0] > 0].min() < 61
    for samples in (1, 2, 3):
        frame = renderer.render(Scene(Q, things), view, Sensor(samples, blur_px=1.0, noise=5.0))
        depth, mask = frame.depth.ravel(), frame.mask.ravel()
        assert (mask == labels).any(axis=0).all()
        assert (mask == labels[0]).mean() > 0.9995
        assert ((depth > depths.min(axis=0) - 0.6) & (depth < depths.max(axis=0) + 0.6)).all()


def test_the_arm_matches_pybullet_also_from_a_wrist_camera(builtin, renderer):
    T_base_camera = builtin.chain.forward(Q, "tool0") @ look_at(
        (0.06, 0, -0.03), (0, 0, 0.1), (1, 0, 0)
    )
    views = [published_cameras()[0].view, replace(view_of(), T_base_camera=T_base_camera)]
    for view, theirs in zip(
        views, accuracy.frames("pybullet", builtin, views, Q[None]), strict=True
    ):
        ours, arm = renderer.render(Scene(Q), view, Sensor(2)), theirs.mask > 0
        assert arm.sum() > 1000
        assert (ours.mask == theirs.mask)[arm | (ours.mask > 0)].mean() > 0.99
        assert np.percentile(np.abs(ours.depth.astype(int) - theirs.depth)[arm], 98) <= 1


def test_the_default_scene_is_the_fast_renderers(builtin, renderer):
    view = published_cameras()[0].view
    [fast], ours = (
        accuracy.frames("fast", builtin, [view], Q[None]),
        renderer.render(Scene(Q), view),
    )
    assert (ours.mask == fast.mask).mean() > 0.9999
    assert (np.abs(ours.depth.astype(int) - fast.depth) <= 1).mean() > 0.9999
    assert np.abs(ours.color.astype(int) - fast.color)[120:].mean() < 10


@pytest.mark.parametrize(
    ("lens", "tilt_deg", "distance"),
    [("pinhole", 0, 0.35), ("barrel", 55, 0.6), ("rational", 55, 0.35), ("fisheye", 25, 0.6)],
)
def test_a_boards_corners_lie_where_opencv_projects(renderer, lens, tilt_deg, distance):
    board = cv2.aruco.CharucoBoard((5, 7), 0.03, 0.022, cv2.aruco.getPredefinedDictionary(0))
    image = np.pad(board.generateImage((750, 1050)), 50, constant_values=255)
    sheet, rng = printed_sheet(image, (0.17, 0.23), np.eye(4)), np.random.default_rng(2)
    view, errors = view_of(lens, (3, 0, 1), (4, 0, 0.8), (1280, 720)), []
    for first, last in rng.uniform(0, 360, (4, 2)):
        R = Rotation.from_euler("zxz", (first, tilt_deg, last), degrees=True).as_matrix()
        T = pose(R, (*rng.uniform(-0.02, 0.02, 2), distance) - R @ (0.085, 0.115, 0))
        scene = Scene(Q, [replace(sheet, T_base_thing=view.T_base_camera @ T)])
        grey = renderer.render(scene, view, Sensor(2, 0.7, 1.0), (), rng).color[..., 1].copy()
        corners, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(grey)
        # Some releases of that detector are half a pixel off, and cornerSubPix is not.
        corners = cv2.cornerSubPix(grey, corners, (3, 3), (-1, -1), (3, 50, 1e-4)).reshape(-1, 2)
        points = board.getChessboardCorners()[ids.ravel()] + (0.01, 0.01, 0)
        errors.extend(corners - opencv_pixels(view.camera, transform(T, points)))
    assert len(errors) > 80
    assert np.abs(np.mean(errors, axis=0)).max() < 0.02
    assert np.std(errors) < 0.07


@pytest.mark.parametrize("lens", ["pinhole", "barrel"])
def test_a_sheet_shows_its_colours_on_the_surface_it_lies_in_and_has_a_blank_back(renderer, lens):
    image = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (0, 0, 0)]], np.uint8)
    T = pose(np.diag([1, -1, -1]), (2.9, 0.1, 0.2))
    table = Thing(CUBE, at(3, 0, 0.1), WHITE, 8, (0.5, 0.5, 0.2))
    sheet, view = printed_sheet(image, (0.2, 0.2), T, 9), view_of(lens, (3, -0.4, 0.5), (3, 0, 0.2))
    frame, alone = (renderer.render(Scene(Q, things), view) for things in ([table, sheet], [sheet]))
    assert ((frame.mask == 9) == (alone.mask == 9)).all()
    middles = transform(
        inverse(view.T_base_camera) @ T, [(0.05, 0.05, 0), (0.15, 0.05, 0), (0.05, 0.15, 0)]
    )
    u, v = np.rint(opencv_pixels(view.camera, middles)).astype(int).T
    assert ((frame.color[v, u] > 100) == np.eye(3)).all()
    back = renderer.render(Scene(Q, [sheet]), view_of(lens, (3, -0.3, 0.02), (3, 0, 0.2)))
    assert np.ptp(back.color[back.mask == 9]) < 30


@pytest.mark.parametrize("samples", [2, 3, 4, 5])
def test_anti_aliasing_approaches_the_mean_of_a_finer_picture(renderer, samples):
    scene, view = (
        replace(busy_scene(), floor=WHITE, lights=[Light(shadows=False)]),
        view_of("barrel"),
    )
    scene, c = replace(scene, things=scene.things[1:2]), view.camera
    fine = replace(
        c, width=1000, height=750, fx=5 * c.fx, fy=5 * c.fy, cx=5 * c.cx + 2, cy=5 * c.cy + 2
    )
    picture = renderer.render(scene, replace(view, camera=fine)).color
    mean = picture.reshape(150, 5, 200, 5, 3).mean(axis=(1, 3))
    plain, smooth = (renderer.render(scene, view, Sensor(n)).color - mean for n in (1, samples))
    assert smooth.std() < plain.std() * (0.6 if samples == 2 else 0.4)


def test_a_texture_sticks_to_its_thing_and_fades_to_its_mean_far_away(renderer):
    squares = (np.indices((64, 64)).sum(axis=0) // 2 % 2 * 255).astype(np.uint8)
    thing = Thing(CUBE, at(3, 0, 0.5), Material(texture=speckle(0, (8, 8, 3))), 8, (0.2, 0.3, 0.1))
    view = view_of(eye=(3.3, -0.3, 0.8), aim=(3, 0, 0.5))
    move = pose(Rotation.from_euler("z", 1).as_matrix(), (0.3, 0.2, 0.1))
    first, second = (
        renderer.render(
            Scene(Q, [replace(thing, T_base_thing=T @ thing.T_base_thing)], floor=None, lights=()),
            replace(view, T_base_camera=T @ view.T_base_camera),
        )
        for T in (np.eye(4), move)
    )
    assert first.color[first.mask == 8].std() > 20
    assert np.abs(first.color.astype(int) - second.color)[first.mask == 8].max() <= 2
    floors = [Material(texture=squares), Material((0.5,) * 3)]
    view = view_of(eye=(3, 0, 2), aim=(5, 0, 0))
    patterned, grey = (renderer.render(Scene(Q, floor=floor), view).color for floor in floors)
    assert np.abs(patterned.astype(int) - grey).max() <= 3


def test_shadows_fall_where_the_light_is_blocked(renderer):
    centre, to_light = np.array([0.3, -0.25, 0.2]), np.array([-0.5, 0.4, 1.0])
    ball = Thing(mesh_of(trimesh.creation.icosphere(3, 0.08)), at(*centre), WHITE, 8)
    view = view_of("barrel", (0.9, -0.6, 0.7), (0.35, -0.3, 0), (320, 240))
    lit, shaded = (
        renderer.render(
            Scene(Q, [ball], lights=[Light(to_light, shadows=on)], floor=WHITE, fill=0), view
        )
        for on in (False, True)
    )
    points = transform(
        view.T_base_camera, opencv_rays(view.camera) * lit.depth.reshape(-1, 1) / 1000
    )
    direction = to_light / np.linalg.norm(to_light)
    miss = np.linalg.norm(np.cross(points - centre, direction), axis=1)
    darker, mask = (lit.color.astype(int) - shaded.color)[..., 0].ravel(), lit.mask.ravel()
    assert (darker[(mask == 0) & (miss < 0.07)] > 80).all()
    assert (darker[(mask == 0) & (miss > 0.09) & (miss < 0.12)] == 0).all()
    assert darker[mask == 8].max() < 20  # The ball does not speckle itself.


def test_several_views_at_once_are_those_drawn_one_by_one(renderer):
    ball = Thing(mesh_of(trimesh.creation.icosphere(3, 0.08)), at(0.3, -0.25, 0.2), WHITE, 8)
    scene = Scene(Q, [ball], lights=[Light((-0.5, 0.4, 1)), Light((0.5, 0, 1))])
    sizes = [(320, 240), (320, 240), (160, 120), (320, 240)]
    views = [view_of("barrel", (0.9, n / 4, 0.7), (0, 0, 0), size) for n, size in enumerate(sizes)]
    sensors = [Sensor(samples=n + 1) for n in range(4)]
    frames = renderer.render_all(scene, views, sensors)
    for frame, view, sensor in zip(frames, views, sensors, strict=True):
        alone = renderer.render(scene, view, sensor)
        for kind in ("color", "depth", "mask"):
            assert np.array_equal(getattr(frame, kind), getattr(alone, kind))


def test_a_stretched_mesh_is_lit_as_the_same_shape_would_be(renderer):
    wedge = Mesh(np.eye(3) * (1, -1, 1), np.array([(0, 2, 1)]))
    scale, view = (0.3, 0.1, 0.2), view_of(eye=(3.4, -0.4, 0.7), aim=(3, 0, 0.4))
    scaled = Thing(wedge, at(3, 0, 0.4), Material((0.7,) * 3), 8, scale)
    built = Thing(Mesh(wedge.vertices * scale, wedge.faces), at(3, 0, 0.4), scaled.material, 8)
    first, second = (renderer.render(Scene(Q, [thing]), view).color for thing in (scaled, built))
    assert (np.abs(first.astype(int) - second) <= 1).mean() > 0.999


def test_the_room_and_the_floor_have_their_true_depth(renderer):
    view, room = (
        view_of("barrel", (0.5, 0.5, 0.6), (2, 0.9, 0.7)),
        Room(WHITE, (-1, 2), (-0.2, 1.5), 1.4, 0.3),
    )
    frame = renderer.render(Scene(Q, room=room, floor_z=-0.1), view)
    points = transform(
        view.T_base_camera, opencv_rays(view.camera) * frame.depth.reshape(-1, 1) / 1000
    )
    points = Rotation.from_euler("z", -0.3).apply(points)
    gaps = np.hstack([points - (-1, -0.2, -0.1), (2, 1.5, 1.4) - points])
    assert np.abs(gaps.min(axis=1)).max() < 0.001
    assert len(set(gaps.argmin(axis=1))) >= 3


def test_a_picture_fills_the_background_and_has_no_depth(renderer):
    picture = speckle(0, (150, 260, 3))
    frame = renderer.render(Scene(Q, floor=None, background=picture), view_of())
    behind = frame.mask == 0
    assert (frame.color == picture[:, 30:230])[behind].all()
    assert not frame.depth[behind].any()


def test_where_a_lens_folds_nothing_is_drawn_and_nothing_comes_back_into_the_picture(renderer):
    view = view_of(eye=(3, 0, 0.5), aim=(4, 0, 0))
    view = replace(view, camera=replace(view.camera, d=(-0.35, 0.0, 0.0, 0.0)))
    ghost = np.array([0.75, 0.0, 0.5])
    assert 0 < opencv_pixels(view.camera, ghost)[0, 0] < 200
    assert not view.camera.sees(ghost)
    thing = Thing(CUBE, view.T_base_camera @ at(*ghost / 2), WHITE, 8, (0.02,) * 3)
    frame = renderer.render(Scene(Q, [thing]), view, Sensor(2))
    assert not frame.mask.any()
    assert frame.depth[-1, 0] == frame.color[-1, 0].max() == 0
    assert frame.depth[60:120, 50:150].all()


@pytest.mark.parametrize(
    "change",
    [
        {"links": [Material((0.6, 0.2, 0.2))] * 7},
        {"links": [Material((0.6,) * 3, roughness=0.2)] * 7},
        {"links": [Material((0.6,) * 3, metalness=1.0)] * 7},
        {"links": [Material((0.6,) * 3, texture=speckle(0))] * 7},
        {"floor": WHITE},
        {"room": None},
        {"ambient": (0.2, 0.3, 0.4)},
        {"lights": [Light()]},
    ],
)
def test_the_look_changes_the_colours_and_not_the_mask(renderer, change):
    before, after = (
        renderer.render(s, view_of()) for s in (busy_scene(), replace(busy_scene(), **change))
    )
    assert (np.abs(before.color.astype(int) - after.color) > 3).sum() > 100
    assert (before.mask == after.mask).all()


def test_the_sensor_has_the_stated_blur_exposure_and_noise(renderer):
    scene, view = Scene(Q, floor=None, background=speckle(0, (150, 200, 3)) // 4 + 64), view_of()
    clean = renderer.render(scene, view).color.astype(float)
    blurred, darker, noisy = (
        renderer.render(scene, view, sensor).color
        for sensor in (Sensor(blur_px=1.3), Sensor(exposure=0.5), Sensor(noise=4.0))
    )
    expected = cv2.GaussianBlur(clean, (0, 0), 1.3, borderType=cv2.BORDER_REPLICATE)
    assert np.abs(blurred - expected).max() < 0.7
    assert np.abs(darker - clean / 2).max() <= 1
    noise = noisy - clean
    assert (noise.mean(), noise.std()) == pytest.approx((0, 4), abs=0.05)
    for axis in range(3):
        assert abs((noise * np.roll(noise, 1, axis)).mean()) < 0.2


def test_measured_depth_has_noise_and_holes_beside_the_clean_label(renderer):
    scene, view = busy_scene(), view_of(size=(320, 240))
    clean = renderer.render(scene, view)
    assert (clean.measured_depth == clean.depth).all()
    frame = renderer.render(scene, view, Sensor(depth_noise_m=0.005, depth_holes=0.1))
    assert (frame.depth == clean.depth).all()
    kept = frame.measured_depth > 0
    assert kept.mean() == pytest.approx(0.9, abs=0.01)
    errors = (frame.measured_depth.astype(int) - frame.depth) / (frame.depth / 1000) ** 2
    assert (errors[kept].mean(), errors[kept].std()) == pytest.approx((0, 5), abs=0.15)
    view = view_of(eye=(0.3, 0, 0.9), aim=(0.1, 0, 0))
    frame = renderer.render(scene, view, Sensor(depth_edge_holes=1.0))
    lost = frame.measured_depth == 0
    assert lost.sum() > 100
    assert cv2.dilate(frame.mask, np.ones((3, 3)))[lost].all()


def test_a_picture_does_not_depend_on_what_came_before_and_memory_is_bounded(builtin, monkeypatch):
    monkeypatch.setattr(texture, "_ATLAS_WORDS", 4000)
    monkeypatch.setattr(stock, "_MAX_MESHES", 4)
    renderer, scene = SceneRenderer(builtin), busy_scene()
    sensor = Sensor(2, 0.6, 2.0, 1.1, 0.002, 0.02, 0.5)

    def shot():
        frame = renderer.render(scene, view_of("barrel"), sensor, rng=np.random.default_rng(5))
        return [image.tobytes() for image in vars(frame).values()]

    first = shot()
    for seed, lens in enumerate([*LENSES] * 2):
        renderer.render(busy_scene(seed + 9), view_of(lens, size=(90 + 70 * seed, 99)), Sensor(3))
        assert shot() == first
    assert len(renderer._stock._known) <= 4
    assert len(renderer._atlas.words) < 20_000


def test_what_was_prepared_cannot_be_changed_and_bad_input_is_an_error(renderer):
    scene = busy_scene()
    renderer.render(scene, view_of())
    for array in (scene.things[0].mesh.vertices, scene.floor.texture):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    broken = Mesh(CUBE.vertices, CUBE.faces + 1)
    for thing in (Thing(broken, np.eye(4), WHITE), Thing(CUBE, at(np.nan, 0, 0), WHITE)):
        with pytest.raises(ValueError, match="finite"):
            renderer.render(Scene(Q, [thing]), view_of())
    with pytest.raises(ValueError, match=r"0\.\.255"):
        Thing(CUBE, np.eye(4), WHITE, 256)
    with pytest.raises(ValueError, match="uint8"):
        Material(texture=np.ones((4, 4, 3)))
