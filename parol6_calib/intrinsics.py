"""A camera's intrinsics from views of a flat target, by Zhang's method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from parol6_calib.detection import Detection
from parol6_calib.freeing import Group, System, lens_groups
from parol6_calib.views import Evidence, Views, planar_poses, weigh
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.poses import Array, nudged

MIN_VIEWS = 4
_MAX_FOCAL_SIGMA = 0.02
_MAX_ERROR_PX = 3.0
_CELLS = (8, 6)


@dataclass(frozen=True, eq=False)
class LensCalibration:
    camera: Camera
    sigma: Array
    """Of fx, fy, cx, cy and the distortion coefficients."""
    errors_px: Array
    """Each view's RMS, with the lens fitted to the other views."""
    inliers: Array
    coverage: Array
    """The points in each cell of a grid over the image, (rows, columns)."""

    @property
    def held_out_px(self) -> float:
        return float(np.sqrt(np.mean(self.errors_px[self.inliers] ** 2)))


def first_guess(detections: Sequence[Detection], size: tuple[int, int]) -> Camera:
    """Zhang's closed form, with the principal point at the centre and no distortion."""
    points = [found.points.astype(np.float32) for found in detections]
    pixels = [found.pixels.astype(np.float32) for found in detections]
    focal = float(cv2.initCameraMatrix2D(points, pixels, size)[0, 0])
    if not max(size) / 5 < focal < 20 * max(size):  # Views that are all square-on give none.
        focal = float(max(size))
    return centred_lens(size, focal)


def centred_lens(size: tuple[int, int], focal: float) -> Camera:
    """With no distortion."""
    return Camera(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2, (0.0,) * 5)


def fit_lens(
    detections: Sequence[Detection], given: Camera
) -> tuple[Camera, System, Evidence, Array]:
    """The lens with every group free; the equations and evidence there; and the sound views."""
    views, camera, groups = Views.of(detections), given, lens_groups(given, 0, known=False)
    inliers = np.ones(len(detections), bool)
    for _ in range(3):  # A better lens may change which planar pose, and which views, are right.
        poses = planar_poses(detections, camera)[0][:, 0]
        camera, _, evidence = _converge(views, given, camera, poses, groups, inliers)
        errors = views.errors(camera, evidence.poses)
        inliers = errors < max(3 * np.median(errors), 0.15)
    return (*_converge(views, given, camera, evidence.poses, groups, inliers), inliers)


def _converge(
    views: Views, given: Camera, camera: Camera, poses: Array, free: list[Group], inliers: Array
) -> tuple[Camera, System, Evidence]:
    for _ in range(30):
        evidence = weigh(views, camera, poses)
        system = System(
            evidence.lens_information * inliers[:, None, None],
            evidence.lens_pull * inliers[:, None],
            camera.lens - given.lens,
        )
        step, covariance = system.solve(free)
        if (step**2 <= 1e-3 * np.diag(covariance) + 1e-20).all():
            break
        step *= min(1.0, 0.1 * camera.fx / max(np.abs(step[:4]).max(), 1e-9))
        camera, poses = (
            camera.with_lens(camera.lens + step),
            nudged(evidence.poses, evidence.per_lens @ step),
        )
    return camera, system, evidence


def calibrate_intrinsics(detections: Sequence[Detection], size: tuple[int, int]) -> LensCalibration:
    """Bad views are rejected. The first two radial terms are always fitted, the rest with cause."""
    if len(detections) < MIN_VIEWS:
        raise Refusal(
            f"Only {len(detections)} different views show the target, and {MIN_VIEWS} are the "
            "least. Take 15 or more, tilted in several directions, over the whole image."
        )
    given, views = first_guess(detections, size), Views.of(detections)
    camera, system, evidence, inliers = fit_lens(detections, given)
    groups = lens_groups(given, 0, known=False)
    groups[1] = replace(groups[1], required=True)
    free = system.choose(groups)
    camera, system, evidence = _converge(views, given, camera, evidence.poses, free, inliers)
    sigma = np.sqrt(np.diag(system.uncertainty(free, groups)))

    errors = np.empty(len(detections))
    for view, step in enumerate(system.without_each(free)):
        alone, other = Views.of(detections[view : view + 1]), camera.with_lens(camera.lens + step)
        start = nudged(evidence.poses[view], evidence.per_lens[view] @ step)[None]
        errors[view] = alone.errors(other, weigh(alone, other, start).poses)[0]
    pixels = views.pixels[views.present & inliers[:, None]]
    coverage = np.histogramdd(pixels, _CELLS, [(0, size[0]), (0, size[1])])[0].T
    result = LensCalibration(camera, sigma, errors, inliers, coverage)

    normals = evidence.poses[inliers, :3, 2]
    tilts = np.degrees(np.arccos(np.abs(normals @ normals.T).min().clip(0, 1)))
    if tilts < 10 or sigma[:4].max() > _MAX_FOCAL_SIGMA * camera.fx:
        raise Refusal(
            f"These views leave the focal length or the centre open (±{sigma[:4].max():.0f} px, "
            f"with tilts within {tilts:.0f}° of each other). Add close views with the target "
            "tilted 30° left, right, up and down."
        )
    if result.held_out_px > _MAX_ERROR_PX:
        raise Refusal(
            f"No lens fits these views: {result.held_out_px:.1f} px remain. Check that the target "
            "is flat and as described, and that focus and zoom stayed fixed."
        )
    return result
