"""The dataset class, its splits, and point clouds."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from exported import project, stored, truth, write_capture

from parol6_capture.point_cloud import point_cloud
from parol6_capture.rays import image_rays
from parol6_capture.reader import open_dataset
from parol6_capture.splits import BETWEEN_SPLITS, NEAR_COPY_RAD, assign_splits, parse_shares
from parol6_capture.training import TrainingSet
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_sim import generate
from parol6_sim.redraw import load_model

BENT = {"randomize": {"cameras": True, "distortion": {"k1": [-0.15, -0.14]}}}


@pytest.fixture(scope="module")
def bent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bent") / "data"
    generate(folder, BENT, samples=3, labels="depth,mask", workers=1)
    return folder


def test_items_are_the_stored_images_and_labels_and_stack(bent):
    items = TrainingSet(bent, points="camera")
    assert len(list(items)) == len(items) == 9
    for name in items[0]:
        batch = np.stack([items[n][name] for n in (0, np.int64(4), -1)])
        assert batch.dtype in (np.uint8, np.int64, np.float32)
    item, (_, points, pixels, states) = items[5], truth(bent, 1, "cam3")
    assert all(a.flags.writeable and min(a.strides, default=1) > 0 for a in item.values())
    assert (item["id"], item["camera"]) == (1, 2)
    assert np.array_equal(item["color"], stored(bent, 1, "cam3")[..., ::-1])
    assert np.allclose(item["depth"], stored(bent, 1, "cam3_depth") / 1000)
    assert np.allclose(np.nan_to_num(item["points"][..., 2]), item["depth"])
    assert item["keypoints_3d"] == pytest.approx(points, abs=1e-6)
    assert item["keypoints_2d"][states > 0] == pytest.approx(pixels[states > 0], abs=0.01)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_same_items(bent, method):
    items = TrainingSet(bent, cameras=[1])
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        np.testing.assert_equal(pool.submit(items.__getitem__, 2).result(), items[2])


def test_the_default_dataset_has_keypoints_and_with_a_model_boxes(tmp_path):
    generate(tmp_path, samples=2, workers=1)
    plain = TrainingSet(tmp_path)[4]
    drawn = pickle.loads(pickle.dumps(TrainingSet(tmp_path, model=load_model)))[4]
    assert set(drawn) - set(plain) == {"keypoint_states", "box", "oriented_box", "jaw_m"}
    assert plain["keypoints_2d"] == pytest.approx(drawn["keypoints_2d"])
    for options in (
        {"split": "valid"},
        {"cameras": [3]},
        {"images": ["depth"]},
        {"points": "base"},
    ):
        with pytest.raises(Refusal):
            TrainingSet(tmp_path, **options)


def test_splits_have_their_shares_and_never_move(small_dataset):
    many = replace(open_dataset(small_dataset), ids=np.arange(50_000.0))
    splits = assign_splits(many, "70,20,10")
    assert np.bincount(splits) / len(splits) == pytest.approx([0.7, 0.2, 0.1], abs=0.01)
    assert np.array_equal(
        assign_splits(replace(many, ids=many.ids[7::3]), (0.7, 0.2, 0.1)), splits[7::3]
    )
    assert splits[:12].tolist() == [1, 0, 0, 2, 0, 0, 0, 1, 0, 2, 0, 1]
    with pytest.raises(Refusal, match="repeated"):
        assign_splits(replace(many, ids=np.array([0.0, 1, 1])))


@pytest.mark.parametrize("shares", ["", "80,10", "80,10,5,5", "110,-10", "nan", "most"])
def test_other_shares_are_refused(shares):
    with pytest.raises(Refusal, match="add up to 100"):
        parse_shares(shares)


def test_neighbours_in_a_video_never_straddle_splits(tmp_path):
    times = np.arange(600) / 5
    q = np.zeros((600, 6))
    q[:, 0] = np.sin(np.minimum(times, 40) / 3 + np.maximum(times - 70, 0) / 3)  # With a rest.
    splits = assign_splits(open_dataset(write_capture(tmp_path / "all", q, times)), "50,50")
    kept = np.flatnonzero(splits != BETWEEN_SPLITS)
    changes = np.diff(splits[kept]) != 0
    assert 0 < changes.sum() < 12
    assert (np.abs(np.diff(q[kept, 0]))[changes] > NEAR_COPY_RAD).all()
    assert len(set(splits[200:350]) - {BETWEEN_SPLITS}) <= 1
    begun = open_dataset(write_capture(tmp_path / "begun", q[:230], times[:230]))
    assert np.array_equal(assign_splits(begun, "50,50"), splits[:230])


def test_stills_are_split_one_by_one(small_dataset, tmp_path):
    made = open_dataset(small_dataset)
    stills = open_dataset(write_capture(tmp_path, made.q, range(12)))
    assert np.array_equal(assign_splits(stills, "50,50"), assign_splits(made, "50,50"))


@pytest.mark.parametrize(
    ("d", "model"),
    [
        ((-0.35, 0.12, 0.003, -0.002, 0), "plumb_bob"),
        ((0.6, 0.3, 0, 0, 0), "plumb_bob"),
        ((-0.05, 0.01, 0.001, 0, 0), "plumb_bob"),
        ((2.0, 0.5, 0, 0, 0.01, 2.3, 1.0, 0.05), "rational_polynomial"),
        ((0.05, -0.01, 0, 0), "equidistant"),
    ],
)
def test_rays_project_to_their_pixels(d, model):
    camera, zero = Camera(80, 60, 55.0, 56.0, 41.0, 28.0, d, model), np.zeros(3)
    opencv = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = opencv(image_rays(camera).reshape(-1, 1, 3).copy(), zero, zero, camera.K, np.array(d))[
        0
    ]
    assert np.abs(pixels[:, 0] - np.argwhere(np.ones((60, 80)))[:, ::-1]).max() < 1e-3


def test_pixels_beyond_a_lens_fold_have_no_ray():
    rays = image_rays(Camera(80, 60, 55.0, 55.0, 40.0, 30.0, (-0.4, 0, 0, 0, 0)))
    radii = np.hypot(*np.meshgrid(np.arange(80) - 40, np.arange(60) - 30))
    fold = 1 / np.sqrt(3 * 0.4)
    assert np.isnan(rays[radii > 55 * fold * 2 / 3 + 0.1]).all()
    assert (np.hypot(*rays[radii < 55 * fold * 2 / 3 - 0.1, :2].T) < fold).all()


def test_clouds_lie_on_the_floor_and_project_back(bent):
    dataset = open_dataset(bent)
    for camera in range(3):
        lens = dataset.view(1, camera).camera
        own = point_cloud(dataset, 1, camera, colors=True)
        assert np.abs(project(own.points.astype(float), lens.K, lens.d) - own.pixels).max() < 0.01
        assert np.array_equal(
            own.colors, dataset.image(1, camera)[own.pixels[:, 1], own.pixels[:, 0]]
        )
        cloud = point_cloud(dataset, 1, camera, "base", labels=True)
        assert np.abs(cloud.points[cloud.labels == 0, 2]).max() < 0.001
        assert np.linalg.norm(cloud.points[cloud.labels > 0], axis=1).max() < 0.7
    with pytest.raises(Refusal, match="measured_depth"):
        point_cloud(dataset, 0, 0, depth="measured_depth")
