"""Datasets to export, and what their labels should be, by OpenCV and the stored files alone."""

import csv

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from parol6_capture.manifest import CameraRecord, Manifest, Robot
from parol6_capture.writer import DatasetWriter, ImageWriter, Shot
from parol6_core.arm.urdf import load_chain
from parol6_core.camera import Frame

NAMES = ["base", "shoulder", "elbow", "forearm", "wrist", "flange", "rim_a", "rim_b", "tcp"]


def truth(folder, sample, camera):
    """From camN.csv: the row, and the keypoints' places, pixels and states."""
    with (folder / f"{camera}.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if int(row["id"]) == sample)
    row = {name: float(value) for name, value in row.items()}
    points = np.array([[row[f"kp_{name}_{axis}"] for axis in "xyz"] for name in NAMES])
    K = np.array([[row["fx"], 0, row["cx"]], [0, row["fy"], row["cy"]], [0, 0, 1]])
    pixels = project(points, K, [row[f"d{n}"] for n in range(1, 6)])
    return row, points, pixels, np.array([row[f"kp_{name}_state"] for name in NAMES])


def project(points, K, d=()):
    zero = np.zeros(3)
    return cv2.projectPoints(np.array(points), zero, zero, np.array(K), np.array(d))[0][:, 0]


def matrix(xyz, quat):
    T = np.eye(4)
    T[:3, :3], T[:3, 3] = Rotation.from_quat(quat).as_matrix(), xyz
    return T


def stored(folder, sample, stream):
    return cv2.imread(str(folder / stream / f"sample_{sample:05d}.png"), cv2.IMREAD_UNCHANGED)


def arm(folder, sample, camera):
    mask = stored(folder, sample, f"{camera}_mask")
    return (mask > 0) & (mask < 10)


def extent(region):
    """Left, top, right and bottom, from the image's corner."""
    v, u = np.nonzero(region)
    return [u.min(), v.min(), u.max() + 1, v.max() + 1]


def named(path):
    sample, camera = str(path).rpartition("/")[2].partition(".")[0].split("_")
    return int(sample), camera


def write_capture(folder, q, times, frames=None, camera=None, labels=(), spoiled=None):
    """A capture with one camera, of which nothing is known unless `camera` says it."""
    manifest = Manifest(
        source="captured",
        labels=list(labels),
        cameras=[camera or CameraRecord(size=(16, 12))],
        robot=Robot.of(load_chain()),
        spoiled=spoiled,
    )
    blank = Frame(np.zeros((*manifest.cameras[0].size[::-1], 3), np.uint8))
    with DatasetWriter(folder, manifest) as writer:
        images = ImageWriter(folder, manifest)
        for sample in range(len(q)):
            images.write(sample, [frames[sample] if frames else blank])
        shots = [[Shot(int(t * 1e9), 0, 0, a)] for t, a in zip(times, q, strict=True)]
        writer.append(np.array(q), shots)
    return folder
