"""The pictures in calibration reports."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from parol6_calib.detection import Detection
from parol6_core.camera import Camera
from parol6_core.canvas import Canvas
from parol6_core.poses import Array, transform
from parol6_core.report import INK, WARNING, Picture

OVERLAY_KEY = "Green rings are the detected points, and red dots the predicted ones."


def overlay(
    image: Array, found: Detection, camera: Camera, T_camera_target: Array, width: int
) -> Array:
    canvas = Canvas(image, width)
    canvas.dots(found.pixels, (0, 220, 60), 4, filled=False)
    canvas.dots(camera.project(transform(T_camera_target, found.points)), (255, 30, 30), 1)
    canvas.axes(camera, T_camera_target, 0.4 * np.ptp(found.points, axis=0).max())
    return canvas.image


def residuals(rows: Array, errors: Array, inliers: Array, unit: str) -> Picture:
    figure = Figure(figsize=(11, 2.8))
    figure.subplots_adjust(0.07, 0.18, 0.99, 0.95)
    plot = figure.subplots()
    top = max(1.6 * errors[inliers].max(), 1e-6)
    width = min(18, 500 / (np.ptp(rows) + 1))
    plot.vlines(
        rows,
        0,
        errors.clip(0, top),
        [INK if good else WARNING for good in inliers],
        linewidth=width,
    )
    plot.set(xlabel="Row", ylabel=f"Error ({unit})", ylim=(0, top))
    plot.locator_params("x", integer=True)
    return Picture.of(
        figure, "" if inliers.all() else "Red rows were rejected, and may exceed the scale."
    )


def pose_coverage(flanges: Array, inliers: Array) -> Picture:
    """Where the flange stood, and how it was turned from its mean orientation."""
    rotations = Rotation.from_matrix(flanges[:, :3, :3].copy())
    turns = np.degrees((rotations.mean().inv() * rotations).as_rotvec())
    panels = [
        (values, name, axes)
        for values, name in ((1000 * flanges[:, :3, 3], "{} (mm)"), (turns, "Turn about {} (°)"))
        for axes in ((0, 1), (0, 2))
    ]
    figure = Figure(figsize=(11, 2.8))
    figure.subplots_adjust(0.07, 0.18, 0.99, 0.95, wspace=0.4)
    for plot, (values, name, (a, b)) in zip(figure.subplots(1, 4), panels, strict=True):
        plot.scatter(values[:, a], values[:, b], 14, np.where(inliers, INK, WARNING))
        plot.set(xlabel=name.format("xyz"[a]), ylabel=name.format("xyz"[b]))
        plot.set_aspect("equal", adjustable="datalim")
    return Picture.of(
        figure, "The flange's positions in the base, and its turns about its own axes."
    )


def image_coverage(
    detections: Sequence[Detection], size: tuple[int, int], cells: Array | None = None
) -> Picture:
    """Where in the image the target's points fell, with the `cells` that have none in red."""
    figure = Figure(figsize=(5.5, 5 * size[1] / size[0] + 0.5), layout="constrained")
    plot = figure.subplots()
    if cells is not None:
        empty = np.where(cells[..., None] == 0, [0.99, 0.85, 0.83], 1.0)
        plot.imshow(empty, extent=(0, size[0], size[1], 0), interpolation="nearest")
    pixels = np.concatenate([found.pixels for found in detections])
    plot.plot(*pixels.T, ".", color=INK, markersize=2)
    plot.set(xlim=(0, size[0]), ylim=(size[1], 0), aspect="equal")
    return Picture.of(
        figure, "The target's points in the image." + " Red cells have none." * (cells is not None)
    )
