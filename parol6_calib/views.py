"""Poses of a flat target from its pixels, for many views at once, with what they say of the lens.

A pose changes by six numbers in the camera's axes: a shift of the target's origin, then a turn
about it. The lens is the vector fx, fy, cx, cy, distortion.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from parol6_calib.detection import Detection
from parol6_core.camera import Camera
from parol6_core.poses import Array, nudged, pose, skew, transform

NOISE_FLOOR_PX = 0.02
_POOLED_WEIGHT = 10  # A view with few points takes its noise mostly from the other views.
_HUBER = 3.0


@dataclass(frozen=True, eq=False)
class Views:
    """Detections padded to one length. `present` marks the real points."""

    points: Array
    pixels: Array
    present: Array

    @classmethod
    def of(cls, detections: Sequence[Detection]) -> "Views":
        counts = np.array([len(found.points) for found in detections])
        order = np.arange(counts.max())
        points = np.array([found.points[order % len(found.points)] for found in detections])
        pixels = np.array([found.pixels[order % len(found.points)] for found in detections])
        return cls(points, pixels, order < counts[:, None])

    def errors(self, camera: Camera, T_camera_target: Array) -> Array:
        """The RMS distance in pixels of each view's points from where the poses put them."""
        misses = camera.project(transform(T_camera_target[:, None], self.points)) - self.pixels
        squares = np.nan_to_num(misses**2, nan=1e8).sum(axis=-1) * self.present
        return np.sqrt(squares.sum(axis=1) / self.present.sum(axis=1))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each view's pixels say, to second order, once its pose has taken up all it can."""

    poses: Array
    covariance: Array
    """(V, 6, 6), for a known lens."""
    per_lens: Array
    """(V, 6, L): how the pose follows a change of the lens."""
    lens_information: Array
    """(V, L, L)"""
    lens_pull: Array
    """(V, L): information times the step that the view asks for."""
    noise_px: Array
    """(V,): the standard deviation of one coordinate."""


def weigh(views: Views, camera: Camera, poses: Array) -> Evidence:
    """One Gauss-Newton step on every pose, and the evidence that goes with it."""
    count = len(poses)
    seen = transform(poses[:, None], views.points)
    pixels, per_point, per_lens = camera.project_with_jacobians(seen)
    turn = per_point @ -skew(seen - poses[:, None, :3, 3])
    misses = views.pixels - pixels
    rows = np.concatenate([per_point, turn, per_lens, misses[..., None]], axis=-1)
    # A stray corner counts for less. The scale is the view's own, so a poor start does no harm.
    distance = np.linalg.norm(misses, axis=-1)
    limit = _HUBER * np.maximum(np.median(distance, axis=1, keepdims=True), NOISE_FLOOR_PX)
    weights = views.present * np.minimum(1, limit / np.maximum(distance, 1e-12))
    rows = (rows * np.sqrt(weights)[..., None, None]).reshape(count, -1, rows.shape[-1])
    normal = rows.swapaxes(1, 2) @ rows
    inverse = np.linalg.inv(normal[:, :6, :6] + 1e-9 * np.eye(6))
    follows = inverse @ normal[:, :6, 6:]
    rest = normal[:, 6:, 6:] - normal[:, 6:, :6] @ follows

    squares, freedom = np.maximum(rest[:, -1, -1], 0), 2 * views.present.sum(axis=1) - 6
    pooled = np.median(squares / (freedom - 2 / 3))  # The median of a chi-square is that far down.
    variance = (squares + _POOLED_WEIGHT * pooled) / (freedom + _POOLED_WEIGHT)
    variance = np.maximum(variance, NOISE_FLOOR_PX**2)[:, None, None]
    rest = rest / variance
    return Evidence(
        nudged(poses, follows[..., -1]),
        inverse * variance,
        -follows[..., :-1],
        rest[:, :-1, :-1],
        rest[:, :-1, -1],
        np.sqrt(variance.ravel()),
    )


def planar_poses(detections: Sequence[Detection], camera: Camera) -> tuple[Array, Array]:
    """Both poses (V, 2, 4, 4) of a flat target, the better first, and their errors (px)."""
    starts = []
    for found in detections:
        centre, rays = found.points.mean(axis=0), camera.undistorted(found.pixels)
        _, turns, shifts, _ = cv2.solvePnPGeneric(
            found.points - centre, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_IPPE
        )
        # IPPE breaks down on some views that are exactly square to the camera.
        _, turn, shift = cv2.solvePnP(
            found.points - centre, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
        )
        options = [(turn, shift), *zip(turns, shifts, strict=True)]
        options = [option for option in options if np.isfinite(option).all()]
        both = [pose(cv2.Rodrigues(r)[0], t.ravel()) @ pose(np.eye(3), -centre) for r, t in options]
        # And in OpenCV 4.8, SQPnP stops far short on a small target.
        both.sort(key=lambda T: _ray_error(transform(T, found.points), rays))
        starts.append([both[0], max(both, key=lambda T: np.abs(T - both[0])[:3, :3].sum())])
    twice = Views.of([found for found in detections for _ in range(2)])
    poses = np.reshape(starts, (-1, 4, 4))
    errors = twice.errors(camera, poses)
    for _ in range(6):
        stepped = weigh(twice, camera, poses).poses
        better = (after := twice.errors(camera, stepped)) < errors
        poses[better], errors[better] = stepped[better], after[better]
    order = np.argsort(errors.reshape(-1, 2), axis=1) + 2 * np.arange(len(detections))[:, None]
    return poses[order], errors[order]


def _ray_error(points: Array, rays: Array) -> float:
    return float(np.abs(points[:, :2] / points[:, 2:] - rays).sum())
