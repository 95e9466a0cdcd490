"""Locate a target's points to a fraction of a pixel, without bias.

OpenCV's detectors only find the points. Their own refinement is half a pixel off in some versions,
and pulls a marker's corners inwards in all. Each method here rests on a symmetry of the print, so
blur does not move its answer. Points that do not settle become NaN.
"""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from parol6_core.poses import Array

_BENT_PX = 120


def _sample(image: Array, xy: Array) -> Array:
    return map_coordinates(image, [xy[..., 1], xy[..., 0]], np.float64, order=1, mode="nearest")


def saddles(image: Array, corners: Array, clearance: Array) -> Array:
    """Chessboard corners (N, 2): where the smoothed image's gradient vanishes.

    `clearance` is how far from each corner the print shows nothing but its four squares.
    """
    sigma = np.clip(clearance / 3, 1.0, 4.0)[:, None]
    reach = int(np.ceil(4 * sigma.max())) + 2
    steps = np.arange(-reach, reach + 1)
    columns, rows = (np.rint(corners[:, [i]]).astype(int) + steps for i in (0, 1))
    height, width = image.shape
    patches = image[rows.clip(0, height - 1)[:, :, None], columns.clip(0, width - 1)[:, None]]
    patches = patches - patches.mean(axis=(1, 2), keepdims=True)

    def gaussian(offset: Array) -> Array:
        """The kernel and its first two derivatives, (N, 3, side)."""
        t = offset / sigma
        return np.exp(-t * t / 2)[:, None] * np.stack(
            [t * 0 + 1, t / sigma, (t * t - 1) / sigma**2], 1
        )

    found = corners.astype(float)
    for _ in range(6):
        d = (
            gaussian(rows - found[:, 1:])
            @ patches
            @ gaussian(columns - found[:, :1]).swapaxes(1, 2)
        )
        gx, gy, xx, xy, yy = d[:, 0, 1], d[:, 1, 0], d[:, 0, 2], d[:, 1, 1], d[:, 2, 0]
        determinant = xx * yy - xy * xy
        step = np.column_stack([xy * gy - yy * gx, xy * gx - xx * gy])
        step /= np.minimum(determinant, -1e-9)[:, None]
        found = found + step.clip(-1, 1)
    settled = (determinant < 0) & (np.abs(step).max(axis=1) < 0.01)
    settled &= np.abs(found - corners).max(axis=1) < 2.5
    return np.where(settled[:, None], found, np.nan)


def marker_corners(image: Array, quads: Array, cells: int) -> Array:
    """Markers' corners (M, 4, 2): where lines through their four outer edges meet."""
    along, across = np.linspace(0.12, 0.88, 24), np.linspace(-1, 1, 25)
    found = quads.astype(float)
    for _ in range(3):
        start, edge = found, np.roll(found, -1, axis=1) - found
        length = np.linalg.norm(edge, axis=-1, keepdims=True)
        outward = edge[..., ::-1] * (1, -1) / length
        # The black border is one cell wide, and a profile must stay inside it.
        depth = np.abs(((np.roll(found, -2, axis=1) - found) * outward).sum(-1, keepdims=True))
        outward = outward * np.clip(0.55 * depth / cells, 1.5, 5.0)
        stations = start[:, :, None] + along[:, None] * edge[:, :, None]
        profile = _sample(
            image, stations[..., None, :] + across[:, None] * outward[:, :, None, None]
        )
        dark, light = profile[..., :2].mean(axis=-1), profile[..., -2:].mean(axis=-1)
        # The dark share of a profile says where a sharp edge with the same ink would lie.
        share = light - (profile[..., 1:] + profile[..., :-1]).mean(axis=-1) / 2
        shift = (2 * share / np.maximum(light - dark, 1.0) - 1).clip(-1, 1)
        # A lens bends a long edge, so its ends come from a parabola. A short one is too noisy.
        terms = np.column_stack([1 - along, along, along * (1 - along)])
        straight, bent = (shift @ np.linalg.pinv(terms[:, :n])[:2].T for n in (2, 3))
        ends = np.where(length > _BENT_PX, bent, straight)
        a, b = start + ends[..., :1] * outward, start + edge + ends[..., 1:] * outward
        ones = np.ones_like(length)
        lines = np.cross(np.concatenate([a, ones], -1), np.concatenate([b, ones], -1))
        meetings = np.cross(np.roll(lines, 1, axis=1), lines)
        found = meetings[..., :2] / meetings[..., 2:]
    settled = (np.abs(found - quads) < 4).all(axis=(1, 2))
    return np.where(settled[:, None, None], found, np.nan)


def dot_centres(image: Array, centres: Array, points: Array, spacing: float) -> Array:
    """Dots' centres (N, 2), as centroids on the paper: an ellipse's own centre is not the dot's."""
    H = cv2.findHomography(points[:, :2], centres)[0]

    def seen(xy: Array) -> Array:
        return cv2.perspectiveTransform(xy.reshape(-1, 1, 2), H).reshape(xy.shape)

    pitch = np.linalg.norm(seen(points[:, :2] + spacing) - seen(points[:, :2]), axis=1).mean()
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), max(0.6, pitch / 60))
    grid = np.mgrid[-20:21, -20:21].reshape(2, -1).T / 20
    grid = grid[np.linalg.norm(grid, axis=1) <= 1]
    rim, grid = np.linalg.norm(grid, axis=1) > 0.9, grid * 0.48 * spacing
    found, plain = centres.astype(float), seen(points[:, :2])
    for _ in range(2):
        # The homography knows no lens distortion, so it only gives offsets around each dot.
        values = _sample(smooth, seen(points[:, None, :2] + grid) + (found - plain)[:, None])
        paper, ink = np.median(values[:, rim], axis=1), np.percentile(values, 3, axis=1)
        darkness = (paper[:, None] - values) / np.maximum(paper - ink, 1.0)[:, None]
        weights = (darkness - 0.2).clip(0, 0.6) + 1e-12
        found = found + seen(points[:, :2] + weights @ grid / weights.sum(1, keepdims=True)) - plain
    return np.where(
        (np.abs(found - centres) < 0.1 * pitch).all(axis=1, keepdims=True), found, np.nan
    )
