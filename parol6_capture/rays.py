"""What each pixel sees through a lens that distorts."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import RectBivariateSpline

from parol6_core.camera import Camera
from parol6_core.poses import Array

_TOLERANCE_PX = 1e-3
_LAST_STEP_PX = 0.03  # Newton's step from here leaves far less than the tolerance.
_MAX_STEPS = 30
_NODES = 33
_RADII = np.tan(np.radians(np.arange(0, 86, 0.5)))
_DIRECTIONS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) / np.sqrt(2)


def reach(camera: Camera) -> float:
    """The radius of x / z and y / z beyond which the distortion folds the scene onto itself."""
    pixels = camera.project(_at_depth_1(_RADII[:, None, None] * _DIRECTIONS))
    outwards = ((pixels - (camera.cx, camera.cy)) * _DIRECTIONS).sum(axis=-1)
    return float(_RADII[np.cumprod((np.diff(outwards, axis=0) > 0).all(axis=1)).sum()])


def true_rays(camera: Camera, pixels: Array) -> Array:
    """The points (N, 3) at depth 1 that project to pixels (N, 2). NaN where none does."""
    if not camera.distorts:
        return camera.rays(pixels)
    limit = reach(camera)
    xy, unsolved = camera.undistorted(pixels.astype(float)), np.arange(len(pixels))
    xy[~(np.hypot(*xy.T) < 0.95 * limit)] = 0
    for _ in range(_MAX_STEPS):
        found, jacobians, _by_lens = camera.project_with_jacobians(_at_depth_1(xy[unsolved]))
        du, dv = (pixels[unsolved] - found).T
        (a, b), (c, d) = jacobians[..., :2].transpose(1, 2, 0)
        with np.errstate(all="ignore"):
            step = np.nan_to_num(np.array([d * du - b * dv, a * dv - c * du]) / (a * d - b * c)).T
            # No step may cross the fold, past which a second ray has the same pixel.
            room = np.hypot(*(xy[unsolved] + step).T) < limit
            allowed = np.where(room, 1, (limit - np.hypot(*xy[unsolved].T)) / 2 / np.hypot(*step.T))
        xy[unsolved] += step * np.nan_to_num(allowed)[:, None]
        miss = np.hypot(du, dv)
        unsolved = unsolved[~(miss < np.where(room, _LAST_STEP_PX, _TOLERANCE_PX))]
        if not len(unsolved):
            break
    rays = _at_depth_1(xy)
    rays[unsolved] = np.nan
    return rays


@lru_cache(maxsize=8)
def image_rays(camera: Camera) -> Array:
    """`true_rays` (H, W, 3) of every pixel's centre. The array is shared, and so read-only."""
    u, v = np.arange(camera.width), np.arange(camera.height)
    rays = _interpolated(camera, u, v) if camera.distorts else None
    if rays is None:
        rays = _on_grid(camera, u, v)
    rays.flags.writeable = False
    return rays


def _interpolated(camera: Camera, u: Array, v: Array) -> Array | None:
    """By splines through a few rays. None if they miss the true ones midway between those."""
    nodes = np.linspace(-0.5, v[-1] + 0.5, _NODES), np.linspace(-0.5, u[-1] + 0.5, _NODES)
    middles = [(along[1:] + along[:-1]) / 2 for along in nodes]
    known = _on_grid(camera, *nodes[::-1])
    if np.isnan(known).any():
        return None
    splines = [RectBivariateSpline(*nodes, known[..., axis]) for axis in range(2)]

    def between(rows: Array, columns: Array) -> Array:
        return _at_depth_1(np.stack([spline(rows, columns) for spline in splines], axis=-1))

    misses = camera.project(between(*middles)) - _pixels(*middles[::-1])
    return between(v, u) if np.abs(misses).max() < _TOLERANCE_PX / 2 else None


def _on_grid(camera: Camera, u: Array, v: Array) -> Array:
    return true_rays(camera, _pixels(u, v).reshape(-1, 2)).reshape(len(v), len(u), 3)


def _pixels(u: Array, v: Array) -> Array:
    return np.stack(np.meshgrid(u, v), axis=-1)


def _at_depth_1(xy: Array) -> Array:
    return np.concatenate([xy, np.ones_like(xy[..., :1])], axis=-1)
