"""Grasps with six degrees of freedom: pairs of surfaces that face each other, with room around."""

import numpy as np

from parol6_core.arm.mesh import unit
from parol6_core.poses import Array, difference, pose
from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.grasp import HALF_TURN, Grasp
from parol6_tasks.pick.jaws import Fit, fit, holds, openings
from parol6_tasks.pick.relief import Cloud, Relief
from parol6_tasks.pick.tabletop import Tabletop

_SEEDS = 150
_TILTS = np.radians([0, -15, 15, -35, 35])
_INSIDE_M = 0.005
_KEPT, _SAME_M, _SAME_RAD = 16, 0.008, np.radians(12)


def cloud_grasps(top: Tabletop, objects: list[Found], relief: Relief) -> list[Grasp]:
    """Several distinct ones for each object, the best first."""
    grasps = []
    for found in objects:
        cloud = relief.around(found)
        T = _centred(_candidates(cloud), cloud)
        fits = fit(T, cloud)
        scores = np.nan_to_num(_scores(T, fits, cloud)) * found.score
        for n in _distinct(T, scores):
            width = float(fits.high[n] - fits.low[n])
            grasps.append(Grasp(top.T_camera_table @ T[n], width, float(scores[n]), found))
    return sorted(grasps, key=lambda grasp: -grasp.score)


def _candidates(cloud: Cloud) -> Array:
    """One jaw on a point of the object's sides, and the approach tilted about its normal."""
    rng = np.random.default_rng(0)
    sides = np.flatnonzero(
        cloud.own & (np.abs(cloud.normals[:, 2]) < 0.6) & (cloud.points[:, 2] > 0.01)
    )
    seeds = rng.permutation(sides)[:_SEEDS]
    # Most normals are laid level, since their slope is mostly the rounding of the top's edge.
    y = cloud.normals[seeds]
    y[:, 2] *= np.arange(len(y)) % 4 == 0
    y = unit(y)
    down = unit(y * y[:, 2:] - (0, 0, 1))
    x = np.cos(_TILTS)[:, None, None] * down + np.sin(_TILTS)[:, None, None] * np.cross(y, down)
    axes = np.stack(np.broadcast_arrays(x, y, np.cross(x, y)), axis=-1)
    return pose(axes, cloud.points[seeds] - _INSIDE_M * y).reshape(-1, 4, 4)


def _centred(T: Array, cloud: Cloud) -> Array:
    fits = fit(T, cloud)
    T[:, :3, 3] += T[:, :3, 1] * ((fits.low + fits.high) / 2)[:, None]
    return T[holds(fits)]


def _scores(T: Array, fits: Fit, cloud: Cloud) -> Array:
    """0 or NaN for a grasp that would fail."""
    play = (openings(T, fits) - (fits.high - fits.low)) / 2
    lever = np.abs(((cloud.centre - T[:, :3, 3]) * T[:, :3, 2]).sum(axis=1))
    factors = [
        fits.squareness**4,
        np.exp(-((fits.skew / 0.01) ** 2)),
        np.minimum(fits.bite / 0.018, 1),
        (play / 0.006).clip(0, 1) ** 0.5,
        np.exp(-((lever / 0.035) ** 2)),
        T[:, 2, 0] ** 2,
    ]
    return np.asarray(holds(fits) * np.prod(factors, axis=0))


def _distinct(T: Array, scores: Array) -> list[int]:
    kept, left = list[int](), np.argsort(-scores)[: (scores > 0).sum()]
    while len(left) and len(kept) < _KEPT:
        kept.append(int(left[0]))
        apart, turned = difference(T[left], np.array([T[left[0]], T[left[0]] @ HALF_TURN])[:, None])
        left = left[(apart[0] > _SAME_M) | (turned.min(axis=0) > _SAME_RAD)]
    return kept
